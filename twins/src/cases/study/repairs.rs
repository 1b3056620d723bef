//! Finding the input that sends the call astray, and giving it a value that does not.

use std::ops::Range;

use twinstep_ee::Place;
use twinstep_ee::decode::Instruction;
use twinstep_pack::__private::ARENA;
use twinstep_pack::{F32, Value};

use super::taint::Taint;
use super::walk::{Ending, Walk};
use crate::abi::{self, A0};
use crate::cases::draft::{Home, Input, Role};
use crate::cases::ground::{self, LOGGED_ARGUMENTS, OBJECT_MARGIN, looks_like_pointer};
use crate::cases::lessons::{Origin, Use};
use crate::memory::{Span, read_number};
use crate::program::operands::{self, Transfer};
use crate::stop::Stop;

const LARGEST_OBJECT: u32 = 2 << 20;
/// How far an index may lead into an array whose size is not known.
const UNKNOWN_ARRAY: u32 = 0x1000;
/// The first limit for an index that has led too far.
const USUAL_INDEX: u64 = 64;
/// An index that is smaller than this is right, and its object too small.
const SMALL_INDEX: u64 = 8;
/// The bits of an address that are the same in all of RAM's mirrors.
const IN_RAM: u32 = 0x0fff_ffff;

impl Walk<'_, '_> {
    /// Repairs the input behind an address, unless that lies in the object that it has come from.
    pub(super) fn check_access(
        &mut self,
        i: Instruction,
        transfer: Transfer,
        address: u32,
    ) -> Result<(), Ending> {
        let (taint, core) = (self.taints.gpr[i.rs()][0], &*self.stage.core);
        let Some(index) = taint.input() else { return Ok(()) };
        let (input, place) = (self.draft.inputs[index], core.translate(address));
        let is_sound = place.is_some() && address.is_multiple_of(transfer.bytes);
        if self.runner.is_some() {
            // Code that is not optimised may follow a pointer that the original has had no need of.
            let is_unused = input.role == Role::Number && !self.student.tested.contains(&index);
            let is_pointer = !is_sound
                && taint.is_plain
                && taint.array == 0
                && taint.other == 0
                && input.layout.size >= 4;
            return if is_unused && is_pointer {
                Err(self.point(index, Use::Pointer(0)))
            } else {
                Ok(())
            };
        }
        if taint.array != 0 {
            let first = taint.array.wrapping_add_signed(i.signed());
            let is_inside = is_sound
                && !taint.has_wrapped
                && self.is_in_array(first, address, transfer.is_store);
            return if is_inside { Ok(()) } else { Err(self.narrow(taint)) };
        }
        if !taint.is_plain || input.layout.size < 4 || input.layout.is_float() {
            let is_memory = is_sound && !matches!(place, Some(Place::Io(_)));
            return if is_memory { Ok(()) } else { Err(self.narrow(taint)) };
        }
        let (Role::Pointer(size), true) = (input.role, looks_like_pointer(core, input.value))
        else {
            return Err(self.point(index, Use::Pointer(0)));
        };
        let lesson = &mut self.student.lessons[input.site];
        if !matches!(lesson.used_as, Use::Pointer(_)) && (size == 0 || !ARENA.contains(&address)) {
            lesson.used_as = Use::Pointer(0);
        }
        let offset = (address & IN_RAM).wrapping_sub(input.value as u32 & IN_RAM);
        let reach = match (size, taint.other) {
            (0, 0) => LARGEST_OBJECT,
            (0, _) => 16 * UNKNOWN_ARRAY,
            _ => size,
        };
        let end = offset.wrapping_add(transfer.bytes);
        if is_sound && (end <= reach || offset.wrapping_neg() <= OBJECT_MARGIN) {
            return Ok(());
        }
        let is_too_small = is_sound && size != 0 && end < LARGEST_OBJECT;
        Err(match taint.other_input() {
            Some(other)
                if !is_too_small
                    || self.magnitude(other) >= SMALL_INDEX && end > UNKNOWN_ARRAY / 2 =>
            {
                self.narrow(Taint::of(other))
            }
            _ if is_too_small => self.point(index, Use::Pointer(2 * end)),
            _ if !(input.value as u32).is_multiple_of(16) => self.point(index, Use::Pointer(0)),
            _ => Ending::Stopped(Stop::BadPointer(address)),
        })
    }

    /// Repairs an index so large that its product with the size of an element wraps.
    pub(super) fn check_sum(&mut self, i: Instruction) -> Result<(), Ending> {
        let [s, t] = [i.rs(), i.rt()].map(|number| self.taints.gpr[number][0]);
        for (index, base) in [(s, t), (t, s)] {
            let is_pointer = |base: usize| matches!(self.draft.inputs[base].role, Role::Pointer(_));
            if index.has_wrapped
                && index.source != 0
                && base.is_plain
                && base.input().is_some_and(is_pointer)
            {
                return Err(self.narrow(index));
            }
        }
        Ok(())
    }

    fn is_in_array(&mut self, first: u32, address: u32, is_store: bool) -> bool {
        if self.is_local(first) {
            return self.is_local(address) && (is_store || self.student.touched.has(address));
        }
        if let Some(extent) = self.extent(first) {
            return extent.contains(&address);
        }
        let reach = if ARENA.contains(&first) { OBJECT_MARGIN } else { UNKNOWN_ARRAY };
        address.wrapping_sub(first) < reach || self.declared.is_one_object(first, address)
    }

    /// The named array that an index is added to `first` for.
    fn extent(&mut self, first: u32) -> Option<Range<u32>> {
        let (core, image) = (&*self.stage.core, self.stage.image);
        let find = || {
            let symbol = image.containing(first, |overlay| image.is_loaded(core, overlay))?.symbol;
            let own = symbol.address..symbol.address.saturating_add(symbol.size);
            // For `array[i - 1]`, a compiler starts from just before the array.
            let is_before_next = own.end.wrapping_sub(first) <= 16 && first - own.start > 16;
            (symbol.size > 0 && !is_before_next).then_some(own)
        };
        let in_twin = || self.stage.hook.rebuilt.as_ref()?.extent(first);
        self.student.extents.entry(first).or_insert_with(|| find().or_else(in_twin)).clone()
    }

    /// Repairs the input that a call or a jump goes through, unless it leads to a function.
    pub(super) fn check_jump(&mut self, i: Instruction) -> Result<(), Ending> {
        let (taint, core) = (self.taints.gpr[i.rs()][0], &*self.stage.core);
        let Some(index) = taint.input().filter(|_| taint.is_plain) else { return Ok(()) };
        let target = abi::address_in(&core.regs, i.rs());
        match self.draft.inputs[index].role {
            Role::Pointer(0) if self.stage.image.initial_bytes(core, target).is_some() => {
                self.student.lessons[self.draft.inputs[index].site].used_as = Use::Function;
                Ok(())
            }
            // What the hook's own function has chosen to be called is no number to vary.
            _ if self.stage.is_shaped() => {
                self.draft.inputs[index].role = Role::Fixed;
                Ok(())
            }
            _ if !self.may_repair() => Ok(()),
            Role::Function if ground::FUNCTIONS.contains(&target) => self.choose_logged(target),
            _ => Err(self.point(index, Use::Function)),
        }
    }

    /// Has a made-up function log those registers that are sure to be arguments wherever it is called.
    fn choose_logged(&mut self, function: u32) -> Result<(), Ending> {
        let core = &*self.stage.core;
        let word_at = |address| read_number(core, address, 4).map(|word| word as u32);
        let slot = core.regs.pc.wrapping_add(4);
        let in_slot = word_at(slot).map_or(0, |word| operands::written(Instruction::decode(word)));
        let set = operands::set_for_call(slot, word_at);
        let (mut has_changed, site) =
            (false, self.student.lessons.site(Origin::Access(function, 0)));
        for argument in 0..LOGGED_ARGUMENTS {
            let (register, regs) = (A0 + argument as usize, &self.stage.core.regs);
            let is_this = register == A0 && regs.get(A0) == self.entry.get(A0);
            // The two sides keep their locals at different addresses.
            let is_local = match word_at(slot).map(Instruction::decode) {
                Some(last) if in_slot >> register & 1 != 0 => [last.rs(), last.rt()]
                    .iter()
                    .any(|&from| self.is_local(abi::address_in(regs, from))),
                _ => self.is_local(abi::address_in(regs, register)),
            };
            let is_logged = (set >> register & 1 != 0 || is_this) && !is_local;
            let start = ground::masks_of(function) + 4 * argument;
            let (home, value) =
                (Home::Memory(Span { start, len: 4 }), u64::from(is_logged).wrapping_neg());
            if let Some(mask) = self.draft.inputs.iter_mut().find(|input| input.home == home) {
                has_changed |= mask.value & !value != 0;
                mask.value &= value;
            } else {
                let layout = i32::LAYOUT;
                self.draft.inputs.push(Input { home, layout, role: Role::Fixed, site, value });
                has_changed = true;
            }
        }
        if has_changed { Err(Ending::Repaired) } else { Ok(()) }
    }

    fn point(&mut self, index: usize, used_as: Use) -> Ending {
        let lesson = &mut self.student.lessons[self.draft.inputs[index].site];
        lesson.used_as = match (lesson.used_as, used_as) {
            (Use::Pointer(known), Use::Pointer(bytes)) => Use::Pointer(known.max(bytes)),
            _ => used_as,
        };
        let has_room = self.student.lessons.point(self.draft, index);
        if has_room { Ending::Repaired } else { Ending::Stopped(Stop::Unsuited) }
    }

    /// Makes the larger of the inputs behind an index smaller.
    pub(super) fn narrow(&mut self, taint: Taint) -> Ending {
        let numbers = [taint.input(), taint.other_input()].into_iter().flatten();
        let numbers = numbers.filter(|&index| self.draft.inputs[index].role != Role::Fixed);
        let Some(index) = numbers.max_by_key(|&index| self.magnitude(index)) else {
            return Ending::Stopped(Stop::Unsuited);
        };
        let (magnitude, input) = (self.magnitude(index), &mut self.draft.inputs[index]);
        let limit = &mut self.student.lessons[input.site].limit;
        if magnitude == 0 {
            // Its values start higher up.
            *limit = None;
            return Ending::Stopped(Stop::Unsuited);
        }
        *limit = Some(limit.unwrap_or(USUAL_INDEX).min(magnitude));
        input.role = Role::Number;
        input.set(self.student.lessons.number(input, self.random));
        Ending::Repaired
    }

    /// How large an input is as a count. A negative one is too large for any.
    pub(super) fn magnitude(&self, index: usize) -> u64 {
        let input = &self.draft.inputs[index];
        match F32::from_bits(input.value as u32).to_f64() {
            _ if !self.student.lessons.is_float(input) => input.value,
            value if value < 0.0 => u64::MAX,
            value => value.ceil() as u64,
        }
    }
}
