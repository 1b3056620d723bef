//! All that is drawn in the window: the game's picture, and the menus and panels over it.

mod controls;
mod hooks;
mod launcher;
mod menu;
mod picker;
mod picture;
mod speed;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use egui::{Align2, Area, Frame, Id, Order, TextureHandle, Ui};

use self::controls::Remapping;
use self::picker::Picker;
use super::controls::{Bindings, Hotkey};
use super::deinterlace::Image;
use super::game::{Command, Link, View};
use super::settings::Settings;

pub const SLOTS: u8 = 9;

const MOST_NOTICES: usize = 4;

/// What the overlay wants done.
pub enum Request {
    Open(PathBuf),
    Close,
    Quit,
    Game(Command),
}

#[derive(Default)]
pub struct Panels {
    pub hooks: bool,
    pub speed: bool,
    pub controls: bool,
    /// The hook whose last mismatch is open.
    mismatch: Option<String>,
    picker: Option<Picker>,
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
    pub fn new(settings: Settings, recent: Vec<PathBuf>) -> Result<Self> {
        Ok(Self {
            bindings: settings.bindings()?,
            settings,
            recent,
            requests: Vec::new(),
            panels: Panels::default(),
            view: None,
            unlimited: false,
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

    pub fn notify(&mut self, text: String) {
        self.notices.retain(|(earlier, _)| *earlier != text);
        self.notices.drain(..self.notices.len().saturating_sub(MOST_NOTICES - 1));
        self.notices.push((text, None));
    }

    pub fn forget_game(&mut self) {
        (self.view, self.texture, self.panels.mismatch) = (None, None, None);
        self.image = None;
    }

    /// For a new GPU device.
    pub fn forget_textures(&mut self) {
        self.texture = None;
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
            // These two act for as long as they are held.
            Hotkey::FastForward | Hotkey::Rewind => {}
        }
    }

    /// Closes the panels; with none open, leaves full screen.
    pub fn escape(&mut self) {
        let Panels { hooks, speed, controls, mismatch, picker } = std::mem::take(&mut self.panels);
        self.settings.full_screen &=
            hooks || speed || controls || mismatch.is_some() || picker.is_some();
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
        self.picker_panel(&egui);
        self.show_notices(&egui);
    }

    fn show_notices(&mut self, egui: &egui::Context) {
        let now = Instant::now();
        for (text, until) in &mut self.notices {
            let reading_time = Duration::from_millis(2000 + 50 * text.len().min(200) as u64);
            let until = *until.get_or_insert(now + reading_time);
            egui.request_repaint_after(until.saturating_duration_since(now));
        }
        self.notices.retain(|(_, until)| until.is_some_and(|until| until > now));
        let paused = self.view.as_ref().filter(|view| view.paused).map(|_| "Paused");
        let area = Area::new(Id::unique("notices")).order(Order::Tooltip).interactable(false);
        let shown = area.anchor(Align2::LEFT_BOTTOM, [8.0, -8.0]).show(egui, |ui| {
            ui.set_max_width(egui.content_rect().width() - 32.0);
            for text in self.notices.iter().map(|(text, _)| text.as_str()).chain(paused) {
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
    let title = Overlay::new(Settings::default(), Vec::new()).unwrap().new_title(Some("a\u{1b}\n"));
    assert_eq!(title.unwrap(), "a\\u001b\\u000a - Twinstep");
}
