//! Textured sprites.
//!
//! A sprite's U depends only on x, and its V only on y. So coordinates are worked out once for each
//! column and each row, and a row of the texture is filtered sideways once, into a *line*, for all
//! the rows of pixels that use it. Sprites are drawn in *strips* of columns, from top to bottom.

mod lines;
mod stored;

use super::depth::{Stored, ZBuffer};
use super::detail::Details;
use super::output::Chunk;
use super::project::{Projection, affine_uv};
use super::sample::{Samplers, Taps, mix};
use super::shade::{TextureFunction, fogged};
use super::simd::*;
use super::{CHUNK, Program, Quad, Queue};
use crate::draw::planes::{Planes, Q, S, T};
use crate::draw::texture::{Lod, Texture};
use crate::draw::{DepthTest, Primitive, Shape};
use crate::memory::Rect;
use crate::render::{Band, Covered};
use lines::{Lines, Reader};

/// The width of a strip. Two rows of it are a chunk of quads.
const STRIP: i32 = 4 * CHUNK as i32;

#[derive(bytemuck::Zeroable)]
pub struct Sprites {
    /// For each eight columns, and each eight rows, from the sprite's first quad.
    taps: [Taps; 2048 / 8],
    lines: Lines,
    /// Which lanes of each quad of the strip are in the sprite's columns.
    masks: [u8; CHUNK],
}

pub fn applies(Program { state, primitives, texture, aliased, effects, .. }: &Program<'_>) -> bool {
    // A row of one or two quads does not pay for its lines. A draw's sprites are usually alike.
    let is_thin = |bounds: Rect| bounds.width() < 7 && bounds.height() > 4;
    let has_one_level = |(texture, samplers): (&Texture, &Samplers<'_>)| match samplers.details {
        Details::Fixed(lod) => lod.blend == 0,
        Details::Varying(_) => texture.last_level == 0 || !state.context.is_trilinear(),
    };
    state.shape == Shape::Sprite
        && !aliased
        && !primitives.iter().take(1).any(|first| is_thin(first.bounds()))
        && effects.frame_bits != 0
        && texture.is_some_and(has_one_level)
}

/// What all the pixels of one sprite share.
struct Sprite<'a> {
    program: &'a Program<'a>,
    reader: Reader<'a>,
    function: &'a TextureFunction,
    rgba: V,
    fog: V,
    z: V,
}

impl Queue {
    #[inline(never)]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub(super) fn draw_sprites(
        &mut self,
        program: &Program<'_>,
        band: &Band,
        covered: &mut Covered,
    ) {
        let (state, Some((texture, samplers))) = (program.state, program.texture) else { return };
        let function = TextureFunction::new(state.context.tex0);
        let each = program.primitives.iter().enumerate();
        for (index, primitive) in each.filter(|(_, primitive)| band.meets(primitive.bounds())) {
            let planes = Planes::of_sprite(state, &primitive);
            let lod = match samplers.details {
                Details::Fixed(lod) => lod,
                Details::Varying(_) => texture.lod_from_q(&planes, planes.origin[Q]),
            };
            let Primitive { vertices: [.., last], .. } = primitive;
            let sprite = Sprite {
                program,
                reader: Reader::new(program.memory, texture, samplers, lod.level),
                function: &function,
                rgba: splat(last.rgbaq as i32),
                fog: splat(last.fog as i32 & 0xff),
                z: splat(last.z().min(program.zbuffer.mask) as i32),
            };
            for part in band.parts(primitive.bounds()) {
                self.sprites.find_taps((texture, samplers), &planes, lod, part);
                let mut left = part.left & !3;
                while left < part.right {
                    covered.add(index, self.draw_strip(&sprite, part, left));
                    left += STRIP;
                }
            }
            if program.own_target {
                self.held.release(program);
                self.write_sprite_quads(program, false);
            }
        }
        self.write_sprite_quads(program, false);
    }

    /// Draws the strip of `part` that starts at column `left`, and counts its pixels.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn draw_strip(&mut self, sprite: &Sprite<'_>, part: Rect, left: i32) -> u64 {
        let (program, state) = (sprite.program, sprite.program.state);
        let (start, end) = (part.left.max(left), part.right.min(left + STRIP));
        let (count, sprites) = (((end - left) as usize).div_ceil(4), &mut *self.sprites);
        let skipped = (left - (part.left & !3)) as usize / 8;
        sprites.lines.start(&sprite.reader, &sprites.taps[skipped..][..count.div_ceil(2)]);
        sprites.masks = [0xff; CHUNK];
        sprites.masks[0] = !LEFT_COLUMNS[(start - left) as usize];
        sprites.masks[count - 1] &= LEFT_COLUMNS[(end - left - 1) as usize % 4 + 1];
        let mut rows = 0;
        for y in (part.top / 2..(part.bottom + 1) / 2).map(|pair| 2 * pair) {
            let draws = |y: i32| (part.top..part.bottom).contains(&y) && state.draws_row(y);
            let row_mask = (0x33 * u8::from(draws(y))) | (0xcc * u8::from(draws(y + 1)));
            rows += row_mask.count_ones() / 4;
            if self.quad_count + count > CHUNK {
                self.write_sprite_quads(program, program.own_target);
            }
            let queued = self.quad_count..self.quad_count + count;
            let quads = &mut self.quads[queued.clone()];
            for (index, (quad, mask)) in quads.iter_mut().zip(&self.sprites.masks).enumerate() {
                *quad = Quad::new(left, y, 0).moved(4 * index, 0).with_mask(mask & row_mask);
            }
            // Each block has only one cache line of these rows, at a stride that no processor predicts.
            if y + 2 < part.bottom {
                for quad in (0..count as i32).step_by(2) {
                    program.frame.words(program.memory, left + 4 * quad, y + 2).prefetch();
                }
            }
            if program.late_z {
                self.z[queued.clone()].fill(sprite.z);
            } else if program.effects.uses_z() && !test_depth(program, quads, sprite.z) {
                continue;
            }
            self.quad_count = queued.end;
            self.sprites.shade(sprite, (y - (part.top & !1)) as usize, &mut self.colours[queued]);
        }
        u64::from(rows) * (end - start) as u64
    }

    /// Empties the queue of quads, which are shaded: into the frame, or to be held for later.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn write_sprite_quads(&mut self, program: &Program<'_>, hold: bool) {
        let count = std::mem::take(&mut self.quad_count);
        let shaded = Chunk { quads: &self.quads[..count], z: &self.z, colours: &self.colours };
        if hold { self.held.add(shaded) } else { shaded.write(program) }
    }
}

/// For each n, the lanes of a quad's first n columns.
const LEFT_COLUMNS: [u8; 5] = [0, 0x05, 0x0f, 0x5f, 0xff];

/// Clears the hidden lanes of `quads`, and says whether any is left.
#[inline]
#[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
fn test_depth(program: &Program<'_>, quads: &mut [Quad], z: V) -> bool {
    let Program { memory, zbuffer: surface, effects, .. } = *program;
    let (zbuffer, mut any) = (ZBuffer::of(&surface), 0);
    for quad in quads {
        surface.words(memory, quad.x(), quad.y() + 2).prefetch();
        let words = surface.words(memory, quad.x(), quad.y());
        let stored = Stored::of_quad(words, quad.x(), surface.is_narrow());
        let mut passed = lane_mask(quad.mask);
        if effects.depth_test != DepthTest::Always {
            passed = and(passed, zbuffer.test(stored.lowered(), z, effects.depth_test));
            quad.mask = signs(passed);
        }
        if effects.writes_z {
            words.store(zbuffer.merged(&stored, z, passed));
        }
        any |= quad.mask;
    }
    any != 0
}

impl Sprites {
    /// A lane is a column in its lower half, and has the row of the same number in its upper.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn find_taps(
        &mut self,
        (texture, samplers): (&Texture, &Samplers<'_>),
        planes: &Planes,
        lod: Lod,
        part: Rect,
    ) {
        let (left, top, level) = (part.left & !3, part.top & !1, samplers.level(lod.level));
        let count = ((part.right - left).max(part.bottom - top) as usize).div_ceil(8);
        let mut steps = lanes([0, 1, 2, 3, 4, 5, 6, 7]);
        for taps in &mut self.taps[..count] {
            let value = |origin: i32, step: i32, first: i32| {
                add32(splat(origin), multiply32(splat(step), add32(splat(first), steps)))
            };
            let s = value(planes.origin[S], planes.dx[S], left);
            let t = value(planes.origin[T], planes.row_dy[T], top);
            let uv = if texture.affine {
                affine_uv(s, t)
            } else {
                Projection::new(texture).uv(s, t, splat(planes.origin[Q]))
            };
            *taps = level.taps(lod.level, uv, lod.bilinear);
            steps = add32(steps, splat(8));
        }
    }

    /// The colours of the strip's quads, `row` rows below the sprite's first.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn shade(&mut self, sprite: &Sprite<'_>, row: usize, colours: &mut [V]) {
        let taps = &self.taps[row / 8 % self.taps.len()];
        let of_row = |values: &V, below: usize| {
            bytemuck::cast_ref::<_, [u16; 16]>(values)[(2 * (row + below) + 1) % 16]
        };
        let fractions = [of_row(&taps.fraction, 0), of_row(&taps.fraction, 1)];
        let (upper, lower) = (of_row(&taps.first, 0), of_row(&taps.first, 1));
        let colours_of = |texels: [V; 2]| sprite.function.apply(texels, sprite.rgba);
        if fractions == [0, 0] {
            let [upper, lower] = self.lines.get(&sprite.reader, [upper, lower]);
            for (rgba, (&upper, &lower)) in colours.iter_mut().zip(upper.iter().zip(lower)) {
                *rgba = colours_of([upper, lower]);
            }
        } else {
            let rows = [upper, of_row(&taps.second, 0), lower, of_row(&taps.second, 1)];
            let lines = self.lines.get(&sprite.reader, rows);
            let weights = [splat16(fractions[0] as i16), splat16(fractions[1] as i16)];
            for (index, rgba) in (0..CHUNK).zip(colours.iter_mut()) {
                let row = |row: usize| {
                    mix(lines[2 * row][index], lines[2 * row + 1][index], weights[row])
                };
                *rgba = colours_of([row(0), row(1)]);
            }
        }
        let state = sprite.program.state;
        if state.mode.fge() {
            for rgba in colours {
                *rgba = fogged(*rgba, sprite.fog, state.settings.fogcol);
            }
        }
    }
}
