//! The ISO 9660 file system (ECMA-119). PS2 DVDs carry UDF too, which the console does not read.

use std::collections::BTreeSet;

use super::{Disc, SECTOR_BYTES, Track};
use crate::bytes::Bytes;
use crate::{Error, Result, limits};

pub(super) const DESCRIPTOR_LBA: u32 = 16;
pub(super) const DESCRIPTOR_MARK: &[u8] = b"CD001";
const PRIMARY: u8 = 1;
const MOST_DESCRIPTORS: u32 = 16;

/// A file or a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As the disc spells it, with its version: `SYSTEM.CNF;1`.
    pub name: String,
    /// From the start of the disc, on either layer.
    pub lba: u32,
    pub size: u32,
    pub is_dir: bool,
    pub date: Date,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
}

impl Entry {
    /// The name without its version.
    pub fn plain_name(&self) -> &str {
        without_version(&self.name)
    }

    fn parse(record: &[u8], volume_start: u32) -> Option<Self> {
        let [year, month, day, hour, minute, second, _zone, flags] = record.array_at(18)?;
        let name = match record.span(33, usize::from(*record.get(32)?))? {
            [0] => ".".into(),
            [1] => "..".into(),
            name => String::from_utf8_lossy(name).into_owned(),
        };
        Some(Self {
            name,
            lba: record.u32_at(2)?.saturating_add(volume_start),
            size: record.u32_at(10)?,
            is_dir: flags & 2 != 0,
            date: Date { year: 1900 + u16::from(year), month, day, hour, minute, second },
        })
    }
}

/// A name with no extension is recorded with a dot before its version.
fn without_version(name: &str) -> &str {
    let name = name.split_once(';').map_or(name, |(name, _)| name);
    name.strip_suffix('.').unwrap_or(name)
}

#[derive(Clone)]
pub(super) struct Volume {
    pub id: String,
    pub sectors: u32,
    /// The descriptor says CD-ROM XA, as on every pressed PS2 CD.
    pub has_xa_mark: bool,
    /// UDF is announced, as on every pressed PS2 DVD.
    pub has_udf: bool,
    root: Entry,
}

impl Volume {
    /// The volume whose sector 0 is the image's sector `start`.
    pub fn read(image: &Track, start: u32) -> Result<Option<Self>> {
        let mut volume = None;
        let mut has_udf = false;
        let mut sector = [0; SECTOR_BYTES];
        let first = u64::from(start) + u64::from(DESCRIPTOR_LBA);
        for lba in first..image.sectors().min(first + u64::from(MOST_DESCRIPTORS)) {
            image.read(lba as u32, &mut sector)?;
            match &sector[1..6] {
                DESCRIPTOR_MARK if sector[0] == PRIMARY && volume.is_none() => {
                    volume = Self::parse(&sector, start);
                }
                b"NSR02" | b"NSR03" => has_udf = true,
                DESCRIPTOR_MARK | b"BEA01" => {}
                _ => break,
            }
        }
        Ok(volume.map(|volume| Self { has_udf, ..volume }))
    }

    fn parse(descriptor: &[u8], start: u32) -> Option<Self> {
        Some(Self {
            id: descriptor.span(40, 32)?.string_at(0)?.trim().into(),
            sectors: descriptor.u32_at(80)?,
            has_xa_mark: descriptor.span(1024, 8)? == b"CD-XA001",
            has_udf: false,
            root: Entry { is_dir: true, ..Entry::parse(descriptor.span(156, 34)?, start)? },
        })
    }
}

impl Disc {
    /// The entry at `path` on the first layer; `None` also where the image cannot be read.
    ///
    /// Case, versions, the kind of slash and a leading device (`cdrom0:`) do not matter.
    pub fn find(&self, path: &str) -> Option<Entry> {
        self.lookup(0, path).ok().flatten()
    }

    /// As [`find`](Self::find), on layer 0 or 1, and telling a damaged image from a missing file.
    pub fn lookup(&self, layer: usize, path: &str) -> Result<Option<Entry>> {
        let Some((start, volume)) = self.layer(layer) else { return Ok(None) };
        let path = path.split_once(':').map_or(path, |(_, path)| path);
        let mut entry = volume.root.clone();
        let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        for (depth, part) in parts.enumerate() {
            if !entry.is_dir || depth > limits::DIRECTORY_DEPTH {
                return Ok(None);
            }
            let wanted = without_version(part);
            let mut entries = self.records(start, &entry)?.into_iter();
            match entries.find(|entry| entry.plain_name().eq_ignore_ascii_case(wanted)) {
                Some(found) => entry = found,
                None => return Ok(None),
            }
        }
        Ok(Some(entry))
    }

    /// The entries of a directory of the first layer in the disc's order, without `.` and `..`.
    pub fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        match self.lookup(0, dir)? {
            Some(entry) if entry.is_dir => self.children(&entry),
            _ => Err(self.not_found(dir)),
        }
    }

    /// Every file of the first layer with its path, as in `DATA/GCMN.PRG`.
    pub fn files(&self) -> Result<Vec<(String, Entry)>> {
        let mut files = Vec::new();
        let mut seen = BTreeSet::from([self.volume.root.lba]);
        let mut pending = vec![(String::new(), self.volume.root.clone(), 0)];
        let mut bytes = 0;
        while let Some((prefix, dir, depth)) = pending.pop() {
            bytes += u64::from(dir.size).max(SECTOR_BYTES as u64);
            let check = |what, found, limit| Error::check_limit(&self.name, what, found, limit);
            check("the depth of directories", depth, limits::DIRECTORY_DEPTH as u64)?;
            check("the size of all directories", bytes, 16 * limits::DIRECTORY_BYTES)?;
            for entry in self.children(&dir)? {
                let path = format!("{prefix}{}", entry.plain_name());
                if !entry.is_dir {
                    files.push((path, entry));
                } else if seen.insert(entry.lba) {
                    pending.push((path + "/", entry, depth + 1));
                }
            }
            let entries = (files.len() + seen.len()) as u64;
            check("the number of files", entries, limits::DISC_ENTRIES as u64)?;
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub fn read_file(&self, path: &str) -> Result<Vec<u8>> {
        match self.lookup(0, path)? {
            Some(entry) if !entry.is_dir => self.read_entry(&entry),
            _ => Err(self.not_found(path)),
        }
    }

    pub fn read_entry(&self, entry: &Entry) -> Result<Vec<u8>> {
        let (name, size) = (entry.plain_name().escape_debug(), u64::from(entry.size));
        if !self.holds(entry) {
            let name = if entry.is_dir { "a directory".into() } else { name.to_string() };
            let cause = format!("the image is cut short: {name} lies past its end");
            return Err(Error::damaged(&self.name, cause));
        }
        Error::check_limit(&self.name, &format!("the size of {name}"), size, limits::FILE_BYTES)?;
        let mut bytes = vec![0; entry.size as usize];
        self.read_bytes(entry.lba, 0, &mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn holds(&self, entry: &Entry) -> bool {
        let sectors = u64::from(entry.size).div_ceil(SECTOR_BYTES as u64);
        sectors == 0 || u64::from(entry.lba) + sectors <= self.image.sectors()
    }

    fn not_found(&self, path: &str) -> Error {
        Error::NotFound { file: self.name.clone(), path: path.replace(char::is_control, "?") }
    }

    fn layer(&self, layer: usize) -> Option<(u32, &Volume)> {
        match layer {
            0 => Some((0, &self.volume)),
            1 => self.second_layer.as_ref().map(|(start, volume)| (*start, volume)),
            _ => None,
        }
    }

    fn children(&self, dir: &Entry) -> Result<Vec<Entry>> {
        let mut entries = self.records(0, dir)?;
        entries.retain(|entry| !matches!(entry.name.as_str(), "." | ".."));
        Ok(entries)
    }

    fn records(&self, volume_start: u32, dir: &Entry) -> Result<Vec<Entry>> {
        let size = dir.size.into();
        Error::check_limit(&self.name, "a directory's size", size, limits::DIRECTORY_BYTES)?;
        let mut entries = Vec::new();
        // No record crosses a sector's end; zeros fill the rest.
        for mut sector in self.read_entry(dir)?.chunks(SECTOR_BYTES) {
            while let Some(&len @ 1..) = sector.first() {
                let Some((record, rest)) = sector.split_at_checked(len.into()) else { break };
                entries.extend(Entry::parse(record, volume_start));
                sector = rest;
            }
        }
        Ok(entries)
    }
}
