//! The loads and stores of an original since its last crossing. They take memory back to what it
//! saw, and forward again, whatever an interrupt or a transfer has done to it meanwhile.

use twinstep_ee::Core;

use crate::memory::Span;

/// One access of up to 16 bytes.
#[derive(Clone, Copy)]
pub struct Entry {
    pub span: Span,
    pub is_store: bool,
    /// The instruction that has made it, or 0 if none has.
    pub pc: u32,
    /// What memory held before the access, and after it.
    pub old: u128,
    new: u128,
}

#[derive(Default)]
pub struct Log {
    entries: Vec<Entry>,
    has_stores: bool,
    /// From [`rewind`](Self::rewind), last first: an entry's index, and what someone else then made
    /// of its bytes.
    changes: Vec<(usize, u128)>,
}

impl Log {
    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
        self.changes.clear();
        self.has_stores = false;
    }

    #[inline(always)]
    pub fn load(&mut self, core: &Core, span: Span) {
        let value = number(span.bytes(core));
        self.entries.push(Entry {
            span,
            is_store: false,
            pc: core.regs.pc,
            old: value,
            new: value,
        });
    }

    #[inline(always)]
    pub fn store(&mut self, pc: u32, span: Span, old: &[u8], value: u128) {
        let new = value & u128::MAX >> (128 - 8 * span.len);
        self.entries.push(Entry { span, is_store: true, pc, old: number(old), new });
        self.has_stores = true;
    }

    pub fn has_stores(&self) -> bool {
        self.has_stores
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.entries.iter().map(|entry| entry.span)
    }

    #[inline]
    pub fn stores(&self) -> impl Iterator<Item = Span> {
        self.entries.iter().filter(|entry| entry.is_store).map(|entry| entry.span)
    }

    /// Gives each byte the value that the original first found in it.
    #[inline]
    pub fn rewind(&mut self, core: &mut Core) {
        self.changes.clear();
        for (index, entry) in self.entries.iter().enumerate().rev() {
            let found = number(entry.span.bytes(core));
            if found != entry.new {
                self.changes.push((index, found));
            }
            if found != entry.old {
                write(core, entry.span, entry.old);
            }
        }
    }

    /// After a rewind, gives each byte the value that the original last saw or left in it.
    #[inline]
    pub fn forward(&self, core: &mut Core) {
        let was_disturbed = !self.changes.is_empty();
        for entry in self.entries.iter().filter(|entry| entry.is_store || was_disturbed) {
            write(core, entry.span, entry.new);
        }
    }

    /// After [`forward`](Self::forward), makes memory what it really is.
    #[inline]
    pub fn redo_changes(&self, core: &mut Core) {
        if self.changes.is_empty() {
            return;
        }
        let mut changes = self.changes.iter().rev().peekable();
        for (index, entry) in self.entries.iter().enumerate() {
            let change = changes.next_if(|(after, _)| *after == index);
            write(core, entry.span, change.map_or(entry.new, |&(_, value)| value));
        }
    }

    /// The changes by others that the original went on to see, in order.
    pub fn changes_seen(&self) -> impl Iterator<Item = (Span, [u8; 16])> {
        self.changes.iter().rev().filter_map(|&(index, value)| {
            let own = self.entries[index].span;
            let overlaps = |later: &Entry| {
                later.span.start < own.range().end && own.start < later.span.range().end
            };
            self.entries[index + 1..].iter().any(overlaps).then_some((own, value.to_le_bytes()))
        })
    }
}

#[inline(always)]
pub fn number(bytes: &[u8]) -> u128 {
    let mut wide = [0; 16];
    // Accesses come in these sizes, and a copy of a known size is not a call.
    match bytes.len() {
        4 => wide[..4].copy_from_slice(&bytes[..4]),
        8 => wide[..8].copy_from_slice(&bytes[..8]),
        16 => wide.copy_from_slice(&bytes[..16]),
        len => wide[..len].copy_from_slice(bytes),
    }
    u128::from_le_bytes(wide)
}

#[inline]
fn write(core: &mut Core, span: Span, value: u128) {
    match (span.bytes_mut(core), value.to_le_bytes()) {
        (to, from) if to.len() == 4 => to[..4].copy_from_slice(&from[..4]),
        (to, from) if to.len() == 8 => to[..8].copy_from_slice(&from[..8]),
        (to, from) => to.copy_from_slice(&from[..to.len()]),
    }
}
