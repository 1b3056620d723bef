//! Where a function ends: at the first way out that no branch passes and no fragment follows.

use std::cell::OnceCell;
use std::ops::Range;

use twinstep_ee::decode::{Cost, Instruction, Op};
use twinstep_ee::{Flow, RAM_BYTES, flow};

use super::Search;
use super::shape::Shape;
use crate::ControlFlow;
use crate::code::{Code, GP, RA, SP, T9, is_final_system_call, is_plausible, is_trap};
use crate::control_flow::{self, Surroundings};

/// Assembly has the odd word that no compiler writes, but not more than one in this many.
const WORDS_FOR_EACH_ODD_ONE: u32 = 16;
/// The kernel's memory, without the address that is also the sign bit.
const KERNEL: Range<u32> = 0x8001_0000..0x8009_0000;

pub struct Extent {
    pub end: u32,
    /// It reads as code throughout, and ends as a function does.
    pub is_sound: bool,
    /// How many more of its calls and addresses lead into this program than out of it. Code that a
    /// program carries for the kernel, or for another processor, leads out.
    pub belonging: i32,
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
            needs_no_frame: true,
            belonging: 0,
            walked: OnceCell::new(),
        };
        let (end, ends_well) = scan.run();
        let is_sound =
            ends_well && scan.odd_words * WORDS_FOR_EACH_ODD_ONE <= (end - code.start) / 4;
        Self { end, is_sound, belonging: scan.belonging }
    }
}

struct Scan<'a> {
    search: &'a Search<'a>,
    code: Code<'a>,
    /// The highest target of a branch so far.
    furthest: u32,
    odd_words: u32,
    has_way_out: bool,
    /// So far it has neither moved sp nor called anything.
    needs_no_frame: bool,
    belonging: i32,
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
            self.note_frame_and_addresses(i);
            let sequel = match i.op {
                Op::Eret => self.stop(),
                Op::Syscall if is_final_system_call(code, pc) => self.stop(),
                Op::Syscall => Sequel::MayRun,
                // A function that must not be called is one trap, and so is the number 13 among data.
                _ if is_trap(i) => {
                    self.has_way_out |= self.search.clues.is_pointed_to(code.start);
                    Sequel::MayRun
                }
                _ => self.follow(flow(i.word, pc), pc),
            };
            if let Some(slot) = code.instruction(pc + 4).filter(|_| i.is_branch()) {
                self.note_frame_and_addresses(slot);
                self.odd_words += u32::from(!is_plausible(slot) || slot.is_branch());
            }
            pc = code.end().min(pc + if i.is_branch() { 8 } else { 4 });
            if i.word != 0 {
                end = pc;
            }
            if sequel != Sequel::Runs && self.furthest < pc {
                let next = code.skip_padding(pc);
                if next == code.end() || !self.continues_at(next, sequel, i.op) {
                    return (end, self.has_way_out);
                }
                pc = next;
            }
        }
        // It runs on into the next function, or its last label has only padding after it.
        (end.max(self.furthest + 4).min(code.end()), self.has_way_out)
    }

    fn stop(&mut self) -> Sequel {
        self.has_way_out = true;
        Sequel::Never
    }

    fn follow(&mut self, way: Flow, pc: u32) -> Sequel {
        match way {
            Flow::Next => return Sequel::Runs,
            Flow::CallRegister => {
                self.has_way_out |= !self.needs_no_frame;
                return Sequel::MayRun;
            }
            Flow::Call(target) => {
                self.has_way_out |= self.note_callee(target);
                self.needs_no_frame = false;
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

    fn note_frame_and_addresses(&mut self, i: Instruction) {
        self.needs_no_frame &= i.gpr_written() != SP;
        let is_access =
            matches!(i.row().cost, Cost::Load | Cost::Store | Cost::CopLoad | Cost::CopStore);
        let high = i.word << 16;
        // The low half that follows a LUI is signed.
        let is_own = || {
            high != 0
                && [-0x8000, 0, 0x7fff]
                    .iter()
                    .any(|&low| self.is_in_program(high.wrapping_add_signed(low)))
        };
        if is_access && i.rs() == GP || i.op == Op::Lui && is_own() {
            self.belonging += 1;
        } else if i.op == Op::Lui && KERNEL.contains(&high) {
            self.belonging -= 1;
        }
    }

    fn is_in_program(&self, address: u32) -> bool {
        let Search { program, overlay, .. } = *self.search;
        program.module(overlay).covers(address) || program.main.covers(address)
    }

    /// Returns whether a linker could have put `target` there.
    fn note_callee(&mut self, target: u32) -> bool {
        // A weak symbol that nothing defines is 0, and overlays lie above the code that loads them.
        let is_elsewhere = target == 0 || (self.code.start..RAM_BYTES as u32).contains(&target);
        let is_possible = is_elsewhere || self.is_in_program(target);
        if self.search.clues.starts.contains(&target) {
            self.belonging += 1;
        } else if !is_possible {
            self.belonging -= 1;
        }
        is_possible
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
        let is_case = |&case: &u32| case <= self.furthest || self.shape_at(case).is_dependent();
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
        let is_return =
            self.code.word(next).is_some_and(|word| flow(word, next) == Flow::JumpRegister(RA));
        match self.shape_at(next) {
            Shape::Fragment => true,
            // Assembly may keep to no convention, but a leaf has no frame to share.
            Shape::NeedsFrame => sequel == Sequel::MayRun || !self.needs_no_frame,
            Shape::Framed | Shape::Data => false,
            // A trap leaves ra as it was, so a return may follow. A call does not.
            Shape::Leaf if last == Op::Syscall && (sequel == Sequel::MayRun || is_return) => true,
            Shape::Endless if sequel == Sequel::MayRun => true,
            // No compiler leaves such an instruction unreached, and assembly keeps to no alignment.
            Shape::Leaf if self.code.instruction(next).is_some_and(is_from_assembly) => false,
            Shape::Leaf | Shape::Endless => {
                !clues.is_pointed_to(next)
                    && !clues.is_aligned_like_neighbours(next, self.code.start)
            }
        }
    }
}

fn is_from_assembly(i: Instruction) -> bool {
    i.op == Op::Sync || matches!(i.coprocessor(), Some(0 | 2))
}

impl Surroundings for Scan<'_> {
    fn returns(&self, at: u32, _: Option<u32>) -> bool {
        let next = self.code.skip_padding(at + 8);
        matches!(self.shape_at(next), Shape::NeedsFrame | Shape::Fragment | Shape::Endless)
    }

    fn is_local_jump(&self, at: u32, target: u32) -> bool {
        target <= at.max(self.furthest) || self.shape_at(target).is_dependent()
    }

    fn table_bytes(&self, table: u32, checked: Option<u32>) -> u32 {
        let next = self.search.clues.arrays.range(table..).find(|&&next| next > table);
        checked.or(next.map(|next| next - table)).unwrap_or(u32::MAX)
    }
}
