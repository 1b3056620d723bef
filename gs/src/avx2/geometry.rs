//! What depends only on a triangle's corners and Z, for eight triangles at once: its edges, anchor,
//! reciprocals and Z gradients. A lane is a triangle here, not a pixel.

use std::arch::x86_64::*;

use super::Program;
use super::chosen::{Chosen, PerSlot};
use super::simd::*;
use crate::draw::Shape;
use crate::draw::depth::STEEPEST;
use crate::draw::planes::{BIN_BITS, block_width};

/// Corners within this many sixteenths of the first keep all of the arithmetic here in 32 bits.
const NEAR: i32 = 1 << 13;

/// An x and a y, in sixteenths.
pub type Corner = (V, V);

/// One side of a triangle: as `draw::coverage::Edge`, with `c` counted from some pixel.
pub struct Side {
    pub a: V,
    pub b: V,
    pub c: V,
}

#[derive(bytemuck::Zeroable)]
pub struct Geometry {
    /// A bit for each slot of which nothing here holds: it is a large triangle, or no triangle.
    pub irregular: u32,
    /// The bounds: left and top as a pair, and right and bottom.
    pub near: PerSlot<i32>,
    pub far: PerSlot<i32>,
    /// X and Y of the first corner, and of the others from there.
    corners: [[PerSlot<i32>; 2]; 3],
    pub z: [PerSlot<i32>; 3],
    /// Twice the area, with its sign.
    pub area: PerSlot<i32>,
    /// What the rises to the second and third corners weigh in the x gradient, then the y gradient.
    pub weights: [PerSlot<i32>; 4],
    pub coarse: PerSlot<i32>,
    pub fine: PerSlot<i32>,
    pub shift: PerSlot<i32>,
    /// A bit for each group of eight slots that has those three.
    with_reciprocals: u32,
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

impl Geometry {
    /// Fills in a slot for each of the `chosen` primitives. Each part has a loop of its own, which
    /// is short enough for the processor to overlap its turns.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn measure(&mut self, program: &Program<'_>, chosen: &Chosen<'_>) {
        (self.irregular, self.with_reciprocals) = (!0, 0);
        if program.state.shape != Shape::Triangle {
            return;
        }
        let offset = program.state.context.xyoffset;
        let offset = (splat(offset.ofx() as i32), splat(offset.ofy() as i32));
        for group in chosen.groups() {
            let mut corner = |index: usize, from: Corner| {
                let (xy, z) = chosen.positions(group, index);
                let (x, y) = (and(xy, splat(0xffff)), right32::<16>(xy));
                self.z[index].set(group, z);
                self.corners[index][0].set(group, sub32(x, from.0));
                self.corners[index][1].set(group, sub32(y, from.1));
                (x, y)
            };
            let first = corner(0, offset);
            corner(1, first);
            corner(2, first);
            let (near, far) = chosen.bounds(group);
            self.near.set(group, near);
            self.far.set(group, far);
        }
        let block_width = block_width(program.state);
        for group in chosen.groups() {
            let [_, b, c] = self.corners(group);
            let reach = or(or(abs32(b.0), abs32(b.1)), or(abs32(c.0), abs32(c.1)));
            self.irregular ^= u32::from(signs(greater32(splat(NEAR), reach))) << (8 * group);
            let area = sub32(multiply32(b.0, c.1), multiply32(c.0, b.1));
            self.area.set(group, area);
            let weights = [c.1, sub32(zero(), b.1), sub32(zero(), c.0), b.0];
            for (stored, weight) in self.weights.iter_mut().zip(weights) {
                stored.set(group, with_sign32(weight, area));
            }
            self.anchor(group, block_width, area);
        }
        for group in chosen.groups().filter(|_| program.effects.uses_z()) {
            self.z_steps(group);
        }
    }

    /// The second and third corners are relative to the first.
    #[inline(always)]
    pub fn corners(&self, group: usize) -> [Corner; 3] {
        let corner = |[x, y]: &[PerSlot<i32>; 2]| (x.get(group), y.get(group));
        [corner(&self.corners[0]), corner(&self.corners[1]), corner(&self.corners[2])]
    }

    /// The sides, with their values at `pixel`, which is an x and a y as a pair.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn sides(&self, group: usize, pixel: V) -> [Side; 3] {
        let ([a, b, c], area) = (self.corners(group), self.area.get(group));
        let start = (
            sub32(left32::<4>(and(pixel, splat(0xffff))), a.0),
            sub32(left32::<4>(right32::<16>(pixel)), a.1),
        );
        let side = |from: Corner, to: Corner| {
            let (a, b) =
                (with_sign32(sub32(from.1, to.1), area), with_sign32(sub32(to.0, from.0), area));
            let kept = greater32(add32(a, a), greater32(b, zero()));
            let value =
                add32(multiply32(a, sub32(start.0, from.0)), multiply32(b, sub32(start.1, from.1)));
            Side { a, b, c: signed_right32::<4>(sub32(add32(value, splat(-1)), kept)) }
        };
        let origin = (zero(), zero());
        [side(origin, b), side(b, c), side(c, origin)]
    }

    /// Works out the reciprocals of `slots`. Hidden triangles never need them.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn find_reciprocals(&mut self, slots: u32) {
        for group in 0..4 {
            if slots >> (8 * group) & 0xff != 0 && self.with_reciprocals >> group & 1 == 0 {
                self.reciprocals(group, abs32(self.area.get(group)));
                self.with_reciprocals |= 1 << group;
            }
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn anchor(&mut self, group: usize, block_width: i32, area: V) {
        let [a, b, c] = self.corners(group);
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
    fn z_steps(&mut self, group: usize) {
        let z = [self.z[0].get(group), self.z[1].get(group), self.z[2].get(group)];
        let ([_, b, c], area) = (self.corners(group), self.area.get(group));
        let weights = [c.1, sub32(zero(), b.1), sub32(zero(), c.0), b.0];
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
