//! A triangle's [`Planes`], all eight attributes at once. A lane is an attribute here.

use std::arch::x86_64::*;

use super::chosen::{Chosen, PerSlot, each_slot};
use super::geometry::Geometry;
use super::interpolate::QuadSteps;
use super::simd::*;
use super::{Program, Queue, SLOTS};
use crate::draw::planes::{FRACTION, Planes, Q, block_width};
use crate::draw::{DrawState, Vertex};

/// The lanes of S, T and Q.
const COORDINATES: i32 = 0b0111_0000;

/// From a vertex to R, G, B and A in the lower half, and to the fog at the top.
#[rustfmt::skip]
const COLOUR_AND_FOG: [u8; 32] = [
    8, NONE, NONE, NONE, 9, NONE, NONE, NONE, 10, NONE, NONE, NONE, 11, NONE, NONE, NONE,
    8, 9, NONE, NONE, 10, 11, NONE, NONE, NONE, NONE, NONE, NONE, 12, NONE, NONE, NONE,
];

/// The attributes at the vertices of each slot's triangle.
#[derive(bytemuck::Zeroable)]
pub struct Attributes {
    values: [[V; 4]; SLOTS],
    gradients: [Gradients; SLOTS],
}

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Gradients {
    dx: V,
    dy: V,
    /// The values at the anchor, with their fraction bits.
    start: V,
}

/// The fields of [`Planes`] that have a value for each attribute.
pub struct Slopes {
    pub origin: V,
    pub dx: V,
    pub block_dx: V,
    pub dy: V,
    pub row_dy: V,
}

impl Attributes {
    /// Calls `each` with the slopes of each of `slots`, none of which is irregular.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn set_up(
        &mut self,
        state: &DrawState,
        (chosen, geometry): (&Chosen<'_>, &mut Geometry),
        slots: u32,
        mut each: impl FnMut(usize, Slopes, &Geometry),
    ) {
        geometry.find_reciprocals(slots);
        self.read(state, chosen, slots);
        let is_affine = state.mode.tme() && state.mode.fst();
        for slot in each_slot(slots) {
            self.gradients[slot] = self.gradients(geometry, slot, is_affine);
        }
        for slot in each_slot(slots) {
            each(slot, self.slopes(geometry, slot), geometry);
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn read(&mut self, state: &DrawState, chosen: &Chosen<'_>, slots: u32) {
        let is_projected = state.mode.tme() && !state.mode.fst();
        for slot in each_slot(slots) {
            let vertices = chosen.get(slot).vertices;
            self.values[slot] = if is_projected { projected(vertices) } else { affine(vertices) };
        }
        for slot in each_slot(if state.mode.iip() { 0 } else { slots }) {
            let [a, b, c, _] = &mut self.values[slot];
            (*a, *b) = (blend32::<0x0f>(*a, *c), blend32::<0x0f>(*b, *c));
        }
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn gradients(&self, geometry: &Geometry, slot: usize, is_affine: bool) -> Gradients {
        let values = &self.values[slot];
        let all = |values: &PerSlot<i32>| splat(values.0[slot]);
        let reciprocal = blend32::<COORDINATES>(all(&geometry.coarse), all(&geometry.fine));
        let shift = right64::<32>(all(&geometry.shift));
        let (to_b, to_c) = (sub32(values[1], values[0]), sub32(values[2], values[0]));
        let cross = |axis: usize| {
            let weight = |corner: usize| all(&geometry.weights[2 * axis + corner]);
            add32(multiply32(to_b, weight(0)), multiply32(to_c, weight(1)))
        };
        let gradient = |cross: V| {
            let size = abs32(cross);
            let even = right64_by(multiply_even(size, reciprocal), shift);
            let odd = multiply_even(right64::<32>(size), right64::<32>(reciprocal));
            with_sign32(blend32::<0xaa>(even, left64::<32>(right64_by(odd, shift))), cross)
        };
        let (across, down) = (cross(0), cross(1));
        let (mut dx, mut dy, mut lag) = (gradient(across), gradient(down), zero());
        if is_affine {
            let area = geometry.area.0[slot].unsigned_abs();
            let (u_and_v_dx, u_and_v_dy) = exact_gradients(across, down, area);
            (dx, dy) = (blend32::<0x30>(dx, u_and_v_dx), blend32::<0x30>(dy, u_and_v_dy));
            let rising = greater32(dx, greater32(dy, zero()));
            lag = and(blend32::<0x30>(zero(), rising), all_if(!area.is_power_of_two()));
        }
        let anchor = values[geometry.anchor_vertex.0[slot] as usize % 4];
        Gradients { dx, dy, start: add32(left32::<{ FRACTION as i32 }>(anchor), left32::<4>(lag)) }
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn slopes(&self, geometry: &Geometry, slot: usize) -> Slopes {
        let Gradients { dx, dy, start } = self.gradients[slot];
        let all = |values: &PerSlot<i32>| splat(values.0[slot]);
        let in_block =
            |step: V| left32::<4>(truncate(step, lanes([!63, !63, !63, !63, !0, !0, !0, !63])));
        let (coarse_dx, row_dy) = (in_block(dx), in_block(dy));

        let (column, at_bottom) = (all(&geometry.column), all(&geometry.at_bottom));
        let to_column = multiply32(dx, sub32(left32::<4>(column), all(&geometry.anchor_x)));
        let seed = add32(start, truncate(to_column, splat(!15)));
        let back = add32(multiply32(coarse_dx, column), and(row_dy, at_bottom));
        let block_dx = sub32(left32::<4>(dx), coarse_dx);
        Slopes { origin: sub32(seed, back), dx: coarse_dx, block_dx, dy, row_dy }
    }
}

/// The attributes at each vertex, with U and V, which count in 32nds of a texel.
#[inline]
#[target_feature(enable = "avx2")]
fn affine(vertices: [&Vertex; 3]) -> [V; 4] {
    let values = |vertex: &Vertex| {
        let values = shuffle8(bytemuck::cast(*vertex), bytemuck::cast(COLOUR_AND_FOG));
        left32_by(and(values, splat(0x3fff)), lanes([0, 0, 0, 0, 1, 1, 0, 0]))
    };
    [values(vertices[0]), values(vertices[1]), values(vertices[2]), zero()]
}

/// The attributes at each vertex, and then the exponent that S, T and Q share.
#[inline]
#[target_feature(enable = "avx2")]
fn projected(vertices: [&Vertex; 3]) -> [V; 4] {
    // The first two vertices share a vector. Each has S, T, Q and Q again.
    let words = |index: usize| &bytemuck::cast_ref::<_, [[u32; 4]; 2]>(vertices[index])[0];
    let load = |first: usize, second: usize| {
        let raw = shuffle32::<0b11_11_01_00>(load_halves(words(first), words(second)));
        (raw, right32::<24>(add32(raw, raw)))
    };
    let (both, third) = (load(1, 0), load(2, 2));
    let exponent = max32(both.1, third.1);
    let exponent = max32(exponent, pick_halves::<0x01>(exponent, exponent));
    let exponent = max32(exponent, shuffle32::<0b01_00_11_10>(exponent));
    let exponent = max32(exponent, shuffle32::<0b10_11_00_01>(exponent));
    let fix = |(raw, own_exponent): (V, V)| {
        let size =
            with_sign32(or(and(right32::<8>(raw), splat(0x7fff)), splat(0x8000)), own_exponent);
        let signed = with_sign32(size, or(xor(raw, shuffle32::<0b10_10_10_10>(raw)), splat(1)));
        signed_right32_by(signed, sub32(add32(exponent, splat(1)), own_exponent))
    };
    let with_rest = |index: usize, coordinates: V| {
        let rest = shuffle8(bytemuck::cast(*vertices[index]), bytemuck::cast(COLOUR_AND_FOG));
        blend32::<COORDINATES>(rest, coordinates)
    };
    let both = fix(both);
    let second = pick_halves::<0x00>(both, both);
    [with_rest(0, both), with_rest(1, second), with_rest(2, fix(third)), exponent]
}

/// The gradients of U and V, in their lanes: the cross products over `area`, rounded down.
#[inline]
#[target_feature(enable = "avx2")]
fn exact_gradients(across: V, down: V, area: u32) -> (V, V) {
    let crosses = _mm256_mul_pd(doubles(zip64_low(across, down), 1), _mm256_set1_pd(16384.0));
    let steps = _mm256_floor_pd(_mm256_div_pd(crosses, _mm256_set1_pd(area.into())));
    // Adding this leaves a whole number in the low bits.
    let bits = _mm256_castpd_si256(_mm256_add_pd(steps, _mm256_set1_pd((3u64 << 51) as f64)));
    (pick(bits, lanes([0, 0, 0, 0, 0, 2, 0, 0])), shuffle32::<0b10_00>(bits))
}

impl Queue {
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn set_up_planes(&mut self, program: &Program<'_>, chosen: &Chosen<'_>, slots: u32) {
        let (state, irregular) = (program.state, self.geometry.irregular);
        for slot in each_slot(slots & irregular) {
            self.slots[slot].planes = Planes::new(state, &chosen.get(slot));
        }
        let (regular, block_mask) = (slots & !irregular, -block_width(state));
        let triangles = (chosen, &mut self.geometry);
        self.attributes.set_up(state, triangles, regular, |slot, slopes, geometry| {
            let planes = &mut self.slots[slot].planes;
            planes.origin = to_lanes(slopes.origin);
            planes.dx = to_lanes(slopes.dx);
            planes.block_dx = to_lanes(slopes.block_dx);
            planes.dy = to_lanes(slopes.dy);
            planes.row_dy = to_lanes(slopes.row_dy);
            (planes.block_start, planes.block_mask) = (geometry.block_start.0[slot], block_mask);
            planes.anchor_y = geometry.anchor_y.0[slot] + 16 * geometry.at_bottom.0[slot];
        });
        let scale = program.texture.and_then(|(_, samplers)| samplers.details.scale());
        for slot in each_slot(if scale.is_some() { regular } else { 0 }) {
            let values: &[[i32; 8]; 4] = bytemuck::cast_ref(&self.attributes.values[slot]);
            let (a, b, c, exponent) = (values[0][Q], values[1][Q], values[2][Q], values[3][Q]);
            let planes = &mut self.slots[slot].planes;
            (planes.exponent, planes.q_range) = (exponent, [a.min(b).min(c), a.max(b).max(c)]);
        }
        for slot in each_slot(if state.mode.tme() || state.mode.fge() { slots } else { 0 }) {
            self.slots[slot].steps = QuadSteps::new(&self.slots[slot].planes, scale);
        }
    }
}
