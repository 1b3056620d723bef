//! The sandbox's share of generated code.
//!
//! Its blocks have keys of their own. They count a cycle for each instruction, pass traps, and keep
//! what each store overwrites. Where another block would call the interpreter, they leave.

use super::Recompiler;
use super::host::Counter;
use super::runtime::{Runtime, set_limit};
use super::thunks::LEFT_AT_SITE;
use super::workspace::{OVERWRITTEN, Workspace};
use crate::debug::Traps;
use crate::memory::layout;
use crate::sandbox::{Journalist, Sprint};
use crate::{Core, Place};

/// With the block that ends it, a stay cannot store more often than the workspace has room for.
const STAY_CYCLES: u64 = OVERWRITTEN as u64 - 256;

impl Recompiler {
    /// A trap's block may be waiting for this call, so it drops no code.
    pub fn run_sandboxed(
        &mut self,
        core: &mut Core,
        traps: &Traps,
        budget: &mut u64,
        journal: &mut impl Journalist,
    ) -> Sprint {
        if *budget <= OVERWRITTEN as u64 || self.must_flush(core) || !core.memory.stale.is_empty() {
            return Sprint::Blocked;
        }
        let issued = core.issued;
        let Some(sprint) = self.stay_in_sandbox(core, traps) else { return Sprint::Blocked };
        *budget -= core.issued.wrapping_sub(issued);
        let workspace = Workspace::of(&mut core.memory);
        let stores = workspace.overwritten_bytes as usize / size_of_val(&workspace.overwritten[0]);
        let mut last = None;
        for old in &workspace.overwritten[..stores] {
            if last.replace(old.offset) != Some(old.offset) {
                let in_scratchpad = old.offset.checked_sub(layout::SCRATCHPAD as u32);
                let place = in_scratchpad.map_or(Place::Ram(old.offset), Place::Scratchpad);
                journal.overwritten(place, &old.bytes);
            }
        }
        sprint
    }

    fn stay_in_sandbox(&mut self, core: &mut Core, traps: &Traps) -> Option<Sprint> {
        const { assert!(STAY_CYCLES <= Counter::MOST_CYCLES) };
        let key = self.key(core).sandboxed();
        let code = self.block(core, traps, key)?;
        let (issued, until) = (core.issued, core.cycle + STAY_CYCLES);
        set_limit(core, until, 0, 0);
        Workspace::of(&mut core.memory).overwritten_bytes = 0;
        let left = Runtime::new(core, self, None, until).enter(code);
        if left == LEFT_AT_SITE {
            return Some(Sprint::Blocked);
        }
        self.take_exit(core, left, issued);
        Some(Sprint::Paused)
    }
}
