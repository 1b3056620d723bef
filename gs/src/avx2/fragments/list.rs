//! Which pixels each small triangle covers.
//!
//! The pixels of its bounds are taken in reading order, sixteen at a time. The triangle is small, so
//! its sides' values there fit 16 bits.

use std::arch::x86_64::*;

use super::super::SLOTS;
use super::super::chosen::{Chosen, PerSlot};
use super::super::geometry::Geometry;
use super::super::simd::*;
use super::{Fragments, MOST_FRAGMENTS, SLOT_SHIFT};
use crate::render::Band;

/// A small triangle is under this many pixels wide and high.
const SIDE: usize = 32;
/// Its bounds hold at most this many pixels.
const MOST_PIXELS: usize = 16 * RUNS;
/// A *run* is sixteen successive pixels of the bounds.
const RUNS: usize = 16;
const MOST_RUNS: usize = MOST_FRAGMENTS / 16 + SLOTS;

const SUCCESSIVE: V =
    lanes([1 << 16, 0x3_0002, 0x5_0004, 0x7_0006, 0x9_0008, 0xb_000a, 0xd_000c, 0xf_000e]);

/// An *entry* has a pixel's x and y from the corner of the bounds, five bits each, and then its slot.
pub const ENTRY_Y: i32 = 5;
pub const ENTRY_SLOT: i32 = 10;

#[repr(C, align(32))]
struct Aligned<T>(T);

/// For each width of bounds, less one, the entries of successive pixels.
static ENTRIES: Aligned<[[[u16; 16]; RUNS]; SIDE]> = {
    let (mut entries, mut index) = ([[[0; 16]; RUNS]; SIDE], 0);
    while index < SIDE * MOST_PIXELS {
        let (width, pixel) = (index / MOST_PIXELS + 1, index % MOST_PIXELS);
        entries[width - 1][pixel / 16][pixel % 16] = (pixel % width + pixel / width * SIDE) as u16;
        index += 1;
    }
    Aligned(entries)
};

/// For each mask, the [`shuffle8`] pattern that moves its halfwords to the front.
static COMPRESSING: Aligned<[[u16; 8]; 256]> = {
    let (mut patterns, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        let (mask, lane) = (index / 8, index % 8);
        let rank = (mask & ((1usize << lane) - 1)).count_ones() as usize;
        patterns[mask][rank] = 0x0100 + 0x0202 * lane as u16;
        index += 1;
    }
    Aligned(patterns)
};

#[derive(bytemuck::Zeroable)]
pub struct Listing {
    /// For two of the sides: what a step of the entry adds, what a step of y adds besides, and the
    /// value at the corner. Then the sum of all three sides' values, which is the same everywhere.
    /// Each is in both halves of its word.
    sides: [[PerSlot<i32>; 3]; 2],
    total: PerSlot<i32>,
    last_rows: PerSlot<i32>,
    /// A run is named by its index in [`ENTRIES`], with its slot above that as in an entry.
    first_runs: PerSlot<i32>,
    runs: [u16; MOST_RUNS + RUNS],
    /// For each run, bytes 0 and 2 have a bit for each pixel that is not covered.
    masks: [u32; MOST_RUNS],
    areas: PerSlot<i32>,
    /// With room for sixteen after the last.
    pub entries: [u16; MOST_FRAGMENTS + 16],
    /// How many entries come before each slot's, and then how many there are.
    pub starts: [i32; SLOTS + 1],
}

impl Fragments {
    /// Returns false if the triangles are too large.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn prepare_listing(
        &mut self,
        geometry: &Geometry,
        chosen: &Chosen<'_>,
        band: &Band,
    ) -> bool {
        let (listing, mut large, mut total) = (&mut self.listing, geometry.irregular, zero());
        for group in chosen.groups() {
            let (mut near, mut far) = (geometry.near.get(group), geometry.far.get(group));
            if !band.is_whole() {
                // The thread's strips are too far apart for a small triangle to meet two.
                let top = left32::<16>(chosen.strips.get(group));
                let bottom = add32(top, splat(band.strip_rows() << 16 | 0x7fff));
                (near, far) = (max16(near, top), min16(far, bottom));
            }
            let size = sub16(far, near);
            let area = dot16(size, right32::<16>(size));
            let [_, b, c] = geometry.corners(group);
            let extent = |b: V, c: V| or(or(abs32(b), abs32(c)), abs32(sub32(b, c)));
            let wide =
                greater32(or(extent(b.0, c.0), extent(b.1, c.1)), splat(16 * SIDE as i32 - 1));
            large |= u32::from(signs(or(wide, greater32(area, splat(MOST_PIXELS as i32)))))
                << (8 * group);
            total = add32(total, and(area, lane_mask((chosen.slots() >> (8 * group)) as u8)));
            let slots = add32(splat(8 * group as i32), lanes([0, 1, 2, 3, 4, 5, 6, 7]));
            self.corners.set(group, or(near, left32::<SLOT_SHIFT>(slots)));
            let last = sub16(size, splat16(1));
            let first_run = multiply16(and(last, splat(SIDE as i32 - 1)), splat(RUNS as i32));
            listing.first_runs.set(group, or(first_run, left32::<ENTRY_SLOT>(slots)));
            listing.last_rows.set(group, blend16::<0xaa>(right32::<16>(last), last));
            listing.areas.set(group, area);
        }
        if large & chosen.slots() != 0
            || sum(total) as usize > MOST_FRAGMENTS / SLOTS * chosen.count
        {
            return false;
        }
        let twice = pattern([0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13]);
        for group in chosen.groups() {
            let sides = geometry.sides(group, and(self.corners.get(group), splat(super::X_AND_Y)));
            for (stored, side) in listing.sides.iter_mut().zip(&sides) {
                stored[0].set(group, shuffle8(side.a, twice));
                stored[1].set(group, shuffle8(sub32(side.b, left32::<ENTRY_Y>(side.a)), twice));
                stored[2].set(group, shuffle8(side.c, twice));
            }
            listing
                .total
                .set(group, shuffle8(add32(add32(sides[0].c, sides[1].c), sides[2].c), twice));
        }
        true
    }
}

impl Listing {
    /// Returns a bit for each slot that has a pixel, and the number of pixels.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn list(&mut self, chosen: &Chosen<'_>) -> (u32, usize) {
        // How many runs a triangle has is too random to branch on, so they are listed first.
        let mut count = 0;
        for slot in 0..chosen.count.min(SLOTS) {
            let runs: &mut [u16; 16] = self.runs[count..].first_chunk_mut().expect("there is room");
            *runs = bytemuck::cast(add16(splat16(self.first_runs.0[slot] as i16), SUCCESSIVE));
            count += (self.areas.0[slot] as u32).div_ceil(16) as usize;
        }
        let runs = &self.runs[..count];
        let entries_of = |run: u16| &ENTRIES.0.as_flattened()[usize::from(run) % (SIDE * RUNS)];
        let slot_of = |run: u16| usize::from(run >> ENTRY_SLOT) % SLOTS;
        for (&run, mask) in runs.iter().zip(&mut self.masks) {
            let all = |values: &PerSlot<i32>| splat(values.0[slot_of(run)]);
            let pixels: V = bytemuck::cast(*entries_of(run));
            let rows = right16::<ENTRY_Y>(pixels);
            let value = |[entry, row, corner]: &[PerSlot<i32>; 3]| {
                let steps = add16(multiply16(pixels, all(entry)), multiply16(rows, all(row)));
                add16(steps, all(corner))
            };
            let (first, second) = (value(&self.sides[0]), value(&self.sides[1]));
            let third = sub16(sub16(all(&self.total), first), second);
            let outside = or(or(first, second), or(third, sub16(all(&self.last_rows), rows)));
            *mask = _mm256_movemask_epi8(_mm256_packs_epi16(outside, outside)) as u32;
        }
        let mut count = 0usize;
        for (&run, mask) in runs.iter().zip(&self.masks) {
            let slot_bits = _mm_set1_epi16((run & !0 << ENTRY_SLOT) as i16);
            let [first, _, second, _] = (!mask).to_le_bytes();
            for (entries, mask) in entries_of(run).as_chunks::<8>().0.iter().zip([first, second]) {
                let kept =
                    _mm_shuffle_epi8(load128(entries), load128(&COMPRESSING.0[usize::from(mask)]));
                // SAFETY: `prepare_listing` found that the bounds hold at most `MOST_FRAGMENTS`.
                unsafe {
                    let end = self.entries.as_mut_ptr().add(count);
                    _mm_storeu_si128(end.cast(), _mm_or_si128(kept, slot_bits));
                }
                count += mask.count_ones() as usize;
            }
            self.starts[slot_of(run) + 1] = count as i32;
        }
        let mut has_pixels = 0;
        for group in 0..SLOTS / 8 {
            let starts = |first: usize| {
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.starts[first..][..8]))
            };
            let grew = greater32(starts(8 * group + 1), starts(8 * group));
            has_pixels |= u32::from(signs(grew)) << (8 * group);
        }
        (has_pixels & chosen.slots(), count)
    }
}
