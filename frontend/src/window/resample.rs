//! Keeping the game's sound in step with a sound device.
//!
//! The game keeps time by the system's clock and the device by its own crystal, so a queue between
//! them would slowly empty or overflow. The sound is stretched, by too little to hear, to hold the
//! queue's length. If it does run dry, the output fades and waits for it to fill.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rtrb::{Consumer, Producer, RingBuffer};
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Adjustable, Async, FixedAsync, PolynomialDegree, Resampler};

use twinstep_hle::SAMPLE_RATE;

pub type Frame = [f32; 2];

/// Beyond what the device takes at once. It covers a slow frame or two.
const RESERVE_SECONDS: f64 = 0.05;

/// Under a tenth of a semitone.
const MOST_STRETCH: f64 = 0.005;

/// The resampler takes this many frames at a time.
const CHUNK: usize = 64;

/// How much of a step a fade covers each sample.
const FADE: f32 = 1.0 / 128.0;

pub struct Feeder {
    queue: Producer<Frame>,
    /// The length that the queue should have.
    target: Arc<AtomicUsize>,
    resampler: Async<f32>,
    /// Less than a chunk, between calls.
    input: Vec<Frame>,
    output: Vec<Frame>,
    /// The queue's length over its target, less one, averaged over about a second.
    excess: f64,
}

pub struct Drain {
    queue: Consumer<Frame>,
    target: Arc<AtomicUsize>,
    reserve: usize,
    playing: bool,
    last: Frame,
    gain: f32,
}

pub fn connect(device_rate: u32) -> Result<(Feeder, Drain)> {
    let (ratio, leeway) =
        (f64::from(device_rate) / f64::from(SAMPLE_RATE), 1.0 + 2.0 * MOST_STRETCH);
    let resampler =
        Async::new_poly(ratio, leeway, PolynomialDegree::Quintic, CHUNK, 2, FixedAsync::Input)?;
    let (producer, consumer) = RingBuffer::new(device_rate as usize);
    let reserve = (f64::from(device_rate) * RESERVE_SECONDS) as usize;
    let target = Arc::new(AtomicUsize::new(reserve));
    let feeder = Feeder {
        queue: producer,
        target: Arc::clone(&target),
        input: Vec::new(),
        output: vec![[0.0; 2]; resampler.output_frames_max()],
        resampler,
        excess: 0.0,
    };
    let drain =
        Drain { queue: consumer, target, reserve, playing: false, last: [0.0; 2], gain: 0.0 };
    Ok((feeder, drain))
}

impl Feeder {
    pub fn feed(&mut self, samples: &[[i16; 2]], volume: f32) {
        let queued = self.queue.buffer().capacity() - self.queue.slots();
        let fullness = queued as f64 / self.target.load(Ordering::Relaxed).max(1) as f64;
        // The device has stalled; more would only be delay.
        if fullness > 3.0 {
            return;
        }
        self.excess += (fullness - 1.0 - self.excess) / 60.0;
        let stretch = 1.0 - MOST_STRETCH * (3.0 * self.excess).clamp(-1.0, 1.0);
        let scale = |sample: &[i16; 2]| sample.map(|value| f32::from(value) / 32768.0 * volume);
        self.input.extend(samples.iter().map(scale));
        self.resample(stretch)
            .expect("the stretch and the buffers are within the resampler's bounds");
    }

    fn resample(&mut self, stretch: f64) -> Result<()> {
        self.resampler.set_resample_ratio_relative(stretch, false)?;
        let room = self.output.len();
        for chunk in self.input.chunks_exact(CHUNK) {
            let input = InterleavedSlice::new(chunk.as_flattened(), 2, CHUNK)?;
            let mut output = InterleavedSlice::new_mut(self.output.as_flattened_mut(), 2, room)?;
            let (_, made) = self.resampler.process_into_buffer(&input, &mut output, None)?;
            for &frame in &self.output[..made] {
                _ = self.queue.push(frame);
            }
        }
        self.input.drain(..self.input.len() / CHUNK * CHUNK);
        Ok(())
    }
}

impl Drain {
    /// The next `count` frames for the device.
    pub fn take(&mut self, count: usize) -> impl Iterator<Item = Frame> {
        // A device's first request is often its whole buffer, so a large one is slowly forgotten.
        let earlier = self.target.load(Ordering::Relaxed);
        let most = self.queue.buffer().capacity() / 4;
        let target = (self.reserve + count).max(earlier - earlier / 512).min(most);
        self.target.store(target, Ordering::Relaxed);
        self.playing |= self.queue.slots() >= target;
        (0..count).map(|_| self.next())
    }

    fn next(&mut self) -> Frame {
        let fresh = self.playing.then(|| self.queue.pop().ok()).flatten();
        self.playing = fresh.is_some();
        self.last = fresh.unwrap_or(self.last);
        self.gain = (self.gain + if self.playing { FADE } else { -FADE }).clamp(0.0, 1.0);
        self.last.map(|value| value * self.gain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TONE: f64 = 200.0;

    /// What a device hears of a tone. Its clock is `fast` times ours, it asks for 512 frames at a
    /// time, and the game's frames arrive up to 12 ms late, or not at all if `silent` says so.
    fn listen(rate: u32, fast: f64, seconds: u32, silent: fn(u32) -> bool) -> (Vec<f32>, usize) {
        let (mut feeder, mut drain) = connect(rate).unwrap();
        let mut heard = Vec::new();
        for frame in 0..seconds * 60 {
            let now = f64::from(frame) / 60.0 + f64::from(frame * 7 % 13) / 1000.0;
            while (heard.len() as f64) < now * f64::from(rate) * fast {
                heard.extend(drain.take(512).map(|[left, _]| left));
            }
            let angle = |n| f64::from(frame * 800 + n) * TONE / 48_000.0 * std::f64::consts::TAU;
            let tone: Vec<_> = (0..800).map(|n| [(angle(n).sin() * 16384.0) as i16; 2]).collect();
            if !silent(frame) {
                feeder.feed(&tone, 1.0);
            }
        }
        (heard, drain.queue.slots())
    }

    fn largest_step(sound: &[f32]) -> f32 {
        sound.windows(2).map(|pair| (pair[0] - pair[1]).abs()).fold(0.0, f32::max)
    }

    #[test]
    fn a_device_with_its_own_clock_hears_no_gap_and_no_growing_delay() {
        for (rate, fast) in [(48_000, 1.002), (44_100, 0.998)] {
            let (heard, queued) = listen(rate, fast, 60, |_| false);
            let heard = &heard[rate as usize..];
            let is_gap = |part: &[f32]| part.iter().all(|value| value.abs() < 0.48);
            assert!(!heard.chunks_exact(130).any(is_gap));
            assert!(largest_step(heard) < 0.015);
            assert!(queued < rate as usize / 10, "{queued}");
        }
    }

    #[test]
    fn a_stall_fades_out_and_in_with_no_click() {
        let (heard, _) = listen(48_000, 1.0, 3, |frame| (60..91).contains(&frame));
        assert!(heard[60_000..70_000].iter().all(|&value| value == 0.0));
        assert!(heard[96_000..].iter().any(|&value| value > 0.49));
        assert!(largest_step(&heard) < 0.02);
    }
}
