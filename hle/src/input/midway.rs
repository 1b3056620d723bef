//! Changing what a run's input is, after the run has begun.

use anyhow::{Result, ensure};
use twinstep_twins::Session;

use super::{Input, Patches, Script};
use crate::files::Output;
use crate::{Mode, Options};

impl Input {
    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// A recording cannot hold every change, and a replay would no longer match after one.
    /// `change` is as in "the console cannot be reset". A debugger's history ends at one too.
    pub fn check_free(&mut self, change: &str) -> Result<()> {
        ensure!(!self.is_recording(), "{change} while input is being recorded");
        ensure!(self.replay().is_none(), "{change} in a run that plays a recording");
        self.changes.jumps += 1;
        Ok(())
    }

    /// Forgets the script, and counts frames from the present one.
    pub fn start_again(&mut self, patches: &Patches, session: &Session) -> Result<()> {
        let fresh = Self::new(Script::default(), patches, &Options::default(), session)?;
        *self = Self { changes: self.changes, ..fresh };
        Ok(())
    }

    /// Begins a recording that starts from a save state of this moment.
    pub fn record_from_here(
        &mut self,
        path: &Output,
        patches: &Patches,
        session: &mut Session,
    ) -> Result<()> {
        self.check_free("no recording can begin")?;
        ensure!(!self.is_playing(session), "no recording can begin while a script is playing");
        let chosen = session.hooks().into_iter().filter(|hook| hook.mode != Mode::default());
        let modes = chosen.map(|hook| (hook.name, hook.mode)).collect();
        self.start_again(patches, session)?;
        self.record(path, modes, patches.clone(), session, true)?;
        self.frame(session, &mut Vec::new())
    }
}
