//! Sending to the IOP: a ring of DMA tags on channel SIF1, and the SIF's registers.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::calls::Answer;
use super::guest::Guest;
use super::layout;

const SIF0: u32 = 0x1000_c000;
const SIF1: u32 = 0x1000_c400;
const QWC: u32 = 0x20;
const TADR: u32 = 0x30;
const STARTED: u32 = 0x100;
/// Chain mode, ending at a tag with its interrupt bit.
const CHAIN: u32 = 0x184;

const REGISTERS: u32 = 0x1000_f200;
pub(super) const MAIN_TO_SUB_FLAG: u32 = REGISTERS + 0x20;
pub(super) const SUB_TO_MAIN_FLAG: u32 = REGISTERS + 0x30;
const CONTROL: u32 = REGISTERS + 0x40;
const RAISE_SBUS: u32 = 0x4_0100;
pub(super) const SIF_READY: u32 = 0x1_0000;

/// A slot holds a `cnt` tag, the IOP's tag, a `ref` tag and a `next` tag; or an `end` tag.
const SLOTS: u32 = 33;
const SLOT_BYTES: u32 = 64;
const CNT: u32 = 1 << 28;
const NEXT: u32 = 2 << 28;
const REF: u32 = 3 << 28;
const END: u32 = 7 << 28;

/// Attributes of a transfer: interrupt the IOP, and end its DMA.
const INTERRUPT_IOP: u32 = 0x04;
const END_OF_TRANSFER: u32 = 0x40;

/// Building the tags and starting the channel. Assumed, not measured.
const SEND_CYCLES: u64 = 300;

/// How long a transfer waits for the IOP's side, whose FIFO is far deeper here than on a console.
/// Okami and God Hand must find it still queued; the figure is Play!'s.
const QUEUED_CYCLES: u64 = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sif {
    /// The slot that holds the `end` tag.
    end: u32,
    /// The id of the latest transfer.
    latest: u32,
    /// When each of the last transfers stops being queued, latest first.
    queued_until: VecDeque<u64>,
    /// Words that the libraries keep in the kernel, across programs.
    system: [u32; 32],
}

fn slot_address(slot: u32) -> u32 {
    layout::SIF_RING + slot % SLOTS * SLOT_BYTES
}

fn physical(address: u32) -> u32 {
    if address >> 28 == 7 { address & 0x3fff | 1 << 31 } else { address & 0x0fff_ffff }
}

impl Sif {
    /// How many transfers are not finished.
    fn pending(&self, guest: &mut Guest) -> u32 {
        if guest.io(SIF1) & STARTED == 0 {
            return 0;
        }
        let slot = guest.io(SIF1 + TADR).wrapping_sub(physical(layout::SIF_RING)) / SLOT_BYTES;
        (self.end % SLOTS + SLOTS - slot % SLOTS) % SLOTS
    }

    /// `SifSetDma`. Returns the transfer's id, or 0 when the ring has no room.
    pub fn send(&mut self, guest: &mut Guest, list: u32, count: u32) -> Answer {
        // The console looks at the count only after the first transfer.
        let count = count.max(1);
        if count >= SLOTS - self.pending(guest) {
            return Some(0);
        }
        let first = slot_address(self.end);
        for index in 0..count {
            let [from, to, bytes, attributes] = guest.words(list.wrapping_add(index * 16));
            let quadwords = bytes.div_ceil(16) & 0xffff;
            let flags = u32::from(attributes & INTERRUPT_IOP != 0) << 30
                | u32::from(attributes & END_OF_TRANSFER != 0) << 31;
            let slot = [
                [CNT | 1, 0, 0, 0],
                [to & 0xff_ffff | flags, quadwords * 4, 0, 0],
                [REF | quadwords, physical(from), 0, 0],
                [NEXT, physical(slot_address(self.end + 1)), 0, 0],
            ];
            guest.set_words(slot_address(self.end), slot.as_flattened());
            self.end = (self.end + 1) % SLOTS;
            self.latest = self.latest % 0x7fff_ffff + 1;
            self.queued_until.push_front(guest.core.cycle + SEND_CYCLES + QUEUED_CYCLES);
        }
        self.queued_until.truncate(SLOTS as usize);
        guest.set_words(slot_address(self.end), &[END, 0]);
        // A running channel finds the new tags where its `end` tag was.
        if guest.io(SIF1) & STARTED == 0 {
            guest.set_io(SIF1 + QWC, 0);
            guest.set_io(SIF1 + TADR, physical(first));
            guest.set_io(SIF1, CHAIN);
        }
        guest.core.cycle += SEND_CYCLES;
        Some(self.latest)
    }

    /// Stops both channels and forgets the libraries' words, so the next program opens the link anew.
    pub fn close(&mut self, guest: &mut Guest) {
        stop_receiving(guest);
        guest.set_io(SIF1, 0);
        *self = Self::default();
    }

    /// `SifDmaStat`: positive while queued, 0 in progress, -1 when done.
    pub fn status(&self, guest: &mut Guest, id: u32) -> Answer {
        let later = self.latest.wrapping_sub(id);
        let ahead = self.pending(guest).checked_sub(1).and_then(|rest| rest.checked_sub(later));
        let queued =
            self.queued_until.get(later as usize).is_some_and(|&end| guest.core.cycle < end);
        ahead.max(queued.then_some(1))
    }

    pub fn register(&self, guest: &mut Guest, number: u32) -> Answer {
        Some(match number {
            1..=4 => guest.io(REGISTERS + (number - 1) * 16),
            _ => self.system.get((number ^ 1 << 31) as usize).copied().unwrap_or(0),
        })
    }

    pub fn set_register(&mut self, guest: &mut Guest, number: u32, value: u32) -> Answer {
        match number {
            1..=4 => guest.set_io(REGISTERS + (number - 1) * 16, value),
            _ => *self.system.get_mut((number ^ 1 << 31) as usize)? = value,
        }
        self.register(guest, number)
    }
}

/// `SifSetDChain`.
pub(super) fn start_receiving(guest: &mut Guest) -> Answer {
    stop_receiving(guest);
    guest.set_io(SIF0, CHAIN);
    Some(guest.io(SIF0))
}

/// `SifStopDma`.
pub(super) fn stop_receiving(guest: &mut Guest) -> Answer {
    guest.set_io(SIF0, 0);
    guest.set_io(SIF0 + QWC, 0);
    Some(0)
}

/// `Interrupt2Iop`.
pub(super) fn interrupt_iop(guest: &mut Guest, cause: u32) -> Answer {
    guest.set_io(MAIN_TO_SUB_FLAG, 1u32.checked_shl(cause)?);
    guest.set_io(CONTROL, RAISE_SBUS);
    Some(cause)
}
