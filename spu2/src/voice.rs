//! One of the 48 voices, and the noise that can stand in for its samples.

use serde::{Deserialize, Serialize};

use crate::adpcm::Cursor;
use crate::envelope::{Envelope, Volume};
use crate::interpolation::interpolate;
use crate::memory::Memory;
use crate::schedule::BATCH;
use crate::{saturate, scale};

/// A pitch of 1 << 12 takes one sample of memory for each sample of output.
pub(crate) const PITCH_BITS: u32 = 12;
pub(crate) const HIGHEST_PITCH: u32 = 0x4000;
/// Decoded samples that a voice holds. It plays the oldest, so NAX, ENDX and the interrupt run this
/// far ahead of the sound: on a console, a voice started at pitch 0 gets to SSA + 5 (PCSX2 10fc9a79).
const QUEUE: usize = 16;
const FRACTION_MASK: u64 = (1 << PITCH_BITS) - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Voice {
    pub volume: [Volume; 2],
    pub pitch: u16,
    pub envelope: Envelope,
    /// SSA.
    pub start: u32,
    pub cursor: Cursor,
    /// Its bit of ENDX.
    pub ended: bool,
    /// OUTX: the last sample, after the envelope and before the volumes.
    pub output: i16,
    pub fraction: u16,
    /// The oldest first. The interpolator takes the first four, and the ADPCM predictor the last two.
    queue: [i16; QUEUE],
}

impl Voice {
    pub fn key_on(&mut self, memory: &mut Memory) {
        self.cursor.restart(self.start);
        self.envelope.key_on();
        self.ended = false;
        self.fraction = 0;
        self.queue = [0; QUEUE];
        for _ in 0..QUEUE {
            self.take(memory, 1);
        }
    }

    #[inline]
    pub fn plain_step(&self) -> u32 {
        u32::from(self.pitch).min(HIGHEST_PITCH)
    }

    /// Makes one sample. `modulator` is the output of the voice before, where PMON asks for it.
    #[inline]
    pub fn tick(&mut self, memory: &mut Memory, modulator: Option<i16>, noise: Option<i16>) {
        let step = match modulator {
            None => self.plain_step(),
            // The multiplier takes the pitch as signed, and keeps 16 bits.
            Some(factor) => {
                let step = (i32::from(self.pitch as i16) * (i32::from(factor) + 0x8000)) >> 15;
                u32::from(step as u16).min(HIGHEST_PITCH)
            }
        };
        self.output = 0;
        if !self.envelope.is_off() {
            let sample = noise.unwrap_or_else(|| {
                interpolate(oldest_four(&self.queue), (self.fraction >> 4) as u8)
            });
            self.output = saturate(scale(sample, self.envelope.level.value));
            self.envelope.tick();
        }
        self.volume[0].tick();
        self.volume[1].tick();
        let mut count = self.advance_fraction(step.into()) as u32;
        while count > 0 {
            count -= self.take(memory, count);
        }
    }

    /// As [`Self::tick`] with no modulator or noise, for as many of `out` as the voice is sure to
    /// sound for. Returns how many those were. Its volumes must be still.
    pub fn play(&mut self, memory: &mut Memory, out: &mut [i16]) -> usize {
        let (step, start) = (self.plain_step(), u32::from(self.fraction) & FRACTION_MASK as u32);
        let taken_in = |ticks: usize| (start + step * ticks as u32) >> PITCH_BITS;
        let (mut ticks, mut clear) = (out.len().min(BATCH), 0);
        for (_, left, silences) in self.cursor.ahead(memory, taken_in(ticks)) {
            clear += left;
            if silences {
                ticks = ticks.min((((clear << PITCH_BITS) - 1 - start) / step) as usize);
                break;
            }
        }
        let ticks = self.envelope.run(&mut out[..ticks]);
        if ticks == 0 {
            return 0;
        }

        // The oldest first.
        let mut samples = [0; QUEUE + BATCH * (HIGHEST_PITCH >> PITCH_BITS) as usize];
        let (mut filled, needed) = (QUEUE, QUEUE + taken_in(ticks) as usize);
        samples[..QUEUE].copy_from_slice(&self.queue);
        while filled < needed {
            self.cursor.enter(memory);
            let count = (needed - filled).min(self.cursor.left_in_block() as usize);
            self.cursor.decode_many(memory, &mut samples[filled - 2..filled + count]);
            let (first, len) = self.cursor.reads(count as u32);
            memory.touch(first, len);
            self.ended |= self.cursor.pass(count as u32).is_some();
            filled += count;
        }
        let queue_at = |position: u32| &samples[(position >> PITCH_BITS) as usize..];
        let mut position = start;
        for level in &mut out[..ticks] {
            let sample = interpolate(oldest_four(queue_at(position)), (position >> 4) as u8);
            *level = saturate(scale(sample, *level));
            position = position.wrapping_add(step);
        }
        self.queue.copy_from_slice(&queue_at(position)[..QUEUE]);
        self.output = out[ticks - 1];
        self.fraction = position as u16 & FRACTION_MASK as u16;
        ticks
    }

    /// Does `samples` ticks of a voice at rest that is not modulated.
    pub fn coast(&mut self, memory: &mut Memory, samples: usize) {
        let mut count = self.advance_fraction(u64::from(self.plain_step()) * samples as u64) as u32;
        while count > 0 {
            count -= self.take(memory, count);
        }
    }

    /// Whether nothing of it changes but its place in memory.
    pub fn is_at_rest(&self) -> bool {
        self.envelope.is_off() && self.output == 0 && !self.volume.iter().any(|v| v.moving)
    }

    /// Does `samples` ticks of a voice at rest that is stopped or spins on one block.
    pub fn spin(&mut self, samples: u32) {
        let count = self.advance_fraction(u64::from(self.plain_step()) * u64::from(samples));
        self.ended |= self.cursor.spin(count);
    }

    /// Returns the whole samples passed.
    #[inline]
    fn advance_fraction(&mut self, distance: u64) -> u64 {
        let position = (u64::from(self.fraction) & FRACTION_MASK) + distance;
        self.fraction = (position & FRACTION_MASK) as u16;
        position >> PITCH_BITS
    }

    /// Takes some of `wanted` samples from memory. A voice never stops reading, so a silent one
    /// still sets ENDX and raises interrupts; it only skips the decoding.
    #[inline]
    fn take(&mut self, memory: &mut Memory, wanted: u32) -> u32 {
        self.cursor.enter(memory);
        let count = if self.envelope.is_off() {
            wanted.min(self.cursor.left_in_block())
        } else {
            let [.., older, newer] = self.queue;
            self.queue.copy_within(1.., 0);
            self.queue[QUEUE - 1] = self.cursor.decode(memory, [newer, older]);
            1
        };
        if memory.watches[0].enabled || memory.watches[1].enabled {
            let (start, len) = self.cursor.reads(count);
            memory.touch(start, len);
        }
        if let Some(end) = self.cursor.pass(count) {
            self.ended = true;
            if !end.repeats() {
                self.envelope.silence();
            }
        }
        count
    }
}

/// In the interpolator's order, which is the newest of them first.
#[inline]
fn oldest_four(queue: &[i16]) -> [i16; 4] {
    let [d, c, b, a] = *queue.first_chunk().unwrap_or(&[0; 4]);
    [a, b, c, d]
}

/// A core's noise source: a shift register with a programmable clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Noise {
    level: u16,
    timer: i32,
}

impl Noise {
    /// `clock` is four bits of shift and two of step.
    pub fn tick(&mut self, clock: u8) -> i16 {
        self.timer = self.timer.saturating_sub(4 + i32::from(clock & 3));
        if self.timer < 0 {
            let parity = (self.level & 0x9c00).count_ones() as u16 & 1;
            self.level = self.level << 1 | parity ^ 1;
            let period = 0x2_0000 >> (clock >> 2);
            self.timer += period;
            if self.timer < 0 {
                self.timer += period;
            }
        }
        self.level as i16
    }
}
