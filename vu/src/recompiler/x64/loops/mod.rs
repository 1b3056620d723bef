//! Counted loops on VU1, which run eight rounds at a time.
//!
//! A *counted loop* is a span that branches to its own start until a counter reaches a bound, and
//! whose addresses move by fixed steps. Most vertex loops are such. Its cycles and the quadwords
//! that it touches are known before it runs, so its *rounds* can be [postponed](postpone) until
//! something needs their results.
//!
//! They then run in *groups* of eight, with a host vector for each field of a register and a host
//! lane for each round. That needs a loop in which no value depends on its own earlier self, other
//! than the counters. A group stores nothing until all its operands have passed the tests of
//! [`ranges`](super::ranges). If one fails, the span's ordinary code runs the remaining rounds.
//!
//! A group leaves only the state that the next round reads. An ordinary round therefore always
//! follows the last group, and overwrites the rest.
//!
//! | File | Step |
//! |---|---|
//! | `trace` | Follows one round, and finds the counters |
//! | `formulas`, `graph` | The instructions as operations on host vectors |
//! | `order` | Puts the operations in an order for a group |
//! | `group`, `allocate`, `ymm` | The code for that |

mod allocate;
mod formulas;
mod graph;
mod group;
mod order;
mod postpone;
mod trace;
mod ymm;

pub use postpone::Postponed;

use super::plan::{Issue, Plan};
use crate::Vu;
use crate::decode::UpperOp;
use crate::kick::CYCLES_PER_QUADWORD;

/// The rounds in a group.
pub(super) const GROUP: usize = 8;
/// Fewer rounds take less time one by one than as a group.
const FEWEST_ROUNDS: u32 = 4;
/// The quadwords of VU1's data memory.
const QUADWORDS: u32 = 1024;

/// An integer that moves by `step` in each round, from a VI register plus `offset`.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub register: u8,
    pub offset: u16,
    pub step: i16,
}

impl Linear {
    fn at(self, vu: &Vu, round: u32) -> u16 {
        let moved = (self.step as u16).wrapping_mul(round as u16);
        vu.regs.vi(self.register).wrapping_add(self.offset).wrapping_add(moved)
    }

    /// The addresses of so many rounds, which are at least one.
    fn stretch(self, vu: &Vu, rounds: u32) -> Stretch {
        let lowest = self.at(vu, if self.step < 0 { rounds - 1 } else { 0 });
        let length = u32::from(self.step.unsigned_abs()) * (rounds - 1) + 1;
        Stretch { first: lowest.into(), length }
    }
}

/// Quadwords of data memory, which can wrap round its end.
#[derive(Clone, Copy)]
struct Stretch {
    first: u32,
    length: u32,
}

impl Stretch {
    fn overlaps(self, other: Self) -> bool {
        let holds = |this: Self, at: u32| at.wrapping_sub(this.first) % QUADWORDS < this.length;
        holds(self, other.first) || holds(other, self.first)
    }
}

struct Load {
    address: Linear,
    /// How many of the round's stores come before it.
    after_stores: usize,
}

struct Store {
    address: Linear,
    /// From the start of the round.
    cycle: u32,
}

/// The loop goes on while `(sides[0] - sides[1] + bias)` has the sign opposite to its step.
pub(super) struct Count {
    pub sides: [Linear; 2],
    bias: i32,
    /// A loop with fewer rounds to go is not postponed.
    pub fewest: u32,
}

impl Count {
    pub fn step(&self) -> i32 {
        self.sides[0].step.wrapping_sub(self.sides[1].step).into()
    }
}

/// What is known of a counted loop's time and of its use of memory.
pub(super) struct CountedLoop {
    cycles: u64,
    pairs: u64,
    pub count: Count,
    /// Each of these registers is set from another, and moves by steps only if it starts as this.
    followers: Vec<(u8, Linear)>,
    loads: Vec<Load>,
    stores: Vec<Store>,
}

/// The rounds that repay leaving a span's ordinary code and coming back, by rough counts of host
/// instructions.
fn fewest_worth_postponing(plan: &Plan) -> u32 {
    const LEAVING: u32 = 2500;
    let cost = |issue: &Issue| match issue.pair.upper.op {
        UpperOp::Arithmetic(_) => 35,
        _ => 5,
    };
    LEAVING.div_ceil(plan.issues().map(cost).sum()).max(FEWEST_ROUNDS)
}

/// The loop and the code for its groups, with that code's entry. The span must lead back to its
/// own start, in the shape that it started in.
pub(super) fn compile(plan: &Plan) -> Option<(CountedLoop, Vec<u8>, usize)> {
    let (counted, round) = trace::trace(plan)?;
    let (code, entry) = group::compile(&round, &order::order(&round.graph)?)?;
    Some((counted, code, entry))
}

impl CountedLoop {
    /// How many rounds from here are sure to take the branch.
    pub fn rounds(&self, vu: &Vu) -> u32 {
        if self.followers.iter().any(|&(follower, to)| vu.regs.vi(follower) != to.at(vu, 0)) {
            return 0;
        }
        let (Count { sides: [left, right], bias, .. }, step) = (&self.count, self.count.step());
        let difference = i32::from(left.at(vu, 0).wrapping_sub(right.at(vu, 0)) as i16) + bias;
        ((-difference * step.signum()).max(0) as u32).div_ceil(step.unsigned_abs())
    }

    /// How many rounds from `round`, which begins at `vu.cycle`, store to nothing that XGKICK has
    /// yet to be given.
    fn rounds_before_transfer(&self, vu: &Vu, round: u32) -> u64 {
        let kick = &vu.kick;
        let limit = |Store { address, cycle }: &Store| {
            let ahead = u32::from(address.at(vu, round).wrapping_sub(kick.address)) % QUADWORDS;
            let read = kick.due.saturating_add(u64::from(ahead) * CYCLES_PER_QUADWORD);
            let lead = read.saturating_sub(vu.cycle + u64::from(*cycle));
            let lost_a_round =
                self.cycles as i64 - i64::from(address.step) * CYCLES_PER_QUADWORD as i64;
            let caught = lead.div_ceil(lost_a_round.max(1) as u64);
            // A store that goes all the way round memory comes up behind the transfer.
            let laps = (QUADWORDS - ahead).div_ceil(address.step.max(1) as u32);
            caught.min(laps.into())
        };
        self.stores.iter().map(limit).min().unwrap_or(u64::MAX)
    }

    fn stores_to(&self, vu: &Vu, rounds: u32, stretch: Stretch) -> bool {
        self.stores.iter().any(|store| store.address.stretch(vu, rounds).overlaps(stretch))
    }

    fn loads_from(&self, vu: &Vu, rounds: u32, stretch: Stretch) -> bool {
        self.loads.iter().any(|load| load.address.stretch(vu, rounds).overlaps(stretch))
    }

    /// Whether so many rounds can run in groups. A group changes no flag but Z and S, and makes all
    /// of its loads before any of its stores.
    pub fn can_group(&self, vu: &Vu, rounds: u32) -> bool {
        const DIVIDER_FLAGS: u16 = 0x30;
        let status = vu.regs.flags.status;
        let is_calm = vu.pipeline.next_q_flags == 0
            && status & DIVIDER_FLAGS == 0
            && vu.pipeline.flags.iter().all(|flags| (flags.status ^ status) & !15 == 0);
        is_calm && !self.loads.iter().any(|load| self.reads_own_group(vu, rounds, load))
    }

    fn reads_own_group(&self, vu: &Vu, rounds: u32, load: &Load) -> bool {
        let read = load.address.stretch(vu, rounds);
        self.stores.iter().enumerate().any(|(number, Store { address, .. })| {
            let meets = |later: u32| {
                u32::from(load.address.at(vu, later) ^ address.at(vu, 0)) % QUADWORDS == 0
            };
            let soonest = u32::from(number >= load.after_stores);
            address.stretch(vu, rounds).overlaps(read)
                && (address.step != load.address.step || (soonest..GROUP as u32).any(meets))
        })
    }
}
