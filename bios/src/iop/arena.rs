//! A range of guest memory handed out in blocks, with the books kept on the host.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// At the start of the lowest gap that fits.
    Low,
    /// At the end of the highest gap that fits.
    High,
    At(u32),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Arena {
    start: u32,
    end: u32,
    /// Sizes by address.
    used: BTreeMap<u32, u32>,
}

impl Arena {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end: end.max(start), used: BTreeMap::new() }
    }

    pub fn start(&self) -> u32 {
        self.start
    }

    pub fn capacity(&self) -> u32 {
        self.end - self.start
    }

    pub fn is_unused(&self) -> bool {
        self.used.is_empty()
    }

    /// The address and size of every free range, from the lowest.
    pub fn gaps(&self) -> impl Iterator<Item = (u32, u32)> {
        let starts = self.used.iter().map(|(address, size)| address + size);
        let ends = self.used.keys().copied().chain([self.end]);
        let bounds = [self.start].into_iter().chain(starts).zip(ends);
        bounds.filter(|(start, end)| start < end).map(|(start, end)| (start, end - start))
    }

    pub fn free_bytes(&self) -> u32 {
        self.gaps().map(|(_, size)| size).sum()
    }

    pub fn allocate(&mut self, size: u32, place: Place) -> Option<u32> {
        let mut fits = self.gaps().filter(|&(_, room)| size != 0 && room >= size);
        let address = match place {
            Place::Low => fits.next().map(|(start, _)| start),
            Place::High => fits.by_ref().last().map(|(start, room)| start + room - size),
            Place::At(at) => {
                fits.any(|(start, room)| (start..=start + room - size).contains(&at)).then_some(at)
            }
        }?;
        drop(fits);
        self.used.insert(address, size);
        Some(address)
    }

    pub fn size_of(&self, block: u32) -> Option<u32> {
        self.used.get(&block).copied()
    }

    /// False unless a block starts at `address`.
    pub fn free(&mut self, address: u32) -> bool {
        self.used.remove(&address).is_some()
    }

    /// The address and size of the block or gap that holds `address`, and whether it is a gap.
    pub fn span(&self, address: u32) -> Option<(u32, u32, bool)> {
        let blocks = self.used.iter().map(|(&start, &size)| (start, size, false));
        let mut spans = blocks.chain(self.gaps().map(|(start, size)| (start, size, true)));
        spans.find(|&(start, size, _)| (start..start + size).contains(&address))
    }
}
