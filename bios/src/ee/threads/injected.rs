//! A thread that the host adds to a running program, so that it can call a function that waits.
//!
//! The thread is the most urgent of all, and deletes itself when it returns. It is known by its
//! entry, so a snapshot needs nothing more to go on with it.

use std::ops::Range;

use twinstep_ee::{Core, Registers};

use super::{MOST_THREADS, Thread};
use crate::ee::context::Context;
use crate::ee::guest::{GP, Guest, THREAD_STATUS};
use crate::ee::{Devices, EeKernel};

/// Just under the lowest address that a program loads at.
pub const INJECTED_STACK: Range<u32> = 0xe_0000..0xf_ff00;
/// Where the injected thread goes in order to end.
pub const INJECTED_EXIT: u32 = 0xf_fff0;
/// `li v1, 0x24` and `syscall`: `ExitDeleteThread`.
const EXIT_CODE: [u32; 2] = [0x2403_0024, 0x0000_000c];

impl Thread {
    pub(super) fn is_injected(&self) -> bool {
        self.entry == INJECTED_EXIT
    }
}

impl EeKernel {
    /// Makes a thread ready to run with `regs`. Returns false if there is one such already, or no id
    /// is free.
    pub fn inject_thread(
        &mut self,
        core: &mut Core,
        devices: &mut dyn Devices,
        regs: &Registers,
    ) -> bool {
        let slots = &self.threads.slots;
        let is_free =
            |&id: &usize| slots.get(id).and_then(Option::as_ref).is_none_or(Thread::is_injected);
        let Some(id) = (1..MOST_THREADS).rfind(is_free).filter(|_| !self.has_injected_thread())
        else {
            return false;
        };
        Guest { core, devices }.set_words(INJECTED_EXIT, &EXIT_CODE);
        let heap_end = self.threads.get(super::MAIN.into()).map_or(0, |main| main.heap_end);
        let slots = &mut self.threads.slots;
        slots.resize(slots.len().max(id + 1), None);
        slots[id] = Some(Thread {
            entry: INJECTED_EXIT,
            stack: INJECTED_STACK.start,
            stack_bytes: INJECTED_STACK.len() as u32,
            gp: regs.gpr[GP] as u32,
            heap_end,
            started: true,
            context: Some(Context { regs: *regs, status: THREAD_STATUS }),
            ..Thread::default()
        });
        self.threads.changed(id as u32);
        true
    }

    pub fn has_injected_thread(&self) -> bool {
        self.threads.slots.iter().flatten().any(|thread| thread.is_injected() && thread.started)
    }

    /// Whether the CPU is running the injected thread, and no handler.
    #[inline]
    pub fn in_injected_thread(&self) -> bool {
        self.is_injected(self.threads.current) && !self.in_handler()
    }

    /// Whether the injected thread is next, and an interrupt could switch to it here.
    pub fn can_run_injected_thread(&self, core: &Core) -> bool {
        let (threads, status) = (&self.threads, core.cop0.status);
        threads.ready.first().is_some_and(|&id| id != threads.current && self.is_injected(id))
            && status.interrupts_enabled()
            && !status.kernel_mode()
            && !core.in_delay_slot()
            && !self.in_handler()
    }

    /// Switches to it without waiting for a system call or an interrupt.
    pub fn run_injected_thread(&mut self, core: &mut Core, devices: &mut dyn Devices) {
        self.threads.reschedule = true;
        self.reschedule(&mut Guest { core, devices });
    }

    #[inline]
    fn is_injected(&self, id: u16) -> bool {
        let thread = self.threads.slots.get(usize::from(id)).and_then(Option::as_ref);
        thread.is_some_and(Thread::is_injected)
    }
}
