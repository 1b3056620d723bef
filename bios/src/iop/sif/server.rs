//! Built-in RPC servers.
//!
//! Each is a thread with a server record in RAM, like a guest's. So it can delay, wait and call guest
//! code before it replies, and while it does its client waits and other servers run.

use serde::{Deserialize, Serialize};

use super::rpc::{self, server_field};
use crate::iop::memory::bytes_of;
use crate::iop::sys::{Outcome, Sys, done};

/// Declare one as `Server { id: .., name: .., serve: .., ..Server::DEFAULT }`.
pub struct Server {
    pub id: u32,
    pub name: &'static str,
    /// Ends with [`Sys::reply`], at once or in a later step.
    pub serve: fn(&mut Sys, Request) -> Outcome,
    pub priority: u32,
    /// The largest request and the largest reply, in bytes.
    pub request_bytes: u32,
    pub reply_bytes: u32,
    pub stack_bytes: u32,
}

impl Server {
    pub const DEFAULT: Self = Self {
        id: 0,
        name: "",
        serve: |sys, _| sys.unknown_call(),
        priority: 81,
        request_bytes: 0x480,
        reply_bytes: 0x100,
        stack_bytes: 0x800,
    };
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub function: u32,
    /// Where the arguments are, in IOP RAM, until the reply.
    pub buffer: u32,
    pub size: u32,
    /// How much of the reply the client takes.
    pub reply_size: u32,
}

/// A server thread's record and reply buffer.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Serving {
    record: u32,
    reply: u32,
    reply_bytes: u32,
}

/// Starts a server whose function is the stub at `function`.
pub fn start(sys: &mut Sys, server: &Server, function: u32) {
    let record = sys.kernel_memory(rpc::SERVER_BYTES);
    let queue = sys.kernel_memory(rpc::QUEUE_BYTES);
    let buffer = sys.kernel_memory(server.request_bytes);
    let reply = sys.kernel_memory(server.reply_bytes);
    let id = sys.spawn(server.name, server.priority, server.stack_bytes, rpc::Step::Loop { queue });
    if let Some(thread) = sys.k.threads.all.get_mut(&id) {
        thread.serving = Some(Serving { record, reply, reply_bytes: server.reply_bytes });
    }
    rpc::add_queue(sys, queue, id);
    rpc::add_server(sys, [record, server.id, function, buffer, 0, 0, queue]);
}

/// Ends a server's thread. Its id can then be registered by another module.
pub fn stop(sys: &mut Sys, server: &Server) {
    let found = sys.k.threads.all.iter().find_map(|(&id, thread)| {
        Some((id, thread.serving.filter(|_| thread.name.as_deref() == Some(server.name))?))
    });
    if let Some((id, serving)) = found {
        rpc::drop_queue(sys, sys.field(serving.record, server_field::QUEUE));
        sys.destroy_thread(id);
    }
}

pub fn serve(sys: &mut Sys, server: &Server) -> Outcome {
    let [function, buffer, size] = sys.args();
    (server.serve)(sys, Request { function, buffer, size, ..sys.request() })
}

impl Sys<'_> {
    fn serving(&self) -> Serving {
        self.k.threads.current_thread().and_then(|thread| thread.serving).unwrap_or_default()
    }

    /// The call that this thread's built-in server is working on.
    pub fn request(&self) -> Request {
        let field = |index| self.field(self.serving().record, index);
        Request {
            function: field(server_field::FUNCTION_NUMBER),
            buffer: field(server_field::BUFFER),
            size: field(server_field::SIZE),
            reply_size: field(server_field::REPLY_SIZE),
        }
    }

    /// Ends the call. The client gets `bytes`, then zeros.
    pub fn reply(&mut self, bytes: &[u8]) -> Outcome {
        let Serving { reply, reply_bytes, .. } = self.serving();
        self.bytes_mut(reply, reply_bytes).fill(0);
        self.put_bytes(reply, &bytes[..bytes.len().min(reply_bytes as usize)]);
        done(reply)
    }

    pub fn reply_words(&mut self, words: &[u32]) -> Outcome {
        self.reply(&bytes_of(words))
    }

    /// Notes a function number that this server lacks, and answers it with zeros.
    pub fn unknown_call(&mut self) -> Outcome {
        let name = self.thread()?.name.clone().unwrap_or_default();
        self.note(format!("RPC {name} function {:#x}", self.request().function));
        self.reply(&[])
    }
}
