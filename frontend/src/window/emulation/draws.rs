//! The game's side of the draw panel.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use twinstep_hle::files::Output;
use twinstep_hle::{DrawSummary, DrawView, FrameDraws};

use super::Emulation;
use crate::folders::{self, Capture};
use crate::screenshot;

/// A game that runs below the display's rate draws nothing in some frames, so this many are tried.
const MOST_EMPTY_FRAMES: u32 = 8;

#[derive(Clone, Copy)]
pub enum DrawCommand {
    /// Runs one frame, and pauses.
    NextFrame,
    Show(usize),
    /// Of the draw that is shown, or of all.
    ExportTextures {
        all: bool,
    },
    Forget,
}

/// What the panel has to show.
#[derive(Clone)]
pub struct DrawsShown {
    pub frame: u64,
    pub list: Arc<Vec<DrawSummary>>,
    /// `None` if the frame has no draw.
    pub chosen: Option<(usize, Arc<DrawView>)>,
}

#[derive(Default)]
pub struct Draws {
    /// While the game runs for the panel: how many more frames may be tried.
    tries_left: Option<u32>,
    frame: Option<FrameDraws>,
    pub shown: Option<DrawsShown>,
}

impl Draws {
    fn show(&mut self, index: usize) {
        if let Some((frame, shown)) = self.frame.as_mut().zip(self.shown.as_mut())
            && let Some(view) = frame.view(index)
        {
            shown.chosen = Some((index, Arc::new(view)));
        }
    }
}

impl Emulation {
    pub(super) fn obey_draws(&mut self, command: DrawCommand) -> Result<()> {
        match command {
            DrawCommand::NextFrame => self.watch_frame(MOST_EMPTY_FRAMES)?,
            DrawCommand::Show(index) => self.draws.show(index),
            DrawCommand::ExportTextures { all } => self.export_textures(all)?,
            DrawCommand::Forget => {
                self.driver.game.take_draws();
                self.draws = Draws::default();
            }
        }
        Ok(())
    }

    fn watch_frame(&mut self, tries_left: u32) -> Result<()> {
        self.driver.game.watch_draws()?;
        (self.draws.tries_left, self.paused, self.steps) = (Some(tries_left), true, 1);
        Ok(())
    }

    /// Call after each frame.
    pub(super) fn collect_draws(&mut self) -> Result<()> {
        let Some(tries_left) = self.draws.tries_left.take() else { return Ok(()) };
        let Some(frame) = self.driver.game.take_draws() else { return Ok(()) };
        let list = frame.summaries();
        if list.is_empty() && tries_left > 0 {
            return self.watch_frame(tries_left - 1);
        }
        let number = self.driver.game.frame().since_power_on;
        let shown = Some(DrawsShown { frame: number, list: Arc::new(list), chosen: None });
        self.draws = Draws { tries_left: None, frame: Some(frame), shown };
        self.draws.show(0);
        Ok(())
    }

    /// Each different texture is written once, and named for the first draw that has it.
    fn export_textures(&mut self, all: bool) -> Result<()> {
        let frame = self.draws.frame.as_mut().zip(self.draws.shown.as_ref());
        let (frame, shown) = frame.context("no frame has been taken")?;
        let is_wanted = |index| all || shown.chosen.as_ref().is_some_and(|it| it.0 == index);
        let folder = self.folders.capture(Capture::Textures, self.driver.game.program());
        let (mut seen, hasher) = (HashSet::new(), RandomState::new());
        for index in (0..shown.list.len()).filter(|&index| is_wanted(index)) {
            for (level, bitmap) in frame.texture(index).iter().enumerate() {
                if seen.insert(hasher.hash_one(bitmap)) {
                    let level = if level == 0 { String::new() } else { format!("-level{level}") };
                    let path = folder.join(format!("draw{}{level}.png", index + 1));
                    folders::make_room(&path)?;
                    screenshot::save_bitmap(bitmap, &Output::new(path))?;
                }
            }
        }
        ensure!(!seen.is_empty(), "there is no texture to export");
        self.tell(format!("Saved {} PNG files in {}", seen.len(), folder.display()));
        Ok(())
    }
}
