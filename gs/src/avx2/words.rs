//! Local memory, as the stages read and write it.

use std::arch::x86_64::*;

use super::simd::V;
use crate::memory::LocalMemory;

/// One quad's words in local memory.
#[derive(Clone, Copy)]
pub struct Words<'a>(*mut V, std::marker::PhantomData<&'a LocalMemory>);

impl<'a> Words<'a> {
    /// `offset` is in bytes, and wraps at the end of memory.
    #[inline(always)]
    pub fn at(memory: Memory<'a>, offset: u32) -> Self {
        let last_quad = crate::memory::BYTES - size_of::<V>();
        Self(memory.0.0.wrapping_byte_add(offset as usize & last_quad), memory.0.1)
    }

    /// Quad number `index` of the same block.
    #[inline(always)]
    pub fn in_block(self, index: usize) -> Self {
        Self(self.0.map_addr(|address| address & !255 | (index % 8 * size_of::<V>())), self.1)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn prefetch(self) {
        _mm_prefetch::<_MM_HINT_T0>(self.0.cast());
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn prefetch_block(self) {
        for line in 0..4 {
            self.in_block(2 * line).prefetch();
        }
    }

    #[inline(always)]
    pub fn load(self) -> V {
        // SAFETY: the quad is aligned and inside local memory, and its rows belong to this thread.
        unsafe { self.0.read() }
    }

    #[inline(always)]
    pub fn store(self, value: V) {
        // SAFETY: as for `load`; the words are atomics, so they may change behind a shared reference.
        unsafe { self.0.write(value) }
    }
}

/// Local memory, as quads.
#[derive(Clone, Copy)]
pub struct Memory<'a>(Words<'a>);

impl<'a> Memory<'a> {
    pub fn new(memory: &'a LocalMemory) -> Self {
        Self(Words(memory.pointer().cast(), std::marker::PhantomData))
    }

    /// The first word.
    #[inline(always)]
    pub fn pointer(self) -> *const u32 {
        self.0.0.cast()
    }

    /// # Safety
    /// `offset` must be that of an aligned `T` inside local memory, which no other thread is writing.
    #[inline(always)]
    pub unsafe fn read<T: bytemuck::Pod>(self, offset: i32) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.0.0.byte_add(offset as u32 as usize).cast::<T>().read() }
    }

    /// # Safety
    /// As for [`Memory::read`], and no other thread may be reading it.
    #[inline(always)]
    pub unsafe fn write<T: bytemuck::Pod>(self, offset: i32, value: T) {
        // SAFETY: the caller's promise; the words are atomics, so they may change behind `&self`.
        unsafe { self.0.0.byte_add(offset as u32 as usize).cast::<T>().write(value) }
    }

    /// `offset` is in bytes.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn prefetch(self, offset: i32) {
        _mm_prefetch::<_MM_HINT_T0>(self.0.0.wrapping_byte_add(offset as u32 as usize).cast());
    }
}
