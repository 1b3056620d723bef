//! The menu bar, which lies over a running game only while the mouse moves.

use std::time::{Duration, Instant};

use egui::{Area, Button, CursorIcon, Frame, Id, MenuBar, Order, Popup, Slider, Ui};
use twinstep_hle::Renderer;

use super::controls::key_label;
use super::{Overlay, Purpose, Request, SLOTS};
use crate::window::controls::Hotkey;
use crate::window::deinterlace::Method;
use crate::window::game::Command;
use crate::window::settings::Aspect;

const LINGERS: Duration = Duration::from_millis(2500);

impl Overlay {
    pub(super) fn menu(&mut self, egui: &egui::Context) {
        let now = Instant::now();
        let is_used = |event: &egui::Event| {
            matches!(event, egui::Event::PointerMoved(_) | egui::Event::PointerButton { .. })
        };
        let under_pointer = egui.pointer_hover_pos().and_then(|at| egui.layer_id_at(at));
        let is_wanted = egui.input(|input| input.events.iter().any(is_used))
            || under_pointer.is_some_and(|layer| layer.order != Order::Background)
            || Popup::is_any_open(egui);
        // At first it shows unasked, so that a new player learns that it is there.
        let until = self.menu_until.filter(|_| !is_wanted).unwrap_or(now + LINGERS);
        self.menu_until = Some(until);
        if self.view.is_some() {
            if now >= until {
                return egui.set_cursor_icon(CursorIcon::None);
            }
            egui.request_repaint_after(until - now);
        }
        Area::new(Id::unique("menu")).order(Order::Foreground).fixed_pos([0.0, 0.0]).show(
            egui,
            |ui| {
                ui.set_width(egui.content_rect().width());
                Frame::side_top_panel(ui.style()).show(ui, |ui| {
                    MenuBar::new().ui(ui, |ui| {
                        ui.menu_button("File", |ui| self.file_menu(ui));
                        ui.add_enabled_ui(self.view.is_some(), |ui| {
                            ui.menu_button("Game", |ui| self.game_menu(ui));
                            ui.menu_button("Capture", |ui| self.capture_menu(ui));
                        });
                        ui.menu_button("Settings", |ui| self.settings_menu(ui));
                        ui.menu_button("Panels", |ui| self.panels_menu(ui));
                    });
                });
            },
        );
    }

    fn key_name(&self, hotkey: Hotkey) -> String {
        self.bindings.key_of(hotkey).map(key_label).unwrap_or_default()
    }

    fn item(&mut self, ui: &mut Ui, text: &str, hotkey: Hotkey) {
        if ui.add(Button::new(text).shortcut_text(self.key_name(hotkey))).clicked() {
            self.hotkey(hotkey);
        }
    }

    fn file_menu(&mut self, ui: &mut Ui) {
        if ui.button("Open a game, a state or a GS dump...").clicked() {
            self.open_picker(Purpose::Game);
        }
        if ui.add_enabled(self.view.is_some(), Button::new("Close the game")).clicked() {
            self.requests.push(Request::Close);
        }
        if ui.button("Quit").clicked() {
            self.requests.push(Request::Quit);
        }
    }

    fn game_menu(&mut self, ui: &mut Ui) {
        let is_paused = self.view.as_ref().is_some_and(|view| view.paused);
        self.item(ui, if is_paused { "Resume" } else { "Pause" }, Hotkey::Pause);
        self.item(ui, "Step one frame", Hotkey::Step);
        let fast = format!("Fast-forward (or hold {})", self.key_name(Hotkey::FastForward));
        ui.checkbox(&mut self.unlimited, fast);
        ui.weak(format!("Hold {} to rewind", self.key_name(Hotkey::Rewind)));
        ui.separator();
        self.item(ui, &format!("Save slot {}", self.slot), Hotkey::SaveState);
        self.item(ui, &format!("Load slot {}", self.slot), Hotkey::LoadState);
        ui.menu_button("Slot", |ui| {
            for slot in 1..=SLOTS {
                ui.radio_value(&mut self.slot, slot, slot.to_string());
            }
        });
        self.item(ui, "All slots", Hotkey::States);
        ui.separator();
        self.panels.patches |= ui.button("Patches").clicked();
        if ui.button("Reset").clicked() {
            self.send(Command::Reset);
        }
    }

    fn capture_menu(&mut self, ui: &mut Ui) {
        let view = self.view.as_ref();
        let (has_video, is_recording) =
            view.map(|view| (view.is_capturing_video, view.is_recording)).unwrap_or_default();
        self.item(ui, "Screenshot", Hotkey::Screenshot);
        self.item(ui, if has_video { "Stop the video" } else { "Start a video" }, Hotkey::Video);
        if ui.button("GS dump").on_hover_text("A few frames of drawing, for a bug report").clicked()
        {
            self.send(Command::GsDump);
        }
        ui.separator();
        if ui.button(if is_recording { "Stop recording input" } else { "Record input" }).clicked() {
            self.send(Command::ToggleRecording);
        }
        if ui.button("Play a recording...").clicked() {
            self.open_picker(Purpose::Recording);
        }
    }

    fn panels_menu(&mut self, ui: &mut Ui) {
        self.item(ui, "Hooks", Hotkey::Hooks);
        self.item(ui, "Speed", Hotkey::Speed);
        self.item(ui, "Controls", Hotkey::Controls);
        ui.add_enabled_ui(self.view.is_some(), |ui| {
            self.item(ui, "Memory", Hotkey::Memory);
            self.panels.watches |= ui.button("Watches").clicked();
            self.item(ui, "Draws", Hotkey::Draws);
        });
    }

    /// It marks what is drawing, which a flag or a failed GPU can make differ from the setting.
    fn renderer_menu(&mut self, ui: &mut Ui) {
        let present = self.view.as_ref().map_or(self.settings.renderer(), |view| view.renderer);
        let gpus = (1..=Renderer::LARGEST_SCALE)
            .map(|scale| (Renderer::Gpu { scale }, format!("GPU, scale {scale}")));
        for (renderer, name) in std::iter::once((Renderer::Software, "Software".into())).chain(gpus)
        {
            if ui.radio(renderer == present, name).clicked() {
                self.settings.set_renderer(renderer);
                self.send(Command::SetRenderer(renderer));
            }
        }
    }

    fn settings_menu(&mut self, ui: &mut Ui) {
        self.item(ui, "Full screen", Hotkey::FullScreen);
        self.panels.cards |= ui.button("Memory cards").clicked();
        ui.menu_button("Renderer", |ui| self.renderer_menu(ui));
        let settings = &mut self.settings;
        ui.menu_button("Aspect ratio", |ui| {
            ui.radio_value(&mut settings.aspect, Aspect::Auto, "The game's");
            ui.radio_value(&mut settings.aspect, Aspect::Standard, "4:3");
            ui.radio_value(&mut settings.aspect, Aspect::Wide, "16:9");
            ui.radio_value(&mut settings.aspect, Aspect::Stretch, "Stretch");
        });
        ui.menu_button("Deinterlacing", |ui| {
            ui.radio_value(&mut settings.deinterlace, Method::Adaptive, "Adaptive");
            ui.radio_value(&mut settings.deinterlace, Method::Bob, "Bob");
            ui.radio_value(&mut settings.deinterlace, Method::Weave, "Weave");
            ui.radio_value(&mut settings.deinterlace, Method::Off, "Off");
        });
        ui.checkbox(&mut settings.smooth, "Smooth scaling");
        ui.separator();
        ui.add(Slider::new(&mut settings.volume, 0..=100).text("Volume"));
        ui.checkbox(&mut settings.rumble, "Rumble");
        ui.checkbox(&mut settings.real_clock, "Start games with the real date and time");
    }
}
