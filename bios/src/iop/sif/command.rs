//! `sifcmd`: short packets that run a handler on the other side.
//!
//! A packet is a header of four words (its size and that of any data sent ahead, the data's address,
//! the command, an option) and up to 96 more bytes. The EE writes it to one buffer, whose address is
//! in SMCOM, and the transfer's end interrupts the IOP.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::dma::{self, optional_callback};
use super::{client, rpc};
use crate::iop::builtin::{Library, Module, exports};
use crate::iop::interrupts::dma_line;
use crate::iop::memory::{bytes_of, until_nul};
use crate::iop::sys::{Callback, GP, OK, Outcome, Sys, done};
use crate::iop::{Step as AnyStep, boot};

const CHANGE_ADDRESS: u32 = 0x8000_0000;
const SET_REGISTER: u32 = 0x8000_0001;
const INIT: u32 = 0x8000_0002;
const RESET: u32 = 0x8000_0003;
pub const RPC_END: u32 = 0x8000_0008;
pub const RPC_BIND: u32 = 0x8000_0009;
pub const RPC_CALL: u32 = 0x8000_000a;
pub const RPC_READ: u32 = 0x8000_000c;

const BUFFER_BYTES: u32 = 128;
const PACKET_BYTES: std::ops::RangeInclusive<u32> = 16..=112;
const MOST_HANDLERS: usize = 1024;

/// Bits of the system flag: the EE has started its command library, and its RPC library.
const COMMANDS_READY: u32 = 0x100;
const RPC_READY: u32 = 0x800;

/// The line's request bit for an interrupt at each tag that asks for one.
const AT_TAGS: u32 = 0x200;

/// A packet's words, zero past its end.
pub type Packet = [u32; 16];

pub static MODULE: Module = Module {
    file: "SIFCMD",
    name: "IOP_SIF_rpc_interface",
    libraries: &[Library {
        name: "sifcmd",
        version: 0x101,
        exports: exports![
            4 "sceSifInitCmd" => |sys| wait_for(sys, COMMANDS_READY),
            5 "sceSifExitCmd" => exit,
            6 "sceSifGetSreg" => |sys| done(sys.k.sif.commands.registers[sys.arg(0) as usize % 32]),
            7 "sceSifSetSreg" => |sys| set_register(sys, sys.arg(0), sys.arg(1)),
            8 "sceSifSetCmdBuffer" => set_table,
            // The system's handlers are kept here, so this table stays empty.
            9 "sceSifSetSysCmdBuffer" => |_| OK,
            10 "sceSifAddCmdHandler" => |sys| set_handler(sys, optional_callback(sys, 1)),
            11 "sceSifRemoveCmdHandler" => |sys| set_handler(sys, None),
            12 "sceSifSendCmd" => |sys| send(sys, None),
            13 "isceSifSendCmd" => |sys| send(sys, None),
            14 "sceSifInitRpc" => |sys| wait_for(sys, RPC_READY),
            15 "sceSifBindRpc" => |sys| sys.bind_rpc(sys.args()),
            16 "sceSifCallRpc" => |sys| sys.call_rpc(sys.args()),
            17 "sceSifRegisterRpc" => rpc::register,
            18 "sceSifCheckStatRpc" => client::is_busy,
            19 "sceSifSetRpcQueue" => rpc::set_queue,
            20 "sceSifGetNextRequest" => |sys| done(rpc::next_request(sys, sys.arg(0)).unwrap_or(0)),
            21 "sceSifExecRequest" => |sys| rpc::execute(sys, sys.arg(0)),
            22 "sceSifRpcLoop" => |sys| rpc::Step::Loop { queue: sys.arg(0) }.resume(sys, 0),
            23 "sceSifGetOtherData" => |sys| client::fetch(sys, sys.args()),
            24 "sceSifRemoveRpc" => rpc::remove,
            25 "sceSifRemoveRpcQueue" => rpc::remove_queue,
            26 "sceSifSetSif1CB" => |sys| set_watcher(sys, optional_callback(sys, 0)),
            27 "sceSifClearSif1CB" => |sys| set_watcher(sys, None),
            28 "sceSifSendCmdIntr" => |sys| send(sys, optional_callback(sys, 6)),
            29 "isceSifSendCmdIntr" => |sys| send(sys, optional_callback(sys, 6)),
        ],
    }],
    start: |sys| {
        let buffer = sys.kernel_memory(BUFFER_BYTES);
        sys.k.sif.commands.buffer = buffer;
        sys.iop.sif.smcom = buffer;
        sys.handle_interrupt(dma_line(10) | AT_TAGS, Step::Interrupt);
        client::start(sys);
    },
    ..Module::EMPTY
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    buffer: u32,
    /// Where the EE takes its packets.
    ee_buffer: u32,
    registers: [u32; 32],
    handlers: BTreeMap<u32, Callback>,
    table: Table,
    /// Called at every arrival, before the packet is looked at.
    watcher: Option<Callback>,
}

/// The program's own table of handlers, each a function and its argument, which it may also write.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Table {
    address: u32,
    length: u32,
    gp: u32,
}

impl Table {
    fn entry(self, command: u32) -> Option<u32> {
        let is_inside = self.address != 0 && (0..self.length as i32).contains(&(command as i32));
        is_inside.then(|| self.address.wrapping_add(command.wrapping_mul(8)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Interrupt,
    Dispatch,
}

impl Step {
    pub fn resume(self, sys: &mut Sys, _: u32) -> Outcome {
        match (self, sys.k.sif.commands.watcher) {
            (Self::Interrupt, Some(watcher)) => sys.then(Self::Dispatch).call_back(watcher),
            _ => dispatch(sys.then(AnyStep::Give(1))),
        }
    }
}

fn dispatch(sys: &mut Sys) -> Outcome {
    let buffer = sys.k.sif.commands.buffer;
    let mut bytes = sys.bytes(buffer, BUFFER_BYTES).to_vec();
    bytes.truncate(usize::from(sys.byte(buffer)).next_multiple_of(4));
    sys.put_bytes(buffer, &[0]);
    _ = dma::receive(sys);
    if bytes.is_empty() {
        return OK;
    }
    let packet: Packet =
        std::array::from_fn(|index| crate::iop::memory::word_in(&bytes, 4 * index));
    let [_, _, command, option, first, second, ..] = packet;
    if let Some(handler) = handler_of(sys, command) {
        let copy = sys.push_bytes(&bytes);
        sys.set_reg(GP, handler.gp);
        return sys.call(handler.function, &[copy, handler.argument]);
    }
    match command {
        CHANGE_ADDRESS => {
            // A program that follows another goes on with the link as that one left it.
            sys.k.sif.commands.ee_buffer = first;
            assume_ee_ready(sys);
            OK
        }
        SET_REGISTER => set_register(sys, first, second),
        INIT if option == 0 => {
            sys.k.sif.commands.ee_buffer = first;
            sys.set_flag(sys.k.threads.system_flag, COMMANDS_READY)
        }
        INIT => {
            // The EE waits for its register 0 to say that the IOP's RPC is up.
            sys.send_command(SET_REGISTER, 0, &[0, 1]);
            assume_ee_ready(sys);
            OK
        }
        RESET => {
            let text = bytes.get(24..).unwrap_or_default();
            let text = until_nul(&text[..text.len().min(first as usize)]);
            boot::reboot(sys, &String::from_utf8_lossy(text))
        }
        RPC_END => client::ended(sys, &packet),
        RPC_BIND => rpc::bind(sys, &packet),
        RPC_CALL => rpc::enqueue(sys, &packet),
        RPC_READ => rpc::read(sys, &packet),
        _ => {
            sys.note(format!("SIF command {command:#x}"));
            OK
        }
    }
}

pub fn assume_ee_ready(sys: &mut Sys) {
    _ = sys.set_flag(sys.k.threads.system_flag, COMMANDS_READY | RPC_READY);
}

fn wait_for(sys: &mut Sys, bit: u32) -> Outcome {
    sys.wait_flag([sys.k.threads.system_flag, bit, 0, 0])
}

fn exit(sys: &mut Sys) -> Outcome {
    _ = sys.disable_interrupt(dma_line(10));
    sys.release_interrupt(dma_line(10))
}

fn set_register(sys: &mut Sys, index: u32, value: u32) -> Outcome {
    sys.k.sif.commands.registers[index as usize % 32] = value;
    done(value)
}

fn set_watcher(sys: &mut Sys, watcher: Option<Callback>) -> Outcome {
    sys.k.sif.commands.watcher = watcher;
    OK
}

fn set_table(sys: &mut Sys) -> Outcome {
    let [address, length] = sys.args();
    let table = Table { address, length, gp: sys.reg(GP) };
    done(std::mem::replace(&mut sys.k.sif.commands.table, table).address)
}

fn handler_of(sys: &Sys, command: u32) -> Option<Callback> {
    let State { handlers, table, .. } = &sys.k.sif.commands;
    let added = handlers.get(&command).copied();
    let Some(entry) = table.entry(command) else { return added };
    let [function, argument] = sys.words(entry);
    let gp = added.filter(|added| added.function == function).map_or(table.gp, |added| added.gp);
    (function != 0).then_some(Callback { function, argument, gp })
}

fn set_handler(sys: &mut Sys, handler: Option<Callback>) -> Outcome {
    let command = sys.arg(0);
    if let Some(entry) = sys.k.sif.commands.table.entry(command) {
        let Callback { function, argument, .. } = handler.unwrap_or_default();
        sys.put_words(entry, &[function, argument]);
    }
    let handlers = &mut sys.k.sif.commands.handlers;
    handlers.remove(&command);
    if handlers.len() < MOST_HANDLERS {
        handlers.extend(handler.map(|handler| (command, handler)));
    }
    OK
}

/// The first two words of a header.
fn sizes(packet_size: u32, [_, target, size]: [u32; 3]) -> [u32; 2] {
    if size as i32 > 0 { [packet_size | size << 8, target] } else { [packet_size, 0] }
}

fn send(sys: &mut Sys, callback: Option<Callback>) -> Outcome {
    let [command, packet, packet_size, source, target, size] = sys.args();
    if !PACKET_BYTES.contains(&packet_size) {
        return done(0);
    }
    let [both, address] = sizes(packet_size, [source, target, size]);
    sys.put_words(packet, &[both, address, command]);
    let list = [[source, target, size, 0], [packet, sys.k.sif.commands.ee_buffer, packet_size, 4]];
    done(sys.send_transfers(&list[usize::from(size as i32 <= 0)..], callback))
}

impl Sys<'_> {
    /// Sends the EE a command, with `payload` after its header.
    pub fn send_command(&mut self, command: u32, option: u32, payload: &[u32]) {
        self.send_command_with([0; 3], command, option, payload);
    }

    /// Sends `data` (its address here, its address on the EE, its size) and then a command.
    pub(super) fn send_command_with(
        &mut self,
        data: [u32; 3],
        command: u32,
        option: u32,
        payload: &[u32],
    ) {
        self.send_before_packet(data);
        let header = sizes(16 + 4 * payload.len() as u32, data);
        let packet = bytes_of(&[&header, &[command, option][..], payload].concat());
        self.send(self.k.sif.commands.ee_buffer, &packet, true);
    }
}
