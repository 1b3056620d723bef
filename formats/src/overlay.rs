//! Metrowerks overlays ("MWo3"): code and data that a program reads to a fixed address.

use std::ops::Range;

use crate::bytes::Bytes;
use crate::identify::stranger;
use crate::{Error, Result, limits};

/// An overlay's header. The whole file, header included, is read to `base`; nothing is relocated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlay {
    /// Counts from 1.
    pub id: u32,
    pub base: u32,
    pub text_size: u32,
    pub data_size: u32,
    pub bss_size: u32,
    /// The addresses of the table of static constructors.
    pub constructors: Range<u32>,
    /// As the linker wrote it: `gcmn.prg`.
    pub name: String,
}

impl Overlay {
    pub const MAGIC: &[u8] = b"MWo3";
    pub const HEADER_BYTES: usize = 0x40;

    /// Reads the header alone, so `bytes` may be the start of a file or guest memory.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(Self::MAGIC) {
            return Err(stranger(name, bytes, "an MWo3 overlay"));
        }
        let overlay = Self::read(bytes)
            .ok_or_else(|| Error::damaged(name, "the file is cut short inside its header"))?;
        let size = [overlay.text_size, overlay.data_size, overlay.bss_size].map(u64::from);
        Error::check_limit(name, "the overlay's size", size.iter().sum(), limits::SEGMENT_BYTES)?;
        Ok(overlay)
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let [id, base, text_size, data_size, bss_size, first, end] = bytes.words_at(4)?;
        let name = bytes.span(0x20, 32)?.string_at(0)?;
        Some(Self { id, base, text_size, data_size, bss_size, constructors: first..end, name })
    }

    /// How well a symbol file's `segment` names this overlay: 2 for `gcmn` or `.GCMN.PRG`, 1 for
    /// `ovl_gcmn` or `gcmn.text`, and 0 if it does not.
    pub fn likeness(&self, segment: &str) -> u8 {
        fn words(name: &str) -> Vec<String> {
            let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect()
        }
        let file = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let stem = words(file.trim_start_matches('.').split('.').next().unwrap_or_default());
        let segment = words(segment);
        if stem.is_empty() {
            0
        } else if segment == stem || segment == words(file) {
            2
        } else {
            segment.windows(stem.len()).any(|part| part == stem).into()
        }
    }

    /// The addresses of the code, which follows the header.
    pub fn text(&self) -> Range<u32> {
        let start = self.base.saturating_add(Self::HEADER_BYTES as u32);
        start..start.saturating_add(self.text_size)
    }

    /// The address after the last byte of its zeroed data.
    pub fn end(&self) -> u32 {
        self.text().end.saturating_add(self.data_size).saturating_add(self.bss_size)
    }
}
