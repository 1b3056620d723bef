//! Traps in generated code: the call to the handler, and the shortcuts past it.

use std::ops::Range;

use super::Recompiler;
use super::host::Counter;
use super::runtime::{Runtime, set_counter};
use super::thunks::{LEFT_AT_SITE, PASSED};
use super::workspace::{Key, OpenShortcut, SHORTCUTS, Workspace};
use crate::trap::{Answer, FastPaths, Left, Shortcut};
use crate::{Core, Place};

/// Called by the block for `key` before its first instruction. Returns [`PASSED`], [`LEFT_AT_SITE`],
/// or the key to return to.
pub extern "sysv64" fn run_trap(runtime: &mut Runtime, key: Key) -> u64 {
    // SAFETY: generated code, the core's only other user, waits in this call with its state saved.
    let core = unsafe { &mut *runtime.core };
    let Some(outside) = &mut runtime.outside else { return PASSED };
    let workspace = Workspace::of(&mut core.memory);
    let (counter, stay) = (Counter(workspace.counter), (workspace.stack, workspace.runtime));
    core.cycle = workspace.limit.wrapping_add_signed(counter.cycles());
    core.issued = runtime.issued.wrapping_add(counter.instructions().into());
    runtime.recompiler.resume(core, key);

    let fast = FastPaths(Some((runtime.recompiler, outside.traps)));
    let answer = outside.handler.trap(core, fast);
    // The handler may have had a stay of its own, whose instructions are not this one's.
    runtime.issued = core.issued.wrapping_sub(counter.instructions().into());
    set_counter(core, runtime.until, 0, counter.instructions());
    let workspace = Workspace::of(&mut core.memory);
    (workspace.stack, workspace.runtime, workspace.idle_rounds) = (stay.0, stay.1, -1);

    // A return in generated code can become an event point, so it needs one with nothing to do.
    let can_return = workspace.counter < 0 && core.regs.pc != key.pc() && core.delay.is_none();
    match answer {
        _ if core.memory.remapped || !core.memory.stale.is_empty() => {}
        Answer::Pass => return PASSED,
        Answer::Returned if can_return => return runtime.recompiler.key(core).0,
        _ => {}
    }
    runtime.left = Left::Trap(key.pc(), answer);
    LEFT_AT_SITE
}

impl Recompiler {
    /// The words count as code, so a change to one drops every watch and closes every shortcut.
    pub fn watch(&mut self, core: &mut Core, address: u32, ranges: &[Range<u32>]) {
        self.unchanged.remove(&address);
        for vaddr in ranges.iter().flat_map(|it| (it.start & !3..it.end).step_by(4)) {
            let Some(Place::Ram(offset)) = core.memory.rely_on_page(vaddr).place(vaddr) else {
                return;
            };
            core.memory.mark_code(offset);
        }
        self.unchanged.insert(address);
    }

    #[inline]
    pub fn is_unchanged(&self, core: &Core, address: u32) -> bool {
        !core.memory.remapped && core.memory.stale.is_empty() && self.unchanged.contains(&address)
    }

    pub fn open_shortcut(&mut self, core: &mut Core, address: u32, shortcut: &Shortcut) {
        let Some(&number) = self.shortcuts.get(&address) else {
            if self.shortcuts.len() < SHORTCUTS {
                Workspace::of(&mut core.memory).shortcuts[self.shortcuts.len()].taken = 0;
                self.shortcuts.insert(address, self.shortcuts.len());
                // The trap's blocks were compiled without a place for it.
                core.recompile_word(address);
            }
            return;
        };
        if !self.is_unchanged(core, address) {
            return;
        }
        let open = &mut Workspace::of(&mut core.memory).shortcuts[number];
        *open = OpenShortcut {
            function: shortcut.function as usize as u64,
            addend: Counter::new(shortcut.cycles.into(), 0).0,
            taken: open.taken,
            limit: open.taken.saturating_add(shortcut.calls),
        };
    }

    pub fn count_shortcut(&mut self, core: &mut Core, address: u32, close: bool) -> u32 {
        let Some(&number) = self.shortcuts.get(&address) else { return 0 };
        let open = &mut Workspace::of(&mut core.memory).shortcuts[number];
        open.limit = if close { 0 } else { open.limit.saturating_sub(open.taken) };
        std::mem::take(&mut open.taken)
    }
}
