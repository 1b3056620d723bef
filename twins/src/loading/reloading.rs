//! Building a pack's crate again whenever it changes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, SystemTime};

use twinstep_pack::Pack;
use walkdir::WalkDir;

use super::{cargo, library};
use crate::{Error, Result};

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The last build of a crate that has loaded. Its watcher ends once no pack holds this.
#[derive(Debug, Default)]
pub struct Builds(Mutex<Option<Pack>>);

impl Builds {
    pub fn other_than(self: &Arc<Self>, hash: u64) -> Option<Pack> {
        let last = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()?;
        let newer =
            last.0.origin.as_ref().map(|origin| origin.build()).filter(|&newer| newer != hash)?;
        Some(library::with_origin(last, newer, Some(Arc::clone(self))))
    }
}

pub fn load(manifest: &Path) -> Result<Pack> {
    let (started, builds) = (SystemTime::now(), Arc::<Builds>::default());
    let built = cargo::build(manifest)?;
    let pack = library::load(&built.library, Some(Arc::clone(&builds)))?;
    let (manifest, builds) = (manifest.to_owned(), Arc::downgrade(&builds));
    let watcher = std::thread::Builder::new().name("pack".into());
    watcher.spawn(move || watch(&manifest, built.sources, started, &builds)).map_err(Error::of)?;
    Ok(pack)
}

fn watch(manifest: &Path, mut folders: Vec<PathBuf>, started: SystemTime, builds: &Weak<Builds>) {
    // What was edited during the first build counts as changed.
    let mut known = sources(&folders);
    known.retain(|(_, modified)| *modified < started || *modified > SystemTime::now());
    while let Some(builds) = builds.upgrade() {
        let now = sources(&folders);
        if now != known {
            known = now;
            let name = manifest.parent().unwrap_or(manifest).display();
            let loaded = cargo::build(manifest).and_then(|built| {
                folders = built.sources;
                library::load(&built.library, None)
            });
            match loaded {
                Ok(pack) => {
                    *builds.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(pack);
                    tracing::info!("{name}: built and loaded again");
                }
                Err(cause) => tracing::warn!("{name}: {cause}; the last good build stays"),
            }
        }
        drop(builds);
        std::thread::sleep(LOOK_EVERY);
    }
}

/// Each crate's manifest and build script, and all under its `src`, with the time of its last change.
fn sources(folders: &[PathBuf]) -> Vec<(PathBuf, SystemTime)> {
    let roots = folders
        .iter()
        .flat_map(|folder| ["Cargo.toml", "build.rs", "src"].map(|name| folder.join(name)));
    let entries = roots.flat_map(|root| WalkDir::new(root).sort_by_file_name()).flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files
        .filter_map(|file| {
            Some((file.path().to_owned(), file.path().metadata().ok()?.modified().ok()?))
        })
        .collect()
}
