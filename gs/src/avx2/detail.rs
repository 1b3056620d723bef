//! The level of detail, by two look-ups for each quad.

use crate::draw::texture::{Lod, Texture, log2_fraction};

/// A [`Lod`] in one byte: the blend, the level above it, and at the top whether it is bilinear.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Detail(u8);

impl Detail {
    pub const NEAREST: Self = Self(0);

    fn new(Lod { level, blend, bilinear }: Lod) -> Self {
        Self(blend | level << 4 | u8::from(bilinear) << 7)
    }

    pub fn level(self) -> u8 {
        self.0 >> 4 & 7
    }

    pub fn blend(self) -> u8 {
        self.0 & 15
    }

    pub fn is_bilinear(self) -> bool {
        self.0 >> 7 != 0
    }

    pub fn filters_like(self, other: Self) -> bool {
        self.0 >> 4 == other.0 >> 4
    }
}

/// [`log2_fraction`] for each L.
static FRACTIONS: [[u8; 128]; 4] = {
    let (mut table, mut index) = ([[0; 128]; 4], 0);
    while index < 4 * 128 {
        table[index / 128][index % 128] = log2_fraction(index % 128, index as u32 / 128) as u8;
        index += 1;
    }
    table
};

pub enum Details {
    Fixed(Lod),
    Varying(Scale),
}

impl Details {
    pub fn new(texture: &Texture) -> Self {
        if let Some(lod) = texture.fixed_lod() {
            return Self::Fixed(lod);
        }
        let (l, mut by_sixteenths) = (texture.tex1.l(), [Detail::new(texture.filter(127)); 128]);
        for (sixteenths, detail) in (0..=16 * texture.last_level as i32).zip(&mut by_sixteenths) {
            *detail = Detail::new(texture.filter(sixteenths));
        }
        let (shift, fractions) = (4 + l, &FRACTIONS[l as usize]);
        let bias = texture.tex1.k() + (Texture::EXPONENT_BIAS << shift);
        Self::Varying(Scale { bias, shift, fractions, by_sixteenths })
    }

    #[inline]
    pub fn scale(&self) -> Option<&Scale> {
        if let Self::Varying(scale) = self { Some(scale) } else { None }
    }
}

/// From Q to a level of detail.
pub struct Scale {
    bias: i32,
    shift: u32,
    fractions: &'static [u8; 128],
    by_sixteenths: [Detail; 128],
}

impl Scale {
    /// As [`Texture::lod_from_q`], once Q has been held to its range.
    #[inline(always)]
    pub fn at(&self, quarters: i32, exponent: i32) -> Detail {
        let bits = (quarters as f32).to_bits();
        let whole = ((bits >> 23) as i32).wrapping_add(exponent).wrapping_shl(self.shift);
        let fraction = i32::from(self.fractions[(bits >> 16) as usize % 128]);
        let sixteenths = self.bias.wrapping_sub(whole).wrapping_sub(fraction);
        self.by_sixteenths[sixteenths.clamp(0, 127) as usize]
    }
}
