//! `twinstep run`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use twinstep_hle::Pack;

use crate::driver::{Driver, Flags, Progress};
use crate::interrupt;
use crate::status::Status;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, an IRX, a GS dump, or `demo`
    file: PathBuf,
    /// Run as fast as possible, with no window or sound device
    #[arg(long)]
    headless: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<Status> {
    if !arguments.headless {
        return in_window(Some((&arguments.file, &arguments.flags)), packs);
    }
    interrupt::catch();
    let mut driver = Driver::start(&arguments.file, &arguments.flags, packs)?;
    driver.end_with_input();
    while driver.advance() != Progress::Ended {
        driver.serve(false, Instant::now());
    }
    driver.finish()
}

/// With no game, the window offers some.
#[cfg(feature = "window")]
pub fn in_window(game: Option<(&Path, &Flags)>, packs: &[Pack]) -> Result<Status> {
    interrupt::catch();
    crate::window::run(game, packs)
}

#[cfg(not(feature = "window"))]
pub fn in_window(game: Option<(&Path, &Flags)>, _: &[Pack]) -> Result<Status> {
    game.map(|(file, _)| crate::machine_flags::open_program(file)).transpose()?;
    anyhow::bail!("this build has no window; use `twinstep run FILE --headless`")
}
