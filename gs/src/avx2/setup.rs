//! A triangle's [`Planes`], all eight attributes at once.

use super::geometry::{Geometry, PerSlot};
use super::interpolate::QuadSteps;
use super::simd::*;
use super::{Chosen, Program, Queue, each_slot};
use crate::draw::planes::{Planes, Q, block_width};
use crate::draw::{Primitive, Vertex};

/// The lanes of S, T and Q.
const COORDINATES: i32 = 0b0111_0000;

/// From a vertex's first 16 bytes, in both halves, to R, G, B, A and the bits of S, T, Q.
#[rustfmt::skip]
const ATTRIBUTES: [u8; 32] = [
    8, NONE, NONE, NONE, 9, NONE, NONE, NONE, 10, NONE, NONE, NONE, 11, NONE, NONE, NONE,
    0, 1, 2, 3, 4, 5, 6, 7, 12, 13, 14, 15, NONE, NONE, NONE, NONE,
];

impl Queue {
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn set_up_planes(&mut self, program: &Program<'_>, chosen: &Chosen<'_>, slots: u32) {
        let state = program.state;
        let affine = state.mode.tme() && state.mode.fst();
        let irregular = self.geometry.irregular;
        for slot in each_slot(slots & irregular) {
            self.slots[slot].planes = Planes::new(state, &chosen[slot]);
        }
        let flat = and(all_if(!state.mode.iip()), lanes([-1, -1, -1, -1, 0, 0, 0, 0]));
        let block_mask = -block_width(state);
        for slot in each_slot(slots & !irregular) {
            let planes = &mut self.slots[slot].planes;
            slope(planes, &chosen[slot], &self.geometry, slot, flat);
            planes.block_mask = block_mask;
            if affine {
                planes.slope_uv(state, &chosen[slot]);
            }
        }
        for slot in each_slot(if state.mode.tme() || state.mode.fge() { slots } else { 0 }) {
            self.slots[slot].steps = QuadSteps::new(&self.slots[slot].planes);
        }
    }
}

/// The attributes at each vertex, and the exponent that S, T and Q share.
#[inline]
#[target_feature(enable = "avx2")]
fn vertex_values(vertices: [&Vertex; 3], flat: V) -> ([V; 3], i32) {
    let load = |vertex: &Vertex| {
        let words = bytemuck::cast([vertex.st, vertex.rgbaq, vertex.st, vertex.rgbaq]);
        let raw = shuffle8(words, bytemuck::cast(ATTRIBUTES));
        (raw, right32::<24>(add32(raw, raw)))
    };
    let loaded = [load(vertices[0]), load(vertices[1]), load(vertices[2])];
    let exponent = max32(max32(loaded[0].1, loaded[1].1), loaded[2].1);
    let exponent = max32(exponent, shuffle32::<0b01_00_11_10>(exponent));
    let exponent = max32(exponent, shuffle32::<0b10_11_00_01>(exponent));
    let fix = |index: usize| {
        let (raw, own_exponent) = loaded[index];
        let size =
            with_sign32(or(and(right32::<8>(raw), splat(0x7fff)), splat(0x8000)), own_exponent);
        let signed = with_sign32(size, or(xor(raw, shuffle32::<0b10_10_10_10>(raw)), splat(1)));
        let fixed = signed_right32_by(signed, sub32(add32(exponent, splat(1)), own_exponent));
        let values = blend32::<COORDINATES>(raw, fixed);
        blend32::<0x80>(values, and(splat(vertices[index].fog as i32), splat(0xff)))
    };
    let last = fix(2);
    ([select(flat, last, fix(0)), select(flat, last, fix(1)), last], to_lanes(exponent)[Q])
}

#[inline]
#[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
fn slope(planes: &mut Planes, primitive: &Primitive, geometry: &Geometry, slot: usize, flat: V) {
    let (values, exponent) = vertex_values(primitive.vertices, flat);
    let all = |values: &PerSlot<i32>| splat(values.0[slot]);
    let reciprocal = blend32::<COORDINATES>(all(&geometry.coarse), all(&geometry.fine));
    let shift = right64::<32>(all(&geometry.shift));
    let (to_b, to_c) = (sub32(values[1], values[0]), sub32(values[2], values[0]));
    let gradient = |axis: usize| {
        let weight = |corner: usize| all(&geometry.weights[2 * axis + corner]);
        let cross = add32(multiply32(to_b, weight(0)), multiply32(to_c, weight(1)));
        let size = abs32(cross);
        let even = right64_by(multiply_even(size, reciprocal), shift);
        let odd = right64_by(multiply_even(right64::<32>(size), right64::<32>(reciprocal)), shift);
        with_sign32(blend32::<0xaa>(even, left64::<32>(odd)), cross)
    };
    let (dx, dy) = (gradient(0), gradient(1));
    let in_block =
        |step: V| left32::<4>(truncate(step, lanes([!63, !63, !63, !63, !0, !0, !0, !63])));
    let (coarse_dx, coarse_dy) = (in_block(dx), in_block(dy));

    let (column, at_bottom) = (all(&geometry.column), all(&geometry.at_bottom));
    let to_column = multiply32(dx, sub32(left32::<4>(column), all(&geometry.anchor_x)));
    let start = values[(geometry.anchor_vertex.0[slot] as usize).min(2)];
    let seed = add32(left32::<14>(start), truncate(to_column, splat(!15)));
    let back = add32(multiply32(coarse_dx, column), and(coarse_dy, at_bottom));
    let least = min32(min32(values[0], values[1]), values[2]);
    let most = max32(max32(values[0], values[1]), values[2]);
    planes.origin = to_lanes(sub32(seed, back));
    planes.dx = to_lanes(coarse_dx);
    planes.block_dx = to_lanes(sub32(left32::<4>(dx), coarse_dx));
    planes.dy = to_lanes(dy);
    planes.row_dy = to_lanes(coarse_dy);
    planes.block_start = geometry.block_start.0[slot];
    planes.anchor_y = geometry.anchor_y.0[slot] + 16 * geometry.at_bottom.0[slot];
    planes.exponent = exponent;
    planes.q_range = [to_lanes(least)[Q], to_lanes(most)[Q]];
}
