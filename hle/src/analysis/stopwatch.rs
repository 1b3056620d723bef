//! Reads the host's clock at each breakpoint without stopping, and whenever the rest of the machine
//! has its turn.

use std::cell::RefCell;
use std::time::Instant;

use twinstep_ee::{Bus, Core, Exit, Flow, flow};
use twinstep_twins::Probe;

use super::tap::{Tap, Tapped};
use crate::{Error, Event, Game, Result, describe_stop};

/// When the clock was read.
#[derive(Clone, Copy)]
pub enum Moment {
    /// At the breakpoint with this address.
    At(u32),
    /// As the EE had its turn again.
    Resumed,
    /// As the rest of the machine had its turn.
    Paused,
    /// The kernel has been entered, by an interrupt or a system call.
    LeftProgram,
}

/// The moments of some frames, each with the nanoseconds since the one before.
pub fn read_clock(game: &mut Game, frames: u32) -> Result<Vec<(Moment, f64)>> {
    // One buffer serves every frame, so that no reading waits for new memory.
    let (mut readings, mut moments) = (Readings::default(), Vec::new());
    for _ in 0..frames {
        let event = game.advance(|session| Some(session.run_probed(&readings)))?;
        if let Some(Event::Stopped(stop)) = event {
            return Err(Error::of(format!("the guest {}", describe_stop(&stop))));
        }
        let pairs = readings.0.get_mut().windows(2);
        moments.extend(pairs.map(|it| (it[1].0, (it[1].1 - it[0].1).as_nanos() as f64)));
        readings.0.get_mut().clear();
    }
    Ok(moments)
}

/// Whether the instruction at `address` always goes on to the next one.
pub fn falls_through(game: &Game, address: u32) -> bool {
    let mut word = [0; 4];
    game.read_memory(address, &mut word).is_ok()
        && flow(u32::from_le_bytes(word), address) == Flow::Next
}

#[derive(Default)]
struct Readings(RefCell<Vec<(Moment, Instant)>>);

impl Readings {
    fn note(&self, moment: Moment) {
        self.0.borrow_mut().push((moment, Instant::now()));
    }
}

impl Probe for Readings {
    fn breakpoint(&self, address: u32) -> bool {
        self.note(Moment::At(address));
        false
    }

    fn run(&self, bus: &mut dyn Bus, run: &mut dyn FnMut(&mut dyn Bus) -> Exit) -> Exit {
        self.note(Moment::Resumed);
        let exit = run(&mut Tapped { bus, tap: self });
        self.note(if exit == Exit::Deadline { Moment::Paused } else { Moment::LeftProgram });
        exit
    }
}

/// Events that are taken without leaving the EE pause the clock too.
impl Tap for Readings {
    fn events(&self, _: &Core, have_passed: bool) {
        self.note(if have_passed { Moment::Resumed } else { Moment::Paused });
    }
}
