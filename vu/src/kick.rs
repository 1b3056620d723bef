//! XGKICK: VU1's transfer to the GIF, which runs beside the program.
//!
//! The transfer reads each quadword at its own time. It is carried out late and in bulk: before a
//! store to a quadword whose time has passed, at the next XGKICK, and when `run` returns.

use serde::{Deserialize, Serialize};

/// Cycles from XGKICK to the reading of the first quadword.
const START_CYCLES: u64 = 3;
pub(crate) const CYCLES_PER_QUADWORD: u64 = 2;

/// What the GIF did with the quadwords offered to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kicked {
    pub taken: usize,
    /// The last one taken ended the packet.
    pub ended: bool,
}

/// What lies outside a vector unit.
pub trait Port {
    /// Offers PATH1 data, whose first quadword is due at `now`. The GIF takes it up to the end of
    /// the packet. Taking less means that it is busy; the rest is offered again later.
    fn path1(&mut self, data: &[u128], _now: u64) -> Kicked {
        Kicked { taken: data.len().min(1), ended: true }
    }

    /// VU0 reads one of VU1's registers; see [`Vu::read_mapped`](crate::Vu::read_mapped).
    fn read_vu1(&mut self, _index: u32) -> u128 {
        0
    }

    fn write_vu1(&mut self, _index: u32, _value: u128) {}
}

/// A vector unit on its own.
pub struct NoPort;

impl Port for NoPort {}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Kick {
    /// When `address` is read. After a transfer, when the path was free again.
    pub due: u64,
    pub address: u16,
    /// An XGKICK that has issued but not started. The program waits for it to start.
    pub queued_address: u16,
    pub queued: bool,
    pub active: bool,
}

impl Kick {
    /// Starts the queued transfer, in the cycle after its XGKICK at the earliest.
    pub fn start(&mut self, now: u64) {
        let due = now.saturating_add(START_CYCLES - 1);
        *self = Self { due, address: self.queued_address, active: true, ..Self::default() };
    }

    /// Whether a store to `address` at `now` comes after the transfer's reading of it.
    #[inline]
    pub fn has_passed(&self, address: u16, now: u64) -> bool {
        let ahead = address.wrapping_sub(self.address) as u64 & 1023;
        self.active && self.due.saturating_add(ahead * CYCLES_PER_QUADWORD) <= now
    }

    /// How many quadwords, up to all of memory, are due by `now`, which is no earlier than `due`.
    #[inline]
    pub fn quadwords_due(&self, now: u64) -> u32 {
        ((now - self.due) / CYCLES_PER_QUADWORD + 1).min(1024) as u32
    }

    /// Sends every quadword that is due by `now`.
    pub fn catch_up(&mut self, data: &[u128], now: u64, port: &mut dyn Port) {
        while self.active && self.due <= now {
            let rest = &data[self.address as usize % data.len()..];
            let offered = &rest[..rest.len().min(self.quadwords_due(now) as usize)];
            let Kicked { taken, ended } = port.path1(offered, self.due);
            self.address = ((self.address as usize + taken) % data.len()) as u16;
            self.due = self.due.saturating_add(taken as u64 * CYCLES_PER_QUADWORD);
            self.active = !ended;
            if !ended && taken < offered.len() {
                self.due = now.saturating_add(1);
                return;
            }
        }
    }
}
