//! Writing what happened in a run as a script that makes it happen again.

use std::fmt::Write;
use std::hash::Hasher;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, ensure};
use twinstep_machine::{Machine, PadState, STATE_HASH_VERSION, TIMING_REVISION, Timing};
use twinstep_twins::Session;

use super::conditions::{Drive, Patches};
use super::pad::{Button, deflection};
use super::script::{Action, Header, VERSION};
use crate::files::{Output, is_stream};
use crate::{IopModules, Mode};

/// Hashing all of memory takes a good part of a frame.
const HASH_EVERY: u64 = 60;

/// So that a killed process loses a minute at most.
const SAVE_EVERY: u64 = 3600;

/// A place in a recording.
#[derive(Clone, Debug)]
pub struct Mark {
    /// The number of steps until then. Marks are told apart by its address.
    steps: Arc<usize>,
    /// The machine's count of the writes that no restore takes back.
    storage_writes: u64,
}

pub struct Recorder {
    path: Output,
    header: Header,
    steps: Vec<(u64, Action)>,
    /// The state that the run began at, until it has been written.
    state: Option<Vec<u8>>,
    /// The starting files that an earlier save made, and that a later one may have no use for.
    own_files: Option<Output>,
    /// The marks that no rewind has cut off, oldest first.
    marks: Vec<Weak<usize>>,
}

impl Recorder {
    /// Nothing is written yet.
    pub fn start(
        path: &Output,
        modes: Vec<(String, Mode)>,
        patches: Patches,
        session: &mut Session,
        is_from_state: bool,
    ) -> Result<Self> {
        let options = session.machine().options();
        let header = Header {
            program: Some(session.machine().program().fingerprint()),
            timing_revision: Some(TIMING_REVISION),
            hash_version: Some(STATE_HASH_VERSION),
            full_timing: options.timing == Timing::Full,
            iop_modules: options.iop_modules,
            clock: options.clock,
            language: options.language,
            arguments: options.arguments.clone(),
            state: None,
            starting_files: None,
            hooks: modes,
            patches: Some(patches),
            drive: Some(Drive::of(session.machine().disc())),
        };
        let state = is_from_state.then(|| session.snapshot()).transpose()?.map(|it| it.to_bytes());
        session.machine_mut().note_starting_files();
        if is_from_state || session.machine().starting_files().is_some() {
            companion(path, "state", &[])?;
        }
        let (path, steps, marks) = (path.clone(), Vec::new(), Vec::new());
        Ok(Self { path, header, steps, state, own_files: None, marks })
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
        if is_due { self.save(machine) } else { Ok(()) }
    }

    pub fn mark(&mut self, machine: &Machine) -> Mark {
        let steps = Arc::new(self.steps.len());
        self.marks.retain(|earlier| earlier.strong_count() > 0);
        self.marks.push(Arc::downgrade(&steps));
        Mark { steps, storage_writes: machine.storage_writes() }
    }

    fn index_of(&self, mark: &Mark) -> Option<usize> {
        self.marks.iter().position(|ours| ours.as_ptr() == Arc::as_ptr(&mark.steps))
    }

    /// A recording can only go back to its own past, and only as far as a replay could follow.
    pub fn check_return(&self, mark: Option<&Mark>, machine: &Machine) -> Result<(), &'static str> {
        match mark.filter(|mark| self.index_of(mark).is_some()) {
            None => {
                Err("a state cannot be loaded into a recording, unless it is of that one's past")
            }
            Some(mark) if mark.storage_writes != machine.storage_writes() => Err(
                "a recording cannot go back to before the game's last write to a card or a file",
            ),
            Some(_) => Ok(()),
        }
    }

    /// Forgets what came after `mark`, which is in `frame`. Hooks keep their modes through a rewind,
    /// so those stay.
    pub fn rewind(&mut self, mark: &Mark, frame: u64) {
        let Some(index) = self.index_of(mark) else { return };
        self.marks.truncate(index + 1);
        let later = self.steps.split_off(*mark.steps);
        let switches =
            later.into_iter().filter(|(_, action)| matches!(action, Action::Hook { .. }));
        self.steps.extend(switches.map(|(_, action)| (frame, action)));
    }

    /// Writes the recording, even if what belongs beside it cannot be written.
    pub fn save(&mut self, machine: &Machine) -> Result<()> {
        let (state, files) = (self.save_state(), self.save_starting_files(machine));
        self.header.drive = Some(Drive::of(machine.disc()));
        self.path.write(to_text(&self.header, &self.steps))?;
        if let Some(outdated) = files? {
            _ = std::fs::remove_file(outdated);
        }
        state
    }

    fn save_state(&mut self) -> Result<()> {
        let Some(bytes) = &self.state else { return Ok(()) };
        let (name, file) = companion(&self.path, "state", bytes)?;
        self.header.state = Some(name);
        file.write(bytes)?;
        self.state = None;
        Ok(())
    }

    /// These grow as the guest reads more of a card. Returns the file that the new one supersedes.
    fn save_starting_files(&mut self, machine: &Machine) -> Result<Option<Output>> {
        let Some(bytes) = machine.starting_files() else { return Ok(None) };
        let (name, file) = companion(&self.path, "files", &bytes)?;
        if self.header.starting_files.as_ref() == Some(&name) {
            return Ok(None);
        }
        // One that was there already may be another recording's too.
        let is_new = !file.exists();
        file.write(bytes)?;
        self.header.starting_files = Some(name);
        Ok(std::mem::replace(&mut self.own_files, is_new.then_some(file)))
    }
}

/// The name and the path of a file that belongs beside a recording. It is named for its contents, so
/// that it never replaces a different one.
fn companion(recording: &Output, extension: &str, bytes: &[u8]) -> Result<(String, Output)> {
    let shown = recording.display();
    ensure!(!is_stream(recording), "{shown}: this recording needs files beside it, so name a file");
    let hash = xxhash_rust::xxh3::xxh3_64(bytes) as u32;
    let path = recording.with_added_extension(format!("{hash:08x}.{extension}"));
    let name = path.file_name().and_then(|name| name.to_str()).map(str::to_owned);
    Ok((name.with_context(|| format!("{shown}: the name is not Unicode"))?, Output::new(path)))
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
    lines.extend((header.iop_modules == IopModules::Disc).then(|| "iop-modules disc".into()));
    lines.extend(clock.map(|time| format!("clock {time}")));
    lines.extend(header.language.map(|language| format!("language {language}")));
    lines.extend(header.arguments.iter().map(|text| format!("argument {}", quoted(text))));
    lines.extend(header.state.iter().map(|name| format!("state {}", quoted(name))));
    let files = header.starting_files.iter();
    lines.extend(files.map(|name| format!("starting-files {}", quoted(name))));
    lines.extend(header.hooks.iter().map(|(name, mode)| format!("hook {name}={mode}")));
    lines.extend(header.patches.iter().map(|patches| format!("patches-used {patches}")));
    lines.extend(header.drive.iter().map(|drive| format!("disc-data {drive}")));
    let mut text = lines.join("\n") + "\n\n";
    let mut pads = [None; 2];
    for (frame, action) in steps {
        let lines = match action {
            &Action::Pad { port, state } => {
                let changes = pad_changes(std::mem::replace(&mut pads[port], state), state);
                changes.into_iter().map(|line| ["", "pad2 "][port].to_owned() + &line).collect()
            }
            Action::Write { place, value } => vec![format!("write {place} = {value}")],
            Action::Poke { address, bytes } => {
                let digits = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>();
                vec![format!("poke {address:#010x} {}", digits.concat())]
            }
            Action::OutsideChange => vec!["outside-change".into()],
            Action::Call { function, arguments } => {
                vec![format!("call {function} {}", arguments.join(" "))]
            }
            Action::Hook { name, mode } => vec![format!("hook {name}={mode}")],
            Action::Hash(hash) => vec![format!("hash {hash:016x}")],
            Action::Registers(hash) => vec![format!("registers {hash:08x}")],
            Action::Screenshot(_) | Action::Save(_) => Vec::new(),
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
