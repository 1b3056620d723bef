//! Uploads, a block at a time, wherever they start and end.
//!
//! A block that the upload covers in part is encoded whole, from whatever lies around its pixels in
//! the host's data, and written through a mask.

use std::array::from_fn;
use std::ops::Range;

use super::blocks::{Rows, packed_row, prefetch};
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
    /// The block's words.
    #[inline(always)]
    fn encode(&self, format: Format) -> Rows {
        let (layout, bits) = (format.layout(), format.bits() as isize);
        let (line, down) = ((bits as usize) << layout.block_width >> 3, 1 << layout.block_height);
        let (start, pitch) = (self.corner * bits, self.width * bits);
        if (start | pitch) % 8 == 0 {
            let (start, pitch) = ((start / 8) as usize, (pitch / 8) as usize);
            let rest = self.bytes.get(start..);
            if let Some(data) = rest.and_then(|rest| rest.get(..(down - 1) * pitch + line)) {
                return encode(format, data, pitch);
            }
        }
        let mut lines = [0; 256];
        self.copy_lines(&mut lines[..line * down], line, bits);
        encode(format, &lines, line)
    }

    /// Asks for a block's worth of data, from pixel number `first` after the corner.
    #[inline(always)]
    fn prefetch(&self, format: Format, first: isize) {
        let start =
            self.bytes.as_ptr().wrapping_offset((self.corner + first) * format.bits() as isize / 8);
        for line in 0..(4 * format.bits()).div_ceil(format.stored_bits()) as usize {
            prefetch(start.wrapping_add(64 * line));
        }
    }

    /// Copies lines that start inside a byte, or reach outside the data.
    #[inline(never)]
    fn copy_lines(&self, lines: &mut [u8], length: usize, bits: isize) {
        for (y, line) in (0..).zip(lines.chunks_exact_mut(length)) {
            let bit = (self.corner + y * self.width) * bits;
            let (start, mut padded) = (bit >> 3, [0; 33]);
            match self.bytes.get(start as usize..).and_then(<[u8]>::first_chunk) {
                Some(bytes) => padded = *bytes,
                None if start <= -33 || start >= self.bytes.len() as isize => continue,
                None => {
                    let (inside, skipped) =
                        (&self.bytes[start.max(0) as usize..], (-start).max(0) as usize);
                    let count = inside.len().min(33 - skipped);
                    padded[skipped..][..count].copy_from_slice(&inside[..count]);
                }
            }
            if bit % 8 != 0 {
                let low = u128::from_le_bytes(from_fn(|index| padded[index]));
                let shifted = low >> 4 | u128::from(padded[16]) << 124;
                padded[..16].copy_from_slice(&shifted.to_le_bytes());
            }
            line.copy_from_slice(&padded[..length]);
        }
    }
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
        #[cfg(target_arch = "x86_64")]
        if crate::avx2::is_supported() {
            // SAFETY: the host has AVX2.
            return unsafe { self.upload_with_avx2(area, pixels, bytes) };
        }
        self.upload_rows(area, pixels, bytes);
    }

    /// The same code, which the compiler may give wider vectors.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,bmi2")]
    fn upload_with_avx2(&self, area: &Area, pixels: Range<u32>, bytes: &[u8]) {
        self.upload_rows(area, pixels, bytes);
    }

    #[inline(always)]
    fn upload_rows(&self, area: &Area, pixels: Range<u32>, bytes: &[u8]) {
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
    #[inline(always)]
    fn upload_rectangle(&self, area: &Area, columns: Range<u32>, rows: Range<u32>, host: Host<'_>) {
        macro_rules! specialised {
            ($($format:ident),*) => {
                match area.buffer.format {$(
                    Format::$format => {
                        const FORMAT: Format = Format::$format;
                        let layout = FORMAT.layout();
                        let (across, down) = (1 << layout.block_width, 1 << layout.block_height);
                        let buffer = super::Buffer { format: FORMAT, ..area.buffer };
                        // As many pixels are asked for as are taken, a row of blocks ahead and in order.
                        let skew = columns.start as isize * (1 - down as isize);
                        for (y, rows) in cut(rows, down) {
                            for (x, columns) in cut(columns.clone(), across) {
                                let corner = host.corner + x as isize + y as isize * host.width;
                                host.prefetch(FORMAT, (y + down) as isize * host.width + (x * down) as isize + skew);
                                self.prefetch_block(buffer.block((x + 4 * across) % SIDE, y % SIDE));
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
