//! Whether code can stand alone as a function, or depends on what came before it.
//!
//! The calling convention tells. A function saves ra before it calls, makes its frame before it
//! gives it back, and saves s0 to s7 before it uses them. Code that does otherwise is the middle of
//! some function: a case of a switch, a landing pad for exceptions, or an epilogue that is never
//! reached.

use std::ops::Range;

use twinstep_ee::decode::{Cost, Instruction, Op};
use twinstep_ee::{Flow, flow};

use crate::code::{Code, RA, is_plausible, is_trap, stack_step};

/// s0 to s7, and fp.
const KEPT_ACROSS_CALLS: u32 = 0x40ff_0000;
/// at, v0, v1, and t4 to t9. The EE's convention has arguments in t0 to t3.
const NEVER_ARGUMENTS: u32 = 0x0300_f00e;
/// Code that has not shown its shape after this many instructions is a large leaf.
const MOST_STEPS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// It makes a frame or saves ra, as only a function's start does.
    Framed,
    /// It leaves without a frame, and needs nothing but its arguments.
    Leaf,
    /// It calls, or uses saved registers or a frame, as only the middle of a framed function does.
    NeedsFrame,
    /// It branches back into what came before, or reads a register that is no argument.
    Fragment,
    /// It never leaves.
    Endless,
    Data,
}

impl Shape {
    pub fn is_dependent(self) -> bool {
        matches!(self, Self::NeedsFrame | Self::Fragment)
    }

    /// Of the code at `earlier.end`, where `earlier` is the function that it may belong to.
    pub fn of(code: Code, earlier: Range<u32>) -> Self {
        let mut reader = Reader::default();
        let (mut pc, mut furthest) = (earlier.end, earlier.end);
        for _ in 0..MOST_STEPS {
            let Some(i) = code.instruction(pc) else { return reader.shape_at_end() };
            if !is_plausible(i) && pc >= furthest && !reader.has_frame {
                return Self::Data;
            }
            let way = flow(i.word, pc);
            let slot = code.instruction(pc + 4).filter(|_| way != Flow::Next);
            if let Some(shape) = reader.read(i).or_else(|| reader.read(slot?)) {
                return shape;
            }
            let goes_on = match way {
                Flow::Next if i.op == Op::Eret => return Self::Leaf,
                Flow::Next if is_trap(i) && furthest <= pc => return reader.shape_at_end(),
                Flow::Next => true,
                Flow::Call(_) | Flow::CallRegister if reader.has_frame => return Self::Framed,
                Flow::Call(_) | Flow::CallRegister => return Self::NeedsFrame,
                Flow::Branch { target, .. } | Flow::Jump(target)
                    if target > earlier.start && target < earlier.end && !reader.has_frame =>
                {
                    return Self::Fragment;
                }
                Flow::Branch { target, always, .. } if code.contains(target) => {
                    furthest = furthest.max(target);
                    reader.leaves |= target < earlier.end;
                    !always
                }
                Flow::Jump(target) if (earlier.end..=pc).contains(&target) => false,
                // Whether this is a tail call or not, the target shows what this code depends on.
                Flow::Jump(target) if target > pc && code.contains(target) && furthest < pc + 8 => {
                    (pc, furthest) = (target, target);
                    continue;
                }
                Flow::Branch { always: false, .. } => true,
                Flow::Branch { .. } | Flow::Jump(_) | Flow::JumpRegister(_) => {
                    reader.leaves = true;
                    false
                }
            };
            pc += if way == Flow::Next { 4 } else { 8 };
            if !goes_on {
                if furthest < pc {
                    return reader.shape_at_end();
                }
                // What follows is reached from elsewhere, with other registers set.
                reader.written = u32::MAX;
            }
        }
        reader.leaves = true;
        reader.shape_at_end()
    }
}

#[derive(Default)]
struct Reader {
    has_frame: bool,
    leaves: bool,
    /// Registers, one bit each.
    written: u32,
    reads_a_stray_register: bool,
}

impl Reader {
    /// Returns the shape as soon as an instruction settles it.
    fn read(&mut self, i: Instruction) -> Option<Shape> {
        let is_store = i.row().cost == Cost::Store;
        let step = stack_step(i).unwrap_or(0);
        self.has_frame |= step < 0;
        if is_store && i.rt() == RA {
            return Some(Shape::Framed);
        }
        if self.has_frame {
            // Room made on the stack in the middle of a function is given back by restoring sp.
            let restores = i.gpr_written() == RA && !i.is_branch();
            return (step > 0).then_some(Shape::Framed).or(restores.then_some(Shape::NeedsFrame));
        }
        // A store may be saving its register, and `xor t4, t4, t4` depends on nothing.
        let is_idiom = i.rs() == i.rt() && matches!(i.op, Op::Xor | Op::Pxor | Op::Subu | Op::Beq);
        let read = if is_store {
            1 << i.rs()
        } else if is_idiom {
            0
        } else {
            i.gprs_read()
        };
        let written = if i.is_branch() { 0 } else { 1 << i.gpr_written() };
        self.reads_a_stray_register |= read & !self.written & NEVER_ARGUMENTS != 0;
        self.written |= written;
        let uses_kept = (read | written) & KEPT_ACROSS_CALLS != 0;
        let restores = written & 1 << RA != 0 || step > 0;
        (uses_kept || restores).then_some(Shape::NeedsFrame)
    }

    fn shape_at_end(&self) -> Shape {
        match self {
            Self { has_frame: true, .. } => Shape::Framed,
            Self { reads_a_stray_register: true, .. } => Shape::Fragment,
            Self { leaves: true, .. } => Shape::Leaf,
            _ => Shape::Endless,
        }
    }
}
