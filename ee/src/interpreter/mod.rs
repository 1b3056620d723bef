//! The interpreter, which is the specification: the recompiler must match it in state and cycles,
//! and hands it every case that it does not translate.

mod access;
mod control;
mod cop2;
mod environment;
mod execute;
mod fpu;
mod late;
mod mmi;
mod multiply;

pub(crate) use cop2::VU0_PATIENCE;
pub(crate) use environment::{Environment, Live};
pub(crate) use late::InFlight;

use crate::decode::{Instruction, Op};
use crate::state::Delay;
use crate::timing::Pipeline;
use crate::{Core, Exception, Timing};

/// Why an instruction is not simply followed by the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detour {
    /// With the address at fault, if any.
    Exception(Exception, u32),
    HostCall(u32),
    /// It ran, and is followed by an event point.
    Event,
    /// ERET to this address.
    Return(u32),
    /// It is still waiting for VU0, and runs again after an event point.
    Retry,
    /// A detached run has no answer for it.
    Refused,
}

impl From<Exception> for Detour {
    fn from(exception: Exception) -> Self {
        Self::Exception(exception, 0)
    }
}

pub(crate) type Executed = Result<(), Detour>;

/// What follows an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Next {
    Instruction,
    EventPoint,
    HostCall(u32),
    /// Only when detached: the instruction has had no effect.
    Refused(Detour),
}

impl Core {
    /// Runs the instruction at `regs.pc`.
    #[inline(always)]
    pub(crate) fn step<E: Environment>(&mut self, environment: &mut E) -> Next {
        let pc = self.regs.pc;
        let delay = self.delay.take().filter(|delay| delay.slot == pc);
        let result = match self.fetch(environment) {
            Ok(word) => {
                let decoded = *self.decoded.get(pc, word);
                self.cycle += u64::from(self.pipeline_of(E::DETACHED).issue(decoded.issue));
                self.issued += 1;
                let result = self.execute(decoded.instruction, environment);
                if result.is_ok() && delay.is_none() {
                    self.regs.pc = self.regs.pc.wrapping_add(4);
                    return Next::Instruction;
                }
                if matches!(decoded.instruction.op, Op::Bc1f | Op::Bc1t) && result.is_ok() {
                    // On a console, the last of a run of these decides, with its own delay slot.
                    return self.retire::<E>(result, None);
                }
                result
            }
            Err(detour) => Err(detour),
        };
        self.retire::<E>(result, delay)
    }

    #[inline(always)]
    fn fetch<E: Environment>(&mut self, environment: &mut E) -> Result<u32, Detour> {
        let pc = self.regs.pc;
        let page = self.memory.page(pc);
        if !page.direct() || pc & 3 != 0 {
            if let Some(word) = environment.instruction_at(pc) {
                return Ok(word);
            }
            return self.access_outside(pc, 4, None, environment).map(|word| word as u32);
        }
        if !E::DETACHED && self.timing == Timing::Full {
            self.cycle += u64::from(self.caches.fetch(pc, page.locate(pc)));
        }
        Ok(self.memory.read::<4>(page.locate(pc)) as u32)
    }

    /// Moves on from the instruction at `regs.pc`, which was in the slot of `delay` if there is one.
    #[inline(always)]
    pub(crate) fn retire<E: Environment>(
        &mut self,
        result: Executed,
        delay: Option<Delay>,
    ) -> Next {
        match result {
            Ok(()) => self.advance(delay, E::DETACHED),
            Err(detour) => self.take_detour(detour, delay, E::DETACHED),
        }
    }

    #[inline(always)]
    fn advance(&mut self, delay: Option<Delay>, detached: bool) -> Next {
        let Some(Delay { target, cycles: cycles @ 1.., .. }) = delay else {
            self.regs.pc = self.regs.pc.wrapping_add(4);
            return Next::Instruction;
        };
        // A taken branch in a delay slot gets the first branch's target for its own slot.
        self.delay = (self.delay.filter(|second| second.cycles != 0))
            .map(|second| Delay { slot: target, ..second });
        self.redirect(target, cycles, detached);
        Next::EventPoint
    }

    #[inline(never)]
    fn take_detour(&mut self, detour: Detour, delay: Option<Delay>, detached: bool) -> Next {
        self.came_from = self.regs.pc;
        match detour {
            Detour::Event => {
                self.advance(delay, detached);
            }
            _ if detached => {
                self.delay = delay;
                return Next::Refused(detour);
            }
            Detour::HostCall(code) => {
                self.advance(delay, detached);
                return Next::HostCall(code);
            }
            Detour::Exception(exception, address) => {
                self.enter_exception(exception, address, delay.is_some());
            }
            Detour::Return(target) => self.regs.pc = target,
            Detour::Retry | Detour::Refused => self.delay = delay,
        }
        Next::EventPoint
    }

    #[inline(always)]
    fn pipeline_of(&mut self, detached: bool) -> &mut Pipeline {
        if detached { &mut self.detached_pipeline } else { &mut self.pipeline }
    }

    #[inline(always)]
    pub(crate) fn redirect(&mut self, target: u32, cycles: u32, detached: bool) {
        self.came_from = std::mem::replace(&mut self.regs.pc, target);
        self.pipeline_of(detached).redirect(cycles);
        self.cycle += u64::from(cycles);
    }

    #[inline(always)]
    fn require(&self, coprocessor: u8) -> Executed {
        if self.cop0.status.usable_now() >> coprocessor & 1 == 0 {
            return Err(Exception::CoprocessorUnusable(coprocessor).into());
        }
        Ok(())
    }

    #[cold]
    fn reserved(&mut self, i: Instruction, detached: bool) -> Executed {
        if !detached {
            self.unknowns.note(format!("EE instruction {:#010x}", i.word));
        }
        Err(Exception::ReservedInstruction.into())
    }
}
