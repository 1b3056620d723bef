//! Transfers from memory to a device: normal, interleaved and source chain, with the MFIFO's and
//! the stall control's drain side.

use super::registers::{Mode, Tag, tag_id};
use super::{DMA_SLICE, Dmac, Id, Store};

/// A device that a channel feeds.
pub trait Sink {
    /// Returns how many quadwords it took.
    fn take(&mut self, data: &[u128]) -> usize;

    /// For a device that takes whole slices: `rest_of_slice` quadwords finish one that has begun.
    fn take_slices(&mut self, data: &[u128], _rest_of_slice: usize) -> usize {
        self.take(data)
    }

    /// Whether the device asks for more. The next tag is not read until it does.
    fn asks(&self) -> bool {
        true
    }

    /// Takes a tag (`CHCR.TTE`), if it has room. Most devices never see tags.
    fn take_tag(&mut self, _tag: u128) -> bool {
        true
    }
}

impl Dmac {
    /// Runs a channel until it ends, must wait or reaches `until`. Returns whether anything moved.
    #[inline(always)]
    pub fn feed(
        &mut self,
        id: Id,
        store: &mut impl Store,
        sink: &mut impl Sink,
        until: u64,
    ) -> bool {
        self.running(id) && self.run_source(id, store, sink, until)
    }

    #[inline(never)]
    fn run_source(
        &mut self,
        id: Id,
        store: &mut impl Store,
        sink: &mut impl Sink,
        until: u64,
    ) -> bool {
        let (mut moved, ring) = (false, self.drains_ring(id));
        while self.running(id) {
            if ring {
                self.watch_ring(id);
            }
            let channel = &self.channels[id as usize];
            if channel.qwc == 0 && channel.last {
                self.complete(id);
            } else if channel.clock >= until {
                break;
            } else if channel.qwc == 0 {
                if !(sink.asks() && self.follow_tag(id, store, sink)) {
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
            && channel.burst == 0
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

    /// Raises D_STAT.MEIS, once, when the drain has read all that the ring was given.
    fn watch_ring(&mut self, id: Id) {
        let channel = &self.channels[id as usize];
        // TADR stays at an `end` tag, so there it is MADR that catches up (DobieStation, tested on
        // a console).
        let reads_data = (channel.qwc != 0 || channel.last) && !channel.chcr.refers();
        let place = if reads_data { channel.madr } else { channel.tadr };
        let empty = self.ring_holds(place) == 0 && !self.running(Id::FromSpr);
        if !std::mem::replace(&mut self.ring_empty_raised, empty) && empty {
            self.stat.set_ring_empty(true);
        }
    }

    /// Notes whether the channel has run dry, and returns whether that is news.
    fn starve(&mut self, id: Id, starved: bool) -> bool {
        !std::mem::replace(&mut self.channels[id as usize].starved, starved) && starved
    }

    fn feed_data(
        &mut self,
        id: Id,
        store: &mut impl Store,
        sink: &mut impl Sink,
        until: u64,
    ) -> bool {
        let channel = &self.channels[id as usize];
        let (chcr, madr) = (channel.chcr, channel.madr);
        let rest_of_slice = (DMA_SLICE - channel.burst as usize % DMA_SLICE) % DMA_SLICE;
        let in_ring = self.drains_ring(id) && !chcr.refers();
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
        let data = &data[..count.min(data.len())];
        let taken = if count == 0 { 0 } else { sink.take_slices(data, rest_of_slice) };
        self.moved(id, taken);
        if in_ring {
            self.channels[id as usize].madr = self.in_ring(self.channels[id as usize].madr);
        }
        // The next tag of a `cnt` lies where its data ends, and TADR gets there along with MADR.
        let channel = &mut self.channels[id as usize];
        if chcr.mode() == Mode::Chain && chcr.tag_id() == tag_id::CNT {
            channel.tadr = channel.madr;
        }
        taken != 0
    }

    fn follow_tag(&mut self, id: Id, store: &mut impl Store, sink: &mut impl Sink) -> bool {
        let ring = self.drains_ring(id);
        let mut at = self.channels[id as usize].tadr;
        if ring {
            at = self.in_ring(at);
            let empty = self.ring_holds(at) == 0;
            self.starve(id, empty);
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
        let jump = wrap(target);
        let has_stack = matches!(id, Id::Vif0 | Id::Vif1 | Id::Gif);

        let channel = &mut self.channels[id as usize];
        let depth = channel.chcr.stack_depth();
        let (madr, tadr, ends) = match channel.chcr.tag_id() {
            tag_id::REFE => (target, after_tag, true),
            tag_id::CNT => (after_tag, after_tag, false),
            tag_id::NEXT => (after_tag, jump, false),
            tag_id::REF | tag_id::REFS => (target, after_tag, false),
            tag_id::CALL if has_stack && depth < 2 => {
                channel.asr[usize::from(depth)] = after_data;
                channel.chcr.set_stack_depth(depth + 1);
                (after_tag, jump, false)
            }
            tag_id::RET if has_stack && depth > 0 => {
                channel.chcr.set_stack_depth(depth - 1);
                (after_tag, channel.asr[usize::from(depth.min(2)) - 1], false)
            }
            // `end`, a `ret` with nowhere to go, or a `call` with no room on the stack.
            _ => (after_tag, at, true),
        };
        (channel.madr, channel.tadr) = (madr, tadr);
        channel.last |= ends;
        true
    }
}
