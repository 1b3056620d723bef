//! Results that a loop's next round will overwrite are stored only on the way out of the loop.
//!
//! This needs a loop that starts with a run and has only integer work after it, so that the results
//! stay in their host vectors. Once a round's base registers have passed their test, nothing can
//! stop it before it has overwritten them. The way round therefore makes that test first.

use dynasmrt::DynamicLabel;

use super::Run;
use super::graph::Source;
use crate::decode::{Cost, Instruction, Op};
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{Flag, Operand, RBP, emit};
use crate::recompiler::translate::Translator;

/// A register whose value is only in a lane of a host vector.
#[derive(Clone, Copy)]
pub struct Unstored {
    pub register: Vector,
    pub host: u8,
    pub lane: u8,
}

/// The way into a loop's first run for a round whose bases have been tested.
pub struct Reentry {
    pub label: DynamicLabel,
    pub loads: Vec<(usize, i32)>,
}

impl Translator<'_> {
    /// The results that need not be stored yet, of a run that ends before `end`.
    pub(super) fn can_wait(&mut self, run: &Run, end: u32) -> Vec<Unstored> {
        let Some(last) = self.loop_end().filter(|_| self.path.instructions == 0) else {
            return Vec::new();
        };
        if !(end..=last).step_by(4).all(|pc| self.read(pc).is_some_and(keeps_vectors)) {
            return Vec::new();
        }
        let waits = |(register, source)| {
            let (Vector::Fpr(_), Source::Node(node)) = (register, source) else { return None };
            let (host, lane) = run.packs.place(node);
            (!run.graph.reads(register)).then_some(Unstored { register, host, lane })
        };
        run.graph.results().filter_map(waits).collect()
    }

    /// The host's flags are kept.
    pub(in super::super) fn store_lanes(&mut self, results: &[Unstored]) {
        for &Unstored { register, host, lane } in results {
            let at = register.offset();
            if lane == 0 {
                emit!(self; vmovd [rbp + at], Rx(host));
            } else {
                emit!(self; vextractps DWORD [rbp + at], Rx(host), lane as i8);
            }
        }
    }

    /// After code that has left the results in memory alone.
    pub(in super::super) fn reload_lanes(&mut self, results: &[Unstored]) {
        for &Unstored { register, host, lane } in results {
            self.asm.insert(host, host, lane, Operand::Memory(RBP, None, register.offset()));
        }
    }

    /// The host's flags are kept.
    pub(in super::super) fn store_unstored(&mut self) {
        let results = std::mem::take(&mut self.path.known.unstored);
        self.store_lanes(&results);
    }

    /// As [`Self::count`] for an exit to the block's own start, but goes round at once if it can.
    pub(in super::super) fn count_round(&mut self) {
        let Some(Reentry { label, loads }) = self.reentry.take() else { return self.count() };
        let outside = self.label();
        self.widen(u32::MAX);
        self.check_bases(&loads, outside);
        self.count();
        self.jump_if(Flag::SIGN, label);
        let (counted, path) = (self.label_here(), self.path.clone());
        self.rarely(outside, move |this| {
            this.path = path;
            this.count();
            emit!(this; jmp =>counted);
        });
    }
}

/// Whether its native code neither reads an FPU register nor changes `xmm7` and up.
fn keeps_vectors(i: Instruction) -> bool {
    use Cost::{Alu, ConditionalMove, Load, Shift, Store};
    let is_simple = matches!(i.row().cost, Alu | Shift | ConditionalMove | Load | Store);
    i.coprocessor().is_none() && !matches!(i.op, Op::Lq | Op::Sq) && (is_simple || i.is_branch())
}
