//! Who gets each trap: a debugger, the tracer or a hook.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use twinstep_ee::{Answer, Bus, Core, Ee, Exit, FastPaths, TrapHandler};

use super::engine::{Engine, Findings};
use super::trace::Tracer;
use crate::program::bind::Bindings;

/// Who wants the guest to stop at an address.
#[derive(Default)]
pub struct Trap {
    /// Several overlays may each have a hook here.
    pub hooks: Vec<usize>,
    pub traced: bool,
    pub breakpoint: bool,
    /// The hook whose code was there at the last look.
    last_resident: Cell<Option<usize>>,
}

impl Trap {
    /// Code is compared again only if it may have changed.
    #[inline]
    fn resident(
        &self,
        core: &mut Core,
        fast: &mut FastPaths<'_>,
        bindings: &Bindings,
    ) -> Option<usize> {
        let (address, image) = (core.regs.pc, bindings.image());
        if self.last_resident.get().is_none() || !fast.is_unchanged(core, address) {
            let found = self.hooks.iter().find(|&&it| bindings.hooks[it].is_resident(core, image));
            if let Some(&index) = found {
                fast.watch(core, address, &bindings.hooks[index].residence(image));
            }
            self.last_resident.set(found.copied());
        }
        self.last_resident.get()
    }
}

/// Follows a run from inside, as a benchmark needs to.
pub trait Probe {
    /// Returns whether the run stops at the breakpoint.
    fn breakpoint(&self, address: u32) -> bool;

    /// Runs the EE once.
    fn run(&self, ee: &mut Ee, bus: &mut dyn Bus, handler: &mut dyn TrapHandler) -> Exit {
        ee.run_with(bus, handler)
    }
}

pub struct StopAtBreakpoints;

impl Probe for StopAtBreakpoints {
    fn breakpoint(&self, _: u32) -> bool {
        true
    }
}

pub struct Dispatcher<'a> {
    pub traps: &'a FxHashMap<u32, Trap>,
    pub engine: Option<&'a mut Engine>,
    pub tracer: &'a mut Tracer,
    pub findings: &'a mut Findings,
    pub probe: &'a dyn Probe,
    pub frame: u64,
    /// The run has stopped because a hook's need of a trap may have changed.
    pub must_arm: bool,
}

impl TrapHandler for Dispatcher<'_> {
    /// A debugger that stops at a hooked function sees the original.
    fn trap(&mut self, core: &mut Core, mut fast: FastPaths<'_>) -> Answer {
        let address = core.regs.pc;
        let Some(trap) = self.traps.get(&address) else { return Answer::Pass };
        if trap.breakpoint && self.probe.breakpoint(address) {
            return Answer::Stop;
        }
        let Some(engine) = &mut self.engine else { return Answer::Pass };
        if trap.traced {
            self.tracer.note(core, &engine.bindings, self.frame);
        }
        for &index in &trap.hooks {
            engine.slots[index].settle(|| fast.close_shortcut(core, address));
        }
        let Some(index) = trap.resident(core, &mut fast, &engine.bindings) else {
            return Answer::Pass;
        };
        let entered = engine.enter(index, core, fast.reborrow(), self.frame, self.findings);
        if entered.changed {
            self.must_arm = true;
            return Answer::Stop;
        }
        if !trap.traced && !trap.breakpoint {
            engine.offer_shortcut(index, core, fast);
        }
        if entered.returned { Answer::Returned } else { Answer::Pass }
    }
}
