//! Blocks of the formats that hold colours, to rows of RGBA.

use std::arch::x86_64::*;
use std::ops::Range;

use super::output::widen;
use super::simd::*;
use crate::memory::{Buffer, Format, LocalMemory};
use crate::registers::TexA;

/// The colours of eight texels' `stored` bits. The format must not be indexed.
#[inline]
#[target_feature(enable = "avx2")]
pub fn colours(stored: V, format: Format, texa: TexA) -> V {
    let with_alpha = |rgb: V| {
        let is_clear = and(equal32(rgb, zero()), all_if(texa.aem()));
        or(rgb, without(splat((texa.ta0() << 24) as i32), is_clear))
    };
    match format {
        Format::Ct24 => with_alpha(and(stored, splat(0xff_ffff))),
        Format::Ct16 | Format::Ct16S => {
            let rgb = widen(and(stored, splat(0x7fff)));
            let opaque = or(rgb, splat((texa.ta1() << 24) as i32));
            select(signed_right32::<31>(left32::<16>(stored)), opaque, with_alpha(rgb))
        }
        _ => stored,
    }
}

/// Decodes the blocks at `columns` of row `y`, in a format that is not indexed. `line` is the start
/// of their first row, and the next is `stride` texels on.
///
/// # Safety
/// The host must have AVX2, and there must be room for the blocks' texels.
#[target_feature(enable = "avx2")]
pub unsafe fn decode_colours(
    memory: &LocalMemory,
    (buffer, texa): (&Buffer, TexA),
    (columns, y): (Range<u32>, u32),
    line: *mut u32,
    stride: usize,
) {
    let format = buffer.format;
    for x in columns.step_by(1 << format.layout().block_width) {
        let (words, out) = (
            Words::at(Memory::new(memory), buffer.block(x, y) * 256),
            line.wrapping_add(x as usize),
        );
        Words::at(Memory::new(memory), buffer.block(x, y + 8) * 256).prefetch_block();
        for column in 0..4 {
            let (left, right) =
                (words.in_block(2 * column).load(), words.in_block(2 * column + 1).load());
            for row in 2 * column..2 * column + 2 {
                let pairs =
                    if row % 2 == 0 { zip64_low(left, right) } else { zip64_high(left, right) };
                let stored = _mm256_permute4x64_epi64::<0b11_01_10_00>(pairs);
                let out = out.wrapping_add(row * stride).cast::<[i32; 8]>();
                _mm_prefetch::<_MM_HINT_T0>(out.wrapping_byte_add(4 * 8 * stride).cast());
                // SAFETY: the caller's promise.
                unsafe {
                    out.write(to_lanes(colours(stored, format, texa)));
                    if format.bits() == 16 {
                        out.add(1).write(to_lanes(colours(right32::<16>(stored), format, texa)));
                    }
                }
            }
        }
    }
}
