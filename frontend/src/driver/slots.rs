//! The numbered save states that the window and PINE share.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use twinstep_hle::Game;

use super::Driver;
use crate::debug::Served;
use crate::folders::{self, Folders};

impl Driver {
    fn slot(&self, slot: u8) -> Result<PathBuf> {
        Ok(Folders::find()?.slot(self.game.program(), slot))
    }

    /// On an error the run goes on as it was.
    pub fn load_state(&mut self, path: &Path) -> Result<()> {
        self.game.load_state(path)?;
        self.jumped = true;
        Ok(())
    }

    /// Answers PINE's tools, until the time if there are any.
    pub fn serve(&mut self, paused: bool, until: Instant) {
        if let Some(pine) = self.pine.take() {
            pine.serve(self, paused, until);
            self.pine = Some(pine);
        }
    }
}

impl Served for Driver {
    fn game(&mut self) -> &mut Game {
        &mut self.game
    }

    fn save_slot(&mut self, slot: u8) -> Result<()> {
        let path = self.slot(slot)?;
        folders::make_room(&path)?;
        Ok(self.game.save_state(path)?)
    }

    fn load_slot(&mut self, slot: u8) -> Result<()> {
        let path = self.slot(slot)?;
        ensure!(path.exists(), "slot {slot} is empty");
        self.load_state(&path)
    }
}
