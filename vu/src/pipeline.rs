//! Work in flight.
//!
//! VF and VI results are stored at once, and a reader stalls until they would have arrived. Flags,
//! Q and P have no interlock, so their values wait here. The [`Schedule`] depends only on the
//! instructions issued, never on data, which lets the recompiler run it at compile time.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use twinstep_float::Flags;

use crate::decode::{Efu, Fields, LowerOp, Pair};
use crate::{FlagSet, Registers};

/// Cycles from an FMAC instruction's issue until its results and flags can be read.
pub(crate) const FMAC_LATENCY: u8 = 4;

/// What one cycle's pair writes. A stalled cycle writes nothing.
#[derive(Clone, Copy, Debug, Default, Eq, Serialize, Deserialize)]
#[repr(C, align(8))]
pub(crate) struct Writes {
    upper: Fields,
    lower: Fields,
    /// A VI register on its way from memory.
    loaded_vi: u8,
    /// A VI register from the integer unit, which a branch sees late.
    pub computed_vi: u8,
}

impl PartialEq for Writes {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.word() == other.word()
    }
}

impl Hash for Writes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.word());
    }
}

impl Writes {
    /// The recompiler looks up a schedule whenever it is entered.
    #[inline]
    fn word(self) -> u64 {
        let Self { upper, lower, loaded_vi, computed_vi } = self;
        let fields = |it: Fields| u64::from(it.register) | u64::from(it.lanes.0) << 8;
        fields(upper)
            | fields(lower) << 16
            | (u64::from(loaded_vi) | u64::from(computed_vi) << 8) << 32
    }

    #[inline]
    fn of(pair: &Pair) -> Self {
        use LowerOp as Op;
        let (loaded_vi, computed_vi) = match pair.lower.op {
            Op::Ilw => (pair.lower.writes_vi, 0),
            // A flag test reaches a branch in the very next pair.
            Op::Fceq | Op::Fcand | Op::Fcor | Op::Fcget | Op::Fseq | Op::Fsand | Op::Fsor => (0, 0),
            Op::Fmeq | Op::Fmand | Op::Fmor => (0, 0),
            _ => (0, pair.lower.writes_vi),
        };
        Self { upper: pair.upper.writes, lower: pair.lower.writes, loaded_vi, computed_vi }
    }

    #[inline]
    fn blocks(self, pair: &Pair) -> bool {
        let reads =
            |written: Fields| pair.reads[written.register as usize & 31].0 & written.lanes.0 != 0;
        reads(self.upper)
            || reads(self.lower)
            || (self.loaded_vi != 0 && pair.lower.reads_vi.contains(&self.loaded_vi))
    }
}

/// When the work in flight finishes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Schedule {
    /// The last four cycles, the latest first.
    pub recent: [Writes; 4],
    /// `computed_vi` of the last pair, however long ago that was.
    last_computed_vi: u8,
    /// Cycles until the divider's result is in Q; 0 when it is idle.
    pub q_wait: u8,
    pub p_wait: u8,
}

/// What happens at the end of a cycle.
#[derive(Clone, Copy)]
pub(crate) struct Tick {
    /// The divider's flags join this cycle's, so that they arrive together with Q.
    pub divider_flags: bool,
    pub q_lands: bool,
    pub p_lands: bool,
}

impl Schedule {
    /// The cycles that `pair` waits before it issues.
    #[inline]
    pub fn stall(&self, pair: &Pair) -> u8 {
        let hazard = self.recent[..3].iter().position(|writes| writes.blocks(pair));
        let operands = hazard.map_or(0, |age| FMAC_LATENCY - 1 - age as u8);
        operands.max(match pair.lower.op {
            LowerOp::Div | LowerOp::Sqrt | LowerOp::Rsqrt | LowerOp::Waitq => self.q_wait,
            LowerOp::Efu(_) | LowerOp::Waitp => self.p_wait.saturating_sub(1),
            _ => 0,
        })
    }

    /// Ends a stalled cycle.
    #[inline]
    pub fn idle(&mut self) -> Tick {
        self.tick(Writes::default())
    }

    /// Ends the cycle in which `pair` issues.
    #[inline]
    pub fn issue(&mut self, pair: &Pair) -> Tick {
        match pair.lower.op {
            LowerOp::Div | LowerOp::Sqrt => self.q_wait = 7,
            LowerOp::Rsqrt => self.q_wait = 13,
            LowerOp::Efu(function) => self.p_wait = efu_latency(function),
            _ => {}
        }
        let writes = Writes::of(pair);
        self.last_computed_vi = writes.computed_vi;
        self.tick(writes)
    }

    #[inline]
    fn tick(&mut self, writes: Writes) -> Tick {
        let tick = Tick {
            divider_flags: self.q_wait == FMAC_LATENCY,
            q_lands: self.q_wait == 1,
            p_lands: self.p_wait == 1,
        };
        let [first, second, third, _] = self.recent;
        self.recent = [writes, first, second, third];
        self.q_wait = self.q_wait.saturating_sub(1);
        self.p_wait = self.p_wait.saturating_sub(1);
        tick
    }

    /// A conditional branch straight after a write to `register` sees the value from before the
    /// earliest write of the last four cycles. This gives that write's place in `recent`.
    #[inline]
    pub fn overtaken_write(&self, register: u8) -> Option<usize> {
        if register == 0 || register != self.last_computed_vi {
            return None;
        }
        self.recent.iter().rposition(|writes| writes.computed_vi == register)
    }

    /// The cycles by which the divider and the EFU put off the end of a program.
    pub fn drain_cycles(&self) -> u8 {
        self.q_wait.saturating_sub(4).max(self.p_wait.saturating_sub(5))
    }
}

const fn efu_latency(function: Efu) -> u8 {
    match function {
        Efu::Esadd => 11,
        Efu::Esum | Efu::Ercpr | Efu::Esqrt => 12,
        Efu::Ersadd | Efu::Eleng | Efu::Ersqrt => 18,
        Efu::Erleng => 24,
        Efu::Esin => 29,
        Efu::Eexp => 44,
        Efu::Eatan | Efu::Eatanxy | Efu::Eatanxz => 54,
    }
}

/// The schedule and the values that wait in it. It is empty while no program runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Pipeline {
    /// The flags after each of the last three cycles, the latest first.
    pub flags: [FlagSet; 3],
    /// What each `computed_vi` of `schedule.recent` replaced; 0 where there is none.
    pub old_vi: [u16; 4],
    pub next_q: u32,
    pub next_p: u32,
    /// The I and D bits that belong to `next_q`.
    pub next_q_flags: u8,
    pub schedule: Schedule,
}

impl Pipeline {
    pub fn filled_with(flags: FlagSet) -> Self {
        Self { flags: [flags; 3], ..Self::default() }
    }

    /// Moves the values on by the cycle that `tick` ended, whose own flags are `newest`.
    #[inline]
    pub fn shift(&mut self, regs: &mut Registers, tick: Tick, mut newest: FlagSet, old_vi: u16) {
        if tick.divider_flags {
            newest.record_divide(Flags(self.next_q_flags));
        }
        if tick.q_lands {
            regs.q = self.next_q;
        }
        if tick.p_lands {
            regs.p = self.next_p;
        }
        let [first, second, third] = self.flags;
        (self.flags, regs.flags) = ([newest, first, second], third);
        let [first, second, third, _] = self.old_vi;
        self.old_vi = [old_vi, first, second, third];
    }

    /// Lets `cycles` pass with nothing issued.
    #[inline]
    pub fn idle(&mut self, regs: &mut Registers, cycles: u64) {
        let schedule = &self.schedule;
        let until_empty = FMAC_LATENCY.max(schedule.q_wait).max(schedule.p_wait);
        for _ in 0..cycles.min(until_empty as u64) {
            let tick = self.schedule.idle();
            self.shift(regs, tick, self.flags[0], 0);
        }
    }

    /// Lands everything in flight.
    pub fn drain(&mut self, regs: &mut Registers) {
        self.idle(regs, u64::MAX);
        *self = Self::default();
    }
}
