//! Interrupt handlers, and running callbacks as guest code between two instructions of a thread.
//!
//! The order of handlers is that of ps2autotests' kernel/ee/interrupt.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use twinstep_ee::Status;

use super::calls::Answer;
use super::context::Context;
use super::guest::{A0, CAUSE, COMPARE, COUNT, GP, Guest, RA, SP, THREAD_STATUS, TIMER_LINE, V0};
use super::{EeKernel, Outcome, layout, sif};

pub(super) const INTC_STAT: u32 = 0x1000_f000;
pub(super) const INTC_MASK: u32 = 0x1000_f010;
pub(super) const DMAC_STAT: u32 = 0x1000_e010;
const GS_CSR: u32 = 0x1200_1000;

const SBUS: u32 = 1;
const VBLANK_START: u32 = 2;
pub(super) const TIMER3: u32 = 12;

const MOST_HANDLERS: u32 = 128;
const MOST_NESTED: usize = 8;

/// Saving and restoring the registers. Assumed, not measured.
const INTERRUPT_CYCLES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Controller {
    Intc,
    Dmac,
}

impl Controller {
    /// Opens or closes a line. Returns 1 if that changed anything.
    pub fn set_enabled(self, guest: &mut Guest, line: u32, enabled: bool) -> Answer {
        let (register, first) = if self == Self::Intc { (INTC_MASK, 0) } else { (DMAC_STAT, 16) };
        let bit = (line < 16).then(|| 1 << (first + line))?;
        let changes = (guest.io(register) & bit != 0) != enabled;
        if changes {
            guest.set_io(register, bit);
        }
        Some(changes.into())
    }

    /// Acknowledges the highest line that is raised and open.
    fn take(self, guest: &mut Guest) -> Option<u32> {
        let (register, requests) = if self == Self::Intc {
            (INTC_STAT, guest.devices.intc_requests())
        } else {
            let stat = guest.io(DMAC_STAT);
            (DMAC_STAT, stat & stat >> 16)
        };
        let line = requests.checked_ilog2()?;
        guest.set_io(register, 1 << line);
        Some(line)
    }
}

/// A guest function for the kernel to call.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Callback {
    pub function: u32,
    pub gp: u32,
    pub arguments: [u32; 3],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Handler {
    id: u32,
    controller: Controller,
    line: u32,
    enabled: bool,
    callback: Callback,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    Handler(Controller, u32),
    User(Callback),
    /// A routine that the program put in the kernel's own table.
    Kernel(u32),
}

/// An interrupt being served.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Dispatch {
    interrupted: Context,
    steps: VecDeque<Step>,
    in_handler: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Interrupts {
    /// In calling order.
    handlers: Vec<Handler>,
    dispatches: Vec<Dispatch>,
    vsync_flag: u32,
    vsync_csr: u32,
    cpu_timer: Callback,
    sbus: [u32; 32],
}

impl Interrupts {
    pub fn active(&self) -> bool {
        !self.dispatches.is_empty()
    }

    /// Adds a handler before the one with id `next`; 0 is the front and -1 the back.
    pub fn add(
        &mut self,
        controller: Controller,
        line: u32,
        function: u32,
        next: u32,
        argument: u32,
        gp: u32,
    ) -> Answer {
        if line >= 16 {
            return None;
        }
        let own = self.handlers.iter().filter(|handler| handler.controller == controller);
        let taken =
            own.fold(0, |bits, handler| bits | 1u128.rotate_left(handler.id).rotate_right(1));
        let id = Some(taken.trailing_ones() + 1).filter(|&id| id <= MOST_HANDLERS)?;
        let before = |handler: &Handler| {
            next == 0 || (handler.controller == controller && handler.id == next)
        };
        let place = self.handlers.iter().position(before).unwrap_or(self.handlers.len());
        let callback = Callback { function, gp, arguments: [line, argument, 0] };
        self.handlers.insert(place, Handler { id, controller, line, enabled: true, callback });
        Some(id)
    }

    fn find(&self, controller: Controller, id: u32) -> Option<usize> {
        self.handlers
            .iter()
            .position(|handler| handler.controller == controller && handler.id == id)
    }

    /// Returns how many handlers the line still has.
    pub fn remove(&mut self, controller: Controller, line: u32, id: u32) -> Answer {
        self.handlers.remove(self.find(controller, id)?);
        Some(self.on_line(controller, line).count() as u32)
    }

    pub fn set_handler_enabled(
        &mut self,
        controller: Controller,
        id: u32,
        enabled: bool,
    ) -> Answer {
        let place = self.find(controller, id)?;
        self.handlers[place].enabled = enabled;
        Some(id)
    }

    fn on_line(&self, controller: Controller, line: u32) -> impl Iterator<Item = Step> {
        let handlers = self.handlers.iter();
        handlers
            .filter(move |handler| handler.controller == controller && handler.line == line)
            .map(move |handler| Step::Handler(controller, handler.id))
    }

    /// The IOP raises a cause by setting its bit in SMFLAG and pulsing the SBUS line.
    pub fn add_sbus_handler(&mut self, guest: &mut Guest, cause: u32, function: u32) -> Answer {
        *self.sbus.get_mut(cause as usize).filter(|old| **old == 0)? = function;
        Controller::Intc.set_enabled(guest, SBUS, true);
        Some(cause)
    }

    pub fn remove_sbus_handler(&mut self, cause: u32) -> Answer {
        *self.sbus.get_mut(cause as usize)? = 0;
        Some(cause)
    }

    fn sbus_steps(&self, guest: &mut Guest, steps: &mut VecDeque<Step>) {
        let raised = guest.io(sif::SUB_TO_MAIN_FLAG);
        for (cause, &function) in (0..).zip(&self.sbus) {
            if function != 0 && raised >> cause & 1 != 0 {
                guest.set_io(sif::SUB_TO_MAIN_FLAG, 1 << cause);
                let gp = guest.register(GP);
                steps.push_back(Step::User(Callback { function, gp, arguments: [cause, 0, 0] }));
            }
        }
    }

    pub fn set_vsync_flag(&mut self, flag: u32, csr: u32) -> Answer {
        (self.vsync_flag, self.vsync_csr) = (flag, csr);
        Some(0)
    }

    pub fn set_cpu_timer_handler(&mut self, function: u32, gp: u32) -> Answer {
        self.cpu_timer = Callback { function, gp, arguments: [0; 3] };
        Some(0)
    }

    /// Serves a `SetVSyncFlag`, once.
    fn note_vsync(&mut self, guest: &mut Guest) {
        if self.vsync_flag != 0 {
            guest.set_words(std::mem::take(&mut self.vsync_flag), &[1]);
            if self.vsync_csr != 0 {
                let csr = guest.io64(GS_CSR);
                guest.set_bytes(self.vsync_csr, &csr.to_le_bytes());
            }
        }
    }
}

/// Interrupts after `cycles`, or never for a negative count.
pub(super) fn set_cpu_timer(guest: &mut Guest, cycles: u32) -> Answer {
    let status =
        Status(guest.status().0 & !TIMER_LINE | if cycles as i32 >= 0 { TIMER_LINE } else { 0 });
    guest.set_cop0(COUNT, 0);
    guest.set_cop0(COMPARE, cycles);
    guest.set_status(status);
    Some(0)
}

/// The CPU's line to serve: the timer's before the DMAC's, and that before the INTC's.
fn cpu_line(guest: &Guest) -> u32 {
    ((guest.cop0(CAUSE) & guest.status().0) >> 8 & 0xff).checked_ilog2().unwrap_or(0)
}

impl EeKernel {
    pub(super) fn interrupt(&mut self, guest: &mut Guest) -> Outcome {
        match guest.word(layout::INTERRUPT_TABLE + cpu_line(guest) * 4) {
            0 | layout::OWN_INTERRUPT_ROUTINE => self.own_interrupt(guest),
            routine => {
                guest.core.regs.pc = routine;
                Outcome::Continue
            }
        }
    }

    pub(super) fn own_interrupt(&mut self, guest: &mut Guest) -> Outcome {
        let line = cpu_line(guest);
        guest.leave_exception(0);
        if self.interrupts.dispatches.len() >= MOST_NESTED {
            return Outcome::Crash {
                cause: "interrupts nested too deep".into(),
                pc: guest.core.regs.pc,
            };
        }
        guest.core.cycle += INTERRUPT_CYCLES;
        let mut steps = VecDeque::new();
        match line {
            2 => self.intc_steps(guest, &mut steps),
            3 => {
                if let Some(line) = Controller::Dmac.take(guest) {
                    steps.extend(self.interrupts.on_line(Controller::Dmac, line));
                }
            }
            7 => {
                let compare = guest.cop0(COMPARE);
                guest.set_cop0(COMPARE, compare);
                guest.set_cop0(COUNT, 0);
                let timer = self.interrupts.cpu_timer;
                steps.extend((timer.function != 0).then_some(Step::User(timer)));
            }
            _ => {}
        }
        self.deci2.poll();
        self.dispatch(guest, steps);
        Outcome::Continue
    }

    fn intc_steps(&mut self, guest: &mut Guest, steps: &mut VecDeque<Step>) {
        let Some(line) = Controller::Intc.take(guest) else { return };
        if line == VBLANK_START {
            self.interrupts.note_vsync(guest);
        }
        match guest.word(layout::INTC_TABLE + line * 4) {
            0 if line == TIMER3 => {
                steps.extend(self.alarms.take_due(guest).into_iter().map(Step::User));
            }
            0 if line == SBUS => self.interrupts.sbus_steps(guest, steps),
            0 => {}
            routine => steps.push_back(Step::Kernel(routine)),
        }
        steps.extend(self.interrupts.on_line(Controller::Intc, line));
    }

    /// Runs the callbacks that a `Deci2Call` has set off.
    pub(super) fn run_deci2_callbacks(&mut self, guest: &mut Guest) {
        if self.deci2.has_callback() && !self.interrupts.active() {
            self.dispatch(guest, VecDeque::new());
        }
    }

    fn dispatch(&mut self, guest: &mut Guest, steps: VecDeque<Step>) {
        let interrupted = guest.save();
        self.interrupts.dispatches.push(Dispatch { interrupted, steps, in_handler: false });
        self.handler_returned(guest);
    }

    /// Starts the next callback, or goes back to the threads.
    pub(super) fn handler_returned(&mut self, guest: &mut Guest) {
        let Some(mut dispatch) = self.interrupts.dispatches.pop() else {
            // Nothing called the trampoline; treat it as the end of the thread that jumped there.
            self.threads.exit(guest, false);
            return self.switch_threads(guest);
        };
        // A handler that returns a negative number stops those behind it.
        if std::mem::take(&mut dispatch.in_handler) && (guest.register(V0) as i32) < 0 {
            dispatch.steps.retain(|step| !matches!(step, Step::Handler(..)));
        }
        let depth = self.interrupts.dispatches.len() as u32;
        while let Some(step) =
            dispatch.steps.pop_front().or_else(|| self.deci2.next_callback().map(Step::User))
        {
            // With IE clear, no interrupt can come even after a handler's closing `ei`.
            let mut status = THREAD_STATUS.with_ie(false).with_eie(false);
            let mut sp = layout::HANDLER_STACK - depth * 0x400;
            let callback = match step {
                Step::User(callback) => callback,
                Step::Handler(controller, id) => {
                    let handler = self
                        .interrupts
                        .find(controller, id)
                        .map(|at| &self.interrupts.handlers[at]);
                    let Some(handler) = handler.filter(|handler| handler.enabled) else { continue };
                    dispatch.in_handler = true;
                    let mut callback = handler.callback;
                    callback.arguments[2] = dispatch.interrupted.regs.pc;
                    callback
                }
                Step::Kernel(function) => {
                    status.set_ksu(0);
                    sp = layout::KERNEL_STACK.end - 16;
                    Callback { function, gp: guest.register(GP), arguments: [0; 3] }
                }
            };
            for (index, argument) in callback.arguments.into_iter().enumerate() {
                guest.set_register(A0 + index, argument);
            }
            guest.set_register(GP, callback.gp);
            guest.set_register(SP, sp);
            guest.set_register(RA, layout::HANDLER_RETURN);
            guest.switch_status(status);
            guest.core.regs.pc = callback.function;
            return self.interrupts.dispatches.push(dispatch);
        }
        guest.resume(&dispatch.interrupted);
        if self.idle() && !self.interrupts.active() {
            guest.core.regs.pc = layout::IDLE_ENTRY;
        }
        self.reschedule(guest);
    }

    /// Whether the CPU is inside an interrupt handler or another callback.
    pub fn in_handler(&self) -> bool {
        self.interrupts.active()
    }
}
