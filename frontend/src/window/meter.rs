//! How fast the game runs, and which units the host's time goes to.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use twinstep_hle::{Activity, Unit};

const FRAMES_SHOWN: usize = 120;
const AVERAGED_OVER: Duration = Duration::from_millis(500);

/// Not a round number, so that the samples do not keep step with the frames.
const SAMPLE_EVERY: Duration = Duration::from_micros(317);

type Counts = [u32; Unit::ALL.len()];

#[derive(Clone, Default)]
pub struct Speed {
    pub frames_a_second: f32,
    /// 1 is a console's.
    pub ratio: f32,
    /// The host's milliseconds for a frame, by [`Unit::ALL`].
    pub units: [f32; Unit::ALL.len()],
    /// The host's milliseconds for each of the last frames, without the wait for its turn.
    pub frame_times: VecDeque<f32>,
}

pub struct Meter {
    pub speed: Speed,
    since: Instant,
    frames: u32,
    guest_time: Duration,
    /// The sampling thread runs for as long as this is held.
    counts: Option<Arc<Mutex<Counts>>>,
}

impl Meter {
    pub fn new() -> Self {
        let (speed, frames, guest_time, counts) = Default::default();
        Self { speed, since: Instant::now(), frames, guest_time, counts }
    }

    /// Reading a clock at each change of unit would slow the game, so a thread takes samples.
    pub fn watch(&mut self, activity: &Activity, on: bool) {
        if on == self.counts.is_some() {
            return;
        }
        self.counts = on.then(Arc::default);
        if let Some(counts) = self.counts.as_ref().map(Arc::downgrade) {
            let activity = activity.clone();
            thread::spawn(move || {
                while let Some(counts) = counts.upgrade() {
                    counts.lock().unwrap_or_else(PoisonError::into_inner)
                        [activity.unit() as usize] += 1;
                    thread::sleep(SAMPLE_EVERY);
                }
            });
        }
    }

    /// Starts afresh, as after a pause.
    pub fn restart(&mut self) -> Counts {
        (self.since, self.frames, self.guest_time) = (Instant::now(), 0, Duration::ZERO);
        let counts = self.counts.as_ref().and_then(|counts| counts.lock().ok());
        counts.map(|mut counts| std::mem::take(&mut *counts)).unwrap_or_default()
    }

    pub fn frame(&mut self, period: Duration, work: Duration) {
        if self.speed.frame_times.len() == FRAMES_SHOWN {
            self.speed.frame_times.pop_front();
        }
        self.speed.frame_times.push_back(work.as_secs_f32() * 1000.0);
        self.frames += 1;
        self.guest_time += period;
        let elapsed = self.since.elapsed();
        if elapsed >= AVERAGED_OVER {
            let rate = self.frames as f32 / elapsed.as_secs_f32();
            (self.speed.frames_a_second, self.speed.ratio) =
                (rate, self.guest_time.div_duration_f32(elapsed));
            let counts = self.restart();
            let total = counts.iter().sum::<u32>().max(1) as f32;
            self.speed.units = counts.map(|count| count as f32 / total * 1000.0 / rate);
        }
    }
}
