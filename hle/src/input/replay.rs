//! Holding a run against the hashes of its recording.

use twinstep_machine::{Machine, STATE_HASH_VERSION, TIMING_REVISION};

use super::conditions::Patches;
use super::recorder::registers_hash;
use super::script::{Action, Script};
use crate::Frame;

/// How a run compares with the recording that it plays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replay {
    /// Every hash was as recorded, to the last.
    Matched,
    /// The hashes so far were as recorded, and more are to come.
    Unfinished,
    /// This is the first frame that differed.
    Desync(Frame),
    /// The hashes cannot be compared, for the reason given. The run may have gone another way.
    Unchecked(String),
}

pub struct Checker {
    /// `None` for a script that has no hashes.
    verdict: Option<Replay>,
    /// The frame of the script's last hash.
    last_frame: u64,
    /// The last frame whose memory was as recorded.
    agreed: Option<Frame>,
    /// The flags that go against the recording's header. They may explain a desync.
    overruling: Vec<&'static str>,
    /// So may the first frame in which the recorded game was changed from outside.
    outside_change: Option<Frame>,
}

/// Why a recording's hashes say nothing about this run, if they do not.
fn obstacle(script: &Script, patches: &Patches, machine: &Machine) -> Option<String> {
    let header = &script.header;
    let timing = header.timing_revision.unwrap_or(TIMING_REVISION);
    let hashes = header.hash_version.unwrap_or(STATE_HASH_VERSION);
    let version = ((timing, hashes) != (TIMING_REVISION, STATE_HASH_VERSION)).then(|| {
        format!(
            "it was recorded with timing revision {timing} and hash version {hashes}, and this \
             Twinstep has {TIMING_REVISION} and {STATE_HASH_VERSION}"
        )
    });
    let patches = header.patches.as_ref().and_then(|recorded| recorded.difference(patches));
    let disc = header.drive.as_ref().and_then(|recorded| recorded.difference(machine.disc()));
    let causes: Vec<_> = [version, patches, disc].into_iter().flatten().collect();
    (!causes.is_empty()).then(|| {
        format!(
            "{}: its hashes cannot be checked: {}; add --record to make a new recording of its input",
            script.path.display(),
            causes.join("; ")
        )
    })
}

impl Checker {
    pub fn new(
        script: &Script,
        patches: &Patches,
        overruling: Vec<&'static str>,
        machine: &Machine,
    ) -> Self {
        let is_hash = |action: &Action| matches!(action, Action::Hash(_) | Action::Registers(_));
        let last = script.actions().rfind(|(_, action)| is_hash(action));
        let verdict = last.map(|_| {
            obstacle(script, patches, machine).map_or(Replay::Unfinished, Replay::Unchecked)
        });
        let last_frame = last.map_or(0, |(line, _)| line.frame);
        Self { verdict, last_frame, agreed: None, overruling, outside_change: None }
    }

    pub fn verdict(&self) -> Option<Replay> {
        self.verdict.clone()
    }

    /// Returns what there is to say of a first difference.
    pub fn compare(&mut self, line: &Action, now: Frame, machine: &mut Machine) -> Option<String> {
        let (Replay::Unfinished | Replay::Matched) = self.verdict.as_ref()? else { return None };
        match *line {
            Action::Hash(hash) if machine.state_hash() == hash => self.agreed = Some(now),
            Action::Registers(hash) if registers_hash(machine) == hash => {}
            Action::Hash(_) => {
                return Some(self.desync(now, "the state differs from the recording"));
            }
            Action::Registers(_) => {
                return Some(self.desync(now, "the registers differ from the recording"));
            }
            Action::OutsideChange => {
                self.outside_change.get_or_insert(now);
                return None;
            }
            _ => return None,
        }
        if now.in_run == Some(self.last_frame) {
            self.verdict = Some(Replay::Matched);
        }
        None
    }

    /// The guest has ended before it reached the frame `missing`.
    pub fn guest_stopped(&mut self, missing: Frame) -> Option<String> {
        (self.verdict == Some(Replay::Unfinished))
            .then(|| self.desync(missing, "the guest has ended, and in the recording it goes on"))
    }

    fn desync(&mut self, frame: Frame, cause: &str) -> String {
        self.verdict = Some(Replay::Desync(frame));
        let mut parts = vec![format!("desync at {frame}: {cause}")];
        parts.extend(self.agreed.map(|agreed| format!("all of the state agreed at {agreed}")));
        parts.extend(self.outside_change.map(|frame| {
            format!("a debugger or a program changed the recorded game after {frame}")
        }));
        if !self.overruling.is_empty() {
            parts.push(format!(
                "it was not recorded with this run's {}",
                self.overruling.join(", ")
            ));
        }
        parts.join("; ")
    }
}
