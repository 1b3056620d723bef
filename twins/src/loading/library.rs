//! Loading a built pack.

use std::env::consts::DLL_SUFFIX;
use std::error::Error as _;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use libloading::Library;
use tempfile::TempPath;
use twinstep_pack::__private::{Exported, INTERFACE_VERSION, Origin, Parts};
use twinstep_pack::Pack;

use super::reloading::Builds;
use crate::{Error, Result};

const MOST_BYTES: u64 = 1 << 30;

const COPY_PREFIX: &str = "twinstep-loaded-";
/// Another process may be about to load a copy that is younger than this.
const COPY_GRACE: Duration = Duration::from_mins(1);

#[derive(Debug)]
struct Loaded {
    hash: u64,
    builds: Option<Arc<Builds>>,
}

impl Origin for Loaded {
    fn build(&self) -> u64 {
        self.hash
    }

    fn newer(&self) -> Option<Pack> {
        self.builds.as_ref()?.other_than(self.hash)
    }
}

/// The library is never unloaded: a twin of it may be waiting, and its declarations are borrowed.
pub fn load(path: &Path, builds: Option<Arc<Builds>>) -> Result<Pack> {
    let bytes = twinstep_formats::read_limited(path, MOST_BYTES).map_err(Error::of)?;
    let copy = make_copy(&bytes).map_err(Error::of)?;
    // SAFETY: the user has named the library, and trusts its code as that of any program.
    let library = unsafe { Library::new(copy.as_os_str()) }.map_err(|cause| {
        // On Windows the error itself only names the call that failed.
        let cause = cause.source().unwrap_or(&cause).to_string();
        let cause = cause.replace(&format!("{}: ", copy.display()), "");
        Error::of(format!("it is neither a crate nor a pack built for this system ({cause})"))
    })?;
    let library = Box::leak(Box::new(library));
    let no_pack = |_| Error::of("it exports no pack: its crate needs `twinstep_pack::export!(..)`");
    // SAFETY: this function has this type in every version of the interface.
    let version = unsafe { library.get::<extern "C" fn() -> u32>(b"twinstep_pack_interface") }
        .map_err(no_pack)?();
    if version != INTERFACE_VERSION {
        return Err(Error::of(format!(
            "it was built for version {version} of the pack interface, and this Twinstep has version \
             {INTERFACE_VERSION}: build it again"
        )));
    }
    // SAFETY: the version says that it has this type.
    match unsafe { library.get::<extern "C" fn() -> Exported>(b"twinstep_pack") }
        .map_err(no_pack)?()
    {
        Exported::Panicked(message) => {
            Err(Error::of(format!("it panics while it is loaded: {message}")))
        }
        Exported::Pack { name, hooks, addresses, signatures, only_for } => {
            let (hooks, addresses, signatures) =
                (hooks.to_vec(), addresses.to_vec(), signatures.to_vec());
            let pack = Pack(Parts {
                name: name.get(),
                hooks,
                addresses,
                signatures,
                only_for: only_for.first().copied(),
                ..Parts::default()
            });
            Ok(with_origin(pack, xxhash_rust::xxh3::xxh3_64(&bytes), builds))
        }
    }
}

/// What is loaded is a copy, so that the file can be built again while it is in use. Windows does
/// not delete a library that is loaded, so there each copy stays until a later run clears it.
fn make_copy(bytes: &[u8]) -> io::Result<TempPath> {
    let folder = dirs::cache_dir()
        .map(|cache| cache.join("twinstep"))
        .filter(|it| fs::create_dir_all(it).is_ok())
        .unwrap_or_else(std::env::temp_dir);
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_copy = entry.file_name().as_encoded_bytes().starts_with(COPY_PREFIX.as_bytes());
        if is_copy && age() > Some(COPY_GRACE) {
            _ = fs::remove_file(entry.path());
        }
    }
    let mut copy =
        tempfile::Builder::new().prefix(COPY_PREFIX).suffix(DLL_SUFFIX).tempfile_in(folder)?;
    copy.write_all(bytes)?;
    // Windows loads no file that is still open for writing.
    Ok(copy.into_temp_path())
}

pub fn with_origin(pack: Pack, hash: u64, builds: Option<Arc<Builds>>) -> Pack {
    Pack(Parts { origin: Some(Arc::new(Loaded { hash, builds })), ..pack.0 })
}
