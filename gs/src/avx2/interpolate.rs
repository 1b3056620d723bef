//! Each pixel's attributes.
//!
//! A small triangle fills under half of its quads. Texture and fog do not care where a pixel is, so
//! the drawn pixels are packed together for them, and their colours spread out again afterwards.

use super::detail::{Detail, Scale};
use super::simd::*;
use super::{CHUNK, Quad, SLOTS, Slot};
use crate::draw::planes::{FRACTION, Planes, Q};

pub const LANES: usize = 8 * CHUNK;

/// One attribute of a chunk's pixels, with room for a vector that starts at the last.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Column([i32; LANES + 8]);

impl Column {
    #[inline(always)]
    pub fn vectors(&self) -> &[V] {
        bytemuck::cast_slice(&self.0[..LANES])
    }

    #[inline(always)]
    pub fn vectors_mut(&mut self) -> &mut [V] {
        bytemuck::cast_slice_mut(&mut self.0[..LANES])
    }

    #[inline(always)]
    fn load(&self, at: usize) -> V {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.0[at % LANES..][..8]))
    }

    #[inline(always)]
    pub fn store(&mut self, at: usize, values: V) {
        self.0[at % LANES..][..8].copy_from_slice(&to_lanes(values));
    }
}

/// A primitive's planes from quad to quad, where blocks are four pixels wide.
#[derive(Clone, Copy)]
pub struct QuadSteps {
    origin: V,
    /// For each pixel of whole quads, and from a quad's left half to its right.
    across: V,
    to_right: V,
    /// The least and greatest Q that can choose a level of detail, in quarters.
    quarters: [i32; 2],
    /// The level of detail, if both of those choose the same.
    detail: Option<Detail>,
}

impl QuadSteps {
    pub const EMPTY: Self = {
        let nothing = lanes([0; 8]);
        Self { origin: nothing, across: nothing, to_right: nothing, quarters: [0; 2], detail: None }
    };

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(planes: &Planes, scale: Option<&Scale>) -> Self {
        let [least, most] = [(planes.q_range[0] * 4).max(1), planes.q_range[1] * 4];
        let detail = scale.and_then(|scale| {
            let detail = scale.at(least, planes.exponent);
            (detail == scale.at(most.max(least), planes.exponent)).then_some(detail)
        });
        let (dx, block_dx, start) = (lanes(planes.dx), lanes(planes.block_dx), planes.block_start);
        let crossing = and(left32::<2>(block_dx), all_if(start & 2 != 0));
        Self {
            origin: add32(lanes(planes.origin), multiply32(block_dx, splat(-start & !3))),
            across: add32(dx, block_dx),
            to_right: add32(add32(dx, dx), crossing),
            quarters: [least, most],
            detail,
        }
    }
}

pub struct Pixels {
    pub rgba: Column,
    pub fog: Column,
    pub stq: [Column; 3],
    /// The level of detail of each vector of pixels. A quad with another starts a new vector.
    pub details: [Detail; CHUNK],
    pub packed: bool,
    /// Where each quad's pixels start, if they are packed.
    starts: [u16; CHUNK],
}

impl Pixels {
    pub const EMPTY: Self = {
        let column = Column([0; LANES + 8]);
        Self {
            rgba: column,
            fog: column,
            stq: [column; 3],
            details: [Detail::NEAREST; CHUNK],
            packed: false,
            starts: [0; CHUNK],
        }
    };

    /// Returns how many vectors the pixels take.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn interpolate(
        &mut self,
        quads: &[Quad],
        slots: &[Slot; SLOTS],
        scale: Option<&Scale>,
    ) -> usize {
        // A few quads tell well enough whether packing pays.
        let sampled = quads.iter().step_by(7);
        let drawn: u32 = sampled.clone().map(|quad| quad.mask.count_ones()).sum();
        self.packed = 2 * drawn < 13 * sampled.len() as u32;
        match scale {
            Some(scale) if self.packed => self.run::<true>(quads, slots, || Some(scale)),
            Some(scale) => self.run::<false>(quads, slots, || Some(scale)),
            None if self.packed => self.run::<true>(quads, slots, || None),
            None => self.run::<false>(quads, slots, || None),
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn run<'a, const PACKED: bool>(
        &mut self,
        quads: &[Quad],
        slots: &[Slot; SLOTS],
        scale: impl Fn() -> Option<&'a Scale>,
    ) -> usize {
        let (mut at, mut last) = (0usize, Detail::NEAREST);
        for (quad, start) in quads.iter().zip(&mut self.starts) {
            let Slot { planes, steps, .. } = &slots[quad.slot()];
            let (x, rows) = column_and_rows(planes, quad);
            let left = add32(add32(steps.origin, multiply32(steps.across, x)), rows);
            let first = by_half(left, add32(left, steps.to_right));
            let [a, b, c, d] = four_pixels(planes, first[1], 1);
            let (st, qf) =
                ((zip32_low(a, b), zip32_low(c, d)), (zip32_high(a, b), zip32_high(c, d)));
            let q = zip64_low(qf.0, qf.1);
            if let Some(scale) = scale() {
                let detail = steps.detail.unwrap_or_else(|| {
                    let quarters = to_lanes(first[1])[Q % 4] >> (FRACTION - 2);
                    scale
                        .at(quarters.min(steps.quarters[1]).max(steps.quarters[0]), planes.exponent)
                });
                if PACKED {
                    let boundary = at.wrapping_add(7) & !7;
                    at = std::hint::select_unpredictable(detail == last, at, boundary);
                    (self.details[boundary / 8 % CHUNK], last) = (detail, detail);
                } else {
                    self.details[at / 8 % CHUNK] = detail;
                }
            }
            let pack = |values: V| if PACKED { compress(values, quad.mask) } else { values };
            self.rgba.store(at, pack(colour(planes, first[0])));
            self.stq[0].store(at, pack(zip64_low(st.0, st.1)));
            self.stq[1].store(at, pack(zip64_high(st.0, st.1)));
            self.stq[2].store(at, pack(q));
            self.fog.store(at, pack(zip64_high(qf.0, qf.1)));
            if PACKED {
                *start = at as u16;
            }
            at = at.wrapping_add(if PACKED { quad.mask.count_ones() as usize } else { 8 });
        }
        at.div_ceil(8)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn unpack_colours(&self, quads: &[Quad], colours: &mut [V; CHUNK]) {
        if !self.packed {
            return colours[..quads.len()].copy_from_slice(&self.rgba.vectors()[..quads.len()]);
        }
        for ((quad, &start), out) in quads.iter().zip(&self.starts).zip(colours) {
            *out = expand(self.rgba.load(start as usize), quad.mask);
        }
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
pub fn colours_only(quads: &[Quad], slots: &[Slot; SLOTS], colours: &mut [V; CHUNK]) {
    for (quad, out) in quads.iter().zip(colours) {
        let planes = &slots[quad.slot()].planes;
        *out = colour(planes, halves(planes, quad)[0]);
    }
}

/// As [`colours_only`], for primitives of one colour each.
#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn flat_colours(quads: &[Quad], slots: &[Slot; SLOTS], colours: &mut [V; CHUNK]) {
    for (quad, out) in quads.iter().zip(colours) {
        let origin = repeat_half(&slots[quad.slot()].planes.origin, 0);
        let whole = signed_right32::<{ FRACTION as i32 }>(origin);
        *out = pack16(pack32(whole, whole), pack32(whole, whole));
    }
}

/// RGBA, then S, T, Q and fog, at the first pixel of each half of the quad. A half lies in one block.
#[inline]
#[target_feature(enable = "avx2")]
fn halves(planes: &Planes, quad: &Quad) -> [V; 2] {
    let ((x, rows), dx) = (column_and_rows(planes, quad), lanes(planes.dx));
    let first = add32(add32(lanes(planes.origin), multiply32(dx, x)), rows);
    let into_blocks = sub32(x, splat(planes.block_start));
    let blocks =
        |column: V| multiply32(lanes(planes.block_dx), and(column, splat(planes.block_mask)));
    let right = add32(add32(dx, dx), blocks(add32(into_blocks, splat(2))));
    by_half(add32(first, blocks(into_blocks)), add32(first, right))
}

/// The quad's x, and what its rows add to each attribute.
#[inline]
#[target_feature(enable = "avx2")]
fn column_and_rows(planes: &Planes, quad: &Quad) -> (V, V) {
    let place = splat(bytemuck::cast(quad.place));
    // The row in sixteenths: x is under 4096, so none of it stays.
    let rows = multiply32(lanes(planes.dy), sub32(right32::<12>(place), splat(planes.anchor_y)));
    (and(place, splat(0xffff)), truncate(rows, splat(!15)))
}

#[inline]
#[target_feature(enable = "avx2")]
fn by_half(left: V, right: V) -> [V; 2] {
    [pick_halves::<0x20>(left, right), pick_halves::<0x31>(left, right)]
}

/// Four attributes (`half` says which) at each pixel of both halves, from those at their first.
#[inline]
#[target_feature(enable = "avx2")]
fn four_pixels(planes: &Planes, first: V, half: usize) -> [V; 4] {
    let (dx, dy) = (repeat_half(&planes.dx, half), repeat_half(&planes.row_dy, half));
    let second = add32(first, dx);
    [first, second, add32(first, dy), add32(second, dy)]
}

#[inline]
#[target_feature(enable = "avx2")]
fn colour(planes: &Planes, first: V) -> V {
    let [a, b, c, d] = four_pixels(planes, first, 0);
    let whole = |value: V| signed_right32::<{ FRACTION as i32 }>(value);
    pack16(pack32(whole(a), whole(b)), pack32(whole(c), whole(d)))
}
