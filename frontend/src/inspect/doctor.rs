//! `twinstep doctor`: what a disc needs that Twinstep lacks, and bug reports.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use twinstep_formats::{Checked, printable, printable_lines};
use twinstep_hle::analysis::{Inventory, Needs};
use twinstep_hle::files::{Guard, Output, Role};
use twinstep_hle::{TIMING_REVISION, open_program};

use super::trial;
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
    let options = arguments.machine.options()?;
    let Needs { system_calls, imports, rom_files, lacking, wants } =
        Needs::find(&inventory, options.iop_modules);

    let mut findings = format!(
        "Checked {system_calls} system calls, {imports} module imports and {rom_files} rom0: names.\n"
    );
    for (label, lines) in [("lacking", &lacking), ("unreadable", &inventory.unreadable)] {
        for line in lines {
            _ = writeln!(findings, "{label}: {}", printable(line));
        }
    }
    for (want, place) in &wants {
        _ = writeln!(findings, "may want: {want} ({})", printable(place));
    }
    let checked = program.disc.as_ref().map(|disc| check_image(disc));
    match &checked {
        Some(Ok(checked)) => _ = writeln!(findings, "{}", checked.describe()),
        Some(Err(error)) => _ = writeln!(findings, "damaged: {}", printable(&error.to_string())),
        None => {}
    }
    let is_whole = !matches!(checked, Some(Err(_) | Ok(Checked::Partly)));
    let healthy = is_whole && lacking.is_empty() && inventory.unreadable.is_empty();
    if healthy && wants.is_empty() {
        findings += "Nothing is lacking. Packed code and RPC calls show only in a run.\n";
    }
    super::print(&findings);
    if let Some(bundle) = bundle {
        let has_own_modules =
            inventory.reboot_images.iter().any(|image| !image.replacements.is_empty());
        let trials = trial::run(&program, &options, arguments.frames, has_own_modules)?;
        super::print(&trials.summary);
        let (os, cpu) = (std::env::consts::OS, std::env::consts::ARCH);
        let version = env!("CARGO_PKG_VERSION");
        let report = format!(
            "{HEADING}\nversion {version}, timing revision {TIMING_REVISION}, on {os} {cpu}\n\n{}\n{findings}\n{}\n{}",
            super::info::describe(&program, &inventory),
            trials.summary,
            trials.details,
        );
        let report = without_folders(report, [Some(file), arguments.disc.disc.as_ref()]);
        bundle.write(printable_lines(&report).as_bytes())?;
        eprintln!(
            "Wrote {}. It has names and addresses, and no code or data of the game.",
            bundle.display()
        );
    }
    Ok(if healthy { Status::Done } else { Status::Failed })
}

/// The user's folders are nobody else's business. A message may name one of `files`, or a cue
/// sheet's track beside it.
fn without_folders(mut report: String, files: [Option<&PathBuf>; 2]) -> String {
    let mut folders: Vec<_> = files.iter().flatten().filter_map(|file| file.parent()).collect();
    folders.retain(|folder| folder.file_name().is_some());
    // One may lie in the other.
    folders.sort_unstable_by(|a, b| b.cmp(a));
    for folder in folders {
        // A short relative path may also be part of one on the disc.
        let before = if folder.is_absolute() { "" } else { " " };
        // Windows takes either separator.
        for separator in ['/', std::path::MAIN_SEPARATOR] {
            let start = format!("{before}{}{separator}", printable(&folder.to_string_lossy()));
            report = report.replace(&start, before);
        }
    }
    report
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
