//! Random access to a user's file.
//!
//! Files are read at a position and never mapped: touching a mapping whose file has shrunk, or
//! whose drive has gone, raises SIGBUS, where a read returns an error.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::Path;

use crate::bytes::Bytes;
use crate::{Error, Result};

pub(crate) struct Source {
    pub name: String,
    pub len: u64,
    store: Store,
}

enum Store {
    File(File),
    Memory(Cow<'static, [u8]>),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let io = |cause| Error::io(&name, cause);
        let no_file = || Error::wrong_kind(&name, "this is a pipe or a device, not a file");
        if twinstep_support::names::is_windows_device(path) {
            return Err(no_file());
        }
        let kind = std::fs::metadata(path).map_err(io)?.file_type();
        if kind.is_dir() {
            return Err(Error::wrong_kind(&name, "this is a folder, not a file"));
        }
        if !kind.is_file() && !is_drive(kind) {
            return Err(no_file());
        }
        let mut file = File::open(path).map_err(io)?;
        // A drive's metadata gives no length.
        let len = file.seek(SeekFrom::End(0)).map_err(io)?;
        Ok(Self { name, len, store: Store::File(file) })
    }

    pub fn memory(name: &str, bytes: Cow<'static, [u8]>) -> Self {
        Self { name: name.into(), len: bytes.len() as u64, store: Store::Memory(bytes) }
    }

    pub fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let end = offset.saturating_add(out.len() as u64);
        let cut = || {
            let cause = format!("the file is cut short: it has {} bytes and needs {end}", self.len);
            Error::damaged(&self.name, cause)
        };
        if end > self.len {
            return Err(cut());
        }
        match &self.store {
            Store::Memory(bytes) => {
                out.copy_from_slice(bytes.span(offset as usize, out.len()).ok_or_else(cut)?);
                Ok(())
            }
            Store::File(file) => read_at(file, offset, out).map_err(|cause| match cause.kind() {
                io::ErrorKind::UnexpectedEof => {
                    Error::damaged(&self.name, "the file has shrunk since it was opened")
                }
                _ => Error::io(&self.name, cause),
            }),
        }
    }

    /// Up to `len` bytes from `offset`; fewer where the file ends first.
    pub fn read_up_to(&self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(offset).min(len as u64) as usize];
        self.read(offset.min(self.len), &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_whole(&self, limit: u64) -> Result<Vec<u8>> {
        Error::check_limit(&self.name, "the size in bytes", self.len, limit)?;
        self.read_up_to(0, self.len as usize)
    }
}

/// Reads a whole file, unless it is over `limit` bytes or is no file at all.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>> {
    Source::open(path)?.read_whole(limit)
}

#[cfg(unix)]
fn is_drive(kind: std::fs::FileType) -> bool {
    std::os::unix::fs::FileTypeExt::is_block_device(&kind)
}

#[cfg(not(unix))]
fn is_drive(_: std::fs::FileType) -> bool {
    false
}

#[cfg(unix)]
fn read_at(file: &File, offset: u64, out: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, out, offset)
}

#[cfg(windows)]
fn read_at(file: &File, mut offset: u64, mut out: &mut [u8]) -> io::Result<()> {
    while !out.is_empty() {
        let len = std::os::windows::fs::FileExt::seek_read(file, out, offset)?;
        if len == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        offset += len as u64;
        out = &mut out[len..];
    }
    Ok(())
}
