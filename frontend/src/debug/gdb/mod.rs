//! GDB's remote protocol, for either processor.
//!
//! The protocol has a thread of its own. The machine's thread halts where the guest stands, even in
//! the middle of another chip's turn, and answers questions until it is told to go on. So debugging
//! changes no cycle, and nothing is written into the guest's code.

mod ee;
mod iop;
mod monitor;
mod registers;
mod stub;

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result};
use twinstep_hle::debug::{Thread, Watchpoint};

pub use self::ee::EeServer;
pub use self::iop::IopServer;
use crate::interrupt;
use crate::logging::say;

const PATIENCE: Duration = Duration::from_millis(50);

/// Stands for code that no thread owns: the idle loop and interrupt handlers.
const NO_THREAD: u32 = 0x7fff_ffff;

/// A halted processor. Thread ids are never 0.
trait Debuggee {
    /// Each thread's id and what it is doing, with the one on the processor first.
    fn threads(&self) -> Vec<(u32, String)>;
    fn registers(&self, thread: u32) -> Option<Vec<u8>>;
    /// Sets those of the thread on the processor.
    fn set_registers(&mut self, bytes: &[u8]) -> Option<()>;
    fn peek(&self, address: u32, out: &mut [u8]) -> bool;
    fn poke(&mut self, address: u32, bytes: &[u8]) -> bool;
    /// The answer to `monitor COMMAND`.
    fn monitor(&mut self, command: &str) -> String;
}

/// As [`Debuggee::threads`]. `idle` says what the processor does when no thread has it.
fn running_first(mut threads: Vec<Thread>, idle: &str) -> Vec<(u32, String)> {
    threads.sort_by_key(|thread| !thread.is_running);
    let is_idle = threads.first().is_none_or(|thread| !thread.is_running);
    let nobody = is_idle.then(|| (NO_THREAD, idle.into()));
    nobody.into_iter().chain(threads.into_iter().map(|it| (it.id, it.description))).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Why {
    Asked,
    Stepped,
    Breakpoint(u32),
    Watched(Watchpoint),
    /// Going backwards, there is no more of the past.
    StartOfHistory,
    Crashed,
    Exited(u8),
}

/// How to go on.
#[derive(Clone, Default)]
struct Plan {
    /// The thread that is to take one step.
    step: Option<u32>,
    is_backwards: bool,
    breakpoints: BTreeSet<u32>,
    watchpoints: Vec<Watchpoint>,
}

type Question = Box<dyn FnOnce(&mut dyn Debuggee) + Send>;

enum Request {
    Ask(Question),
    Resume(Plan),
}

#[derive(Default)]
struct Signals {
    halt_wanted: AtomicBool,
    connected: AtomicBool,
}

/// The machine's end.
struct Halter {
    signals: Arc<Signals>,
    closing: Arc<AtomicBool>,
    halts: Sender<Why>,
    requests: Receiver<Request>,
}

impl Halter {
    fn listen<const EE: bool>(port: u16, waits: bool, closing: &Arc<AtomicBool>) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen for GDB on port {port}"))?;
        let (name, verb) = (if EE { "EE" } else { "IOP" }, if waits { "waits" } else { "listens" });
        say(format_args!("the {name} {verb} for GDB: target remote {}", listener.local_addr()?));
        let signals = Arc::new(Signals { halt_wanted: waits.into(), ..Signals::default() });
        let ((halts, halted), (asker, requests)) = (mpsc::channel(), mpsc::channel());
        let remote =
            stub::Stub::<EE>::new(Arc::clone(&signals), Arc::clone(closing), halted, asker);
        std::thread::Builder::new().name("gdb".into()).spawn(move || remote.serve(&listener))?;
        Ok(Self { signals, closing: Arc::clone(closing), halts, requests })
    }

    fn is_wanted(&self) -> bool {
        self.signals.halt_wanted.load(Ordering::Relaxed)
    }

    fn is_connected(&self) -> bool {
        self.signals.connected.load(Ordering::Relaxed)
    }

    /// Stands still until the debugger lets go or the run is ended.
    fn halt(&self, why: Why, debuggee: &mut dyn Debuggee) -> Plan {
        _ = self.halts.send(why);
        while !interrupt::requested() && !self.closing.load(Ordering::Relaxed) {
            match self.requests.recv_timeout(PATIENCE) {
                Ok(Request::Ask(question)) => question(debuggee),
                Ok(Request::Resume(plan)) => return plan,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.signals.halt_wanted.store(false, Ordering::Relaxed);
        Plan::default()
    }

    /// Tells a debugger that the run is over, and gives it a moment to hear that.
    fn exit(&self, status: u8) {
        if self.signals.connected.swap(false, Ordering::Relaxed)
            && self.halts.send(Why::Exited(status)).is_ok()
        {
            _ = self.requests.recv_timeout(10 * PATIENCE);
        }
    }
}

impl Drop for Halter {
    fn drop(&mut self) {
        self.exit(0);
    }
}
