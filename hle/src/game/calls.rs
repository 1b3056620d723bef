//! Calling the guest: with time held if that is enough, and else on the running machine.

use twinstep_twins::{DEFAULT_BUDGET, Engine, Session};

use super::{Event, Game, Snapshot, describe_stop};
use crate::{Called, Error, Guest, Result};

/// How long a call on the machine may take with the default budget. A larger one gives it longer.
const MOST_FRAMES: u64 = 600;

impl Game {
    /// Runs a guest function by its symbol, with arguments as `twinstep call` takes them. If its
    /// overlay is not in memory, that is put there first. What it writes stays, unless it fails. No
    /// hook applies inside it.
    ///
    /// Time is held, unless the function makes a system call, touches a device or waits. It then runs
    /// as the game's most urgent thread, and the game goes on meanwhile, for at most 600 frames. Such a
    /// call that begins between frames ends between frames.
    pub fn call(&mut self, symbol: &str, arguments: &[&str]) -> Result<Called> {
        self.session.place_overlay_of(symbol)?;
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        if let Some(called) = self.input.call(symbol, &arguments, &mut self.session)? {
            return Ok(called);
        }
        self.on_machine(symbol, |run| {
            run.game.input.start_call(symbol, &arguments, &mut run.game.session)?;
            run.run_until(|session| !session.is_call_running())?;
            let called = run.game.session.take_called();
            called.ok_or_else(|| Error::stopped(symbol, "leaves without returning"))
        })
    }

    /// Runs `body` as if it were a twin: it can use globals, and call guest functions, twins and
    /// originals. What it writes stays, unless it fails.
    ///
    /// `body` starts again, with its writes undone, if it calls into an overlay that is not in memory,
    /// which is put there; and if it needs the machine, which it gets as [`Self::call`] does.
    pub fn with<R>(&mut self, mut body: impl FnMut(&mut Guest<'_>) -> R) -> Result<R> {
        self.input.note_outside_change(&self.session);
        if let Some(result) = self.session.with(&mut body)? {
            return Ok(result);
        }
        self.on_machine("the call", |run| Session::with_machine(run, body))
    }

    fn on_machine<R>(
        &mut self,
        subject: &str,
        call: impl FnOnce(&mut CallRun<'_>) -> Result<R>,
    ) -> Result<R> {
        self.session.check_no_call_runs(subject)?;
        self.run_call(subject, |run| {
            run.keep_state();
            call(run)
        })
    }

    /// If `call` fails on the machine, the game goes back to where it was, as far as [`Self::restore`]
    /// can take it.
    pub(super) fn run_call<R>(
        &mut self,
        subject: &str,
        call: impl FnOnce(&mut CallRun<'_>) -> Result<R>,
    ) -> Result<R> {
        let was_between_frames = self.input.is_at_frame(&self.session);
        let frames = self.session.budget().saturating_mul(MOST_FRAMES).div_ceil(DEFAULT_BUDGET);
        let mut run =
            CallRun { first_frame: self.frames_run, game: self, subject, frames, before: None };
        let outcome = call(&mut run);
        let Some(before) = run.before.take() else { return outcome };
        let ended =
            outcome.and_then(|it| run.run_until(|session| !session.is_call_running()).map(|()| it));
        let result = ended.inspect_err(|_| {
            if let Err(cause) = before.and_then(|before| self.restore(&before)) {
                tracing::warn!("what {subject} has done so far stays: {cause}");
            }
        })?;
        // A recording can hold only what is done between frames.
        if was_between_frames && !self.input.is_at_frame(&self.session) {
            while !matches!(self.resume()?, Event::Frame | Event::Stopped(_)) {}
        }
        Ok(result)
    }
}

/// The game, while it runs for a call.
pub(super) struct CallRun<'a> {
    game: &'a mut Game,
    subject: &'a str,
    first_frame: u64,
    /// How many the call may take.
    frames: u64,
    /// `None` while the call has not needed the machine.
    before: Option<Result<Snapshot>>,
}

impl Engine for CallRun<'_> {
    fn session(&mut self) -> &mut Session {
        &mut self.game.session
    }

    fn admit_invocation(&self) -> Result<()> {
        self.game.check_not_recording(self.subject, "a call that needs the machine")
    }

    fn keep_state(&mut self) {
        self.before = Some(self.game.snapshot());
    }

    fn run_a_frame_until(&mut self, is_done: fn(&Session) -> bool) -> Result<bool> {
        let Self { game, subject, first_frame, frames, .. } = self;
        if is_done(&game.session) {
            return Ok(true);
        }
        if game.frames_run - *first_frame > *frames {
            let clause = format!("does not return within {frames} frames");
            return Err(Error::stopped(subject, &clause));
        }
        if let Some(Event::Stopped(stop)) = game.advance(|session| session.run_until(is_done))? {
            let clause = format!("does not return: the program {}", describe_stop(&stop));
            return Err(Error::stopped(subject, &clause));
        }
        Ok(is_done(&game.session))
    }
}
