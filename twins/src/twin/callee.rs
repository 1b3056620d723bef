//! A twin's guest callees, run apart from the machine. Their crossings are the twin's own.

use twinstep_ee::{Core, DetachedExit, Exception, Observer, Place};

use super::host::Serving;
use super::{Side, Wait};
use crate::abi::{self, Frame};
use crate::memory::Span;
use crate::stop::Stop;

/// A callee that has run this many instructions may be waiting for an interrupt handler.
const SPIN: u64 = 20_000;

impl Serving<'_> {
    /// Runs the guest function at pc until it returns to ra.
    pub fn run_callee(&mut self) -> Result<(), Stop> {
        let outer = Frame::of_caller(&self.parts()?.0.regs);
        // The watched call that is under way. What that calls is its own business.
        let mut inner = None;
        let (mut has_arrived, mut answer) = (true, None);
        // With time held: whether the last whole slice has read memory and changed none.
        let (is_time_held, mut is_polling) = (self.is_time_held(), false);
        loop {
            let (core, side) = self.parts()?;
            let here = Frame::here(&core.regs);
            if std::mem::take(&mut has_arrived) {
                if here == outer {
                    return Ok(());
                }
                side.stack.note(here.sp);
                inner = inner.filter(|&inner| inner != here);
                let watched = side.watched.iter().position(|watched| watched.address == here.pc);
                if let (Some(index), None) = (watched, inner) {
                    inner = Some(Frame::of_caller(&core.regs));
                    // If the original's call is to count for both, this comes back at its end.
                    self.wait(Wait::Declared(index))?;
                }
                let (core, Side { stubs, journal, left, .. }) = self.parts()?;
                *left = left.checked_sub(1).ok_or(Stop::Budget { pc: here.pc })?;
                let write = |core: &mut Core, span, bytes: &[u8]| {
                    journal.open(core, span).copy_from_slice(bytes);
                };
                has_arrived = core.regs.pc != here.pc || stubs.answer(core, write)?;
                continue;
            }
            let slice = side.left.min(SPIN);
            let (mut budget, returns) = (slice, [outer.pc, inner.unwrap_or(outer).pc]);
            let mark = side.journal.mark();
            if is_time_held {
                side.reads.clear();
            }
            let exit =
                core.run_detached(&mut budget, answer.take(), &mut Watcher { side, returns });
            side.left -= slice - budget;
            if is_time_held && slice - budget >= SPIN.min(side.budget / 2) {
                let stack = side.stack.used(core);
                let is_local = |span: &Span| stack.contains(&span.start);
                is_polling = !side.reads.iter().all(is_local)
                    && side.journal.since(mark).iter().all(is_local);
            }
            let pc = core.regs.pc;
            match exit {
                DetachedExit::Stopped => has_arrived = true,
                DetachedExit::Outside(access) => answer = Some(self.wait(Wait::Outside(access))?),
                DetachedExit::Exception { cause: Exception::Syscall, .. }
                    if !core.in_delay_slot() =>
                {
                    self.wait(Wait::SystemCall)?;
                    self.parts()?.0.regs.pc = pc.wrapping_add(4);
                }
                DetachedExit::Exception { cause, address } => {
                    return Err(Stop::Exception { pc, cause, address });
                }
                DetachedExit::Privileged => return Err(Stop::Privileged { pc }),
                DetachedExit::Budget if side.left == 0 && is_polling => {
                    return Err(Stop::Waits { pc });
                }
                DetachedExit::Budget if side.left == 0 => return Err(Stop::Budget { pc }),
                DetachedExit::Budget => _ = self.wait(Wait::Spin)?,
            }
        }
    }
}

struct Watcher<'a> {
    side: &'a mut Side,
    returns: [u32; 2],
}

impl Observer for Watcher<'_> {
    #[inline(always)]
    fn load(&mut self, _: &Core, place: Place, bytes: u32) {
        if let Some(span) = Span::at(place, bytes) {
            self.side.note_read(span);
        }
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, _: u128) {
        self.side.stack.note(abi::address_in(&core.regs, abi::SP));
        if let Some(span) = Span::at(place, bytes) {
            self.side.journal.note(core, span);
        }
    }

    #[inline]
    fn vu0(&mut self, core: &mut Core) {
        self.side.vu0.swap_in(core);
    }

    #[inline]
    fn stops(&mut self, core: &Core) -> bool {
        self.returns.contains(&core.regs.pc) || self.side.intercepts(core.regs.pc)
    }
}
