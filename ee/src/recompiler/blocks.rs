//! What is known about compiled code: the blocks, the links between them, and the places where
//! they call out.

use std::mem::Discriminant;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::host::COPIES;
use super::idle::IdleLoop;
use super::workspace::{Key, Workspace};
use crate::decode::Instruction;
use crate::interpreter::Detour;
use crate::state::Delay;
use crate::timing::{Issue, Residue};

/// A guest register that a host vector register can hold a copy of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vector {
    Gpr(u8),
    Fpr(u8),
    Acc,
    Vf(u8),
    VuAcc,
}

/// What the pipeline sees along a block's straight path.
#[derive(Clone, Copy)]
pub enum Step {
    Issue(Issue),
    SkippedSlot,
}

/// A place where a block may call [`super::runtime::run_site`].
pub struct Site {
    pub pc: u32,
    pub instruction: Instruction,
    pub delay: Option<Delay>,
    /// In a register jump's slot: the register with its target, unless that was kept aside.
    pub target_register: Option<u8>,
    /// Since the block's entry, this instruction included.
    pub cycles: u32,
    pub instructions: u32,
    /// The block's entry state, and the steps from there to this instruction.
    pub entry: u32,
    pub steps: Range<u32>,
    /// The guest registers whose sign extension is still owed.
    pub narrow: u32,
    /// What the code after it takes for granted.
    pub copies: [Option<Vector>; COPIES],
    pub has_copies: bool,
    pub range_causes_clear: bool,
    /// The kind of detour with which a stay last ended here, and the residue that this leads to.
    pub left: Option<(Option<Discriminant<Detour>>, u32)>,
}

/// A way out of a block to a fixed address.
#[derive(Clone, Copy)]
pub struct Exit {
    pub key: Key,
    /// The address of the last instruction run.
    pub from: u32,
    pub event_point: bool,
    /// The idle loop that has shown that its iterations are alike.
    pub idle: Option<u32>,
    /// The end of the jump that can be pointed at the next block; 0 if there is none.
    pub jump: usize,
    /// Where that jump leads when it is not.
    pub stub: usize,
}

/// A register jump's row of comparisons, each an exit that is linked like any other.
#[derive(Clone, Copy)]
pub struct Guesses {
    /// The key of every target, but for its address.
    pub state: Key,
    pub first_exit: u32,
    /// The end of the jump after the last comparison, where the look-up in the table starts.
    pub table: usize,
}

impl Guesses {
    pub const COUNT: usize = 4;
    /// From the end of a comparison's jump back to the end of its constant.
    const JUMP_BYTES: usize = 6;

    /// The exit to link for `key`. When all are taken, other targets go to the table from now on.
    pub fn learn(self, key: Key, exits: &mut [Exit], buffer: &mut Buffer) -> Option<u32> {
        if key != self.state.with(key.pc(), self.state.residue()) {
            return None;
        }
        let row = &mut exits[self.first_exit as usize..][..Self::COUNT];
        let Some(index) = row.iter().position(|exit| exit.key == key || exit.key == Key::NONE)
        else {
            buffer.patch(self.table, self.table);
            return None;
        };
        row[index].key = key;
        buffer.write(row[index].jump - Self::JUMP_BYTES - 4, &key.pc().to_le_bytes());
        Some(self.first_exit + index as u32)
    }
}

/// These only grow, until all code is dropped.
#[derive(Default)]
pub struct Records {
    pub sites: Vec<Site>,
    pub exits: Vec<Exit>,
    pub guesses: Vec<Guesses>,
    pub idle_loops: Vec<IdleLoop>,
    pub steps: Vec<Step>,
    pub constants: Vec<[u32; 4]>,
    residues: Vec<Residue>,
    residue_numbers: FxHashMap<Residue, u32>,
}

impl Records {
    pub fn residue(&self, number: u32) -> &Residue {
        &self.residues[number as usize]
    }

    pub fn number(&mut self, residue: Residue) -> u32 {
        *self.residue_numbers.entry(residue).or_insert_with_key(|residue| {
            self.residues.push(residue.clone());
            self.residues.len() as u32 - 1
        })
    }
}

pub struct Block {
    /// `None` if the first instruction is one for the interpreter.
    pub code: Option<usize>,
    /// The bytes of RAM that it was made from, which lie in one page and at most a word of the next.
    pub source: [Range<u32>; 2],
    /// The exits that are linked to it.
    pub incoming: Vec<u32>,
}

#[derive(Default)]
pub struct Blocks {
    by_key: FxHashMap<Key, Block>,
    by_page: FxHashMap<u32, Vec<Key>>,
    /// How many were invalidated. Their code and records still take memory.
    dropped: usize,
}

impl Blocks {
    /// So few dropped blocks are not worth reclaiming.
    const FEW: usize = 1024;

    pub fn len(&self) -> usize {
        self.by_key.len()
    }

    pub fn were_any_made(&self) -> bool {
        self.len() + self.dropped != 0
    }

    /// Starting again would then cost less compiling than the dropped blocks did.
    pub fn are_mostly_dropped(&self) -> bool {
        self.dropped > self.len().max(Self::FEW)
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Block> {
        self.by_key.get_mut(&key)
    }

    pub fn insert(&mut self, key: Key, block: Block) {
        for range in block.source.iter().filter(|range| !range.is_empty()) {
            let keys = self.by_page.entry(range.start >> 12).or_default();
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        self.by_key.insert(key, block);
    }

    /// Drops the blocks made from any byte of `written`, and every way into them.
    pub fn invalidate(
        &mut self,
        written: &Range<u32>,
        exits: &[Exit],
        buffer: &mut Buffer,
        workspace: &mut Workspace,
    ) {
        let overlaps = |range: &Range<u32>| range.start < written.end && written.start < range.end;
        for page in written.start >> 12..=(written.end - 1) >> 12 {
            let Some(keys) = self.by_page.get_mut(&page) else { continue };
            keys.retain(|key| {
                let Some(block) = self.by_key.get(key) else { return false };
                if !block.source.iter().any(overlaps) {
                    return true;
                }
                for &exit in &block.incoming {
                    buffer.patch(exits[exit as usize].jump, exits[exit as usize].stub);
                }
                workspace.jumps[key.jump_index()].key = Key::NONE;
                self.by_key.remove(key);
                self.dropped += 1;
                false
            });
        }
    }
}
