//! Disc images, whatever their container, as 2048-byte sectors and as files.

mod boot_config;
mod chd;
mod cso;
mod cue;
mod identity;
mod iso9660;
mod track;
mod verify;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use boot_config::{BootConfig, VideoMode};
pub use cue::files_of_cue_sheet;
pub use identity::DiscIdentity;
pub use iso9660::{Date, Entry};
pub use verify::Checked;

use crate::identify::stranger;
use crate::source::Source;
use crate::{Error, Result, limits};
use iso9660::Volume;
use track::{Container, Extent, Track};

pub const SECTOR_BYTES: usize = 2048;
type Sector = [u8; SECTOR_BYTES];

/// Sectors on an 80-minute CD.
const CD_SECTORS: u32 = 360_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    Iso,
    /// Raw CD sectors of this many bytes.
    Bin(u32),
    Chd,
    Cso,
    Zso,
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Iso => f.write_str("ISO"),
            Self::Bin(bytes) => write!(f, "BIN ({bytes}-byte sectors)"),
            Self::Chd => f.write_str("CHD"),
            Self::Cso => f.write_str("CSO"),
            Self::Zso => f.write_str("ZSO"),
        }
    }
}

/// An open disc. Opening reads a few sectors whatever the image's size, and a CHD's map.
pub struct Disc {
    name: String,
    image: Arc<Track>,
    volume: Volume,
    /// The second layer's first sector, and the file system that it holds.
    second_layer: Option<(u32, Volume)>,
    is_dvd: bool,
    hashes: Arc<identity::Hashes>,
    log: Option<Mutex<identity::Log>>,
}

impl Disc {
    /// Opens an image, or the image that a cue sheet names.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let source = Source::open(path.as_ref())?;
        match cue::follow(&source, path.as_ref())? {
            Some((source, extent)) => Self::from_source(source, extent),
            None => Self::from_source(source, Extent::default()),
        }
    }

    pub fn from_static(name: &str, bytes: &'static [u8]) -> Result<Self> {
        Self::from_source(Source::memory(name, Cow::Borrowed(bytes)), Extent::default())
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::from_source(Source::memory(name, Cow::Owned(bytes)), Extent::default())
    }

    /// Whether the file has an image's marks, though it may be damaged or of another console.
    pub(crate) fn has_marks(source: Source, head: &[u8]) -> bool {
        head.starts_with(chd::MAGIC)
            || cso::format(head).is_some()
            || matches!(Track::find(Box::new(source), Extent::default()), Ok(Some(_)))
    }

    fn from_source(source: Source, extent: Extent) -> Result<Self> {
        let name = source.name.clone();
        let head = source.read_up_to(0, 64)?;
        let (container, extent): (Box<dyn Container>, _) = if head.starts_with(chd::MAGIC) {
            let (chd, extent) = chd::open(source)?;
            (Box::new(chd), extent)
        } else if let Some(format) = cso::format(&head) {
            (Box::new(cso::open(source, format)?), extent)
        } else {
            (Box::new(source), extent)
        };
        let image = Track::find(container, extent)?
            .ok_or_else(|| stranger(&name, &head, "a PS2 disc image or program"))?;
        Self::mount(name, image)
    }

    fn mount(name: String, image: Track) -> Result<Self> {
        Error::check_limit(&name, "the number of sectors", image.sectors(), limits::DISC_SECTORS)?;
        let volume = Volume::read(&image, 0)?
            .ok_or_else(|| Error::wrong_kind(&name, "the disc has no ISO 9660 file system"))?;
        // Each layer has a volume of its own. The first one's size counts the 16 sectors that
        // come before the second one's descriptor, which are the start of the second layer.
        let second_layer = match volume.sectors.checked_sub(iso9660::DESCRIPTOR_LBA) {
            Some(start @ 1..) => Volume::read(&image, start)?.map(|volume| (start, volume)),
            _ => None,
        };
        // The answer depends on the content alone, so that every container gives the same.
        let is_dvd = !volume.has_xa_mark
            && (volume.has_udf || second_layer.is_some() || volume.sectors > CD_SECTORS);
        let (image, hashes) = (Arc::new(image), Arc::default());
        let disc = Self { name, image, volume, second_layer, is_dvd, hashes, log: None };
        disc.check_complete()?;
        Ok(disc)
    }

    /// An image may lack the padding at its end, but no part of a file.
    fn check_complete(&self) -> Result<()> {
        let (found, stated) = (self.sectors(), self.volume.sectors);
        let whole = |files: Vec<(String, Entry)>| files.iter().all(|(_, file)| self.holds(file));
        if found >= stated || self.files().is_ok_and(whole) {
            return Ok(());
        }
        let cause = format!("the image is cut short: it has {found} of its {stated} sectors");
        Err(Error::damaged(&self.name, cause))
    }

    /// The image's path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn format(&self) -> ImageFormat {
        self.image.format()
    }

    pub fn volume_id(&self) -> &str {
        &self.volume.id
    }

    pub fn sectors(&self) -> u32 {
        self.image.sectors() as u32
    }

    pub fn is_dvd(&self) -> bool {
        self.is_dvd
    }

    /// The first sector of the second layer.
    pub fn layer_break(&self) -> Option<u32> {
        self.second_layer.as_ref().map(|&(start, _)| start)
    }

    pub fn read_sector(&self, lba: u32, out: &mut [u8; SECTOR_BYTES]) -> Result<()> {
        if lba >= self.sectors() {
            let cause = format!("sector {lba} is past the image's end ({})", self.sectors());
            return Err(Error::damaged(&self.name, cause));
        }
        self.image.read(lba, out).map(|()| self.note_read(lba, out))
    }

    /// Why the image could not be read, if that has happened since the last call. A guest sees only a
    /// drive's error, which it may retry for ever.
    pub fn take_failure(&self) -> Option<String> {
        self.image.failure.lock().ok()?.take()
    }

    /// Fills `out` from `offset` bytes after the start of sector `lba`.
    pub fn read_bytes(&self, lba: u32, offset: u64, mut out: &mut [u8]) -> Result<()> {
        let mut lba = u64::from(lba) + offset / SECTOR_BYTES as u64;
        let mut skip = (offset % SECTOR_BYTES as u64) as usize;
        let mut sector = [0; SECTOR_BYTES];
        while !out.is_empty() {
            self.read_sector(u32::try_from(lba).unwrap_or(u32::MAX), &mut sector)?;
            let (now, later) = out.split_at_mut(out.len().min(SECTOR_BYTES - skip));
            now.copy_from_slice(&sector[skip..][..now.len()]);
            (out, lba, skip) = (later, lba + 1, 0);
        }
        Ok(())
    }

    /// What SYSTEM.CNF says.
    pub fn boot_config(&self) -> Result<BootConfig> {
        let Some(entry) = self.lookup(0, "SYSTEM.CNF")? else {
            let what = if self.find("PSX.EXE").is_some() {
                boot_config::PS1_DISC
            } else if self.find("PSP_GAME").is_some() {
                "not a PS2 disc: it is a PSP disc"
            } else if self.find("VIDEO_TS").is_some() {
                "not a PS2 disc: it is a video DVD"
            } else {
                "not a PS2 disc: it has no SYSTEM.CNF"
            };
            return Err(Error::wrong_kind(&self.name, what));
        };
        let size = entry.size.into();
        Error::check_limit(&self.name, "SYSTEM.CNF's size", size, limits::CONFIG_BYTES)?;
        BootConfig::parse(&self.name, &self.read_entry(&entry)?)
    }
}

impl fmt::Debug for Disc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Disc({}, {})", self.name, self.format())
    }
}
