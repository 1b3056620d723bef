//! What the player has written while the game runs: screenshots, videos, recordings and GS dumps.

use std::path::PathBuf;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use twinstep_hle::files::Output;

use super::Emulation;
use crate::folders::{self, Capture};
use crate::logging::say;
use crate::screenshot;
use crate::window::video::{self, Video};

/// Both buffers of a game that runs at half or a third of the display's rate are drawn in these.
const GS_DUMP_FRAMES: u32 = 8;

#[derive(Default)]
pub struct Captures {
    video: Option<Video>,
    /// Videos that `ffmpeg` is still putting together.
    finishing: Vec<JoinHandle<Result<PathBuf>>>,
    /// With the frames that it has still to take.
    gs_dump: Option<(PathBuf, u32)>,
    /// The recording that was begun from the menu.
    recording: Option<PathBuf>,
}

impl Captures {
    pub fn has_video(&self) -> bool {
        self.video.is_some()
    }

    fn stop_video(&mut self) {
        self.finishing.extend(self.video.take().map(Video::stop));
    }

    /// Waits for the videos, at the run's end.
    pub fn finish(mut self) -> Result<()> {
        self.stop_video();
        let outcomes: Vec<_> = self.finishing.into_iter().map(join).collect();
        outcomes.iter().flatten().for_each(|path| say(format_args!("saved {}", path.display())));
        outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}

fn join(video: JoinHandle<Result<PathBuf>>) -> Result<PathBuf> {
    video.join().unwrap_or_else(|_| Err(anyhow!("the video is lost to a bug in Twinstep")))
}

impl Emulation {
    fn new_file(&self, kind: Capture) -> Result<PathBuf> {
        let path = self.folders.capture(kind, self.driver.game.program());
        folders::make_room(&path)?;
        Ok(path)
    }

    fn tell_saved(&mut self, path: &std::path::Path) {
        self.tell(format!("Saved {}", path.display()));
    }

    pub(super) fn screenshot(&mut self) -> Result<()> {
        let path = self.new_file(Capture::Screenshot)?;
        screenshot::save(&self.driver.game.screenshot(), &Output::new(&path))?;
        self.tell_saved(&path);
        Ok(())
    }

    pub(super) fn toggle_video(&mut self) -> Result<()> {
        if self.captures.has_video() {
            self.captures.stop_video();
        } else {
            self.captures.video = Some(Video::start(self.new_file(Capture::Video)?)?);
        }
        Ok(())
    }

    pub(super) fn toggle_recording(&mut self) -> Result<()> {
        if !self.driver.game.is_recording() {
            let path = self.new_file(Capture::Recording)?;
            self.driver.game.start_recording(&Output::new(&path))?;
            // A recording cannot go back to before its start.
            (self.captures.recording, self.driver.jumped) = (Some(path), true);
            return Ok(());
        }
        self.driver.game.finish_recording()?;
        match self.captures.recording.take() {
            Some(path) => self.tell_saved(&path),
            None => self.tell("Saved the recording".into()),
        }
        Ok(())
    }

    /// A paused game runs for the dump's frames, and pauses again.
    pub(super) fn start_gs_dump(&mut self) -> Result<()> {
        let path = self.new_file(Capture::GsDump)?;
        self.driver.game.start_gs_dump(&Output::new(&path))?;
        self.captures.gs_dump = Some((path, GS_DUMP_FRAMES));
        self.steps = if self.paused { GS_DUMP_FRAMES } else { 0 };
        Ok(())
    }

    /// Call after each frame.
    pub(super) fn capture_frame(&mut self) -> Result<()> {
        if let Some(video) = &self.captures.video {
            let game = &mut self.driver.game;
            let frame = video::Frame {
                picture: game.upscaled_picture_later(),
                method: self.settings.deinterlace.unless_patched(game.patched_deinterlacing()),
                aspect: game.patched_aspect(),
                samples: self.driver.samples.clone(),
                cycles: game.cycles_per_frame(),
            };
            if !video.push(frame) {
                self.captures.stop_video();
            }
        }
        if let Some((_, frames_left)) = &mut self.captures.gs_dump {
            *frames_left -= 1;
        }
        if let Some((path, _)) = self.captures.gs_dump.take_if(|(_, left)| *left == 0) {
            self.driver.game.finish_gs_dump()?;
            self.tell_saved(&path);
        }
        Ok(())
    }

    /// Call often, in a pause too.
    pub(super) fn tell_of_finished_video(&mut self) -> Result<()> {
        let finished = self.captures.finishing.extract_if(.., |video| video.is_finished()).next();
        if let Some(path) = finished.map(join).transpose()? {
            self.tell_saved(&path);
        }
        Ok(())
    }
}
