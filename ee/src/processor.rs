//! The processor as the machine drives it: a core, a back end, and the loop between event points.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::debug::{Profile, Traps, Watchpoints};
use crate::interpreter::{Live, Next};
use crate::recompiler::Recompiler;
use crate::trap::Left;
use crate::{Answer, Bus, Core, FastPaths, StopAtTraps, Timing, TrapHandler, Watchpoint};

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
    /// The handler has answered [`Answer::Stop`]. The next run passes the trap, unless `pc` has moved.
    Trap,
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
    /// The trap that has just been answered.
    #[serde(skip)]
    trapped_at: Option<u32>,
    #[serde(skip)]
    watchpoints: Watchpoints,
    #[serde(skip)]
    profile: Option<Profile>,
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
            let made = Recompiler::new(&mut self.core, code_bytes);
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

    /// As [`FastPaths::close_shortcut`], between runs.
    pub fn close_shortcut(&mut self, address: u32) -> u32 {
        let Slot::Made(recompiler) = &mut self.recompiler else { return 0 };
        recompiler.count_shortcut(&mut self.core, address, true)
    }

    /// As [`Self::close_shortcut`], but it stays open for the calls that it has left.
    pub fn take_shortcut_calls(&mut self, address: u32) -> u32 {
        let Slot::Made(recompiler) = &mut self.recompiler else { return 0 };
        recompiler.count_shortcut(&mut self.core, address, false)
    }

    /// While there are any, the interpreter runs everything.
    pub fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        self.watchpoints.list = watchpoints.to_vec();
    }

    pub fn set_profiling(&mut self, on: bool) {
        self.profile = on.then(Profile::default);
    }

    /// The cycles run since the last call, by the address of the code that ran. They are sampled
    /// about every 256 cycles, so they are exact in sum and good for a function, not an instruction.
    pub fn take_profile(&mut self) -> BTreeMap<u32, u64> {
        self.profile.as_mut().map(|profile| std::mem::take(&mut profile.cycles)).unwrap_or_default()
    }

    /// Runs to the first event point at or after `core.deadline`. Event points follow a taken
    /// branch's delay slot, an exception, a host call, ERET, EI, a write to Status, and a load from
    /// a device while an interrupt waits.
    pub fn run(&mut self, bus: &mut dyn Bus) -> Exit {
        self.run_with(bus, &mut StopAtTraps)
    }

    /// As [`Self::run`], with `handler` deciding what each trap does.
    pub fn run_with(&mut self, bus: &mut dyn Bus, handler: &mut dyn TrapHandler) -> Exit {
        if let Some(profile) = &mut self.profile {
            profile.sampled = self.core.cycle;
        }
        let exit = self.run_to_exit(bus, handler);
        if let Some(profile) = &mut self.profile {
            profile.sample(&self.core);
        }
        exit
    }

    fn run_to_exit(&mut self, bus: &mut dyn Bus, handler: &mut dyn TrapHandler) -> Exit {
        loop {
            let core = &mut self.core;
            if core.at_event_point {
                if let Some(profile) = self.profile.as_mut().filter(|it| core.cycle >= it.due) {
                    profile.sample(core);
                }
                if core.cycle >= core.deadline {
                    bus.pass_events(core);
                }
                if core.cycle >= core.deadline {
                    return Exit::Deadline;
                }
                core.poll_interrupts();
                core.at_event_point = false;
            }
            match self.advance(bus, handler) {
                Left::Before(next) => {
                    if let Some(exit) = self.exit_after(next) {
                        return exit;
                    }
                }
                Left::Trap(address, answer) => {
                    self.trapped_at = Some(address);
                    if answer == Answer::Stop {
                        return Exit::Trap;
                    }
                }
            }
        }
    }

    #[inline]
    fn advance(&mut self, bus: &mut dyn Bus, handler: &mut dyn TrapHandler) -> Left {
        let recompiles = self.backend == Backend::Recompiler && self.can_recompile();
        let pc = self.core.regs.pc;
        if self.trapped_at.take() == Some(pc) {
            return Left::Before(self.interpret(bus, recompiles));
        }
        let mut recompiler = match &mut self.recompiler {
            Slot::Made(recompiler) => Some(&mut **recompiler),
            _ => None,
        };
        let until = self.profile.as_ref().map_or(u64::MAX, |profile| profile.due);
        if let Some(recompiler) = &mut recompiler
            && recompiles
            && self.core.delay.is_none()
            && self.watchpoints.list.is_empty()
            && let Some(left) = recompiler.run(&mut self.core, bus, handler, &self.traps, until)
        {
            return left;
        }
        if self.traps.contains(pc) {
            let fast = FastPaths(recompiler.map(|recompiler| (recompiler, &self.traps)));
            return Left::Trap(pc, handler.trap(&mut self.core, fast));
        }
        Left::Before(self.interpret(bus, recompiles))
    }

    /// Runs one instruction, whatever the traps and the deadline. A pending interrupt is taken
    /// first, if this is an event point.
    pub fn step(&mut self, bus: &mut dyn Bus) -> Exit {
        if std::mem::take(&mut self.core.at_event_point) {
            self.core.poll_interrupts();
        }
        self.trapped_at = None;
        let next = self.interpret(bus, true);
        self.exit_after(next).unwrap_or(Exit::Deadline)
    }

    #[inline]
    fn exit_after(&mut self, next: Next) -> Option<Exit> {
        self.core.at_event_point = next != Next::Instruction;
        match next {
            Next::HostCall(code) => Some(Exit::HostCall(code)),
            _ => self.watchpoints.hit.take(),
        }
    }

    /// Runs at least one instruction, and stops before a trap or when there is something to do.
    #[inline(never)]
    fn interpret(&mut self, bus: &mut dyn Bus, single: bool) -> Next {
        let single = self.core.rewrite_code() || single;
        let (core, traps) = (&mut self.core, &self.traps);
        let watchpoints = (!self.watchpoints.list.is_empty()).then_some(&mut self.watchpoints);
        let single = single || watchpoints.is_some();
        let sample_due = self.profile.as_ref().map_or(u64::MAX, |profile| profile.due);
        let (mut live, issued) = (Live { bus, watchpoints }, core.issued);
        let next = loop {
            let next = core.step(&mut live);
            let go_on = match next {
                Next::Instruction => true,
                Next::EventPoint => core.cycle < core.next_event().min(sample_due),
                Next::HostCall(_) | Next::Refused(_) => false,
            };
            if !go_on || single || traps.contains(core.regs.pc) {
                break next;
            }
        };
        core.stats.interpreted += core.issued.wrapping_sub(issued);
        next
    }
}
