//! Starting a game, and ending one with its files written.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use twinstep_machine::{Machine, Program};
use twinstep_twins::Session;

use super::options::with_disc;
use super::probation::Probation;
use super::{Event, Game, Notice, Options, against, flatten, names, open_program};
use crate::cards::{Ending, Storage};
use crate::input::{Input, Patches};
use crate::{Error, Mode, Pack, Replay, Result, patches};

/// Start-up code that has not reached `main` by now is not going to.
const MOST_BOOT_FRAMES: u32 = 120;

impl Game {
    /// Powers on with a disc image, an ELF, an IOP module or `demo`, the built-in disc. The game
    /// stands before its first instruction, or at the options' save state.
    pub fn start(file: impl AsRef<Path>, options: &Options) -> Result<Self> {
        Self::from_program(&open_program(file, None)?, options)
    }

    /// As [`Self::start`], for a program that is open already.
    pub fn from_program(program: &Program, options: &Options) -> Result<Self> {
        Self::power_on(&with_disc(program.clone(), options.disc.as_deref())?, options)
            .map_err(flatten)
    }

    /// Opens a disc image or an ELF and runs it as far as `main`. Every hook is in `verify`.
    pub fn open(path: impl AsRef<Path>, pack: Pack) -> Result<Self> {
        let options = Options { packs: vec![pack], ..Options::default() };
        Self::at_main(&Program::open(path).map_err(Error::of)?, &options)
    }

    /// As [`Self::open`], for a disc image or an ELF that is in memory. `name` is for messages.
    pub fn from_static(name: &str, bytes: &'static [u8], pack: Pack) -> Result<Self> {
        let options = Options { packs: vec![pack], ..Options::default() };
        Self::at_main(&Program::from_static(name, bytes).map_err(Error::of)?, &options)
    }

    /// As [`Self::open`], with options. It runs the start-up code, which sets gp and the C library
    /// up, and stops at `main`; or, if that has no symbol, at the first vertical blank. With a save
    /// state it stands there instead. Hooks whose mode the options leave open are in `verify`.
    pub fn at_main(program: &Program, options: &Options) -> Result<Self> {
        let mut game = Self::from_program(program, options)?;
        game.image().map_err(|cause| Error::about(&program.name, cause))?;
        if options.state.is_none() && !game.run_to_main()? {
            // What a program leaves when it ends is no state to call it in.
            drop(game);
            game = Self::from_program(program, options)?;
        }
        game.set_mode("all", Mode::Verify)?;
        options.modes.iter().try_for_each(|(name, mode)| game.set_mode(name, *mode))?;
        Ok(game)
    }

    /// Returns whether the program is still running.
    fn run_to_main(&mut self) -> Result<bool> {
        let main = self.session.function_address("main");
        self.set_mode("all", Mode::Off)?;
        main.inspect(|&main| self.set_breakpoint(main, true));
        for _ in 0..if main.is_some() { MOST_BOOT_FRAMES } else { 1 } {
            match self.resume()? {
                Event::Frame => {}
                Event::Stopped(_) => return Ok(false),
                _ => break,
            }
        }
        main.inspect(|&main| self.set_breakpoint(main, false));
        Ok(true)
    }

    fn power_on(program: &Program, options: &Options) -> anyhow::Result<Self> {
        options.guard(program)?;
        let script = options.script.clone().unwrap_or_default();
        let patch_set = patches::load(&options.patches, &options.patch_groups)?;
        let mut machine_options = options.machine.clone();
        script.prepare(program, &mut machine_options)?;
        let mut machine = Machine::boot(program, &machine_options)?;
        let no_device = options.renderer.attach(&mut machine)?;
        let names = names::load(options, program)?;
        let mut session = Session::with_names(machine, &options.packs, names);
        options.budget.inspect(|&budget| session.set_budget(budget));
        against::pair_for_play(&mut session, options)?;
        let modes = script.choose_modes(&options.modes, &mut session)?;
        // A file that was only looked at for its symbols may never be needed.
        program.disc.as_ref().and_then(|disc| disc.take_failure());

        let (storage, mut notices) = (Storage::open(options, session.machine_mut())?, Vec::new());
        notices.extend(no_device);
        for unused in options.cards.iter().flatten().filter(|_| script.is_recording()) {
            let cause = "a recording brings its own cards, so this one is neither read nor written";
            notices.push(Notice::Warning(format!("{}: {cause}", unused.display())));
        }
        let cut_short = program.gs_dump.as_ref().and_then(|dump| dump.warning.clone());
        notices.extend(cut_short.map(Notice::Warning));
        let state = options.state.clone().or_else(|| script.state());
        let probation =
            state.as_ref().map(|path| Probation::load(&mut session, path)).transpose()?;
        let mut patches_used = Patches::default();
        if let Some(set) = patch_set {
            patches_used = Patches::of(&set, &options.patch_groups);
            notices.extend(patches::start(set, session.machine_mut(), state.is_some()));
        }
        if script.is_recording() {
            script.bring_files(session.machine_mut())?;
        }
        let mut input = Input::new(script, &patches_used, options, &session)?;
        if let Some(Replay::Unchecked(cause)) = input.replay() {
            notices.push(Notice::Warning(cause));
        }
        if let Some(path) = &options.record {
            input.record(path, modes, patches_used.clone(), &mut session, state.is_some())?;
        }
        input.frame(&mut session, &mut notices)?;
        Ok(Self {
            session,
            input,
            storage,
            patches_used,
            gs_listeners: super::gs_dumps::GsListeners::default(),
            state_saved_at: None,
            profile: None,
            sound: [].into(),
            notices,
            frames_run: 0,
            has_run: false,
            failure: None,
            probation,
        })
    }

    /// Writes the cards and the recording, all of them even if some fail, and lets go of their
    /// files. The error has a line for each that failed. The game can still be looked at.
    ///
    /// A save in progress is finished for the card, unless [`Self::save_state`] has just taken it.
    pub fn finish(&mut self) -> Result<()> {
        let machine = self.session.machine();
        let ending = match self.failure {
            Some(_) => Ending::Failure,
            None if self.state_saved_at == Some(machine.cycles()) => Ending::LeaveToState,
            None => Ending::Finish,
        };
        let mut written = self.session.with_escort(|machine| self.storage.close(machine, ending));
        written.push(self.input.finish(&mut self.session, self.failure.is_none()));
        written.push(self.finish_gs_dump().map_err(Into::into));
        let errors: Vec<_> =
            written.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
        if errors.is_empty() { Ok(()) } else { Err(Error::of(errors.join("\n"))) }
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        // A start that its caller gave up on must not replace an earlier recording.
        if !self.has_run {
            self.input.discard_recording();
            self.discard_gs_dump();
        }
        // A second panic that got out of here would abort the process.
        if let Ok(Err(error)) = panic::catch_unwind(AssertUnwindSafe(|| self.finish())) {
            tracing::error!("{error}");
        }
    }
}
