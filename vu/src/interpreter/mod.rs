//! The interpreter, which defines what a vector unit does.

pub(crate) mod lower;
pub(crate) mod upper;

use std::ops::Range;

use serde::{Deserialize, Serialize};
use twinstep_float::Flags;

use crate::control::status;
use crate::decode::{LowerOp, Macro, Pair, UpperOp};
use crate::{NoPort, Port, Vu};

/// A program without branches still reaches a stopping place at each multiple of this.
pub(crate) const LONGEST_SPAN: u16 = 256;

/// Where the program is, and what the last pair left for after this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Flow {
    pub pc: u16,
    /// Set in a delay slot, whether or not the branch is taken.
    pub jump: Option<u16>,
    /// The pair at `pc` is the last.
    pub ending: bool,
}

impl Flow {
    pub fn at(pc: u16) -> Self {
        Self { pc, jump: None, ending: false }
    }
}

/// The pairs that have been decoded since they were written.
#[derive(Default)]
pub(crate) struct Decoded(Vec<Option<Pair>>);

impl Decoded {
    pub fn forget(&mut self, pairs: Range<usize>) {
        if let Some(pairs) = self.0.get_mut(pairs) {
            pairs.fill(None);
        }
    }
}

impl Clone for Decoded {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Vu {
    /// Runs to the next stopping place.
    pub(crate) fn interpret(&mut self, port: &mut dyn Port) {
        self.interpret_until(u64::MAX, port);
    }

    /// Runs to the next stopping place, or to `until` if that comes first.
    pub(crate) fn interpret_until(&mut self, until: u64, port: &mut dyn Port) {
        let mut decoded = std::mem::take(&mut self.decoded.0);
        decoded.resize(self.code().len(), None);
        loop {
            let pc = (self.flow.pc & self.unit.pc_mask()) as usize;
            let pair = decoded[pc].get_or_insert_with(|| Pair::decode(self.unit, self.code()[pc]));
            if self.step(pair, port) || self.cycle >= until {
                break;
            }
        }
        self.decoded.0 = decoded;
    }

    /// Executes one pair, and says whether a stopping place follows it.
    #[inline]
    fn step(&mut self, pair: &Pair, port: &mut dyn Port) -> bool {
        let stall = self.pipeline.schedule.stall(pair) as u64;
        if stall != 0 {
            self.pipeline.idle(&mut self.regs, stall);
            self.cycle += stall;
        }

        let Flow { pc, jump: delayed, ending } = self.flow;
        let following = delayed.unwrap_or(pc.wrapping_add(1)) & self.unit.pc_mask();
        let old_vi = self.regs.vi(pair.lower.writes_vi);
        let mut flags = self.pipeline.flags[0];
        // Each half reads the registers as they were before the pair.
        let result =
            (pair.upper.op != UpperOp::Nop).then(|| self.compute_upper(&pair.upper, &mut flags));
        let jump = if pair.lower.is_branch() {
            Some(self.branch(&pair.lower, pc, following))
        } else {
            if !pair.lower.is_nop() {
                self.execute_lower(&pair.lower, &mut flags, port);
            }
            None
        };
        if let Some(result) = result {
            self.regs.set_vf(pair.upper.writes, result);
        }

        let tick = self.pipeline.schedule.issue(pair);
        let computed = self.pipeline.schedule.recent[0].computed_vi != 0;
        self.pipeline.shift(&mut self.regs, tick, flags, if computed { old_vi } else { 0 });
        self.cycle += 1;
        self.instructions += 1;

        let marks = pair.marks;
        let stops = (marks.debug() as u8 * status::D_BIT) | (marks.trace() as u8 * status::T_BIT);
        let stops = stops & self.control.stop_enables;
        self.control.stopped_by |= stops;
        self.m_bit_seen |= marks.release();
        self.flow = Flow { pc: following, jump, ending: marks.end() || stops != 0 };
        if ending || (stops != 0 && jump.is_none()) {
            self.control.interrupt |= self.control.stopped_by != 0;
            self.finish();
            return true;
        }
        delayed.is_some()
            || marks.release()
            || pair.lower.op == LowerOp::Xgkick
            || (following.is_multiple_of(LONGEST_SPAN) && jump.is_none() && !self.flow.ending)
    }

    /// Executes a COP2 arithmetic instruction while no program runs. Q and the flags land at once:
    /// the EE keeps the time.
    pub fn execute_macro(&mut self, opcode: u32) {
        self.execute_macro_with(opcode, &mut NoPort);
    }

    /// As [`execute_macro`](Self::execute_macro), with VU1's registers in reach of loads and stores.
    pub fn execute_macro_with(&mut self, opcode: u32, port: &mut dyn Port) {
        let mut flags = self.regs.flags;
        match Macro::decode(opcode) {
            Macro::Upper(upper) => {
                let result = self.compute_upper(&upper, &mut flags);
                self.regs.set_vf(upper.writes, result);
            }
            Macro::Lower(lower) => {
                self.execute_lower(&lower, &mut flags, port);
                if matches!(lower.op, LowerOp::Div | LowerOp::Sqrt | LowerOp::Rsqrt) {
                    self.regs.q = std::mem::take(&mut self.pipeline.next_q);
                    flags.record_divide(Flags(std::mem::take(&mut self.pipeline.next_q_flags)));
                }
            }
        }
        self.regs.flags = flags;
    }
}
