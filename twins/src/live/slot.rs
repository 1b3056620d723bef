//! What a run knows of each bound hook.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::trust::{Mode, Trust};
use crate::check::Check;
use crate::check::mismatch::Mismatch;
use crate::check::recording::Recording;
use crate::program::bind::Hook;
use crate::program::links::Helpers;

/// A bound hook in a run's report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HookReport {
    pub name: String,
    /// `off` once `auto` or `sample` has met a mismatch.
    pub mode: Mode,
    /// In `sample`, only those that were looked at. A call that is being compared counts at its end.
    pub calls: u64,
    pub verified: u64,
    pub not_comparable: u64,
    pub mismatches: u64,
    /// Calls that the twin ran alone.
    pub native: u64,
    /// Calls that it was to run alone and could not, so that the original ran.
    pub rolled_back: u64,
    pub trusted: bool,
    /// The native calls, times the original's mean length over the verified ones.
    pub instructions_saved: u64,
    /// Why the last call that could not be compared, or was rolled back, could not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

pub struct Slot {
    pub hook: Arc<Hook>,
    /// `None` if the user has not named it.
    pub chosen: Option<Mode>,
    pub trust: Trust,
    /// How many more calls to record.
    pub to_capture: usize,
    /// In `sample`, how many more calls to look at before a rest, and the frame that the rest began at.
    pub samples_left: u32,
    pub resting_since: u64,
    /// Each call of its twin would hold the game up for seconds, or overflow its stack.
    pub is_stuck: bool,
    pub has_compared: bool,
    pub described: u32,
    pub obstacle: Option<String>,
    /// The buffers of its last comparison.
    pub spare: Option<Box<Check>>,
}

impl Slot {
    pub fn new(hook: Arc<Hook>) -> Self {
        Self {
            hook,
            chosen: None,
            trust: Trust::default(),
            to_capture: 0,
            samples_left: super::sampling::CALLS_IN_A_ROW,
            resting_since: 0,
            is_stuck: false,
            has_compared: false,
            described: 0,
            obstacle: None,
            spare: None,
        }
    }

    /// Whether it is a built-in hook that nobody has asked for in this program, or a placeholder.
    pub fn is_dormant(&self) -> bool {
        self.chosen.is_none() && !self.hook.is_at_home || self.hook.is_placeholder()
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        match self.chosen.unwrap_or_default() {
            _ if self.is_stuck || self.is_dormant() => Mode::Off,
            // A mod cannot be compared, so it runs unless the original is to stand.
            Mode::Verify if self.hook.twin.is_mod => Mode::Off,
            Mode::Sample | Mode::Auto if self.hook.twin.is_mod => Mode::Native,
            Mode::Sample | Mode::Auto if self.trust.failed => Mode::Off,
            mode => mode,
        }
    }

    pub fn needs_trap(&self) -> bool {
        let is_resting = self.mode() == Mode::Sample && self.samples_left == 0;
        self.mode() != Mode::Off && !is_resting || self.to_capture > 0
    }

    /// What it is to a twin that calls it.
    pub fn rank(&self) -> Helpers {
        match self.mode() {
            Mode::Native => Helpers::Standing,
            Mode::Auto if self.trust.is_trusted() => Helpers::Standing,
            mode if mode == Mode::Off || self.trust.failed => Helpers::Bound,
            _ => Helpers::Allowed,
        }
    }

    pub fn report(&self) -> HookReport {
        let Trust {
            calls,
            native,
            verified,
            not_comparable,
            mismatches,
            rolled_back,
            instructions,
            ..
        } = self.trust;
        HookReport {
            name: self.hook.name.clone(),
            mode: self.mode(),
            calls,
            verified,
            not_comparable,
            mismatches,
            native,
            rolled_back,
            trusted: self.trust.is_trusted(),
            instructions_saved: native
                .saturating_mul(instructions.checked_div(verified).unwrap_or(0)),
            obstacle: self.obstacle.clone(),
        }
    }
}

/// What this run has found, whatever states it has loaded and programs it has run.
#[derive(Default)]
pub struct Findings {
    pub mismatches: Vec<Mismatch>,
    pub captures: Vec<Recording>,
    /// The hooks that have had a call compared.
    pub compared: BTreeSet<String>,
    /// For each hook whose native calls were rolled back, how many, and why the first was.
    pub rolled_back: BTreeMap<String, (u64, String)>,
    /// The hooks that have had a call which could not be compared, and why the first could not.
    pub obstacles: BTreeMap<String, String>,
}
