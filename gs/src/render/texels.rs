//! One level of a texture, decoded to rows of RGBA.

use std::cell::UnsafeCell;

use crate::draw::texture::Level;
use crate::memory::{Buffer, LocalMemory, Palette, Rect};
use crate::registers::TexA;

/// Each row ends with a copy of its first texel, so that a texel and its right-hand neighbour can
/// be loaded together even where the texture repeats.
pub struct Texels {
    words: Box<[UnsafeCell<u32>]>,
    size: [u32; 2],
}

// SAFETY: only the director decodes, and only texels that count towards no queued draw.
unsafe impl Sync for Texels {}

impl Texels {
    /// The width and height that hold every texel which the level's wrap modes can reach.
    pub fn size_for(level: &Level) -> [u32; 2] {
        level.wrap.map(|wrap| (wrap.last() as u32 + 1).next_power_of_two())
    }

    pub fn new(size: [u32; 2]) -> Self {
        // There is room for the largest block.
        let words = Self::stride_for(size[0]) * size[1].max(16);
        Self { words: bytemuck::zeroed_slice_box(words as usize), size }
    }

    /// The work of [`Texels::new`], as a number of texels that take as long to decode.
    pub fn cost_of_new([width, height]: [u32; 2]) -> u64 {
        u64::from(width * height) / 4
    }

    fn stride_for(width: u32) -> u32 {
        width.max(32) + 8
    }

    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn stride(&self) -> u32 {
        Self::stride_for(self.size[0])
    }

    pub fn bytes(&self) -> usize {
        self.words.len() * 4
    }

    pub fn pointer(&self) -> *mut u32 {
        UnsafeCell::raw_get(self.words.as_ptr())
    }

    /// Decodes the blocks that `rect` touches.
    pub fn decode(
        &self,
        memory: &LocalMemory,
        buffer: &Buffer,
        (palette, texa): (&Palette, TexA),
        rect: Rect,
    ) {
        #[cfg(target_arch = "x86_64")]
        assert!(crate::avx2::is_supported(), "only the fast rasterizer has decoded textures");
        #[cfg(not(target_arch = "x86_64"))]
        let _ = texa;
        let (layout, stride) = (buffer.format.layout(), self.stride() as usize);
        let (across, down) = (1 << layout.block_width, 1 << layout.block_height);
        let columns = rect.left as u32 & !(across - 1)..self.size[0].min(rect.right as u32);
        let rows = rect.top as u32 & !(down - 1)..self.size[1].min(rect.bottom as u32);
        for y in rows.step_by(down as usize) {
            let line = self.pointer().wrapping_add(y as usize * stride);
            if buffer.format.is_indexed() {
                for x in columns.clone().step_by(1 << layout.block_width) {
                    memory.decode_indexed_block(buffer, (x, y), palette, |column, row, texels| {
                        let place = line.wrapping_add(row * stride + x as usize + column);
                        // SAFETY: the block starts inside the texture, whose sides are powers of two
                        // and whose storage is at least one block wide and high.
                        unsafe { place.cast::<[u32; 8]>().write(texels) };
                    });
                }
            } else {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: as above, and the host has AVX2.
                unsafe {
                    crate::avx2::decode_colours(
                        memory,
                        (buffer, texa),
                        (columns.clone(), y),
                        line,
                        stride,
                    );
                }
            }
            for row in (0..down as usize).filter(|_| columns.start == 0) {
                let first = line.wrapping_add(row * stride);
                // SAFETY: as above, and the stride exceeds the width.
                unsafe { first.add(self.size[0] as usize).write(first.read()) };
            }
        }
    }
}
