//! A card as one file: its pages in order, as PCSX2, mymc and SD card adapters keep them.

use crate::flash::PAGES_PER_MEGABYTE;
use crate::layout::{MAGIC, Superblock};
use crate::{ERASED, Fault, Flash, PAGE_BYTES, Pages, RAW_PAGE_BYTES, SaveFormat, with_ecc};

/// A card of 128 MB with its spare bytes.
pub(crate) const MOST_BYTES: u64 = 128 * PAGES_PER_MEGABYTE as u64 * RAW_PAGE_BYTES as u64;

/// Whether a file has each page's sixteen spare bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spare {
    Kept,
    LeftOut,
}

impl Spare {
    fn page_bytes(self) -> usize {
        match self {
            Self::Kept => RAW_PAGE_BYTES,
            Self::LeftOut => PAGE_BYTES,
        }
    }
}

pub fn from_image(bytes: &[u8]) -> Result<(Flash, Spare), Fault> {
    if SaveFormat::of(bytes).is_some() {
        return Err(Fault::SaveAsCard);
    }
    if bytes.len() == 128 << 10 && bytes.starts_with(b"MC") {
        return Err(Fault::FirstPlayStation);
    }
    let shape = |spare: Spare| {
        let megabytes = Flash::megabytes_of(bytes.len() / spare.page_bytes())?;
        bytes.len().is_multiple_of(spare.page_bytes()).then_some((megabytes, spare))
    };
    let (megabytes, spare) =
        shape(Spare::Kept).or(shape(Spare::LeftOut)).ok_or(Fault::Size(bytes.len() as u64))?;
    let superblock: Superblock = bytemuck::pod_read_unaligned(&bytes[..PAGE_BYTES]);
    if superblock.magic != *MAGIC && !is_blank(bytes) {
        return Err(Fault::Foreign);
    }
    let formatted_for = Flash::megabytes_of(superblock.clusters as usize * 2);
    if let Some(larger) = formatted_for.filter(|&size| size > megabytes) {
        return Err(Fault::CutShort(larger));
    }
    let mut flash = Flash::erased(megabytes);
    for (number, page) in (0..).zip(bytes.chunks(spare.page_bytes())) {
        if page == &ERASED[..page.len()] {
            continue;
        }
        let mut raw = ERASED;
        raw[..page.len()].copy_from_slice(page);
        if let Some(data) = page.as_array() {
            raw = with_ecc(data);
        }
        flash.set_raw_page(number, &raw);
    }
    Ok((flash, spare))
}

/// A game offers to format what it cannot read, so no other kind of file may pass for a blank card.
fn is_blank(bytes: &[u8]) -> bool {
    let is_disc = bytes[0x8001..].starts_with(b"CD001");
    !is_disc && [0, 0xff].iter().any(|&fill| bytes[..PAGE_BYTES] == [fill; PAGE_BYTES])
}

pub fn to_image(flash: &Flash, spare: Spare) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(flash.page_count() as usize * spare.page_bytes());
    for number in 0..flash.page_count() {
        bytes.extend_from_slice(&flash.raw_page(number)[..spare.page_bytes()]);
    }
    bytes
}
