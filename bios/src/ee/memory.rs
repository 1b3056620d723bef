//! Calls on memory: copying and searching it in kernel mode, the caches and the TLB.

use twinstep_ee::TlbEntry;

use super::calls::Answer;
use super::guest::{CONFIG, Guest};

pub(super) const RAM_BYTES: u32 = 32 << 20;

const TLB_ENTRIES: u32 = twinstep_ee::TLB_ENTRIES as u32;
const WIRED: usize = 6;

pub(super) fn copy(guest: &mut Guest, to: u32, from: u32, bytes: u32) -> Answer {
    let bytes = guest.bytes(from, bytes.min(RAM_BYTES) as usize);
    guest.set_bytes(to, &bytes);
    Some(0)
}

/// `FindAddress`: the first place in `start..end` that holds `word`, or 0.
pub(super) fn find_word(guest: &mut Guest, start: u32, end: u32, word: u32) -> u32 {
    let bytes = guest.bytes(start, end.saturating_sub(start).min(RAM_BYTES) as usize);
    let place = bytes.chunks_exact(4).position(|four| four == word.to_le_bytes());
    place.map_or(0, |index| start + index as u32 * 4)
}

/// Config's enable bits for `EnableCache`'s argument: 1 is the data cache, 2 the instruction cache.
pub(super) fn cache_bits(caches: u32) -> u32 {
    (caches & 3) << 16
}

pub(super) fn change_config(guest: &mut Guest, bits: u32, value: u32) -> Answer {
    let config = guest.cop0(CONFIG);
    guest.set_cop0(CONFIG, config & !bits | value & bits);
    Some(0)
}

/// A flush takes a pass over the cache's lines.
pub(super) fn flush_cache(guest: &mut Guest, mode: u32) -> Answer {
    guest.core.flush_caches(mode != 2, mode >= 2);
    guest.core.cycle += match mode {
        0 | 1 => 128 * 6,
        2 => 256 * 6,
        _ => 384 * 6,
    };
    Some(0)
}

/// An entry is PageMask, EntryHi, EntryLo0 and EntryLo1.
pub(super) fn set_tlb_entry(guest: &mut Guest, index: u32, entry: [u32; 4]) -> Answer {
    let [page_mask, entry_hi, lo0, lo1] = entry;
    (index < TLB_ENTRIES).then(|| {
        let entry = TlbEntry { page_mask, entry_hi, entry_lo0: lo0, entry_lo1: lo1 };
        guest.core.cycle += guest.core.write_tlb(index as usize, entry);
        index
    })
}

fn tlb_entry(guest: &Guest, index: u32) -> [u32; 4] {
    let entry = guest.core.read_tlb(index as usize).unwrap_or_default();
    [entry.page_mask, entry.entry_hi, entry.entry_lo0, entry.entry_lo1]
}

/// Takes the last entry above the wired ones that maps nothing.
pub(super) fn put_tlb_entry(guest: &mut Guest, entry: [u32; 4]) -> Answer {
    let mut free = (guest.cop0(WIRED)..TLB_ENTRIES).rev();
    let index = free.find(|&index| tlb_entry(guest, index)[2..].iter().all(|lo| lo & 2 == 0));
    set_tlb_entry(guest, index.unwrap_or(TLB_ENTRIES - 1), entry)
}

pub(super) fn get_tlb_entry(guest: &mut Guest, index: u32, into: [u32; 4]) -> Answer {
    let entry = (index < TLB_ENTRIES).then(|| tlb_entry(guest, index))?;
    guest.set_each(&into, entry);
    Some(index)
}

fn probe(guest: &Guest, address: u32) -> Option<u32> {
    (0..TLB_ENTRIES).find(|&index| {
        let [mask, hi, ..] = tlb_entry(guest, index);
        (hi ^ address) & !(mask | 0x1fff) == 0
    })
}

pub(super) fn probe_tlb_entry(guest: &mut Guest, address: u32, into: [u32; 3]) -> Answer {
    let index = probe(guest, address)?;
    let [mask, _, lo0, lo1] = tlb_entry(guest, index);
    guest.set_each(&into, [mask, lo0, lo1]);
    Some(index)
}

/// Maps 8 KB of RAM at `page` just behind the scratchpad; 0 takes it away.
pub(super) fn expand_scratchpad(guest: &mut Guest, page: u32) -> Answer {
    const BEHIND: u32 = 0x7000_4000;
    let lo = |page: u32| page >> 6 | 0x1f;
    let entry = if page == 0 {
        [0, BEHIND, 0, 0]
    } else {
        [0, BEHIND, lo(page), lo(page.wrapping_add(0x1000))]
    };
    match probe(guest, BEHIND) {
        _ if !page.is_multiple_of(0x1000) => None,
        Some(index) => set_tlb_entry(guest, index, entry),
        None => put_tlb_entry(guest, entry),
    }
}

/// `InitTLB`. Returns how many entries are in use.
pub(super) fn reset_tlb(guest: &mut Guest) -> Answer {
    guest.core.cycle += guest.core.reset_tlb();
    let valid = |&index: &u32| tlb_entry(guest, index)[2] & 2 != 0;
    Some((0..TLB_ENTRIES).filter(valid).count() as u32)
}
