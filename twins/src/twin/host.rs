//! Serving a twin's requests.

use std::marker::PhantomData;
use std::ptr::NonNull;

use twinstep_ee::{Access, Core, Place, Port, TlbOperation};
use twinstep_pack::__private::{Declaration, Host, Register, Request, Shape, Start, Target, Twin};
use twinstep_pack::ported::Tlb;

use super::fiber::{Lent, Paused, WayOut};
use super::stubs::Stub;
use super::{HandSet, Side, Wait, overflow, register, set_register, watchdog};
use crate::abi::{self, A0, RA, SP, TRAMPOLINE, V0, V1};
use crate::memory::{Span, read_string};
use crate::program::links::Link;
use crate::stop::Stop;

pub const STATUS: u8 = 12;
const TAG_LO: u8 = 28;
const TAG_HI: u8 = 29;
/// A twin that journals more bytes than this in one turn is in a loop.
const MOST_JOURNALLED: usize = 256 << 20;
/// What a pause takes from the budget, where no time passes.
const PAUSE_COST: u64 = 100;
const NO_ARGUMENTS: (u32, u32) = (0, 0);

/// Waits for code that is not on a fiber, by running the machine itself.
pub trait Waiter {
    fn core(&mut self) -> &mut Core;

    /// Returns what an access has read. `side` has what the code has done since it last waited.
    fn wait(&mut self, wait: Wait, side: &Side) -> Result<u128, Stop>;
}

pub struct Serving<'a> {
    /// `None` once the twin is to unwind.
    lent: Option<Lent>,
    /// `None` for code that is not on a fiber, which can wait only if it has a waiter.
    way_out: Option<&'a WayOut<'a>>,
    waiter: Option<NonNull<dyn Waiter + 'a>>,
    borrow: PhantomData<&'a mut Core>,
}

impl<'a> Serving<'a> {
    #[inline]
    pub(super) fn on_fiber(lent: Option<Lent>, way_out: &'a WayOut<'a>) -> Self {
        Self { lent, way_out: Some(way_out), waiter: None, borrow: PhantomData }
    }

    pub fn directly(core: &'a mut Core, side: &'a mut Side) -> Self {
        let lent = Lent { core: core.into(), side: side.into(), answer: 0 };
        Self { lent: Some(lent), way_out: None, waiter: None, borrow: PhantomData }
    }

    pub fn on_machine(waiter: &'a mut dyn Waiter, side: &'a mut Side) -> Self {
        let mut waiter = NonNull::from(waiter);
        // SAFETY: it has just been made from an exclusive reference that lasts for `'a`.
        let core = unsafe { waiter.as_mut() }.core();
        Self { waiter: Some(waiter), ..Self::directly(core, side) }
    }

    /// Whether nothing can happen in the machine until the served code has ended.
    pub(super) fn is_time_held(&self) -> bool {
        self.way_out.is_none() && self.waiter.is_none()
    }

    #[inline]
    pub fn parts(&mut self) -> Result<(&mut Core, &mut Side), Stop> {
        let lent = self.lent.as_mut().ok_or(Stop::Interrupted)?;
        // SAFETY: both come from exclusive references that are unused until this turn ends. Only
        // `wait` ends it, which needs `&mut self` and takes new pointers.
        Ok(unsafe { (lent.core.as_mut(), lent.side.as_mut()) })
    }

    /// Why the code that was served did not end well.
    pub fn take_stop(&mut self) -> Stop {
        self.parts().ok().and_then(|(_, side)| side.stop.take()).unwrap_or(Stop::Interrupted)
    }

    /// Ends the turn. Returns the answer that the next one brings.
    pub fn wait(&mut self, wait: Wait) -> Result<u128, Stop> {
        let pc = self.parts()?.0.regs.pc;
        if let (Some(mut waiter), Some(lent)) = (self.waiter, &mut self.lent) {
            // SAFETY: as in `on_machine`. The core that it has lent is taken anew afterwards.
            let (waiter, side) = unsafe { (waiter.as_mut(), lent.side.as_ref()) };
            let answer = waiter.wait(wait, side);
            lent.core = waiter.core().into();
            let side = self.parts()?.1;
            side.history.clear();
            side.begin_turn();
            return answer;
        }
        let Some(WayOut { yielder, .. }) = self.way_out else {
            return match wait {
                Wait::SystemCall => Err(Stop::Syscall { pc }),
                Wait::Outside(access) => Err(Stop::Outside { pc, access }),
                Wait::Pause => Err(Stop::Waits { pc }),
                _ => Ok(0),
            };
        };
        self.lent = yielder.suspend(Paused::Waits(wait));
        self.lent.map(|lent| lent.answer).ok_or(Stop::Interrupted)
    }

    /// Runs the emulator's part of a request, and keeps the reason if it fails.
    #[inline(always)]
    fn attend<R>(&mut self, request: impl FnOnce(&mut Self) -> Result<R, Stop>) -> Option<R> {
        watchdog::rest();
        let overflows = self.way_out.is_some_and(overflow::is_near);
        let counted = self.parts().and_then(|(core, side)| {
            side.take_copy_back(core);
            side.left = side.left.checked_sub(1).ok_or(Stop::Endless)?;
            if overflows { Err(Stop::Overflow) } else { Ok(()) }
        });
        let answer = counted
            .and_then(|()| request(self))
            .map_err(|stop| self.parts().map(|(_, side)| _ = side.stop.get_or_insert(stop)));
        self.way_out.inspect(|way_out| watchdog::watch(way_out));
        answer.ok()
    }

    fn answer(&mut self, request: Request<'_>) -> Result<u128, Stop> {
        let (core, side) = self.parts()?;
        let device = |address: u32, bytes: u32| match core.translate(address) {
            Some(Place::Io(physical)) if address.is_multiple_of(bytes) => {
                Ok(Port::Device { address: physical, bytes })
            }
            _ => Err(Stop::BadPointer(address)),
        };
        let cop0 = |register, select| Port::Cop0 { register, select };
        let access = match request {
            Request::Global(global) => return Ok(side.links.variable(global)?.into()),
            Request::StringLength(address) => return Ok(read_string(core, address).count() as u128),
            Request::Reserve { bytes, is_lasting } => {
                let too_deep = Stop::BadPointer(side.stack.entry.wrapping_sub(bytes));
                return Ok(side.stack.reserve(bytes, is_lasting).ok_or(too_deep)?.into());
            }
            Request::Dead { bytes: 0, .. } => return Ok(0),
            Request::Dead { address, bytes } => {
                let span = Span::locate(core, address, bytes).ok_or(Stop::BadPointer(address))?;
                side.dead.extend((!side.dead.contains(&span)).then_some(span));
                return Ok(0);
            }
            Request::Settle { cycles, sp } => {
                side.charged += u64::from(cycles);
                if sp != 0 {
                    side.stack.exact = Some(sp);
                    side.stack.note(sp);
                }
                return Ok(0);
            }
            Request::Start(start) => {
                let (sp, is_native) = (side.stack.entry, side.is_native);
                let pages = if is_native { side.mirror.pages() } else { std::ptr::null() };
                *start = Start { sp, is_native, pages };
                return Ok(0);
            }
            Request::StackObject { address, bytes } => {
                side.stack.note(address);
                if side.compares_every_call {
                    side.mirror.objects.extend(Span::locate(core, address, bytes));
                }
                return Ok(0);
            }
            Request::Breathe if side.is_native && side.has_frame => {
                return self.with_own_registers(NO_ARGUMENTS, 0, |this| this.wait(Wait::Spin));
            }
            Request::Breathe => return Ok(0),
            Request::IsDevice(address) => return Ok(device(address, 1).is_ok().into()),
            Request::Vu0Macro(word) => return self.vu0_macro(word),
            Request::ReadVu0Control(number) => return self.read_vu0_control(number.into()),
            Request::WriteVu0Control(number, value) => {
                return self.write_vu0_control(number.into(), value);
            }
            Request::Tlb(operation) => {
                let operation = match operation {
                    Tlb::Read => TlbOperation::Read,
                    Tlb::WriteIndexed => TlbOperation::WriteIndexed,
                    Tlb::WriteRandom => TlbOperation::WriteRandom,
                    Tlb::Probe => TlbOperation::Probe,
                };
                Access::write(Port::Tlb(operation), 0)
            }
            Request::Get(wanted) => {
                side.reach(core, wanted);
                return Ok(side.history.wide_input(register(core, wanted)));
            }
            Request::Set(wanted, value) => {
                side.set_by_hand(core, wanted, value);
                return Ok(0);
            }
            Request::EntersTwin(function) => return Ok(side.enters_twin(function).into()),
            Request::Call { function, target, mut words } => {
                return self.call(function, target, &mut words).map(|()| 0);
            }
            Request::SystemCall { number, arguments } => {
                return self.with_own_registers(NO_ARGUMENTS, 0, |this| {
                    let regs = &mut this.parts()?.0.regs;
                    regs.set_word(V1, number as u32);
                    (A0..).zip(arguments).for_each(|(gpr, &value)| regs.set_word(gpr, value));
                    this.wait(Wait::SystemCall)?;
                    Ok(this.parts()?.0.regs.get(V0).into())
                });
            }
            Request::Pause => {
                side.left = side.left.saturating_sub(PAUSE_COST);
                return self.with_own_registers(NO_ARGUMENTS, 0, |this| this.wait(Wait::Pause));
            }
            Request::Stub { function, results, outputs } => {
                if let Some(link) = side.links.function(function.symbol) {
                    side.stubs.set(Stub::new(
                        side.abi(),
                        function,
                        link.address,
                        &results,
                        &outputs,
                    ));
                }
                return Ok(0);
            }
            Request::Panicked(message) => return Err(Stop::Panic(message.get().into())),
            Request::ReadCop0 { number: STATUS, .. } => {
                return Ok(side.history.input(core.cop0.status.0.into()).into());
            }
            // Code that cleans the cache reads these for each line, and time does not change them.
            Request::ReadCop0 { number: number @ (TAG_LO | TAG_HI), .. }
                if side.is_native && !side.is_observed =>
            {
                return Ok(side.history.input(core.read_cop0(number.into()).into()).into());
            }
            Request::ReadCop0 { number, select } => Access::read(cop0(number, select)),
            Request::WriteCop0 { number, select, value } => {
                if number == STATUS && !side.is_native {
                    core.write_cop0(STATUS.into(), value);
                }
                Access::write(cop0(number, select), value.into())
            }
            Request::ReadDevice { address, bytes } => Access::read(device(address, bytes)?),
            Request::WriteDevice { address, bytes, value } => {
                Access::write(device(address, bytes)?, value)
            }
            Request::DmaCondition => Access::read(Port::DmaCondition),
            Request::Vu1Status => Access::read(Port::Vu1Status),
        };
        self.reach_outside(access)
    }

    pub(super) fn reach_outside(&mut self, access: Access) -> Result<u128, Stop> {
        self.with_own_registers(NO_ARGUMENTS, 0, |this| this.wait(Wait::Outside(access)))
    }

    /// Runs `body` below the twin's part of the stack, and puts every register back afterwards: a
    /// compiler may know which ones the original leaves alone, so a twin leaves them all. A twin with
    /// a frame does that at its end. The pair is from [`Abi::stack_bytes`](abi::Abi::stack_bytes).
    fn with_own_registers<R>(
        &mut self,
        (slot_bytes, argument_bytes): (u32, u32),
        frame_bytes: u32,
        body: impl FnOnce(&mut Self) -> Result<R, Stop>,
    ) -> Result<R, Stop> {
        let (core, side) = self.parts()?;
        if side.has_frame {
            let exact = side.stack.exact_for_call().filter(|_| slot_bytes == argument_bytes);
            let sp = exact.unwrap_or_else(|| side.stack.for_call(argument_bytes, 0));
            abi::set_address(&mut core.regs, SP, sp);
            return body(self);
        }
        let before = core.regs;
        // A native twin is known by the stack pointer that it waits with, so that must be its own.
        let least = frame_bytes.max(if side.is_native { 16 } else { 0 });
        abi::set_address(&mut core.regs, SP, side.stack.for_call(argument_bytes, least));
        let result = body(self);
        self.parts()?.0.regs = before;
        result
    }

    fn call(
        &mut self,
        function: &'static Declaration,
        target: Target,
        words: &mut [u64],
    ) -> Result<(), Stop> {
        let (core, side) = self.parts()?;
        let link = match target {
            Target::Address(address)
                if !address.is_multiple_of(4) || Span::locate(core, address, 4).is_none() =>
            {
                return Err(Stop::BadPointer(address));
            }
            Target::Address(address) => Link { address, overlay: None },
            _ => {
                side.links.function(function.symbol).ok_or(Stop::Missing(function.symbol.text()))?
            }
        };
        if let Some(overlay) = link.overlay
            && side.history.input(side.links.image.is_loaded(core, overlay).into()) == 0
        {
            return Err(Stop::NotResident(overlay));
        }
        if matches!(target, Target::Address(_)) && !side.is_native {
            side.pointer_targets.insert(link.address);
        }
        if !side.has_frame {
            side.hand_set.iter_mut().for_each(|set| set.is_after_last_call = false);
        }
        side.callee = Some((function, abi::variable_count(function, words)));
        let (abi, is_native) = (side.abi(), side.is_native);
        let frame_bytes = if link.address == side.address { 0 } else { side.stack.frame_bytes };
        self.with_own_registers(abi.stack_bytes(function, words), frame_bytes, |this| {
            let (core, side) = this.parts()?;
            let first = abi.pass(core, &mut side.journal, function, words, side.has_frame)?;
            abi::set_address(&mut core.regs, RA, TRAMPOLINE);
            core.regs.pc = link.address;
            if is_native {
                this.wait(Wait::Call { passes_hook: target == Target::Original })?;
            } else if side.compares_every_call {
                this.wait(Wait::AnyCall)?;
            } else {
                this.run_callee()?;
            }
            let (core, side) = this.parts()?;
            if side.has_frame {
                side.hand_set.clear();
            }
            let start = words.len() - function.result.words();
            side.reads.extend(abi.result(core, first, function.result, &mut words[start..]));
            Ok(())
        })
    }
}

// SAFETY: the bytes are in the EE's memory, which is page-aligned and never moves, or in a copy. Only a write, or
// a request that waits or runs guest code, changes them.
unsafe impl Host for Serving<'_> {
    #[inline]
    fn memory(&mut self, address: u32, bytes: u32, align: u32, writes: bool) -> Option<*mut u8> {
        self.attend(|this| {
            let (core, side) = this.parts()?;
            let span = Span::locate(core, address, bytes).ok_or(Stop::BadPointer(address))?;
            side.has_written |= writes;
            if address & (align - 1) != 0 {
                let is_ported_struct = side.has_frame && bytes > align;
                let copy = is_ported_struct.then(|| side.lend_copy(core, span, writes));
                return copy.ok_or(Stop::BadPointer(address));
            }
            if side.has_frame && side.is_native {
                side.open_page(core, address, writes);
                if side.is_unrecorded() && writes {
                    return Ok(span.bytes_mut(core).as_mut_ptr());
                }
            }
            if !writes {
                side.note_read(span);
                return Ok(span.bytes(core).as_ptr().cast_mut());
            }
            if side.journal.size() > MOST_JOURNALLED {
                return Err(Stop::Endless);
            }
            Ok(side.journal.open(core, span).as_mut_ptr())
        })
    }

    fn serve(&mut self, request: Request<'_>) -> Option<u128> {
        self.attend(|this| this.answer(request))
    }
}

impl Side {
    #[inline]
    pub fn note_read(&mut self, span: Span) {
        if self.reads.last() != Some(&span) {
            self.reads.push(span);
        }
    }

    fn reach(&mut self, core: &mut Core, register: Register) {
        if matches!(register, Register::Vector(_)) && !self.is_native {
            self.vu0.swap_in(core);
        }
    }

    fn set_by_hand(&mut self, core: &mut Core, wanted: Register, value: u128) {
        self.reach(core, wanted);
        self.mirror.has_set_gp |= wanted == Register::General(abi::GP as u8);
        match self.hand_set.iter_mut().find(|set| set.register == wanted) {
            Some(set) => set.is_after_last_call = true,
            None => self.hand_set.push(HandSet {
                register: wanted,
                old: register(core, wanted),
                is_after_last_call: true,
            }),
        }
        set_register(core, wanted, value);
    }

    fn enters_twin(&mut self, function: &'static Declaration) -> bool {
        // Variable arguments on the stack are found only after a real call.
        let is_variadic =
            function.parameters.last().is_some_and(|it| matches!(it.layout.shape, Shape::Variable));
        let fits =
            |twin: &&Twin| twin.has_frame == self.has_frame && !(twin.has_frame && is_variadic);
        let Some(twin) = function.twin.filter(fits).filter(|_| !self.compares_every_call) else {
            return false;
        };
        // The program may have the function inlined only. Then its twin is all there is.
        let enters = self.links.function(function.symbol).is_none_or(|link| {
            self.links.allows(twin, self.helpers) && !self.intercepts(link.address)
        });
        let enters = self.history.input(enters.into()) != 0;
        if enters {
            self.used_helper = true;
            self.charged += u64::from(twin.cycles);
            if self.has_frame && self.is_native {
                self.mirror.open_twin(function);
            }
        }
        enters
    }

    /// Whether a call to `address` is answered by a stub, or compared.
    #[inline]
    pub fn intercepts(&self, address: u32) -> bool {
        self.stubs.covers(address) || self.watched.iter().any(|watched| watched.address == address)
    }
}
