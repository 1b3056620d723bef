//! Work on the built-in disc, timed inside this process.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use twinstep_hle::{DEMO, EE_HZ, Game, Mode, Options, Pack};

use super::{Arguments, Figures, OVER_BASELINE, baseline, ratios};

/// Left alone, the demo is in its town by this frame.
const IN_TOWN: u32 = 240;

const FRAMES_A_MINUTE: u32 = 3600;
const FRAMES_A_TURN: u32 = 20;

pub fn play(game: &mut Game, frames: u32) -> Result<()> {
    for _ in 0..frames {
        game.run(1)?;
        game.take_samples();
        game.take_console();
    }
    Ok(())
}

fn boot(arguments: &Arguments, packs: &[Pack]) -> Result<Game> {
    let (machine, packs) = (arguments.machine.options()?, packs.to_vec());
    let disc = arguments.demo.as_deref().unwrap_or(DEMO.as_ref());
    Ok(Game::start(disc, &Options { machine, packs, ..Options::default() })?)
}

#[derive(Clone, Copy)]
pub enum Town {
    Plain,
    /// With a retail game's weight.
    Heavy,
}

impl Town {
    fn name(self) -> &'static str {
        match self {
            Self::Plain => "demo town",
            Self::Heavy => "heavy town",
        }
    }

    fn enter(self, mode: Mode, arguments: &Arguments, packs: &[Pack]) -> Result<Game> {
        let mut game = boot(arguments, packs)?;
        game.set_mode("all", mode)?;
        game.write("townMode", if matches!(self, Self::Heavy) { "1" } else { "0" })?;
        play(&mut game, IN_TOWN)?;
        Ok(game)
    }
}

/// Times the town alone, with hooks off, until its last frame is drawn.
pub fn town(
    arguments: &Arguments,
    packs: &[Pack],
    town: Town,
    figures: &mut Figures,
) -> Result<()> {
    let name = town.name();
    let (mut speeds, mut triangles, mut pixels) = (Vec::new(), 0.0, 0.0);
    let (suite, mut earlier) =
        (if matches!(town, Town::Heavy) { "heavy" } else { "town" }, Vec::new());
    for _ in 0..arguments.runs {
        earlier.extend(baseline::figure(arguments, suite, name)?);
        let mut game = town.enter(Mode::Off, arguments, packs)?;
        let (before, cycles) = (game.work(), game.cycles());
        let start = Instant::now();
        play(&mut game, arguments.frames)?;
        let after = game.work();
        let guest_seconds = (game.cycles() - cycles) as f64 / EE_HZ as f64;
        speeds.push(guest_seconds / start.elapsed().as_secs_f64());
        triangles = (after.triangles - before.triangles) as f64 / guest_seconds;
        pixels = (after.pixels - before.pixels) as f64 / guest_seconds;
    }
    figures.add(name, "times real time", speeds.iter().copied());
    figures.add(name, OVER_BASELINE, ratios(&speeds, &earlier));
    figures.add(name, "triangles a guest second", [triangles]);
    figures.add(name, "pixels a guest second", [pixels]);
    Ok(())
}

/// Two games take turns of a few frames, so that a change in the host's speed falls on both.
pub fn modes(arguments: &Arguments, packs: &[Pack], figures: &mut Figures) -> Result<()> {
    for town in [Town::Plain, Town::Heavy] {
        for mode in [Mode::Sample, Mode::Verify, Mode::Native] {
            let ratio = |_| {
                let mut off = town.enter(Mode::Off, arguments, packs)?;
                let mut hooked = town.enter(mode, arguments, packs)?;
                let (mut off_time, mut hooked_time) = (Duration::ZERO, Duration::ZERO);
                for _ in 0..arguments.frames.div_ceil(FRAMES_A_TURN) {
                    off_time += take_turn(&mut off)?;
                    hooked_time += take_turn(&mut hooked)?;
                }
                Ok(hooked_time.div_duration_f64(off_time))
            };
            let all = (0..arguments.runs).map(ratio).collect::<Result<Vec<_>>>()?;
            figures.add(&format!("{}, {}", town.name(), mode.name()), "times off's time", all);
        }
    }
    Ok(())
}

fn take_turn(game: &mut Game) -> Result<Duration> {
    let start = Instant::now();
    play(game, FRAMES_A_TURN)?;
    // Counting the pixels waits for them to be drawn.
    game.work();
    Ok(start.elapsed())
}

pub fn hooks(arguments: &Arguments, packs: &[Pack], figures: &mut Figures) -> Result<()> {
    let mut game = Town::Heavy.enter(Mode::Off, arguments, packs)?;
    super::hooks::compare(&mut game, arguments.runs, arguments.frames, figures)
}

pub fn diff(arguments: &Arguments, figures: &mut Figures) -> Result<()> {
    let pack = twinstep_hle::packs::dothack();
    let mut game = Game::from_static("demo", twinstep_testroms::DEMO_DISC, pack)?;
    for (hook, cases) in [("fieldrand", 1_000_000), ("CLOUD::Move", 100_000)] {
        let (work, mut rates, mut earlier) = (format!("diff {hook}"), Vec::new(), Vec::new());
        for _ in 0..arguments.runs {
            earlier.extend(baseline::figure(arguments, "diff", &work)?);
            let start = Instant::now();
            let verdict = game.diff(hook, cases)?;
            ensure!(verdict.passed(), "{verdict}");
            rates.push(cases as f64 / start.elapsed().as_secs_f64());
        }
        figures.add(&work, "cases a second", rates.iter().copied());
        figures.add(&work, OVER_BASELINE, ratios(&rates, &earlier));
    }
    Ok(())
}

/// Resident memory that no file backs, in megabytes.
fn private_megabytes() -> Result<f64> {
    let status =
        std::fs::read_to_string("/proc/self/status").context("memory is measured on Linux only")?;
    let lines = status
        .lines()
        .filter_map(|line| line.strip_prefix("RssAnon:").or(line.strip_prefix("RssShmem:")));
    let kilobytes = lines.filter_map(|line| line.split_whitespace().next()?.parse::<f64>().ok());
    Ok(kilobytes.sum::<f64>() / 1024.0)
}

pub fn memory(arguments: &Arguments, packs: &[Pack], figures: &mut Figures) -> Result<()> {
    let mut game = boot(arguments, packs)?;
    let mut played = 0;
    for minutes in [1, 10, 30, 60] {
        play(&mut game, (minutes - played) * FRAMES_A_MINUTE)?;
        played = minutes;
        figures.add(&format!("demo at minute {minutes}"), "MB private", [private_megabytes()?]);
    }
    Ok(())
}
