//! Random numbers of each type, leaning to the values where code goes wrong.

use twinstep_float::F32;

use crate::layout::{Layout, Shape};

const EDGE_FLOATS: [u32; 16] = [
    0x0000_0000, // zero
    0x0000_0001, // a denormal, which is zero too
    0x0080_0000, // the smallest number
    0x3f00_0000, // 0.5
    0x3f7f_ffff, // just under 1
    0x3f80_0000, // 1
    0x3fc9_0fdb, // pi / 2
    0x4049_0fdb, // pi
    0x4700_0000, // 2^15
    0x4b80_0000, // 2^24
    0x4eff_ffff, // just under 2^31
    0x4f00_0000, // 2^31
    0x4f80_0000, // 2^32
    0x7f7f_ffff, // IEEE's largest
    0x7f80_0000, // IEEE's infinity
    0x7fff_ffff, // the console's largest
];

/// SplitMix64. The sequence is part of what `--seed` means, so it is not left to a dependency.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Random(u64);

impl Random {
    /// The generator of one case, which does not depend on the cases before it.
    pub fn for_case(seed: u64, case: u64) -> Self {
        Self(Self(Self(seed).bits() ^ case).bits())
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    #[inline]
    pub fn below(&mut self, n: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(n)) >> 64) as u64
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A number of a type, as a register holds it.
    #[inline]
    pub fn number(&mut self, layout: &Layout) -> u64 {
        layout.extend(match layout.shape {
            Shape::Bool => self.below(2),
            Shape::Float => self.float().into(),
            Shape::Double if self.below(4) == 0 => self.bits(),
            Shape::Double => F32::from_bits(self.float()).to_f64().to_bits(),
            _ => self.integer(8 * layout.size.clamp(1, 8)),
        })
    }

    #[inline]
    fn float(&mut self) -> u32 {
        let bits = self.bits();
        let (choice, word) = ((bits >> 32) as u32, bits as u32);
        let sign = word & 0x8000_0000;
        match choice % 16 {
            0 => sign | EDGE_FLOATS[word as usize % EDGE_FLOATS.len()],
            1 => word,
            2..5 => sign | F32::from_i32((word & 0xfff) as i32 >> (choice >> 4 & 7)).to_bits(),
            // From 2^-5 to 2^15, as a game's numbers are.
            _ => word & 0x807f_ffff | (122 + (choice >> 4) % 20) << 23,
        }
    }

    #[inline]
    fn integer(&mut self, width: u32) -> u64 {
        let (choice, bits) = (self.bits(), self.bits());
        let nudge = (bits % 3).wrapping_sub(1);
        match choice % 8 {
            0 => [0, 1_u64 << (width - 1)][(choice >> 3) as usize % 2].wrapping_add(nudge),
            1 => (1_u64 << ((choice >> 3) % u64::from(width))).wrapping_add(nudge),
            2 => bits % 8,
            3 => (bits % 512).wrapping_sub(256),
            4 => bits >> (64 - width) >> ((choice >> 3) % u64::from(width)),
            _ => bits,
        }
    }

    /// A value near `old`. Integers hardly move: they may be counts or indices.
    pub fn nudge(&mut self, layout: &Layout, old: u64) -> u64 {
        layout.extend(match (&layout.shape, self.below(4)) {
            (Shape::Bool, _) => u64::from(old == 0),
            (Shape::Float, 0) => old ^ 0x8000_0000,
            (Shape::Float, 1) => (F32::from_bits(old as u32)
                * F32::from_f32(self.pick(&[0.0, 0.5, 2.0, 8.0])))
            .to_bits()
            .into(),
            (Shape::Float | Shape::Double, _) => old ^ self.bits() >> (41 + self.below(23)),
            (_, 0) => 0,
            (_, 1) => old.wrapping_add(1),
            _ if old == 0 => 1,
            _ => old - 1,
        })
    }
}
