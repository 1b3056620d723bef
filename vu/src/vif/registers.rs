//! The VIF as the EE sees it, at 0x1000_3800 and 0x1000_3c00.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use super::{Phase, Vif};

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Stat(pub u32): Debug {
        pub pipeline: u8 @ 0..=1,
        pub waiting_for_unit: bool @ 2,
        pub waiting_for_gif: bool @ 3,
        pub marked: bool @ 6,
        pub second_buffer: bool @ 7,
        pub stopped: bool @ 8,
        pub broken: bool @ 9,
        pub interrupt_stall: bool @ 10,
        pub interrupted: bool @ 11,
        pub bad_code: bool @ 13,
        pub reversed: bool @ 23,
        pub queued: u8 @ 24..=28,
    }
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Errors(pub u32): Debug {
        pub ignore_interrupt_bit: bool @ 0,
        pub ignore_bad_code: bool @ 2,
    }
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(super) struct Code(pub u32): Debug {
        pub immediate: u16 @ 0..=15,
        pub address: u16 @ 0..=9,
        pub unsigned: bool @ 14,
        pub from_tops: bool @ 15,
        pub masks_path3: bool @ 15,
        pub number: u8 @ 16..=23,
        pub command: u8 @ 24..=30,
        pub format: u8 @ 24..=27,
        pub masked: bool @ 28,
        pub interrupt: bool @ 31,
    }
}

bitfield! {
    struct Fbrst(u32) {
        reset: bool @ 0,
        force_break: bool @ 1,
        stop: bool @ 2,
        cancel_stall: bool @ 3,
    }
}

impl Code {
    /// NUM, where zero means 256.
    pub(super) fn count(self) -> u32 {
        if self.number() == 0 { 256 } else { self.number().into() }
    }
}

impl Stat {
    /// VSS, VFS, VIS, INT, ER0 and ER1.
    const STALL_BITS: u32 = 0x3f00;

    pub(super) fn halted(self) -> bool {
        self.stopped() || self.broken() || self.bad_code()
    }
}

impl Vif {
    /// Whether the FIFO carries data from the GS to memory (`STAT.FDR`).
    pub fn reversed(&self) -> bool {
        self.stat.reversed()
    }

    fn status(&self) -> Stat {
        let words = (self.fifo.len() * 4).saturating_sub(self.word.into());
        let pipeline = match self.phase {
            Phase::Idle if words == 0 => 0,
            Phase::Idle | Phase::Waiting => 2,
            _ if words == 0 => 1,
            _ => 3,
        };
        self.stat.with_pipeline(pipeline).with_queued(self.queued() as u8)
    }

    fn number(&self) -> u32 {
        let left = match self.phase {
            Phase::Unpack(unpack) => unpack.left(),
            Phase::Microprogram { words, .. } => words.div_ceil(2),
            _ => 0,
        };
        // VIF1's counter has a ninth bit (ps2autotests, vif/unpack).
        if self.is_vif1 { left } else { left & 0xff }
    }

    /// What a load gives. `None` if there is no register at `offset`.
    pub fn register(&self, offset: u32) -> Option<u32> {
        let lane = (offset >> 4 & 3) as usize;
        Some(match offset {
            0x00 => self.status().0,
            0x10 => 0,
            0x20 => self.errors.0,
            0x30 => self.mark.into(),
            0x40 => u16::from_le_bytes([self.cycle_length, self.write_length]).into(),
            0x50 => self.mode.into(),
            0x60 => self.number(),
            0x70 => self.mask,
            0x80 => self.code.0,
            0x90 => self.itops.into(),
            0xa0 => self.base.into(),
            0xb0 => self.offset.into(),
            0xc0 => self.tops.into(),
            0xd0 => self.itop.into(),
            0xe0 => self.top.into(),
            0x100..=0x130 => self.row[lane],
            0x140..=0x170 => self.column[lane],
            _ => return None,
        })
    }

    pub fn read(&mut self, offset: u32) -> u32 {
        self.register(offset).unwrap_or_else(|| {
            self.unknowns.note(format!("VIF register {offset:#x}"));
            0
        })
    }

    /// Returns whether the write reset the VIF, which also lifts its PATH3 mask.
    pub fn write(&mut self, offset: u32, value: u32) -> bool {
        match offset {
            0x00 => {
                let reversed = self.is_vif1 && Stat(value).reversed();
                // There is one FIFO for both directions.
                if reversed && !self.reversed() {
                    self.empty_fifo();
                }
                self.stat.set_reversed(reversed);
            }
            0x10 => return self.control(&Fbrst(value)),
            0x20 => self.errors = Errors(value & 7),
            0x30 => {
                self.mark = value as u16;
                self.stat.set_marked(false);
            }
            // The rest are read-only.
            _ => _ = self.read(offset),
        }
        false
    }

    fn empty_fifo(&mut self) {
        self.fifo.clear();
        (self.tags, self.word) = (0, 0);
    }

    fn control(&mut self, fbrst: &Fbrst) -> bool {
        // A reset drops the stream and leaves what commands have set. It overrules the other bits.
        if fbrst.reset() {
            self.empty_fifo();
            (self.phase, self.stat, self.errors) = Default::default();
            self.stop_requested = false;
            return true;
        }
        if fbrst.force_break() {
            self.stat.set_broken(true);
        }
        if fbrst.stop() {
            match self.phase {
                Phase::Idle => self.stat.set_stopped(true),
                _ => self.stop_requested = true,
            }
        }
        if fbrst.cancel_stall() {
            self.stat.0 &= !Stat::STALL_BITS;
            self.stop_requested = false;
        }
        false
    }
}
