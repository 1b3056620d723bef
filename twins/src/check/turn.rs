//! The twin's turn, once the original has reached a crossing.

use std::ops::Range;

use twinstep_ee::Core;

use super::crossing::Crossing;
use super::{Check, Outcome, Passed, places};
use crate::abi::{self, Frame, SP};
use crate::memory::{Mark, Span};
use crate::program::links::Helpers;
use crate::stop::Stop;
use crate::twin::Wait;
use crate::twin::fiber::Turn;

/// A case keeps no more than this of a long call. Its replay makes the later answers up.
const MOST_CASE_BYTES: usize = 16 << 20;
const MOST_CASE_CROSSINGS: usize = 100_000;

/// How a turn has gone.
struct Played {
    reached: Result<Crossing, Stop>,
    /// Whether the twin has waited for memory to change.
    has_paused: bool,
    /// Each byte that the twin has otherwise than the original, by plain address.
    differing: Vec<(u32, u8)>,
}

impl Played {
    fn has_run_away(&self) -> bool {
        self.reached.as_ref().is_err_and(Stop::is_runaway)
    }
}

impl Check {
    /// Lets the twin catch up with the original, which is at `crossing`. `None` means that the two
    /// agree so far, and the call goes on.
    pub(super) fn meet(
        &mut self,
        core: &mut Core,
        crossing: Crossing,
        may_share: bool,
    ) -> Option<Outcome> {
        if self.is_decided {
            self.log.clear();
            return (crossing == Crossing::End).then_some(Outcome::Same);
        }
        self.pause(core);
        self.last_read = None;
        self.side.stack.note(abi::address_in(&core.regs, SP));
        self.shown[0].rest = None;
        let outcome = self.judge(core, crossing);
        self.log.redo_changes(core);
        self.log.clear();
        if outcome.is_some() {
            self.twin.cancel();
            return outcome;
        }
        self.crossings = self.crossings.saturating_add(1);
        self.renew_budget(core);
        self.real_stack.clear();
        if let Some(stack) = self.side.stack.above(core, abi::address_in(&core.regs, SP)) {
            self.real_stack.note(core, stack);
        }
        if let Crossing::Call(_) = crossing {
            self.declared_calls += 1;
            self.inside = Some(Frame::of_caller(&core.regs));
            self.away = self.inside.map(|back| (back, core.issued()));
        } else if let Crossing::Declared(_) = crossing {
            self.declared_calls += 1;
            self.inside = Some(Frame::of_caller(&core.regs));
            let [original, twin] = &self.shown;
            let looks_the_same = self.carried.is_empty()
                && original.rest.is_some_and(|rest| twin.rest == Some(rest))
                && self.register_differences(core, false).is_empty();
            self.away = self
                .inside
                .filter(|_| may_share && looks_the_same)
                .map(|back| (back, core.issued()));
        }
        None
    }

    /// Leaves memory as the original last saw it.
    fn judge(&mut self, core: &mut Core, crossing: Crossing) -> Option<Outcome> {
        // The last crossing's outputs are needed until the twin has been given them.
        let outputs = self.shown.each_mut().map(|shown| std::mem::take(&mut shown.outputs));
        let (abi, entry_sp) = (self.side.abi(), self.side.stack.entry);
        self.shown[0].take(core, crossing, abi, &self.side.watched, entry_sp);
        self.log.rewind(core);
        let can_restart = self.crossings == 0 && self.side.helpers != Helpers::None;
        let mut played = self.play(core, &outputs);
        if let (Crossing::Call(_), Some(callee)) = (crossing, self.side.callee) {
            self.shown[0].take_mirrored(core, abi, callee, entry_sp);
        }
        let mut differences = self.differences(
            core,
            crossing,
            played.reached.as_ref().ok().copied(),
            &played.differing,
        );

        // A twin that differs only through the twin of another hook is not at fault.
        let is_wrong =
            !differences.is_empty() || played.reached.as_ref().is_err_and(Stop::is_fault);
        if can_restart && is_wrong && self.side.used_helper && !played.has_run_away() {
            let helpers = std::mem::replace(&mut self.side.helpers, Helpers::None);
            self.twin.cancel();
            self.side.vu0.restart();
            self.rewind_again(core);
            let again = self.play(core, &outputs);
            self.needed_originals = again.reached.as_ref().is_ok_and(|&reached| {
                self.differences(core, crossing, Some(reached), &again.differing).is_empty()
            });
            if self.needed_originals {
                (played, differences) = (again, Vec::new());
            } else {
                self.side.helpers = helpers;
            }
        }

        self.is_stuck = played.has_run_away();
        let outcome = match played.reached {
            Err(stop) if !stop.is_fault() => Some(Outcome::NotComparable { twin: true, stop }),
            Ok(_) if differences.is_empty() => (crossing == Crossing::End).then_some(Outcome::Same),
            _ if !played.has_paused
                && !self.is_stuck
                && self.log.changes_seen().next().is_some() =>
            {
                Some(Outcome::original(Stop::Disturbed))
            }
            Err(stop) => {
                Some(Outcome::Different(vec![self.outcome_difference(core, crossing, &stop)]))
            }
            Ok(_) => Some(Outcome::Different(differences)),
        };
        if outcome != Some(Outcome::Same) || self.keeps_case {
            self.keep_stage(core, crossing, matches!(outcome, Some(Outcome::Different(_))));
        }
        if outcome.is_none() {
            self.carried = played.differing.into_iter().collect();
        }
        outcome
    }

    fn rewind_again(&mut self, core: &mut Core) {
        self.log.redo_changes(core);
        self.log.rewind(core);
    }

    /// Takes memory that is rewound, and leaves it as the original last saw it.
    fn play(&mut self, core: &mut Core, outputs: &[Vec<(u32, u32)>; 2]) -> Played {
        core.save_cpu(&mut self.real_cpu);
        core.restore_cpu(if self.crossings == 0 { &self.first_cpu } else { &self.twin_cpu });
        if self.crossings == 0 {
            let lowest = self.side.stack.lowest;
            self.side.begin(core, &self.hook);
            self.side.stack.note(lowest);
            let dead = self.side.abi().result_padding(core, self.hook.function);
            self.side.dead.extend(dead);
        } else {
            let (changed, status) = std::mem::take(&mut self.status_change);
            core.cop0.status.0 = core.cop0.status.0 & !changed | status & changed;
            self.side.begin_turn();
            self.give_twin_its_memory(core, outputs);
        }
        let (mut changes, mut has_paused) = (None, false);
        let reached = loop {
            let wait = match self.twin.turn(self.hook.twin, core, &mut self.side, self.answer) {
                Turn::Waits(wait) => wait,
                Turn::Ended(ended) => {
                    break ended
                        .and_then(|()| self.side.set_result(core, &self.hook))
                        .map(|()| Crossing::End);
                }
            };
            match wait {
                Wait::Declared(index) => break Ok(Crossing::Declared(index)),
                Wait::AnyCall => break Ok(Crossing::Call(core.regs.pc)),
                Wait::SystemCall => break Ok(Crossing::system_call(core)),
                Wait::Outside(access) => break Ok(Crossing::Outside(access)),
                Wait::Pause | Wait::Spin | Wait::Call { .. } => {
                    has_paused |= wait == Wait::Pause;
                    if let Some((span, value)) =
                        changes.get_or_insert_with(|| self.log.changes_seen()).next()
                    {
                        self.side
                            .journal
                            .open(core, span)
                            .copy_from_slice(&value[..span.len as usize]);
                    }
                }
            }
        };
        drop(changes);
        let side = &mut self.side;
        if let (Ok(Crossing::Call(_)), Some(callee)) = (&reached, side.callee) {
            self.shown[1].take_mirrored(core, side.abi(), callee, side.stack.entry);
        } else if let Ok(crossing) = reached {
            self.shown[1].take(core, crossing, side.abi(), &side.watched, side.stack.entry);
        }
        self.twin_stack.clear();
        if let Some(stack) = side.stack.above(core, abi::address_in(&core.regs, SP)) {
            self.twin_stack.note(core, stack);
        }
        let stack = self.dead_stack(core);
        // The objects in a mirrored frame count until the call ends.
        let has_objects = self.side.compares_every_call && reached != Ok(Crossing::End);
        let objects = if has_objects { &self.side.mirror.objects[..] } else { &[] };
        self.twin_writes.clear();
        for span in self.log.stores().chain(self.side.journal.spans().iter().copied()) {
            if !(objects.is_empty() && stack.contains(&span.start) && span.range().end <= stack.end)
            {
                self.twin_writes.note(core, span);
            }
        }
        self.side.reads.extend(self.side.journal.spans());
        self.side.journal.undo(core, Mark::default());
        self.side.vu0.swap_out(core);
        core.save_cpu(&mut self.twin_cpu);
        core.restore_cpu(&self.real_cpu);
        self.log.forward(core);

        let mut differing = Vec::new();
        let is_live = |at: &u32| {
            let is_in = |spans: &[Span]| spans.iter().any(|span| span.range().contains(at));
            (!stack.contains(at) || is_in(objects)) && !is_in(&self.side.dead)
        };
        for (span, twins) in
            self.twin_writes.iter().filter(|(span, twins)| span.bytes(core) != *twins)
        {
            let bytes = span.range().zip(twins.iter().zip(span.bytes(core)));
            differing.extend(
                bytes
                    .filter(|(at, (a, b))| a != b && is_live(at))
                    .map(|(at, (&twin, _))| (at, twin)),
            );
        }
        Played { reached, has_paused, differing }
    }

    /// The call's own stack, and the arguments above it, which a function may overwrite.
    fn dead_stack(&self, core: &Core) -> Range<u32> {
        let stack = &self.side.stack;
        match self.side.abi().walk(self.hook.function, 0, |_| ()) {
            0 => stack.used(core),
            arguments => {
                let len = stack.entry - stack.lowest + arguments;
                Span::locate(core, stack.lowest, len).map_or(0..0, Span::range)
            }
        }
    }

    /// Puts in place what the twin knows otherwise than the original: its stack, with what others
    /// have written to the original's meanwhile, and the bytes that it has yet to agree on.
    fn give_twin_its_memory(&mut self, core: &mut Core, [originals, twins]: &[Vec<(u32, u32)>; 2]) {
        let locate = |&(address, len): &(u32, u32)| Span::locate(core, address, len);
        let outputs: Vec<_> =
            originals.iter().zip(twins).filter_map(|(a, b)| locate(a).zip(locate(b))).collect();
        for (stack, before) in
            self.real_stack.iter().filter(|(stack, before)| stack.bytes(core) != *before)
        {
            for (at, (now, before)) in stack.range().zip(stack.bytes(core).iter().zip(before)) {
                if now != before && !outputs.iter().any(|(output, _)| output.range().contains(&at))
                {
                    self.twin_stack.push(at, &[*now]);
                }
            }
        }
        for (original, twin) in outputs {
            self.twin_stack.push(twin.start, original.bytes(core));
        }
        self.twin_stack.apply(core, &mut self.side.journal);
        for (&start, &byte) in &self.carried {
            self.side.journal.open(core, Span { start, len: 1 })[0] = byte;
        }
    }

    /// Adds the stretch that has just been compared to the case.
    fn keep_stage(&mut self, core: &mut Core, crossing: Crossing, has_differed: bool) {
        let is_full =
            self.stages.size() > MOST_CASE_BYTES || self.passed.len() >= MOST_CASE_CROSSINGS;
        if is_full && !has_differed {
            return;
        }
        self.rewind_again(core);
        if has_differed {
            let now = std::mem::replace(&mut core.regs, self.entry);
            self.arguments = places::show_arguments(core, self.side.abi(), &self.hook);
            core.regs = now;
            self.inputs = if self.lists_inputs { self.show_inputs(core) } else { Vec::new() };
        }
        if !is_full {
            let (stack, spans) = (self.side.stack.used(core), &mut self.side.reads);
            spans.extend(self.log.spans());
            if crossing == Crossing::End {
                spans.retain(|span| self.crossings > 0 || !stack.contains(&span.start));
            } else {
                spans.extend(self.side.stack.above(core, abi::address_in(&core.regs, SP)));
            }
            self.stages.add(core, spans, &self.side.journal);
            self.passed.push(Passed { crossing, read: 0, results: None });
        }
        self.log.forward(core);
        if !is_full && crossing != Crossing::End {
            self.stage_ends.add(core, &mut self.side.reads, &self.side.journal);
        }
    }
}
