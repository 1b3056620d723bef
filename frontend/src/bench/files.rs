//! Work on files, timed as whole processes, so that a peer or a host build is timed the same way.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::{Arguments, Figures, OVER_BASELINE, ratios};
use crate::logging::print_line;

/// A frame limit for programs that end by themselves.
const TO_THE_END: u32 = 1_000_000;

const LARGE_IMAGE_BYTES: u64 = 4 << 30;

/// The flags that say which machine is timed.
pub fn machine_flags(arguments: &Arguments) -> Vec<OsString> {
    let (flags, mut all) = (&arguments.machine, Vec::<OsString>::new());
    let timing = flags.timing.and_then(|it| it.to_possible_value());
    for (flag, value) in [("--cpu", flags.cpu.to_possible_value()), ("--timing", timing)] {
        all.extend(value.map(|value| format!("{flag}={}", value.get_name()).into()));
    }
    all.extend(flags.threads.map(|threads| format!("--threads={threads}").into()));
    all.extend(flags.host.iter().flat_map(|host| ["--host".into(), host.into()]));
    all
}

/// A run of `file` by a build of Twinstep.
fn run_by(program: &Path, file: &Path, frames: u32, arguments: &Arguments) -> Result<Command> {
    let mut command = Command::new(std::path::absolute(program)?);
    command.args(["run", "--headless", "--hle", "all=off", "--frames", &frames.to_string()]);
    command.args(machine_flags(arguments)).arg(std::path::absolute(file)?);
    Ok(command)
}

fn ours(file: &Path, frames: u32, arguments: &Arguments) -> Result<Command> {
    run_by(&std::env::current_exe()?, file, frames, arguments)
}

/// The file's name reaches the shell as an argument, never as text to interpret.
fn peer(template: &str, file: &Path, frames: u32) -> Command {
    let line = template.replace("{frames}", &frames.to_string());
    let line = ["\"{file}\"", "'{file}'"]
        .into_iter()
        .fold(line, |line, quoted| line.replace(quoted, "{file}"));
    let line =
        if line.contains("{file}") { line.replace("{file}", "\"$1\"") } else { line + " \"$1\"" };
    let mut command = Command::new("sh");
    command.args(["-c", &format!("exec env {line}"), "sh"]).arg(file);
    command
}

fn seconds(command: &mut Command) -> Result<f64> {
    let name = Path::new(command.get_program()).display().to_string();
    let start = Instant::now();
    let output = command.output().with_context(|| name.clone())?;
    ensure!(
        output.status.success(),
        "{name} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(start.elapsed().as_secs_f64())
}

/// The peer's time, or why it has none.
fn peer_seconds(command: &mut Command, limit: u32) -> Result<Result<f64, String>> {
    let start = Instant::now();
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("the peer")?;
    while start.elapsed().as_secs() < limit.into() {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(Ok(start.elapsed().as_secs_f64())),
            Some(status) => return Ok(Err(format!("failed ({status})"))),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    child.kill()?;
    child.wait()?;
    Ok(Err(format!("did not end in {limit} s")))
}

/// Times a file here, in the baseline, on the host and in the peer, by turns.
pub fn time(
    file: &Path,
    disc: Option<&Path>,
    arguments: &Arguments,
    figures: &mut Figures,
) -> Result<()> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let host = std::path::absolute(file)?
        .with_file_name(format!("{}.host", stem.trim_end_matches("-packed")));
    let frames = if host.is_file() { TO_THE_END } else { arguments.frames };
    let (mut own, mut native, mut other, mut peer_fault) =
        (Vec::new(), Vec::new(), Vec::new(), None);
    let (mut earlier, mut with_caches) = (Vec::new(), Vec::new());
    let in_drive: Vec<_> = disc.into_iter().flat_map(|disc| [Path::new("--disc"), disc]).collect();
    for _ in 0..arguments.runs {
        own.push(seconds(ours(file, frames, arguments)?.args(&in_drive))?);
        if let Some(baseline) = &arguments.baseline {
            earlier.push(seconds(run_by(baseline, file, frames, arguments)?.args(&in_drive))?);
        }
        if host.is_file() {
            native.push(seconds(&mut Command::new(&host))?);
        }
        if host.is_file() && arguments.machine.timing.is_none() {
            let mut command = ours(file, frames, arguments)?;
            with_caches.push(seconds(command.args(&in_drive).arg("--timing=full"))?);
        }
        if let Some(template) = arguments.peer.as_ref().filter(|_| peer_fault.is_none()) {
            match peer_seconds(&mut peer(template, file, frames), arguments.peer_timeout)? {
                Ok(seconds) => other.push(seconds),
                Err(fault) => peer_fault = Some(fault),
            }
        }
    }
    if host.is_file() {
        figures.add(&name, "seconds", own.iter().copied());
        figures.add(&name, "times the host's time", ratios(&own, &native));
        figures.add(&name, "times as long with --timing full", ratios(&with_caches, &own));
    } else {
        figures.add(
            &name,
            "frames a second",
            own.iter().map(|seconds| f64::from(frames) / seconds),
        );
    }
    figures.add(&name, OVER_BASELINE, ratios(&earlier, &own));
    figures.add(&name, "times the peer's speed", ratios(&other, &own));
    peer_fault.inspect(|fault| print_line(format_args!("{name:<28}the peer {fault}")));
    Ok(())
}

/// Times a start from `disc`, padded to a DVD's size with a hole that takes no room.
pub fn start(disc: &Path, arguments: &Arguments, figures: &mut Figures) -> Result<()> {
    std::fs::OpenOptions::new().write(true).open(disc)?.set_len(LARGE_IMAGE_BYTES)?;
    let runs = (0..arguments.runs).map(|_| seconds(&mut ours(disc, 1, arguments)?));
    figures.add("first frame of a 4 GB image", "seconds", runs.collect::<Result<Vec<_>>>()?);
    Ok(())
}
