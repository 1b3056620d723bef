//! The built-in EE kernel.
//!
//! The CPU takes exceptions through its real vectors, where [`layout`] has put host calls. Whatever
//! the kernel calls back (handlers, alarms, a program's own system calls) runs as guest code and
//! returns through another host call, so the kernel is plain data between any two instructions.

// Every call has the one result type, so that the table of calls is one line each.
#![allow(clippy::unnecessary_wraps)]

mod alarms;
mod calls;
mod context;
mod deci2;
mod exceptions;
mod guest;
mod interrupts;
mod layout;
mod memory;
mod print;
mod programs;
mod semaphores;
mod sif;
mod system;
mod threads;

use serde::{Deserialize, Serialize};
use twinstep_ee::{Bus, Core};
use twinstep_support::Unknowns;

pub use self::calls::{call_name, provides};
use self::guest::Guest;
use self::layout::Entry;
pub use self::threads::{INJECTED_EXIT, INJECTED_STACK, ThreadView};

/// What the kernel needs of the machine, beyond its registers.
pub trait Devices: Bus {
    fn locale(&self) -> twinstep_iop::Locale;

    /// The INTC's lines that are raised and open. Unlike a load of INTC_STAT, this is no poll.
    fn intc_requests(&self) -> u32;

    /// Programs the GS's video timing.
    fn set_crt(&mut self, interlaced: bool, mode: u32, frame_mode: bool);

    /// Writes to the guest's console.
    fn print(&mut self, text: &[u8]);
}

/// What the machine has to do after a host call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Continue,
    Exit(i32),
    /// Load `path` and [`EeKernel::exec`] it, with the path before these `arguments`.
    LoadExec {
        path: String,
        arguments: Vec<String>,
    },
    /// An exception that nothing handles.
    Crash {
        cause: String,
        pc: u32,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EeKernel {
    threads: threads::Threads,
    semaphores: semaphores::Semaphores,
    interrupts: interrupts::Interrupts,
    alarms: alarms::Alarms,
    deci2: deci2::Deci2,
    sif: sif::Sif,
    system: system::System,
    /// The cycle at which a thread last ran.
    last_busy: u64,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl EeKernel {
    /// The kernel and the hardware as they are when a program is about to be loaded.
    pub fn boot(core: &mut Core, devices: &mut dyn Devices) -> Self {
        core.map_like_kernel();
        let guest = &mut Guest { core, devices };
        layout::install(guest);
        layout::install_user_ram_start(guest);
        let mut kernel = Self::default();
        kernel.power_on(guest);
        kernel.switch_threads(guest);
        kernel
    }

    /// Ends all threads and handlers, and starts a program's main thread at `entry`.
    pub fn exec(
        &mut self,
        core: &mut Core,
        devices: &mut dyn Devices,
        entry: u32,
        arguments: &[String],
    ) {
        let arguments = arguments.iter().map(|argument| argument.as_bytes().to_vec()).collect();
        self.start_program(&mut Guest { core, devices }, entry, 0, arguments);
    }

    /// Undoes what a program has left behind: its RAM, its system calls and handlers, its TLB
    /// entries, its transfers, and its link to the IOP.
    pub fn clear(&mut self, core: &mut Core, devices: &mut dyn Devices) {
        let guest = &mut Guest { core, devices };
        let user_ram = layout::user_ram_start(guest) as usize..memory::RAM_BYTES as usize;
        guest.core.memory.ram_mut(user_ram).fill(0);
        layout::install(guest);
        memory::reset_tlb(guest);
        self.reset_hardware(guest);
        self.sif.close(guest);
    }

    /// Serves the host call `code`, which the CPU has just run.
    pub fn host_call(&mut self, core: &mut Core, devices: &mut dyn Devices, code: u32) -> Outcome {
        let guest = &mut Guest { core, devices };
        if !self.idle() {
            self.last_busy = guest.core.cycle;
        }
        match Entry::from_code(code) {
            Some(Entry::Idle) => {
                let wake = guest.core.deadline.min(guest.core.timer_due());
                guest.core.cycle = guest.core.cycle.max(wake);
            }
            Some(Entry::Exception) => return self.exception(guest),
            Some(Entry::OwnException) => return self.own_exception(guest),
            Some(Entry::OwnInterrupt) => return self.own_interrupt(guest),
            Some(Entry::Level2) => return exceptions::crash(guest),
            Some(Entry::Interrupt) => return self.interrupt(guest),
            Some(Entry::HandlerReturn) => self.handler_returned(guest),
            Some(Entry::CallReturn) => calls::return_from_guest_call(guest),
            Some(Entry::ThreadReturn) => match guest.word(layout::THREAD_ROOT) {
                0 => return self.serve(guest, calls::EXIT_THREAD),
                root => guest.core.regs.pc = root,
            },
            Some(Entry::Call(number)) => return self.serve(guest, number),
            None => {
                let pc = guest.core.regs.pc.wrapping_sub(4);
                return Outcome::Crash { cause: "reserved instruction".into(), pc };
            }
        }
        Outcome::Continue
    }

    /// No thread is running.
    pub fn idle(&self) -> bool {
        self.threads.current == 0
    }

    /// How long no thread has run.
    pub fn idle_for(&self, now: u64) -> u64 {
        if self.idle() { now.saturating_sub(self.last_busy) } else { 0 }
    }
}
