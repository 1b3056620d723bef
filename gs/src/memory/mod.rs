//! The 4 MB of local memory and the CLUT buffer, laid out as on the chip so that formats alias.

mod blocks;
mod clut;
mod format;
mod pages;
mod rect;
mod rows;
mod transfers;
mod uploads;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twinstep_support::Block;
use twinstep_support::memory::{SharedGuestMemory, for_guest};

pub use blocks::prefetch;
pub use clut::{ClutLoad, Palette, has_wide_entries};
pub use format::{Buffer, Format, narrow_16, texel_16, texel_24, widen_16};
pub use pages::{PAGES, PageSet};
pub use rect::Rect;
pub use transfers::{Area, COPY_BURST, LocalCopy};

pub const BLOCKS: usize = 16384;
const BLOCK_WORDS: usize = 64;
pub const BYTES: usize = BLOCKS * BLOCK_WORDS * 4;
const PAGE_BLOCKS: u32 = 32;
pub const PAGE_WORDS: u32 = PAGE_BLOCKS * BLOCK_WORDS as u32;
const CLUT_HALFWORDS: usize = 512;

#[repr(C, align(256))]
struct MemoryBlock([AtomicU32; BLOCK_WORDS]);

struct Blocks(SharedGuestMemory);

impl Blocks {
    fn new() -> Self {
        Self(for_guest(BYTES, BYTES).into())
    }
}

impl Deref for Blocks {
    type Target = [MemoryBlock; BLOCKS];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: the mapping is `BYTES` long and starts on a page, and any bits are valid atomics.
        unsafe { &*self.0.as_mut_ptr().cast_const().cast::<()>().cast() }
    }
}

/// Shared by the drawing threads. The renderer sees to it that no word is written by one while
/// another uses it; the atomics are relaxed, and only make sharing expressible.
pub struct LocalMemory {
    blocks: Blocks,
    clut: [AtomicU16; CLUT_HALFWORDS],
}

impl Default for LocalMemory {
    fn default() -> Self {
        Self { blocks: Blocks::new(), clut: [const { AtomicU16::new(0) }; CLUT_HALFWORDS] }
    }
}

impl LocalMemory {
    #[inline(always)]
    fn word_at(&self, bit_address: u32) -> &AtomicU32 {
        let word = bit_address as usize / 32;
        &self.blocks[word / BLOCK_WORDS % BLOCKS].0[word % BLOCK_WORDS]
    }

    /// The pixel's bits as stored.
    #[inline]
    pub fn read(&self, buffer: &Buffer, x: u32, y: u32) -> u32 {
        self.read_at(buffer.bit_address(x, y), buffer.format)
    }

    #[inline(always)]
    pub fn read_at(&self, bit_address: u32, format: Format) -> u32 {
        self.word_at(bit_address).load(Relaxed) >> (bit_address % 32) & format.mask()
    }

    /// Writes the bits of the pixel that are set in `mask`.
    #[inline]
    pub fn write(&self, buffer: &Buffer, x: u32, y: u32, value: u32, mask: u32) {
        let address = buffer.bit_address(x, y);
        let (word, shift) = (self.word_at(address), address % 32);
        let mask = (mask & buffer.format.mask()) << shift;
        // A draw does not claim the pages of a buffer that it masks whole, so another thread may
        // be writing this word.
        if mask != 0 {
            word.store(word.load(Relaxed) & !mask | value << shift & mask, Relaxed);
        }
    }

    /// Reads pixels rightwards from (`x`, `y`). Coordinates wrap at 2048.
    pub fn read_row(&self, buffer: &Buffer, x: u32, y: u32, out: &mut [u32]) {
        let (format, y) = (buffer.format, y % 2048);
        let grouped = x.is_multiple_of(8) && format.stored_bits() >= 16;
        let (groups, rest) = out.split_at_mut(if grouped { out.len() & !7 } else { 0 });
        // Eight pixels lie at the same height in the words of one column.
        for (x, group) in (x..).step_by(8).zip(groups.as_chunks_mut::<8>().0) {
            let address = buffer.bit_address(x % 2048, y);
            let first = address as usize / 32;
            let words = &self.blocks[first / BLOCK_WORDS % BLOCKS].0[first % BLOCK_WORDS..][..14];
            let pixel = |word: usize| words[word].load(Relaxed) >> (address % 32) & format.mask();
            *group = std::array::from_fn(|x| pixel(x / 2 * 4 + x % 2));
        }
        for (x, pixel) in (x + groups.len() as u32..).zip(rest) {
            *pixel = self.read(buffer, x % 2048, y);
        }
    }

    /// The words of one page, in the order of their addresses.
    pub fn page(&self, page: u32) -> impl Iterator<Item = u32> {
        self.page_words(page).map(|word| word.load(Relaxed))
    }

    pub fn set_page(&self, page: u32, words: &[u32]) {
        self.page_words(page).zip(words).for_each(|(word, &value)| word.store(value, Relaxed));
    }

    fn page_words(&self, page: u32) -> impl Iterator<Item = &AtomicU32> {
        let blocks = &self.blocks[(page * PAGE_BLOCKS) as usize..][..PAGE_BLOCKS as usize];
        blocks.iter().flat_map(|block| &block.0)
    }

    /// Takes on all that `source` holds.
    pub fn copy_from(&self, source: &Self) {
        self.copy_pages_from(source, &!PageSet::default());
        self.set_clut(&source.clut());
    }

    fn words(&self) -> impl Iterator<Item = &AtomicU32> {
        self.blocks.iter().flat_map(|block| &block.0)
    }

    fn save(&self) -> Saved {
        let mut saved = Saved::default();
        for (out, word) in saved.local.view_mut().iter_mut().zip(self.words()) {
            *out = word.load(Relaxed);
        }
        for (out, halfword) in saved.clut.view_mut().iter_mut().zip(&self.clut) {
            *out = halfword.load(Relaxed);
        }
        saved
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    local: Block<BYTES>,
    clut: Block<{ 2 * CLUT_HALFWORDS }>,
}

impl Hash for LocalMemory {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let saved = self.save();
        hasher.write(&saved.local);
        hasher.write(&saved.clut);
    }
}

impl Serialize for LocalMemory {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.save().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for LocalMemory {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (saved, memory) = (Saved::deserialize(deserializer)?, Self::default());
        for (word, &value) in memory.words().zip(saved.local.view()) {
            word.store(value, Relaxed);
        }
        for (halfword, &value) in memory.clut.iter().zip(saved.clut.view()) {
            halfword.store(value, Relaxed);
        }
        Ok(memory)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;

    use super::*;

    #[test]
    fn a_masked_write_does_not_undo_another_threads() {
        const COUNT: u32 = 5_000_000;
        let (memory, done) = (LocalMemory::default(), AtomicBool::new(false));
        let (buffer, without_alpha) = (Buffer::new(0, 1, 0), Buffer::new(0, 1, 1));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    memory.write(&without_alpha, 0, 0, 0, 0xff00_0000);
                }
            });
            for _ in 0..COUNT {
                memory.write(&buffer, 0, 0, memory.read(&buffer, 0, 0) + 1, !0);
            }
            done.store(true, Relaxed);
        });
        assert_eq!(memory.read(&buffer, 0, 0), COUNT);
    }
}
