//! `host:`, a folder of the user's. [`crate::host::Files::resolve`] keeps the guest inside it.
//!
//! Listings are sorted and every file has one date, so a run does not depend on the file system.

use std::io;

use super::Open;
use super::device::{
    self, Device, File, O_APPEND, O_CREAT, O_EXCL, O_TRUNC, O_WRONLY, Operation, Stat,
};
use crate::host::Kind;
use crate::iop::builtin::Module;
use crate::iop::error::{self, Code};
use crate::iop::sys::{OK, Outcome, Sys, done};

/// Midnight on 1 January 2002.
pub const DATE: [u8; 8] = [0, 0, 0, 0, 1, 1, 0xd2, 0x07];

pub static MODULE: Module = Module {
    file: "HOSTFS",
    name: "host_file_system",
    devices: &[Device { name: "host", kind: device::FILE_SYSTEM, run }],
    ..Module::EMPTY
};

impl From<io::Error> for Code {
    fn from(problem: io::Error) -> Self {
        use io::ErrorKind::{
            AlreadyExists, IsADirectory, NotADirectory, NotFound, PermissionDenied, QuotaExceeded,
            ReadOnlyFilesystem, StorageFull,
        };
        match problem.kind() {
            NotFound => error::ENOENT,
            PermissionDenied => error::EACCES,
            AlreadyExists => error::EEXIST,
            IsADirectory => error::EISDIR,
            NotADirectory => error::ENOTDIR,
            StorageFull | QuotaExceeded => error::ENOSPC,
            ReadOnlyFilesystem => error::EROFS,
            _ => error::EIO,
        }
    }
}

fn resolve(sys: &Sys, path: &str) -> Result<String, Code> {
    sys.host.files.resolve(path).ok_or(error::ENOENT)
}

/// Like [`resolve`], but a link at the end stands for itself.
fn resolve_entry(sys: &Sys, path: &str) -> Result<String, Code> {
    sys.host.files.resolve_entry(path).ok_or(error::ENOENT)
}

fn stat(sys: &Sys, resolved: &str) -> Result<Stat, Code> {
    let kind = sys.host.files.kind(resolved).ok_or(error::ENOENT)?;
    let size = if let Kind::File { bytes } = kind { bytes } else { 0 };
    Ok(Stat { folder: kind == Kind::Folder, writable: true, attr: 0, size, time: DATE })
}

fn run(sys: &mut Sys, file: File, operation: Operation) -> Outcome {
    match operation {
        Operation::Open { path, flags } => return open(sys, file, path, flags),
        Operation::OpenFolder { path } => {
            let folder = resolve(sys, &path)?;
            if !stat(sys, &folder)?.folder {
                return Err(error::ENOTDIR);
            }
            sys.host.files.forget_listing(&folder);
            sys.k.io.open.insert(file.key, Open { path, ..Open::default() });
        }
        Operation::GetStat { path, stat: address } => {
            sys.put_stat(address, &stat(sys, &resolve(sys, &path)?)?);
        }
        Operation::Remove { path } => sys.host.files.remove(&resolve_entry(sys, &path)?)?,
        Operation::MakeFolder { path } => sys.host.files.make_folder(&resolve(sys, &path)?)?,
        Operation::RemoveFolder { path } => {
            sys.host.files.remove_folder(&resolve_entry(sys, &path)?)?;
        }
        Operation::Rename { path, to } => {
            sys.host.files.rename(&resolve_entry(sys, &path)?, &resolve_entry(sys, &to)?)?;
        }
        Operation::Close => drop(sys.k.io.open.remove(&file.key)),
        other => {
            let mut open = sys.k.io.open.get(&file.key).cloned();
            let result = use_open(sys, open.as_mut(), &other)?;
            sys.k.io.open.extend(open.map(|open| (file.key, open)));
            return done(result);
        }
    }
    OK
}

fn open(sys: &mut Sys, file: File, path: String, flags: u32) -> Outcome {
    let found = resolve(sys, &path)?;
    let files = &mut sys.host.files;
    let wants = |flag| flags & (flag | O_WRONLY) == flag | O_WRONLY;
    match files.kind(&found) {
        Some(Kind::Folder) => return Err(error::EISDIR),
        Some(_) if wants(O_CREAT | O_EXCL) => return Err(error::EEXIST),
        Some(_) if wants(O_TRUNC) => files.create(&found)?,
        None if wants(O_CREAT) => files.create(&found)?,
        // This fails if the file is missing, or if the user may not read it.
        _ => drop(files.read(&found, 0, 0)?),
    }
    sys.k.io.open.insert(file.key, Open { path, flags, ..Open::default() });
    OK
}

fn use_open(sys: &mut Sys, open: Option<&mut Open>, operation: &Operation) -> Result<u32, Code> {
    let open = open.ok_or(error::EUNSUP)?;
    let path = resolve(sys, &open.path)?;
    let moved = match *operation {
        Operation::Read { buffer, size } => {
            let most = sys.bytes(buffer, size).len() as u64;
            let bytes = sys.host.files.read(&path, open.position, most)?;
            sys.put_bytes(buffer, &bytes);
            bytes.len()
        }
        Operation::Write { buffer, size } if open.flags & O_WRONLY != 0 => {
            if open.flags & O_APPEND != 0 {
                open.position = stat(sys, &path)?.size;
            }
            let bytes = sys.bytes(buffer, size).to_vec();
            sys.host.files.write(&path, open.position, &bytes)?;
            bytes.len()
        }
        Operation::Seek { offset, whence } => {
            open.position = device::seek(open.position, stat(sys, &path)?.size, offset, whence)?;
            return Ok(open.position as u32);
        }
        Operation::ReadFolder { entry } => return Ok(next_entry(sys, open, &path, entry)),
        _ => return Err(error::EUNSUP),
    };
    open.position += moved as u64;
    sys.charge(moved as u64 / 4);
    Ok(moved as u32)
}

/// What the guest could not open is not listed. A listing goes on from the last name that it gave,
/// so removing that file skips no other.
fn next_entry(sys: &mut Sys, open: &mut Open, folder: &str, entry: u32) -> u32 {
    while let Some(name) = sys.host.files.name_after(folder, &open.last) {
        open.last = name;
        if open.position > 0 {
            open.position -= 1;
            continue;
        }
        let found = resolve(sys, &format!("{}/{}", open.path, open.last));
        if let Ok(stat) = found.and_then(|path| stat(sys, &path)) {
            sys.put_entry(entry, open.last.as_bytes(), &stat);
            return 1;
        }
    }
    0
}
