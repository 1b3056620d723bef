//! What MCMAN does: finding cards, paths and open files, with the driver's own result codes.

mod directories;

use serde::{Deserialize, Serialize};
use twinstep_cards::layout::{CHAIN_END, Entry};
use twinstep_cards::volume::Place;
use twinstep_cards::{Pages, Stamp};
use twinstep_iop::{Card, Iop};

use super::{CHANGED, DENIED, NO_CARD, NO_ENTRY, Result, TOO_MANY_FILES};
pub use directories::Listed;
use directories::Listing;

type Volume<'a> = twinstep_cards::volume::Volume<&'a mut Card>;

const READ: u32 = 0x1;
const WRITE: u32 = 0x2;
pub const CREATE_DIRECTORY: u32 = 0x40;
const CREATE: u32 = 0x200;
/// The bits of a mode that a program may set.
const SETTABLE_MODE: u16 = 0x380f;
const LONGEST_NAME: usize = 31;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Handle {
    port: usize,
    place: Place,
    position: u32,
    flags: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Driver {
    seen: [bool; 2],
    current: [Place; 2],
    handles: [Option<Handle>; 3],
    listing: Option<Listing>,
}

/// A port and a multitap slot, as a program names a card.
#[derive(Clone, Copy)]
pub struct Slot {
    pub port: usize,
    pub slot: u32,
}

impl Slot {
    pub fn new(port: u32, slot: u32) -> Self {
        Self { port: port as usize % 2, slot }
    }

    pub fn card(self, iop: &mut Iop) -> Result<&mut Card> {
        iop.card_mut(self.port).filter(|_| self.slot == 0).ok_or(NO_CARD)
    }

    fn mount(self, iop: &mut Iop) -> Result<Volume<'_>> {
        Ok(Volume::mount(self.card(iop)?)?)
    }
}

fn now(iop: &Iop) -> Stamp {
    Stamp(iop.drive.clock(iop.cycle).card_stamp())
}

/// A path's directory, with its last slash, and its last name.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1))
}

impl Driver {
    /// Succeeds if the card is formatted and is the one seen last time.
    pub fn detect(&mut self, iop: &mut Iop, slot: Slot) -> Result<()> {
        let same = slot.card(iop).is_ok_and(|card| card.is_known()) && self.seen[slot.port];
        if !same && slot.slot == 0 {
            self.forget(slot.port);
        }
        slot.card(iop)?.make_known();
        self.seen[slot.port] = true;
        let mut volume = slot.mount(iop)?;
        if same {
            return Ok(());
        }
        volume.recover();
        Err(CHANGED)
    }

    fn forget(&mut self, port: usize) {
        self.current[port] = Place::default();
        self.listing = None;
        for handle in &mut self.handles {
            handle.take_if(|handle| handle.port == port);
        }
    }

    fn volume<'a>(&mut self, iop: &'a mut Iop, slot: Slot) -> Result<Volume<'a>> {
        self.detect(iop, slot)?;
        slot.mount(iop)
    }

    fn find(&self, volume: &Volume, slot: Slot, path: &[u8]) -> Result<Place> {
        let start = if path.starts_with(b"/") { Place::default() } else { self.current[slot.port] };
        let mut names = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
        Ok(names
            .try_fold(start, |at, name| volume.child(at, &name[..name.len().min(LONGEST_NAME)]))?)
    }

    pub fn free_clusters(iop: &mut Iop, slot: Slot) -> u32 {
        slot.mount(iop).map_or(0, |volume| volume.free_clusters())
    }

    pub fn is_formatted(iop: &mut Iop, slot: Slot) -> bool {
        slot.mount(iop).is_ok()
    }

    /// Writes an empty file system, or (with `formatted` false) none at all.
    pub fn format(&mut self, iop: &mut Iop, slot: Slot, formatted: bool) -> Result<u32> {
        let stamp = now(iop);
        let card = slot.card(iop)?;
        card.make_known();
        if formatted {
            twinstep_cards::format(card, stamp);
        } else {
            card.erase_block(0);
        }
        self.forget(slot.port);
        self.seen[slot.port] = true;
        Ok(0)
    }

    /// Creating a file that exists empties it. Creating a directory gives 0, not a descriptor.
    pub fn open(&mut self, iop: &mut Iop, slot: Slot, path: &[u8], flags: u32) -> Result<u32> {
        let stamp = now(iop);
        let mut volume = self.volume(iop, slot)?;
        let descriptor = self.handles.iter().position(Option::is_none).ok_or(TOO_MANY_FILES)?;
        let flags = if flags & CREATE == 0 { flags } else { flags | WRITE };
        let place = match self.find(&volume, slot, path) {
            Ok(_) if flags & CREATE_DIRECTORY != 0 || path.is_empty() => return Err(NO_ENTRY),
            Ok(place) => self.reopen(&mut volume, slot, place, flags, stamp)?,
            Err(NO_ENTRY) if flags & (CREATE | CREATE_DIRECTORY) != 0 => {
                let (directory, name) = split(path.strip_suffix(b"/").unwrap_or(path));
                if name.iter().any(|&byte| byte < b' ' || byte == b'*' || byte == b'?') {
                    return Err(NO_ENTRY);
                }
                let directory = self.find(&volume, slot, directory)?;
                let kind = flags as u16 & SETTABLE_MODE & !0xf;
                if flags & CREATE_DIRECTORY != 0 {
                    volume.create(directory, name, Entry::NEW_DIRECTORY | kind, stamp)?;
                    return Ok(0);
                }
                volume.create(directory, name, Entry::NEW_FILE | kind, stamp)?
            }
            Err(error) => return Err(error),
        };
        let flags = if volume.entry(place)?.is_directory() { 0 } else { flags };
        self.handles[descriptor] = Some(Handle { port: slot.port, place, position: 0, flags });
        Ok(descriptor as u32)
    }

    fn reopen(
        &self,
        volume: &mut Volume,
        slot: Slot,
        place: Place,
        flags: u32,
        stamp: Stamp,
    ) -> Result<Place> {
        let entry = volume.entry(place)?;
        let mut others = self.handles.iter().flatten();
        let written =
            others.any(|h| (h.port, h.place) == (slot.port, place) && h.flags & WRITE != 0);
        if flags & (READ | WRITE) & !u32::from(entry.mode) != 0 || flags & WRITE != 0 && written {
            return Err(DENIED);
        }
        if flags & CREATE != 0 && !entry.is_directory() {
            volume.release(entry.cluster)?;
            let empty = Entry::new(entry.name(), Entry::NEW_FILE, stamp);
            volume.set_entry(place, &Entry { cluster: CHAIN_END, ..empty })?;
        }
        Ok(place)
    }

    fn opened<'a>(
        &mut self,
        iop: &'a mut Iop,
        descriptor: u32,
        access: u32,
    ) -> Result<(&mut Handle, Volume<'a>, Entry)> {
        let handle = self.handles.get(descriptor as usize).copied().flatten();
        let handle = handle.filter(|handle| handle.flags & access == access).ok_or(DENIED)?;
        let volume = self.volume(iop, Slot { port: handle.port, slot: 0 })?;
        let entry = volume.entry(handle.place)?;
        Ok((self.handles[descriptor as usize].as_mut().ok_or(DENIED)?, volume, entry))
    }

    pub fn flush(&mut self, iop: &mut Iop, descriptor: u32) -> Result<u32> {
        let (handle, mut volume, entry) = self.opened(iop, descriptor, 0)?;
        if handle.flags & WRITE != 0 {
            volume.set_entry(handle.place, &Entry { mode: entry.mode | Entry::CLOSED, ..entry })?;
        }
        Ok(0)
    }

    pub fn close(&mut self, iop: &mut Iop, descriptor: u32) -> Result<u32> {
        let result = self.flush(iop, descriptor);
        self.handles.get_mut(descriptor as usize).and_then(Option::take);
        result
    }

    pub fn close_all(&mut self, iop: &mut Iop) {
        for descriptor in 0..self.handles.len() as u32 {
            self.close(iop, descriptor).ok();
        }
    }

    pub fn seek(
        &mut self,
        iop: &mut Iop,
        descriptor: u32,
        offset: i32,
        whence: u32,
    ) -> Result<u32> {
        let (handle, _, entry) = self.opened(iop, descriptor, 0)?;
        let base = match whence {
            0 => 0,
            2 => entry.length,
            _ => handle.position,
        };
        handle.position = (base as i32).wrapping_add(offset).max(0) as u32;
        Ok(handle.position)
    }

    pub fn read(&mut self, iop: &mut Iop, descriptor: u32, length: u32) -> Result<Vec<u8>> {
        let (handle, volume, entry) = self.opened(iop, descriptor, READ)?;
        let length = length.min(entry.length.saturating_sub(handle.position));
        let chain = volume.chain(entry.cluster)?;
        let bytes = volume.read(&chain, handle.position as usize, length as usize)?;
        handle.position += length;
        Ok(bytes)
    }

    pub fn write(&mut self, iop: &mut Iop, descriptor: u32, bytes: &[u8]) -> Result<u32> {
        let stamp = now(iop);
        let (handle, mut volume, mut entry) = self.opened(iop, descriptor, WRITE)?;
        if bytes.is_empty() {
            return Ok(0);
        }
        let (mut chain, position) = (volume.chain(entry.cluster)?, handle.position as usize);
        volume.grow(&mut chain, position + bytes.len())?;
        volume.write(&chain, position, bytes)?;
        handle.position += bytes.len() as u32;
        (entry.cluster, entry.modified) = (chain[0], stamp);
        entry.mode &= !Entry::CLOSED;
        entry.length = entry.length.max(handle.position);
        volume.set_entry(handle.place, &entry)?;
        let directory = volume.parent(handle.place)?;
        volume.set_entry(directory, &Entry { modified: stamp, ..volume.entry(directory)? })?;
        Ok(bytes.len() as u32)
    }
}
