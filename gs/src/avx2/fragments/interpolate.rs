//! Each fragment's attributes. They are worked out a fragment at a time, with a lane for each
//! attribute, and then eight fragments are transposed.

use std::ops::Range;

use super::super::chosen::Chosen;
use super::super::interpolate::{LANES, Pixels};
use super::super::simd::*;
use super::super::{Program, Queue, SLOTS};
use super::{Fragments, SLOT_SHIFT};
use crate::draw::planes::{FRACTION, block_width};

/// A triangle's `Planes`, with x counted from the start of a block.
#[derive(bytemuck::Zeroable)]
#[repr(C)]
pub struct Steps([[V; 4]; 2]);

/// What a fragment multiplies its triangle's steps by, and which steps those are.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Factors {
    columns: [i32; 8],
    sixteenths: [i32; 8],
    /// A byte offset in `planes`.
    steps: [i32; 8],
}

impl Queue {
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn set_up_steps(&mut self, program: &Program<'_>, chosen: &Chosen<'_>, slots: u32) {
        let triangles = (chosen, &mut self.geometry);
        self.attributes.set_up(program.state, triangles, slots, |slot, slopes, geometry| {
            let to_block = multiply32(slopes.dx, splat(geometry.block_start.0[slot]));
            let row = |origin: V| [origin, slopes.dx, slopes.block_dx, slopes.dy];
            let even = add32(slopes.origin, to_block);
            self.fragments.planes[slot] = Steps([row(even), row(add32(even, slopes.row_dy))]);
        });
    }
}

impl Fragments {
    /// Moves as many of `fragments` as there is room for to those that wait, and says how many.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn interpolate(
        &mut self,
        program: &Program<'_>,
        fragments: Range<usize>,
        pixels: &mut Pixels,
    ) -> usize {
        let count = fragments.len().min(LANES - self.waiting);
        let (first, to, block_mask) =
            (fragments.start, self.waiting, splat(-block_width(program.state)));
        let addresses = program.frame.addresses();
        let factors = &mut self.factors[..count.div_ceil(8).min(LANES / 8)];
        for (at, factors) in (0..).step_by(8).zip(&mut *factors) {
            let (place, offsets) = (self.places.load(first + at), self.offsets.load(first + at));
            let in_frame = addresses.of(place);
            self.waiting_addresses.store(to + at, in_frame);
            program.memory.prefetch(to_lanes(in_frame)[0]);
            program.memory.prefetch(to_lanes(in_frame)[4]);
            if program.late_z {
                self.waiting_places.store(to + at, place);
                self.waiting_z.store(to + at, self.z.load(first + at));
            }
            let columns =
                signed_right32::<{ 32 - SLOT_SHIFT }>(left32::<{ 32 - SLOT_SHIFT }>(offsets));
            let odd = and(right32::<12>(place), splat(16));
            let slot = and(right32::<{ SLOT_SHIFT - 8 }>(place), splat((SLOTS as i32 - 1) << 8));
            *factors = Factors {
                columns: to_lanes(columns),
                sixteenths: to_lanes(sub32(signed_right32::<16>(offsets), odd)),
                steps: to_lanes(or(slot, left32::<3>(odd))),
            };
        }
        const { assert!(size_of::<Steps>() == 1 << 8) };
        for (at, factors) in (to..).step_by(8).zip(&*factors) {
            let values = |lane: usize| {
                // SAFETY: the offset is that of one half of some slot's steps.
                let [origin, dx, block_dx, dy] = unsafe {
                    self.planes
                        .as_ptr()
                        .byte_add(factors.steps[lane] as u32 as usize)
                        .cast::<[V; 4]>()
                        .read()
                };
                let x = splat(factors.columns[lane]);
                let across = add32(multiply32(dx, x), multiply32(block_dx, and(x, block_mask)));
                let down = truncate(multiply32(dy, splat(factors.sixteenths[lane])), splat(!15));
                add32(add32(origin, across), down)
            };
            let two = |lane: usize| {
                let (first, second) = (values(lane), values(lane + 4));
                let colours =
                    signed_right32::<{ FRACTION as i32 }>(pick_halves::<0x20>(first, second));
                (colours, pick_halves::<0x31>(first, second))
            };
            let (a, b, c, d) = (two(0), two(1), two(2), two(3));
            pixels.rgba.store(at, pack16(pack32(a.0, b.0), pack32(c.0, d.0)));
            let [s, t, q, fog] = transpose4([a.1, b.1, c.1, d.1]);
            pixels.stq[0].store(at, s);
            pixels.stq[1].store(at, t);
            pixels.stq[2].store(at, q);
            pixels.fog.store(at, fog);
        }
        self.waiting += count;
        count
    }
}
