//! `twinstep port`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use indicatif::ProgressBar;
use serde::Serialize;
use twinstep_hle::analysis::port::{self, Folder, Function, Port};
use twinstep_hle::analysis::{self, Located, Place, Plan, Recording, Survey};
use twinstep_hle::files::Output;
use twinstep_hle::{Event, Game, Mode, Options, Pack, Program, Script, Verdict, packs};

use super::files;
use super::names::NameFlags;
use crate::machine_flags::open_program;
use crate::status::Status;

/// How many calls of each function are taken from the run.
const CAPTURES: usize = 4;
/// A slow function gets fewer cases, so that it does not hold up a whole program.
const INSTRUCTIONS_FOR_A_TWIN: u64 = 20_000_000;

#[derive(Args)]
pub struct Arguments {
    /// A disc image, an ELF, or `demo`
    file: PathBuf,
    /// The functions: addresses, or names in which `*` is any text
    #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
    functions: Vec<String>,
    /// Every function of the program and of its overlays
    #[arg(long)]
    all: bool,
    /// The crate to write, or to add to. A twin that it has already is never changed
    #[arg(long, value_name = "DIR", required_unless_present = "ir")]
    out: Option<PathBuf>,
    /// Also write each function's name, whether it is ported, why not, and its verdict, as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<Output>,
    /// How long the game runs, to show which pointers reach devices and to give real calls
    #[arg(long, value_name = "N", default_value_t = 600)]
    frames: u64,
    /// An input script for that run
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Start that run from this save state
    #[arg(long, value_name = "FILE")]
    load_state: Option<PathBuf>,
    /// Cases to make up for each function
    #[arg(long, value_name = "N", default_value_t = 1000)]
    cases: u64,
    /// Only write the crate: do not build it, and compare nothing
    #[arg(long)]
    no_check: bool,
    /// Print the functions' intermediate form, and write nothing
    #[arg(long, conflicts_with_all = ["out", "json"])]
    ir: bool,
    #[command(flatten)]
    names: NameFlags,
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    address: u32,
    overlay: Option<String>,
    ported: bool,
    why_not: Option<String>,
    /// Its name in the crate, and the name of its hook.
    rust_name: &'a str,
    hook: &'a str,
    state_machine: bool,
    raw_registers: bool,
    /// `None` if it has not been compared.
    passed: Option<bool>,
    verdict: Option<&'a Verdict>,
}

impl Arguments {
    fn game(&self, program: &Program, packs: &[Pack]) -> Result<Game> {
        let (script, state) =
            (self.input.as_deref().map(Script::open).transpose()?, self.load_state.clone());
        self.names.power_on(program, packs)?.image()?;
        Ok(Game::from_program(program, &Options { script, state, ..self.names.options(packs) })?)
    }
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let program = open_program(&arguments.file)?;
    let still = arguments.game(&program, &[])?;
    let image = still.image()?;
    let mut places = Vec::<Place>::new();
    for pattern in &arguments.functions {
        places.extend(
            image.select(pattern).context(program.name.clone())?.iter().map(Located::place),
        );
    }
    if arguments.all {
        places.extend(image.analysis().functions().iter().map(analysis::Function::place));
    }
    places.sort_unstable();
    places.dedup();
    let Some(out) = &arguments.out else { return print_intermediate_form(&still, &places) };
    if let Some(place) = places.iter().find(|&&it| image.analysis().function_at(it).is_none()) {
        anyhow::bail!(
            "{}: no function starts at {:#010x}; `twinstep functions` lists them",
            program.name,
            place.address
        );
    }
    let mut folder = Folder::open_or_create(out, image.elf.crc())?;

    let survey = Survey::of(&mut arguments.game(&program, &[])?, arguments.frames)?;
    let port = Port::of(image, &survey.at_devices)?;
    let wanted: Vec<_> =
        port.functions.iter().filter(|it| places.binary_search(&it.place).is_ok()).collect();
    let added = folder.add(&port, &wanted)?.len();
    if arguments.frames > 0 {
        let share = |it: &Function| Some((it.hook.clone(), survey.shares.get(&it.place).copied()?));
        folder.note_shares(&port.functions.iter().filter_map(share).collect())?;
    }

    let (ported, mut text) = (wanted.iter().filter(|it| it.twin.is_ok()).count(), String::new());
    for (function, obstacle) in wanted.iter().filter_map(|it| Some((it, it.twin.as_ref().err()?))) {
        writeln!(text, "guest   {}: {obstacle}", function.name)?;
    }
    let kept = if added < ported {
        format!("; {} were there already, and are unchanged", ported - added)
    } else {
        String::new()
    };
    files::print(&format!(
        "{text}{ported} of {} functions are ported in {}{kept}\n",
        wanted.len(),
        out.display()
    ))?;
    let mut verdicts = BTreeMap::new();
    if arguments.no_check || ported == 0 {
        files::print("nothing was compared\n")?;
    } else {
        verdicts = compare(arguments, &program, &packs::load(out)?, &wanted)?;
        folder.note_verdicts(
            &verdicts.iter().map(|(hook, verdict)| (hook.clone(), verdict.passed())).collect(),
        )?;
    }

    let line = |it: &&'_ Function| {
        let verdict = verdicts.get(&it.hook);
        serde_json::to_value(Line {
            name: &it.name,
            address: it.place.address,
            overlay: image.overlay_name(it.place.overlay),
            ported: it.twin.is_ok(),
            why_not: it.twin.as_ref().err().map(ToString::to_string),
            rust_name: &it.rust_name,
            hook: &it.hook,
            state_machine: it.has_state_machine,
            raw_registers: it.has_raw_registers,
            passed: verdict.map(Verdict::passed),
            verdict,
        })
    };
    files::write_json(
        arguments.json.as_deref(),
        &wanted.iter().map(line).collect::<Result<Vec<_>, _>>()?,
    )?;
    // Every program has some functions that cannot be ported, or that no made-up case gets through.
    let falls_short =
        !arguments.all && (ported < wanted.len() || verdicts.values().any(|it| !it.passed()));
    Ok(if falls_short || verdicts.values().any(|it| it.mismatch.is_some()) {
        Status::Failed
    } else {
        Status::Done
    })
}

fn print_intermediate_form(game: &Game, places: &[Place]) -> Result<Status> {
    let image = game.image()?;
    for (place, text) in places.iter().zip(port::intermediate_form(image, places)?) {
        let name = image.describe_in(place.address, |overlay| Some(overlay) == place.overlay);
        files::print(&format!(
            "{name}:\n{}\n",
            text.unwrap_or_else(|obstacle| format!("{obstacle}\n"))
        ))?;
    }
    Ok(Status::Done)
}

/// Compares each twin on calls from a run and on made-up ones, and prints the verdicts.
fn compare(
    arguments: &Arguments,
    program: &Program,
    pack: &Pack,
    wanted: &[&Function],
) -> Result<BTreeMap<String, Verdict>> {
    let (packs, hooks) = (std::slice::from_ref(pack), || {
        wanted.iter().filter(|it| it.twin.is_ok()).map(|it| &it.hook)
    });
    let mut game = arguments.game(program, packs)?;
    game.set_mode("all", Mode::Off)?;
    if arguments.all {
        game.capture("all", CAPTURES)?;
    } else {
        hooks().try_for_each(|hook| game.capture(hook, CAPTURES))?;
    }
    while game.frames_run() < arguments.frames && !matches!(game.resume()?, Event::Stopped(_)) {}
    let mut captured = BTreeMap::<String, Vec<Recording>>::new();
    for case in game.take_captures() {
        captured.entry(case.hook.clone()).or_default().push(case);
    }

    let mut bench =
        arguments.names.game(program, packs, arguments.load_state.as_deref())?.bench()?;
    bench.limit_instructions(INSTRUCTIONS_FOR_A_TWIN);
    let (bar, mut verdicts) = (ProgressBar::new(hooks().count() as u64), BTreeMap::new());
    for hook in bar.wrap_iter(hooks()) {
        let plan = Plan {
            cases: arguments.cases,
            recorded: captured.remove(hook).unwrap_or_default(),
            ..Plan::default()
        };
        let verdict = bench
            .run(hook, &plan, &mut |_| ())
            .unwrap_or_else(|error| Verdict::unchecked(hook, &error));
        bar.suspend(|| files::print(&format!("{verdict}\n")))?;
        verdicts.insert(hook.clone(), verdict);
    }
    bar.finish_and_clear();
    let count =
        |is_counted: fn(&Verdict) -> bool| verdicts.values().filter(|it| is_counted(it)).count();
    let (passed, failed) = (count(Verdict::passed), count(|it| it.mismatch.is_some()));
    files::print(&format!(
        "{passed} of {} twins passed, {failed} failed, and {} are unknown\n",
        verdicts.len(),
        verdicts.len() - passed - failed
    ))?;
    Ok(verdicts)
}
