//! Files and directories taken off a card, and put on one.

use std::collections::HashSet;

use bytemuck::Zeroable;

use crate::layout::{CHAIN_END, CLUSTER_BYTES, Entry};
use crate::volume::{Place, Problem, Volume};
use crate::{Fault, Flash, Item, Survey, names};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    /// The name, mode, dates and attributes. Its length and cluster are zero.
    pub entry: Entry,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    File(Vec<u8>),
    Directory(Vec<Node>),
}

impl Node {
    /// Takes from `entry` what does not depend on where a card has put it.
    pub fn new(entry: &Entry, contents: Contents) -> Self {
        let kind = match contents {
            Contents::File(_) => Entry::FILE,
            Contents::Directory(_) => Entry::DIRECTORY,
        };
        let mode = entry.mode & !(Entry::FILE | Entry::DIRECTORY) | kind | Entry::EXISTS;
        let Entry { created, modified, attributes, .. } = *entry;
        let mut own = Entry { mode, created, modified, attributes, ..Entry::zeroed() };
        own.name[..entry.name().len()].copy_from_slice(entry.name());
        Self { entry: own, contents }
    }

    /// The entry's length, as a card has it.
    pub(crate) fn length(&self) -> u32 {
        match &self.contents {
            Contents::File(bytes) => bytes.len() as u32,
            Contents::Directory(children) => children.len() as u32 + 2,
        }
    }

    /// The room that it takes, with all that it holds.
    pub(crate) fn clusters(&self) -> usize {
        match &self.contents {
            Contents::File(bytes) => bytes.len().div_ceil(CLUSTER_BYTES),
            Contents::Directory(children) => {
                children.iter().map(Self::clusters).sum::<usize>()
                    + self.length().div_ceil(2) as usize
            }
        }
    }
}

/// Refuses names that no game could open, and two of one name.
pub(crate) fn check_names(nodes: &[Node]) -> Result<(), Fault> {
    let mut taken = HashSet::new();
    for Node { entry, contents } in nodes {
        if !names::is_valid(entry.name()) {
            return Err(Fault::Name(entry.shown_name()));
        }
        if !taken.insert(entry.name()) {
            return Err(Fault::Duplicate(entry.shown_name()));
        }
        if let Contents::Directory(children) = contents {
            check_names(children)?;
        }
    }
    Ok(())
}

impl Survey<'_> {
    /// Reads an item, which is the first of `items`. The rest are those that it holds.
    pub fn read(&self, items: &[Item]) -> Result<Node, Fault> {
        let item = &items[0];
        if let Some(damage) = item.damage {
            return Err(Fault::Damaged(format!("{}: {damage}", item.path)));
        }
        let contents = if item.entry.is_directory() {
            let children = items[1..].chunk_by(|_, next| next.depth > item.depth + 1);
            Contents::Directory(children.map(|child| self.read(child)).collect::<Result<_, _>>()?)
        } else {
            Contents::File(self.volume.read(&item.chain, 0, item.entry.length as usize)?)
        };
        Ok(Node::new(&item.entry, contents))
    }
}

impl Volume<&mut Flash> {
    /// Adds to a directory, in the places of deleted entries first. An error leaves part of it done.
    pub(crate) fn add(&mut self, directory: Place, nodes: &[Node]) -> Result<(), Problem> {
        let mut own = self.entry(directory)?;
        let children = self.children(directory)?.into_iter().skip(2);
        let deleted = children.filter(|(_, entry)| !entry.exists()).map(|(place, _)| place.index);
        let indices: Vec<u32> = deleted.chain(own.length..).take(nodes.len()).collect();
        own.length = indices.last().map_or(own.length, |last| own.length.max(last + 1));
        let mut chain = self.chain(own.cluster)?;
        self.grow(&mut chain, own.length as usize * size_of::<Entry>())?;
        self.set_entry(directory, &own)?;
        self.fill(directory, &chain, indices.into_iter().zip(nodes))
    }

    /// Writes each node, and its entry at its index in `chain`, which is `directory`'s.
    fn fill<'a>(
        &mut self,
        directory: Place,
        chain: &[u32],
        nodes: impl Iterator<Item = (u32, &'a Node)>,
    ) -> Result<(), Problem> {
        for (index, node) in nodes {
            let mut own = Vec::new();
            match &node.contents {
                Contents::File(bytes) => {
                    self.grow(&mut own, bytes.len())?;
                    self.write(&own, 0, bytes)?;
                }
                Contents::Directory(children) => {
                    let place = Place { directory: chain[0], index };
                    self.grow(&mut own, node.length() as usize * size_of::<Entry>())?;
                    self.write_dots(&own, place, directory, node.entry.created)?;
                    self.fill(place, &own, (2..).zip(children))?;
                }
            }
            let cluster = own.first().copied().unwrap_or(CHAIN_END);
            let entry = Entry { cluster, length: node.length(), ..node.entry };
            self.write(chain, index as usize * size_of::<Entry>(), bytemuck::bytes_of(&entry))?;
        }
        Ok(())
    }

    /// Deletes an item, which is the first of `items`, and frees those that it holds.
    pub(crate) fn remove(&mut self, items: &[Item]) -> Result<(), Problem> {
        items.iter().try_for_each(|item| self.release(item.entry.cluster))?;
        let Item { place, entry, .. } = items[0];
        self.set_entry(place, &Entry { mode: entry.mode & !Entry::EXISTS, ..entry })
    }
}
