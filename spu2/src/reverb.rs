//! A core's reverb: reflections, combs and two all-pass filters over a ring in sound memory.
//!
//! It works at 24 kHz, on the left in one sample and on the right in the next.

use serde::{Deserialize, Serialize};

use crate::memory::{ADDRESS_MASK, Memory};
use crate::{Stereo, saturate, scale};

/// Places in `offsets`, which is in register order. From `SAME` on, right follows left.
mod offset {
    pub const ALL_PASS_DELAY: [usize; 2] = [0, 1];
    pub const SAME: usize = 2;
    pub const COMB: [usize; 4] = [4, 6, 12, 14];
    pub const SAME_SOURCE: usize = 8;
    pub const CROSS: usize = 10;
    pub const CROSS_SOURCE: usize = 16;
    pub const ALL_PASS: [usize; 2] = [18, 20];
}

/// Places in `gains`, which is in register order.
mod gain {
    pub const IIR: usize = 0;
    pub const COMB: usize = 1;
    pub const WALL: usize = 5;
    pub const ALL_PASS: usize = 6;
    pub const INPUT: usize = 8;
}

/// The even taps of the 39-tap half-band filter that changes the rate each way. Of the odd taps
/// only the middle one is not zero: it is one half.
const HALF_BAND: [i16; 20] = [
    -1, 2, -10, 35, -103, 266, -616, 1332, -2960, 10246, 10246, -2960, 1332, -616, 266, -103, 35,
    -10, 2, -1,
];
const MIDDLE: usize = 9;

/// Samples at 24 kHz, the newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct History([i16; 20]);

impl History {
    fn push(&mut self, sample: i16) {
        self.0.copy_within(..19, 1);
        self.0[0] = sample;
    }

    fn filter(&self) -> i32 {
        self.0.iter().zip(HALF_BAND).map(|(&sample, tap)| i32::from(sample) * i32::from(tap)).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reverb {
    /// ESA.
    pub start: u32,
    /// EEA: the top four bits of the last address.
    pub end_page: u8,
    pub offsets: [u32; 22],
    pub gains: [i16; 10],
    pub cursor: u32,
    /// By side: the input in that side's own samples, and in the other's.
    input: [[History; 2]; 2],
    output: [History; 2],
}

/// Most offsets reach less than once round the ring, and need no division.
#[inline]
fn wrap(place: u32, len: u32) -> u32 {
    match place.wrapping_sub(len) {
        once if once < len => once,
        _ => (place as i32).rem_euclid(len as i32) as u32,
    }
}

impl Reverb {
    /// The work area's first address and its length, which is 0 if it ends before it starts.
    pub fn area(&self) -> (u32, u32) {
        let start = self.start & ADDRESS_MASK;
        (start, ((u32::from(self.end_page & 15) + 1) << 16).saturating_sub(start))
    }

    /// When not `enabled`, it goes on reading its ring but writes nothing.
    pub fn tick(
        &mut self,
        memory: &mut Memory,
        input: Stereo,
        side: usize,
        enabled: bool,
    ) -> Stereo {
        let other = side ^ 1;
        self.input[side][0].push(input[side]);
        self.input[other][1].push(input[other]);
        let [own, between] = &self.input[side];
        let sample = saturate(((own.filter() >> 1) + (i32::from(between.0[MIDDLE]) << 13)) >> 14);
        let sample = self.reverberate(memory, sample, side, enabled);
        self.output[side].push(sample);
        let mut output = [0; 2];
        output[side] = saturate(self.output[side].filter() >> 14);
        output[other] = self.output[other].0[MIDDLE];
        output
    }

    fn reverberate(&mut self, memory: &mut Memory, input: i16, side: usize, enabled: bool) -> i16 {
        let (start, len) = self.area();
        if len == 0 {
            return 0;
        }
        let (offsets, gains, cursor) = (&self.offsets, &self.gains, self.cursor);
        let address = |offset: u32| {
            let place = cursor.wrapping_add(offset);
            start + if place < len { place } else { wrap(place, len) }
        };
        let read = |memory: &mut Memory, offset| {
            let at = address(offset);
            (if enabled { memory.read(at) } else { memory.peek(at) }) as i16
        };

        if enabled {
            let input = scale(input, gains[gain::INPUT + side]);
            for (to, from) in [
                (offset::SAME + side, offset::SAME_SOURCE + side),
                (offset::CROSS + side, offset::CROSS_SOURCE + (side ^ 1)),
            ] {
                let wall = scale(read(memory, offsets[from]), gains[gain::WALL]);
                let last = i32::from(read(memory, offsets[to].wrapping_sub(1)));
                let change = i32::from(saturate(input + wall)) - last;
                let value = ((change * i32::from(gains[gain::IIR])) >> 15) + last;
                // A gain of -1 negates the whole sum.
                let value = if gains[gain::IIR] == i16::MIN { -value } else { value };
                memory.write(address(offsets[to]), saturate(value) as u16);
            }
        }
        let comb = |(i, at): (usize, &usize)| {
            scale(read(memory, offsets[at + side]), gains[gain::COMB + i])
        };
        let mut sample = saturate(offset::COMB.iter().enumerate().map(comb).sum());
        for stage in 0..2 {
            let (at, gain) =
                (offsets[offset::ALL_PASS[stage] + side], gains[gain::ALL_PASS + stage]);
            let delayed = read(memory, at.wrapping_sub(offsets[offset::ALL_PASS_DELAY[stage]]));
            let stored = saturate(i32::from(sample) - scale(delayed, gain));
            if enabled {
                memory.write(address(at), stored as u16);
            }
            sample = saturate(scale(stored, gain) + i32::from(delayed));
        }
        if side == 1 {
            self.cursor = if cursor < len - 1 { cursor + 1 } else { 0 };
        }
        sample
    }
}
