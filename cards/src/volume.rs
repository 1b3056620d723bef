//! A card's file system at the level of clusters and directory entries.
//!
//! Nothing is cached, so the card is whole after every call of a driver. A damaged card gives
//! errors: every walk is bounded.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use crate::layout::{
    CHAIN_END, CLUSTER_BYTES, Entry, FREE, IN_USE, MAGIC, Superblock, WORDS_PER_CLUSTER,
};
use crate::{Fault, PAGE_BYTES, PAGES_PER_BLOCK, Pages, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    NotFormatted,
    Full,
    NoEntry,
    Damaged,
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::NotFormatted => Self::NotFormatted,
            Problem::Full => Self::Full,
            Problem::NoEntry | Problem::Damaged => {
                Self::Damaged("its tables do not fit together".into())
            }
        }
    }
}

type Result<T> = std::result::Result<T, Problem>;

const WORDS_PER_PAGE: u32 = PAGE_BYTES as u32 / 4;

/// Where an entry is: its directory's first cluster, and its index there.
/// The root has no parent, so its own `.` stands for it; that is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub directory: u32,
    pub index: u32,
}

/// `C` is a shared reference to a card to read it, and a mutable one to change it too.
pub struct Volume<C> {
    pub(crate) card: C,
    pub(crate) superblock: Superblock,
    /// No cluster below this one is free.
    first_free: u32,
}

impl<C: Deref<Target: Pages>> Volume<C> {
    pub fn mount(card: C) -> Result<Self> {
        let superblock: Superblock = bytemuck::pod_read_unaligned(card.page(0));
        let end = superblock.first_data_cluster as u64 + superblock.data_clusters as u64;
        let usable = superblock.magic == *MAGIC
            && (superblock.page_bytes as usize, superblock.pages_per_cluster) == (PAGE_BYTES, 2)
            && end <= card.page_count() as u64 / 2;
        if usable {
            Ok(Self { card, superblock, first_free: 0 })
        } else {
            Err(Problem::NotFormatted)
        }
    }

    /// The page and byte offset of a word in a cluster that counts from the card's start.
    fn word_place(cluster: u32, index: u32) -> (u32, usize) {
        let page = cluster.saturating_mul(2).saturating_add(index / WORDS_PER_PAGE);
        (page, (index % WORDS_PER_PAGE * 4) as usize)
    }

    fn word(&self, page: u32, offset: usize) -> u32 {
        bytemuck::pod_read_unaligned(&self.card.page(page)[offset..][..4])
    }

    /// The block that a driver was rewriting when the card lost power, and whose new contents it
    /// had finished copying to the first backup block. The second names it in two pages, one
    /// written before that copy and one after.
    pub fn interrupted_block(&self) -> Option<u32> {
        let note = self.superblock.backup_blocks[1].checked_mul(PAGES_PER_BLOCK)?;
        let [before, after] = [note, note + 1].map(|page| self.word(page, 0));
        (before == after && before != !0 && before & IN_USE != 0).then_some(before & !IN_USE)
    }

    fn link_place(&self, cluster: u32) -> Result<(u32, usize)> {
        let table = cluster / WORDS_PER_CLUSTER;
        let indirect = self.superblock.indirect_clusters.get((table / WORDS_PER_CLUSTER) as usize);
        let indirect =
            indirect.filter(|_| cluster < self.superblock.data_clusters).ok_or(Problem::Damaged)?;
        let (page, offset) = Self::word_place(*indirect, table % WORDS_PER_CLUSTER);
        Ok(Self::word_place(self.word(page, offset), cluster % WORDS_PER_CLUSTER))
    }

    pub(crate) fn link(&self, cluster: u32) -> Result<u32> {
        let (page, offset) = self.link_place(cluster)?;
        Ok(self.word(page, offset))
    }

    /// The driver uses a round thousand of clusters, and one for the root.
    fn free(&self) -> impl Iterator<Item = u32> {
        let usable = self.superblock.data_clusters.min(self.superblock.clusters / 1000 * 1000 + 1);
        (self.first_free..usable)
            .filter(|&cluster| self.link(cluster).is_ok_and(|link| link & IN_USE == 0))
    }

    pub fn free_clusters(&self) -> u32 {
        self.free().count() as u32
    }

    pub fn chain(&self, first: u32) -> Result<Vec<u32>> {
        let (mut chain, mut next) = (Vec::new(), first | IN_USE);
        while next != CHAIN_END {
            if next & IN_USE == 0 || chain.len() >= self.superblock.data_clusters as usize {
                return Err(Problem::Damaged);
            }
            chain.push(next & !IN_USE);
            next = self.link(next & !IN_USE)?;
        }
        Ok(chain)
    }

    pub(crate) fn page_at(&self, chain: &[u32], position: usize) -> Result<u32> {
        let cluster = chain.get(position / CLUSTER_BYTES).ok_or(Problem::Damaged)?;
        Ok((self.superblock.first_data_cluster + cluster) * 2 + (position / PAGE_BYTES % 2) as u32)
    }

    pub fn read(&self, chain: &[u32], position: usize, length: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let at = position + bytes.len();
            let page = &self.card.page(self.page_at(chain, at)?)[at % PAGE_BYTES..];
            bytes.extend(&page[..page.len().min(length - bytes.len())]);
        }
        Ok(bytes)
    }

    pub(crate) fn entry_in(&self, chain: &[u32], index: u32) -> Result<Entry> {
        let page = self.page_at(chain, index as usize * size_of::<Entry>())?;
        Ok(bytemuck::pod_read_unaligned(self.card.page(page)))
    }

    pub fn entry(&self, place: Place) -> Result<Entry> {
        self.entry_in(&self.chain(place.directory)?, place.index)
    }

    /// Every entry of a directory, deleted ones and the first two included.
    pub fn children(&self, directory: Place) -> Result<Vec<(Place, Entry)>> {
        let own = self.entry(directory)?;
        if !own.exists() || !own.is_directory() {
            return Err(Problem::NoEntry);
        }
        let chain = self.chain(own.cluster)?;
        let child =
            |index| Ok((Place { directory: own.cluster, index }, self.entry_in(&chain, index)?));
        (0..own.length).map(child).collect()
    }

    pub fn parent(&self, place: Place) -> Result<Place> {
        let dot = self.entry(Place { index: 0, ..place })?;
        Ok(Place { directory: dot.cluster, index: dot.index })
    }

    pub fn child(&self, directory: Place, name: &[u8]) -> Result<Place> {
        let mut children = self.children(directory)?.into_iter().skip(2);
        match name {
            b"" | b"." => Ok(directory),
            b".." => self.parent(directory),
            _ => children
                .find(|(_, entry)| entry.exists() && entry.name() == name)
                .map(|(place, _)| place)
                .ok_or(Problem::NoEntry),
        }
    }
}

impl<C: DerefMut<Target: Pages>> Volume<C> {
    fn set_link(&mut self, cluster: u32, link: u32) -> Result<()> {
        let (page, offset) = self.link_place(cluster)?;
        self.patch(page, offset, &link.to_le_bytes());
        Ok(())
    }

    fn patch(&mut self, page: u32, offset: usize, bytes: &[u8]) {
        let mut data = [0; PAGE_BYTES];
        data.copy_from_slice(self.card.page(page));
        data[offset..][..bytes.len()].copy_from_slice(bytes);
        self.card.write_page(page, &data);
    }

    /// Lengthens a chain with zeroed clusters until it holds `bytes`: all the way or not at all.
    pub fn grow(&mut self, chain: &mut Vec<u32>, bytes: usize) -> Result<()> {
        let missing = bytes.div_ceil(CLUSTER_BYTES).saturating_sub(chain.len());
        let fresh: Vec<u32> = self.free().take(missing).collect();
        if fresh.len() < missing {
            return Err(Problem::Full);
        }
        for cluster in fresh {
            self.set_link(cluster, CHAIN_END)?;
            if let Some(&last) = chain.last() {
                self.set_link(last, cluster | IN_USE)?;
            }
            chain.push(cluster);
            self.first_free = cluster + 1;
            self.write(&[cluster], 0, &[0; CLUSTER_BYTES])?;
        }
        Ok(())
    }

    pub fn release(&mut self, first: u32) -> Result<()> {
        self.first_free = 0;
        self.chain(first)?.into_iter().try_for_each(|cluster| self.set_link(cluster, FREE))
    }

    pub fn write(&mut self, chain: &[u32], mut position: usize, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let offset = position % PAGE_BYTES;
            let (here, rest) = bytes.split_at(bytes.len().min(PAGE_BYTES - offset));
            self.patch(self.page_at(chain, position)?, offset, here);
            (position, bytes) = (position + here.len(), rest);
        }
        Ok(())
    }

    pub fn set_entry(&mut self, place: Place, entry: &Entry) -> Result<()> {
        let position = place.index as usize * size_of::<Entry>();
        self.write(&self.chain(place.directory)?, position, bytemuck::bytes_of(entry))
    }

    /// Adds a file or a directory, in the place of a deleted entry if there is one.
    pub fn create(
        &mut self,
        directory: Place,
        name: &[u8],
        mode: u16,
        stamp: Stamp,
    ) -> Result<Place> {
        let mut own = self.entry(directory)?;
        let mut deleted =
            self.children(directory)?.into_iter().skip(2).filter(|(_, e)| !e.exists());
        let index = deleted.next().map_or(own.length, |(place, _)| place.index);
        let place = Place { directory: own.cluster, index };
        self.grow(&mut self.chain(own.cluster)?, (index as usize + 1) * size_of::<Entry>())?;

        let mut entry = Entry { cluster: CHAIN_END, ..Entry::new(name, mode, stamp) };
        if entry.is_directory() {
            let mut chain = Vec::new();
            self.grow(&mut chain, CLUSTER_BYTES)?;
            self.write_dots(&chain, place, directory, stamp)?;
            (entry.cluster, entry.length) = (chain[0], 2);
        }
        self.set_entry(place, &entry)?;
        (own.length, own.modified) = (own.length.max(index + 1), stamp);
        self.set_entry(directory, &own)?;
        Ok(place)
    }

    /// Starts a directory whose own entry is at `place`, and whose parent's is at `parent`.
    pub(crate) fn write_dots(
        &mut self,
        chain: &[u32],
        place: Place,
        parent: Place,
        stamp: Stamp,
    ) -> Result<()> {
        let dot = |name: &[u8], place: Place| Entry {
            cluster: place.directory,
            index: place.index,
            ..Entry::new(name, Entry::NEW_DIRECTORY, stamp)
        };
        self.write(chain, 0, bytemuck::cast_slice(&[dot(b".", place), dot(b"..", parent)]))
    }

    /// Completes the rewriting of the [`Self::interrupted_block`], as a driver does on meeting a card.
    pub fn recover(&mut self) {
        let Some(block) = self.interrupted_block() else { return };
        let [copy, note] = self.superblock.backup_blocks;
        for index in 0..PAGES_PER_BLOCK {
            let page_of = |block: u32| block.saturating_mul(PAGES_PER_BLOCK).saturating_add(index);
            let page = *self.card.raw_page(page_of(copy));
            self.card.set_raw_page(page_of(block), &page);
        }
        self.card.erase_block(note);
    }
}
