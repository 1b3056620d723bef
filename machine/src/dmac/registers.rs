//! The DMAC's registers and tags.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use super::{Dmac, Id, SCRATCHPAD_BIT, WRAPPED_COUNT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    Normal,
    Chain,
    Interleave,
}

/// Tag IDs of a source chain. In a destination chain, 0 is `cnts`, 1 `cnt` and 7 `end`.
pub(super) mod tag_id {
    pub const REFE: u8 = 0;
    pub const CNT: u8 = 1;
    pub const NEXT: u8 = 2;
    pub const REF: u8 = 3;
    pub const REFS: u8 = 4;
    pub const CALL: u8 = 5;
    pub const RET: u8 = 6;
    pub const END: u8 = 7;
    pub const CNTS: u8 = 0;
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Chcr(pub u32): Debug {
        pub from_memory: bool @ 0,
        mode_bits: u8 @ 2..=3,
        pub stack_depth: u8 @ 4..=5,
        pub tag_transfer: bool @ 6,
        pub tag_interrupt_enabled: bool @ 7,
        pub started: bool @ 8,
        pub tag: u16 @ 16..=31,
        pub tag_id: u8 @ 28..=30,
        pub tag_interrupt: bool @ 31,
    }
}

impl Chcr {
    pub(super) fn mode(self) -> Mode {
        match self.mode_bits() {
            0 => Mode::Normal,
            2 => Mode::Interleave,
            _ => Mode::Chain,
        }
    }

    /// Whether the data of the last source tag lies elsewhere, and not after it.
    pub(super) fn refers(self) -> bool {
        matches!(self.tag_id(), tag_id::REFE | tag_id::REF | tag_id::REFS)
    }

    pub(super) fn interrupted_by_tag(self) -> bool {
        self.tag_interrupt_enabled() && self.tag_interrupt()
    }
}

bitfield! {
    #[derive(Clone, Copy)]
    pub(super) struct Tag(pub u64) {
        pub quadwords: u16 @ 0..=15,
        pub upper: u16 @ 16..=31,
        pub priority_control: u8 @ 26..=27,
        pub address: u32 @ 32..=63,
    }
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Control(pub u32): Debug {
        pub enabled: bool @ 0,
        ring_drain_bits: u8 @ 2..=3,
        stall_source_bits: u8 @ 4..=5,
        stall_drain_bits: u8 @ 6..=7,
    }
}

impl Control {
    pub(super) fn ring_drain(self) -> Option<Id> {
        [None, None, Some(Id::Vif1), Some(Id::Gif)][usize::from(self.ring_drain_bits())]
    }

    pub(super) fn stall_source(self) -> Option<Id> {
        [None, Some(Id::Sif0), Some(Id::FromSpr), Some(Id::FromIpu)]
            [usize::from(self.stall_source_bits())]
    }

    pub(super) fn stall_drain(self) -> Option<Id> {
        [None, Some(Id::Vif1), Some(Id::Gif), Some(Id::Sif1)][usize::from(self.stall_drain_bits())]
    }
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Stat(pub u32): Debug {
        pub causes: u16 @ 0..=15,
        pub stalled: bool @ 13,
        pub ring_empty: bool @ 14,
        pub masks: u16 @ 16..=31,
    }
}

fn channel_at(address: u32) -> Option<Id> {
    Some(match address >> 8 & 0xff {
        0x80 => Id::Vif0,
        0x90 => Id::Vif1,
        0xa0 => Id::Gif,
        0xb0 => Id::FromIpu,
        0xb4 => Id::ToIpu,
        0xc0 => Id::Sif0,
        0xc4 => Id::Sif1,
        0xc8 => Id::Sif2,
        0xd0 => Id::FromSpr,
        0xd4 => Id::ToSpr,
        _ => return None,
    })
}

/// The channel that has an address or its count at `address`.
pub fn parameter_at(address: u32) -> Option<Id> {
    channel_at(address).filter(|_| matches!(address & 0xff, 0x10..=0x50 | 0x80))
}

/// Whether `address` is D_STAT. Burnout 2 and Midway's games use it at the second address.
pub fn is_stat(address: u32) -> bool {
    matches!(address & 0xffff, 0xe010 | 0xe100)
}

impl Dmac {
    #[inline]
    pub fn read(&self, address: u32) -> Option<u32> {
        if let Some(id) = channel_at(address) {
            let channel = &self.channels[id as usize];
            return Some(match address & 0xff {
                0x00 => channel.chcr.0,
                0x10 => channel.madr,
                0x20 => channel.qwc & 0xffff,
                0x30 => channel.tadr,
                0x40 => channel.asr[0],
                0x50 => channel.asr[1],
                0x80 => channel.sadr,
                // Libraries clear a channel's whole block.
                _ => 0,
            });
        }
        Some(match address & 0xffff {
            0xe000 => self.control.0,
            _ if is_stat(address) => self.stat.0,
            0xe020 => self.pcr,
            0xe030 => self.sqwc,
            0xe040 => self.ring_mask,
            0xe050 => self.ring_base,
            0xe060 => self.stall_address,
            0xf520 | 0xf590 => self.hold,
            _ => return None,
        })
    }

    /// Returns whether there is a register at `address`.
    pub fn write(&mut self, address: u32, value: u32, now: u64) -> bool {
        if let Some(id) = channel_at(address) {
            self.write_channel(id, address & 0xff, value, now);
            return true;
        }
        match address & 0xffff {
            0xe000 => self.control = Control(value & 0x7ff),
            _ if is_stat(address) => {
                self.stat = Stat(self.stat.0 & !(value & 0xffff) ^ value & 0x63ff_0000);
            }
            0xe020 => self.pcr = value & 0x83ff_03ff,
            0xe030 => self.sqwc = value & 0x00ff_00ff,
            0xe040 => self.ring_mask = value & 0x7fff_fff0,
            0xe050 => self.ring_base = value & 0x7fff_fff0,
            0xe060 => self.stall_address = value & 0x7fff_fff0,
            0xf590 => self.hold = value,
            _ => return false,
        }
        self.refresh_running();
        true
    }

    fn write_channel(&mut self, id: Id, offset: u32, value: u32, now: u64) {
        let channel = &mut self.channels[id as usize];
        let address = value & !15;
        match offset {
            // A started transfer can only be stopped, even while the controller is held (Play!).
            // Movie players stop the IPU's input with a constant, and read mode and tag back.
            0x00 if channel.chcr.started() => channel.chcr.set_started(Chcr(value).started()),
            0x00 => self.set_up(id, Chcr(value & 0xffff_01fd), now),
            0x10 if matches!(id, Id::FromSpr | Id::ToSpr) => {
                channel.madr = address & !SCRATCHPAD_BIT;
            }
            0x10 => channel.madr = address,
            0x20 => channel.qwc = value & 0xffff,
            0x30 => channel.tadr = address,
            0x40 => channel.asr[0] = address,
            0x50 => channel.asr[1] = address,
            0x80 => channel.sadr = address & 0x3fff,
            _ => {}
        }
        if offset == 0 {
            self.refresh_running();
        }
    }

    /// A store to the CHCR of a channel that is not started.
    fn set_up(&mut self, id: Id, chcr: Chcr, now: u64) {
        let channel = &mut self.channels[id as usize];
        channel.qwc &= 0xffff;
        // A chain that starts with quadwords left resumes the tag in CHCR.
        let ends = match id {
            Id::Sif0 | Id::FromSpr => chcr.tag_id() == tag_id::END,
            // What comes back from the GS has no tags.
            Id::Vif1 if !chcr.from_memory() => true,
            _ => matches!(chcr.tag_id(), tag_id::REFE | tag_id::END),
        };
        channel.last = chcr.mode() != Mode::Chain
            || id == Id::FromIpu
            || (channel.qwc != 0 && (ends || chcr.interrupted_by_tag()));
        channel.chcr = chcr;
        (channel.burst, channel.starved, channel.clock) = (0, false, now);
        if !chcr.started() {
            return;
        }
        if chcr.mode() == Mode::Normal && channel.qwc == 0 {
            channel.qwc = WRAPPED_COUNT;
        }
        // The drain must not run ahead on an address that an earlier transfer left.
        if self.control.stall_source() == Some(id) && chcr.mode() != Mode::Chain {
            self.stall_address = channel.madr;
        }
        self.ring_empty_raised &= self.control.ring_drain() != Some(id);
        if id == Id::Sif2 {
            self.unknowns.note("DMA channel SIF2 (PlayStation mode and debugger)");
        }
    }

    /// Takes in a tag that was just read, whichever way the chain runs.
    pub(super) fn load_tag(&mut self, id: Id, tag: Tag) {
        let channel = &mut self.channels[id as usize];
        channel.chcr.set_tag(tag.upper());
        (channel.qwc, channel.burst) = (tag.quadwords().into(), 0);
        channel.last = channel.chcr.interrupted_by_tag();
        channel.clock += super::CYCLES_PER_TAG;
        if tag.priority_control() >= 2 {
            self.pcr = self.pcr & !(1 << 31) | u32::from(tag.priority_control() & 1) << 31;
            self.refresh_running();
        }
    }
}
