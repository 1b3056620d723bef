//! What happens next, and when.

use serde::{Deserialize, Serialize};

/// Something that is due at a cycle. Events at the same cycle happen in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// A vertical blank starts or ends, or the GS's sync comes within it.
    Field,
    /// A horizontal blank starts or ends; only scheduled while something watches for it.
    Line,
    Timers,
    /// DMA, the VIFs, the vector units, the GIF and the IPU move on by one slice.
    Transfers,
    /// The GS has drawn everything before a FINISH.
    Finish,
    /// The IOP catches up.
    Iop,
}

const ALL: [Due; 6] = [Due::Field, Due::Line, Due::Timers, Due::Transfers, Due::Finish, Due::Iop];

pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scheduler {
    times: [u64; ALL.len()],
}

impl Scheduler {
    pub fn new() -> Self {
        Self { times: [NEVER; ALL.len()] }
    }

    pub fn set(&mut self, event: Due, time: u64) {
        self.times[event as usize] = time;
    }

    /// Schedules `event` unless it is already due sooner.
    pub fn no_later_than(&mut self, event: Due, time: u64) {
        self.set(event, self.times[event as usize].min(time));
    }

    #[inline]
    pub fn next(&self) -> u64 {
        self.times.into_iter().min().unwrap_or(NEVER)
    }

    /// Removes `event` if it is due by `now`, and is the next to happen.
    #[inline]
    pub fn pop_only(&mut self, event: Due, now: u64) -> bool {
        let time = self.times[event as usize];
        let (before, after) = self.times.split_at(event as usize);
        let first = time <= now
            && before.iter().all(|&other| other > time)
            && after.iter().all(|&other| other >= time);
        if first {
            self.set(event, NEVER);
        }
        first
    }

    /// Removes the earliest event that is due by `now`, with the time that it was due.
    #[inline]
    pub fn pop(&mut self, now: u64) -> Option<(Due, u64)> {
        let time = self.next();
        if time > now {
            return None;
        }
        let event = ALL.into_iter().find(|&event| self.times[event as usize] == time)?;
        self.set(event, NEVER);
        Some((event, time))
    }
}
