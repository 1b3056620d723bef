//! `twinstep run` as a client of the engine, the same with and without a window: it turns flags into
//! a [`Game`], passes on what that prints, serves debuggers, and writes the outputs at the end.

mod finish;
mod flags;
mod slots;
mod wav;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use twinstep_hle::{Event, Game, Notice, Pack, Stop};

pub use self::flags::Flags;
use self::flags::OutputFlags;
use self::wav::Wav;
use crate::debug::{EeServer, Pine};
use crate::interrupt;
use crate::logging::{print_console, say};
use crate::workbench::Workbench;

/// Why a run is over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Frames,
    Closed,
    Interrupted,
    /// A script's line, the disc, an output or Twinstep itself failed.
    Error(String),
    Guest(Stop),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Frame,
    Ended,
}

pub struct Driver {
    pub game: Game,
    workbench: Workbench,
    wav: Option<Wav>,
    gdb: Option<EeServer>,
    pine: Option<Pine>,
    closing: Arc<AtomicBool>,
    outputs: OutputFlags,
    frame_limit: Option<u64>,
    ends_with_input: bool,
    pub ending: Option<Ending>,
    /// The last frame's sound.
    pub samples: Vec<[i16; 2]>,
    /// What the user should see even if they never look at standard error.
    pub notices: Vec<String>,
    /// A state has been loaded since this was last cleared.
    pub jumped: bool,
}

impl Driver {
    pub fn start(file: &Path, flags: &Flags, packs: &[Pack]) -> Result<Self> {
        let options = flags.options(packs)?;
        Self::drive(Game::start(file, &options)?, flags)
    }

    /// For a game that has just been started with [`Flags::options`].
    pub fn drive(mut game: Game, flags: &Flags) -> Result<Self> {
        let workbench = Workbench::start(&flags.hooks, &mut game)?;
        let wav = flags.outputs.wav.as_ref().map(Wav::create).transpose()?;
        let closing = Arc::clone(&flags.window.closing);
        let (gdb, pine) = flags.debug.start(&mut game, &closing)?;
        if let Some(path) = &flags.outputs.gs_dump {
            game.start_gs_dump(path)?;
        }
        let mut driver = Self {
            game,
            workbench,
            wav,
            gdb,
            pine,
            closing,
            outputs: flags.outputs.clone(),
            frame_limit: flags.frames,
            ends_with_input: false,
            ending: None,
            samples: Vec::new(),
            notices: Vec::new(),
            jumped: false,
        };
        driver.pass_on_text();
        Ok(driver)
    }

    /// Makes a script's `end` or a GS dump's the frame limit, unless there is one.
    pub fn end_with_input(&mut self) {
        let played = self.game.frame().since_power_on;
        let dump_end = self.game.gs_dump_frames().map(|frames| frames - played % frames);
        self.frame_limit = self.frame_limit.or(dump_end);
        // A script's `end` is known only once its waits are over.
        self.ends_with_input = true;
    }

    fn is_over(&mut self) -> bool {
        let limit = self.frame_limit.or(self.game.script_end().filter(|_| self.ends_with_input));
        let reasons = [
            (interrupt::requested(), Ending::Interrupted),
            (self.closing.load(Ordering::Relaxed), Ending::Closed),
            (limit.is_some_and(|limit| self.game.frames_run() >= limit), Ending::Frames),
        ];
        let reason = reasons.into_iter().find_map(|(holds, ending)| holds.then_some(ending));
        self.ending = self.ending.take().or(reason);
        self.ending.is_some()
    }

    /// Runs to the next vertical blank.
    pub fn advance(&mut self) -> Progress {
        if !self.is_over() {
            self.ending = match self.frame() {
                Ok(stop) => stop.map(Ending::Guest),
                Err(error) => Some(Ending::Error(format!("{error:#}"))),
            };
        }
        if self.ending.is_some() { Progress::Ended } else { Progress::Frame }
    }

    fn frame(&mut self) -> Result<Option<Stop>> {
        let event = match &mut self.gdb {
            Some(gdb) => gdb.run(&mut self.game),
            None => self.game.resume(),
        };
        self.pass_on_text();
        self.samples = self.game.take_samples();
        if let Some(wav) = &mut self.wav {
            wav.append(&self.samples)?;
        }
        if let Event::Stopped(stop) = event? {
            return Ok(Some(stop));
        }
        self.workbench.frame(&mut self.game)?;
        Ok(None)
    }

    /// What a paused run does in place of a frame. Returns whether the run goes on.
    #[cfg(feature = "window")]
    pub fn idle(&mut self) -> bool {
        if let Some(gdb) = &mut self.gdb {
            gdb.poll(&mut self.game);
        }
        self.game.idle();
        self.pass_on_text();
        !self.is_over()
    }

    pub fn pass_on_text(&mut self) {
        print_console(&mut self.game);
        for notice in self.game.take_notices() {
            say(&notice);
            if let Notice::Warning(text) = notice {
                self.notices.push(text);
            }
        }
    }
}
