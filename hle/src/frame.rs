//! The number of a frame.

use std::fmt;

/// A vertical blank, by both of the ways in which they are counted.
///
/// A frame's number is its count from power-on. Only a script counts from the start of its run, which
/// is later if the run began at a save state. Where the two differ, it prints as
/// `frame 203 (3 of this run)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Vertical blanks since the console was switched on.
    pub since_power_on: u64,
    /// Vertical blanks since the run began; `None` in a state from before that.
    pub in_run: Option<u64>,
}

impl Frame {
    /// [`Self::in_run`], where it says something that [`Self::since_power_on`] does not.
    pub fn in_run_if_different(self) -> Option<u64> {
        self.in_run.filter(|&in_run| in_run != self.since_power_on)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frame {}", self.since_power_on)?;
        self.in_run_if_different().map_or(Ok(()), |in_run| write!(f, " ({in_run} of this run)"))
    }
}
