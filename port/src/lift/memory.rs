//! Loads and stores.

use rustc_hash::FxHashSet;
use twinstep_ee::decode::{Cost, Instruction, Op as Opcode};

use super::Lifter;
use super::layout::Step;
use crate::ir::{Access, Op, Type, Value};

/// LWL, LWR, SWL, SWR and their doubleword kin.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Partial {
    bytes: u8,
    is_left: bool,
    is_store: bool,
}

impl Partial {
    fn of(i: Instruction) -> Option<Self> {
        use Opcode::{Ldl, Ldr, Lwl, Lwr, Sdl, Sdr, Swl, Swr};
        matches!(i.op, Lwl | Lwr | Ldl | Ldr | Swl | Swr | Sdl | Sdr).then(|| Self {
            bytes: if matches!(i.op, Lwl | Lwr | Swl | Swr) { 4 } else { 8 },
            is_left: matches!(i.op, Lwl | Ldl | Swl | Sdl),
            is_store: matches!(i.op, Swl | Swr | Sdl | Sdr),
        })
    }

    /// The offset of the first byte of the value that `i` moves a part of.
    fn start(self, i: Instruction) -> i32 {
        i.signed() - if self.is_left { i32::from(self.bytes) - 1 } else { 0 }
    }
}

pub fn is_partial(i: Instruction) -> bool {
    Partial::of(i).is_some()
}

fn integer_type(bytes: u8) -> Type {
    match bytes {
        16 => Type::I128,
        8 => Type::I64,
        _ => Type::I32,
    }
}

impl Lifter<'_> {
    pub(super) fn memory(&mut self, i: Instruction) -> Option<()> {
        use Opcode::{Lb, Lbu, Ld, Lh, Lhu, Lq, Lw, Lwu, Sb, Sd, Sh, Sq, Sw};
        let bytes = match i.op {
            Lb | Lbu | Sb => 1,
            Lh | Lhu | Sh => 2,
            Lw | Lwu | Sw => 4,
            Ld | Sd => 8,
            Lq | Sq => 16,
            _ => return None,
        };
        if i.row().cost == Cost::Store {
            let value = self.as_stored(i.rt(), bytes);
            self.store(i, Access::of(bytes, false), value);
            return Some(());
        }
        let value = self.load(i, Access::of(bytes, matches!(i.op, Lb | Lh)), integer_type(bytes));
        if i.op == Lwu {
            let value = self.f.zext(value);
            self.set(i.rt(), value);
        } else {
            self.set_loaded(i.rt(), value);
        }
        Some(())
    }

    fn as_stored(&mut self, number: usize, bytes: u8) -> Value {
        match bytes {
            16 => self.quad(number),
            8 => self.get(number),
            _ => self.word(number),
        }
    }

    fn set_loaded(&mut self, number: usize, value: Value) {
        match self.f[value].ty {
            Type::I128 => self.set_quad(number, value),
            Type::I64 => self.set(number, value),
            _ => self.set_word(number, value),
        }
    }

    pub(super) fn load(&mut self, i: Instruction, access: Access, ty: Type) -> Value {
        let address = self.offset(i.rs(), i.signed());
        self.access(Op::Load, access, ty, &[address])
    }

    pub(super) fn store(&mut self, i: Instruction, access: Access, value: Value) {
        let address = self.offset(i.rs(), i.signed());
        self.access(Op::Store, access, Type::Nothing, &[address, value]);
    }

    /// Each access counts as volatile until its address is known.
    fn access(&mut self, op: fn(Access) -> Op, access: Access, ty: Type, args: &[Value]) -> Value {
        let value = self.pin(op(Access { is_volatile: true, ..access }), ty, args);
        if self.surroundings.reaches_device(self.pc) {
            self.at_devices.insert(value);
        }
        value
    }

    /// Two partial accesses that make a whole one are lifted as that, at the first of them. `done`
    /// has the second ones, by their places among the steps.
    pub(super) fn partial(
        &mut self,
        steps: &[(u32, Step)],
        index: usize,
        done: &mut FxHashSet<usize>,
    ) {
        let (_, Step::Plain(i)) = steps[index] else { return };
        let (Some(part), false) = (Partial::of(i), done.remove(&index)) else { return };
        let Some(other) = other_half(steps, index, i, part) else { return self.half(i, part) };
        done.insert(other);
        let access = Access { is_unaligned: true, ..Access::of(part.bytes, false) };
        let address = self.offset(i.rs(), part.start(i));
        if part.is_store {
            let value = self.as_stored(i.rt(), part.bytes);
            self.access(Op::Store, access, Type::Nothing, &[address, value]);
        } else {
            let value = self.access(Op::Load, access, integer_type(part.bytes), &[address]);
            self.set_loaded(i.rt(), value);
        }
    }

    /// One partial access alone, by shifts and masks of the aligned unit that it is in.
    fn half(&mut self, i: Instruction, part: Partial) {
        let (ty, last, access) =
            (integer_type(part.bytes), u64::from(part.bytes) - 1, Access::of(part.bytes, false));
        let address = self.offset(i.rs(), i.signed());
        let (start, byte) =
            (self.f.alike_by(Op::And, address, !last), self.f.alike_by(Op::And, address, last));
        let from_end = self.f.alike_by(Op::Xor, byte, if part.is_left { last } else { 0 });
        let amount = self.f.alike_by(Op::Shl, from_end, 3);
        let (unit, register) =
            (self.access(Op::Load, access, ty, &[start]), self.as_stored(i.rt(), part.bytes));
        let (old, new) = if part.is_store { (unit, register) } else { (register, unit) };
        let shift = if part.is_left == part.is_store { Op::Shr } else { Op::Shl };
        let ones = self.f.constant(ty, u64::MAX);
        let (mask, moved) = (self.f.alike(shift, ones, amount), self.f.alike(shift, new, amount));
        let others = self.f.not(mask);
        let kept = self.f.alike(Op::And, old, others);
        let merged = self.f.alike(Op::Or, kept, moved);
        if part.is_store {
            self.access(Op::Store, access, Type::Nothing, &[start, merged]);
        } else if i.op == Opcode::Lwr {
            // LWR extends the word only if it loads all of it.
            let (before, zero, low) = (self.get(i.rt()), self.f.word(0), self.f.zext(merged));
            let high = self.f.alike_by(Op::And, before, 0xffff_ffff << 32);
            let args = [
                self.f.compare(Op::Eq, byte, zero),
                self.f.sext(merged),
                self.f.alike(Op::Or, high, low),
            ];
            let value = self.f.make(Op::Select, Type::I64, &args);
            self.set(i.rt(), value);
        } else {
            self.set_loaded(i.rt(), merged);
        }
    }
}

/// The step that moves the rest of the same value, if nothing before it can tell the difference.
fn other_half(
    steps: &[(u32, Step)],
    index: usize,
    first: Instruction,
    part: Partial,
) -> Option<usize> {
    let (rt, rs) = (first.rt(), first.rs());
    (part.is_store || rt != rs).then_some(())?;
    for (later, (_, step)) in steps.iter().enumerate().skip(index + 1) {
        let (Step::Plain(i) | Step::Test(i)) = *step else { return None };
        let is_rest = Partial::of(i).is_some_and(|other| {
            other == Partial { is_left: !part.is_left, ..part }
                && other.start(i) == part.start(first)
        });
        if is_rest && (i.rt(), i.rs()) == (rt, rs) {
            return Some(later);
        }
        let reaches_memory = match i.row().cost {
            Cost::Store | Cost::CopStore => true,
            Cost::Load | Cost::CopLoad => part.is_store,
            _ => i.op == Opcode::Syscall,
        };
        let is_apart = i.rs() == rs && i.signed().abs_diff(part.start(first)) >= 32;
        let writes = i.gpr_written() != 0 && [rt, rs].contains(&i.gpr_written());
        if reaches_memory && !is_apart || writes || !part.is_store && i.gprs_read() >> rt & 1 != 0 {
            return None;
        }
    }
    None
}
