//! Built-in file devices.
//!
//! Each has a device record and a table of operations in RAM, like a guest's driver, so that a
//! replacement for `ioman` can take them over.

use crate::iop::error::{self, Code};
use crate::iop::memory::bytes_of;
use crate::iop::sys::{OK, Outcome, Sys, V1};

/// Flags of `open`.
pub const O_RDONLY: u32 = 1;
pub const O_WRONLY: u32 = 2;
pub const O_DIROPEN: u32 = 8;
pub const O_APPEND: u32 = 0x100;
pub const O_CREAT: u32 = 0x200;
pub const O_TRUNC: u32 = 0x400;
pub const O_EXCL: u32 = 0x800;

/// Kinds of device.
pub const CONSOLE: u32 = 3;
pub const FILE_SYSTEM: u32 = 0x10;
/// Its table has the operations from `rename` on, and its `stat` is the long one.
pub const EXTENDED: u32 = 0x1000_0000;

/// Indices in a driver's table.
pub mod operation {
    pub const INIT: u32 = 0;
    pub const DEINIT: u32 = 1;
    pub const FORMAT: u32 = 2;
    pub const OPEN: u32 = 3;
    pub const CLOSE: u32 = 4;
    pub const READ: u32 = 5;
    pub const WRITE: u32 = 6;
    pub const LSEEK: u32 = 7;
    pub const IOCTL: u32 = 8;
    pub const REMOVE: u32 = 9;
    pub const MKDIR: u32 = 10;
    pub const RMDIR: u32 = 11;
    pub const DOPEN: u32 = 12;
    pub const DCLOSE: u32 = 13;
    pub const DREAD: u32 = 14;
    pub const GETSTAT: u32 = 15;
    pub const CHSTAT: u32 = 16;
    pub const RENAME: u32 = 17;
    pub const CHDIR: u32 = 18;
    pub const SYNC: u32 = 19;
    pub const MOUNT: u32 = 20;
    pub const UMOUNT: u32 = 21;
    pub const LSEEK64: u32 = 22;
    pub const DEVCTL: u32 = 23;
    pub const SYMLINK: u32 = 24;
    pub const READLINK: u32 = 25;
    pub const IOCTL2: u32 = 26;
    pub const COUNT: u32 = 27;
}

pub struct Device {
    /// Without unit or colon: `cdrom`.
    pub name: &'static str,
    pub kind: u32,
    /// Runs on the caller's thread, so it can delay and wait.
    pub run: fn(&mut Sys, File, Operation) -> Outcome,
}

/// The file that an operation is for.
#[derive(Clone, Copy, Debug)]
pub struct File {
    /// Stays the same from open to close: keep the file's state under it.
    pub key: u32,
    pub unit: u32,
}

/// Paths are what follows the colon. Buffers are addresses in IOP RAM.
#[derive(Clone, Debug)]
pub enum Operation {
    Open {
        path: String,
        flags: u32,
    },
    /// Of a file or a folder.
    Close,
    Read {
        buffer: u32,
        size: u32,
    },
    Write {
        buffer: u32,
        size: u32,
    },
    /// See [`seek`].
    Seek {
        offset: i64,
        whence: u32,
    },

    Remove {
        path: String,
    },
    MakeFolder {
        path: String,
    },
    RemoveFolder {
        path: String,
    },
    OpenFolder {
        path: String,
    },
    /// Gives 1 and an entry ([`Sys::put_entry`]), or 0 at the end.
    ReadFolder {
        entry: u32,
    },
    /// See [`Sys::put_stat`].
    GetStat {
        path: String,
        stat: u32,
    },
    ChangeStat {
        path: String,
        stat: u32,
        mask: u32,
    },
    Rename {
        path: String,
        to: String,
    },
    Format,
    Devctl(Control),
    Ioctl2(Control),
    /// One that no built-in device has: `ioctl`, `chdir`, `sync`, mounts and links.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Control {
    pub command: u32,
    pub input: u32,
    pub input_size: u32,
    pub output: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Stat {
    pub folder: bool,
    pub writable: bool,
    pub attr: u32,
    pub size: u64,
    /// 0, second, minute, hour, day, month, and the year in two bytes.
    pub time: [u8; 8],
}

/// The position that a seek asks for.
pub fn seek(position: u64, size: u64, offset: i64, whence: u32) -> Result<u64, Code> {
    let base = *[0, position, size].get(whence as usize).ok_or(error::EINVAL)?;
    base.checked_add_signed(offset).filter(|&to| to <= u32::MAX.into()).ok_or(error::EINVAL)
}

impl Sys<'_> {
    /// Writes a `stat` in the form of the kernel's release, and gives its size.
    pub fn put_stat(&mut self, address: u32, stat: &Stat) -> u32 {
        let access = if stat.writable { 7 } else { 5 };
        let mode = match (self.k.long_stats(), stat.folder) {
            (false, false) => 0x10 | access,
            (false, true) => 0x20 | access,
            (true, false) if !stat.writable => 0x2000 | 0o444,
            (true, false) => 0x2000 | (access * 0o111),
            (true, true) => 0x1000 | (access * 0o111),
        };
        let mut bytes = bytes_of(&[mode, stat.attr, stat.size as u32]);
        bytes.extend(stat.time.repeat(3));
        bytes.extend(((stat.size >> 32) as u32).to_le_bytes());
        bytes.resize(if self.k.long_stats() { 64 } else { 40 }, 0);
        self.put_bytes(address, &bytes);
        bytes.len() as u32
    }

    /// Writes a folder's entry.
    pub fn put_entry(&mut self, address: u32, name: &[u8], stat: &Stat) {
        let size = self.put_stat(address, stat);
        self.put_c_string(address.wrapping_add(size), &name[..name.len().min(255)]);
    }
}

/// A call has reached one of `device`'s operations.
pub fn operate(sys: &mut Sys, device: &Device, index: u32) -> Outcome {
    let [key, a, b, c, d, e] = sys.args();
    let path = || sys.string(a);
    let control = |[command, input, input_size, output]: [u32; 4]| Control {
        command,
        input,
        input_size,
        output,
    };
    let size = (b as i32).max(0) as u32;
    let operation = match index {
        operation::INIT | operation::DEINIT => return OK,
        operation::FORMAT => Operation::Format,
        operation::OPEN => Operation::Open { path: path(), flags: b },
        operation::CLOSE | operation::DCLOSE => Operation::Close,
        operation::READ => Operation::Read { buffer: a, size },
        operation::WRITE => Operation::Write { buffer: a, size },
        operation::LSEEK => Operation::Seek { offset: (a as i32).into(), whence: b },
        // A 64-bit argument starts in an even register.
        operation::LSEEK64 => {
            Operation::Seek { offset: i64::from(c) << 32 | i64::from(b), whence: d }
        }

        operation::REMOVE => Operation::Remove { path: path() },
        operation::MKDIR => Operation::MakeFolder { path: path() },
        operation::RMDIR => Operation::RemoveFolder { path: path() },
        operation::DOPEN => Operation::OpenFolder { path: path() },
        operation::DREAD => Operation::ReadFolder { entry: a },
        operation::GETSTAT => Operation::GetStat { path: path(), stat: b },
        operation::CHSTAT => Operation::ChangeStat { path: path(), stat: b, mask: c },
        operation::RENAME => Operation::Rename { path: path(), to: sys.string(b) },
        operation::DEVCTL => Operation::Devctl(control([b, c, d, e])),
        operation::IOCTL2 => Operation::Ioctl2(control([a, b, c, d])),
        _ => Operation::Other,
    };
    let outcome = (device.run)(sys, File { key, unit: sys.field(key, 1) }, operation);
    if index == operation::LSEEK64 {
        sys.set_reg(V1, if outcome.is_err() { u32::MAX } else { 0 });
    }
    outcome
}
