//! Copies, and the decoding of indexed textures, a block at a time.
//!
//! All of it goes through one view of a block: eight rows of eight words, as PSMCT32 shows it.

use std::array::from_fn;

use super::{Area, BLOCKS, Buffer, Format, LocalCopy, LocalMemory, PAGE_BLOCKS, PageSet, Palette};

pub(super) type Rows = [[u32; 8]; 8];

/// In the 8- and 4-bit formats: the row of words that holds pixel row `y`, and whether its halves
/// are swapped.
#[inline(always)]
pub(super) fn packed_row(y: usize) -> (usize, bool) {
    (y & 1 | y >> 2 << 1, (y >> 1 ^ y >> 2) & 1 != 0)
}

/// Asks for the cache line at any address, where the host has a way to.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 host has SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

impl LocalMemory {
    #[inline(always)]
    pub(super) fn prefetch_block(&self, block: u32) {
        (0..4).for_each(|line| prefetch(self.block_pointer(block).wrapping_byte_add(64 * line)));
    }

    /// The first block, of all of them.
    #[inline(always)]
    pub fn pointer(&self) -> *mut [u64; 32] {
        self.blocks.as_ptr().cast_mut().cast()
    }

    #[inline(always)]
    fn block_pointer(&self, block: u32) -> *mut [u64; 32] {
        self.pointer().wrapping_add(block as usize % BLOCKS)
    }

    #[inline(always)]
    pub(super) fn read_block(&self, block: u32) -> Rows {
        // SAFETY: the pointer is to a whole, aligned block, which no other thread is writing.
        let pairs = unsafe { &*self.block_pointer(block) };
        from_fn(|y| bytemuck::cast::<[u64; 4], _>(from_fn(|x| pairs[y / 2 * 8 + 2 * x + y % 2])))
    }

    /// Writes the bits that are set in `mask`, whose words are in the order of their addresses.
    #[inline(always)]
    pub(super) fn write_block(&self, block: u32, rows: &Rows, mask: &[u32; 64]) {
        // SAFETY: the block is made of atomics, so it may change behind `&self`, and no other thread
        // is using it.
        let pairs = unsafe { &mut *self.block_pointer(block) };
        let (rows, mask): ([[u64; 4]; 8], [u64; 32]) =
            (bytemuck::cast(*rows), bytemuck::cast(*mask));
        for (index, (pair, mask)) in pairs.iter_mut().zip(mask).enumerate() {
            *pair = *pair & !mask | rows[index / 8 * 2 + index % 2][index / 2 % 4] & mask;
        }
    }

    pub fn copy_pages_from(&self, source: &Self, pages: &PageSet) {
        for first in pages.iter().map(|page| page * PAGE_BLOCKS) {
            let (from, to) = (source.block_pointer(first), self.block_pointer(first));
            // SAFETY: each pointer is to a whole page of atomics, which no other thread is using.
            unsafe { std::ptr::copy(from, to, PAGE_BLOCKS as usize) };
        }
    }

    /// [`LocalMemory::copy`], by whole blocks if no pixel is both read and written.
    pub fn copy_blocks(&self, copy: &LocalCopy) {
        let LocalCopy { from, to, .. } = copy;
        let (format, layout) = (to.buffer.format, to.buffer.format.layout());
        let whole = from.buffer.format == format
            && from.is_in_blocks()
            && to.is_in_blocks()
            && (from.y | to.y | to.height).is_multiple_of(1 << layout.block_height)
            && to.has_distinct_pixels()
            && !PageSet::of_area(from).meets(&PageSet::of_area(to));
        if !whole {
            return self.copy_rows(copy);
        }
        let mask = [format.word_mask(); 64];
        for y in (0..to.height).step_by(1 << layout.block_height) {
            for x in (0..to.width).step_by(1 << layout.block_width) {
                let rows = self.read_block(from.buffer.block(from.x + x, from.y + y));
                self.write_block(to.buffer.block(to.x + x, to.y + y), &rows, &mask);
            }
        }
    }

    /// Decodes the block with its corner at (`x`, `y`). `put` takes eight texels and their place in it.
    #[inline(always)]
    pub fn decode_indexed_block(
        &self,
        buffer: &Buffer,
        (x, y): (u32, u32),
        palette: &Palette,
        mut put: impl FnMut(usize, usize, [u32; 8]),
    ) {
        let (rows, format) = (self.read_block(buffer.block(x, y)), buffer.format);
        match format {
            Format::Ct32 | Format::Ct24 | Format::Ct16 | Format::Ct16S => {
                unreachable!("it is not indexed")
            }
            Format::T8H | Format::T4HL | Format::T4HH => {
                let index = |word: u32| (word >> format.shift() & format.mask()) as u8 as usize;
                (0..8).for_each(|y| put(0, y, rows[y].map(|word| palette[index(word)])));
            }
            Format::T8 | Format::T4 => {
                let bytes: &[[[[u8; 4]; 4]; 2]; 8] = bytemuck::cast_ref(&rows);
                for y in 0..16 {
                    let ((row, turned), lower) = (packed_row(y), y >> 1 & 1);
                    let halves = [&bytes[row][turned as usize], &bytes[row][!turned as usize]];
                    let byte = |x: usize, part: usize| halves[x / 4][x % 4][part] as usize;
                    if format == Format::T8 {
                        put(0, y, from_fn(|x| palette[byte(x, lower)]));
                        put(8, y, from_fn(|x| palette[byte(x, lower + 2)]));
                    } else {
                        for part in 0..4 {
                            put(
                                8 * part,
                                y,
                                from_fn(|x| palette[byte(x, part) >> (4 * lower) & 15]),
                            );
                        }
                    }
                }
            }
        }
    }
}

impl Area {
    /// Whether its sides are the sides of blocks, and it does not wrap.
    fn is_in_blocks(&self) -> bool {
        (self.x | self.width).is_multiple_of(1 << self.buffer.format.layout().block_width)
            && self.x + self.width <= 2048
            && self.y + self.height <= 2048
    }

    /// Whether no two of its pixels share a place. It must not wrap.
    pub fn has_distinct_pixels(&self) -> bool {
        let one_page_row = {
            let page_height = self.buffer.format.layout().page_height;
            self.y >> page_height == (self.y + self.height).saturating_sub(1) >> page_height
        };
        one_page_row || self.buffer.is_one_to_one(self.x + self.width, self.y + self.height)
    }
}
