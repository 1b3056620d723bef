//! A layer that lasts from run to run, in a folder where the user can get at the game's files.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use twinstep_support::files::{clear_abandoned_drafts, rename};
use twinstep_support::names::folded;
use twinstep_support::write_atomically;

use super::layer::{self, Layer, Node};
use super::names::join;

/// The folder of the files that the game has written.
const FILES: &str = "files";
/// A JSON list of the paths that the game has removed.
const REMOVED: &str = "removed.json";

pub struct KeptLayer {
    folder: PathBuf,
    /// As the folder has it.
    layer: Layer,
}

impl KeptLayer {
    /// The folder is only made when there is something to put in it.
    pub fn open(folder: &Path) -> io::Result<Self> {
        let mut nodes = BTreeMap::new();
        if folder.join(REMOVED).is_file() {
            let removed: Vec<String> = serde_json::from_slice(&fs::read(folder.join(REMOVED))?)?;
            nodes.extend(removed.into_iter().map(|path| (path, Node::Removed)));
        }
        let (files, mut bytes) = (folder.join(FILES), 0);
        let mut waiting = Vec::from_iter(files.is_dir().then(String::new));
        while let Some(parent) = waiting.pop() {
            clear_abandoned_drafts(&files.join(&parent));
            for entry in fs::read_dir(files.join(&parent))? {
                let entry = entry?;
                let (name, found) = (entry.file_name(), entry.metadata()?);
                let path = join(&parent, &name.to_string_lossy());
                if found.is_dir() {
                    waiting.push(path.clone());
                    nodes.insert(path, Node::Folder);
                } else if found.is_file() {
                    bytes += found.len();
                    if bytes > layer::MOST_BYTES as u64 {
                        return Err(layer::full());
                    }
                    nodes.insert(path, Node::file(fs::read(entry.path())?));
                }
            }
        }
        Ok(Self { folder: folder.to_owned(), layer: nodes.try_into()? })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn layer(&self) -> &Layer {
        &self.layer
    }

    /// Writes what has changed, each file whole or not at all. What is gone goes last, so that a
    /// file which was renamed is never missing under both names.
    pub fn write(&mut self, layer: &Layer) -> io::Result<()> {
        let (old, new, files) = (self.layer.nodes(), layer.nodes(), self.folder.join(FILES));
        let remove = |path: &Path| match fs::symlink_metadata(path) {
            Ok(found) if found.is_dir() => fs::remove_dir_all(path),
            Ok(_) => fs::remove_file(path),
            Err(_) => Ok(()),
        };
        let is_there = |node: Option<&Node>| node.is_some_and(|node| *node != Node::Removed);
        // A folder that only leads to a changed file has no node of its own.
        let is_gone = |path: &&String| match new.get(*path) {
            Some(node) => *node == Node::Removed && old.get(*path) != Some(node),
            None => is_there(old.get(*path)),
        };
        let present = new.iter().filter(|(_, node)| is_there(Some(node)));
        let spellings: HashMap<_, _> = present.map(|(it, _)| (folded(it.as_ref()), it)).collect();
        let mut gone = Vec::new();
        for path in old.keys().chain(new.keys()).filter(is_gone) {
            // Where the host ignores case, removing `a` would remove the `A` that took its place.
            match spellings.get(&folded(path.as_ref())) {
                Some(spelling) => _ = respell(&files.join(path), &files.join(spelling)),
                None => gone.push(path),
            }
        }
        for (path, node) in new.iter().filter(|&(path, node)| old.get(path) != Some(node)) {
            let path = files.join(path);
            match node {
                Node::File(bytes) => {
                    if !path.is_file() {
                        remove(&path)?;
                    }
                    path.parent().map_or(Ok(()), fs::create_dir_all)?;
                    write_atomically(&path, bytes)?;
                }
                Node::Folder if !path.is_dir() => {
                    remove(&path).and_then(|()| fs::create_dir_all(path))?;
                }
                Node::Folder | Node::Removed => {}
            }
        }
        let removed = |nodes: &BTreeMap<String, Node>| -> Vec<String> {
            nodes
                .iter()
                .filter(|(_, node)| **node == Node::Removed)
                .map(|(path, _)| path.clone())
                .collect()
        };
        if removed(new) != removed(old) {
            fs::create_dir_all(&self.folder)?;
            write_atomically(
                &self.folder.join(REMOVED),
                &serde_json::to_vec_pretty(&removed(new))?,
            )?;
        }
        gone.into_iter().try_for_each(|path| remove(&files.join(path)))?;
        self.layer = layer.clone();
        Ok(())
    }
}

/// Changes the case of a name. Some file systems take that for no change, so it goes by a third name.
fn respell(from: &Path, to: &Path) -> io::Result<()> {
    let between = to.with_added_extension("twinstep-renamed");
    rename(from, &between).and_then(|()| rename(&between, to))
}
