//! `ioman`: file descriptors, and the table of drivers.
//!
//! Both tables are in this module's bss, at the console's offsets, because ps2sdk's iomanX copies
//! them from there when it takes over. A file's record is its flags, unit, device, and a word that
//! belongs to the driver.

use serde::{Deserialize, Serialize};

use super::device::{
    self, Device, EXTENDED, File, O_DIROPEN, O_RDONLY, O_WRONLY, Operation, operation as op,
};
use crate::iop::builtin::{Library, Module, exports};
use crate::iop::error::{self, Code};

use crate::iop::sys::{OK, Outcome, Sys, checked, done};

const DEVICES: u32 = 16;
const FILES: u32 = 32;
const DEVICES_OFFSET: u32 = 0x10;
const FILES_OFFSET: u32 = 0x50;
const FILE_BYTES: u32 = 16;

/// Ordinals, for [`Sys::call_file`].
pub mod call {
    pub const OPEN: u16 = 4;
    pub const CLOSE: u16 = 5;
    pub const READ: u16 = 6;
    pub const WRITE: u16 = 7;
    pub const LSEEK: u16 = 8;
    pub const IOCTL: u16 = 9;
    pub const REMOVE: u16 = 10;
    pub const MKDIR: u16 = 11;
    pub const RMDIR: u16 = 12;
    pub const DOPEN: u16 = 13;
    pub const DCLOSE: u16 = 14;
    pub const DREAD: u16 = 15;
    pub const GETSTAT: u16 = 16;
    pub const CHSTAT: u16 = 17;
    pub const FORMAT: u16 = 18;
    pub const ADD_DRV: u16 = 20;
    pub const DEL_DRV: u16 = 21;
    pub const RENAME: u16 = 25;
    pub const CHDIR: u16 = 26;
    pub const SYNC: u16 = 27;
    pub const MOUNT: u16 = 28;
    pub const UMOUNT: u16 = 29;
    pub const LSEEK64: u16 = 30;
    pub const DEVCTL: u16 = 31;
    pub const SYMLINK: u16 = 32;
    pub const READLINK: u16 = 33;
    pub const IOCTL2: u16 = 34;
}

pub static MODULE: Module = Module {
    file: "IOMAN",
    name: "IO/File_Manager",
    version: 0x102,
    bss: FILES_OFFSET + FILES * FILE_BYTES,
    libraries: &[Library {
        name: "ioman",
        version: 0x104,
        exports: exports![
            4 "open" => by_path::<{ op::OPEN }>,
            5 "close" => close,
            6 "read" => by_descriptor::<{ op::READ }>,
            7 "write" => by_descriptor::<{ op::WRITE }>,
            8 "lseek" => by_descriptor::<{ op::LSEEK }>,
            9 "ioctl" => by_descriptor::<{ op::IOCTL }>,
            10 "remove" => by_path::<{ op::REMOVE }>,
            11 "mkdir" => by_path::<{ op::MKDIR }>,
            12 "rmdir" => by_path::<{ op::RMDIR }>,
            13 "dopen" => by_path::<{ op::DOPEN }>,
            14 "dclose" => close,
            15 "dread" => by_descriptor::<{ op::DREAD }>,
            16 "getstat" => by_path::<{ op::GETSTAT }>,
            17 "chstat" => by_path::<{ op::CHSTAT }>,
            18 "format" => by_path::<{ op::FORMAT }>,
            20 "AddDrv" => add_driver,
            21 "DelDrv" => delete_driver,
            22 "GetDevType" => |sys| done(sys.field(sys.field(open_file(sys, sys.arg(0))?, 2), 1)),
            23 "StdioInit" => |sys| open_terminal(sys),
            25 "rename" => by_path::<{ op::RENAME }>,
            26 "chdir" => by_path::<{ op::CHDIR }>,
            27 "sync" => by_path::<{ op::SYNC }>,
            28 "mount" => by_path::<{ op::MOUNT }>,
            29 "umount" => by_path::<{ op::UMOUNT }>,
            30 "lseek64" => by_descriptor::<{ op::LSEEK64 }>,
            31 "devctl" => by_path::<{ op::DEVCTL }>,
            32 "symlink" => by_path::<{ op::SYMLINK }>,
            33 "readlink" => by_path::<{ op::READLINK }>,
            34 "ioctl2" => by_descriptor::<{ op::IOCTL2 }>,
        ],
    }],
    devices: &[Device { name: "tty", kind: device::CONSOLE, run: terminal }],
    start: |sys| _ = open_terminal(sys),
    ..Module::EMPTY
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The driver has opened this descriptor, or failed to.
    Opened(u32),
    /// The driver is done with this descriptor.
    Release(u32),
    /// The driver has closed this descriptor, which is also the result unless it failed.
    Closed(u32),
    /// The `init` of the driver in this slot has returned.
    Added(u32),
    Deleted(u32),
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        let succeeded = checked(result).is_ok();
        match self {
            Self::Opened(descriptor) if succeeded => done(descriptor),
            Self::Opened(descriptor) | Self::Release(descriptor) | Self::Closed(descriptor) => {
                sys.put_words(record(sys, descriptor), &[0; 4]);
                done(if succeeded && matches!(self, Self::Closed(_)) { descriptor } else { result })
            }
            Self::Added(_) if succeeded => OK,
            Self::Added(slot) | Self::Deleted(slot) => {
                sys.put_field(devices(sys), slot, 0);
                if matches!(self, Self::Added(_)) { Err(error::ERROR) } else { OK }
            }
        }
    }
}

impl Sys<'_> {
    /// Calls a function of `ioman`, or of the module that has replaced it.
    pub fn call_file(&mut self, ordinal: u16, args: &[u32]) -> Outcome {
        // A module that has replaced `ioman` would keep the path to itself.
        if matches!(ordinal, call::OPEN | call::DOPEN | call::GETSTAT | call::MOUNT) {
            self.notice_path(args[0]);
        }
        self.call_export("ioman", ordinal, args)
    }
}

fn bss(sys: &Sys) -> u32 {
    let module = sys.k.modules.builtin(&MODULE);
    module.map_or(0, |own| own.text.wrapping_add(own.sizes[0]).wrapping_add(own.sizes[1]))
}

fn devices(sys: &Sys) -> u32 {
    bss(sys).wrapping_add(DEVICES_OFFSET)
}

fn record(sys: &Sys, descriptor: u32) -> u32 {
    bss(sys).wrapping_add(FILES_OFFSET + descriptor % FILES * FILE_BYTES)
}

fn open_file(sys: &Sys, descriptor: u32) -> Result<u32, Code> {
    let file = record(sys, descriptor);
    if descriptor < FILES && sys.field(file, 2) != 0 { Ok(file) } else { Err(error::EBADF) }
}

/// The slot and the record of the first driver of this name.
fn driver(sys: &Sys, name: &[u8]) -> Option<(u32, u32)> {
    let slots = (0..).zip(sys.words::<{ DEVICES as usize }>(devices(sys)));
    slots
        .filter(|&(_, device)| device != 0)
        .find(|&(_, device)| sys.c_string(sys.word(device)) == name)
}

/// The device and the unit that a path names, and the address of what follows its colon.
fn parse(sys: &Sys, address: u32) -> Result<[u32; 3], Code> {
    let path = sys.c_string(address);
    let (name, unit, rest) = super::split(path).ok_or(error::ENODEV)?;
    let (_, device) = driver(sys, name).ok_or(error::ENODEV)?;
    Ok([device, unit, address.wrapping_add((path.len() - rest.len()) as u32)])
}

/// A driver's function. Older drivers' tables end before `rename`.
fn function(sys: &Sys, device: u32, operation: u32) -> Result<u32, Code> {
    let [_, kind, _, _, table] = sys.words(device);
    let present =
        operation < op::RENAME || kind & 0xf000_0000 == EXTENDED || sys.is_builtin(sys.word(table));
    Some(sys.field(table, operation))
        .filter(|&function| present && function != 0)
        .ok_or(error::EUNSUP)
}

/// The driver gets a file's record, the rest of the path, and the caller's other arguments.
fn by_path<const OPERATION: u32>(sys: &mut Sys) -> Outcome {
    let [path, mut second, rest @ ..] = sys.args::<6>();
    tracing::trace!(target: "iop_file", "operation {OPERATION} on {}", sys.string(path));
    sys.notice_path(path);
    let [device, unit, name] = parse(sys, path)?;
    let function = function(sys, device, OPERATION)?;
    if matches!(OPERATION, op::RENAME | op::SYMLINK) && sys.c_string(second).contains(&b':') {
        let [other_device, other_unit, other_name] = parse(sys, second)?;
        if (other_device, other_unit) != (device, unit) {
            return Err(error::EXDEV);
        }
        second = other_name;
    }
    let descriptor = (0..FILES).find(|&free| open_file(sys, free).is_err()).ok_or(error::EMFILE)?;
    let (flags, step) = match OPERATION {
        op::OPEN => (second, Step::Opened(descriptor)),
        op::DOPEN => (O_DIROPEN, Step::Opened(descriptor)),
        _ => (0, Step::Release(descriptor)),
    };
    let file = record(sys, descriptor);
    sys.put_words(file, &[flags, unit, device, 0]);
    sys.then(step).call(function, &[&[file, name, second], &rest[..]].concat())
}

/// The driver gets the file's record in place of the descriptor, and returns to the caller.
fn by_descriptor<const OPERATION: u32>(sys: &mut Sys) -> Outcome {
    let file = open_file(sys, sys.arg(0))?;
    let [flags, _, device] = sys.words(file);
    match OPERATION {
        op::READ if flags & O_RDONLY == 0 => Err(error::EBADF),
        op::WRITE if flags & O_WRONLY == 0 => Err(error::EBADF),
        op::DREAD if flags & O_DIROPEN == 0 => Err(error::EBADF),
        op::LSEEK if sys.arg(2) > 2 => Err(error::EINVAL),
        _ => sys.call(function(sys, device, OPERATION)?, &[file]),
    }
}

fn close(sys: &mut Sys) -> Outcome {
    let descriptor = sys.arg(0);
    let file = open_file(sys, descriptor)?;
    let [flags, _, device] = sys.words(file);
    let function =
        function(sys, device, if flags & O_DIROPEN == 0 { op::CLOSE } else { op::DCLOSE });
    sys.then(Step::Closed(descriptor)).call(function?, &[file])
}

fn take_slot(sys: &mut Sys, device: u32) -> Result<u32, Code> {
    let slot = (0..DEVICES).find(|&slot| sys.field(devices(sys), slot) == 0).ok_or(error::ERROR)?;
    sys.put_field(devices(sys), slot, device);
    Ok(slot)
}

/// Adds a built-in driver to this module's table, or to that of the module that has replaced it.
pub fn add_builtin(sys: &mut Sys, device: u32) {
    match sys.export_address("ioman", call::ADD_DRV).filter(|&function| !sys.is_builtin(function)) {
        Some(function) => {
            let step = crate::iop::step::Step::Call(sys.callback(function, device));
            sys.spawn("AddDrv", 1, 0x800, step);
        }
        None => _ = take_slot(sys, device),
    }
}

fn add_driver(sys: &mut Sys) -> Outcome {
    let device = sys.arg(0);
    let init = function(sys, device, op::INIT).or(Err(error::ERROR))?;
    let slot = take_slot(sys, device)?;
    sys.then(Step::Added(slot)).call(init, &[device])
}

fn delete_driver(sys: &mut Sys) -> Outcome {
    let (slot, device) = driver(sys, sys.c_string(sys.arg(0))).ok_or(error::ERROR)?;
    let deinit = function(sys, device, op::DEINIT);
    sys.then(Step::Deleted(slot)).call(deinit?, &[device])
}

/// Descriptors 0, 1 and 2 are the terminal.
fn open_terminal(sys: &mut Sys) -> Outcome {
    let (_, device) = driver(sys, b"tty").ok_or(error::ENODEV)?;
    for (descriptor, flags) in (0..).zip([O_RDONLY | O_WRONLY, O_WRONLY, O_WRONLY]) {
        sys.put_words(record(sys, descriptor), &[flags, 0, device, 0]);
    }
    OK
}

#[expect(clippy::needless_pass_by_value, reason = "every device has this signature")]
fn terminal(sys: &mut Sys, _: File, operation: Operation) -> Outcome {
    match operation {
        Operation::Write { buffer, size } => {
            let text = sys.bytes(buffer, size).to_vec();
            sys.host.print(&text);
            done(text.len() as u32)
        }
        Operation::Open { .. } | Operation::Close | Operation::Read { .. } => OK,
        _ => Err(error::EIO),
    }
}
