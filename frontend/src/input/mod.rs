//! Everything that reaches a running guest from outside: a player, a script, and their recording.

pub mod pad;
pub mod parse;
mod recorder;
mod script;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result};
use twinstep_hle::internal::{Mode, Session};
use twinstep_machine::PadState;

pub use self::pad::Pads;
use self::recorder::{Recorder, registers_hash};
use self::script::Step;
pub use self::script::{Action, Script};
use crate::logging::say;

pub struct Input {
    script: Script,
    recorder: Option<Recorder>,
    /// The machine's count of frames when the run began.
    origin: u64,
    /// The machine's count of cycles at the last frame.
    boundary: u64,
    /// What the machine was last told; nothing, after a restore.
    pads: Option<Pads>,
    /// The last frame whose memory was as recorded.
    agreed: Option<u64>,
    desync: Option<u64>,
}

impl Input {
    pub fn new(script: Script, session: &mut Session) -> Result<Self> {
        // The command line's choice of mode goes before a recording's.
        let is_chosen = session.hooks().iter().any(|hook| hook.mode != Mode::Auto);
        for (name, mode) in script.header.hooks.iter().filter(|_| !is_chosen) {
            if let Err(error) = session.set_mode(name, *mode) {
                tracing::warn!("{}: {error}", script.path.display());
            }
        }
        for step in &script.steps {
            check(&step.action, session).with_context(|| place(&script, step))?;
        }
        let origin = session.machine().frames();
        Ok(Self {
            script,
            recorder: None,
            origin,
            boundary: 0,
            pads: None,
            agreed: None,
            desync: None,
        })
    }

    pub fn record(&mut self, path: &Path, session: &mut Session, keep_state: bool) -> Result<()> {
        self.recorder = Some(Recorder::start(path, session, keep_state)?);
        Ok(())
    }

    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Call after the machine has been put back to a vertical blank.
    pub fn restored(&mut self, session: &Session) {
        (self.pads, self.boundary) = (None, session.machine().cycles());
        if let (Some(frame), Some(recorder)) = (self.now(session), &mut self.recorder) {
            recorder.rewind(frame);
        }
    }

    /// `None` in a state from before the run began.
    fn now(&self, session: &Session) -> Option<u64> {
        session.machine().frames().checked_sub(self.origin)
    }

    pub fn end(&self) -> Option<u64> {
        self.script.steps.iter().find(|step| step.action == Action::End).map(|step| step.frame)
    }

    pub fn desync(&self) -> Option<u64> {
        self.desync
    }

    /// Carries out this frame's lines. Returns what there is to say about a desync or a recording.
    pub fn frame(&mut self, session: &mut Session) -> Result<Vec<String>> {
        let Some(frame) = self.now(session) else { return Ok(Vec::new()) };
        let mut notices = Vec::new();
        for step in self.script.steps_at(frame).to_vec() {
            notices.extend(self.compare(&step, session));
            self.act(step.action.clone(), session).with_context(|| place(&self.script, &step))?;
        }
        self.boundary = session.machine().cycles();
        let saved = self.recorder.as_mut().map(|it| it.frame(frame, session.machine_mut()));
        notices.extend(saved.and_then(Result::err).map(|error| format!("{error:#}")));
        Ok(notices)
    }

    fn compare(&mut self, step: &Step, session: &mut Session) -> Option<String> {
        let (agrees, what) = match step.action {
            _ if self.desync.is_some() || !self.script.hashes_apply() => return None,
            Action::Hash(hash) => (session.machine_mut().state_hash() == hash, "state differs"),
            Action::Registers(hash) => {
                (registers_hash(session.machine()) == hash, "registers differ")
            }
            _ => return None,
        };
        if agrees {
            if matches!(step.action, Action::Hash(_)) {
                self.agreed = Some(step.frame);
            }
            return None;
        }
        self.desync = Some(step.frame);
        let before = self.agreed.map(|frame| format!("; all of the state agreed at frame {frame}"));
        Some(format!(
            "{}: desync at frame {}: the {what} from the recording{}",
            self.script.path.display(),
            step.frame,
            before.unwrap_or_default()
        ))
    }

    pub fn act(&mut self, action: Action, session: &mut Session) -> Result<()> {
        match &action {
            &Action::Pad { port, state } => {
                self.pads = None;
                self.set_pad(port, state, session);
                return Ok(());
            }
            Action::Write { place, value } => session.write(place, value)?,
            Action::Call { function, arguments } => {
                let (called, frame) = (session.call(function, arguments)?, self.now(session));
                let result = called.to_string().replace('\n', "\n  ");
                say(format_args!("frame {}: {}\n  {result}", frame.unwrap_or(0), called.function));
            }
            Action::Hook { name, mode } => session.set_mode(name, *mode)?,
            Action::Hash(_) | Action::Registers(_) | Action::End => return Ok(()),
        }
        self.note(action, session);
        Ok(())
    }

    fn set_pad(&mut self, port: usize, state: Option<PadState>, session: &mut Session) {
        session.machine_mut().set_pad(port, state);
        self.note(Action::Pad { port, state }, session);
    }

    fn note(&mut self, action: Action, session: &Session) {
        if let (Some(frame), Some(recorder)) = (self.now(session), &mut self.recorder) {
            recorder.note(frame, action);
        }
    }

    /// Whether the script has lines still to come. Until it has none, the player only watches.
    fn is_playing(&self, session: &Session) -> bool {
        self.script.steps.last().zip(self.now(session)).is_some_and(|(last, now)| now < last.frame)
    }

    pub fn play(&mut self, pads: &Pads, session: &mut Session) {
        if self.is_playing(session) {
            return;
        }
        let before = self.pads.replace(*pads);
        for port in (0..2).filter(|&port| before.is_none_or(|before| before[port] != pads[port])) {
            self.set_pad(port, pads[port], session);
        }
    }

    pub fn finish(mut self, session: &mut Session) -> Result<()> {
        if self.recorder.is_none() {
            return Ok(());
        }
        // A guest that stopped in the middle of a frame has to be given that frame.
        if session.machine().cycles() == self.boundary {
            let hash = session.machine_mut().state_hash();
            self.note(Action::Hash(hash), session);
            self.note(Action::End, session);
        } else if let (Some(frame), Some(recorder)) = (self.now(session), &mut self.recorder) {
            recorder.note(frame + 1, Action::End);
        }
        self.recorder.as_ref().map_or(Ok(()), Recorder::save)
    }
}

fn place(script: &Script, step: &Step) -> String {
    format!("{}: line {}", script.path.display(), step.line)
}

/// Finds a mistyped name before the run.
fn check(action: &Action, session: &Session) -> Result<()> {
    let found = match action {
        Action::Write { place, .. } => session.read(place).map(drop),
        Action::Call { function, .. } => {
            let core = &session.machine().ee.core;
            session.image().and_then(|image| image.function(core, function)).map(drop)
        }
        _ => Ok(()),
    };
    Ok(found?)
}
