//! Traps, watchpoints and the follower. None of them changes what the guest sees.

use std::any::Any;

use rustc_hash::FxHashSet;

use crate::{Core, Exit, Place};

/// Addresses before which a run stops.
#[derive(Clone)]
pub(crate) struct Traps {
    addresses: FxHashSet<u32>,
    /// A bit for each address's low bits, so that most look-ups end here.
    filter: [u64; 64],
    /// Whether compiled code also returns after each jump that a [`Follower`] must hear of.
    pub after_jumps: bool,
}

impl Default for Traps {
    fn default() -> Self {
        Self { addresses: FxHashSet::default(), filter: [0; 64], after_jumps: false }
    }
}

impl Traps {
    const fn filter_bit(vaddr: u32) -> (usize, u64) {
        (vaddr as usize >> 8 & 63, 1 << (vaddr >> 2 & 63))
    }

    #[inline(always)]
    pub fn contains(&self, vaddr: u32) -> bool {
        let (word, bit) = Self::filter_bit(vaddr);
        self.filter[word] & bit != 0 && self.addresses.contains(&vaddr)
    }

    /// Returns whether anything changed.
    pub fn set(&mut self, vaddr: u32, on: bool) -> bool {
        if !on {
            return self.addresses.remove(&vaddr);
        }
        let (word, bit) = Self::filter_bit(vaddr);
        self.filter[word] |= bit;
        self.addresses.insert(vaddr)
    }
}

impl Core {
    /// Blocks that reach this word are compiled again, as if it had been written.
    pub(crate) fn recompile_word(&mut self, vaddr: u32) {
        if let Some(Place::Ram(offset)) = self.translate(vaddr & !3) {
            self.memory.ram_mut(offset as usize..offset as usize + 4);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Read,
    Write,
    Access,
}

/// It sees the processor's accesses through every mirror of `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watchpoint {
    pub address: u32,
    pub bytes: u32,
    pub kind: Watch,
}

#[derive(Clone, Default)]
pub(crate) struct Watchpoints {
    pub list: Vec<Watchpoint>,
    pub hit: Option<Exit>,
}

impl Watchpoints {
    #[inline(never)]
    pub fn check(&mut self, core: &Core, vaddr: u32, place: Place, bytes: u32, write: bool) {
        let ignored = if write { Watch::Read } else { Watch::Write };
        for watch in self.list.iter().filter(|watch| watch.kind != ignored) {
            let offset = match (core.translate(watch.address), place) {
                (Some(Place::Ram(start)), Place::Ram(at))
                | (Some(Place::Scratchpad(start)), Place::Scratchpad(at))
                | (Some(Place::Io(start)), Place::Io(at)) => i64::from(at) - i64::from(start),
                _ => i64::from(vaddr) - i64::from(watch.address),
            };
            if offset > -i64::from(bytes) && offset < i64::from(watch.bytes) {
                let address = watch.address.wrapping_add(offset.max(0) as u32);
                self.hit = Some(Exit::Watchpoint { address, write, pc: core.regs.pc });
            }
        }
    }
}

/// Hears of every way in which code can leave a function, as a profiler must.
pub trait Follower: Any + Send + Sync {
    /// After each call, jump, exception and host call. It may or may not be called after a
    /// conditional branch, and after a jump that closes a loop with no other jump in it.
    fn jumped(&mut self, core: &Core);

    /// When a run ends.
    fn paused(&mut self, core: &Core);

    /// When a run begins. Time may have passed since the last one, and pc may have been moved.
    fn resumed(&mut self, core: &Core);
}
