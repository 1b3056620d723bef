//! LOADFILE: the EE's way to start IOP modules and to load its own programs.
//!
//! A request is two words, a path of 252 bytes, and 252 bytes of arguments.

use serde::{Deserialize, Serialize};
use twinstep_formats::Elf;

use super::fileio;
use crate::iop::builtin::Module;
use crate::iop::error::{self, Code};
use crate::iop::loader::modload;
use crate::iop::secrman;
use crate::iop::sif::server::{Request, Server};
use crate::iop::sys::{Outcome, Sys, checked};

const PATH: u32 = 8;
const ARGUMENTS: u32 = 260;
/// Past the request, in the same buffer: the entry function's result, and a name for modules that
/// come from memory.
const RESULT: u32 = 0x200;
const BUFFER_NAME: u32 = 0x210;

const LOAD_BUFFER: u32 = 6;

/// The ROM's version lacks [`LOAD_BUFFER`]. ps2sdk adds it: it looks at this offset for a dispatcher
/// that takes six functions, raises the limit, and adds an entry to the jump table.
const DISPATCHER: u32 = 0x4c4;
const JUMP_TABLE: u32 = 0x560;

/// The EE's kernel lies below this, and nothing is loaded over it.
const LOWEST_EE_ADDRESS: u32 = 0x8_0000;

pub static MODULE: Module = Module {
    file: "LOADFILE",
    name: "LoadModuleByEE",
    text: 0x5c0,
    servers: &[Server {
        id: 0x8000_0006,
        name: "LOADFILE",
        serve,
        priority: 88,
        stack_bytes: fileio::STACK_BYTES,
        ..Server::DEFAULT
    }],
    start,
    ..Module::EMPTY
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// `IsIllegalBootDevice` has answered.
    Checked,
    BufferLoaded,
    ProgramRead,
    /// Replies with a module's id and its entry function's result.
    Reply,
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        let Request { function, buffer, .. } = sys.request();
        let at = |offset: u32| buffer.wrapping_add(offset);
        let [first, second] = sys.words(buffer);
        match self {
            Self::Checked if function == 0 && result == 0 => {
                let args = [at(PATH), first, at(ARGUMENTS), at(RESULT)];
                call_modload(sys, modload::LOAD_START_MODULE, &args)
            }
            Self::Checked if function == 0 => sys.reply_words(&[error::ILLEGAL_OBJECT.word()]),
            Self::Checked if result == 0 => sys.then(Self::ProgramRead).read_whole_file(at(PATH)),
            Self::Checked => sys.reply_words(&[0, 0, 0, error::FILEERR.word()]),
            Self::BufferLoaded if checked(result).is_ok() => {
                sys.put_c_string(at(BUFFER_NAME), b"LBbyEE");
                let args = [result, at(BUFFER_NAME), second, at(ARGUMENTS), at(RESULT)];
                call_modload(sys, modload::START_MODULE, &args)
            }
            Self::ProgramRead => match checked(result).and_then(|_| send_program(sys, buffer)) {
                // The second word is meant for `gp`, which the console leaves to the program.
                Ok(entry) => sys.reply_words(&[entry, 0]),
                Err(code) => sys.reply_words(&[0, 0, 0, code.word()]),
            },
            Self::BufferLoaded | Self::Reply => sys.reply_words(&[result, sys.word(at(RESULT))]),
        }
    }
}

fn text(sys: &Sys) -> u32 {
    sys.k.modules.builtin(&MODULE).map_or(0, |own| own.text)
}

/// Lays out the words that ps2sdk's patch looks for. They never run.
fn start(sys: &mut Sys) {
    if sys.k.release.is_some() {
        return;
    }
    let table = text(sys) + JUMP_TABLE;
    let limit_test = [0x27bd_ffe8, 0x2c82_0006, 0x1440_0003, 0xafbf_0010, 0, 0x1021, 0x0004_1080];
    let table_load = [0x3c01_0000 | (table + 0x8000) >> 16, 0, 0x8c22_0000 | table & 0xffff];
    sys.put_words(text(sys) + DISPATCHER, &[&limit_test[..], &table_load].concat());
}

fn call_modload(sys: &mut Sys, ordinal: u16, args: &[u32]) -> Outcome {
    sys.then(Step::Reply).call_export("modload", ordinal, args)
}

fn serve(sys: &mut Sys, request: Request) -> Outcome {
    let at = |offset: u32| request.buffer.wrapping_add(offset);
    let [first, second, third] = sys.words(request.buffer);
    sys.put_word(at(RESULT), 0);
    let patch = sys.field(text(sys).wrapping_add(JUMP_TABLE), LOAD_BUFFER);
    match request.function {
        0 | 1 => sys.then(Step::Checked).call_export(
            "modload",
            modload::IS_ILLEGAL_BOOT_DEVICE,
            &[at(PATH)],
        ),
        2 => {
            match second {
                0 => sys.iop.write8(first, third as u8),
                1 => sys.iop.write16(first, third as u16),
                _ => sys.iop.write32(first, third),
            }
            sys.reply(&[])
        }
        3 => {
            let value = match second {
                0 => sys.iop.read8(first).into(),
                1 => sys.iop.read16(first).into(),
                _ => sys.iop.read32(first),
            };
            sys.reply_words(&[value])
        }
        4 => secrman::encrypted(sys).and(sys.reply_words(&[error::ILLEGAL_OBJECT.word()])),
        5 => secrman::encrypted(sys).and(sys.reply(&[])),
        LOAD_BUFFER if patch != 0 => sys.call(patch, &[request.buffer, request.size]),
        LOAD_BUFFER => sys.then(Step::BufferLoaded).call_export(
            "modload",
            modload::LOAD_MODULE_BUFFER,
            &[first],
        ),
        7 => call_modload(sys, modload::STOP_MODULE, &[first, second, at(ARGUMENTS), at(RESULT)]),
        8 => call_modload(sys, modload::UNLOAD_MODULE, &[first]),
        9 => call_modload(sys, modload::SEARCH_BY_NAME, &[at(PATH)]),
        10 => call_modload(sys, modload::SEARCH_BY_ADDRESS, &[first]),
        // Libraries before 2.1 want their own digits. Later ones take dots for any version.
        fileio::GET_VERSION if sys.k.release < Some(2100) => fileio::version(sys),
        fileio::GET_VERSION => sys.reply(b"...."),
        _ => sys.unknown_call(),
    }
}

/// Sends the program that has been read, or one section of it, and gives its entry point.
/// Only the file's bytes are sent: a program clears its own bss.
fn send_program(sys: &mut Sys, request: u32) -> Result<u32, Code> {
    let [path, section] = [PATH, ARGUMENTS].map(|offset| sys.string(request.wrapping_add(offset)));
    let elf = Elf::parse(&path, std::mem::take(&mut sys.thread()?.file)).map_err(|problem| {
        tracing::warn!("the EE cannot load {problem}");
        error::ILLEGAL_OBJECT
    })?;
    let mut parts: Vec<_> = if section == "all" {
        elf.segments().map(|segment| (segment.vaddr, segment.data)).collect()
    } else {
        let section = elf.section(&section).ok_or(error::ILLEGAL_OBJECT)?;
        vec![(section.address, elf.section_data(section))]
    };
    parts.retain(|(_, data)| !data.is_empty());
    if parts.iter().any(|&(address, _)| address < LOWEST_EE_ADDRESS) {
        tracing::warn!("the EE cannot load {path}: it would overwrite the kernel");
        return Err(error::ILLEGAL_OBJECT);
    }
    for (address, data) in parts.into_iter().take(64) {
        let mut bytes = vec![0; address as usize % 16];
        bytes.extend(data);
        sys.send_to_ee(address & !15, bytes);
    }
    Ok(elf.entry)
}
