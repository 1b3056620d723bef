//! Transfers, pixel by pixel: the specification.

use std::ops::Range;

use super::{Buffer, LocalMemory};

/// The rectangle of a transfer. Coordinates wrap at 2048.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub buffer: Buffer,
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Area {
    pub fn pixels(&self) -> u32 {
        self.width * self.height
    }

    pub(super) fn at(&self, column: u32, row: u32) -> (u32, u32) {
        ((self.x + column) % 2048, (self.y + row) % 2048)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LocalCopy {
    pub from: Area,
    pub to: Area,
    pub upwards: bool,
    pub leftwards: bool,
}

/// A local copy reads this many pixels before it writes them (measured by ARMSX2).
pub const COPY_BURST: u32 = 128;

/// Pixel `index` of host data with `bits` bits a pixel.
#[inline]
fn host_pixel(bytes: &[u8], index: usize, bits: u32) -> u32 {
    match bits {
        4 => (bytes[index / 2] >> (index % 2 * 4)) as u32,
        8 => bytes[index] as u32,
        16 => u16::from_le_bytes(bytes.as_chunks().0[index]) as u32,
        24 => u32::from_le_bytes([bytes[3 * index], bytes[3 * index + 1], bytes[3 * index + 2], 0]),
        _ => u32::from_le_bytes(bytes.as_chunks().0[index]),
    }
}

impl LocalMemory {
    /// Writes the area's `pixels`, counted in reading order, from `bytes`, which start at `first`.
    pub fn upload(&self, area: &Area, pixels: Range<u32>, first: u32, bytes: &[u8]) {
        if pixels.is_empty() {
            return;
        }
        let (mut column, mut row) = (pixels.start % area.width, pixels.start / area.width);
        for index in pixels {
            let (x, y) = area.at(column, row);
            let pixel = host_pixel(bytes, (index - first) as usize, area.buffer.format.bits());
            self.write(&area.buffer, x, y, pixel, !0);
            column += 1;
            if column == area.width {
                (column, row) = (0, row + 1);
            }
        }
    }

    /// Fills `out` with the area's data from byte `offset` on, and with zeros past its end.
    pub fn download(&self, area: &Area, offset: u32, out: &mut [u8]) {
        let bits = area.buffer.format.bits();
        let mut index = offset * 8 / bits;
        let mut next_pixel = || {
            let inside = index < area.pixels();
            let place = inside.then(|| area.at(index % area.width, index / area.width));
            index += 1;
            place.map_or(0, |(x, y)| self.read(&area.buffer, x, y)) as u64
        };
        let already_sent = offset * 8 % bits;
        let (mut pending, mut count) = (next_pixel() >> already_sent, bits - already_sent);
        for byte in out {
            while count < 8 {
                pending |= next_pixel() << count;
                count += bits;
            }
            *byte = pending as u8;
            (pending, count) = (pending >> 8, count - 8);
        }
    }

    /// Between formats, only the low bits that both have are written.
    pub fn copy(&self, copy: &LocalCopy) {
        let LocalCopy { from, to, upwards, leftwards } = copy;
        let turn = |index: u32, size: u32, back: bool| if back { size - 1 - index } else { index };
        let mut places = (0..to.height).flat_map(|row| {
            let row = turn(row, to.height, *upwards);
            (0..to.width).map(move |column| (turn(column, to.width, *leftwards), row))
        });
        let mut burst = Vec::with_capacity(COPY_BURST as usize);
        for _ in 0..to.pixels().div_ceil(COPY_BURST) {
            burst.extend(places.by_ref().take(COPY_BURST as usize).map(|(column, row)| {
                let (x, y) = from.at(column, row);
                (to.at(column, row), self.read(&from.buffer, x, y))
            }));
            for ((x, y), pixel) in burst.drain(..) {
                self.write(&to.buffer, x, y, pixel, from.buffer.format.mask());
            }
        }
    }
}
