//! One hook's cases, and what they come to.

use std::sync::Arc;

use twinstep_ee::Core;
use twinstep_pack::__private::{Declaration, Random};

use super::apart::Apart;
use super::bench::Plan;
use super::draft::{Base, Draft};
use super::ground::Ground;
use super::search::{Kind, Search};
use super::shrink;
use super::stage::Stage;
use super::study::NewWords;
use super::verdict::Verdict;
use crate::against::calls::Calls;
use crate::check::difference::Difference;
use crate::check::places::Places;
use crate::check::recording::Recording;
use crate::check::{self, Check, Outcome};
use crate::live::arguments::parse_argument;
use crate::program::bind::{Hook, Watched};
use crate::program::links::{Helpers, Links};
use crate::stop::Stop;
use crate::twin::stubs::Stub;
use crate::{Error, Result};

/// A hook is given up after this many cases in a row that cannot be compared, or once such cases
/// have spent this many budgets and outnumber the others.
const MOST_FRUITLESS: u64 = 2000;
const MOST_WASTED: u64 = 20;
const MOST_OBSTACLES: usize = 4;
const MOST_DOUBTED: u64 = 4;
/// Progress is told after this many cases, or sooner after this many instructions.
const PROGRESS_STEP: u64 = 4096;
const PROGRESS_WORK: u64 = 2_000_000;
/// A way that no case has been verified on is worth this many studies, whatever they cost.
const STUDIES_FOR_A_WAY: u8 = 12;
/// A changed draft is stopped and looked at once it has run this much longer than its like.
const SLACK: u64 = 20_000;
/// What a case costs beside its instructions.
const CASE_COST: u64 = 50;
/// [`Limits::in_all`] ends no run before this many cases, unless it has verified none.
const FEWEST_CASES: u64 = 12;

/// In guest instructions.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For one call.
    pub budget: u64,
    /// For a hook's cases together.
    pub in_all: u64,
}

pub struct Run<'a> {
    limits: Limits,
    stage: Stage<'a>,
    search: Search,
    plan: &'a Plan,
    /// The ways that verified cases went, and those that cases which said nothing did.
    verified_ways: Vec<bool>,
    other_ways: Vec<bool>,
    /// The ways of the last case, over all its steps.
    case_ways: Vec<bool>,
    studies: Vec<u8>,
    /// The most instructions that the original has run in a verified case.
    longest: u64,
    verdict: Verdict,
    obstacles: Vec<(bool, Stop)>,
    wasted: u64,
    /// Cases that the original finished and the twin could not.
    twin_stopped: u64,
    /// Cases on which the two differed, and whose inputs may have been none that the original takes.
    doubted: u64,
}

impl<'a> Run<'a> {
    pub fn new(
        core: &'a mut Core,
        (links, ground): (&'a Arc<Links>, &'a Ground),
        hook: &'a Arc<Hook>,
        plan: &'a Plan,
        limits: Limits,
    ) -> Result<Self> {
        let image = &*links.image;
        let recorded: Vec<_> =
            plan.recorded.iter().filter(|case| hook.is_called(&case.hook)).collect();
        prepare_program(core, links, hook, &recorded)?;
        let mut watched = hook.watched.to_vec();
        for name in
            plan.compared_calls.iter().chain(recorded.iter().flat_map(|case| &case.compared_calls))
        {
            let address = image.function(core, name)?.symbol.address;
            let is_it = |f: &&Declaration| {
                links.function(f.symbol).is_some_and(|link| link.address == address)
            };
            let function = hook.function.family().into_iter().find(is_it);
            if watched.iter().all(|known| known.address != address) {
                watched.push(Watched { symbol: name.clone(), address, function });
            }
        }
        let mut apart = Apart::new(Check::new(Arc::clone(hook), Arc::clone(links)));
        (apart.check.side.watched, apart.check.side.budget) = (watched.into(), limits.budget);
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
        if let Some(rebuilt) = &hook.rebuilt {
            apart.check.side.calls = Some(Box::new(Calls::new(Arc::clone(&links.image), rebuilt)));
            rebuilt.prepare_bench(core);
        }
        let mut stage = Stage::new(core, (image, ground), hook, apart);
        (stage.recorded, stage.stubs) = (recorded, stubs);
        let ways = vec![
            false;
            hook.ways(links).all.len()
                + hook.rebuilt.as_ref().map_or(0, |it| it.way_count())
        ];
        Ok(Self {
            limits,
            search: Search::new(&stage),
            stage,
            plan,
            studies: vec![0; ways.len()],
            verified_ways: ways.clone(),
            other_ways: ways.clone(),
            case_ways: ways,
            longest: 0,
            verdict: Verdict { hook: hook.name.clone(), ..Verdict::default() },
            obstacles: Vec::new(),
            wasted: 0,
            twin_stopped: 0,
            doubted: 0,
        })
    }

    /// `progress` hears how many cases are done, now and then.
    pub fn run(mut self, progress: &mut dyn FnMut(u64)) -> Result<Verdict> {
        let (plan, recorded) = (self.plan, self.stage.recorded.len() as u64);
        let (mut number, mut fruitless, mut told_at) = (0, 0, 0);
        let mut wanted = plan.cases.saturating_add(recorded);
        let mut draft = Draft::new(Base::Recorded(0), 0);
        while self.verdict.mismatch.is_none() {
            let Verdict { verified, not_comparable, .. } = self.verdict;
            let spent = self.search.work + self.search.student.cost;
            if spent > self.limits.in_all {
                wanted = wanted.min(recorded + FEWEST_CASES);
            }
            let budget = self.limits.budget.max(1);
            let is_hopeless = fruitless >= MOST_FRUITLESS
                || spent > self.limits.in_all && verified == 0
                || self.wasted / budget >= MOST_WASTED && not_comparable > verified;
            if number >= recorded && (plan.cases == 0 || verified >= wanted || is_hopeless) {
                break;
            }
            let mut random = Random::for_case(!plan.seed, number);
            let kind = if number < recorded {
                draft = Draft::new(Base::Recorded(number as usize), random.bits());
                Kind::Recorded
            } else if recorded > 0 && number % 2 == 1 {
                let mut changes = Random::for_case(plan.seed, number);
                self.search.change_recorded(&mut self.stage, &mut draft, &mut changes)?
            } else {
                let made = Random::for_case(plan.seed, number);
                self.search.next(&mut draft, self.stage.is_shaped(), made, &mut random)
            };
            number += 1;
            self.try_case(&mut draft, kind, number, &mut random)?;
            self.stage.clear();
            fruitless = if self.verdict.verified > verified { 0 } else { fruitless + 1 };
            if number % PROGRESS_STEP == 0 || self.search.work - told_at > PROGRESS_WORK {
                told_at = self.search.work;
                progress(self.verdict.verified);
            }
        }
        let has_given_up = plan.cases > 0 && self.verdict.verified < wanted;
        Ok(self.finish(has_given_up))
    }

    /// Compares a draft, and studies it first if it is new, or afterwards if it turns out to matter.
    fn try_case(
        &mut self,
        draft: &mut Draft,
        kind: Kind,
        number: u64,
        random: &mut Random,
    ) -> Result<()> {
        let is_shaped = self.stage.is_shaped();
        let mut to_study = (kind == Kind::New).then_some(NewWords::Rolled);
        if let Some(calls) = self.stage.calls().filter(|_| matches!(kind, Kind::New | Kind::Plain))
        {
            draft.is_deep = random.below(3) == 0;
            draft.stubbed = calls.callees.to_stub(draft.is_deep, random.below(2) == 0);
        }
        let mut has_seen_products = false;
        loop {
            let mut refusal = None;
            if let Some(new_words) = to_study {
                let cost = self.search.student.cost;
                self.stage.clear();
                refusal = self.search.student.study(&mut self.stage, draft, new_words, random)?;
                self.wasted += refusal.as_ref().map_or(0, |_| self.search.student.cost - cost);
            }
            let is_guess =
                matches!(kind, Kind::Changed(_) | Kind::Probe) && !is_shaped && to_study.is_none();
            self.stage.place(draft)?;
            self.stage.apart.is_made_up = kind != Kind::Recorded;
            self.stage.apart.most_instructions = if is_guess || refusal.is_some() && !is_shaped {
                2 * self.longest + SLACK
            } else {
                u64::MAX
            };
            let (mut outcome, step, work) = self.compare();
            self.search.charge(kind, work + CASE_COST);
            if to_study.is_none() {
                let decisions = &self.stage.apart.decisions.list[..];
                let agreed = (outcome == Outcome::Same).then_some(decisions);
                self.search.note_decisions(kind, draft, agreed);
            }
            if let Some(calls) = self.stage.calls() {
                if step == 1 && calls.apply_remedy() {
                    if matches!(draft.base, Base::Made(_)) {
                        draft.stubbed.extend(calls.callees.to_stub(draft.is_deep, false));
                    }
                    to_study = (kind != Kind::Recorded).then_some(NewWords::Rolled);
                    self.stage.clear();
                    continue;
                }
                // Only a study sees the order of the original's operands.
                let is_unstudied =
                    kind == Kind::Recorded && !std::mem::replace(&mut has_seen_products, true);
                if is_unstudied && matches!(outcome, Outcome::Different(_)) {
                    self.stage.clear();
                    self.search.student.study(
                        &mut self.stage,
                        &mut draft.clone(),
                        NewWords::Kept,
                        random,
                    )?;
                    continue;
                }
            }
            // A call that reads outside its arrays may well return, and says nothing all the same.
            if let Some(stop @ (Stop::Unsuited | Stop::BadPointer(_))) = &refusal
                && !matches!(outcome, Outcome::NotComparable { .. })
                && !is_shaped
            {
                self.doubted += u64::from(outcome != Outcome::Same);
                outcome = Outcome::original(stop.clone());
            }
            let has_new_way = self.has_new_way();
            if to_study.is_none() && kind != Kind::Recorded {
                to_study = match outcome {
                    Outcome::Different(_) if !is_shaped => Some(NewWords::Kept),
                    Outcome::Same if has_new_way => Some(NewWords::Kept),
                    Outcome::NotComparable { twin: false, .. }
                        if !is_shaped
                            && step == 1
                            && (self.is_way_worth_study() || self.search.can_afford_study()) =>
                    {
                        Some(NewWords::Rolled)
                    }
                    _ => None,
                };
                if to_study.is_some() {
                    self.note_other_ways(&outcome);
                    if matches!(outcome, Outcome::NotComparable { .. }) {
                        self.wasted += work;
                    }
                    if outcome != Outcome::Same || !is_shaped {
                        continue;
                    }
                    // The hook's own function may make another case of the studied draft.
                    self.note_verified();
                    self.stage.clear();
                    self.search.student.study(&mut self.stage, draft, NewWords::Kept, random)?;
                    self.search.keep((draft, &self.stage.apart.decisions.list), true, work, random);
                    return Ok(());
                }
            }
            match outcome {
                Outcome::Same => {
                    self.note_verified();
                    if to_study.is_some() && refusal.is_none() {
                        if let Some(calls) = self.stage.calls() {
                            self.search
                                .student
                                .acted
                                .iter()
                                .for_each(|&callee| calls.callees.all[callee].has_acted = true);
                        } else if !is_shaped {
                            self.search.student.add_twins_words(&self.stage, draft);
                        }
                        self.search.keep(
                            (draft, &self.stage.apart.decisions.list),
                            has_new_way,
                            work,
                            random,
                        );
                    }
                }
                Outcome::Different(differences) => self.report(draft, differences, number, step),
                Outcome::NotComparable { twin, ref stop } => {
                    self.note_other_ways(&outcome);
                    self.wasted += work;
                    // A guess that makes no call is no case.
                    if twin || !is_guess {
                        self.note_obstacle(twin, stop);
                    }
                }
            }
            return Ok(());
        }
    }

    /// Compares the case that is in place. Returns how its last step went, which step that was, and
    /// the instructions of them all.
    fn compare(&mut self) -> (Outcome, u64, u64) {
        let (Stage { core, apart, changed_vu0, .. }, steps) = (&mut self.stage, self.plan.steps);
        let (mut step, mut work) = (1, 0);
        apart.decisions.clear();
        self.case_ways.fill(false);
        loop {
            // Where the two agree, the original's state is the twin's too.
            let outcome = if step < steps { apart.advance(core) } else { apart.compare(core) };
            *changed_vu0 |= step < steps && apart.check.side.vu0.first().is_some();
            work += apart.work;
            if outcome == Outcome::Same {
                let is_unlimited = apart.most_instructions == u64::MAX;
                self.longest = self.longest.max(if is_unlimited { apart.original_work } else { 0 });
            } else if step > 1 {
                add_ways(&mut self.verified_ways, &self.case_ways);
                self.case_ways.fill(false);
            }
            add_ways(&mut self.case_ways, &apart.check.ways);
            if let Some(calls) = &apart.check.side.calls {
                add_ways(&mut self.case_ways[apart.check.ways.len()..], &calls.own_ways);
            }
            if outcome != Outcome::Same || step >= steps {
                return (outcome, step, work);
            }
            step += 1;
        }
    }

    fn has_new_way(&self) -> bool {
        self.case_ways.iter().zip(&self.verified_ways).any(|(&own, &known)| own && !known)
    }

    fn is_way_worth_study(&mut self) -> bool {
        let is_open = |&way: &usize| {
            self.case_ways[way] && !self.verified_ways[way] && self.studies[way] < STUDIES_FOR_A_WAY
        };
        let open: Vec<_> = (0..self.studies.len()).filter(is_open).collect();
        for &way in &open {
            self.studies[way] += 1;
        }
        !open.is_empty()
    }

    fn note_verified(&mut self) {
        add_ways(&mut self.verified_ways, &self.case_ways);
        self.stage.calls().into_iter().for_each(Calls::note_agreement);
        self.verdict.verified += 1;
    }

    fn note_other_ways(&mut self, outcome: &Outcome) {
        if matches!(outcome, Outcome::NotComparable { stop, .. } if !stop.is_deliberate()) {
            add_ways(&mut self.other_ways, &self.case_ways);
        }
    }

    fn report(&mut self, draft: &Draft, differences: Vec<Difference>, number: u64, step: u64) {
        let Stage { core, apart, image, hook, .. } = &mut self.stage;
        let place = differences[0].place.clone();
        let mut mismatch = apart.check.mismatch(core, differences, number);
        if self.plan.shrink && !apart.check.is_stuck {
            let declared = Places::of(core, image.abi, hook);
            let numbers = shrink::numbers(&declared, draft, &self.search.student.lessons);
            apart.most_instructions = 2 * apart.original_work + SLACK;
            shrink::shrink(core, apart, &numbers, &place);
            if let Outcome::Different(differences) = apart.compare(core) {
                mismatch = apart.check.mismatch(core, differences, number);
            }
        }
        if let Some((difference, is_likely)) =
            apart.check.side.calls.as_ref().and_then(|it| it.unproven_inlining())
        {
            mismatch
                .differences
                .insert(if is_likely { 0 } else { mismatch.differences.len() }, difference);
        }
        mismatch.step = (self.plan.steps > 1).then_some(step);
        self.verdict.mismatch = Some(mismatch);
    }

    fn note_obstacle(&mut self, twin: bool, stop: &Stop) {
        self.verdict.not_comparable += 1;
        self.twin_stopped += u64::from(twin);
        let is_alike = |(side, known): &(bool, Stop)| *side == twin && known.is_like(stop);
        if let Some(index) = self.obstacles.iter().position(is_alike) {
            self.verdict.obstacles[index].1 += 1;
        } else if self.obstacles.len() < MOST_OBSTACLES {
            let text = check::obstacle(self.stage.core, self.stage.image, twin, stop);
            self.verdict.obstacles.push((text, 1));
            self.obstacles.push((twin, stop.clone()));
        }
    }

    fn finish(&mut self, has_given_up: bool) -> Verdict {
        let Stage { core, image, hook, apart, .. } = &self.stage;
        let ways = hook.ways(&apart.check.side.links);
        let (branch_ways, missed_ways) = ways.missed(hook, &self.verified_ways);
        let (notes, own_gaps) =
            apart.check.side.calls.as_ref().map_or_else(Default::default, |calls| {
                calls.notes_and_gaps(&self.verified_ways[ways.all.len()..])
            });
        // Both sides of a rebuilt function run the game's callees, so their ways prove nothing.
        let is_own = |way: usize| {
            hook.rebuilt.is_none()
                || (ways.address(way).wrapping_sub(hook.address()) as usize) < hook.code.len()
        };
        let is_unchecked =
            |&way: &usize| self.other_ways[way] && !self.verified_ways[way] && is_own(way);
        let unchecked = (0..ways.all.len())
            .find(is_unchecked)
            .map(|way| image.describe(core, ways.address(way)));
        let gaps = [
            has_given_up.then(|| "too few of the cases could be compared".into()),
            (self.twin_stopped > 0)
                .then(|| "the twin could not be run to its end in some cases".into()),
            (self.doubted > MOST_DOUBTED).then(|| {
                format!(
                    "the two differed in {} cases whose inputs may not suit the original",
                    self.doubted
                )
            }),
            unchecked
                .map(|place| format!("only cases that were not compared went one way at {place}")),
        ];
        let has_gaps = self.verdict.mismatch.is_none() && self.verdict.verified > 0;
        Verdict {
            branch_ways,
            missed_ways,
            notes,
            gaps: gaps.into_iter().flatten().chain(own_gaps).filter(|_| has_gaps).collect(),
            needs_originals: apart.check.side.helpers == Helpers::None,
            ..std::mem::take(&mut self.verdict)
        }
    }
}

#[inline]
fn add_ways(all: &mut [bool], more: &[bool]) {
    all.iter_mut().zip(more).for_each(|(all, more)| *all |= more);
}

/// Puts in memory the overlays that the hook and its recorded cases need.
fn prepare_program(
    core: &mut Core,
    links: &Arc<Links>,
    hook: &Hook,
    recorded: &[&Recording],
) -> Result<()> {
    let image = &links.image;
    let crc = format!("{:08X}", image.elf.crc());
    if let Some(other) = recorded.iter().find(|case| case.crc != crc) {
        let cause = format!(
            "a case of {} is from the program with CRC {}, and this one has {crc}",
            hook.name, other.crc
        );
        return Err(Error::about(&image.elf.name, cause));
    }
    let ids = recorded.first().map_or(&[][..], |case| &case.overlays);
    let recorded_overlays =
        ids.iter().filter_map(|&id| image.overlays().iter().position(|file| file.header.id == id));
    for overlay in recorded_overlays.chain(hook.needed_overlay).chain(hook.located.overlay) {
        links.place(core, overlay)?;
    }
    if hook.is_resident(core, image) {
        return Ok(());
    }
    Err(Error::about(&hook.name, "its code in memory is not the code in its file"))
}
