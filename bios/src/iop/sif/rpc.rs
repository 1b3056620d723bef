//! RPC servers on the IOP, the guest's and the built-in ones alike.
//!
//! A server has a record in RAM, whose address the EE learns by binding, and belongs to a queue that
//! one thread serves. After its header, every RPC packet has the client's record id, the packet's
//! own address on the client, a serial number and the client's address.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use super::command::{Packet, RPC_BIND, RPC_CALL, RPC_END, RPC_READ};
use crate::iop::memory::{bytes_of, offset};
use crate::iop::sys::{OK, Outcome, Sys, done};
use crate::iop::{Want, builtin};

pub const SERVER_BYTES: u32 = 68;
pub const QUEUE_BYTES: u32 = 24;

/// ps2sdk's own file server, whose requests start with the path if they have one.
const FILEXIO: u32 = 0x0b0b_0b00;

/// The EE's library has 32 packets.
const MOST_PENDING: usize = 64;
const MOST_SERVERS: usize = 1024;

/// Words of a server's record.
pub mod server_field {
    pub const ID: u32 = 0;
    pub const FUNCTION: u32 = 1;
    pub const BUFFER: u32 = 2;
    pub const SIZE: u32 = 3;
    pub const CLIENT: u32 = 7;
    pub const PACKET: u32 = 8;
    pub const FUNCTION_NUMBER: u32 = 9;
    pub const REPLY: u32 = 10;
    pub const REPLY_SIZE: u32 = 11;
    /// Whether the client wants a command at the end, or only its packet marked.
    pub const NOTIFY: u32 = 12;
    pub const QUEUE: u32 = 16;
}

/// Words of a queue's record.
mod queue_field {
    pub const THREAD: u32 = 0;
    pub const ACTIVE: u32 = 1;
    pub const FIRST_PENDING: u32 = 3;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// Records and their queues, oldest first.
    servers: Vec<(u32, u32)>,
    /// The calls that wait in each queue.
    queues: BTreeMap<u32, VecDeque<Packet>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Loop {
        queue: u32,
    },
    /// The server's function has returned the address of its reply.
    Served {
        server: u32,
    },
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::Loop { queue } => match next_request(sys, queue) {
                Some(server) => execute(sys.then(self), server),
                None => sys.then(self).sleep(),
            },
            Self::Served { server } => reply(sys, server, result),
        }
    }
}

pub fn add_queue(sys: &mut Sys, queue: u32, thread: u32) {
    sys.put_words(queue, &[thread, 0, 0, 0, 0, 0]);
    if sys.k.sif.servers.queues.len() < MOST_SERVERS {
        sys.k.sif.servers.queues.insert(queue, VecDeque::new());
    }
}

/// Takes `sceSifRegisterRpc`'s arguments.
pub fn add_server(sys: &mut Sys, args: [u32; 7]) {
    let [server, id, function, buffer, cancel, cancel_buffer, queue] = args;
    sys.put_words(server, &[id, function, buffer, 0, cancel, cancel_buffer]);
    sys.put_field(server, server_field::QUEUE, queue);
    let servers = &mut sys.k.sif.servers.servers;
    servers.retain(|&(own, _)| own != server);
    if servers.len() < MOST_SERVERS {
        servers.push((server, queue));
    }
}

pub fn set_queue(sys: &mut Sys) -> Outcome {
    add_queue(sys, sys.arg(0), sys.arg(1));
    OK
}

pub fn register(sys: &mut Sys) -> Outcome {
    add_server(sys, sys.args());
    OK
}

pub fn remove(sys: &mut Sys) -> Outcome {
    let [server, queue] = sys.args();
    let servers = &mut sys.k.sif.servers.servers;
    let index = servers.iter().position(|&own| own == (server, queue));
    done(index.map_or(0, |index| servers.remove(index).0))
}

pub fn remove_queue(sys: &mut Sys) -> Outcome {
    let queue = sys.arg(0);
    done(if drop_queue(sys, queue) { queue } else { 0 })
}

/// Forgets a queue and its servers. Returns whether there was one.
pub fn drop_queue(sys: &mut Sys, queue: u32) -> bool {
    sys.k.sif.servers.servers.retain(|&(_, own)| own != queue);
    sys.k.sif.servers.queues.remove(&queue).is_some()
}

/// A server's id, with its name if it is built in or else with its module's.
fn label(sys: &Sys, server: u32) -> String {
    let [id, function] = sys.words(server);
    let mut own = builtin::modules().flat_map(|(_, module)| module.servers);
    let name = match sys.k.modules.containing(offset(function) as u32) {
        Some((_, module)) => module.label(),
        None => own.find(|own| own.id == id).map_or("?", |own| own.name),
    };
    format!("{id:#x} ({name})")
}

/// What follows the header of the packet that ends `request`.
fn ending(request: &[u32], command: u32, results: [u32; 3]) -> [u32; 12] {
    let [a, b, c] = results;
    [0, request[5], 0, request[7], command, a, b, c, 0, 0, 0, 0]
}

pub fn bind(sys: &mut Sys, packet: &Packet) -> Outcome {
    let id = packet[8];
    let mut servers = sys.k.sif.servers.servers.iter().map(|&(server, _)| server);
    let server = servers.find(|&server| sys.field(server, server_field::ID) == id);
    sys.k.history.record(match server {
        Some(server) => format!("bind {}", label(sys, server)),
        None => format!("bind {id:#x}: no such server"),
    });
    if sys.k.history.is_hopeless(id, server.is_some(), sys.iop.cycle) {
        sys.want(Want::Server(id));
    }
    let results =
        server.map_or([0; 3], |server| [server, sys.field(server, server_field::BUFFER), 0]);
    sys.send_command(RPC_END, 0, &ending(packet, RPC_BIND, results));
    OK
}

/// The EE wants a copy of IOP memory.
pub fn read(sys: &mut Sys, packet: &Packet) -> Outcome {
    let data = [packet[8], packet[9], packet[10]];
    sys.send_command_with(data, RPC_END, 0, &ending(packet, RPC_READ, data));
    OK
}

pub fn enqueue(sys: &mut Sys, packet: &Packet) -> Outcome {
    let [.., number, size, _, _, notify, server, _, _] = *packet;
    let state = &mut sys.k.sif.servers;
    let queue = state.servers.iter().find(|own| own.0 == server).map_or(0, |own| own.1);
    let Some(pending) = state.queues.get_mut(&queue).filter(|calls| calls.len() < MOST_PENDING)
    else {
        sys.note("an RPC call to a server that is not there");
        end_call(sys, packet[5], packet[7], notify != 0, [0; 3]);
        return OK;
    };
    pending.push_back(*packet);
    let first = pending[0][13];
    sys.put_field(queue, queue_field::FIRST_PENDING, first);
    let line = format!("call {} function {number:#x}, {size} bytes", label(sys, server));
    sys.k.history.record(line);
    if sys.field(server, server_field::ID) == FILEXIO {
        sys.notice_path(sys.field(server, server_field::BUFFER));
    }
    if sys.field(queue, queue_field::ACTIVE) == 0 {
        let thread = sys.field(queue, queue_field::THREAD);
        // A queue with no thread is polled.
        _ = sys.k.threads.wake_up(thread);
    }
    OK
}

/// Moves the next call into its server's record, and gives the record.
pub fn next_request(sys: &mut Sys, queue: u32) -> Option<u32> {
    let pending = sys.k.sif.servers.queues.get_mut(&queue)?;
    let call = pending.pop_front();
    let next = pending.front().map_or(0, |packet| packet[13]);
    sys.put_field(queue, queue_field::ACTIVE, call.is_some().into());
    sys.put_field(queue, queue_field::FIRST_PENDING, next);
    let [_, _, _, _, id, packet, _, client, number, size, reply, reply_size, notify, server, _, _] =
        call?;
    sys.put_field(server, server_field::SIZE, size);
    let fields = [client, packet, number, reply, reply_size, notify, id];
    sys.put_words(server.wrapping_add(4 * server_field::CLIENT), &fields);
    Some(server)
}

pub fn execute(sys: &mut Sys, server: u32) -> Outcome {
    use server_field::{BUFFER, FUNCTION, FUNCTION_NUMBER, SIZE};
    let [function, args @ ..] =
        [FUNCTION, FUNCTION_NUMBER, BUFFER, SIZE].map(|f| sys.field(server, f));
    sys.then(Step::Served { server }).call(function, &args)
}

fn reply(sys: &mut Sys, server: u32, data: u32) -> Outcome {
    use server_field::{CLIENT, NOTIFY, PACKET, REPLY, REPLY_SIZE};
    let [packet, client, notify, target, size] =
        [PACKET, CLIENT, NOTIFY, REPLY, REPLY_SIZE].map(|field| sys.field(server, field));
    end_call(sys, packet, client, notify != 0, [data, target, if data == 0 { 0 } else { size }]);
    OK
}

fn end_call(sys: &mut Sys, packet: u32, client: u32, notify: bool, data: [u32; 3]) {
    let words = ending(&[0, 0, 0, 0, 0, packet, 0, client], RPC_CALL, [0; 3]);
    if notify {
        sys.send_command_with(data, RPC_END, 0, &words);
        return;
    }
    // The client polls its own packet, whose record id and serial number become 0.
    sys.send_before_packet(data);
    sys.send_to_ee(packet, bytes_of(&[&[0; 4], &words[..]].concat()));
}
