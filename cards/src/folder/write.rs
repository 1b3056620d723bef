//! Changing a folder card, wholly or not at all.
//!
//! A change is laid out in a draft folder. Renaming that folder makes the change binding, and
//! [`finish_change`] then moves it into place, now or at the next opening.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Value, json};
use twinstep_support::files::rename;

use super::{FILE_ENTRIES, INDEX, INDEX_SELF, OWN_ENTRY, OWN_PREFIX, SUPERBLOCK, is_there};
use crate::error::InFile;
use crate::layout::Entry;
use crate::{Contents, Flash, Node, PAGES_PER_BLOCK, Pages, Result, Stamp, file_name};

const DRAFT: &str = "_pcsx2_twinstep_draft";
const READY: &str = "_pcsx2_twinstep_ready";
/// In those two: what goes into the card's folder, an empty file for each thing that leaves it, and
/// what has been taken out of it.
const NEW: &str = "new";
const GONE: &str = "gone";
const OLD: &str = "old";

/// Saves, by the names that they have in the card's folder.
pub struct Change<'a> {
    pub written: Vec<(String, &'a Node)>,
    pub removed: Vec<String>,
}

impl Change<'_> {
    pub fn is_empty(&self) -> bool {
        self.written.is_empty() && self.removed.is_empty()
    }
}

/// The names in one folder, in lower case, since some hosts ignore case and a card does not.
pub struct Names(HashSet<String>);

impl Names {
    pub fn with_taken<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let reserved = [INDEX_SELF, "thumbs.db", "desktop.ini"];
        Self(names.chain(reserved).map(str::to_ascii_lowercase).collect())
    }

    pub fn choose(&mut self, node: &Node) -> String {
        let mut plain = file_name(node.entry.name());
        if plain.to_ascii_lowercase().starts_with(OWN_PREFIX) {
            plain.insert(0, '_');
        }
        let (mut name, mut number) = (plain.clone(), self.0.len());
        while !self.0.insert(name.to_ascii_lowercase()) {
            (name, number) = (format!("{plain}~{number}"), number + 1);
        }
        name
    }
}

/// With `formatted`, the folder also gets that card's superblock.
pub fn change(card: &Path, change: &Change, formatted: Option<&Flash>) -> Result<()> {
    finish_change(card)?;
    let draft = card.join(DRAFT);
    let lay_out = || {
        [NEW, GONE, OLD].iter().try_for_each(|part| fs::create_dir_all(draft.join(part)))?;
        for (name, node) in &change.written {
            write_node(&draft.join(NEW), name, node)?;
            // Nothing indexes the root, so a file there always needs its entry.
            if !node.entry.is_directory() {
                write_entry(&draft.join(NEW).join(FILE_ENTRIES).join(name), node)?;
            }
        }
        change.removed.iter().try_for_each(|name| write_file(&draft.join(GONE).join(name), &[]))?;
        if let Some(flash) = formatted {
            let block: Vec<_> = (0..PAGES_PER_BLOCK).map(|page| flash.page(page)).collect();
            write_file(&draft.join(NEW).join(SUPERBLOCK), &block.concat())?;
        }
        rename(&draft, card.join(READY))
    };
    lay_out().in_file(card)?;
    finish_change(card)
}

/// Completes a binding change, and clears a draft that never became one. Each step can be repeated.
pub fn finish_change(card: &Path) -> Result<()> {
    let (draft, ready) = (card.join(DRAFT), card.join(READY));
    let clear_draft = || if is_there(&draft) { fs::remove_dir_all(&draft) } else { Ok(()) };
    let finish = || {
        clear_draft()?;
        if !fs::symlink_metadata(&ready).is_ok_and(|ready| ready.is_dir()) {
            return Ok(());
        }
        [NEW, GONE, OLD].iter().try_for_each(|part| check_folder(&ready.join(part)))?;
        let entries = ready.join(NEW).join(FILE_ENTRIES);
        if is_there(&entries) {
            fs::create_dir_all(card.join(FILE_ENTRIES))?;
            [&entries, &card.join(FILE_ENTRIES)].into_iter().try_for_each(|it| check_folder(it))?;
            for name in names_in(&entries)? {
                rename(entries.join(&name), card.join(FILE_ENTRIES).join(name))?;
            }
            fs::remove_dir(entries)?;
        }
        for part in [GONE, NEW] {
            for name in names_in(&ready.join(part))? {
                if is_there(&card.join(&name)) {
                    rename(card.join(&name), ready.join(OLD).join(&name))?;
                }
                if part == NEW {
                    rename(ready.join(NEW).join(&name), card.join(&name))?;
                }
            }
        }
        rename(&ready, &draft)?;
        clear_draft()
    };
    finish().in_file(card)
}

/// Refuses a link, through which a card that came from someone else could reach other folders.
fn check_folder(folder: &Path) -> io::Result<()> {
    fs::symlink_metadata(folder)?.is_dir().then_some(()).ok_or(io::ErrorKind::NotADirectory.into())
}

fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn write_node(folder: &Path, name: &str, node: &Node) -> io::Result<()> {
    let path = folder.join(name);
    let children = match &node.contents {
        Contents::File(bytes) => return write_file(&path, bytes),
        Contents::Directory(children) => children,
    };
    fs::create_dir(&path)?;
    if !is_usual(name, node, Entry::NEW_DIRECTORY) {
        write_entry(&path.join(OWN_ENTRY), node)?;
    }
    let dates = |Entry { created, modified, .. }: Entry| json!({"timeCreated": created.to_pcsx2(), "timeModified": modified.to_pcsx2()});
    let mut index = json!({INDEX_SELF: dates(node.entry)});
    let mut names = Names::with_taken(std::iter::empty());
    for (order, child) in (1..).zip(children) {
        let name = names.choose(child);
        write_node(&path, &name, child)?;
        if !child.entry.is_directory() {
            index[&name] = dates(child.entry);
            index[&name]["order"] = Value::from(order);
            if !is_usual(&name, child, Entry::CLOSED_FILE) {
                write_entry(&path.join(FILE_ENTRIES).join(&name), child)?;
            }
        }
    }
    // JSON is YAML too, and needs no thought about which names have to be quoted.
    write_file(&path.join(INDEX), format!("{index:#}\n").as_bytes())
}

/// Whether the host's name and the index say all that there is to say about an entry.
fn is_usual(name: &str, Node { entry, .. }: &Node, mode: u16) -> bool {
    let is_date = |stamp: Stamp| Stamp::from_pcsx2(stamp.to_pcsx2()) == stamp;
    (name.as_bytes(), entry.mode, entry.attributes) == (entry.name(), mode, 0)
        && is_date(entry.created)
        && is_date(entry.modified)
}

fn write_entry(path: &Path, node: &Node) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_file(path, bytemuck::bytes_of(&Entry { length: node.length(), ..node.entry }))
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}
