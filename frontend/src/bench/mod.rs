//! `twinstep bench`. `docs/performance.md` gives the method and the current figures.

mod baseline;
mod demo;
mod files;
mod hooks;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::Serialize;
use twinstep_hle::Pack;
use twinstep_hle::files::Output;

use self::demo::Town;
use crate::logging::print_line;
use crate::machine_flags::{DiscFlag, MachineFlags};
use crate::status::Status;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    /// The demo's town, against real time
    Town,
    /// The demo's town with a retail game's weight, against real time
    Heavy,
    /// The heavy town's hooked functions, native against recompiled
    Hooks,
    /// Both towns in each mode of their hooks, against `off`
    Modes,
    /// Cases a second in `twinstep diff`
    Diff,
    /// The demo disc as a file: time to the first frame, and from power-on beside the peer
    Disc,
    /// Private memory over an hour of guest time; only when asked for
    Memory,
}

#[derive(Args)]
pub struct Arguments {
    /// Programs to time, in place of the built-in work. One with a NAME.host beside it runs to its
    /// end and is compared with that host build; any other runs for --frames
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Another emulator, timed on the same files in the same run: a shell command in which {file}
    /// and {frames} are filled in, and which exits after that many frames or with the guest
    #[arg(long, value_name = "COMMAND")]
    peer: Option<String>,
    /// Another build of Twinstep, timed by turns with this one on the files, the towns and `diff`
    #[arg(long, value_name = "PROGRAM")]
    baseline: Option<PathBuf>,
    /// Take the towns from this image of the demo disc, such as the one that the baseline has
    #[arg(long, value_name = "IMAGE")]
    demo: Option<PathBuf>,
    /// Which built-in work to time
    #[arg(long, value_enum, value_delimiter = ',', value_name = "SUITE")]
    only: Vec<Suite>,
    /// Runs of each; the median is reported
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Vertical blanks in each run
    #[arg(long, value_name = "N", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// Give up on the peer after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    peer_timeout: u32,
    /// Also write the figures here
    #[arg(long, value_name = "PATH")]
    json: Option<Output>,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    disc: DiscFlag,
}

#[derive(Serialize)]
struct Figure {
    work: String,
    unit: &'static str,
    median: f64,
    runs: Vec<f64>,
}

/// The figures so far. Each is printed as it comes.
#[derive(Default, Serialize)]
struct Figures {
    figures: Vec<Figure>,
}

impl Figures {
    fn add(&mut self, work: &str, unit: &'static str, runs: impl IntoIterator<Item = f64>) {
        let runs: Vec<_> = runs.into_iter().collect();
        let mut sorted = runs.clone();
        sorted.sort_by(f64::total_cmp);
        let (Some(low), Some(high)) = (sorted.first(), sorted.last()) else { return };
        let median = f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]);
        let digits = if median < 1.0 {
            3
        } else if median < 100.0 {
            2
        } else {
            0
        };
        print_line(format_args!(
            "{work:<28}{median:>10.digits$} {unit} ({low:.digits$} to {high:.digits$})"
        ));
        self.figures.push(Figure { work: work.into(), unit, median, runs });
    }
}

const OVER_BASELINE: &str = "times the baseline's speed";

fn ratios<'a>(over: &'a [f64], under: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    over.iter().zip(under).map(|(over, under)| over / under)
}

pub fn run(arguments: &Arguments, packs: &[Pack]) -> Result<Status> {
    if cfg!(debug_assertions) {
        eprintln!("twinstep: this is a debug build; time one made with --release");
    }
    let mut figures = Figures::default();
    let suites = match arguments.only.as_slice() {
        [] if arguments.files.is_empty() => {
            &[Suite::Town, Suite::Heavy, Suite::Hooks, Suite::Modes, Suite::Diff, Suite::Disc]
        }
        chosen => chosen,
    };
    for suite in suites {
        match suite {
            Suite::Town => demo::town(arguments, packs, Town::Plain, &mut figures)?,
            Suite::Heavy => demo::town(arguments, packs, Town::Heavy, &mut figures)?,
            Suite::Modes => demo::modes(arguments, packs, &mut figures)?,
            Suite::Hooks => demo::hooks(arguments, packs, &mut figures)?,
            Suite::Diff => demo::diff(arguments, &mut figures)?,
            Suite::Memory => demo::memory(arguments, packs, &mut figures)?,
            Suite::Disc => {
                let folder = tempfile::tempdir()?;
                let disc = folder.path().join("demo.iso");
                std::fs::write(&disc, twinstep_testroms::DEMO_DISC)?;
                files::time(&disc, None, arguments, &mut figures)?;
                files::start(&disc, arguments, &mut figures)?;
            }
        }
    }
    for file in &arguments.files {
        files::time(file, arguments.disc.disc.as_deref(), arguments, &mut figures)?;
    }
    if let Some(path) = &arguments.json {
        path.write(serde_json::to_string_pretty(&figures)? + "\n")?;
    }
    Ok(Status::Done)
}
