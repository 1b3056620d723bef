//! Writing what happened in a run as a script that makes it happen again.

use std::fmt::Write;
use std::hash::Hasher;
use std::sync::{Arc, Weak};

use anyhow::{Result, ensure};
use twinstep_machine::{Machine, PadState, STATE_HASH_VERSION, TIMING_REVISION, Timing};
use twinstep_twins::Session;

use super::pad::{Button, deflection};
use super::script::{Action, Header, VERSION};
use crate::Mode;
use crate::files::{Output, is_stream};

/// Hashing all of memory takes a good part of a frame.
const HASH_EVERY: u64 = 60;

/// So that a killed process loses a minute at most.
const SAVE_EVERY: u64 = 3600;

/// A place in a recording: the number of its steps until then. Marks are told apart by address.
#[derive(Clone, Debug)]
pub struct Mark(Arc<usize>);

pub struct Recorder {
    path: Output,
    header: Header,
    steps: Vec<(u64, Action)>,
    /// The state that the run began at, until it has been written.
    start: Option<(Output, Vec<u8>)>,
    /// The marks that no rewind has cut off, oldest first.
    marks: Vec<Weak<usize>>,
}

impl Recorder {
    /// With `keep_state`, the run does not start from power-on with an empty card, so the state that
    /// it does start from is saved beside the recording.
    pub fn start(
        path: &Output,
        modes: Vec<(String, Mode)>,
        session: &mut Session,
        keep_state: bool,
    ) -> Result<Self> {
        let options = session.machine().options();
        let mut header = Header {
            program: Some(session.machine().program().fingerprint()),
            timing_revision: Some(TIMING_REVISION),
            hash_version: Some(STATE_HASH_VERSION),
            full_timing: options.timing == Timing::Full,
            clock: options.clock,
            language: options.language,
            arguments: options.arguments.clone(),
            state: None,
            hooks: modes,
        };
        let mut start = None;
        if keep_state {
            let cause = "this recording needs its starting state beside it, so name a file";
            ensure!(!is_stream(path), "{}: {cause}", path.display());
            // Named for its contents, so that it never replaces a different state.
            let bytes = session.snapshot()?.to_bytes();
            let hash = xxhash_rust::xxh3::xxh3_64(&bytes) as u32;
            let state = path.with_added_extension(format!("{hash:08x}.state"));
            header.state = state.file_name().and_then(|name| name.to_str()).map(str::to_owned);
            ensure!(header.state.is_some(), "{}: the name is not Unicode", path.display());
            start = Some((Output::new(state), bytes));
        }
        Ok(Self { path: path.clone(), header, steps: Vec::new(), start, marks: Vec::new() })
    }

    pub fn note(&mut self, frame: u64, action: Action) {
        self.steps.push((frame, action));
    }

    /// Call once a frame, after the frame's script lines.
    pub fn frame(&mut self, frame: u64, machine: &mut Machine) -> Result<()> {
        self.note(frame, Action::Registers(registers_hash(machine)));
        if frame.is_multiple_of(HASH_EVERY) {
            self.note(frame, Action::Hash(machine.state_hash()));
        }
        // A pipe cannot take back what it was given, so it is given the recording once.
        let is_due = frame > 0 && frame.is_multiple_of(SAVE_EVERY) && !is_stream(&self.path);
        if is_due { self.save() } else { Ok(()) }
    }

    pub fn mark(&mut self) -> Mark {
        let mark = Arc::new(self.steps.len());
        self.marks.retain(|earlier| earlier.strong_count() > 0);
        self.marks.push(Arc::downgrade(&mark));
        Mark(mark)
    }

    fn index_of(&self, mark: &Mark) -> Option<usize> {
        self.marks.iter().position(|ours| ours.as_ptr() == Arc::as_ptr(&mark.0))
    }

    pub fn has_passed(&self, mark: &Mark) -> bool {
        self.index_of(mark).is_some()
    }

    /// Forgets what came after `mark`, which is in `frame`. Hooks keep their modes through a rewind,
    /// so those stay.
    pub fn rewind(&mut self, mark: &Mark, frame: u64) {
        let Some(index) = self.index_of(mark) else { return };
        self.marks.truncate(index + 1);
        let later = self.steps.split_off(*mark.0);
        let switches =
            later.into_iter().filter(|(_, action)| matches!(action, Action::Hook { .. }));
        self.steps.extend(switches.map(|(_, action)| (frame, action)));
    }

    pub fn save(&mut self) -> Result<()> {
        let kept = self.start.as_ref().map_or(Ok(()), |(path, state)| path.write(state));
        self.start.take_if(|_| kept.is_ok());
        self.path.write(to_text(&self.header, &self.steps))?;
        Ok(kept?)
    }
}

pub fn registers_hash(machine: &Machine) -> u32 {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    machine.ee.core.hash_processor(&mut hasher);
    hasher.finish() as u32
}

pub fn to_text(header: &Header, steps: &[(u64, Action)]) -> String {
    let quoted = |text: &String| serde_json::Value::from(text.as_str()).to_string();
    let clock = header.clock.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    let mut lines = vec![format!("twinstep-input {VERSION}")];
    lines.extend(header.program.map(|program| format!("program {program:016x}")));
    lines.extend(header.timing_revision.map(|revision| format!("timing-revision {revision}")));
    lines.extend(header.hash_version.map(|version| format!("hash-version {version}")));
    lines.push(format!("timing {}", if header.full_timing { "full" } else { "pipeline" }));
    lines.extend(clock.map(|time| format!("clock {time}")));
    lines.extend(header.language.map(|language| format!("language {language}")));
    lines.extend(header.arguments.iter().map(|text| format!("argument {}", quoted(text))));
    lines.extend(header.state.iter().map(|name| format!("state {}", quoted(name))));
    lines.extend(header.hooks.iter().map(|(name, mode)| format!("hook {name}={mode}")));
    let mut text = lines.join("\n") + "\n\n";
    let mut pads = [None; 2];
    for (frame, action) in steps {
        let lines = match action {
            &Action::Pad { port, state } => {
                let changes = pad_changes(std::mem::replace(&mut pads[port], state), state);
                changes.into_iter().map(|line| ["", "pad2 "][port].to_owned() + &line).collect()
            }
            Action::Write { place, value } => vec![format!("write {place} = {value}")],
            Action::Call { function, arguments } => {
                vec![format!("call {function} {}", arguments.join(" "))]
            }
            Action::Hook { name, mode } => vec![format!("hook {name}={mode}")],
            Action::Hash(hash) => vec![format!("hash {hash:016x}")],
            Action::Registers(hash) => vec![format!("registers {hash:08x}")],
            Action::End => vec!["end".into()],
        };
        for line in lines {
            _ = writeln!(text, "{frame} {}", line.trim_end());
        }
    }
    text
}

fn pad_changes(old: Option<PadState>, new: Option<PadState>) -> Vec<String> {
    let Some(new) = new else { return vec!["unplug".into()] };
    let mut lines = Vec::from_iter(old.is_none().then(|| "release all".to_owned()));
    let old = old.unwrap_or_default();
    for (name, button) in Button::all().filter(|(_, b)| b.force(&old) != b.force(&new)) {
        lines.push(match button.force(&new) {
            0 => format!("release {name}"),
            u8::MAX => format!("hold {name}"),
            force => format!("hold {name}={:.3}", f32::from(force) / 255.0),
        });
    }
    for (side, old, [x, y]) in [("left", old.left, new.left), ("right", old.right, new.right)] {
        if old != [x, y] {
            lines.push(format!("stick {side} {:.3} {:.3}", deflection(x), deflection(y)));
        }
    }
    lines
}
