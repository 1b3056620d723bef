//! The processor as the machine drives it: a core, a back end, and the loop between event points.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::debug::{Follower, Traps, Watchpoints};
use crate::interpreter::{Live, Next};
use crate::observer::Observed;
use crate::recompiler::Recompiler;
use crate::{Bus, Core, Observer, Timing, Watchpoint};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Backend {
    /// On a host that has none, this is the interpreter.
    #[default]
    Recompiler,
    Interpreter,
}

/// Why a run returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// An event point at or after `core.deadline`; from [`Ee::step`], nothing of note.
    Deadline,
    /// A [`crate::host_call`] ran, and `pc` is the next instruction. This is an event point.
    HostCall(u32),
    /// The next instruction has a trap. The next run passes it, unless `pc` has moved.
    Trap,
    /// The observer has stopped the run.
    Observed,
    /// The instruction at `pc` has just touched `address`, which a watchpoint covers.
    Watchpoint { address: u32, write: bool, pc: u32 },
}

/// The recompiler is made when it is first needed.
enum Slot {
    Unmade {
        code_bytes: usize,
    },
    Made(Box<Recompiler>),
    /// The host cannot run one.
    Unavailable,
}

impl Default for Slot {
    fn default() -> Self {
        Self::Unmade { code_bytes: 32 << 20 }
    }
}

/// A snapshot holds only `core`.
#[derive(Default, Serialize, Deserialize)]
pub struct Ee {
    pub core: Core,
    #[serde(skip)]
    backend: Backend,
    #[serde(skip)]
    recompiler: Slot,
    #[serde(skip)]
    traps: Traps,
    /// The trap that the last run stopped at.
    #[serde(skip)]
    trapped_at: Option<u32>,
    #[serde(skip)]
    watchpoints: Watchpoints,
    #[serde(skip)]
    follower: Option<Box<dyn Follower>>,
}

impl Ee {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set_backend(&mut self, backend: Backend) {
        self.backend = backend;
    }

    /// Drops all compiled code, and from now on does so whenever it exceeds `code_bytes`.
    pub fn set_code_limit(&mut self, code_bytes: usize) {
        self.recompiler = Slot::Unmade { code_bytes };
    }

    /// Whether this host runs the recompiler when that is the back end.
    pub fn can_recompile(&mut self) -> bool {
        if let Slot::Unmade { code_bytes } = self.recompiler {
            let made = Recompiler::new(code_bytes);
            self.recompiler = made.map_or(Slot::Unavailable, |it| Slot::Made(Box::new(it)));
        }
        matches!(self.recompiler, Slot::Made(_))
    }

    pub fn set_timing(&mut self, timing: Timing) {
        self.core.memory.remapped |= timing != self.core.timing;
        self.core.timing = timing;
    }

    pub fn set_trap(&mut self, vaddr: u32, on: bool) {
        if self.traps.set(vaddr, on) {
            self.core.recompile_word(vaddr);
        }
    }

    /// Makes the next run pass a trap at `regs.pc`.
    pub fn pass_trap(&mut self) {
        self.trapped_at = Some(self.core.regs.pc);
    }

    /// Goes to `pc` as a jump would: events come first, and a trap there stops the run.
    pub fn jump(&mut self, pc: u32) {
        (self.core.regs.pc, self.core.at_event_point, self.trapped_at) = (pc, true, None);
    }

    /// While there are any, the interpreter runs everything.
    pub fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        self.watchpoints.list = watchpoints.to_vec();
    }

    pub fn set_follower(&mut self, follower: Option<Box<dyn Follower>>) {
        self.core.memory.remapped |= self.traps.after_jumps != follower.is_some();
        (self.traps.after_jumps, self.follower) = (follower.is_some(), follower);
    }

    /// The follower, if there is one of this type.
    pub fn follower<F: Follower>(&self) -> Option<&F> {
        (self.follower.as_deref()? as &dyn Any).downcast_ref()
    }

    pub fn follower_mut<F: Follower>(&mut self) -> Option<&mut F> {
        (self.follower.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    /// Runs to the first event point at or after `core.deadline`. Event points follow a taken
    /// branch's delay slot, an exception, a host call, ERET, EI, a write to Status, and a load from
    /// a device while an interrupt waits.
    pub fn run(&mut self, bus: &mut dyn Bus) -> Exit {
        self.followed(|ee| {
            loop {
                if !ee.take_event_point(bus) {
                    return Exit::Deadline;
                }
                let Some(next) = ee.advance(bus) else { return Exit::Trap };
                if let Some(exit) = ee.exit_after(next) {
                    return exit;
                }
            }
        })
    }

    /// As [`Self::run`] to the cycle, on the interpreter, telling `observer` all that the code does.
    pub fn run_observed(&mut self, bus: &mut dyn Bus, observer: &mut impl Observer) -> Exit {
        self.followed(|ee| {
            loop {
                let pc = ee.core.regs.pc;
                if !ee.take_event_point(bus) {
                    return Exit::Deadline;
                }
                if ee.core.regs.pc != pc && observer.stops(&ee.core) {
                    return Exit::Observed;
                }
                if ee.stops_at_trap() {
                    return Exit::Trap;
                }
                let (next, stopped) = ee.observe(bus, observer);
                if let Some(exit) = ee.exit_after(next).or(stopped.then_some(Exit::Observed)) {
                    return exit;
                }
            }
        })
    }

    #[inline]
    fn followed(&mut self, run: impl FnOnce(&mut Self) -> Exit) -> Exit {
        if let Some(follower) = &mut self.follower {
            follower.resumed(&self.core);
        }
        let exit = run(self);
        if let Some(follower) = &mut self.follower {
            follower.paused(&self.core);
        }
        exit
    }

    /// The cycle from which the interpreter returns at every event point.
    #[inline]
    fn last_cycle(&self) -> u64 {
        if self.follower.is_some() { 0 } else { u64::MAX }
    }

    /// Ends an event point.
    #[inline]
    fn poll_interrupts(&mut self) {
        let pc = self.core.regs.pc;
        self.core.poll_interrupts();
        self.core.at_event_point = false;
        if let (true, Some(follower)) = (self.core.regs.pc != pc, &mut self.follower) {
            follower.jumped(&self.core);
        }
    }

    /// Takes what is due if this is an event point. Returns whether the run goes on.
    #[inline]
    fn take_event_point(&mut self, bus: &mut dyn Bus) -> bool {
        let core = &mut self.core;
        if core.at_event_point {
            if core.cycle >= core.deadline {
                bus.pass_events(core);
            }
            if core.cycle >= core.deadline {
                return false;
            }
            self.poll_interrupts();
        }
        true
    }

    #[inline]
    fn stops_at_trap(&mut self) -> bool {
        let pc = self.core.regs.pc;
        let stops = self.trapped_at != Some(pc) && self.traps.contains(pc);
        self.trapped_at = stops.then_some(pc);
        stops
    }

    /// `None` at a trap.
    #[inline]
    fn advance(&mut self, bus: &mut dyn Bus) -> Option<Next> {
        if self.stops_at_trap() {
            return None;
        }
        let recompiles = self.backend == Backend::Recompiler && self.can_recompile();
        if let Slot::Made(recompiler) = &mut self.recompiler
            && recompiles
            && self.core.delay.is_none()
            && self.watchpoints.list.is_empty()
            && let Some(next) = recompiler.run(&mut self.core, bus, &self.traps)
        {
            return Some(next);
        }
        Some(self.interpret(bus, recompiles))
    }

    /// Runs one instruction, whatever the traps and the deadline. A pending interrupt is taken
    /// first, if this is an event point.
    pub fn step(&mut self, bus: &mut dyn Bus) -> Exit {
        self.followed(|ee| {
            if ee.core.at_event_point {
                ee.poll_interrupts();
            }
            ee.trapped_at = None;
            let next = ee.interpret(bus, true);
            ee.exit_after(next).unwrap_or(Exit::Deadline)
        })
    }

    #[inline]
    fn exit_after(&mut self, next: Next) -> Option<Exit> {
        self.core.at_event_point = next != Next::Instruction;
        if let (true, Some(follower)) = (self.core.at_event_point, &mut self.follower) {
            follower.jumped(&self.core);
        }
        match next {
            Next::HostCall(code) => Some(Exit::HostCall(code)),
            _ => self.watchpoints.hit.take(),
        }
    }

    /// Runs at least one instruction, and stops before a trap or when there is something to do.
    #[inline(never)]
    fn interpret(&mut self, bus: &mut dyn Bus, single: bool) -> Next {
        let (single, until) = (self.core.rewrite_code() || single, self.last_cycle());
        let (core, traps) = (&mut self.core, &self.traps);
        let watchpoints = (!self.watchpoints.list.is_empty()).then_some(&mut self.watchpoints);
        let single = single || watchpoints.is_some();
        let (mut live, issued) = (Live { bus, watchpoints }, core.issued);
        let next = loop {
            let next = core.step(&mut live);
            let go_on = match next {
                Next::Instruction => true,
                Next::EventPoint => core.cycle < core.next_event().min(until),
                Next::HostCall(_) | Next::Refused(_) => false,
            };
            if !go_on || single || traps.contains(core.regs.pc) {
                break next;
            }
        };
        core.stats.interpreted += core.issued.wrapping_sub(issued);
        next
    }

    /// As [`Self::interpret`]. Also returns whether the observer has stopped the run.
    fn observe(&mut self, bus: &mut dyn Bus, observer: &mut impl Observer) -> (Next, bool) {
        let (has_rewrites, until) = (self.core.rewrite_code(), self.last_cycle());
        let (core, traps) = (&mut self.core, &self.traps);
        let watchpoints = (!self.watchpoints.list.is_empty()).then_some(&mut self.watchpoints);
        let single = has_rewrites || watchpoints.is_some();
        let (live, issued) = (Live { bus, watchpoints }, core.issued);
        let mut observed = Observed { live, observer, reached_outside: false };
        let ended = loop {
            let next = core.step(&mut observed);
            let (stopped, go_on) = match next {
                Next::Instruction => (false, true),
                Next::EventPoint => {
                    (observed.observer.stops(core), core.cycle < core.next_event().min(until))
                }
                Next::HostCall(_) | Next::Refused(_) => (false, false),
            };
            let stopped = stopped || observed.reached_outside;
            if stopped || !go_on || single || traps.contains(core.regs.pc) {
                break (next, stopped);
            }
        };
        core.stats.interpreted += core.issued.wrapping_sub(issued);
        ended
    }
}
