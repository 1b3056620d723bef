//! `twinstep diff --frames`: the whole game twice, with hooks `off` and `native`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use indicatif::ProgressBar;
use serde::Serialize;
use serde_json::Value;
use twinstep_hle::{Event, Game, Mode, Options, Pack, Program, Script, describe_stop};

use super::diff::Arguments;
use super::{files, pictures};
use crate::status::Status;

/// A side that goes this many vertical blanks without a call of `--each` is taken to have no more.
const PATIENCE: u64 = 3600;

#[derive(Args)]
#[command(next_help_heading = "Whole runs")]
pub struct Flags {
    /// Run the game for N frames with the hooks off and native, and compare the picture at each
    #[arg(long, value_name = "N", conflicts_with_all = ["cases", "seed", "steps", "captures", "replay", "stub", "compare_calls"])]
    pub frames: Option<u64>,
    /// Also compare this variable: seed, plw.player->pos, ccSys->0x358:u32
    #[arg(long, value_name = "PATH", requires = "frames")]
    watch: Vec<String>,
    /// A frame is a call of this function, not a vertical blank. Native hooks change the timing, so
    /// this keeps a busy game's two runs in step
    #[arg(long, value_name = "FUNCTION", requires = "frames")]
    each: Option<String>,
    /// Play this script on both sides
    #[arg(long, value_name = "FILE", requires = "frames")]
    input: Option<PathBuf>,
}

#[derive(Serialize)]
struct Parting {
    frame: u64,
    place: String,
    off: Value,
    native: Value,
}

struct Side {
    game: Box<Game>,
    /// The name and address of the function that marks a frame.
    marker: Option<(String, u32)>,
}

pub fn run(
    arguments: &Arguments,
    program: &Program,
    packs: &[Pack],
    frames: u64,
) -> Result<Status> {
    let side = |mode| Side::new(arguments, program, packs, mode);
    let mut sides = [side(Mode::Off)?, side(Mode::Native)?];
    let native_calls = |side: &Side| side.game.hooks().iter().map(|hook| hook.native).sum::<u64>();
    let (bar, calls_before) = (ProgressBar::new(frames), native_calls(&sides[1]));
    let (mut compared, mut parting) = (0, None);
    while compared < frames && parting.is_none() {
        let [off, native] = [sides[0].advance()?, sides[1].advance()?];
        let frame = compared + 1;
        if off.is_some() || native.is_some() {
            let [off, native] =
                [off, native].map(|end| Value::from(end.unwrap_or("runs on".into())));
            parting =
                (off != native).then(|| Parting { frame, place: "the end".into(), off, native });
            break;
        }
        for path in &arguments.whole.watch {
            let (off, native) = (sides[0].game.read(path)?, sides[1].game.read(path)?);
            parting = parting.or_else(|| first_difference(frame, path.clone(), &off, &native));
        }
        let [off, native] =
            sides.each_mut().map(|side| Value::from(format!("{:016x}", side.game.frame_hash())));
        parting =
            parting.or_else(|| first_difference(frame, "the picture's hash".into(), &off, &native));
        compared += u64::from(parting.is_none());
        bar.inc(1);
    }
    bar.finish_and_clear();
    let calls = native_calls(&sides[1]) - calls_before;
    let shortcomings = sides[1].game.shortcomings();
    let passed = parting.is_none() && compared > 0 && calls > 0 && shortcomings.is_empty();
    files::print(&if let Some(Parting { frame, place, off, native }) = &parting {
        format!(
            "FAILED  the runs part at frame {frame}\n        {place}: off {off}, native {native}\n"
        )
    } else {
        let word = if passed { "ok" } else { "UNKNOWN" };
        format!("{word:7} {compared} frames are the same, with {calls} native calls\n")
    })?;
    let pictures = parting.as_ref().map_or_else(Vec::new, |parting| {
        let shots = sides.each_mut().map(|side| side.game.screenshot());
        let saved = pictures::save_pair(&arguments.case_dir, parting.frame, &shots);
        saved
            .inspect_err(|error| eprintln!("twinstep: the pictures were not saved: {error:#}"))
            .unwrap_or_default()
    });
    pictures
        .iter()
        .try_for_each(|path| files::print(&format!("        saved {}\n", path.display())))?;
    shortcomings.iter().try_for_each(|line| files::print(&format!("        {line}\n")))?;
    let report = serde_json::json!({ "passed": passed, "frames": compared, "native_calls": calls, "parting": parting, "pictures": pictures });
    files::write_json(arguments.json.as_deref(), &report)?;
    Ok(if passed { Status::Done } else { Status::Failed })
}

impl Side {
    fn new(arguments: &Arguments, program: &Program, packs: &[Pack], mode: Mode) -> Result<Self> {
        let others = if arguments.hooks.is_empty() { mode } else { Mode::Off };
        // The side that is off has the other build's hooks too, and no side has any others.
        let packs = if arguments.against.is_some() { &[] } else { packs };
        let named = arguments.hooks.iter().map(|name| (name.clone(), mode));
        // A recording's hashes are of another timing, so what the game says of them is not read.
        let options = Options {
            state: arguments.load_state.clone(),
            script: arguments.whole.input.as_deref().map(Script::open).transpose()?,
            modes: [("all".into(), others)].into_iter().chain(named).collect(),
            against: arguments.against.clone(),
            ..arguments.names.options(packs)
        };
        let mut game = Game::from_program(program, &options)?;
        let name = &program.name;
        ensure!(!game.hooks().is_empty(), "{name}: no hook is bound; `twinstep hooks` says why");
        // A mod differs on purpose, so it is in the comparison only if it is named.
        let mods = game
            .bindings()
            .iter()
            .filter(|hook| hook.bound && hook.is_mod && arguments.hooks.is_empty());
        for name in mods.map(|hook| hook.name.clone()).collect::<Vec<_>>() {
            game.set_mode(&name, Mode::Off)?;
        }
        let mut marker = None;
        if let Some(name) = &arguments.whole.each {
            let symbol = game.function(name)?.symbol;
            game.set_breakpoint(symbol.address, true);
            marker = Some((symbol.plain_name(), symbol.address));
        }
        Ok(Self { game: Box::new(game), marker })
    }

    /// Runs one frame, or says why there is none.
    fn advance(&mut self) -> Result<Option<String>> {
        let mut blanks = 0;
        while blanks < PATIENCE {
            let event = self.game.resume()?;
            self.game.take_console();
            return Ok(match (event, &self.marker) {
                (Event::Frame, None) => None,
                // Another overlay may have other code at the address.
                (Event::Breakpoint, Some((name, address)))
                    if name.starts_with("0x") || self.game.describe(*address) == *name =>
                {
                    None
                }
                (Event::Stopped(stop), _) => Some(describe_stop(&stop)),
                (event, _) => {
                    blanks += u64::from(event == Event::Frame);
                    continue;
                }
            });
        }
        Ok(Some("has no more frames".into()))
    }
}

fn first_difference(frame: u64, place: String, off: &Value, native: &Value) -> Option<Parting> {
    match (off, native) {
        (Value::Array(a), Value::Array(b)) => {
            a.iter().zip(b).enumerate().find_map(|(index, (a, b))| {
                first_difference(frame, format!("{place}[{index}]"), a, b)
            })
        }
        (Value::Object(a), Value::Object(_)) => a.iter().find_map(|(name, a)| {
            first_difference(frame, format!("{place}.{name}"), a, &native[name])
        }),
        _ => (off != native).then(|| Parting {
            frame,
            place,
            off: off.clone(),
            native: native.clone(),
        }),
    }
}
