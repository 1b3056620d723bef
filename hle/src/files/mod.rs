//! Writing files without destroying any: an [`Output`] is written whole or not at all, and a
//! [`Guard`] finds out beforehand that it can be, and that nothing of value has its name.

mod guard;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use same_file::Handle;
pub(crate) use twinstep_support::files::resolve;
use twinstep_support::files::{clear_abandoned_drafts, copy_atomically, folder_of, links_from};
use twinstep_support::names::is_windows_device;

pub use self::guard::{Guard, Role};
use crate::{Error, Result};

/// The name of a file that is to be written.
///
/// A plain file is replaced whole, unless it is a disc image, a program or a memory card. A device,
/// a pipe or a file that the shell has opened for this process (`/dev/stdout`) is added to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output(PathBuf);

impl Output {
    /// Nothing is checked or created yet.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Whether it is added to, where a plain file would be replaced.
    pub fn is_stream(&self) -> bool {
        is_stream(self)
    }

    /// Makes `bytes` the file's contents.
    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.copy(&mut bytes.as_ref())
    }

    /// Opens the file for writing bit by bit, as a log is.
    pub fn create(&self) -> Result<File> {
        guard::check_replaceable(self)?;
        open_stream(self).unwrap_or_else(|| File::create(self)).map_err(|cause| self.error(cause))
    }

    /// A file with no name, for contents that are too large for memory. [`Self::write_from`] takes it.
    pub fn scratch(&self) -> Result<File> {
        let folder =
            if is_stream(self) { std::env::temp_dir() } else { folder_of(&resolve(self)).into() };
        tempfile::tempfile_in(folder).map_err(|cause| self.error(cause))
    }

    /// Makes all of `scratch` the file's contents.
    pub fn write_from(&self, mut scratch: File) -> Result<()> {
        scratch.rewind().map_err(|cause| self.error(cause))?;
        self.copy(&mut scratch)
    }

    fn copy(&self, contents: &mut impl Read) -> Result<()> {
        guard::check_replaceable(self)?;
        let written = if let Some(stream) = open_stream(self) {
            stream.and_then(|mut stream| io::copy(contents, &mut stream)).map(drop)
        } else {
            clear_abandoned_drafts(folder_of(&resolve(self)));
            copy_atomically(self, contents)
        };
        written.map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: io::Error) -> Error {
        Error::about(self.display(), cause)
    }
}

impl From<OsString> for Output {
    fn from(path: OsString) -> Self {
        Self::new(path)
    }
}

impl Deref for Output {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for Output {
    fn as_ref(&self) -> &Path {
        self
    }
}

/// Whether `path` is added to, where a plain file would be replaced.
pub(crate) fn is_stream(path: &Path) -> bool {
    if is_windows_device(path) {
        return true;
    }
    let Ok(found) = fs::metadata(path) else { return false };
    !found.is_dir() && (!found.is_file() || is_descriptor(path) || standard_stream(path).is_some())
}

fn open_stream(path: &Path) -> Option<io::Result<File>> {
    if is_windows_device(path) {
        return Some(File::options().write(true).open(path));
    }
    // The shell's own descriptor keeps what is printed and what is written in order.
    let open = || match standard_stream(path) {
        Some(stream) => stream.as_file().try_clone(),
        None => File::options().append(true).open(path),
    };
    is_stream(path).then(open)
}

/// Whether `path` names one of this process's open files, as `/dev/fd/3` does.
fn is_descriptor(path: &Path) -> bool {
    let Ok(descriptors) = fs::canonicalize("/dev/fd") else { return false };
    links_from(path).any(|step| resolve(folder_of(&step)) == descriptors)
}

/// Standard output or standard error, if it goes to the plain file at `path`.
fn standard_stream(path: &Path) -> Option<Handle> {
    let file = path.is_file().then(|| Handle::from_path(path).ok())??;
    [Handle::stdout(), Handle::stderr()].into_iter().flatten().find(|stream| *stream == file)
}
