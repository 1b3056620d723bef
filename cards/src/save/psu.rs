//! `.psu`: the directory's entry, `.` and `..`, then each file's entry and its whole clusters.

use super::Save;
use crate::layout::{CLUSTER_BYTES, Entry};
use crate::{Contents, Fault, Node};

const CUT_SHORT: Fault = Fault::DamagedSave("it is cut short");

fn take_entry(bytes: &mut &[u8]) -> Option<Entry> {
    bytes.split_off(..size_of::<Entry>()).map(bytemuck::pod_read_unaligned)
}

fn is_dot(entry: &Entry) -> bool {
    entry.is_directory() && matches!(entry.name(), b"." | b"..")
}

/// The format has no mark of its own.
pub fn is_one(mut bytes: &[u8]) -> bool {
    let mut next = || take_entry(&mut bytes);
    next().is_some_and(|first| first.exists() && first.is_directory())
        && next().is_some_and(|second| is_dot(&second))
}

pub fn read(mut bytes: &[u8]) -> Result<Node, Fault> {
    let directory = take_entry(&mut bytes).ok_or(CUT_SHORT)?;
    let mut files = Vec::new();
    for _ in 0..directory.length {
        let entry = take_entry(&mut bytes).ok_or(CUT_SHORT)?;
        if is_dot(&entry) {
            continue;
        }
        if entry.is_directory() {
            return Err(Fault::Nested(directory.shown_name()));
        }
        let length = entry.length as usize;
        let contents = bytes.get(..length).ok_or(CUT_SHORT)?.to_vec();
        bytes = bytes.get(length.next_multiple_of(CLUSTER_BYTES)..).unwrap_or_default();
        files.push(Node::new(&entry, Contents::File(contents)));
    }
    if take_entry(&mut bytes).is_some_and(|more| more.exists() && !more.is_directory()) {
        return Err(Fault::DamagedSave("it holds more files than its directory counts"));
    }
    Ok(Node::new(&directory, Contents::Directory(files)))
}

pub fn write(save: &Save) -> Vec<u8> {
    let entry_of = |node: &Node| Entry { length: node.length(), ..node.entry };
    let directory = entry_of(save.directory());
    let dot = |name| Entry::new(name, Entry::NEW_DIRECTORY, directory.created);
    let mut bytes = bytemuck::cast_slice(&[directory, dot(b"."), dot(b"..")]).to_vec();
    for (file, contents) in save.files() {
        bytes.extend_from_slice(bytemuck::bytes_of(&entry_of(file)));
        let end = bytes.len() + contents.len().next_multiple_of(CLUSTER_BYTES);
        bytes.extend_from_slice(contents);
        bytes.resize(end, 0);
    }
    bytes
}
