//! All that a native twin has been told so far. A host stack cannot be saved, but telling a twin the
//! same again brings it back to where it waited.

use serde::{Deserialize, Serialize};
use twinstep_ee::Core;

use crate::memory::{Journal, Span, Stages};

/// A twin that has been told more than this can no longer be saved.
pub const MOST_BYTES: usize = 16 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// The memory that each turn touched, as it was when that turn began.
    pub memory: Stages,
    /// Every other answer, in order.
    inputs: Vec<u64>,
    /// Of all that the twin has waited for.
    pub digest: u64,
    /// While the twin is being brought back, how many of `inputs` it has had.
    #[serde(skip)]
    replayed: Option<usize>,
    #[serde(skip)]
    is_lost: bool,
}

impl History {
    #[inline]
    pub fn clear(&mut self) {
        self.memory.clear();
        self.inputs.clear();
        (self.digest, self.replayed, self.is_lost) = (0, None, false);
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Keeps `value` and returns it. In a replay, returns what was kept instead.
    #[inline]
    pub fn input(&mut self, value: u64) -> u64 {
        if let Some(next) = &mut self.replayed {
            *next += 1;
            return self.inputs.get(*next - 1).copied().unwrap_or(0);
        }
        if !self.is_lost {
            self.inputs.push(value);
        }
        value
    }

    pub fn wide_input(&mut self, value: u128) -> u128 {
        u128::from(self.input(value as u64)) | u128::from(self.input((value >> 64) as u64)) << 64
    }

    /// Ends a turn that read `reads` and overwrote `journal`.
    pub fn end_turn(&mut self, core: &Core, reads: &mut Vec<Span>, journal: &Journal) {
        if !self.is_lost {
            self.memory.add(core, reads, journal);
        }
        if self.memory.size() + size_of_val(&self.inputs[..]) > MOST_BYTES {
            *self = Self { is_lost: true, ..Self::default() };
        }
    }

    pub fn begin_replay(&mut self) {
        self.replayed = Some(0);
    }

    /// Returns whether the twin has asked for exactly what was kept.
    pub fn end_replay(&mut self) -> bool {
        self.replayed.take() == Some(self.inputs.len())
    }
}
