//! Taking back a save state that turns out to be damaged.
//!
//! A file with the right checksum can still hold values that no run leaves behind. Those that could
//! hang the machine are refused as it is read. The chips trust the rest, and a wrong one can make a
//! chip panic. So for a while after a file is loaded, the game keeps what it was before; a panic then
//! puts that back, and is reported as a fault of the file.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use twinstep_machine::Snapshot;
use twinstep_twins::Session;

use super::Game;
use crate::{Error, Notice, Result};

/// After this many frames a panic is a bug like any other.
const FRAMES: u64 = 120;

pub(super) struct Probation {
    /// `None` if a twin had waited for too long to be saved.
    before: Option<Snapshot>,
    /// The file's name and a colon, or nothing.
    label: String,
    frames_left: u64,
}

impl Probation {
    pub fn load(session: &mut Session, path: &Path) -> Result<Self> {
        Self::begin(session, format!("{}: ", path.display()), |session| session.load_state(path))
    }

    /// Has `load` put a state from a file into the session. On an error the session is as it was.
    pub fn begin(
        session: &mut Session,
        label: String,
        load: impl FnOnce(&mut Session) -> Result<()>,
    ) -> Result<Self> {
        let probation = Self { before: session.snapshot().ok(), label, frames_left: FRAMES };
        let outcome = quietly(|| {
            load(session)?;
            // These can be asked for before any frame has run.
            let machine = session.machine_mut();
            _ = (machine.picture(), machine.state_hash(), machine.diagnosis());
            Ok(())
        });
        match outcome {
            Ok(loaded) => loaded.map(|()| probation),
            Err(message) => Err(probation.fail(session, &message)),
        }
    }

    /// Counts a frame. Returns whether the probation is over.
    fn pass_frame(&mut self) -> bool {
        self.frames_left -= 1;
        self.frames_left == 0
    }

    fn fail(self, session: &mut Session, message: &str) -> Error {
        let cause = format!(
            "{}the save state is damaged, or has met a bug in Twinstep ({message})",
            self.label
        );
        if self.before.is_some_and(|before| session.restore(&before).is_ok()) {
            return Error::of(cause + "; the game is as it was before the state was loaded");
        }
        session.machine_mut().halt(cause.clone());
        Error::of(cause)
    }
}

impl Game {
    /// Runs `work`, and takes the loaded state back if it panics on probation.
    pub(super) fn on_probation<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(mut probation) = self.probation.take() else { return work(self) };
        let frames = self.frames_run;
        match quietly(|| work(self)) {
            Ok(result) => {
                let is_over = self.frames_run != frames && probation.pass_frame();
                self.probation = (!is_over).then_some(probation);
                result
            }
            Err(message) => {
                // A recording can only have begun at the state that is about to go, so it ends here.
                let unsaved = self.input.finish(&mut self.session, false).err();
                self.notices.extend(unsaved.map(|error| Notice::Warning(format!("{error:#}"))));
                let error = probation.fail(&mut self.session, &message);
                self.input.restored(None, &self.session);
                Err(error)
            }
        }
    }
}

/// Gives a panic's message in place of printing it.
fn quietly<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    let caught = twinstep_formats::contain(|| panic::catch_unwind(AssertUnwindSafe(work)));
    caught.expect("the panic is caught").map_err(|panic| message_of(&*panic).into())
}

pub(super) fn message_of(panic: &(dyn std::any::Any + Send)) -> &str {
    let message = panic.downcast_ref::<String>().map(String::as_str);
    message.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic")
}
