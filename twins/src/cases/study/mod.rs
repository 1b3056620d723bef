//! Studying a draft: running the original on it until it has been repaired into a call that returns.

mod callees;
mod inputs;
mod repairs;
mod solving;
mod taint;
mod walk;

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_pack::__private::Random;

use self::inputs::Touched;
use self::walk::{Ending, Walk};
use super::draft::{Draft, Flip, Role};
use super::lessons::Lessons;
use super::stage::Stage;
use crate::Result;
use crate::stop::Stop;

const MOST_REPAIRS: u32 = 200;
/// How often an input gets another value because the original has stopped soon after testing it.
const MOST_GUESSES: u32 = 4;
/// What it costs to start a walk, in instructions.
const STARTING_COST: u64 = 200;

/// What a word that has no input yet is to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewWords {
    Rolled,
    /// What it holds now, so that the case stays the one that has just been compared.
    Kept,
}

pub struct Student {
    pub lessons: Lessons,
    /// Whether the original needs more than the hook's declaration gives it.
    pub has_found_more: bool,
    /// Instructions that all studies have run.
    pub cost: u64,
    /// From the last study.
    pub flips: Vec<Flip>,
    /// The followed callees of a rebuilt function that have done something in it, by their indices.
    pub acted: FxHashSet<usize>,
    /// The inputs that the original has compared in it.
    tested: FxHashSet<usize>,
    touched: Touched,
    /// Words that the original has written, and which are therefore variables.
    written: FxHashSet<u32>,
    /// The addresses that an index may reach from each array's address.
    extents: FxHashMap<u32, Option<std::ops::Range<u32>>>,
}

impl Student {
    pub fn new(lessons: Lessons) -> Self {
        let (flips, acted, tested, touched, written, extents) = Default::default();
        Self {
            lessons,
            has_found_more: false,
            cost: 0,
            flips,
            acted,
            tested,
            touched,
            written,
            extents,
        }
    }

    /// Returns why the draft could not be made into a call that returns, if it could not.
    pub fn study(
        &mut self,
        stage: &mut Stage<'_>,
        draft: &mut Draft,
        new_words: NewWords,
        random: &mut Random,
    ) -> Result<Option<Stop>> {
        let (mut guesses, first_cost) = (0, self.cost);
        for _ in 0..MOST_REPAIRS {
            self.flips.clear();
            self.acted.clear();
            self.tested.clear();
            let (mut ending, last_tested, chain) =
                self.walk(stage, draft, new_words, random, false)?;
            // A twin that is guest code has comparisons and inputs of its own. If it fails, it is wrong.
            if matches!(ending, Ending::Returned) && stage.hook.rebuilt.is_some() {
                let twins = self.walk(stage, draft, new_words, random, true)?.0;
                ending = if matches!(twins, Ending::Repaired) { twins } else { ending };
            }
            if let (Ending::Stopped(stop), Some(calls)) = (&ending, stage.calls())
                && (guesses > 0 || last_tested.is_none() || matches!(stop, Stop::Budget { .. }))
                && let Some(blamed) =
                    calls.callees.blame(&chain).filter(|it| !draft.stubbed.contains(it))
            {
                draft.stubbed.push(blamed);
                guesses = 0;
                continue;
            }
            let is_worth_more = self.cost - first_cost < 2 * stage.apart.check.side.budget;
            match (ending, last_tested) {
                (Ending::Returned, _) => return Ok(None),
                (Ending::Repaired, _) if is_worth_more => self.has_found_more = true,
                (Ending::Repaired, _) => break,
                (Ending::Stopped(stop), Some(index))
                    if guesses < MOST_GUESSES
                        && is_worth_more
                        && !stage.is_shaped()
                        && !matches!(stop, Stop::Budget { .. })
                        && draft.inputs[index].role != Role::Fixed =>
                {
                    self.lessons.roll(draft, index, random);
                    guesses += 1;
                }
                (Ending::Stopped(stop), _) => return Ok(Some(stop)),
            }
        }
        Ok(Some(Stop::Unsuited))
    }

    /// Returns also the input that was tested last, and the functions that the walk has ended in.
    fn walk(
        &mut self,
        stage: &mut Stage<'_>,
        draft: &mut Draft,
        new_words: NewWords,
        random: &mut Random,
        is_twin: bool,
    ) -> Result<(Ending, Option<usize>, Vec<u32>)> {
        stage.place(draft)?;
        let mut walk = Walk::new(self, stage, draft, new_words, random);
        if is_twin {
            walk.enter_twin();
        }
        let ended =
            (walk.run(), walk.last_tested, walk.chain.iter().map(|it| it.function).collect());
        let steps = walk.steps;
        self.cost += steps + STARTING_COST + draft.inputs.len() as u64;
        stage.clear();
        Ok(ended)
    }
}
