//! The tests that wait for a pixel's colour, then blending, dither and the write, in drawing order.

use super::blend::Blender;
use super::depth::{Stored, ZBuffer};
use super::simd::*;
use super::surface::Surface;
use super::{Program, Quad};
use crate::draw::{AlphaTest, DrawState, Effects};

const PASS_ALL: AlphaTest = AlphaTest {
    low: 0,
    high: 255,
    inverted: false,
    failing_frame_bits: 0,
    failing_writes_z: false,
};

#[inline]
#[target_feature(enable = "avx2")]
pub fn widen(pixel: V) -> V {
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

/// The words of memory that hold eight pixels.
pub trait Access {
    fn load(&self) -> V;
    fn store(&self, words: V);
}

impl Access for Words<'_> {
    #[inline(always)]
    fn load(&self) -> V {
        Words::load(*self)
    }

    #[inline(always)]
    fn store(&self, words: V) {
        Words::store(*self, words);
    }
}

/// Eight pixels that have their colours.
#[derive(Clone, Copy)]
pub struct Shaded {
    pub rgba: V,
    pub z: V,
    pub drawn: V,
    /// How far up its word each lies in a 16-bit buffer.
    pub shift: V,
    /// The upper row of a quad, for dithering.
    pub y: i32,
    /// An AA1 edge, which leaves Z alone.
    pub is_edge: bool,
}

/// What a draw does with shaded pixels.
pub struct Output {
    /// Whether there is a test to make or Z to write, and whether the blender has work.
    pub tests: bool,
    pub blends: bool,
    effects: Effects,
    late_z: bool,
    narrow_z: bool,
    /// Whether each pixel's colour replaces a whole word, as it is.
    pub only_stores: bool,
    zbuffer: ZBuffer,
    blender: Blender,
    forced_alpha: V,
    frame_bits: V,
    /// The fields of [`AlphaTest`].
    low: V,
    high: V,
    inverted: V,
    failing_frame_bits: V,
    failing_keeps_z: V,
}

/// Calls a method whose constant parameters are those of [`Output::merge`].
macro_rules! specialised {
    ($program:expr, $self:ident.$method:ident $arguments:tt) => {
        match ($program.output.tests, $program.output.blends, $program.frame.is_narrow()) {
            (false, false, false) => $self.$method::<false, false, false> $arguments,
            (false, false, true) => $self.$method::<false, false, true> $arguments,
            (false, true, false) => $self.$method::<false, true, false> $arguments,
            (false, true, true) => $self.$method::<false, true, true> $arguments,
            (true, false, false) => $self.$method::<true, false, false> $arguments,
            (true, false, true) => $self.$method::<true, false, true> $arguments,
            (true, true, false) => $self.$method::<true, true, false> $arguments,
            (true, true, true) => $self.$method::<true, true, true> $arguments,
        }
    };
}
pub(super) use specialised;

impl Output {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(state: &DrawState, effects: Effects, zbuffer: &Surface<'_>, late_z: bool) -> Self {
        let tests = late_z || effects.alpha_test.is_some() || effects.destination_test.is_some();
        let (blends, test) =
            (state.blends() || state.settings.dthe, effects.alpha_test.unwrap_or(PASS_ALL));
        Self {
            tests,
            blends,
            effects,
            late_z,
            narrow_z: zbuffer.is_narrow(),
            only_stores: !(tests || blends || state.context.fba) && effects.frame_bits == !0,
            zbuffer: ZBuffer::of(zbuffer),
            blender: Blender::new(state),
            forced_alpha: splat(i32::from(state.context.fba) << 31),
            frame_bits: splat(effects.frame_bits as i32),
            low: splat(test.low),
            high: splat(test.high),
            inverted: all_if(test.inverted),
            failing_frame_bits: splat(test.failing_frame_bits as i32),
            failing_keeps_z: all_if(!test.failing_writes_z),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn merge<const TESTS: bool, const BLENDS: bool, const NARROW: bool, A: Access>(
        &self,
        Shaded { rgba, z, mut drawn, shift, y, is_edge }: Shaded,
        frame: &A,
        depth: impl Fn() -> A,
    ) {
        let effects = &self.effects;
        let mut stored = if !TESTS || effects.uses_frame() { frame.load() } else { zero() };
        let old = if NARROW { widen(right32_by(stored, shift)) } else { stored };
        let mut bits = self.frame_bits;
        if TESTS {
            if let Some(passing) = effects.destination_test {
                drawn = without(drawn, xor(signed_right32::<31>(old), all_if(passing)));
            }
            let alpha = right32::<24>(rgba);
            let failed =
                xor(or(greater32(self.low, alpha), greater32(alpha, self.high)), self.inverted);
            bits = select(failed, self.failing_frame_bits, bits);
            if self.late_z {
                let depth = depth();
                let old = Stored { words: depth.load(), shift: self.narrow_z.then_some(shift) };
                drawn = and(drawn, self.zbuffer.test(old.lowered(), z, effects.depth_test));
                if effects.writes_z && !is_edge {
                    let written = without(drawn, and(failed, self.failing_keeps_z));
                    depth.store(self.zbuffer.merged(&old, z, written));
                }
                if effects.frame_bits == 0 {
                    return;
                }
                // The Z write may have changed these very words.
                stored = frame.load();
            }
        }
        let new = if BLENDS { self.blender.apply(rgba, old, y) } else { rgba };
        let (mut new, mut mask) = (or(new, self.forced_alpha), and(drawn, bits));
        if NARROW {
            (new, mask) = (left32_by(narrow(new), shift), left32_by(mask, shift));
        }
        frame.store(select(mask, new, stored));
    }
}

/// Shaded quads, each with its Z and its colours.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub quads: &'a [Quad],
    pub z: &'a [V],
    pub colours: &'a [V],
}

impl Chunk<'_> {
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn write(self, program: &Program<'_>) {
        specialised!(program, self.write_each(program, program.output));
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn write_each<const TESTS: bool, const BLENDS: bool, const NARROW: bool>(
        self,
        program: &Program<'_>,
        output: &Output,
    ) {
        let Program { memory, frame, zbuffer, .. } = *program;
        for ((quad, &z), &rgba) in self.quads.iter().zip(self.z).zip(self.colours) {
            let (x, y, is_edge) = (quad.x(), quad.y(), quad.coverage().is_some());
            let (drawn, shift) = (lane_mask(quad.mask), Surface::narrow_shift(x));
            output.merge::<TESTS, BLENDS, NARROW, _>(
                Shaded { rgba, z, drawn, shift, y, is_edge },
                &frame.words(memory, x, y),
                || zbuffer.words(memory, x, y),
            );
        }
    }
}

/// The quads of a primitive that samples its own target, which must read all of its texels first.
#[derive(Default)]
pub struct Held {
    quads: Vec<Quad>,
    z: Vec<V>,
    colours: Vec<V>,
}

impl Held {
    #[inline]
    pub fn add(&mut self, Chunk { quads, z, colours }: Chunk<'_>) {
        self.quads.extend_from_slice(quads);
        self.z.extend_from_slice(&z[..quads.len()]);
        self.colours.extend_from_slice(&colours[..quads.len()]);
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn release(&mut self, program: &Program<'_>) {
        if !self.quads.is_empty() {
            Chunk { quads: &self.quads, z: &self.z, colours: &self.colours }.write(program);
            self.quads.clear();
            self.z.clear();
            self.colours.clear();
        }
    }
}
