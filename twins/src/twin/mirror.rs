//! What a twin with a `frame` needs beyond the others. It mirrors its original: it has the same
//! stack pointer, and sees the registers as its callees leave them.
//!
//! A whole program can be such twins, calling each other directly. So a native one that is busy gets
//! whole pages of memory, which it then reaches without a request until its turn ends.

use twinstep_ee::{Core, Registers};
use twinstep_pack::__private::{Declaration, Pages, Register};

use super::{Side, register, set_register};
use crate::abi;
use crate::memory::Span;

/// Opening a page copies it into the journal, which pays only after this many accesses in a call.
const ACCESSES_BEFORE_PAGES: u32 = 96;

pub struct Mirror {
    /// The registers that the call began with.
    entry: Registers,
    /// The parts of the frame that the twin has named. They are compared at each crossing.
    pub objects: Vec<Span>,
    pub has_set_gp: bool,
    accesses: u32,
    /// The twin holds its address.
    pages: Option<Box<Pages>>,
    open_pages: Vec<u32>,
    open_twins: Vec<&'static Declaration>,
}

impl Mirror {
    pub fn new() -> Self {
        let (entry, objects, accesses, pages, open_pages, open_twins) = Default::default();
        Self { entry, objects, has_set_gp: false, accesses, pages, open_pages, open_twins }
    }

    pub fn begin(&mut self, regs: &Registers) {
        (self.entry, self.accesses, self.has_set_gp) = (*regs, 0, false);
        self.objects.clear();
    }

    pub fn pages(&mut self) -> &Pages {
        self.pages.get_or_insert_with(|| Box::new(Pages::closed()))
    }

    /// Memory and the hooks' modes can change between two turns.
    #[inline]
    pub fn close(&mut self) {
        let Some(pages) = &self.pages else { return };
        self.open_pages.drain(..).for_each(|address| pages.close(address));
        self.open_twins.drain(..).for_each(|function| pages.set_twin(function, false));
    }

    pub fn open_twin(&mut self, function: &'static Declaration) {
        self.pages().set_twin(function, true);
        self.open_twins.push(function);
    }
}

impl Side {
    /// Whether nobody will ask what this turn has read or overwritten.
    #[inline]
    pub(super) fn is_unrecorded(&self) -> bool {
        self.history.is_lost() && !self.is_observed
    }

    /// Opens the page that `address` is in, if the twin has been busy enough.
    pub(super) fn open_page(&mut self, core: &mut Core, address: u32, writes: bool) {
        self.mirror.accesses = self.mirror.accesses.saturating_add(1);
        if self.mirror.accesses < ACCESSES_BEFORE_PAGES || self.is_observed {
            return;
        }
        let page = address & !(Pages::BYTES - 1);
        let Some(span) = Span::locate(core, page, Pages::BYTES + Pages::OVERHANG) else { return };
        // A write that Twinstep does not see must not land on code that has been compiled.
        if writes && core.memory.has_code(span.range()) {
            return;
        }
        let host = match (writes, self.is_unrecorded()) {
            (true, true) => span.bytes_mut(core).as_mut_ptr(),
            (true, false) => self.journal.open(core, span).as_mut_ptr(),
            (false, is_unrecorded) => {
                self.reads.extend((!is_unrecorded).then_some(span));
                span.bytes(core).as_ptr().cast_mut()
            }
        };
        // SAFETY: the EE's memory never moves, and the next turn begins by closing the page.
        unsafe { self.mirror.pages().open(page, host, writes) };
        self.mirror.open_pages.push(page);
    }

    /// Leaves the registers as they were at the entry, but for those set by hand since the last call.
    /// What that call has returned stays too, since a twin that passes it on need not know its type.
    pub(super) fn restore_entry(&self, core: &mut Core) {
        let is_plain = |it: &Register| matches!(it, Register::General(_) | Register::Float(_));
        let set = self.hand_set.iter().map(|set| set.register).filter(is_plain);
        let set: Vec<_> = set.map(|it| (it, register(core, it))).collect();
        let (results, gp) = (abi::results(core), core.regs.gpr[abi::GP]);
        core.regs = self.mirror.entry;
        // Code that has no use for gp may overwrite it, as ps2sdk's own system calls do.
        if !self.mirror.has_set_gp {
            core.regs.gpr[abi::GP] = gp;
        }
        abi::set_results(&mut core.regs, results);
        for (it, value) in set {
            set_register(core, it, value);
        }
    }
}
