//! Z for each quad, and the depth test.

use super::chosen::{Chosen, each_slot};
use super::simd::*;
use super::surface::Surface;
use super::{Program, QUADS, Queue, Slot};
use crate::draw::depth::DepthPlane;
use crate::draw::{DepthTest, Point};

/// Inside a triangle, the cut steps take Z less far than this beyond its corners' range.
pub const MARGIN: u32 = 8;

/// How a draw's Z is compared and stored.
#[derive(Clone, Copy)]
pub struct ZBuffer {
    most: V,
}

/// Eight words of the Z buffer, as loaded.
#[derive(Clone, Copy)]
pub struct Stored {
    pub words: V,
    /// How far up its word each 16-bit pixel lies.
    pub shift: Option<V>,
}

impl Stored {
    /// The words of a quad at column `x`.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn of_quad(words: Words<'_>, x: i32, narrow: bool) -> Self {
        let shift = if narrow { Some(Surface::narrow_shift(x)) } else { None };
        Self { words: words.load(), shift }
    }

    /// With each pixel at the low end of its word, below bits that are not its own.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn lowered(&self) -> V {
        if let Some(shift) = self.shift { right32_by(self.words, shift) } else { self.words }
    }
}

impl ZBuffer {
    #[inline(always)]
    pub fn of(surface: &Surface<'_>) -> Self {
        Self { most: lanes([surface.mask as i32; 8]) }
    }

    /// The lanes in which `z` passes. `old` is as from [`Stored::lowered`].
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn test(&self, old: V, z: V, test: DepthTest) -> V {
        let old = and(old, self.most);
        match test {
            DepthTest::Always => all_if(true),
            DepthTest::GreaterOrEqual => equal32(max32_unsigned(z, old), z),
            DepthTest::Greater => xor(equal32(max32_unsigned(z, old), old), all_if(true)),
        }
    }

    /// The words, with `z` in the lanes that are `written`.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn merged(&self, stored: &Stored, z: V, written: V) -> V {
        let (mask, z) = match stored.shift {
            Some(shift) => (left32_by(and(written, self.most), shift), left32_by(z, shift)),
            None => (and(written, self.most), z),
        };
        select(mask, z, stored.words)
    }
}

impl Queue {
    #[inline]
    pub(super) fn depth_plane(
        &self,
        program: &Program<'_>,
        chosen: &Chosen<'_>,
        slot: usize,
    ) -> DepthPlane {
        let geometry = &self.geometry;
        if geometry.irregular >> slot & 1 != 0 {
            return DepthPlane::new(program.state, &chosen.get(slot));
        }
        let anchor = Point { x: geometry.anchor_x.0[slot], y: geometry.anchor_y.0[slot] };
        let z = geometry.z[(geometry.anchor_vertex.0[slot] as usize).min(2)].0[slot] as u32;
        DepthPlane::through(anchor, z, [geometry.z_steps[0].0[slot], geometry.z_steps[1].0[slot]])
    }

    /// Drops those of the untested quads that are hidden.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn test_queued(&mut self, program: &Program<'_>, chosen: &Chosen<'_>) {
        let queued = std::mem::take(&mut self.queued);
        if self.tested == self.quad_count {
            return;
        }
        for slot in each_slot(queued & !self.with_depth) {
            let plane = self.depth_plane(program, chosen, slot);
            let dx = splat64(plane.dx);
            let odd = and(dx, lanes([0, 0, -1, -1, 0, 0, -1, -1]));
            let upper = add64(odd, and(add64(dx, dx), lanes([0, 0, 0, 0, -1, -1, -1, -1])));
            let first = add64(upper, splat64(plane.origin));
            self.slots[slot].z_origin = [first, add64(first, splat64(plane.dy))];
            self.slots[slot].z_steps = [plane.dx, plane.dy];
        }
        self.with_depth |= queued;
        self.live |= self.test_depth(program);
        self.tested = self.quad_count;
    }

    /// Returns a bit for each slot that keeps a quad.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn test_depth(&mut self, program: &Program<'_>) -> u32 {
        let writes = program.writes_z_early();
        let test = if program.aliased { DepthTest::Always } else { program.effects.depth_test };
        macro_rules! specialised {
            ($($test:ident),*) => {
                match (test, writes, program.zbuffer.is_narrow()) {$(
                    (DepthTest::$test, false, false) => self.test_quads::<false, false>(program, || DepthTest::$test),
                    (DepthTest::$test, false, true) => self.test_quads::<false, true>(program, || DepthTest::$test),
                    (DepthTest::$test, true, false) => self.test_quads::<true, false>(program, || DepthTest::$test),
                    (DepthTest::$test, true, true) => self.test_quads::<true, true>(program, || DepthTest::$test),
                )*}
            };
        }
        specialised!(Always, GreaterOrEqual, Greater)
    }

    /// Even where `output` decides, testing here is sound: passing pixels only raise the buffer's Z.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn test_quads<const WRITES: bool, const NARROW: bool>(
        &mut self,
        program: &Program<'_>,
        test: impl Fn() -> DepthTest,
    ) -> u32 {
        let Program { memory, frame, zbuffer: surface, .. } = *program;
        let zbuffer = ZBuffer::of(&surface);
        let (mut kept, mut live_slots) = (self.tested as u8, 0);
        for index in self.tested..self.quad_count.min(QUADS) {
            let quad = &self.quads[index];
            let (x, y, slot) = (quad.x(), quad.y(), quad.slot());
            let Slot { z_steps: [dx, dy], z_origin: [upper, lower], .. } = self.slots[slot];
            let offset = splat64(dx.wrapping_mul(x as i64).wrapping_add(dy.wrapping_mul(y as i64)));
            let (low, high) = split64(add64(offset, upper), add64(offset, lower));
            let z = or(or(left32::<16>(high), right32::<16>(low)), greater32(high, splat(0xffff)));
            let z = min32_unsigned(without(z, signed_right32::<31>(high)), zbuffer.most);
            // Both buffers together outgrow the second-level cache.
            frame.words(memory, x, y).prefetch();
            let words = surface.words(memory, x, y);
            let stored = Stored::of_quad(words, x, NARROW);
            let passed = and(lane_mask(quad.mask), zbuffer.test(stored.lowered(), z, test()));
            if WRITES {
                words.store(zbuffer.merged(&stored, z, passed));
            } else {
                self.z[kept as usize] = z;
            }
            let mask = signs(passed);
            self.quads[kept as usize] = *quad;
            self.quads[kept as usize].mask = mask;
            kept = kept.wrapping_add((mask != 0) as u8);
            live_slots |= ((mask != 0) as u32) << slot;
        }
        self.quad_count = kept as usize;
        live_slots
    }
}
