//! Transfers from a device to memory: normal, interleaved and destination chain, with the MFIFO's
//! and the stall control's source side.

use super::registers::{Mode, Tag, tag_id};
use super::{Dmac, Id, Store};

/// Quadwords moved at once; memory is only touched for what the device really gave.
const BURST: usize = 64;

/// A device that a channel empties.
pub trait Source {
    /// Fills the start of `out` and returns how many quadwords that was.
    fn give(&mut self, out: &mut [u128]) -> usize;
}

impl<F: FnMut(&mut [u128]) -> usize> Source for F {
    fn give(&mut self, out: &mut [u128]) -> usize {
        self(out)
    }
}

impl Dmac {
    /// Runs a channel until it ends, must wait or reaches `until`. Returns whether anything moved.
    pub fn collect(
        &mut self,
        id: Id,
        store: &mut impl Store,
        source: &mut impl Source,
        until: u64,
    ) -> bool {
        let mut moved = false;
        while self.running(id) {
            let channel = &self.channels[id as usize];
            if channel.qwc == 0 && channel.last {
                self.complete(id);
            } else if channel.clock >= until {
                break;
            } else if channel.qwc == 0 {
                if !self.receive_tag(id, source) {
                    break;
                }
            } else if !self.collect_data(id, store, source, until) {
                break;
            }
            moved = true;
        }
        moved
    }

    fn receive_tag(&mut self, id: Id, source: &mut impl Source) -> bool {
        let mut quadword = [0];
        if source.give(&mut quadword) == 0 {
            return false;
        }
        let tag = Tag(quadword[0] as u64);
        self.load_tag(id, tag);
        let channel = &mut self.channels[id as usize];
        channel.madr = tag.address() & !15;
        channel.last |= channel.chcr.tag_id() == tag_id::END;
        if self.control.stall_source() == Some(id) && channel.chcr.tag_id() == tag_id::CNTS {
            self.stall_address = channel.madr;
        }
        true
    }

    fn collect_data(
        &mut self,
        id: Id,
        store: &mut impl Store,
        source: &mut impl Source,
        until: u64,
    ) -> bool {
        let mut madr = self.channels[id as usize].madr;
        // SOCOM II fills the ring before it names a drain (PCSX2).
        let is_in_ring = self.ring_mask != 0 && self.in_ring(madr) == madr;
        let fills_ring = id == Id::FromSpr && (self.control.ring_drain().is_some() || is_in_ring);
        let mut count = self.allowance(id, until).min(BURST);
        if fills_ring {
            madr = self.in_ring(madr);
            count = count.min(self.to_ring_end(madr));
            self.channels[id as usize].madr = madr;
        }
        let mut buffer = [0; BURST];
        let given = source.give(&mut buffer[..count.min(store.quadwords(madr).len())]);
        if given == 0 {
            return false;
        }
        store.put(madr, &buffer[..given]);
        self.moved(id, given);
        let channel = &self.channels[id as usize];
        let (chcr, madr) = (channel.chcr, channel.madr);
        if fills_ring {
            self.channels[id as usize].madr = self.in_ring(madr);
        }
        if self.control.stall_source() == Some(id)
            && (chcr.mode() != Mode::Chain || chcr.tag_id() == tag_id::CNTS)
        {
            self.stall_address = madr;
        }
        true
    }
}
