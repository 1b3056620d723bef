//! Blending, dither and the clamp.

use super::simd::*;
use crate::draw::DrawState;
use crate::memory::Format;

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
    /// Whether any of the last three has work.
    is_unusual: bool,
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
        // A 24-bit pixel reads with an alpha of 128.
        let lacks_alpha = alpha.c() == 1 && state.frame().format == Format::Ct24;
        let (c, fix) = if lacks_alpha { (2, 128) } else { (alpha.c(), alpha.fix()) };
        let pick = |pixel: u8| [pixel + 6, pixel + 7, NONE, NONE][c as usize];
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
            fixed: splat16(if c >= 2 { fix as i16 } else { 0 }),
            per_pixel: settings.pabe,
            dither: if settings.dthe {
                Some([dither_row(0), dither_row(1), dither_row(2), dither_row(3)])
            } else {
                None
            },
            kept: splat16(if settings.colclamp { -1 } else { 255 }),
            is_unusual: settings.pabe || settings.dthe || !settings.colclamp,
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn apply(&self, new: V, old: V, y: i32) -> V {
        let blend = |both: V| {
            let factor = left16::<3>(or(shuffle8(both, self.factor), self.fixed));
            add16(multiply16_high(dot8(both, self.difference), factor), dot8(both, self.addend))
        };
        let finish = |mut value: V, both: V, y: i32| {
            if self.per_pixel {
                let alphas = pattern([6, 6, 6, 6, 6, 6, 6, 6, 14, 14, 14, 14, 14, 14, 14, 14]);
                let blends = signed_right16::<15>(shuffle8(both, alphas));
                value = select(blends, value, and(both, splat16(255)));
            }
            if let Some(dither) = &self.dither {
                value = add16(value, dither[y as usize % 4]);
            }
            and(value, self.kept)
        };
        let both = (zip8_low(new, old), zip8_high(new, old));
        let (mut upper, mut lower) = (blend(both.0), blend(both.1));
        if self.is_unusual {
            std::hint::cold_path();
            (upper, lower) = (finish(upper, both.0, y), finish(lower, both.1, y | 1));
        }
        let rgb = pack16(upper, lower);
        select(splat(0xff_ffff), rgb, new)
    }
}
