//! What happens at a trap, without the run having to return.
//!
//! The handler is called from generated code as well as from the interpreter's loop, and sees the
//! same state in both. [`FastPaths`] changes how long its work takes and nothing else.

use std::ops::Range;

use crate::debug::Traps;
use crate::recompiler::Recompiler;
use crate::sandbox::{Journalist, SandboxExit};
use crate::{Core, Timing};

pub trait TrapHandler {
    /// The instruction at `regs.pc` has a trap, and is about to run.
    fn trap(&mut self, core: &mut Core, fast: FastPaths<'_>) -> Answer;
}

/// None of these makes an event point. While `regs.pc` stays at the trap, it is not taken again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The processor is as it was, and the instruction runs.
    Pass,
    /// The handler has done a function's work, and set `regs.pc` and `cycle`.
    Returned,
    /// The run returns [`Exit::Trap`](crate::Exit::Trap).
    Stop,
}

/// Makes every trap end the run.
pub struct StopAtTraps;

impl TrapHandler for StopAtTraps {
    fn trap(&mut self, _: &mut Core, _: FastPaths<'_>) -> Answer {
        Answer::Stop
    }
}

/// Does a function's work, or returns false having changed nothing. It may use r2 to r11, the FPU's
/// registers, and memory that holds no compiled code. The host has AVX2, FMA and BMI2.
pub type LeafFn = unsafe extern "C" fn(&mut Core) -> bool;

/// A handler's standing answer at one trap: generated code calls `function` itself, adds `cycles`
/// and returns to `ra`.
pub struct Shortcut {
    pub function: LeafFn,
    pub cycles: u32,
    /// The handler is asked again after this many, or once what it [watches](FastPaths::watch) for
    /// the trap has changed.
    pub calls: u32,
}

/// What the recompiler offers a handler. The default, like the interpreter, offers nothing.
#[derive(Default)]
pub struct FastPaths<'a>(pub(crate) Option<(&'a mut Recompiler, &'a Traps)>);

impl FastPaths<'_> {
    #[inline]
    pub fn reborrow(&mut self) -> FastPaths<'_> {
        FastPaths(self.0.as_mut().map(|(recompiler, traps)| (&mut **recompiler, *traps)))
    }

    /// Starts to watch some virtual addresses for the trap at `address`.
    pub fn watch(&mut self, core: &mut Core, address: u32, ranges: &[Range<u32>]) {
        if let Some((recompiler, _)) = &mut self.0 {
            recompiler.watch(core, address, ranges);
        }
    }

    /// Whether it is certain that none has been written or remapped since [`watch`](Self::watch).
    #[inline]
    pub fn is_unchanged(&self, core: &Core, address: u32) -> bool {
        self.0.as_ref().is_some_and(|(recompiler, _)| recompiler.is_unchanged(core, address))
    }

    /// Offers a shortcut for the trap at `address`, which may be taken fewer times or not at all.
    pub fn open_shortcut(&mut self, core: &mut Core, address: u32, shortcut: &Shortcut) {
        if let Some((recompiler, _)) = &mut self.0 {
            recompiler.open_shortcut(core, address, shortcut);
        }
    }

    /// Returns how often it was taken.
    pub fn close_shortcut(&mut self, core: &mut Core, address: u32) -> u32 {
        self.0.as_mut().map_or(0, |(recompiler, _)| recompiler.count_shortcut(core, address, true))
    }

    /// As [`Core::run_sandboxed`], but most of the code may run recompiled. Of that part the observer
    /// hears only as a [`Journalist`], and only of the jumps that lead out of RAM.
    pub fn run_sandboxed<J: Journalist>(
        &mut self,
        core: &mut Core,
        budget: &mut u64,
        observer: &mut J,
    ) -> SandboxExit {
        match &mut self.0 {
            Some((recompiler, traps)) if !J::TIMED && core.timing == Timing::Pipeline => {
                observer.vu0_registers(core);
                core.run_sandboxed_with(budget, observer, |core, budget, observer| {
                    recompiler.run_sandboxed(core, traps, budget, observer)
                })
            }
            _ => core.run_sandboxed(budget, observer),
        }
    }
}

/// Why the recompiler returned.
pub(crate) enum Left {
    Before(crate::interpreter::Next),
    /// The handler has answered for the trap at this address.
    Trap(u32, Answer),
}
