//! A twin's use of the guest's stack.

use std::ops::Range;

use twinstep_ee::Core;

use crate::memory::Span;

/// A stack pointer further off than this belongs to another stack.
pub const DEEPEST: u32 = 0x10_0000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Stack {
    pub entry: u32,
    /// The original's frame. A twin takes as much, so that its callees' locals lie where they would.
    pub frame_bytes: u32,
    /// The lowest address that either side has used.
    pub lowest: u32,
    /// The stack pointer of a twin that keeps its original's frame.
    pub exact: Option<u32>,
    /// The twin's locals, and those with the copies for its next call.
    lasting_bytes: u32,
    taken_bytes: u32,
}

impl Stack {
    #[inline]
    pub fn at(entry: u32, frame_bytes: u32) -> Self {
        Self { entry, frame_bytes, lowest: entry, exact: None, lasting_bytes: 0, taken_bytes: 0 }
    }

    #[inline]
    pub fn note(&mut self, sp: u32) {
        if sp < self.lowest && self.entry - sp < DEEPEST {
            self.lowest = sp;
        }
    }

    fn top(&self) -> u32 {
        self.exact.unwrap_or(self.entry) & !15
    }

    /// The original's own stack pointer for a call, unless the twin has put copies below it. The
    /// original's frame has room for the arguments.
    pub fn exact_for_call(&self) -> Option<u32> {
        self.exact.filter(|_| self.taken_bytes == 0)
    }

    /// `None` if no stack is that deep.
    pub fn reserve(&mut self, bytes: u32, is_lasting: bool) -> Option<u32> {
        let taken = self.taken_bytes.checked_add(bytes).filter(|&taken| taken < DEEPEST / 2)?;
        self.taken_bytes = taken.next_multiple_of(16);
        if is_lasting {
            self.lasting_bytes = self.taken_bytes;
        }
        let address = self.top().wrapping_sub(self.taken_bytes);
        self.note(address);
        Some(address)
    }

    /// The stack pointer for a call whose arguments take `bytes`, at least `least` below the entry.
    pub fn for_call(&mut self, bytes: u32, least: u32) -> u32 {
        let taken = std::mem::replace(&mut self.taken_bytes, self.lasting_bytes);
        let sp = self.top().wrapping_sub((taken + bytes).max(least).next_multiple_of(16));
        self.note(sp);
        sp
    }

    /// The plain addresses from `sp` up to the entry.
    #[inline]
    pub fn above(&self, core: &Core, sp: u32) -> Option<Span> {
        let bytes = self.entry.checked_sub(sp).filter(|bytes| (1..DEEPEST).contains(bytes))?;
        Span::locate(core, sp, bytes)
    }

    /// The plain addresses that the call has used, which are dead once it returns.
    #[inline]
    pub fn used(&self, core: &Core) -> Range<u32> {
        self.above(core, self.lowest).map_or(0..0, Span::range)
    }
}
