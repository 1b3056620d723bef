//! Operands that a loop never changes, such as a matrix, are gathered once on the way into it.
//!
//! Only a block that branches straight back to its own start counts as a loop. No other block can
//! run between two of its rounds, so all loops keep their vectors in the same place.

use dynasmrt::DynamicLabel;

use super::graph::Source;
use crate::decode::{Instruction, Op, Target};
use crate::recompiler::blocks::{Exit, Vector};
use crate::recompiler::host::{Operand, RBP, emit, in_workspace};
use crate::recompiler::translate::Translator;
use crate::recompiler::workspace::STEADY_VECTORS;

pub struct Loop {
    /// The address of the closing branch's delay slot.
    last: u32,
    /// A bit for each FPU register that it may write.
    written: u32,
    vectors: Vec<[Option<Vector>; 4]>,
    /// The block goes on after the loop, where nothing is steady.
    has_ended: bool,
}

impl Translator<'_> {
    /// Called before each run, with its address.
    pub(super) fn follow_loop(&mut self, pc: u32) {
        match &mut self.in_loop {
            Some(it) => it.has_ended = pc > it.last,
            None => self.in_loop = self.find_loop(pc),
        }
    }

    /// The address of the last instruction of the loop that the current run is in.
    pub(super) fn loop_end(&self) -> Option<u32> {
        self.in_loop.as_ref().filter(|it| !it.has_ended).map(|it| it.last)
    }

    /// The loop that the block starts with, if it has not ended before `pc`.
    fn find_loop(&mut self, pc: u32) -> Option<Loop> {
        let start = self.key.pc();
        let (mut at, mut written) = (start, 0);
        loop {
            let i = self.next_instruction(at)?;
            written |= may_write(i);
            if let Some(branch) = i.branch(at) {
                let last = at.wrapping_add(4);
                let closes = branch.target == Target::Fixed(start) && pc < at;
                let slot = (closes && !self.traps.contains(start)).then(|| self.read(last))??;
                return Some(Loop {
                    last,
                    written: written | may_write(slot),
                    vectors: Vec::new(),
                    has_ended: false,
                });
            }
            at = at.wrapping_add(4);
        }
    }

    /// The offset from `r14` of a vector that holds `sources` for as long as the loop runs.
    pub(super) fn steady_vector(&mut self, sources: [Option<Source>; 4]) -> Option<i32> {
        let Loop { written, vectors, .. } = self.in_loop.as_mut().filter(|it| !it.has_ended)?;
        let wanted = sources.map(|source| match source? {
            Source::Register(it @ Vector::Fpr(n)) if *written >> n & 1 == 0 => Some(it),
            _ => None,
        });
        let first = wanted.into_iter().flatten().next();
        if wanted.map(|it| it.map(Source::Register)) != sources
            || wanted.iter().all(|&it| it.is_none() || it == first)
            || vectors.len() == STEADY_VECTORS
        {
            return None;
        }
        vectors.push(wanted);
        Some(place(vectors.len() - 1))
    }

    /// Where `exit` goes if it is the loop's own way round, and there are vectors to keep.
    pub(in super::super) fn next_round(&self, exit: &Exit) -> Option<DynamicLabel> {
        let Loop { last, vectors, .. } = self.in_loop.as_ref()?;
        (exit.key == self.key && exit.from == *last && !vectors.is_empty()).then_some(self.top)
    }

    /// Emits the way in from other blocks, if it has vectors to gather, and returns its place.
    pub(in super::super) fn enter_loop(&mut self) -> Option<usize> {
        let vectors = self.in_loop.take().map(|it| it.vectors).filter(|it| !it.is_empty())?;
        let (entry, top) = (self.asm.here(), self.top);
        for (number, vector) in vectors.into_iter().enumerate() {
            let word = |register: Vector| Operand::Memory(RBP, None, register.offset());
            self.asm.broadcast(0, word(vector.into_iter().flatten().next()?));
            for (lane, register) in (0..).zip(vector).filter_map(|(at, it)| Some((at, it?))).skip(1)
            {
                self.asm.insert(0, 0, lane, word(register));
            }
            emit!(self; vmovdqa [r14 + place(number)], xmm0);
        }
        emit!(self; jmp =>top);
        Some(entry)
    }
}

const fn place(number: usize) -> i32 {
    in_workspace!(steady) + 16 * number as i32
}

fn may_write(i: Instruction) -> u32 {
    match i.op {
        Op::Lwc1 => 1 << i.ft(),
        Op::Mtc1 => 1 << i.fs(),
        _ => u32::from(i.coprocessor() == Some(1)) << i.fd(),
    }
}
