//! Finding the data track's sectors in whatever holds them.

use std::sync::{Mutex, PoisonError};

use super::iso9660::{DESCRIPTOR_LBA, DESCRIPTOR_MARK};
use super::{ImageFormat, SECTOR_BYTES, Sector};
use crate::Result;
use crate::source::Source;

/// Bytes in a stored sector, and where its user data begins. A raw sector has 12 bytes of sync and
/// 4 of header, and mode 2 adds 8 of subheader. A CHD pads every kind of CD sector to 2448.
const LAYOUTS: [(u64, u64); 8] =
    [(2048, 0), (2352, 24), (2352, 16), (2336, 8), (2448, 24), (2448, 16), (2448, 8), (2448, 0)];

/// Some tools store the two seconds of pregap that come before sector 0.
const PREGAP_SECTORS: u64 = 150;

/// An image's bytes, uncompressed.
pub(super) trait Container: Send + Sync {
    /// `None` for a file that is stored as it is.
    fn format(&self) -> Option<ImageFormat>;
    fn size(&self) -> u64;
    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()>;

    /// The SHA-1 of all its bytes, where the file states one.
    fn stated_sha1(&self) -> Result<Option<[u8; 20]>> {
        Ok(None)
    }
}

/// Which of the stored sectors are the data track's, where a cue sheet or a CHD says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Extent {
    pub first: u64,
    pub end: Option<u64>,
}

pub(super) struct Track {
    container: Box<dyn Container>,
    stride: u64,
    /// Of sector 0's user data.
    offset: u64,
    sectors: u64,
    /// Why the latest read that failed did.
    pub failure: Mutex<Option<String>>,
}

impl Track {
    /// Takes the layout that puts a volume descriptor at sector 16.
    pub fn find(container: Box<dyn Container>, extent: Extent) -> Result<Option<Self>> {
        for first in [extent.first, extent.first + PREGAP_SECTORS] {
            for (stride, data) in LAYOUTS {
                let end = (container.size() / stride).min(extent.end.unwrap_or(u64::MAX));
                let (offset, sectors) = (first * stride + data, end.saturating_sub(first));
                if sectors <= DESCRIPTOR_LBA.into() {
                    continue;
                }
                let mut mark = [0; DESCRIPTOR_MARK.len()];
                container.read_at(offset + u64::from(DESCRIPTOR_LBA) * stride + 1, &mut mark)?;
                if mark == DESCRIPTOR_MARK {
                    return Ok(Some(Self {
                        container,
                        stride,
                        offset,
                        sectors,
                        failure: Mutex::default(),
                    }));
                }
            }
        }
        Ok(None)
    }

    pub fn format(&self) -> ImageFormat {
        self.container.format().unwrap_or(match self.stride as usize {
            SECTOR_BYTES => ImageFormat::Iso,
            stride => ImageFormat::Bin(stride as u32),
        })
    }

    pub fn sectors(&self) -> u64 {
        self.sectors
    }

    pub fn container(&self) -> &dyn Container {
        &*self.container
    }

    /// The user data of a sector below `sectors()`.
    pub fn read(&self, lba: u32, out: &mut Sector) -> Result<()> {
        let read = self.container.read_at(self.offset + u64::from(lba) * self.stride, out);
        read.inspect_err(|error| {
            _ = self.failure.lock().map(|mut last| *last = Some(error.to_string()));
        })
    }
}

impl Container for Source {
    fn format(&self) -> Option<ImageFormat> {
        None
    }

    fn size(&self) -> u64 {
        self.len
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.read(offset, out)
    }
}

/// A format whose blocks are compressed one by one.
pub(super) trait Unpack: Send {
    /// Fills `block`, which has a whole block's length also for the last one.
    fn unpack(&mut self, index: u64, block: &mut [u8]) -> Result<()>;

    /// As [`Container::stated_sha1`].
    fn stated_sha1(&mut self) -> Result<Option<[u8; 20]>> {
        Ok(None)
    }
}

/// Keeps the last block unpacked, since most reads follow one another.
pub(super) struct Compressed<U> {
    format: ImageFormat,
    size: u64,
    cache: Mutex<Cache<U>>,
}

struct Cache<U> {
    unpacker: U,
    index: Option<u64>,
    block: Vec<u8>,
}

impl<U: Unpack> Compressed<U> {
    pub fn new(format: ImageFormat, size: u64, block_bytes: u32, unpacker: U) -> Self {
        let cache = Cache { unpacker, index: None, block: vec![0; block_bytes as usize] };
        Self { format, size, cache: Mutex::new(cache) }
    }
}

impl<U: Unpack> Container for Compressed<U> {
    fn format(&self) -> Option<ImageFormat> {
        Some(self.format)
    }

    fn size(&self) -> u64 {
        self.size
    }

    fn stated_sha1(&self) -> Result<Option<[u8; 20]>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner).unpacker.stated_sha1()
    }

    fn read_at(&self, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        let cache = &mut *self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let block_bytes = cache.block.len() as u64;
        while !out.is_empty() {
            let index = offset / block_bytes;
            if cache.index != Some(index) {
                cache.index = None;
                cache.unpacker.unpack(index, &mut cache.block)?;
                cache.index = Some(index);
            }
            let rest = &cache.block[(offset % block_bytes) as usize..];
            let (now, later) = out.split_at_mut(out.len().min(rest.len()));
            now.copy_from_slice(&rest[..now.len()]);
            offset += now.len() as u64;
            out = later;
        }
        Ok(())
    }
}
