//! The run loop, and what is done at each vertical blank.

use std::panic::{self, AssertUnwindSafe};

use twinstep_ee::Exit;
use twinstep_machine::{Event as MachineEvent, Stop};
use twinstep_twins::Session;

use super::{Game, Notice, describe_stop, flatten};
use crate::{Error, Frame, Result};

/// Why [`Game::resume`] returned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// A vertical blank has begun.
    Frame,
    /// The EE is about to run an instruction that has a breakpoint.
    Breakpoint,
    /// The EE has just read or written a watched address.
    Watchpoint {
        /// As the instruction gave it, which may be a mirror of what is watched.
        address: u32,
        /// Whether it was a store.
        write: bool,
    },
    /// The guest has ended. Every later call says the same, until a state is restored.
    Stopped(Stop),
}

impl Game {
    /// Runs for `frames` vertical blanks, past any breakpoint. It is an error if the guest ends sooner.
    pub fn run(&mut self, frames: u64) -> Result<()> {
        let start = self.frames_run;
        while self.frames_run - start < frames {
            if let Event::Stopped(stop) = self.resume()? {
                let (done, how) = (self.frames_run - start, describe_stop(&stop));
                let cause = format!("it stopped after {done} frames: it {how}");
                return Err(Error::about(&self.program().name, cause));
            }
        }
        Ok(())
    }

    /// Runs to the next vertical blank, breakpoint, watchpoint or end.
    ///
    /// The error is a script's line that failed, a disc image that can no longer be read, or a bug in
    /// Twinstep. After a bug nothing more runs, but cards and recordings are still written.
    pub fn resume(&mut self) -> Result<Event> {
        loop {
            if let Some(event) = self.advance(|session| Some(session.run()))? {
                return Ok(event);
            }
        }
    }

    /// Runs one EE instruction, and whatever falls due after it. A step into a hooked function runs
    /// its original.
    pub fn step(&mut self) -> Result<Option<Event>> {
        self.advance(Session::step)
    }

    /// Call now and then while the game is paused, so that a save reaches its file meanwhile.
    pub fn idle(&mut self) {
        if self.failure.is_none() {
            self.session.with_escort(twinstep_machine::Machine::settle_cards);
        }
        self.keep_cards();
    }

    /// The vertical blank that began last.
    pub fn frame(&self) -> Frame {
        self.frame_at(self.session.machine().frames())
    }

    /// Both numbers of a frame that is known by its count from power-on, as a mismatch's is.
    pub fn frame_at(&self, since_power_on: u64) -> Frame {
        self.input.frame_at(since_power_on)
    }

    /// The frame at which the run began, from power-on: 0, or that of the options' save state.
    pub fn first_frame(&self) -> u64 {
        self.input.origin
    }

    /// The vertical blanks that have been run, with those that a restore has since undone.
    pub fn frames_run(&self) -> u64 {
        self.frames_run
    }

    /// An error once a bug in Twinstep has left the machine in no state to run or to save.
    pub(super) fn check_intact(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Every way of running the guest goes through here.
    pub(crate) fn advance(
        &mut self,
        run: impl FnOnce(&mut Session) -> Option<MachineEvent>,
    ) -> Result<Option<Event>> {
        self.check_intact()?;
        self.has_run = true;
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            self.on_probation(|game| {
                run(&mut game.session).map(|event| game.take_event(event)).transpose()
            })
        }));
        outcome.unwrap_or_else(|panic| {
            let message = super::probation::message_of(&*panic);
            let error = Error::of(format!("a bug in Twinstep, at {}: {message}", self.frame()));
            Err(self.failure.insert(error).clone())
        })
    }

    fn take_event(&mut self, event: MachineEvent) -> Result<Event> {
        let event = match event {
            MachineEvent::Frame => self.end_frame().map(|()| Event::Frame),
            MachineEvent::Watchpoint(Exit::Watchpoint { address, write, .. }) => {
                Ok(Event::Watchpoint { address, write })
            }
            MachineEvent::Trap | MachineEvent::Watchpoint(_) => Ok(Event::Breakpoint),
            MachineEvent::Stopped(stop) => Ok(Event::Stopped(stop)),
        };
        // A guest that crashes because a read has failed is not the one at fault.
        if let Some(cause) = self.program().disc.as_ref().and_then(|disc| disc.take_failure()) {
            return Err(Error::of(cause));
        }
        if let Ok(Event::Stopped(_)) = event {
            self.input.guest_stopped(&self.session, &mut self.notices);
        }
        event
    }

    fn end_frame(&mut self) -> Result<()> {
        self.frames_run += 1;
        self.end_gs_frame();
        self.collect_sound();
        self.keep_cards();
        self.leave_lost_device();
        if let Some(profile) = &mut self.profile {
            profile.gather(&mut self.session);
        }
        self.input.frame(&mut self.session, &mut self.notices).map_err(flatten)
    }

    fn keep_cards(&mut self) {
        let failures = self.storage.keep(self.session.machine_mut()).into_iter();
        self.notices.extend(failures.map(|error| Notice::Warning(format!("{error:#}"))));
    }
}
