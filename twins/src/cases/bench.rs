//! Runs cases on a private copy of the EE. Each is set up through the journal and taken back, so it
//! costs what it touches.

use std::sync::Arc;

use twinstep_ee::{Core, CpuState, Vu0State};
use twinstep_pack::__private::{ARENA, Declaration, HostRef, Random, make_up};

use super::apart::Apart;
use super::shrink;
use super::verdict::Verdict;
use crate::check::places::{Home, Places};
use crate::check::recording::Recording;
use crate::check::{self, Check, Outcome};
use crate::live::arguments::parse_argument;
use crate::live::session::Session;
use crate::memory::Mark;
use crate::program::bind::{Bindings, Hook, Watched};
use crate::program::links::Helpers;
use crate::stop::Stop;
use crate::twin::host::Serving;
use crate::twin::stubs::Stub;
use crate::twin::{Side, aside};
use crate::{Error, Result, abi};

/// A hook is given up after this many cases in a row that cannot be compared, or once such cases
/// have spent this many budgets and outnumber the others.
const MOST_FRUITLESS: u64 = 2000;
const MOST_WASTED: u64 = 20;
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
    budget: u64,
}

impl Bench {
    /// Starts from the session's state as it is now.
    pub fn new(session: &Session) -> Result<Self> {
        let bindings = session.bindings()?.clone();
        let mut core = session.machine().ee.core.clone();
        core.memory.ram_mut(ARENA.start as usize..ARENA.end as usize).fill(0);
        aside::step_aside(&mut core, bindings.image().gp());
        // A register that only one side changes shows only if it was not zero already.
        let mut random = Random::for_case(0, 0);
        for number in (16..24).chain([30]) {
            core.regs.gpr[number] = u128::from(random.bits());
        }
        core.regs.fpr[20..].fill_with(|| random.bits() as u32);
        Ok(Self { core, bindings, budget: session.budget() })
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
        let recorded: Vec<_> =
            plan.recorded.iter().filter(|case| hook.is_called(&case.hook)).collect();
        let mut run = Run::new(&mut self.core, &self.bindings, hook, plan, &recorded)?;
        run.apart.check.side.budget = self.budget;
        let (mut number, mut fruitless) = (0, 0);
        let wanted = plan.cases.saturating_add(recorded.len() as u64);
        while run.verdict.mismatch.is_none() {
            let is_recorded = number < recorded.len() as u64;
            let Verdict { verified, not_comparable, .. } = run.verdict;
            let is_hopeless = fruitless >= MOST_FRUITLESS
                || run.wasted / self.budget.max(1) >= MOST_WASTED && not_comparable > verified;
            if !is_recorded && (plan.cases == 0 || verified >= wanted || is_hopeless) {
                break;
            }
            let mut random = Random::for_case(plan.seed, number);
            run.apart.seed = Random::for_case(!plan.seed, number).bits();
            run.apart.is_made_up = !is_recorded;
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
        let has_given_up = plan.cases > 0 && run.verdict.verified < wanted;
        Ok(run.finish(has_given_up))
    }
}

/// One hook's run.
struct Run<'a> {
    core: &'a mut Core,
    bindings: &'a Bindings,
    hook: &'a Hook,
    plan: &'a Plan,
    apart: Apart,
    /// For the function that shapes a case.
    shaper: Side,
    /// The ways that verified cases went, and those that cases which said nothing did.
    verified_ways: Vec<bool>,
    other_ways: Vec<bool>,
    stubs: Vec<Stub>,
    cpu: CpuState,
    vu0: Box<Vu0State>,
    changed_vu0: bool,
    verdict: Verdict,
    obstacles: Vec<(bool, Stop)>,
    wasted: u64,
    /// Cases that the original finished and the twin could not.
    twin_stopped: u64,
}

impl<'a> Run<'a> {
    fn new(
        core: &'a mut Core,
        bindings: &'a Bindings,
        hook: &'a Arc<Hook>,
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
            bindings.links.place(core, overlay)?;
        }
        if !hook.is_resident(core, image) {
            return Err(Error::about(&hook.name, "its code in memory is not the code in its file"));
        }
        let mut watched = hook.watched.to_vec();
        for name in
            plan.compared_calls.iter().chain(recorded.iter().flat_map(|case| &case.compared_calls))
        {
            let address = image.function(core, name)?.symbol.address;
            let is_it = |f: &&Declaration| {
                bindings.links.function(f.symbol).is_some_and(|link| link.address == address)
            };
            let function = hook.function.family().into_iter().find(is_it);
            if watched.iter().all(|known| known.address != address) {
                watched.push(Watched { symbol: name.clone(), address, function });
            }
        }
        let mut apart = Apart::new(Check::new(Arc::clone(hook), Arc::clone(&bindings.links)));
        apart.check.side.watched = watched.into();
        let ways = vec![false; hook.ways(&bindings.links).all.len()];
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
            apart,
            shaper: Side::new(Arc::clone(&bindings.links)),
            verified_ways: ways.clone(),
            other_ways: ways,
            stubs,
            cpu,
            vu0,
            changed_vu0: false,
            verdict,
            obstacles: Vec::new(),
            wasted: 0,
            twin_stopped: 0,
        })
    }

    fn make_up(&mut self, random: Random) -> Result<()> {
        let Self { core, hook, shaper, apart, .. } = self;
        let (abi, mut words) = (shaper.abi(), vec![0; hook.function.words()]);
        shaper.begin_bare(core);
        // What it does to VU0 is part of the case, and `reset` takes that back.
        shaper.vu0.clear();
        let mut host = Serving::directly(core, shaper);
        let is_made = make_up(
            HostRef::new(&mut host),
            random,
            (hook.function, hook.twin),
            &hook.globals,
            &mut words,
        );
        let made = if is_made { Ok(()) } else { Err(host.take_stop()) };
        self.changed_vu0 = shaper.vu0.first().is_some();
        std::mem::swap(&mut apart.journal, &mut shaper.journal);
        std::mem::swap(&mut apart.stubs, &mut shaper.stubs);
        let made = made.and_then(|()| {
            let sp = shaper.stack.for_call(abi.stack_bytes(hook.function, &words).1, 0);
            abi::set_address(&mut core.regs, abi::SP, sp);
            abi.pass(core, &mut apart.journal, hook.function, &words).map(drop)
        });
        made.map_err(|stop| {
            let why = stop.describe(|address| self.bindings.image().describe(self.core, address));
            Error::about(&self.hook.name, format!("the function that shapes its cases {why}"))
        })
    }

    fn load(&mut self, case: &Recording) -> Result<()> {
        self.changed_vu0 = true;
        self.apart.recorded.clone_from(&case.crossings);
        case.load(self.core, &mut self.apart.journal, &mut self.apart.stubs)
    }

    /// Changes a few of the numbers that the hook declares and the call uses. Other bytes may be
    /// pointers, or constants of the original's.
    fn mutate(&mut self, case: &Recording, random: &mut Random) {
        let mut numbers = Places::of(self.core, self.shaper.abi(), self.hook).numbers();
        numbers.retain(
            |number| !matches!(number.home, Home::Memory(span) if !case.touches(span.start)),
        );
        for _ in 0..=random.below(3) {
            if let Some(number) = numbers.get(random.below(numbers.len() as u64) as usize) {
                let value = random.nudge(number.layout, number.get(self.core));
                number.set(self.core, &mut self.apart.journal, value);
            }
        }
    }

    /// Compares the case that is in place. Returns whether it could be compared.
    fn compare(&mut self, number: u64) -> bool {
        let Self { core, apart, plan, .. } = self;
        self.stubs.iter().for_each(|stub| apart.stubs.set(stub.clone()));
        for step in 1..=plan.steps.max(1) {
            // Where the two agree, the original's state is the twin's too.
            let outcome = if step < plan.steps { apart.advance(core) } else { apart.compare(core) };
            self.changed_vu0 |= step < plan.steps && apart.check.side.vu0.first().is_some();
            let ways = if outcome == Outcome::Same {
                &mut self.verified_ways
            } else {
                &mut self.other_ways
            };
            if !matches!(&outcome, Outcome::NotComparable { stop, .. } if stop.is_deliberate()) {
                ways.iter_mut().zip(&apart.check.ways).for_each(|(all, own)| *all |= own);
            }
            match outcome {
                Outcome::Same => {}
                Outcome::NotComparable { twin, stop } => {
                    self.note_obstacle(twin, stop);
                    return false;
                }
                Outcome::Different(differences) => {
                    let place = differences[0].place.clone();
                    let mut mismatch = apart.check.mismatch(core, differences, number);
                    if plan.shrink && !apart.check.is_stuck {
                        shrink::shrink(core, apart, &place);
                        if let Outcome::Different(differences) = apart.compare(core) {
                            mismatch = apart.check.mismatch(core, differences, number);
                        }
                    }
                    mismatch.step = (plan.steps > 1).then_some(step);
                    self.verdict.mismatch = Some(mismatch);
                    return true;
                }
            }
        }
        self.verdict.verified += 1;
        true
    }

    fn note_obstacle(&mut self, twin: bool, stop: Stop) {
        self.verdict.not_comparable += 1;
        self.wasted += self.apart.work;
        self.twin_stopped += u64::from(twin);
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
        self.apart.journal.undo(self.core, Mark::default());
        self.apart.stubs.clear();
        self.apart.recorded.clear();
        self.core.restore_cpu(&self.cpu);
        if std::mem::take(&mut self.changed_vu0) {
            self.core.restore_vu0(&self.vu0);
        }
    }

    fn finish(&mut self, has_given_up: bool) -> Verdict {
        let (ways, image) = (self.hook.ways(&self.bindings.links), self.bindings.image());
        let (branch_ways, missed_ways) = ways.missed(self.hook, &self.verified_ways);
        let is_unchecked = |&way: &usize| self.other_ways[way] && !self.verified_ways[way];
        let unchecked = (0..ways.all.len())
            .find(is_unchecked)
            .map(|way| image.describe(self.core, ways.address(way)));
        let gaps = [
            has_given_up.then(|| "too few of the cases could be compared".into()),
            (self.twin_stopped > 0)
                .then(|| "the twin could not be run to its end in some cases".into()),
            unchecked
                .map(|place| format!("only cases that were not compared went one way at {place}")),
        ];
        let has_gaps = self.verdict.mismatch.is_none() && self.verdict.verified > 0;
        Verdict {
            branch_ways,
            missed_ways,
            gaps: gaps.into_iter().flatten().filter(|_| has_gaps).collect(),
            needs_originals: self.apart.check.side.helpers == Helpers::None,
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
