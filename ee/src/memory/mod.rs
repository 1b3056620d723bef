//! RAM, the scratchpad and the map from virtual addresses onto them.
//!
//! All that recompiled code reads about memory lies in one allocation, at fixed offsets from one
//! host register: RAM, the scratchpad, a mark for each word that has been compiled, the pages, and
//! the recompiler's own tables.

mod map;
mod saved;
mod tlb;

use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

pub(crate) use map::Page;
pub use map::{BadAddress, Place};
pub use tlb::{TLB_ENTRIES, TlbEntry};
use twinstep_support::memory::{self, GuestMemory};

pub const RAM_BYTES: usize = 32 << 20;
pub const SCRATCHPAD_BYTES: usize = 16 << 10;

/// Offsets in the allocation.
pub(crate) mod layout {
    pub const SCRATCHPAD: usize = super::RAM_BYTES;
    pub const DATA_END: usize = SCRATCHPAD + super::SCRATCHPAD_BYTES;
    pub const CODE_MARKS: usize = DATA_END + 0x1000;
    pub const PAGES: usize = CODE_MARKS + DATA_END / 4;
    pub const WORKSPACE: usize = PAGES + (4 << 20);
    pub const END: usize = WORKSPACE + (1 << 20);
}

pub struct Memory {
    arena: GuestMemory,
    /// Whether each 4 KB of RAM may hold a code mark.
    code_pages: Box<[bool; RAM_BYTES >> 12]>,
    /// Ranges of RAM whose compiled code has been overwritten.
    pub(crate) stale: Vec<Range<u32>>,
    /// Set when nothing compiled so far can be trusted.
    pub(crate) remapped: bool,
    /// Names the compiled code that the workspace and the code marks belong to, or is 0.
    pub(crate) claim: u64,
    /// Set whenever RAM or the scratchpad is lent for writing.
    pub(crate) lent: bool,
    /// Set once RAM's address on the host has been given out.
    is_pinned: bool,
    tlb: [TlbEntry; TLB_ENTRIES],
    asid: u8,
    /// The virtual addresses that are writable, cached RAM at the same physical address.
    window: Range<u32>,
}

impl Default for Memory {
    fn default() -> Self {
        let mut memory = Self {
            arena: memory::for_guest(layout::END, RAM_BYTES),
            code_pages: Box::new([false; _]),
            stale: Vec::new(),
            remapped: true,
            claim: 0,
            lent: false,
            is_pinned: false,
            tlb: std::array::from_fn(TlbEntry::unused),
            asid: 0,
            window: 0..0,
        };
        memory.map_fixed_segments();
        memory
    }
}

impl Memory {
    #[inline]
    pub fn ram(&self) -> &[u8] {
        &self.arena[..RAM_BYTES]
    }

    /// Where RAM is on the host. It stays there through [`Self::take_place_of`].
    pub fn pin_ram(&mut self) -> NonNull<[u8]> {
        self.is_pinned = true;
        self.ram().into()
    }

    /// Call before this replaces `old`. If that is pinned, this moves into its allocation.
    pub fn take_place_of(&mut self, old: &mut Self) {
        if old.is_pinned {
            // A page that is the same in both is left untouched, and so may cost the host nothing.
            let pages = old.arena.chunks_mut(4096).zip(self.arena.chunks(4096));
            pages.filter(|(to, from)| to != from).for_each(|(to, from)| to.copy_from_slice(from));
            std::mem::swap(&mut self.arena, &mut old.arena);
            self.is_pinned = true;
        }
    }

    /// Part of RAM, for writing. Code compiled from it is dropped.
    #[inline]
    pub fn ram_mut(&mut self, range: Range<usize>) -> &mut [u8] {
        self.lent = true;
        if !range.is_empty()
            && self.code_pages[range.start >> 12..=(range.end - 1) >> 12].contains(&true)
        {
            self.overwrite_code(range.clone());
        }
        &mut self.arena[..RAM_BYTES][range]
    }

    /// Whether code has been compiled from a page that these offsets in RAM touch.
    pub fn has_code(&self, range: Range<u32>) -> bool {
        let pages = range.start as usize >> 12..range.end.div_ceil(1 << 12) as usize;
        self.code_pages.get(pages).is_some_and(|pages| pages.contains(&true))
    }

    #[inline]
    pub fn scratchpad(&self) -> &[u8] {
        &self.arena[layout::SCRATCHPAD..layout::DATA_END]
    }

    #[inline]
    pub fn scratchpad_mut(&mut self) -> &mut [u8] {
        self.lent = true;
        &mut self.arena[layout::SCRATCHPAD..layout::DATA_END]
    }

    /// `len` bytes at a virtual address, if they are RAM that is mapped at its own address.
    #[inline(always)]
    pub fn plain(&self, vaddr: u32, len: usize) -> Option<&[u8]> {
        // SAFETY: the window lies in RAM.
        self.is_plain(vaddr, len)
            .then(|| unsafe { slice::from_raw_parts(self.arena.as_ptr().add(vaddr as usize), len) })
    }

    #[inline(always)]
    fn is_plain(&self, vaddr: u32, len: usize) -> bool {
        vaddr >= self.window.start
            && (vaddr as usize).saturating_add(len) <= self.window.end as usize
    }

    /// `N` bytes at an offset that a [`Page`] gave.
    #[inline(always)]
    pub(crate) fn read<const N: usize>(&self, offset: u32) -> u128 {
        let mut bytes = [0; 16];
        bytes[..N].copy_from_slice(&self.arena[offset as usize..offset as usize + N]);
        u128::from_le_bytes(bytes)
    }

    #[inline(always)]
    pub(crate) fn write<const N: usize>(&mut self, offset: u32, value: u128) {
        let range = offset as usize..offset as usize + N;
        if self.code_pages.get(range.start >> 12) == Some(&true) {
            self.overwrite_code(range.clone());
        }
        self.arena[range].copy_from_slice(&value.to_le_bytes()[..N]);
    }

    fn code_marks(&mut self, range: Range<usize>) -> &mut [u8] {
        &mut self.arena[layout::CODE_MARKS..][range.start / 4..range.end.div_ceil(4)]
    }

    #[inline(never)]
    fn overwrite_code(&mut self, range: Range<usize>) {
        let marks = self.code_marks(range.clone());
        if marks.contains(&1) {
            marks.fill(0);
            self.stale.push(range.start as u32 & !3..(range.end as u32).next_multiple_of(4));
        }
    }
}

/// The recompiler's side.
#[cfg(target_arch = "x86_64")]
impl Memory {
    #[inline]
    pub(crate) fn base(&mut self) -> *mut u8 {
        self.arena.as_mut_ptr()
    }

    /// From now on a write to this word of RAM is reported in `stale`.
    pub(crate) fn mark_code(&mut self, offset: u32) {
        self.code_pages[offset as usize >> 12] = true;
        self.arena[layout::CODE_MARKS + offset as usize / 4] = 1;
    }

    pub(crate) fn forget_code(&mut self) {
        for page in 0..self.code_pages.len() {
            if std::mem::take(&mut self.code_pages[page]) {
                self.code_marks(page << 12..(page + 1) << 12).fill(0);
            }
        }
        self.stale.clear();
        self.remapped = false;
    }

    pub(crate) fn window(&self) -> Range<u32> {
        self.window.clone()
    }
}

/// A copy has no compiled code.
impl Clone for Memory {
    fn clone(&self) -> Self {
        Self::from_parts(self.ram(), self.scratchpad(), &self.tlb, self.asid)
    }
}

impl Memory {
    fn from_parts(ram: &[u8], scratchpad: &[u8], tlb: &[TlbEntry], asid: u8) -> Self {
        let mut memory = Self { asid, ..Self::default() };
        // RAM that is still zero is left untouched, and so costs the host nothing.
        for (to, from) in memory.arena.chunks_exact_mut(4096).zip(ram.chunks_exact(4096)) {
            if from != [0; 4096] {
                to.copy_from_slice(from);
            }
        }
        memory.scratchpad_mut().copy_from_slice(scratchpad);
        for (index, &entry) in tlb.iter().enumerate() {
            memory.write_tlb(index, entry);
        }
        memory
    }
}
