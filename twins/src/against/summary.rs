//! What a function takes, gives and does, read from its code for want of a prototype.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Flow, flow};
use twinstep_pack::__private::Layout;
use twinstep_pack::Value;

use crate::abi::{A0, RA, SP, V0};
use crate::program::operands::{self, ARGUMENTS, FIRST_FPR, RegisterSet};

pub const INTEGER_RESULT: RegisterSet = 1 << V0;
pub const FLOAT_RESULT: RegisterSet = 1 << FIRST_FPR;
pub const RESULTS: RegisterSet = INTEGER_RESULT | FLOAT_RESULT;
const FP: usize = 30;
const LAST_ARGUMENT: usize = A0 + 7;
const DEEPEST: u32 = 12;
const MOST_STACK_ARGUMENTS: i32 = 0x200;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The argument registers that it is sure to read before it writes them.
    pub reads: RegisterSet,
    /// The arguments that it reads from the stack: the width of each, by its offset.
    pub stack: BTreeMap<u32, u32>,
    /// The registers that it or its callees may write.
    pub writes: RegisterSet,
    pub is_variadic: bool,
    /// It changes nothing but its own stack and its registers.
    pub is_pure: bool,
    pub is_system_call: bool,
    /// It keeps its variables in a frame that fp points to.
    pub is_unoptimised: bool,
    /// The result registers that it writes for no other purpose, those that it seems to, and those
    /// that it leaves anything in.
    pub sure_results: RegisterSet,
    pub likely_results: RegisterSet,
    pub possible_results: RegisterSet,
    /// If its result is narrower than a word.
    pub narrow_result: Option<&'static Layout>,
    /// The same for arguments, by register, where code that is not optimised shows it.
    pub narrow_arguments: BTreeMap<usize, &'static Layout>,
    pub callees: Vec<u32>,
}

/// What holds on every path to an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    unwritten: RegisterSet,
    /// How far sp and fp are from where sp began.
    sp: i32,
    fp: Option<i32>,
}

#[derive(Default)]
pub struct Summaries(FxHashMap<u32, Arc<Summary>>);

/// A function's instructions, by its address.
pub type Code<'a> = &'a dyn Fn(u32) -> Option<Vec<u32>>;

impl Summaries {
    pub fn of(&mut self, address: u32, code: Code<'_>) -> Arc<Summary> {
        self.within(address, code, DEEPEST)
    }

    fn within(&mut self, address: u32, code: Code<'_>, depth: u32) -> Arc<Summary> {
        if let Some(known) = self.0.get(&address) {
            return Arc::clone(known);
        }
        let unknown = Arc::new(Summary { writes: u64::MAX, ..Summary::default() });
        let Some(words) = code(address).filter(|_| depth > 0) else { return unknown };
        // A recursion finds this.
        self.0.insert(address, unknown);
        let function = Function { words: &words, start: address };
        let summary =
            Arc::new(function.summarise(&mut |callee| self.within(callee, code, depth - 1)));
        self.0.insert(address, Arc::clone(&summary));
        summary
    }
}

#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub words: &'a [u32],
    pub start: u32,
}

/// Where control goes after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    At(usize),
    /// To a function, if it is known, and then on to this instruction unless it is a tail call.
    Call(Option<u32>, Option<usize>),
    Return,
}

/// How a value in a register ends.
#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub is_read: bool,
    pub is_returned: bool,
    /// It is returned with no `if` in between.
    is_returned_at_once: bool,
}

impl Function<'_> {
    fn at(self, index: usize) -> Instruction {
        Instruction::decode(self.words[index])
    }

    fn flow(self, index: usize) -> Flow {
        flow(self.words[index], self.start.wrapping_add(4 * index as u32))
    }

    /// A branch takes effect after its delay slot, so that is where its ways part.
    fn next(self, index: usize) -> [Option<Next>; 2] {
        let to = |target: u32| match target.wrapping_sub(self.start) as usize / 4 {
            index if index < self.words.len() => Next::At(index),
            _ => Next::Call(Some(target), None),
        };
        let on = Some(Next::At(index + 1));
        match (index.checked_sub(1).map(|before| self.flow(before)), self.flow(index)) {
            (_, Flow::Branch { likely: true, always: false, .. }) => {
                [on, Some(Next::At(index + 2))]
            }
            (Some(Flow::Branch { target, likely, always }), _) => {
                [Some(to(target)), on.filter(|_| !likely && !always)]
            }
            (Some(Flow::Jump(target)), _) => [Some(to(target)), None],
            (Some(Flow::Call(target)), _) => {
                [Some(Next::Call(Some(target), Some(index + 1))), None]
            }
            (Some(Flow::CallRegister), _) => [Some(Next::Call(None, Some(index + 1))), None],
            (Some(Flow::JumpRegister(RA)), _) => [Some(Next::Return), None],
            (Some(Flow::JumpRegister(_)), _) => [Some(Next::Call(None, None)), None],
            _ => [on.filter(|_| self.at(index).op != Op::Break), None],
        }
    }

    /// What holds before each instruction. Code that no branch reaches is a case of a switch.
    fn states(self) -> Vec<Option<State>> {
        let mut states: Vec<Option<State>> = vec![None; self.words.len()];
        let mut at_switch = Some(State { unwritten: ARGUMENTS, sp: 0, fp: None });
        for entry in 0..self.words.len() {
            let is_new = states[entry].is_none() && (entry == 0 || self.words[entry] != 0);
            let mut work = Vec::from_iter(at_switch.filter(|_| is_new).map(|state| (entry, state)));
            at_switch = at_switch.filter(|_| entry > 0);
            while let Some((index, mut state)) = work.pop() {
                let Some(known) = states.get_mut(index) else { continue };
                if let Some(old) = *known {
                    state = State { unwritten: old.unwritten & state.unwritten, ..old };
                }
                if known.replace(state) == Some(state) {
                    continue;
                }
                let after = state.after(self.at(index));
                for next in self.next(index).into_iter().flatten() {
                    match next {
                        Next::At(index) => work.push((index, after)),
                        Next::Call(_, Some(index)) => {
                            work.push((index, State { unwritten: 0, ..after }));
                        }
                        Next::Call(None, None) => at_switch = Some(after),
                        _ => {}
                    }
                }
            }
        }
        states
    }

    fn summarise(self, callee: &mut dyn FnMut(u32) -> Arc<Summary>) -> Summary {
        let mut summary = Summary { is_pure: true, ..Summary::default() };
        let (mut spilled, mut results) = (0, Vec::new());
        for (index, state) in self.states().into_iter().enumerate() {
            let Some(state) = state else { continue };
            let (i, after) = (self.at(index), state.after(self.at(index)));
            let mut read = operands::read(i) & state.unwritten;
            summary.writes |= operands::written(i);
            let offset = state.in_frame(i.rs()).map(|base| base + i.signed());
            match (operands::transfer(i), offset) {
                (Some(transfer), Some(offset @ 0..MOST_STACK_ARGUMENTS)) if !transfer.is_store => {
                    let width = summary.stack.entry(offset as u32 & !7).or_default();
                    *width = (transfer.bytes + offset as u32 % 8).clamp(*width, 8);
                }
                (Some(transfer), Some(_)) if transfer.is_store => {
                    summary.is_variadic |= read >> LAST_ARGUMENT & 1 != 0 && transfer.bytes >= 8;
                    spilled |= std::mem::take(&mut read);
                }
                (Some(transfer), None) => summary.is_pure &= !transfer.is_store,
                _ => {}
            }
            summary.reads |= read;
            summary.is_unoptimised |= state.fp == Some(state.sp) && index < 16;
            // 0x1000 to 0x1200 is the high half of a device's address.
            let is_outside = matches!(i.op, Op::Syscall | Op::Ctc2)
                || i.coprocessor() == Some(0)
                || i.row().name.starts_with("vcallms")
                || i.op == Op::Lui && (0x1000..=0x1200).contains(&i.unsigned());
            summary.is_pure &= !is_outside;
            if i.op == Op::Syscall {
                (summary.is_system_call, summary.writes) = (self.words.len() <= 6, u64::MAX);
            }
            let written = operands::written(i) & RESULTS;
            if written != 0 && i.op != Op::Lui {
                let fate = self.fate(index, written);
                summary.possible_results |= if fate.is_returned { written } else { 0 };
                summary.sure_results |= if fate.is_returned && !fate.is_read { written } else { 0 };
                summary.likely_results |= if fate.is_returned_at_once { written } else { 0 };
                results.extend(
                    (fate.is_returned && written == INTEGER_RESULT).then(|| narrow_value(i)),
                );
            }
            for next in self.next(index).into_iter().flatten() {
                match next {
                    Next::Call(Some(target), back) => {
                        let other = callee(target);
                        summary.callees.push(target);
                        summary.reads |= other.reads & after.unwritten;
                        summary.writes |= other.writes;
                        summary.is_pure &= other.is_pure;
                        if back.is_none() {
                            summary.stack.extend(&other.stack);
                            summary.sure_results |= other.sure_results;
                            results.push(other.narrow_result);
                        }
                    }
                    // A jump through a register with the frame still there is a switch.
                    Next::Call(None, back) if back.is_some() || after.sp == 0 => {
                        (summary.is_pure, summary.writes) = (false, u64::MAX);
                    }
                    _ => {}
                }
            }
        }
        summary.reads |= if summary.is_variadic { 0 } else { spilled };
        summary.narrow_result = results.iter().flatten().copied().max_by_key(|layout| layout.size);
        summary.narrow_arguments = self.narrow_arguments();
        summary
    }

    /// What becomes of the value that the instruction at `index`, or a call that has its delay slot
    /// there, leaves in a register.
    pub fn fate(self, index: usize, register: RegisterSet) -> Fate {
        let (mut fate, mut seen) = (Fate::default(), vec![false; self.words.len()]);
        let mut work = vec![(index, true)];
        while let Some((at, is_straight)) = work.pop() {
            let ways = self.next(at);
            let is_if = matches!(ways, [Some(Next::At(target)), Some(_)] if target > at);
            for next in ways.into_iter().flatten() {
                let next = match next {
                    Next::At(next) => next,
                    Next::Call(_, Some(back))
                        if at == index && operands::written(self.at(at)) & register == 0 =>
                    {
                        back
                    }
                    Next::Return => {
                        fate.is_returned = true;
                        fate.is_returned_at_once |= is_straight;
                        continue;
                    }
                    Next::Call(target, back) => {
                        fate.is_read |= target.is_none() && back.is_none();
                        continue;
                    }
                };
                if seen.get_mut(next).is_none_or(|seen| std::mem::replace(seen, true)) {
                    continue;
                }
                let i = self.at(next);
                let is_kept =
                    matches!(i.op, Op::Movz | Op::Movn) || operands::written(i) & register == 0;
                if operands::read(i) & register != 0 {
                    fate.is_read = true;
                } else if is_kept {
                    work.push((next, is_straight && !is_if));
                }
            }
        }
        fate
    }

    /// Such code starts by storing each argument in its frame, as wide as its type is.
    fn narrow_arguments(self) -> BTreeMap<usize, &'static Layout> {
        let mut holds: [Option<usize>; 32] =
            std::array::from_fn(|n| (A0..=LAST_ARGUMENT).contains(&n).then_some(n));
        let (mut narrow, all) =
            (BTreeMap::new(), (0..self.words.len()).map(|index| self.at(index)));
        for i in all.clone().take_while(|i| !i.is_branch()) {
            let is_loaded_by = |op| {
                all.clone().any(|it| it.op == op && (it.rs(), it.signed()) == (FP, i.signed()))
            };
            let layout = match i.op {
                Op::Sh => Some(if is_loaded_by(Op::Lh) { i16::LAYOUT } else { u16::LAYOUT }),
                Op::Sb => Some(if is_loaded_by(Op::Lb) { i8::LAYOUT } else { u8::LAYOUT }),
                _ => None,
            };
            narrow.extend(holds[i.rt()].filter(|_| i.rs() == FP).zip(layout));
            holds[i.gpr_written()] = moved_from(i).and_then(|from| holds[from]);
        }
        narrow
    }
}

impl State {
    fn in_frame(self, register: usize) -> Option<i32> {
        match register {
            SP => Some(self.sp),
            FP => self.fp,
            _ => None,
        }
    }

    fn after(mut self, i: Instruction) -> Self {
        let value = match i.op {
            Op::Addiu | Op::Daddiu => {
                self.in_frame(i.rs()).map(|base| base.wrapping_add(i.signed()))
            }
            _ => moved_from(i).and_then(|from| self.in_frame(from)),
        };
        match i.gpr_written() {
            // A frame that is too large for one ADDIU hides the arguments above it.
            SP => self.sp = value.unwrap_or(i32::MIN / 2),
            FP => self.fp = value,
            _ => {}
        }
        self.unwritten &= !operands::written(i);
        self
    }
}

pub fn moved_from(i: Instruction) -> Option<usize> {
    let is_sum = matches!(i.op, Op::Addu | Op::Daddu | Op::Or | Op::Paddub | Op::Por);
    (is_sum && (i.rs() == 0 || i.rt() == 0)).then_some(i.rs() | i.rt())
}

/// The type that an instruction's result is sure to fit, if that is narrower than a word.
fn narrow_value(i: Instruction) -> Option<&'static Layout> {
    match (i.op, i.sa(), i.unsigned()) {
        (Op::Lh, ..) | (Op::Sra, 16, _) => Some(i16::LAYOUT),
        (Op::Lb, ..) | (Op::Sra, 24, _) => Some(i8::LAYOUT),
        (Op::Lhu, ..) | (Op::Andi, _, 0xffff) => Some(u16::LAYOUT),
        (Op::Lbu, ..) | (Op::Andi, _, 0xff) => Some(u8::LAYOUT),
        _ => None,
    }
}
