//! Carrying out what the window asks for.

use std::path::PathBuf;

use anyhow::Result;
use twinstep_hle::{Mode, Renderer};

use super::{DrawCommand, Emulation, MemoryCommand};
use crate::debug::Served;
use crate::window::remembered::PatchChoice;
use crate::window::settings::Settings;

pub enum Command {
    TogglePause,
    Step,
    Reset,
    SaveSlot(u8),
    LoadSlot(u8),
    LoadFile(PathBuf),
    Screenshot,
    ToggleVideo,
    ToggleRecording,
    GsDump,
    SetMode(String, Mode),
    SetRenderer(Renderer),
    SetPatches(PatchChoice),
    SetCard {
        port: usize,
        card: Option<PathBuf>,
    },
    ImportSave {
        port: usize,
        save: PathBuf,
        replace: bool,
    },
    Configure(Box<Settings>),
    /// Which of the panels that read memory at each frame are open.
    Inspect(Inspecting),
    Memory(MemoryCommand),
    Watch(String),
    Unwatch(String),
    Write {
        path: String,
        value: String,
    },
    Draws(DrawCommand),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Inspecting {
    pub memory: bool,
    pub watches: bool,
}

impl Emulation {
    pub(super) fn obey(&mut self, command: Command) -> Result<()> {
        let game = &mut self.driver.game;
        match command {
            Command::TogglePause => (self.paused, self.steps) = (!self.paused, 0),
            Command::Step => {
                self.steps += u32::from(self.paused);
                self.paused = true;
            }
            Command::Reset => {
                game.reset()?;
                self.driver.jumped = true;
            }
            Command::SaveSlot(slot) => {
                self.driver.save_slot(slot)?;
                self.tell(format!("Saved slot {slot}"));
            }
            Command::LoadSlot(slot) => {
                self.driver.load_slot(slot)?;
                self.tell(format!("Loaded slot {slot}"));
            }
            Command::LoadFile(path) => self.driver.load_state(&path)?,
            Command::Screenshot => self.screenshot()?,
            Command::ToggleVideo => self.toggle_video()?,
            Command::ToggleRecording => self.toggle_recording()?,
            Command::GsDump => self.start_gs_dump()?,
            Command::SetMode(name, mode) => game.set_mode(&name, mode)?,
            Command::SetRenderer(renderer) => {
                game.set_renderer(renderer)?;
                self.show_afresh();
            }
            Command::SetPatches(patches) => {
                game.set_patches(&patches.files, &patches.groups)?;
                (self.remembered.patches, self.patches) = (patches.clone(), patches);
                self.show_afresh();
                self.remember()?;
            }
            Command::SetCard { port, card } => game.set_card(port, card.as_deref())?,
            Command::ImportSave { port, save, replace } => {
                let names = game.import_saves(port, &[save], replace)?;
                self.tell(format!("Imported {}", names.join(", ")));
            }
            Command::Configure(settings) => {
                self.settings = *settings;
                self.show_afresh();
            }
            Command::Inspect(inspecting) => self.inspecting = inspecting,
            Command::Memory(command) => self.memory.obey(command, game)?,
            Command::Watch(path) => {
                game.read(&path)?;
                self.remembered.watches.retain(|other| *other != path);
                self.remembered.watches.push(path);
                self.remember()?;
            }
            Command::Unwatch(path) => {
                self.remembered.watches.retain(|other| *other != path);
                self.remember()?;
            }
            Command::Write { path, value } => game.write(&path, &value)?,
            Command::Draws(command) => self.obey_draws(command)?,
        }
        // The engine may have had something to say.
        self.driver.pass_on_text();
        self.publish();
        self.link.wake_window();
        Ok(())
    }

    pub(super) fn remember(&mut self) -> Result<()> {
        self.remembered.save(&self.folders, self.driver.game.program())
    }
}
