//! The depth test of a large primitive, made a block at a time while it is being covered.
//!
//! A block's quads are consecutive in memory, and Z steps from each to the next by additions. That
//! holds only where Z needs no clamping; other primitives queue their quads for `depth`.

use super::depth::{MARGIN, Stored, ZBuffer};
use super::simd::*;
use super::{Program, QUADS, Quad, Queue};
use crate::draw::depth::{DepthPlane, STEEPEST};
use crate::draw::{DepthTest, Primitive};

/// Z, or a step of it, as whole units and 65,536ths. The second may hold many units.
#[derive(Clone, Copy)]
struct Split {
    whole: V,
    fraction: V,
}

impl Split {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn of(value: i64) -> Self {
        Self { whole: splat((value >> 16) as i32), fraction: splat(value as i32 & 0xffff) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn plus(self, other: Self) -> Self {
        Self {
            whole: add32(self.whole, other.whole),
            fraction: add32(self.fraction, other.fraction),
        }
    }

    /// Each lane of `counts` is 0 to 3.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn times(self, counts: V) -> Self {
        Self { whole: multiply32(self.whole, counts), fraction: multiply32(self.fraction, counts) }
    }
}

/// A primitive's Z, ready to be stepped through its blocks.
pub struct Walk {
    plane: DepthPlane,
    /// From a quad's first pixel to each lane; to the quad on its right; and to the one below.
    lanes: Split,
    right: Split,
    down: Split,
    /// Every test is `z - margin >= stored & compared`.
    margin: V,
    compared: V,
}

impl Walk {
    /// `None` if some pixel's Z may be out of the buffer's range.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(
        program: &Program<'_>,
        primitive: &Primitive,
        mut plane: DepthPlane,
    ) -> Option<Self> {
        let (most, test) = (program.zbuffer.mask, program.effects.depth_test);
        let margin = u32::from(test == DepthTest::Greater);
        if plane.dx == 0 && plane.dy == 0 {
            let z = plane.at(0, 0).min(most);
            plane = (z >= margin).then(|| DepthPlane::flat(z))?;
        } else {
            let is_inside = |z: u32| (MARGIN..=most - MARGIN).contains(&z);
            let is_cut = (plane.dx.abs() | plane.dy.abs()) >= STEEPEST as i64;
            if is_cut || !primitive.vertices.iter().all(|vertex| is_inside(vertex.z())) {
                return None;
            }
        }
        Some(Self {
            plane,
            lanes: Split::of(plane.dx).times(LANE_X).plus(Split::of(plane.dy).times(LANE_Y)),
            right: Split::of(plane.dx * 4),
            down: Split::of(plane.dy * 2),
            margin: splat(margin as i32),
            compared: splat(if test == DepthTest::Always { 0 } else { most as i32 }),
        })
    }
}

impl Queue {
    /// Tests the 8x8 pixels from the quad `first`, and queues the quads that are not hidden.
    /// `block` is their block of the Z buffer, and `covered` has a byte for each quad.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn test_block<const WRITES: bool, const NARROW: bool>(
        &mut self,
        walk: &Walk,
        zbuffer: &ZBuffer,
        (first, block): (Quad, Words<'_>),
        covered: u64,
    ) {
        let mut left = Split::of(walk.plane.unclamped_at(first.x(), first.y())).plus(walk.lanes);
        let mut count = self.quad_count;
        let mut test = |index: usize, depth: Split| {
            let z = add32(depth.whole, right32::<16>(depth.fraction));
            let stored = Stored::of_quad(block.in_block(index), first.x(), NARROW);
            let (new, old) = (sub32(z, walk.margin), and(stored.lowered(), walk.compared));
            let nearer = equal32(max32_unsigned(new, old), new);
            let passed = and(lane_mask((covered >> (8 * index)) as u8), nearer);
            if WRITES {
                block.in_block(index).store(zbuffer.merged(&stored, z, passed));
            } else {
                self.z[count % QUADS] = z;
            }
            let (mask, quad) = (signs(passed), &mut self.quads[count % QUADS]);
            *quad = first.moved(index % 2 * 4, index & 6);
            quad.mask = mask;
            count = count.wrapping_add(usize::from(mask != 0));
        };
        for row in 0..4 {
            test(2 * row, left);
            test(2 * row + 1, left.plus(walk.right));
            left = left.plus(walk.down);
        }
        self.quad_count = count;
    }
}
