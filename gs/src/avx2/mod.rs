//! The fast rasterizer. Its results are those of `draw`, bit for bit.
//!
//! A game's triangles are small, so drawing them one by one would be all mispredicted
//! branches and waiting. Instead primitives are cut into quads of 4x2 pixels, which queue up, and
//! each stage then runs as one tight loop over the queue:
//!
//! 1. `geometry`: edges, anchors and Z gradients, eight triangles at a time
//! 2. `cover` and `spans`: quads and their masks
//! 3. `depth`: Z, and the test that drops hidden quads; for a large primitive, `blocks`
//! 4. `setup`: gradients, for primitives that still have a quad
//! 5. `interpolate`: each pixel's attributes, packed so that no lane is idle
//! 6. `project`, `sample` and `shade`: texture and fog
//! 7. `output`: the remaining tests, blending and the write
//!
//! Each stage is specialised on its own, so the variants add up and do not multiply.
//!
//! Three kinds of primitive take shorter ways: runs of small triangles go through `fragments`,
//! textured sprites through `sprites`, and clears through `fill`.
//!
//! A closure has the target features of the function around it, so it cannot be inlined into
//! `map` or `for_each`, which lack them. Hot loops here are therefore `for` loops.

#![allow(clippy::wildcard_imports, reason = "`simd` is a vocabulary")]
#![allow(clippy::trivially_copy_pass_by_ref, reason = "loading a quad's fields beats shifting")]

mod blend;
mod blocks;
mod chosen;
mod cover;
mod decode;
mod depth;
mod detail;
mod fill;
mod fragments;
mod gather;
mod geometry;
mod interpolate;
mod output;
mod project;
mod sample;
mod setup;
mod shade;
pub mod simd;
mod spans;
mod sprites;
mod surface;
mod words;

use crate::draw::planes::Planes;
use crate::draw::texture::Texture;
use crate::draw::{DrawState, Effects};
use crate::memory::LocalMemory;
use crate::render::{Covered, Primitives, Source, Work};
use chosen::Chosen;
pub use decode::decode_colours;
use fragments::Fragments;
use geometry::Geometry;
use interpolate::{Pixels, QuadSteps};
use output::{Chunk, Held, Output};
use sample::{Lookups, Samplers};
use setup::Attributes;
use simd::*;
use spans::{BLOCK_ROWS, Spans};
use sprites::Sprites;
use surface::{Surface, Surfaces};

/// The queue is drawn when it has this many quads; `cover` may overshoot a little.
const ENOUGH_QUADS: usize = 192;
const QUADS: usize = 256;
/// Primitives are taken this many at a time.
const SLOTS: usize = 32;
/// Shading takes this many quads at a time, so that what passes between its stages stays in cache.
const CHUNK: usize = 64;

/// 4x2 pixels of one primitive.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(8))]
struct Quad {
    place: [u16; 2],
    /// A bit for each lane that is drawn.
    mask: u8,
    slot: u8,
    /// For an AA1 edge, one more than its coverage.
    edge: u16,
}

impl Quad {
    #[inline(always)]
    fn new(x: i32, y: i32, slot: usize) -> Self {
        bytemuck::cast((x | y << 16) as u32 as u64 | (slot as u64) << 40)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        bytemuck::cast(self)
    }

    #[inline(always)]
    fn moved(self, right: usize, down: usize) -> Self {
        bytemuck::cast(self.bits().wrapping_add((right | down << 16) as u64))
    }

    /// It must have no lane yet.
    #[inline(always)]
    fn with_mask(self, mask: u8) -> Self {
        bytemuck::cast(self.bits() | u64::from(mask) << 32)
    }

    #[inline(always)]
    fn x(&self) -> i32 {
        i32::from(self.place[0] & 0x7fc)
    }

    #[inline(always)]
    fn y(&self) -> i32 {
        i32::from(self.place[1] & 0x7fe)
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        usize::from(self.slot) % SLOTS
    }

    #[inline(always)]
    fn coverage(&self) -> Option<u8> {
        (self.edge as u8).checked_sub(1)
    }
}

/// What the quads of one primitive share.
#[derive(Clone, Copy)]
struct Slot {
    planes: Planes,
    steps: QuadSteps,
    /// Z of each lane of the quad at (0, 0): the upper row and the lower.
    z_origin: [V; 2],
    z_steps: [i64; 2],
}

struct Queue {
    geometry: Geometry,
    attributes: Attributes,
    small: cover::SmallTriangles,
    slots: [Slot; SLOTS],
    /// A bit for each slot that has an untested quad in the queue, and for each with a tested one.
    queued: u32,
    live: u32,
    /// A bit for each slot that has its Z, and for each that has its planes.
    with_depth: u32,
    with_planes: u32,
    /// Those of the large primitive that is being covered.
    rows: [Spans; BLOCK_ROWS],
    quads: [Quad; QUADS],
    quad_count: usize,
    /// How many of the quads have been through the depth test.
    tested: usize,
    /// Each quad's Z, where `output` writes it.
    z: [V; QUADS],
    pixels: Pixels,
    lookups: Lookups,
    /// The finished colour of each quad of a chunk, unless `pixels` has it.
    colours: [V; CHUNK],
    held: Held,
    fragments: Box<Fragments>,
    sprites: Box<Sprites>,
}

/// A draw, as the stages need it.
struct Program<'a> {
    memory: Memory<'a>,
    state: &'a DrawState,
    primitives: Primitives<'a>,
    effects: Effects,
    frame: Surface<'a>,
    zbuffer: Surface<'a>,
    /// Whether `output` must test and write Z, because `depth` cannot know the outcome.
    late_z: bool,
    aliased: bool,
    /// Texels come from local memory, where the draw's own pixels may be among them.
    own_target: bool,
    output: &'a Output,
    texture: Option<(&'a Texture, &'a Samplers<'a>)>,
}

impl Program<'_> {
    fn writes_z_early(&self) -> bool {
        self.effects.writes_z && !self.late_z
    }
}

/// Whether the host has the instructions that this module and `strips` use.
#[inline]
pub fn is_supported() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

/// Exists only on a host that has the instructions.
pub struct Pipeline {
    queue: Box<Queue>,
    surfaces: Surfaces,
}

impl Pipeline {
    pub fn new() -> Option<Self> {
        let nothing = lanes([0; 8]);
        let (planes, steps) = (Planes::default(), QuadSteps::EMPTY);
        let slot = Slot { planes, steps, z_origin: [nothing; 2], z_steps: [0; 2] };
        let queue = || Queue {
            geometry: bytemuck::Zeroable::zeroed(),
            attributes: bytemuck::Zeroable::zeroed(),
            small: bytemuck::Zeroable::zeroed(),
            slots: [slot; SLOTS],
            queued: 0,
            live: 0,
            with_depth: 0,
            with_planes: 0,
            rows: [bytemuck::Zeroable::zeroed(); BLOCK_ROWS],
            quads: [Quad::default(); QUADS],
            quad_count: 0,
            tested: 0,
            z: [nothing; QUADS],
            pixels: Pixels::EMPTY,
            lookups: Lookups::EMPTY,
            colours: [nothing; CHUNK],
            held: Held::default(),
            fragments: bytemuck::zeroed_box(),
            sprites: bytemuck::zeroed_box(),
        };
        is_supported().then(|| Self { queue: Box::new(queue()), surfaces: Surfaces::default() })
    }

    pub fn draw(
        &mut self,
        memory: &LocalMemory,
        work: Work<'_>,
        source: &Source,
        covered: &mut Covered,
    ) {
        let (state, effects) = (work.state, Effects::of(work.state));
        let texture = state.mode.tme().then(|| Texture::new(state));
        let samplers = texture.as_ref().map(|texture| Samplers::new(texture, memory, source));
        let alpha_decides = effects.alpha_test.is_some_and(|test| !test.failing_writes_z);
        let z_depends = alpha_decides || effects.destination_test.is_some() || state.antialiased();
        let [frame, zbuffer] = self.surfaces.get([state.frame(), state.zbuffer()]);
        let own_target = matches!(source, Source::Undecoded(source) if source.own_target);
        let late_z =
            effects.uses_z() && (work.aliased || effects.writes_z && (z_depends || own_target));
        // SAFETY: `new` found the instructions.
        let output = unsafe { Output::new(state, effects, &zbuffer, late_z) };
        let program = Program {
            memory: Memory::new(memory),
            state,
            primitives: work.primitives,
            effects,
            frame,
            zbuffer,
            late_z,
            aliased: work.aliased,
            own_target,
            output: &output,
            texture: texture.as_ref().zip(samplers.as_ref()),
        };
        // SAFETY: `new` found the instructions.
        unsafe {
            if fill::applies(&program) {
                fill::draw(&program, work.band, covered);
            } else if sprites::applies(&program) {
                self.queue.draw_sprites(&program, work.band, covered);
            } else {
                self.queue.cover(&program, work.band, covered);
                self.queue.finish_fragments(&program);
            }
        }
    }
}

impl Queue {
    /// Draws and empties the queue.
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn flush(&mut self, program: &Program<'_>, chosen: &Chosen<'_>) {
        if self.quad_count > 0 && !program.effects.is_nothing() {
            if program.effects.uses_z() {
                self.test_queued(program, chosen);
            }
            let live = self.live | self.queued;
            if program.effects.frame_bits != 0 || program.late_z {
                self.set_up_planes(program, chosen, live & !self.with_planes);
                self.with_planes |= live;
                for start in (0..self.quad_count).step_by(CHUNK) {
                    let chunk = start..self.quad_count.min(start + CHUNK);
                    let in_place = self.shade(program, chunk.clone());
                    let colours = if in_place { self.pixels.rgba.vectors() } else { &self.colours };
                    let shaded =
                        Chunk { quads: &self.quads[chunk.clone()], z: &self.z[chunk], colours };
                    if program.own_target { self.held.add(shaded) } else { shaded.write(program) }
                }
            }
        }
        (self.quad_count, self.tested, self.queued, self.live) = (0, 0, 0, 0);
    }
}
