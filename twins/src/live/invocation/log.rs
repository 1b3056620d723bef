//! The words that a call has stored to, and what each held before.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_ee::{Core, Observer, Place};

use crate::memory::{Journal, Span};

/// A word of memory that has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Write {
    /// Its address in RAM or the scratchpad, whichever mirror the store used.
    pub address: u32,
    /// What it held before.
    pub old: u32,
    /// What it holds now.
    pub new: u32,
}

/// It grows with the memory that is touched, and not with the number of stores.
#[derive(Default)]
pub struct WriteLog(FxHashMap<u32, u32>);

fn word(start: u32) -> Span {
    Span { start, len: 4 }
}

fn words_of(span: Span) -> impl Iterator<Item = u32> {
    (span.start & !3..span.range().end).step_by(4)
}

fn read(core: &Core, address: u32) -> u32 {
    bytemuck::pod_read_unaligned(word(address).bytes(core))
}

fn write(core: &mut Core, address: u32, value: u32) {
    word(address).bytes_mut(core).copy_from_slice(&value.to_le_bytes());
}

impl WriteLog {
    /// Call before `span` is written.
    #[inline]
    pub fn note(&mut self, core: &Core, span: Span) {
        for address in words_of(span) {
            self.0.entry(address).or_insert_with(|| read(core, address));
        }
    }

    /// Takes in writes that have been made already.
    pub fn absorb(&mut self, core: &Core, journal: &Journal) {
        if journal.spans().is_empty() {
            return;
        }
        let mut earlier = Self::default();
        for (span, old) in journal.iter().collect::<Vec<_>>().into_iter().rev() {
            for (address, &byte) in span.range().zip(old) {
                let first = address & !3;
                let word = earlier.0.entry(first).or_insert_with(|| read(core, first));
                bytemuck::bytes_of_mut(word)[address as usize % 4] = byte;
            }
        }
        for (address, old) in earlier.0 {
            self.0.entry(address).or_insert(old);
        }
    }

    /// Exchanges memory with the log: once takes the writes back, and twice makes them again.
    pub fn exchange(&mut self, core: &mut Core) {
        for (&address, kept) in &mut self.0 {
            let now = read(core, address);
            write(core, address, std::mem::replace(kept, now));
        }
    }

    pub fn undo_within(&self, core: &mut Core, range: &Range<u32>) {
        for (&address, &old) in self.0.iter().filter(|(address, _)| range.contains(address)) {
            write(core, address, old);
        }
    }

    /// The words that differ from what they were, in order of address.
    pub fn changes(&self, core: &Core, is_wanted: impl Fn(u32) -> bool) -> Vec<Write> {
        let all =
            self.0.iter().map(|(&address, &old)| Write { address, old, new: read(core, address) });
        let mut changes: Vec<_> =
            all.filter(|it| it.old != it.new && is_wanted(it.address)).collect();
        changes.sort_unstable_by_key(|change| change.address);
        changes
    }
}

impl Observer for WriteLog {
    fn load(&mut self, _: &Core, _: Place, _: u32) {}

    fn store(&mut self, core: &Core, place: Place, bytes: u32, _: u128) {
        Span::at(place, bytes).inspect(|&span| self.note(core, span));
    }

    fn vu0(&mut self, _: &mut Core) {}

    fn stops(&mut self, _: &Core) -> bool {
        false
    }
}
