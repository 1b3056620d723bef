//! What a game is started with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use twinstep_formats::Disc;
use twinstep_machine::Program;

use crate::files::{Guard, Output, Role};
use crate::{Error, MachineOptions, Mode, Pack, Renderer, Result, Script};

/// The name of the built-in disc. A file of that name is `./demo`.
pub const DEMO: &str = "demo";

/// How [`Game::start`](crate::Game::start) sets a game up. Each field is a flag of `twinstep run`.
///
/// More fields will come, so end with `..Options::default()`.
#[derive(Clone, Default)]
pub struct Options {
    /// The console itself: back end, timing, threads, clock, `host:` and the program's arguments.
    pub machine: MachineOptions,
    /// What draws, and at which scale.
    pub renderer: Renderer,
    /// The disc image in the drive, when the program is an ELF or an IOP module.
    pub disc: Option<PathBuf>,
    /// The memory card in each slot: a file, which is made if it is missing, or a folder card.
    /// With none, slot 1 has an empty card that
    /// is not kept.
    pub cards: [Option<PathBuf>; 2],
    /// A folder that keeps, for each program, what it writes to `host:`. With none, that is not kept.
    /// It is not used if [`MachineOptions::host`] names a folder to write to.
    pub host_layers: Option<PathBuf>,
    /// A save state to start from.
    pub state: Option<PathBuf>,
    /// A script or a recording to play.
    pub script: Option<Script>,
    /// Where the run is recorded.
    pub record: Option<Output>,
    /// PCSX2 patch files.
    pub patches: Vec<PathBuf>,
    /// The patches' named groups that apply. Lines outside any group always do.
    pub patch_groups: Vec<String>,
    /// The hooks. [`packs::all`](crate::packs::all) gives the built-in ones.
    pub packs: Vec<Pack>,
    /// The mode of a hook, or of `all`. A later choice goes before an earlier one.
    pub modes: Vec<(String, Mode)>,
    /// As [`Game::set_budget`](crate::Game::set_budget); 5,000,000 if none is given.
    pub budget: Option<u64>,
    /// Files of more symbols.
    pub symbols: Vec<PathBuf>,
    /// Signature files, or builds that have symbols to make signatures from.
    pub signatures: Vec<PathBuf>,
    /// Another build, whose functions become twins as with [`Game::pair`](crate::Game::pair): those that
    /// [`Self::modes`] names, or all of them if that names none or sets `all` to anything but `off`.
    pub against: Option<PathBuf>,
}

impl Options {
    /// Checks that the cards and the recording can be written, and are none of the other files.
    pub(super) fn guard(&self, program: &Program) -> Result<()> {
        let mut guard = Guard::default();
        let companions = self.script.iter().flat_map(Script::companions).collect::<Vec<_>>();
        let script = self.script.as_ref().map(|script| script.path.clone());
        for (role, label, paths) in [
            (Role::Input, "the program", [PathBuf::from(&program.name)].as_slice()),
            (Role::Input, "the disc", self.disc.as_slice()),
            (Role::Input, "the script", script.as_slice()),
            (Role::Input, "the script", &companions),
            (Role::Input, "the save state", self.state.as_slice()),
            (Role::Input, "the patches", &self.patches),
            (Role::Input, "the symbols", &self.symbols),
            (Role::Input, "the other build", self.against.as_slice()),
            (Role::Input, "the signatures", &self.signatures),
        ] {
            for path in paths.iter().filter(|path| path.as_os_str() != DEMO) {
                guard.add(role, label, path);
            }
        }
        for (label, card) in ["card 1", "card 2"].into_iter().zip(self.card_files()) {
            card.inspect(|card| guard.add(Role::Card, label, card));
        }
        self.record.as_ref().inspect(|path| guard.add(Role::Output, "the recording", path));
        self.script.iter().for_each(|script| guard.add_outputs_of(script));
        guard.check()
    }

    /// A recording brings its own cards, so that playing it again never changes the user's.
    pub(crate) fn card_files(&self) -> [Option<&Path>; 2] {
        let is_replay = self.script.as_ref().is_some_and(Script::is_recording);
        self.cards.each_ref().map(|card| card.as_deref().filter(|_| !is_replay))
    }

    /// A layer goes with the program's path, so that it outlasts a new build.
    pub(crate) fn layer_folder(&self, program: &Program) -> Option<PathBuf> {
        let is_replay = self.script.as_ref().is_some_and(Script::is_recording);
        let layers =
            self.host_layers.as_ref().filter(|_| !is_replay && self.machine.host.is_none())?;
        let name = Path::new(&program.name).file_name()?;
        // Windows opens the program however its name is typed.
        let name = if cfg!(windows) { name.to_ascii_lowercase() } else { name.to_owned() };
        let path = crate::files::resolve(program.folder.as_ref()?).join(&name);
        let hash = xxhash_rust::xxh3::xxh3_64(path.as_os_str().as_encoded_bytes()) as u32;
        let name = twinstep_cards::file_name(name.as_encoded_bytes());
        Some(layers.join(format!("{name:.64}-{hash:08x}")))
    }
}

/// Reads and checks a disc image, an ELF or an IOP module without running it, and puts `disc` in the
/// drive beside one of the last two. `demo` is the built-in disc.
pub fn open_program(file: impl AsRef<Path>, disc: Option<&Path>) -> Result<Program> {
    let program = match file.as_ref() {
        file if file.as_os_str() == DEMO => {
            Program::from_static(DEMO, twinstep_testroms::DEMO_DISC)
        }
        file => Program::open(file),
    };
    with_disc(program.map_err(Error::of)?, disc)
}

pub(super) fn with_disc(program: Program, disc: Option<&Path>) -> Result<Program> {
    let Some(path) = disc else { return Ok(program) };
    if program.disc.is_some() {
        let cause = "this is a disc image already; --disc is for running an ELF or an IRX with one";
        return Err(Error::about(&program.name, cause));
    }
    let disc = match path {
        _ if path.as_os_str() == DEMO => Disc::from_static(DEMO, twinstep_testroms::DEMO_DISC),
        _ => Disc::open(path),
    };
    Ok(Program { disc: Some(Arc::new(disc.map_err(Error::of)?)), ..program })
}
