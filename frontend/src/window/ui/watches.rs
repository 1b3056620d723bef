//! The watch panel: variables by their paths, as for `--watch`, read at each frame.

use egui::{CollapsingHeader, Color32, Label, RichText, ScrollArea, Sense, Ui};
use twinstep_formats::printable;
use twinstep_hle::Json;

use super::{Overlay, entry, panel};
use crate::window::game::Command;

/// An array of numbers up to this long is shown on one line, as a vector is.
const MOST_INLINE: usize = 4;

/// A longer array shows this many elements; a path can name any other.
const MOST_ELEMENTS: usize = 256;

/// What is typed in the panel.
#[derive(Default)]
pub struct WatchFields {
    path: String,
    /// The path that the game was last asked to watch.
    asked: Option<String>,
    /// The path whose value is being typed, and that text.
    editing: Option<(String, String)>,
}

impl Overlay {
    pub(super) fn watch_panel(&mut self, egui: &egui::Context) {
        let Some(watches) = self.view.as_ref().and_then(|view| view.watches.clone()) else {
            return;
        };
        let mut is_open = self.panels.watches;
        panel("Watches", [570.0, 32.0]).open(&mut is_open).show(egui, |ui| {
            ui.set_width(300.0);
            // A path that is refused stays, to be mended.
            if watches.last().is_some_and(|(path, _)| Some(path) == self.watches.asked.as_ref()) {
                (self.watches.path, self.watches.asked) = Default::default();
            }
            let hint = "plw.player->pos, 0x1a2b30:f32";
            if entry(ui, &mut self.watches.path, hint, 300.0)
                && !self.watches.path.trim().is_empty()
            {
                let path = self.watches.path.trim().to_owned();
                self.watches.asked = Some(path.clone());
                self.send(Command::Watch(path));
            }
            let height = egui.content_rect().height() - 160.0;
            ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
                for (path, value) in watches.iter() {
                    ui.horizontal_top(|ui| {
                        if ui.small_button("x").on_hover_text("Stop watching").clicked() {
                            self.send(Command::Unwatch(path.clone()));
                        }
                        ui.vertical(|ui| match value {
                            Ok(value) => self.value(ui, path, path, value),
                            Err(cause) => _ = ui.colored_label(Color32::YELLOW, printable(cause)),
                        });
                    });
                }
            });
        });
        self.panels.watches = is_open;
    }

    /// `label` is the last step of `path`, or all of a watched one.
    fn value(&mut self, ui: &mut Ui, path: &str, label: &str, value: &Json) {
        let is_plain = |value: &Json| !value.is_array() && !value.is_object();
        let element = |index: usize| format!("[{index}]");
        let parts: Vec<_> = match value {
            Json::Object(fields) => {
                fields.iter().map(|(name, it)| (format!(".{name}"), it)).collect()
            }
            Json::Array(all) if all.len() > MOST_INLINE || !all.iter().all(is_plain) => {
                (0..MOST_ELEMENTS).map(element).zip(all).collect()
            }
            _ => {
                ui.horizontal_wrapped(|ui| {
                    ui.label(printable(label));
                    match value.as_array() {
                        Some(all) => (0..).zip(all).for_each(|(index, value)| {
                            self.number(ui, &(path.to_owned() + &element(index)), value);
                        }),
                        None => self.number(ui, path, value),
                    }
                });
                return;
            }
        };
        CollapsingHeader::new(printable(label)).id_salt(path).default_open(path == label).show(
            ui,
            |ui| {
                for (step, part) in parts {
                    self.value(ui, &(path.to_owned() + &step), &step, part);
                }
            },
        );
    }

    /// A click on it lets a new value be typed.
    fn number(&mut self, ui: &mut Ui, path: &str, value: &Json) {
        let text = match value {
            Json::Null => "nowhere".into(),
            Json::String(text) => printable(text).into_owned(),
            _ => value.to_string(),
        };
        let Some((_, typed)) = self.watches.editing.as_mut().filter(|(edited, _)| edited == path)
        else {
            let label = Label::new(RichText::new(text).monospace().strong()).selectable(false);
            if ui.add(label.sense(Sense::click())).on_hover_text("Click to change it").clicked() {
                self.watches.editing = Some((path.into(), String::new()));
            }
            return;
        };
        let field = ui.add(egui::TextEdit::singleline(typed).hint_text(text).desired_width(90.0));
        if !field.lost_focus() {
            return field.request_focus();
        }
        let is_entered = ui.input(|input| input.key_pressed(egui::Key::Enter));
        if let Some((path, value)) = self.watches.editing.take().filter(|_| is_entered) {
            self.send(Command::Write { path, value: value.trim().into() });
        }
    }
}
