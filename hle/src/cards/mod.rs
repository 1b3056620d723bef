//! Memory cards while no game runs: listing and checking them, and moving saves on and off them.
//!
//! A card is a card file or one of PCSX2's folder cards. Every name and title here is safe to print.

mod slot;
mod storage;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
pub use twinstep_cards::SaveFormat;
use twinstep_cards::{Fault, Flash, Item, Save, Stamp, Store, Survey, file_name, read_card};

pub(crate) use self::storage::{Ending, Storage};
use crate::{Error, Result};

/// A card as it was when it was read. Reading takes no lock and changes nothing.
pub struct MemoryCard {
    path: PathBuf,
    flash: Flash,
}

/// What is on a card.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listing {
    /// Its saves, and any files beside them, in the card's order.
    pub saves: Vec<SaveInfo>,
    /// The size of the card.
    pub megabytes: u32,
    /// The room that a game would find.
    pub free_kilobytes: u32,
}

/// One entry of a card's root directory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SaveInfo {
    /// With `\xNN` for each byte that is not printable ASCII.
    pub name: String,
    /// A name for a file that holds it, without an extension.
    pub file_name: String,
    /// What the console's browser calls it.
    pub title: Option<String>,
    /// The room that it takes.
    pub kilobytes: usize,
    /// `None` if the card has no valid date for it.
    pub modified: Option<Timestamp>,
    /// False for a loose file, which no game makes and no save format holds.
    pub is_folder: bool,
    /// Whether some part of it cannot be read.
    pub is_damaged: bool,
}

impl MemoryCard {
    /// Reads a card.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self { path: path.to_owned(), flash: read_card(path).map_err(Error::of)? })
    }

    /// Its saves and its free room.
    pub fn list(&self) -> Result<Listing> {
        let survey = self.survey()?;
        let info = |items: &[Item]| SaveInfo {
            name: items[0].entry.shown_name(),
            file_name: file_name(items[0].entry.name()),
            title: survey.title(items),
            kilobytes: items.iter().map(|item| item.chain.len()).sum(),
            modified: items[0].entry.modified.timestamp(),
            is_folder: items[0].entry.is_directory(),
            is_damaged: items.iter().any(|item| item.damage.is_some()),
        };
        let (megabytes, free_kilobytes) = (self.flash.megabytes(), survey.free_clusters());
        Ok(Listing { saves: survey.saves().map(info).collect(), megabytes, free_kilobytes })
    }

    /// A line for each fault in its tables, directories and check bytes. A sound card has none.
    pub fn check(&self) -> Result<Vec<String>> {
        let survey = Survey::thorough(&self.flash).map_err(|fault| self.error(fault))?;
        let describe = |item: &Item| Some(format!("{}: {}", item.path, item.damage?));
        let mut faults: Vec<_> = survey.items.iter().filter_map(describe).collect();
        let lost = Some(survey.lost_clusters()).filter(|&lost| lost != 0);
        faults.extend(
            lost.map(|lost| format!("{lost} KB are marked as in use and belong to nothing")),
        );
        let interrupted = survey.interrupted_block();
        faults.extend(
            interrupted.map(|block| format!("block {block} lost power while it was rewritten")),
        );
        Ok(faults)
    }

    /// For each of these [`SaveInfo::name`]s, the contents of a file that holds that save.
    pub fn export(&self, names: &[String], format: SaveFormat) -> Result<Vec<Vec<u8>>> {
        let survey = Survey::thorough(&self.flash).map_err(|fault| self.error(fault))?;
        let by_name: std::collections::HashMap<_, _> =
            survey.saves().map(|items| (items[0].entry.shown_name(), items)).collect();
        let export = |name: &String| {
            let items = by_name.get(name.trim_matches('/'));
            let items = items.ok_or_else(|| Fault::NoSuchSave(name.escape_debug().to_string()))?;
            Ok(Save::new(survey.read(items)?)?.to_bytes(format))
        };
        names.iter().map(|name| export(name).map_err(|fault| self.error(fault))).collect()
    }

    fn survey(&self) -> Result<Survey<'_>> {
        let survey = Survey::of(&self.flash).map_err(|fault| self.error(fault))?;
        // A root that cannot be read must not look like an empty one.
        survey.read(&survey.items[..1]).map_err(|fault| self.error(fault))?;
        Ok(survey)
    }

    fn error(&self, fault: Fault) -> Error {
        Error::of(fault.of(&self.path))
    }
}

/// Puts `.psu` and `.max` saves on a card, all of them or none, and gives their names. A card that
/// is missing or has never been used is formatted first. A save that the card already has is an
/// error, unless `replace` is set.
pub fn import(card: impl AsRef<Path>, saves: &[PathBuf], replace: bool) -> Result<Vec<String>> {
    let import = |card: &Path| {
        let open = |path: &PathBuf| Save::open(path, Stamp::now());
        let saves = saves.iter().map(open).collect::<twinstep_cards::Result<Vec<_>>>()?;
        let mut store = Store::open(card)?;
        let mut flash = store.flash().clone();
        if flash == Flash::erased(flash.megabytes()) {
            flash = Flash::formatted(flash.megabytes());
        }
        for save in &saves {
            save.put_on(&mut flash, replace).map_err(|fault| fault.of(card))?;
        }
        store.write(&flash)?;
        Ok(saves.iter().map(|save| save.directory().entry.shown_name()).collect())
    };
    import(card.as_ref()).map_err(|error: twinstep_cards::Error| Error::of(error))
}
