//! An *invocation*: code of the host's that calls guest functions, with the hooks in force.
//!
//! It starts with time held, on the interpreter and apart from the machine. At the first thing that
//! only the machine can do, it moves to the injected thread as it stands and goes on there. Nothing
//! runs twice, so a hook that counts its calls counts right.

mod held;
mod hooks;
pub mod log;

use std::sync::Arc;

use twinstep_bios::ee::INJECTED_STACK;
use twinstep_ee::{Core, Registers};
use twinstep_pack::__private::{ARENA, Register};
use twinstep_pack::Guest;

use self::held::Held;
use self::hooks::InForce;
use self::log::{Write, WriteLog};
use super::injected::{Engine, Errand, Followed, OnMachine};
use super::session::Session;
use crate::abi::{Frame, TRAMPOLINE};
use crate::program::links::{Helpers, Links};
use crate::stop::Stop;
use crate::twin::host::{Serving, Waiter};
use crate::twin::{Side, Wait, set_register};
use crate::{Error, Result};

/// How [`Game::invoke`](../twinstep_hle/struct.Game.html#method.invoke) runs guest code.
///
/// More fields will come, so end with `..Invocation::default()`.
#[derive(Default)]
pub struct Invocation<'a> {
    /// It fails if it needs more guest instructions than this. With none, it has the game's budget
    /// while time is held, and 600 frames after that.
    pub limit: Option<u64>,
    /// No hook applies.
    pub ignores_hooks: bool,
    /// What it leaves in VU0 stays, for code that sets registers there for a later call. Otherwise
    /// VU0 is put back, as long as time is held, since the game may be in the middle of using it.
    pub keeps_vu0: bool,
    /// Hears of each instruction, and returns whether to go on. Time must stay held.
    pub on_step: Option<&'a mut dyn FnMut(&Step) -> bool>,
    /// Is asked every few thousand instructions. If it says true, the invocation fails.
    pub is_cancelled: Option<&'a mut dyn FnMut() -> bool>,
}

/// What an invocation did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Invoked<R> {
    /// What its body returned.
    pub result: R,
    /// The guest instructions that it ran.
    pub instructions: u64,
    /// EE cycles, with any that it has waited.
    pub cycles: u64,
    /// The words that it and its hooks changed, outside its own stack, in order of address.
    pub writes: Vec<Write>,
    /// As the last function that it called left them.
    pub registers: CallRegisters,
    /// False if the game had to go on meanwhile.
    pub was_time_held: bool,
}

/// One instruction of an invocation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// Its address.
    pub pc: u32,
    /// The words that it changed, on the stack too.
    pub writes: Vec<Write>,
    /// As it left them.
    pub registers: CallRegisters,
}

/// The registers of the EE and VU0, by their hardware names. Floats are given by their bits.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the names are the hardware's")]
pub struct CallRegisters {
    pub gpr: [u128; 32],
    pub lo: u128,
    pub hi: u128,
    pub pc: u32,
    pub fpr: [u32; 32],
    pub fcr31: u32,
    pub vf: [[u32; 4]; 32],
}

impl CallRegisters {
    fn of(core: &Core) -> Self {
        let Registers { gpr, lo, hi, pc, fpr, fcr31, .. } = core.regs;
        Self { gpr, lo, hi, pc, fpr, fcr31, vf: core.vu0.regs.vf }
    }
}

struct Runner<'a, 'b> {
    machine: OnMachine<'a>,
    how: &'a mut Invocation<'b>,
    subject: &'a str,
    links: Arc<Links>,
    hooks: InForce,
    /// `None` once it has moved to the machine.
    held: Option<Held>,
    log: WriteLog,
    instructions: u64,
    /// The EE's count of cycles that the invocation's own count starts at.
    first_cycle: u64,
    /// How many twins are running, one inside another, with the invocation's own body.
    depth: u32,
    registers: CallRegisters,
}

impl Session {
    /// Runs `body` once, as if it were a twin. If it fails with time held, nothing has changed. If
    /// it fails later, the engine has been told to [keep the state](Engine::keep_state) before it.
    pub fn invoke<R>(
        engine: &mut dyn Engine,
        subject: &str,
        how: &mut Invocation<'_>,
        body: impl FnOnce(&mut Guest<'_>) -> R,
    ) -> Result<Invoked<R>> {
        let session = engine.session();
        let hooks = if how.ignores_hooks { InForce::default() } else { InForce::of(session) };
        let (core, bindings) = session.parts()?;
        let (links, first_cycle) = (Arc::clone(&bindings.links), core.cycle);
        let held = Some(Held::begin(core, links.image.gp()));
        let (log, instructions, depth, registers) = Default::default();
        let mut runner = Runner {
            machine: OnMachine::new(engine),
            how,
            subject,
            links,
            hooks,
            held,
            log,
            instructions,
            first_cycle,
            depth,
            registers,
        };
        let mut side = runner.new_side();
        side.begin_bare(runner.core());
        let outcome = runner.serve(&mut side, |host| host.as_twin(body));
        runner.finish(outcome)
    }
}

impl Runner<'_, '_> {
    fn session(&mut self) -> &mut Session {
        self.machine.engine.session()
    }

    fn core_and_log(&mut self) -> (&mut Core, &mut WriteLog) {
        (&mut self.machine.engine.session().machine_mut().ee.core, &mut self.log)
    }

    fn new_side(&mut self) -> Side {
        let mut side = Side::new(Arc::clone(&self.links));
        (side.is_native, side.budget) = (true, self.session().budget());
        side.helpers = if self.how.ignores_hooks { Helpers::None } else { Helpers::Standing };
        side
    }

    /// Runs a twin, or the invocation's body.
    fn serve<R>(&mut self, side: &mut Side, twin: impl FnOnce(&mut Serving<'_>) -> R) -> R {
        self.depth += 1;
        let outcome = twin(&mut Serving::on_machine(self, side));
        self.depth -= 1;
        self.absorb(side);
        outcome
    }

    /// Takes in what a twin has done by itself since it last waited.
    fn absorb(&mut self, side: &Side) {
        let core = &mut self.machine.engine.session().machine_mut().ee.core;
        self.log.absorb(core, &side.journal);
        self.held.iter_mut().for_each(|held| held.note_set_by_hand(core, &side.hand_set));
    }

    /// Ends the invocation with an error of its own, unless it has one already.
    fn fail(&mut self, error: Error) -> Stop {
        self.machine.failure.get_or_insert(error);
        Stop::Interrupted
    }

    fn fail_here(&mut self, clause: &str) -> Stop {
        let pc = self.core().regs.pc;
        let clause = format!("{clause}: it was stopped at {}", self.session().describe(pc));
        self.fail(Error::stopped(self.subject, &clause))
    }

    fn fail_at_limit(&mut self, limit: u64) -> Stop {
        self.fail_here(&format!("does not return within {limit} instructions"))
    }

    fn check_not_cancelled(&mut self) -> Result<(), Stop> {
        if self.how.is_cancelled.as_mut().is_some_and(|is_cancelled| is_cancelled()) {
            return Err(self.fail(Error::about(self.subject, "the call was cancelled")));
        }
        Ok(())
    }

    /// Runs guest code until it reaches `back`. No hook runs at `passed`.
    fn run_to(&mut self, back: Frame, passed: Option<Frame>) -> Result<(), Stop> {
        loop {
            let here = Frame::here(&self.core().regs);
            if here == back {
                return Ok(());
            }
            if here.pc == TRAMPOLINE {
                return Err(Stop::Left);
            }
            let is_hooked = self.hooks.covers(here.pc) && Some(here) != passed;
            if is_hooked && self.run_hooks(0)? {
                continue;
            }
            if self.held.is_some() { self.run_held()? } else { self.run_on_machine()? }
        }
    }

    /// Runs at least one instruction, and then as far as the trampoline or a hook.
    fn run_on_machine(&mut self) -> Result<(), Stop> {
        let (log, stops) = (std::mem::take(&mut self.log), self.hooks.addresses());
        let left = self.how.limit.map_or(u64::MAX, |it| it.saturating_sub(self.instructions));
        let session = self.session();
        let pc = session.machine.ee.core.regs.pc;
        session.machine.ee.jump(pc);
        session.machine.ee.pass_trap();
        session.hooks.errand = Errand::Followed(Box::new(Followed::new(log, stops, left)));
        let followed = self.follow()?;
        self.log = followed.log;
        self.instructions += followed.instructions;
        match self.how.limit {
            Some(limit) if self.instructions > limit => Err(self.fail_at_limit(limit)),
            _ => Ok(()),
        }
    }

    /// Runs the game until the injected thread has stopped where its errand says.
    fn follow(&mut self) -> Result<Followed, Stop> {
        loop {
            let ran = self.machine.engine.run_a_frame_until(|session| {
                !matches!(&session.hooks.errand, Errand::Followed(it) if !it.has_stopped)
                    || !session.is_call_running()
            });
            if ran.map_err(|error| self.fail(error))? {
                return match std::mem::take(&mut self.session().hooks.errand) {
                    Errand::Followed(followed) if followed.has_stopped => Ok(*followed),
                    _ => Err(Stop::Left),
                };
            }
            self.check_not_cancelled()?;
        }
    }

    /// Gives the registers to the injected thread, and the processor back to the game.
    fn move_to_machine(&mut self) -> Result<(), Stop> {
        if self.held.is_none() {
            return Ok(());
        }
        if self.how.on_step.is_some() {
            return Err(self.fail_here("needs the machine, where it cannot be stepped"));
        }
        let subject = self.subject;
        self.machine.engine.admit_invocation().map_err(|error| self.fail(error))?;
        self.session().check_no_call_runs(subject).map_err(|error| self.fail(error))?;
        let Some(held) = self.held.take() else { return Ok(()) };
        let (core, log) = self.core_and_log();
        let (mut regs, cycle) = (core.regs, core.cycle);
        // As after an exception, a delay slot is reached again through its branch.
        let pc = regs.pc.wrapping_sub(if core.in_delay_slot() { 4 } else { 0 });
        let has_disabled_interrupts = held.were_interrupts_enabled() && !core.cop0.status.eie();
        let vu0 = held.own_vu0(core);
        held.end(core, false);
        let held_cycles = cycle - core.cycle;
        log.exchange(core);
        self.machine.engine.keep_state();
        let (core, log) = self.core_and_log();
        log.exchange(core);

        regs.pc = TRAMPOLINE;
        self.session().inject(subject, &regs, Errand::Awaited).map_err(|error| self.fail(error))?;
        self.machine.run_to_trampoline()?;
        self.first_cycle = self.first_cycle.wrapping_sub(held_cycles);
        let core = self.core();
        core.regs.pc = pc;
        vu0.inspect(|vu0| core.restore_vu0(vu0));
        if has_disabled_interrupts {
            set_register(core, Register::InterruptsEnabled, 0);
        }
        Ok(())
    }

    fn finish<R>(mut self, outcome: Result<R, Stop>) -> Result<Invoked<R>> {
        let (session, subject) = (self.machine.engine.session(), self.subject);
        let failure = self.machine.failure.take();
        let outcome = outcome
            .map_err(|stop| failure.unwrap_or_else(|| session.describe_stop(subject, &stop)));
        let core = &mut session.machine.ee.core;
        let (cycles, was_time_held) =
            (core.cycle.wrapping_sub(self.first_cycle), self.held.is_some());
        // On the machine, the kernel's routines are seen to write below the arena.
        let is_wanted = |address| {
            !INJECTED_STACK.contains(&address) && (was_time_held || address >= ARENA.start)
        };
        let writes = self.log.changes(core, is_wanted);
        if let Some(held) = self.held {
            let undone = if outcome.is_ok() { INJECTED_STACK } else { 0..u32::MAX };
            self.log.undo_within(core, &undone);
            held.end(core, self.how.keeps_vu0 && outcome.is_ok());
        } else {
            session.end_injected_thread();
        }
        let (instructions, registers) = (self.instructions, self.registers);
        outcome.map(|result| Invoked {
            result,
            instructions,
            cycles,
            writes,
            registers,
            was_time_held,
        })
    }
}

impl Waiter for Runner<'_, '_> {
    fn core(&mut self) -> &mut Core {
        self.machine.core()
    }

    fn wait(&mut self, wait: Wait, side: &Side) -> Result<u128, Stop> {
        self.absorb(side);
        if wait == Wait::Spin && self.held.is_some() {
            return self.count_busy_twin().map(|()| 0);
        }
        let Wait::Call { passes_hook } = wait else {
            self.check_not_cancelled()?;
            self.move_to_machine()?;
            self.core().regs.pc = TRAMPOLINE;
            return self.machine.wait(wait, side);
        };
        let regs = &self.core().regs;
        let (back, entry) = (Frame::of_caller(regs), Frame::here(regs));
        self.run_to(back, passes_hook.then_some(entry))?;
        if self.depth == 1 {
            self.registers = CallRegisters::of(self.core());
        }
        Ok(0)
    }
}
