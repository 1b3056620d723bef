//! `modload`: loading, starting, stopping and unloading modules.
//!
//! An entry function runs on a thread of its own at priority 8, while the caller waits.

use serde::{Deserialize, Serialize};

use super::image::{self, Destination};
use super::{Loaded, Status, install, link};
use crate::iop::arena::Place;
use crate::iop::builtin::{self, Library, Module, exports};
use crate::iop::error::{self, Code};
use crate::iop::layout::RAM_SIZE;
use crate::iop::memory::bytes_of;
use crate::iop::sif::server;
use crate::iop::sys::{GP, OK, Outcome, RA, Sys, checked, done};
use crate::iop::threads::Signal;
use crate::iop::{ModuleError, boot, secrman, sysmem};

const PRIORITY: u32 = 8;
const STACK_BYTES: u32 = 0x2000;
const LONGEST_ARGUMENTS: u32 = 0x400;

/// The low bits of what an entry function returns.
const NOT_RESIDENT: u32 = 1;
const REMOVABLE: u32 = 2;

pub const LOAD_START_MODULE: u16 = 7;
pub const START_MODULE: u16 = 8;
pub const LOAD_MODULE_BUFFER: u16 = 10;
pub const IS_ILLEGAL_BOOT_DEVICE: u16 = 15;
pub const STOP_MODULE: u16 = 20;
pub const UNLOAD_MODULE: u16 = 21;
pub const SEARCH_BY_NAME: u16 = 22;
pub const SEARCH_BY_ADDRESS: u16 = 23;

pub static MODULE: Module = Module {
    file: "MODLOAD",
    name: "Moldule_File_loader",
    libraries: &[Library {
        name: "modload",
        version: 0x106,
        exports: exports![
            4 "ReBootStart" => |sys| boot::reboot(sys, &sys.string(sys.arg(0))),
            5 "LoadModuleAddress" => |sys| load_file(sys, sys.args()),
            6 "LoadModule" => |sys| load_file(sys, [sys.arg(0), 0, 0]),
            7 "LoadStartModule" => load_and_start,
            8 "StartModule" => |sys| start_named(sys, sys.arg(0), [1, 2, 3, 4].map(|index| sys.arg(index))),
            9 "LoadModuleBufferAddress" => |sys| load_buffer(sys, sys.args()),
            10 "LoadModuleBuffer" => |sys| load_buffer(sys, [sys.arg(0), 0, 0]),
            11 "LoadStartKelfModule" => |sys| secrman::encrypted(sys).and(Err(error::ILLEGAL_OBJECT)),
            12 "SetSecrmanCallbacks" => |sys| set_callback(sys, 1, sys.arg(2)),
            13 "SetCheckKelfPathCallback" => |sys| set_callback(sys, 0, sys.arg(0)),
            14 "GetLoadfileCallbacks" => get_callbacks,
            15 "IsIllegalBootDevice" => is_illegal_device,
            16 "GetModuleIdList" => |sys| list(sys, None, 0),
            17 "ReferModuleStatus" => refer,
            18 "GetModuleIdListByName" => |sys| list(sys, Some(&sys.string(sys.arg(0))), 1),
            19 "LoadModuleWithOption" => load_with_option,
            20 "StopModule" => |sys| stop(sys, sys.args()),
            21 "UnloadModule" => |sys| unload(sys, sys.arg(0)),
            22 "SearchModuleByName" => search_by_name,
            23 "SearchModuleByAddress" => |sys| done(at_address(sys, sys.arg(0))?),
            26 "SelfStopModule" => |sys| stop(sys, [caller(sys)?, sys.arg(0), sys.arg(1), sys.arg(2)]),
            27 "SelfUnloadModule" => unload_self,
            28 "AllocLoadMemory" => |sys| sys.call_export("sysmem", 4, &[]),
            29 "FreeLoadMemory" => |sys| sys.call_export("sysmem", 5, &[]),
            30 "SetModuleFlags" => |sys| named(sys, sys.arg(0)).and(OK),
        ],
    }],
    ..Module::EMPTY
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The file has been read: its path, and the address and offset to load it at.
    Read([u32; 3]),
    /// `LoadStartModule` has the module's id: its own arguments.
    Loaded([u32; 4]),
    /// The first step of an entry function's thread.
    Enter {
        id: u32,
        args: Vec<u8>,
        stopping: bool,
    },
    Returned {
        id: u32,
        stopping: bool,
    },
    /// The caller wakes, and stores the entry function's result here.
    Ended {
        id: u32,
        result: u32,
    },
}

impl Step {
    pub fn resume(self, sys: &mut Sys, value: u32) -> Outcome {
        match self {
            Self::Read([path, address, offset]) => {
                checked(value)?;
                let (file, bytes) = (sys.string(path), std::mem::take(&mut sys.thread()?.file));
                done(load(sys, &file, &bytes, destination(address, offset)?)?)
            }
            Self::Loaded(args) => start_named(sys, checked(value)?, args),
            Self::Enter { id, args, stopping } => enter(sys, id, &args, stopping),
            Self::Returned { id, stopping } => {
                settle(sys, id, stopping, value);
                sys.notify(Signal::ModuleEntry(sys.thread_id()?), value);
                OK
            }
            Self::Ended { id, result } => {
                sys.put_result(result, value);
                done(id)
            }
        }
    }
}

fn named<'a>(sys: &'a mut Sys, id: u32) -> Result<&'a mut Loaded, Code> {
    sys.k.modules.loaded.get_mut(&id).ok_or(error::UNKNOWN_MODULE)
}

fn at_address(sys: &Sys, address: u32) -> Result<u32, Code> {
    Ok(sys.k.modules.containing(address).ok_or(error::UNKNOWN_MODULE)?.0)
}

fn caller(sys: &Sys) -> Result<u32, Code> {
    at_address(sys, sys.reg(RA))
}

/// Address 0 is anywhere and 1 the top of RAM. With an offset, the memory is the caller's already.
fn destination(address: u32, offset: u32) -> Result<Destination, Code> {
    Ok(match (address, offset) {
        (0, _) => Destination::ANYWHERE,
        (1, _) => Destination::Block(Place::High),
        (_, 0) => Destination::Block(sysmem::place(2, address).ok_or(error::MEMINUSE)?),
        _ => Destination::Text(address.wrapping_add(offset).wrapping_add(super::HEADER_BYTES)),
    })
}

/// [`image::load`], with the console's error codes.
pub fn load(sys: &mut Sys, file: &str, bytes: &[u8], to: Destination) -> Result<u32, Code> {
    image::load(sys, file, bytes, to).map_err(|problem| {
        tracing::warn!("the IOP cannot load {problem}");
        sys.k.history.record(format!("cannot load {problem}"));
        match problem {
            ModuleError::Format(_) => error::ILLEGAL_OBJECT,
            ModuleError::Library { .. } => error::LINKERR,
            ModuleError::Memory { .. } => error::NO_MEMORY,
        }
    })
}

fn load_file(sys: &mut Sys, args: [u32; 3]) -> Outcome {
    sys.require_context(false)?;
    sys.k.history.record(format!("load module {}", sys.string(args[0]).escape_debug()));
    sys.then(Step::Read(args)).read_whole_file(args[0])
}

fn load_and_start(sys: &mut Sys) -> Outcome {
    let args = sys.args();
    load_file(sys.then(Step::Loaded(args)), [args[0], 0, 0])
}

fn load_buffer(sys: &mut Sys, [buffer, address, offset]: [u32; 3]) -> Outcome {
    sys.require_context(false)?;
    let bytes = sys.bytes(buffer, RAM_SIZE).to_vec();
    done(load(sys, &format!("the module at {buffer:#x}"), &bytes, destination(address, offset)?)?)
}

fn load_with_option(sys: &mut Sys) -> Outcome {
    let [path, option] = sys.args();
    let [position, address, offset, functions] =
        if option == 0 { [0; 4] } else { sys.words(option) };
    if functions != 0 {
        sys.note("LoadModuleWithOption with the caller's file functions");
    }
    load_file(
        sys,
        if position & 0xff == 2 { [path, address, offset] } else { [path, position & 1, 0] },
    )
}

fn arguments(sys: &Sys, length: u32, address: u32) -> Vec<u8> {
    let length = if address == 0 { 0 } else { (length as i32).max(0) as u32 };
    sys.bytes(address, length.min(LONGEST_ARGUMENTS)).to_vec()
}

fn start_named(sys: &mut Sys, id: u32, [name, length, args, result]: [u32; 4]) -> Outcome {
    let (name, args) = (sys.string(name), arguments(sys, length, args));
    start(sys, id, name.as_bytes(), &args, result)
}

/// Starts a loaded module and gives its id. `args` are strings that each end in a zero.
pub fn start(sys: &mut Sys, id: u32, name: &[u8], args: &[u8], result: u32) -> Outcome {
    sys.require_context(false)?;
    let module = named(sys, id)?;
    if module.status != Status::Loaded {
        return Err(error::ALREADY_STARTED);
    }
    if module.builtin.is_none() {
        let thread = launch(sys, id, name, args, false);
        return sys.then(Step::Ended { id, result }).wait(Signal::ModuleEntry(thread));
    }
    if module.file == boot::UDNL.file {
        return boot::update(sys, args);
    }
    let stays = install::install(sys, id);
    if !stays {
        super::unload(sys, id);
    }
    sys.put_result(result, if stays { 0 } else { NOT_RESIDENT });
    done(id)
}

/// Starts a thread for a module's entry function, and gives the thread's id.
pub fn launch(sys: &mut Sys, id: u32, name: &[u8], args: &[u8], stopping: bool) -> u32 {
    let mut label = String::new();
    if let Ok(module) = named(sys, id) {
        module.status = if stopping { Status::Stopping } else { Status::Starting };
        label = format!("entry of {}", module.label());
    }
    let mut args = [name, &[0], args].concat();
    args.truncate(2 * LONGEST_ARGUMENTS as usize);
    sys.spawn(&label, PRIORITY, STACK_BYTES, Step::Enter { id, args, stopping })
}

/// Calls `entry(argc, argv, 0, header)`. A negative count asks the module to stop.
fn enter(sys: &mut Sys, id: u32, args: &[u8], stopping: bool) -> Outcome {
    let module = named(sys, id)?;
    let (entry, gp, header) = (module.entry, module.gp, module.header());
    let text = sys.then(Step::Returned { id, stopping }).push_bytes(&[args, &[0]].concat());
    let mut pointers = Vec::new();
    let mut next = text;
    for word in args.split_inclusive(|&byte| byte == 0) {
        pointers.push(next);
        next = next.wrapping_add(word.len() as u32);
    }
    let count = pointers.len() as u32;
    pointers.push(0);
    let argv = sys.push_bytes(&bytes_of(&pointers));
    sys.set_reg(GP, gp);
    sys.call(entry, &[if stopping { count.wrapping_neg() } else { count }, argv, 0, header])
}

/// Keeps or drops a module, as its entry function's result asks.
fn settle(sys: &mut Sys, id: u32, stopping: bool, result: u32) {
    let Ok(module) = named(sys, id) else { return };
    tracing::debug!("IOP module {} returned {}", module.label(), result as i32);
    match (result & 3, stopping) {
        (NOT_RESIDENT, false) => return super::unload(sys, id),
        (NOT_RESIDENT, true) => module.status = Status::Stopped,
        (kind, _) => (module.status, module.removable) = (Status::Resident, kind == REMOVABLE),
    }
    super::publish(sys);
}

fn stop(sys: &mut Sys, [id, length, args, result]: [u32; 4]) -> Outcome {
    sys.require_context(false)?;
    let module = named(sys, id)?;
    match module.status {
        Status::Loaded | Status::Starting => return Err(error::NOT_STARTED),
        Status::Stopping | Status::Stopped => return Err(error::ALREADY_STOPPED),
        Status::Resident if !module.removable => return Err(error::NOT_REMOVABLE),
        Status::Resident => {}
    }
    if let Some(own) = module.builtin.and_then(builtin::by_number) {
        own.servers.iter().for_each(|own| server::stop(sys, own));
        settle(sys, id, true, NOT_RESIDENT);
        sys.put_result(result, NOT_RESIDENT);
        return done(id);
    }
    let thread = launch(sys, id, b"other", &arguments(sys, length, args), true);
    sys.then(Step::Ended { id, result }).wait(Signal::ModuleEntry(thread))
}

fn unload(sys: &mut Sys, id: u32) -> Outcome {
    sys.require_context(false)?;
    let module = named(sys, id)?;
    if !matches!(module.status, Status::Loaded | Status::Stopped) {
        return Err(if module.removable { error::NOT_STOPPED } else { error::NOT_REMOVABLE });
    }
    let (text, size) = (module.text, module.size());
    if link::is_used(sys, text, size) {
        return Err(error::LIBRARY_INUSE);
    }
    super::unload(sys, id);
    done(id)
}

/// There is nothing to return to, so the thread ends.
fn unload_self(sys: &mut Sys) -> Outcome {
    _ = unload(sys, caller(sys)?)?;
    sys.call_export("thbase", 9, &[])
}

fn set_callback(sys: &mut Sys, index: usize, function: u32) -> Outcome {
    sys.k.modules.callbacks[index] = function;
    OK
}

fn get_callbacks(sys: &mut Sys) -> Outcome {
    for (address, function) in sys.args::<2>().into_iter().zip(sys.k.modules.callbacks) {
        sys.put_result(address, function);
    }
    OK
}

/// The EE may not load plain programs from devices that a user can write to.
fn is_illegal_device(sys: &mut Sys) -> Outcome {
    let path = sys.string(sys.arg(0)).trim_start().to_ascii_lowercase();
    let device = path.split(|c: char| c == ':' || c.is_ascii_digit()).next().unwrap_or_default();
    done(["mc", "hd", "net", "dev"].contains(&device).into())
}

fn ids(sys: &Sys, name: Option<&str>) -> Vec<u32> {
    let modules = sys.k.modules.loaded.iter();
    modules.filter(|(_, m)| name.is_none_or(|name| m.name == name)).map(|(&id, _)| id).collect()
}

/// The buffer, its size and the count are the arguments from `first`.
fn list(sys: &mut Sys, name: Option<&str>, first: usize) -> Outcome {
    let [buffer, room, count] = [0, 1, 2].map(|index| sys.arg(first + index));
    done(sys.put_list(&ids(sys, name), buffer, room, count))
}

fn search_by_name(sys: &mut Sys) -> Outcome {
    done(*ids(sys, Some(&sys.string(sys.arg(0)))).last().ok_or(error::UNKNOWN_MODULE)?)
}

fn refer(sys: &mut Sys) -> Outcome {
    let [id, status] = sys.args();
    let id = if id == 0 { caller(sys)? } else { id };
    let m = named(sys, id)?;
    let mut bytes: Vec<_> = m.name.bytes().take(55).collect();
    bytes.resize(56, 0);
    bytes.extend(bytes_of(&[u32::from(m.version) | m.flags() << 16, id, m.entry, m.gp, m.text]));
    bytes.extend(bytes_of(&m.sizes));
    sys.put_bytes(status, &bytes);
    OK
}
