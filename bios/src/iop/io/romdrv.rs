//! `rom0:`, which holds our own files and a small file for each built-in module.

use std::borrow::Cow;

use twinstep_iop::Region;

use super::Open;
use super::device::{self, Device, File, O_WRONLY, Operation, Stat};
use super::hostfs::DATE;
use crate::iop::builtin::{self, Library, Module, exports};
use crate::iop::error::{self, Code};
use crate::iop::loader::image::BUILTIN_MARK;
use crate::iop::rom;
use crate::iop::sys::{OK, Outcome, Sys, done};

pub static MODULE: Module = Module {
    file: "ROMDRV",
    name: "ROM_file_driver",
    libraries: &[Library {
        name: "romdrv",
        version: 0x201,
        // The other units are further ROM chips, such as the DVD player's, and none is fitted.
        exports: exports![
            4 "romAddDevice" => |sys| Err(if sys.arg(0) == 0 { error::UNIT_USED } else { error::NO_ROMDIR }),
            5 "romDelDevice" => |_| Err(error::UNIT_NOUSE),
        ],
    }],
    devices: &[Device { name: "rom", kind: device::FILE_SYSTEM, run }],
    ..Module::EMPTY
};

pub fn contents(path: &str, region: Region) -> Option<Cow<'static, [u8]>> {
    let name = path.trim_start_matches(['/', '\\']);
    let module =
        || builtin::by_file(name).map(|_| [BUILTIN_MARK, name.as_bytes(), &[0]].concat().into());
    rom::file(name, region).or_else(module)
}

fn find(region: Region, file: File, path: &str) -> Result<Cow<'static, [u8]>, Code> {
    contents(path, region).filter(|_| file.unit == 0).ok_or(error::ENOENT)
}

fn stat(bytes: &[u8]) -> Stat {
    Stat { size: bytes.len() as u64, time: DATE, ..Stat::default() }
}

fn run(sys: &mut Sys, file: File, operation: Operation) -> Outcome {
    let region = sys.iop.drive.locale.region;
    let open = sys.k.io.open.get_mut(&file.key).ok_or(error::EBADF);
    match operation {
        Operation::Open { flags, .. } if flags & O_WRONLY != 0 => return Err(error::EACCES),
        Operation::Open { path, flags } => {
            find(region, file, &path)
                .inspect_err(|_| tracing::debug!("no file rom{}:{path}", file.unit))?;
            sys.k.io.open.insert(file.key, Open { path, flags, ..Open::default() });
        }
        Operation::OpenFolder { .. } if file.unit == 0 => {
            sys.k.io.open.insert(file.key, Open::default());
        }
        Operation::Close => drop(sys.k.io.open.remove(&file.key)),
        Operation::GetStat { path, stat: address } => {
            _ = sys.put_stat(address, &stat(&find(region, file, &path)?));
        }
        Operation::Read { buffer, size } => {
            let open = open?;
            let bytes = find(region, file, &open.path)?;
            let rest = bytes.get(open.position as usize..).unwrap_or_default();
            let part = &rest[..rest.len().min(size as usize)];
            open.position += part.len() as u64;
            sys.put_bytes(buffer, part);
            return done(part.len() as u32);
        }
        Operation::Seek { offset, whence } => {
            let open = open?;
            let size = find(region, file, &open.path)?.len() as u64;
            open.position = device::seek(open.position, size, offset, whence)?.min(size);
            return done(open.position as u32);
        }
        Operation::ReadFolder { entry } => {
            let open = open?;
            let mut names = rom::FILES.iter().copied().chain(builtin::modules().map(|m| m.1.file));
            let Some(name) = names.nth(open.position as usize) else { return done(0) };
            open.position += 1;
            sys.put_entry(entry, name.as_bytes(), &stat(&find(region, file, name)?));
            return done(1);
        }
        _ => return Err(error::EIO),
    }
    OK
}
