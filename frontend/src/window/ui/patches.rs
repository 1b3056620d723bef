//! The patch panel: the game's `.pnach` files, and a box to tick for each named group.

use std::path::{Path, PathBuf};

use egui::{Color32, ScrollArea, Ui};
use twinstep_formats::pnach::Group;
use twinstep_formats::{Pnach, printable};

use super::{Overlay, Purpose, panel};
use crate::window::game::Command;
use crate::window::remembered::PatchChoice;

/// The files in use, as they were when the panel last read them.
pub type PatchFiles = Vec<(PathBuf, Result<Pnach, String>)>;

impl Overlay {
    fn patches(&self) -> PatchChoice {
        self.view.as_ref().map(|view| view.patches.clone()).unwrap_or_default()
    }

    pub(super) fn add_patch_file(&mut self, file: &Path) {
        let (mut choice, file) = (self.patches(), std::path::absolute(file).unwrap_or(file.into()));
        choice.files.retain(|other| *other != file);
        choice.files.push(file);
        (self.panels.patches, self.patch_files) = (true, Vec::new());
        self.send(Command::SetPatches(choice));
    }

    pub(super) fn patches_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.patches && self.view.is_some();
        panel("Patches", [60.0, 60.0]).open(&mut is_open).show(egui, |ui| {
            ui.set_width(440.0);
            let before = self.patches();
            if !self.patch_files.iter().map(|(path, _)| path).eq(&before.files) {
                let read =
                    |path: &PathBuf| (path.clone(), Pnach::open(path).map_err(|it| it.to_string()));
                self.patch_files = before.files.iter().map(read).collect();
            }
            let mut choice = before.clone();
            let list = ScrollArea::vertical().max_height(egui.content_rect().height() - 220.0);
            list.show(ui, |ui| {
                for (path, file) in &self.patch_files {
                    show_file(ui, path, file, self.crc, &mut choice);
                    ui.separator();
                }
            });
            if choice != before {
                // A group of a file that has gone can no longer be chosen.
                let files = self.patch_files.iter().filter(|(path, _)| choice.files.contains(path));
                let groups: Vec<_> =
                    files.flat_map(|(_, file)| file).flat_map(|it| &it.groups).collect();
                choice.groups.retain(|name| groups.iter().any(|group| is_named(group, name)));
                self.send(Command::SetPatches(choice));
            }
            if ui.button("Add a .pnach file...").clicked() {
                self.open_picker(Purpose::Patch);
            }
            ui.weak("What a patch has written stays until a reset.");
        });
        self.panels.patches = is_open;
        if !is_open {
            self.patch_files.clear();
        }
    }
}

/// `--patch-group` takes a name in any case.
fn is_named(group: &Group, name: &str) -> bool {
    group.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

fn show_file(
    ui: &mut Ui,
    path: &Path,
    file: &Result<Pnach, String>,
    crc: Option<u32>,
    choice: &mut PatchChoice,
) {
    ui.horizontal(|ui| {
        if ui.button("Remove").clicked() {
            choice.files.retain(|other| other != path);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ui.strong(printable(&name)).on_hover_text(path.display().to_string());
    });
    let warn = |ui: &mut Ui, text: &str| ui.colored_label(Color32::YELLOW, printable(text));
    let file = match file {
        Ok(file) => file,
        Err(cause) => return drop(warn(ui, cause)),
    };
    if !file.is_for(crc) {
        warn(
            ui,
            "It is named for another program's CRC, and applies only if the game starts that.",
        );
    }
    if let Some(first) = file.warnings.first() {
        warn(ui, &format!("{} of its lines are faulty. {first}", file.warnings.len()));
    }
    for group in file.groups.iter().filter(|group| group.changes_memory()) {
        let Some(name) = &group.name else {
            ui.add_enabled(false, egui::Checkbox::new(&mut true, "Lines outside any group"));
            continue;
        };
        let mut is_on = choice.groups.iter().any(|chosen| is_named(group, chosen));
        if ui.checkbox(&mut is_on, printable(name)).changed() {
            choice.groups.retain(|chosen| !is_named(group, chosen));
            choice.groups.extend(is_on.then(|| name.clone()));
        }
        let author = group.author.as_ref().map(|author| format!("By {author}"));
        for text in group.description.iter().chain(&author) {
            ui.indent(name, |ui| ui.weak(printable(text)));
        }
    }
}
