//! Choosing a file, inside the window, so that it works in full screen and on any desktop.
//!
//! No kept crate does that. On Linux, `rfd` needs a desktop portal or zenity, and without them it
//! answers as if the player had cancelled. `egui-file-dialog` 0.15 is for egui 0.36, not ours.

use std::path::{Path, PathBuf};

use egui::{Align2, Button, Key, ScrollArea, TextEdit, Ui, Window};

use super::{Overlay, Request};

const ENDINGS: [&str; 10] =
    ["iso", "bin", "cue", "img", "chd", "cso", "zso", "elf", "irx", "state"];
const ROW_HEIGHT: f32 = 20.0;

pub struct Picker {
    folder: PathBuf,
    typed: String,
    /// Each is whether it is a file, and its path; or why the folder cannot be read.
    entries: Result<Vec<(bool, PathBuf)>, String>,
    all_files: bool,
}

impl Picker {
    fn new(folder: PathBuf, all_files: bool) -> Self {
        let entry = |path: PathBuf| {
            let is_hidden = path.file_name()?.as_encoded_bytes().starts_with(b".");
            let ending = path.extension().unwrap_or_default();
            let is_game = ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
            let is_file = !path.is_dir();
            (all_files || !is_hidden && (is_game || !is_file)).then_some((is_file, path))
        };
        let entries = folder.read_dir().map_err(|error| error.to_string()).map(|entries| {
            let mut entries: Vec<_> = entries.flatten().filter_map(|it| entry(it.path())).collect();
            entries.sort_by_cached_key(|(is_file, path)| {
                (*is_file, path.to_string_lossy().to_lowercase())
            });
            entries
        });
        Self { typed: folder.display().to_string(), folder, entries, all_files }
    }

    /// Returns the file or folder that was chosen.
    fn show(&mut self, ui: &mut Ui) -> Option<PathBuf> {
        let mut chosen = None;
        ui.horizontal(|ui| {
            if ui.button("Up").clicked() {
                chosen = self.folder.parent().map(Path::to_owned);
            }
            if ui.checkbox(&mut self.all_files, "All files").changed() {
                chosen = Some(self.folder.clone());
            }
            let field = ui.add(TextEdit::singleline(&mut self.typed).desired_width(f32::INFINITY));
            if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                chosen = Some(self.folder.join(self.typed.trim()));
            }
        });
        ui.separator();
        match &self.entries {
            Err(cause) => _ = ui.label(cause),
            Ok(entries) if entries.is_empty() => _ = ui.weak("No games here"),
            Ok(entries) => {
                let list = ScrollArea::vertical().id_salt(&self.folder).auto_shrink(false);
                list.show_rows(ui, ROW_HEIGHT, entries.len(), |ui, rows| {
                    for (is_file, path) in &entries[rows] {
                        let name = path.file_name().unwrap_or_default().to_string_lossy();
                        let text = format!("{name}{}", if *is_file { "" } else { "/" });
                        let row = Button::selectable(false, text).truncate();
                        if ui.add(row.min_size([ui.available_width(), ROW_HEIGHT].into())).clicked()
                        {
                            chosen = Some(path.clone());
                        }
                    }
                });
            }
        }
        chosen
    }
}

impl Overlay {
    pub(super) fn open_picker(&mut self) {
        let last = self.recent.first().and_then(|game| game.parent()).filter(|it| it.is_dir());
        let folder = last.map(Path::to_owned).or_else(|| std::env::current_dir().ok());
        self.panels.picker =
            Some(Picker::new(folder.or_else(dirs::home_dir).unwrap_or_default(), false));
    }

    pub(super) fn picker_panel(&mut self, egui: &egui::Context) {
        let Some(mut picker) = self.panels.picker.take() else { return };
        let mut is_open = true;
        let window = Window::new("Open").open(&mut is_open).collapsible(false);
        let window = window.default_size([560.0, 380.0]).anchor(Align2::CENTER_CENTER, [0.0, 0.0]);
        let chosen =
            window.show(egui, |ui| picker.show(ui)).and_then(|shown| shown.inner.flatten());
        match chosen {
            Some(path) if path.is_dir() => {
                self.panels.picker = Some(Picker::new(path, picker.all_files));
            }
            Some(path) => self.requests.push(Request::Open(path)),
            None => self.panels.picker = is_open.then_some(picker),
        }
    }
}
