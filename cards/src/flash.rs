//! A card's flash: pages of 512 bytes and 16 spare ones, which are erased in blocks of 16.

use std::sync::Arc;

use crate::ecc;

pub const PAGE_BYTES: usize = 512;
pub const RAW_PAGE_BYTES: usize = PAGE_BYTES + 16;
pub const PAGES_PER_BLOCK: u32 = 16;
pub(crate) const PAGES_PER_MEGABYTE: u32 = 2048;
pub const ERASED: RawPage = [0xff; RAW_PAGE_BYTES];

pub type RawPage = [u8; RAW_PAGE_BYTES];
type Block = [RawPage; PAGES_PER_BLOCK as usize];

/// What a file system lies on: a plain [`Flash`], or a card that notes which pages are used.
pub trait Pages {
    fn page_count(&self) -> u32;

    /// Pages past the end read as erased.
    fn raw_page(&self, number: u32) -> &RawPage;

    /// Pages past the end are dropped.
    fn set_raw_page(&mut self, number: u32, page: &RawPage);

    fn page(&self, number: u32) -> &[u8] {
        &self.raw_page(number)[..PAGE_BYTES]
    }

    /// Replaces a page, with the right ECC, as a driver's erase and rewrite would.
    fn write_page(&mut self, number: u32, data: &[u8; PAGE_BYTES]) {
        self.set_raw_page(number, &with_ecc(data));
    }

    fn erase_block(&mut self, block: u32) {
        let first = block.saturating_mul(PAGES_PER_BLOCK);
        for number in first..first.saturating_add(PAGES_PER_BLOCK) {
            self.set_raw_page(number, &ERASED);
        }
    }
}

/// Copies share the blocks that neither has changed, so a copy is cheap to make and to compare.
#[derive(Clone)]
pub struct Flash {
    /// `None` is an erased block.
    blocks: Vec<Option<Arc<Block>>>,
}

impl Flash {
    /// The sizes that cards are made in.
    pub const MEGABYTES: [u32; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

    /// An unformatted card.
    pub fn erased(megabytes: u32) -> Self {
        Self { blocks: vec![None; (megabytes * PAGES_PER_MEGABYTE / PAGES_PER_BLOCK) as usize] }
    }

    /// A card whose every page is `page`. It takes the memory of one block.
    pub fn filled(megabytes: u32, page: &RawPage) -> Self {
        let mut flash = Self::erased(megabytes);
        flash.blocks.fill(Some(Arc::new([*page; _])));
        flash
    }

    /// Takes a block from `other`, a card of the same size, without copying it.
    pub fn share_block(&mut self, block: u32, other: &Self) {
        self.blocks[block as usize].clone_from(&other.blocks[block as usize]);
    }

    /// The size of the card that has this many pages, if there is one.
    pub fn megabytes_of(pages: usize) -> Option<u32> {
        Self::MEGABYTES.into_iter().find(|size| (size * PAGES_PER_MEGABYTE) as usize == pages)
    }

    pub fn megabytes(&self) -> u32 {
        self.page_count() / PAGES_PER_MEGABYTE
    }

    /// The pages that `other`, a card of the same size, has otherwise.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> + 'a {
        let address = |block: &Option<Arc<Block>>| block.as_ref().map(Arc::as_ptr);
        (0..)
            .zip(self.blocks.iter().zip(&other.blocks))
            .filter(move |(_, (ours, theirs))| address(ours) != address(theirs))
            .flat_map(|(block, _)| block * PAGES_PER_BLOCK..(block + 1) * PAGES_PER_BLOCK)
            .filter(|&number| self.raw_page(number) != other.raw_page(number))
    }
}

impl Pages for Flash {
    fn page_count(&self) -> u32 {
        self.blocks.len() as u32 * PAGES_PER_BLOCK
    }

    fn raw_page(&self, number: u32) -> &RawPage {
        match self.blocks.get((number / PAGES_PER_BLOCK) as usize) {
            Some(Some(block)) => &block[(number % PAGES_PER_BLOCK) as usize],
            _ => &ERASED,
        }
    }

    fn set_raw_page(&mut self, number: u32, page: &RawPage) {
        if self.raw_page(number) == page {
            return;
        }
        if let Some(block) = self.blocks.get_mut((number / PAGES_PER_BLOCK) as usize) {
            let block = block.get_or_insert_with(|| Arc::new([ERASED; _]));
            Arc::make_mut(block)[(number % PAGES_PER_BLOCK) as usize] = *page;
        }
    }
}

impl PartialEq for Flash {
    fn eq(&self, other: &Self) -> bool {
        self.blocks.len() == other.blocks.len() && self.differences(other).next().is_none()
    }
}

impl std::fmt::Debug for Flash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Flash({} MB)", self.megabytes())
    }
}

pub fn with_ecc(data: &[u8; PAGE_BYTES]) -> RawPage {
    let mut page = [0; RAW_PAGE_BYTES];
    page[..PAGE_BYTES].copy_from_slice(data);
    for (chunk, code) in data.chunks(128).zip(page[PAGE_BYTES..].chunks_mut(3)) {
        code.copy_from_slice(&ecc::checksum(chunk));
    }
    page
}

/// An erased page passes: its code is right for bytes that are all ones.
pub(crate) fn fails_ecc(page: &RawPage) -> bool {
    let (data, spare) = page.split_at(PAGE_BYTES);
    data.chunks(128).zip(spare.chunks(3)).any(|(chunk, code)| ecc::disagrees(chunk, code))
}
