//! Transfers from memory to a device: normal, interleaved and source chain, with the MFIFO's and
//! the stall control's drain side.

use super::registers::{Mode, Tag, tag_id};
use super::{Dmac, Id, Store};

/// A device that a channel feeds.
pub trait Sink {
    /// Returns how many quadwords it took.
    fn take(&mut self, data: &[u128]) -> usize;

    /// Takes a tag (`CHCR.TTE`), if it has room. Most devices never see tags.
    fn take_tag(&mut self, _tag: u128) -> bool {
        true
    }
}

impl Dmac {
    /// Runs a channel until it ends, must wait or reaches `until`. Returns whether anything moved.
    #[inline(always)]
    pub fn feed(&mut self, id: Id, store: &impl Store, sink: &mut impl Sink, until: u64) -> bool {
        self.running(id) && self.run_source(id, store, sink, until)
    }

    #[inline(never)]
    fn run_source(&mut self, id: Id, store: &impl Store, sink: &mut impl Sink, until: u64) -> bool {
        let mut moved = false;
        while self.running(id) {
            let channel = &self.channels[id as usize];
            if channel.qwc == 0 && channel.last {
                self.complete(id);
            } else if channel.clock >= until {
                break;
            } else if channel.qwc == 0 {
                if !self.follow_tag(id, store, sink) {
                    break;
                }
            } else if !self.feed_data(id, store, sink, until) {
                break;
            }
            moved = true;
        }
        moved
    }

    /// Whether feeding a sink that takes nothing would change nothing.
    pub fn only_offers_data(&self, id: Id) -> bool {
        let channel = &self.channels[id as usize];
        channel.qwc != 0
            && !channel.starved
            && !self.drains_ring(id)
            && self.control.stall_drain() != Some(id)
    }

    fn drains_ring(&self, id: Id) -> bool {
        self.control.ring_drain() == Some(id)
            && self.channels[id as usize].chcr.mode() == Mode::Chain
    }

    /// Quadwords that the scratchpad channel has put in the ring from `address` on.
    fn ring_holds(&self, address: u32) -> usize {
        let written = self.channels[Id::FromSpr as usize].madr;
        (written.wrapping_sub(address) & self.ring_mask) as usize / 16
    }

    /// Notes whether the channel has run dry, and returns whether that is news.
    fn starve(&mut self, id: Id, starved: bool) -> bool {
        !std::mem::replace(&mut self.channels[id as usize].starved, starved) && starved
    }

    fn feed_data(&mut self, id: Id, store: &impl Store, sink: &mut impl Sink, until: u64) -> bool {
        let channel = &self.channels[id as usize];
        let (chcr, madr) = (channel.chcr, channel.madr);
        let refers = matches!(chcr.tag_id(), tag_id::REFE | tag_id::REF | tag_id::REFS);
        let in_ring = self.drains_ring(id) && !refers;
        let stalls = self.control.stall_drain() == Some(id)
            && (chcr.mode() != Mode::Chain || chcr.tag_id() == tag_id::REFS);
        let mut count = self.allowance(id, until);
        if in_ring {
            count = count.min(self.ring_holds(madr)).min(self.to_ring_end(madr));
        } else if stalls {
            count = count.min(self.stall_address.saturating_sub(madr) as usize / 16);
        }
        if self.starve(id, count == 0) && !in_ring {
            self.stat.set_stalled(true);
        }
        let data = store.quadwords(madr);
        let taken = if count == 0 { 0 } else { sink.take(&data[..count.min(data.len())]) };
        self.moved(id, taken);
        if in_ring {
            self.channels[id as usize].madr = self.in_ring(self.channels[id as usize].madr);
        }
        taken != 0
    }

    fn follow_tag(&mut self, id: Id, store: &impl Store, sink: &mut impl Sink) -> bool {
        let ring = self.drains_ring(id);
        let mut at = self.channels[id as usize].tadr;
        if ring {
            at = self.in_ring(at);
            let empty = self.ring_holds(at) == 0;
            if self.starve(id, empty) {
                self.stat.set_ring_empty(true);
            }
            if empty {
                return false;
            }
        }
        let quadword = store.quadwords(at)[0];
        if self.channels[id as usize].chcr.tag_transfer() && !sink.take_tag(quadword) {
            return false;
        }
        let tag = Tag(quadword as u64);
        self.load_tag(id, tag);
        let wrap = |address: u32| if ring { self.in_ring(address) } else { address };
        let after_tag = wrap(at.wrapping_add(16));
        let after_data = wrap(after_tag.wrapping_add(u32::from(tag.quadwords()) * 16));
        let target = tag.address() & !15;

        let channel = &mut self.channels[id as usize];
        let depth = channel.chcr.stack_depth();
        let (madr, tadr, ends) = match channel.chcr.tag_id() {
            tag_id::REFE => (target, after_tag, true),
            tag_id::CNT => (after_tag, after_data, false),
            tag_id::NEXT => (after_tag, target, false),
            tag_id::REF | tag_id::REFS => (target, after_tag, false),
            tag_id::CALL if depth < 2 => {
                channel.asr[usize::from(depth)] = after_data;
                channel.chcr.set_stack_depth(depth + 1);
                (after_tag, target, false)
            }
            tag_id::RET if depth > 0 => {
                channel.chcr.set_stack_depth(depth - 1);
                (after_tag, channel.asr[usize::from(depth.min(2)) - 1], false)
            }
            // `end`, a `ret` with nowhere to go, or a third `call`.
            _ => (after_tag, at, true),
        };
        (channel.madr, channel.tadr) = (madr, tadr);
        channel.last |= ends;
        true
    }
}
