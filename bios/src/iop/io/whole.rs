//! Reading a whole file, for the loaders.

use serde::{Deserialize, Serialize};
use twinstep_formats::limits;

use super::device::O_RDONLY;
use super::ioman::call;
use super::romdrv;
use crate::host::Host;
use crate::iop::arena::Place;
use crate::iop::error;
use crate::iop::step::Step as AnyStep;
use crate::iop::sys::{Outcome, Sys, checked};

/// The buffer is the first of these that there is room for, at the top of RAM like the console's.
const BUFFER_SIZES: [u32; 3] = [0x1_0000, 0x4000, 0x800];

/// A program for the EE, with its symbols and debug information.
const LARGEST: usize = 64 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Opened,
    Read { descriptor: u32, buffer: u32, size: u32 },
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::Opened => {
                let descriptor = checked(result).or(Err(error::NOFILE))?;
                let memory = &mut sys.k.memory;
                let room = |size| Some((memory.allocate(size, Place::High)?, size));
                match BUFFER_SIZES.into_iter().find_map(room) {
                    Some((buffer, size)) => read(sys, descriptor, buffer, size),
                    None => close(sys, descriptor, error::NO_MEMORY.word()),
                }
            }
            Self::Read { descriptor, buffer, size } => {
                let part = sys.bytes(buffer, checked(result).unwrap_or(0).min(size)).to_vec();
                let file = &mut sys.thread()?.file;
                file.extend(part);
                let failed = checked(result).is_err() || file.len() > LARGEST;
                if !failed && result >= size {
                    return read(sys, descriptor, buffer, size);
                }
                sys.k.memory.free(buffer);
                close(sys, descriptor, if failed { error::FILEERR.word() } else { 0 })
            }
        }
    }
}

fn read(sys: &mut Sys, descriptor: u32, buffer: u32, size: u32) -> Outcome {
    sys.then(Step::Read { descriptor, buffer, size })
        .call_file(call::READ, &[descriptor, buffer, size])
}

fn close(sys: &mut Sys, descriptor: u32, result: u32) -> Outcome {
    sys.then(AnyStep::Give(result)).call_file(call::CLOSE, &[descriptor])
}

impl Sys<'_> {
    /// Reads the file whose path is at `path`, through any driver, into the thread's `file`.
    pub fn read_whole_file(&mut self, path: u32) -> Outcome {
        self.thread()?.file.clear();
        self.then(Step::Opened).call_file(call::OPEN, &[path, O_RDONLY, 0])
    }
}

/// Reads a file of a built-in device without running the IOP.
pub fn read_at_once(host: &Host, region: twinstep_iop::Region, path: &str) -> Option<Vec<u8>> {
    let (device, _, rest) = super::split(path.as_bytes())?;
    let rest = str::from_utf8(rest).ok()?;
    match device {
        b"cdrom" => host.disc.as_ref()?.read_file(rest).ok(),
        b"host" => host.files.read_whole(rest, limits::FILE_BYTES),
        b"rom" => romdrv::contents(rest, region).map(Into::into),
        _ => None,
    }
}
