//! Uploads, copies and texture decoding, a block at a time.
//!
//! All of it goes through one view of a block: eight rows of eight words, as PSMCT32 shows it.

use std::array::from_fn;
use std::ops::Range;

use super::{
    Area, BLOCKS, Buffer, Format, LocalCopy, LocalMemory, PAGE_BLOCKS, PageSet, Palette, texel_16,
    texel_24,
};
use crate::registers::TexA;

type Rows = [[u32; 8]; 8];

/// In the 8- and 4-bit formats: the row of words that holds pixel row `y`, and whether its halves
/// are swapped.
#[inline(always)]
fn packed_row(y: usize) -> (usize, bool) {
    (y & 1 | y >> 2 << 1, (y >> 1 ^ y >> 2) & 1 != 0)
}

/// Exchanges nibble `i` of word `j` with nibble `j` of word `i`.
#[inline(always)]
fn transpose_nibbles(mut words: [u32; 8]) -> [u32; 8] {
    for (distance, mask) in [(4, 0x0000_ffff), (2, 0x00ff_00ff), (1, 0x0f0f_0f0f)] {
        for low in 0..8 {
            if low & distance == 0 {
                let change = (words[low] >> (4 * distance) ^ words[low + distance]) & mask;
                words[low] ^= change << (4 * distance);
                words[low + distance] ^= change;
            }
        }
    }
    words
}

/// A block's words from host data whose rows are `pitch` bytes apart.
#[inline(always)]
fn encode(format: Format, data: &[u8], pitch: usize) -> Rows {
    #[inline(always)]
    fn line<const BYTES: usize>(data: &[u8], start: usize) -> [u8; BYTES] {
        *data[start..].first_chunk().expect("the block lies inside the data")
    }
    // The two rows of pixels that share a row of words. The turned one is the second in even columns.
    let sharing = |row: usize| (row & 1 | row >> 1 << 2, (row & 1 | row >> 1 << 2) + 2);
    let mut rows = [[0; 8]; 8];
    for (y, words) in rows.iter_mut().enumerate() {
        *words = match format {
            Format::Ct32 => bytemuck::cast(line::<32>(data, y * pitch)),
            Format::Ct24 => {
                let rgb = line::<24>(data, y * pitch);
                from_fn(|x| u32::from_le_bytes([rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2], 0]))
            }
            Format::Ct16 | Format::Ct16S => {
                let pixels: [u16; 16] = bytemuck::cast(line::<32>(data, y * pitch));
                from_fn(|x| pixels[x] as u32 | (pixels[x + 8] as u32) << 16)
            }
            Format::T8H => line::<8>(data, y * pitch).map(|index| (index as u32) << 24),
            Format::T4HL | Format::T4HH => {
                let indices = u32::from_le_bytes(line(data, y * pitch));
                from_fn(|x| (indices >> (4 * x) & 15) << format.shift())
            }
            Format::T8 => {
                let eights = |y: usize| {
                    let eights: [u64; 2] = bytemuck::cast(line::<16>(data, y * pitch));
                    let turn = 32 * packed_row(y).1 as u32;
                    bytemuck::cast::<_, [u8; 16]>(eights.map(|eight| eight.rotate_left(turn)))
                };
                let (upper, lower) = (eights(sharing(y).0), eights(sharing(y).1));
                let pairs: [u16; 16] = from_fn(|x| upper[x] as u16 | (lower[x] as u16) << 8);
                from_fn(|x| pairs[x] as u32 | (pairs[x + 8] as u32) << 16)
            }
            Format::T4 => {
                let eights = |y: usize| {
                    let eights: [u32; 4] = bytemuck::cast(line::<16>(data, y * pitch));
                    eights.map(|eight| eight.rotate_left(16 * packed_row(y).1 as u32))
                };
                let both = [eights(sharing(y).0), eights(sharing(y).1)];
                transpose_nibbles(from_fn(|part| both[part & 1][part >> 1]))
            }
        };
    }
    rows
}

impl LocalMemory {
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

    /// Writes the bits of each word that are set in `mask`.
    #[inline(always)]
    fn write_block(&self, block: u32, rows: &Rows, mask: u32) {
        // SAFETY: the block is made of atomics, so it may change behind `&self`, and no other thread
        // is using it.
        let pairs = unsafe { &mut *self.block_pointer(block) };
        let (rows, mask): ([[u64; 4]; 8], _) = (bytemuck::cast(*rows), mask as u64 * 0x1_0000_0001);
        for (index, pair) in pairs.iter_mut().enumerate() {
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

    /// [`LocalMemory::upload`], by whole blocks where the area has them.
    pub fn upload_blocks(&self, area: &Area, pixels: Range<u32>, bytes: &[u8]) {
        let (first, layout) = (pixels.start, area.buffer.format.layout());
        let (across, down) = (1 << layout.block_width, 1 << layout.block_height);
        let mut done = first;
        // In an area wider than its buffer, pixels overwrite each other and their order matters.
        if !pixels.is_empty() && area.is_in_blocks() && area.has_distinct_pixels() {
            let mut row = (area.y + first.div_ceil(area.width)).next_multiple_of(down) - area.y;
            while (row + down) * area.width <= pixels.end {
                self.upload(area, done..row * area.width, first, bytes);
                let data =
                    &bytes[((row * area.width - first) * area.buffer.format.bits() / 8) as usize..];
                self.upload_block_row(area, area.y + row, across, data);
                row += down;
                done = row * area.width;
            }
        }
        self.upload(area, done..pixels.end, first, bytes);
    }

    fn upload_block_row(&self, area: &Area, y: u32, across: u32, data: &[u8]) {
        macro_rules! specialised {
            ($($format:ident),*) => {
                match area.buffer.format {$(
                    Format::$format => {
                        const FORMAT: Format = Format::$format;
                        let pitch = (area.width * FORMAT.bits() / 8) as usize;
                        for x in (0..area.width).step_by(across as usize) {
                            let rows = encode(FORMAT, &data[(x * FORMAT.bits() / 8) as usize..], pitch);
                            self.write_block(area.buffer.block(area.x + x, y), &rows, FORMAT.word_mask());
                        }
                    }
                )*}
            };
        }
        specialised!(Ct32, Ct24, Ct16, Ct16S, T8, T4, T8H, T4HL, T4HH);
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
        for y in (0..to.height).step_by(1 << layout.block_height) {
            for x in (0..to.width).step_by(1 << layout.block_width) {
                let rows = self.read_block(from.buffer.block(from.x + x, from.y + y));
                self.write_block(to.buffer.block(to.x + x, to.y + y), &rows, format.word_mask());
            }
        }
    }

    /// Decodes the block with its corner at (`x`, `y`). `put` takes eight texels and their place in it.
    #[inline(always)]
    pub fn decode_block(
        &self,
        buffer: &Buffer,
        (x, y): (u32, u32),
        (palette, texa): (&Palette, TexA),
        mut put: impl FnMut(usize, usize, [u32; 8]),
    ) {
        let (rows, format) = (self.read_block(buffer.block(x, y)), buffer.format);
        match format {
            Format::Ct32 => (0..8).for_each(|y| put(0, y, rows[y])),
            Format::Ct24 => {
                (0..8)
                    .for_each(|y| put(0, y, rows[y].map(|word| texel_24(word & 0xff_ffff, texa))));
            }
            Format::Ct16 | Format::Ct16S => {
                for (y, words) in rows.iter().enumerate() {
                    put(0, y, from_fn(|x| texel_16(words[x] & 0xffff, texa)));
                    put(8, y, from_fn(|x| texel_16(words[x] >> 16, texa)));
                }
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
