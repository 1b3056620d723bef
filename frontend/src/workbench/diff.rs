//! `twinstep diff`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use twinstep_hle::analysis::{Bench, CaseFile, Plan, Recording};
use twinstep_hle::files::Output;
use twinstep_hle::{Game, Pack, Verdict};

use super::names::NameFlags;
use super::progress::Ports;
use super::{files, whole};
use crate::machine_flags::open_program;
use crate::status::Status;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, or `demo`
    pub file: PathBuf,
    /// The hooks [default: all that are bound]
    #[arg(value_name = "NAME")]
    pub hooks: Vec<String>,
    /// Compare the game's functions with those of the same names in this other build, not with hooks.
    /// NAME can be GAME=OTHER for two names
    #[arg(long, value_name = "ELF")]
    pub against: Option<PathBuf>,
    /// Cases to make up for each hook [default: 10000, or fewer of a function that runs for long]
    #[arg(long, value_name = "N")]
    cases: Option<u64>,
    /// The same seed makes the same cases
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Make each case a sequence: this many calls in a row, as in that many frames
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    steps: u64,
    /// Also run the cases that `run --capture` saved in this file or folder, and mutations of them
    #[arg(long, value_name = "PATH")]
    captures: Vec<PathBuf>,
    /// Run only the cases in this file or folder, as they are
    #[arg(long, value_name = "PATH", conflicts_with_all = ["cases", "seed", "captures"])]
    replay: Vec<PathBuf>,
    /// Replace a callee, on both sides, by one that returns these values in turn
    #[arg(long, value_name = "NAME=V,V..", value_parser = parse_stub)]
    stub: Vec<(String, Vec<String>)>,
    /// Also require the same calls of this callee, in the same order
    #[arg(long, value_name = "NAME")]
    compare_calls: Vec<String>,
    /// Report a failing case as it was found
    #[arg(long)]
    no_shrink: bool,
    /// Where a failing case, or the pictures of a whole run that fails, are saved
    #[arg(long, value_name = "DIR", default_value = files::CASE_FOLDER)]
    pub case_dir: PathBuf,
    /// Start from this save state, not from `main`
    #[arg(long, value_name = "FILE")]
    pub load_state: Option<PathBuf>,
    /// Also write the verdicts as JSON
    #[arg(long, value_name = "PATH")]
    pub json: Option<Output>,
    #[command(flatten)]
    pub names: NameFlags,
    #[command(flatten)]
    pub whole: whole::Flags,
}

#[derive(Serialize)]
struct Line {
    passed: bool,
    #[serde(flatten)]
    verdict: Verdict,
    case_file: Option<PathBuf>,
    seconds: f64,
}

pub fn run(arguments: &Arguments, packs: &[Pack], mut ports: Ports) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    if let Some(frames) = arguments.whole.frames {
        return whole::run(arguments, &program, packs, frames);
    }
    let is_replay = !arguments.replay.is_empty();
    let recorded = arguments.replay.iter().chain(&arguments.captures).map(|path| read_cases(path));
    let plan = Plan {
        cases: if is_replay { 0 } else { arguments.cases.unwrap_or(Plan::default().cases) },
        seed: arguments.seed,
        steps: arguments.steps,
        recorded: recorded.collect::<Result<Vec<_>>>()?.concat(),
        stubs: arguments.stub.clone(),
        compared_calls: arguments.compare_calls.clone(),
        shrink: !arguments.no_shrink && !is_replay,
    };
    ensure!(plan.cases > 0 || !plan.recorded.is_empty(), "there are no cases to run");
    let mut game = arguments.names.game(&program, packs, arguments.load_state.as_deref())?;
    let paired = arguments.against.as_deref().map(|build| pair(&mut game, arguments, build, &plan));
    let (paired, unpaired) = paired.transpose()?.unzip();
    let mut bench = game.bench()?;
    if arguments.cases.is_none() {
        bench.limit_instructions(Bench::USUAL_INSTRUCTIONS);
    }
    let names = paired.map_or_else(|| choose_hooks(&bench, &arguments.hooks, &plan), Ok)?;
    let unpaired = unpaired.unwrap_or_default();
    ensure!(
        !names.is_empty() || !unpaired.is_empty(),
        "{}: no hook is bound; `twinstep hooks` says why",
        program.name
    );

    let style = ProgressStyle::with_template("{wide_bar} {percent:>3}% {per_sec:>16} {msg:24}")?;
    let bar = ProgressBar::new(plan.cases.saturating_mul(names.len() as u64)).with_style(style);
    let mut lines = Vec::new();
    for (name, index) in names.iter().zip(0_u64..) {
        bar.set_message(name.clone());
        let (start, before) = (Instant::now(), plan.cases.saturating_mul(index));
        let verdict =
            bench.run(name, &plan, &mut |done| bar.set_position(before.saturating_add(done)));
        let verdict = verdict.inspect_err(|_| bar.finish_and_clear())?;
        let seconds = start.elapsed().as_secs_f64();
        let to_save = verdict.mismatch.as_ref().filter(|_| !is_replay);
        let case_file =
            to_save.and_then(|mismatch| files::save_mismatch(&arguments.case_dir, mismatch));
        let saved = case_file
            .as_ref()
            .map(|path| format!("        run it again with --replay {}\n", path.display()));
        bar.suspend(|| files::print(&format!("{verdict}\n{}", saved.unwrap_or_default())))?;
        lines.push(Line { passed: verdict.passed(), verdict, case_file, seconds });
    }
    bar.finish_and_clear();
    for (hook, why) in unpaired {
        files::print(&format!("UNKNOWN {hook}\n        not a pass: {why}\n"))?;
        let mut verdict = Verdict::default();
        (verdict.hook, verdict.gaps) = (hook, vec![why]);
        lines.push(Line { passed: false, verdict, case_file: None, seconds: 0.0 });
    }
    // A few saved cases can show that a twin is wrong, but not that it is right.
    let telling = lines.iter().filter(|line| plan.cases > 0 || line.verdict.mismatch.is_some());
    if arguments.against.is_none() {
        ports.note(&telling.map(|line| (line.verdict.hook.clone(), line.passed)).collect())?;
    }
    let passed = lines.iter().filter(|line| line.passed).count();
    let what = if arguments.against.is_some() { "functions" } else { "hooks" };
    files::print(&format!("{passed} of {} {what} passed\n", lines.len()))?;
    let report =
        serde_json::json!({ "passed": passed == lines.len(), "seed": plan.seed, "hooks": lines });
    files::write_json(arguments.json.as_deref(), &report)?;
    Ok(if passed == lines.len() { Status::Done } else { Status::Failed })
}

/// The hooks for another build's functions, and those of its functions that cannot be paired, with why.
type Pairs = (Vec<String>, Vec<(String, String)>);

fn pair(game: &mut Game, arguments: &Arguments, build: &Path, plan: &Plan) -> Result<Pairs> {
    let named = if arguments.hooks == ["all"] { &[][..] } else { &arguments.hooks };
    let is_wanted = |hook: &str| {
        plan.cases > 0 || !named.is_empty() || plan.recorded.iter().any(|case| case.hook == hook)
    };
    let (mut hooks, mut unpaired) = Pairs::default();
    for paired in game.pair(build, named)? {
        match paired.hook {
            Ok(hook) => hooks.extend((is_wanted(&hook) && !hooks.contains(&hook)).then_some(hook)),
            Err(error) if !named.is_empty() => return Err(error.into()),
            Err(error) => {
                unpaired.extend((plan.cases > 0).then(|| (paired.name, error.to_string())));
            }
        }
    }
    ensure!(
        hooks.len() + unpaired.len() > 0,
        "{}: it has no function that is to be compared",
        build.display()
    );
    Ok((hooks, unpaired))
}

/// Those that are named; or else those that have any cases.
fn choose_hooks(bench: &Bench, named: &[String], plan: &Plan) -> Result<Vec<String>> {
    let recorded = plan.recorded.iter().map(|case| &case.hook);
    let wanted: Vec<_> = match named {
        [] if plan.cases == 0 => recorded.collect(),
        [] => return Ok(bench.hook_names()),
        [all] if all == "all" => return Ok(bench.hook_names()),
        named => named.iter().collect(),
    };
    let mut names = Vec::new();
    for name in wanted {
        let name = bench.hook_name(name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

fn read_cases(path: &Path) -> Result<Vec<Recording>> {
    if !path.is_dir() {
        return Ok(CaseFile::open(path)?.cases);
    }
    let listed =
        path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.with_context(|| path.display().to_string())?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    ensure!(!paths.is_empty(), "{}: the folder has no case files", path.display());
    paths.sort();
    let files = paths.iter().map(|path| Ok(CaseFile::open(path)?.cases));
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}

fn parse_stub(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, values) = text.rsplit_once('=').ok_or("write it as fieldrand=1,2,3")?;
    Ok((
        name.into(),
        values.split(',').filter(|value| !value.is_empty()).map(String::from).collect(),
    ))
}
