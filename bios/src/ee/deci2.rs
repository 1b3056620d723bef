//! DECI2, the debugger link that retail libraries print through.
//!
//! A send is a conversation: the kernel calls the socket's handler with WRITE until the handler has
//! passed the whole packet to `ExSend`, then with WRITE_DONE, on which it clears its busy flag.

use serde::{Deserialize, Serialize};

use super::EeKernel;
use super::calls::Answer;
use super::guest::{GP, Guest};
use super::interrupts::Callback;

const WRITE: u32 = 3;
const WRITE_DONE: u32 = 4;

const MOST_SOCKETS: usize = 32;

/// A terminal packet: its length, protocol and addresses, a reserved word, then text.
const HEADER_BYTES: usize = 12;
const TERMINAL_PROTOCOLS: std::ops::RangeInclusive<u32> = 0x200..=0x21f;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Sending {
    #[default]
    No,
    /// Until the next poll or interrupt.
    Requested,
    Wanted,
    /// The handler has been asked for more, and has not given any yet.
    Asked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Socket {
    protocol: u32,
    handler: Callback,
    sending: Sending,
    packet: Vec<u8>,
}

impl Socket {
    fn complete(&self) -> bool {
        self.packet
            .first_chunk()
            .is_some_and(|&length| self.packet.len() >= u16::from_le_bytes(length).into())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Deci2 {
    /// By socket number less one.
    sockets: Vec<Option<Socket>>,
}

impl Deci2 {
    fn get(&mut self, socket: u32) -> Option<&mut Socket> {
        self.sockets.get_mut((socket as usize).checked_sub(1)?)?.as_mut()
    }

    pub fn poll(&mut self) {
        for socket in self.sockets.iter_mut().flatten() {
            if socket.sending == Sending::Requested {
                socket.sending = Sending::Wanted;
            }
        }
    }

    pub fn has_callback(&self) -> bool {
        self.sockets.iter().flatten().any(|socket| socket.sending == Sending::Wanted)
    }

    pub fn next_callback(&mut self) -> Option<Callback> {
        let mut sockets = self.sockets.iter_mut().flatten();
        let socket =
            sockets.find(|socket| matches!(socket.sending, Sending::Wanted | Sending::Asked))?;
        let done = socket.sending == Sending::Asked || socket.complete();
        socket.sending = if done { Sending::No } else { Sending::Asked };
        let mut callback = socket.handler;
        callback.arguments[0] = if done { WRITE_DONE } else { WRITE };
        Some(callback)
    }

    fn open(&mut self, protocol: u32, handler: Callback) -> Answer {
        let place =
            (0..MOST_SOCKETS).find(|&at| self.sockets.get(at).is_none_or(Option::is_none))?;
        self.sockets.resize(self.sockets.len().max(place + 1), None);
        self.sockets[place] =
            Some(Socket { protocol, handler, sending: Sending::No, packet: vec![] });
        Some(place as u32 + 1)
    }

    fn send(&mut self, guest: &mut Guest, socket: u32, address: u32, length: u16) -> Answer {
        let socket = self.get(socket).filter(|socket| !socket.complete())?;
        // F1 2002 sends from a null pointer, and waits for the error.
        guest.core.translate(address)?;
        let start = socket.packet.len().max(HEADER_BYTES);
        socket.packet.extend(guest.bytes(address, length.into()));
        if TERMINAL_PROTOCOLS.contains(&socket.protocol) {
            guest.print(socket.packet.get(start..).unwrap_or_default());
        }
        if length != 0 {
            socket.sending = Sending::Wanted;
        }
        Some(length.into())
    }
}

impl EeKernel {
    pub(super) fn deci2_call(
        &mut self,
        guest: &mut Guest,
        function: i32,
        parameters: u32,
    ) -> Answer {
        let [a, b, c] = guest.words(parameters);
        let deci2 = &mut self.deci2;
        match function.unsigned_abs() {
            1 => {
                let handler =
                    Callback { function: c, gp: guest.register(GP), arguments: [0, 0, b] };
                return deci2.open(a & 0xffff, handler);
            }
            2 => {
                deci2.get(a)?;
                deci2.sockets[a as usize - 1] = None;
            }
            3 | 7 => {
                let socket = deci2.get(a).filter(|socket| socket.handler.function != 0)?;
                (socket.sending, socket.packet) = (Sending::Requested, Vec::new());
            }
            4 => deci2.poll(),
            // No host sends anything.
            5 => return Some(0),
            6 => return deci2.send(guest, a, b, c as u16),
            // Locks against other users of the link, of which there are none.
            8 | 9 => {}
            0x10 => {
                let text = guest.string(a);
                guest.print(&text);
            }
            _ => {
                self.unknowns.note(format!("Deci2Call function {function}"));
                return None;
            }
        }
        Some(1)
    }
}
