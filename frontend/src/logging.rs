//! What goes to standard output and standard error. All of it passes through here, where control
//! characters from a file or a guest are made text, so that a terminal does not obey them.
#![expect(clippy::disallowed_methods, reason = "this is the one way to the two streams")]

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use twinstep_formats::{ConsoleFilter, printable_lines};
use twinstep_hle::Game;

/// Takes the place of the standard macro in the whole crate. It keeps control characters from the
/// terminal, and does not panic when nobody is reading.
macro_rules! eprintln {
    ($($arguments:tt)*) => {
        $crate::logging::print_error(&(format!($($arguments)*) + "\n"))
    };
}

const VARIABLE: &str = "TWINSTEP_LOG";

/// Logs warnings, and whatever `TWINSTEP_LOG` names: `iop_rpc,cdvd`, or a level such as `error`.
pub fn start() -> Result<()> {
    // Windows's console would print the guest's and the compiler's colour codes as text.
    anstyle_query::windows::enable_ansi_colors();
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
            print_error(&String::from_utf8_lossy(line));
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn console() -> MutexGuard<'static, ConsoleFilter> {
    static FILTER: LazyLock<Mutex<ConsoleFilter>> =
        LazyLock::new(|| Mutex::new(ConsoleFilter::new(io::stdout().is_terminal())));
    FILTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Passes on what the guest has printed. A closed pipe is no reason to lose a card or a report.
pub fn print_console(game: &mut Game) {
    let printed = game.take_console();
    _ = io::stdout().write_all(&console().pass(&printed));
}

/// Call before the process ends: the guest may have left a line, or a colour, unfinished.
pub fn finish() {
    _ = io::stdout().write_all(&console().finish()).and_then(|()| io::stdout().flush());
}

/// A command's answer.
pub fn print(text: &str) -> io::Result<()> {
    io::stdout().write_all(printable_lines(text).as_bytes())
}

/// A line of results. A reader that has left, as `head` does, does not stop the work.
pub fn print_line(line: impl Display) {
    _ = print(&format!("{line}\n"));
}

pub fn print_error(text: &str) {
    if let plain @ [_, ..] = console().end_colours() {
        _ = io::stdout().write_all(plain).and_then(|()| io::stdout().flush());
    }
    _ = io::stderr().write_all(printable_lines(text).as_bytes());
}

/// Standard error itself, for a stream whose writer applies [`printable_lines`].
pub fn error_stream() -> impl Write + Send {
    io::stderr()
}

/// A line for the user.
pub fn say(message: impl Display) {
    eprintln!("twinstep: {message}");
}
