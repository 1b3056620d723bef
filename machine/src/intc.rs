//! The EE's interrupt controller.
//!
//! Sony's libraries wait for the vertical blank by polling INTC_STAT, even when a handler is
//! installed and the kernel will clear the bit. That works on a console because such a loop spends
//! its time inside the slow load: the request is raised while a load is under way, the load brings
//! the bit back, and only then is the interrupt taken.
//!
//! Our CPU sees events only after branches, never inside a load. So while a thread is polling, a new
//! request is *held* until the next load of INTC_STAT, and the CPU is interrupted straight after it.

use serde::{Deserialize, Serialize};

use crate::scheduler::NEVER;

/// A request is held at most this long (7 microseconds), in case the thread has stopped polling.
const LONGEST_HOLD: u64 = 2048;

#[derive(Clone, Copy, Debug)]
pub enum Interrupt {
    Gs = 0,
    Sbus = 1,
    VblankStart = 2,
    VblankEnd = 3,
    Vif0 = 4,
    Vif1 = 5,
    Vu0 = 6,
    Vu1 = 7,
    Ipu = 8,
    Timer0 = 9,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Intc {
    /// INTC_STAT.
    pub stat: u32,
    /// INTC_MASK.
    pub mask: u32,
    polling: Polling,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Polling {
    #[default]
    No,
    /// A thread has loaded INTC_STAT, and `seen` is what has been raised so far.
    Waiting { seen: u32 },
    /// These `requests` are new, and are kept from the CPU `until` this cycle or the next load.
    Holding { requests: u32, until: u64 },
}

impl Intc {
    pub fn raise_if(&mut self, condition: bool, interrupt: Interrupt) {
        self.stat |= u32::from(condition) << interrupt as u32;
    }

    /// Raises the interrupt of each timer whose bit is set.
    pub fn raise_timers(&mut self, timers: u32) {
        self.stat |= timers << Interrupt::Timer0 as u32;
    }

    /// A load of INTC_STAT by a program.
    pub fn poll(&mut self) -> u32 {
        self.polling =
            if self.holding() { Polling::No } else { Polling::Waiting { seen: self.stat } };
        self.stat
    }

    /// A store to INTC_STAT. It cannot clear a held request, which a console would have served by now.
    pub fn acknowledge(&mut self, bits: u32) {
        let held = if let Polling::Holding { requests, .. } = self.polling { requests } else { 0 };
        self.stat &= !bits | held;
    }

    pub fn toggle_mask(&mut self, bits: u32) {
        self.mask ^= bits & 0x7fff;
    }

    pub fn holding(&self) -> bool {
        matches!(self.polling, Polling::Holding { .. })
    }

    /// When a held request reaches the CPU if no load comes first.
    pub fn end_of_hold(&self) -> u64 {
        if let Polling::Holding { until, .. } = self.polling { until } else { NEVER }
    }

    /// Starts or ends a hold, and returns the level of the CPU's interrupt line. A CPU that is not
    /// `interruptible` will find a new request in INTC_STAT anyway.
    #[inline]
    pub fn line(&mut self, now: u64, interruptible: bool) -> bool {
        let requests = self.stat & self.mask;
        self.polling = match self.polling {
            Polling::Waiting { seen } if interruptible && requests != 0 && requests & seen == 0 => {
                Polling::Holding { requests, until: now + LONGEST_HOLD }
            }
            Polling::Waiting { .. } => Polling::Waiting { seen: self.stat },
            Polling::Holding { until, .. } if now < until => return false,
            Polling::Holding { .. } | Polling::No => Polling::No,
        };
        requests != 0 && !self.holding()
    }
}
