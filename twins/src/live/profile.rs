//! Guest cycles by function.

use std::collections::BTreeMap;

use serde::Serialize;

use super::session::Session;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProfileLine {
    /// For code with no symbol, the 256 bytes that it is in.
    pub function: String,
    pub cycles: u64,
    /// Of the cycles that were not spent asleep, from 0 to 1.
    pub share: f64,
    pub hooked: bool,
}

/// A function's own cycles, without its callees'.
#[derive(Default)]
pub struct Profile {
    cycles: BTreeMap<String, u64>,
}

impl Profile {
    pub fn start(session: &mut Session) -> Self {
        session.machine_mut().ee.set_profiling(true);
        Self::default()
    }

    /// Call at each frame: an address is named by the overlay that is in memory.
    pub fn gather(&mut self, session: &mut Session) {
        let samples = session.machine_mut().ee.take_profile();
        let core = &session.machine().ee.core;
        let mut last = None::<(twinstep_formats::Symbol, String)>;
        for (pc, cycles) in samples {
            if !last.as_ref().is_some_and(|(symbol, _)| symbol.contains(pc)) {
                let found = session
                    .image()
                    .ok()
                    .and_then(|image| image.containing(pc, |at| image.is_loaded(core, at)));
                last = found
                    .map(|found| found.symbol)
                    .map(|symbol| (symbol.clone(), symbol.plain_name()));
            }
            let name = match &last {
                Some((_, name)) => name.clone(),
                None if !(0x8_2000..0x8000_0000).contains(&pc) => "(kernel and idle)".into(),
                None => format!("{:#010x}", pc & !0xff),
            };
            *self.cycles.entry(name).or_default() += cycles;
        }
    }

    /// The busiest first.
    pub fn lines(&self, session: &Session) -> Vec<ProfileLine> {
        let (total, hooks) = (self.cycles.values().sum::<u64>().max(1), session.hooks());
        let line = |(function, &cycles): (&String, &u64)| ProfileLine {
            function: function.clone(),
            cycles,
            share: cycles as f64 / total as f64,
            hooked: hooks.iter().any(|hook| hook.name == *function),
        };
        let mut lines: Vec<_> = self.cycles.iter().map(line).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.cycles));
        lines
    }
}
