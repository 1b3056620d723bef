//! Eight texels of one row, straight from local memory.
//!
//! In every format, a texel's bit address has one part from its column and one from its row. Their
//! blocks add up, and their places in a block combine by exclusive or.

use super::super::decode::colours;
use super::super::gather::{gather, gather_lanes};
use super::super::simd::*;
use crate::memory::{BYTES, Buffer, Format, Palette};
use crate::registers::TexA;

/// The bits of a block, as a power of two.
const BLOCK: i32 = 11;

/// For each format, the part of the address that each of a page's 128 columns gives.
static COLUMNS: [[u32; 128]; Format::ALL.len()] = {
    let (mut columns, mut index) = ([[0; 128]; Format::ALL.len()], 0);
    while index < 128 * Format::ALL.len() {
        let (format, x) = (Format::ALL[index / 128], index % 128);
        let buffer = Buffer { base: 0, pages_per_row: 0, format, z_order: false };
        columns[format as usize][x] = buffer.bit_address(x as u32, 0) ^ format.shift();
        index += 1;
    }
    columns
};

/// One level of a texture, as it is stored.
pub struct StoredLevel<'a> {
    pub memory: Memory<'a>,
    pub buffer: &'a Buffer,
    pub palette: &'a Palette,
    pub texa: TexA,
}

impl StoredLevel<'_> {
    /// The columns' parts of the address.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn columns(&self, x: V) -> V {
        let format = self.buffer.format;
        // SAFETY: the indices are below 128.
        let near = unsafe { gather_lanes(COLUMNS[format as usize].as_ptr(), and(x, splat(127))) };
        let pages = right32_by(and(x, splat(!127)), splat(format.layout().page_width as i32));
        add32(near, left32::<{ BLOCK + 5 }>(pages))
    }

    /// The row's part of the address.
    #[inline]
    pub fn row(&self, y: u32) -> i32 {
        Buffer { z_order: false, ..*self.buffer }.bit_address(0, y) as i32
    }

    /// The colours at each of `columns` of `row`, which are both parts of the address.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn fetch(&self, columns: &[[i32; 8]], row: i32, out: &mut [V]) {
        let (format, in_block) = (self.buffer.format, (1 << BLOCK) - 1);
        let z_order = (24 << BLOCK) * i32::from(self.buffer.z_order);
        let (blocks, flips) = (splat(row & !in_block), splat(row & in_block | z_order));
        for (&columns, out) in columns.iter().zip(&mut *out) {
            let address = xor(add32(lanes(columns), blocks), flips);
            let words = and(right32::<5>(address), splat(BYTES as i32 / 4 - 1));
            // SAFETY: the indices are inside local memory.
            let words = unsafe { gather_lanes(self.memory.pointer(), words) };
            *out = and(right32_by(words, and(address, splat(31))), splat(format.mask() as i32));
        }
        for out in out {
            *out = if format.is_indexed() {
                // SAFETY: an index has at most eight bits.
                unsafe { gather(self.palette.as_ptr(), bytemuck::cast_ref(out)) }
            } else {
                colours(*out, format, self.texa)
            };
        }
    }
}
