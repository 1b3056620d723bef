//! Choosing a file, inside the window, so that it works in full screen and on any desktop.
//!
//! No kept crate does that. On Linux, `rfd` needs a desktop portal or zenity, and without them it
//! answers as if the player had cancelled. `egui-file-dialog` 0.15 is for egui 0.36, not ours.

use std::path::{Path, PathBuf};

use egui::{Align2, Button, Key, Order, ScrollArea, TextEdit, Ui, Window};

use super::{Overlay, Request};
use crate::window::remembered::{GAME_ENDINGS, has_ending};

const ROW_HEIGHT: f32 = 20.0;

/// What a file is being chosen for. A number is a card's slot, from 0.
#[derive(Clone)]
pub enum Purpose {
    Game,
    GameOfState(PathBuf),
    Patch,
    Card(usize),
    Save(usize),
    Recording,
}

impl Purpose {
    fn title(&self) -> &'static str {
        match self {
            Self::Game => "Open",
            Self::GameOfState(_) => "Choose the state's game",
            Self::Patch => "Add a patch file",
            Self::Card(_) => "Choose a memory card",
            Self::Save(_) => "Import a save",
            Self::Recording => "Play a recording",
        }
    }

    fn suits(&self, file: &Path) -> bool {
        let endings: &[_] = match self {
            Self::Game | Self::GameOfState(_) if has_ending(file, &GAME_ENDINGS) => return true,
            Self::Game => &["state", "gs", "xz", "zst"],
            Self::GameOfState(_) => &["gs", "xz", "zst"],
            Self::Patch => &["pnach"],
            Self::Card(_) => &["ps2", "mcd", "mc2", "bin"],
            Self::Save(_) => &["psu", "max"],
            Self::Recording => &["txt"],
        };
        has_ending(file, endings)
    }

    /// One of PCSX2's folder cards is chosen as a file is.
    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir() && !(matches!(self, Self::Card(_)) && path.join("_pcsx2_superblock").exists())
    }
}

pub struct Picker {
    purpose: Purpose,
    folder: PathBuf,
    typed: String,
    /// Each is whether it is a file, and its path; or why the folder cannot be read.
    entries: Result<Vec<(bool, PathBuf)>, String>,
    all_files: bool,
}

impl Picker {
    fn new(purpose: Purpose, folder: PathBuf, all_files: bool) -> Self {
        let entry = |path: PathBuf| {
            let is_hidden = path.file_name()?.as_encoded_bytes().starts_with(b".");
            let is_file = !purpose.is_folder(&path);
            let suits = purpose.suits(&path) || path.is_dir();
            (all_files || !is_hidden && suits).then_some((is_file, path))
        };
        let entries = folder.read_dir().map_err(|error| error.to_string()).map(|entries| {
            let mut entries: Vec<_> = entries.flatten().filter_map(|it| entry(it.path())).collect();
            entries.sort_by_cached_key(|(is_file, path)| {
                (*is_file, path.to_string_lossy().to_lowercase())
            });
            entries
        });
        Self { purpose, typed: folder.display().to_string(), folder, entries, all_files }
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
            Ok(entries) if entries.is_empty() => _ = ui.weak("No such files here"),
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
    pub fn open_picker(&mut self, purpose: Purpose) {
        let usual = match &purpose {
            Purpose::GameOfState(state) => state.parent().map(Path::to_owned),
            Purpose::Card(_) => self.folders.card().parent().map(Path::to_owned),
            Purpose::Recording => Some(self.folders.recordings()),
            _ => None,
        };
        let last = self.recent.first().and_then(|game| game.parent()).map(Path::to_owned);
        let folders = [usual, last, std::env::current_dir().ok(), dirs::home_dir()];
        let folder = folders.into_iter().flatten().find(|folder| folder.is_dir());
        self.panels.picker = Some(Picker::new(purpose, folder.unwrap_or_default(), false));
    }

    /// A file that was dropped on the window.
    pub fn take_dropped(&mut self, file: &Path) {
        let is_patch = self.view.is_some() && Purpose::Patch.suits(file);
        self.take_file(if is_patch { Purpose::Patch } else { Purpose::Game }, file.into());
    }

    fn take_file(&mut self, purpose: Purpose, file: PathBuf) {
        let mut done = Ok(());
        match purpose {
            Purpose::Game => self.requests.push(Request::Open(file)),
            Purpose::GameOfState(state) => {
                self.requests.push(Request::OpenWithState { game: file, state });
            }
            Purpose::Patch => self.add_patch_file(&file),
            Purpose::Card(port) => done = self.choose_card(port, Some(&file)),
            Purpose::Save(port) => done = self.import_save(port, file),
            Purpose::Recording => self.requests.push(Request::PlayRecording(file)),
        }
        self.notify_failure(done);
    }

    pub(super) fn picker_panel(&mut self, egui: &egui::Context) {
        let Some(mut picker) = self.panels.picker.take() else { return };
        let mut is_open = true;
        let window = Window::new(picker.purpose.title()).open(&mut is_open).collapsible(false);
        let window = window.default_size([560.0, 380.0]).anchor(Align2::CENTER_CENTER, [0.0, 0.0]);
        let shown = window.order(Order::Foreground).show(egui, |ui| picker.show(ui));
        match shown.and_then(|shown| shown.inner.flatten()) {
            Some(path) if picker.purpose.is_folder(&path) => {
                self.panels.picker = Some(Picker::new(picker.purpose, path, picker.all_files));
            }
            Some(path) => self.take_file(picker.purpose, path),
            None => self.panels.picker = is_open.then_some(picker),
        }
    }
}
