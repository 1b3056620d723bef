//! `twinstep doctor`: what a disc needs that Twinstep lacks, and bug reports.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use twinstep_formats::{Checked, printable, printable_lines};
use twinstep_hle::analysis::{Inventory, Needs};
use twinstep_hle::files::{Guard, Output, Role};
use twinstep_hle::{Event, Game, Options, Program, TIMING_REVISION, describe_stop, open_program};

use crate::machine_flags::{DiscFlag, MachineFlags};
use crate::status::Status;

const DEFAULT_BUNDLE: &str = "twinstep-bug-report.txt";
const HEADING: &str = "Twinstep bug report";

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, an IRX, or `demo`
    file: Option<PathBuf>,
    /// Also run it, and write a bug report with none of its code or data in it
    /// [default: twinstep-bug-report.txt]
    #[arg(long, value_name = "PATH", num_args = 0..=1)]
    #[allow(clippy::option_option, reason = "the flag's value is optional")]
    bundle: Option<Option<PathBuf>>,
    /// Vertical blanks to run for the report
    #[arg(long, value_name = "N", default_value_t = 1800)]
    frames: u64,
    #[command(flatten)]
    machine: MachineFlags,
    #[command(flatten)]
    disc: DiscFlag,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let default = Path::new(DEFAULT_BUNDLE);
    let (file, bundle) = match (&arguments.file, &arguments.bundle) {
        (Some(file), bundle) => {
            (file, bundle.as_ref().map(|path| path.as_deref().unwrap_or(default)))
        }
        // `doctor --bundle FILE`.
        (None, Some(Some(file))) => (file, Some(default)),
        (None, _) => bail!("doctor needs a FILE: a disc image, an ELF, an IRX, or `demo`"),
    };
    let bundle = bundle.map(Output::new);
    if let Some(bundle) = &bundle {
        ensure!(
            bundle.is_stream() || replaceable(bundle),
            "{}: this is not a bug report, so it is left alone",
            bundle.display()
        );
        // The command line does not show whether `--bundle` names the report or FILE.
        let mut guard = Guard::default();
        guard.add(Role::Output, "--bundle", bundle);
        guard.check()?;
    }
    let program = open_program(file, arguments.disc.disc.as_deref())?;
    let inventory = Inventory::take(&program)?;
    let Needs { system_calls, imports, rom_files, lacking } = Needs::find(&inventory);
    let mut findings = format!(
        "Checked {system_calls} system calls, {imports} module imports and {rom_files} rom0: names.\n"
    );
    for (label, lines) in [("lacking", &lacking), ("unreadable", &inventory.unreadable)] {
        for line in lines {
            _ = writeln!(findings, "{label}: {}", printable(line));
        }
    }
    let checked = program.disc.as_ref().map(|disc| check_image(disc));
    match &checked {
        Some(Ok(checked)) => _ = writeln!(findings, "{}", checked.describe()),
        Some(Err(error)) => _ = writeln!(findings, "damaged: {}", printable(&error.to_string())),
        None => {}
    }
    let is_whole = !matches!(checked, Some(Err(_) | Ok(Checked::Partly)));
    let healthy = is_whole && lacking.is_empty() && inventory.unreadable.is_empty();
    if healthy {
        findings += "Nothing is lacking. Packed code and RPC calls show only in a run.\n";
    }
    super::print(&findings);
    if let Some(bundle) = bundle {
        let (os, cpu) = (std::env::consts::OS, std::env::consts::ARCH);
        let version = env!("CARGO_PKG_VERSION");
        let report = format!(
            "{HEADING}\nversion {version}, timing revision {TIMING_REVISION}, on {os} {cpu}\n\n{}\n{findings}\n{}",
            super::info::describe(&program, &inventory),
            trial(&program, arguments)?,
        );
        // The user's folders are nobody else's business.
        let report = if program.name.contains(['/', '\\']) {
            report.replace(&program.name, "FILE")
        } else {
            report
        };
        bundle.write(printable_lines(&report).as_bytes())?;
        eprintln!(
            "Wrote {}. It has names and addresses, and no code or data of the game.",
            bundle.display()
        );
    }
    Ok(if healthy { Status::Done } else { Status::Failed })
}

/// Reads the whole image, which takes a minute or two for a compressed DVD.
fn check_image(disc: &twinstep_formats::Disc) -> twinstep_formats::Result<Checked> {
    let bar = indicatif::ProgressBar::no_length();
    let checked = disc.verify(|done, all| {
        bar.set_length(all >> 20);
        bar.set_position(done >> 20);
        !crate::interrupt::requested()
    });
    bar.finish_and_clear();
    checked
}

/// Swapped arguments must not cost anyone their disc image.
fn replaceable(path: &Path) -> bool {
    let kept = path.metadata().is_ok_and(|file| file.is_file() && file.len() != 0);
    !kept
        || twinstep_formats::read_limited(path, 1 << 24)
            .is_ok_and(|old| old.starts_with(HEADING.as_bytes()))
}

/// Runs with no input and no hooks, and says how it went. What the guest prints is left out.
fn trial(program: &Program, arguments: &Arguments) -> Result<String> {
    let options = Options { machine: arguments.machine.options()?, ..Options::default() };
    let mut game = Game::from_program(program, &options)?;
    let ending = loop {
        match game.resume() {
            Err(error) => break format!("could not go on: {error}"),
            Ok(Event::Stopped(stop)) => break describe_stop(&stop),
            _ if game.frames_run() >= arguments.frames => break "was still running".into(),
            _ => drop(game.take_console()),
        }
    };
    let mut text = format!("After {} frames it {ending}.\n{:?}\n", game.frames_run(), game.work());
    for unknown in game.unimplemented() {
        let (name, cpu, pc, frame) = (&unknown.name, unknown.cpu, unknown.pc, unknown.frame);
        let symbol = unknown.symbol.as_deref().unwrap_or("no symbol");
        _ = writeln!(
            text,
            "not implemented: {name}; {cpu} at {pc:#010x} ({symbol}), frame {frame}"
        );
    }
    let modules = game.iop_modules().join("\n  ");
    Ok(format!("{text}IOP modules:\n  {modules}\n{}", game.diagnosis()))
}
