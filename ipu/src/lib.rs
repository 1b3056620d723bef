//! The PlayStation 2's MPEG-2 macroblock decoder.
//!
//! The IPU decodes codes, blocks and colours; headers and motion compensation are the EE's. It
//! sits between two FIFOs of eight quadwords, and every command can wait on either at any point.
//! The registers are as ps2tek has them, the results as ps2sdk's libmpeg reads them, and the
//! decoding is ISO/IEC 13818-2's and 11172-2's.
//!
//! Internal to Twinstep: any item here can change in any release.

mod colour;
mod commands;
mod idct;
mod input;
mod macroblock;
mod registers;
mod tables;
mod vlc;

use std::collections::VecDeque;
use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use twinstep_support::Unknowns;

use colour::Thresholds;
use commands::Step;
use input::Input;
use macroblock::{Macroblock, Matrices};
use registers::{Command, Control};

const FIFO_DEPTH: usize = 8;

/// EE cycles, assuming one code, sample or pixel in each bus cycle. None is measured.
mod timing {
    pub const COMMAND: u64 = 8;
    pub const CODE: u64 = 2;
    pub const BLOCK: u64 = 128;
    pub const CONVERSION: u64 = 512;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ipu {
    control: Control,
    command: Command,
    step: Step,
    /// Of the last VDEC or FDEC.
    result: u32,
    input: Input,
    /// The FIFO, and behind it the rest of the macroblock that is on its way in.
    output: VecDeque<u128>,
    /// What has come so far of a table or of a macroblock to convert.
    gathered: Vec<u8>,
    macroblock: Macroblock,
    matrices: Matrices,
    palette: [u16; 16],
    thresholds: Thresholds,
    cycles: u64,
    interrupt: bool,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Ipu {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the quadwords taken. Alternate with `pop_output` until neither moves.
    pub fn push_input(&mut self, data: &[u128]) -> usize {
        let mut taken = 0;
        while let count @ 1.. = self.input.push(&data[taken..]) {
            taken += count;
            self.advance();
        }
        taken
    }

    pub fn wants_input(&self) -> bool {
        self.input.queued() < FIFO_DEPTH
    }

    pub fn has_output(&self) -> bool {
        !self.output.is_empty()
    }

    /// Returns the quadwords given.
    pub fn pop_output(&mut self, out: &mut [u128]) -> usize {
        let mut given = 0;
        while let count @ 1.. = self.output.len().min(out.len() - given) {
            for (slot, quadword) in out[given..].iter_mut().zip(self.output.drain(..count)) {
                *slot = quadword;
            }
            given += count;
            self.advance();
        }
        given
    }

    /// EE cycles of decoding done since the last call.
    pub fn take_cycles(&mut self) -> u64 {
        std::mem::take(&mut self.cycles)
    }

    /// Whether a command has ended since the last call.
    #[inline]
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.interrupt)
    }

    /// The registers, the tables and the output.
    pub fn hash_state(&self, hasher: &mut dyn Hasher) {
        for offset in [0, 0x10, 0x20, 0x30] {
            hasher.write(&self.read(offset).to_le_bytes());
        }
        hasher.write(self.matrices.0.as_flattened().as_flattened());
        hasher.write(bytemuck::bytes_of(&self.palette));
        for quadword in &self.output {
            hasher.write(&quadword.to_le_bytes());
        }
    }
}
