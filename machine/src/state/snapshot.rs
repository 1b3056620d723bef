//! The save-state file: named, versioned, compressed sections under one checksum.
//!
//! `docs/file-formats.md` has the layout. A reader passes over sections that it does not know.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use twinstep_schema::{Section, Stamp, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::MACHINE;
use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"TWINSTEP";
const FORMAT: u32 = 2;
const HEADER_BYTES: usize = 20;

/// The machine has 32 MB of RAM, and there is room for two large memory cards.
const MOST_SECTION_BYTES: usize = 512 << 20;

/// LZ4 cannot shrink anything by more than this.
const BEST_RATIO: usize = 255;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    sections: BTreeMap<String, Stored>,
    pub(crate) spare: Buffers,
    is_foreign: bool,
}

#[derive(Clone, Debug)]
struct Stored {
    stamp: Stamp,
    bytes: Vec<u8>,
    is_compressed: bool,
}

/// Memory that one snapshot leaves for the next. Most of a snapshot's time goes to fresh pages.
#[derive(Clone, Debug, Default)]
pub struct Buffers(BTreeMap<String, Vec<u8>>);

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::State(format!("the save state is damaged ({cause})"))
}

fn unreadable(section: &Section, error: &twinstep_schema::Error) -> Error {
    let name = section.name;
    match error {
        twinstep_schema::Error::Damaged(cause) => {
            damaged(format_args!("section `{name}`: {cause}"))
        }
        _ => Error::State(format!("section `{name}` of the save state {error}")),
    }
}

fn missing(name: &str) -> Error {
    damaged(format_args!("no section `{name}`"))
}

impl Stored {
    fn plain(&self) -> Result<Cow<'_, [u8]>> {
        if !self.is_compressed {
            return Ok(Cow::Borrowed(&self.bytes));
        }
        let (size, _) = lz4_flex::block::uncompressed_size(&self.bytes).map_err(damaged)?;
        if size > MOST_SECTION_BYTES.min(self.bytes.len().saturating_mul(BEST_RATIO)) {
            return Err(damaged(format_args!("a section claims {size} bytes")));
        }
        Ok(lz4_flex::decompress_size_prepended(&self.bytes).map_err(damaged)?.into())
    }

    fn compressed(&self) -> Vec<u8> {
        if self.is_compressed {
            return self.bytes.clone();
        }
        let mut bytes = lz4_flex::compress_prepend_size(&self.bytes);
        bytes.shrink_to_fit();
        bytes
    }
}

impl Snapshot {
    /// No save state is larger than this.
    pub const MOST_FILE_BYTES: u64 = 1 << 30;

    /// Stores `value`, which has the layout of the section's current version.
    pub fn put<T: Serialize + ?Sized>(&mut self, section: &Section, value: &T) {
        let mut bytes = self.spare.0.remove(section.name).unwrap_or_default();
        bytes.clear();
        twinstep_schema::encode(value, &mut bytes);
        self.insert(section.name, section.stamp(), bytes);
    }

    /// Stores a tree such as [`Self::value`] gives.
    pub fn put_value(&mut self, section: &Section, value: &Value) -> Result<()> {
        let bytes = section.to_bytes(value).map_err(|error| unreadable(section, &error))?;
        self.insert(section.name, section.stamp(), bytes);
        Ok(())
    }

    fn insert(&mut self, name: &str, stamp: Stamp, bytes: Vec<u8>) {
        self.sections.insert(name.into(), Stored { stamp, bytes, is_compressed: false });
    }

    /// A section's contents, migrated if they are of an older version. `None` if it is not there.
    pub fn get<T: DeserializeOwned>(&self, section: &Section) -> Result<Option<T>> {
        let Some(stored) = self.sections.get(section.name) else { return Ok(None) };
        let unreadable = |error| unreadable(section, &error);
        let bytes = if stored.stamp == section.stamp() {
            stored.plain()?
        } else {
            section.to_bytes(&self.value(section)?).map_err(unreadable)?.into()
        };
        twinstep_schema::decode(&bytes).map(Some).map_err(unreadable)
    }

    pub fn require<T: DeserializeOwned>(&self, section: &Section) -> Result<T> {
        self.get(section)?.ok_or_else(|| missing(section.name))
    }

    /// A section's contents as a tree, with the names of its current schema.
    pub fn value(&self, section: &Section) -> Result<Value> {
        let stored = self.sections.get(section.name).ok_or_else(|| missing(section.name))?;
        let bytes = stored.plain()?;
        twinstep_formats::contain(|| section.to_value(stored.stamp, &bytes))
            .ok_or_else(|| damaged(format_args!("section `{}` cannot be migrated", section.name)))?
            .map_err(|error| unreadable(section, &error))
    }

    /// Compresses a snapshot that is to be kept in memory. It takes longer than making it did.
    pub fn pack(&mut self) -> Buffers {
        let mut spare = Buffers::default();
        for (name, stored) in self.sections.iter_mut().filter(|entry| !entry.1.is_compressed) {
            let compressed = stored.compressed();
            spare.0.insert(name.clone(), std::mem::replace(&mut stored.bytes, compressed));
            stored.is_compressed = true;
        }
        spare
    }

    /// Whether it was read from a file, so that anything may be in it.
    pub fn is_foreign(&self) -> bool {
        self.is_foreign
    }

    /// Roughly what the snapshot takes in memory.
    pub fn size(&self) -> usize {
        self.sections.values().map(|stored| stored.bytes.len()).sum()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let sections: BTreeMap<_, _> = (self.sections.iter())
            .map(|(name, stored)| (name, (stored.stamp, ByteBuf::from(stored.compressed()))))
            .collect();
        let body = rmp_serde::to_vec(&sections).expect("byte strings, written to memory");
        [MAGIC.as_slice(), &FORMAT.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    /// Whether a file starts as a save state does.
    pub fn is_file(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        let mut read = || std::fs::File::open(path)?.read_exact(&mut start);
        path.is_file() && read().is_ok() && start == *MAGIC
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::State("not a Twinstep save state".into()));
        }
        let (header, body) =
            bytes.split_at_checked(HEADER_BYTES).ok_or_else(|| damaged("cut short"))?;
        let format = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        if format > FORMAT {
            return Err(Error::State(format!(
                "the save state has format {format}, from a newer Twinstep; this one reads up to {FORMAT}"
            )));
        }
        if header[12..] != xxh3_64(body).to_le_bytes() {
            return Err(damaged("its checksum is wrong"));
        }
        if format == 1 {
            return Self::from_format_1(body);
        }
        let sections: BTreeMap<String, (Stamp, ByteBuf)> =
            rmp_serde::from_slice(body).map_err(damaged)?;
        Ok(Self::from_compressed(sections))
    }

    fn from_compressed(sections: impl IntoIterator<Item = (String, (Stamp, ByteBuf))>) -> Self {
        let sections = sections.into_iter().map(|(name, (stamp, bytes))| {
            (name, Stored { stamp, bytes: bytes.into_vec(), is_compressed: true })
        });
        Self { sections: sections.collect(), is_foreign: true, ..Self::default() }
    }

    /// Format 1 has no stamps, and each field of [`MACHINE`] in a section of its own.
    fn from_format_1(body: &[u8]) -> Result<Self> {
        const MAP_OF_FOUR: u8 = 0x84;
        let sections: BTreeMap<String, ByteBuf> = rmp_serde::from_slice(body).map_err(damaged)?;
        let stamped = sections.into_iter().map(|(name, bytes)| (name, (Stamp::FORMAT_1, bytes)));
        let mut snapshot = Self::from_compressed(stamped);
        let mut machine = vec![MAP_OF_FOUR];
        for name in ["program", "ee", "ee_kernel", "board"] {
            let part = snapshot.sections.remove(name).ok_or_else(|| missing(name))?;
            rmp_serde::encode::write(&mut machine, name).expect("a string, written to memory");
            machine.extend_from_slice(&part.plain()?);
        }
        snapshot.insert(MACHINE.name, Stamp::FORMAT_1, machine);
        Ok(snapshot)
    }
}
