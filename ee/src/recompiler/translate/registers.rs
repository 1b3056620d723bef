//! Where guest registers are, and what is known of their values.
//!
//! Two things are put off or skipped. A 32-bit result in a host register is not sign-extended until
//! something needs its upper half. And a register that lives in memory is not reloaded while the host
//! has a copy: the last integer result, and the latest floats and vectors. Those are written
//! through, so memory is current, but for the [`Unstored`] results of a loop.

use super::Translator;
use super::runs::Unstored;
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{
    COPIES, FIRST_COPY, PINNED, RDX, emit, gpr_offset, in_core, in_workspace, pinned,
};
use crate::recompiler::workspace::Workspace;

#[derive(Clone, Default)]
pub struct Known {
    constants: [Option<i32>; 32],
    /// The registers whose value is a sign-extended word.
    words: u32,
    /// Those of them whose host register may have zeros for its upper half.
    pub narrow: u32,
    /// The register without a host register of its own that `rdx` has a copy of.
    pub in_rdx: Option<usize>,
    pub copies: [Option<Vector>; COPIES],
    pub unstored: Vec<Unstored>,
    last_used: [u32; COPIES],
    clock: u32,
    /// FCR31's O and U.
    pub range_causes_clear: bool,
}

impl Known {
    pub fn constant(&self, register: usize) -> Option<i32> {
        if register == 0 { Some(0) } else { self.constants[register] }
    }

    pub fn is_word(&self, register: usize) -> bool {
        (self.words | 1) >> register & 1 != 0
    }

    /// The register has just been given a sign-extended word.
    pub fn note_word(&mut self, register: usize) {
        self.words |= 1 << register;
    }

    pub fn lane_of(&self, register: Vector) -> Option<Unstored> {
        self.unstored.iter().copied().find(|it| it.register == register)
    }

    /// The register gets a value that nothing is known of.
    pub fn overwrite(&mut self, register: usize) {
        self.constants[register] = None;
        self.in_rdx.take_if(|held| *held == register);
        self.words &= !(1 << register);
        self.narrow &= !(1 << register);
        self.drop_copy(Vector::Gpr(register as u8));
    }

    pub fn drop_copy(&mut self, vector: Vector) {
        if let Some(slot) = self.copies.iter().position(|copy| *copy == Some(vector)) {
            (self.copies[slot], self.last_used[slot]) = (None, 0);
        }
    }

    fn touch(&mut self, slot: usize) -> u8 {
        self.clock += 1;
        self.last_used[slot] = self.clock;
        (FIRST_COPY + slot) as u8
    }
}

/// A source operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    Host(u8),
    /// At this offset in the core.
    Field(i32),
    Constant(i32),
}

/// What a host register holds as a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// A word in its low half.
    Narrow,
    /// A sign-extended word.
    Word,
    Wide,
}

/// `$op` on a host register and a [`Value`], in 64 bits if `$wide`.
macro_rules! operate {
    ($this:expr, $op:ident, $wide:expr, $register:expr, $value:expr) => {{
        let register: u8 = $register;
        match ($wide, $value) {
            (false, Value::Host(other)) => emit!($this; $op Rd(register), Rd(other)),
            (true, Value::Host(other)) => emit!($this; $op Rq(register), Rq(other)),
            (false, Value::Field(at)) => emit!($this; $op Rd(register), [rbp + at]),
            (true, Value::Field(at)) => emit!($this; $op Rq(register), [rbp + at]),
            (false, Value::Constant(value)) => emit!($this; $op Rd(register), value),
            (true, Value::Constant(value)) => emit!($this; $op Rq(register), value),
        }
    }};
}
pub(super) use operate;

impl Vector {
    pub fn offset(self) -> i32 {
        match self {
            Self::Gpr(n) => gpr_offset(n.into()),
            Self::Fpr(n) => in_core!(regs.fpr) + 4 * i32::from(n),
            Self::Acc => in_core!(regs.acc),
            Self::Vf(n) => in_core!(vu0.regs.vf) + 16 * i32::from(n),
            Self::VuAcc => in_core!(vu0.regs.acc),
        }
    }
}

impl Translator<'_> {
    /// A guest register, of which only the low word is sure to be right.
    pub(super) fn low(&self, register: usize) -> Value {
        match (self.path.known.constant(register), pinned(register)) {
            (Some(value), _) => Value::Constant(value),
            (_, Some(host)) => Value::Host(host),
            _ if self.path.known.in_rdx == Some(register) => Value::Host(RDX),
            _ => Value::Field(gpr_offset(register)),
        }
    }

    /// All 64 bits of a guest register. The host's flags are kept.
    pub(super) fn wide(&mut self, register: usize) -> Value {
        self.widen(1 << register);
        self.low(register)
    }

    pub(super) fn widen(&mut self, registers: u32) {
        let owed = self.path.known.narrow & registers;
        for (_, host) in PINNED.into_iter().filter(|pair| owed >> pair.0 & 1 != 0) {
            emit!(self; movsxd Rq(host), Rd(host));
        }
        self.path.known.narrow &= !owed;
    }

    /// Two registers for a comparison or a bitwise operation, and whether it needs 64 bits.
    pub(super) fn pair(&mut self, a: usize, b: usize) -> (Value, Value, bool) {
        if self.path.known.is_word(a) && self.path.known.is_word(b) {
            (self.low(a), self.low(b), false)
        } else {
            (self.wide(a), self.wide(b), true)
        }
    }

    pub(super) fn load(&mut self, wide: bool, host: u8, value: Value) {
        if value != Value::Host(host) {
            operate!(self, mov, wide, host, value);
        }
    }

    /// The host register that holds `value`: its own, or else `spare`.
    pub(super) fn in_register(&mut self, wide: bool, value: Value, spare: u8) -> u8 {
        let host = if let Value::Host(host) = value { host } else { spare };
        self.load(wide, host, value);
        host
    }

    /// Loads a register that lives in memory into `spare`. Zen 3 passes a stored value to a plain
    /// load at once, but takes 8 cycles to pass it to an operand.
    pub(super) fn unless_in_memory(&mut self, wide: bool, value: Value, spare: u8) -> Value {
        match value {
            Value::Field(_) => Value::Host(self.in_register(wide, value, spare)),
            _ => value,
        }
    }

    /// The best host register to compute a guest register's new value in.
    pub(super) fn target(register: usize) -> u8 {
        pinned(register).unwrap_or(RDX)
    }

    /// Gives a guest register the value in `host`.
    pub(super) fn set(&mut self, register: usize, host: u8, width: Width) {
        if register == 0 {
            self.path.known.in_rdx = None;
            return;
        }
        self.path.known.overwrite(register);
        self.path.known.words |= u32::from(width != Width::Wide) << register;
        match (pinned(register), width) {
            (Some(own), Width::Narrow) if own == host => self.path.known.narrow |= 1 << register,
            (Some(own), Width::Narrow) => emit!(self; movsxd Rq(own), Rd(host)),
            (Some(own), _) => self.load(true, own, Value::Host(host)),
            (None, _) => {
                if width == Width::Narrow {
                    emit!(self; movsxd rdx, Rd(host));
                } else {
                    self.load(true, RDX, Value::Host(host));
                }
                emit!(self; mov [rbp + gpr_offset(register)], rdx);
                self.path.known.in_rdx = Some(register);
            }
        }
    }

    /// The host's flags are kept.
    pub(super) fn set_constant(&mut self, register: usize, value: i32) {
        if register == 0 {
            return;
        }
        self.path.known.overwrite(register);
        self.path.known.words |= 1 << register;
        self.path.known.constants[register] = Some(value);
        if let Some(host) = pinned(register) {
            self.load(value < 0, host, Value::Constant(value));
        } else {
            emit!(self; mov QWORD [rbp + gpr_offset(register)], value);
        }
    }

    /// Gives a guest register the word at an offset in the core.
    pub(super) fn set_from_field(&mut self, register: usize, at: i32) {
        let host = Self::target(register);
        emit!(self; movsxd Rq(host), DWORD [rbp + at]);
        self.set(register, host, Width::Word);
    }

    /// A host vector register that is free for a result.
    pub(super) fn fresh(&mut self) -> u8 {
        let known = &mut self.path.known;
        let slot = (0..COPIES).min_by_key(|&slot| known.last_used[slot]).unwrap_or(0);
        known.copies[slot] = None;
        known.touch(slot)
    }

    pub(super) fn existing_copy(&mut self, vector: Vector) -> Option<u8> {
        let slot = self.path.known.copies.iter().position(|copy| *copy == Some(vector))?;
        Some(self.path.known.touch(slot))
    }

    /// A host vector register with a copy of `vector`, not to be changed.
    pub(super) fn copy_of(&mut self, vector: Vector) -> u8 {
        if let Some(host) = self.existing_copy(vector) {
            return host;
        }
        let (host, at) = (self.fresh(), vector.offset());
        match vector {
            Vector::Fpr(_) | Vector::Acc => emit!(self; vmovd Rx(host), [rbp + at]),
            Vector::Vf(_) | Vector::VuAcc => emit!(self; vmovdqa Rx(host), [rbp + at]),
            // The halves are read apart, as a load cannot be forwarded from a narrower store.
            Vector::Gpr(n) => {
                self.widen(1 << n);
                if let Some(low) = pinned(n.into()) {
                    emit!(self; vmovq Rx(host), Rq(low));
                } else {
                    emit!(self; vmovq Rx(host), QWORD [rbp + at]);
                }
                emit!(self; vmovhps Rx(host), Rx(host), QWORD [rbp + at + 8]);
            }
        }
        self.note_copy(vector, host);
        host
    }

    /// `host`, from [`Self::fresh`], now has the same value as the guest register.
    pub(super) fn note_copy(&mut self, vector: Vector, host: u8) {
        self.path.known.drop_copy(vector);
        self.path.known.copies[usize::from(host) - FIRST_COPY] = Some(vector);
    }

    /// Gives a guest register the value in `host`, from [`Self::fresh`].
    pub(super) fn set_vector(&mut self, vector: Vector, host: u8) {
        let at = vector.offset();
        match vector {
            Vector::Gpr(0) | Vector::Vf(0) => return,
            Vector::Fpr(_) | Vector::Acc => emit!(self; vmovd [rbp + at], Rx(host)),
            Vector::Vf(_) | Vector::VuAcc => emit!(self; vmovdqa [rbp + at], Rx(host)),
            Vector::Gpr(n) => {
                self.path.known.overwrite(n.into());
                emit!(self; vmovdqa [rbp + at], Rx(host));
                if let Some(low) = pinned(n.into()) {
                    emit!(self; vmovq Rq(low), Rx(host));
                }
            }
        }
        self.note_copy(vector, host);
    }

    /// The offset from `r14` of a vector with these words.
    pub(super) fn lanes(&mut self, value: [u32; 4]) -> i32 {
        let constants = &mut self.records.constants;
        let index = constants.iter().position(|known| *known == value).unwrap_or_else(|| {
            Workspace::of(&mut self.core.memory).constants[constants.len()] = value;
            constants.push(value);
            constants.len() - 1
        });
        in_workspace!(constants) + 16 * index as i32
    }

    pub(super) fn splat(&mut self, word: u32) -> i32 {
        self.lanes([word; 4])
    }
}
