//! Debugging the EE.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use twinstep_hle::debug::{Watch, Watchpoint};
use twinstep_hle::{Event, Game, Stop};

use super::registers::{BADVADDR, CAUSE, CORE, FLOATS, HI, LO, PC, STATUS};
use super::{Debuggee, Halter, NO_THREAD, Plan, Why, running_first};

/// FCR0: the R5900's implementation and revision.
const FIR: u32 = 0x2e30;

/// The bits of an address that all its mirrors share.
const OFFSET: u32 = 0x01ff_ffff;

const HELP: &str = "monitor read PATH    a variable, as --watch shows it
monitor where ADDRESS    the function at a hexadecimal address, by the overlay in memory
monitor frame    vertical blanks and cycles since power-on
monitor diagnose    what the threads of both processors are doing
";

pub struct EeServer {
    halter: Halter,
    plan: Plan,
    /// A halt that is due before anything more runs.
    pending: Option<Why>,
    /// Whether the last halt was inside an exception handler.
    in_exception: bool,
}

impl EeServer {
    pub fn start(port: u16, waits: bool, closing: &Arc<AtomicBool>) -> Result<Self> {
        let halter = Halter::listen::<true>(port, waits, closing)?;
        Ok(Self { halter, plan: Plan::default(), pending: None, in_exception: false })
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
                Some(Event::Stopped(stop)) => {
                    self.last_words(&stop, game);
                    return Ok(Event::Stopped(stop));
                }
                None => {}
            }
        }
    }

    /// A thread's step lasts through a system call, and through other threads' turns.
    fn step(&mut self, thread: u32, game: &mut Game) -> twinstep_hle::Result<Option<Event>> {
        let (event, now) = (game.step()?, game.position());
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
        let Some(why) = self.pending.take().or(asked) else { return };
        crate::logging::print_console(game);
        let mut plan = self.halter.halt(why, game);
        // GDB expects a MIPS watchpoint to fire before the access, and so lifts it and steps once.
        // Here the access has been made already.
        if matches!(why, Why::Watched(_)) && plan.step.is_some() && plan.watchpoints.is_empty() {
            plan = self.halter.halt(Why::Stepped, game);
        }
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

    fn last_words(&mut self, stop: &Stop, game: &mut Game) {
        match *stop {
            Stop::Exited(status) => self.halter.exit(status as u8),
            Stop::Crashed(_) | Stop::Hung(_) if self.halter.is_connected() => {
                self.halter.halt(Why::Crashed, game);
                self.halter.exit(crate::status::Status::GuestFailed as u8);
            }
            _ => {}
        }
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
        self.read_memory(address, out).is_ok()
    }

    fn poke(&mut self, address: u32, bytes: &[u8]) -> bool {
        self.write_memory(address, bytes).is_ok()
    }

    fn monitor(&mut self, command: &str) -> String {
        let address = |text: &str| u32::from_str_radix(text.trim().trim_start_matches("0x"), 16);
        match command.split_once(' ').unwrap_or((command, "")) {
            ("read", path) => self
                .read(path.trim())
                .map_or_else(|e| format!("{e}\n"), |value| format!("{value}\n")),
            ("where", text) if let Ok(address) = address(text) => self.describe(address) + "\n",
            ("frame", "") => format!("{}, cycle {}\n", self.frame(), self.cycles()),
            ("diagnose", "") => self.diagnosis(),
            _ => HELP.into(),
        }
    }
}
