//! Runs the EE, and gives each trap to whoever wants it: a debugger, the tracer, a hook, or a call
//! that has been waiting for the guest to come back.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinstep_bios::ee::INJECTED_EXIT;
use twinstep_ee::{Bus, Ee, Exit};

use super::injected::Errand;
use super::native::Natives;
use super::sampling::Allowance;
use super::slot::{Findings, Slot};
use super::trace::Tracer;
use super::trust::{Action, Mode};
use super::verifying::Flows;
use super::writes::{WriteLog, Writer};
use crate::abi::{Frame, TRAMPOLINE};
use crate::program::bind::Bindings;
use crate::program::links::Helpers;
use crate::stop::Stop;
use crate::twin::DEFAULT_BUDGET;

/// Who wants the guest to stop at an address.
#[derive(Default)]
struct Trap {
    /// In the order that they run. Several overlays may each have some here.
    hooks: Vec<usize>,
    traced: bool,
    breakpoint: bool,
}

/// Follows a run from inside, as a benchmark needs to.
pub trait Probe {
    /// Returns whether the run stops at the breakpoint.
    fn breakpoint(&self, address: u32) -> bool;

    /// Has `run` run the EE once.
    fn run(&self, bus: &mut dyn Bus, run: &mut dyn FnMut(&mut dyn Bus) -> Exit) -> Exit {
        run(bus)
    }
}

pub struct StopAtBreakpoints;

impl Probe for StopAtBreakpoints {
    fn breakpoint(&self, _: u32) -> bool {
        true
    }
}

/// The hooks' part of a running game.
pub struct Dispatcher {
    /// `None` while no ELF is running.
    pub bindings: Option<Bindings>,
    /// One for each bound hook.
    pub slots: Vec<Slot>,
    pub breakpoints: BTreeSet<u32>,
    pub tracer: Tracer,
    pub writes: WriteLog,
    pub findings: Findings,
    pub budget: u64,
    pub is_budget_chosen: bool,
    /// The machine's, for as long as the EE runs.
    pub frame: u64,
    pub thread: u32,
    /// Why the run cannot go on.
    pub failure: Option<String>,
    pub(super) errand: Errand,
    pub(super) flows: Flows,
    pub(super) natives: Natives,
    pub(super) allowance: Allowance,
    traps: FxHashMap<u32, Trap>,
    /// The traps at which calls come back, each with the last frame that needed it.
    return_traps: FxHashMap<u32, u64>,
    /// The breakpoint that the last run stopped at, before any hook there had its turn.
    stopped_at: Option<Frame>,
}

impl Default for Dispatcher {
    fn default() -> Self {
        let (bindings, slots, breakpoints, tracer, findings, failure) = Default::default();
        let (flows, natives, allowance, traps, return_traps, stopped_at) = Default::default();
        let (budget, frame, thread) = (DEFAULT_BUDGET, 0, 0);
        Self {
            bindings,
            slots,
            breakpoints,
            tracer,
            writes: WriteLog::default(),
            findings,
            budget,
            is_budget_chosen: false,
            frame,
            thread,
            failure,
            errand: Errand::None,
            flows,
            natives,
            allowance,
            traps,
            return_traps,
            stopped_at,
        }
    }
}

impl Dispatcher {
    /// As [`Ee::run`]. [`Exit::Trap`] means a breakpoint, and [`Exit::Observed`] a failure.
    pub fn run(&mut self, ee: &mut Ee, bus: &mut dyn Bus, probe: &dyn Probe) -> Exit {
        self.look_for_writes(ee, Writer::Other);
        if self.stopped_at.take() == Some(Frame::here(&ee.core.regs)) {
            self.enter(ee, bus, None);
        }
        while self.failure.is_none() {
            let exit = match self.flows.active() {
                Some(flow) => ee.run_observed(bus, flow),
                None => ee.run(bus),
            };
            match exit {
                Exit::Trap => {
                    let twin = self.twin_at_trap(&ee.core);
                    self.look_for_writes(ee, Writer::Other);
                    if self.take_trap(ee, bus, probe) {
                        return exit;
                    }
                    self.look_for_writes(ee, twin);
                }
                Exit::Observed => self.follow(ee),
                Exit::Watchpoint { .. } => {
                    let is_wanted = self.take_watchpoint(ee, exit);
                    self.follow(ee);
                    if is_wanted {
                        return exit;
                    }
                }
                Exit::HostCall(_) => {
                    self.abandon_active(ee, &Stop::Privileged { pc: ee.core.regs.pc });
                    return exit;
                }
                Exit::Deadline => return exit,
            }
        }
        Exit::Observed
    }

    /// As [`Ee::step`]. A step passes hooks, but a twin that waits for it goes on.
    pub fn step(&mut self, ee: &mut Ee, bus: &mut dyn Bus) -> Exit {
        self.stopped_at = None;
        self.abandon_all(ee);
        if ee.core.regs.pc != TRAMPOLINE {
            self.look_for_writes(ee, Writer::Other);
            let exit = ee.step(bus);
            return if self.take_watchpoint(ee, exit) { exit } else { Exit::Deadline };
        }
        self.come_back(ee, bus);
        Exit::Observed
    }

    /// Returns whether the run stops.
    #[inline]
    fn take_trap(&mut self, ee: &mut Ee, bus: &mut dyn Bus, probe: &dyn Probe) -> bool {
        let here = Frame::here(&ee.core.regs);
        self.unpark(ee, here);
        if let Some(bindings) = &self.bindings {
            self.tracer.note_return(&ee.core, bindings.image(), self.frame);
        }
        if here.pc == TRAMPOLINE {
            self.come_back(ee, bus);
            return false;
        }
        let Some(trap) = self.traps.get(&here.pc) else { return false };
        let is_breakpoint = trap.breakpoint;
        if let (true, Some(bindings)) = (trap.traced, &self.bindings)
            && let Some(back) = self.tracer.note(&ee.core, bindings, self.frame)
        {
            self.trap_return(ee, back);
        }
        if is_breakpoint && probe.breakpoint(here.pc) {
            self.stopped_at = Some(here);
            return true;
        }
        self.enter(ee, bus, None);
        false
    }

    /// Gives the call at pc to its hooks, or to those that come after one of them.
    pub(super) fn enter(&mut self, ee: &mut Ee, bus: &mut dyn Bus, after: Option<&str>) {
        let pc = ee.core.regs.pc;
        let (Some(trap), Some(bindings)) = (self.traps.get(&pc), &self.bindings) else { return };
        // A twin calls the original itself. An `after` hook calls what comes next.
        let passing = self.natives.passing(&ee.core.regs);
        let passes_all = passing.is_some_and(|call| call.has_started);
        let after = after.or(passing.filter(|call| !call.has_started).map(|call| &*call.hook.name));
        let done =
            trap.hooks.iter().position(|&index| Some(&*self.slots[index].hook.name) == after);
        let is_next = |&&index: &&usize| {
            let hook = &self.slots[index].hook;
            (!passes_all || hook.twin.offset != 0) && hook.is_resident(&ee.core, bindings.image())
        };
        let rest = &trap.hooks[done.map_or(0, |done| done + 1)..];
        let Some(&index) = rest.iter().find(is_next) else { return };

        let slot = &mut self.slots[index];
        let is_captured = slot.to_capture > 0;
        slot.to_capture -= usize::from(is_captured);
        let mut must_arm = is_captured && slot.to_capture == 0;
        let mut action = slot.trust.enter(slot.mode());
        if slot.mode() == Mode::Sample && !is_captured {
            slot.samples_left = slot.samples_left.saturating_sub(1);
            (slot.resting_since, must_arm) = (self.frame, slot.samples_left == 0);
        }
        if action == Action::Twin {
            if is_captured {
                self.capture_apart(ee, index);
            }
            if !self.start_native(ee, bus, index) {
                // Comparing tells whether it is the twin's fault that it could not finish.
                action = Action::Compare;
            }
        }
        let slot = &self.slots[index];
        if slot.hook.twin.is_mod {
            if action != Action::Twin {
                let hook = Arc::clone(&slot.hook);
                self.enter(ee, bus, Some(&hook.name));
            }
        } else if !slot.is_stuck
            && (action == Action::Compare || action == Action::Original && is_captured)
        {
            self.start_check(ee, index, is_captured);
        }
        if must_arm {
            self.arm(ee);
        }
    }

    /// Sets the traps that are wanted now, and clears the others.
    pub fn arm(&mut self, ee: &mut Ee) {
        let mut traps = FxHashMap::<u32, Trap>::default();
        for (index, slot) in self.slots.iter().enumerate().filter(|(_, slot)| slot.needs_trap()) {
            let hooks = &mut traps.entry(slot.hook.trap_address()).or_default().hooks;
            hooks.push(index);
            hooks.sort_by_key(|&index| self.slots[index].hook.twin.kind);
        }
        self.tracer.addresses().for_each(|address| traps.entry(address).or_default().traced = true);
        self.breakpoints
            .iter()
            .for_each(|&address| traps.entry(address).or_default().breakpoint = true);
        for (from, others, on) in [(&self.traps, &traps, false), (&traps, &self.traps, true)] {
            for &address in from.keys().filter(|address| !others.contains_key(address)) {
                ee.set_trap(address, on || self.return_traps.contains_key(&address));
            }
        }
        self.traps = traps;
        self.rank_twins();
    }

    /// Says which twins the other twins may run directly. One that did so would go past any mod.
    pub(super) fn rank_twins(&self) {
        let Some(bindings) = &self.bindings else { return };
        let mods =
            self.slots.iter().filter(|slot| slot.hook.twin.is_mod && slot.mode() != Mode::Off);
        let modified: Vec<_> = mods.map(|slot| slot.hook.address()).collect();
        for slot in &self.slots {
            let rank =
                if modified.contains(&slot.hook.address()) { Helpers::Bound } else { slot.rank() };
            bindings.links.rank_twin(slot.hook.twin, rank);
        }
    }

    /// Has the guest stop when it comes back to `address`.
    #[inline]
    pub(super) fn trap_return(&mut self, ee: &mut Ee, address: u32) {
        if self.return_traps.insert(address, self.frame).is_none() {
            ee.set_trap(address, true);
        }
    }

    /// Call at each vertical blank. `is_alive` says whether a thread can still come back.
    pub fn end_frame(&mut self, ee: &mut Ee, is_alive: &dyn Fn(u32) -> bool) {
        self.drop_dead_flows(ee, is_alive);
        self.natives.drop_dead(is_alive);
        self.return_traps.retain(|&address, &mut needed| {
            let stays = matches!(address, TRAMPOLINE | INJECTED_EXIT)
                || needed >= self.frame
                || self.flows.waits_at(address)
                || self.tracer.waits_at(address);
            if !stays && !self.traps.contains_key(&address) {
                ee.set_trap(address, false);
            }
            stays
        });
        if self.allowance.end_frame(&mut self.slots) {
            self.arm(ee);
        }
    }

    pub fn is_any_call_waiting(&self) -> bool {
        self.flows.is_any_parked() || self.natives.is_any_waiting()
    }

    /// Forgets where the guest was, since it is somewhere else now.
    pub fn forget_place(&mut self) {
        (self.flows, self.stopped_at, self.errand) = Default::default();
        self.tracer.forget_open_calls();
        self.writes.forget_values();
    }
}
