//! PCSX2's folder cards: a folder of the host's for each save, and a file for each of its files.
//!
//! What the host's file system cannot hold lies in files whose names start with `_pcsx2_`, which no
//! game sees.

mod read;
mod write;

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::InFile;
use crate::layout::{CLUSTER_BYTES, MAGIC, Superblock};
use crate::volume::{Place, Volume};
use crate::{Fault, Flash, Node, PAGE_BYTES, Result, Survey};

pub use write::finish_change;

const OWN_PREFIX: &str = "_pcsx2_";
/// The card's first block. It is empty until the card is formatted.
const SUPERBLOCK: &str = "_pcsx2_superblock";
/// YAML: the dates and the order of a folder's files, and under [`INDEX_SELF`] its own dates.
const INDEX: &str = "_pcsx2_index";
const INDEX_SELF: &str = "$ROOT";
/// A folder with the whole entry of each file whose name, mode or attributes are not the usual.
const FILE_ENTRIES: &str = "_pcsx2_meta";
/// The same for the folder that it lies in.
const OWN_ENTRY: &str = "_pcsx2_meta_directory";

/// PCSX2 shows a game only its own saves, so a folder can hold more than its card's size. Ours
/// then grows until it has this many clusters free.
const SPARE_CLUSTERS: u32 = (2 << 20) / CLUSTER_BYTES as u32;

pub struct Folder {
    path: PathBuf,
    /// What the folder holds, by the name that each has there.
    saves: Vec<(String, Node)>,
    /// `None` while the card is not formatted.
    megabytes: Option<u32>,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let file = path.join(SUPERBLOCK);
        if !file.is_file() {
            return Err(Fault::ForeignFolder.of(path));
        }
        let bytes = crate::store::read_whole(&file).in_file(&file)?;
        let megabytes =
            bytes.get(..PAGE_BYTES).filter(|page| page.starts_with(MAGIC)).map(|page| {
                let superblock: Superblock = bytemuck::pod_read_unaligned(page);
                Flash::megabytes_of(superblock.clusters as usize * 2).unwrap_or(8)
            });
        Ok(Self { path: path.to_owned(), saves: read::saves(path)?, megabytes })
    }

    /// A card with the folder's saves on it.
    pub fn to_flash(&self) -> Result<Flash> {
        let saves: Vec<Node> = self.saves.iter().map(|(_, node)| node.clone()).collect();
        let needed = saves.iter().map(Node::clusters).sum::<usize>() + saves.len().div_ceil(2);
        let own_size = self.megabytes.unwrap_or(8);
        for size in Flash::MEGABYTES.into_iter().filter(|&size| size >= own_size) {
            let mut flash = Flash::formatted(size);
            let mut volume = Volume::mount(&mut flash).in_file(&self.path)?;
            let spare = if size == own_size || size == 128 { 0 } else { SPARE_CLUSTERS };
            if needed + spare as usize <= volume.free_clusters() as usize {
                volume.add(Place::default(), &saves).in_file(&self.path)?;
                return Ok(flash);
            }
        }
        Err(Fault::TooLarge.of(&self.path))
    }

    /// Whether `flash` has the same saves as the folder, wherever it has put them.
    pub fn is_on(&self, flash: &Flash) -> bool {
        saves_on(flash).is_ok_and(|saves| self.compare(&saves).is_empty())
    }

    pub fn write(&mut self, flash: &Flash) -> Result<()> {
        let saves = saves_on(flash).in_file(&self.path)?;
        let change = self.compare(&saves);
        write::change(&self.path, &change, self.megabytes.is_none().then_some(flash))?;
        self.megabytes.get_or_insert(flash.megabytes());
        let is_replaced = |name: &String| change.written.iter().any(|(other, _)| other == name);
        self.saves.retain(|(name, _)| !change.removed.contains(name) && !is_replaced(name));
        self.saves.extend(change.written.into_iter().map(|(name, node)| (name, node.clone())));
        Ok(())
    }

    fn compare<'a>(&self, saves: &'a [Node]) -> write::Change<'a> {
        let by_name = self.saves.iter().map(|save| (save.1.entry.name(), save));
        let mut old: std::collections::BTreeMap<_, _> = by_name.collect();
        let mut names = write::Names::with_taken(self.saves.iter().map(|(name, _)| &name[..]));
        let mut written = Vec::new();
        for save in saves {
            match old.remove(save.entry.name()) {
                Some((_, node)) if node == save => {}
                Some((name, _)) => written.push((name.clone(), save)),
                None => written.push((names.choose(save), save)),
            }
        }
        write::Change {
            written,
            removed: old.into_values().map(|(name, _)| name.clone()).collect(),
        }
    }
}

fn saves_on(flash: &Flash) -> std::result::Result<Vec<Node>, Fault> {
    let survey = Survey::of(flash)?;
    // A damaged root has no saves to show, and must not pass for an empty one.
    survey.read(&survey.items[..1])?;
    survey.saves().map(|items| survey.read(items)).collect()
}

/// Whether there is anything of this name, even a link that leads nowhere.
fn is_there(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}
