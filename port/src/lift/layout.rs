//! Cuts a function's instructions into blocks, with each delay slot put where it runs.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_analysis::{ControlFlow, JumpTable};
use twinstep_ee::decode::{Branch, Condition, Instruction, Op, Target};

use crate::Obstacle;
use crate::ir::BlockId;

/// Code outside a function is followed for no more instructions than this.
const MOST_FOREIGN: usize = 0x4000;
const RA: usize = 31;

/// A function's instructions, and where they lead.
pub struct Code<'a> {
    pub range: Range<u32>,
    pub word: &'a dyn Fn(u32) -> Option<u32>,
    pub flow: &'a ControlFlow,
    /// Jumps out of the function that are no tail calls, since the frame is still there.
    pub followed: FxHashSet<u32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Plain(Instruction),
    /// Takes a branch's condition or its target, before its delay slot can change that.
    Test(Instruction),
    /// To this address, or to the one that was tested.
    Call {
        target: Option<u32>,
        is_tail: bool,
    },
}

#[derive(Clone, Debug)]
pub enum End<'a> {
    Jump(BlockId),
    Branch(BlockId, BlockId),
    Switch(&'a JumpTable, Vec<BlockId>),
    /// To the address that was tested, or after a tail call.
    Return,
    Break,
    Unreachable,
}

pub struct Stretch<'a> {
    pub address: u32,
    pub steps: Vec<(u32, Step)>,
    pub end: End<'a>,
}

/// What a block is made of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Start {
    Entry,
    Code(u32),
    /// The delay slot of the likely branch at `at`, and then its target.
    Slot {
        at: u32,
        target: u32,
    },
    TailCall {
        at: u32,
        target: u32,
    },
}

struct Cutter<'a, 'c> {
    code: &'c Code<'a>,
    leaders: FxHashSet<u32>,
    starts: Vec<Start>,
    ids: FxHashMap<Start, BlockId>,
    foreign: usize,
}

impl<'a> Code<'a> {
    /// Block 0 is empty, and leads to the first instruction.
    pub fn cut(&self) -> Result<Vec<Stretch<'a>>, Obstacle> {
        let (leaders, starts, ids) = Default::default();
        let mut cutter = Cutter { code: self, leaders, starts, ids, foreign: 0 };
        // The first walk finds where blocks begin, and the second ends each block there.
        cutter.walk()?;
        cutter.walk()
    }

    fn instruction(&self, at: u32) -> Result<Instruction, Obstacle> {
        (self.word)(at).map(Instruction::decode).ok_or(Obstacle::NoCode(at))
    }

    /// Whether nothing follows the call or the system call before `next`.
    fn ends_before(&self, at: u32, next: u32) -> bool {
        let call = self.flow.calls.binary_search_by_key(&at, |call| call.at);
        call.is_ok_and(|index| !self.flow.calls[index].returns)
            || self.range.contains(&next) && self.flow.reaches(at) && !self.flow.reaches(next)
    }
}

impl<'a> Cutter<'a, '_> {
    fn walk(&mut self) -> Result<Vec<Stretch<'a>>, Obstacle> {
        (self.starts, self.ids, self.foreign) = Default::default();
        self.id(Start::Entry);
        let mut blocks = Vec::new();
        while let Some(&start) = self.starts.get(blocks.len()) {
            let mut steps = Vec::new();
            let (address, end) = match start {
                Start::Entry => {
                    let first = self.code.range.start;
                    (first, End::Jump(self.id(Start::Code(first))))
                }
                Start::Code(address) => (address, self.straight(address, &mut steps)?),
                Start::Slot { at, target } => {
                    let slot = self.code.instruction(at + 4)?;
                    let end = if slot.op == Op::Break {
                        End::Break
                    } else {
                        steps.push(self.slot(at)?);
                        End::Jump(self.way(at, target))
                    };
                    (at + 4, end)
                }
                Start::TailCall { at, target } => {
                    steps.push((at, Step::Call { target: Some(target), is_tail: true }));
                    (at, End::Return)
                }
            };
            blocks.push(Stretch { address, steps, end });
        }
        Ok(blocks)
    }

    fn id(&mut self, start: Start) -> BlockId {
        if let Start::Code(address) = start {
            self.leaders.insert(address);
        }
        *self.ids.entry(start).or_insert_with(|| {
            self.starts.push(start);
            self.starts.len() - 1
        })
    }

    /// Where the jump at `at` leads.
    fn way(&mut self, at: u32, target: u32) -> BlockId {
        let is_own = self.code.range.contains(&target) || self.code.followed.contains(&at);
        self.id(if is_own { Start::Code(target) } else { Start::TailCall { at, target } })
    }

    fn slot(&self, branch: u32) -> Result<(u32, Step), Obstacle> {
        let (at, slot) = (branch + 4, self.code.instruction(branch + 4)?);
        if slot.is_branch() || matches!(slot.op, Op::Syscall | Op::Break) {
            return Err(Obstacle::Instruction(at, slot.word));
        }
        Ok((at, Step::Plain(slot)))
    }

    fn straight(&mut self, mut at: u32, steps: &mut Vec<(u32, Step)>) -> Result<End<'a>, Obstacle> {
        loop {
            self.foreign += usize::from(!self.code.range.contains(&at));
            if self.foreign > MOST_FOREIGN || at > u32::MAX - 16 {
                return Err(Obstacle::NoCode(at));
            }
            let i = self.code.instruction(at)?;
            let next = match i.branch(at) {
                None if i.op == Op::Break => return Ok(End::Break),
                None => {
                    steps.push((at, Step::Plain(i)));
                    at + 4
                }
                Some(Branch { link: 0, .. }) => return self.jump(at, i, steps),
                Some(Branch { link: RA, condition: Condition::Always, target, .. }) => {
                    let target =
                        if let Target::Fixed(target) = target { Some(target) } else { None };
                    steps.extend([(at, Step::Test(i)), self.slot(at)?]);
                    // A call of the next instruction only asks where the code is.
                    steps.extend(
                        (target != Some(at + 8))
                            .then_some((at, Step::Call { target, is_tail: false })),
                    );
                    at + 8
                }
                Some(_) => return Err(Obstacle::Instruction(at, i.word)),
            };
            if (i.is_branch() || i.op == Op::Syscall) && self.code.ends_before(at, next) {
                return Ok(End::Unreachable);
            }
            at = next;
            if self.leaders.contains(&at) {
                return Ok(End::Jump(self.id(Start::Code(at))));
            }
        }
    }

    fn jump(
        &mut self,
        at: u32,
        i: Instruction,
        steps: &mut Vec<(u32, Step)>,
    ) -> Result<End<'a>, Obstacle> {
        let Some(Branch { condition, target, likely, .. }) = i.branch(at) else {
            return Ok(End::Unreachable);
        };
        steps.push((at, Step::Test(i)));
        let Target::Fixed(target) = target else {
            steps.push(self.slot(at)?);
            if let Some(table) = self.code.flow.jump_table(at) {
                let cases = table.targets.iter().map(|&target| self.id(Start::Code(target)));
                return Ok(End::Switch(table, cases.collect()));
            }
            steps
                .extend((i.rs() != RA).then_some((at, Step::Call { target: None, is_tail: true })));
            return Ok(End::Return);
        };
        let is_always = condition == Condition::Always;
        let taken = if self.is_copy_of_target(at, target) && (likely || is_always) {
            self.way(at, target - 4)
        } else if likely {
            self.id(Start::Slot { at, target })
        } else {
            steps.push(self.slot(at)?);
            self.way(at, target)
        };
        Ok(if is_always {
            End::Jump(taken)
        } else {
            End::Branch(taken, self.id(Start::Code(at + 8)))
        })
    }

    /// Whether a compiler has filled the delay slot with the instruction that the branch first led
    /// to. Leading there again gives the two copies one name.
    fn is_copy_of_target(&self, at: u32, target: u32) -> bool {
        let before = |bytes| self.code.instruction(target.wrapping_sub(bytes)).ok();
        let slot = self.code.instruction(at + 4).ok().filter(|it| it.word != 0 && !it.is_branch());
        self.code.range.contains(&target)
            && target > self.code.range.start
            && slot.is_some()
            && before(4) == slot
            && before(8).is_none_or(|it| !it.is_branch() || target == self.code.range.start + 4)
    }
}
