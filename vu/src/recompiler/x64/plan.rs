//! The pipeline, run at compile time.
//!
//! A plan lists a span's cycles, and says which of the flags that they produce anything can read:
//! a flag instruction four cycles on, or whatever follows the span. Only those are kept.

use super::cache::Shape;
use super::span::{Exit, Span};
use crate::Unit;
use crate::decode::{LowerOp, Pair, UpperOp};
use crate::pipeline::{Schedule, Tick};

/// The values that pass down the pipeline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stream {
    Mac,
    Clip,
    Status,
    OldVi,
}

impl Stream {
    pub const ALL: [Self; 4] = [Self::Mac, Self::Clip, Self::Status, Self::OldVi];
}

/// For each [`Stream`], an index into `Context::slots`.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots([Option<usize>; 4]);

impl Slots {
    pub fn get(self, stream: Stream) -> Option<usize> {
        self.0[stream as usize]
    }
}

pub(super) struct Issue {
    pub pair: Pair,
    pub pc: u16,
    /// The flags that the lower instruction reads.
    pub visible: Slots,
    /// For a branch, the old values that it sees in place of its registers.
    pub overtaken: [Option<usize>; 2],
    /// An EFU result is one cycle from P.
    pub efu_busy: bool,
}

pub(super) struct Cycle {
    /// `None` in a stall.
    pub issue: Option<Issue>,
    pub tick: Tick,
    /// Where this cycle's values go, if anything reads them.
    pub keep: Slots,
}

pub(super) struct Plan {
    pub unit: Unit,
    pub cycles: Vec<Cycle>,
    pub settled: bool,
    /// The schedule after the last cycle, and the values of the last four, the latest first.
    pub schedule: Schedule,
    pub carried: [Slots; 4],
    pub next_pc: u16,
    pub exit: Exit,
    slots_used: usize,
    /// For each stream, where the values of the last four cycles come from.
    history: [[Origin; 4]; 4],
}

#[derive(Clone, Copy)]
enum Origin {
    None,
    Before { age: usize },
    Cycle(usize),
}

impl Plan {
    pub fn new(unit: Unit, span: &Span, start: u16, shape: Shape) -> Self {
        let mut history = [std::array::from_fn(|age| Origin::Before { age }); 4];
        for (origin, writes) in
            history[Stream::OldVi as usize].iter_mut().zip(shape.schedule.recent)
        {
            if writes.computed_vi == 0 {
                *origin = Origin::None;
            }
        }
        let mut plan = Self {
            unit,
            cycles: Vec::new(),
            settled: shape.settled,
            schedule: shape.schedule,
            carried: [Slots::default(); 4],
            next_pc: start,
            exit: span.exit,
            slots_used: 4,
            history,
        };
        span.pairs.iter().for_each(|&pair| plan.add(pair));
        plan.carried =
            std::array::from_fn(|age| Slots(Stream::ALL.map(|stream| plan.read(stream, age))));
        plan
    }

    fn add(&mut self, pair: Pair) {
        for _ in 0..self.schedule.stall(&pair) {
            let tick = self.schedule.idle();
            self.end_cycle(None, tick);
        }
        let lower = &pair.lower;
        let streams: &[Stream] = match lower.op {
            LowerOp::Fceq | LowerOp::Fcand | LowerOp::Fcor | LowerOp::Fcget => &[Stream::Clip],
            LowerOp::Fmeq | LowerOp::Fmand | LowerOp::Fmor => &[Stream::Mac],
            LowerOp::Fsand if lower.immediate & 0xf == 0 => &[Stream::Status],
            LowerOp::Fseq | LowerOp::Fsand | LowerOp::Fsor => &[Stream::Mac, Stream::Status],
            _ => &[],
        };
        let mut visible = Slots::default();
        for &stream in streams {
            visible.0[stream as usize] = self.read(stream, 3);
        }
        let overtaken = lower.reads_vi.map(|register| {
            let conditional = matches!(lower.op, LowerOp::BranchIf(_));
            let age = self.schedule.overtaken_write(register).filter(|_| conditional)?;
            self.read(Stream::OldVi, age)
        });
        let (pc, efu_busy) = (self.next_pc, self.schedule.p_wait != 0);
        let tick = self.schedule.issue(&pair);
        self.end_cycle(Some(Issue { pair, pc, visible, overtaken, efu_busy }), tick);
        self.next_pc = (pc + 1) & self.unit.pc_mask();
    }

    fn end_cycle(&mut self, issue: Option<Issue>, tick: Tick) {
        let upper = issue.as_ref().map(|issue| issue.pair.upper.op);
        let lower = issue.as_ref().map(|issue| issue.pair.lower.op);
        let arithmetic = matches!(upper, Some(UpperOp::Arithmetic(_)));
        for stream in Stream::ALL {
            let produced = match stream {
                Stream::Mac => arithmetic,
                Stream::Clip => upper == Some(UpperOp::Clip) || lower == Some(LowerOp::Fcset),
                Stream::Status => arithmetic || tick.divider_flags || lower == Some(LowerOp::Fsset),
                Stream::OldVi => self.schedule.recent[0].computed_vi != 0,
            };
            let [first, second, third, _] = self.history[stream as usize];
            let unchanged = if stream == Stream::OldVi { Origin::None } else { first };
            let newest = if produced { Origin::Cycle(self.cycles.len()) } else { unchanged };
            self.history[stream as usize] = [newest, first, second, third];
        }
        self.cycles.push(Cycle { issue, tick, keep: Slots::default() });
    }

    /// The slot that holds a stream's value from `age + 1` cycles ago.
    fn read(&mut self, stream: Stream, age: usize) -> Option<usize> {
        match self.history[stream as usize][age] {
            Origin::None => None,
            Origin::Before { age } => Some(age),
            Origin::Cycle(cycle) => {
                Some(*self.cycles[cycle].keep.0[stream as usize].get_or_insert_with(|| {
                    self.slots_used += 1;
                    self.slots_used - 1
                }))
            }
        }
    }

    /// Where the span's branch leads when it is taken, unless that is a jump through a register.
    pub fn target(&self) -> Option<u16> {
        let Issue { pair, pc, .. } = self.issues().find(|issue| issue.pair.lower.is_branch())?;
        let target = (pc + 1).wrapping_add(pair.lower.immediate as u16) & self.unit.pc_mask();
        (pair.lower.op != LowerOp::Jump).then_some(target)
    }

    pub fn issues(&self) -> impl DoubleEndedIterator<Item = &Issue> {
        self.cycles.iter().filter_map(|cycle| cycle.issue.as_ref())
    }
}
