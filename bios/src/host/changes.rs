//! A guest's changes to `host:`. Each gives the same result in the layer as in the folder itself.
//!
//! Paths are resolved; to remove or rename, with a link at the end standing for itself.

use std::fs;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};

use super::files::{Files, Kind, Writes};
use super::layer::{self, Node};
use super::names::{join, split};

/// Links can lead round in a circle, so a walk through a folder needs an end.
const LONGEST_PATH: usize = 1024;

fn require(holds: bool, otherwise: ErrorKind) -> io::Result<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Files {
    /// Makes an empty file, or empties one.
    pub fn create(&mut self, path: &str) -> io::Result<()> {
        require(self.kind(path) != Some(Kind::Folder), ErrorKind::IsADirectory)?;
        self.change(
            &[path],
            |files| fs::File::create(files.real(path)).map(drop),
            |files| files.layer.set(path, Node::file(Vec::new())),
        )
    }

    pub fn write(&mut self, path: &str, position: u64, bytes: &[u8]) -> io::Result<()> {
        require(matches!(self.kind(path), Some(Kind::File { .. })), ErrorKind::NotFound)?;
        if bytes.is_empty() {
            return Ok(());
        }
        let in_folder = |files: &Self| {
            let mut file = fs::File::options().write(true).open(files.real(path))?;
            file.seek(SeekFrom::Start(position))?;
            file.write_all(bytes)
        };
        self.change(&[path], in_folder, |files| {
            if !files.layer.nodes().contains_key(path) {
                files.layer.set(path, files.node(path)?)?;
            }
            files.layer.write(path, position, bytes)
        })
    }

    pub fn make_folder(&mut self, path: &str) -> io::Result<()> {
        require(!self.is_taken(path), ErrorKind::AlreadyExists)?;
        self.change(
            &[path],
            |files| fs::create_dir(files.real(path)),
            |files| files.layer.set(path, Node::Folder),
        )
    }

    /// Removes a file or a link.
    pub fn remove(&mut self, path: &str) -> io::Result<()> {
        require(!path.is_empty(), ErrorKind::PermissionDenied)?;
        require(self.is_taken(path), ErrorKind::NotFound)?;
        require(self.kind(path) != Some(Kind::Folder), ErrorKind::IsADirectory)?;
        self.change(&[path], |files| fs::remove_file(files.real(path)), |files| files.hide(path))
    }

    pub fn remove_folder(&mut self, path: &str) -> io::Result<()> {
        require(!path.is_empty(), ErrorKind::PermissionDenied)?;
        require(self.is_taken(path), ErrorKind::NotFound)?;
        self.require_empty_folder(path)?;
        self.change(&[path], |files| fs::remove_dir(files.real(path)), |files| files.hide(path))
    }

    pub fn rename(&mut self, from: &str, to: &str) -> io::Result<()> {
        require(!from.is_empty() && !to.is_empty(), ErrorKind::PermissionDenied)?;
        require(self.is_taken(from), ErrorKind::NotFound)?;
        if from == to {
            return Ok(());
        }
        require(!to.starts_with(&format!("{from}/")), ErrorKind::InvalidInput)?;
        match self.kind(from) {
            Some(Kind::Folder) => {
                if self.is_taken(to) {
                    self.require_empty_folder(to)?;
                }
                self.forget_listings_from(to);
            }
            _ => require(self.kind(to) != Some(Kind::Folder), ErrorKind::IsADirectory)?,
        }
        if self.writes == Writes::ToFolder && self.originals.is_some() {
            for (inner, _) in self.tree(from).unwrap_or_default() {
                for top in [from, to] {
                    self.keep_original(&join(top, &inner));
                }
            }
        }
        self.change(
            &[from, to],
            |files| {
                // Windows does not let a folder replace an empty one.
                if cfg!(windows) && files.kind(to) == Some(Kind::Folder) {
                    fs::remove_dir(files.real(to))?;
                }
                twinstep_support::files::rename(files.real(from), files.real(to))
            },
            |files| {
                let tree = files.tree(from)?;
                let cost = |top: &str, inner: &str, node: &Node| node.cost(&join(top, inner));
                let needed = tree
                    .iter()
                    .map(|(inner, node)| cost(to, inner, node) + cost(from, inner, &Node::Removed));
                let own = tree
                    .iter()
                    .filter(|(inner, _)| files.layer.nodes().contains_key(&join(from, inner)));
                let freed: usize = own.map(|(inner, node)| cost(from, inner, node)).sum();
                if needed.sum::<usize>() > files.layer.room() + freed {
                    return Err(layer::full());
                }
                tree.iter().try_for_each(|(inner, _)| files.hide(&join(from, inner)))?;
                tree.into_iter()
                    .try_for_each(|(inner, node)| files.layer.set(&join(to, &inner), node))
            },
        )
    }

    /// Carries out one of the two forms of a change to these paths.
    fn change(
        &mut self,
        paths: &[&str],
        in_folder: impl FnOnce(&Self) -> io::Result<()>,
        in_layer: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        for path in paths {
            require(self.kind(split(path).0) == Some(Kind::Folder), ErrorKind::NotFound)?;
        }
        self.changes += 1;
        if self.writes == Writes::ToLayer {
            return in_layer(self).inspect_err(|error| self.tell_if_full(error));
        }
        for path in paths {
            self.keep_original(path);
        }
        in_folder(self)?;
        for path in paths {
            self.update_listing(path);
        }
        Ok(())
    }

    fn tell_if_full(&mut self, error: &io::Error) {
        if error.kind() == ErrorKind::QuotaExceeded && !std::mem::replace(&mut self.was_full, true)
        {
            tracing::warn!("{error}, so it is full; with --host, they go to the folder itself");
        }
    }

    fn keep_original(&mut self, path: &str) {
        if self.originals.as_ref().is_none_or(|kept| kept.nodes().contains_key(path)) {
            return;
        }
        let node = self.follow(path.into()).map_or(Ok(Node::Removed), |target| self.node(&target));
        let Some(originals) = &mut self.originals else { return };
        if let Err(error) = node.and_then(|node| originals.set(path, node)) {
            tracing::warn!(
                "the recording cannot hold {path:?} as it was, and may not replay: {error}"
            );
            _ = originals.set(path, Node::Removed);
        }
    }

    fn require_empty_folder(&self, path: &str) -> io::Result<()> {
        require(self.kind(path) == Some(Kind::Folder), ErrorKind::NotADirectory)?;
        require(self.name_after(path, "").is_none(), ErrorKind::DirectoryNotEmpty)
    }

    fn hide(&mut self, path: &str) -> io::Result<()> {
        if self.below(path).is_some() {
            return self.layer.set(path, Node::Removed);
        }
        self.layer.forget(path);
        Ok(())
    }

    /// What the guest sees at a resolved path, as a layer would hold it.
    fn node(&self, path: &str) -> io::Result<Node> {
        match (self.layer.nodes().get(path), self.kind(path)) {
            (Some(node), _) => Ok(node.clone()),
            (_, None) => Ok(Node::Removed),
            (_, Some(Kind::Folder)) => Ok(Node::Folder),
            (_, Some(Kind::File { bytes })) if bytes > layer::MOST_BYTES as u64 => {
                Err(layer::full())
            }
            (_, Some(Kind::File { bytes })) => self.read(path, 0, bytes).map(Node::file),
        }
    }

    /// `top` and all that the guest can reach in it, by paths from there. A link becomes a copy.
    fn tree(&self, top: &str) -> io::Result<Vec<(String, Node)>> {
        let (mut tree, mut bytes) = (Vec::new(), 0);
        let mut waiting = vec![(String::new(), top.to_owned())];
        while let Some((inner, path)) = waiting.pop() {
            let Some(path) = self.follow(path) else { continue };
            let node = self.node(&path)?;
            bytes += node.cost(&inner);
            if bytes > layer::MOST_BYTES || inner.len() > LONGEST_PATH {
                return Err(layer::full());
            }
            if node == Node::Folder {
                let next = |name: &String| self.name_after(&path, name);
                let names = std::iter::successors(next(&String::new()), next);
                waiting.extend(names.map(|name| (join(&inner, &name), join(&path, &name))));
            }
            tree.push((inner, node));
        }
        Ok(tree)
    }
}
