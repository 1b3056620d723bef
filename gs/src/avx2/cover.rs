//! Primitives to quads.

use std::arch::x86_64::*;

use super::blocks::Walk;
use super::chosen::{Chosen, PerSlot, each_slot};
use super::geometry::Geometry;
use super::simd::*;
use super::{ENOUGH_QUADS, Program, QUADS, Quad, Queue, SLOTS, fragments};
use crate::draw::Shape;
use crate::draw::coverage::{Edge, each_outline_pixel};
use crate::render::{Band, Covered};

/// Up to this many quads around a triangle are each tested; beyond it, rows are solved for.
const FEW_QUADS: usize = 24;

/// For each width in quads, the x and y of successive quads from the first.
static QUAD_OFFSETS: [[i32; FEW_QUADS]; 32] = {
    let (mut offsets, mut index) = ([[0; FEW_QUADS]; 32], FEW_QUADS);
    while index < 32 * FEW_QUADS {
        let (across, quad) = (index / FEW_QUADS, index % FEW_QUADS);
        offsets[across][quad] = (4 * (quad % across) + ((2 * (quad / across)) << 16)) as i32;
        index += 1;
    }
    offsets
};

/// The triangles that have few quads around them and lie inside the scissor.
#[derive(bytemuck::Zeroable)]
pub(super) struct SmallTriangles {
    /// The first of those quads as x and y, and how many there are across and in all.
    first_quad: PerSlot<i32>,
    across: PerSlot<i32>,
    quads: PerSlot<i32>,
    /// Each edge's `a` and `b` as a pair, and its value at the first quad.
    slopes: [PerSlot<i32>; 3],
    constants: [PerSlot<i32>; 3],
}

impl SmallTriangles {
    /// Returns a bit for each slot that is one.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn find(&mut self, program: &Program<'_>, geometry: &Geometry, chosen: &Chosen<'_>) -> u32 {
        let (state, mut small) = (program.state, 0);
        if geometry.irregular == !0
            || state.antialiased()
            || program.aliased
            || state.settings.scanmsk >= 2
        {
            return 0;
        }
        let scissor = state.scissor();
        for group in chosen.groups() {
            let (near, far) = (geometry.near.get(group), geometry.far.get(group));
            let first = and(near, splat(!0x1_0003));
            let size = sub16(add16(far, splat(0x1_0003)), first);
            let across = right32::<2>(and(size, splat(0xffff)));
            let quads = dot16(across, right32::<17>(size));
            self.first_quad.set(group, first);
            self.across.set(group, across);
            self.quads.set(group, quads);
            for (edge, side) in geometry.sides(group, first).iter().enumerate() {
                self.slopes[edge].set(group, blend16::<0xaa>(side.a, left32::<16>(side.b)));
                self.constants[edge].set(group, side.c);
            }
            // Bounds that touch the scissor may have been cut by it.
            let cut = or(
                equal16(near, splat(scissor.left | scissor.top << 16)),
                equal16(far, splat(scissor.right | scissor.bottom << 16)),
            );
            let few = greater32(splat(FEW_QUADS as i32 + 1), quads);
            small |= u32::from(signs(and(equal32(cut, zero()), few))) << (8 * group);
        }
        small & !geometry.irregular
    }
}

/// The primitive being covered.
#[derive(Clone, Copy)]
pub(super) struct Current<'a> {
    pub program: &'a Program<'a>,
    pub chosen: &'a Chosen<'a>,
    pub slot: usize,
    /// Its Z, if that is tested block by block.
    pub walk: Option<&'a Walk>,
}

impl Queue {
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn cover(&mut self, program: &Program<'_>, band: &Band, covered: &mut Covered) {
        let (mut chosen, may_list) = (Chosen::new(program.primitives), fragments::applies(program));
        while chosen.advance(band) {
            self.geometry.measure(program, &chosen);
            let listed =
                if may_list { self.draw_as_fragments(program, &chosen, band) } else { None };
            let (has_pixels, pixels) = listed.unwrap_or_else(|| {
                self.finish_fragments(program);
                if band.is_whole() {
                    self.draw_as_quads::<false>(program, band, &chosen)
                } else {
                    self.draw_as_quads::<true>(program, band, &chosen)
                }
            });
            covered.pixels += pixels;
            if band.is_whole() {
                let first = usize::from(chosen.indices[0]);
                covered.primitives[first / 64] |= u64::from(has_pixels) << (first % 64);
            } else {
                each_slot(has_pixels).for_each(|slot| covered.mark(chosen.indices[slot].into()));
            }
        }
    }

    /// Returns a bit for each slot that has a pixel, and the number of pixels.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn draw_as_quads<const BANDED: bool>(
        &mut self,
        program: &Program<'_>,
        band: &Band,
        chosen: &Chosen<'_>,
    ) -> (u32, u64) {
        let small = self.small.find(program, &self.geometry, chosen);
        (self.with_depth, self.with_planes) = (0, 0);
        let (mut has_pixels, mut total) = (0, 0);
        for slot in 0..chosen.count.min(SLOTS) {
            if self.quad_count >= ENOUGH_QUADS {
                self.flush(program, chosen);
            }
            let pixels = if small >> slot & 1 == 0 {
                self.cover_any(Current { program, chosen, slot, walk: None }, band)
            } else if BANDED {
                let parts = band.parts(chosen.get(slot).bounds());
                parts
                    .map(|part| self.cover_small_triangle(slot, Some((part.top & !1, part.bottom))))
                    .sum()
            } else {
                self.cover_small_triangle(slot, None)
            };
            self.queued |= ((pixels != 0) as u32) << slot;
            has_pixels |= ((pixels != 0) as u32) << slot;
            total += pixels as u64;
            if program.own_target {
                self.flush(program, chosen);
                self.held.release(program);
            }
        }
        self.flush(program, chosen);
        (has_pixels, total)
    }

    /// Queues those of four quads that have a pixel, and counts the pixels. `covered` has a byte
    /// for each lane of each.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn push_four(&mut self, quads: V, covered: V) -> u32 {
        let bits = _mm256_movemask_epi8(covered);
        let masks = left64::<32>(_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bits)));
        let kept = signs(_mm256_cmpgt_epi64(masks, zero()));
        let quads: [u64; 4] = bytemuck::cast(compress(or(quads, masks), kept));
        let at = self.quad_count.min(QUADS - 4);
        self.quads[at..at + 4].copy_from_slice(bytemuck::cast_slice(&quads));
        self.quad_count = at.wrapping_add(kept.count_ones() as usize / 2);
        bits.count_ones()
    }

    /// Tests every quad around the triangle that starts in `rows`, eight at a time. The triangle is
    /// small, so its edges' values there fit 16 bits.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn cover_small_triangle(&mut self, slot: usize, rows: Option<(i32, i32)>) -> u32 {
        let small = &self.small;
        let edge = |edge: usize| {
            let slopes = splat(small.slopes[edge].0[slot]);
            let [left, right] = [[0, 1, 1 << 16, 1 << 16 | 1], [2, 3, 1 << 16 | 2, 1 << 16 | 3]];
            let half = |places: [i32; 4]| dot16(slopes, bytemuck::cast([places; 2]));
            (slopes, splat(small.constants[edge].0[slot]), pack32(half(left), half(right)))
        };
        let edges = [edge(0), edge(1), edge(2)];
        let first = splat(small.first_quad.0[slot]);
        let slot_bits = splat((Quad::new(0, 0, slot).bits() >> 32) as i32);
        let offsets = QUAD_OFFSETS[small.across.0[slot] as usize % 32].as_chunks::<8>().0;
        let mut pixels = 0u32;
        for &offsets in offsets.iter().take((small.quads.0[slot] as usize).div_ceil(8)) {
            let (offsets, places) = (lanes(offsets), add32(lanes(offsets), first));
            let at_quads = |edge: usize| add32(dot16(offsets, edges[edge].0), edges[edge].1);
            let mut values = [at_quads(0), at_quads(1), at_quads(2)];
            if let Some((top, bottom)) = rows {
                let y = right32::<16>(places);
                let wanted = without(greater32(splat(bottom), y), greater32(splat(top), y));
                values[0] = select(wanted, values[0], splat(-0x4000));
            }
            // The lanes of quad `index`, and of the one four on.
            let outside = |index: u8| {
                let pick = splat16(i16::from_le_bytes([4 * index, 4 * index + 1]));
                let side = |edge: usize| add16(shuffle8(values[edge], pick), edges[edge].2);
                or(or(side(0), side(1)), side(2))
            };
            let covered = |index: u8| {
                xor(_mm256_packs_epi16(outside(index), outside(index + 1)), all_if(true))
            };
            let upper = self.push_four(zip32_low(places, slot_bits), covered(0));
            let lower = self.push_four(zip32_high(places, slot_bits), covered(2));
            pixels = pixels.wrapping_add(upper).wrapping_add(lower);
        }
        pixels
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn cover_any(&mut self, current: Current<'_>, band: &Band) -> u32 {
        let (state, primitive) = (current.program.state, &current.chosen.get(current.slot));
        let Current { program, chosen, slot, .. } = current;
        let is_plain = !(program.aliased || state.antialiased())
            && matches!(state.shape, Shape::Triangle | Shape::Sprite);
        let mut walk = None;
        if is_plain && program.effects.uses_z() {
            walk = Walk::new(program, primitive, self.depth_plane(program, chosen, slot));
        }
        if walk.is_some() {
            self.test_queued(program, chosen);
            // It will have no untested quad.
            self.with_depth |= 1 << slot;
        }
        let (current, mut pixels) = (Current { walk: walk.as_ref(), ..current }, 0);
        for part in band.parts(primitive.bounds()).filter(|_| state.shape != Shape::Line) {
            pixels += if state.shape == Shape::Triangle {
                self.cover_triangle(current, &Edge::of_triangle(state.corners(primitive)), part)
            } else {
                self.cover_rectangle(current, part)
            };
        }
        if state.shape == Shape::Line || state.antialiased() {
            pixels += self.cover_outline(current, band);
        }
        pixels
    }

    /// Draws the queue in the middle of a primitive.
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn make_room(&mut self, current: Current<'_>) {
        self.queued |= u32::from(current.walk.is_none()) << current.slot;
        self.flush(current.program, current.chosen);
    }

    /// Each pixel of a line or an AA1 edge is a quad of its own.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn cover_outline(&mut self, current: Current<'_>, band: &Band) -> u32 {
        let mut pixels = 0;
        each_outline_pixel(current.program.state, &current.chosen.get(current.slot), |pixel| {
            if band.owns(pixel.y) && current.program.state.draws_row(pixel.y) {
                if self.quad_count >= ENOUGH_QUADS {
                    self.make_room(current);
                }
                self.quads[self.quad_count] = Quad {
                    mask: 1 << (pixel.x & 1 | (pixel.y & 1) << 1 | (pixel.x & 2) << 1),
                    edge: pixel.coverage.map_or(0, |coverage| u16::from(coverage) + 1),
                    ..Quad::new(pixel.x & !3, pixel.y & !1, current.slot)
                };
                self.quad_count += 1;
                pixels += 1;
            }
        });
        pixels
    }
}
