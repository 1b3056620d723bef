//! Starting a game in the window: from its file, from one of its states, or to play a recording.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use twinstep_hle::{DEMO, Program, Script, Snapshot, StateFile};

use super::App;
use crate::driver::Flags;
use crate::folders;
use crate::machine_flags::open_program;
use crate::window::game::{Command, Game};
use crate::window::remembered::{Remembered, find_game};
use crate::window::ui::Purpose;

impl App {
    /// The file on the command line.
    pub fn open_first(&mut self, file: &Path, flags: &Flags) -> Result<()> {
        self.ends_with_game = true;
        if !Snapshot::is_file(file) {
            return self.start(open_program(file)?, flags.clone());
        }
        let (fingerprint, name) = StateFile::read(file)?.program()?;
        let program = find_game(&self.folders, fingerprint, file).with_context(|| {
            let file = file.display();
            format!("{file}: its game, {name}, is not found; name that, with --load-state {file}")
        })?;
        self.start(program, Flags { load_state: Some(file.into()), ..flags.clone() })
    }

    /// A file that was picked or dropped: a game, a GS dump, or a save state.
    pub(super) fn open(&mut self, file: PathBuf) -> Result<()> {
        if !Snapshot::is_file(&file) {
            return self.replace_game(open_program(&file)?, Flags::default());
        }
        let (fingerprint, name) = StateFile::read(&file)?.program()?;
        if let Some(game) = self.game.as_ref().filter(|it| it.program.fingerprint() == fingerprint)
        {
            game.send(Command::LoadFile(file));
        } else if let Some(program) = find_game(&self.folders, fingerprint, &file) {
            self.replace_game(program, Flags { load_state: Some(file), ..Flags::default() })?;
        } else {
            self.overlay.notify(format!("This state is of {name}. Choose that game's file"));
            self.overlay.open_picker(Purpose::GameOfState(file));
        }
        Ok(())
    }

    pub(super) fn open_with_state(&mut self, game: &Path, state: PathBuf) -> Result<()> {
        let (program, (fingerprint, name)) =
            (open_program(game)?, StateFile::read(&state)?.program()?);
        let is_its_game = program.fingerprint() == fingerprint;
        ensure!(is_its_game, "{}: the state is of another program ({name})", game.display());
        self.replace_game(program, Flags { load_state: Some(state), ..Flags::default() })
    }

    /// Starts the present game again, with the patches that it has now.
    pub(super) fn play_recording(&mut self, recording: PathBuf) -> Result<()> {
        let game = self.game.as_ref().context("open the recording's game first")?;
        if Script::open(&recording)?.is_recording() {
            let caution =
                "A recording has its own cards: no save is kept until you open the game again";
            self.overlay.notify(caution.into());
        }
        let (program, patches) = (game.program.clone(), game.link.lock().view.patches.clone());
        let (input, patch, patch_group) = (Some(recording), patches.files, patches.groups);
        self.replace_game(program, Flags { input, patch, patch_group, ..Flags::default() })
    }

    /// It takes a program that is open, since a file that is no game must not end the one that runs.
    fn replace_game(&mut self, program: Program, flags: Flags) -> Result<()> {
        self.ends_with_game = false;
        self.close_game();
        self.start(program, flags)
    }

    fn start(&mut self, program: Program, mut flags: Flags) -> Result<()> {
        // A dump runs no code, so it has no use for a card, and must not keep one from a game.
        if program.gs_dump.is_none() {
            flags.window.cards = self.applied.cards(&self.folders.card());
        }
        if flags.card1.is_none() {
            folders::make_room(&self.folders.card())?;
        }
        flags.window.host_layers = Some(self.folders.host_layers());
        flags.window.clock = self.applied.real_clock.then(|| jiff::Timestamp::now().as_second());
        flags.window.renderer = self.applied.renderer();
        let remembered = self.recall(&program, &mut flags);
        let file = PathBuf::from(&program.name);
        let surroundings = (&self.folders, &self.applied, remembered);
        let game = Game::start((program, flags), &self.packs, surroundings, self.waker.clone())?;
        self.overlay.welcome(&game.program);
        self.game = Some(game);
        if file.as_os_str() != DEMO {
            self.report(self.folders.add_recent(&file));
            self.overlay.recent = self.folders.recent();
        }
        Ok(())
    }

    /// The patches that were last chosen apply, unless the flags have their own or play a script.
    fn recall(&mut self, program: &Program, flags: &mut Flags) -> Remembered {
        let loaded = Remembered::load(&self.folders, program.fingerprint());
        let remembered = loaded.as_ref().cloned().unwrap_or_default();
        self.report(loaded.map(drop));
        let patches = &remembered.patches;
        if flags.patch.is_empty() && flags.input.is_none() && !patches.files.is_empty() {
            let checked = patches.check().context("playing without the patches of last time");
            if checked.is_ok() {
                (flags.patch, flags.patch_group) = (patches.files.clone(), patches.groups.clone());
                self.overlay.notify("The patches of last time are in use".into());
            }
            self.report(checked);
        }
        remembered
    }
}
