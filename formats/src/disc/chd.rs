//! MAME's CHD, from `chdman createcd` or `createdvd`.
//!
//! The `chd` crate believes the sizes and references in a file, so they are checked here first.

use std::io::{self, Read, Seek, SeekFrom};

use chd::map::{CompressionTypeLegacy, CompressionTypeV5, MapEntry};
use chd::metadata::{KnownMetadata, MetadataTag};

use super::ImageFormat;
use super::track::{Compressed, Extent, Unpack};
use crate::bytes::Bytes;
use crate::contain::contain;
use crate::source::Source;
use crate::{Error, Result, limits};

pub(super) const MAGIC: &[u8] = b"MComprHD";

const HEADER_BYTES: usize = 124;
type Sha1 = [u8; 20];

/// A CD has at most 99 tracks.
const MOST_METADATA: usize = 128;
/// A hunk that repeats another names the first of its kind, never another repeat.
const MOST_REFERENCES: usize = 8;

pub(super) struct Chd {
    name: String,
    file: chd::Chd<Reader>,
    packed: Vec<u8>,
}

pub(super) fn open(source: Source) -> Result<(Compressed<Chd>, Extent)> {
    let name = source.name.clone();
    check_header(&source)?;
    let reader = Reader { source, position: 0 };
    let mut file = guarded(&name, "the CHD's map", || chd::Chd::open(reader, None))?;
    let extent = guarded(&name, "the CHD's track list", || first_track(&mut file))?;
    let (size, hunk_bytes) = (file.header().logical_bytes(), file.header().hunk_size());
    let chd = Chd { name, file, packed: Vec::new() };
    Ok((Compressed::new(ImageFormat::Chd, size, hunk_bytes, chd), extent))
}

fn check_header(source: &Source) -> Result<()> {
    let name = &source.name;
    let mut header = [0; HEADER_BYTES];
    source.read(0, &mut header)?;
    let word = |at| header.array_at(at).map_or(0, u32::from_be_bytes);
    let long = |at| header.array_at(at).map_or(0, u64::from_be_bytes);
    let (size, hunk_bytes, has_parent) = match word(12) {
        3 => (long(28), word(76), word(16) & 1 != 0),
        4 => (long(28), word(44), word(16) & 1 != 0),
        5 => (long(32), word(56), header[104..] != [0; 20]),
        version => {
            let cause = format!("CHD version {version} is not read; `chdman copy` makes version 5");
            return Err(Error::wrong_kind(name, cause));
        }
    };
    if has_parent {
        let cause = "this CHD holds only differences from a parent; join them with `chdman copy`";
        return Err(Error::wrong_kind(name, cause));
    }
    if hunk_bytes == 0 {
        return Err(Error::damaged(name, "the CHD header is damaged"));
    }
    let hunks = if word(12) == 5 { size.div_ceil(hunk_bytes.into()) } else { word(24).into() };
    Error::check_limit(name, "the hunk size", hunk_bytes.into(), limits::BLOCK_BYTES)?;
    Error::check_limit(name, "the number of hunks", hunks, limits::DISC_SECTORS)?;
    if word(12) == 5 && word(16) != 0 {
        // The compressed map comes last: its length, 12 more bytes of header, and its data.
        let mut len = [0; 4];
        source.read(long(40), &mut len)?;
        source.read(long(40) + 16 + u64::from(u32::from_be_bytes(len)), &mut [])?;
    }
    Ok(())
}

/// A CD's tracks are described as `TRACK:1 TYPE:MODE2_RAW ... FRAMES:n PREGAP:n PGTYPE:t ...`.
fn first_track(file: &mut chd::Chd<Reader>) -> chd::Result<Extent> {
    let track = (file.metadata_refs().take(MOST_METADATA).flatten())
        .find(|entry| KnownMetadata::is_cdrom(entry.metatag()));
    let Some(track) = track else { return Ok(Extent::default()) };
    let text = track.read(file.inner())?.value.string_at(0).unwrap_or_default();
    let field = |key: &str| text.split(' ').find_map(|field| field.strip_prefix(key));
    let number = |key| field(key)?.parse::<u32>().ok().map(u64::from);
    let pregap_is_stored = field("PGTYPE:").is_some_and(|kind| kind.starts_with('V'));
    let first = number("PREGAP:").filter(|_| pregap_is_stored).unwrap_or(0);
    Ok(Extent { first, end: number("FRAMES:") })
}

/// Of the data's SHA-1, followed by the tag and SHA-1 of each entry of metadata that asks for it,
/// in sorted order.
fn overall_sha1(file: &mut chd::Chd<Reader>, data: Sha1) -> chd::Result<Sha1> {
    const IS_CHECKED: u8 = 1;
    let sha1 = |bytes: &[u8]| sha1_smol::Sha1::from(bytes).digest().bytes();
    let mut entries = Vec::new();
    for entry in file.metadata_refs().take(MOST_METADATA).flatten().collect::<Vec<_>>() {
        let entry = entry.read(file.inner())?;
        if entry.flags & IS_CHECKED != 0 {
            entries.push([&entry.metatag.to_be_bytes()[..], &sha1(&entry.value)].concat());
        }
    }
    entries.sort();
    Ok(sha1(&[&data[..], &entries.concat()].concat()))
}

fn guarded<T>(name: &str, part: &str, work: impl FnOnce() -> chd::Result<T>) -> Result<T> {
    let cause = match contain(work) {
        Some(Ok(value)) => return Ok(value),
        Some(Err(chd::Error::UnsupportedFormat)) => "the CHD uses an unknown compression".into(),
        Some(Err(cause)) => format!("{part} cannot be read ({cause})"),
        None => format!("{part} is damaged"),
    };
    Err(Error::damaged(name, cause))
}

impl Chd {
    fn repeated_hunk(&self, index: u32) -> Option<u32> {
        match self.file.map().get_entry(index as usize)? {
            MapEntry::V5Compressed(entry) => {
                matches!(entry.hunk_type(), Ok(CompressionTypeV5::CompressionSelf))
                    .then(|| entry.block_offset() as u32)
            }
            MapEntry::LegacyEntry(entry) => {
                matches!(entry.hunk_type(), Ok(CompressionTypeLegacy::SelfHunk))
                    .then(|| entry.block_offset() as u32)
            }
            MapEntry::V5Uncompressed(_) => None,
        }
    }
}

impl Unpack for Chd {
    fn unpack(&mut self, index: u64, block: &mut [u8]) -> Result<()> {
        let original = std::iter::successors(Some(index as u32), |&at| self.repeated_hunk(at))
            .take(MOST_REFERENCES)
            .find(|&at| self.repeated_hunk(at).is_none());
        let result = guarded(&self.name, &format!("hunk {index}"), || {
            let mut hunk = self.file.hunk(original.ok_or(chd::Error::InvalidData)?)?;
            hunk.read_hunk_in(&mut self.packed, block).map(drop)
        });
        // The crate drops the cause of a failed read, so ask the file again.
        let source = &self.file.inner().source;
        result.or_else(|error| source.read(source.len - 1, &mut [0]).and(Err(error)))
    }

    /// From version 4, a second SHA-1 covers the first and the track list, and is checked here.
    fn stated_sha1(&mut self) -> Result<Option<Sha1>> {
        let header = self.file.inner().source.read_up_to(0, HEADER_BYTES)?;
        let digest = |at| header.array_at(at).filter(|digest: &Sha1| *digest != [0; 20]);
        let (data, overall) = match header.array_at(12).map(u32::from_be_bytes) {
            Some(3) => (digest(80), None),
            Some(4) => (digest(88), digest(48)),
            _ => (digest(64), digest(84)),
        };
        if let Some((data, overall)) = data.zip(overall) {
            let part = "the CHD's track list";
            if guarded(&self.name, part, || overall_sha1(&mut self.file, data))? != overall {
                return Err(Error::damaged(&self.name, format!("{part} or header is damaged")));
            }
        }
        Ok(data)
    }
}

struct Reader {
    source: Source,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.source.len.saturating_sub(self.position).min(out.len() as u64);
        self.source.read(self.position, &mut out[..len as usize]).map_err(io::Error::other)?;
        self.position += len;
        Ok(len as usize)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(offset) => self.source.len.saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
