//! What each mode does with a call, and how a twin earns its place.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::check::Check;

/// In `auto`, a twin runs alone once it has agreed on every way that its original can go, and on
/// this many calls.
pub const CALLS_TO_TRUST: u64 = 500;
/// A trusted twin is still verified once in this many calls. A prime, so that a loop over a round
/// number of objects has each one checked in its turn.
pub const SPOT_CHECK: u64 = 61;

/// What becomes of a hook's calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// The original runs.
    Off,
    /// The twin runs.
    Native,
    /// The original runs, and the twin is compared with it at every call.
    Verify,
    /// As `Verify` until the twin is trusted, and then as `Native`, with spot checks.
    Auto,
    /// The original runs, and the twin is compared with it now and then.
    #[default]
    Sample,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 5] = [Self::Off, Self::Sample, Self::Verify, Self::Auto, Self::Native];

    /// As `--hle` takes it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Native => "native",
            Self::Verify => "verify",
            Self::Auto => "auto",
            Self::Sample => "sample",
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
            Error::of(format!("`{name}` is not a mode: use off, sample, verify, auto or native"))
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trust {
    pub calls: u64,
    pub native: u64,
    pub verified: u64,
    pub not_comparable: u64,
    pub mismatches: u64,
    pub rolled_back: u64,
    /// How many instructions the original has run in the verified calls.
    pub instructions: u64,
    /// Set by a mismatch, and cleared when a mode is chosen.
    pub failed: bool,
    /// The twin calls the originals of other hooks, since it differed through their twins.
    pub originals_only: bool,
    /// Whether `ways` has all that trust needs.
    pub is_covered: bool,
    /// For each of the original's ways, whether the two have agreed on a call that went it.
    ways: Vec<bool>,
    /// Calls that the two have agreed on since they last differed.
    streak: u64,
    since_spot_check: u64,
}

impl Trust {
    #[inline]
    pub fn is_trusted(&self) -> bool {
        !self.failed && self.is_covered && self.streak >= CALLS_TO_TRUST
    }

    /// Decides on a call.
    #[inline]
    pub fn enter(&mut self, mode: Mode) -> Action {
        match mode {
            Mode::Off => Action::Original,
            Mode::Native => Action::Twin,
            Mode::Auto if self.is_trusted() => {
                self.since_spot_check = (self.since_spot_check % SPOT_CHECK + 1) % SPOT_CHECK;
                if self.since_spot_check == 0 { Action::Compare } else { Action::Twin }
            }
            Mode::Sample | Mode::Verify | Mode::Auto => Action::Compare,
        }
    }

    #[inline]
    pub fn ran_natively(&mut self) {
        count(&mut self.calls);
        count(&mut self.native);
    }

    /// Takes back a [native call](Self::ran_natively). One that is then compared counts again.
    pub fn rolled_back(&mut self, is_compared: bool) {
        self.calls = self.calls.saturating_sub(is_compared.into());
        self.native = self.native.saturating_sub(1);
        count(&mut self.rolled_back);
    }

    pub fn passed(&mut self, check: &Check, earns_trust: bool) {
        count(&mut self.calls);
        count(&mut self.verified);
        self.instructions = self.instructions.saturating_add(check.instructions);
        if !earns_trust {
            return;
        }
        if !check.has_followed_pointers() {
            self.streak = 0;
            return;
        }
        count(&mut self.streak);
        if !self.is_covered {
            let ways = check.hook.ways(&check.side.links);
            self.ways.resize(ways.all.len(), false);
            self.ways.iter_mut().zip(&check.ways).for_each(|(all, own)| *all |= own);
            self.is_covered = ways.are_all_in(&self.ways);
        }
    }

    pub fn could_not_compare(&mut self) {
        count(&mut self.calls);
        count(&mut self.not_comparable);
    }

    /// The twin has to earn its trust again, on every way.
    pub fn mismatched(&mut self) {
        count(&mut self.calls);
        count(&mut self.mismatches);
        (self.failed, self.streak, self.is_covered) = (true, 0, false);
        self.ways.clear();
    }
}

#[inline]
fn count(counter: &mut u64) {
    *counter = counter.saturating_add(1);
}
