//! Small triangles, drawn as a list of their pixels.
//!
//! A triangle of four pixels touches two or three quads, and leaves most of their lanes idle. Here
//! each pixel that it covers is a *fragment* in one list, and every stage works on full vectors:
//!
//! 1. `list`: the fragments, by testing each triangle's bounds sixteen pixels at a time
//! 2. `depth`: their places and Z, and the test that drops the hidden ones
//! 3. `interpolate`: their attributes, which pile up until there are enough to shade
//! 4. `write`: after the shading that quads get too, their way into the frame
//!
//! A fragment's *place* has x in bits 0 to 10, its slot in bits 11 to 15, and y above those.

mod depth;
mod interpolate;
mod list;
mod write;

use super::chosen::{Chosen, PerSlot};
use super::interpolate::Column;
use super::simd::*;
use super::surface::Surface;
use super::{CHUNK, Program, Queue, SLOTS};
use crate::draw::Shape;
use crate::render::Band;

/// The most pixels in the bounds of all slots. Triangles larger than that allows are quicker as quads.
const MOST_FRAGMENTS: usize = 80 * SLOTS;

const SLOT_SHIFT: i32 = 11;

/// The bits of a place that hold x and y.
const X_AND_Y: i32 = 0x07ff_07ff;

/// A value for each fragment, with room for a vector that starts at the last.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(32))]
struct List([i32; MOST_FRAGMENTS + 8]);

impl List {
    #[inline(always)]
    fn load(&self, at: usize) -> V {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.0[at.min(MOST_FRAGMENTS)..][..8]))
    }

    #[inline(always)]
    fn store(&mut self, at: usize, values: V) {
        self.0[at.min(MOST_FRAGMENTS)..][..8].copy_from_slice(&to_lanes(values));
    }
}

#[derive(bytemuck::Zeroable)]
pub struct Fragments {
    listing: list::Listing,
    depths: depth::Depths,
    /// The first pixel of each slot's bounds, as a place.
    corners: PerSlot<i32>,
    places: List,
    /// As a pair: x from the start of some block, and y in sixteenths from where `dy` counts.
    offsets: List,
    z: List,
    /// Where each fragment's Z is in memory, and then what was there.
    stored: List,
    factors: [interpolate::Factors; CHUNK],
    planes: [interpolate::Steps; SLOTS],
    /// The fragments that have attributes and wait to be shaded.
    waiting: usize,
    /// Their byte offsets in the frame; and if Z is left to the end, their places and Z.
    waiting_addresses: Column,
    waiting_places: Column,
    waiting_z: Column,
}

/// Whether a draw's triangles can be drawn as fragments, if they are small.
pub fn applies(program: &Program<'_>) -> bool {
    let Program { state, aliased, own_target, texture, .. } = program;
    state.shape == Shape::Triangle
        && !(state.antialiased() || state.settings.dthe || *aliased || *own_target)
        && state.settings.scanmsk < 2
        && texture.is_none_or(|(_, samplers)| samplers.details.scale().is_none())
}

impl Queue {
    /// Draws the chosen triangles, if all are small. Returns a bit for each that has a pixel, and
    /// the number of pixels. Some of those may have to wait for [`Queue::finish_fragments`].
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn draw_as_fragments(
        &mut self,
        program: &Program<'_>,
        chosen: &Chosen<'_>,
        band: &Band,
    ) -> Option<(u32, u64)> {
        let (fragments, geometry) = (&mut self.fragments, &self.geometry);
        let uses_z = program.effects.uses_z();
        if !fragments.prepare_listing(geometry, chosen, band)
            || uses_z && !fragments.depths.prepare(geometry, chosen, &fragments.corners)
        {
            return None;
        }
        if uses_z {
            fragments.prefetch(program.memory, &program.zbuffer, chosen);
        }
        let (has_pixels, covered) = fragments.listing.list(chosen);
        if program.effects.is_nothing() {
            return Some((has_pixels, covered as u64));
        }
        fragments.place(program, geometry, chosen);
        let (live, kept) =
            if uses_z { fragments.test(program, covered) } else { (has_pixels, covered) };
        if program.effects.frame_bits != 0 || program.late_z {
            self.set_up_steps(program, chosen, live);
            let mut done = 0;
            while done < kept {
                done += self.fragments.interpolate(program, done..kept, &mut self.pixels);
                if done < kept {
                    self.finish_fragments(program);
                }
            }
        }
        Some((has_pixels, covered as u64))
    }

    /// Shades and writes the fragments that are waiting.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn finish_fragments(&mut self, program: &Program<'_>) {
        let count = std::mem::take(&mut self.fragments.waiting);
        if count > 0 {
            self.apply_texture_and_fog(program, count.div_ceil(8));
            self.fragments.write(program, self.pixels.rgba.vectors(), count);
        }
    }
}

impl Fragments {
    /// Asks for the corner of each slot's bounds. Neighbouring triangles then cover the rest.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn prefetch(&self, memory: Memory<'_>, surface: &Surface<'_>, chosen: &Chosen<'_>) {
        let addresses = surface.addresses();
        for group in chosen.groups() {
            for offset in to_lanes(addresses.of(self.corners.get(group))) {
                memory.prefetch(offset);
            }
        }
    }
}
