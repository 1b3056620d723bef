//! One run of a study.

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{DetachedExit, Exception, Registers};
use twinstep_pack::__private::Random;
use twinstep_pack::F32;

use super::callees::Entered;
use super::solving::solve;
use super::taint::{Side, Taint, Taints, Test};
use super::{NewWords, Student};
use crate::abi::{self, Frame, RA};
use crate::against::running::Runner;
use crate::cases::apart::{Answers, CROSSING_COST};
use crate::cases::draft::{Base, Draft, Flip, Role};
use crate::cases::ground::looks_like_pointer;
use crate::cases::lessons::Use;
use crate::cases::stage::Stage;
use crate::check::crossing::Crossing;
use crate::check::places::Places;
use crate::memory::read_number;
use crate::program::operands;
use crate::stop::Stop;
use crate::twin::step::step;

/// A comparison yields flips in this many of its visits.
const SOLVED_VISITS: u32 = 4;
const MOST_FLIPS: usize = 2048;
/// A loop that an input controls is cut short after this many rounds.
const MOST_ROUNDS: u32 = 400;
const USUAL_COUNT: u64 = 24;
/// How often an instruction may wait for VU0's microprogram in vain.
const MOST_WAITS: u32 = 8;

pub enum Ending {
    Returned,
    /// An input has been changed, so the call has to start again.
    Repaired,
    Stopped(Stop),
}

/// What one comparing instruction has seen.
#[derive(Default)]
struct Visits {
    count: u32,
    solved: u32,
    input: usize,
    /// From its one side to the other, and how that last changed.
    gap: f64,
    change: f64,
    /// For how many visits in a row the same input's gap has changed in the same direction.
    rounds: u32,
    /// The value with which the input would have ended such a loop early.
    early_end: Option<u64>,
}

pub struct Walk<'w, 'a> {
    pub steps: u64,
    /// The input that a comparison has looked at last.
    pub last_tested: Option<usize>,
    pub(super) student: &'w mut Student,
    pub(super) stage: &'w mut Stage<'a>,
    pub(super) draft: &'w mut Draft,
    pub(super) new_words: NewWords,
    pub(super) random: &'w mut Random,
    pub(super) taints: Taints,
    pub(super) declared: Places,
    pub(super) entry: Registers,
    /// There while a twin that is guest code runs.
    pub(super) runner: Option<Runner<'a>>,
    /// The game's functions that are running, for a hook with such a twin.
    pub(super) chain: Vec<Entered>,
    /// How often each stub has answered.
    pub(super) turns: FxHashMap<u32, u32>,
    pub(super) answers: Answers<'a>,
    visits: FxHashMap<u32, Visits>,
    prefers_second: bool,
    /// For finding a loop that changes nothing: the registers at an earlier jump, since which nothing
    /// has been stored or answered, and the step at which to look anew.
    idle: (Option<Box<Registers>>, u64),
}

impl<'w, 'a> Walk<'w, 'a> {
    /// The draft is in place.
    pub fn new(
        student: &'w mut Student,
        stage: &'w mut Stage<'a>,
        draft: &'w mut Draft,
        new_words: NewWords,
        random: &'w mut Random,
    ) -> Self {
        stage.apart.stubs.restart();
        let recorded = match draft.base {
            Base::Recorded(index) => &stage.recorded[index].crossings[..],
            Base::Made(_) => &[],
        };
        let mut walk = Self {
            answers: Answers::new(recorded, draft.answers),
            steps: 0,
            last_tested: None,
            declared: Places::of(stage.core, stage.image.abi, stage.hook),
            entry: stage.core.regs,
            prefers_second: random.below(2) == 0,
            student,
            stage,
            draft,
            new_words,
            random,
            taints: Taints::default(),
            runner: None,
            chain: Vec::new(),
            turns: FxHashMap::default(),
            visits: FxHashMap::default(),
            idle: (None, 1024),
        };
        walk.take_inputs();
        walk.entry = walk.stage.core.regs;
        walk
    }

    pub fn run(&mut self) -> Ending {
        if let Some(calls) = self.stage.calls().filter(|_| self.runner.is_none()) {
            calls.products.forget_original();
        }

        let (mut answer, mut waits) = (None, 0);
        loop {
            let pc = self.stage.core.regs.pc;
            let own = self.runner.as_mut().and_then(|runner| runner.fetch(pc)).map(|own| own.0);
            let in_memory = || read_number(self.stage.core, pc, 4).filter(|_| pc.is_multiple_of(4));
            let Some(word) = own.or_else(|| Some(in_memory()? as u32)) else {
                let (cause, address) = (Exception::AddressLoad, pc);
                return Ending::Stopped(Stop::Exception { pc, cause, address });
            };
            self.steps += 1;
            if self.steps > self.stage.apart.check.side.budget || waits > MOST_WAITS {
                return Ending::Stopped(Stop::Budget { pc });
            }
            let i = Instruction::decode(word);
            let runner = self.runner.as_mut().filter(|_| own.is_some());
            let prepared = runner.map(|runner| runner.prepare(self.stage.core, i));
            if let Err(ending) = self.look_at(i) {
                return ending;
            }
            let Stage { core, apart, .. } = &mut *self.stage;
            let done = step(core, word, answer.take(), &mut apart.journal);
            if let (Some(runner), Some(prepared)) = (&mut self.runner, prepared) {
                runner.finish(core, i, &prepared, done.exit);
            }
            if done.stored.is_some() {
                self.idle.0 = None;
            }
            let is_crossing = !matches!(done.exit, DetachedExit::Budget | DetachedExit::Stopped);
            if !self.chain.is_empty() && (is_crossing || done.stored.is_some()) {
                self.note_act(done.stored);
            }
            let Stage { core, apart, .. } = &mut *self.stage;
            match done.exit {
                DetachedExit::Budget => waits += u32::from(core.regs.pc == pc),
                DetachedExit::Stopped => {
                    if let Err(ending) = self.arrive() {
                        return ending;
                    }
                }
                DetachedExit::Outside(access) => {
                    let recorded = self.answers.take(&apart.check, Crossing::Outside(access));
                    answer = Some(self.answers.read(access, recorded));
                    recorded.inspect(|recorded| recorded.load(core, &mut apart.journal));
                    (self.steps, self.idle.0) = (self.steps + CROSSING_COST, None);
                }
                DetachedExit::Exception { cause: Exception::Syscall, .. }
                    if !core.in_delay_slot() =>
                {
                    let recorded = self.answers.take(&apart.check, Crossing::system_call(core));
                    let results = recorded
                        .and_then(|it| it.results)
                        .unwrap_or_else(|| self.answers.made_up_results(core));
                    recorded.inspect(|recorded| recorded.load(core, &mut apart.journal));
                    abi::set_results(&mut core.regs, results);
                    core.regs.pc = pc.wrapping_add(4);
                    self.taints.set(abi::V0, Taint::default());
                    (self.steps, self.idle.0) = (self.steps + CROSSING_COST, None);
                }
                DetachedExit::Exception { cause, address } => {
                    return Ending::Stopped(Stop::Exception { pc, cause, address });
                }
                DetachedExit::Privileged => return Ending::Stopped(Stop::Privileged { pc }),
            }
        }
    }

    /// A twin gets the case that its original has taken.
    pub(super) fn may_repair(&self) -> bool {
        !self.stage.is_shaped() && self.runner.is_none()
    }

    /// Takes an instruction that is about to run.
    fn look_at(&mut self, i: Instruction) -> Result<(), Ending> {
        self.stage.changed_vu0 |= i.coprocessor() == Some(2);
        if let Some(transfer) = operands::transfer(i) {
            return self.access(i, transfer);
        }
        if let (Op::MulS, None, Some(calls)) =
            (i.op, &self.runner, &mut self.stage.apart.check.side.calls)
        {
            calls.products.note(i, &self.stage.core.regs);
        }
        match i.op {
            Op::Jalr | Op::Jr if i.rs() != RA => self.check_jump(i)?,
            Op::Addu if self.may_repair() => self.check_sum(i)?,
            Op::CvtSW => self.note_operand(self.taints.fpr[i.fs()], Use::Integer),
            Op::MovS | Op::Mfc1 => {}
            _ if i.coprocessor() == Some(1) => {
                let floats = operands::read(i) >> operands::FIRST_FPR;
                for number in
                    [i.fs(), i.ft()].into_iter().filter(|number| floats >> number & 1 != 0)
                {
                    self.note_operand(self.taints.fpr[number], Use::Float);
                }
            }
            _ => {}
        }
        if let Some((test, left, right)) = self.taints.comparison(i, &self.stage.core.regs) {
            self.compare(test, left, right)?;
        }
        let inputs = &self.draft.inputs;
        let is_pointer = |taint: Taint| {
            taint.input().is_some_and(|index| matches!(inputs[index].role, Role::Pointer(_)))
        };
        self.taints.follow(i, &self.stage.core.regs, is_pointer, self.prefers_second);
        Ok(())
    }

    /// Takes the end of a jump.
    fn arrive(&mut self) -> Result<(), Ending> {
        let mut has_jumped = !self.answer_any_call();
        loop {
            let callee = self.follow_calls(std::mem::take(&mut has_jumped))?;
            let Stage { core, apart, .. } = &mut *self.stage;
            let (function, before) = (core.regs.pc, (core.regs.gpr[abi::V0], core.regs.fpr[0]));
            if Frame::here(&core.regs) == Frame::of_caller(&self.entry) {
                return Err(Ending::Returned);
            }
            let (journal, mut outputs) = (&mut apart.journal, Vec::new());
            let is_stub = apart.stubs.answer(core, |core, span, bytes| {
                journal.open(core, span).copy_from_slice(bytes);
                outputs.push(span);
            });
            if !is_stub.map_err(Ending::Stopped)? {
                break;
            }
            for span in outputs {
                self.student.touched.overwrite(span);
            }
            self.take_result(function, callee, before);
            self.idle.0 = None;
            self.steps += 1;
            if self.steps > self.stage.apart.check.side.budget {
                return Err(Ending::Stopped(Stop::Budget { pc: self.stage.core.regs.pc }));
            }
        }
        let regs = &self.stage.core.regs;
        if self.idle.0.as_ref().is_some_and(|old| old.pc == regs.pc && **old == *regs) {
            return Err(Ending::Stopped(Stop::Waits { pc: regs.pc }));
        }
        if self.steps > self.idle.1 {
            self.idle = (Some(Box::new(*regs)), self.steps + 1024);
        }
        Ok(())
    }

    fn compare(&mut self, test: Test, left: Side, right: Side) -> Result<(), Ending> {
        let is_pointer = |side: &Side| {
            side.taint.input().is_some_and(|index| self.draft.inputs[index].role != Role::Number)
        };
        // A loop is best ended by a number, and not by a pointer.
        let is_swapped = left.taint.source == 0 || is_pointer(&left) && right.taint.source != 0;
        let (own, other) = if is_swapped { (right, left) } else { (left, right) };
        let Some(index) = own.taint.input() else { return Ok(()) };
        self.last_tested = Some(index);
        if self.runner.is_none() && self.stage.hook.rebuilt.is_some() {
            self.student.tested.insert(index);
        }

        let pc = self.stage.core.regs.pc;
        let visits = self.visits.entry(pc).or_default();
        let float = |side: Side| F32::from_bits(side.value as u32).to_f64();
        let gap = match test {
            Test::Float => float(other) - float(own),
            _ => other.value.wrapping_sub(own.value) as i64 as f64,
        };
        let (change, is_same_input) = (gap - visits.gap, visits.input == index && visits.count > 0);
        let is_round = is_same_input && test != Test::Bits && change * visits.change > 0.0;
        visits.rounds = if is_round { visits.rounds + 1 } else { 0 };
        (visits.input, visits.gap, visits.change) = (index, gap, change);
        visits.count += 1;
        let is_solved = visits.solved < SOLVED_VISITS || !is_same_input && visits.count < 64;
        visits.solved += u32::from(is_solved);

        let rounds = visits.rounds;
        if rounds <= 8 && (rounds == 0 || self.random.below(u64::from(rounds) + 1) == 0) {
            let early_end = (visits.count < 4096).then(|| self.solve(test, own, other.value));
            self.visits.entry(pc).or_default().early_end =
                early_end.and_then(|it| it.first().copied());
        }
        if rounds == MOST_ROUNDS && self.may_repair() {
            self.cut_loop_short(index, self.visits[&pc].early_end)?;
            // A pointer runs up to an end, which is another pointer plus a count.
            let counts = [own, other].map(|side| side.taint.other_input());
            let is_long = |&count: &usize| self.magnitude(count) > u64::from(MOST_ROUNDS) / 2;
            if let Some(count) = counts.into_iter().flatten().find(is_long) {
                return Err(self.narrow(Taint::of(count)));
            }
        }
        if is_solved {
            self.add_flips(test, own, other);
            self.add_flips(test, other, own);
        }
        Ok(())
    }

    fn solve(&self, test: Test, own: Side, goal: u64) -> Vec<u64> {
        let Some(input) = own.taint.input().map(|index| &self.draft.inputs[index]) else {
            return Vec::new();
        };
        let values = solve(test, own, goal, input.value, self.student.lessons.is_float(input));
        values.into_iter().map(|value| input.layout.extend(value)).collect()
    }

    /// An input that is small already is not what makes its loop long.
    fn cut_loop_short(&mut self, index: usize, early_end: Option<u64>) -> Result<(), Ending> {
        let (magnitude, input) = (self.magnitude(index), &mut self.draft.inputs[index]);
        let is_count = magnitude > u64::from(MOST_ROUNDS) / 2 || input.value as i64 <= 0;
        let Some(value) = early_end.filter(|_| is_count && input.role == Role::Number) else {
            return Ok(());
        };
        if std::mem::replace(&mut input.value, value) == value {
            return Ok(());
        }
        if self.magnitude(index) <= USUAL_COUNT {
            let limit = &mut self.student.lessons[self.draft.inputs[index].site].limit;
            *limit = Some(limit.unwrap_or(USUAL_COUNT).min(USUAL_COUNT));
        }
        Err(Ending::Repaired)
    }

    fn add_flips(&mut self, test: Test, own: Side, other: Side) {
        let Some(index) = own.taint.input() else { return };
        let (input, pc) = (self.draft.inputs[index], self.stage.core.regs.pc);
        let mut values = self.solve(test, own, other.value);
        match input.role {
            Role::Fixed => return,
            Role::Number => {}
            // A pointer becomes null, or another pointer, or a bad one that a study will replace.
            _ if test != Test::Equal || !own.taint.is_plain => return,
            _ if input.value == 0 => values = vec![1],
            _ => {
                values.truncate(1);
                values.retain(|&it| it == 0 || looks_like_pointer(self.stage.core, it));
            }
        }
        let is_constant = other.taint.source == 0 && own.taint.other == 0 && test != Test::Bits;
        if is_constant && (input.role == Role::Number || values == [0]) {
            let count = if test == Test::Equal { 1 } else { values.len() };
            let lesson = &mut self.student.lessons[input.site];
            values.iter().take(count).for_each(|&value| lesson.add_constant(value));
        }
        let is_wide = own.taint.is_plain && (own.value ^ other.value) >> 32 != 0;
        let upper = self.upper_half(index).filter(|_| is_wide && own.value != input.value);
        let upper = upper.map(|upper| (upper, other.value >> 32));
        let flips = &mut self.student.flips;
        let new = values.into_iter().filter(|&value| value != input.value || upper.is_some());
        let room = MOST_FLIPS.saturating_sub(flips.len());
        flips.extend(new.map(|value| Flip { pc, input: index, value, upper }).take(room));
    }
}
