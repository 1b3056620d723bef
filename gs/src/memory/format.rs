//! Pixel formats, and where each puts a pixel.
//!
//! Memory is 512 pages of 32 blocks of 4 columns of 16 words. Every format arranges a column's words
//! as 8x2 pixels of PSMCT32 would be; narrower formats pack further pixels into the same words.

use super::BLOCKS;
use super::pages::PAGES;
use crate::registers::TexA;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Ct32,
    Ct24,
    Ct16,
    Ct16S,
    T8,
    T4,
    T8H,
    T4HL,
    T4HH,
}

/// Sizes are log2 of pixels.
pub struct Layout {
    pub page_width: u32,
    pub page_height: u32,
    pub block_width: u32,
    pub block_height: u32,
    /// A block's number in its page, by row and column.
    blocks: [[u8; 8]; 8],
    /// A pixel's first bit in its block, by row and column.
    pub(super) bits: [[u16; 32]; 16],
}

/// Moves each of the low three bits of `value` to its place in `places`.
const fn scatter(value: usize, places: [u32; 3]) -> usize {
    (value & 1) << places[0] | (value >> 1 & 1) << places[1] | (value >> 2 & 1) << places[2]
}

impl Layout {
    /// `across` and `down` give the bits of the block number that a block's x and y become.
    const fn new(format: Format, across: [u32; 3], down: [u32; 3]) -> Self {
        let (page_width, page_height, block_width, block_height) = match format.stored_bits() {
            32 => (6, 5, 3, 3),
            16 => (6, 6, 4, 3),
            8 => (7, 6, 4, 4),
            _ => (7, 7, 5, 4),
        };
        let (mut blocks, mut bits) = ([[0; 8]; 8], [[0; 32]; 16]);
        let mut index = 0;
        while index < 16 * 32 {
            let (x, y) = (index % 32, index / 32);
            if x < 8 && y < 8 {
                blocks[y][x] = (scatter(x, across) | scatter(y, down)) as u8 % 32;
            }
            let (word, part) = if block_height == 3 {
                (scatter(x, [0, 2, 3]) | scatter(y, [1, 4, 5]), x >> 3)
            } else {
                // A column is four rows here. Every other pair of rows is turned by four pixels.
                let turned = x ^ ((y >> 1 ^ y >> 2) & 1) << 2;
                let row = y & 1 | y >> 2 << 1;
                (scatter(turned, [0, 2, 3]) | scatter(row, [1, 4, 5]), x >> 3 << 1 | y >> 1 & 1)
            };
            let in_word = part as u32 * format.stored_bits() % 32 + format.shift();
            bits[y][x] = (word as u32 * 32 + in_word) as u16;
            index += 1;
        }
        Self { page_width, page_height, block_width, block_height, blocks, bits }
    }
}

static LAYOUTS: [Layout; 9] = {
    const fn wide(format: Format) -> Layout {
        Layout::new(format, [0, 2, 4], [1, 3, 5])
    }
    const fn tall(format: Format) -> Layout {
        Layout::new(format, [1, 3, 5], [0, 2, 4])
    }
    [
        wide(Format::Ct32),
        wide(Format::Ct24),
        tall(Format::Ct16),
        Layout::new(Format::Ct16S, [1, 4, 5], [0, 3, 2]),
        wide(Format::T8),
        tall(Format::T4),
        wide(Format::T8H),
        wide(Format::T4HL),
        wide(Format::T4HH),
    ]
};

impl Format {
    pub const ALL: [Self; 9] = {
        use Format::{Ct16, Ct16S, Ct24, Ct32, T4, T4HH, T4HL, T8, T8H};
        [Ct32, Ct24, Ct16, Ct16S, T8, T4, T8H, T4HL, T4HH]
    };

    /// The Z formats are colour formats with their blocks in another order; see [`Buffer`].
    #[inline]
    pub fn exact(psm: u32) -> Option<Self> {
        Some(match psm {
            0x00 | 0x30 => Self::Ct32,
            0x01 | 0x31 => Self::Ct24,
            0x02 | 0x32 => Self::Ct16,
            0x0a | 0x3a => Self::Ct16S,
            0x13 => Self::T8,
            0x14 => Self::T4,
            0x1b => Self::T8H,
            0x24 => Self::T4HL,
            0x2c => Self::T4HH,
            _ => return None,
        })
    }

    /// An undefined format acts as PSMCT32.
    #[inline]
    pub fn from_psm(psm: u32) -> Self {
        Self::exact(psm).unwrap_or(Self::Ct32)
    }

    /// The bits of a pixel, which is also what a transfer carries.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Ct32 => 32,
            Self::Ct24 => 24,
            Self::Ct16 | Self::Ct16S => 16,
            Self::T8 | Self::T8H => 8,
            Self::T4 | Self::T4HL | Self::T4HH => 4,
        }
    }

    /// The bits that a pixel takes up in memory.
    #[inline]
    pub const fn stored_bits(self) -> u32 {
        match self {
            Self::Ct16 | Self::Ct16S | Self::T8 | Self::T4 => self.bits(),
            _ => 32,
        }
    }

    /// Where a pixel starts among its stored bits.
    #[inline]
    pub const fn shift(self) -> u32 {
        match self {
            Self::T8H | Self::T4HL => 24,
            Self::T4HH => 28,
            _ => 0,
        }
    }

    #[inline]
    pub const fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits())
    }

    /// The bits of a word that belong to this format's pixels.
    #[inline]
    pub const fn word_mask(self) -> u32 {
        if self.stored_bits() == 32 { self.mask() << self.shift() } else { u32::MAX }
    }

    #[inline]
    pub const fn is_indexed(self) -> bool {
        self.bits() <= 8
    }

    #[inline]
    pub const fn layout(self) -> &'static Layout {
        &LAYOUTS[self as usize]
    }
}

/// A two-dimensional view of local memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    /// The first block.
    pub base: u32,
    pub pages_per_row: u32,
    pub format: Format,
    /// A Z format, which has each page's quarters in reverse order.
    pub z_order: bool,
}

impl Buffer {
    /// `width` is in 64s of pixels, as in the registers.
    #[inline]
    pub fn new(base: u32, width: u32, psm: u32) -> Self {
        let format = Format::from_psm(psm);
        let pages_per_row = width >> (format.layout().page_width - 6);
        Self { base, pages_per_row, format, z_order: psm & 0x30 == 0x30 }
    }

    /// The block that holds a pixel, before the address wraps at the end of memory.
    #[inline(always)]
    pub const fn unwrapped_block(&self, x: u32, y: u32) -> u32 {
        let layout = self.format.layout();
        let page = (y >> layout.page_height) * self.pages_per_row + (x >> layout.page_width);
        let column = (x & ((1 << layout.page_width) - 1)) >> layout.block_width;
        let row = (y & ((1 << layout.page_height) - 1)) >> layout.block_height;
        let block = layout.blocks[row as usize % 8][column as usize % 8] as u32;
        (self.base + page * 32 + block) ^ (24 * self.z_order as u32)
    }

    /// Whether all pixels left of `right` and above `bottom` have places of their own.
    pub fn is_one_to_one(&self, right: u32, bottom: u32) -> bool {
        let layout = self.format.layout();
        let pages = bottom.div_ceil(1 << layout.page_height) * self.pages_per_row;
        right <= self.pages_per_row << layout.page_width && pages <= PAGES
    }

    #[inline(always)]
    pub const fn block(&self, x: u32, y: u32) -> u32 {
        self.unwrapped_block(x, y) % BLOCKS as u32
    }

    #[inline(always)]
    pub const fn bit_address(&self, x: u32, y: u32) -> u32 {
        let in_block = self.format.layout().bits[y as usize % 16][x as usize % 32];
        self.block(x, y) * 2048 + in_block as u32
    }
}

/// A 16-bit pixel as RGBA. The low three bits of each channel are zero, and alpha is 0 or 128.
#[inline]
pub fn widen_16(pixel: u32) -> u32 {
    (pixel & 0x1f) << 3 | (pixel & 0x3e0) << 6 | (pixel & 0x7c00) << 9 | (pixel & 0x8000) << 16
}

#[inline]
pub fn narrow_16(rgba: u32) -> u32 {
    rgba >> 3 & 0x1f | rgba >> 6 & 0x3e0 | rgba >> 9 & 0x7c00 | rgba >> 16 & 0x8000
}

/// A 24-bit texel with the alpha that TEXA gives it.
#[inline]
pub fn texel_24(rgb: u32, texa: TexA) -> u32 {
    if texa.aem() && rgb == 0 { 0 } else { rgb | texa.ta0() << 24 }
}

#[inline]
pub fn texel_16(pixel: u32, texa: TexA) -> u32 {
    let rgb = widen_16(pixel & 0x7fff);
    if pixel & 0x8000 == 0 { texel_24(rgb, texa) } else { rgb | texa.ta1() << 24 }
}
