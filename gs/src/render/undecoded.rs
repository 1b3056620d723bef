//! Texels that the fast rasterizer reads one by one from local memory.
//!
//! A draw that shrinks a large texture uses few of its texels, and decoding the rest would take far
//! longer than drawing does.

use std::sync::Arc;

use crate::draw::texture::Texture;
use crate::memory::{LocalMemory, Palette};

pub struct Undecoded {
    pub palette: Arc<Palette>,
    /// The draw may write pixels that it samples.
    pub own_target: bool,
}

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
impl Undecoded {
    /// A texel's index is as if the texture's rows were this long.
    pub const STRIDE: u32 = 2048;

    /// Replaces each index by its texel. Nearly every load misses the host's caches, so they have a
    /// loop of their own, which is short enough for many to be under way at once.
    pub fn fetch(&self, memory: &LocalMemory, texture: &Texture, level: u8, texels: &mut [u32]) {
        let buffer = texture.levels[usize::from(level)].buffer;
        for texel in &mut *texels {
            *texel = buffer.bit_address(*texel % Self::STRIDE, *texel / Self::STRIDE);
        }
        for texel in &mut *texels {
            *texel = memory.read_at(*texel, buffer.format);
        }
        for texel in texels {
            *texel = texture.colour(*texel, buffer.format, &self.palette);
        }
    }
}
