//! The window, with sound, keyboard and gamepads.
//!
//! The game runs on a thread of its own and keeps its own time, so a slow display or a dragged
//! window never holds it up. This thread shows its latest picture and sends it commands.

mod app;
mod controls;
mod deinterlace;
mod emulation;
mod game;
mod gamepads;
mod meter;
mod pacing;
mod presenter;
mod recovery;
mod remembered;
mod resample;
mod screen;
mod search;
mod settings;
mod sound;
mod sudden_exit;
mod ui;
mod video;

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use twinstep_hle::Pack;
use winit::event_loop::EventLoop;

use self::app::App;
use crate::driver::Flags;
use crate::machine_flags::open_program;
use crate::status::Status;

/// Plays `first`, until it ends; or, with none, offers games until the window is closed.
pub fn run(first: Option<(&Path, &Flags)>, packs: &[Pack]) -> Result<Status> {
    let Ok(events) = EventLoop::new() else {
        // A bad file is the better thing to hear of first.
        first.map(|(file, _)| open_program(file)).transpose()?;
        bail!("no display can be opened; to run without one, use `twinstep run FILE --headless`");
    };
    let mut app = App::new(events.create_proxy(), packs)?;
    if let Some((file, flags)) = first {
        app.open_first(file, flags)?;
    }
    let ran = events.run_app(&mut app);
    let status = app.finish();
    ran.map_err(|_| anyhow!("the window has failed or lost its display, so the run has ended"))?;
    status
}
