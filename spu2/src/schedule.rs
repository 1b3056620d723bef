//! Running many samples at once, and saying how long that can be put off.
//!
//! Drivers leave unused voices spinning on one silent block. Those are moved in a single step,
//! and when nothing else is going on, so is the whole chip.

use crate::Spu2;
use crate::adpcm::BLOCK_HALFWORDS;
use crate::memory::{HALF_RING, RING, ring};
use crate::mixer::Core;
use crate::voice::{HIGHEST_PITCH, PITCH_BITS, Voice};

/// Samples between looks at which voices are awake.
pub(crate) const BATCH: usize = 256;
/// With fewer samples to make, voices are not worth playing one after another.
const FEW: u32 = 8;
/// How far ahead voices are followed in search of an interrupt address.
const HORIZON: u32 = 128;
/// Samples kept for a caller that never takes them: over 20 seconds.
const MOST_OUTPUT: usize = 1 << 20;

impl Spu2 {
    /// Runs for `samples` of 768 IOP cycles each.
    pub fn run(&mut self, mut samples: u32) {
        while samples > 0 {
            self.notice_writes();
            let most = if self.has_writes_to_notice() { 1 } else { samples };
            let awake = [0, 1].map(|core| self.awake_voices(&self.cores[core]));
            let idle = awake == [0; 2] && self.is_idle();
            let batch = if idle { most } else { most.min(BATCH as u32) };
            if idle {
                self.position =
                    (u32::from(self.position).wrapping_add(batch) % u32::from(RING)) as u16;
                let len = self.output.len().saturating_add(batch as usize);
                self.output.resize(len.min(MOST_OUTPUT), [0; 2]);
            } else {
                if batch >= FEW && self.voices_stand_alone(awake, batch) {
                    self.run_by_voice(awake, batch as usize);
                } else {
                    for _ in 0..batch {
                        let sample = self.tick(awake);
                        self.output.push(sample);
                    }
                }
                self.output.truncate(MOST_OUTPUT);
            }
            for (core, awake) in self.cores.iter_mut().zip(awake) {
                for (index, voice) in core.voices.iter_mut().enumerate() {
                    if awake >> index & 1 == 0 {
                        voice.spin(batch);
                    }
                }
            }
            samples -= batch;
        }
    }

    fn has_writes_to_notice(&self) -> bool {
        self.written || self.cores.iter().any(|core| core.key_requests.any())
    }

    /// What the chip does before every sample, which changes nothing unless software has written.
    ///
    /// Each voice reads its block's header again, even at pitch 0. Stolen keys a paused voice on,
    /// and only then sends it data (PCSX2 0dc3dcd9 and 10fc9a79).
    pub(crate) fn notice_writes(&mut self) {
        if !self.has_writes_to_notice() {
            return;
        }
        self.written = false;
        for core in &mut self.cores {
            core.key_requests.serve(&mut core.voices, &mut self.memory);
            for voice in &mut core.voices {
                voice.cursor.read_header(&self.memory);
                self.memory.touch(voice.cursor.block(), 1);
            }
        }
    }

    /// At least 1: no interrupt and no request for auto-DMA comes in a shorter run, unless the chip
    /// is written to. `None`: none comes at all.
    pub fn samples_until_event(&self) -> Option<u32> {
        let until_turn = |core: usize| {
            let place = self.stream_position(core, self.cores[core].stream.direction);
            u32::from((HALF_RING - place % HALF_RING).div_ceil(self.digital.input_stride(core)))
        };
        let mut soonest = (0..2).filter(|&core| self.streaming(core)).map(until_turn).min();
        let mut offer = |samples: u32| soonest = Some(soonest.map_or(samples, |s| s.min(samples)));
        if !self.memory.is_watched(0, u32::MAX) {
            return soonest;
        }
        let reads_fast = |core: usize| {
            self.digital.bypasses(core)
                && self.memory.is_watched(ring::INPUT[core], 2 * u32::from(RING))
        };
        if self.has_writes_to_notice() || (0..2).any(reads_fast) {
            return Some(1);
        }
        for watch in self.memory.watches.iter().filter(|watch| watch.covers(0, ring::END)) {
            offer(watch.address.wrapping_sub(self.position.into()) % u32::from(RING) + 1);
        }
        for core in &self.cores {
            let (start, len) = core.reverb.area();
            if core.attr.reverb() && self.memory.is_watched(start, len) {
                offer(1);
            }
            let awake = self.awake_voices(core);
            for (index, voice) in core.voices.iter().enumerate() {
                if awake >> index & 1 != 0 {
                    offer(self.samples_until_watched(voice, core.modulated >> index & 1 != 0));
                }
            }
        }
        soonest
    }

    /// Whether, for the next `samples`, no voice depends on another, on the noise, or on memory that
    /// the chip writes.
    fn voices_stand_alone(&self, awake: [u32; 2], samples: u32) -> bool {
        self.cores.iter().zip(awake).all(|(core, awake)| {
            let reads_own_data = |(index, voice): (usize, &Voice)| {
                let reach = ((voice.plain_step() * samples) >> PITCH_BITS) + 1;
                let mut blocks = voice.cursor.ahead(&self.memory, reach);
                awake >> index & 1 == 0
                    || blocks
                        .all(|(block, ..)| !self.is_written_by_chip(block + BLOCK_HALFWORDS - 1))
            };
            core.noisy == 0
                && core.modulated & awake & !1 == 0
                && core.voices.iter().enumerate().all(reads_own_data)
        })
    }

    /// A bit for each voice that has to be run sample by sample.
    fn awake_voices(&self, core: &Core) -> u32 {
        let is_asleep = |voice: &Voice, modulated: bool| {
            let block = voice.cursor.block();
            voice.is_at_rest()
                && (voice.pitch == 0
                    || !modulated
                        && voice.cursor.is_spinning(&self.memory)
                        && !self.memory.is_watched(block, BLOCK_HALFWORDS)
                        && !self.is_written_by_chip(block))
        };
        (core.voices.iter().enumerate())
            .filter(|&(index, voice)| !is_asleep(voice, core.modulated >> index & 1 != 0))
            .fold(0, |awake, (index, _)| awake | 1 << index)
    }

    /// With no voice awake, a sample changes nothing but the place in the rings.
    fn is_idle(&self) -> bool {
        self.memory.silent_for > RING
            && !self.memory.is_watched(0, ring::END)
            && self.cores.iter().enumerate().all(|(index, core)| {
                !self.streaming(index)
                    && !core.reverb_runs()
                    && core.noisy == 0
                    && !core.master_volume.iter().any(|volume| volume.moving)
            })
    }

    fn is_written_by_chip(&self, address: u32) -> bool {
        address < ring::END
            || self.cores.iter().any(|core| {
                let (start, len) = core.reverb.area();
                core.attr.reverb() && address.wrapping_sub(start) < len
            })
    }

    /// A lower bound on when `voice` reads an interrupt address.
    fn samples_until_watched(&self, voice: &Voice, modulated: bool) -> u32 {
        let step = if modulated { HIGHEST_PITCH } else { voice.plain_step() };
        if step == 0 {
            return HORIZON;
        }
        let reach = ((step * HORIZON) >> PITCH_BITS) + 1;
        let (mut cursor, mut clear) = (voice.cursor, 0);
        while clear < reach && !self.is_written_by_chip(cursor.block()) {
            cursor.enter(&self.memory);
            let is_watched = |count| {
                let (start, len) = cursor.reads(count);
                self.memory.is_watched(start, len)
            };
            let left = cursor.left_in_block();
            if is_watched(left) {
                clear += (1..left).take_while(|&count| !is_watched(count)).count() as u32;
                break;
            }
            cursor.pass(left);
            clear += left;
        }
        let distance = ((clear + 1) << PITCH_BITS).saturating_sub(voice.fraction.into());
        distance.div_ceil(step).clamp(1, HORIZON)
    }
}
