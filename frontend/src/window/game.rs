//! A running game, as the window's thread sees it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use twinstep_hle::pad::{Buttons, PadState, Pads};
use twinstep_hle::{HookReport, Json, Pack, Program, Renderer};
use winit::event_loop::EventLoopProxy;

use super::deinterlace::Image;
pub use super::emulation::Command;
use super::emulation::{DrawsShown, Emulation, MemoryPage};
use super::meter::Speed;
use super::remembered::{PatchChoice, Remembered};
use super::settings::Settings;
use super::sudden_exit::{self, Unfinished};
use crate::driver::{Driver, Flags};
use crate::folders::Folders;
use crate::logging::say;
use crate::status::Status;

/// As much as a main thread has, since twins and the recompiler run on it.
const STACK_BYTES: usize = 16 << 20;

/// What the player is doing now.
#[derive(Clone, Copy, Default)]
pub struct Hands {
    pub pads: Pads,
    /// Buttons that have been down since the last frame, so that a short tap is not missed.
    pub tapped: [Option<Buttons>; 2],
    pub fast_forward: bool,
    pub rewind: bool,
    pub watching_speed: bool,
}

#[derive(Clone, Default)]
pub struct View {
    pub frame: u64,
    pub paused: bool,
    pub rumble: [[u8; 2]; 2],
    pub hooks: Vec<HookReport>,
    /// Each with its hook's name, in the order that they happened.
    pub mismatches: Vec<(String, String)>,
    pub speed: Speed,
    pub renderer: Renderer,
    pub patches: PatchChoice,
    pub cards: [Option<PathBuf>; 2],
    pub is_recording: bool,
    pub is_capturing_video: bool,
    /// These three are there while their panels are open.
    pub memory: Option<MemoryPage>,
    pub watches: Option<Arc<Vec<Watched>>>,
    pub draws: Option<DrawsShown>,
}

/// A variable's path, and its value or why it has none.
pub type Watched = (String, Result<Json, String>);

#[derive(Default)]
pub struct Exchange {
    pub hands: Hands,
    pub view: View,
    /// The latest picture and its width over its height, until the window takes it.
    pub image: Option<(Image, f32)>,
    pub notices: Vec<String>,
    /// Set when the run has ended and its files are written: why it ended.
    pub over: Option<String>,
}

/// What both threads hold.
#[derive(Clone)]
pub struct Link {
    exchange: Arc<Mutex<Exchange>>,
    waker: EventLoopProxy<()>,
}

impl Link {
    pub fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wake_window(&self) {
        _ = self.waker.send_event(());
    }
}

pub struct Game {
    pub name: String,
    pub program: Program,
    pub link: Link,
    commands: Sender<Command>,
    closing: Arc<AtomicBool>,
    thread: JoinHandle<Result<Status>>,
}

impl Game {
    /// Returns once the game has booted, or has failed to.
    pub fn start(
        (program, flags): (Program, Flags),
        packs: &[Pack],
        (folders, settings, remembered): (&Folders, &Settings, Remembered),
        waker: EventLoopProxy<()>,
    ) -> Result<Self> {
        let name =
            Path::new(&program.name).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let link = Link { exchange: Arc::default(), waker };
        link.lock().hands.pads[0] = Some(PadState::default());
        let closing = Arc::clone(&flags.window.closing);
        let ((commands, inbox), (booted, boot)) = (mpsc::channel(), mpsc::channel());
        let (packs, theirs) = (packs.to_vec(), link.clone());
        let (folders, settings) = (folders.clone(), settings.clone());
        let run = move || {
            let _unfinished = Unfinished::new();
            let game = twinstep_hle::Game::from_program(&program, &flags.options(&packs)?)?;
            let driver = Driver::drive(game, &flags)?;
            // It now has the disc of `--disc`.
            _ = booted.send(driver.game.program().clone());
            let files =
                flags.patch.iter().map(|file| std::path::absolute(file).unwrap_or(file.clone()));
            let patches = PatchChoice { files: files.collect(), groups: flags.patch_group };
            let outcome = Emulation::new(driver, theirs, (folders, settings, remembered), patches)
                .run(&inbox);
            // The window's thread, which would tell of an error, is no more.
            if let Some(error) = outcome.as_ref().err().filter(|_| sudden_exit::is_under_way()) {
                say(format_args!("{error:#}"));
            }
            outcome
        };
        let thread =
            thread::Builder::new().name("machine".into()).stack_size(STACK_BYTES).spawn(run)?;
        match boot.recv() {
            Ok(program) => Ok(Self { name, program, link, commands, closing, thread }),
            Err(_) => join(thread).and_then(|_| Err(anyhow!("the game did not start"))),
        }
    }

    pub fn send(&self, command: Command) {
        // A game that has just ended takes no more commands.
        _ = self.commands.send(command);
    }

    pub fn is_over(&self) -> bool {
        self.link.lock().over.is_some() || self.thread.is_finished()
    }

    /// Ends the run, if it has not ended, and waits for its files to be written.
    pub fn close(self) -> Result<Status> {
        self.closing.store(true, Ordering::Relaxed);
        drop(self.commands);
        join(self.thread)
    }
}

fn join(thread: JoinHandle<Result<Status>>) -> Result<Status> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
