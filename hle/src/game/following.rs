//! The tools that follow a running game: traces, logs of writes and the profile. None changes the run.

use twinstep_twins::{LateResult, LoggedWrite, Profile, ProfileLine, TracedCall};

use super::Game;
use crate::Result;

impl Game {
    /// Logs each call of the functions whose names fit `pattern`, in which `*` is any text, or
    /// of the one at an address.
    pub fn trace(&mut self, pattern: &str) -> Result<()> {
        self.session.trace(pattern)
    }

    /// Undoes every [`Self::trace`].
    pub fn stop_tracing(&mut self) {
        self.session.stop_tracing();
    }

    /// The calls that have been logged since the last time.
    pub fn take_trace(&mut self) -> Vec<TracedCall> {
        self.session.take_trace()
    }

    /// The results of calls that had not returned when [`Self::take_trace`] gave them.
    pub fn take_late_results(&mut self) -> Vec<LateResult> {
        self.session.take_late_results()
    }

    /// Logs each write to a variable, which is named as for [`Self::read`]. From now on the
    /// interpreter runs.
    pub fn log_writes(&mut self, path: &str) -> Result<()> {
        self.session.log_writes(path)
    }

    /// The writes that have been logged since the last time.
    pub fn take_writes(&mut self) -> Vec<LoggedWrite> {
        self.session.take_writes()
    }

    /// Counts every guest call and cycle from now on, which makes the run slower.
    pub fn start_profile(&mut self) {
        self.profile = Some(Profile::start(&mut self.session));
    }

    /// The functions that have taken cycles since [`Self::start_profile`], the busiest first.
    pub fn profile(&mut self) -> Vec<ProfileLine> {
        let Some(profile) = &mut self.profile else { return Vec::new() };
        profile.gather(&mut self.session);
        profile.lines(&self.session)
    }

    /// The profile as a flame graph's input: a line such as `main;draw;sinf 1200` for each chain of calls.
    pub fn folded_stacks(&mut self) -> String {
        let Some(profile) = &mut self.profile else { return String::new() };
        profile.gather(&mut self.session);
        profile.folded_stacks(&self.session)
    }
}
