//! Work on files, timed as whole processes, so that a peer or a host build is timed the same way.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::{Arguments, Figures};
use crate::logging::print_line;

/// A frame limit for programs that end by themselves.
const TO_THE_END: u32 = 1_000_000;

const LARGE_IMAGE_BYTES: u64 = 4 << 30;

fn ours(file: &Path, frames: u32, arguments: &Arguments) -> Result<Command> {
    let flags = &arguments.machine;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["run", "--headless", "--hle", "all=off", "--frames", &frames.to_string()]);
    for (flag, value) in [
        ("--cpu", flags.cpu.to_possible_value()),
        ("--timing", flags.timing.unwrap_or_default().to_possible_value()),
    ] {
        command.arg(flag).args(value.map(|value| value.get_name().to_owned()));
    }
    command.args(flags.threads.map(|threads| format!("--threads={threads}")));
    command.args(flags.host.iter().flat_map(|host| [Path::new("--host"), host]));
    command.arg(std::path::absolute(file)?);
    Ok(command)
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

fn ratios<'a>(over: &'a [f64], under: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    over.iter().zip(under).map(|(over, under)| over / under)
}

/// Times a file here, on the host and in the peer, by turns.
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
    for _ in 0..arguments.runs {
        let in_drive = disc.into_iter().flat_map(|disc| [Path::new("--disc"), disc]);
        own.push(seconds(ours(file, frames, arguments)?.args(in_drive))?);
        if host.is_file() {
            native.push(seconds(&mut Command::new(&host))?);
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
    } else {
        figures.add(
            &name,
            "frames a second",
            own.iter().map(|seconds| f64::from(frames) / seconds),
        );
    }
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
