//! A quick look at a run: which instructions reach hardware registers, and where the time goes.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};
use twinstep_analysis::Place;
use twinstep_ee::{Bus, Core, Exit};
use twinstep_twins::Probe;

use super::tap::{Tap, Tapped};
use crate::{Event, Game, Result};

pub struct Survey {
    /// The loads and stores that have reached a device: each one's address and, since overlays
    /// share addresses, its word.
    pub at_devices: FxHashSet<(u32, u32)>,
    /// Each function's share of the cycles that the program's code has run. It is a sample: the time
    /// from one of the machine's events to the next counts for where the EE then is.
    pub shares: FxHashMap<Place, f64>,
}

#[derive(Default)]
struct Seen {
    at_devices: RefCell<FxHashSet<(u32, u32)>>,
    /// In this frame, by address.
    cycles: RefCell<FxHashMap<u32, u64>>,
    last_cycle: Cell<Option<u64>>,
}

impl Survey {
    /// Runs for this many frames, or until the guest stops.
    pub fn of(game: &mut Game, frames: u64) -> Result<Self> {
        let (seen, start, mut shares) = (Seen::default(), game.frames_run(), FxHashMap::default());
        while game.frames_run() - start < frames {
            let event = game.advance(|session| {
                let event = session.run_probed(&seen);
                let (core, image) = (&session.machine().ee.core, session.image().ok());
                for (pc, cycles) in seen.cycles.take() {
                    let function = image
                        .and_then(|it| it.containing(pc, |overlay| it.is_loaded(core, overlay)));
                    function.inspect(|it| *shares.entry(it.place()).or_default() += cycles as f64);
                }
                Some(event)
            })?;
            if let Some(Event::Stopped(_)) = event {
                break;
            }
        }
        let all = shares.values().sum::<f64>().max(1.0);
        for cycles in shares.values_mut() {
            *cycles /= all;
        }
        Ok(Self { at_devices: seen.at_devices.into_inner(), shares })
    }
}

impl Probe for Seen {
    fn breakpoint(&self, _: u32) -> bool {
        false
    }

    fn run(&self, bus: &mut dyn Bus, run: &mut dyn FnMut(&mut dyn Bus) -> Exit) -> Exit {
        run(&mut Tapped { bus, tap: self })
    }
}

impl Tap for Seen {
    fn access(&self, core: &Core) {
        let mut word = [0; 4];
        if core.read_bytes(core.regs.pc, &mut word).is_ok() {
            self.at_devices.borrow_mut().insert((core.regs.pc, u32::from_le_bytes(word)));
        }
    }

    fn events(&self, core: &Core, have_passed: bool) {
        if let (Some(last), false) = (self.last_cycle.replace(Some(core.cycle)), have_passed) {
            *self.cycles.borrow_mut().entry(core.regs.pc).or_default() +=
                core.cycle.saturating_sub(last);
        }
    }
}
