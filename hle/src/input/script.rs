//! What happens at which frame. A recording is a script too, with a header and hashes.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use twinstep_machine::{Machine, Options, PadState, Program, Snapshot, Timing};
use twinstep_support::files::folder_of;
use twinstep_twins::Session;

use super::conditions::{Drive, Patches};
use super::holds::Change;
use crate::files::Output;
use crate::{Error, IopModules, Mode, Result};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Pad {
        port: usize,
        state: Option<PadState>,
    },
    Write {
        place: String,
        value: String,
    },
    Poke {
        address: u32,
        bytes: Vec<u8>,
    },
    /// A debugger or a program changed the recorded game here, in a way that no line can repeat.
    OutsideChange,
    Call {
        function: String,
        arguments: Vec<String>,
    },
    Hook {
        name: String,
        mode: Mode,
    },
    /// These two write a file, which is named from the script's folder.
    Screenshot(String),
    Save(String),
    /// The machine's `state_hash` should be this.
    Hash(u64),
    /// The hash of the EE's registers, which is cheap enough for every frame, should be this.
    Registers(u32),
    End,
}

/// A line of a script, apart from its header.
#[derive(Clone, Debug)]
pub struct Line {
    /// Vertical blanks since the run began, without those that earlier waits have taken.
    pub frame: u64,
    pub number: usize,
    pub order: Order,
}

#[derive(Clone, Debug)]
pub enum Order {
    /// A pad's state also depends on earlier lines. `frames` is how long the change is held.
    Pad {
        port: usize,
        change: Change,
        frames: Option<u64>,
    },
    Wait(Wait),
    Act(Action),
}

/// `wait until PLACE >= VALUE within FRAMES`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub place: String,
    /// How the variable may compare with the value, for the wait to end.
    pub wanted: &'static [Ordering],
    pub value: String,
    pub most_frames: u64,
}

/// What a run has to start from for its hashes to come out the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub program: Option<u64>,
    pub timing_revision: Option<u32>,
    pub hash_version: Option<u32>,
    pub full_timing: bool,
    pub iop_modules: IopModules,
    pub clock: Option<i64>,
    pub language: Option<crate::Language>,
    pub arguments: Vec<String>,
    /// A save state, named from the script's folder.
    pub state: Option<String>,
    /// The cards and `host:` files that the run met, named in the same way.
    pub starting_files: Option<String>,
    pub hooks: Vec<(String, Mode)>,
    pub patches: Option<Patches>,
    pub drive: Option<Drive>,
}

/// Lines such as `120 press START`, for [`Options::script`](crate::Options::script) to play.
/// `docs/file-formats.md` has the language.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub(crate) path: PathBuf,
    pub(super) header: Header,
    /// In order of frame.
    pub(super) lines: Vec<Line>,
}

impl Script {
    /// Reads a script or a recording.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let text = twinstep_formats::read_text(path.as_ref(), "an input script");
        Self::parse(path, &text.map_err(Error::of)?)
    }

    /// As [`Self::open`], as if the file at `path` held `text`.
    pub fn parse(path: impl AsRef<Path>, text: &str) -> Result<Self> {
        let path = path.as_ref();
        let (header, lines) = super::parse::parse(text).map_err(|(line, cause)| {
            Error::about(path.display(), format!("line {line}: {cause}"))
        })?;
        Ok(Self { path: path.to_owned(), header, lines })
    }

    /// Whether it says which program it was recorded from. Such a one brings its own cards and clock.
    pub fn is_recording(&self) -> bool {
        self.header.program.is_some()
    }

    /// The files that it names.
    pub(crate) fn companions(&self) -> Vec<PathBuf> {
        self.state().into_iter().chain(self.beside(self.header.starting_files.as_ref())).collect()
    }

    pub(crate) fn state(&self) -> Option<PathBuf> {
        self.beside(self.header.state.as_ref())
    }

    fn beside(&self, name: Option<&String>) -> Option<PathBuf> {
        name.map(|name| twinstep_support::names::named_in(folder_of(&self.path), name))
    }

    /// Gives the guest the cards and `host:` files that were recorded, in memory. A replay must not
    /// meet what the recorded run wrote, nor write it again.
    pub(crate) fn bring_files(&self, machine: &mut Machine) -> Result<()> {
        let (path, bytes) = match self.beside(self.header.starting_files.as_ref()) {
            Some(path) => {
                let bytes = twinstep_formats::read_limited(&path, Snapshot::MOST_FILE_BYTES);
                (path, bytes.map_err(Error::of)?)
            }
            None => (self.path.clone(), Vec::new()),
        };
        machine.replay_files(&bytes).map_err(|cause| Error::about(path.display(), cause))
    }

    /// Fills in the options that the script states and the user does not.
    pub(crate) fn prepare(&self, program: &Program, options: &mut Options) -> Result<()> {
        let header = &self.header;
        if let Some(recorded) = header.program.filter(|&hash| hash != program.fingerprint()) {
            let other = twinstep_machine::released_demo(recorded);
            let cause =
                format!("this is a recording of {}", other.as_deref().unwrap_or("another program"));
            return Err(Error::about(self.path.display(), cause));
        }
        if header.iop_modules == IopModules::Disc {
            options.iop_modules = IopModules::Disc;
        }
        options.clock = options.clock.or(header.clock);
        options.language = options.language.or(header.language);
        if options.arguments.is_empty() {
            options.arguments.clone_from(&header.arguments);
        }
        if header.full_timing {
            options.timing = Timing::Full;
        }
        Ok(())
    }

    /// The flags with which the user has gone against the header.
    pub(crate) fn overruled_by(&self, options: &crate::Options) -> Vec<&'static str> {
        let (header, machine) = (&self.header, &options.machine);
        let flags = [
            ("--clock", machine.clock.is_some() && machine.clock != header.clock),
            ("--language", machine.language.is_some() && machine.language != header.language),
            ("--timing", machine.timing == Timing::Full && !header.full_timing),
            (
                "--iop-modules",
                machine.iop_modules == IopModules::Disc && header.iop_modules != IopModules::Disc,
            ),
            ("--hle", !options.modes.is_empty() && options.modes != header.hooks),
            ("--load-state", options.state.is_some()),
            ("arguments", !machine.arguments.is_empty() && machine.arguments != header.arguments),
        ];
        flags.into_iter().filter_map(|(flag, differs)| differs.then_some(flag)).collect()
    }

    /// Sets the modes that the user has chosen, or with none the script's. Returns those now set.
    pub(crate) fn choose_modes(
        &self,
        chosen: &[(String, Mode)],
        session: &mut Session,
    ) -> Result<Vec<(String, Mode)>> {
        if !chosen.is_empty() {
            chosen.iter().try_for_each(|(name, mode)| session.set_mode(name, *mode))?;
            return Ok(chosen.to_vec());
        }
        let mut modes = self.header.hooks.clone();
        modes.retain(|(name, mode)| {
            let set = session.set_mode(name, *mode);
            set.inspect_err(|error| tracing::warn!("{}: {error}", self.path.display())).is_ok()
        });
        Ok(modes)
    }

    /// Each line that is an [`Action`] by itself, in order.
    pub(super) fn actions(&self) -> impl DoubleEndedIterator<Item = (&Line, &Action)> {
        self.lines.iter().filter_map(|line| match &line.order {
            Order::Act(action) => Some((line, action)),
            _ => None,
        })
    }

    /// The files that it writes, each once.
    pub(crate) fn outputs(&self) -> BTreeSet<PathBuf> {
        let written = self.actions().filter_map(|(_, action)| match action {
            Action::Screenshot(name) | Action::Save(name) => Some(self.output(name).to_path_buf()),
            _ => None,
        });
        written.collect()
    }

    pub(super) fn output(&self, name: &str) -> Output {
        Output::new(folder_of(&self.path).join(name))
    }
}
