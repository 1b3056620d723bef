//! The x86-64 recompiler.
//!
//! A block runs from its address to the first jump, passing through branches that are not taken.
//! It is compiled for one state of the pipeline on entry, so every cycle count in it is a constant,
//! and each of its exits leads to a known state. Code that is entered in several states is compiled
//! several times. That keeps the timing exact across blocks at no cost when they run.

// `dynasm!` expands to these.
#![allow(clippy::used_underscore_binding, clippy::useless_conversion)]

mod blocks;
mod budget;
mod buffer;
mod host;
mod idle;
mod runtime;
mod thunks;
mod translate;
mod workspace;

use std::sync::atomic::{AtomicU64, Ordering};

use blocks::{Blocks, Records};
use buffer::Buffer;
use host::{Assembler, Counter};
use runtime::Runtime;
use thunks::{Builder, INDIRECT, LEFT_AT_SITE, Thunks};
use translate::Translator;
use workspace::{Jump, Key, Workspace};

use crate::debug::Traps;
use crate::interpreter::Next;
use crate::timing::Residue;
use crate::{Bus, Core, Place};

/// More than the largest block needs.
const BLOCK_BYTES: usize = 256 << 10;
/// Blocks that have no code still take memory.
const MOST_BLOCKS: usize = 1 << 17;

pub struct Recompiler {
    buffer: Buffer,
    thunks: Thunks,
    blocks: Blocks,
    records: Records,
    /// The exit last taken, to be linked if its block is the next to run.
    unlinked: Option<u32>,
    /// Compiled code and a memory's workspace point into each other, and whoever has a `&mut Core`
    /// can swap it for another. So the two share a number, which no other pair in the process has.
    claim: u64,
}

static NEXT_CLAIM: AtomicU64 = AtomicU64::new(1);

impl Recompiler {
    /// `None` if the host lacks AVX2, BMI2 or executable memory. When `code_bytes` of code have
    /// been made, all of it is dropped.
    pub fn new(code_bytes: usize) -> Option<Self> {
        let capable = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt");
        let buffer = Buffer::new(code_bytes.min(1 << 30) + 2 * BLOCK_BYTES).filter(|_| capable)?;
        let (thunks, blocks, records) = Default::default();
        Some(Self { buffer, thunks, blocks, records, unlinked: None, claim: u64::MAX })
    }

    #[cold]
    fn flush(&mut self, core: &mut Core) {
        core.stats.cache_flushes += u64::from(self.blocks.were_any_made());
        (self.blocks, self.records, self.unlinked) = Default::default();
        self.records.number(Residue::default());
        core.pipeline.forget_number();
        core.memory.forget_code();
        self.claim = NEXT_CLAIM.fetch_add(1, Ordering::Relaxed);
        core.memory.claim = self.claim;
        Workspace::of(&mut core.memory).reset();
        self.buffer.clear();
        let mut builder = Builder { asm: Assembler::new(self.buffer.next()) };
        self.thunks = builder.build(&core.memory.window(), core.timing);
        self.buffer.append(&builder.asm.finish());
    }

    /// Runs from `regs.pc`, which is not a delay slot, until there is something to
    /// do. `None` means that the next instruction is the interpreter's.
    pub fn run(&mut self, core: &mut Core, bus: &mut dyn Bus, traps: &Traps) -> Option<Next> {
        let code = self.find(core, traps)?;
        let until = core.cycle.saturating_add(Counter::MOST_CYCLES);
        runtime::set_counter(core, until, 0, 0);
        let mut runtime = Runtime::new(core, self, bus, until);
        let exit = runtime.enter(code);
        let Runtime { issued, interpreted, mut left, .. } = runtime;
        if exit != LEFT_AT_SITE {
            left = self.take_exit(core, exit, issued);
        }
        core.stats.interpreted += interpreted;
        core.stats.recompiled += core.issued.wrapping_sub(issued) - interpreted;
        Some(left)
    }

    /// Returns what follows.
    fn take_exit(&mut self, core: &mut Core, left: u64, issued: u64) -> Next {
        let workspace = Workspace::of(&mut core.memory);
        let counter = Counter(workspace.counter);
        core.cycle = workspace.limit.wrapping_add_signed(counter.cycles());
        core.issued = issued.wrapping_add(counter.instructions().into());
        let (key, from, event_point) = if left & INDIRECT == 0 {
            let exit = self.records.exits[left as usize];
            self.unlinked = (exit.jump != 0).then_some(left as u32);
            (exit.key, exit.from, exit.event_point)
        } else {
            if let Some(number) = std::mem::take(&mut workspace.failed_guesses).checked_sub(1) {
                let guesses = self.records.guesses[number as usize];
                self.unlinked =
                    guesses.learn(workspace.key, &mut self.records.exits, &mut self.buffer);
            }
            (workspace.key, left as u32, true)
        };
        core.came_from = from;
        self.resume(core, key);
        if event_point { Next::EventPoint } else { Next::Instruction }
    }

    /// Puts the core where the block for `key` starts.
    #[inline]
    fn resume(&self, core: &mut Core, key: Key) {
        core.regs.pc = key.pc();
        core.pipeline.resume(self.records.residue(key.residue()));
        core.pipeline.set_number(key.residue());
    }

    #[inline]
    fn key(&mut self, core: &Core) -> Key {
        let residue = core.pipeline.number();
        let residue = residue.unwrap_or_else(|| self.records.number(core.pipeline.residue()));
        Key::new(core.regs.pc, residue, core.cop0.status)
    }

    #[inline]
    fn must_flush(&self, core: &Core) -> bool {
        core.memory.remapped
            || core.memory.claim != self.claim
            || self.buffer.free() < BLOCK_BYTES
            || self.blocks.len() > MOST_BLOCKS
    }

    /// The block for the core's state, after dropping the code that no longer holds.
    #[inline]
    fn find(&mut self, core: &mut Core, traps: &Traps) -> Option<usize> {
        core.rewrite_code();
        if self.buffer.budget.is_spent(core.cycle) && !core.always_compile {
            return None;
        }
        if self.must_flush(core) {
            self.flush(core);
        }
        while let Some(written) = core.memory.stale.pop() {
            let workspace = Workspace::of(&mut core.memory);
            self.blocks.invalidate(&written, &self.records.exits, &mut self.buffer, workspace);
            if self.blocks.are_mostly_dropped() {
                self.flush(core);
            }
        }
        let key = self.key(core);
        let jump = Workspace::of(&mut core.memory).jumps[key.jump_index()];
        if jump.key == key && self.unlinked.is_none() {
            return Some(jump.code as usize);
        }
        self.block(core, traps, key)
    }

    /// Compiled and linked if need be.
    #[inline(never)]
    fn block(&mut self, core: &mut Core, traps: &Traps, key: Key) -> Option<usize> {
        if self.blocks.get_mut(key).is_none() {
            self.compile(core, traps, key);
        }
        let block = self.blocks.get_mut(key)?;
        let code = block.code?;
        Workspace::of(&mut core.memory).jumps[key.jump_index()] = Jump { key, code: code as u64 };
        if let Some(number) = self.unlinked.take() {
            let exit = &self.records.exits[number as usize];
            if exit.key == key && !self.buffer.leads_to(exit.jump, code) {
                self.buffer.patch(exit.jump, code);
                block.incoming.push(number);
            }
        }
        Some(code)
    }

    /// Code outside RAM gets no block.
    #[inline(never)]
    fn compile(&mut self, core: &mut Core, traps: &Traps, key: Key) {
        if key.pc().is_multiple_of(4) && matches!(core.translate(key.pc()), Some(Place::Ram(_))) {
            let asm = Assembler::new(self.buffer.next());
            let translator =
                Translator::new(asm, core, traps, &self.thunks, &mut self.records, key);
            let (block, code) = translator.translate();
            self.buffer.append(&code);
            self.blocks.insert(key, block);
            core.stats.blocks_compiled += 1;
        }
    }
}
