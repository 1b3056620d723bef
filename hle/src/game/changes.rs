//! Changing in mid-run what a game was started with: its patches, its cards and its recording; and
//! starting it again.

use std::path::{Path, PathBuf};

use twinstep_formats::pnach::{Moment, Selection};

use super::{Game, Notice, flatten};
use crate::files::{Guard, Output, Role};
use crate::input::Patches;
use crate::{Error, Result, cards, patches};

impl Game {
    /// Starts the program again from power-on, as the reset button does. The clock runs on; cards,
    /// patches and hooks' modes stay; a script ends. It is refused in a recording and in a replay.
    pub fn reset(&mut self) -> Result<()> {
        self.check_intact()?;
        self.input.check_free("the console cannot be reset").map_err(flatten)?;
        let fresh = self.session.with_escort(twinstep_machine::Machine::state_after_reset);
        self.session.restore(&fresh.map_err(Error::of)?).map_err(Error::of)?;
        self.session.machine_mut().apply_patches(Moment::Start);
        self.probation = None;
        self.input.start_again(&self.patches_used, &self.session).map_err(flatten)
    }

    /// Puts these patch files and named groups in place of the present ones. What earlier patches
    /// wrote stays in memory until [`Self::reset`]. It is refused in a recording and in a replay.
    pub fn set_patches(&mut self, files: &[PathBuf], groups: &[String]) -> Result<()> {
        self.input.check_free("the patches cannot be changed").map_err(flatten)?;
        let set = patches::load(files, groups).map_err(flatten)?.unwrap_or_default();
        self.patches_used = Patches::of(&set, groups);
        self.session.machine_mut().set_patches(set);
        if self.session.machine().patches().is_some_and(Selection::needs_start) {
            let text = "some of these patches apply only as the game starts, so after a reset";
            self.notices.push(Notice::Warning(text.into()));
        }
        Ok(())
    }

    /// The file or folder of the card in slot 0 or 1, if it has one.
    pub fn card(&self, port: usize) -> Option<&Path> {
        self.storage.card(port % 2)
    }

    /// Writes the card in slot 0 or 1 and takes it out, and puts `card` in, which is made if it is
    /// missing. It is refused while the game saves, in a recording and in a replay.
    pub fn set_card(&mut self, port: usize, card: Option<&Path>) -> Result<()> {
        if self.card(port) == card && card.is_some() {
            return Ok(());
        }
        self.check_cards_free()?;
        self.storage.swap(port % 2, card, self.session.machine_mut()).map_err(flatten)
    }

    /// As [`cards::import`], for the card in a slot. The game finds that it has been out.
    pub fn import_saves(
        &mut self,
        port: usize,
        saves: &[PathBuf],
        replace: bool,
    ) -> Result<Vec<String>> {
        let card = self.card(port).map(Path::to_owned);
        let card = card.ok_or_else(|| Error::of("the slot has no card that is kept in a file"))?;
        self.set_card(port, None)?;
        let imported = cards::import(&card, saves, replace);
        self.set_card(port, Some(&card)).and(imported)
    }

    fn check_cards_free(&mut self) -> Result<()> {
        self.check_intact()?;
        self.input.check_free("a card cannot be changed").map_err(flatten)?;
        self.idle();
        if self.session.machine().is_saving() {
            return Err(Error::of("a card cannot be changed while the game is saving"));
        }
        Ok(())
    }

    /// Records from now on, as [`Options::record`](crate::Options::record) does from the start. A save
    /// state of this moment goes beside the file, and the run's frames count from here.
    pub fn start_recording(&mut self, path: &Output) -> Result<()> {
        self.check_intact()?;
        let mut guard = Guard::default();
        guard.add(Role::Output, "the recording", path);
        guard.check()?;
        self.input.record_from_here(path, &self.patches_used, &mut self.session).map_err(flatten)
    }

    /// Whether input is being recorded.
    pub fn is_recording(&self) -> bool {
        self.input.is_recording()
    }

    /// An error while input is being recorded and the game stands inside a frame, since a recording
    /// holds only what is done between frames.
    pub fn check_recordable(&self) -> Result<()> {
        if self.is_recording() && !self.input.is_at_frame(&self.session) {
            return Err(Error::of(
                "a recording cannot hold a change in the middle of a frame: run to the frame's end first",
            ));
        }
        Ok(())
    }

    /// An error while input is being recorded. `change` is something that no recording can hold.
    pub fn check_not_recording(&self, subject: &str, change: &str) -> Result<()> {
        if self.is_recording() {
            let cause = format!("a recording cannot hold {change}: finish the recording first");
            return Err(Error::about(subject, cause));
        }
        Ok(())
    }

    /// Ends the recording, if there is one, and writes it.
    pub fn finish_recording(&mut self) -> Result<()> {
        self.input.finish(&mut self.session, self.failure.is_none()).map_err(flatten)
    }
}
