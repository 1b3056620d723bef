//! Running guest code apart from the machine, one instruction at a time.

use twinstep_ee::{Core, DetachedExit, Observer, Place};

use crate::memory::{Journal, Span};

/// What one instruction has done.
pub struct Step {
    /// `Stopped` if it has ended a jump, and `Budget` if the next one simply follows.
    pub exit: DetachedExit,
    pub loaded: Option<Span>,
    pub stored: Option<Span>,
    /// For a branch or a conditional move, whether its condition held.
    pub condition: Option<bool>,
}

struct Watcher<'a> {
    word: u32,
    journal: &'a mut Journal,
    step: Step,
}

/// Runs the instruction at pc, which is `word` if no memory is mapped there. `answer` is for an
/// access that has been refused.
pub fn step(core: &mut Core, word: u32, answer: Option<u128>, journal: &mut Journal) -> Step {
    let step = Step { exit: DetachedExit::Budget, loaded: None, stored: None, condition: None };
    let mut watcher = Watcher { word, journal, step };
    watcher.step.exit = core.run_detached(&mut 1, answer, &mut watcher);
    watcher.step
}

impl Observer for Watcher<'_> {
    #[inline]
    fn load(&mut self, _: &Core, place: Place, bytes: u32) {
        self.step.loaded = Span::at(place, bytes);
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, _: u128) {
        self.step.stored = Span::at(place, bytes).inspect(|&span| self.journal.note(core, span));
    }

    fn vu0(&mut self, _: &mut Core) {}

    #[inline]
    fn condition(&mut self, _: u32, holds: bool) {
        self.step.condition = Some(holds);
    }

    #[inline]
    fn instruction_at(&mut self, _: u32) -> Option<u32> {
        Some(self.word)
    }

    #[inline]
    fn stops(&mut self, _: &Core) -> bool {
        true
    }
}
