//! Running a twin and its original from one state, and telling how they differ.

pub mod difference;
pub mod mismatch;
pub mod places;
pub mod recording;

use std::cell::RefCell;

use twinstep_ee::Core;

use crate::api::guest::Guest;
use crate::program::bind::Hook;
use crate::program::image::Image;
use crate::program::links::Links;
use crate::sandbox::abi::{self, Abi, SAVED_GPRS};
use crate::sandbox::callee::CallLog;
use crate::sandbox::memory::{self, Journal, Span};
use crate::sandbox::{BUDGET, Sandbox, Stop};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Same,
    /// One side cannot be run apart from the machine, or the original does not end well.
    NotComparable {
        twin: bool,
        stop: Stop,
    },
    /// The twin stopped where the original did not, or else their effects differ.
    Different(Option<Stop>),
}

/// Why a call could not be compared, as a sentence.
pub fn obstacle(core: &Core, image: &Image, twin: bool, stop: &Stop) -> String {
    let side = if twin { "twin" } else { "original" };
    format!("the {side} {}", stop.describe(|address| image.describe(core, address)))
}

/// What one side did.
#[derive(Default)]
pub struct Effects {
    result: u64,
    gprs: [u128; SAVED_GPRS.len()],
    fprs: [u32; 32],
    vfs: Vec<[u32; 4]>,
    calls: CallLog,
    writes: Journal,
}

impl Effects {
    #[inline]
    fn take(&mut self, core: &Core, sandbox: &mut Sandbox, hook: &Hook) {
        self.result = abi::result(&core.regs, hook.function.result);
        for (kept, number) in self.gprs.iter_mut().zip(SAVED_GPRS) {
            *kept = core.regs.gpr[number];
        }
        self.fprs = core.regs.fpr;
        self.vfs.clear();
        self.vfs.extend(hook.twin.vu0.iter().map(|&vf| core.vu0.regs.vf[vf as usize % 32]));
        std::mem::swap(&mut self.calls, &mut sandbox.calls);
        sandbox.collect_writes(core, &mut self.writes);
    }

    #[inline]
    fn has_same_registers(&self, other: &Self, abi: Abi) -> bool {
        (self.result, &self.gprs, &self.vfs, &self.calls)
            == (other.result, &other.gprs, &other.vfs, &other.calls)
            && (20..32)
                .all(|number| self.fprs[number] == other.fprs[number] || !abi.saves_fpr(number))
    }
}

/// Compares calls. The function is the one at pc, with its arguments in place.
pub struct Checker {
    pub sandbox: Sandbox,
    original: Effects,
    twin: Effects,
    /// How many instructions the original ran in the last comparison.
    pub instructions: u64,
    used_vu0: bool,
}

impl Checker {
    pub fn new(abi: Abi) -> Self {
        let (original, twin) = Default::default();
        Self { sandbox: Sandbox::new(abi), original, twin, instructions: 0, used_vu0: false }
    }

    /// Leaves `core` as it found it.
    ///
    /// A twin that differs only through the twin of another hook is not at fault. From then on it
    /// calls that hook's original, which the sandbox's `originals_only` records.
    #[inline]
    pub fn compare(&mut self, core: &mut Core, links: &Links, hook: &Hook) -> Outcome {
        let outcome = self.compare_once(core, links, hook);
        if !matches!(outcome, Outcome::Different(_))
            || !self.sandbox.nested
            || self.sandbox.originals_only
        {
            return outcome;
        }
        self.sandbox.originals_only = true;
        if self.compare_once(core, links, hook) == Outcome::Same {
            return Outcome::Same;
        }
        self.sandbox.originals_only = false;
        self.compare_once(core, links, hook)
    }

    pub fn compare_once(&mut self, core: &mut Core, links: &Links, hook: &Hook) -> Outcome {
        let Self { sandbox, original, twin, .. } = self;
        sandbox.begin(core);
        let ran = sandbox.run_function(core, false);
        original.take(core, sandbox, hook);
        (self.instructions, self.used_vu0) = (BUDGET - sandbox.budget, sandbox.used_vu0());
        sandbox.rollback(core);
        if let Err(stop) = ran {
            return Outcome::NotComparable { twin: false, stop };
        }

        // What the twin's callees reach is no evidence about the original's branches.
        let ways = std::mem::take(&mut sandbox.branches.ways);
        let lowest_sp = sandbox.lowest_sp();
        let result = abi::Register::of_result(hook.function.result);
        let before = result.map(|register| (register, register.get(&core.regs)));
        sandbox.begin(core);
        sandbox.note_stack(lowest_sp);
        let ran = Guest::new(core, links, sandbox).run_twin(hook.function, hook.twin);
        twin.take(core, sandbox, hook);
        let mut same =
            twin.has_same_registers(original, sandbox.abi) && original.writes.is_current(core);
        self.used_vu0 |= sandbox.used_vu0();
        sandbox.rollback(core);
        before.inspect(|&(register, value)| register.set(&mut core.regs, value));
        sandbox.branches.ways = ways;

        // The twin has all of the original's writes. It may have more.
        if same && !twin.writes.has_same_spans(&original.writes) {
            let mark = sandbox.journal.mark();
            original.writes.apply(core, &mut sandbox.journal);
            same = twin.writes.is_current(core);
            sandbox.journal.undo(core, mark);
        }
        match ran {
            Ok(_) if same => Outcome::Same,
            Ok(_) => Outcome::Different(None),
            Err(stop) if stop.is_fault() => Outcome::Different(Some(stop)),
            Err(stop) => Outcome::NotComparable { twin: true, stop },
        }
    }

    /// Compares again, and returns all that either side reads or writes outside its own stack.
    fn footprint(&mut self, core: &mut Core, links: &Links, hook: &Hook) -> (Outcome, Vec<Span>) {
        self.sandbox.reads = Some(RefCell::default());
        let outcome = self.compare_once(core, links, hook);
        let mut spans = self.sandbox.reads.take().unwrap_or_default().into_inner();
        let dead = self.sandbox.dead_stack(core);
        spans.retain(|span| !dead.contains(&span.start));
        spans.extend(
            self.original.writes.iter().chain(self.twin.writes.iter()).map(|(span, _)| span),
        );
        (outcome, memory::merged(spans))
    }
}
