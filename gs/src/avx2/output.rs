//! The tests that wait for a pixel's colour, then blending, dither and the write, in drawing order.

use std::ops::Range;

use super::depth::ZBuffer;
use super::simd::*;
use super::surface::Surface;
use super::{Program, Queue};
use crate::draw::{AlphaTest, DrawState};

const PASS_ALL: AlphaTest = AlphaTest {
    low: 0,
    high: 255,
    inverted: false,
    failing_frame_bits: 0,
    failing_writes_z: false,
};

/// `(A - B) C / 128 + D`, on a row whose new and old channels are interleaved.
pub struct Blender {
    /// What the new and the old channel weigh: in 64 (A - B), and in D.
    difference: V,
    addend: V,
    /// C is the bytes that this picks, or else the fixed value.
    factor: V,
    fixed: V,
    /// PABE: only pixels whose alpha has its top bit set are blended.
    per_pixel: bool,
    /// For the four rows of the matrix, if dithering.
    dither: Option<[V; 4]>,
    /// Without COLCLAMP a channel keeps its low eight bits.
    kept: V,
}

impl Blender {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(state: &DrawState) -> Self {
        let (alpha, settings) = (state.context.alpha, &state.settings);
        let [a, b, d] = if state.blends() { [alpha.a(), alpha.b(), alpha.d()] } else { [0; 3] };
        let weights = |weight: &dyn Fn(u32) -> i8| {
            splat16(i16::from_le_bytes([weight(0) as u8, weight(1) as u8]))
        };
        let pick = |pixel: u8| [pixel + 6, pixel + 7, NONE, NONE][alpha.c() as usize];
        let (p, q) = (pick(0), pick(8));
        let dither_row = |y: u32| {
            let pixel = |x: u32| [settings.dither(x, y) as i16; 4];
            bytemuck::cast([pixel(0), pixel(1), pixel(2), pixel(3)])
        };
        Self {
            difference: weights(&|input| 64 * ((a == input) as i8 - (b == input) as i8)),
            addend: weights(&|input| (d == input) as i8),
            factor: pattern([
                p, NONE, p, NONE, p, NONE, p, NONE, q, NONE, q, NONE, q, NONE, q, NONE,
            ]),
            fixed: splat16(if alpha.c() >= 2 { alpha.fix() as i16 } else { 0 }),
            per_pixel: settings.pabe,
            dither: if settings.dthe {
                Some([dither_row(0), dither_row(1), dither_row(2), dither_row(3)])
            } else {
                None
            },
            kept: splat16(if settings.colclamp { -1 } else { 255 }),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn apply(&self, new: V, old: V, y: i32) -> V {
        let row = |both: V, y: i32| {
            let factor = left16::<3>(or(shuffle8(both, self.factor), self.fixed));
            let mut value = add16(
                multiply16_high(dot8(both, self.difference), factor),
                dot8(both, self.addend),
            );
            if self.per_pixel {
                let alpha = shuffle8(
                    both,
                    pattern([6, 6, 6, 6, 6, 6, 6, 6, 14, 14, 14, 14, 14, 14, 14, 14]),
                );
                value = select(signed_right16::<15>(alpha), value, and(both, splat16(255)));
            }
            if let Some(dither) = &self.dither {
                value = add16(value, dither[y as usize % 4]);
            }
            and(value, self.kept)
        };
        let rgb = pack16(row(zip8_low(new, old), y), row(zip8_high(new, old), y | 1));
        select(splat(0xff_ffff), rgb, new)
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn widen(pixel: V) -> V {
    let red_green =
        or(and(left32::<3>(pixel), splat(0xf8)), and(left32::<6>(pixel), splat(0xf800)));
    let blue_alpha =
        or(and(left32::<9>(pixel), splat(0xf8_0000)), and(left32::<16>(pixel), splat(i32::MIN)));
    or(red_green, blue_alpha)
}

#[inline]
#[target_feature(enable = "avx2")]
fn narrow(rgba: V) -> V {
    let red_green = or(and(right32::<3>(rgba), splat(0x1f)), and(right32::<6>(rgba), splat(0x3e0)));
    let blue_alpha =
        or(and(right32::<9>(rgba), splat(0x7c00)), and(right32::<16>(rgba), splat(0x8000)));
    or(red_green, blue_alpha)
}

impl Queue {
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn output(&self, program: &Program<'_>, chunk: Range<usize>, colours: &[V]) {
        let effects = &program.effects;
        let tests =
            program.late_z || effects.alpha_test.is_some() || effects.destination_test.is_some();
        let blends = program.state.blends() || program.state.settings.dthe;
        match (tests, blends, program.frame.is_narrow()) {
            (false, false, false) => self.write::<false, false, false>(program, chunk, colours),
            (false, false, true) => self.write::<false, false, true>(program, chunk, colours),
            (false, true, false) => self.write::<false, true, false>(program, chunk, colours),
            (false, true, true) => self.write::<false, true, true>(program, chunk, colours),
            (true, false, false) => self.write::<true, false, false>(program, chunk, colours),
            (true, false, true) => self.write::<true, false, true>(program, chunk, colours),
            (true, true, false) => self.write::<true, true, false>(program, chunk, colours),
            (true, true, true) => self.write::<true, true, true>(program, chunk, colours),
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn write<const TESTS: bool, const BLENDS: bool, const NARROW: bool>(
        &self,
        program: &Program<'_>,
        chunk: Range<usize>,
        colours: &[V],
    ) {
        let Program { memory, state, effects, frame, late_z, .. } = *program;
        let (zbuffer, narrow_z, blender) =
            (ZBuffer::new(program), program.zbuffer.is_narrow(), &program.blender);
        let alpha_test = effects.alpha_test.unwrap_or(PASS_ALL);
        let frame_bits = splat(effects.frame_bits as i32);
        let forced_alpha = splat((state.context.fba as i32) << 31);
        // A 24-bit pixel reads with an alpha of 128.
        let (old_bits, old_alpha) =
            (splat(frame.mask as i32), splat((!frame.mask & 1 << 31) as i32));
        let uses_frame = effects.uses_frame();

        let quads = self.quads[chunk.clone()].iter().zip(&self.z[chunk]);
        for ((quad, &z), &rgba) in quads.zip(colours) {
            let (words, shift) =
                (frame.words(memory, quad.x(), quad.y()), Surface::narrow_shift(quad.x()));
            let stored = if !TESTS || uses_frame { words.load() } else { zero() };
            let old = if NARROW {
                widen(right32_by(stored, shift))
            } else {
                or(and(stored, old_bits), old_alpha)
            };
            let mut drawn = lane_mask(quad.mask);
            let mut bits = frame_bits;
            if TESTS {
                if let Some(passing) = effects.destination_test {
                    drawn = without(drawn, xor(signed_right32::<31>(old), all_if(passing)));
                }
                let alpha = right32::<24>(rgba);
                let outside = or(
                    greater32(splat(alpha_test.low), alpha),
                    greater32(alpha, splat(alpha_test.high)),
                );
                let failed = xor(outside, all_if(alpha_test.inverted));
                bits = select(failed, splat(alpha_test.failing_frame_bits as i32), frame_bits);
                if late_z {
                    let stored = zbuffer.load(quad.x(), quad.y(), narrow_z);
                    drawn = and(drawn, zbuffer.test(&stored, z, effects.depth_test));
                    if effects.writes_z && quad.coverage().is_none() {
                        zbuffer.store(
                            &stored,
                            z,
                            without(drawn, and(failed, all_if(!alpha_test.failing_writes_z))),
                        );
                    }
                }
                if effects.frame_bits == 0 {
                    continue;
                }
            }
            let new = if BLENDS { blender.apply(rgba, old, quad.y()) } else { rgba };
            let (mut new, mut mask) = (or(new, forced_alpha), and(drawn, bits));
            if NARROW {
                (new, mask) = (left32_by(narrow(new), shift), left32_by(mask, shift));
            }
            // The Z write may have changed these very words.
            words.store(select(mask, new, if TESTS { words.load() } else { stored }));
        }
    }
}
