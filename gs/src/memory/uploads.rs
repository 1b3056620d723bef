//! Uploads, a block at a time, wherever they start and end.
//!
//! A block that the upload covers in part is encoded whole, from whatever lies around its pixels in
//! the host's data, and written through a mask.

use std::array::from_fn;
use std::ops::Range;

use super::blocks::{Rows, packed_row};
use super::{Area, Format, LocalMemory};

/// Coordinates wrap here.
const SIDE: u32 = 2048;

/// For each n, the bits of a block that belong to its first n columns, and to its first n rows.
struct Masks {
    left_of: [[u32; 64]; 33],
    above: [[u32; 64]; 17],
}

impl Masks {
    const fn new(format: Format) -> Self {
        let (layout, mut pixel) = (format.layout(), 0);
        let mut masks = Self { left_of: [[0; 64]; 33], above: [[0; 64]; 17] };
        while pixel < 1 << (layout.block_width + layout.block_height) {
            let (x, y) = (pixel % (1 << layout.block_width), pixel >> layout.block_width);
            let (word, bit) = (layout.bits[y][x] as usize / 32, layout.bits[y][x] % 32);
            let mut n = 0;
            while n <= 32 {
                masks.left_of[n][word] |= if x < n { format.mask() << bit } else { 0 };
                if n <= 16 && y < n {
                    masks.above[n][word] |= format.mask() << bit;
                }
                n += 1;
            }
            pixel += 1;
        }
        masks
    }

    #[inline(always)]
    fn of(format: Format, columns: Range<u32>, rows: Range<u32>) -> [u32; 64] {
        static BY_SIZE: [Masks; 4] = [
            Masks::new(Format::T4),
            Masks::new(Format::T8),
            Masks::new(Format::Ct16),
            Masks::new(Format::Ct32),
        ];
        let Self { left_of, above } = &BY_SIZE[format.stored_bits().ilog2() as usize - 2];
        let [left, right] = [&left_of[columns.start as usize], &left_of[columns.end as usize]];
        let [top, bottom] = [&above[rows.start as usize], &above[rows.end as usize]];
        from_fn(|i| right[i] & !left[i] & bottom[i] & !top[i] & format.word_mask())
    }
}

/// The host's data, as a picture.
#[derive(Clone, Copy)]
struct Host<'a> {
    bytes: &'a [u8],
    /// The number in `bytes` of the pixel at the corner of some block. It can lie outside them.
    corner: isize,
    width: isize,
}

impl Host<'_> {
    /// The bytes of row `y` of the block. Those that lie outside the data are zero.
    #[inline(always)]
    fn line<const BYTES: usize>(&self, format: Format, y: usize) -> [u8; BYTES] {
        let bit = (self.corner + y as isize * self.width) * format.bits() as isize;
        let line: [u8; BYTES] = self.bytes_at(bit >> 3);
        if bit % 8 == 0 {
            return line;
        }
        let next: [u8; BYTES] = self.bytes_at((bit >> 3) + 1);
        from_fn(|index| line[index] >> 4 | next[index] << 4)
    }

    #[inline(always)]
    fn bytes_at<const BYTES: usize>(&self, start: isize) -> [u8; BYTES] {
        match self.bytes.get(start as usize..).and_then(<[u8]>::first_chunk) {
            Some(bytes) => *bytes,
            None => self.padded_bytes_at(start),
        }
    }

    #[cold]
    fn padded_bytes_at<const BYTES: usize>(&self, start: isize) -> [u8; BYTES] {
        let clamp = |index: isize| index.clamp(0, self.bytes.len() as isize);
        let (from, to, mut bytes) = (clamp(start), clamp(start + BYTES as isize), [0; BYTES]);
        if from < to {
            bytes[(from - start) as usize..(to - start) as usize]
                .copy_from_slice(&self.bytes[from as usize..to as usize]);
        }
        bytes
    }

    /// The block's words.
    #[inline(always)]
    fn encode(&self, format: Format) -> Rows {
        let mut rows = [[0; 8]; 8];
        for (y, words) in rows.iter_mut().enumerate() {
            // In the 8- and 4-bit formats, this row of pixels and the one two below share the words.
            let upper = y & 1 | y >> 1 << 2;
            *words = match format {
                Format::Ct32 => bytemuck::cast(self.line::<32>(format, y)),
                Format::Ct24 => {
                    let rgb = self.line::<24>(format, y);
                    from_fn(|x| u32::from_le_bytes([rgb[3 * x], rgb[3 * x + 1], rgb[3 * x + 2], 0]))
                }
                Format::Ct16 | Format::Ct16S => {
                    let pixels: [u16; 16] = bytemuck::cast(self.line::<32>(format, y));
                    from_fn(|x| pixels[x] as u32 | (pixels[x + 8] as u32) << 16)
                }
                Format::T8H => self.line::<8>(format, y).map(|index| (index as u32) << 24),
                Format::T4HL | Format::T4HH => {
                    let indices = u32::from_le_bytes(self.line(format, y));
                    from_fn(|x| (indices >> (4 * x) & 15) << format.shift())
                }
                Format::T8 => {
                    let (upper, lower) = (self.turned_bytes(upper), self.turned_bytes(upper + 2));
                    let pairs: [u16; 16] = from_fn(|x| upper[x] as u16 | (lower[x] as u16) << 8);
                    from_fn(|x| pairs[x] as u32 | (pairs[x + 8] as u32) << 16)
                }
                Format::T4 => {
                    let both = [self.turned_nibbles(upper), self.turned_nibbles(upper + 2)];
                    transpose_nibbles(from_fn(|part| both[part & 1][part >> 1]))
                }
            };
        }
        rows
    }

    /// A row of PSMT8, with the halves of each eight pixels swapped if memory has them so.
    #[inline(always)]
    fn turned_bytes(&self, y: usize) -> [u8; 16] {
        let eights: [u64; 2] = bytemuck::cast(self.line::<16>(Format::T8, y));
        bytemuck::cast(eights.map(|eight| eight.rotate_left(32 * packed_row(y).1 as u32)))
    }

    /// The same for PSMT4.
    #[inline(always)]
    fn turned_nibbles(&self, y: usize) -> [u32; 4] {
        let eights: [u32; 4] = bytemuck::cast(self.line::<16>(Format::T4, y));
        eights.map(|eight| eight.rotate_left(16 * packed_row(y).1 as u32))
    }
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

/// The blocks of `size` pixels that `range` touches along one axis: where each starts, and its part
/// of the range.
#[inline(always)]
fn cut(range: Range<u32>, size: u32) -> impl Iterator<Item = (u32, Range<u32>)> {
    (range.start / size..range.end.div_ceil(size)).map(move |block| {
        let start = block * size;
        (start, range.start.saturating_sub(start)..size.min(range.end - start))
    })
}

impl LocalMemory {
    /// [`LocalMemory::upload`], where `bytes` start at the first of `pixels`.
    pub fn upload_blocks(&self, area: &Area, pixels: Range<u32>, bytes: &[u8]) {
        let (mut next, width) = (pixels.start, area.width);
        // The rest of a row, whole rows, and the start of a row.
        while next < pixels.end {
            let (column, row, left) = (next % width, next / width, pixels.end - next);
            let across = left.min(width - column);
            let down = if across == width { left / width } else { 1 };
            let (x, y) = (area.x + column, area.y + row);
            let corner = (next - pixels.start) as isize - x as isize - y as isize * width as isize;
            let host = Host { bytes, corner, width: width as isize };
            self.upload_rectangle(area, x..x + across, y..y + down, host);
            next += across * down;
        }
    }

    /// Pixels that share a place are in different blocks, which this writes in reading order too.
    /// The corner of `host` is at (0, 0).
    fn upload_rectangle(&self, area: &Area, columns: Range<u32>, rows: Range<u32>, host: Host<'_>) {
        macro_rules! specialised {
            ($($format:ident),*) => {
                match area.buffer.format {$(
                    Format::$format => {
                        const FORMAT: Format = Format::$format;
                        let layout = FORMAT.layout();
                        let (across, down) = (1 << layout.block_width, 1 << layout.block_height);
                        let buffer = super::Buffer { format: FORMAT, ..area.buffer };
                        for (y, rows) in cut(rows, down) {
                            for (x, columns) in cut(columns.clone(), across) {
                                let corner = host.corner + x as isize + y as isize * host.width;
                                let words = Host { corner, ..host }.encode(FORMAT);
                                let block = buffer.block(x % SIDE, y % SIDE);
                                if (columns.len(), rows.len()) == (across as usize, down as usize) {
                                    self.write_block(block, &words, &[FORMAT.word_mask(); 64]);
                                } else {
                                    let mask = Masks::of(FORMAT, columns, rows.clone());
                                    self.write_block(block, &words, &mask);
                                }
                            }
                        }
                    }
                )*}
            };
        }
        specialised!(Ct32, Ct24, Ct16, Ct16S, T8, T4, T8H, T4HL, T4HH);
    }
}
