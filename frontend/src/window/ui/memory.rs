//! The memory panel: a page of the EE's memory in hex, and a search of its RAM.

use egui::{Button, Color32, ComboBox, Grid, Label, RichText, ScrollArea, Sense, Ui};

use super::{Overlay, entry, panel};
use crate::window::emulation::{Matches, MemoryCommand, MemoryPage, PAGE_ROWS, ROW_BYTES};
use crate::window::game::Command;
use crate::window::search::{Kind, Test};

/// The points of scrolling that move the page by a row.
const ROW_POINTS: f32 = 14.0;

/// What is typed in the panel.
#[derive(Default)]
pub struct MemoryFields {
    address: String,
    bytes: String,
    kind: Kind,
    wanted: String,
    /// Scrolling that has not yet come to a whole row.
    scrolled: f32,
}

impl Overlay {
    pub(super) fn memory_panel(&mut self, egui: &egui::Context) {
        let Some(page) = self.view.as_ref().and_then(|view| view.memory.clone()) else { return };
        let mut is_open = self.panels.memory;
        panel("Memory", [8.0, 32.0]).open(&mut is_open).show(egui, |ui| {
            ui.horizontal(|ui| self.address_row(ui));
            self.hex_rows(ui, &page);
            ui.monospace(twinstep_formats::printable_lines(&page.about_selected));
            ui.separator();
            self.search_rows(ui, page.matches.is_some());
            if let Some(matches) = &page.matches {
                self.matches(ui, matches);
            }
        });
        self.panels.memory = is_open;
    }

    fn ask(&mut self, command: MemoryCommand) {
        self.send(Command::Memory(command));
    }

    fn address_row(&mut self, ui: &mut Ui) {
        if entry(ui, &mut self.memory.address, "Go to: 1a2b30, or plw.player", 200.0) {
            self.ask(MemoryCommand::GoTo(self.memory.address.clone()));
        }
        for (text, pages) in [("Page up", -1), ("Page down", 1)] {
            if ui.button(text).clicked() {
                self.ask(MemoryCommand::Scroll { rows: pages * PAGE_ROWS as i32 });
            }
        }
        if entry(ui, &mut self.memory.bytes, "Write: 0a ff", 130.0) {
            let bytes = std::mem::take(&mut self.memory.bytes);
            self.ask(MemoryCommand::Write(bytes));
        }
    }

    fn hex_rows(&mut self, ui: &mut Ui, page: &MemoryPage) {
        let rows = ui.scope(|ui| {
            ui.spacing_mut().item_spacing = [5.0, 0.0].into();
            ui.spacing_mut().interact_size.y = 0.0;
            for (index, bytes) in (0..).zip(&page.rows) {
                let start = page.start + index * ROW_BYTES;
                ui.horizontal(|ui| self.hex_row(ui, start, bytes.as_ref(), page.selected));
            }
        });
        if ui.rect_contains_pointer(rows.response.rect) {
            self.memory.scrolled -= ui.input(|input| input.smooth_scroll_delta.y) / ROW_POINTS;
            let rows = self.memory.scrolled as i32;
            self.memory.scrolled = self.memory.scrolled.fract();
            if rows != 0 {
                self.ask(MemoryCommand::Scroll { rows });
            }
        }
    }

    fn hex_row(
        &mut self,
        ui: &mut Ui,
        start: u32,
        bytes: Option<&[u8; ROW_BYTES as usize]>,
        selected: u32,
    ) {
        ui.label(RichText::new(format!("{start:08x} ")).monospace().weak());
        let Some(bytes) = bytes else { return drop(ui.monospace("no memory")) };
        for (offset, byte) in (0..).zip(bytes) {
            let text = RichText::new(format!("{byte:02x}")).monospace();
            let text = match byte {
                _ if start + offset == selected => {
                    text.color(Color32::BLACK).background_color(Color32::LIGHT_BLUE)
                }
                0 => text.weak(),
                _ => text.strong(),
            };
            if ui.add(Label::new(text).selectable(false).sense(Sense::click())).clicked() {
                self.ask(MemoryCommand::Select(start + offset));
            }
            if offset % 4 == 3 {
                ui.add_space(4.0);
            }
        }
        let letter = |&byte: &u8| if (b' '..=b'~').contains(&byte) { byte as char } else { '.' };
        ui.monospace(bytes.iter().map(letter).collect::<String>());
    }

    fn search_rows(&mut self, ui: &mut Ui, has_search: bool) {
        ui.horizontal(|ui| {
            let fields = &mut self.memory;
            let kinds =
                ComboBox::from_id_salt("kind").width(60.0).selected_text(fields.kind.name());
            ui.add_enabled_ui(!has_search, |ui| {
                kinds.show_ui(ui, |ui| {
                    for kind in Kind::ALL {
                        ui.selectable_value(&mut fields.kind, kind, kind.name());
                    }
                })
            });
            let hint =
                if has_search { "Its value now" } else { "A value, or none if it is unknown" };
            let is_entered = entry(ui, &mut fields.wanted, hint, 200.0);
            let (kind, wanted) = (fields.kind, fields.wanted.clone());
            if ui.button(if has_search { "Narrow" } else { "Search" }).clicked() || is_entered {
                self.ask(if has_search {
                    MemoryCommand::Narrow(Test::Equals(wanted))
                } else {
                    MemoryCommand::Search(kind, wanted)
                });
            }
            if ui.add_enabled(has_search, Button::new("New search")).clicked() {
                self.ask(MemoryCommand::EndSearch);
            }
        });
    }

    fn matches(&mut self, ui: &mut Ui, Matches { kind, count, first }: &Matches) {
        ui.horizontal(|ui| {
            ui.strong(format!("Matches: {count}."));
            ui.label("Keep those that have");
            for (text, test) in [
                ("changed", Test::Changed),
                ("not changed", Test::Unchanged),
                ("gone up", Test::Increased),
                ("gone down", Test::Decreased),
            ] {
                if ui.button(text).clicked() {
                    self.ask(MemoryCommand::Narrow(test));
                }
            }
        });
        let list = ScrollArea::vertical()
            .auto_shrink([false, true])
            .min_scrolled_height(150.0)
            .max_height(150.0);
        list.show(ui, |ui| {
            Grid::new("matches").striped(true).show(ui, |ui| {
                for found in first {
                    if ui
                        .link(RichText::new(format!("{:08x}", found.address)).monospace())
                        .clicked()
                    {
                        self.ask(MemoryCommand::Select(found.address));
                    }
                    if ui.add_enabled(kind.size().is_some(), Button::new("Watch").small()).clicked()
                    {
                        self.panels.watches = true;
                        self.send(Command::Watch(format!("{:#x}:{}", found.address, kind.name())));
                    }
                    ui.monospace(&found.value);
                    ui.label(twinstep_formats::printable(&found.name));
                    ui.end_row();
                }
            });
        });
    }
}
