//! [`DrawRate::triangle`] for eight triangles at once, in AVX2.

#![allow(clippy::wildcard_imports, reason = "`simd` is a vocabulary")]

use std::arch::x86_64::*;

use super::{COLUMN_BITS, DrawRate, LOG2_PAGE_WIDTH, Page};
use crate::avx2::simd::*;

/// A triangle in each lane.
pub struct Triangles {
    /// The bounds: left and top as a pair, and right and bottom.
    pub near: V,
    pub far: V,
    pub twice_area: V,
}

/// For each mask, a byte for each lane: the last lane of the mask that comes before it, or -1.
static PREVIOUS: [[i8; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        let earlier = (index / 8) as u8 & ((1 << (index % 8)) - 1);
        table[index / 8][index % 8] = 7 - earlier.leading_zeros() as i8;
        index += 1;
    }
    table
};

impl DrawRate {
    /// The cost of the triangles in `drawing`, and which of them can have a pixel.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn triangles(&self, triangles: &Triangles, drawing: u8, open: &mut Page) -> (u64, u8) {
        let Triangles { near, far, twice_area } = *triangles;
        let size = max16(sub16(far, near), zero());
        let (width, height) = (and(size, splat(0xffff)), right32::<16>(size));
        let around = dot16(width, height);
        let wanted = lane_mask(drawing);
        let is_drawn = without(wanted, equal32(min32(around, twice_area), zero()));
        let drawn = signs(is_drawn);
        if drawn == 0 {
            return (u64::from(self.setup * drawing.count_ones()), 0);
        }
        let pixels = min32(right32::<9>(twice_area), around);
        let filling = right32_by(pixels, splat(self.log2_pixels_per_cycle as i32));
        let outline = and(add32(width, height), all_if(self.outlines));
        let steps = add32(max32(filling, right32::<1>(height)), outline);

        let (first, last) = (self.pages(near), self.pages(sub16(far, splat16(1))));
        let previous =
            _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytemuck::cast(PREVIOUS[drawn as usize])));
        let found = pick(last, previous);
        let found = select(greater32(zero(), previous), splat(open.0 as i32), found);
        *open = Page(to_lanes(last)[drawn.ilog2() as usize % 8] as u32);
        let apart = and(sub32(last, first), is_drawn);
        let sides = and(apart, splat((1 << COLUMN_BITS) - 1));
        let downwards = right32::<{ COLUMN_BITS as i32 }>(apart);
        let mut breaks = add32(add32(equal32(first, found), splat(1)), add32(downwards, sides));
        if _mm256_testz_si256(sides, sides) == 0 {
            breaks = max32(breaks, sideways_breaks(height, around, pixels, sides));
        }
        let walking = add32(steps, multiply32(breaks, splat(self.cycles_per_break as i32)));
        let costs = max32(and(walking, is_drawn), and(wanted, splat(self.setup as i32)));
        (sum(costs) as u64, drawn)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn pages(&self, places: V) -> V {
        let column = right32::<{ LOG2_PAGE_WIDTH as i32 }>(and(places, splat(0xffff)));
        let row = right32_by(places, splat(16 + self.log2_page_height as i32));
        or(or(left32::<{ COLUMN_BITS as i32 }>(row), column), splat(self.first_page.0 as i32))
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn sideways_breaks(height: V, around: V, pixels: V, sides: V) -> V {
    let row_pairs = right32::<1>(add32(height, splat(1)));
    let (crossed, around) = (dot16(row_pairs, sides), max32(around, splat(1)));
    let four = |half: usize| {
        let product = _mm256_mul_pd(doubles(crossed, half), doubles(pixels, half));
        _mm256_cvttpd_epi32(_mm256_div_pd(product, doubles(around, half)))
    };
    let crossings = _mm256_set_m128i(four(1), four(0));
    add32(crossings, min32(crossings, row_pairs))
}
