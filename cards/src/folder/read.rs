//! Reading a folder card.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use yaml_rust2::parser::{Event, Parser};

use super::{FILE_ENTRIES, INDEX, INDEX_SELF, OWN_ENTRY, OWN_PREFIX};
use crate::error::InFile;
use crate::layout::Entry;
use crate::store::read_whole;
use crate::survey::DEEPEST;
use crate::tree::check_names;
use crate::{Contents, Fault, Node, Result, Stamp, image};

/// What file managers leave in any folder.
const LITTER: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];
/// Older versions of PCSX2 write this for [`INDEX_SELF`].
const OLD_INDEX_SELF: &str = "%ROOT";
/// An entry's file may end after the name.
const NAMED_ENTRY_BYTES: usize = 0x60;

/// A folder's index, by file name and field.
type Index = HashMap<(String, String), i64>;

pub fn saves(card: &Path) -> Result<Vec<(String, Node)>> {
    let mut room = image::MOST_BYTES;
    let saves = children(card, &read_index(card)?, 0, &mut room)?;
    let nodes: Vec<Node> = saves.iter().map(|(_, node)| node.clone()).collect();
    check_names(&nodes).in_file(card)?;
    Ok(saves)
}

/// Folders come first, by name; then files, in the order in which a game made them.
fn children(
    folder: &Path,
    index: &Index,
    depth: usize,
    room: &mut u64,
) -> Result<Vec<(String, Node)>> {
    let mut found = Vec::new();
    for listed in fs::read_dir(folder).in_file(folder)? {
        let listed = listed.in_file(folder)?;
        let (path, name) = (listed.path(), listed.file_name().to_string_lossy().into_owned());
        let is_hidden = name.starts_with(if depth == 0 { "." } else { "._" });
        if name.starts_with(OWN_PREFIX) || is_hidden || LITTER.contains(&&name[..]) {
            continue;
        }
        let about = listed.metadata().in_file(&path)?;
        let bytes = if about.is_file() { about.len() } else { 0 } + size_of::<Entry>() as u64;
        *room = room
            .checked_sub(bytes)
            .filter(|_| depth <= DEEPEST)
            .ok_or(Fault::TooLarge)
            .in_file(folder)?;
        let changed = about.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let usual = |index: &Index, key: &str, mode| {
            let date = |field: &str| index.get(&(key.into(), field.into())).copied();
            let [created, modified] = ["timeCreated", "timeModified"].map(|field| {
                Stamp::from_pcsx2(
                    date(field).unwrap_or(changed.unwrap_or_default().as_secs() as i64),
                )
            });
            Entry { modified, ..Entry::new(b"", mode, created) }
        };
        let (usual, stored, contents) = if about.is_dir() {
            let own = read_index(&path)?;
            let nodes = children(&path, &own, depth + 1, room)?.into_iter().map(|(_, node)| node);
            let usual = usual(&own, INDEX_SELF, Entry::NEW_DIRECTORY);
            (usual, path.join(OWN_ENTRY), Contents::Directory(nodes.collect()))
        } else if about.is_file() {
            let bytes = read_whole(&path).in_file(&path)?;
            let usual = usual(index, &name, Entry::CLOSED_FILE);
            (usual, folder.join(FILE_ENTRIES).join(&name), Contents::File(bytes))
        } else {
            return Err(Fault::NotPlain.of(&path));
        };
        let entry = entry_of(&usual, &stored, listed.file_name().to_str()).in_file(&path)?;
        let order = index.get(&(name.clone(), "order".into())).copied();
        found.push((about.is_file(), order, name, Node::new(&entry, contents)));
    }
    found.sort_by(|a, b| (a.0, a.1, &a.2).cmp(&(b.0, b.1, &b.2)));
    Ok(found.into_iter().map(|(_, _, name, node)| (name, node)).collect())
}

/// `usual`, with as much of the entry as the file `stored` has, or else the host's name for it.
fn entry_of(usual: &Entry, stored: &Path, name: Option<&str>) -> std::result::Result<Entry, Fault> {
    let mut entry = *usual;
    let name = name.ok_or_else(|| Fault::Name("a name that is not Unicode".into()))?;
    let stored = if stored.is_file() { read_whole(stored)? } else { Vec::new() };
    bytemuck::bytes_of_mut(&mut entry).iter_mut().zip(&stored).for_each(|(to, from)| *to = *from);
    if stored.len() < NAMED_ENTRY_BYTES {
        entry.name.fill(0);
        let room = entry.name.get_mut(..name.len());
        room.ok_or_else(|| Fault::Name(crate::names::shown(name.as_bytes())))?
            .copy_from_slice(name.as_bytes());
    }
    Ok(entry)
}

/// The index is read as events, because its keys are names even where they look like numbers. Like
/// PCSX2, this passes over what it cannot understand: an index holds only dates and an order.
fn read_index(folder: &Path) -> Result<Index> {
    let file = folder.join(INDEX);
    let bytes = if file.is_file() { read_whole(&file).in_file(&file)? } else { Vec::new() };
    // Unquoted, the old key is not YAML.
    let text = String::from_utf8_lossy(&bytes).replace(OLD_INDEX_SELF, INDEX_SELF);
    let mut parser = Parser::new_from_str(&text);
    let (mut index, mut depth, mut name, mut field) = (Index::new(), 0, String::new(), None);
    while let Ok((event, _)) = parser.next_token() {
        match event {
            Event::StreamEnd => break,
            Event::MappingStart(..) => (depth, field) = (depth + 1, None),
            Event::MappingEnd => depth -= 1,
            Event::Scalar(text, ..) if depth == 1 => name = text,
            Event::Scalar(text, ..) => match field.take() {
                Some(field) => {
                    index.extend(text.parse().map(|value| ((name.clone(), field), value)));
                }
                None => field = Some(text),
            },
            _ => {}
        }
    }
    Ok(index)
}
