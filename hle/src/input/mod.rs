//! Everything that reaches a running guest from outside: a player, a script, and their recording.

mod conditions;
mod holds;
mod midway;
pub mod pad;
mod parse;
mod player;
mod recorder;
mod replay;
mod script;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail};
use twinstep_machine::{PadState, Processor};
use twinstep_twins::Session;

pub use self::conditions::Patches;
use self::player::{Due, Player};
pub use self::recorder::Mark;
use self::recorder::Recorder;
use self::replay::Checker;
pub use self::replay::Replay;
pub use self::script::{Action, Script};
use self::script::{Order, Wait};
use crate::files::Output;
use crate::{Called, Frame, Mode, Notice, Options, Screenshot};

/// How often the game has been changed from outside, other than by its pads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Changes {
    pub edits: u64,
    /// Restores, resets, and changes of patches or cards. No replay can go from before one to after it.
    pub jumps: u64,
}

pub struct Input {
    script: Script,
    player: Player,
    /// The frame of the script's `end`, and how many waits come before it.
    end: Option<(u64, usize)>,
    changes: Changes,
    checker: Checker,
    recorder: Option<Recorder>,
    /// The machine's count of frames when the run began.
    pub origin: u64,
    /// The machine's count of cycles at the last frame.
    boundary: u64,
    /// Whether a call of the script's is running on the machine.
    awaits_call: bool,
}

impl Input {
    pub fn new(
        script: Script,
        patches: &Patches,
        options: &Options,
        session: &Session,
    ) -> Result<Self> {
        let (mut end, mut waits) = (None, 0);
        for line in &script.lines {
            check(&line.order, session).with_context(|| place(&script, line.number))?;
            match line.order {
                Order::Wait(_) => waits += 1,
                Order::Act(Action::End) => end = end.or(Some((line.frame, waits))),
                _ => {}
            }
        }
        let machine = session.machine();
        let checker = Checker::new(&script, patches, script.overruled_by(options), machine);
        let origin = machine.frames();
        let (player, changes) = Default::default();
        Ok(Self {
            script,
            player,
            end,
            changes,
            checker,
            recorder: None,
            origin,
            boundary: 0,
            awaits_call: false,
        })
    }

    pub fn frame_at(&self, since_power_on: u64) -> Frame {
        Frame { since_power_on, in_run: since_power_on.checked_sub(self.origin) }
    }

    fn now(&self, session: &Session) -> Frame {
        self.frame_at(session.machine().frames())
    }

    pub fn end(&self) -> Option<u64> {
        let (frame, waits) = self.end?;
        Some(frame.saturating_add(self.player.delay_after(waits)?))
    }

    pub fn is_playing(&self, session: &Session) -> bool {
        self.now(session).in_run.is_some() && !self.player.is_over(&self.script.lines)
    }

    /// The line of a `wait until` that has not yet ended.
    pub fn open_wait(&self, session: &Session) -> Option<String> {
        let line = self.player.waits_at(&self.script.lines, self.now(session).in_run?)?;
        Some(place(&self.script, line.number))
    }

    pub fn changes(&self) -> Changes {
        self.changes
    }

    pub fn replay(&self) -> Option<Replay> {
        self.checker.verdict()
    }

    /// Carries out this frame's lines.
    pub fn frame(&mut self, session: &mut Session, notices: &mut Vec<Notice>) -> Result<()> {
        let now = self.now(session);
        let Some(frame) = now.in_run else { return Ok(()) };
        self.boundary = session.machine().cycles();
        let tell = |called: Called| {
            let result = called.to_string().replace('\n', "\n  ");
            Notice::Called(format!("{now}: {}\n  {result}", called.function))
        };
        if self.awaits_call {
            notices.extend(session.take_called().map(tell));
            self.awaits_call = session.is_call_running();
        }
        while let Some(due) = self.player.due(&self.script.lines, frame) {
            let step = match due {
                Due::Step(step) => step,
                Due::Wait { line, wait, frames } => {
                    if !has_ended(wait, frames, session)
                        .with_context(|| place(&self.script, line))?
                    {
                        break;
                    }
                    self.player.end_wait(frames);
                    continue;
                }
            };
            let desync = self.checker.compare(&step.action, now, session.machine_mut());
            notices.extend(desync.map(|desync| self.warning(&desync)));
            let done = self.act(step.action, session);
            notices.extend(done.with_context(|| place(&self.script, step.line))?.map(tell));
        }
        self.boundary = session.machine().cycles();
        let saved = self.recorder.as_mut().map(|it| it.frame(frame, session.machine_mut()));
        notices.extend(saved.and_then(Result::err).map(|it| Notice::Warning(format!("{it:#}"))));
        Ok(())
    }

    /// Call when the guest has ended, which it may not have done when it was recorded.
    pub fn guest_stopped(&mut self, session: &Session, notices: &mut Vec<Notice>) {
        let missing = self.frame_at(session.machine().frames() + 1);
        let desync = self.checker.guest_stopped(missing);
        notices.extend(desync.map(|desync| self.warning(&desync)));
    }

    fn warning(&self, text: &str) -> Notice {
        Notice::Warning(format!("{}: {text}", self.script.path.display()))
    }

    /// Does it and records it. Returns the result of a call that needed no time.
    pub fn act(&mut self, action: Action, session: &mut Session) -> Result<Option<Called>> {
        match action {
            Action::Pad { port, state } => self.set_pad(port, state, session),
            Action::Call { function, arguments } => {
                if let Some(called) = self.call(&function, &arguments, session)? {
                    return Ok(Some(called));
                }
                self.start_call(&function, &arguments, session)?;
                self.awaits_call = true;
            }
            Action::Write { ref place, ref value } => {
                session.write(place, value)?;
                self.note(action, session);
            }
            Action::Poke { address, bytes } => self.poke(address, &bytes, session)?,
            Action::Hook { ref name, mode } => {
                session.set_mode(name, mode)?;
                self.note(action, session);
            }
            Action::Screenshot(name) => {
                let picture = session.machine_mut().upscaled_picture_later().wait();
                self.script.output(&name).write(Screenshot::of(picture).to_png()?)?;
            }
            Action::Save(name) => {
                self.script.output(&name).write(session.snapshot()?.to_bytes())?;
            }
            Action::Hash(_) | Action::Registers(_) | Action::OutsideChange | Action::End => {}
        }
        Ok(None)
    }

    pub fn set_pad(&mut self, port: usize, state: Option<PadState>, session: &mut Session) {
        session.machine_mut().set_pad(port, state);
        self.note(Action::Pad { port, state }, session);
    }

    /// As [`Session::call`].
    pub fn call(
        &mut self,
        function: &str,
        arguments: &[String],
        session: &mut Session,
    ) -> crate::Result<Option<Called>> {
        let called = session.call(function, arguments)?;
        Ok(called.inspect(|_| self.note_call(function, arguments, session)))
    }

    /// As [`Session::start_call`].
    pub fn start_call(
        &mut self,
        function: &str,
        arguments: &[String],
        session: &mut Session,
    ) -> crate::Result<()> {
        session.start_call(function, arguments)?;
        self.awaits_call = false;
        self.note_call(function, arguments, session);
        Ok(())
    }

    fn note_call(&mut self, function: &str, arguments: &[String], session: &Session) {
        self.note(Action::Call { function: function.into(), arguments: arguments.into() }, session);
    }

    /// Whether nothing has run since the last frame began.
    pub fn is_at_frame(&self, session: &Session) -> bool {
        session.machine().cycles() == self.boundary
    }

    /// A line of a script acts between frames, so only such a write can be recorded.
    pub fn poke(&mut self, address: u32, bytes: &[u8], session: &mut Session) -> crate::Result<()> {
        if !session.machine_mut().poke(Processor::Ee, address, bytes) {
            return Err(crate::game::no_memory(address, bytes.len()));
        }
        self.changes.edits += 1;
        if !self.is_at_frame(session) {
            self.note_outside_change(session);
        } else if self.recorder.is_some() && !bytes.is_empty() {
            self.note(Action::Poke { address, bytes: bytes.into() }, session);
        }
        Ok(())
    }

    pub fn note_outside_change(&mut self, session: &Session) {
        self.note(Action::OutsideChange, session);
    }

    fn note(&mut self, action: Action, session: &Session) {
        self.changes.edits += u64::from(!matches!(action, Action::Pad { .. }));
        if let (Some(frame), Some(recorder)) = (self.now(session).in_run, &mut self.recorder) {
            recorder.note(frame, action);
        }
    }

    pub fn record(
        &mut self,
        path: &Output,
        modes: Vec<(String, Mode)>,
        patches: Patches,
        session: &mut Session,
        is_from_state: bool,
    ) -> Result<()> {
        self.recorder = Some(Recorder::start(path, modes, patches, session, is_from_state)?);
        Ok(())
    }

    pub fn mark(&mut self, session: &Session) -> Option<Mark> {
        self.recorder.as_mut().map(|recorder| recorder.mark(session.machine()))
    }

    /// Whether the snapshot with this mark may be restored.
    pub fn check_return(&self, mark: Option<&Mark>, session: &Session) -> Result<(), &'static str> {
        self.recorder.as_ref().map_or(Ok(()), |it| it.check_return(mark, session.machine()))
    }

    /// Call after the machine has been put back to the snapshot that has this mark.
    pub fn restored(&mut self, mark: Option<&Mark>, session: &Session) {
        let frame = self.now(session).in_run;
        self.changes.jumps += 1;
        self.player.seek(&self.script.lines, frame);
        if let (Some(recorder), Some(mark), Some(frame)) = (&mut self.recorder, mark, frame) {
            recorder.rewind(mark, frame);
        }
        self.boundary = session.machine().cycles();
    }

    pub fn discard_recording(&mut self) {
        self.recorder = None;
    }

    /// Ends the recording and writes it. A machine that is not intact is not hashed.
    pub fn finish(&mut self, session: &mut Session, is_intact: bool) -> Result<()> {
        let Some(mut recorder) = self.recorder.take() else { return Ok(()) };
        let frame = self.now(session).in_run.unwrap_or_default();
        if is_intact && self.is_at_frame(session) {
            recorder.note(frame, Action::Hash(session.machine_mut().state_hash()));
            recorder.note(frame, Action::End);
        } else {
            // A guest that stopped in the middle of a frame has to be given that frame.
            recorder.note(frame + 1, Action::End);
        }
        recorder.save(session.machine())
    }
}

fn place(script: &Script, line: usize) -> String {
    format!("{}: line {line}", script.path.display())
}

/// For a wait that has lasted `frames`.
fn has_ended(wait: &Wait, frames: u64, session: &Session) -> Result<bool> {
    let Wait { place, wanted, value, most_frames } = wait;
    let holds = session.compare(place, value)?.is_some_and(|found| wanted.contains(&found));
    if !holds && frames >= *most_frames {
        let now = session.read(place)?;
        bail!("{place} is still {now} after {frames} frames; `within N` sets how long to wait");
    }
    Ok(holds)
}

/// Finds a mistyped name before the run.
fn check(order: &Order, session: &Session) -> Result<()> {
    let found = match order {
        Order::Wait(Wait { place, value, .. }) => session.compare(place, value).map(drop),
        Order::Act(Action::Write { place, .. }) => session.read(place).map(drop),
        Order::Act(Action::Call { function, .. }) => {
            let core = &session.machine().ee.core;
            session.image().and_then(|image| image.function(core, function)).map(drop)
        }
        _ => Ok(()),
    };
    Ok(found?)
}
