//! Each fragment's place and Z, and the depth test.

use std::arch::x86_64::*;
use std::ops::{BitAnd, BitOr, Not};

use super::super::Program;
use super::super::chosen::{Chosen, PerSlot};
use super::super::depth::{MARGIN, ZBuffer};
use super::super::geometry::Geometry;
use super::super::simd::*;
use super::list::{ENTRY_SLOT, ENTRY_Y};
use super::{Fragments, MOST_FRAGMENTS, SLOT_SHIFT, X_AND_Y};
use crate::draw::DepthTest;
use crate::draw::depth::SHORTFALL;

/// Each slot's Z, in whole units that wrap and signed 65,536ths.
#[derive(bytemuck::Zeroable)]
pub struct Depths {
    /// At the corner of the bounds.
    whole: PerSlot<i32>,
    fraction: PerSlot<i32>,
    /// For a sixty-fourth of a pixel along x, and a sixteenth along y. The fractions are a pair.
    whole_steps: [PerSlot<i32>; 2],
    fraction_steps: PerSlot<i32>,
}

/// From pixels to the units of the steps, as a pair.
const STEPS_PER_PIXEL: i32 = 16 << 16 | 64;

impl Depths {
    /// Returns false if some triangle's Z can wrap, or has a step that was cut.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn prepare(
        &mut self,
        geometry: &Geometry,
        chosen: &Chosen<'_>,
        corners: &PerSlot<i32>,
    ) -> bool {
        let mut unfit = 0;
        for group in chosen.groups() {
            let words = |axis: usize| {
                let steps = &geometry.z_steps[axis];
                let (low, high) = split64(steps.get(2 * group), steps.get(2 * group + 1));
                (
                    _mm256_permute4x64_epi64::<0b11_01_10_00>(low),
                    _mm256_permute4x64_epi64::<0b11_01_10_00>(high),
                )
            };
            let (dx, dy) = (words(0), words(1));
            let whole = |(low, high): (V, V)| {
                let cut = or(left32::<16>(high), right32::<16>(low));
                sub32(cut, signed_right32::<31>(left32::<16>(low)))
            };
            let is_level = |(low, high): (V, V)| equal32(or(low, high), zero());
            let steps = [whole(dx), whole(dy)];
            let fraction_steps = blend16::<0xaa>(dx.0, left32::<16>(dy.0));

            let (a, b, c) =
                (geometry.z[0].get(group), geometry.z[1].get(group), geometry.z[2].get(group));
            let inset = |z: V| sub32(z, splat(MARGIN as i32));
            let furthest = max32_unsigned(max32_unsigned(inset(a), inset(b)), inset(c));
            let limit = splat((u32::MAX - 2 * MARGIN) as i32);
            let is_inside = equal32(max32_unsigned(furthest, limit), limit);
            let is_gentle = greater32(splat(1 << 17), or(abs32(dx.1), abs32(dy.1)));
            let is_flat = and(equal32(a, b), equal32(a, c));
            unfit |= u32::from(!signs(or(is_flat, and(is_inside, is_gentle)))) << (8 * group);

            let corner = and(corners.get(group), splat(X_AND_Y));
            let x = sub32(left32::<4>(and(corner, splat(0xffff))), geometry.anchor_x.get(group));
            let y = sub32(right32::<12>(corner), geometry.anchor_y.get(group));
            let (x, anchor) = (left32::<2>(x), geometry.anchor_vertex.get(group));
            let z = select(equal32(anchor, zero()), a, select(equal32(anchor, splat(1)), b, c));
            let moved = add32(multiply32(steps[0], x), multiply32(steps[1], y));
            let y_sign = without(or(signed_right32::<31>(dy.1), splat(1)), is_level(dy));
            let shortfalls = add32(add32(is_level(dx), splat(1)), y_sign);
            let fraction = dot16(fraction_steps, blend16::<0xaa>(x, left32::<16>(y)));
            self.whole.set(group, add32(z, moved));
            self.fraction
                .set(group, sub32(fraction, multiply32(shortfalls, splat(SHORTFALL as i32))));
            self.whole_steps[0].set(group, steps[0]);
            self.whole_steps[1].set(group, steps[1]);
            self.fraction_steps.set(group, fraction_steps);
        }
        unfit & chosen.slots() == 0
    }
}

impl Fragments {
    /// Fills in each listed fragment's place and offsets, and its Z and where that is stored.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn place(
        &mut self,
        program: &Program<'_>,
        geometry: &Geometry,
        chosen: &Chosen<'_>,
    ) {
        if program.effects.uses_z() {
            self.place_each::<true>(program, geometry, chosen);
        } else {
            self.place_each::<false>(program, geometry, chosen);
        }
    }

    /// A vector takes its fragments from eight slots, so that one permutation looks a value up.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn place_each<const Z: bool>(
        &mut self,
        program: &Program<'_>,
        geometry: &Geometry,
        chosen: &Chosen<'_>,
    ) {
        let (depths, most) = (&self.depths, splat(program.zbuffer.mask as i32));
        let addresses = program.zbuffer.addresses();
        for group in chosen.groups() {
            let anchor_y =
                add32(geometry.anchor_y.get(group), left32::<4>(geometry.at_bottom.get(group)));
            let origins = blend16::<0xaa>(geometry.block_start.get(group), left32::<16>(anchor_y));
            let starts = &self.listing.starts;
            let (mut at, end) =
                (starts[8 * group] as usize, starts[chosen.count.min(8 * group + 8)] as usize);
            while at < end.min(MOST_FRAGMENTS) {
                let entries: &[u16; 8] =
                    self.listing.entries[at..].first_chunk().expect("there is room");
                let entries = _mm256_cvtepu16_epi32(load128(entries));
                let slots = right32::<ENTRY_SLOT>(entries);
                let each = |values: &PerSlot<i32>| pick(values.get(group), slots);
                let moved = and(or(entries, left32::<{ 16 - ENTRY_Y }>(entries)), splat(0x1f_001f));
                let place = add32(each(&self.corners), moved);
                self.places.store(at, place);
                let scaled = multiply16(place, splat(16 << 16 | 1));
                self.offsets.store(at, sub16(scaled, pick(origins, slots)));
                if Z {
                    let steps = multiply16(moved, splat(STEPS_PER_PIXEL));
                    let fraction =
                        add32(dot16(steps, each(&depths.fraction_steps)), each(&depths.fraction));
                    let across =
                        multiply32(each(&depths.whole_steps[0]), and(steps, splat(0xffff)));
                    let down = multiply32(each(&depths.whole_steps[1]), right32::<16>(steps));
                    let whole = add32(add32(across, down), each(&depths.whole));
                    self.z.store(
                        at,
                        min32_unsigned(add32(whole, signed_right32::<16>(fraction)), most),
                    );
                }
                at += 8;
            }
        }
        let count = self.listing.starts[chosen.count] as usize;
        for at in (0..if Z { count.min(MOST_FRAGMENTS) } else { 0 }).step_by(8) {
            self.stored.store(at, addresses.of(self.places.load(at)));
        }
    }

    /// Drops the hidden ones of `count` fragments. Returns a bit for each slot that keeps one, and
    /// how many are kept.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn test(&mut self, program: &Program<'_>, count: usize) -> (u32, usize) {
        let (test, most) = (program.effects.depth_test, program.zbuffer.mask);
        let (memory, count) = (program.memory, count.min(MOST_FRAGMENTS));
        // One at a time, since a later triangle may cover the same pixel. A test that passes can only
        // raise Z, so that the greater of the two is what stays.
        macro_rules! each {
            (|$at:ident, $z:pat_param| $old:expr) => {
                for (stored, &z) in self.stored.0[..count].iter_mut().zip(&self.z.0[..count]) {
                    let ($at, $z) = (*stored, z as u32);
                    // SAFETY: `Addresses` gave the offset, for a pixel in this thread's rows.
                    *stored = unsafe { $old } as i32;
                }
            };
        }
        match (program.writes_z_early(), test == DepthTest::Always, most) {
            (false, _, 0xffff) => each!(|at, _| memory.read::<u16>(at)),
            (false, ..) => each!(|at, _| memory.read::<u32>(at)),
            (true, true, 0xffff) => each!(|at, z| replace(memory, at, 0xffff, z as u16)),
            (true, true, _) => each!(|at, z| replace(memory, at, most, z)),
            (true, false, 0xffff) => each!(|at, z| raise(memory, at, 0xffff, z as u16)),
            (true, false, u32::MAX) => each!(|at, z| raise(memory, at, u32::MAX, z)),
            (true, false, _) => each!(|at, z| raise(memory, at, most, z)),
        }
        let (zbuffer, mut kept, mut live) = (ZBuffer::of(&program.zbuffer), 0, zero());
        for at in (0..count).step_by(8) {
            let (z, place) = (self.z.load(at), self.places.load(at));
            let listed = greater32(splat((count - at) as i32), lanes([0, 1, 2, 3, 4, 5, 6, 7]));
            let passed = and(listed, zbuffer.test(self.stored.load(at), z, test));
            let slot = and(right32::<SLOT_SHIFT>(place), splat(31));
            live = or(live, left32_by(right32::<31>(passed), slot));
            let (order, offsets) = (kept_lanes(signs(passed)), self.offsets.load(at));
            self.places.store(kept, pick(place, order));
            self.offsets.store(kept, pick(offsets, order));
            if program.late_z {
                self.z.store(kept, pick(z, order));
            }
            kept += signs(passed).count_ones() as usize;
        }
        (any_bits(live) as u32, kept)
    }
}

/// A 16- or 32-bit unit of the Z buffer.
trait Unit:
    bytemuck::Pod + Ord + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
}

impl Unit for u16 {}
impl Unit for u32 {}

/// Stores `z` in the `bits` of a unit, and returns the old unit.
///
/// # Safety
/// As for [`Memory::write`].
#[inline(always)]
unsafe fn replace<T: Unit>(memory: Memory<'_>, offset: i32, bits: T, z: T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let old: T = memory.read(offset);
        memory.write(offset, old & !bits | z);
        old
    }
}

/// As [`replace`], unless those bits hold a greater Z.
#[inline(always)]
unsafe fn raise<T: Unit>(memory: Memory<'_>, offset: i32, bits: T, z: T) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        let old: T = memory.read(offset);
        memory.write(offset, old.max(old & !bits | z));
        old
    }
}
