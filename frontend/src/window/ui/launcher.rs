//! What the window offers while no game runs.

use egui::{Button, CentralPanel, RichText, ScrollArea, Ui};

use super::{Overlay, Purpose, Request};

const BUTTON: [f32; 2] = [320.0, 36.0];

impl Overlay {
    pub(super) fn launcher(&mut self, ui: &mut Ui) {
        CentralPanel::default().show(ui, |ui| {
            ScrollArea::vertical().show(ui, |ui| ui.vertical_centered(|ui| self.offers(ui)));
        });
    }

    fn offers(&mut self, ui: &mut Ui) {
        let large = |text: &str| Button::new(RichText::new(text).size(17.0));
        ui.add_space(80.0);
        ui.label(RichText::new("Twinstep").size(40.0).strong());
        let files = "a disc image, an ELF, an IRX, a save state or a GS dump";
        ui.label(if self.takes_drops {
            format!("Drop {files} on this window")
        } else {
            format!("It opens {files}")
        });
        ui.add_space(24.0);
        if ui.add_sized(BUTTON, large("Open a game...")).clicked() {
            self.open_picker(Purpose::Game);
        }
        if ui.add_sized(BUTTON, large("Play the demo")).clicked() {
            self.requests.push(Request::Open("demo".into()));
        }
        if !self.recent.is_empty() {
            ui.add_space(24.0);
            ui.label("Recent");
        }
        for game in &self.recent {
            let name = game.file_name().unwrap_or_default().to_string_lossy();
            let button = ui.add_sized([BUTTON[0], 26.0], Button::new(name).truncate());
            if button.on_hover_text(game.display().to_string()).clicked() {
                self.requests.push(Request::Open(game.clone()));
            }
        }
    }
}
