//! Refusing a save state that has the right checksum and wrong contents.
//!
//! The schema gives each field its type. Those that could make a frame last for ever or take all
//! memory are also held to limits here. Any other wrong value can at worst make a chip panic, which
//! the engine answers by taking the state back.

use std::ops::RangeInclusive;

use twinstep_schema::Value;
use twinstep_support::{EE_CYCLES_PER_IOP_CYCLE, EE_HZ};

use super::snapshot::damaged;
use crate::Result;

/// How far a clock may be from the EE's. One native call can charge up to 15 seconds.
const DRIFT: u64 = 16 * EE_HZ;

enum Limit {
    Within(RangeInclusive<u64>),
    /// A clock that keeps up with the EE's, and counts in units of this many cycles.
    Clock(u64),
    /// An EE clock that keeps up only while the field at this path is true.
    ClockWhile(&'static str),
    NotOverdue,
}

/// A `*` stands for every element. The names are those of the current schema.
const LIMITS: &[(&str, Limit)] = &[
    ("ee.cycle", Limit::Within(0..=1 << 56)),
    ("ee.vu0.cycle", Limit::ClockWhile("ee.vu0.running")),
    ("board.vu1.cycle", Limit::ClockWhile("board.vu1.running")),
    ("board.scheduler.times.0", Limit::Clock(1)),
    ("board.scheduler.times.*", Limit::NotOverdue),
    ("board.beam.field_start", Limit::Clock(1)),
    ("board.beam.frames", Limit::Within(0..=1 << 40)),
    ("board.beam.half_lines_before", Limit::Within(0..=1 << 52)),
    ("board.beam.video.cycles_per_field", Limit::Within(EE_HZ / 200..=EE_HZ / 20)),
    ("board.beam.video.half_lines_per_field", Limit::Within(400..=4000)),
    ("board.beam.video.blank_half_lines", Limit::Within(1..=399)),
    ("board.vif0.word", Limit::Within(0..=3)),
    ("board.vif1.word", Limit::Within(0..=3)),
    ("board.iop.cycle", Limit::Clock(EE_CYCLES_PER_IOP_CYCLE)),
    ("board.iop.sound_cycle", Limit::Clock(EE_CYCLES_PER_IOP_CYCLE)),
];

fn find<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    match path.split_once(".*") {
        None if path.is_empty() => vec![value],
        None => value.get(path).into_iter().collect(),
        Some((list, rest)) => match value.get(list) {
            Some(Value::List(all)) => {
                all.iter().flat_map(|item| find(item, rest.trim_start_matches('.'))).collect()
            }
            _ => Vec::new(),
        },
    }
}

pub(super) fn check(state: &Value) -> Result<()> {
    let numbers = |path| find(state, path).into_iter().map(|number| number.int() as u64);
    let now = numbers("ee.cycle").next().unwrap_or(0);
    let (earliest, latest) = (now.saturating_sub(DRIFT), now.saturating_add(DRIFT));
    for (path, limit) in LIMITS {
        let allowed = match *limit {
            Limit::Within(ref range) => range.clone(),
            Limit::Clock(unit) => earliest / unit..=latest / unit,
            Limit::ClockWhile(flag) if find(state, flag) == [&Value::Bool(false)] => 0..=latest,
            Limit::ClockWhile(_) => earliest..=latest,
            Limit::NotOverdue => earliest..=u64::MAX,
        };
        if let Some(wrong) = numbers(path).find(|number| !allowed.contains(number)) {
            return Err(damaged(format_args!("`{path}` cannot be {wrong}")));
        }
        if numbers(path).next().is_none() {
            return Err(damaged(format_args!("`{path}` is missing")));
        }
    }
    Ok(())
}
