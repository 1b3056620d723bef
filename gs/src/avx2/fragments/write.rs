//! Shaded fragments' way into the frame, in drawing order.

use super::super::Program;
use super::super::output::{Access, Output, Shaded, specialised};
use super::super::simd::*;
use super::Fragments;

/// The words of eight pixels, wherever they are.
struct Scattered<'a> {
    memory: Memory<'a>,
    offsets: [i32; 8],
}

impl<'a> Scattered<'a> {
    /// `addresses` must come from `Addresses`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(memory: Memory<'a>, addresses: V) -> Self {
        // Through memory, since the compiler's own way from a vector to eight registers is slower.
        Self { memory, offsets: std::hint::black_box(to_lanes(and(addresses, splat(!3)))) }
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
    pub(super) fn write(&self, program: &Program<'_>, colours: &[V], count: usize) {
        if program.output.only_stores {
            return self.store(program, colours, count);
        }
        specialised!(program, self.merge(program, program.output, colours, count));
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn store(&self, program: &Program<'_>, colours: &[V], count: usize) {
        let memory = program.memory;
        let offsets: &[i32] = bytemuck::cast_slice(self.waiting_addresses.vectors());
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
        output: &Output,
        colours: &[V],
        count: usize,
    ) {
        let (memory, zbuffer) = (program.memory, program.zbuffer.addresses());
        let (addresses, places, z) = (
            self.waiting_addresses.vectors(),
            self.waiting_places.vectors(),
            self.waiting_z.vectors(),
        );
        let late_z = TESTS && program.late_z;
        // Bit 1 of an address chooses a half of its word.
        let shift = |addresses: V| and(left32::<3>(addresses), splat(16));
        let write = |[in_frame, in_zbuffer, z, rgba]: [V; 4]| {
            let shift = if NARROW { shift(in_frame) } else { shift(in_zbuffer) };
            output.merge::<TESTS, BLENDS, NARROW, _>(
                Shaded { rgba, z, drawn: all_if(true), shift, y: 0, is_edge: false },
                &Scattered::new(memory, in_frame),
                || Scattered::new(memory, in_zbuffer),
            );
        };
        for index in 0..count.div_ceil(8).min(addresses.len()) {
            let in_zbuffer = if late_z { zbuffer.of(places[index]) } else { zero() };
            let eight = [addresses[index], in_zbuffer, z[index], colours[index]];
            let shares_a_word = has_repeats(right32::<2>(eight[0]))
                || late_z && has_repeats(right32::<2>(in_zbuffer));
            let one_by_one = shares_a_word || 8 * index + 8 > count;
            for lane in 0..if one_by_one { (count - 8 * index).min(8) } else { 1 } {
                let one = |field: usize| pick(eight[field], splat(lane as i32));
                write(if one_by_one { [one(0), one(1), one(2), one(3)] } else { eight });
            }
        }
    }
}
