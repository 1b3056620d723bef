//! The four registers, at offsets from 0x1000_2000.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::colour::Thresholds;
use crate::commands::Step;
use crate::{FIFO_DEPTH, Ipu};

const CMD: u32 = 0x00;
const CTRL: u32 = 0x10;
const BP: u32 = 0x20;
const TOP: u32 = 0x30;

pub(crate) const PICTURE_P: u8 = 2;
pub(crate) const PICTURE_B: u8 = 3;
pub(crate) const PICTURE_D: u8 = 4;

/// The bits of IPU_CTRL that software sets.
const SETTINGS: u32 = 0x07f3_0000;

bitfield! {
    /// IPU_CTRL.
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Control(pub u32): Debug {
        input_count: u8 @ 0..=3,
        output_count: u8 @ 4..=7,
        pub block_pattern: u8 @ 8..=13,
        pub error: bool @ 14,
        pub start_code: bool @ 15,
        pub dc_precision: u8 @ 16..=17,
        pub alternate_scan: bool @ 20,
        pub intra_vlc: bool @ 21,
        pub nonlinear_scale: bool @ 22,
        pub mpeg1: bool @ 23,
        pub picture_type: u8 @ 24..=26,
        reset: bool @ 30,
        busy: bool @ 31,
    }
}

bitfield! {
    /// IPU_CMD as written. Each command has some of these fields.
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Command(pub u32): Debug {
        code: u8 @ 28..=31,
        /// FB: bits to pass over first.
        pub skip: u32 @ 0..=5,
        pub bit_pointer: u8 @ 0..=6,
        pub macroblocks: u16 @ 0..=10,
        pub quantiser: u8 @ 16..=20,
        pub has_dct_type: bool @ 24,
        pub signed: bool @ 25,
        pub dither: bool @ 26,
        pub rgb16: bool @ 27,
        pub field_dct: bool @ 25,
        pub resets_dc: bool @ 26,
        pub intra: bool @ 27,
        pub table: u8 @ 26..=27,
        pub non_intra_matrix: bool @ 27,
        pub transparent: u16 @ 0..=8,
        pub translucent: u16 @ 16..=24,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Bclr,
    Idec,
    Bdec,
    Vdec,
    Fdec,
    Setiq,
    Setvq,
    Csc,
    Pack,
    Setth,
}

impl Command {
    pub fn operation(self) -> Option<Operation> {
        use Operation as O;
        let all = [
            O::Bclr,
            O::Idec,
            O::Bdec,
            O::Vdec,
            O::Fdec,
            O::Setiq,
            O::Setvq,
            O::Csc,
            O::Pack,
            O::Setth,
        ];
        all.get(usize::from(self.code())).copied()
    }
}

impl Ipu {
    /// The 64-bit register at `offset` (0, 0x10, 0x20, 0x30); at +4, its upper half.
    pub fn read(&self, offset: u32) -> u64 {
        let busy = self.step != Step::Idle;
        let with_busy = |value: u32, busy: bool| u64::from(value) | u64::from(busy) << 63;
        let value = match offset & 0x38 {
            CMD if matches!(self.command.operation(), Some(Operation::Vdec | Operation::Fdec)) => {
                with_busy(self.result, busy)
            }
            // Programs look at the stream here before their first FDEC (ps2tek).
            CMD => self.input.peek().into(),
            CTRL => (self.control.with_busy(busy))
                .with_input_count(self.input.queued() as u8)
                .with_output_count(self.output.len().min(FIFO_DEPTH) as u8)
                .0
                .into(),
            BP => self.input.pointer().into(),
            TOP => with_busy(self.input.peek(), busy || self.input.available() < 32),
            _ => 0,
        };
        value >> ((offset & 4) * 8)
    }

    pub fn write(&mut self, offset: u32, value: u32) {
        match offset & 0x3c {
            CMD => self.start(Command(value)),
            CTRL => {
                self.control.0 = self.control.0 & !SETTINGS | value & SETTINGS;
                if Control(value).reset() {
                    self.reset();
                }
            }
            _ => {}
        }
    }

    /// A reset ends a command, with an interrupt even if none was running (Fightbox waits for it).
    /// The matrices and the palette stay.
    fn reset(&mut self) {
        self.interrupt = true;
        self.macroblock.reset_predictors(self.control);
        self.step = Step::Idle;
        self.command = Command::default();
        self.control.0 &= SETTINGS;
        self.thresholds = Thresholds::default();
        self.input.clear(0);
        self.output.clear();
    }
}
