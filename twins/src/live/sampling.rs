//! With no mode given, twins are checked on as many calls as a small allowance pays for.
//!
//! Even a trap that is passed costs time, so a hook has none while it rests. Costs are in
//! instructions of the interpreter, so the same calls are chosen in every run.

use super::slot::Slot;
use super::trust::Mode;
use crate::check::Check;

pub const CALLS_IN_A_ROW: u32 = 8;
/// A call that runs longer than this is let go.
pub const LONGEST_CALL: u64 = 100_000;

const FRAME_ALLOWANCE: i64 = 1_500;
const MOST_SAVED: i64 = 20 * FRAME_ALLOWANCE;
const CALL_COST: u64 = 150;
const CROSSING_COST: u64 = 100;
/// Setting a trap and clearing it each have some code compiled again.
const TRAP_COST: i64 = 4_000;

#[derive(Default)]
pub struct Allowance(i64);

impl Allowance {
    pub fn pay_for(&mut self, check: &Check) {
        let cost = CALL_COST
            + check.instructions
            + check.side.spent()
            + CROSSING_COST * u64::from(check.crossings);
        self.0 -= cost as i64;
    }

    /// Ends a frame. Returns whether that has ended the rest of a hook: the one that has had the longest.
    pub fn end_frame(&mut self, slots: &mut [Slot]) -> bool {
        self.0 = MOST_SAVED.min(self.0 + FRAME_ALLOWANCE);
        let resting =
            slots.iter_mut().filter(|slot| slot.samples_left == 0 && slot.mode() == Mode::Sample);
        let Some(slot) = resting.min_by_key(|slot| slot.resting_since).filter(|_| self.0 > 0)
        else {
            return false;
        };
        slot.samples_left = CALLS_IN_A_ROW;
        self.0 -= TRAP_COST;
        true
    }
}
