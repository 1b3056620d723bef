//! What depends only on a triangle's corners and Z, for eight triangles at once: its edges, anchor,
//! reciprocals and Z gradients. A lane is a triangle here, not a pixel.

use std::arch::x86_64::*;

use super::simd::*;
use super::{Chosen, Program, SLOTS};
use crate::draw::Shape;
use crate::draw::depth::STEEPEST;
use crate::draw::planes::{BIN_BITS, block_width};

/// Up to this many quads around a triangle are each tested; beyond it, rows are solved for.
pub const FEW_QUADS: usize = 24;

/// Corners within this many sixteenths of the first keep all of the arithmetic here in 32 bits.
const NEAR: i32 = 1 << 13;

/// A value for each slot.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct PerSlot<T>(pub [T; SLOTS]);

impl<T: Copy + Default> Default for PerSlot<T> {
    fn default() -> Self {
        Self([T::default(); SLOTS])
    }
}

impl<T: bytemuck::Pod> PerSlot<T> {
    /// Stores vector number `index`.
    #[inline(always)]
    fn set(&mut self, index: usize, values: V) {
        let vectors: &mut [V] = bytemuck::cast_slice_mut(&mut self.0);
        vectors[index % vectors.len()] = values;
    }
}

#[derive(Default)]
pub struct Geometry {
    /// A bit for each slot of which nothing here holds: it is a large triangle, or no triangle.
    pub irregular: u32,
    /// A bit for each triangle that has few quads around it and lies inside the scissor.
    pub small: u32,
    /// The first of those quads as x and y, and how many there are across and in all.
    pub first_quad: PerSlot<i32>,
    pub across: PerSlot<i32>,
    pub quads: PerSlot<i32>,
    /// Each edge's `a` and `b` as a pair, and its value at the first quad.
    pub slopes: [PerSlot<i32>; 3],
    pub constants: [PerSlot<i32>; 3],
    /// What the rises to the second and third corners weigh in the x gradient, then the y gradient.
    pub weights: [PerSlot<i32>; 4],
    pub coarse: PerSlot<i32>,
    pub fine: PerSlot<i32>,
    pub shift: PerSlot<i32>,
    pub anchor_vertex: PerSlot<i32>,
    pub anchor_x: PerSlot<i32>,
    pub anchor_y: PerSlot<i32>,
    pub column: PerSlot<i32>,
    pub block_start: PerSlot<i32>,
    /// -1 for an anchor at the bottom, else 0.
    pub at_bottom: PerSlot<i32>,
    /// For a sixteenth of a pixel, along x and y.
    pub z_steps: [PerSlot<i64>; 2],
}

/// An x and a y, in sixteenths.
type Corner = (V, V);

impl Geometry {
    /// Fills in a slot for each of the `chosen` primitives.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn measure(&mut self, program: &Program<'_>, chosen: &Chosen<'_>, count: usize) {
        (self.irregular, self.small) = (!0, 0);
        if program.state.shape != Shape::Triangle {
            return;
        }
        let offset = program.state.context.xyoffset;
        for (group, eight) in chosen.as_chunks::<8>().0.iter().enumerate().take(count.div_ceil(8)) {
            let vertex = |index: usize| {
                let (xy, z) = gather64(|lane| eight[lane].vertices[index].xyz);
                let x = sub32(and(xy, splat(0xffff)), splat(offset.ofx() as i32));
                ((x, sub32(right32::<16>(xy), splat(offset.ofy() as i32))), z)
            };
            let [(a, za), (b, zb), (c, zc)] = [vertex(0), vertex(1), vertex(2)];
            let (b, c) = ((sub32(b.0, a.0), sub32(b.1, a.1)), (sub32(c.0, a.0), sub32(c.1, a.1)));
            let reach = or(or(abs32(b.0), abs32(b.1)), or(abs32(c.0), abs32(c.1)));
            let regular = greater32(splat(NEAR), reach);
            let area = sub32(multiply32(b.0, c.1), multiply32(c.0, b.1));
            let weights = [c.1, sub32(zero(), b.1), sub32(zero(), c.0), b.0];
            for (stored, weight) in self.weights.iter_mut().zip(weights) {
                stored.set(group, with_sign32(weight, area));
            }
            let bounds = gather64(|lane| eight[lane].packed_bounds());
            let small = and(regular, self.edges(group, program, [a, b, c], area, bounds));
            self.small |= (signs(small) as u32) << (8 * group);
            self.irregular ^= (signs(regular) as u32) << (8 * group);
            self.anchor(group, block_width(program.state), [a, b, c], area);
            self.reciprocals(group, abs32(area));
            if program.effects.uses_z() {
                self.z_steps(group, [za, zb, zc], weights, area);
            }
        }
    }

    /// The second and third corners are relative to the first. Returns which triangles are small.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn edges(
        &mut self,
        group: usize,
        program: &Program<'_>,
        [a, b, c]: [Corner; 3],
        area: V,
        (near, far): (V, V),
    ) -> V {
        let first = and(near, splat(!0x1_0003));
        let size = sub16(add16(far, splat(0x1_0003)), first);
        let across = right32::<2>(and(size, splat(0xffff)));
        let quads = dot16(across, right32::<17>(size));
        self.first_quad.set(group, first);
        self.across.set(group, across);
        self.quads.set(group, quads);

        let start = (
            sub32(left32::<4>(and(first, splat(0xffff))), a.0),
            sub32(left32::<4>(right32::<16>(first)), a.1),
        );
        let origin = (zero(), zero());
        for (edge, (from, to)) in [(origin, b), (b, c), (c, origin)].into_iter().enumerate() {
            let (a, b) =
                (with_sign32(sub32(from.1, to.1), area), with_sign32(sub32(to.0, from.0), area));
            let kept = greater32(add32(a, a), greater32(b, zero()));
            let value =
                add32(multiply32(a, sub32(start.0, from.0)), multiply32(b, sub32(start.1, from.1)));
            self.slopes[edge].set(group, blend16::<0xaa>(a, left32::<16>(b)));
            self.constants[edge]
                .set(group, signed_right32::<4>(sub32(add32(value, splat(-1)), kept)));
        }

        // Bounds that touch the scissor may have been cut by it.
        let scissor = program.state.scissor();
        let cut = or(
            equal16(near, splat(scissor.left | scissor.top << 16)),
            equal16(far, splat(scissor.right | scissor.bottom << 16)),
        );
        let whole = and(equal32(cut, zero()), all_if(program.state.settings.scanmsk < 2));
        and(whole, greater32(splat(FEW_QUADS as i32 + 1), quads))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn anchor(&mut self, group: usize, block_width: i32, [a, b, c]: [Corner; 3], area: V) {
        // A key holds y, x and the vertex's number, so that the least is the top one.
        let low = [add32(left32::<2>(b.0), splat(1)), add32(left32::<2>(c.0), splat(2))];
        let high = [left32::<17>(b.1), left32::<17>(c.1)];
        let top = min32(min32(add32(low[0], high[0]), add32(low[1], high[1])), zero());
        let bottom = min32(min32(sub32(low[0], high[0]), sub32(low[1], high[1])), zero());
        let x_of = |key: V| signed_right32::<17>(left32::<15>(key));
        let y_of = |key: V| signed_right32::<17>(add32(key, splat(1 << 16)));
        let turn = sub32(and(bottom, splat(3)), and(top, splat(3)));
        let follows = or(equal32(turn, splat(1)), equal32(turn, splat(-2)));
        let leftwards = xor(signed_right32::<31>(area), follows);
        let lean = with_sign32(sub32(x_of(bottom), x_of(top)), or(leftwards, splat(1)));
        let at_bottom = signed_right32::<31>(lean);
        let key = select(at_bottom, bottom, top);
        let x = add32(a.0, x_of(key));
        let ceiling = signed_right32::<4>(add32(x, splat(15)));
        let start =
            select(leftwards, or(add32(ceiling, splat(-1)), splat(1)), and(ceiling, splat(!1)));
        self.anchor_vertex.set(group, and(key, splat(3)));
        self.anchor_x.set(group, x);
        self.anchor_y.set(group, add32(a.1, with_sign32(y_of(key), or(at_bottom, splat(1)))));
        self.column.set(group, add32(start, select(leftwards, splat(-2), splat(2))));
        self.block_start.set(group, add32(start, and(leftwards, splat(1 - block_width))));
        self.at_bottom.set(group, at_bottom);
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn reciprocals(&mut self, group: usize, area: V) {
        let (one, bits) =
            (_mm256_set1_pd(1.0), |bits: u64| _mm256_castsi256_pd(splat64(bits as i64)));
        let four = |area: __m256d| {
            let scaled = _mm256_or_pd(_mm256_and_pd(area, bits((1 << 52) - 1)), one);
            let middle = _mm256_or_pd(
                _mm256_and_pd(scaled, bits(!0 << (52 - BIN_BITS))),
                bits(1 << (51 - BIN_BITS)),
            );
            let seed = _mm256_div_pd(one, middle);
            let step = _mm256_mul_pd(
                seed,
                _mm256_sub_pd(_mm256_set1_pd(2.0), _mm256_mul_pd(scaled, seed)),
            );
            let fine = _mm256_blendv_pd(step, one, _mm256_cmp_pd::<_CMP_EQ_OQ>(scaled, one));
            let exponent = _mm256_castsi256_pd(or(
                right64::<52>(_mm256_castpd_si256(area)),
                splat64(0x433 << 52),
            ));
            [
                _mm256_cvttpd_epi32(_mm256_div_pd(_mm256_set1_pd(256.0), scaled)),
                _mm256_cvttpd_epi32(_mm256_mul_pd(fine, _mm256_set1_pd((1 << 25) as f64))),
                _mm256_cvttpd_epi32(_mm256_sub_pd(exponent, bits(0x433 << 52 | (1023 - 11)))),
            ]
        };
        let (low, high) = (four(doubles(area, 0)), four(doubles(area, 1)));
        self.coarse.set(group, left32::<17>(_mm256_set_m128i(high[0], low[0])));
        self.fine.set(group, _mm256_set_m128i(high[1], low[1]));
        self.shift.set(group, _mm256_set_m128i(high[2], low[2]));
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn z_steps(&mut self, group: usize, z: [V; 3], weights: [V; 4], area: V) {
        // Adding this leaves a whole number in the low bits.
        let magic = _mm256_set1_pd((3u64 << 51) as f64);
        let mut four = |half: usize| {
            let z = |vertex: usize| doubles(xor(z[vertex], splat(i32::MIN)), half);
            let (to_b, to_c) = (_mm256_sub_pd(z(1), z(0)), _mm256_sub_pd(z(2), z(0)));
            for (axis, scale) in [16384.0, 65536.0].into_iter().enumerate() {
                let weight = |corner: usize| doubles(weights[2 * axis + corner], half);
                let cross =
                    _mm256_add_pd(_mm256_mul_pd(to_b, weight(0)), _mm256_mul_pd(to_c, weight(1)));
                let step =
                    _mm256_div_pd(_mm256_mul_pd(cross, _mm256_set1_pd(scale)), doubles(area, half));
                let step = _mm256_min_pd(
                    _mm256_max_pd(step, _mm256_set1_pd(-STEEPEST)),
                    _mm256_set1_pd(STEEPEST),
                );
                let whole = _mm256_round_pd::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(step);
                let bits = _mm256_castpd_si256(_mm256_add_pd(whole, magic));
                self.z_steps[axis]
                    .set(2 * group + half, _mm256_sub_epi64(bits, _mm256_castpd_si256(magic)));
            }
        };
        four(0);
        four(1);
    }
}

/// The low and the high words of a doubleword for each lane.
#[inline]
#[target_feature(enable = "avx2")]
fn gather64(value: impl Fn(usize) -> u64) -> (V, V) {
    let row = |first: usize| {
        bytemuck::cast([value(first), value(first + 1), value(first + 4), value(first + 5)])
    };
    split64(row(0), row(2))
}
