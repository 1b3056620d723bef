//! Where PINE tools look for an emulator on Windows: the loopback port with the slot's number.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread;

use anyhow::{Context, Result};

use crate::debug::owner::{self, Peer};
use crate::logging::say;

pub struct Socket;

impl Socket {
    /// Runs `serve` on a thread for each tool of this user's that connects.
    pub fn listen(slot: u16, serve: impl Fn(TcpStream) + Clone + Send + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, slot))
            .with_context(|| format!("cannot serve PINE on port {slot}; use --pine-slot"))?;
        say(format_args!("PINE listens at {}", listener.local_addr()?));
        thread::spawn(move || {
            // A client that gives up before it is accepted shows as an error here.
            for stream in listener.incoming().flatten() {
                match owner::identify(&stream) {
                    Peer::Owner => {
                        _ = stream.set_nodelay(true);
                        let serve = serve.clone();
                        _ = thread::Builder::new().name("pine".into()).spawn(move || serve(stream));
                    }
                    Peer::Stranger(who) => {
                        tracing::warn!("a PINE tool of another user ({who}) was refused");
                    }
                    Peer::Unknown => {}
                }
            }
        });
        Ok(Self)
    }
}
