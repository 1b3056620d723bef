//! The hook flags of `twinstep run`.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use twinstep_hle::analysis::CaseFile;
use twinstep_hle::files::Output;
use twinstep_hle::{Game, HookReport, Mode, Options, Pack};

use super::names::NameFlags;
use super::{files, profile};
use crate::logging;
use crate::status::Status;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Hooks")]
pub struct RunFlags {
    /// Set a hook's mode: off, sample (the default), verify, auto or native. NAME is as in CLOUD::Move, or `all`
    #[arg(long, value_name = "NAME=MODE", value_parser = parse_choice)]
    hle: Vec<(String, Mode)>,
    /// Another build, whose functions are the twins of the game's that have their names
    #[arg(long, value_name = "ELF")]
    against: Option<PathBuf>,
    /// Save real calls of this function, hooked or not, or of `all` hooks, as cases for `twinstep diff --captures`
    #[arg(long, value_name = "NAME")]
    capture: Vec<String>,
    /// How many calls of each function to save
    #[arg(long, value_name = "N", default_value_t = 200)]
    capture_calls: u16,
    /// Where captures and mismatches are saved
    #[arg(long, value_name = "DIR", default_value = files::CASE_FOLDER)]
    case_dir: PathBuf,
    /// Write this variable at each frame, as JSON lines: seed, plw.player->pos, ccSys->0x358:u32, 0x730340:CLOUD.pos
    #[arg(long, value_name = "PATH")]
    watch: Vec<String>,
    /// Where --watch writes [default: standard error]
    #[arg(long, value_name = "FILE", requires = "watch")]
    watch_file: Option<Output>,
    /// Log each call of these functions with its result, where `*` is any text
    #[arg(long, value_name = "NAME")]
    trace: Vec<String>,
    /// Where --trace writes [default: standard error]
    #[arg(long, value_name = "FILE", requires = "trace")]
    trace_file: Option<Output>,
    /// Log who writes this variable or address, which is named as for --watch
    #[arg(long, value_name = "PATH")]
    writes: Vec<String>,
    /// Where --writes writes [default: standard error]
    #[arg(long, value_name = "FILE", requires = "writes")]
    writes_file: Option<Output>,
    /// At the end, list the functions that took the most guest cycles, with their calls and callers
    #[arg(long)]
    profile: bool,
    /// Write the whole profile as JSON
    #[arg(long, value_name = "JSON")]
    profile_file: Option<Output>,
    /// Write the profile as folded stacks, for flamegraph.pl, inferno or speedscope
    #[arg(long, value_name = "FILE")]
    profile_stacks: Option<Output>,
    #[command(flatten)]
    names: NameFlags,
}

impl RunFlags {
    pub fn options(&self, packs: &[Pack]) -> Options {
        Options {
            modes: self.hle.clone(),
            against: self.against.clone(),
            ..self.names.options(packs)
        }
    }

    fn wants_profile(&self) -> bool {
        self.profile || self.profile_file.is_some() || self.profile_stacks.is_some()
    }
}

/// As with no flag given.
impl Default for RunFlags {
    fn default() -> Self {
        use clap::FromArgMatches;
        let matches = Self::augment_args(clap::Command::new("run")).get_matches_from(["run"]);
        Self::from_arg_matches(&matches).expect("every flag is optional")
    }
}

fn parse_choice(text: &str) -> Result<(String, Mode), String> {
    let (name, mode) = text.rsplit_once('=').ok_or("write it as CLOUD::Move=verify or all=off")?;
    Ok((name.into(), mode.parse().map_err(|error| format!("{error}"))?))
}

/// A stream of lines, with its name for errors.
struct Log(String, BufWriter<Box<dyn Write + Send>>);

impl Log {
    fn open(path: Option<&Output>) -> Result<Self> {
        let Some(path) = path else {
            return Ok(Self(
                "standard error".into(),
                BufWriter::new(Box::new(crate::logging::error_stream())),
            ));
        };
        Ok(Self(path.display().to_string(), BufWriter::new(Box::new(path.create()?))))
    }

    fn write(&mut self, lines: impl IntoIterator<Item = impl std::fmt::Display>) -> Result<()> {
        let written = lines.into_iter().try_for_each(|line| {
            writeln!(self.1, "{}", twinstep_formats::printable_lines(&line.to_string()))
        });
        written.and_then(|()| self.1.flush()).with_context(|| self.0.clone())
    }
}

/// Carries the flags out beside a running game.
pub struct Workbench {
    flags: RunFlags,
    watch: Log,
    trace: Log,
    writes: Log,
    told: usize,
}

impl Workbench {
    pub fn start(flags: &RunFlags, game: &mut Game) -> Result<Self> {
        for name in &flags.capture {
            game.capture(name, flags.capture_calls.into())?;
        }
        for pattern in &flags.trace {
            game.trace(pattern)?;
        }
        for path in &flags.watch {
            game.read(path)?;
        }
        for path in &flags.writes {
            game.log_writes(path)?;
        }
        if flags.wants_profile() {
            game.start_profile();
        }
        let (watch, trace) =
            (Log::open(flags.watch_file.as_ref())?, Log::open(flags.trace_file.as_ref())?);
        let writes = Log::open(flags.writes_file.as_ref())?;
        Ok(Self { flags: flags.clone(), watch, trace, writes, told: 0 })
    }

    /// Call after each vertical blank.
    pub fn frame(&mut self, game: &mut Game) -> Result<()> {
        if !self.flags.watch.is_empty() {
            // A path that was good at the start can fail only because another ELF now runs.
            let values =
                self.flags.watch.iter().map(|path| (path, game.read(path).unwrap_or_default()));
            let (frame, values) = (game.frame(), values.collect::<BTreeMap<_, _>>());
            let mut line = serde_json::json!({ "frame": frame.since_power_on, "values": values });
            if let Some(in_run) = frame.in_run_if_different() {
                line["frame_of_run"] = in_run.into();
            }
            self.watch.write([line])?;
        }
        self.catch_up(game)
    }

    fn catch_up(&mut self, game: &mut Game) -> Result<()> {
        for mismatch in &game.mismatches()[self.told..] {
            eprintln!("twinstep: {mismatch}");
            let frame = mismatch.frame.map(|frame| game.frame_at(frame));
            if let Some(frame) = frame.filter(|frame| frame.in_run_if_different().is_some()) {
                eprintln!("  that is {frame}");
            }
            if let Some(path) = files::save_mismatch(&self.flags.case_dir, mismatch) {
                eprintln!("  run it again with `twinstep diff FILE --replay {}`", path.display());
            }
        }
        self.told = game.mismatches().len();
        let calls = game.take_trace().into_iter().map(|call| (call.cycle, call.to_string()));
        let results = game.take_late_results().into_iter().map(|it| (it.cycle, it.to_string()));
        let mut lines: Vec<_> = results.chain(calls).collect();
        lines.sort_by_key(|(cycle, _)| *cycle);
        self.trace.write(lines.into_iter().map(|(_, line)| line))?;
        self.writes.write(game.take_writes())
    }

    /// Saves the captures and the profile. The status is `Failed` after a mismatch, or if a mode
    /// has not done what it says.
    pub fn finish(mut self, game: &mut Game) -> Result<Status> {
        self.catch_up(game)?;
        let mut captures = BTreeMap::<_, CaseFile>::new();
        for case in game.take_captures() {
            captures.entry(case.hook.clone()).or_default().cases.push(case);
        }
        for (hook, file) in &captures {
            let path = files::save_cases(&self.flags.case_dir, hook, "calls", &file.to_json())?;
            eprintln!("twinstep: saved {} calls of {hook} in {}", file.cases.len(), path.display());
        }
        if captures.is_empty() && !self.flags.capture.is_empty() {
            eprintln!("twinstep: nothing was captured: the game made no such call");
        }
        if self.flags.wants_profile() {
            let lines = game.profile();
            if self.flags.profile {
                profile::print(&lines);
            }
            if let Some(path) = &self.flags.profile_stacks {
                path.write(game.folded_stacks())?;
            }
            files::write_json(
                self.flags.profile_file.as_deref(),
                &serde_json::json!({ "functions": lines }),
            )?;
        }
        if let Some(line) = game.open_wait() {
            logging::say(format_args!("{line}: the run has ended during this wait"));
        }
        let shortcomings = game.shortcomings();
        shortcomings.iter().for_each(logging::say);
        let is_unchecked = |hook: &HookReport| hook.mode == Mode::Verify && hook.not_comparable > 0;
        for hook in game.hooks().into_iter().filter(is_unchecked) {
            let HookReport { name, not_comparable, calls, obstacle, .. } = hook;
            let why = obstacle.map(|why| format!(": {why}")).unwrap_or_default();
            logging::say(format_args!(
                "{not_comparable} of {calls} calls of {name} were not compared{why}"
            ));
        }
        Ok(if game.mismatches().is_empty() && shortcomings.is_empty() {
            Status::Done
        } else {
            Status::Failed
        })
    }
}
