//! One walk over everything on a card, which finds what is damaged.

use crate::flash::fails_ecc;
use crate::layout::{BAD, CHAIN_END, CLUSTER_BYTES, Entry, IN_USE};
use crate::volume::{Place, Volume};
use crate::{Fault, Flash, Pages};

/// Games use one level. Deeper than this, a card is taken to be damaged.
pub(crate) const DEEPEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Damage {
    #[error("its clusters lead to one that is free or outside the card")]
    BrokenChain,
    #[error("it shares a cluster with itself or with something else")]
    SharedCluster,
    #[error("it has fewer clusters than its length needs")]
    TooFewClusters,
    #[error("it does not start with its `.` and `..` entries")]
    NoDots,
    #[error("its folders nest too deeply")]
    TooDeep,
    #[error("its entry is neither a file's nor a folder's")]
    BadEntry,
    #[error("a page of it does not match its check bytes")]
    BadPage,
}

/// A file or a directory.
pub struct Item {
    /// From the root, which is `/`; safe to print.
    pub path: String,
    /// 0 for the root, 1 for a save.
    pub depth: usize,
    pub place: Place,
    pub entry: Entry,
    pub chain: Vec<u32>,
    pub damage: Option<Damage>,
}

impl Item {
    /// Bytes that the entry's length stands for.
    fn bytes(&self) -> usize {
        self.entry.length as usize * if self.entry.is_directory() { size_of::<Entry>() } else { 1 }
    }

    /// Whether this is a file without the closed bit, as one is while a driver writes it.
    pub fn is_unclosed(&self) -> bool {
        !self.entry.is_directory() && self.entry.mode & Entry::CLOSED == 0
    }
}

pub struct Survey<'a> {
    pub(crate) volume: Volume<&'a Flash>,
    /// Each directory comes before what it holds.
    pub items: Vec<Item>,
    claimed: Vec<bool>,
}

impl<'a> Survey<'a> {
    /// Reads the tables and directories, but no file's contents.
    pub fn of(flash: &'a Flash) -> Result<Self, Fault> {
        let volume = Volume::mount(flash)?;
        let root = volume.entry_in(&[0], 0)?;
        let claimed = vec![false; volume.superblock.data_clusters as usize];
        let mut survey = Self { volume, items: Vec::new(), claimed };
        survey.visit("/".into(), 0, Place::default(), &Entry { cluster: 0, ..root });
        Ok(survey)
    }

    /// As [`Self::of`], and holds every page in use against its check bytes.
    pub fn thorough(flash: &'a Flash) -> Result<Self, Fault> {
        let mut survey = Self::of(flash)?;
        for index in 0..survey.items.len() {
            if survey.pages(&survey.items[index]).any(|page| fails_ecc(flash.raw_page(page))) {
                survey.items[index].damage.get_or_insert(Damage::BadPage);
            }
        }
        Ok(survey)
    }

    pub fn free_clusters(&self) -> u32 {
        self.volume.free_clusters()
    }

    /// Clusters that are marked as in use and belong to nothing.
    pub fn lost_clusters(&self) -> usize {
        let is_used =
            |cluster| self.volume.link(cluster).is_ok_and(|to| to & IN_USE != 0 && to != BAD);
        (0..).zip(&self.claimed).filter(|&(cluster, &claimed)| !claimed && is_used(cluster)).count()
    }

    pub fn interrupted_block(&self) -> Option<u32> {
        self.volume.interrupted_block()
    }

    /// For each entry of the root: its item, and then those of all that it holds.
    pub fn saves(&self) -> impl Iterator<Item = &[Item]> {
        self.items[1..].chunk_by(|_, next| next.depth > 1)
    }

    /// The pages that hold an item's bytes.
    pub(crate) fn pages(&self, item: &Item) -> impl Iterator<Item = u32> {
        let positions = (0..item.bytes()).step_by(crate::PAGE_BYTES);
        positions.map_while(|position| self.volume.page_at(&item.chain, position).ok())
    }

    /// The pages that any change to the card shows in: its tables and its root directory.
    pub fn index_pages(&self) -> impl Iterator<Item = u32> {
        (0..self.volume.superblock.first_data_cluster * 2).chain(self.pages(&self.items[0]))
    }

    fn visit(&mut self, path: String, depth: usize, place: Place, entry: &Entry) {
        let mut item = Item { path, depth, place, entry: *entry, chain: Vec::new(), damage: None };
        item.damage = self.claim(&mut item).and_then(|()| self.check_directory(&item)).err();
        let (folder, chain) = (item.path.trim_end_matches('/').to_owned(), item.chain.clone());
        let is_walked = entry.is_directory() && item.damage.is_none();
        self.items.push(item);
        for index in (2..entry.length).take_while(|_| is_walked) {
            if let Some(child) = self.volume.entry_in(&chain, index).ok().filter(Entry::exists) {
                let path = format!("{folder}/{}", child.shown_name());
                self.visit(path, depth + 1, Place { directory: entry.cluster, index }, &child);
            }
        }
    }

    /// Follows the item's chain. No cluster is followed twice, which bounds the whole walk.
    fn claim(&mut self, item: &mut Item) -> Result<(), Damage> {
        if item.entry.is_directory() == (item.entry.mode & Entry::FILE != 0) {
            return Err(Damage::BadEntry);
        }
        let mut next = item.entry.cluster | IN_USE;
        while next != CHAIN_END {
            let cluster = next & !IN_USE;
            let link = self.volume.link(cluster).ok().filter(|link| link & IN_USE != 0);
            next = link.ok_or(Damage::BrokenChain)?;
            if std::mem::replace(&mut self.claimed[cluster as usize], true) {
                return Err(Damage::SharedCluster);
            }
            item.chain.push(cluster);
        }
        let is_short = item.chain.len() * CLUSTER_BYTES < item.bytes();
        if is_short { Err(Damage::TooFewClusters) } else { Ok(()) }
    }

    fn check_directory(&self, item: &Item) -> Result<(), Damage> {
        let is_named = |index, name: &[u8]| {
            self.volume.entry_in(&item.chain, index).is_ok_and(|entry| entry.name() == name)
        };
        match item.entry.is_directory() {
            true if item.depth > DEEPEST => Err(Damage::TooDeep),
            true if !is_named(0, b".") || !is_named(1, b"..") => Err(Damage::NoDots),
            _ => Ok(()),
        }
    }
}
