//! `twinstep conform`: test programs against what they printed on a console.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use twinstep_hle::{Event, Game, Options, Stop};

use crate::logging::print_line;
use crate::machine_flags::{DiscFlag, MachineFlags};
use crate::status::Status;

const BEGIN: &str = "-- TEST BEGIN";
const END: &str = "-- TEST END";

const DEEPEST_FOLDER: usize = 32;
const MOST_EXPECTED_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub struct Arguments {
    /// A folder, searched with its subfolders, or one program
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Give up on a program after this many vertical blanks
    #[arg(long, value_name = "N", default_value_t = 1800)]
    frames: u64,
    /// Differing lines to show for each program
    #[arg(long, value_name = "N", default_value_t = 3)]
    show: usize,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    disc: DiscFlag,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut programs = Vec::new();
    find(&arguments.folder, DEEPEST_FOLDER, &mut programs)?;
    let folder = arguments.folder.display();
    ensure!(!programs.is_empty(), "{folder}: no .elf or .irx here has a .expected beside it");
    programs.sort();
    let (machine, disc) = (arguments.machine.options()?, arguments.disc.disc.clone());
    let options = Options { machine, disc, ..Options::default() };
    let mut failed = 0;
    for program in &programs {
        let faults =
            check(program, &options, arguments).unwrap_or_else(|error| vec![format!("{error:#}")]);
        let name =
            program.strip_prefix(&arguments.folder).ok().filter(|name| name.file_name().is_some());
        let verdict = if faults.is_empty() { "ok  " } else { "FAIL" };
        print_line(format_args!("{verdict} {}", name.unwrap_or(program).display()));
        for fault in &faults {
            print_line(format_args!("     {fault}"));
        }
        failed += usize::from(!faults.is_empty());
    }
    print_line(format_args!("{} passed, {failed} failed", programs.len() - failed));
    Ok(if failed == 0 { Status::Done } else { Status::Failed })
}

fn find(path: &Path, depth: usize, programs: &mut Vec<PathBuf>) -> Result<()> {
    let name = || path.display().to_string();
    if fs::metadata(path).with_context(name)?.is_dir() {
        for entry in fs::read_dir(path).with_context(name)? {
            let entry = entry.with_context(name)?.path();
            if depth > 0 && entry.exists() {
                find(&entry, depth - 1, programs)?;
            }
        }
    } else if path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("elf") || end.eq_ignore_ascii_case("irx"))
        && path.with_extension("expected").is_file()
    {
        programs.push(path.to_owned());
    }
    Ok(())
}

/// The lines from the begin mark to the first end mark; all of them where there are no marks.
fn compared_lines(bytes: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(bytes);
    let text = &text[text.find(BEGIN).unwrap_or(0)..];
    text[..text.find(END).map_or(text.len(), |at| at + END.len())]
        .lines()
        .map(str::to_owned)
        .collect()
}

/// What is wrong with a program's output, in a few lines.
fn check(path: &Path, options: &Options, arguments: &Arguments) -> Result<Vec<String>> {
    let expected =
        twinstep_formats::read_limited(&path.with_extension("expected"), MOST_EXPECTED_BYTES)?;
    let expected = compared_lines(&expected);
    let mut game = Game::start(path, options)?;
    let (mut printed, mut ending) = (Vec::new(), None);
    while ending.is_none() {
        let event = game.resume()?;
        let fresh = printed.len().saturating_sub(END.len());
        printed.extend(game.take_console());
        if printed[fresh..].windows(END.len()).any(|window| window == END.as_bytes()) {
            break;
        }
        ending = match event {
            Event::Stopped(Stop::Crashed(cause)) => Some(format!("it crashed: {cause}")),
            Event::Stopped(Stop::Hung(_)) => Some("it hung".into()),
            Event::Stopped(_) => break,
            _ if game.frames_run() >= arguments.frames => Some("it reached the frame limit".into()),
            _ => None,
        };
    }
    let printed = compared_lines(&printed);
    let lines = 0..expected.len().max(printed.len());
    let differing: Vec<_> = lines.filter(|&line| expected.get(line) != printed.get(line)).collect();
    if differing.is_empty() {
        return Ok(Vec::new());
    }
    let mut faults = vec![format!("{} of {} lines differ", differing.len(), expected.len())];
    faults.extend(ending);
    for &line in differing.iter().take(arguments.show) {
        for (side, lines) in [("expected", &expected), ("printed ", &printed)] {
            faults.push(format!(
                "{:>4} {side} {}",
                line + 1,
                lines.get(line).map_or("(nothing)", String::as_str)
            ));
        }
    }
    Ok(faults)
}
