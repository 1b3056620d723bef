//! The sound device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{FromSample, SampleFormat, SizedSample};

use super::resample::{Feeder, connect};

/// A device that asks for no sound for this long after an error is gone.
const PATIENCE: Duration = Duration::from_secs(1);

/// How often a device is looked for while there is none.
const RETRY: Duration = Duration::from_secs(2);

/// Plays through the default device whenever there is one.
pub struct Speaker {
    state: State,
    /// Whether the player has been told that there is no sound.
    is_known_silent: bool,
}

enum State {
    /// Opening a device can take long, so another thread does it.
    Opening(JoinHandle<Result<Sound>>),
    Playing(Box<Sound>),
    SilentSince(Instant),
}

impl Speaker {
    pub fn new() -> Self {
        Self { state: State::Opening(thread::spawn(Sound::open)), is_known_silent: false }
    }

    /// Returns what the player should hear of, when the sound has gone or come.
    pub fn play(&mut self, samples: &[[i16; 2]], volume: f32) -> Option<String> {
        let mut failure = None;
        self.state = match std::mem::replace(&mut self.state, State::SilentSince(Instant::now())) {
            State::Opening(opening) if opening.is_finished() => {
                match opening.join().unwrap_or_else(|_| bail!("the sound driver failed")) {
                    Ok(sound) => State::Playing(Box::new(sound)),
                    Err(error) => {
                        failure = Some(error.to_string());
                        State::SilentSince(Instant::now())
                    }
                }
            }
            State::SilentSince(since) if since.elapsed() > RETRY => {
                State::Opening(thread::spawn(Sound::open))
            }
            state => state,
        };
        if let State::Playing(sound) = &mut self.state {
            if !sound.health.is_lost(Instant::now()) {
                sound.feeder.feed(samples, volume);
                let is_news = std::mem::take(&mut self.is_known_silent);
                return is_news.then(|| "a sound device has been found".into());
            }
            failure = Some("the sound device is gone".into());
            self.state = State::SilentSince(Instant::now());
        }
        let failure = failure.filter(|_| !std::mem::replace(&mut self.is_known_silent, true));
        failure.map(|cause| format!("playing without sound: {cause}"))
    }
}

/// An error alone says little: ALSA's PulseAudio plugin reports some as it starts, and then plays.
#[derive(Default)]
struct Health {
    /// Set by an error, and cleared by a request for sound.
    failing: Arc<AtomicBool>,
    since: Option<Instant>,
}

impl Health {
    fn is_lost(&mut self, now: Instant) -> bool {
        self.since = self.failing.load(Ordering::Relaxed).then(|| self.since.unwrap_or(now));
        self.since.is_some_and(|since| now - since > PATIENCE)
    }
}

struct Sound {
    _stream: cpal::Stream,
    feeder: Feeder,
    health: Health,
}

impl Sound {
    fn open() -> Result<Self> {
        // ALSA would print its complaints at each new try. This collects those of this thread.
        #[cfg(target_os = "linux")]
        let _complaints = alsa::Output::local_error_handler();
        let device =
            cpal::default_host().default_output_device().context("there is no sound device")?;
        let config = device.default_output_config()?;
        match config.sample_format() {
            SampleFormat::F32 => Self::start::<f32>(&device, config.into()),
            SampleFormat::F64 => Self::start::<f64>(&device, config.into()),
            SampleFormat::I16 => Self::start::<i16>(&device, config.into()),
            SampleFormat::I24 => Self::start::<cpal::I24>(&device, config.into()),
            SampleFormat::I32 => Self::start::<i32>(&device, config.into()),
            SampleFormat::U8 => Self::start::<u8>(&device, config.into()),
            SampleFormat::U16 => Self::start::<u16>(&device, config.into()),
            other => bail!("the sound device takes {other} samples"),
        }
    }

    fn start<T: SizedSample + FromSample<f32>>(
        device: &cpal::Device,
        config: cpal::StreamConfig,
    ) -> Result<Self> {
        let (feeder, mut drain) = connect(config.sample_rate)?;
        let channels = usize::from(config.channels).max(1);
        let health = Health::default();
        let [failing, failed] = [(); 2].map(|()| Arc::clone(&health.failing));
        let fill = move |out: &mut [T], _: &cpal::OutputCallbackInfo| {
            failing.store(false, Ordering::Relaxed);
            let frames = drain.take(out.len() / channels);
            for (out, [left, right]) in out.chunks_exact_mut(channels).zip(frames) {
                let sides = if channels == 1 { [left.midpoint(right), 0.0] } else { [left, right] };
                for (channel, sample) in out.iter_mut().enumerate() {
                    *sample = T::from_sample(sides.get(channel).copied().unwrap_or(0.0));
                }
            }
        };
        let on_error = move |_| failed.store(true, Ordering::Relaxed);
        let stream = device.build_output_stream(config, fill, on_error, None)?;
        stream.play()?;
        Ok(Self { _stream: stream, feeder, health })
    }
}

#[test]
fn only_an_error_that_lasts_loses_the_device() {
    let (mut health, start) = (Health::default(), Instant::now());
    let looks = [(0, true), (900, true), (950, false), (1500, true), (2400, true), (2600, true)];
    let lost = looks.map(|(milliseconds, failing)| {
        health.failing.store(failing, Ordering::Relaxed);
        health.is_lost(start + Duration::from_millis(milliseconds))
    });
    assert_eq!(lost, [false, false, false, false, false, true]);
}
