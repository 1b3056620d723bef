//! Local copies that cannot move whole blocks, a run of pixels at a time.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::transfers::COPY_BURST;
use super::{Area, BLOCK_WORDS, BLOCKS, LocalCopy, LocalMemory};

/// Part of a row of a copy, and where its pixels lie in their burst.
struct Run {
    column: u32,
    row: u32,
    pixels: Range<usize>,
}

impl LocalMemory {
    /// [`LocalMemory::copy`]. No two pixels of a run share a place, so their order does not matter.
    pub(super) fn copy_rows(&self, copy: &LocalCopy) {
        let LocalCopy { from, to, .. } = copy;
        let mask = from.buffer.format.mask() & to.buffer.format.mask();
        let mut burst = [0; COPY_BURST as usize];
        for first in (0..to.pixels()).step_by(burst.len()) {
            for run in runs(copy, first) {
                self.visit(from, &run, &mut burst, |word, shift, pixel| {
                    *pixel = word.load(Relaxed) >> shift & mask;
                });
            }
            for run in runs(copy, first) {
                self.visit(to, &run, &mut burst, |word, shift, pixel| {
                    word.store(word.load(Relaxed) & !(mask << shift) | *pixel << shift, Relaxed);
                });
            }
        }
    }

    /// Gives `each` a pixel's word, its lowest bit in that, and its place in the burst.
    #[inline(always)]
    fn visit(
        &self,
        area: &Area,
        run: &Run,
        burst: &mut [u32],
        each: impl Fn(&AtomicU32, u32, &mut u32),
    ) {
        let (layout, (mut x, y)) = (area.buffer.format.layout(), area.at(run.column, run.row));
        let (across, mut rest) = (1 << layout.block_width, &mut burst[run.pixels.clone()]);
        while !rest.is_empty() {
            let words = &self.blocks[area.buffer.block(x, y) as usize % BLOCKS].0;
            let count = rest.len().min((across - (x & (across - 1))) as usize);
            let (part, bits) = (rest.split_at_mut(count), &layout.bits[y as usize % 16]);
            for (pixel, &bit) in part.0.iter_mut().zip(&bits[x as usize % 32..]) {
                each(&words[usize::from(bit) / 32 % BLOCK_WORDS], u32::from(bit) % 32, pixel);
            }
            (x, rest) = ((x + count as u32) % 2048, part.1);
        }
    }
}

/// The runs of the burst that starts with the copy's pixel number `first`.
fn runs(copy: &LocalCopy, first: u32) -> impl Iterator<Item = Run> {
    let LocalCopy { to: Area { width, height, .. }, upwards, leftwards, .. } = *copy;
    let end = (width * height).min(first + COPY_BURST);
    (first / width..=(end - 1) / width).map(move |row| {
        let (start, stop) = (first.max(row * width), end.min((row + 1) * width));
        Run {
            column: if leftwards { (row + 1) * width - stop } else { start - row * width },
            row: if upwards { height - 1 - row } else { row },
            pixels: (start - first) as usize..(stop - first) as usize,
        }
    })
}
