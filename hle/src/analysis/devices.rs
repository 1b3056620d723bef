//! Finds the instructions that reach hardware registers in a run.

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use twinstep_ee::{Bus, Core, Exit};
use twinstep_twins::Probe;

use super::tap::{Tap, Tapped};
use crate::{Event, Game, Result};

/// Runs for this many frames, or until the guest stops. Returns the instructions' addresses.
pub fn device_accesses(game: &mut Game, frames: u64) -> Result<FxHashSet<u32>> {
    let (seen, start) = (Seen::default(), game.frames_run());
    while game.frames_run() - start < frames {
        if let Some(Event::Stopped(_)) = game.advance(|session| Some(session.run_probed(&seen)))? {
            break;
        }
    }
    Ok(seen.0.into_inner())
}

#[derive(Default)]
struct Seen(RefCell<FxHashSet<u32>>);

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
        self.0.borrow_mut().insert(core.regs.pc);
    }
}
