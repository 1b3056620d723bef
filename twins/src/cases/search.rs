//! Choosing the next case: a new draft, or a change to one that has been kept.

use rustc_hash::FxHashMap;
use twinstep_pack::__private::Random;
use twinstep_pack::{F32, Value};

use super::draft::{Base, Draft, Flip, Home, Input, Role};
use super::lessons::{Lessons, Origin};
use super::stage::Stage;
use super::study::{NewWords, Student};
use super::thresholds::Thresholds;
use crate::Result;
use crate::check::places::{self, Places};

/// This many cases are studied whatever it costs, so that lessons are learned early.
const FIRST_STUDIES: u64 = 12;
/// After those, studies may run this many instructions, and then a share of what comparisons run.
const FREE_STUDY: u64 = 10_000;
/// Drafts that have reached no new way are kept too, for their shapes, and replace each other.
const MOST_SPARE: usize = 48;
const MOST_KEPT: usize = 2048;
/// One comparison's flips are tried in turn this often. After that they are picked by chance.
const MOST_TRIES: u32 = 64;
/// One case in this many looks for a threshold: while flips wait to be tried, and after that.
const PROBE_EVERY: [u64; 2] = [12, 3];

/// Where a case has come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A recorded call, as it is.
    Recorded,
    /// From the hook's declaration alone.
    Plain,
    /// To be completed by a study.
    New,
    /// From this one of the kept drafts, or else from a recorded call.
    Changed(Option<usize>),
    /// Between two cases that lie on either side of a threshold.
    Probe,
}

struct Kept {
    draft: Draft,
    flips: Vec<Flip>,
    decisions: Vec<u32>,
    /// Instructions that its changed copies have run.
    spent: u64,
}

pub struct Search {
    pub student: Student,
    /// Instructions that all comparisons have run.
    pub work: u64,
    kept: Vec<Kept>,
    spare: Vec<usize>,
    /// For each recorded call, once it has been picked.
    recorded: Vec<Option<Kept>>,
    /// Flips that have not been tried, by kept draft. The last comes first.
    untried: Vec<(usize, Flip)>,
    tries: FxHashMap<u32, u32>,
    thresholds: Thresholds,
    studied: u64,
    made: u64,
}

impl Search {
    pub fn new(stage: &Stage<'_>) -> Self {
        let (kept, spare, untried, tries, thresholds) = Default::default();
        let mut student = Student::new(Lessons::new(stage.ground.room.clone()));
        student.has_found_more = stage.hook.rebuilt.is_some();
        Self {
            student,
            work: 0,
            kept,
            spare,
            recorded: stage.recorded.iter().map(|_| None).collect(),
            untried,
            tries,
            thresholds,
            studied: 0,
            made: 0,
        }
    }

    pub fn can_afford_study(&self) -> bool {
        let share = if self.student.has_found_more { 12 } else { 64 };
        self.student.cost < FREE_STUDY + self.work / share
    }

    /// Makes `draft` the next case that is made up from nothing but the code and the declaration.
    pub fn next(
        &mut self,
        draft: &mut Draft,
        is_shaped: bool,
        made: Random,
        random: &mut Random,
    ) -> Kind {
        self.made += 1;
        if self.made.is_multiple_of(PROBE_EVERY[usize::from(self.untried.is_empty())])
            && self.thresholds.probe(draft, &self.student.lessons)
        {
            return Kind::Probe;
        }
        let (choice, is_declared) = (random.below(8), is_shaped || !self.student.has_found_more);
        let is_early = self.studied < FIRST_STUDIES && self.student.cost < 1000 * FREE_STUDY;
        let kind = match choice {
            _ if is_early || self.kept.is_empty() && !is_declared => Kind::New,
            0 if self.can_afford_study() => Kind::New,
            _ if self.kept.is_empty() || choice >= 2 && is_declared => Kind::Plain,
            _ => return Kind::Changed(Some(self.change_kept(draft, random))),
        };
        self.studied += u64::from(kind == Kind::New);
        draft.copy(&Draft::new(Base::Made(made), random.bits()));
        kind
    }

    fn change_kept(&mut self, draft: &mut Draft, random: &mut Random) -> usize {
        while let Some((index, flip)) = self.untried.pop_if(|_| random.below(4) != 0) {
            let tries = self.tries.entry(flip.pc).or_default();
            if *tries < MOST_TRIES {
                *tries += 1;
                draft.copy(&self.kept[index].draft);
                draft.flip(flip);
                return index;
            }
        }
        // Each draft gets about the same time, so that a slow one does not starve the others.
        let [a, b] = [(); 2].map(|()| random.below(self.kept.len() as u64) as usize);
        let index = if self.kept[a].spent <= self.kept[b].spent { a } else { b };
        let (Kept { draft: kept, flips, .. }, lessons) = (&self.kept[index], &self.student.lessons);
        draft.copy(kept);
        let count = draft.inputs.len() as u64;
        let roll = |draft: &mut Draft, index: usize, random: &mut Random| {
            let input = &mut draft.inputs[index];
            let is_number = match input.role {
                Role::Number => true,
                Role::Pointer(0) => !lessons[input.site].is_particular(),
                _ => false,
            };
            if is_number {
                input.role = Role::Number;
                input.set(lessons.number(input, random));
            }
        };
        match random.below(8) {
            _ if count == 0 => {}
            0 | 1 => (0..count as usize).for_each(|index| roll(draft, index, random)),
            2 | 3 => (0..count.div_ceil(3))
                .for_each(|_| roll(draft, random.below(count) as usize, random)),
            _ => (0..=random.below(3))
                .for_each(|_| roll(draft, random.below(count) as usize, random)),
        }
        // Much of a game's state is at rest, and a branch may ask that of several fields at once.
        if random.below(8) == 0 {
            let run = draft
                .inputs
                .iter_mut()
                .skip(random.below(count) as usize / 2)
                .take(2 << random.below(5));
            run.filter(|input| input.role == Role::Number).for_each(|input| input.value = 0);
        }
        if !flips.is_empty() && random.below(4) == 0 {
            draft.flip(random.pick(flips));
        }
        if !draft.stubbed.is_empty() && random.below(8) == 0 {
            draft.stubbed.swap_remove(random.below(draft.stubbed.len() as u64) as usize);
        }
        if random.below(2) == 0 {
            draft.answers = random.bits();
        }
        index
    }

    /// Makes `draft` a recorded call with a few numbers changed. They change only a little, since
    /// they may be counts or indices.
    pub fn change_recorded(
        &mut self,
        stage: &mut Stage<'_>,
        draft: &mut Draft,
        random: &mut Random,
    ) -> Result<Kind> {
        let index = random.below(self.recorded.len() as u64) as usize;
        if self.recorded[index].is_none() {
            self.recorded[index] = Some(self.take_recorded(stage, index, random)?);
        }
        let Some(kept) = &self.recorded[index] else { return Ok(Kind::Recorded) };
        draft.copy(&kept.draft);
        for _ in 0..=random.below(3) {
            let picked = random.below(draft.inputs.len() as u64) as usize;
            if let Some(input) = draft.inputs.get_mut(picked).filter(|it| it.role == Role::Number) {
                let is_float = self.student.lessons.is_float(input);
                let layout = if is_float { F32::LAYOUT } else { input.layout };
                input.set(random.nudge(layout, input.value));
            }
        }
        if !kept.flips.is_empty() && random.below(4) == 0 {
            draft.flip(random.pick(&kept.flips));
        }
        draft.answers = random.bits();
        Ok(Kind::Changed(None))
    }

    fn take_recorded(
        &mut self,
        stage: &mut Stage<'_>,
        index: usize,
        random: &mut Random,
    ) -> Result<Kept> {
        let mut draft = Draft::new(Base::Recorded(index), 0);
        if !stage.is_shaped() {
            let mut studied = draft.clone();
            if self.student.study(stage, &mut studied, NewWords::Kept, random)?.is_none() {
                let flips = self.student.flips.clone();
                return Ok(Kept { draft: studied, flips, decisions: Vec::new(), spent: 0 });
            }
        }
        stage.place(&draft)?;
        let site = self.student.lessons.site(Origin::Access(0, 0));
        for number in Places::of(stage.core, stage.image.abi, stage.hook).numbers() {
            let home = match number.home {
                places::Home::Memory(span) if !stage.recorded[index].touches(span.start) => {
                    continue;
                }
                places::Home::Memory(span) => Home::Memory(span),
                places::Home::Argument(slot) => Home::Argument(slot),
            };
            let (layout, value) = (number.layout, number.get(stage.core));
            draft.inputs.push(Input { home, layout, role: Role::Number, site, value });
        }
        stage.clear();
        Ok(Kept { draft, flips: Vec::new(), decisions: Vec::new(), spent: 0 })
    }

    pub fn charge(&mut self, kind: Kind, work: u64) {
        self.work += work;
        if let Kind::Changed(Some(index)) = kind {
            self.kept[index].spent += work;
        }
    }

    /// Takes a draft as [`Self::next`] made it, with the original's decisions if the two sides agreed.
    pub fn note_decisions(&mut self, kind: Kind, draft: &Draft, decisions: Option<&[u32]>) {
        match (kind, decisions) {
            (Kind::Probe, _) => self.thresholds.narrow(draft, decisions),
            (Kind::Changed(Some(index)), Some(decisions)) => {
                let parent = &self.kept[index];
                self.thresholds.offer((&parent.draft, &parent.decisions), (draft, decisions));
            }
            _ => {}
        }
    }

    /// Keeps a draft that has just been studied and verified.
    pub fn keep(
        &mut self,
        (draft, decisions): (&Draft, &[u32]),
        has_new_way: bool,
        work: u64,
        random: &mut Random,
    ) {
        let least_spent = self.kept.iter().map(|kept| kept.spent).min().unwrap_or(0);
        let (draft, flips) = (draft.clone(), self.student.flips.clone());
        let kept = Kept { draft, flips, decisions: decisions.into(), spent: least_spent + work };
        if self.kept.len() >= MOST_KEPT || !has_new_way && self.spare.len() >= MOST_SPARE {
            if !self.spare.is_empty() {
                let index = random.pick(&self.spare);
                self.untried.retain(|&(other, _)| other != index);
                self.kept[index] = kept;
            }
            return;
        }
        let index = self.kept.len();
        self.spare.extend((!has_new_way).then_some(index));
        let is_new = |flip: &&Flip| has_new_way || !self.tries.contains_key(&flip.pc);
        // An early comparison decides on more code than a late one, so it is tried first.
        self.untried.extend(kept.flips.iter().rev().filter(is_new).map(|&flip| (index, flip)));
        self.kept.push(kept);
    }
}
