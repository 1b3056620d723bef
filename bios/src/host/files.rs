//! `host:` as the guest sees it: a folder of the user's, under a layer of the guest's own changes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use twinstep_support::names::HOST_IGNORES_CASE;

use super::layer::{Layer, Node};
use super::names::{Names, is_plain, join, split};

/// Where a guest's changes go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Writes {
    #[default]
    ToLayer,
    /// Only for a folder that the user has named.
    ToFolder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File { bytes: u64 },
    Folder,
}

/// By default there is no folder, and no `host:` file exists.
#[derive(Clone, Default)]
pub struct Files {
    root: Option<PathBuf>,
    pub(super) writes: Writes,
    pub(super) layer: Layer,
    /// While a recording is made: the layer that would show everything as it was at its start.
    pub(super) originals: Option<Layer>,
    pub(super) changes: u64,
    pub(super) was_full: bool,
    /// The names in the host's folders, and when each folder had last changed as they were read.
    listed: RefCell<HashMap<String, (Option<SystemTime>, Names)>>,
}

impl Files {
    pub fn new(folder: &Path, writes: Writes) -> Self {
        Self { root: fs::canonicalize(folder).ok(), writes, ..Self::default() }
    }

    pub fn writes(&self) -> Writes {
        self.writes
    }

    pub fn layer(&self) -> &Layer {
        &self.layer
    }

    /// From now on the folder is left alone, and changes go to this layer.
    pub fn cover_with(&mut self, layer: Layer) {
        (self.writes, self.layer) = (Writes::ToLayer, layer);
    }

    /// Counts up with every change that the guest makes.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// Starts to keep what [`Self::originals`] gives.
    pub fn note_originals(&mut self) {
        self.originals = Some(self.layer.clone());
    }

    pub fn originals(&self) -> Option<&Layer> {
        self.originals.as_ref()
    }

    /// The path, with no link in it, that the part of a guest's path after `host:` names.
    ///
    /// The folder is the guest's root: an absolute path starts there, and `..` or a link that
    /// leads out of it is refused. The last name need not exist. Programs come from systems that
    /// ignore case, so a name that is missing matches one that differs only in case.
    pub fn resolve(&self, guest_path: &str) -> Option<String> {
        self.follow(self.resolve_entry(guest_path)?)
    }

    /// As [`Self::resolve`], but a link at the end stands for itself.
    pub fn resolve_entry(&self, guest_path: &str) -> Option<String> {
        let mut names = Vec::new();
        for name in guest_path.split(['/', '\\']) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()?),
                _ => names.push(name),
            }
        }
        let mut path = String::new();
        for name in names {
            path = self.follow(path)?;
            if !is_plain(name) || self.kind(&path) != Some(Kind::Folder) {
                return None;
            }
            path = join(&path, &self.spelling(&path, name));
        }
        self.follow(path.clone()).map(|_| path)
    }

    /// Where a link leads, if that is inside the folder. Pipes and devices are refused too, since
    /// opening one could block for ever.
    pub(super) fn follow(&self, path: String) -> Option<String> {
        let root = self.root.as_ref()?;
        match self.below(&path).filter(|_| !self.layer.nodes().contains_key(&path)) {
            Some(found) if found.is_symlink() => {
                let target = fs::canonicalize(root.join(path)).ok()?;
                let names = target.strip_prefix(root).ok()?.iter().map(|name| name.to_str());
                let path = names.collect::<Option<Vec<_>>>()?.join("/");
                self.kind(&path).map(|_| path)
            }
            Some(found) if !found.is_file() && !found.is_dir() => None,
            _ => Some(path),
        }
    }

    /// What the host has at `path`. Nothing lies behind a link, which the layer may have replaced.
    pub(super) fn below(&self, path: &str) -> Option<fs::Metadata> {
        let mut real = self.root.clone()?;
        for name in split(path).0.split_terminator('/') {
            real.push(name);
            fs::symlink_metadata(&real).ok().filter(fs::Metadata::is_dir)?;
        }
        let found = fs::symlink_metadata(real.join(split(path).1)).ok()?;
        (!HOST_IGNORES_CASE || path.is_empty() || self.is_spelt_so(path)).then_some(found)
    }

    /// Whether `path`, which the host has found, is the file's own. Windows also finds a file in any
    /// other case and by its short name, and the layer would take each of those for another file.
    fn is_spelt_so(&self, path: &str) -> bool {
        let (folder, name) = split(path);
        let look = |names: &Names| (names.has(name), !names.like(name).is_empty());
        if let (is_listed, true) = self.with_listed(folder, look) {
            return is_listed;
        }
        // The listing may be out of date: FAT keeps no time of a folder's last change.
        self.listed.borrow_mut().remove(folder);
        self.with_listed(folder, |names| names.has(name))
    }

    pub(super) fn real(&self, path: &str) -> PathBuf {
        self.root.clone().unwrap_or_default().join(path)
    }

    /// Of a resolved path.
    pub fn kind(&self, path: &str) -> Option<Kind> {
        match self.layer.nodes().get(path) {
            Some(Node::File(bytes)) => Some(Kind::File { bytes: bytes.len() as u64 }),
            Some(Node::Folder) => Some(Kind::Folder),
            Some(Node::Removed) => None,
            None => match self.below(path)? {
                found if found.is_dir() => Some(Kind::Folder),
                found => found.is_file().then_some(Kind::File { bytes: found.len() }),
            },
        }
    }

    /// Whether anything has this name, even what the guest cannot open.
    pub(super) fn is_taken(&self, path: &str) -> bool {
        self.layer
            .nodes()
            .get(path)
            .map_or_else(|| self.below(path).is_some(), |it| *it != Node::Removed)
    }

    /// `name` as `folder` spells it.
    fn spelling(&self, folder: &str, name: &str) -> String {
        if self.is_taken(&join(folder, name)) {
            return name.into();
        }
        let mut alike = self.with_listed(folder, |names| names.like(name));
        alike.extend(self.layer.names(folder).iter().flat_map(|names| names.like(name)));
        let found = alike.into_iter().filter(|other| self.is_taken(&join(folder, other))).min();
        found.unwrap_or_else(|| name.into())
    }

    /// The name that follows `name` in a resolved folder. The empty name comes before all.
    pub fn name_after(&self, folder: &str, name: &str) -> Option<String> {
        let next = |name: &String| {
            let own = self.layer.names(folder).and_then(|names| names.after(name));
            own.into_iter().chain(self.with_listed(folder, |names| names.after(name))).min()
        };
        std::iter::successors(next(&name.into()), next)
            .find(|name| self.is_taken(&join(folder, name)))
    }

    /// Makes the next listing of a folder read it afresh.
    pub fn forget_listing(&mut self, folder: &str) {
        self.listed.get_mut().remove(folder);
    }

    /// The same for all in it too, before another folder takes its name. The two can have been
    /// changed in one tick of the host's clock.
    pub(super) fn forget_listings_from(&mut self, top: &str) {
        let inside = format!("{top}/");
        self.listed.get_mut().retain(|folder, _| folder != top && !folder.starts_with(&inside));
    }

    fn with_listed<T: Default>(&self, folder: &str, look: impl FnOnce(&Names) -> T) -> T {
        let Some(found) = self.below(folder).filter(fs::Metadata::is_dir) else {
            return T::default();
        };
        let (mut listed, changed) = (self.listed.borrow_mut(), found.modified().ok());
        if listed.get(folder).is_none_or(|(then, _)| *then != changed) {
            let mut names = Names::default();
            for entry in fs::read_dir(self.real(folder)).into_iter().flatten().flatten() {
                entry.file_name().to_str().into_iter().for_each(|name| names.insert(name));
            }
            listed.insert(folder.into(), (changed, names));
        }
        look(&listed[folder].1)
    }

    /// After the guest's own change to `path` on the host, which need not cost a new listing.
    pub(super) fn update_listing(&mut self, path: &str) {
        let (folder, name) = split(path);
        let changed = self.below(folder).and_then(|found| found.modified().ok());
        let is_there = fs::symlink_metadata(self.real(path)).is_ok();
        if let Some((then, names)) = self.listed.get_mut().get_mut(folder) {
            *then = changed;
            if is_there { names.insert(name) } else { names.remove(name) }
        }
    }

    /// Up to `most` bytes of a resolved file.
    pub fn read(&self, path: &str, position: u64, most: u64) -> io::Result<Vec<u8>> {
        match (self.kind(path), self.layer.nodes().get(path)) {
            (None, _) => Err(io::ErrorKind::NotFound.into()),
            (Some(Kind::Folder), _) => Err(io::ErrorKind::IsADirectory.into()),
            (_, Some(Node::File(bytes))) => {
                let rest = &bytes[position.min(bytes.len() as u64) as usize..];
                Ok(rest[..most.min(rest.len() as u64) as usize].to_vec())
            }
            _ => {
                let (mut file, mut bytes) = (fs::File::open(self.real(path))?, Vec::new());
                file.seek(SeekFrom::Start(position))?;
                file.take(most).read_to_end(&mut bytes)?;
                Ok(bytes)
            }
        }
    }

    /// The file that a guest's path names, unless it is over `limit` bytes.
    pub fn read_whole(&self, guest_path: &str, limit: u64) -> Option<Vec<u8>> {
        let path = self.resolve(guest_path)?;
        let fits = matches!(self.kind(&path)?, Kind::File { bytes } if bytes <= limit);
        fits.then(|| self.read(&path, 0, limit).ok())?
    }
}
