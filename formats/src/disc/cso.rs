//! CSO and ZSO: a header, an index with a word for each block and one for the end, and the blocks.

use flate2::{Decompress, FlushDecompress, Status};

use super::track::{Compressed, Unpack};
use super::{ImageFormat, SECTOR_BYTES};
use crate::bytes::Bytes;
use crate::source::Source;
use crate::{Error, Result, limits};

/// The header has a field for its length, which many writers leave at 0.
const HEADER_BYTES: u64 = 24;
/// In an index word: the block is stored as it is or, in CSO version 2, is LZ4.
const FLAG: u32 = 1 << 31;

pub(super) struct Cso {
    source: Source,
    format: ImageFormat,
    version: u8,
    /// Index words count in units of `1 << align` bytes.
    align: u8,
    size: u64,
    packed: Vec<u8>,
    inflater: Decompress,
}

pub(super) fn format(head: &[u8]) -> Option<ImageFormat> {
    match head.first_chunk()? {
        b"CISO" => Some(ImageFormat::Cso),
        b"ZISO" => Some(ImageFormat::Zso),
        _ => None,
    }
}

pub(super) fn open(source: Source, format: ImageFormat) -> Result<Compressed<Cso>> {
    let mut header = [0; HEADER_BYTES as usize];
    source.read(0, &mut header)?;
    let [low, high, block_bytes] = header.words_at(8).unwrap_or_default();
    let (size, version, align) = (u64::from(high) << 32 | u64::from(low), header[20], header[21]);
    let name = &source.name;
    if version > 2 {
        return Err(Error::wrong_kind(name, format!("{format} version {version} is not known")));
    }
    if block_bytes == 0 || align > 31 {
        return Err(Error::damaged(name, format!("the {format} header is damaged")));
    }
    Error::check_limit(name, "the block size", block_bytes.into(), limits::BLOCK_BYTES)?;
    let sectors = size / SECTOR_BYTES as u64;
    Error::check_limit(name, "the number of sectors", sectors, limits::DISC_SECTORS)?;

    let inflater = Decompress::new(false);
    let cso = Cso { source, format, version, align, size, packed: Vec::new(), inflater };
    if let Some(last) = size.div_ceil(block_bytes.into()).checked_sub(1) {
        // The last block's padding may be missing.
        let (_, end, _) = cso.locate(last)?;
        cso.source.read(end.saturating_sub((1 << align) - 1), &mut [])?;
    }
    Ok(Compressed::new(format, size, block_bytes, cso))
}

impl Cso {
    /// A block's start, its end with any padding, and its flag.
    fn locate(&self, index: u64) -> Result<(u64, u64, bool)> {
        let mut words = [0; 8];
        self.source.read(HEADER_BYTES + index * 4, &mut words)?;
        let [start, end] = words.words_at(0).unwrap_or_default();
        let offset = |word: u32| u64::from(word & !FLAG) << self.align;
        Ok((offset(start), offset(end), start & FLAG != 0))
    }
}

impl Unpack for Cso {
    fn unpack(&mut self, index: u64, block: &mut [u8]) -> Result<()> {
        let block_bytes = block.len() as u64;
        let wanted = self.size.saturating_sub(index * block_bytes).min(block_bytes) as usize;
        let (start, end, flag) = self.locate(index)?;
        let len = end.saturating_sub(start);
        let (stored, lz4) = match (self.format, self.version) {
            (ImageFormat::Cso, 2) => (len >= block_bytes, flag),
            (format, _) => (flag, format == ImageFormat::Zso),
        };
        let damaged = || Error::damaged(&self.source.name, format!("block {index} is damaged"));
        if stored && len < wanted as u64 {
            return Err(damaged());
        } else if stored {
            return self.source.read(start, &mut block[..wanted]);
        }
        let len = len.min(self.source.len.saturating_sub(start)).min(2 * block_bytes + 1024);
        self.packed.resize(len as usize, 0);
        self.source.read(start, &mut self.packed)?;
        let unpacked = if lz4 {
            without_padding(&self.packed, wanted)
                .and_then(|packed| lz4_flex::block::decompress_into(packed, block).ok())
        } else {
            self.inflater.reset(false);
            let status = self.inflater.decompress(&self.packed, block, FlushDecompress::Finish);
            // A stream that goes on past the block's end is not this block's.
            status
                .ok()
                .filter(|&status| status == Status::StreamEnd)
                .map(|_| self.inflater.total_out() as usize)
        };
        if unpacked.is_none_or(|len| len < wanted) {
            return Err(damaged());
        }
        Ok(())
    }
}

/// An LZ4 block has no end mark: it ends with the literals that bring it to `wanted` bytes.
fn without_padding(packed: &[u8], wanted: usize) -> Option<&[u8]> {
    let length = |at: &mut usize, nibble: u8| {
        let (mut len, mut more) = (usize::from(nibble), nibble == 15);
        while more {
            let byte = *packed.get(*at)?;
            (*at, len, more) = (*at + 1, len + usize::from(byte), byte == 255);
        }
        Some(len)
    };
    let (mut at, mut made) = (0, 0);
    loop {
        let token = *packed.get(at)?;
        at += 1;
        let literals = length(&mut at, token >> 4)?;
        (at, made) = (at + literals, made + literals);
        if made >= wanted {
            return packed.get(..at);
        }
        at += 2;
        made += 4 + length(&mut at, token & 15)?;
    }
}
