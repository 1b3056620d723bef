//! What the window remembers of each game, in a file named for the game's fingerprint.
//!
//! A save state names its game only by that fingerprint, so that no path of its owner's travels
//! with it. This is how the game's file is found again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use twinstep_formats::Pnach;
use twinstep_formats::gs_dump::GsDump;
use twinstep_formats::pnach::PatchSet;
use twinstep_hle::{DEMO, Program, open_program};

use crate::folders::{self, Folders};

/// The endings of the files that may be games.
pub const GAME_ENDINGS: [&str; 9] = ["iso", "bin", "cue", "img", "chd", "cso", "zso", "elf", "irx"];

/// Of the files in a state's folder, no more than this are opened in the search for its game.
const MOST_NEIGHBOURS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PatchChoice {
    pub files: Vec<PathBuf>,
    pub groups: Vec<String>,
}

impl PatchChoice {
    /// Whether the files are still there, and still have the groups.
    pub fn check(&self) -> Result<()> {
        let files = self.files.iter().map(Pnach::open).collect::<Result<_, _>>()?;
        PatchSet::new(files, &self.groups).map(drop).map_err(anyhow::Error::msg)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remembered {
    file: Option<PathBuf>,
    /// The disc that was in the drive beside an ELF or an IRX.
    disc: Option<PathBuf>,
    pub watches: Vec<String>,
    pub patches: PatchChoice,
}

impl Remembered {
    pub fn load(folders: &Folders, fingerprint: u64) -> Result<Self> {
        let path = folders.game(fingerprint);
        if !path.exists() {
            return Ok(Self::default());
        }
        let text = twinstep_formats::read_text(&path, "a game's settings")?;
        let parsed = toml::from_str(&text).map_err(|error| anyhow::anyhow!("{}", error.message()));
        parsed.with_context(|| path.display().to_string())
    }

    /// Also notes where the program's files are.
    pub fn save(&mut self, folders: &Folders, program: &Program) -> Result<()> {
        let place = |name: &str| match name {
            DEMO => Some(DEMO.into()),
            _ => std::path::absolute(name).ok().filter(|path| path.to_str().is_some()),
        };
        self.file = place(&program.name);
        let disc = program.disc.as_ref().filter(|disc| disc.name() != program.name);
        self.disc = disc.and_then(|disc| place(disc.name()));
        folders::write(&folders.game(program.fingerprint()), toml::to_string(self)?.as_bytes())
    }
}

/// Looks for the program with this fingerprint: where it was last played, among the recent games,
/// and beside the state.
pub fn find_game(folders: &Folders, fingerprint: u64, state: &Path) -> Option<Program> {
    let Remembered { file, disc, .. } = Remembered::load(folders, fingerprint).unwrap_or_default();
    let neighbours = twinstep_support::files::folder_of(state).read_dir().into_iter().flatten();
    let neighbours = neighbours.flatten().map(|entry| entry.path());
    let neighbours =
        neighbours.filter(|path| has_ending(path, &GAME_ENDINGS)).take(MOST_NEIGHBOURS);
    let others = std::iter::once(DEMO.into()).chain(folders.recent()).chain(neighbours);
    // A dump has to be read whole for its fingerprint.
    let others = others.filter(|path| !GsDump::is_file(path)).map(|path| (path, None));
    let candidates = file.map(|file| (file, disc)).into_iter().chain(others);
    let mut programs =
        candidates.filter_map(|(file, disc)| open_program(file, disc.as_deref()).ok());
    programs.find(|program| program.fingerprint() == fingerprint)
}

pub fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let ending = path.extension().unwrap_or_default();
    endings.iter().any(|known| ending.eq_ignore_ascii_case(known))
}
