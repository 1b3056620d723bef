//! Debugging the EE.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use twinstep_hle::debug::{Goal, History, Reached, Watch, Watchpoint};
use twinstep_hle::{Event, Game, Stop};

use super::registers::{BADVADDR, CAUSE, CORE, FLOATS, HI, LO, PC, STATUS};
use super::{Debuggee, Halter, NO_THREAD, Plan, Why, monitor, running_first};

/// FCR0: the R5900's implementation and revision.
const FIR: u32 = 0x2e30;

/// The bits of an address that all its mirrors share.
const OFFSET: u32 = 0x01ff_ffff;

pub struct EeServer {
    halter: Halter,
    plan: Plan,
    /// Kept while a debugger is connected.
    history: History,
    /// A halt that is due before anything more runs.
    pending: Option<Why>,
    /// Whether the last halt was inside an exception handler.
    in_exception: bool,
}

impl EeServer {
    pub fn start(port: u16, waits: bool, closing: &Arc<AtomicBool>) -> Result<Self> {
        let halter = Halter::listen::<true>(port, waits, closing)?;
        Ok(Self {
            halter,
            plan: Plan::default(),
            history: History::default(),
            pending: None,
            in_exception: false,
        })
    }

    /// As [`Game::resume`], but it returns only at a frame or at the end.
    pub fn run(&mut self, game: &mut Game) -> twinstep_hle::Result<Event> {
        loop {
            self.poll(game);
            let event = match self.plan.step {
                Some(thread) => self.step(thread, game)?,
                None => Some(game.resume()?),
            };
            match event {
                Some(Event::Breakpoint) => self.pending = Some(Why::Breakpoint(game.position().pc)),
                Some(Event::Watchpoint { address, write }) => {
                    self.pending = self.nearest_watchpoint(address, write).map(Why::Watched);
                }
                Some(Event::Frame) => return Ok(Event::Frame),
                Some(Event::Stopped(stop)) if self.last_words(&stop, game) => {
                    return Ok(Event::Stopped(stop));
                }
                Some(Event::Stopped(_)) | None => {}
            }
        }
    }

    /// A thread's step lasts through a system call, and through other threads' turns.
    fn step(&mut self, thread: u32, game: &mut Game) -> twinstep_hle::Result<Option<Event>> {
        let (before, event, now) = (game.position(), game.step()?, game.position());
        // A frame that was due has come before the instruction.
        if now == before {
            return Ok(event);
        }
        let is_away = current(game) != thread || now.in_exception && !self.in_exception;
        // GDB takes a branch and its delay slot for one instruction.
        if !now.in_delay_slot && (!is_away || thread == NO_THREAD) {
            self.pending = Some(Why::Stepped);
        } else if is_away && self.plan.breakpoints.contains(&now.pc) {
            self.pending = Some(Why::Breakpoint(now.pc));
        }
        Ok(event)
    }

    /// Halts if there is a reason to.
    pub fn poll(&mut self, game: &mut Game) {
        let asked = self.halter.is_wanted().then_some(Why::Asked);
        if let Some(why) = self.pending.take().or(asked) {
            self.halt(why, game);
        }
        if self.halter.is_connected() {
            self.history.note(game);
        } else {
            self.history = History::default();
        }
    }

    /// Stands still, and goes backwards as often as the debugger asks, until it lets the game run.
    fn halt(&mut self, mut why: Why, game: &mut Game) {
        crate::logging::print_console(game);
        if self.halter.is_connected() {
            self.history.note(game);
        }
        loop {
            let mut plan = self.halter.halt(why, game);
            // GDB expects a MIPS watchpoint to fire before the access, and so lifts it and steps once.
            // Here the access has been made already, which is as it should be only going backwards.
            let is_past_access = matches!(why, Why::Watched(_)) && !plan.is_backwards;
            if is_past_access && plan.step.is_some() && plan.watchpoints.is_empty() {
                plan = self.halter.halt(Why::Stepped, game);
            }
            self.follow(plan, game);
            if !self.plan.is_backwards {
                return;
            }
            why = self.go_back(game);
        }
    }

    fn go_back(&mut self, game: &mut Game) -> Why {
        let Plan { step, breakpoints, watchpoints, .. } = self.plan.clone();
        let goal =
            Goal { step: step.is_some(), breakpoints: Vec::from_iter(breakpoints), watchpoints };
        let gives_up = || self.halter.is_wanted() || crate::interrupt::requested();
        match self.history.go_back(game, &goal, &gives_up) {
            Ok(Reached::Step) => Why::Stepped,
            Ok(Reached::Breakpoint) => Why::Breakpoint(game.position().pc),
            Ok(Reached::Watchpoint { address, write }) => {
                self.nearest_watchpoint(address, write).map_or(Why::Stepped, Why::Watched)
            }
            Ok(Reached::Interrupted) => Why::Asked,
            Ok(Reached::Start) => Why::StartOfHistory,
            Err(error) => {
                crate::logging::say(error);
                Why::StartOfHistory
            }
        }
    }

    fn follow(&mut self, plan: Plan, game: &mut Game) {
        for &address in self.plan.breakpoints.symmetric_difference(&plan.breakpoints) {
            game.set_breakpoint(address, plan.breakpoints.contains(&address));
        }
        game.set_watchpoints(&plan.watchpoints);
        self.plan = plan;
        self.in_exception = game.position().in_exception;
    }

    /// The access may have been through a mirror, and wider than what is watched.
    fn nearest_watchpoint(&self, address: u32, write: bool) -> Option<Watchpoint> {
        let other = if write { Watch::Read } else { Watch::Write };
        let distance = |it: &Watchpoint| {
            let (at, first) = (address & OFFSET, it.address & OFFSET);
            at.abs_diff(at.clamp(first, first.saturating_add(it.bytes.max(1) - 1)))
        };
        self.plan.watchpoints.iter().copied().filter(|it| it.kind != other).min_by_key(distance)
    }

    /// Returns whether the run is over. It is not if the debugger has gone back from a crash.
    fn last_words(&mut self, stop: &Stop, game: &mut Game) -> bool {
        match *stop {
            Stop::Exited(status) => self.halter.exit(status as u8),
            Stop::Crashed(_) | Stop::Hung(_) if self.halter.is_connected() => {
                let at_crash = game.position().instructions;
                self.halt(Why::Crashed, game);
                if game.position().instructions < at_crash {
                    return false;
                }
                self.halter.exit(crate::status::Status::GuestFailed as u8);
            }
            _ => {}
        }
        true
    }
}

fn current(game: &Game) -> u32 {
    game.position().thread.unwrap_or(NO_THREAD)
}

fn extended(word: u32) -> u64 {
    word as i32 as u64
}

impl Debuggee for Game {
    fn threads(&self) -> Vec<(u32, String)> {
        running_first(Game::threads(self), "idle")
    }

    fn registers(&self, thread: u32) -> Option<Vec<u8>> {
        let is_current = thread == current(self);
        let regs = if is_current { Game::registers(self) } else { self.saved_registers(thread)? };
        let mut words: [u64; CORE] = std::array::from_fn(|n| regs.gpr[n % 32] as u64);
        (words[LO], words[HI], words[PC]) = (regs.lo as u64, regs.hi as u64, extended(regs.pc));
        (words[STATUS], words[CAUSE]) = (regs.cop0.status.into(), regs.cop0.cause.into());
        words[BADVADDR] = extended(regs.cop0.badvaddr);
        let mut bytes = words.map(u64::to_le_bytes).concat();
        bytes.extend(regs.fpr.into_iter().chain([regs.fcr31, FIR]).flat_map(u32::to_le_bytes));
        bytes.extend(regs.gpr.iter().flat_map(|whole| ((whole >> 64) as u64).to_le_bytes()));
        bytes.extend(regs.vf.iter().flatten().flat_map(|lane| lane.to_le_bytes()));
        Some(bytes)
    }

    /// COP0's registers and the constant ones stay as they are.
    fn set_registers(&mut self, bytes: &[u8]) -> Option<()> {
        let (words, rest) = bytes.split_at_checked(CORE * 8)?;
        let (floats, rest) = rest.split_at_checked(FLOATS * 4)?;
        let (uppers, vectors) = rest.split_at_checked(32 * 8).filter(|it| it.1.len() == 32 * 16)?;
        let double = |from: &[u8], n: usize| u128::from(u64::from_le_bytes(from.as_chunks().0[n]));
        let single = |from: &[u8], n: usize| u32::from_le_bytes(from.as_chunks().0[n]);
        let mut regs = Game::registers(self);
        regs.gpr = std::array::from_fn(|n| double(uppers, n) << 64 | double(words, n));
        regs.vf =
            std::array::from_fn(|n| std::array::from_fn(|lane| single(vectors, n * 4 + lane)));
        regs.lo = regs.lo >> 64 << 64 | double(words, LO);
        regs.hi = regs.hi >> 64 << 64 | double(words, HI);
        regs.pc = double(words, PC) as u32;
        regs.fpr = std::array::from_fn(|n| single(floats, n));
        regs.fcr31 = single(floats, 32);
        Game::set_registers(self, &regs);
        Some(())
    }

    fn peek(&self, address: u32, out: &mut [u8]) -> bool {
        self.inspect_memory(address, out).is_ok()
    }

    fn poke(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.alter_memory(address, bytes).is_ok()
    }

    fn monitor(&mut self, command: &str) -> String {
        monitor::answer(self, command)
    }
}
