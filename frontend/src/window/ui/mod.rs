//! All that is drawn in the window: the game's picture, and the menus and panels over it.

mod cards;
mod controls;
mod draws;
mod hooks;
mod launcher;
mod memory;
mod menu;
mod patches;
mod picker;
mod picture;
mod speed;
mod states;
mod watches;
mod widgets;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Align2, Area, Frame, Id, Order, TextureHandle, Ui};
use twinstep_hle::Program;

use self::controls::Remapping;
use self::picker::Picker;
pub use self::picker::Purpose;
use self::widgets::{entry, local_time, panel};
use super::controls::{Bindings, Hotkey};
use super::deinterlace::Image;
use super::emulation::Inspecting;
use super::game::{Command, Link, View};
use super::settings::Settings;
use crate::folders::Folders;

pub const SLOTS: u8 = 9;

const MOST_NOTICES: usize = 4;

/// What the overlay wants done.
pub enum Request {
    Open(PathBuf),
    OpenWithState { game: PathBuf, state: PathBuf },
    PlayRecording(PathBuf),
    Close,
    Quit,
    Game(Command),
}

#[derive(Default)]
pub struct Panels {
    pub hooks: bool,
    pub speed: bool,
    pub controls: bool,
    states: bool,
    patches: bool,
    cards: bool,
    memory: bool,
    watches: bool,
    draws: bool,
    /// The hook whose last mismatch is open.
    mismatch: Option<String>,
    picker: Option<Picker>,
}

impl Panels {
    fn is_any_open(&self) -> bool {
        let Self { hooks, speed, controls, states, patches, cards, memory, watches, draws, .. } =
            *self;
        [hooks, speed, controls, states, patches, cards, memory, watches, draws].contains(&true)
            || self.mismatch.is_some()
            || self.picker.is_some()
    }
}

pub struct Overlay {
    pub settings: Settings,
    pub bindings: Bindings,
    pub recent: Vec<PathBuf>,
    pub requests: Vec<Request>,
    pub panels: Panels,
    /// `None` while no game runs.
    pub view: Option<View>,
    /// Fast-forward with no key held.
    pub unlimited: bool,
    pub takes_drops: bool,
    folders: Folders,
    /// That of the running game's ELF, which patch files can be named for.
    crc: Option<u32>,
    slots: Vec<states::Slot>,
    patch_files: patches::PatchFiles,
    cards: cards::Cards,
    memory: memory::MemoryFields,
    watches: watches::WatchFields,
    draws: draws::DrawPanel,
    /// What the game was last told.
    inspecting: Inspecting,
    texture: Option<TextureHandle>,
    /// What is in `texture`, kept in case the GPU loses it.
    image: Option<Image>,
    /// The width over the height that the game draws for.
    aspect: f32,
    slot: u8,
    remapping: Option<Remapping>,
    /// Each with the time at which it goes.
    notices: Vec<(String, Option<Instant>)>,
    notices_height: u32,
    menu_until: Option<Instant>,
    title: String,
}

impl Overlay {
    pub fn new(settings: Settings, folders: Folders) -> Result<Self> {
        Ok(Self {
            bindings: settings.bindings()?,
            settings,
            recent: folders.recent(),
            requests: Vec::new(),
            panels: Panels::default(),
            view: None,
            unlimited: false,
            takes_drops: true,
            folders,
            crc: None,
            slots: Vec::new(),
            patch_files: Vec::new(),
            cards: cards::Cards::default(),
            memory: memory::MemoryFields::default(),
            watches: watches::WatchFields::default(),
            draws: draws::DrawPanel::default(),
            inspecting: Inspecting::default(),
            texture: None,
            image: None,
            aspect: 1.0,
            slot: 1,
            remapping: None,
            notices: Vec::new(),
            notices_height: 0,
            menu_until: None,
            title: String::new(),
        })
    }

    #[cfg(test)]
    fn for_test() -> Self {
        Self::new(Settings::default(), Folders::inside("nowhere".as_ref())).unwrap()
    }

    pub fn notify(&mut self, text: String) {
        self.notices.retain(|(earlier, _)| *earlier != text);
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES - 1));
        self.notices.push((text, None));
    }

    fn notify_failure(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.notify(format!("{error:#}"));
        }
    }

    pub fn welcome(&mut self, program: &Program) {
        self.crc = program.elf.as_ref().map(|elf| elf.crc());
        let paths = (1..=SLOTS).map(|slot| self.folders.slot(program, slot));
        self.slots = paths.map(states::Slot::new).collect();
    }

    pub fn forget_game(&mut self) {
        (self.slots, self.draws, self.inspecting, self.panels.draws) = Default::default();
        (self.view, self.texture, self.panels.mismatch) = (None, None, None);
        self.image = None;
    }

    /// For a new GPU device.
    pub fn forget_textures(&mut self) {
        self.texture = None;
        self.slots.iter_mut().for_each(states::Slot::forget_picture);
        self.draws.forget_textures();
    }

    /// Takes what the game has made since the last time.
    pub fn receive(&mut self, egui: &egui::Context, link: &Link) {
        let mut exchange = link.lock();
        let (view, image) = (exchange.view.clone(), exchange.image.take());
        let notices = std::mem::take(&mut exchange.notices);
        drop(exchange);
        for text in notices {
            self.notify(text);
        }
        let known = self.view.as_ref().map_or(0, |view| view.mismatches.len());
        if let Some((hook, _)) = view.mismatches.iter().skip(known).next_back() {
            self.notify(format!("{hook} differs from its original: see the hook panel"));
        }
        self.view = Some(view);
        let is_stale = image.is_some() || self.texture.is_none();
        if let Some((image, aspect)) = image {
            (self.image, self.aspect) = (Some(image), aspect);
        }
        if let Some(image) = self.image.as_ref().filter(|_| is_stale) {
            picture::upload(egui, &mut self.texture, image, self.settings.smooth);
        }
    }

    /// The window's title, if it should change.
    pub fn new_title(&mut self, game: Option<&str>) -> Option<String> {
        let game = game.map(twinstep_formats::printable);
        let title = match (game, self.view.as_ref().filter(|view| view.paused)) {
            (Some(game), Some(view)) => {
                format!("{game} (paused at frame {}) - Twinstep", view.frame)
            }
            (Some(game), None) => format!("{game} - Twinstep"),
            (None, _) => "Twinstep".into(),
        };
        (title != std::mem::replace(&mut self.title, title.clone())).then_some(title)
    }

    fn send(&mut self, command: Command) {
        self.requests.push(Request::Game(command));
    }

    pub fn hotkey(&mut self, hotkey: Hotkey) {
        match hotkey {
            Hotkey::Pause => self.send(Command::TogglePause),
            Hotkey::Step => self.send(Command::Step),
            Hotkey::SaveState => self.send(Command::SaveSlot(self.slot)),
            Hotkey::LoadState => self.send(Command::LoadSlot(self.slot)),
            Hotkey::Screenshot => self.send(Command::Screenshot),
            Hotkey::NextSlot => {
                self.slot = self.slot % SLOTS + 1;
                self.notify(format!("Slot {}", self.slot));
            }
            Hotkey::FullScreen => self.settings.full_screen ^= true,
            Hotkey::Hooks => self.panels.hooks ^= true,
            Hotkey::Speed => self.panels.speed ^= true,
            Hotkey::Controls => self.panels.controls ^= true,
            Hotkey::States => self.panels.states ^= true,
            Hotkey::Memory => self.panels.memory ^= true,
            Hotkey::Draws => self.panels.draws ^= true,
            Hotkey::Video => self.send(Command::ToggleVideo),
            // These two act for as long as they are held.
            Hotkey::FastForward | Hotkey::Rewind => {}
        }
    }

    /// Closes the panels; with none open, leaves full screen.
    pub fn escape(&mut self) {
        self.settings.full_screen &= std::mem::take(&mut self.panels).is_any_open();
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let egui = ui.ctx().clone();
        match (&self.view, &self.texture) {
            (Some(_), Some(texture)) => {
                picture::show(ui, texture, self.settings.aspect, self.aspect);
            }
            (Some(_), None) => {}
            (None, _) => self.launcher(ui),
        }
        self.menu(&egui);
        self.hook_panel(&egui);
        self.mismatch_panel(&egui);
        self.speed_panel(&egui);
        self.controls_panel(&egui);
        self.states_panel(&egui);
        self.patches_panel(&egui);
        self.cards_panel(&egui);
        self.memory_panel(&egui);
        self.watch_panel(&egui);
        self.draws_panel(&egui);
        self.picker_panel(&egui);
        self.show_notices(&egui);
        let inspecting = Inspecting { memory: self.panels.memory, watches: self.panels.watches };
        if self.view.is_some() && std::mem::replace(&mut self.inspecting, inspecting) != inspecting
        {
            self.send(Command::Inspect(inspecting));
        }
    }

    fn show_notices(&mut self, egui: &egui::Context) {
        let now = Instant::now();
        for (text, until) in &mut self.notices {
            let reading_time = Duration::from_millis(2000 + 50 * text.len().min(200) as u64);
            let until = *until.get_or_insert(now + reading_time);
            egui.request_repaint_after(until.saturating_duration_since(now));
        }
        self.notices.retain(|(_, until)| until.is_some_and(|until| until > now));
        let doing = self.view.iter().flat_map(|view| {
            [
                (view.is_recording, "Recording input"),
                (view.is_capturing_video, "Capturing video"),
                (view.paused, "Paused"),
            ]
        });
        let doing = doing.filter_map(|(holds, text)| holds.then_some(text));
        let area = Area::new(Id::unique("notices")).order(Order::Tooltip).interactable(false);
        let shown = area.anchor(Align2::LEFT_BOTTOM, [8.0, -8.0]).show(egui, |ui| {
            ui.set_max_width(egui.content_rect().width() - 32.0);
            for text in self.notices.iter().map(|(text, _)| text.as_str()).chain(doing) {
                Frame::popup(ui.style()).show(ui, |ui| ui.strong(text));
            }
        });
        // An area is placed by the size that it had the last time.
        if std::mem::replace(&mut self.notices_height, shown.response.rect.height() as u32)
            != self.notices_height
        {
            egui.request_repaint();
        }
    }
}

#[test]
fn a_files_name_stays_text_in_the_title() {
    let title = Overlay::for_test().new_title(Some("a\u{1b}\n"));
    assert_eq!(title.unwrap(), "a\\u001b\\u000a - Twinstep");
}
