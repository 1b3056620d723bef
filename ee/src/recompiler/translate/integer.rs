//! Arithmetic, logic, shifts and traps on the low halves of registers.

use super::registers::{Value, Width, operate};
use super::{Comparison, Translator};
use crate::decode::{Instruction, Op, Operand};
use crate::recompiler::host::{Flag, RAX, RCX, emit};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Binary {
    Add,
    Sub,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shift {
    Left,
    Right,
    Arithmetic,
}

const fn width(wide: bool) -> Width {
    if wide { Width::Wide } else { Width::Narrow }
}

impl Translator<'_> {
    pub(super) fn integer(&mut self, i: Instruction) -> bool {
        let (rs, rt, rd) = (i.rs(), i.rt(), i.gpr_written());
        let can_fault =
            matches!(i.op, Op::Add | Op::Addi | Op::Sub | Op::Dadd | Op::Daddi | Op::Dsub);
        if i.row().operands[0] == Operand::Rs {
            self.trap(i);
            return true;
        }
        if rd == 0 && !can_fault {
            return true;
        }
        if let Some(value) = self.folded(i) {
            self.set_constant(rd, value);
            return true;
        }
        let (signed, unsigned) =
            (Value::Constant(i.signed()), Value::Constant(i.unsigned() as i32));
        match i.op {
            Op::Or | Op::Daddu if rs == 0 || rt == 0 => self.copy(rd, rs | rt),
            Op::Addiu => self.binary(Binary::Add, rd, (self.low(rs), signed, false)),
            Op::Addu => self.binary(Binary::Add, rd, (self.low(rs), self.low(rt), false)),
            Op::Subu => self.binary(Binary::Sub, rd, (self.low(rs), self.low(rt), false)),
            Op::Daddiu | Op::Daddu | Op::Dsubu => {
                let b = if i.op == Op::Daddiu { signed } else { self.wide(rt) };
                let operands = (self.wide(rs), b, true);
                self.binary(
                    if i.op == Op::Dsubu { Binary::Sub } else { Binary::Add },
                    rd,
                    operands,
                );
            }
            Op::Andi => {
                let host = Self::target(rd);
                self.load(false, host, self.low(rs));
                operate!(self, and, false, host, unsigned);
                self.set(rd, host, Width::Word);
            }
            Op::Ori | Op::Xori => {
                let (a, _, wide) = self.pair(rs, 0);
                self.binary(
                    if i.op == Op::Ori { Binary::Or } else { Binary::Xor },
                    rd,
                    (a, unsigned, wide),
                );
            }
            Op::And => self.bitwise(Binary::And, i),
            Op::Or => self.bitwise(Binary::Or, i),
            Op::Xor => self.bitwise(Binary::Xor, i),
            Op::Nor => {
                let (a, b, wide) = self.pair(rs, rt);
                self.load(wide, RAX, a);
                operate!(self, or, wide, RAX, b);
                emit!(self; not rax);
                self.set(rd, RAX, width(wide));
            }
            Op::Slt | Op::Sltu | Op::Slti | Op::Sltiu => self.set_on_less(i),
            Op::Movz | Op::Movn => self.conditional_move(i),
            Op::Sll => self.shift(Shift::Left, false, i, i.sa()),
            Op::Srl => self.shift(Shift::Right, false, i, i.sa()),
            Op::Sra => self.shift(Shift::Arithmetic, false, i, i.sa()),
            Op::Dsll => self.shift(Shift::Left, true, i, i.sa()),
            Op::Dsrl => self.shift(Shift::Right, true, i, i.sa()),
            Op::Dsra => self.shift(Shift::Arithmetic, true, i, i.sa()),
            Op::Dsll32 => self.shift(Shift::Left, true, i, i.sa() + 32),
            Op::Dsrl32 => self.shift(Shift::Right, true, i, i.sa() + 32),
            Op::Dsra32 => self.shift(Shift::Arithmetic, true, i, i.sa() + 32),
            Op::Sllv => self.variable_shift(Shift::Left, false, i),
            Op::Srlv => self.variable_shift(Shift::Right, false, i),
            Op::Srav => self.variable_shift(Shift::Arithmetic, false, i),
            Op::Dsllv => self.variable_shift(Shift::Left, true, i),
            Op::Dsrlv => self.variable_shift(Shift::Right, true, i),
            Op::Dsrav => self.variable_shift(Shift::Arithmetic, true, i),
            _ if can_fault => self.checked(i),
            _ => return false,
        }
        true
    }

    /// The ways that compilers build constants and addresses.
    fn folded(&self, i: Instruction) -> Option<i32> {
        let (s, t) = (self.path.known.constant(i.rs()), self.path.known.constant(i.rt()));
        match i.op {
            Op::Lui => Some((i.unsigned() << 16) as i32),
            Op::Addiu => Some(s?.wrapping_add(i.signed())),
            Op::Daddiu => s?.checked_add(i.signed()),
            Op::Ori => Some(s? | i.unsigned() as i32),
            Op::Addu => Some(s?.wrapping_add(t?)),
            Op::Daddu => s?.checked_add(t?),
            Op::Or => Some(s? | t?),
            Op::And => Some(s? & t?),
            Op::Sll => Some(t? << i.sa()),
            _ => None,
        }
    }

    fn copy(&mut self, rd: usize, from: usize) {
        let value = self.wide(from);
        let host = self.in_register(true, value, Self::target(rd));
        self.set(rd, host, if self.path.known.is_word(from) { Width::Word } else { Width::Wide });
    }

    fn bitwise(&mut self, op: Binary, i: Instruction) {
        let known = &self.path.known;
        let is_extended = |n: usize| known.is_word(n) && known.narrow >> n & 1 == 0;
        if is_extended(i.rs()) && is_extended(i.rt()) {
            // In 64 bits, the result has its sign extended too.
            self.binary(op, i.rd(), (self.low(i.rs()), self.low(i.rt()), true));
            self.path.known.note_word(i.rd());
        } else {
            let operands = self.pair(i.rs(), i.rt());
            self.binary(op, i.rd(), operands);
        }
    }

    fn binary(&mut self, op: Binary, rd: usize, (mut a, mut b, wide): (Value, Value, bool)) {
        let mut host = Self::target(rd);
        if op != Binary::Sub && (b == Value::Host(host) || matches!(a, Value::Constant(_))) {
            (a, b) = (b, a);
        }
        if b == Value::Host(host) && a != b {
            host = RAX;
        }
        match (op, a, b, wide) {
            (Binary::Add, Value::Host(a), Value::Constant(b), false) if a != host => {
                emit!(self; lea Rd(host), [Rq(a) + b]);
            }
            (Binary::Add, Value::Host(a), Value::Host(b), false) if a != host => {
                emit!(self; lea Rd(host), [Rq(a) + Rq(b)]);
            }
            _ => {
                if self.summands_held.is_none() {
                    b = self.unless_in_memory(wide, b, RCX);
                }
                self.load(wide, host, a);
                match op {
                    Binary::Add => operate!(self, add, wide, host, b),
                    Binary::Sub => operate!(self, sub, wide, host, b),
                    Binary::And => operate!(self, and, wide, host, b),
                    Binary::Or => operate!(self, or, wide, host, b),
                    Binary::Xor => operate!(self, xor, wide, host, b),
                }
            }
        }
        self.set(rd, host, width(wide));
    }

    fn checked(&mut self, i: Instruction) {
        let wide = matches!(i.op, Op::Dadd | Op::Daddi | Op::Dsub);
        let immediate = matches!(i.op, Op::Addi | Op::Daddi);
        let a = self.wide(i.rs());
        let b = if immediate { Value::Constant(i.signed()) } else { self.wide(i.rt()) };
        self.load(wide, RAX, a);
        if matches!(i.op, Op::Sub | Op::Dsub) {
            operate!(self, sub, wide, RAX, b);
        } else {
            operate!(self, add, wide, RAX, b);
        }
        self.slow_if(Flag::OVERFLOW);
        self.set(i.gpr_written(), RAX, width(wide));
    }

    /// It may use `rcx`, and `rax` if both are in memory or `a` is a constant.
    pub(super) fn compare(&mut self, wide: bool, a: Value, b: Value) {
        let a = self.in_register(wide, a, RCX);
        let b = self.unless_in_memory(wide, b, if a == RCX { RAX } else { RCX });
        match (b, wide) {
            (Value::Constant(0), false) => emit!(self; test Rd(a), Rd(a)),
            (Value::Constant(0), true) => emit!(self; test Rq(a), Rq(a)),
            _ => operate!(self, cmp, wide, a, b),
        }
    }

    /// `rs`, and `rt` or the immediate. Sign extension keeps the order of words, signed and unsigned.
    fn compared_operands(&mut self, i: Instruction) -> (Value, Value, bool) {
        let immediate = i.row().operands.contains(&Operand::Signed);
        let (a, b, wide) = self.pair(i.rs(), if immediate { 0 } else { i.rt() });
        (a, if immediate { Value::Constant(i.signed()) } else { b }, wide)
    }

    fn set_on_less(&mut self, i: Instruction) {
        let ((a, b, wide), register) = (self.compared_operands(i), i.gpr_written());
        let target = Self::target(register);
        let host = if [a, b].contains(&Value::Host(target)) { RAX } else { target };
        emit!(self; xor Rd(host), Rd(host));
        self.compare(wide, a, b);
        let less = if matches!(i.op, Op::Slt | Op::Slti) {
            emit!(self; setl Rb(host));
            Flag::LESS
        } else {
            emit!(self; setb Rb(host));
            Flag::BELOW
        };
        self.set(register, host, Width::Word);
        self.compared =
            Some(Comparison { end: self.asm.here(), register: Some(register), holds: less });
    }

    fn trap(&mut self, i: Instruction) {
        let (a, b, wide) = self.compared_operands(i);
        self.compare(wide, a, b);
        self.slow_if(match i.op {
            Op::Teq | Op::Teqi => Flag::EQUAL,
            Op::Tne | Op::Tnei => !Flag::EQUAL,
            Op::Tlt | Op::Tlti => Flag::LESS,
            Op::Tge | Op::Tgei => !Flag::LESS,
            Op::Tltu | Op::Tltiu => Flag::BELOW,
            _ => !Flag::BELOW,
        });
    }

    fn conditional_move(&mut self, i: Instruction) {
        let (test, zero, wide) = self.pair(i.rt(), 0);
        self.compare(wide, test, zero);
        let (new, old, wide) = self.pair(i.rs(), i.rd());
        let host = Self::target(i.rd());
        self.load(wide, RCX, new);
        self.load(wide, host, old);
        match (i.op, wide) {
            (Op::Movz, true) => emit!(self; cmovz Rq(host), rcx),
            (Op::Movz, false) => emit!(self; cmovz Rd(host), ecx),
            (_, true) => emit!(self; cmovnz Rq(host), rcx),
            (_, false) => emit!(self; cmovnz Rd(host), ecx),
        }
        self.set(i.rd(), host, width(wide));
    }

    fn shift(&mut self, kind: Shift, wide: bool, i: Instruction, amount: u32) {
        let upper_matters = wide && !(kind == Shift::Left && amount >= 32);
        let value = if upper_matters { self.wide(i.rt()) } else { self.low(i.rt()) };
        let (host, by) = (Self::target(i.rd()), amount as i8);
        self.load(wide, host, value);
        match (kind, wide) {
            (Shift::Left, false) => emit!(self; shl Rd(host), by),
            (Shift::Left, true) => emit!(self; shl Rq(host), by),
            (Shift::Right, false) => emit!(self; shr Rd(host), by),
            (Shift::Right, true) => emit!(self; shr Rq(host), by),
            (Shift::Arithmetic, false) => emit!(self; sar Rd(host), by),
            (Shift::Arithmetic, true) => emit!(self; sar Rq(host), by),
        }
        let extended = match kind {
            Shift::Left => false,
            Shift::Right => amount > if wide { 32 } else { 0 },
            Shift::Arithmetic => amount >= 32,
        };
        self.set(i.rd(), host, if extended { Width::Word } else { width(wide) });
    }

    fn variable_shift(&mut self, kind: Shift, wide: bool, i: Instruction) {
        let value = if wide { self.wide(i.rt()) } else { self.low(i.rt()) };
        let (value, by) =
            (self.in_register(wide, value, RAX), self.in_register(false, self.low(i.rs()), RCX));
        let host = Self::target(i.rd());
        match (kind, wide) {
            (Shift::Left, false) => emit!(self; shlx Rd(host), Rd(value), Rd(by)),
            (Shift::Left, true) => emit!(self; shlx Rq(host), Rq(value), Rq(by)),
            (Shift::Right, false) => emit!(self; shrx Rd(host), Rd(value), Rd(by)),
            (Shift::Right, true) => emit!(self; shrx Rq(host), Rq(value), Rq(by)),
            (Shift::Arithmetic, false) => emit!(self; sarx Rd(host), Rd(value), Rd(by)),
            (Shift::Arithmetic, true) => emit!(self; sarx Rq(host), Rq(value), Rq(by)),
        }
        self.set(i.rd(), host, width(wide));
    }
}
