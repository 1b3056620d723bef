//! Code that is changed just before it runs, wherever and whenever it was loaded: PCSX2's `dpatch`.
//!
//! The interpreter looks before each instruction. The recompiler ends a block before an instruction
//! that is due to be changed, and looks when the guest gets there, so both change it at one time.

use std::ops::Range;

use crate::Core;

/// Both lists are pairs of an offset from the instruction and a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub pattern: Vec<[u32; 2]>,
    pub replacement: Vec<[u32; 2]>,
}

impl Core {
    /// They are no part of a snapshot.
    pub fn set_rewrites(&mut self, rewrites: Vec<Rewrite>) {
        self.memory.remapped |= rewrites != self.rewrites;
        self.rewrites = rewrites;
    }

    fn holds(&self, pc: u32, words: &[[u32; 2]]) -> bool {
        words.iter().all(|&[offset, word]| {
            let mut found = [0; 4];
            self.read_bytes(pc.wrapping_add(offset), &mut found).is_ok()
                && found == word.to_le_bytes()
        })
    }

    fn is_due(&self, rewrite: &Rewrite, pc: u32) -> bool {
        self.holds(pc, &rewrite.pattern) && !self.holds(pc, &rewrite.replacement)
    }

    /// Whether any of these instructions would be changed when it is reached.
    #[inline]
    pub fn will_rewrite(&self, code: Range<u32>) -> bool {
        !self.rewrites.is_empty() && code.step_by(4).any(|pc| self.is_rewrite_due(pc))
    }

    pub(crate) fn is_rewrite_due(&self, pc: u32) -> bool {
        self.rewrites.iter().any(|rewrite| self.is_due(rewrite, pc))
    }

    /// Makes those that are due at the next instruction. Returns whether there are any to look for.
    #[inline]
    pub(crate) fn rewrite_code(&mut self) -> bool {
        if !self.rewrites.is_empty() {
            self.make_rewrites();
        }
        !self.rewrites.is_empty()
    }

    #[cold]
    fn make_rewrites(&mut self) {
        let (rewrites, pc) = (std::mem::take(&mut self.rewrites), self.regs.pc);
        for rewrite in &rewrites {
            if self.is_due(rewrite, pc) {
                for &[offset, word] in &rewrite.replacement {
                    _ = self.write_bytes(pc.wrapping_add(offset), &word.to_le_bytes());
                }
            }
        }
        self.rewrites = rewrites;
    }
}
