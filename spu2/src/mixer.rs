//! A core, and one sample's way through it.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::envelope::Volume;
use crate::keys::KeyRequests;
use crate::memory::{HALF_RING, Memory, RING, ring};
use crate::reverb::Reverb;
use crate::schedule::BATCH;
use crate::stream::Stream;
use crate::transfer::Transfer;
use crate::voice::{Noise, Voice};
use crate::{Spu2, Stereo, saturate, scale};

pub(crate) const VOICES: usize = 24;

bitfield! {
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Attr(pub u16): Debug {
        /// Stop, by hand, DMA in, DMA out.
        pub transfer_mode: u8 @ 4..=5,
        pub interrupt: bool @ 6,
        pub reverb: bool @ 7,
        pub noise_clock: u8 @ 8..=13,
        pub on: bool @ 15,
    }
}

impl Attr {
    pub fn asks_for_dma(self) -> bool {
        self.transfer_mode() >= 2
    }
}

/// The two paths to a core's output: straight, and through the reverb.
pub(crate) const DRY: usize = 0;
pub(crate) const WET: usize = 1;

/// MMIX has four bits for each source. From the top: dry left, dry right, wet left, wet right.
const GATE_VOICES: usize = 8;
const GATE_INPUT: usize = 4;
const GATE_EXTERNAL: usize = 0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Core {
    pub voices: [Voice; VOICES],
    pub attr: Attr,
    /// PMON and NON, a bit for each voice.
    pub modulated: u32,
    pub noisy: u32,
    /// VMIX, by path and side.
    pub sends: [[u32; 2]; 2],
    /// MMIX.
    pub gates: u16,
    /// KON and KOFF as last written.
    pub keys: [u32; 2],
    pub key_requests: KeyRequests,
    /// MVOL, EVOL, AVOL and BVOL.
    pub master_volume: [Volume; 2],
    pub reverb_volume: Stereo,
    pub external_volume: Stereo,
    pub input_volume: Stereo,
    pub reverb: Reverb,
    pub transfer: Transfer,
    pub stream: Stream,
    noise: Noise,
}

/// What a core mixes besides its voices.
struct Sources {
    input: Stereo,
    external: Stereo,
}

/// What a core's voices give in one sample.
#[derive(Clone, Copy)]
struct Voiced {
    /// By path and side.
    sums: [Stereo; 2],
    /// Voices 1 and 3.
    captured: [i16; 2],
}

/// The same, for each sample of a batch.
struct Tracks {
    sums: [[[i32; BATCH]; 2]; 2],
    captured: [[i16; BATCH]; 2],
}

impl Tracks {
    #[inline]
    fn at(&self, index: usize) -> Voiced {
        let stereo =
            |[left, right]: &[[i32; BATCH]; 2]| [saturate(left[index]), saturate(right[index])];
        Voiced {
            sums: [stereo(&self.sums[DRY]), stereo(&self.sums[WET])],
            captured: [self.captured[0][index], self.captured[1][index]],
        }
    }
}

impl Core {
    pub fn reverb_runs(&self) -> bool {
        self.attr.reverb() || self.reverb_volume != [0; 2]
    }

    /// Makes one sample of the voices in `awake`.
    fn mix_voices(&mut self, memory: &mut Memory, mut awake: u32) -> Voiced {
        // The noise is only ever heard through a voice, so it may as well wait for one.
        let noise = if self.noisy == 0 { 0 } else { self.noise.tick(self.attr.noise_clock()) };
        let mut sums = [[0; 2]; 2];
        while awake != 0 {
            let index = awake.trailing_zeros() as usize;
            awake &= awake - 1;
            let has = |mask: u32| mask >> index & 1 != 0;
            let modulator = has(self.modulated & !1).then(|| self.voices[index - 1].output);
            let voice = &mut self.voices[index];
            voice.tick(memory, modulator, has(self.noisy).then_some(noise));
            if voice.output == 0 {
                continue;
            }
            for (side, volume) in voice.volume.iter().enumerate() {
                let sample = scale(voice.output, volume.level.value);
                for (sum, sends) in sums.iter_mut().zip(self.sends) {
                    sum[side] += if has(sends[side]) { sample } else { 0 };
                }
            }
        }
        let captured = [self.voices[1].output, self.voices[3].output];
        Voiced { sums: sums.map(|sum| sum.map(saturate)), captured }
    }

    /// As [`Self::mix_voices`] for `samples`, a voice at a time. No voice may depend on another.
    fn play_voices(&mut self, memory: &mut Memory, awake: u32, samples: usize) -> Tracks {
        let mut tracks = Tracks { sums: [[[0; BATCH]; 2]; 2], captured: [[0; BATCH]; 2] };
        let mut out = [0; BATCH];
        for (index, voice) in self.voices.iter_mut().enumerate() {
            if awake >> index & 1 == 0 {
                continue;
            }
            let mut done = 0;
            while done < samples {
                if voice.is_at_rest() {
                    voice.coast(memory, samples - done);
                    out[done..samples].fill(0);
                    break;
                }
                let is_plain = !voice.envelope.is_off() && !voice.volume.iter().any(|it| it.moving);
                let mut count =
                    if is_plain { voice.play(memory, &mut out[done..samples]) } else { 0 };
                if count == 0 {
                    voice.tick(memory, None, None);
                    (out[done], count) = (voice.output, 1);
                }
                let part = done..done + count;
                done = part.end;
                if count == 1 && voice.output == 0 {
                    continue;
                }
                for (sums, sends) in tracks.sums.iter_mut().zip(self.sends) {
                    for side in (0..2).filter(|&side| sends[side] >> index & 1 != 0) {
                        let (sums, volume) = (&mut sums[side], voice.volume[side].level.value);
                        for (sum, &sample) in sums[part.clone()].iter_mut().zip(&out[part.clone()])
                        {
                            *sum = sum.wrapping_add(scale(sample, volume));
                        }
                    }
                }
            }
            if matches!(index, 1 | 3) {
                tracks.captured[index / 2] = out;
            }
        }
        tracks
    }

    fn mix(
        &mut self,
        memory: &mut Memory,
        voices: [Stereo; 2],
        from: &Sources,
        turn: usize,
    ) -> Stereo {
        let mut paths = [[0; 2]; 2];
        for (path, sums) in paths.iter_mut().enumerate() {
            for (side, sum) in sums.iter_mut().enumerate() {
                let gate = |source, sample| match self.gates >> (source + 3 - 2 * path - side) & 1 {
                    0 => 0,
                    _ => sample,
                };
                *sum = gate(GATE_VOICES, voices[path][side].into())
                    + gate(GATE_INPUT, scale(from.input[side], self.input_volume[side]))
                    + gate(GATE_EXTERNAL, scale(from.external[side], self.external_volume[side]));
            }
        }
        let (dry, wet) = (paths[DRY], paths[WET].map(saturate));
        let mut echo = [0; 2];
        if self.reverb_runs() {
            echo = self.reverb.tick(memory, wet, turn, self.attr.reverb());
        }
        [0, 1].map(|side| {
            let sum = saturate(dry[side] + scale(echo[side], self.reverb_volume[side]));
            self.master_volume[side].tick();
            saturate(scale(sum, self.master_volume[side].level.value))
        })
    }
}

impl Spu2 {
    /// Makes one sample, with the voices in `awake`, by core.
    pub(crate) fn tick(&mut self, awake: [u32; 2]) -> Stereo {
        self.finish_sample(|index, core, memory| core.mix_voices(memory, awake[index]))
    }

    /// As [`Self::tick`] for each of `samples`, where the voices stand alone.
    pub(crate) fn run_by_voice(&mut self, awake: [u32; 2], samples: usize) {
        let tracks =
            [0, 1].map(|core| self.cores[core].play_voices(&mut self.memory, awake[core], samples));
        for at in 0..samples {
            let sample = self.finish_sample(|index, _, _| tracks[index].at(at));
            self.output.push(sample);
        }
    }

    /// `voices` gives each core's.
    #[inline]
    fn finish_sample(
        &mut self,
        voices: impl Fn(usize, &mut Core, &mut Memory) -> Voiced,
    ) -> Stereo {
        let (memory, position) = (&mut self.memory, self.position % RING);
        memory.silent_for = memory.silent_for.saturating_add(1).min(RING + 1);
        let mut output = [0; 2];
        for (index, core) in self.cores.iter_mut().enumerate() {
            let Voiced { sums: voices, captured } = voices(index, core, memory);
            memory.capture(ring::VOICE_1[index], position, captured);
            memory.capture(ring::DRY[index], position, voices[DRY]);
            memory.capture(ring::WET[index], position, voices[WET]);

            let bypasses = self.digital.bypasses(index);
            // Of a 32-bit sample, only the upper half can be heard.
            let place = self.digital.input_position(index, position) + u16::from(bypasses);
            let at = ring::INPUT[index] + u32::from(place);
            let input = [at, at + u32::from(RING)].map(|at| memory.read(at) as i16);
            if input != [0; 2] {
                memory.silent_for = 0;
            }
            let sources =
                Sources { input: if bypasses { [0; 2] } else { input }, external: output };
            output = core.mix(memory, voices, &sources, usize::from(position & 1));
            if index == 1 && bypasses {
                output = input;
            }
            if index == 0 {
                memory.capture(ring::CORE_0_OUTPUT, position, output);
            }
        }
        self.position = (position + 1) % RING;
        for index in 0..2 {
            let place = self.stream_position(index, self.cores[index].stream.direction);
            if place.is_multiple_of(HALF_RING) {
                self.cores[index].stream.turn(place);
            }
        }
        output
    }
}
