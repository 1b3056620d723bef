//! What each mode does with a call, and how a twin earns its place.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// In `auto`, a twin runs alone after this many verified calls in a row that took the original down
/// no new branch.
pub const CALLS_TO_TRUST: u64 = 500;
/// A trusted twin is still verified once in this many calls. A prime, so that a loop over a round
/// number of objects has each one checked in its turn.
pub const SPOT_CHECK: u64 = 61;
/// `auto` leaves out at most this many calls after one that could not be compared.
const LONGEST_PAUSE: u64 = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Off,
    Native,
    Verify,
    #[default]
    Auto,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Off, Self::Native, Self::Verify, Self::Auto];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Native => "native",
            Self::Verify => "verify",
            Self::Auto => "auto",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|mode| mode.name() == name);
        found.ok_or_else(|| {
            Error::of(format!("`{name}` is not a mode: use off, native, verify or auto"))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Original,
    Twin,
    Compare,
}

/// A hook's history. Snapshots hold it, so that a restored run makes the same choices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trust {
    pub calls: u64,
    pub native: u64,
    pub verified: u64,
    pub not_comparable: u64,
    pub mismatches: u64,
    /// By the original, over the verified calls.
    pub instructions: u64,
    /// Set by a mismatch, and cleared when a mode is chosen.
    pub failed: bool,
    pub originals_only: bool,
    /// See [`Branches`](crate::sandbox::Branches).
    pub ways: Vec<u8>,
    streak: u64,
    pause: u64,
    resume_at: u64,
}

impl Trust {
    pub fn is_trusted(&self) -> bool {
        !self.failed && self.streak >= CALLS_TO_TRUST
    }

    /// Counts a call and decides on it.
    #[inline]
    pub fn enter(&mut self, mode: Mode) -> Action {
        self.calls = self.calls.saturating_add(1);
        match mode {
            Mode::Off => Action::Original,
            Mode::Native => Action::Twin,
            Mode::Verify => Action::Compare,
            Mode::Auto if self.calls < self.resume_at => {
                self.not_comparable = self.not_comparable.saturating_add(1);
                Action::Original
            }
            Mode::Auto if self.is_trusted() && !self.calls.is_multiple_of(SPOT_CHECK) => {
                Action::Twin
            }
            Mode::Auto => Action::Compare,
        }
    }

    /// How many of the next calls [`enter`](Self::enter) is sure to give to the twin.
    pub fn native_calls_ahead(&self, mode: Mode) -> u32 {
        match mode {
            Mode::Native => u32::MAX,
            Mode::Auto if self.is_trusted() && self.calls >= self.resume_at => {
                (SPOT_CHECK - 1 - self.calls % SPOT_CHECK) as u32
            }
            _ => 0,
        }
    }

    pub fn passed(&mut self, instructions: u64, new_branch: bool) {
        self.verified = self.verified.saturating_add(1);
        self.instructions = self.instructions.saturating_add(instructions);
        self.streak = if new_branch { 1 } else { self.streak.saturating_add(1) };
        self.pause = 0;
    }

    /// An attempt that ends in a system call is work thrown away, so `auto` tries less and less.
    pub fn could_not_compare(&mut self) {
        self.not_comparable = self.not_comparable.saturating_add(1);
        self.resume_at = self.calls.saturating_add(self.pause).saturating_add(1);
        self.pause = self.pause.min(LONGEST_PAUSE / 2) * 2 + 1;
    }

    pub fn mismatched(&mut self) {
        self.mismatches = self.mismatches.saturating_add(1);
        (self.failed, self.streak) = (true, 0);
    }
}
