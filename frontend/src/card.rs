//! `twinstep card`: looking after memory cards while no game runs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand, ValueEnum};
use twinstep_hle::cards::{self, MemoryCard, SaveFormat};
use twinstep_hle::files::{Guard, Output, Role};

use crate::logging::print_line;
use crate::status::Status;

#[derive(Subcommand)]
pub enum Command {
    /// Show the saves on a card, and the room that is left
    List {
        /// A card file, or a PCSX2 folder card
        card: PathBuf,
    },
    /// Put .psu and .max saves on a card, all of them or none
    Import {
        /// A card file, or a PCSX2 folder card; a missing file is made
        card: PathBuf,
        #[arg(required = true, value_name = "SAVE")]
        saves: Vec<PathBuf>,
        /// Replace a save of the same name
        #[arg(long)]
        replace: bool,
    },
    /// Copy saves from a card to .psu or .max files
    Export(Export),
    /// Look for damage in a card's tables, directories and check bytes
    Check {
        /// A card file, or a PCSX2 folder card
        card: PathBuf,
    },
}

#[derive(Args)]
pub struct Export {
    /// A card file, or a PCSX2 folder card
    card: PathBuf,
    /// The saves, as `card list` shows them [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Write one save to this file [default: a new file named after each save]
    #[arg(short, long, value_name = "FILE", conflicts_with = "into")]
    output: Option<Output>,
    /// The folder for the new files [default: the current one]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// [default: max if --output ends in .max, else psu]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Psu,
    Max,
}

impl Command {
    pub fn run(&self) -> Result<Status> {
        match self {
            Self::List { card } => list(card),
            Self::Import { card, saves, replace } => import(card, saves, *replace),
            Self::Export(export) => export.run(),
            Self::Check { card } => check(card),
        }
    }
}

fn list(card: &Path) -> Result<Status> {
    let listing = MemoryCard::read(card)?.list()?;
    let zone = jiff::tz::TimeZone::system();
    for save in &listing.saves {
        let date = save.modified.map(|time| zone.to_datetime(time).strftime("%F %R").to_string());
        let title = if save.is_damaged { Some("(damaged)") } else { save.title.as_deref() };
        let (name, size, date) = (&save.name, save.kilobytes, date.unwrap_or_default());
        print_line(
            format!("{name:32} {size:6} KB  {date:16}  {}", title.unwrap_or_default()).trim_end(),
        );
    }
    print_line(format_args!("{} KB free of {} MB", listing.free_kilobytes, listing.megabytes));
    Ok(Status::Done)
}

fn import(card: &Path, saves: &[PathBuf], replace: bool) -> Result<Status> {
    let mut guard = Guard::default();
    for save in saves {
        guard.add(Role::Input, "the saves", save);
    }
    guard.add(Role::Card, "the card", card);
    guard.check()?;
    for name in cards::import(card, saves, replace)? {
        print_line(format_args!("imported {name}"));
    }
    Ok(Status::Done)
}

fn check(card: &Path) -> Result<Status> {
    let faults = MemoryCard::read(card)?.check()?;
    if faults.is_empty() {
        print_line("no damage found");
        return Ok(Status::Done);
    }
    faults.iter().for_each(print_line);
    Ok(Status::Failed)
}

impl Export {
    fn run(&self) -> Result<Status> {
        let card = MemoryCard::read(&self.card)?;
        let saves = card.list()?.saves;
        let all =
            || saves.iter().filter(|save| save.is_folder).map(|save| save.name.clone()).collect();
        let names: Vec<_> = if self.names.is_empty() { all() } else { self.names.clone() };
        ensure!(!names.is_empty(), "{}: the card has no saves", self.card.display());
        let files = card.export(&names, self.format())?;

        let mut outputs = Vec::from_iter(self.output.clone());
        if outputs.is_empty() {
            for name in &names {
                let save = saves.iter().find(|save| save.name == name.trim_matches('/'));
                let stem = save.map_or("", |save| &save.file_name);
                let name = format!("{stem}.{}", self.format().extension());
                let path = self.into.clone().unwrap_or_default().join(name);
                // The card chose this name, not the user.
                ensure!(
                    path.symlink_metadata().is_err(),
                    "{}: this file exists already",
                    path.display()
                );
                outputs.push(Output::new(path));
            }
        } else if names.len() > 1 {
            bail!("--output holds one save; name one, or use --into for several");
        }
        let mut guard = Guard::default();
        guard.add(
            if self.card.is_dir() { Role::Card } else { Role::Input },
            "the card",
            &self.card,
        );
        names.iter().zip(&outputs).for_each(|(name, output)| guard.add(Role::Output, name, output));
        guard.check()?;
        for (output, bytes) in outputs.iter().zip(files) {
            output.write(bytes)?;
            if self.output.is_none() {
                print_line(output.display());
            }
        }
        Ok(Status::Done)
    }

    fn format(&self) -> SaveFormat {
        let extension = self.output.as_ref().and_then(|file| file.extension());
        match self.format {
            Some(Format::Max) => SaveFormat::Max,
            None if extension.is_some_and(|it| it.eq_ignore_ascii_case("max")) => SaveFormat::Max,
            _ => SaveFormat::Psu,
        }
    }
}
