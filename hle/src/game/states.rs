//! Snapshots and save states.

use std::path::Path;

use twinstep_machine::{PICTURE, Thumbnail};
use twinstep_twins::Session;

use super::Game;
use super::probation::Probation;
use crate::files::Output;
use crate::input::Mark;
use crate::{Error, Result};

/// All of a game at one moment, in memory. As bytes it is a save state.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) state: twinstep_machine::Snapshot,
    /// Where the recording had got to, if there was one.
    mark: Option<Mark>,
}

impl Snapshot {
    /// The contents of a save state's file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.state.to_bytes()
    }

    /// Reads what [`Self::to_bytes`] gave, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let state = twinstep_machine::Snapshot::from_bytes(bytes).map_err(Error::of)?;
        Ok(Self { state, mark: None })
    }

    /// Whether a file starts as a save state does.
    pub fn is_file(path: &Path) -> bool {
        twinstep_machine::Snapshot::is_file(path)
    }
}

impl Game {
    /// Takes a snapshot. Going on from it gives the same results as never having stopped.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.check_intact()?;
        Ok(Snapshot { state: self.session.snapshot()?, mark: self.input.mark(&self.session) })
    }

    /// Carries on from a snapshot of this program. The pads and a recording go back with it; cards
    /// and hooks' modes stay as they are. On an error, so does everything else.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.input.check_return(snapshot.mark.as_ref(), &self.session).map_err(Error::of)?;
        let restore = |session: &mut Session| session.restore(&snapshot.state).map_err(Error::of);
        if snapshot.state.is_foreign() {
            self.probation = Some(Probation::begin(&mut self.session, String::new(), restore)?);
        } else {
            restore(&mut self.session)?;
        }
        self.input.restored(snapshot.mark.as_ref(), &self.session);
        Ok(())
    }

    /// Goes back to a moment that a copy of the machine has played to, as if no more had been run.
    pub(crate) fn take_past(&mut self, state: twinstep_machine::Snapshot) -> Result<()> {
        self.check_intact()?;
        let frame = self.session.machine().frames();
        self.session.restore_machine(state)?;
        self.input.restored(None, &self.session);
        let undone = frame.saturating_sub(self.session.machine().frames());
        self.frames_run = self.frames_run.saturating_sub(undone);
        Ok(())
    }

    /// Writes a save state.
    pub fn save_state(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let mut snapshot = self.snapshot().map_err(|cause| Error::about(path.display(), cause))?;
        snapshot.state.put(&PICTURE, &Thumbnail::of(&self.picture()));
        Output::new(path).write(snapshot.to_bytes())?;
        self.state_saved_at = Some(self.session.machine().cycles());
        Ok(())
    }

    /// Carries on from a save state of this game, as [`Self::restore`] does.
    pub fn load_state(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.input
            .check_return(None, &self.session)
            .map_err(|cause| Error::about(path.display(), cause))?;
        self.probation = Some(Probation::load(&mut self.session, path)?);
        self.input.restored(None, &self.session);
        Ok(())
    }
}
