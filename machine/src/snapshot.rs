//! The save-state format: named, compressed sections under one checksum.
//!
//! A section is MessagePack with field names, so it can gain fields, and a reader passes over
//! sections and fields that it does not know. `docs/file-formats.md` has the layout.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use twinstep_support::from_messagepack;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"TWINSTEP";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 20;

/// The machine's largest section is its 32 MB of RAM, with room for two large memory cards.
const MOST_SECTION_BYTES: usize = 512 << 20;

/// LZ4 cannot shrink anything by more than this.
const BEST_RATIO: usize = 255;

#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    sections: BTreeMap<String, ByteBuf>,
    /// Sections that are not compressed yet. They take the place of any of the same name.
    plain: BTreeMap<String, Vec<u8>>,
    pub(crate) spare: Buffers,
    /// It was read from a file, so anything may be in it.
    pub(crate) is_foreign: bool,
}

/// Memory that one snapshot leaves for the next. Most of a snapshot's time goes to fresh pages.
#[derive(Clone, Debug, Default)]
pub struct Buffers(BTreeMap<String, Vec<u8>>);

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::State(format!("the save state is damaged ({cause})"))
}

impl Snapshot {
    /// No save state is larger than this.
    pub const MOST_FILE_BYTES: u64 = 1 << 30;

    pub fn put<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) {
        let mut plain = self.spare.0.remove(name).unwrap_or_default();
        plain.clear();
        rmp_serde::encode::write_named(&mut plain, value).expect("plain data, written to memory");
        self.plain.insert(name.into(), plain);
    }

    /// Compresses a snapshot that is to be kept in memory. It takes longer than making it did.
    pub fn pack(&mut self) -> Buffers {
        for (name, plain) in &self.plain {
            let mut packed = lz4_flex::compress_prepend_size(plain);
            packed.shrink_to_fit();
            self.sections.insert(name.clone(), packed.into());
        }
        Buffers(std::mem::take(&mut self.plain))
    }

    /// The section called `name`, or `None` if the snapshot has none.
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let read = |plain: Cow<[u8]>| {
            from_messagepack(&plain)
                .map_err(|error| damaged(format_args!("section `{name}`: {error}")))
        };
        self.unpack(name)?.map(read).transpose()
    }

    pub(crate) fn unpack(&self, name: &str) -> Result<Option<Cow<'_, [u8]>>> {
        if let Some(plain) = self.plain.get(name) {
            return Ok(Some(plain.into()));
        }
        let Some(packed) = self.sections.get(name) else { return Ok(None) };
        let (size, _) = lz4_flex::block::uncompressed_size(packed).map_err(damaged)?;
        if size > MOST_SECTION_BYTES.min(packed.len().saturating_mul(BEST_RATIO)) {
            return Err(damaged(format_args!("section `{name}` claims {size} bytes")));
        }
        Ok(Some(lz4_flex::decompress_size_prepended(packed).map_err(damaged)?.into()))
    }

    pub fn require<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.get(name)?.ok_or_else(|| damaged(format_args!("no section `{name}`")))
    }

    /// Roughly what the snapshot takes in memory.
    pub fn size(&self) -> usize {
        let packed = self.sections.values().map(|section| section.len());
        packed.chain(self.plain.values().map(Vec::len)).sum()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let pack = |plain: &[u8]| ByteBuf::from(lz4_flex::compress_prepend_size(plain));
        let mut sections = self.sections.clone();
        sections.extend(self.plain.iter().map(|(name, plain)| (name.clone(), pack(plain))));
        let body = rmp_serde::to_vec(&sections).expect("byte strings, written to memory");
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat()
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
        let version = u32::from_le_bytes([header[8], header[9], header[10], header[11]]);
        if version > VERSION {
            return Err(Error::State(format!(
                "the save state has format {version}, from a newer Twinstep; this one reads up to {VERSION}"
            )));
        }
        if header[12..] != xxh3_64(body).to_le_bytes() {
            return Err(damaged("its checksum is wrong"));
        }
        let sections = from_messagepack(body).map_err(damaged)?;
        Ok(Self { sections, is_foreign: true, ..Self::default() })
    }
}
