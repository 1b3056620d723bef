//! The multimedia instructions. Those that only move or combine bits work on each half of a register
//! by itself, since compilers use them to copy 32-bit values too.

use twinstep_ee::decode::{Instruction, Op as Opcode, Operand};
use twinstep_pack::ported::mmi;

use super::Lifter;
use crate::ir::{Op, Register, Type, Value};

const HI: [Register; 2] = [Register::hi(0), Register::hi(1)];
const LO: [Register; 2] = [Register::lo(0), Register::lo(1)];

/// The pack crate's function for an instruction, if `table` has it.
fn named<F>(table: &[(&'static str, F)], i: Instruction) -> Option<Op> {
    let name = i.row().name.replace('.', "_");
    table.iter().find(|(own, _)| *own == name).map(|&(own, _)| Op::Mmi(own))
}

impl Lifter<'_> {
    pub(super) fn multimedia(&mut self, i: Instruction) -> Option<()> {
        #[allow(clippy::enum_glob_use)]
        use Opcode::*;
        let (rs, rt, rd) = (i.rs(), i.rt(), i.rd());
        let halves = |number| [Register::general(number), Register::upper(number)];
        let is_sum = matches!(
            i.op,
            Paddb | Paddh | Paddw | Paddsb | Paddsh | Paddsw | Paddub | Padduh | Padduw
        );
        match i.op {
            _ if is_sum && (rs == 0 || rt == 0) => self.copy_both(halves(rd), halves(rs | rt)),
            Pcpyld => self.copy_both(halves(rd), [halves(rt)[0], halves(rs)[0]]),
            Pcpyud => self.copy_both(halves(rd), [halves(rs)[1], halves(rt)[1]]),
            Pmfhi => self.copy_both(halves(rd), HI),
            Pmflo => self.copy_both(halves(rd), LO),
            Pmthi => self.copy_both(HI, halves(rs)),
            Pmtlo => self.copy_both(LO, halves(rs)),
            Pand | Por | Pxor | Pnor => {
                let op = if i.op == Pand {
                    Op::And
                } else if i.op == Pxor {
                    Op::Xor
                } else {
                    Op::Or
                };
                for half in 0..2 {
                    let (s, t) = (self.read(halves(rs)[half]), self.read(halves(rt)[half]));
                    let result = self.f.alike(op, s, t);
                    let result = if i.op == Pnor { self.f.not(result) } else { result };
                    self.write(halves(rd)[half], result);
                }
            }
            Plzcw => {
                let halves = [self.get(rs), self.get(0)];
                let low = self.f.make(Op::Join, Type::I128, &halves);
                let counts = self.f.make(named(mmi::OF_ONE, i)?, Type::I128, &[low]);
                let low = self.f.make(Op::Low, Type::I64, &[counts]);
                self.set(rd, low);
            }
            PmfhlLw => {
                for (unit, to) in halves(rd).into_iter().enumerate() {
                    let both = self.hi_and_lo(unit);
                    self.write(to, both);
                }
            }
            PmthlLw => {
                for (unit, source) in halves(rs).into_iter().enumerate() {
                    let source = self.read(source);
                    for (to, shift) in [(LO[unit], 0), (HI[unit], 32)] {
                        let (old, word) = (self.read(to), self.f.alike_by(Op::Shr, source, shift));
                        let (kept, word) = (
                            self.f.alike_by(Op::And, old, u64::MAX << 32),
                            self.f.alike_by(Op::And, word, u64::MAX >> 32),
                        );
                        let merged = self.f.alike(Op::Or, kept, word);
                        self.write(to, merged);
                    }
                }
            }
            _ => {
                let result = self.multimedia_result(i)?;
                if i.row().operands.first() == Some(&Operand::Rd) {
                    self.set_quad(rd, result);
                }
            }
        }
        Some(())
    }

    fn copy_both(&mut self, to: [Register; 2], from: [Register; 2]) {
        let values = from.map(|register| self.read(register));
        to.into_iter().zip(values).for_each(|(register, value)| self.write(register, value));
    }

    fn multimedia_result(&mut self, i: Instruction) -> Option<Value> {
        let quads = i.row().operands.iter().filter_map(|operand| match operand {
            Operand::Rs => Some(i.rs()),
            Operand::Rt => Some(i.rt()),
            _ => None,
        });
        let mut args: Vec<_> = quads.map(|number| self.quad(number)).collect();
        let (adding, reading) = (named(mmi::ADDING, i), named(mmi::READING, i));
        if adding.or(reading).is_some() {
            let both = [self.join(HI[0], HI[1]), self.join(LO[0], LO[1])];
            args.insert(0, self.f.make(Op::Products, Type::Products, &both));
        }
        if let Some(op) = adding.or(named(mmi::MULTIPLYING, i)) {
            let products = self.f.make(op, Type::Products, &args);
            for ([low, high], part) in [(HI, Op::Hi), (LO, Op::Lo)] {
                let part = self.f.make(part, Type::I128, &[products]);
                self.split(low, high, part);
            }
            return Some(self.f.make(Op::Rd, Type::I128, &[products]));
        }
        let op = if i.op == Opcode::Qfsrv {
            args.push(self.read(Register::SA));
            Op::Mmi("qfsrv")
        } else if let Some(shift) = named(mmi::SHIFTS, i) {
            args.push(self.f.word(i.sa()));
            shift
        } else {
            reading.or(named(mmi::OF_ONE, i)).or(named(mmi::OF_TWO, i))?
        };
        Some(self.f.make(op, Type::I128, &args))
    }
}
