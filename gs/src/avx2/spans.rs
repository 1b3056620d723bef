//! Large triangles and sprites to quads.
//!
//! They are walked in blocks of 8x8 pixels, which are consecutive in memory. Walking whole rows
//! would take one cache line from each block, at a stride that no processor predicts.
//! Two pixels that share a word have the same place in their blocks, so they keep their order.

use std::arch::x86_64::*;
use std::iter::StepBy;
use std::ops::Range;

use super::blocks::Walk;
use super::cover::Current;
use super::depth::ZBuffer;
use super::simd::*;
use super::{ENOUGH_QUADS, Program, Quad, Queue};
use crate::draw::coverage::Edge;
use crate::memory::Rect;

/// The rows of blocks in the tallest primitive.
pub const BLOCK_ROWS: usize = 2048 / 8;

/// For each of eight rows, the first column and the one after the last, 16 bits each.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Spans {
    starts: __m128i,
    ends: __m128i,
}

/// For each lane of the upper four quads of a block, its column and its row.
const PLACES: [[u8; 32]; 2] = {
    let (mut places, mut lane) = ([[0; 32]; 2], 0);
    while lane < 32 {
        places[0][lane] = (lane & 1 | lane >> 1 & 6) as u8;
        places[1][lane] = (lane >> 1 & 1 | lane >> 3 & 2) as u8;
        lane += 1;
    }
    places
};

impl Spans {
    /// The left side of each block that they reach.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn blocks(self) -> StepBy<Range<i32>> {
        let least = |values: __m128i| _mm_cvtsi128_si32(_mm_minpos_epu16(values)) & 0xffff;
        let right = 0xffff - least(_mm_xor_si128(self.ends, _mm_set1_epi16(-1)));
        (least(self.starts) & !7..right).step_by(8)
    }

    /// For the upper and the lower half of the block at `x`, a byte for each lane of its quads.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn cover(self, x: i32) -> [V; 2] {
        let [columns, rows]: [V; 2] = bytemuck::cast(PLACES);
        // Eight starts and eight ends, from the block's left, a byte each.
        let from_left = |sides| sub16(_mm256_broadcastsi128_si256(sides), splat16(x as i16));
        let limits = _mm256_packs_epi16(from_left(self.starts), from_left(self.ends));
        let beyond = |first: i8| {
            let limit = shuffle8(limits, _mm256_add_epi8(rows, _mm256_set1_epi8(first)));
            _mm256_cmpgt_epi8(limit, columns)
        };
        [without(beyond(8), beyond(0)), without(beyond(12), beyond(4))]
    }
}

impl Queue {
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn cover_triangle(
        &mut self,
        current: Current<'_>,
        edges: &[Edge; 3],
        bounds: Rect,
    ) -> u32 {
        let number = |value: i32| _mm256_set1_pd(value as f64);
        // Adding a half keeps every quotient clear of the integers, so a reciprocal is exact enough.
        // A level edge has an infinite one, and acts as a left edge.
        let solver = |edge: &Edge| {
            let constant = _mm256_set1_pd(edge.c as f64 + 0.5);
            let reciprocal = _mm256_set1_pd(1.0 / edge.a.abs() as f64);
            (number(edge.b), constant, reciprocal, _mm256_castsi256_pd(all_if(edge.a < 0)))
        };
        let solvers = [solver(&edges[0]), solver(&edges[1]), solver(&edges[2])];
        let (left, right) = (number(bounds.left), number(bounds.right));
        let four_rows = |y: i32| {
            let rows = _mm256_add_pd(number(y), _mm256_setr_pd(0.0, 1.0, 2.0, 3.0));
            let (mut start, mut end) = (left, right);
            for (slope, constant, reciprocal, is_right) in solvers {
                let at_zero = _mm256_add_pd(_mm256_mul_pd(slope, rows), constant);
                let quotient = _mm256_floor_pd(_mm256_mul_pd(at_zero, reciprocal));
                let (first, past) =
                    (_mm256_sub_pd(number(0), quotient), _mm256_add_pd(quotient, number(1)));
                start = _mm256_max_pd(start, _mm256_blendv_pd(first, left, is_right));
                end = _mm256_min_pd(end, _mm256_blendv_pd(right, past, is_right));
            }
            (
                _mm256_cvttpd_epi32(_mm256_min_pd(start, right)),
                _mm256_cvttpd_epi32(_mm256_max_pd(end, left)),
            )
        };
        self.cover_spans(current, bounds, |y| {
            let (upper, lower) = (four_rows(y), four_rows(y + 4));
            Spans {
                starts: _mm_packs_epi32(upper.0, lower.0),
                ends: _mm_packs_epi32(upper.1, lower.1),
            }
        })
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn cover_rectangle(&mut self, current: Current<'_>, bounds: Rect) -> u32 {
        let (starts, ends) =
            (_mm_set1_epi16(bounds.left as i16), _mm_set1_epi16(bounds.right as i16));
        self.cover_spans(current, bounds, |_| Spans { starts, ends })
    }

    /// `spans_at` gives the eight rows from a multiple of eight.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn cover_spans(
        &mut self,
        current: Current<'_>,
        bounds: Rect,
        spans_at: impl Fn(i32) -> Spans,
    ) -> u32 {
        let (program, state) = (current.program, current.program.state);
        let [even, odd] = [0, 1].map(|y| _mm_set1_epi16(-(state.draws_row(y) as i16)));
        let unmasked = _mm_unpacklo_epi16(even, odd);
        let top = bounds.top & !7;
        let count = ((bounds.bottom - top) as usize).div_ceil(8).min(BLOCK_ROWS);
        // In a loop of their own, the long waits for the rows' quotients overlap.
        for (row, y) in self.rows[..count].iter_mut().zip((top..).step_by(8)) {
            let Spans { starts, ends } = spans_at(y);
            let rows =
                _mm_add_epi16(_mm_set1_epi16(y as i16), _mm_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7));
            let before = |limit: i32| _mm_cmpgt_epi16(_mm_set1_epi16(limit as i16), rows);
            let wanted = _mm_and_si128(
                _mm_andnot_si128(before(bounds.top), before(bounds.bottom)),
                unmasked,
            );
            let drawn = _mm_and_si128(wanted, _mm_cmpgt_epi16(ends, starts));
            let starts = _mm_blendv_epi8(_mm_set1_epi16(4096), starts, drawn);
            *row = Spans { starts, ends: _mm_and_si128(ends, drawn) };
        }
        let Some(walk) = current.walk else { return self.cover_blocks(current, top, count) };
        match (program.writes_z_early(), program.zbuffer.is_narrow()) {
            (false, false) => self.test_blocks::<false, false>(current, walk, top, count),
            (false, true) => self.test_blocks::<false, true>(current, walk, top, count),
            (true, false) => self.test_blocks::<true, false>(current, walk, top, count),
            (true, true) => self.test_blocks::<true, true>(current, walk, top, count),
        }
    }

    /// Queues the quads of the first `count` of `rows`, which start at row `top`.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn cover_blocks(&mut self, current: Current<'_>, top: i32, count: usize) -> u32 {
        let program = current.program;
        let first_used = if program.effects.uses_z() { program.zbuffer } else { program.frame };
        let mut pixels = 0u32;
        for row in 0..count {
            let (spans, y) = (self.rows[row % BLOCK_ROWS], top + 8 * row as i32);
            for x in spans.blocks() {
                if self.quad_count >= ENOUGH_QUADS {
                    self.make_room(current);
                }
                first_used.words(program.memory, x, y).prefetch_block();
                for (half, covered) in [0, 4].into_iter().zip(spans.cover(x)) {
                    let first = splat64(Quad::new(x, y | half, current.slot).bits() as i64);
                    let quads = add64(first, _mm256_setr_epi64x(0, 4, 2 << 16, 2 << 16 | 4));
                    pixels = pixels.wrapping_add(self.push_four(quads, covered));
                }
            }
        }
        pixels
    }

    /// As [`Self::cover_blocks`], with the depth test.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn test_blocks<const WRITES: bool, const NARROW: bool>(
        &mut self,
        current: Current<'_>,
        walk: &Walk,
        top: i32,
        count: usize,
    ) -> u32 {
        let Program { memory, frame, zbuffer: surface, .. } = *current.program;
        let (zbuffer, mut pixels) = (ZBuffer::of(&surface), 0u32);
        for row in 0..count {
            let (spans, y) = (self.rows[row % BLOCK_ROWS], top + 8 * row as i32);
            let below = if row + 1 < count { y + 8 } else { y };
            for x in spans.blocks() {
                if self.quad_count >= ENOUGH_QUADS {
                    self.note_tested(current.slot);
                    self.make_room(current);
                }
                surface.words(memory, x, below).prefetch_block();
                frame.words(memory, x, y).prefetch_block();
                let [upper, lower] = spans.cover(x);
                let covered = u64::from(_mm256_movemask_epi8(upper) as u32)
                    | u64::from(_mm256_movemask_epi8(lower) as u32) << 32;
                let (first, block) = (Quad::new(x, y, current.slot), surface.words(memory, x, y));
                self.test_block::<WRITES, NARROW>(walk, &zbuffer, (first, block), covered);
                pixels = pixels.wrapping_add(covered.count_ones());
            }
        }
        self.note_tested(current.slot);
        pixels
    }

    #[inline(always)]
    fn note_tested(&mut self, slot: usize) {
        self.live |= u32::from(self.quad_count != self.tested) << slot;
        self.tested = self.quad_count;
    }
}
