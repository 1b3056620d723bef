//! One thread's means of drawing: the plain rasterizer or the AVX2 one, over its share of the rows.

use std::sync::Arc;

use super::batch::MOST_PRIMITIVES;
use super::{Primitives, Stats, Texels, Undecoded};
use crate::draw::texture::MOST_LEVELS;
use crate::draw::{DrawState, Plain, Shape};
use crate::memory::{LocalMemory, Palette, Rect};

pub type Levels = [Option<Arc<Texels>>; MOST_LEVELS];

/// Where a draw's texels come from, which also chooses the rasterizer.
pub enum Source {
    /// For the plain rasterizer.
    Memory(Arc<Palette>),
    Decoded(Levels),
    Undecoded(Undecoded),
}

/// A thread's share of the screen: every so many strips of rows.
pub struct Band {
    /// For each strip, the first of this share's that is not above it.
    next: [u8; 256],
    log2_rows: u32,
    whole: bool,
}

impl Band {
    pub const ALL: Self = Self::new(0, 1);

    pub const fn new(index: usize, count: usize) -> Self {
        // A triangle that meets two strips is set up twice, so a few threads have taller ones. Either
        // way a thread's strips are at least 32 rows apart.
        let log2_rows = if count <= 4 { 5 } else { 4 };
        let (mut next, mut strip) = ([u8::MAX; 256], 0);
        while strip <= 2048 >> log2_rows {
            next[strip] = (strip + (index + count - strip % count) % count) as u8;
            strip += 1;
        }
        Self { next, log2_rows, whole: count == 1 }
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    #[inline]
    pub fn strip_rows(&self) -> i32 {
        1 << self.log2_rows
    }

    /// The top of the first of this share's strips that reaches row `y` or lies below it.
    #[inline]
    pub fn next_strip(&self, y: i32) -> i32 {
        (self.next[(y >> self.log2_rows) as u8 as usize] as i32) << self.log2_rows
    }

    #[inline]
    pub fn owns(&self, y: i32) -> bool {
        self.next_strip(y) <= y
    }

    #[inline]
    pub fn meets(&self, bounds: Rect) -> bool {
        self.next_strip(bounds.top) < bounds.bottom
    }

    /// The parts of `bounds` in this share, from the top.
    pub fn parts(&self, bounds: Rect) -> impl Iterator<Item = Rect> {
        let height = if self.whole { 2048 } else { self.strip_rows() };
        let from = move |y: i32| {
            let strip = self.next_strip(y);
            let part =
                Rect { top: y.max(strip), bottom: bounds.bottom.min(strip + height), ..bounds };
            (part.top < part.bottom).then_some(part)
        };
        std::iter::successors(from(bounds.top), move |part| from(part.bottom))
    }
}

/// What one thread covered of a draw.
#[derive(Default)]
pub struct Covered {
    pub pixels: u64,
    /// A bit for each primitive that has a pixel.
    pub primitives: [u64; MOST_PRIMITIVES / 64],
}

impl Covered {
    #[inline]
    pub fn add(&mut self, primitive: usize, pixels: u64) {
        self.pixels += pixels;
        if pixels != 0 {
            self.mark(primitive);
        }
    }

    #[inline]
    pub fn mark(&mut self, primitive: usize) {
        self.primitives[primitive % MOST_PRIMITIVES / 64] |= 1 << (primitive % 64);
    }

    pub fn stats(&self, shape: Shape) -> Stats {
        let words = self.primitives.iter().filter(|word| **word != 0 && shape == Shape::Triangle);
        Stats { triangles: words.map(|word| word.count_ones() as u64).sum(), pixels: self.pixels }
    }
}

/// Primitives of one state, ready to draw.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub state: &'a DrawState,
    pub primitives: Primitives<'a>,
    /// Two pixels, or a pixel's colour and Z, may share a word, so their order matters.
    pub aliased: bool,
    pub band: &'a Band,
}

pub struct Painter {
    memory: Arc<LocalMemory>,
    #[cfg(target_arch = "x86_64")]
    avx2: Option<crate::avx2::Pipeline>,
}

impl Painter {
    pub fn new(memory: Arc<LocalMemory>) -> Self {
        Self {
            memory,
            #[cfg(target_arch = "x86_64")]
            avx2: crate::avx2::Pipeline::new(),
        }
    }

    /// Whether it can draw from [`Source::Decoded`] and [`Source::Undecoded`].
    #[cfg_attr(not(target_arch = "x86_64"), allow(clippy::unused_self))]
    pub fn has_fast_path(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.avx2.is_some();
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    pub fn paint(&mut self, work: Work<'_>, source: &Source) -> Covered {
        let mut covered = Covered::default();
        match source {
            Source::Memory(palette) => {
                let mut plain = Plain::new(&self.memory, work.state, palette);
                for (index, primitive) in work.primitives.iter().enumerate() {
                    if work.band.meets(primitive.bounds()) {
                        covered.add(index, plain.draw(&primitive, |y| work.band.owns(y)));
                    }
                }
            }
            #[cfg(target_arch = "x86_64")]
            _ if let Some(pipeline) = &mut self.avx2 => {
                pipeline.draw(&self.memory, work, source, &mut covered);
            }
            _ => unreachable!("the other sources are only for the fast path"),
        }
        covered
    }
}
