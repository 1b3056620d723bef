//! Host time inside the hooked functions of the heavy town: recompiled, and native.
//!
//! Drawing would drown it, so each outermost call is timed by itself in the running game, from
//! before the caller's `jal` to the instruction that it returns to. The clock is read at
//! breakpoints. What a reading costs is measured in the same run, across one instruction after
//! each return, and taken off.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use twinstep_hle::analysis::stopwatch::{Moment, falls_through, read_clock};
use twinstep_hle::{Game, Mode};

use super::Figures;

const MOST_FRAMES: u32 = 40;
/// Loading a state drops the compiled code, so these frames are not timed.
const WARMING_FRAMES: u32 = 8;
/// A call and its delay slot.
const CALL_BYTES: u32 = 8;
/// A function is listed by itself from this share of either side's time.
const LISTED_SHARE: f64 = 0.03;
/// A time this far above four times its site's median is the host's doing.
const DISTURBED_NANOSECONDS: f64 = 20_000.0;

/// Nanoseconds, by function.
type Times<'a> = BTreeMap<&'a str, f64>;

/// `game` is in the town.
pub fn compare(game: &mut Game, runs: u32, frames: u32, figures: &mut Figures) -> Result<()> {
    let (start, frames) = (game.snapshot()?, frames.min(MOST_FRAMES));
    let sites = call_sites(game, WARMING_FRAMES + frames)?;
    for &site in sites.keys() {
        let is_plain = |address| falls_through(game, address);
        // A reading just before the one that counts brings the clock's own code into the cache.
        let (call, before) = (site - CALL_BYTES, site - CALL_BYTES - 4);
        let before = (is_plain(before) && is_plain(before - 4)).then_some(before);
        let after = is_plain(site).then_some(site + 4);
        for address in [before, Some(call), Some(site), after].into_iter().flatten() {
            game.set_breakpoint(address, true);
        }
    }
    let mut pairs = Vec::new();
    for _ in 0..runs {
        let mut time = |mode| {
            game.restore(&start)?;
            game.set_mode("all", mode)?;
            read_clock(game, WARMING_FRAMES)?;
            times(&read_clock(game, frames)?, &sites)
        };
        pairs.push((time(Mode::Off)?, time(Mode::Native)?));
    }
    let sum = |times: &Times| times.values().sum::<f64>();
    let a_frame = |times| sum(times) / 1000.0 / f64::from(frames);
    let unit = "microseconds a frame";
    figures.add("hooks, recompiled", unit, pairs.iter().map(|(off, _)| a_frame(off)));
    figures.add("hooks, native", unit, pairs.iter().map(|(_, native)| a_frame(native)));
    let unit = "times as fast when native";
    figures.add(
        "all hooked functions",
        unit,
        pairs.iter().map(|(off, native)| sum(off) / sum(native)),
    );
    let Some((off, native)) = pairs.first() else { return Ok(()) };
    let weighs = |times: &Times, name: &str| {
        times.get(name).is_some_and(|&time| time > LISTED_SHARE * sum(times))
    };
    for name in off.keys().filter(|name| weighs(off, name) || weighs(native, name)) {
        let ratios =
            pairs.iter().filter_map(|(off, native)| Some(off.get(name)? / native.get(name)?));
        figures.add(name, unit, ratios);
        let shares = pairs.iter().filter_map(|(_, it)| Some(100.0 * it.get(name)? / sum(it)));
        figures.add(name, "% of the native time", shares);
    }
    Ok(())
}

/// The function that is called before each return address. A native run shows the outermost calls.
fn call_sites(game: &mut Game, frames: u32) -> Result<BTreeMap<u32, String>> {
    game.set_mode("all", Mode::Native)?;
    for hook in game.hooks() {
        game.trace(&hook.name)?;
    }
    super::demo::play(game, frames)?;
    let calls = game.take_trace();
    game.stop_tracing();
    Ok(calls.into_iter().map(|call| (call.return_address, call.function)).collect())
}

/// A call or a single instruction, by the time that the EE ran in it.
#[derive(Clone, Copy, Default)]
struct Lap {
    nanoseconds: f64,
    readings: f64,
    interrupted: bool,
}

#[derive(Default)]
struct Laps {
    /// By the address that they return to.
    calls: BTreeMap<u32, Vec<Lap>>,
    empty: Vec<Lap>,
}

fn laps(moments: &[(Moment, f64)], sites: &BTreeMap<u32, String>) -> Laps {
    let (mut laps, mut open, mut returned_to) = (Laps::default(), None::<(u32, Lap)>, None);
    for &(moment, nanoseconds) in moments {
        if let Some((_, lap)) = open.as_mut().filter(|_| !matches!(moment, Moment::Resumed)) {
            lap.nanoseconds += nanoseconds;
            lap.readings += 1.0;
            lap.interrupted |= matches!(moment, Moment::LeftProgram);
        }
        let after = returned_to.take();
        let Moment::At(address) = moment else { continue };
        if after == Some(address - 4) {
            laps.empty.push(Lap { nanoseconds, readings: 1.0, interrupted: false });
        }
        if let Some((site, lap)) = open.take_if(|(site, _)| *site == address) {
            laps.calls.entry(site).or_default().push(lap);
            returned_to = Some(site);
        }
        let site = address + CALL_BYTES;
        open = open.or(sites.contains_key(&site).then_some((site, Lap::default())));
    }
    laps
}

fn times<'a>(moments: &[(Moment, f64)], sites: &'a BTreeMap<u32, String>) -> Result<Times<'a>> {
    let Laps { calls, empty } = laps(moments, sites);
    ensure!(!empty.is_empty(), "no hooked function was called: use more frames");
    let (reading, mut times) = (mean(&empty, 0.0), Times::new());
    for (site, laps) in calls {
        *times.entry(sites[&site].as_str()).or_default() +=
            mean(&laps, reading) * laps.len() as f64;
    }
    Ok(times)
}

/// Of the laps that nothing disturbed. A median would hide the slow cases, and the clock is coarse.
fn mean(laps: &[Lap], reading: f64) -> f64 {
    let own = |lap: &Lap| lap.nanoseconds - reading * lap.readings;
    let mut times: Vec<_> = laps.iter().filter(|lap| !lap.interrupted).map(own).collect();
    times.sort_by(f64::total_cmp);
    let Some(&median) = times.get(times.len() / 2) else { return 0.0 };
    times.retain(|&time| time <= 4.0 * median.max(0.0) + DISTURBED_NANOSECONDS);
    times.iter().sum::<f64>() / times.len() as f64
}
