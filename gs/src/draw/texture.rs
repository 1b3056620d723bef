//! From interpolated coordinates to a filtered texel.

use std::ops::Range;

use super::planes::{FRACTION, Planes, Q, S, T};
use super::{DrawState, Shape};
use crate::memory::{Buffer, Format, LocalMemory, Palette, texel_16, texel_24};
use crate::registers::{Tex1, TexA};

pub const MOST_LEVELS: usize = 7;

/// All four wrap modes in one form: clamp, then mask, then set bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wrap {
    pub min: i32,
    pub max: i32,
    pub mask: i32,
    pub fix: i32,
}

impl Wrap {
    fn new(mode: u32, log2_size: u32, [low, high]: [u32; 2], level: u32) -> Self {
        let last = (1 << log2_size.saturating_sub(level)) - 1;
        let (low, high) = ((low >> level) as i32, (high >> level) as i32);
        let free = Self { min: i16::MIN as i32, max: i16::MAX as i32, mask: -1, fix: 0 };
        match mode {
            0 => Self { mask: last, ..free },
            1 => Self { min: 0, max: last, ..free },
            2 => Self { min: low, max: high, ..free },
            _ => Self { mask: low, fix: high, ..free },
        }
    }

    pub fn clamps(self) -> bool {
        self.mask < 0
    }

    /// The greatest texel that it gives.
    pub fn last(self) -> i32 {
        if self.clamps() { self.max } else { self.mask | self.fix }
    }

    #[inline]
    pub fn apply(self, texel: i32) -> i32 {
        texel.max(self.min).min(self.max) & self.mask | self.fix
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Level {
    pub buffer: Buffer,
    /// For U and for V.
    pub wrap: [Wrap; 2],
}

/// How to filter at one level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lod {
    pub level: u8,
    /// Sixteenths of the next level to mix in.
    pub blend: u8,
    pub bilinear: bool,
}

/// `round(128 log2(1 + i/128))`, by repeated squaring.
static LOG2: [u8; 128] = {
    let mut table = [0; 128];
    let mut index = 0;
    while index < 128 {
        let (mut value, mut bits, mut step) = ((128 + index as u64) << 23, 0, 0);
        while step < 8 {
            value = (value * value) >> 30;
            let carry = value >> 31;
            bits = bits << 1 | carry;
            value >>= carry;
            step += 1;
        }
        table[index] = bits.div_ceil(2) as u8;
        index += 1;
    }
    table
};

/// What the top seven fraction bits of Q take off the level of detail, in sixteenths.
pub const fn log2_fraction(bits: usize, l: u32) -> i32 {
    (LOG2[bits] as i32 + [2, 1, 1, 0][l as usize]) >> (3 - l)
}

#[derive(Clone, Copy, Debug)]
pub struct Texture {
    pub log2_size: [u32; 2],
    /// The last level that can be sampled.
    pub last_level: u32,
    pub affine: bool,
    /// Added to the bits of 1/Q before it is cut to 15 fraction bits.
    pub reciprocal_rounding: u32,
    pub tex1: Tex1,
    pub texa: TexA,
    pub levels: [Level; MOST_LEVELS],
}

impl Texture {
    /// The biases of two exponents, and the 16 fraction bits of Q in quarters.
    pub const EXPONENT_BIAS: i32 = 127 + 127 + 16;

    pub fn new(state: &DrawState) -> Self {
        let context = &state.context;
        let (tex0, tex1, clamp) = (context.tex0, context.tex1, context.clamp);
        let log2_size = [tex0.tw().min(10), tex0.th().min(10)];
        let last_level = if (2..=5).contains(&tex1.mmin()) { tex1.mxl().min(6) } else { 0 };
        let level = |level: u32| {
            let place = match level.checked_sub(1) {
                None => tex0.0,
                Some(index) => context.miptbp[index as usize / 3] >> (index % 3 * 20),
            } as u32;
            Level {
                buffer: Buffer::new(place & 0x3fff, place >> 14 & 0x3f, tex0.psm()),
                wrap: [
                    Wrap::new(clamp.wms(), log2_size[0], [clamp.minu(), clamp.maxu()], level),
                    Wrap::new(clamp.wmt(), log2_size[1], [clamp.minv(), clamp.maxv()], level),
                ],
            }
        };
        let mut levels = [level(0); MOST_LEVELS];
        for index in 1..=last_level {
            levels[index as usize] = level(index);
        }
        Self {
            log2_size,
            last_level,
            affine: state.mode.fst(),
            // Triangles round up from 0.3; sprites truncate.
            reciprocal_rounding: if state.shape == Shape::Sprite { 0 } else { 179 },
            tex1,
            texa: state.settings.texa,
            levels,
        }
    }

    /// U and V in sixteenths of a texel of level 0.
    #[inline]
    pub fn coordinates(&self, planes: &Planes, x: i32, y: i32) -> [i32; 2] {
        if self.affine {
            let sixteenths =
                |axis| (planes.value_at(axis, x, y) / (2 << FRACTION)).clamp(-0x8000, 0x7fff);
            return [sixteenths(S), sixteenths(T)];
        }
        let quarters = |attribute: usize| planes.value_at(attribute, x, y) >> (FRACTION - 2);
        // A Q that floors to zero acts as half a step.
        let q = if quarters(Q) > 0 { quarters(Q) } else { 2 };
        let reciprocal = ((1.0 / q as f32).to_bits() + self.reciprocal_rounding) & !0xff;
        let divide = |axis: usize| {
            let scale = (16 << self.log2_size[axis]) as f32;
            (quarters(S + axis) as f32 * f32::from_bits(reciprocal) * scale) as i16 as i32
        };
        [divide(0), divide(1)]
    }

    /// The level of detail, if it is the same for every pixel.
    pub fn fixed_lod(&self) -> Option<Lod> {
        let tex1 = self.tex1;
        let one_filter = self.last_level == 0 && tex1.mmag() == self.minifies_bilinearly();
        if tex1.mxl() == 0 || one_filter {
            // Without mipmaps the GS ignores MMIN.
            Some(self.filter(0))
        } else {
            (tex1.lcm() || self.affine).then(|| self.filter(tex1.k()))
        }
    }

    pub fn used_levels(&self) -> Range<usize> {
        match self.fixed_lod() {
            Some(lod) => lod.level as usize..lod.level as usize + 1 + (lod.blend != 0) as usize,
            None => 0..self.last_level as usize + 1,
        }
    }

    pub fn may_be_bilinear(&self) -> bool {
        self.fixed_lod().map_or(self.tex1.mmag() || self.minifies_bilinearly(), |lod| lod.bilinear)
    }

    /// The level of detail is worked out once for each 4x2 pixels.
    pub fn lod(&self, planes: &Planes, x: i32, y: i32) -> Lod {
        self.fixed_lod()
            .unwrap_or_else(|| self.lod_from_q(planes, planes.value_at(Q, x & !3, y & !1)))
    }

    /// `q` may be from a pixel just outside the primitive, so it is held to the vertices' range.
    #[inline]
    pub fn lod_from_q(&self, planes: &Planes, q: i32) -> Lod {
        let [least, most] = planes.q_range;
        let quarters = (q >> (FRACTION - 2)).min(most * 4).max(least * 4).max(1);
        let bits = (quarters as f32).to_bits();
        let exponent = (bits >> 23) as i32 + planes.exponent - Self::EXPONENT_BIAS;
        let l = self.tex1.l();
        let fraction = log2_fraction((bits >> 16) as usize % 128, l);
        self.filter(self.tex1.k() - (exponent << (4 + l)) - fraction)
    }

    #[inline]
    fn minifies_bilinearly(&self) -> bool {
        self.tex1.mmin() == 1 || self.tex1.mmin() >= 4
    }

    /// `lod` is in sixteenths of a level.
    #[inline]
    pub fn filter(&self, lod: i32) -> Lod {
        let bilinear = if lod > 0 { self.minifies_bilinearly() } else { self.tex1.mmag() };
        let lod = lod.max(0).min(self.last_level as i32 * 16) as u8;
        if self.tex1.mmin() & 1 == 0 {
            Lod { level: (lod + 8) >> 4, blend: 0, bilinear }
        } else {
            Lod { level: lod >> 4, blend: lod & 15, bilinear }
        }
    }

    pub fn sample(
        &self,
        memory: &LocalMemory,
        palette: &Palette,
        uv: [i32; 2],
        lod: Lod,
    ) -> [u8; 4] {
        let at_level = |index: u8| {
            let level = &self.levels[index as usize];
            let texel = |u: i32, v: i32| self.texel(memory, palette, level, u, v);
            let [u, v] = uv.map(|coordinate| coordinate >> index);
            if !lod.bilinear {
                return texel(u >> 4, v >> 4);
            }
            let [u, v] = [u, v].map(|coordinate| (coordinate - 8).max(-0x8000));
            let row = |v: i32| mix(texel(u >> 4, v), texel((u >> 4) + 1, v), u & 15);
            mix(row(v >> 4), row((v >> 4) + 1), v & 15)
        };
        match lod.blend {
            0 => at_level(lod.level),
            blend => mix(at_level(lod.level), at_level(lod.level + 1), blend as i32),
        }
    }

    fn texel(
        &self,
        memory: &LocalMemory,
        palette: &Palette,
        level: &Level,
        u: i32,
        v: i32,
    ) -> [u8; 4] {
        let (u, v) = (level.wrap[0].apply(u), level.wrap[1].apply(v));
        let stored = memory.read(&level.buffer, u as u32, v as u32);
        self.colour(stored, level.buffer.format, palette).to_le_bytes()
    }

    /// The RGBA of a texel's stored bits.
    #[inline]
    pub fn colour(&self, stored: u32, format: Format, palette: &Palette) -> u32 {
        match format {
            Format::Ct32 => stored,
            Format::Ct24 => texel_24(stored, self.texa),
            Format::Ct16 | Format::Ct16S => texel_16(stored, self.texa),
            _ => palette[stored as usize % 256],
        }
    }
}

/// Goes `sixteenths` of the way from `a` to `b`, rounding down.
fn mix(a: [u8; 4], b: [u8; 4], sixteenths: i32) -> [u8; 4] {
    std::array::from_fn(|i| {
        ((a[i] as i32 * (16 - sixteenths) + b[i] as i32 * sixteenths) >> 4) as u8
    })
}
