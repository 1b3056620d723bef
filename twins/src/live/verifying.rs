//! Comparing calls in the running game. The original runs for real, once, on the interpreter with an
//! observer. While its thread is in the kernel or switched out, its comparisons are *parked*.

use std::collections::BTreeMap;
use std::sync::Arc;

use twinstep_ee::{Access, Core, Ee, Exception, Observer, Place};

use super::dispatch::Dispatcher;
use super::sampling;
use super::slot::Slot;
use super::trust::Mode;
use crate::abi::Frame;
use crate::cases::apart::Apart;
use crate::check::mismatch::Mismatch;
use crate::check::{self, Check, Outcome};
use crate::program::bind::Hook;
use crate::program::links::Helpers;
use crate::stop::Stop;
use crate::twin::Side;

/// Later mismatches of a hook are counted, and not described.
const MOST_DESCRIBED: u32 = 3;
const MOST_NESTED: usize = 64;
/// A thread has one flow parked at most, so more than this are of stacks that have been given up.
const MOST_PARKED: usize = 512;

/// The comparisons that are under way in one thread or handler, outermost first.
#[derive(Default)]
pub struct Flow {
    checks: Vec<Box<Check>>,
    /// Accesses that the checks have yet to hear of, with what they read.
    outside: Vec<(Access, u128)>,
}

#[derive(Default)]
pub struct Flows {
    active: Flow,
    /// Each with where it goes on, and its thread.
    parked: Vec<(Frame, u32, Flow)>,
    spare: Vec<Flow>,
}

impl Flows {
    #[inline]
    pub fn active(&mut self) -> Option<&mut Flow> {
        (!self.active.checks.is_empty()).then_some(&mut self.active)
    }

    pub fn waits_at(&self, address: u32) -> bool {
        self.parked.iter().any(|(back, ..)| back.pc == address)
    }

    pub fn is_any_parked(&self) -> bool {
        !self.parked.is_empty()
    }
}

impl Flow {
    #[inline(always)]
    fn following(&mut self) -> impl Iterator<Item = &mut Box<Check>> {
        self.checks.iter_mut().filter(|check| check.away().is_none())
    }

    /// Takes a native twin's turn as part of what the originals that called it do.
    pub fn absorb(&mut self, core: &Core, side: &Side) {
        for check in self.following() {
            check.side.stack.note(side.stack.lowest);
            // Each write is shown as one from what it found to what the next one found.
            let mut later = BTreeMap::new();
            let mut writes = Vec::new();
            for (span, old) in side.journal.iter().collect::<Vec<_>>().into_iter().rev() {
                let now = span.range().zip(span.bytes(core));
                writes.push((
                    span,
                    old,
                    now.map(|(at, &now)| *later.get(&at).unwrap_or(&now)).collect::<Vec<_>>(),
                ));
                later.extend(span.range().zip(old.iter().copied()));
            }
            writes.iter().rev().for_each(|(span, old, new)| check.wrote(*span, old, new));
            side.reads.iter().for_each(|&span| check.read(core, span));
        }
    }
}

impl Observer for Flow {
    #[inline(always)]
    fn load(&mut self, core: &Core, place: Place, bytes: u32) {
        for check in self.following() {
            check.load(core, place, bytes);
        }
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, value: u128) {
        self.following().for_each(|check| check.store(core, place, bytes, value));
    }

    #[inline]
    fn vu0(&mut self, core: &mut Core) {
        self.following().for_each(|check| check.vu0(core));
    }

    #[inline]
    fn condition(&mut self, pc: u32, holds: bool) {
        self.following().for_each(|check| check.condition(pc, holds));
    }

    fn outside(&mut self, access: Access, read: u128) {
        self.outside.push((access, read));
    }

    #[inline]
    fn stops(&mut self, core: &Core) -> bool {
        let pc = core.regs.pc;
        self.checks.iter_mut().fold(is_vector(pc), |stops, check| {
            stops | check.away().map_or_else(|| check.stops(core), |(back, _)| back.pc == pc)
        })
    }
}

/// Whether an exception leads here.
#[inline]
fn is_vector(pc: u32) -> bool {
    matches!(pc, 0x8000_0000..=0x8000_0200 | 0xbfc0_0200..=0xbfc0_0400) && pc.is_multiple_of(0x80)
}

impl Dispatcher {
    /// Starts to compare the call of this hook that is at pc.
    pub(super) fn start_check(&mut self, ee: &mut Ee, index: usize, keeps_case: bool) {
        let Some(mut check) = self.take_check(index) else { return };
        let (slot, checks) = (&self.slots[index], &mut self.flows.active.checks);
        let is_sample = slot.mode() == Mode::Sample && !keeps_case;
        (check.keeps_case, check.longest) =
            (keeps_case, is_sample.then_some(sampling::LONGEST_CALL));
        check.first_frame = self.frame;
        check.begin(&ee.core, !slot.trust.is_covered && !is_sample);
        // A loop that goes back to the function's first instruction is no new call.
        let is_same = |other: &Check| {
            Arc::ptr_eq(&other.hook, &check.hook) && other.returns_to() == check.returns_to()
        };
        if checks.iter().any(|other| is_same(other)) {
            self.slots[index].spare = Some(check);
        } else if checks.len() < MOST_NESTED {
            checks.push(check);
        } else {
            self.conclude(ee, check, Outcome::original(Stop::TooDeep));
        }
    }

    fn take_check(&mut self, index: usize) -> Option<Box<Check>> {
        let (slot, links) = (&mut self.slots[index], &self.bindings.as_ref()?.links);
        let new = || Box::new(Check::new(Arc::clone(&slot.hook), Arc::clone(links)));
        let mut check = slot.spare.take().unwrap_or_else(new);
        (check.slot, check.side.budget) = (index, self.budget);
        check.side.helpers =
            if slot.trust.originals_only { Helpers::None } else { Helpers::Allowed };
        Some(check)
    }

    /// Records a call whose original is not going to run.
    pub(super) fn capture_apart(&mut self, ee: &mut Ee, index: usize) {
        let Some(mut check) = self.take_check(index) else { return };
        (check.keeps_case, check.longest) = (true, None);
        let mut apart = Apart::new(*check);
        apart.compare(&mut ee.core);
        self.findings.captures.push(apart.check.recording(&ee.core).at_frame(self.frame));
    }

    /// Compares the call of `hook` that is at pc, away from the machine. It earns no trust, since its
    /// crossings get made-up answers.
    pub(super) fn compare_apart(&mut self, ee: &mut Ee, hook: &Arc<Hook>) {
        let index = self.slots.iter().position(|slot| Arc::ptr_eq(&slot.hook, hook));
        let Some(mut check) = index.and_then(|index| self.take_check(index)) else { return };
        (check.keeps_case, check.longest, check.first_frame) = (false, None, u64::MAX);
        let mut apart = Apart::new(*check);
        let outcome = apart.compare(&mut ee.core);
        self.conclude(ee, Box::new(apart.check), outcome);
    }

    /// Tells the comparisons of this thread what the observer has stopped the run for.
    pub(super) fn follow(&mut self, ee: &mut Ee) {
        while !self.flows.active.outside.is_empty() {
            let (access, read) = self.flows.active.outside.remove(0);
            self.each_check(ee, |check, core| {
                check.away().map_or_else(|| check.outside(core, access, read), |_| None)
            });
        }
        let core = &ee.core;
        let (here, cause) = (Frame::here(&core.regs), core.cop0.cause);
        if !is_vector(here.pc) || !core.cop0.status.exl() {
            if core.at_event_point() {
                self.each_check(ee, |check, core| check.arrive(core, true, true));
            }
            return self.park_if_away(ee);
        }
        let back = Frame { pc: core.cop0.epc, ..here };
        if cause.code() == Exception::Interrupt.code() {
            self.park(ee, back);
        } else if cause.code() == Exception::Syscall.code() && !cause.bd() {
            let back = Frame { pc: back.pc.wrapping_add(4), ..back };
            self.each_check(ee, |check, core| {
                check.away().map_or_else(|| check.system_call(core, back), |_| None)
            });
            self.park_if_away(ee);
        } else {
            self.abandon_active(ee, &Stop::Fault { pc: back.pc, code: cause.code() });
        }
    }

    /// Innermost first. Those that `step` gives an outcome are over.
    fn each_check(
        &mut self,
        ee: &mut Ee,
        mut step: impl FnMut(&mut Check, &mut Core) -> Option<Outcome>,
    ) {
        for index in (0..self.flows.active.checks.len()).rev() {
            if let Some(outcome) = step(&mut self.flows.active.checks[index], &mut ee.core) {
                let check = self.flows.active.checks.remove(index);
                self.conclude(ee, check, outcome);
            }
        }
    }

    /// If no comparison needs to see what runs now, lets that run at full speed.
    fn park_if_away(&mut self, ee: &mut Ee) {
        let checks = &self.flows.active.checks;
        if checks.iter().all(|check| check.away().is_some())
            && let Some((back, _)) =
                checks.iter().filter_map(|check| check.away()).max_by_key(|away| away.1)
        {
            self.park(ee, back);
        }
    }

    pub(super) fn park(&mut self, ee: &mut Ee, back: Frame) {
        let Some(flow) = self.flows.active() else { return };
        flow.following().for_each(|check| check.pause(&ee.core));
        let mut flow =
            std::mem::replace(&mut self.flows.active, self.flows.spare.pop().unwrap_or_default());
        let parked = &self.flows.parked;
        let replaced = parked.iter().position(|(other, ..)| *other == back);
        // A tail call comes back to where the caller's own comparison is waiting.
        let is_tail_call = flow.checks.first().is_some_and(|check| check.returns_to() == back);
        if let (Some(index), true) = (replaced, is_tail_call) {
            self.flows.parked[index].2.checks.append(&mut flow.checks);
            return self.flows.spare.push(flow);
        }
        if let Some(index) = replaced.or((parked.len() >= MOST_PARKED).then_some(0)) {
            self.drop_parked(ee, index);
        }
        self.flows.parked.push((back, self.thread, flow));
        self.trap_return(ee, back.pc);
    }

    #[inline]
    pub(super) fn unpark(&mut self, ee: &mut Ee, here: Frame) {
        let Some(index) = self.flows.parked.iter().position(|(back, ..)| *back == here) else {
            return;
        };
        let (.., mut flow) = self.flows.parked.remove(index);
        flow.following().for_each(|check| check.resume(&ee.core));
        // Those that have started since it was parked are inside it.
        flow.checks.append(&mut self.flows.active.checks);
        self.flows.spare.push(std::mem::replace(&mut self.flows.active, flow));
        self.each_check(ee, |check, core| check.arrive(core, false, true));
        self.park_if_away(ee);
    }

    fn drop_parked(&mut self, ee: &mut Ee, index: usize) {
        for check in self.flows.parked.remove(index).2.checks {
            self.conclude(ee, check, Outcome::original(Stop::Interrupted));
        }
    }

    pub(super) fn drop_dead_flows(&mut self, ee: &mut Ee, is_alive: &dyn Fn(u32) -> bool) {
        while let Some(index) =
            self.flows.parked.iter().position(|&(_, thread, _)| !is_alive(thread))
        {
            self.drop_parked(ee, index);
        }
    }

    /// Gives up the comparisons that are following this thread.
    pub(super) fn abandon_active(&mut self, ee: &mut Ee, stop: &Stop) {
        self.each_check(ee, |check, _| {
            check.away().is_none().then(|| Outcome::original(stop.clone()))
        });
        self.park_if_away(ee);
    }

    pub(super) fn abandon_all(&mut self, ee: &mut Ee) {
        self.abandon_active(ee, &Stop::Interrupted);
        self.drop_dead_flows(ee, &|_| false);
    }

    fn conclude(&mut self, ee: &mut Ee, mut check: Box<Check>, outcome: Outcome) {
        check.end(&ee.core);
        let is_own = |slot: &&mut Slot| Arc::ptr_eq(&slot.hook, &check.hook);
        let Some(slot) = self.slots.get_mut(check.slot).filter(is_own) else {
            return;
        };
        let (core, name, findings) = (&ee.core, &check.hook.name, &mut self.findings);
        let before = (slot.mode(), slot.rank());
        if check.longest.is_some() {
            self.allowance.pay_for(&check);
        }
        if check.keeps_case {
            findings.captures.push(check.recording(core).at_frame(self.frame));
        }
        let is_compared =
            !matches!(outcome, Outcome::NotComparable { .. }) && !check.hook.is_placeholder();
        if is_compared && !slot.has_compared {
            slot.has_compared = true;
            findings.compared.insert(name.clone());
        }
        slot.trust.originals_only |= check.needed_originals;
        slot.is_stuck |= check.is_stuck;
        match outcome {
            // It was only being captured.
            _ if before.0 == Mode::Off => {}
            // Snapshots are taken between frames and hold no comparison, so trust must not need one
            // that spans two.
            Outcome::Same => slot
                .trust
                .passed(&check, check.longest.is_none() && check.first_frame == self.frame),
            Outcome::NotComparable { twin: false, stop: Stop::Budget { .. } }
                if check.longest.is_some() => {}
            Outcome::NotComparable { twin, stop } => {
                slot.trust.could_not_compare();
                if slot.obstacle.is_none() || slot.trust.not_comparable.is_power_of_two() {
                    let obstacle = check::obstacle(core, &check.side.links.image, twin, &stop);
                    findings.obstacles.entry(name.clone()).or_insert_with(|| obstacle.clone());
                    slot.obstacle = Some(obstacle);
                }
            }
            Outcome::Different(differences) => {
                slot.trust.mismatched();
                slot.described = slot.described.saturating_add(1);
                if slot.hook.is_built_in && slot.chosen.is_none() {
                    if slot.described == 1 {
                        let remedy = slot.hook.remedy.as_deref().unwrap_or("twinstep port");
                        tracing::warn!(
                            "the built-in twin of {name} differs from this game's code, which runs as \
                             ever. To write the true twin: {remedy}"
                        );
                    }
                } else if slot.described <= MOST_DESCRIBED {
                    let mismatch = check.mismatch(core, differences, slot.trust.calls);
                    findings.mismatches.push(Mismatch { frame: Some(self.frame), ..mismatch });
                }
            }
        }
        let has_changed = before != (slot.mode(), slot.rank());
        slot.spare = Some(check);
        if has_changed {
            self.arm(ee);
        }
    }
}
