//! Each quad's colour: the texture function, fog and AA1 coverage.

use std::ops::Range;

use super::interpolate::{colours_only, flat_colours};
use super::simd::*;
use super::{Program, Quad, Queue};
use crate::draw::Shape;
use crate::draw::planes::FRACTION;
use crate::registers::Tex0;

impl Queue {
    /// Leaves the chunk's colours in `colours`, or returns true having left them in `pixels`.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn shade(&mut self, program: &Program<'_>, chunk: Range<usize>) -> bool {
        let state = program.state;
        if state.mode.tme() || state.mode.fge() {
            let scale = program.texture.and_then(|(_, samplers)| samplers.details.scale());
            let count = self.pixels.interpolate(&self.quads[chunk.clone()], &self.slots, scale);
            self.apply_texture_and_fog(program, count);
            if !self.pixels.packed && !state.antialiased() {
                return true;
            }
            self.pixels.unpack_colours(&self.quads[chunk.clone()], &mut self.colours);
        } else if state.mode.iip() && matches!(state.shape, Shape::Line | Shape::Triangle) {
            colours_only(&self.quads[chunk.clone()], &self.slots, &mut self.colours);
        } else {
            flat_colours(&self.quads[chunk.clone()], &self.slots, &mut self.colours);
        }
        if state.antialiased() {
            apply_coverage(state.mode.abe(), &self.quads[chunk], &mut self.colours);
        }
        false
    }

    /// Finishes the colours of the first `count` vectors of `pixels`.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn apply_texture_and_fog(&mut self, program: &Program<'_>, count: usize) {
        let (state, pixels) = (program.state, &mut self.pixels);
        if let Some((texture, samplers)) = program.texture {
            let texels = samplers.sample(texture, pixels, count, &mut self.lookups);
            apply_texture(state.context.tex0, texels, pixels.rgba.vectors_mut());
        }
        if state.mode.fge() {
            apply_fog(
                state.settings.fogcol,
                &pixels.fog.vectors()[..count],
                pixels.rgba.vectors_mut(),
            );
        }
    }
}

/// Every texture function is `texel * factor / 128 + addend`, with both taken from the colour.
pub struct TextureFunction {
    kept: V,
    unit: V,
    addend: V,
}

impl TextureFunction {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(tex0: Tex0) -> Self {
        let channels = |rgb: u8, a: u8| splat(i32::from_le_bytes([rgb, rgb, rgb, a]));
        let (function, uses_alpha) = (tex0.tfx(), tex0.tcc());
        let (decal, modulate) = (function == 1, function == 0);
        let added =
            channels(255 * (function >= 2) as u8, 255 * (!uses_alpha || function == 2) as u8);
        let alphas = pattern([3, 3, 3, 3, 7, 7, 7, 7, 11, 11, 11, 11, 15, 15, 15, 15]);
        Self {
            kept: channels(255 * !decal as u8, 255 * (uses_alpha && modulate) as u8),
            unit: channels(128 * decal as u8, 128 * (uses_alpha && !modulate) as u8),
            addend: select(added, alphas, channels(NONE, NONE)),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn apply(&self, texels: [V; 2], rgba: V) -> V {
        let factor = or(and(rgba, self.kept), self.unit);
        let upper = right16::<7>(multiply16(texels[0], zip8_low(factor, zero())));
        let lower = right16::<7>(multiply16(texels[1], zip8_high(factor, zero())));
        add8_saturating(pack16(upper, lower), shuffle8(rgba, self.addend))
    }
}

#[inline(never)]
#[target_feature(enable = "avx2")]
fn apply_texture(tex0: Tex0, texels: &[[V; 2]], colours: &mut [V]) {
    let function = TextureFunction::new(tex0);
    for (&texels, rgba) in texels.iter().zip(colours) {
        *rgba = function.apply(texels, *rgba);
    }
}

#[inline(never)]
#[target_feature(enable = "avx2")]
fn apply_fog(fogcol: u32, fog: &[V], colours: &mut [V]) {
    for (&fog, rgba) in fog.iter().zip(colours) {
        let fog = min32(max32(signed_right32::<{ FRACTION as i32 }>(fog), zero()), splat(255));
        *rgba = fogged(*rgba, fog, fogcol);
    }
}

/// Each lane of `fog` is 0 to 255.
#[inline]
#[target_feature(enable = "avx2")]
pub fn fogged(rgba: V, fog: V, fogcol: u32) -> V {
    const N: u8 = NONE;
    let far = zip8_low(splat(fogcol as i32), zero());
    let row = |near: V, weights: [u8; 16]| {
        // Alpha has the full weight, and no fog colour.
        let weight = or(shuffle8(fog, pattern(weights)), splat64(256 << 48));
        right16::<8>(add16(multiply16(sub16(near, far), weight), left16::<8>(far)))
    };
    pack16(
        row(zip8_low(rgba, zero()), [0, N, 0, N, 0, N, N, N, 4, N, 4, N, 4, N, N, N]),
        row(zip8_high(rgba, zero()), [8, N, 8, N, 8, N, N, N, 12, N, 12, N, 12, N, N, N]),
    )
}

#[target_feature(enable = "avx2")]
fn apply_coverage(blending: bool, quads: &[Quad], colours: &mut [V]) {
    for (quad, rgba) in quads.iter().zip(colours) {
        let coverage = quad.coverage().unwrap_or(128) as i32;
        let replaced = or(all_if(!blending), equal32(right32::<24>(*rgba), splat(128)));
        *rgba = select(left32::<24>(replaced), splat(coverage << 24), *rgba);
    }
}
