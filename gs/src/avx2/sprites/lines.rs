//! Rows of a texture, as a strip of a sprite sees them.

use std::arch::x86_64::*;

use super::super::CHUNK;
use super::super::gather::{gather, gather_pairs};
use super::super::sample::{Samplers, Taps, mix_pairs};
use super::super::simd::*;
use super::stored::StoredLevel;
use crate::draw::texture::Texture;
use crate::render::Source;

/// Four pixels in each vector, with 16 bits a channel.
type Line = [V; CHUNK];

/// Where a sprite's texels are.
pub enum Reader<'a> {
    Decoded { texels: *const u32, stride: usize, adjacent: bool },
    Stored(StoredLevel<'a>),
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(
        memory: Memory<'a>,
        texture: &'a Texture,
        samplers: &Samplers<'a>,
        index: u8,
    ) -> Self {
        if let Source::Undecoded(source) = samplers.source {
            let buffer = &texture.levels[usize::from(index)].buffer;
            return Self::Stored(StoredLevel {
                memory,
                buffer,
                palette: &source.palette,
                texa: texture.texa,
            });
        }
        let level = samplers.level(index);
        Self::Decoded {
            texels: level.texels,
            stride: level.steps as usize >> 16,
            adjacent: level.adjacent,
        }
    }
}

/// How a strip's columns take their texels.
#[derive(Clone, Copy, PartialEq, Eq, bytemuck::Zeroable)]
#[repr(u8)]
enum Filter {
    /// One each, and each eight columns take eight that follow each other.
    Copy = 0,
    Nearest,
    Linear,
}

#[derive(bytemuck::Zeroable)]
pub struct Lines {
    /// For each column: where its left and right texels are in a row.
    left: [[i32; 8]; CHUNK / 2],
    right: [[i32; 8]; CHUNK / 2],
    weights: [V; CHUNK],
    /// The left and the right texels of a row that is read from local memory.
    fetched: [[V; CHUNK / 2]; 2],
    eights: usize,
    filter: Filter,
    /// Two rows of pixels use at most four.
    kept: [Line; 4],
    /// The row of the texture that each holds.
    rows: [u16; 4],
}

impl Lines {
    /// Starts a strip, whose columns are the lower halves of `taps`.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn start(&mut self, reader: &Reader<'_>, taps: &[Taps]) {
        let column = |pairs: V| and(pairs, splat(0xffff));
        let place = |pairs: V| match reader {
            Reader::Decoded { .. } => to_lanes(column(pairs)),
            Reader::Stored(level) => to_lanes(level.columns(column(pairs))),
        };
        let (mut fractions, mut gaps) = (zero(), zero());
        for (taps, left) in taps.iter().zip(&mut self.left) {
            let from_first = sub32(taps.first, pick(taps.first, zero()));
            gaps = or(gaps, xor(from_first, lanes([0, 1, 2, 3, 4, 5, 6, 7])));
            fractions = or(fractions, taps.fraction);
            *left = place(taps.first);
        }
        let is_none = |pairs: V| _mm256_testz_si256(pairs, splat(0xffff)) != 0;
        self.filter = match (is_none(fractions), is_none(gaps)) {
            (true, true) => Filter::Copy,
            (true, false) => Filter::Nearest,
            (false, _) => Filter::Linear,
        };
        (self.eights, self.rows) = (taps.len(), [u16::MAX; 4]);
        if self.filter != Filter::Linear {
            return;
        }
        for ((taps, right), weights) in
            taps.iter().zip(&mut self.right).zip(self.weights.as_chunks_mut::<2>().0)
        {
            *right = place(taps.second);
            let both = add16(multiply16(column(taps.fraction), splat(255)), splat(16));
            let twice = or(both, left32::<16>(both));
            *weights = [
                pick(twice, lanes([0, 0, 1, 1, 2, 2, 3, 3])),
                pick(twice, lanes([4, 4, 5, 5, 6, 6, 7, 7])),
            ];
        }
    }

    /// The lines of `rows`, which are wrapped rows of the reader's level.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn get<const N: usize>(&mut self, reader: &Reader<'_>, rows: [u16; N]) -> [&Line; N] {
        let holding = |held: [u16; 4], row: u16| {
            let same = _mm_cmpeq_epi16(
                _mm_cvtsi64_si128(bytemuck::cast(held)),
                _mm_set1_epi16(row as i16),
            );
            _mm_movemask_epi8(same) as u32 & 0x55
        };
        let mut needed = 0;
        for row in rows {
            needed |= holding(self.rows, row);
        }
        let (mut held, mut found) = (self.rows, [0; N]);
        for (found, row) in found.iter_mut().zip(rows) {
            let line = holding(held, row);
            *found =
                if line == 0 { !needed & 0x55 } else { line }.trailing_zeros() as usize / 2 % 4;
            if line == 0 {
                let bits = 16 * *found;
                held = bytemuck::cast(
                    bytemuck::cast::<_, u64>(held) & !(0xffff << bits) | u64::from(row) << bits,
                );
                needed |= 1 << (2 * *found);
                self.read(reader, row, *found);
            }
        }
        self.rows = held;
        self.choose(found)
    }

    #[inline(always)]
    fn choose<const N: usize>(&self, lines: [usize; N]) -> [&Line; N] {
        lines.map(|line| &self.kept[line % 4])
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn read(&mut self, reader: &Reader<'_>, row: u16, line: usize) {
        match *reader {
            Reader::Stored(ref level) => {
                self.fill_from_memory(line, level, level.row(row.into()));
            }
            Reader::Decoded { texels, stride, adjacent } => {
                let row = texels.wrapping_add(usize::from(row) * stride);
                // SAFETY: the row and the columns are wrapped for this level, and rows have a spare texel.
                unsafe {
                    match self.filter {
                        Filter::Copy => self.fill(line, |lines, _, index| {
                            row.add(lines.left[index][0] as usize).cast::<V>().read_unaligned()
                        }),
                        Filter::Linear if adjacent => self.fill_from_pairs(line, row),
                        _ => self.fill(line, |lines, side, index| {
                            gather(row, &[&lines.left, &lines.right][side][index])
                        }),
                    }
                }
            }
        }
    }

    /// Each step has a loop of its own, so that the loads of one eight overlap those of the next.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn fill_from_memory(&mut self, line: usize, level: &StoredLevel<'_>, row: i32) {
        let sides = if self.filter == Filter::Linear { 2 } else { 1 };
        for (columns, texels) in
            [&self.left, &self.right].into_iter().zip(&mut self.fetched).take(sides)
        {
            level.fetch(&columns[..self.eights], row, &mut texels[..self.eights]);
        }
        self.fill(line, |lines, side, index| lines.fetched[side][index]);
    }

    /// `texels` gives those of one row: the left or the right ones of some eight columns.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn fill(&mut self, line: usize, texels: impl Fn(&Self, usize, usize) -> V) {
        for index in 0..self.eights.min(CHUNK / 2) {
            let left = texels(self, 0, index);
            self.kept[line].as_chunks_mut().0[index] = if self.filter == Filter::Linear {
                let right = texels(self, 1, index);
                let (low, high) = (zip32_low(left, right), zip32_high(left, right));
                [
                    mix_pairs(pick_halves::<0x20>(low, high), self.weights[2 * index]),
                    mix_pairs(pick_halves::<0x31>(low, high), self.weights[2 * index + 1]),
                ]
            } else {
                let (first, second) =
                    (_mm256_castsi256_si128(left), _mm256_extracti128_si256::<1>(left));
                [_mm256_cvtepu8_epi16(first), _mm256_cvtepu8_epi16(second)]
            };
        }
    }

    /// # Safety
    /// Each left texel, and the one after it, must lie inside `row`.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn fill_from_pairs(&mut self, line: usize, row: *const u32) {
        let fours = self.left.as_flattened().as_chunks::<4>().0.iter().zip(&self.weights);
        for (out, (&columns, &weights)) in
            self.kept[line].iter_mut().zip(fours).take(2 * self.eights)
        {
            // SAFETY: the caller's promise.
            *out = mix_pairs(unsafe { gather_pairs(row, columns) }, weights);
        }
    }
}
