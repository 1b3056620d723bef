//! Paths below `host:`, and the names in one folder.
//!
//! Inside this module a path is plain names joined by `/`, and the root is the empty path.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Component, Path};

use twinstep_support::names::suits_windows;

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() {
        [folder, name].concat()
    } else {
        format!("{folder}/{name}")
    }
}

/// The folder and the last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether joining `name` to a folder of the host's names a file in that folder. On Windows it could
/// also name a drive, a device or a hidden stream of another file.
pub fn is_plain(name: &str) -> bool {
    const LONGEST: usize = 255;
    let is_whole = |first| first == Component::Normal(name.as_ref());
    Path::new(name).components().next().is_some_and(is_whole)
        && name.len() <= LONGEST
        && !name.contains('\0')
        && (!cfg!(windows) || suits_windows(name))
}

/// May hold names that are gone, so a caller checks each that it takes from here.
#[derive(Clone, Debug, Default)]
pub struct Names {
    sorted: BTreeSet<String>,
    /// Each name in lower case, and as it is.
    folded: BTreeSet<(String, String)>,
}

impl Names {
    pub fn insert(&mut self, name: &str) {
        self.sorted.insert(name.into());
        self.folded.insert((name.to_ascii_lowercase(), name.into()));
    }

    pub fn remove(&mut self, name: &str) {
        self.sorted.remove(name);
        self.folded.remove(&(name.to_ascii_lowercase(), name.into()));
    }

    pub fn has(&self, name: &str) -> bool {
        self.sorted.contains(name)
    }

    /// The next name in order. The empty name comes before all.
    pub fn after(&self, name: &str) -> Option<String> {
        self.sorted.range::<str, _>((Bound::Excluded(name), Bound::Unbounded)).next().cloned()
    }

    /// The names that differ from `name` at most in case.
    pub fn like(&self, name: &str) -> Vec<String> {
        let lower = name.to_ascii_lowercase();
        let from_there = self.folded.range((lower.clone(), String::new())..);
        from_there.take_while(|(other, _)| *other == lower).map(|(_, name)| name.clone()).collect()
    }
}
