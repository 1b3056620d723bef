//! The Twinstep command line and window.
//!
//! A hook author's program is the whole of `twinstep` with their own pack added:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     twinstep_frontend::main_with([twinstep_hle::Pack::new("autumn")])
//! }
//! ```
#![warn(clippy::print_stdout)]

// First, since its macro serves the modules after it.
#[macro_use]
mod logging;

mod bench;
mod card;
mod conform;
mod debug;
mod driver;
#[cfg(fuzzing)]
pub mod exercise;
#[cfg(all(test, not(fuzzing)))]
mod exercise;
#[cfg_attr(not(feature = "window"), expect(dead_code, reason = "most is for the window"))]
mod folders;
mod guard;
mod inspect;
mod interrupt;
mod machine_flags;
mod reading;
mod renderer_flags;
mod report;
mod run;
mod screenshot;
mod status;
#[cfg(feature = "window")]
mod window;
mod workbench;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use twinstep_hle::Pack;

use crate::status::Status;

/// A cycle-level PlayStation 2 emulator that checks native functions against the game's own.
///
/// `twinstep FILE` is short for `twinstep run FILE`. With no arguments, a window offers recent
/// games, a file picker and the demo.
#[derive(Parser)]
#[command(name = "twinstep", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// More hooks: a built pack, or a pack's crate, which is built and then reloaded after each edit.
    /// A pack is native code
    #[arg(long, value_name = "PATH", global = true)]
    pack: Vec<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a disc image, an ELF or an IRX; `demo` is the built-in disc
    Run(Box<run::Arguments>),
    /// Show a program's format, serial, CRC, symbols, overlays and modules
    Info(inspect::info::Arguments),
    /// List what a disc needs that Twinstep lacks, or write a bug report
    Doctor(inspect::doctor::Arguments),
    #[command(flatten)]
    Reading(reading::Command),
    #[command(flatten)]
    Workbench(workbench::Command),
    /// List or check a memory card, and import or export its saves
    #[command(subcommand)]
    Card(card::Command),
    /// Run each .elf and .irx that has a .expected beside it, and compare what it prints
    Conform(conform::Arguments),
    /// Measure speed, alone or beside another emulator
    Bench(bench::Arguments),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the `twinstep` command line with the built-in hooks.
pub fn main() -> ExitCode {
    main_with([])
}

/// Runs the `twinstep` command line with these packs of hooks added to the built-in ones.
pub fn main_with(packs: impl IntoIterator<Item = Pack>) -> ExitCode {
    let packs: Vec<_> = twinstep_hle::packs::all().into_iter().chain(packs).collect();
    let matches = parse(&with_implied_run(std::env::args_os().collect()));
    let run = || {
        logging::start()?;
        guard::check(&Cli::command(), &matches)?;
        dispatch(Cli::from_arg_matches(&matches)?, &packs)
    };
    let status = run().unwrap_or_else(|error| {
        logging::say(format_args!("{error:#}"));
        Status::BadInput
    });
    logging::finish();
    ExitCode::from(status as u8)
}

/// Exits on bad usage. Its message repeats the arguments, which may be the names of others' files.
fn parse(arguments: &[OsString]) -> clap::ArgMatches {
    Cli::command().try_get_matches_from(arguments).unwrap_or_else(|error| {
        let is_plain = |text: &str| twinstep_formats::printable(text) == text;
        if !error.use_stderr() || arguments.iter().all(|it| is_plain(&it.to_string_lossy())) {
            error.exit();
        }
        logging::print_error(&error.render().to_string());
        std::process::exit(error.exit_code())
    })
}

fn dispatch(cli: Cli, linked: &[Pack]) -> Result<Status> {
    let loaded = cli.pack.iter().map(twinstep_hle::packs::load).collect::<Result<Vec<_>, _>>()?;
    let packs = &[linked, &loaded].concat();
    let Some(command) = cli.command else { return run::in_window(None, packs) };
    match command {
        Command::Run(arguments) => run::run(&arguments, packs),
        Command::Info(arguments) => inspect::info::run(&arguments),
        Command::Doctor(arguments) => inspect::doctor::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments, packs),
        Command::Reading(command) => command.run(packs),
        Command::Workbench(command) => command.run(packs, &cli.pack),
        Command::Card(command) => command.run(),
        Command::Conform(arguments) => conform::run(&arguments),
        Command::Completions { shell } => {
            let (mut command, mut script) = (guard::with_path_hints(Cli::command()), Vec::new());
            clap_complete::generate(shell, &mut command, "twinstep", &mut script);
            _ = logging::print(&String::from_utf8_lossy(&script));
            Ok(Status::Done)
        }
    }
}

/// Reads `twinstep GAME` as `twinstep run GAME`. A bare word that is no file is a mistyped command.
fn with_implied_run(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_game = |first: &OsString| {
        let word = first.to_string_lossy();
        let is_command = word == "help" || Command::has_subcommand(&word);
        let is_file = word == twinstep_hle::DEMO
            || word.contains(['.', '/', '\\'])
            || Path::new(first).exists();
        is_file && !is_command && !word.starts_with('-')
    };
    if arguments.get(1).is_some_and(is_game) {
        arguments.insert(1, "run".into());
    }
    arguments
}
