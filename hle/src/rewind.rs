//! The recent past, as snapshots within a budget of memory.

use std::collections::VecDeque;
use std::thread::{self, JoinHandle};

use twinstep_machine::Buffers;

use crate::{Game, Result, Snapshot};

const FRAMES_APART: u64 = 60;

/// A snapshot that is younger than this is not a step back that anyone would notice.
const LEAST_STEP: u64 = 15;

/// Takes a snapshot of one game each second, to step back through.
#[derive(Default)]
pub struct Rewind {
    /// Oldest first, each with its frame.
    kept: VecDeque<(u64, Snapshot)>,
    /// Compressing takes longer than a frame, so the game does not wait for it.
    packing: Option<JoinHandle<(u64, Snapshot, Buffers)>>,
    spare: Buffers,
    next_frame: u64,
}

impl Rewind {
    /// Call after each frame. The oldest snapshots go when all take more than `budget` bytes.
    pub fn note(&mut self, game: &mut Game, budget: usize) {
        if self.packing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.collect();
        }
        let mut total: usize = self.kept.iter().map(|(_, snapshot)| snapshot.state.size()).sum();
        while total > budget {
            total -= self.kept.pop_front().map_or(total, |(_, snapshot)| snapshot.state.size());
        }
        let frame = game.frame().since_power_on;
        if frame >= self.next_frame && budget > 0 && self.packing.is_none() {
            self.next_frame = frame + FRAMES_APART;
            game.session.machine_mut().spare_buffers = std::mem::take(&mut self.spare);
            let Ok(mut snapshot) = game.snapshot() else { return };
            self.packing = Some(thread::spawn(move || {
                let spare = snapshot.state.pack();
                (frame, snapshot, spare)
            }));
        }
    }

    fn collect(&mut self) {
        if let Some(Ok((frame, snapshot, spare))) = self.packing.take().map(JoinHandle::join) {
            self.kept.push_back((frame, snapshot));
            self.spare = spare;
        }
    }

    /// Takes the game back a step, and returns whether there was one. The oldest snapshot stays, to go
    /// back to again.
    pub fn step_back(&mut self, game: &mut Game) -> Result<bool> {
        let frame = game.frame().since_power_on;
        self.collect();
        while self.kept.len() > 1 && self.kept.back().is_some_and(|(at, _)| at + LEAST_STEP > frame)
        {
            self.kept.pop_back();
        }
        let Some((at, snapshot)) = self.kept.back().filter(|&&(at, _)| at < frame) else {
            return Ok(false);
        };
        self.next_frame = at + FRAMES_APART;
        // Whatever bars this snapshot bars the older ones too.
        game.restore(snapshot).map(|()| true).inspect_err(|_| self.kept.clear())
    }
}
