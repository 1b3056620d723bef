//! Shaded fragments' way into the frame, in drawing order.

use super::super::Program;
use super::super::output::{Access, Output, Shaded, specialised};
use super::super::simd::*;
use super::super::surface::{Addresses, Surface};
use super::{Fragments, X_AND_Y};

/// The words of eight pixels, wherever they are.
struct Scattered<'a> {
    memory: Memory<'a>,
    offsets: [i32; 8],
}

impl<'a> Scattered<'a> {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(memory: Memory<'a>, addresses: &Addresses, places: V) -> Self {
        Self { memory, offsets: to_lanes(and(addresses.of(places), splat(!3))) }
    }
}

impl Access for Scattered<'_> {
    #[inline(always)]
    fn load(&self) -> V {
        // SAFETY: `Addresses` gave the offsets, for pixels in this thread's rows.
        lanes(std::array::from_fn(|lane| unsafe { self.memory.read(self.offsets[lane]) }))
    }

    #[inline(always)]
    fn store(&self, words: V) {
        for (&offset, word) in self.offsets.iter().zip(to_lanes(words)) {
            // SAFETY: as for `load`.
            unsafe { self.memory.write(offset, word) };
        }
    }
}

/// Whether two lanes are equal.
#[inline]
#[target_feature(enable = "avx2")]
fn has_repeats(keys: V) -> bool {
    let (next, opposite) = (shuffle32::<0b00_11_10_01>(keys), shuffle32::<0b01_00_11_10>(keys));
    let swapped = pick_halves::<0x01>(keys, keys);
    let within = or(equal32(keys, next), equal32(keys, opposite));
    let across = or(equal32(swapped, keys), or(equal32(swapped, next), equal32(swapped, opposite)));
    signs(or(within, across)) != 0
}

impl Fragments {
    /// Writes the first `count` waiting fragments.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn write(&mut self, program: &Program<'_>, colours: &[V], count: usize) {
        if program.output.only_stores() {
            return self.store(program, colours, count);
        }
        specialised!(program, self.merge(program, colours, count));
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn store(&mut self, program: &Program<'_>, colours: &[V], count: usize) {
        let (memory, addresses) = (program.memory, program.frame.addresses());
        for places in &mut self.waiting_places.vectors_mut()[..count.div_ceil(8)] {
            *places = addresses.of(*places);
        }
        let offsets: &[i32] = bytemuck::cast_slice(self.waiting_places.vectors());
        for (&offset, &rgba) in offsets[..count].iter().zip(bytemuck::cast_slice::<_, u32>(colours))
        {
            // SAFETY: `Addresses` gave the offset, for a pixel in this thread's rows.
            unsafe { memory.write(offset, rgba) };
        }
    }

    /// Eight fragments are read, changed and written together, unless two of them share a word.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn merge<const TESTS: bool, const BLENDS: bool, const NARROW: bool>(
        &self,
        program: &Program<'_>,
        colours: &[V],
        count: usize,
    ) {
        let (memory, output): (_, Output<'_>) = (program.memory, program.output);
        let (frame, zbuffer) = (program.frame.addresses(), program.zbuffer.addresses());
        // A word of a 16-bit buffer holds two pixels, which are eight apart.
        let has_halves = NARROW || program.late_z && program.zbuffer.is_narrow();
        let word_bits = splat(X_AND_Y & !(8 * i32::from(has_halves)));
        let each = self.waiting_places.vectors().iter().zip(self.waiting_z.vectors()).zip(colours);
        for (at, ((&places, &z), &rgba)) in (0..count).step_by(8).zip(each) {
            let together = at + 8 <= count && !has_repeats(and(places, word_bits));
            let (mut eight, mut lane) = ((places, z, rgba), 0);
            loop {
                if !together {
                    let one = |values: V| pick(values, splat(lane as i32));
                    eight = (one(places), one(z), one(rgba));
                }
                let (places, z, rgba) = eight;
                let (drawn, shift) = (all_if(true), Surface::narrow_shifts(places));
                output.merge::<TESTS, BLENDS, NARROW, _>(
                    Shaded { rgba, z, drawn, shift, y: 0, is_edge: false },
                    &Scattered::new(memory, &frame, places),
                    || Scattered::new(memory, &zbuffer, places),
                );
                lane += 1;
                if together || lane == 8 || at + lane == count {
                    break;
                }
            }
        }
    }
}
