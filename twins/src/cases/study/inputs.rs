//! Giving a draft an input for each word that the call touches, as it gets there.

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_pack::__private::{ARENA, Layout, Passing, Shape};
use twinstep_pack::Value;

use super::taint::Taint;
use super::walk::{Ending, Walk};
use super::{NewWords, Student};
use crate::abi::{self, SP, Slot};
use crate::against::OWN_DATA;
use crate::cases::draft::{Base, Draft, Home, Input, Role};
use crate::cases::ground::looks_like_pointer;
use crate::cases::lessons::{Origin, Use};
use crate::cases::stage::{Stage, put};
use crate::memory::Span;
use crate::program::operands::Transfer;

/// Words beyond these keep what memory holds.
const MOST_INPUTS: usize = 8192;
const MOST_TWINS_WORDS: usize = 256;
/// How far past its declared end an object of the hook's own making can be used.
const DECLARED_MARGIN: u32 = 0xf0;

/// The bytes whose values are settled, and where those have come from.
#[derive(Default)]
pub struct Touched {
    /// By word, a bit for each byte: whether it is settled, and whether a taint starts at it.
    words: FxHashMap<u32, (u8, u8)>,
    taints: FxHashMap<u32, Taint>,
}

/// The parts of a span that lie in one word each.
fn units(span: Span) -> impl Iterator<Item = Span> {
    let end = span.range().end;
    (span.start & !3..end).step_by(4).map(move |word| {
        let start = word.max(span.start);
        Span { start, len: end.min(word + 4) - start }
    })
}

fn bits_of(unit: Span) -> u8 {
    ((1 << unit.len) - 1) << (unit.start & 3)
}

impl Touched {
    pub fn has(&self, address: u32) -> bool {
        self.words.get(&(address & !3)).is_some_and(|word| word.0 >> (address & 3) & 1 != 0)
    }

    /// Returns the bits of those bytes that were not settled before.
    fn settle(&mut self, unit: Span) -> u8 {
        let settled = &mut self.words.entry(unit.start & !3).or_default().0;
        bits_of(unit) & !std::mem::replace(settled, *settled | bits_of(unit))
    }

    fn set(&mut self, unit: Span, taint: Taint) {
        let (settled, tainted) = self.words.entry(unit.start & !3).or_default();
        *settled |= bits_of(unit);
        *tainted &= !bits_of(unit);
        if taint.source != 0 {
            *tainted |= 1 << (unit.start & 3);
            self.taints.insert(unit.start, taint);
        }
    }

    fn get(&self, unit: Span) -> Taint {
        let (word, byte) = (unit.start & !3, unit.start & 3);
        let tainted = self.words.get(&word).map_or(0, |word| word.1);
        // The nearest at or before the unit's first byte.
        let Some(first) = (0..=byte).rev().find(|first| tainted >> first & 1 != 0) else {
            return Taint::default();
        };
        let taint = self.taints[&(word + first)];
        if first == byte { taint } else { taint.times(1.0 / f64::from(1 << (8 * (byte - first)))) }
    }

    pub fn overwrite(&mut self, span: Span) {
        units(span).for_each(|unit| self.set(unit, Taint::default()));
    }
}

fn plain_layout(len: u32, is_signed: bool) -> &'static Layout {
    match (len, is_signed) {
        (1, true) => i8::LAYOUT,
        (1, false) => u8::LAYOUT,
        (2, true) => i16::LAYOUT,
        (2, false) => u16::LAYOUT,
        _ => i32::LAYOUT,
    }
}

impl Walk<'_, '_> {
    /// Follows the inputs that the draft has, and makes inputs of the arguments.
    pub(super) fn take_inputs(&mut self) {
        self.student.touched.words.clear();
        self.student.touched.taints.clear();
        let mut arguments = Vec::new();
        self.stage.image.abi.walk(self.stage.hook.function, 0, |carried| {
            let (passing, layout) = (carried.parameter.passing, carried.parameter.layout);
            if passing == Passing::Value && !layout.is_aggregate() {
                arguments.push((carried.slot, layout));
            }
        });
        for (slot, layout) in arguments {
            let home = Home::Argument(slot);
            let is_new = self.draft.inputs.iter().all(|input| input.home != home);
            if is_new && !(self.stage.is_shaped() && matches!(layout.shape, Shape::Pointer(_))) {
                self.add(home, layout, Origin::Argument(slot), slot.get(self.stage.core), true);
            }
        }
        let (core, is_shaped) = (&*self.stage.core, self.stage.is_shaped());
        for (index, input) in self.draft.inputs.iter_mut().enumerate() {
            let (taint, touched) = (Taint::of(index), &mut self.student.touched);
            let found = match input.home {
                Home::Memory(span) => {
                    touched.overwrite(span);
                    units(span).take(1).for_each(|unit| touched.set(unit, taint));
                    span.number(core)
                }
                Home::Argument(slot) => {
                    match (slot, slot.span(core)) {
                        (Slot::Gpr(number), _) => self.taints.set(number, taint),
                        (Slot::Fpr(number), _) => self.taints.fpr[number] = taint,
                        (_, Some(span)) => {
                            touched.overwrite(span);
                            touched.set(Span { len: 4, ..span }, taint);
                        }
                        _ => {}
                    }
                    slot.get(core)
                }
                Home::Result { .. } => continue,
            };
            // The hook's own function has had the last word.
            if is_shaped {
                input.set(found);
            }
        }
    }

    /// Adds an input that holds `found` now. If the base `has_chosen` that, it stays unless a lesson
    /// knows better.
    pub(super) fn add(
        &mut self,
        home: Home,
        layout: &'static Layout,
        origin: Origin,
        found: u64,
        has_chosen: bool,
    ) -> usize {
        let (site, index) = (self.student.lessons.site(origin), self.draft.inputs.len());
        let is_recorded = matches!(self.draft.base, Base::Recorded(_));
        let is_real = layout.size >= 4
            && (is_recorded || !has_chosen)
            && looks_like_pointer(self.stage.core, found);
        let role = match layout.shape {
            _ if is_real => Role::Pointer(0),
            Shape::Pointer(target) => Role::Pointer(target().size + DECLARED_MARGIN),
            _ => Role::Number,
        };
        self.draft.inputs.push(Input { home, layout, role, site, value: layout.extend(found) });
        let is_kept = self.new_words == NewWords::Kept
            || is_real
            || has_chosen && (is_recorded || !self.student.lessons[site].is_particular());
        if !is_kept && !self.stage.is_shaped() {
            self.student.lessons.roll(self.draft, index, self.random);
            put(self.stage.core, &mut self.stage.apart.journal, &self.draft.inputs[index]);
        }
        index
    }

    pub(super) fn is_local(&self, address: u32) -> bool {
        let sp = |regs| abi::address_in(regs, SP);
        (sp(&self.stage.core.regs)..sp(&self.entry)).contains(&address)
    }

    /// Takes a load or a store that is about to run.
    pub(super) fn access(&mut self, i: Instruction, transfer: Transfer) -> Result<(), Ending> {
        let address =
            abi::address_in(&self.stage.core.regs, i.rs()).wrapping_add_signed(i.signed());
        let address = if transfer.rounds_down { address & !(transfer.bytes - 1) } else { address };
        if !self.stage.is_shaped() {
            self.check_access(i, transfer, address)?;
        }
        let span = Span::locate(self.stage.core, address, transfer.bytes);
        let (is_float, is_vector) =
            (matches!(i.op, Op::Lwc1 | Op::Swc1), matches!(i.op, Op::Lqc2 | Op::Sqc2));
        let is_partial = transfer.rounds_down && transfer.bytes < 16;
        let mut loaded = [Taint::default(); 4];
        let aligned = span.filter(|_| address.is_multiple_of(transfer.bytes));
        for (lane, unit) in aligned.into_iter().flat_map(units).enumerate() {
            let unsettled = self.student.touched.settle(unit);
            // A callee that does not run leaves its outputs unset, and both sides have one frame.
            let is_output = || {
                !transfer.is_store
                    && self.stage.hook.twin.compares_every_call
                    && !self.turns.is_empty()
            };
            if unsettled != 0 && (!self.is_local(address) || is_output()) {
                let is_store = transfer.is_store && !is_partial;
                self.meet(i, is_store, unit, unsettled, 4 * lane as u32);
            }
            if !transfer.is_store {
                loaded[lane] = self.student.touched.get(unit);
                continue;
            }
            let stored =
                if is_float { self.taints.fpr[i.rt()] } else { self.taints.gpr[i.rt()][lane] };
            self.student.touched.set(unit, if is_vector { Taint::default() } else { stored });
            if unsettled == 0 && !self.is_local(address) && self.student.written.len() < MOST_INPUTS
            {
                self.student.written.insert(unit.start & !3);
            }
        }
        if transfer.is_store {
            return Ok(());
        }
        if is_vector {
            for taint in loaded {
                self.note_operand(taint, Use::Float);
            }
        }
        if is_float {
            self.taints.fpr[i.rt()] = loaded[0];
        } else if !is_vector && i.rt() != 0 {
            self.taints.gpr[i.rt()] = loaded;
        }
        Ok(())
    }

    /// Takes the first access to some bytes of `unit`, which is `offset` bytes into the access.
    fn meet(&mut self, i: Instruction, is_store: bool, unit: Span, unsettled: u8, offset: u32) {
        if unsettled != bits_of(unit) {
            for start in unit.range().filter(|start| unsettled >> (start & 3) & 1 != 0) {
                let byte = Span { start, len: 1 };
                self.meet(i, is_store, byte, bits_of(byte), offset + (start & 3));
            }
            return;
        }
        let (stage, student) = (&*self.stage, &mut *self.student);
        let declared = self.declared.leaf(unit.start);
        let exact = declared.filter(|(span, _)| *span == unit).map(|(_, layout)| layout);
        let has_chosen = match self.draft.base {
            Base::Recorded(index) => stage.recorded[index].touches(unit.start),
            Base::Made(_) => declared.is_some(),
        };
        let is_number = exact.is_some_and(|layout| !matches!(layout.shape, Shape::Pointer(_)));
        // What is only written needs a value that the store changes, and the room has one.
        let is_set = is_store && (has_chosen || student.lessons.room.contains(&unit.start));
        if is_set || self.draft.inputs.len() >= MOST_INPUTS || stage.is_shaped() && !is_number {
            return;
        }
        let rebuilt = stage.hook.rebuilt.as_ref();
        if rebuilt.is_some() && OWN_DATA.contains(&unit.start) {
            return;
        }
        let found = unit.number(stage.core);
        let is_variable = is_store
            || self.runner.is_none() && rebuilt.is_some_and(|it| it.has_variable(unit.start))
            || declared.is_some()
            || student.written.contains(&(unit.start & !3))
            || stage.ground.is_variable(stage.core, stage.image, unit);
        let (home, origin) = (Home::Memory(unit), Origin::Access(stage.core.regs.pc, offset));
        let layout = exact.unwrap_or(plain_layout(unit.len, matches!(i.op, Op::Lb | Op::Lh)));
        let index = if is_variable {
            student.has_found_more |= !has_chosen;
            self.add(home, layout, origin, found, has_chosen)
        } else if found == 0 && i.op == Op::Lw && !ARENA.contains(&unit.start) {
            // It may turn out to be a pointer that the game sets in some roundabout way.
            let site = student.lessons.site(origin);
            self.draft.inputs.push(Input { home, layout, role: Role::Fixed, site, value: 0 });
            self.draft.inputs.len() - 1
        } else {
            return;
        };
        self.student.touched.set(unit, Taint::of(index));
    }

    /// Takes an instruction of the FPU that works on a value, or converts it from an integer.
    pub(super) fn note_operand(&mut self, taint: Taint, used_as: Use) {
        if let Some(index) = taint.input().filter(|_| taint.is_plain) {
            let lesson = &mut self.student.lessons[self.draft.inputs[index].site];
            if matches!(lesson.used_as, Use::Integer | Use::Float) {
                lesson.used_as = used_as;
            }
        }
    }

    /// The input that holds the upper half of the doubleword that starts with this one.
    pub(super) fn upper_half(&self, index: usize) -> Option<usize> {
        let Home::Memory(Span { start, len: 4 }) = self.draft.inputs[index].home else {
            return None;
        };
        let is_upper = |next: &Input| next.home == Home::Memory(Span { start: start + 4, len: 4 });
        self.draft.inputs.get(index + 1).is_some_and(is_upper).then_some(index + 1)
    }
}

impl Student {
    /// Adds inputs for the variables that only the twin has touched in the comparison of a draft that
    /// has just been studied, so that they change too.
    pub fn add_twins_words(&mut self, stage: &Stage<'_>, draft: &mut Draft) {
        let side = &stage.apart.check.side;
        let stack = side.stack.used(stage.core);
        let is_near = |span: &&Span| span.len <= 16 && !stack.contains(&span.start);
        let words = side.reads.iter().filter(is_near).flat_map(|&span| units(span));
        for unit in words.take(MOST_TWINS_WORDS) {
            let is_new = self.touched.settle(unit) == bits_of(unit) && unit.len != 3;
            let found = unit.number(stage.core);
            if is_new
                && found == 0
                && draft.inputs.len() < MOST_INPUTS
                && stage.ground.is_variable(stage.core, stage.image, unit)
            {
                let (home, layout) = (Home::Memory(unit), plain_layout(unit.len, false));
                let site = self.lessons.site(Origin::Access(0, 0));
                draft.inputs.push(Input { home, layout, role: Role::Number, site, value: 0 });
            }
        }
    }
}
