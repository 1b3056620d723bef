//! Comparing a call with no machine: the original runs detached too, and its crossings are answered
//! from a record, or made up.

use twinstep_ee::{Access, Core, DetachedExit, Exception, Observer, Place, Port, Registers};
use twinstep_pack::__private::{ARENA, Random, Shape};
use twinstep_pack::Value;
use twinstep_pack::ported::__NEVER_REACHED;

use super::thresholds::Decisions;
use crate::abi::{self, Frame, RA, Results, V0};
use crate::against::calls::{Arrival, ORIGINAL, scrub_stack};
use crate::check::crossing::Crossing;
use crate::check::recording::Crossed;
use crate::check::{Check, Outcome};
use crate::memory::{Journal, Span};
use crate::stop::Stop;
use crate::twin::stubs::Stubs;

/// What a crossing takes from the budget, so that a loop around one ends.
pub const CROSSING_COST: u64 = 200;
/// Where the pointers lead that callees which are not run give back.
const RETURNED_OBJECTS: u32 = ARENA.end - 0x4000;

pub struct Apart {
    pub check: Check,
    /// Holds the case's setting up, and then what the original overwrites.
    pub journal: Journal,
    pub stubs: Stubs,
    pub recorded: Vec<Crossed>,
    /// For the answers that are not recorded.
    pub seed: u64,
    /// Whether the case may be no call that the game could make. A difference then counts only if
    /// the original does not go on to fault.
    pub is_made_up: bool,
    /// How much of their budgets the two sides spent in the last comparison.
    pub work: u64,
    pub original_work: u64,
    /// The original is stopped after this many instructions, if that is less than the budget.
    pub most_instructions: u64,
    /// The original's, since they were last cleared.
    pub decisions: Decisions,
}

/// The answers of one comparison.
pub struct Answers<'a> {
    recorded: &'a [Crossed],
    random: Random,
}

impl Apart {
    pub fn new(check: Check) -> Self {
        let (journal, stubs, recorded, decisions) = Default::default();
        Self {
            check,
            journal,
            stubs,
            recorded,
            seed: 0,
            is_made_up: false,
            work: 0,
            original_work: 0,
            most_instructions: u64::MAX,
            decisions,
        }
    }

    /// Compares the call that is about to start, and leaves `core` as it found it.
    pub fn compare(&mut self, core: &mut Core) -> Outcome {
        self.compare_and(core, false)
    }

    /// The same, but if the two agree, what the call does to memory and to VU0 stays.
    pub fn advance(&mut self, core: &mut Core) -> Outcome {
        self.compare_and(core, true)
    }

    fn compare_and(&mut self, core: &mut Core, keeps: bool) -> Outcome {
        let mark = self.journal.mark();
        self.stubs.restart();
        self.check.side.stubs.clone_from(&self.stubs);
        self.check.begin(core, true);
        self.check.side.calls.iter_mut().for_each(|calls| calls.begin());
        let granted = self.check.side.budget.min(self.most_instructions);
        let mut budget = granted;
        let mut different = None;
        let ended = self.run_original(core, &mut budget, &mut different);
        let is_unset = self.check.side.calls.as_ref().is_some_and(|calls| calls.has_unset_local);
        let outcome = match (ended, different) {
            _ if is_unset => Outcome::original(Stop::UnsetLocal),
            (Err(stop @ Stop::Exception { .. }), _) | (Err(stop), None) => Outcome::original(stop),
            (_, Some(outcome)) | (Ok(outcome), None) => outcome,
        };
        self.original_work = granted - budget;
        self.work = self.original_work + self.check.side.spent();
        core.restore_cpu(self.check.first_cpu());
        if keeps && outcome == Outcome::Same {
            self.stubs.advance_scripts();
        } else {
            self.journal.undo(core, mark);
            self.check.side.vu0.first().inspect(|first| core.restore_vu0(first));
        }
        outcome
    }

    /// `different` gets a difference that the original has been run past.
    fn run_original(
        &mut self,
        core: &mut Core,
        budget: &mut u64,
        different: &mut Option<Outcome>,
    ) -> Result<Outcome, Stop> {
        let Self { check, journal, stubs, is_made_up, decisions, .. } = self;
        let mut ends_run = |check: &mut Check, core: &Core, outcome: Option<Outcome>| {
            if let Some(Outcome::Different(differences)) = &outcome
                && *is_made_up
                && differences.iter().any(|it| it.twin.contains(__NEVER_REACHED))
            {
                return Some(Outcome::original(Stop::Halts));
            }
            let has_returned = Frame::here(&core.regs) == check.returns_to();
            if matches!(outcome, Some(Outcome::Different(_))) && *is_made_up && !has_returned {
                (check.is_decided, *different) = (true, outcome);
                return None;
            }
            outcome
        };
        let mut answers = Answers::new(&self.recorded, self.seed);
        let mut read = None;
        loop {
            let exit = core.run_detached(
                budget,
                read.take(),
                &mut Watcher { check, journal, stubs, decisions },
            );
            let (pc, mut has_jumped) = (core.regs.pc, true);
            *budget = budget.saturating_sub(if exit == DetachedExit::Stopped {
                0
            } else {
                CROSSING_COST
            });
            match exit {
                DetachedExit::Stopped => {}
                DetachedExit::Outside(access) => {
                    let recorded = answers.take(check, Crossing::Outside(access));
                    let value = answers.read(access, recorded);
                    let outcome = check.outside(core, access, value);
                    if let Some(outcome) = ends_run(check, core, outcome) {
                        return Ok(outcome);
                    }
                    recorded.inspect(|recorded| recorded.load(core, journal));
                    read = Some(value);
                    continue;
                }
                DetachedExit::Exception { cause: Exception::Syscall, .. }
                    if !core.in_delay_slot() =>
                {
                    let recorded = answers.take(check, Crossing::system_call(core));
                    let back = Frame { pc: pc.wrapping_add(4), ..Frame::here(&core.regs) };
                    let outcome = check.system_call(core, back);
                    if let Some(outcome) = ends_run(check, core, outcome) {
                        return Ok(outcome);
                    }
                    let results = recorded
                        .and_then(|it| it.results)
                        .unwrap_or_else(|| answers.made_up_results(core));
                    abi::set_results(&mut core.regs, results);
                    recorded.inspect(|recorded| recorded.load(core, journal));
                    (core.regs.pc, has_jumped) = (back.pc, false);
                }
                DetachedExit::Exception { cause, address } => {
                    return Err(Stop::Exception { pc, cause, address });
                }
                DetachedExit::Privileged => return Err(Stop::Privileged { pc }),
                DetachedExit::Budget => return Err(Stop::Budget { pc }),
            }

            // Each answer to a call leads to another arrival.
            loop {
                if has_jumped && check.is_calling(core) {
                    let recorded = answers.take(check, Crossing::Call(core.regs.pc));
                    let outcome = check.arrive(core, true, true);
                    if let Some(outcome) = ends_run(check, core, outcome) {
                        return Ok(outcome);
                    }
                    if never_returns(check, core.regs.pc) {
                        return Ok(Outcome::Same);
                    }
                    *budget = budget.checked_sub(CROSSING_COST).ok_or(Stop::Budget { pc })?;
                    let results = recorded.and_then(|it| it.results);
                    let results = results.unwrap_or_else(|| answers.made_up_return(check));
                    abi::set_results(&mut core.regs, results);
                    recorded.inspect(|recorded| recorded.load(core, journal));
                    stubs.answer(core, |core, span, bytes| {
                        journal.open(core, span).copy_from_slice(bytes);
                    })?;
                    // A stub that a study has made knows nothing of the result's type.
                    if let Some((callee, _)) = check.side.callee.filter(|_| recorded.is_none()) {
                        match callee.result.size {
                            1 | 2 => core.regs.set(V0, callee.result.extend(core.regs.get(V0))),
                            8.. if *is_made_up => abi::set_results(&mut core.regs, results),
                            _ => {}
                        }
                    }
                    (core.regs.pc, has_jumped) = (abi::address_in(&core.regs, RA), false);
                    continue;
                }
                let watched = check.side.watched.iter().position(|it| it.address == core.regs.pc);
                let next = watched.and_then(|index| answers.peek(check, Crossing::Declared(index)));
                let (results, crossings) = (next.and_then(|it| it.results), check.crossings);
                let outcome = check.arrive(core, has_jumped, results.is_some());
                if let Some(outcome) = ends_run(check, core, outcome) {
                    return Ok(outcome);
                }
                *budget = budget.checked_sub(1).ok_or(Stop::Budget { pc })?;
                let is_shared = check.away().is_some();
                if let Some(next) = next.filter(|_| check.crossings != crossings) {
                    answers.recorded = &answers.recorded[1..];
                    // A call that is followed here, and was not then, does its own work.
                    if is_shared == results.is_some() {
                        next.load(core, journal);
                    }
                }
                let arrival = if has_jumped {
                    note_call(check, core, journal, stubs)
                } else {
                    Arrival::Other
                };
                let before = (core.regs.gpr[V0], core.regs.fpr[0]);
                if arrival == Arrival::Final {
                    core.regs = Registers { pc: check.returns_to().pc, ..*check.entry() };
                } else if let (true, Some(results)) = (is_shared, results) {
                    abi::set_results(&mut core.regs, results);
                    core.regs.pc = abi::address_in(&core.regs, RA);
                } else if !stubs.answer(core, |core, span, bytes| {
                    check.wrote(span, span.bytes(core), bytes);
                    journal.open(core, span).copy_from_slice(bytes);
                })? {
                    break;
                }
                if let (Arrival::Call(callee), Some(calls)) = (arrival, &check.side.calls) {
                    calls.keep_registers(callee, before, &mut core.regs);
                }
                has_jumped = true;
            }
        }
    }
}

/// Whether a call of `address` is the last thing that the function does, so that two sides which agree
/// on it have agreed on everything.
fn never_returns(check: &Check, address: u32) -> bool {
    let analysis = check.side.links.image.analysis();
    let place = |overlay| twinstep_analysis::Place { overlay, address };
    [check.hook.located.overlay, None]
        .into_iter()
        .any(|overlay| analysis.never_returns(place(overlay)))
}

/// For a twin that is guest code, takes the end of one of the original's jumps.
#[inline]
fn note_call(check: &mut Check, core: &mut Core, journal: &mut Journal, stubs: &Stubs) -> Arrival {
    let stack = check.side.stack;
    let Some(calls) = &mut check.side.calls else { return Arrival::Other };
    let arrival = calls.arrive(ORIGINAL, core, stack.entry, stubs.covers(core.regs.pc));
    scrub_stack(core, &stack, |core, span, bytes| {
        check.wrote(span, span.bytes(core), bytes);
        journal.open(core, span).copy_from_slice(bytes);
    });
    arrival
}

impl<'a> Answers<'a> {
    /// Those that are not `recorded` are made up.
    pub fn new(recorded: &'a [Crossed], seed: u64) -> Self {
        Self { recorded, random: Random::for_case(seed, 0) }
    }

    /// What an access reads.
    pub fn read(&mut self, access: Access, recorded: Option<&Crossed>) -> u128 {
        let value = recorded.map_or_else(|| self.made_up_read(), Crossed::read);
        let bits = match access.port {
            Port::Device { bytes, .. } => 8 * bytes,
            Port::DmaCondition => 1,
            _ => 32,
        };
        if access.written.is_some() { 0 } else { value & u128::MAX >> (128 - bits) }
    }

    fn peek(&self, check: &Check, crossing: Crossing) -> Option<&'a Crossed> {
        self.recorded.first().filter(|next| next.what == crossing.describe(&check.side.watched))
    }

    pub fn take(&mut self, check: &Check, crossing: Crossing) -> Option<&'a Crossed> {
        self.peek(check, crossing).and_then(|_| self.recorded.split_off_first())
    }

    /// Often no bits or all, so that a loop that waits for either soon ends.
    fn made_up_read(&mut self) -> u128 {
        let bits = u128::from(self.random.bits());
        self.random.pick(&[0, 0, u128::MAX, bits << 64 | bits])
    }

    /// What a callee that is not run gives back, by the type that the twin expects of it.
    fn made_up_return(&mut self, check: &Check) -> Results {
        let layout = check.side.callee.map_or(i32::LAYOUT, |(callee, _)| callee.result);
        let small = self.random.pick(&[0, 0, 1, 1, 2, 7, u64::MAX]);
        let value = match layout.shape {
            Shape::Pointer(_) if small == 0 => 0,
            Shape::Pointer(_) => u64::from(RETURNED_OBJECTS + 0x100 * self.random.below(16) as u32),
            Shape::Float | Shape::Double => self.random.number(layout),
            _ if self.random.below(4) == 0 => self.random.number(layout),
            _ => layout.extend(small),
        };
        let value = if layout.size == 4 { value as i32 as u64 } else { value };
        [value, 0, value, 0]
    }

    /// An id, a count or an error.
    pub fn made_up_results(&mut self, core: &Core) -> Results {
        let mut results = abi::results(core);
        results[0] = self.random.pick(&[0, 1, 1, 2, 7, u64::MAX]);
        results
    }
}

struct Watcher<'a> {
    check: &'a mut Check,
    journal: &'a mut Journal,
    stubs: &'a Stubs,
    decisions: &'a mut Decisions,
}

impl Observer for Watcher<'_> {
    #[inline(always)]
    fn load(&mut self, core: &Core, place: Place, bytes: u32) {
        self.check.load(core, place, bytes);
        if let (Some(calls), Some(span)) = (&mut self.check.side.calls, Span::at(place, bytes)) {
            calls.access(span, false);
        }
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, value: u128) {
        self.check.store(core, place, bytes, value);
        if let Some(span) = Span::at(place, bytes) {
            self.journal.note(core, span);
            self.check.side.calls.iter_mut().for_each(|calls| calls.access(span, true));
        }
    }

    #[inline]
    fn vu0(&mut self, core: &mut Core) {
        self.check.vu0(core);
    }

    #[inline]
    fn condition(&mut self, pc: u32, holds: bool) {
        self.check.condition(pc, holds);
        self.comparison(pc, holds);
    }

    #[inline]
    fn comparison(&mut self, pc: u32, holds: bool) {
        if !self.check.side.calls.as_ref().is_some_and(|calls| calls.is_in_shared_callee()) {
            self.decisions.note(pc, holds);
        }
    }

    #[inline]
    fn stops(&mut self, core: &Core) -> bool {
        self.check.stops(core)
            || self.stubs.covers(core.regs.pc)
            || self.check.side.calls.as_ref().is_some_and(|calls| calls.stops(core.regs.pc))
    }
}
