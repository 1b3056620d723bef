//! The part of an invocation that runs with time held.

use twinstep_bios::ee::INJECTED_STACK;
use twinstep_ee::{Core, CpuState, DetachedExit, Exception, Observer, Place, Vu0State};
use twinstep_pack::__private::{ARENA, Register};

use super::hooks::InForce;
use super::log::WriteLog;
use super::{CallRegisters, Runner, Step};
use crate::Error;
use crate::abi::{self, SP, TRAMPOLINE};
use crate::memory::Span;
use crate::stop::Stop;
use crate::twin::{HandSet, aside, set_register};

/// Instructions between two questions whether the invocation is cancelled.
const SLICE: u64 = 20_000;

/// What the game had when the invocation interrupted it.
pub struct Held {
    cpu: CpuState,
    /// `None` until VU0 is used.
    vu0: Option<Box<Vu0State>>,
    /// The invocation's count of instructions when memory outside its stack was last read, and written.
    last_read: Option<u64>,
    last_written: Option<u64>,
    /// That count when it is next asked whether it is cancelled.
    next_question: u64,
}

impl Held {
    pub fn begin(core: &mut Core, gp: Option<u32>) -> Self {
        let mut cpu = CpuState::default();
        core.save_cpu(&mut cpu);
        aside::step_aside(core, gp);
        Self { cpu, vu0: None, last_read: None, last_written: None, next_question: SLICE }
    }

    /// Gives the game its registers back.
    pub fn end(self, core: &mut Core, keeps_vu0: bool) {
        core.restore_cpu(&self.cpu);
        self.vu0.filter(|_| !keeps_vu0).inspect(|vu0| core.restore_vu0(vu0));
    }

    pub fn were_interrupts_enabled(&self) -> bool {
        self.cpu.status().eie()
    }

    /// VU0 as the invocation has it, if that may differ from the game's.
    pub fn own_vu0(&self, core: &Core) -> Option<Box<Vu0State>> {
        self.vu0.as_ref().map(|_| copy_of_vu0(core))
    }

    pub fn keep_vu0(&mut self, core: &Core) {
        self.vu0.get_or_insert_with(|| copy_of_vu0(core));
    }

    /// A twin changes a vector register without warning, so the game's VU0 is worked out afterwards.
    pub fn note_set_by_hand(&mut self, core: &mut Core, sets: &[HandSet]) {
        let vectors = || sets.iter().filter(|set| matches!(set.register, Register::Vector(_)));
        if self.vu0.is_none() && vectors().next().is_some() {
            let own = core.vu0.regs.vf;
            vectors().for_each(|set| set_register(core, set.register, set.old));
            self.keep_vu0(core);
            core.vu0.regs.vf = own;
        }
    }

    /// Whether its latest instructions have read memory and changed none, as a loop that waits does.
    fn is_polling(&self, instructions: u64) -> bool {
        let is_recent = |count: Option<u64>| {
            count.is_some_and(|count| instructions - count <= (2 * SLICE).min(instructions / 2))
        };
        is_recent(self.last_read) && !is_recent(self.last_written)
    }
}

fn copy_of_vu0(core: &Core) -> Box<Vu0State> {
    let mut copy = Box::default();
    core.save_vu0(&mut copy);
    copy
}

struct Watcher<'a> {
    held: &'a mut Held,
    hooks: &'a InForce,
    log: &'a mut WriteLog,
    /// Of one instruction, while the invocation is stepped.
    step_log: Option<WriteLog>,
    has_read: bool,
    has_written: bool,
    has_overflowed: bool,
}

impl Observer for Watcher<'_> {
    #[inline(always)]
    fn load(&mut self, _: &Core, place: Place, _: u32) {
        self.has_read |= !matches!(place, Place::Ram(at) if INJECTED_STACK.contains(&at));
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, _: u128) {
        let Some(span) = Span::at(place, bytes) else { return };
        self.has_written |= !INJECTED_STACK.contains(&span.start);
        self.has_overflowed |= ARENA.contains(&abi::address_in(&core.regs, SP));
        self.log.note(core, span);
        self.step_log.iter_mut().for_each(|log| log.note(core, span));
    }

    #[inline]
    fn vu0(&mut self, core: &mut Core) {
        self.held.keep_vu0(core);
    }

    #[inline]
    fn stops(&mut self, core: &Core) -> bool {
        core.regs.pc == TRAMPOLINE || self.has_overflowed || self.hooks.covers(core.regs.pc)
    }
}

impl Runner<'_, '_> {
    /// A twin that has been busy for a while gives the machine a turn, which held time does not need.
    pub(super) fn count_busy_twin(&mut self) -> Result<(), Stop> {
        self.instructions += SLICE;
        if self.instructions > self.how.limit.unwrap_or(self.session().budget()) {
            return Err(Stop::Endless);
        }
        self.check_not_cancelled()
    }

    /// Runs at least one instruction, and then as far as the trampoline or a hook; or else moves to
    /// the machine.
    pub(super) fn run_held(&mut self) -> Result<(), Stop> {
        let budget = self.session().budget();
        let (limit, is_stepped) = (self.how.limit.unwrap_or(budget), self.how.on_step.is_some());
        // Between two jumps, only a run of one instruction can stop at a hook.
        let longest = if is_stepped || self.hooks.has_any_inside() { 1 } else { SLICE };
        loop {
            let Self { machine, how, hooks, held: Some(held), log, instructions, .. } = self else {
                return Ok(());
            };
            let core = &mut machine.engine.session().machine_mut().ee.core;
            let (pc, slice) = (core.regs.pc, limit.saturating_sub(*instructions).min(longest));
            if slice == 0 {
                return match how.limit {
                    Some(limit) => Err(self.fail_at_limit(limit)),
                    None if held.is_polling(*instructions) => self.move_to_machine(),
                    None => Err(Stop::Budget { pc }),
                };
            }
            let (mut left, step_log) = (slice, is_stepped.then(WriteLog::default));
            let (has_read, has_written, has_overflowed) = Default::default();
            let mut watcher =
                Watcher { held, hooks, log, step_log, has_read, has_written, has_overflowed };
            let exit = core.run_detached(&mut left, None, &mut watcher);
            let Watcher { step_log, has_read, has_written, has_overflowed, .. } = watcher;
            let stopped_at = core.regs.pc;
            let has_run_last = matches!(exit, DetachedExit::Stopped | DetachedExit::Budget);
            *instructions += slice - left - u64::from(!has_run_last);
            held.last_read = has_read.then_some(*instructions).or(held.last_read);
            held.last_written = has_written.then_some(*instructions).or(held.last_written);
            match exit {
                _ if has_overflowed => return Err(self.fail_here("overflows its stack of 128 KB")),
                DetachedExit::Stopped | DetachedExit::Budget => {}
                DetachedExit::Exception { cause, address } if cause != Exception::Syscall => {
                    return Err(Stop::Exception { pc: stopped_at, cause, address });
                }
                _ => return self.move_to_machine(),
            }
            let has_arrived = exit == DetachedExit::Stopped
                || longest == 1 && !core.in_delay_slot() && hooks.covers(stopped_at);
            if let (Some(on_step), Some(step_log)) = (&mut how.on_step, step_log) {
                let writes = step_log.changes(core, |_| true);
                if !on_step(&Step { pc, writes, registers: CallRegisters::of(core) }) {
                    return Err(self.fail(Error::about(self.subject, "the call was cancelled")));
                }
            }
            if *instructions >= held.next_question {
                held.next_question = *instructions + SLICE;
                self.check_not_cancelled()?;
            }
            if has_arrived {
                return Ok(());
            }
        }
    }
}
