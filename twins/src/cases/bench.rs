//! Runs cases on a private copy of the EE. Each is set up through the journal and taken back, so it
//! costs what it touches.

use twinstep_ee::Core;
use twinstep_pack::__private::Random;

use super::ground::Ground;
use super::run::{Limits, Run};
use super::verdict::Verdict;
use crate::check::recording::Recording;
use crate::live::session::Session;
use crate::program::bind::Bindings;
use crate::twin::aside;
use crate::{Error, Result};

/// For a function of another build, unless the user has chosen a budget. Code that is not optimised
/// takes several times the instructions of its original.
const BUDGET_OF_A_BUILD: u64 = 60_000_000;

#[derive(Clone, Debug)]
pub struct Plan {
    /// Cases to make up, after the recorded ones. Half are mutations of those, if there are any.
    pub cases: u64,
    pub seed: u64,
    /// Calls in a row for each case, each on the state that the one before left.
    pub steps: u64,
    pub recorded: Vec<Recording>,
    /// Callees to replace, with the results that they give in turn.
    pub stubs: Vec<(String, Vec<String>)>,
    /// More callees whose calls are compared.
    pub compared_calls: Vec<String>,
    pub shrink: bool,
}

impl Default for Plan {
    fn default() -> Self {
        let (recorded, stubs, compared_calls) = Default::default();
        Self { cases: 10_000, seed: 0, steps: 1, recorded, stubs, compared_calls, shrink: true }
    }
}

pub struct Bench {
    core: Core,
    bindings: Bindings,
    ground: Ground,
    limits: Limits,
    is_budget_chosen: bool,
}

impl Bench {
    /// What to give [`Self::limit_instructions`] where the user has not said how many cases to make.
    pub const USUAL_INSTRUCTIONS: u64 = 100_000_000;

    /// Starts from the session's state as it is now.
    pub fn new(session: &Session) -> Result<Self> {
        let bindings = session.bindings()?.clone();
        let mut core = session.machine().ee.core.clone();
        let ground = Ground::lay(&mut core, bindings.image());
        aside::step_aside(&mut core, bindings.image().gp());
        // A register that only one side changes shows only if it was not zero already.
        let mut random = Random::for_case(0, 0);
        for number in (16..24).chain([30]) {
            core.regs.gpr[number] = u128::from(random.bits());
        }
        core.regs.fpr[20..].fill_with(|| random.bits() as u32);
        Ok(Self {
            core,
            bindings,
            ground,
            limits: Limits { budget: session.budget(), in_all: u64::MAX },
            is_budget_chosen: session.is_budget_chosen(),
        })
    }

    /// Has a hook get fewer cases than its plan asks for, once they have run this many guest
    /// instructions.
    pub fn limit_instructions(&mut self, most: u64) {
        self.limits.in_all = most;
    }

    /// Mods are left out: they differ on purpose.
    pub fn hook_names(&self) -> Vec<String> {
        self.bindings
            .hooks
            .iter()
            .filter(|hook| !hook.twin.is_mod)
            .map(|hook| hook.name.clone())
            .collect()
    }

    /// The hook's own name, for any of its spellings.
    pub fn hook_name(&self, name: &str) -> Result<String> {
        Ok(self.bindings.hooks[self.bindings.find(name)?].name.clone())
    }

    /// `progress` hears how many cases are done, now and then.
    pub fn run(
        &mut self,
        name: &str,
        plan: &Plan,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Verdict> {
        let hook = &self.bindings.hooks[self.bindings.find(name)?];
        if hook.twin.is_mod {
            return Err(Error::about(&hook.name, "it is a mod, which differs on purpose"));
        }
        let program = (&self.bindings.links, &self.ground);
        let mut limits = self.limits;
        if hook.rebuilt.is_some() && !self.is_budget_chosen {
            limits.budget = BUDGET_OF_A_BUILD;
        }
        Run::new(&mut self.core, program, hook, plan, limits)?.run(progress)
    }
}
