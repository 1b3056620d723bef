//! Where a function ends: at the first way out that no branch passes and no fragment follows.

use std::cell::OnceCell;

use twinstep_ee::decode::Op;
use twinstep_ee::{Flow, flow};

use super::Search;
use super::shape::Shape;
use crate::ControlFlow;
use crate::code::{Code, RA, T9, is_plausible};
use crate::control_flow::{self, Surroundings};

/// Assembly has the odd word that no compiler writes, but not more than one in this many.
const WORDS_FOR_EACH_ODD_ONE: u32 = 16;

pub struct Extent {
    pub end: u32,
    /// It reads as code throughout, and ends as a function does.
    pub is_sound: bool,
    pub calls_a_sure_start: bool,
}

/// What an instruction means for the one after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sequel {
    Runs,
    /// After a call or a trap, which may not return.
    MayRun,
    Never,
}

impl Extent {
    /// Of the function that starts `code`, which reaches to the next sure start.
    pub(super) fn of(search: &Search, code: Code) -> Self {
        let mut scan = Scan {
            search,
            code,
            furthest: code.start,
            odd_words: 0,
            has_way_out: false,
            calls_a_sure_start: false,
            walked: OnceCell::new(),
        };
        let (end, ends_well) = scan.run();
        let is_sound =
            ends_well && scan.odd_words * WORDS_FOR_EACH_ODD_ONE <= (end - code.start) / 4;
        Self { end, is_sound, calls_a_sure_start: scan.calls_a_sure_start }
    }
}

struct Scan<'a> {
    search: &'a Search<'a>,
    code: Code<'a>,
    /// The highest target of a branch so far.
    furthest: u32,
    odd_words: u32,
    has_way_out: bool,
    calls_a_sure_start: bool,
    /// For its jump tables. Most functions have none, and are never walked.
    walked: OnceCell<ControlFlow>,
}

impl Scan<'_> {
    /// Returns the end, and whether the function leaves there.
    fn run(&mut self) -> (u32, bool) {
        let code = self.code;
        let (mut pc, mut end) = (code.start, code.start);
        while let Some(i) = code.instruction(pc) {
            if !is_plausible(i) {
                self.odd_words += 1;
                if self.odd_words > 2 + (pc - code.start) / 4 / WORDS_FOR_EACH_ODD_ONE {
                    return (end.max(code.start + 4), false);
                }
            }
            let sequel = match i.op {
                Op::Eret => Sequel::Never,
                Op::Break | Op::Syscall => Sequel::MayRun,
                Op::Teq if i.rs() == i.rt() => Sequel::MayRun,
                _ => self.follow(flow(i.word, pc), pc),
            };
            pc = code.end().min(pc + if i.is_branch() { 8 } else { 4 });
            if i.word != 0 {
                end = pc;
            }
            if sequel != Sequel::Runs && self.furthest < pc {
                let next = code.skip_padding(pc);
                if next == code.end() || !self.continues_at(next, sequel, i.op) {
                    return (end, self.has_way_out || self.calls_a_sure_start);
                }
                pc = next;
            }
        }
        // It runs on into the next function, or its last label has only padding after it.
        (end.max(self.furthest + 4).min(code.end()), self.has_way_out || self.calls_a_sure_start)
    }

    fn follow(&mut self, way: Flow, pc: u32) -> Sequel {
        match way {
            Flow::Next => return Sequel::Runs,
            Flow::CallRegister => return Sequel::MayRun,
            Flow::Call(target) => {
                self.note_callee(target);
                return Sequel::MayRun;
            }
            Flow::Branch { target, always, .. } => {
                if self.code.contains(target) {
                    self.furthest = self.furthest.max(target);
                    self.has_way_out |= always && target <= pc;
                } else if self.search.clues.starts.contains(&target) {
                    self.has_way_out = true;
                } else {
                    self.odd_words += 1;
                }
                if !always {
                    return Sequel::Runs;
                }
            }
            Flow::Jump(target) if self.code.contains(target) && self.is_local_jump(pc, target) => {
                self.furthest = self.furthest.max(target);
                self.has_way_out |= target <= pc;
            }
            Flow::Jump(target) => self.has_way_out |= self.note_callee(target),
            Flow::JumpRegister(register) => {
                self.has_way_out = true;
                if register != RA {
                    self.furthest = self.furthest.max(self.last_case(pc, register).unwrap_or(0));
                }
            }
        }
        Sequel::Never
    }

    /// Returns whether the program has anything at `target`.
    fn note_callee(&mut self, target: u32) -> bool {
        let program = self.search.program;
        self.calls_a_sure_start |= self.search.clues.starts.contains(&target);
        let is_there = program.modules().any(|overlay| program.module(overlay).covers(target));
        // An ELF without its disc calls overlays that are not there, and those lie above it.
        is_there || (self.code.start..0x200_0000).contains(&target)
    }

    /// The highest target of the switch that the JR at `at` makes.
    fn last_case(&self, at: u32, register: usize) -> Option<u32> {
        let Search { program, overlay, .. } = *self.search;
        let walk = || control_flow::walk(program, overlay, self.code, self);
        let table = self.walked.get_or_init(walk).jump_table(at)?;
        let mut cases: Vec<_> =
            table.targets.iter().copied().filter(|&it| self.code.contains(it)).collect();
        cases.sort_unstable();
        cases.dedup();
        // An array of functions is read in the same way, and GCC calls its elements through t9.
        let is_case = |&case: &u32| case <= self.furthest || self.shape_at(case) == Shape::Fragment;
        if register == T9 && !cases.iter().any(is_case) {
            return None;
        }
        cases.last().copied()
    }

    fn shape_at(&self, address: u32) -> Shape {
        Shape::of(self.code, self.code.start..address)
    }

    /// Whether the code at `next`, which no branch has reached, is more of this function.
    fn continues_at(&self, next: u32, sequel: Sequel, last: Op) -> bool {
        let clues = self.search.clues;
        match self.shape_at(next) {
            Shape::Fragment => true,
            Shape::Framed | Shape::Data => false,
            // A trap leaves ra as it was, so a return may follow. A call does not.
            Shape::Leaf if matches!(last, Op::Syscall) => true,
            Shape::Endless if sequel == Sequel::MayRun => true,
            Shape::Leaf | Shape::Endless => {
                !clues.is_pointed_to(next) && !clues.is_aligned_like_neighbours(next)
            }
        }
    }
}

impl Surroundings for Scan<'_> {
    fn returns(&self, at: u32, _: Option<u32>) -> bool {
        let next = self.code.skip_padding(at + 8);
        matches!(self.shape_at(next), Shape::Fragment | Shape::Endless)
    }

    fn is_local_jump(&self, at: u32, target: u32) -> bool {
        target <= at.max(self.furthest) || self.shape_at(target) == Shape::Fragment
    }

    fn is_exact(&self) -> bool {
        false
    }
}
