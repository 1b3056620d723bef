//! MCMAN and MCSERV: the card's file system as a library, as `mc0:` and `mc1:`, and for libmc.

mod device;
mod driver;
mod library;
mod server;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twinstep_cards::volume::Problem;
use twinstep_iop::IOP_HZ;

use crate::iop::builtin::{Library, Module};
use crate::iop::error::Code;
use crate::iop::sif::server::Server;
use crate::iop::sys::{Outcome, Sys};

pub use server::Step;

type Result<T> = std::result::Result<T, Code>;

const CHANGED: Code = Code(-1);
const NOT_FORMATTED: Code = Code(-2);
const FULL: Code = Code(-3);
const NO_ENTRY: Code = Code(-4);
const DENIED: Code = Code(-5);
const NOT_EMPTY: Code = Code(-6);
const TOO_MANY_FILES: Code = Code(-7);
const DAMAGED: Code = Code(-8);
const NO_CARD: Code = Code(-11);

impl From<Problem> for Code {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::NotFormatted => NOT_FORMATTED,
            Problem::Full => FULL,
            Problem::NoEntry => NO_ENTRY,
            Problem::Damaged => DAMAGED,
        }
    }
}

const MCMAN_X_VERSION: u16 = 0x209;
const MCSERV_X_VERSION: u16 = 0x208;

/// What any call takes, and what each byte adds: about 400 KB/s.
const CALL_CYCLES: u64 = IOP_HZ / 1000;
const BYTE_CYCLES: u64 = 90;

pub const MCMAN: Module = Module {
    file: "MCMAN",
    name: "mcman",
    version: 0x101,
    libraries: &[Library { name: "mcman", version: 0x101, exports: library::EXPORTS }],
    devices: &[device::DEVICE],
    ..Module::EMPTY
};

pub const XMCMAN: Module = Module {
    file: "XMCMAN",
    name: "mcman_cex",
    version: MCMAN_X_VERSION,
    libraries: &[Library { name: "mcman", version: 0x203, exports: library::EXPORTS }],
    ..MCMAN
};

const SERVER: Server = Server {
    id: 0x8000_0400,
    name: "memory card",
    priority: 104,
    // Room after the request for a piece of a write.
    request_bytes: server::REQUEST_BYTES + server::PIECE_BYTES,
    reply_bytes: 0x40,
    stack_bytes: 0x200,
    ..Server::DEFAULT
};

pub const MCSERV: Module = Module {
    file: "MCSERV",
    name: "mcserv",
    version: 0x101,
    servers: &[Server { serve: server::serve::<false>, ..SERVER }],
    ..Module::EMPTY
};

pub const XMCSERV: Module = Module {
    file: "XMCSERV",
    version: MCSERV_X_VERSION,
    servers: &[Server { serve: server::serve::<true>, ..SERVER }],
    ..MCSERV
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    driver: driver::Driver,
    /// The driver's descriptor for each file opened through `mc0:` or `mc1:`.
    descriptors: BTreeMap<u32, u32>,
    /// The server's last result.
    last: u32,
    identity: Option<u32>,
}

/// Gives `result` once a call that moved this many bytes would have ended.
fn finish(sys: &mut Sys, result: Result<u32>, bytes: u32) -> Outcome {
    sys.thread_id()?;
    let give = crate::iop::Step::Give(result.unwrap_or_else(Code::word));
    sys.then(give).delay(CALL_CYCLES + BYTE_CYCLES * u64::from(bytes))
}

/// Like [`finish`], for a result that is a count of bytes.
fn finish_transfer(sys: &mut Sys, result: Result<u32>) -> Outcome {
    finish(sys, result, result.unwrap_or(0))
}

fn path_at(sys: &Sys, address: u32) -> Vec<u8> {
    crate::iop::memory::until_nul(sys.bytes(address, 1023)).to_vec()
}

fn listed_at(sys: &Sys, address: u32) -> driver::Listed {
    bytemuck::pod_read_unaligned(&sys.iop.copy_from_ram(address, size_of::<driver::Listed>()))
}

fn read_to_iop(sys: &mut Sys, descriptor: u32, buffer: u32, size: u32) -> Result<u32> {
    let bytes = sys.k.rom.cards.driver.read(sys.iop, descriptor, size)?;
    sys.put_bytes(buffer, &bytes);
    Ok(bytes.len() as u32)
}

fn write_from_iop(sys: &mut Sys, descriptor: u32, buffer: u32, size: u32) -> Result<u32> {
    let bytes = sys.bytes(buffer, size).to_vec();
    sys.k.rom.cards.driver.write(sys.iop, descriptor, &bytes)
}
