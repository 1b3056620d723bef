//! The TLB and the fixed segments, flattened into one word for each 4 KB of virtual addresses.

use std::ops::Range;

use super::{Memory, RAM_BYTES, TLB_ENTRIES, TlbEntry, layout};
use crate::timing::cycles;

/// The pages of kseg0 and kseg1, which bypass the TLB.
const FIXED_SEGMENTS: Range<u32> = 0x80000..0xc0000;

const RAM_PAGES: u32 = RAM_BYTES as u32 >> 12;

/// Where a virtual address leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Ram(u32),
    Scratchpad(u32),
    /// Any other physical address.
    Io(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("address {0:#010x} is not in RAM or the scratchpad")]
pub struct BadAddress(pub u32);

proc_bitfield::bitfield! {
    /// The top 20 bits are an offset in the allocation if `direct`, else a physical address.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Page(pub u32) {
        pub direct: bool @ 0,
        pub writable: bool @ 1,
        pub io: bool @ 2,
        /// Some TLB entry covers it, valid or not.
        pub matched: bool @ 3,
        pub cached: bool @ 4,
        pub uncached: bool @ 5,
        pub accelerated: bool @ 6,
        /// Compiled code depends on this translation.
        pub relied_on: bool @ 7,
    }
}

impl Page {
    pub(super) const INVALID: Self = Self(8);

    pub(super) fn scratchpad(offset: u32) -> Self {
        Self(offset).with_matched(true).with_direct(true).with_writable(true)
    }

    pub(super) fn physical(paddr: u32, cache_mode: u8, writable: bool) -> Self {
        let page = Self(paddr).with_matched(true).with_writable(writable);
        match cache_mode {
            _ if paddr as usize >= RAM_BYTES => page.with_io(true),
            0 | 3 => page.with_direct(true).with_cached(true),
            7 => page.with_direct(true).with_accelerated(true),
            // Mode 2, and the reserved ones.
            _ => page.with_direct(true).with_uncached(true),
        }
    }

    #[inline(always)]
    pub fn locate(self, vaddr: u32) -> u32 {
        self.0 & !0xfff | vaddr & 0xfff
    }

    #[inline(always)]
    pub fn place(self, vaddr: u32) -> Option<Place> {
        let address = self.locate(vaddr);
        if !self.direct() {
            return self.io().then_some(Place::Io(address));
        }
        let in_scratchpad = address.checked_sub(layout::SCRATCHPAD as u32);
        Some(in_scratchpad.map_or(Place::Ram(address), Place::Scratchpad))
    }

    /// The fixed cost of reaching a direct page.
    #[inline(always)]
    pub fn cycles(self, store: bool) -> u32 {
        match (self.uncached(), self.accelerated(), store) {
            (true, _, false) => cycles::UNCACHED_LOAD,
            (true, _, true) => cycles::UNCACHED_STORE,
            (_, true, false) => cycles::ACCELERATED_LOAD,
            _ => 0,
        }
    }
}

impl Memory {
    #[inline(always)]
    pub(crate) fn page(&self, vaddr: u32) -> Page {
        Page(self.read::<4>(layout::PAGES as u32 + (vaddr >> 12) * 4) as u32)
    }

    fn set_page(&mut self, number: u32, page: Page) {
        let at = layout::PAGES + number as usize * 4;
        self.arena[at..at + 4].copy_from_slice(&page.0.to_le_bytes());
    }

    /// Like [`Self::page`], and any later change to it sets `remapped`.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn rely_on_page(&mut self, vaddr: u32) -> Page {
        let page = self.page(vaddr);
        self.set_page(vaddr >> 12, page.with_relied_on(true));
        page
    }

    pub(super) fn map_fixed_segments(&mut self) {
        for number in FIXED_SEGMENTS {
            let cache_mode = if number < 0xa0000 { 3 } else { 2 };
            self.set_page(number, Page::physical(number << 12 & 0x1fff_ffff, cache_mode, true));
        }
    }

    pub(crate) fn tlb(&self) -> &[TlbEntry; TLB_ENTRIES] {
        &self.tlb
    }

    /// Returns how many pages had to be looked at, as the next two do.
    pub(crate) fn write_tlb(&mut self, index: usize, entry: TlbEntry) -> u64 {
        let Some(place) = self.tlb.get_mut(index) else { return 0 };
        let old = std::mem::replace(place, entry);
        if old == entry { 0 } else { self.remap(old.pages()) + self.remap(entry.pages()) }
    }

    pub(crate) fn set_asid(&mut self, asid: u8) -> u64 {
        let old = std::mem::replace(&mut self.asid, asid);
        if old == asid {
            return 0;
        }
        let changes = |entry: &TlbEntry| entry.applies_to(old) != entry.applies_to(asid);
        self.tlb.into_iter().filter(changes).map(|entry| self.remap(entry.pages())).sum()
    }

    fn remap(&mut self, pages: Range<u32>) -> u64 {
        if FIXED_SEGMENTS.contains(&pages.start) {
            return 0;
        }
        let overlaps = |other: Range<u32>| other.start < pages.end && pages.start < other.end;
        let entries: Vec<TlbEntry> = (self.tlb.into_iter())
            .filter(|entry| entry.applies_to(self.asid) && overlaps(entry.pages()))
            .collect();
        let mut window_changes = false;
        for number in pages.clone() {
            let entry = entries.iter().find(|entry| entry.pages().contains(&number));
            let (old, new) = (self.page(number << 12), entry.map_or(Page(0), |e| e.page(number)));
            if old.with_relied_on(false) != new {
                self.remapped |= old.relied_on();
                self.set_page(number, new);
                window_changes |= number < RAM_PAGES
                    && [old.with_relied_on(false), new].contains(&Page::physical(
                        number << 12,
                        3,
                        true,
                    ));
            }
        }
        if window_changes {
            self.find_window();
        }
        (pages.len() * entries.len().max(1)) as u64
            + u64::from(RAM_PAGES) * u64::from(window_changes)
    }

    fn find_window(&mut self) {
        let plain = |vaddr: &u32| {
            self.page(*vaddr).with_relied_on(false) == Page::physical(*vaddr, 3, true)
        };
        let end = RAM_BYTES as u32;
        let start = (0..end).step_by(4096).find(plain).unwrap_or(end);
        let window = start..(start..end).step_by(4096).find(|vaddr| !plain(vaddr)).unwrap_or(end);
        self.remapped |= window != self.window;
        self.window = window;
    }
}
