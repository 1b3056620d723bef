//! The in-order, two-way pipeline, as a scoreboard.
//!
//! Its clock runs only while instructions issue or wait for each other. A stall from outside (memory,
//! a cache miss, VU0) freezes it and goes straight to the machine's clock. So the pipeline's state
//! depends on nothing but the path taken, and the recompiler can work it out ahead of time.

use serde::{Deserialize, Serialize};

use super::issue::{Extras, Issue, resource};
use crate::decode::Cost;

/// The longest that any instruction cares about a source after it became ready.
const HINDSIGHT: u64 = 2;
/// Longer than any latency.
const HORIZON: u64 = 64;
/// Added when a register jump directly follows the load of its address.
const JUMP_AFTER_LOAD: u64 = 2;

/// What the next instruction needs to know of the last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Previous {
    /// The classes that may still issue in its cycle.
    partners: u8,
    destination: u8,
    loads: u8,
    /// No instruction has issued since `Pipeline::number` was set.
    #[serde(skip)]
    numbered: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(from = "Residue", into = "Residue")]
pub struct Pipeline {
    /// When the last instruction issued.
    now: u64,
    previous: Previous,
    number: u32,
    ready: [u64; resource::COUNT],
}

/// A pipeline's state without its clock: equal residues behave alike from here on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Residue {
    previous: Previous,
    /// Scoreboard entries, and their ready times from `HINDSIGHT` cycles ago.
    pending: Vec<(u8, u8)>,
}

impl Default for Pipeline {
    fn default() -> Self {
        Self { now: HORIZON, previous: Previous::default(), number: 0, ready: [0; resource::COUNT] }
    }
}

impl Pipeline {
    #[inline(always)]
    fn ready(&self, entry: u8) -> u64 {
        self.ready[entry as usize % resource::COUNT]
    }

    /// Issues one instruction and returns the cycles since the one before: 0 if they pair.
    #[inline(always)]
    pub fn issue(&mut self, issue: Issue) -> u32 {
        let before = self.now;
        let operands = self.ready(issue.reads[0]).max(self.ready(issue.reads[1]));
        match issue.extras {
            None => self.enter(issue, operands),
            Some(cost) => self.enter_with_extras(issue, cost, operands),
        }
        (self.now - before) as u32
    }

    #[inline(always)]
    fn enter(&mut self, issue: Issue, operands: u64) {
        let Issue { destination, loads, .. } = issue;
        let pairs = self.previous.partners & issue.class != 0
            && operands <= self.now
            && (destination != self.previous.destination || destination == resource::SINK);
        self.now = operands.max(self.now + u64::from(!pairs));
        let partners = if pairs { 0 } else { issue.partners };
        self.previous = Previous { partners, destination, loads, numbered: false };
        self.ready[destination as usize % resource::COUNT] = self.now + u64::from(issue.latency);
    }

    #[inline(never)]
    fn enter_with_extras(&mut self, issue: Issue, cost: Cost, operands: u64) {
        let extras = Extras::of(cost).unwrap_or_default();
        let first = issue.reads[0];
        let delay = if cost == Cost::JumpRegister && first != 0 && first == self.previous.loads {
            JUMP_AFTER_LOAD
        } else {
            u64::from(extras.source_delay)
        };
        let units = extras.waits_for.iter().map(|&entry| self.ready(entry));
        let operands = units.fold(operands.max(self.ready(first) + delay), u64::max);
        self.enter(issue, operands);
        for &(entry, cycles) in extras.occupies {
            self.ready[entry as usize] = self.now + u64::from(cycles);
        }
        self.now += u64::from(extras.holds);
    }

    /// Fetching restarts elsewhere, which takes `cycles`.
    #[inline(always)]
    pub fn redirect(&mut self, cycles: u32) {
        self.now += u64::from(cycles);
        self.previous = Previous::default();
    }

    /// Lets all that is under way end.
    #[inline]
    pub fn drain(&mut self) {
        self.redirect(HORIZON as u32);
    }

    /// The recompiler's number for this state's residue, until the state changes.
    #[inline]
    pub fn number(&self) -> Option<u32> {
        self.previous.numbered.then_some(self.number)
    }

    #[inline]
    pub fn set_number(&mut self, number: u32) {
        (self.number, self.previous.numbered) = (number, true);
    }

    pub fn forget_number(&mut self) {
        self.previous.numbered = false;
    }

    pub fn residue(&self) -> Residue {
        let mut previous = Previous { numbered: false, ..self.previous };
        let open = previous.partners != 0;
        if !open {
            previous.destination = 0;
        }
        let next = self.now + u64::from(!open);
        const { assert!(resource::VECTOR_DIVIDER < resource::SINK / 8 * 8) };
        // Few entries are pending, and testing a group of them at once takes no branches.
        let groups = (0..).step_by(8).zip(self.ready[..resource::SINK.into()].as_chunks::<8>().0);
        let lateness = |bits, ready: &u64| bits | next.wrapping_sub(ready + HINDSIGHT);
        let mut pending = Vec::new();
        for (first, _) in groups.filter(|(_, group)| group.iter().fold(0, lateness) >> 63 != 0) {
            for entry in first..first + 8 {
                let coprocessor = (resource::FPR..resource::HI_LO_0).contains(&entry);
                if self.ready(entry) + if coprocessor { HINDSIGHT } else { 0 } > next {
                    pending.push((entry, (self.ready(entry) + HINDSIGHT - self.now) as u8));
                }
            }
        }
        Residue { previous, pending }
    }

    #[inline]
    pub fn resume(&mut self, residue: &Residue) {
        self.now += HORIZON;
        self.previous = residue.previous;
        for &(entry, time) in &residue.pending {
            let time = u64::from(time).min(HORIZON - HINDSIGHT);
            self.ready[entry as usize % resource::COUNT] = self.now + time - HINDSIGHT;
        }
    }
}

impl From<Residue> for Pipeline {
    fn from(residue: Residue) -> Self {
        let mut pipeline = Self::default();
        pipeline.resume(&residue);
        pipeline
    }
}

impl From<Pipeline> for Residue {
    fn from(pipeline: Pipeline) -> Self {
        pipeline.residue()
    }
}
