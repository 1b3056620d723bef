//! Sprites that only store a constant colour and Z: clears.

use std::ops::Range;

use super::Program;
use super::simd::*;
use super::surface::Surface;
use crate::draw::{DepthTest, Shape};
use crate::memory::narrow_16;
use crate::render::{Band, Covered};

pub fn applies(Program { state, effects, aliased, .. }: &Program<'_>) -> bool {
    let (mode, settings) = (state.mode, state.settings);
    state.shape == Shape::Sprite
        && !(mode.tme() || mode.fge() || mode.abe() || settings.dthe || *aliased)
        && settings.scanmsk < 2
        && effects.depth_test == DepthTest::Always
        && effects.alpha_test.is_none()
        && effects.destination_test.is_none()
}

#[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
pub fn draw(program: &Program<'_>, band: &Band, covered: &mut Covered) {
    let Program { memory, state, effects, frame, zbuffer, .. } = program;
    for (index, primitive) in program.primitives.iter().enumerate() {
        let (bounds, vertex) = (primitive.bounds(), primitive.vertices[2]);
        let rgba = vertex.rgbaq as u32 | (state.context.fba as u32) << 31;
        let colour = if frame.is_narrow() { narrow_16(rgba) } else { rgba };
        for part in band.parts(bounds) {
            let (columns, rows) = (part.left..part.right, part.top..part.bottom);
            covered.add(index, (columns.len() * rows.len()) as u64);
            if effects.frame_bits != 0 {
                fill(*memory, frame, &columns, &rows, colour, effects.frame_bits);
            }
            if effects.writes_z {
                fill(*memory, zbuffer, &columns, &rows, vertex.z().min(zbuffer.mask), zbuffer.mask);
            }
        }
    }
}

#[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
fn fill(
    memory: Memory<'_>,
    surface: &Surface<'_>,
    columns: &Range<i32>,
    rows: &Range<i32>,
    pixel: u32,
    bits: u32,
) {
    let within = |range: &Range<i32>, place: V| {
        without(greater32(splat(range.end), place), greater32(splat(range.start), place))
    };
    let (surface, is_whole_word) = (*surface, bits == u32::MAX);
    let value = splat(if surface.is_narrow() { pixel * 0x1_0001 } else { pixel } as i32);
    let bits_at = |x: i32| {
        let bits = splat(bits as i32);
        if surface.is_narrow() { left32_by(bits, Surface::narrow_shift(x)) } else { bits }
    };
    for y in (rows.start & !7..rows.end).step_by(8) {
        for x in (columns.start & !7..columns.end).step_by(8) {
            let (block, bits) = (surface.words(memory, x, y), bits_at(x));
            let store = |quad: usize, mask: V| {
                let words = block.in_block(quad);
                words.store(select(mask, value, words.load()));
            };
            if x >= columns.start && x + 8 <= columns.end && y >= rows.start && y + 8 <= rows.end {
                for quad in 0..8 {
                    if is_whole_word {
                        block.in_block(quad).store(value);
                    } else {
                        store(quad, bits);
                    }
                }
                continue;
            }
            for quad in 0..8 {
                let across = within(columns, add32(splat(x + quad % 2 * 4), LANE_X));
                let down = within(rows, add32(splat(y + quad / 2 * 2), LANE_Y));
                store(quad as usize, and(bits, and(across, down)));
            }
        }
    }
}
