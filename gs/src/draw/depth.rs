//! How Z varies over a primitive.

use super::planes::{Anchor, cross_products, interpolated_triangle};
use super::{DrawState, Point, Primitive, Shape, twice_area};

/// Z with 16 fraction bits, in wrapping arithmetic.
#[derive(Clone, Copy, Debug, Default)]
pub struct DepthPlane {
    pub origin: i64,
    pub dx: i64,
    pub dy: i64,
}

/// Sloped Z falls short by 2^-11, so that an exact integer stores one less.
pub const SHORTFALL: i64 = 32;

/// Only a sliver far thinner than a pixel has a step beyond this.
pub const STEEPEST: f64 = (1u64 << 50) as f64;

impl DepthPlane {
    pub fn new(state: &DrawState, primitive: &Primitive) -> Self {
        if matches!(state.shape, Shape::Line | Shape::Triangle) {
            let (corners, vertices) = interpolated_triangle(state, primitive);
            if twice_area(corners) != 0 {
                let z = vertices.map(|vertex| primitive.vertices[vertex].z());
                return Self::sloped(corners, z, Anchor::new(&corners, 4).vertex);
            }
        }
        Self::flat(primitive.vertices[2].z())
    }

    #[inline]
    pub fn flat(z: u32) -> Self {
        Self { origin: (z as i64) << 16, dx: 0, dy: 0 }
    }

    /// The step along x is the exact gradient cut to 2^-10.
    fn sloped(corners: [Point; 3], z: [u32; 3], anchor: usize) -> Self {
        let area = twice_area(corners) as f64;
        let [across, down] = cross_products(corners, z.map(i64::from));
        let step = |cross: i64, scale: f64| {
            (cross as f64 * scale / area).clamp(-STEEPEST, STEEPEST) as i64
        };
        Self::through(corners[anchor], z[anchor], [step(across, 16384.0), step(down, 65536.0)])
    }

    /// The steps are for a sixteenth of a pixel: along x with 14 fraction bits, along y with 16.
    #[inline]
    pub fn through(anchor: Point, z: u32, [dx, dy]: [i64; 2]) -> Self {
        let origin = (((z as i64) << 16) - SHORTFALL * ((dx != 0) as i64 + dy.signum()))
            .wrapping_sub((dx << 2).wrapping_mul(anchor.x as i64))
            .wrapping_sub(dy.wrapping_mul(anchor.y as i64));
        Self { origin, dx: dx << 6, dy: dy << 4 }
    }

    #[inline]
    pub fn unclamped_at(&self, x: i32, y: i32) -> i64 {
        let (across, down) = (self.dx.wrapping_mul(x as i64), self.dy.wrapping_mul(y as i64));
        self.origin.wrapping_add(across).wrapping_add(down)
    }

    pub fn at(&self, x: i32, y: i32) -> u32 {
        (self.unclamped_at(x, y) >> 16).clamp(0, u32::MAX as i64) as u32
    }
}
