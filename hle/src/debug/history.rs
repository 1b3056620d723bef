//! Reverse execution: the game's past as snapshots, and the way back to any instruction in it.
//!
//! To go back, a [`Replayer`] plays from a snapshot to the present and notes the last place at which
//! the debugger would have stopped. It plays again as far as that, and the game takes its state.
//! A replay never passes a change from outside, since each such change is followed by a snapshot.

use std::collections::VecDeque;

use tracing::subscriber::{NoSubscriber, with_default};
use twinstep_machine::{Machine, PadState, Snapshot};

use super::replayer::{Goal, Pads, Reached, Replayer, STEPPED, Search};
use crate::input::Changes;
use crate::{Error, Game, Result};

const FRAMES_APART: u64 = 30;
const MOST_BYTES: usize = 512 << 20;
/// A step back from further than this after a snapshot takes another, for the steps that will follow.
const FAR: u64 = 64 * STEPPED;

/// A snapshot, and the stretch of the past that can be played from it.
struct Stretch {
    state: Snapshot,
    frame: u64,
    start: u64,
    /// A replay is checked against it.
    end: Mark,
}

/// The past of one game, as far as 512 MB of snapshots reach.
#[derive(Default)]
pub struct History {
    /// Oldest first.
    stretches: VecDeque<Stretch>,
    pads: Pads,
    /// The game's counts of changes from outside and of writes to cards and files, at the last note.
    changes: Changes,
    storage_writes: u64,
    replayer: Option<Replayer>,
}

/// A moment, with the general registers then if they are known.
type Mark = (u64, Option<[u128; 32]>);

fn now(machine: &Machine) -> Mark {
    (machine.ee.core.issued(), Some(machine.ee.core.regs.gpr))
}

impl History {
    /// Call each time before the game runs, and when it has stopped.
    pub fn note(&mut self, game: &mut Game) {
        let (machine, changes) = (game.session.machine(), game.input.changes());
        let (frame, moment) = (machine.frames(), now(machine));
        // A card or a file does not go back, so a replay from before a write would meet other data.
        let has_written = machine.storage_writes() != self.storage_writes;
        let has_jumped = changes.jumps != self.changes.jumps;
        if has_written || has_jumped || Self::obstacle(game).is_some() {
            let storage_writes = machine.storage_writes();
            *self = Self { changes, storage_writes, ..Self::default() };
            // A game that is saving writes in every frame, and a snapshot for each would be wasted.
            if has_written || Self::obstacle(game).is_some() {
                return;
            }
        }
        let pads: [Option<PadState>; 2] = [0, 1].map(|port| game.pad(port));
        let mut is_changed = std::mem::replace(&mut self.changes, changes) != changes;
        if self.pads.last_key_value().is_none_or(|(_, last)| *last != pads) {
            is_changed |= !game.input.is_at_frame(&game.session);
            self.pads.insert(frame, pads);
        }
        if let Some(last) = self.stretches.back_mut().filter(|last| last.end.0 != moment.0) {
            last.end = (moment.0, moment.1.filter(|_| !is_changed));
        }
        let is_due = self.stretches.back().is_none_or(|last| frame >= last.frame + FRAMES_APART);
        if is_changed || is_due || game.session.is_call_running() {
            self.stretches.pop_back_if(|last| last.start == moment.0);
            self.stretches.push_back(Stretch::starting(game.session.machine_mut(), &moment));
            self.trim();
        }
    }

    fn trim(&mut self) {
        let mut total: usize = self.stretches.iter().map(|it| it.state.size()).sum();
        while total > MOST_BYTES {
            total -= self.stretches.pop_front().map_or(total, |oldest| oldest.state.size());
        }
    }

    fn obstacle(game: &Game) -> Option<&'static str> {
        if game.session.has_standing_twins() {
            Some("a twin or a mod runs natively, and a replay has none; use --hle all=off")
        } else if game.input.is_recording() {
            Some("a recording is being made; debug its replay instead")
        } else {
            None
        }
    }

    /// Takes the game back to the last place that `goal` names, or else to the oldest snapshot. What
    /// came after that is forgotten. `gives_up` is asked now and then.
    pub fn go_back(
        &mut self,
        game: &mut Game,
        goal: &Goal,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Reached> {
        if let Some(obstacle) = Self::obstacle(game) {
            return Err(Error::of(format!("the game cannot go back: {obstacle}")));
        }
        self.note(game);
        if self.stretches.is_empty() {
            return Ok(Reached::Start);
        }
        let mut replayer = match self.replayer.take() {
            Some(replayer) => replayer,
            None => {
                Replayer { machine: game.session.machine_mut().understudy().map_err(Error::of)? }
            }
        };
        let mut search = Search { goal, from: game.position(), found: None };
        // The copy would repeat every warning of the run.
        let reached = with_default(NoSubscriber::new(), || {
            let Some((moment, reached)) = self.search(&mut replayer, &mut search, gives_up)? else {
                return Ok(Reached::Interrupted);
            };
            if moment < search.from.instructions {
                self.play_to(&mut replayer, moment)?;
                game.take_past(replayer.machine.snapshot())?;
                self.forget_after(game);
            }
            Ok(reached)
        });
        self.replayer = Some(replayer);
        reached
    }

    fn forget_after(&mut self, game: &Game) {
        let machine = game.session.machine();
        self.changes = game.input.changes();
        self.stretches.retain(|stretch| stretch.start <= now(machine).0);
        self.stretches.back_mut().into_iter().for_each(|last| last.end = now(machine));
        self.pads.split_off(&(machine.frames() + 1));
    }

    /// The index of the last stretch that starts at or before `moment`.
    fn stretch_at(&self, moment: u64) -> usize {
        self.stretches.partition_point(|stretch| stretch.start <= moment).saturating_sub(1)
    }

    fn play_to(&self, replayer: &mut Replayer, moment: u64) -> Result<()> {
        let stretch = &self.stretches[self.stretch_at(moment)];
        for stepped in [STEPPED, FAR, u64::MAX] {
            replayer.machine.restore(&stretch.state).map_err(Error::of)?;
            replayer.run_to(moment, stepped, &self.pads, None);
            if replayer.moment() == moment {
                return Ok(());
            }
        }
        Err(strayed())
    }

    /// Searches ever earlier parts of the past. `None` if the caller has given up.
    fn search(
        &mut self,
        replayer: &mut Replayer,
        search: &mut Search,
        gives_up: &dyn Fn() -> bool,
    ) -> Result<Option<(u64, Reached)>> {
        let (mut end, is_step) = (search.from.instructions, search.goal.step);
        let is_aimless = search.goal.breakpoints.is_empty() && search.goal.watchpoints.is_empty();
        // Stepping is slow, and the instruction before is nearly always close by.
        let mut length = if is_step { STEPPED } else { u64::MAX };
        while end > self.stretches[0].start && (is_step || !is_aimless) {
            if gives_up() {
                return Ok(None);
            }
            let index = self.stretch_at(end - 1);
            let Stretch { start: first, end: last, .. } = self.stretches[index];
            let start = end.saturating_sub(length).max(first);
            if length == STEPPED && start - first > FAR {
                self.play_to(replayer, start - FAR / 4)?;
                self.stretches[index].end = now(&replayer.machine);
                self.stretches.insert(index + 1, Stretch::starting(&mut replayer.machine, &last));
            }
            self.play_to(replayer, start)?;
            replayer.run_to(
                end,
                if is_step { u64::MAX } else { STEPPED },
                &self.pads,
                Some(search),
            );
            let (reached, registers) = now(&replayer.machine);
            if reached < end || reached == last.0 && last.1.is_some() && registers != last.1 {
                return Err(strayed());
            }
            if search.found.is_some() {
                return Ok(search.found);
            }
            (end, length) = (start, length.saturating_mul(8));
        }
        Ok(Some((self.stretches[0].start, Reached::Start)))
    }
}

fn strayed() -> Error {
    Error::of(
        "the game cannot go back: a replay of its past has gone another way, as after a change to \
         a file of `host:` or to the IOP",
    )
}

impl Stretch {
    fn starting(machine: &mut Machine, end: &Mark) -> Self {
        let mut state = machine.snapshot();
        state.pack();
        Self { state, frame: machine.frames(), start: now(machine).0, end: *end }
    }
}
