//! The PlayStation 2's sound processor: two cores of 24 voices that share 2 MB of memory.
//!
//! Each core is close to a PlayStation's SPU, for which psx-spx is the evidence. The register map
//! and what drivers wait for come from ps2sdk's libsd, and streaming from ps2tek. Core 0's output
//! is an input of core 1, whose output is the console's.
//!
//! The chip is run late, in batches, and the result never depends on how time is cut up.
//!
//! Internal to Twinstep: any item here can change in any release.

mod adpcm;
mod digital;
mod envelope;
mod interpolation;
mod keys;
mod memory;
mod mixer;
mod power_on;
mod registers;
mod reverb;
mod schedule;
mod stream;
#[cfg(test)]
mod tests;
mod transfer;
mod voice;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use twinstep_support::Unknowns;

use digital::Digital;
use memory::Memory;
use mixer::Core;

pub const SAMPLE_RATE: u32 = 48_000;

/// IOP cycles in one sample.
pub const CYCLES_PER_SAMPLE: u64 = 768;

/// Left and right.
type Stereo = [i16; 2];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spu2 {
    memory: Memory,
    cores: [Core; 2],
    digital: Digital,
    /// The place in the 512-sample capture and input rings.
    position: u16,
    /// Software has written a register or sound memory since the last sample.
    written: bool,
    #[serde(skip)]
    output: Vec<Stereo>,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Spu2 {
    /// Whether the IOP's interrupt 9 has been raised since the last call.
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.memory.interrupt)
    }

    /// The sound made since the last call, at 48 kHz.
    pub fn take_samples(&mut self) -> Vec<[i16; 2]> {
        std::mem::take(&mut self.output)
    }

    /// Sound memory and every register.
    pub fn hash_state(&self, hasher: &mut dyn Hasher) {
        hasher.write(self.memory.bytes());
        for offset in (0..registers::SIZE).step_by(2) {
            hasher.write(&self.peek(offset).unwrap_or(0).to_le_bytes());
        }
    }
}

fn saturate(value: i32) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// Volumes are fractions of 0x8000.
fn scale(sample: i16, volume: i16) -> i32 {
    (i32::from(sample) * i32::from(volume)) >> 15
}
