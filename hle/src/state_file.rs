//! Looking at a save state's file without loading it.

use std::path::{Path, PathBuf};

use twinstep_machine::Snapshot;

use crate::{Error, Result, Screenshot};

/// A save state that has been read and has the right checksum.
pub struct StateFile {
    path: PathBuf,
    state: Snapshot,
}

impl StateFile {
    /// Reads a save state of this release or an earlier one.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = twinstep_formats::read_limited(path, Snapshot::MOST_FILE_BYTES);
        let state = Snapshot::from_bytes(&bytes.map_err(Error::of)?);
        Ok(Self { path: path.into(), state: state.map_err(|it| Error::about(path.display(), it))? })
    }

    /// A small copy of what was on the screen. States of release 0.1.0 have none.
    pub fn picture(&self) -> Option<Screenshot> {
        let small = self.state.thumbnail()?;
        Some(Screenshot { width: small.width.into(), height: small.height.into(), rgb: small.rgb })
    }

    /// The [`fingerprint`](crate::Program::fingerprint) of the program that it is of, and that
    /// program's path on the console. A state does not say where the program's file is.
    pub fn program(&self) -> Result<(u64, String)> {
        self.state.program().map_err(|cause| Error::about(self.path.display(), cause))
    }
}
