//! Runs cases on a private copy of the EE. Each is set up through the journal and taken back, so it
//! costs what it touches.

use twinstep_ee::{Core, CpuState, Vu0State};

use super::random::Random;
use super::verdict::Verdict;
use super::{coverage, shrink};
use crate::api::case::{ARENA, Case};
use crate::api::declaration::Declaration;
use crate::api::guest::Guest;
use crate::check::places::{Home, Places};
use crate::check::recording::Recording;
use crate::check::{self, Checker, Outcome};
use crate::live::call::parse_argument;
use crate::live::session::Session;
use crate::program::bind::{Bindings, Hook};
use crate::sandbox::callee::{Stub, Watched};
use crate::sandbox::memory::Mark;
use crate::sandbox::{self, BUDGET, Branches, Stop, stop};
use crate::{Error, Result};

/// A hook is given up after this many cases in a row that cannot be compared, or once such cases
/// have run this many instructions and outnumber the others.
const MOST_FRUITLESS: u64 = 2000;
const MOST_WASTED: u64 = 20 * BUDGET;
const MOST_OBSTACLES: usize = 4;
const PROGRESS_STEP: u64 = 4096;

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
}

impl Bench {
    /// Starts from the session's state as it is now.
    pub fn new(session: &Session) -> Result<Self> {
        let bindings = session.bindings()?.clone();
        for hook in &bindings.hooks {
            bindings.links.allow_twin(hook.function.symbol, true);
        }
        let mut core = session.machine().ee.core.clone();
        core.memory.ram_mut(ARENA.start as usize..ARENA.end as usize).fill(0);
        sandbox::step_aside(&mut core, bindings.image().gp());
        // A register that only one side changes shows only if it was not zero already.
        let mut random = Random::for_case(0, 0);
        for number in (16..24).chain([30]) {
            core.regs.gpr[number] = u128::from(random.bits());
        }
        core.regs.fpr[20..].fill_with(|| random.bits() as u32);
        Ok(Self { core, bindings })
    }

    pub fn hook_names(&self) -> Vec<String> {
        self.bindings.hooks.iter().map(|hook| hook.name.clone()).collect()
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
        let recorded: Vec<_> =
            plan.recorded.iter().filter(|case| hook.is_called(&case.hook)).collect();
        let mut run = Run::new(&mut self.core, &self.bindings, hook, plan, &recorded)?;
        let (mut number, mut fruitless) = (0, 0);
        let wanted = plan.cases.saturating_add(recorded.len() as u64);
        while run.verdict.mismatch.is_none() {
            let is_recorded = number < recorded.len() as u64;
            let Verdict { verified, not_comparable, .. } = run.verdict;
            let is_hopeless = fruitless >= MOST_FRUITLESS
                || run.wasted >= MOST_WASTED && not_comparable > verified;
            if !is_recorded && (plan.cases == 0 || verified >= wanted || is_hopeless) {
                break;
            }
            let mut random = Random::for_case(plan.seed, number);
            if is_recorded {
                run.load(recorded[number as usize])?;
            } else if !recorded.is_empty() && number % 2 == 1 {
                let case = random.pick(&recorded);
                run.load(case)?;
                run.mutate(case, &mut random);
            } else {
                run.make_up(random)?;
            }
            number += 1;
            fruitless = if run.compare(number) { 0 } else { fruitless + 1 };
            run.reset();
            if number % PROGRESS_STEP == 0 {
                progress(run.verdict.verified);
            }
        }
        Ok(run.finish())
    }
}

/// One hook's run.
struct Run<'a> {
    core: &'a mut Core,
    bindings: &'a Bindings,
    hook: &'a Hook,
    plan: &'a Plan,
    checker: Checker,
    stubs: Vec<Stub>,
    cpu: CpuState,
    vu0: Box<Vu0State>,
    changed_vu0: bool,
    verdict: Verdict,
    obstacles: Vec<(bool, Stop)>,
    wasted: u64,
}

impl<'a> Run<'a> {
    fn new(
        core: &'a mut Core,
        bindings: &'a Bindings,
        hook: &'a Hook,
        plan: &'a Plan,
        recorded: &[&Recording],
    ) -> Result<Self> {
        let image = bindings.image();
        let crc = format!("{:08X}", image.elf.crc());
        if let Some(other) = recorded.iter().find(|case| case.crc != crc) {
            let cause = format!(
                "a case of {} is from the program with CRC {}, and this one has {crc}",
                hook.name, other.crc
            );
            return Err(Error::about(&image.elf.name, cause));
        }
        let ids = recorded.first().map_or(&[][..], |case| &case.overlays);
        let recorded_overlays = ids
            .iter()
            .filter_map(|&id| image.overlays().iter().position(|file| file.header.id == id));
        for overlay in recorded_overlays.chain(hook.needed_overlay) {
            image.place(core, overlay)?;
        }
        if !hook.is_resident(core, image) {
            return Err(Error::about(&hook.name, "its code in memory is not the code in its file"));
        }
        let mut checker = Checker::new(image.abi);
        checker.sandbox.branches =
            Branches { start: hook.address(), ways: vec![0; hook.code.len() / 4], grew: false };
        checker.sandbox.watched.clone_from(&hook.watched);
        for name in
            plan.compared_calls.iter().chain(recorded.iter().flat_map(|case| &case.compared_calls))
        {
            let address = image.function(core, name)?.symbol.address;
            let is_it = |f: &&Declaration| {
                bindings.links.function(f.symbol).is_some_and(|link| link.address == address)
            };
            let parameters =
                hook.function.family().into_iter().find(is_it).map_or(&[][..], |f| f.parameters);
            if !checker.sandbox.intercepts(address) {
                checker.sandbox.watched.push(Watched { symbol: name.clone(), address, parameters });
            }
        }
        let stub = |(name, results): &(String, Vec<String>)| {
            let results = results
                .iter()
                .map(|text| Ok(parse_argument(image, text)?.register()))
                .collect::<Result<_>>()?;
            Ok(Stub {
                address: image.function(core, name)?.symbol.address,
                results,
                outputs: Vec::new(),
            })
        };
        let stubs = plan.stubs.iter().map(stub).collect::<Result<_>>()?;
        core.regs.pc = hook.address();
        let (mut cpu, mut vu0) = (CpuState::default(), Box::<Vu0State>::default());
        core.save_cpu(&mut cpu);
        core.save_vu0(&mut vu0);
        let verdict = Verdict { hook: hook.name.clone(), ..Verdict::default() };
        Ok(Self {
            core,
            bindings,
            hook,
            plan,
            checker,
            stubs,
            cpu,
            vu0,
            changed_vu0: false,
            verdict,
            obstacles: Vec::new(),
            wasted: 0,
        })
    }

    fn make_up(&mut self, random: Random) -> Result<()> {
        let sandbox = &mut self.checker.sandbox;
        sandbox.begin(self.core);
        let mut case = Case::new(Guest::new(self.core, &self.bindings.links, sandbox), random);
        let made = stop::catch(|| case.make_up(self.hook));
        self.changed_vu0 = sandbox.used_vu0();
        made.map_err(|stop| {
            let why = stop.describe(|address| self.bindings.image().describe(self.core, address));
            Error::about(&self.hook.name, format!("the function that shapes its cases {why}"))
        })
    }

    fn load(&mut self, case: &Recording) -> Result<()> {
        self.changed_vu0 = true;
        case.load(self.core, &mut self.checker.sandbox)
    }

    /// Changes a few of the numbers that the hook declares and the call uses. Other bytes may be
    /// pointers, or constants of the original's.
    fn mutate(&mut self, case: &Recording, random: &mut Random) {
        let mut numbers = Places::of(self.core, self.checker.sandbox.abi, self.hook).numbers();
        numbers.retain(
            |number| !matches!(number.home, Home::Memory(span) if !case.touches(span.start)),
        );
        for _ in 0..=random.below(3) {
            if let Some(number) = numbers.get(random.below(numbers.len() as u64) as usize) {
                let value = random.nudge(number.layout, number.get(self.core));
                number.set(self.core, &mut self.checker.sandbox.journal, value);
            }
        }
    }

    /// Compares the case that is in place. Returns whether it could be compared.
    fn compare(&mut self, number: u64) -> bool {
        let Self { core, hook, checker, plan, .. } = self;
        let links = &self.bindings.links;
        self.stubs.iter().for_each(|stub| checker.sandbox.set_stub(stub.clone()));
        for step in 1..=plan.steps.max(1) {
            match checker.compare(core, links, hook) {
                Outcome::Same => {}
                Outcome::NotComparable { twin, stop } => {
                    self.note_obstacle(twin, stop);
                    return false;
                }
                Outcome::Different(_) => {
                    if plan.shrink {
                        shrink::shrink(core, links, hook, checker);
                    }
                    let mut mismatch = checker.mismatch(core, links, hook, number);
                    mismatch.step = (plan.steps > 1).then_some(step);
                    self.verdict.mismatch = Some(mismatch);
                    return true;
                }
            }
            if step < plan.steps {
                // The two agree so far, so the original's state is the twin's too.
                let entry = core.regs;
                checker.sandbox.begin(core);
                let advanced = checker.sandbox.run_function(core, false);
                debug_assert!(advanced.is_ok());
                checker.sandbox.advance_scripts();
                self.changed_vu0 |= checker.sandbox.used_vu0();
                core.regs = entry;
            }
        }
        self.verdict.verified += 1;
        true
    }

    fn note_obstacle(&mut self, twin: bool, stop: Stop) {
        self.verdict.not_comparable += 1;
        self.wasted += self.checker.instructions;
        let is_alike = |(side, known): &(bool, Stop)| *side == twin && known.is_like(&stop);
        if let Some(index) = self.obstacles.iter().position(is_alike) {
            self.verdict.obstacles[index].1 += 1;
        } else if self.obstacles.len() < MOST_OBSTACLES {
            self.verdict
                .obstacles
                .push((check::obstacle(self.core, self.bindings.image(), twin, &stop), 1));
            self.obstacles.push((twin, stop));
        }
    }

    fn reset(&mut self) {
        self.checker.sandbox.journal.undo(self.core, Mark::default());
        self.checker.sandbox.stubs.clear();
        self.core.restore_cpu(&self.cpu);
        if std::mem::take(&mut self.changed_vu0) {
            self.core.restore_vu0(&self.vu0);
        }
    }

    fn finish(&mut self) -> Verdict {
        let sandbox = &self.checker.sandbox;
        let (branch_ways, missed_ways) = coverage::missed(self.hook, &sandbox.branches.ways);
        Verdict {
            branch_ways,
            missed_ways,
            needs_originals: sandbox.originals_only,
            ..std::mem::take(&mut self.verdict)
        }
    }
}

/// The bench serves other hooks after this one, also when this one has met an error.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.reset();
    }
}
