//! Which texels a primitive can read.
//!
//! Programs declare 1024x1024 textures that span the frame buffer, and read a corner of them. The
//! bounds here decide what is decoded and what is waited for, so they may be loose but never short.

use std::ops::Range;

use super::Primitives;
use crate::draw::planes::{Planes, vertex_coordinates};
use crate::draw::texture::{Level, Texture, Wrap};
use crate::draw::{DrawState, Primitive, Shape};
use crate::memory::{PageSet, Rect};

/// The least and greatest U and V, in sixteenths of a texel of level 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint([[i32; 2]; 2]);

impl Footprint {
    pub const EVERYTHING: Self = Self([[-0x8000, 0x7fff]; 2]);

    pub fn of_all(state: &DrawState, texture: &Texture, primitives: Primitives<'_>) -> Self {
        let each = primitives.iter().map(|primitive| Self::of(state, texture, &primitive));
        each.reduce(Self::union).unwrap_or(Self::EVERYTHING)
    }

    pub fn of(state: &DrawState, texture: &Texture, primitive: &Primitive) -> Self {
        match state.shape {
            // Outline pixels lie outside the primitive, where coordinates are extrapolated.
            Shape::Line => Self::EVERYTHING,
            Shape::Triangle if state.antialiased() => Self::EVERYTHING,
            Shape::Triangle if texture.affine => {
                let corners = primitive.vertices.iter().map(|vertex| Self::around(vertex.uv(), 6));
                corners.reduce(Self::union).unwrap_or(Self::EVERYTHING)
            }
            Shape::Triangle => Self::of_projected(state, texture, primitive),
            Shape::Point | Shape::Sprite => {
                let (planes, bounds) = (Planes::new(state, primitive), primitive.bounds());
                let at = |x, y| Self::around(texture.coordinates(&planes, x, y), 0);
                at(bounds.left, bounds.top).union(at(bounds.right - 1, bounds.bottom - 1))
            }
        }
    }

    /// S/Q is greatest and least at a vertex, once each of S and Q may be off by the walk's error.
    fn of_projected(state: &DrawState, texture: &Texture, primitive: &Primitive) -> Self {
        let [a, b, c] = state.corners(primitive);
        let extent = |a: i32, b: i32, c: i32| a.max(b).max(c) - a.min(b).min(c);
        let error = 1.0 + (extent(a.x, b.x, c.x) + extent(a.y, b.y, c.y)) as f32 / 16384.0;
        let mut ranges = [[f32::MAX, f32::MIN]; 2];
        for [s, t, q] in vertex_coordinates(state, primitive).0 {
            let q = q as f32;
            if q - error < 1.0 {
                return Self::EVERYTHING;
            }
            let (most, least) = (1.0001 / (q - error), 0.9999 / (q + error));
            for (range, value) in ranges.iter_mut().zip([s, t]) {
                let (low, high) = (value as f32 - error, value as f32 + error);
                range[0] = range[0].min(low * if low < 0.0 { most } else { least });
                range[1] = range[1].max(high * if high < 0.0 { least } else { most });
            }
        }
        let scale = |axis: usize| (16 << texture.log2_size[axis]) as f32;
        Self([0, 1].map(|axis| ranges[axis].map(|bound| (bound * scale(axis)) as i16 as i32)))
    }

    fn around(uv: [i32; 2], margin: i32) -> Self {
        Self(uv.map(|coordinate| [coordinate - margin, coordinate + margin]))
    }

    pub fn union(self, other: Self) -> Self {
        let join = |[a, b]: [i32; 2], [c, d]: [i32; 2]| [a.min(c), b.max(d)];
        Self([join(self.0[0], other.0[0]), join(self.0[1], other.0[1])])
    }

    /// The texels of level `index` that count towards a pixel: up to four rectangles, as they wrap.
    pub fn rects(&self, texture: &Texture, index: usize) -> impl Iterator<Item = Rect> + use<> {
        let Level { wrap, .. } = texture.levels[index];
        let reach = if texture.may_be_bilinear() { [-8, 7] } else { [0, 0] };
        let [columns, rows] = [0, 1].map(|axis| {
            let [low, high] = [0, 1].map(|end| ((self.0[axis][end] >> index) + reach[end]) >> 4);
            wrapped(wrap[axis], low.max(-0x800), high.max(-0x800))
        });
        let rect = move |corner: usize| {
            let (x, y) = (&columns[corner % 2], &rows[corner / 2]);
            Rect { left: x.start, top: y.start, right: x.end, bottom: y.end }
        };
        (0..4).map(rect).filter(|rect| !rect.is_empty())
    }

    pub fn pages(&self, texture: &Texture) -> PageSet {
        let mut pages = PageSet::default();
        for index in texture.used_levels() {
            for rect in self.rects(texture, index) {
                pages |= PageSet::of(&texture.levels[index].buffer, rect);
            }
        }
        pages
    }
}

/// Where the texels from `low` to `high` land.
fn wrapped(wrap: Wrap, low: i32, high: i32) -> [Range<i32>; 2] {
    let (first, last) = (wrap.apply(low), wrap.apply(high));
    if wrap.clamps() {
        return [first..last + 1, 0..0];
    }
    let is_period = wrap.mask & (wrap.mask + 1) == 0 && wrap.mask & wrap.fix == 0;
    if !is_period || high - low >= wrap.mask {
        [wrap.fix..wrap.last() + 1, 0..0]
    } else if first <= last {
        [first..last + 1, 0..0]
    } else {
        [first..wrap.last() + 1, wrap.fix..last + 1]
    }
}

#[cfg(test)]
mod tests {
    use proptest::array::uniform3;
    use proptest::prelude::*;

    use super::*;
    use crate::draw::{Context, Settings, Vertex, coverage, twice_area};
    use crate::registers::{Prim, Tex0};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        /// Whole blocks are decoded, which hides a short footprint from tests of pictures.
        #[test]
        fn every_pixel_reads_inside_the_footprint(
            corners in uniform3((0..900u64, 0..900u64, -1f32..1.0, -1f32..1.0, 0.002f32..1.0)),
            affine: bool,
            log2_size in 0..=10u32,
        ) {
            let tex0 = Tex0(0).with_tw(log2_size).with_th(log2_size);
            let mode = Prim(3).with_tme(true).with_fst(affine);
            let state = DrawState::new(mode, Context { tex0, ..Context::default() }, Settings::default());
            let vertices = corners.map(|(x, y, s, t, q)| Vertex {
                st: ((t * q).to_bits() as u64) << 32 | (s * q).to_bits() as u64,
                rgbaq: (q.to_bits() as u64) << 32,
                xyz: y << 16 | x,
                uv: s.to_bits() << 16 ^ t.to_bits(),
                fog: 0,
            });
            let primitive = Primitive { vertices: vertices.each_ref(), bounds: [0, 0, 60, 60] };
            prop_assume!(twice_area(state.corners(&primitive)) != 0);
            let (texture, planes) = (Texture::new(&state), Planes::new(&state, &primitive));
            let Footprint(ranges) = Footprint::of(&state, &texture, &primitive);
            let mut outside = Vec::new();
            coverage::each_pixel(&state, &primitive, |pixel| {
                let uv = texture.coordinates(&planes, pixel.x, pixel.y);
                if uv.iter().zip(ranges).any(|(value, [low, high])| !(low..=high).contains(value)) {
                    outside.push((pixel.x, pixel.y, uv));
                }
            });
            prop_assert_eq!(outside, []);
        }
    }
}
