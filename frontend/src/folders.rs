//! Where the platform keeps a user's files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use twinstep_hle::Program;
use twinstep_hle::files::Output;
use twinstep_support::files::folder_of;

const MOST_RECENT: usize = 10;

#[derive(Clone)]
pub struct Folders {
    config: PathBuf,
    data: PathBuf,
    screenshots: PathBuf,
    videos: PathBuf,
}

/// What the window writes of a running game, under a name that it chooses itself.
#[derive(Clone, Copy)]
pub enum Capture {
    Screenshot,
    Video,
    Recording,
    GsDump,
    /// A folder of them.
    Textures,
}

impl Folders {
    /// `TWINSTEP_HOME` puts everything in one folder.
    pub fn find() -> Result<Self> {
        if let Some(home) = std::env::var_os("TWINSTEP_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::inside(home.as_ref()));
        }
        let ours = |folder: Option<PathBuf>| folder.map(|folder| folder.join("twinstep"));
        let (config, data) = ours(dirs::config_dir()).zip(ours(dirs::data_dir())).context(
            "there is no home folder: set TWINSTEP_HOME to a folder for settings and cards",
        )?;
        let screenshots = ours(dirs::picture_dir()).unwrap_or_else(|| data.join("screenshots"));
        let videos = ours(dirs::video_dir()).unwrap_or_else(|| data.join("videos"));
        Ok(Self { config, data, screenshots, videos })
    }

    pub fn inside(home: &Path) -> Self {
        let (screenshots, videos) = (home.join("screenshots"), home.join("videos"));
        Self { config: home.into(), data: home.into(), screenshots, videos }
    }

    pub fn settings(&self) -> PathBuf {
        self.config.join("settings.toml")
    }

    /// One for all games, as on a console, since a sequel may read its forerunner's save.
    pub fn card(&self) -> PathBuf {
        self.data.join("cards").join("card1.ps2")
    }

    pub fn host_layers(&self) -> PathBuf {
        self.data.join("host")
    }

    pub fn slot(&self, program: &Program, slot: u8) -> PathBuf {
        let game = format!("{}-{:08x}", short_name(program), program.fingerprint() as u32);
        self.data.join("states").join(game).join(format!("slot{slot}.state"))
    }

    /// What the window remembers of a game.
    pub fn game(&self, fingerprint: u64) -> PathBuf {
        self.data.join("games").join(format!("{fingerprint:016x}.toml"))
    }

    /// A name that no file has yet.
    pub fn capture(&self, kind: Capture, program: &Program) -> PathBuf {
        let (folder, ending) = match kind {
            Capture::Screenshot => (self.screenshots.clone(), ".png"),
            Capture::Textures => (self.screenshots.clone(), "-textures"),
            Capture::Video => (self.videos.clone(), ".mp4"),
            Capture::Recording => (self.recordings(), ".txt"),
            Capture::GsDump => (self.data.join("gs-dumps"), ".gs.zst"),
        };
        let now = jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now());
        unused_name(
            &folder,
            &format!("{}-{}", short_name(program), now.strftime("%F-%H%M%S")),
            ending,
        )
    }

    pub fn recordings(&self) -> PathBuf {
        self.data.join("recordings")
    }

    pub fn new_card(&self) -> PathBuf {
        unused_name(&self.data.join("cards"), "new", ".ps2")
    }

    pub fn exported_save(&self, stem: &str) -> PathBuf {
        unused_name(&self.data.join("saves"), stem, ".psu")
    }

    fn recent_file(&self) -> PathBuf {
        self.data.join("recent.txt")
    }

    /// The games that were opened last, latest first.
    pub fn recent(&self) -> Vec<PathBuf> {
        let text = twinstep_formats::read_text(&self.recent_file(), "a list").unwrap_or_default();
        text.lines().filter(|line| !line.is_empty()).take(MOST_RECENT).map(PathBuf::from).collect()
    }

    pub fn add_recent(&self, game: &Path) -> Result<()> {
        let game = std::path::absolute(game)?;
        let others = self.recent().into_iter().filter(|other| *other != game);
        let games: Vec<_> = std::iter::once(game.clone()).chain(others).take(MOST_RECENT).collect();
        let lines: Vec<_> = games.iter().filter_map(|game| game.to_str()).collect();
        write(&self.recent_file(), (lines.join("\n") + "\n").as_bytes())
    }
}

fn unused_name(folder: &Path, stem: &str, ending: &str) -> PathBuf {
    let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}{ending}"));
    let mut paths =
        std::iter::once(format!("{stem}{ending}")).chain(numbered).map(|name| folder.join(name));
    paths.find(|path| path.symlink_metadata().is_err()).unwrap_or_default()
}

/// The boot file's name, which on a disc is the serial number, as any file system can hold it.
fn short_name(program: &Program) -> String {
    let file = program.boot_path.rsplit(['\\', '/', ':']).next().unwrap_or_default();
    let name = file.chars().take_while(|&c| c != ';').take(64);
    name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect()
}

pub fn make_room(file: &Path) -> Result<()> {
    let folder = folder_of(file);
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())
}

pub fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    make_room(file)?;
    Ok(Output::new(file).write(bytes)?)
}
