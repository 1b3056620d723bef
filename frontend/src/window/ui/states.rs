//! The state panel: each slot's picture and date.

use std::path::PathBuf;
use std::time::SystemTime;

use egui::{
    Button, Color32, ColorImage, Grid, Image, Sense, TextureHandle, TextureOptions, Ui, Vec2, vec2,
};
use twinstep_hle::StateFile;

use super::{Overlay, local_time, panel};
use crate::window::game::Command;

const PICTURE: Vec2 = vec2(160.0, 120.0);
const COLUMNS: usize = 3;

pub struct Slot {
    path: PathBuf,
    /// The file's time when it was last read, or `None` for an empty slot.
    saved: Option<SystemTime>,
    /// Or a word on why there is none.
    picture: Result<TextureHandle, &'static str>,
}

impl Slot {
    pub fn new(path: PathBuf) -> Self {
        Self { path, saved: None, picture: Err("Empty") }
    }

    pub fn forget_picture(&mut self) {
        (self.saved, self.picture) = (None, Err("Empty"));
    }

    /// A hotkey, a PINE tool or another window may have saved it.
    fn refresh(&mut self, egui: &egui::Context) {
        let saved = self.path.metadata().and_then(|file| file.modified()).ok();
        if std::mem::replace(&mut self.saved, saved) == saved {
            return;
        }
        let state =
            saved.ok_or("Empty").and_then(|_| StateFile::read(&self.path).or(Err("Damaged")));
        self.picture = state.and_then(|state| state.picture().ok_or("No picture")).map(|small| {
            let image =
                ColorImage::from_rgb([small.width as usize, small.height as usize], &small.rgb);
            egui.load_texture("slot", image, TextureOptions::LINEAR)
        });
    }

    fn show_picture(&self, ui: &mut Ui) -> egui::Response {
        let (room, response) = ui.allocate_exact_size(PICTURE, Sense::click());
        ui.painter().rect_filled(room, 0.0, Color32::BLACK);
        match &self.picture {
            Ok(texture) => {
                let size =
                    texture.resolution_vec2() * (PICTURE / texture.resolution_vec2()).min_elem();
                Image::new(texture).paint_at(ui, egui::Rect::from_center_size(room.center(), size));
            }
            Err(word) => {
                let (font, centre) = (egui::FontId::default(), egui::Align2::CENTER_CENTER);
                ui.painter().text(room.center(), centre, word, font, Color32::GRAY);
            }
        }
        response
    }
}

impl Overlay {
    pub(super) fn states_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.states && !self.slots.is_empty();
        panel("States", [180.0, 36.0]).open(&mut is_open).show(egui, |ui| {
            Grid::new("slots").spacing([10.0, 8.0]).show(ui, |ui| {
                for index in 0..self.slots.len() {
                    ui.vertical(|ui| self.slot_card(ui, index));
                    if index % COLUMNS == COLUMNS - 1 {
                        ui.end_row();
                    }
                }
            });
        });
        self.panels.states = is_open;
    }

    fn slot_card(&mut self, ui: &mut Ui, index: usize) {
        let (slot, number) = (&mut self.slots[index], index as u8 + 1);
        slot.refresh(ui.ctx());
        let saved = slot.saved.and_then(|time| jiff::Timestamp::try_from(time).ok());
        let title = format!("{number}   {}", saved.map(local_time).unwrap_or_default());
        let is_chosen = slot.show_picture(ui).clicked();
        if ui.selectable_label(self.slot == number, title).clicked() || is_chosen {
            self.slot = number;
        }
        ui.horizontal(|ui| {
            if ui.button("Save").clicked() {
                self.slot = number;
                self.send(Command::SaveSlot(number));
            }
            if ui.add_enabled(saved.is_some(), Button::new("Load")).clicked() {
                self.slot = number;
                self.send(Command::LoadSlot(number));
            }
        });
    }
}
