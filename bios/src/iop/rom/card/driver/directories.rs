//! Listing directories, and changing their entries.

use serde::{Deserialize, Serialize};
use twinstep_cards::Stamp;
use twinstep_cards::layout::Entry;
use twinstep_cards::volume::{Place, Problem};
use twinstep_iop::Iop;

use super::{Driver, LONGEST_NAME, SETTABLE_MODE, Slot, split};
use crate::iop::memory::until_nul;
use crate::iop::rom::card::{DENIED, NO_ENTRY, NOT_EMPTY, Result};

/// Deeper than this, a card's directories must lead round in a circle.
const DEEPEST_PATH: usize = 32;

/// An entry as programs see it.
#[repr(C)]
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Listed {
    pub created: Stamp,
    pub modified: Stamp,
    pub size: u32,
    pub mode: u16,
    reserved: u16,
    attributes: u32,
    pocket_station: u32,
    pub name: [u8; 32],
}

impl Listed {
    pub const CREATED: u32 = 0x1;
    pub const MODIFIED: u32 = 0x2;
    pub const MODE: u32 = 0x4;
    const ATTRIBUTES: u32 = 0x8;
    pub const NAME: u32 = 0x10;

    fn of(entry: &Entry) -> Self {
        let Entry { created, modified, mode, reserved, attributes, name, .. } = *entry;
        let size = if entry.is_directory() { 0 } else { entry.length };
        Self { created, modified, size, mode, reserved, attributes, pocket_station: 0, name }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    directory: Place,
    pattern: Vec<u8>,
    next: u32,
}

/// `*` and `?` as in a shell.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    // Which lengths of the name's start the pattern so far can match.
    let mut reached: Vec<bool> = (0..=name.len()).map(|length| length == 0).collect();
    for &wanted in pattern {
        let first = reached.iter().position(|&yes| yes);
        let next = |length: usize| match wanted {
            b'*' => first.is_some_and(|first| first <= length),
            _ => length > 0 && reached[length - 1] && [b'?', name[length - 1]].contains(&wanted),
        };
        reached = (0..=name.len()).map(next).collect();
    }
    reached[name.len()]
}

impl Driver {
    /// The next entry of a directory that was opened like a file.
    pub fn read_directory(&mut self, iop: &mut Iop, descriptor: u32) -> Result<Option<Listed>> {
        let (handle, volume, _) = self.opened(iop, descriptor, 0)?;
        let mut rest = volume.children(handle.place)?.into_iter().skip(handle.position as usize);
        let found = rest.find(|(_, entry)| entry.exists());
        handle.position = found.map_or(handle.position, |(place, _)| place.index + 1);
        Ok(found.map(|(_, entry)| Listed::of(&entry)))
    }

    pub fn describe(&mut self, iop: &mut Iop, slot: Slot, path: &[u8]) -> Result<Listed> {
        let volume = self.volume(iop, slot)?;
        Ok(Listed::of(&volume.entry(self.find(&volume, slot, path)?)?))
    }

    /// Up to `most` entries that match the path's last name; with no path, those after the last lot.
    pub fn list(
        &mut self,
        iop: &mut Iop,
        slot: Slot,
        path: Option<&[u8]>,
        most: usize,
    ) -> Result<Vec<Listed>> {
        let volume = self.volume(iop, slot)?;
        // A directory's path with a slash at its end names that directory.
        let path =
            path.map(|path| path.strip_suffix(b"/").filter(|it| !it.is_empty()).unwrap_or(path));
        if let Some((directory, pattern)) = path.map(split) {
            self.listing = None;
            let directory = self.find(&volume, slot, directory)?;
            let next = if directory == Place::default() { 2 } else { 0 };
            self.listing = Some(Listing { directory, pattern: pattern.to_vec(), next });
        }
        let listing = self.listing.as_mut().ok_or(NO_ENTRY)?;
        let mut found = Vec::new();
        for (place, entry) in
            volume.children(listing.directory)?.into_iter().skip(listing.next as usize)
        {
            if found.len() == most {
                break;
            }
            listing.next += 1;
            if entry.exists() && matches(&listing.pattern, entry.name()) {
                // The first two show the directories that they stand for.
                let shown = match place.index {
                    0 | 1 => volume.entry(volume.child(listing.directory, entry.name())?)?,
                    _ => entry,
                };
                found.push(Listed { name: entry.name, ..Listed::of(&shown) });
            }
        }
        Ok(found)
    }

    /// Entries that a directory can gain without another cluster.
    pub fn spare_entries(&mut self, iop: &mut Iop, slot: Slot, path: &[u8]) -> Result<u32> {
        let volume = self.volume(iop, slot)?;
        let children = volume.children(self.find(&volume, slot, path)?)?;
        Ok((children.iter().filter(|(_, e)| !e.exists()).count() + children.len() % 2) as u32)
    }

    /// Gives the new current directory's full path.
    pub fn change_directory(&mut self, iop: &mut Iop, slot: Slot, path: &[u8]) -> Result<Vec<u8>> {
        let volume = self.volume(iop, slot)?;
        let mut place = self.find(&volume, slot, path)?;
        volume.children(place)?;
        self.current[slot.port] = place;
        let mut names = Vec::new();
        while place != Place::default() && names.len() < DEEPEST_PATH {
            names.insert(0, volume.entry(place)?.name().to_vec());
            place = volume.parent(place)?;
        }
        Ok([b"/".to_vec(), names.join(&b'/')].concat())
    }

    pub fn delete(&mut self, iop: &mut Iop, slot: Slot, path: &[u8]) -> Result<u32> {
        let mut volume = self.volume(iop, slot)?;
        let place = self.find(&volume, slot, path)?;
        let entry = volume.entry(place)?;
        if place == Place::default() {
            return Err(NO_ENTRY);
        }
        let is_open =
            self.handles.iter().flatten().any(|h| (h.port, h.place) == (slot.port, place));
        if entry.mode & Entry::WRITABLE == 0 || is_open {
            return Err(DENIED);
        }
        if entry.is_directory() && volume.children(place)?.iter().skip(2).any(|(_, e)| e.exists()) {
            return Err(NOT_EMPTY);
        }
        volume.release(entry.cluster)?;
        volume.set_entry(place, &Entry { mode: entry.mode & !Entry::EXISTS, ..entry })?;
        if self.current[slot.port] == place {
            self.current[slot.port] = Place::default();
        }
        Ok(0)
    }

    /// Copies the fields of `new` that `fields` names.
    pub fn change(
        &mut self,
        iop: &mut Iop,
        slot: Slot,
        path: &[u8],
        new: &Listed,
        fields: u32,
    ) -> Result<u32> {
        let mut volume = self.volume(iop, slot)?;
        let place = self.find(&volume, slot, path)?;
        let mut entry = volume.entry(place)?;
        if fields & Listed::NAME != 0 {
            let name = until_nul(&new.name[..LONGEST_NAME]);
            let is_free = volume.child(volume.parent(place)?, name) == Err(Problem::NoEntry);
            if !is_free || name.contains(&b'/') || place == Place::default() {
                return Err(NO_ENTRY);
            }
            entry.set_name(name);
        }
        if fields & Listed::CREATED != 0 {
            entry.created = new.created;
        }
        if fields & Listed::MODIFIED != 0 {
            entry.modified = new.modified;
        }
        if fields & Listed::MODE != 0 {
            entry.mode = entry.mode & !SETTABLE_MODE | new.mode & SETTABLE_MODE;
        }
        if fields & Listed::ATTRIBUTES != 0 {
            entry.attributes = new.attributes;
        }
        volume.set_entry(place, &entry)?;
        Ok(0)
    }
}
