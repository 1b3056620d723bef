//! What goes to standard output and standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use twinstep_hle::Game;

const VARIABLE: &str = "TWINSTEP_LOG";

/// Logs warnings, and whatever `TWINSTEP_LOG` names: `iop_rpc,cdvd`, or a level such as `error`.
pub fn start() -> Result<()> {
    let wanted = std::env::var(VARIABLE).unwrap_or_default();
    let names: Vec<_> = wanted.split([',', ' ']).filter(|name| !name.is_empty()).collect();
    let targets: Targets =
        [&["info,winit=error"], names.as_slice()].concat().join(",").parse().with_context(
            || format!("{VARIABLE}: `{wanted}` is not a list of targets such as iop_rpc,cdvd"),
        )?;
    let lines = tracing_subscriber::fmt()
        .with_writer(Mutex::new(WithoutRepeats::default()))
        .log_internal_errors(false)
        .without_time()
        .with_target(!names.is_empty())
        .with_max_level(Level::TRACE);
    // A hook author's program may have its own subscriber already.
    _ = lines.finish().with(targets).try_init();
    Ok(())
}

/// A guest that retries would otherwise fill the terminal with one warning.
#[derive(Default)]
struct WithoutRepeats {
    last: Vec<u8>,
}

impl Write for WithoutRepeats {
    /// Each call has one whole line.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let is_warning = line.starts_with(b" WARN") || line.starts_with(b"ERROR");
        if !is_warning || line != self.last {
            line.clone_into(&mut self.last);
            io::stderr().write_all(line)?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Passes on what the guest has printed. A closed pipe is no reason to lose a card or a report.
pub fn print_console(game: &mut Game) {
    _ = io::stdout().write_all(&game.take_console());
}

/// A line of results. A reader that has left, as `head` does, does not stop the work.
pub fn print_line(line: impl Display) {
    _ = writeln!(io::stdout(), "{line}");
}

/// A line for the user. Unlike `eprintln!`, it does not panic when nobody is reading.
pub fn say(message: impl Display) {
    _ = writeln!(io::stderr(), "twinstep: {message}");
}
