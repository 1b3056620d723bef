//! What varies over a primitive, as the kernels read it.

use bytemuck::{Pod, Zeroable, cast};
use twinstep_gs::renderer::{DepthPlane, Planes, Primitive};

use super::Setup;
use super::rectangle::Mapping;
use crate::layout::packed_pair;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Attributes {
    /// The five rows of [`Planes`] for R, G, B and A, and then for S, T, Q and fog.
    planes: [[[i32; 4]; 5]; 2],
    walk: [i32; 3],
    exponent: i32,
    q_range: [i32; 2],
    /// Z half a pixel above and left of the first, and its steps for a sixteenth along x and y.
    depth: [[u32; 2]; 3],
    uv_least: u32,
    uv_most: u32,
    state_and_flags: u32,
    /// Its number if it is a triangle, or 0.
    triangle: u32,
}

impl Attributes {
    pub fn new(setup: &Setup<'_>, primitive: &Primitive<'_>, state: u32, triangle: u32) -> Self {
        let planes = Planes::new(setup.state, primitive);
        let Planes { origin, dx, block_dx, dy, row_dy, .. } = planes;
        let rows = [origin, dx, block_dx, dy, row_dy].map(cast::<_, [[i32; 4]; 2]>);
        let depth = if setup.effects.uses_z() {
            DepthPlane::new(setup.state, primitive)
        } else {
            DepthPlane::default()
        };
        let (z_dx, z_dy) = (depth.dx >> 4, depth.dy >> 4);
        let mapping = Mapping::of(setup, primitive, &planes);
        Self {
            planes: [rows.map(|row| row[0]), rows.map(|row| row[1])],
            walk: [planes.block_start, planes.block_mask, planes.anchor_y],
            exponent: planes.exponent,
            q_range: planes.q_range,
            depth: [depth.origin.wrapping_sub(8 * (z_dx + z_dy)), z_dx, z_dy].map(cast),
            uv_least: packed_pair(mapping.least),
            uv_most: packed_pair(mapping.most),
            state_and_flags: state | mapping.flags.bits(),
            triangle,
        }
    }
}
