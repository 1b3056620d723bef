//! TLB entries, and the ones that a console's kernel sets up.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Page, layout};

pub const TLB_ENTRIES: usize = 48;

/// An even and an odd page, in the form of the four COP0 registers that describe them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TlbEntry {
    pub page_mask: u32,
    pub entry_hi: u32,
    pub entry_lo0: u32,
    pub entry_lo1: u32,
}

proc_bitfield::bitfield! {
    #[derive(Clone, Copy)]
    struct EntryLo(u32) {
        global: bool @ 0,
        valid: bool @ 1,
        dirty: bool @ 2,
        cache_mode: u8 @ 3..6,
        frame: u32 @ 6..26,
        scratchpad: bool @ 31,
    }
}

impl TlbEntry {
    /// TLBWR may replace the kernel's last entries, those of the accelerated mirror.
    pub(crate) const KERNEL_WIRED: u32 = 31;

    /// An entry that matches nothing, as it lies in a segment that the TLB does not map.
    pub(crate) fn unused(index: usize) -> Self {
        Self { entry_hi: 0x8000_0000 + 0x2000 * index as u32, ..Self::default() }
    }

    fn is_scratchpad(self) -> bool {
        EntryLo(self.entry_lo0).scratchpad()
    }

    pub(crate) fn is_global(self) -> bool {
        EntryLo(self.entry_lo0 & self.entry_lo1).global()
    }

    /// The numbers of the 4 KB virtual pages that both halves cover.
    pub(super) fn pages(self) -> Range<u32> {
        let mask = (self.page_mask >> 13 & 0xfff) + 1;
        let count = if self.is_scratchpad() { 4 } else { 2 * mask.next_power_of_two() };
        let first = self.entry_hi >> 12 & !(count - 1);
        first..first + count
    }

    pub(crate) fn matches(self, vaddr: u32, asid: u8) -> bool {
        self.pages().contains(&(vaddr >> 12)) && self.applies_to(asid)
    }

    pub(super) fn applies_to(self, asid: u8) -> bool {
        self.is_global() || self.entry_hi as u8 == asid
    }

    pub(super) fn page(self, number: u32) -> Page {
        let pages = self.pages();
        let (index, half) = (number - pages.start, pages.len() as u32 / 2);
        if self.is_scratchpad() {
            return Page::scratchpad(layout::SCRATCHPAD as u32 + (index << 12));
        }
        let lo = EntryLo(if index < half { self.entry_lo0 } else { self.entry_lo1 });
        if !lo.valid() {
            return Page::INVALID;
        }
        let frame = lo.frame() & !(half - 1) | index & (half - 1);
        Page::physical(frame << 12, lo.cache_mode(), lo.dirty())
    }

    /// The scratchpad, the hardware registers, and RAM from 512 KB up three times: cached, uncached
    /// and uncached-accelerated.
    pub(crate) fn kernel_entries() -> Vec<Self> {
        const KB: u32 = 1 << 10;
        const MB: u32 = 1 << 20;
        let pair = |vaddr: u32, paddr: u32, size: u32, cache_mode: u32| {
            let lo = |paddr: u32| paddr >> 6 | cache_mode << 3 | 7;
            let page_mask = (size / (4 * KB) - 1) << 13;
            Self { page_mask, entry_hi: vaddr, entry_lo0: lo(paddr), entry_lo1: lo(paddr + size) }
        };
        let ram = |base: u32, cache_mode: u32, from: u32| {
            let sizes = [[256 * KB; 4].as_slice(), &[MB; 3], &[4 * MB; 3]].concat();
            let starts = sizes
                .into_iter()
                .scan(0, |next, size| Some((std::mem::replace(next, *next + 2 * size), size)));
            starts
                .filter(move |&(paddr, _)| paddr >= from)
                .map(move |(paddr, size)| pair(base + paddr, paddr, size, cache_mode))
        };
        let scratchpad =
            Self { page_mask: 0, entry_hi: 0x7000_0000, entry_lo0: 0x8000_0007, entry_lo1: 7 };
        // The kernel's own page, which it reaches with a negative offset from register zero.
        let mut entries = vec![scratchpad, pair(0xffff_8000, 0x7_8000, 16 * KB, 3)];
        let io = |paddr, size| pair(paddr, paddr, size, 2);
        entries.extend((0..8).map(|index| io(0x1000_0000 + index * 8 * KB, 4 * KB)));
        entries.extend([io(0x1100_0000, 64 * KB), io(0x1200_0000, 64 * KB)]);
        entries.push(io(0x1e00_0000, 16 * MB));
        entries.extend(ram(0, 3, 512 * KB));
        entries.extend(ram(0x2000_0000, 2, 512 * KB));
        entries.extend(ram(0x3000_0000, 7, MB));
        entries
    }
}
