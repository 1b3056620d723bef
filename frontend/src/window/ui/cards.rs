//! The card panel: which card is in each slot, and the saves on it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use egui::{Button, Color32, Grid, ScrollArea, Ui};
use twinstep_hle::cards::{self, Listing, MemoryCard, SaveFormat, SaveInfo};
use twinstep_support::files::resolve;

use super::{Overlay, Purpose, local_time, panel};
use crate::folders;
use crate::window::game::Command;

#[derive(Default)]
pub struct Cards {
    /// Whether an imported save takes the place of one with its name.
    replaces: bool,
    listed: [Option<Listed>; 2],
}

/// A card's saves, as they were when its file had this time.
struct Listed {
    card: PathBuf,
    modified: Option<SystemTime>,
    listing: Result<Listing, String>,
}

impl Overlay {
    /// The running game's, or else those that the next one will have.
    fn cards(&self) -> [Option<PathBuf>; 2] {
        self.view
            .as_ref()
            .map_or_else(|| self.settings.cards(&self.folders.card()), |view| view.cards.clone())
    }

    /// `None` empties slot 2, and gives slot 1 the usual card.
    pub(super) fn choose_card(&mut self, port: usize, card: Option<&Path>) -> Result<()> {
        let (card, mut settings) =
            (card.map(std::path::absolute).transpose()?, self.settings.clone());
        let name =
            card.as_deref().map_or(Some(""), Path::to_str).context("its name is not Unicode")?;
        *[&mut settings.card1, &mut settings.card2][port] = name.into();
        let cards = settings.cards(&self.folders.card());
        if let Some(card) = &cards[port] {
            let others =
                [&cards[1 - port], &self.cards()[1 - port]].map(|it| it.as_deref().map(resolve));
            ensure!(!others.contains(&Some(resolve(card))), "that card is in the other slot");
            card.exists().then(|| MemoryCard::read(card)).transpose()?;
            folders::make_room(card)?;
        }
        self.settings = settings;
        self.send(Command::SetCard { port, card: cards[port].clone() });
        Ok(())
    }

    pub(super) fn import_save(&mut self, port: usize, save: PathBuf) -> Result<()> {
        let replace = self.cards.replaces;
        if self.view.is_some() {
            self.send(Command::ImportSave { port, save, replace });
        } else if let Some(card) = &self.cards()[port] {
            folders::make_room(card)?;
            let names = cards::import(card, &[save], replace)?;
            self.notify(format!("Imported {}", names.join(", ")));
        }
        Ok(())
    }

    fn export_save(&mut self, card: &Path, save: &SaveInfo) -> Result<()> {
        let names = std::slice::from_ref(&save.name);
        let bytes = MemoryCard::read(card)?.export(names, SaveFormat::Psu)?.concat();
        let path = self.folders.exported_save(&save.file_name);
        folders::write(&path, &bytes)?;
        self.notify(format!("Saved {}", path.display()));
        Ok(())
    }

    pub(super) fn cards_panel(&mut self, egui: &egui::Context) {
        let mut is_open = self.panels.cards;
        panel("Memory cards", [100.0, 50.0]).open(&mut is_open).show(egui, |ui| {
            ui.set_width(600.0);
            for (port, card) in self.cards().into_iter().enumerate() {
                let done = self.card_buttons(ui, port, card.as_deref());
                self.notify_failure(done);
                if let Some(card) = card {
                    ui.push_id(port, |ui| self.saves(ui, port, &card));
                }
                ui.separator();
            }
            ui.checkbox(&mut self.cards.replaces, "An import replaces a save of the same name");
        });
        self.panels.cards = is_open;
        if !is_open {
            self.cards.listed = Default::default();
        }
    }

    fn card_buttons(&mut self, ui: &mut Ui, port: usize, card: Option<&Path>) -> Result<()> {
        let name = card.map_or("empty".into(), |card| card.display().to_string());
        ui.strong(format!("Slot {}: {}", port + 1, twinstep_formats::printable(&name)));
        let row = ui.horizontal(|ui| {
            if ui.button("Choose...").clicked() {
                self.open_picker(Purpose::Card(port));
            }
            let is_new = ui.button("New card").clicked();
            let is_taken_out = ui.button(["The usual card", "Take out"][port]).clicked();
            if ui.add_enabled(card.is_some(), Button::new("Import a save...")).clicked() {
                self.open_picker(Purpose::Save(port));
            }
            (is_new, is_taken_out)
        });
        match row.inner {
            (true, _) => {
                let card = self.folders.new_card();
                folders::make_room(&card)?;
                cards::import(&card, &[], false)?;
                self.choose_card(port, Some(&card))
            }
            (_, true) => self.choose_card(port, None),
            _ => Ok(()),
        }
    }

    fn saves(&mut self, ui: &mut Ui, port: usize, card: &Path) {
        let modified = card.metadata().and_then(|file| file.modified()).ok();
        let listed = &mut self.cards.listed[port];
        listed.take_if(|listed| listed.card != card || listed.modified != modified);
        let listed = listed.get_or_insert_with(|| {
            let listing = MemoryCard::read(card).and_then(|card| card.list());
            Listed { card: card.into(), modified, listing: listing.map_err(|it| it.to_string()) }
        });
        let listing = match &listed.listing {
            Ok(listing) => listing,
            Err(_) if modified.is_none() => return drop(ui.weak("It is made when a game starts.")),
            Err(cause) => return drop(ui.colored_label(Color32::YELLOW, cause)),
        };
        let mut exported = None;
        ScrollArea::vertical().max_height(150.0).show(ui, |ui| {
            Grid::new("saves").striped(true).show(ui, |ui| {
                for save in &listing.saves {
                    if ui.add_enabled(save.is_folder, Button::new("Export")).clicked() {
                        exported = Some(save.clone());
                    }
                    ui.monospace(&save.name);
                    ui.label(if save.is_damaged {
                        "(damaged)"
                    } else {
                        save.title.as_deref().unwrap_or("")
                    });
                    ui.label(format!("{} KB", save.kilobytes));
                    ui.label(save.modified.map(local_time).unwrap_or_default());
                    ui.end_row();
                }
            });
        });
        ui.weak(format!("{} KB free of {} MB", listing.free_kilobytes, listing.megabytes));
        if let Some(save) = exported {
            let done = self.export_save(card, &save);
            self.notify_failure(done);
        }
    }
}
