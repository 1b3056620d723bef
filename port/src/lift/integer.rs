//! The integer instructions of the main set, and COP0's.
//!
//! ADD and its kin lift as ADDU does: an original that overflows crashes, and is never compared.

use twinstep_ee::decode::{Instruction, Op as Opcode};
use twinstep_pack::ported::Tlb;

use super::Lifter;
use crate::ir::{Op, Register, Service, Type, Value};

impl Lifter<'_> {
    pub(super) fn integer(&mut self, i: Instruction) -> Option<()> {
        #[allow(clippy::enum_glob_use)]
        use Opcode::*;
        let (rs, rt, rd) = (i.rs(), i.rt(), i.rd());
        let (signed, unsigned) = (i.signed() as u64, u64::from(i.unsigned()));
        let unit = usize::from(i.row().name.ends_with('1'));
        match i.op {
            Addiu | Addi => {
                let sum = self.offset(rs, i.signed());
                self.set_word(rt, sum);
            }
            Daddiu | Daddi => self.immediate(i, Op::Add, signed),
            Slti => self.immediate(i, Op::Lt, signed),
            Sltiu => self.immediate(i, Op::LtU, signed),
            Andi => self.immediate(i, Op::And, unsigned),
            Ori => self.immediate(i, Op::Or, unsigned),
            Xori => self.immediate(i, Op::Xor, unsigned),
            Lui => {
                let high = self.f.word(i.unsigned() << 16);
                self.set_word(rt, high);
            }
            Addu | Add | Subu | Sub => {
                let (s, t) = (self.word(rs), self.word(rt));
                let result =
                    self.f.alike(if matches!(i.op, Addu | Add) { Op::Add } else { Op::Sub }, s, t);
                self.set_word(rd, result);
            }
            Daddu | Dadd => self.registers(i, Op::Add),
            Dsubu | Dsub => self.registers(i, Op::Sub),
            And => self.registers(i, Op::And),
            Or => self.registers(i, Op::Or),
            Xor => self.registers(i, Op::Xor),
            Slt => self.registers(i, Op::Lt),
            Sltu => self.registers(i, Op::LtU),
            Nor => {
                let (s, t) = (self.get(rs), self.get(rt));
                let either = self.f.alike(Op::Or, s, t);
                let neither = self.f.not(either);
                self.set(rd, neither);
            }
            Movz | Movn => {
                let (s, t, old, zero) = (self.get(rs), self.get(rt), self.get(rd), self.get(0));
                let is_zero = self.f.compare(Op::Eq, t, zero);
                let args = if i.op == Movz { [is_zero, s, old] } else { [is_zero, old, s] };
                let chosen = self.f.make(Op::Select, Type::I64, &args);
                self.set(rd, chosen);
            }
            Sll | Sllv | Dsll | Dsll32 | Dsllv => self.shift(i, Op::Shl),
            Srl | Srlv | Dsrl | Dsrl32 | Dsrlv => self.shift(i, Op::Shr),
            Sra | Srav | Dsra | Dsra32 | Dsrav => self.shift(i, Op::Sar),

            Mult | Mult1 => self.multiply(i, unit, Op::Sext, false),
            Multu | Multu1 => self.multiply(i, unit, Op::Zext, false),
            Madd | Madd1 => self.multiply(i, unit, Op::Sext, true),
            Maddu | Maddu1 => self.multiply(i, unit, Op::Zext, true),
            Div | Div1 => self.divide(i, unit, [Op::Rem, Op::Div]),
            Divu | Divu1 => self.divide(i, unit, [Op::RemU, Op::DivU]),
            Mfhi | Mfhi1 => self.copy(Register::general(rd), Register::hi(unit)),
            Mflo | Mflo1 => self.copy(Register::general(rd), Register::lo(unit)),
            Mthi | Mthi1 => self.copy(Register::hi(unit), Register::general(rs)),
            Mtlo | Mtlo1 => self.copy(Register::lo(unit), Register::general(rs)),
            Mfsa => {
                let amount = self.read(Register::SA);
                self.set_word(rd, amount);
            }
            Mtsa | Mtsab | Mtsah => {
                let (s, scale) = (self.word(rs), u64::from(i.op == Mtsah));
                let flipped = self.f.alike_by(Op::Xor, s, if i.op == Mtsa { 0 } else { unsigned });
                let amount = self.f.alike_by(Op::And, flipped, 15 >> scale);
                let bytes = self.f.alike_by(Op::Shl, amount, scale);
                self.write(Register::SA, bytes);
            }

            Teq | Teqi => self.trap(i, Op::Eq, true),
            Tne | Tnei => self.trap(i, Op::Eq, false),
            Tlt | Tlti => self.trap(i, Op::Lt, true),
            Tge | Tgei => self.trap(i, Op::Lt, false),
            Tltu | Tltiu => self.trap(i, Op::LtU, true),
            Tgeu | Tgeiu => self.trap(i, Op::LtU, false),
            _ => return None,
        }
        Some(())
    }

    pub(super) fn cop0(&mut self, i: Instruction) -> Option<()> {
        let (number, select) = (i.rd() as u8, i.word as u16 & 0x7ff);
        let service = match i.op {
            Opcode::Mfc0 => {
                let value = self.ask(Service::Cop0(number, select), Type::I32, &[]);
                self.set_word(i.rt(), value);
                return Some(());
            }
            Opcode::Mtc0 => {
                let value = self.word(i.rt());
                self.ask(Service::SetCop0(number, select), Type::Nothing, &[value]);
                return Some(());
            }
            Opcode::Ei | Opcode::Di => Service::EnableInterrupts(i.op == Opcode::Ei),
            Opcode::Tlbr => Service::Tlb(Tlb::Read),
            Opcode::Tlbwi => Service::Tlb(Tlb::WriteIndexed),
            Opcode::Tlbwr => Service::Tlb(Tlb::WriteRandom),
            Opcode::Tlbp => Service::Tlb(Tlb::Probe),
            _ => return None,
        };
        self.ask(service, Type::Nothing, &[]);
        Some(())
    }

    pub(super) fn copy(&mut self, to: Register, from: Register) {
        let value = self.read(from);
        self.write(to, value);
    }

    fn immediate(&mut self, i: Instruction, op: Op, constant: u64) {
        let (s, constant) = (self.get(i.rs()), self.f.constant(Type::I64, constant));
        self.compute(i.rt(), op, s, constant);
    }

    fn registers(&mut self, i: Instruction, op: Op) {
        let (s, t) = (self.get(i.rs()), self.get(i.rt()));
        self.compute(i.rd(), op, s, t);
    }

    fn compute(&mut self, to: usize, op: Op, a: Value, b: Value) {
        if matches!(op, Op::Lt | Op::LtU) {
            let holds = self.f.compare(op, a, b);
            let flag = self.f.make(Op::FromBool, Type::I32, &[holds]);
            return self.set_word(to, flag);
        }
        let result = self.f.alike(op, a, b);
        self.set(to, result);
    }

    fn shift(&mut self, i: Instruction, op: Op) {
        let name = i.row().name;
        let fixed = i.sa() + if name.ends_with("32") { 32 } else { 0 };
        let amount = if name.ends_with('v') { self.word(i.rs()) } else { self.f.word(fixed) };
        if name.starts_with('d') {
            let t = self.get(i.rt());
            return self.compute(i.rd(), op, t, amount);
        }
        let t = self.word(i.rt());
        let result = self.f.alike(op, t, amount);
        self.set_word(i.rd(), result);
    }

    /// The doubleword that a multiplier holds.
    pub(super) fn hi_and_lo(&mut self, unit: usize) -> Value {
        let [high, low] = [Register::hi(unit), Register::lo(unit)].map(|half| {
            let half = self.read(half);
            let word = self.f.trunc(half);
            self.f.zext(word)
        });
        let high = self.f.alike_by(Op::Shl, high, 32);
        self.f.alike(Op::Or, high, low)
    }

    fn multiply(&mut self, i: Instruction, unit: usize, extension: Op, adds: bool) {
        let [s, t] = [i.rs(), i.rt()].map(|number| {
            let word = self.word(number);
            self.f.make(extension, Type::I64, &[word])
        });
        let mut product = self.f.alike(Op::Mul, s, t);
        if adds {
            let earlier = self.hi_and_lo(unit);
            product = self.f.alike(Op::Add, earlier, product);
        }
        let high = self.f.alike_by(Op::Shr, product, 32);
        for (to, value) in [
            (Register::hi(unit), high),
            (Register::lo(unit), product),
            (Register::general(i.rd()), product),
        ] {
            let word = self.f.trunc(value);
            let extended = self.f.sext(word);
            self.write(to, extended);
        }
    }

    fn divide(&mut self, i: Instruction, unit: usize, ops: [Op; 2]) {
        let (s, t) = (self.word(i.rs()), self.word(i.rt()));
        for (to, op) in [Register::hi(unit), Register::lo(unit)].into_iter().zip(ops) {
            let word = self.f.alike(op, s, t);
            let extended = self.f.sext(word);
            self.write(to, extended);
        }
    }

    fn trap(&mut self, i: Instruction, op: Op, level: bool) {
        let has_constant = i.row().name.contains('i');
        let s = self.get(i.rs());
        let t = if has_constant {
            self.f.constant(Type::I64, i.signed() as u64)
        } else {
            self.get(i.rt())
        };
        let holds = self.f.compare(op, s, t);
        let traps = if level { holds } else { self.f.not(holds) };
        self.pin(Op::Trap, Type::Nothing, &[traps]);
    }
}
