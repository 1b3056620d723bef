//! Hooks in a running game.

use twinstep_twins::{Bench, Binding, HookReport, Plan, Recording};

use super::Game;
use crate::input::Action;
use crate::{Error, Mismatch, Mode, Pack, Result, Verdict};

impl Game {
    /// Sets the mode of one hook, or of `all`.
    pub fn set_mode(&mut self, hook: &str, mode: Mode) -> Result<()> {
        self.act(Action::Hook { name: hook.into(), mode })
    }

    /// Binds a pack's hooks in the running game, in `mode`. Mods run unless that is `off` or `verify`.
    pub fn hook(&mut self, pack: Pack, mode: Mode) -> Result<()> {
        let (pack_name, known) = (pack.0.name, self.bindings().len());
        self.session.add_pack(pack);
        let added =
            self.bindings()[known..].iter().map(|hook| (hook.name.clone(), hook.reason.clone()));
        for (name, reason) in added.collect::<Vec<_>>() {
            reason.map_or(Ok(()), |reason| {
                Err(Error::about(format!("{pack_name}: {name}"), reason))
            })?;
            self.session.set_mode(&name, mode)?;
        }
        Ok(())
    }

    /// Takes the hooks of this name away. A call that one has begun goes on to its end.
    pub fn unhook(&mut self, hook: &str) -> Result<()> {
        self.session.remove_hook(hook)
    }

    /// Sets how many guest instructions a call or a comparison may run from one crossing to the next.
    pub fn set_budget(&mut self, instructions: u64) {
        self.session.set_budget(instructions);
    }

    /// What the chosen modes have promised and this run has not done, a sentence each: a `verify`
    /// that has compared no call, or a native call that was rolled back.
    pub fn shortcomings(&self) -> Vec<String> {
        self.session.shortcomings()
    }

    /// The bound hooks, with their counts.
    pub fn hooks(&self) -> Vec<HookReport> {
        self.session.hooks()
    }

    /// Every hook of every pack: where it is bound, or why it is not.
    pub fn bindings(&self) -> &[Binding] {
        self.session.list()
    }

    /// The first few mismatches of each hook, in the order that they happened.
    pub fn mismatches(&self) -> &[Mismatch] {
        self.session.mismatches()
    }

    /// Runs for `frames` vertical blanks, verifying every call of every hook. Returns the first few
    /// mismatches of each hook. It is an error if the game ends sooner.
    pub fn play(&mut self, frames: u32) -> Result<Vec<Mismatch>> {
        let known = self.mismatches().len();
        self.set_mode("all", Mode::Verify)?;
        self.run(frames.into())?;
        Ok(self.mismatches()[known..].to_vec())
    }

    /// Compares a hook with its original on `cases` made-up calls, as `twinstep diff` does. The
    /// game's state does not change.
    pub fn diff(&mut self, hook: &str, cases: u64) -> Result<Verdict> {
        self.bench()?.run(hook, &Plan { cases, ..Plan::default() }, &mut |_| ())
    }

    /// A copy of the game as it stands, on which hooks are compared with more choices than
    /// [`Self::diff`] has.
    pub fn bench(&self) -> Result<Bench> {
        Bench::new(&self.session)
    }

    /// Records the next `calls` calls of each hook for `all`; else of a hook, whatever its mode, or of
    /// any functions that [`Self::trace`] would take.
    pub fn capture(&mut self, hook: &str, calls: usize) -> Result<()> {
        self.session.capture(hook, calls)
    }

    /// The calls that have been captured since the last time.
    pub fn take_captures(&mut self) -> Vec<Recording> {
        self.session.take_captures()
    }
}
