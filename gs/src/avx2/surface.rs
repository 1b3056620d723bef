//! Where a quad, or a single pixel, lies in a frame or Z buffer.
//!
//! In every format that can be drawn to, a quad is eight consecutive words, or one half of each.
//! Its address is the sum of one part for its column and one for its row.

use super::simd::*;
use crate::memory::{BYTES, Buffer};

/// How many buffers keep their tables.
const KEPT: usize = 8;

/// Byte offsets. They add up modulo the size of memory.
struct Offsets {
    buffer: Buffer,
    columns: [u32; 512],
    rows: [u32; 1024],
    addresses: Addresses,
}

impl Offsets {
    fn new(buffer: Buffer) -> Box<Self> {
        let address = |x: usize, y: usize| buffer.bit_address(x as u32, y as u32) / 256 * 32;
        let page_rows = 1 << (buffer.format.layout().page_height - 1);
        let mut offsets = Box::new(Self {
            buffer,
            columns: [0; 512],
            rows: [0; 1024],
            addresses: Addresses::new(buffer),
        });
        for column in 0..512 {
            offsets.columns[column] = match column.checked_sub(16) {
                None => address(4 * column, 0).wrapping_sub(address(0, 0)),
                Some(earlier) => offsets.columns[earlier].wrapping_add(8192),
            };
        }
        for row in 0..1024usize {
            offsets.rows[row] = match row.checked_sub(page_rows) {
                None => address(0, 2 * row),
                Some(earlier) => offsets.rows[earlier] + 8192 * buffer.pages_per_row,
            };
        }
        offsets
    }
}

/// Turns eight places, each an x and a y of 11 bits as a pair, into their pixels' byte offsets.
#[derive(Clone, Copy)]
pub struct Addresses {
    /// For three bits of x, and then of y: the byte in a block, and the block in a page.
    in_block: V,
    in_page: V,
    log2_page_height: V,
    /// How many pages on the page to the right is, and the one below, as a pair.
    page_steps: V,
    base: V,
    z_order: V,
    /// 2 if bit 3 of x chooses a half of the word.
    half: V,
}

impl Addresses {
    fn new(buffer: Buffer) -> Self {
        let plain = Buffer { base: 0, z_order: false, ..buffer };
        let page_height = buffer.format.layout().page_height;
        let table = |step: u32, shift: u32| {
            pattern(std::array::from_fn(|index| {
                let place = index as u32 % 8 * step;
                let (x, y) = if index < 8 { (place, 0) } else { (0, place % (1 << page_height)) };
                (plain.bit_address(x, y) >> shift) as u8
            }))
        };
        let all = |value: u32| lanes([value as i32; 8]);
        Self {
            in_block: table(1, 3),
            in_page: table(8, 11),
            log2_page_height: all(page_height),
            page_steps: all(buffer.pages_per_row << 16 | 1),
            base: all(buffer.base * 256),
            z_order: all(24 * 256 * u32::from(buffer.z_order)),
            half: all(2 * u32::from(buffer.format.bits() == 16)),
        }
    }

    /// The offsets lie inside local memory, and are aligned for the buffer's pixels.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn of(&self, places: V) -> V {
        let bytes =
            shuffle8(self.in_block, or(and(places, splat16(7)), splat(0x8008_8000u32 as i32)));
        let eights = or(and(left16::<5>(places), splat16(0x700)), splat(0x0880_0080));
        let in_page = dot16(or(bytes, shuffle8(self.in_page, eights)), splat16(1));
        let xy = and(places, splat16(0x7ff));
        let pages = blend16::<0xaa>(right16::<6>(xy), right32_by(xy, self.log2_page_height));
        let page = add32(left32::<13>(dot16(pages, self.page_steps)), self.base);
        let in_page = or(xor(in_page, self.z_order), and(right32::<2>(places), self.half));
        and(or(page, in_page), splat(BYTES as i32 - 1))
    }
}

/// The tables of the buffers drawn to last, newest first.
#[derive(Default)]
pub struct Surfaces(
    #[allow(clippy::vec_box, reason = "they are large, and change places")] Vec<Box<Offsets>>,
);

impl Surfaces {
    pub fn get(&mut self, buffers: [Buffer; 2]) -> [Surface<'_>; 2] {
        for (place, buffer) in buffers.into_iter().enumerate() {
            match self.0.iter().skip(place).position(|offsets| offsets.buffer == buffer) {
                Some(0) => {}
                Some(found) => self.0[place..=place + found].rotate_right(1),
                None => self.0.insert(place, Offsets::new(buffer)),
            }
        }
        self.0.truncate(KEPT);
        [0, 1].map(|place| Surface { offsets: &self.0[place], mask: buffers[place].format.mask() })
    }
}

#[derive(Clone, Copy)]
pub struct Surface<'a> {
    offsets: &'a Offsets,
    /// The bits of a pixel.
    pub mask: u32,
}

impl Surface<'_> {
    pub fn is_narrow(&self) -> bool {
        self.mask == 0xffff
    }

    #[inline(always)]
    pub fn words<'a>(&self, memory: Memory<'a>, x: i32, y: i32) -> Words<'a> {
        let (column, row) = (x as u32 as usize / 4 % 512, y as u32 as usize / 2 % 1024);
        Words::at(memory, self.offsets.columns[column].wrapping_add(self.offsets.rows[row]))
    }

    #[inline(always)]
    pub fn addresses(&self) -> Addresses {
        self.offsets.addresses
    }

    /// How far up its words a 16-bit quad at column `x` lies.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn narrow_shift(x: i32) -> V {
        and(left32::<1>(splat(x)), splat(16))
    }
}
