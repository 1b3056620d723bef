//! What happens when the guest reaches a hooked function.

use serde::Serialize;
use twinstep_ee::{Core, FastPaths, Shortcut};

use super::trust::{Action, Mode, Trust};
use crate::api::guest::Guest;
use crate::check::mismatch::Mismatch;
use crate::check::recording::Recording;
use crate::check::{Checker, Outcome};
use crate::program::bind::{Bindings, Hook};
use crate::program::links::Links;
use crate::sandbox::{Sandbox, abi};

/// Later mismatches of a hook are counted, and not described.
const MOST_DESCRIBED: u32 = 3;

/// A bound hook in a run's report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HookReport {
    pub name: String,
    /// `off` once `auto` has met a mismatch.
    pub mode: Mode,
    pub calls: u64,
    pub verified: u64,
    pub not_comparable: u64,
    pub mismatches: u64,
    /// Calls that the twin ran alone.
    pub native: u64,
    pub trusted: bool,
    /// The native calls, times the original's mean length over the verified ones.
    pub instructions_saved: u64,
    /// Why the last call that could not be compared could not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

#[derive(Default)]
pub struct Slot {
    pub mode: Mode,
    pub trust: Trust,
    /// How many more calls to record.
    pub to_capture: usize,
    /// Calls may have been made that `trust` has not counted.
    has_shortcut: bool,
    described: u32,
    obstacle: Option<String>,
}

impl Slot {
    pub fn present_mode(&self) -> Mode {
        if self.mode == Mode::Auto && self.trust.failed { Mode::Off } else { self.mode }
    }

    pub fn needs_trap(&self) -> bool {
        self.present_mode() != Mode::Off || self.to_capture > 0
    }

    /// Counts the calls that took the hook's shortcut, if it has one for `close` to close.
    #[inline]
    pub fn settle(&mut self, close: impl FnOnce() -> u32) {
        self.count(close);
        self.has_shortcut = false;
    }

    /// The same, for a shortcut that stays open.
    #[inline]
    pub fn count(&mut self, take_calls: impl FnOnce() -> u32) {
        if self.has_shortcut {
            let calls = u64::from(take_calls());
            self.trust.calls = self.trust.calls.saturating_add(calls);
            self.trust.native = self.trust.native.saturating_add(calls);
        }
    }
}

/// What has come of a call.
pub struct Entered {
    /// The guest is back in the caller. Otherwise it is untouched.
    pub returned: bool,
    /// The hook's need of a trap may have changed.
    pub changed: bool,
}

#[derive(Default)]
pub struct Findings {
    pub mismatches: Vec<Mismatch>,
    pub captures: Vec<Recording>,
}

pub struct Engine {
    pub bindings: Bindings,
    /// One for each of `bindings.hooks`.
    pub slots: Vec<Slot>,
    /// One for each too, set up with the hook's declared calls.
    checkers: Vec<Checker>,
    /// For twins that run alone. They share it, so that it stays in the host's cache.
    sandbox: Sandbox,
}

impl Engine {
    pub fn new(bindings: Bindings) -> Self {
        let checker = |hook: &Hook| {
            let mut checker = Checker::new(bindings.image().abi);
            checker.sandbox.watched.clone_from(&hook.watched);
            checker
        };
        let checkers = bindings.hooks.iter().map(checker).collect();
        let slots = bindings.hooks.iter().map(|_| Slot::default()).collect();
        Self { sandbox: Sandbox::new(bindings.image().abi), bindings, slots, checkers }
    }

    pub fn report(&self) -> Vec<HookReport> {
        let line = |(hook, slot): (&Hook, &Slot)| {
            let Trust { calls, native, verified, not_comparable, mismatches, instructions, .. } =
                slot.trust;
            HookReport {
                name: hook.name.clone(),
                mode: slot.present_mode(),
                calls,
                verified,
                not_comparable,
                mismatches,
                native,
                trusted: slot.trust.is_trusted(),
                instructions_saved: native
                    .saturating_mul(instructions.checked_div(verified).unwrap_or(0)),
                obstacle: slot.obstacle.clone(),
            }
        };
        self.bindings.hooks.iter().zip(&self.slots).map(line).collect()
    }

    /// Handles a call of hook `index`, which is resident and at pc.
    #[inline]
    pub fn enter(
        &mut self,
        index: usize,
        core: &mut Core,
        fast: FastPaths<'_>,
        frame: u64,
        findings: &mut Findings,
    ) -> Entered {
        let (hook, links) = (&self.bindings.hooks[index], &self.bindings.links);
        let (slot, checker) = (&mut self.slots[index], &mut self.checkers[index]);
        self.sandbox.originals_only = slot.trust.originals_only;
        let captures = slot.to_capture > 0;
        if captures {
            slot.to_capture -= 1;
            checker.sandbox.originals_only = slot.trust.originals_only;
            let (_, recording) = checker.record(core, links, hook);
            findings.captures.push(Recording::at_frame(recording, frame));
        }
        match slot.trust.enter(slot.present_mode()) {
            Action::Original => Entered { returned: false, changed: captures },
            Action::Twin if run_twin(core, fast, links, hook, &mut self.sandbox) => {
                slot.trust.native = slot.trust.native.saturating_add(1);
                Entered { returned: true, changed: captures }
            }
            // If the twin could not finish, comparing tells whether that is its fault.
            Action::Twin | Action::Compare => {
                let mismatch = verify(core, links, hook, checker, slot);
                findings
                    .mismatches
                    .extend(mismatch.map(|found| Mismatch { frame: Some(frame), ..found }));
                Entered { returned: false, changed: captures || slot.trust.failed }
            }
        }
    }

    /// Lets generated code call a resident leaf's twin, for as long as `enter` would do just that.
    #[inline]
    pub fn offer_shortcut(&mut self, index: usize, core: &mut Core, mut fast: FastPaths<'_>) {
        let (hook, slot, image) =
            (&self.bindings.hooks[index], &mut self.slots[index], self.bindings.image());
        let Some(function) = hook.twin.leaf.and_then(|leaf| leaf.get(image.abi)) else { return };
        let calls = slot.trust.native_calls_ahead(slot.present_mode());
        if calls > 0 {
            let cycles = hook.twin.cycles.max(1);
            fast.open_shortcut(core, hook.address(), &Shortcut { function, cycles, calls });
            slot.has_shortcut = true;
        }
    }
}

#[inline]
fn run_twin(
    core: &mut Core,
    mut fast: FastPaths<'_>,
    links: &Links,
    hook: &Hook,
    sandbox: &mut Sandbox,
) -> bool {
    let caller = abi::address_in(&core.regs, abi::RA);
    sandbox.begin(core);
    let ran = Guest::new(core, links, sandbox)
        .with_fast_paths(fast.reborrow())
        .run_twin(hook.function, hook.twin);
    let Ok(cycles) = ran else {
        sandbox.rollback(core);
        return false;
    };
    sandbox.commit();
    // Time has to pass even for a twin that states no cycles, or a loop around it meets no event.
    core.cycle += cycles.max(1);
    core.regs.pc = caller;
    true
}

fn verify(
    core: &mut Core,
    links: &Links,
    hook: &Hook,
    checker: &mut Checker,
    slot: &mut Slot,
) -> Option<Mismatch> {
    slot.trust.ways.resize(hook.code.len() / 4, 0);
    checker.sandbox.originals_only = slot.trust.originals_only;
    let branches = &mut checker.sandbox.branches;
    (branches.start, branches.grew) = (hook.address(), false);
    branches.ways.clone_from(&slot.trust.ways);
    let outcome = checker.compare(core, links, hook);
    let ways = std::mem::take(&mut checker.sandbox.branches.ways);
    slot.trust.originals_only = checker.sandbox.originals_only;
    match outcome {
        Outcome::Same => {
            slot.trust.passed(checker.instructions, checker.sandbox.branches.grew);
            checker.sandbox.branches.ways = std::mem::replace(&mut slot.trust.ways, ways);
            checker.sandbox.branches.ways.clear();
            None
        }
        Outcome::NotComparable { twin, stop } => {
            slot.trust.could_not_compare();
            if slot.obstacle.is_none() || slot.trust.not_comparable.is_power_of_two() {
                slot.obstacle = Some(crate::check::obstacle(core, &links.image, twin, &stop));
            }
            None
        }
        Outcome::Different(_) => {
            slot.trust.mismatched();
            slot.described = slot.described.saturating_add(1);
            (slot.described <= MOST_DESCRIBED)
                .then(|| checker.mismatch(core, links, hook, slot.trust.calls))
        }
    }
}
