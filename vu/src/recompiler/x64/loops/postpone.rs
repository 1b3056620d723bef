//! Letting a counted loop's time pass without running it.
//!
//! The machine runs VU1 in short slices, between uploads to its other buffer. While nothing looks
//! at a loop's registers or quadwords, each of those slices only moves the clock.

use std::sync::Arc;

use super::{CountedLoop, FEWEST_ROUNDS, Stretch};
use crate::{NoPort, Port, Vu};

/// Rounds that `Vu::cycle` and `Vu::instructions` include, and the rest of the state does not.
#[derive(Clone)]
pub struct Postponed {
    counted: Arc<CountedLoop>,
    /// When the first began.
    cycle: u64,
    rounds: u32,
    /// The most that there can be.
    limit: u32,
}

impl Postponed {
    /// `None` if the loop is about to end.
    pub(in super::super) fn new(counted: &Arc<CountedLoop>, vu: &Vu) -> Option<Self> {
        let (limit, cycle) = (counted.rounds(vu), vu.cycle);
        (limit >= counted.count.fewest).then(|| Self {
            counted: Arc::clone(counted),
            cycle,
            rounds: 0,
            limit,
        })
    }
}

impl Vu {
    /// Lets as many rounds pass as can be postponed, up to `until`. Returns whether they were the
    /// loop's last.
    #[inline]
    pub(in crate::recompiler) fn pass_rounds(&mut self, until: u64) -> bool {
        let Some(postponed) = &self.recompiler.postponed else { return false };
        let Postponed { ref counted, rounds, limit, .. } = *postponed;
        let left = u64::from(limit - rounds);
        let mut more = until.saturating_sub(self.cycle).div_ceil(counted.cycles).min(left);
        if self.kick.active {
            more = more.min(counted.rounds_before_transfer(self, rounds));
        }
        self.cycle += more * counted.cycles;
        self.instructions += more * counted.pairs;
        if let Some(postponed) = &mut self.recompiler.postponed {
            postponed.rounds += more as u32;
        }
        more == left
    }

    /// Lets rounds pass up to `until`. If one has to run before then, this runs it and all before it.
    #[inline]
    pub(in crate::recompiler) fn postpone(&mut self, until: u64, port: &mut dyn Port) {
        let has_ended = self.pass_rounds(until);
        if self.cycle < until {
            self.run_postponed(0);
            // After a round that XGKICK had to see, the rest can be postponed again.
            self.run_now(if has_ended { until } else { self.cycle + 1 }, port);
        }
    }

    /// Runs the postponed rounds. Unless another follows at once, one must be `ordinary`.
    #[inline(never)]
    pub(in crate::recompiler) fn run_postponed(&mut self, ordinary: u32) {
        let Some(Postponed { counted, cycle, rounds, .. }) = self.recompiler.postponed.take()
        else {
            return;
        };
        let (mut grouped, wanted) = (0, rounds.saturating_sub(ordinary));
        if wanted >= FEWEST_ROUNDS && counted.can_group(self, wanted) {
            grouped = self.with_engine(|engine, vu| engine.run_groups(vu, wanted)).unwrap_or(0);
        }
        self.cycle = cycle + u64::from(grouped) * counted.cycles;
        self.instructions -= u64::from(rounds - grouped) * counted.pairs;
        let end = cycle + u64::from(rounds) * counted.cycles;
        while self.cycle < end {
            // None of these rounds has a store that XGKICK must see.
            self.run_now(end, &mut NoPort);
        }
    }

    /// Whether a postponed round stores to `length` quadwords from `first`, or with `or_loads`
    /// loads from them.
    #[inline]
    pub(in crate::recompiler) fn postponed_rounds_use(
        &self,
        first: u32,
        length: u32,
        or_loads: bool,
    ) -> bool {
        let stretch = Stretch { first, length };
        self.recompiler.postponed.as_ref().is_some_and(
            |&Postponed { ref counted, rounds, .. }| {
                rounds != 0
                    && (counted.stores_to(self, rounds, stretch)
                        || (or_loads && counted.loads_from(self, rounds, stretch)))
            },
        )
    }
}
