//! Calls from outside that need the machine, since they make a system call, touch a device or wait.
//!
//! Such a call runs in a thread that is *injected* into the game, while the game goes on. No hook
//! applies in that thread.

use rustc_hash::FxHashSet;
use twinstep_bios::ee::{INJECTED_EXIT, INJECTED_STACK};
use twinstep_ee::{Bus, Core, Ee, Exit, Observer, Place, Registers};
use twinstep_pack::__private::ARENA;
use twinstep_pack::Guest;

use super::call::{Call, Called};
use super::dispatch::{Dispatcher, Probe};
use super::invocation::log::WriteLog;
use super::session::Session;
use crate::abi::{self, Frame, GP, RA, SP, TRAMPOLINE};
use crate::memory::{Journal, Mark, Span};
use crate::stop::Stop;
use crate::twin::host::{Serving, Waiter};
use crate::twin::{Side, Wait};
use crate::{Error, Result};

/// What an access to a device takes, and a pause, unless an event comes sooner.
const ACCESS_CYCLES: u64 = 64;
const PAUSE_CYCLES: u64 = 4096;

/// What the host wants of the injected thread. A snapshot has the thread, and none of this.
#[derive(Default)]
pub enum Errand {
    #[default]
    None,
    /// A function is running.
    Call(Box<Running>),
    Returned(Called),
    /// A closure of the host's waits for the thread to reach the trampoline.
    Awaited,
    Arrived,
    /// An invocation waits for the thread to reach the trampoline or a hook.
    Followed(Box<Followed>),
}

pub struct Followed {
    pub log: WriteLog,
    /// The addresses of the hooks that the invocation runs.
    stops: Vec<u32>,
    most_instructions: u64,
    pub instructions: u64,
    pub has_stopped: bool,
}

impl Followed {
    pub fn new(log: WriteLog, stops: Vec<u32>, most_instructions: u64) -> Self {
        Self { log, stops, most_instructions, instructions: 0, has_stopped: false }
    }

    fn run(&mut self, ee: &mut Ee, bus: &mut dyn Bus) -> Exit {
        let before = ee.core.stats.interpreted;
        let exit = ee.run_observed(bus, &mut self.log);
        self.instructions += ee.core.stats.interpreted - before;
        let pc = ee.core.regs.pc;
        self.has_stopped = self.instructions > self.most_instructions
            || exit == Exit::Trap && (pc == TRAMPOLINE || self.stops.contains(&pc));
        if exit == Exit::Trap { Exit::Observed } else { exit }
    }
}

pub struct Running {
    call: Call,
    first_cycle: u64,
    /// What each word that it has stored to held before, and the addresses of those words.
    overwritten: Journal,
    words: FxHashSet<u32>,
}

impl Observer for Running {
    fn load(&mut self, _: &Core, _: Place, _: u32) {}

    fn store(&mut self, core: &Core, place: Place, bytes: u32, _: u128) {
        let Some(span) = Span::at(place, bytes).filter(|span| span.start >= ARENA.start) else {
            return;
        };
        for start in (span.start & !3..span.range().end).step_by(4) {
            if self.words.insert(start) {
                self.overwritten.note(core, Span { start, len: 4 });
            }
        }
    }

    fn vu0(&mut self, _: &mut Core) {}

    fn stops(&mut self, _: &Core) -> bool {
        false
    }
}

impl Dispatcher {
    /// As [`Self::run`], while the injected thread has the processor.
    #[cold]
    pub(super) fn run_injected(
        &mut self,
        ee: &mut Ee,
        bus: &mut dyn Bus,
        probe: &dyn Probe,
    ) -> Exit {
        let exit = match &mut self.errand {
            Errand::Call(running) => ee.run_observed(bus, &mut **running),
            Errand::Followed(followed) => followed.run(ee, bus),
            _ => ee.run(bus),
        };
        if exit != Exit::Trap {
            return if self.take_watchpoint(ee, exit) { exit } else { Exit::Observed };
        }
        match (ee.core.regs.pc, &self.errand, &self.bindings) {
            (INJECTED_EXIT, Errand::Call(running), Some(bindings)) => {
                let Running { call, first_cycle, overwritten, .. } = &**running;
                let writes = (overwritten, Mark::default(), INJECTED_STACK);
                let called = call.outcome(&ee.core, bindings.image(), *first_cycle, writes);
                self.errand = Errand::Returned(called);
            }
            (TRAMPOLINE, Errand::Awaited, _) => self.errand = Errand::Arrived,
            // The closure that waited for this has been given up.
            (TRAMPOLINE, ..) => ee.jump(INJECTED_EXIT),
            (pc, ..) if self.breakpoints.contains(&pc) && probe.breakpoint(pc) => return exit,
            _ => {}
        }
        Exit::Observed
    }
}

/// Whatever runs a session's frames: it has its own work to do at each of them.
pub trait Engine {
    fn session(&mut self) -> &mut Session;

    /// An error if an invocation may not move to the machine.
    fn admit_invocation(&self) -> Result<()>;

    /// Call before a call first changes the running game. If the call fails, the game goes back here.
    fn keep_state(&mut self);

    /// Runs the game until `is_done`, or else to its next event. Returns whether it is done.
    fn run_a_frame_until(&mut self, is_done: fn(&Session) -> bool) -> Result<bool>;

    /// Runs the game until `is_done`.
    fn run_until(&mut self, is_done: fn(&Session) -> bool) -> Result<()> {
        while !self.run_a_frame_until(is_done)? {}
        Ok(())
    }
}

impl Session {
    /// Starts a call on the machine. [`Self::take_called`] has its result once it has returned.
    pub fn start_call(&mut self, name: &str, arguments: &[impl AsRef<str>]) -> Result<()> {
        let mut call = self.prepare_call(name, arguments)?;
        self.check_no_call_runs(name)?;
        let regs = self.first_registers(call.address())?;
        let (core, bindings) = self.parts()?;
        let mut side = Side::new(bindings.links.clone());
        let own = std::mem::replace(&mut core.regs, regs);
        side.begin_bare(core);
        let passed = call.pass(core, &mut side);
        let regs = std::mem::replace(&mut core.regs, own);
        passed.map_err(|stop| self.describe_stop(name, &stop))?;

        let (core, mut overwritten) = (&self.machine().ee.core, Journal::default());
        // The kernel or a transfer may be what fills a buffer.
        call.buffers().for_each(|span| overwritten.note(core, span));
        let running =
            Running { call, first_cycle: core.cycle, overwritten, words: FxHashSet::default() };
        self.inject(name, &regs, Errand::Call(Box::new(running)))
    }

    /// The result of the call that [`Self::start_call`] began, if it has returned.
    pub fn take_called(&mut self) -> Option<Called> {
        match std::mem::take(&mut self.hooks.errand) {
            Errand::Returned(called) => Some(called),
            other => {
                self.hooks.errand = other;
                None
            }
        }
    }

    pub fn is_call_running(&self) -> bool {
        self.machine().kernel().has_injected_thread()
    }

    /// As [`Self::with`], on the machine.
    pub fn with_machine<R>(
        engine: &mut dyn Engine,
        body: impl FnOnce(&mut Guest<'_>) -> R,
    ) -> Result<R> {
        const SUBJECT: &str = "the call";
        let session = engine.session();
        session.check_no_call_runs(SUBJECT)?;
        let regs = session.first_registers(TRAMPOLINE)?;
        session.inject(SUBJECT, &regs, Errand::Awaited)?;
        let mut waiter = OnMachine::new(engine);
        let outcome = waiter.run_body(body);

        let OnMachine { engine, failure } = waiter;
        let session = engine.session();
        session.end_injected_thread();
        outcome.map_err(|stop| failure.unwrap_or_else(|| session.describe_stop(SUBJECT, &stop)))
    }

    /// There is one stack for such calls, and one place for their buffers.
    pub fn check_no_call_runs(&self, name: &str) -> Result<()> {
        if self.is_call_running() {
            return Err(Error::about(name, "an earlier call is still waiting for the machine"));
        }
        Ok(())
    }

    fn first_registers(&self, pc: u32) -> Result<Registers> {
        let mut regs = Registers { pc, ..Registers::default() };
        let running_gp = abi::address_in(&self.machine().ee.core.regs, GP);
        abi::set_address(&mut regs, GP, self.image()?.gp().unwrap_or(running_gp));
        abi::set_address(&mut regs, SP, INJECTED_STACK.end);
        abi::set_address(&mut regs, RA, INJECTED_EXIT);
        Ok(regs)
    }

    /// For the thread of a closure that has ended. One that is still away ends when it comes back.
    pub(super) fn end_injected_thread(&mut self) {
        self.hooks.errand = Errand::None;
        if self.machine.kernel().in_injected_thread() {
            self.machine.ee.core.leave_delay_slot();
            self.machine.ee.jump(INJECTED_EXIT);
        }
    }

    pub(super) fn inject(&mut self, name: &str, regs: &Registers, errand: Errand) -> Result<()> {
        if !self.machine.inject_thread(regs) {
            return Err(Error::about(name, "it needs a thread, and the game has taken them all"));
        }
        self.hooks.errand = errand;
        self.hooks.trap_return(&mut self.machine.ee, INJECTED_EXIT);
        self.hooks.trap_return(&mut self.machine.ee, TRAMPOLINE);
        self.offer_processor();
        Ok(())
    }

    /// Lets the injected thread run, unless the game cannot be interrupted here.
    pub(super) fn offer_processor(&mut self) {
        let Self { machine, hooks, .. } = self;
        if machine.kernel().can_run_injected_thread(&machine.ee.core) {
            let here = Frame::here(&machine.ee.core.regs);
            hooks.park(&mut machine.ee, here);
            machine.run_injected_thread();
        }
    }
}

/// Has the injected thread do what a closure of the host's waits for.
pub(super) struct OnMachine<'a> {
    pub engine: &'a mut dyn Engine,
    /// Why the game did not bring the thread back.
    pub failure: Option<Error>,
}

impl<'a> OnMachine<'a> {
    pub fn new(engine: &'a mut dyn Engine) -> Self {
        Self { engine, failure: None }
    }

    fn run_body<R>(&mut self, body: impl FnOnce(&mut Guest<'_>) -> R) -> Result<R, Stop> {
        self.run_to_trampoline()?;
        let session = self.engine.session();
        let budget = session.budget();
        let (core, bindings) = session.parts().map_err(|_| Stop::Interrupted)?;
        let mut side = Side::new(bindings.links.clone());
        (side.is_native, side.budget) = (true, budget);
        side.begin_bare(core);
        Serving::on_machine(self, &mut side).as_twin(body)
    }

    pub fn run_to_trampoline(&mut self) -> Result<(), Stop> {
        self.engine.session().hooks.errand = Errand::Awaited;
        let ran = self.engine.run_until(|session| {
            !matches!(session.hooks.errand, Errand::Awaited) || !session.is_call_running()
        });
        self.failure = ran.err();
        let has_arrived = matches!(self.engine.session().hooks.errand, Errand::Arrived);
        if has_arrived && self.failure.is_none() { Ok(()) } else { Err(Stop::Left) }
    }
}

impl Waiter for OnMachine<'_> {
    fn core(&mut self) -> &mut Core {
        &mut self.engine.session().machine_mut().ee.core
    }

    fn wait(&mut self, wait: Wait, _: &Side) -> Result<u128, Stop> {
        let mut answer = 0;
        self.engine.session().machine_mut().advance(|ee, bus| {
            let core = &mut ee.core;
            let to_event = core.deadline.saturating_sub(core.cycle).max(1);
            match wait {
                Wait::Call { .. } => {}
                Wait::SystemCall => {
                    core.regs.pc = TRAMPOLINE - 4;
                    core.raise_system_call();
                }
                Wait::Outside(access) => {
                    answer = core.reach_outside(bus, access);
                    core.cycle += to_event.min(ACCESS_CYCLES);
                }
                Wait::Pause | Wait::Declared(_) | Wait::AnyCall | Wait::Spin => {
                    core.cycle += to_event.min(PAUSE_CYCLES);
                }
            }
            ee.jump(ee.core.regs.pc);
            Exit::Observed
        });
        self.run_to_trampoline().map(|()| answer)
    }
}
