//! A log of who writes to chosen variables.
//!
//! The EE's stores are caught by watchpoints. What a twin, a transfer, the kernel or a tool writes
//! trips none, so it is found by comparing the variable with a copy whenever one of them may have run.

use std::fmt;

use serde_json::Value as Json;
use twinstep_ee::{Core, Ee, Exit, Watch, Watchpoint};

use super::dispatch::Dispatcher;
use super::session::Session;
use crate::Result;
use crate::abi::{self, Frame, RA, TRAMPOLINE};
use crate::memory::Span;
use crate::program::bind::Bindings;
use crate::program::image::Image;
use crate::types::path::Path;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LoggedWrite {
    pub frame: u64,
    pub cycle: u64,
    /// The variable, as it was asked for.
    pub path: String,
    /// The first of its bytes that changed, or else that was stored to.
    pub address: u32,
    /// Its values. One of more than 64 bytes has only the word at `address`.
    pub old: Json,
    pub new: Json,
    /// The storing instruction, if the EE's code made the write.
    pub pc: Option<u32>,
    /// That instruction's function, source line and caller; or else what may have written.
    pub writer: String,
}

impl fmt::Display for LoggedWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, cycle, path, address, old, new, writer, .. } = self;
        write!(
            f,
            "frame {frame} cycle {cycle} {path} at {address:#010x}: {old} -> {new} by {writer}"
        )
    }
}

const MOST_SHOWN_BYTES: u32 = 64;

#[derive(Default)]
struct Logged {
    text: String,
    /// `None` if the ELF that now runs has no such variable.
    path: Option<Path>,
    /// Where it was when it was last looked at, and what it held.
    span: Option<Span>,
    bytes: Vec<u8>,
    value: Json,
    /// The pointers on the way to it. A store to one of them moves it.
    pointers: Vec<Span>,
}

/// Who has run since the last look.
#[derive(Clone, Copy)]
pub enum Writer {
    Store { pc: u32, address: u32 },
    Twin { at: u32 },
    Other,
}

#[derive(Default)]
pub struct WriteLog {
    logged: Vec<Logged>,
    writes: Vec<LoggedWrite>,
    debuggers: Vec<Watchpoint>,
}

impl Logged {
    fn keep(&mut self, core: &Core, bindings: &Bindings) {
        self.bytes = self.span.map_or(&[][..], |span| span.bytes(core)).into();
        let is_small = self.span.is_some_and(|span| span.len <= MOST_SHOWN_BYTES);
        let shown = self.path.as_ref().filter(|_| is_small);
        self.value = shown.map(|path| path.read(core, bindings)).unwrap_or_default();
    }
}

impl WriteLog {
    pub fn bind(&mut self, bindings: &Bindings) {
        for logged in &mut self.logged {
            (logged.path, logged.span) = (Path::parse(bindings, &logged.text).ok(), None);
        }
    }

    /// Call when the game has been put back to another moment.
    pub fn forget_values(&mut self) {
        self.logged.iter_mut().for_each(|logged| logged.span = None);
    }

    /// A hit tells of the last watchpoint that it fits, so the debugger's come last.
    fn arm(&self, ee: &mut Ee) {
        let own = self.logged.iter().flat_map(|it| it.pointers.iter().chain(&it.span));
        let own = own.map(|it| Watchpoint { address: it.start, bytes: it.len, kind: Watch::Write });
        ee.set_watchpoints(&own.chain(self.debuggers.iter().copied()).collect::<Vec<_>>());
    }

    #[cold]
    fn look(&mut self, ee: &mut Ee, bindings: &Bindings, frame: u64, writer: Writer) {
        let (core, mut has_moved) = (&ee.core, false);
        let (pc, stored) = match writer {
            Writer::Store { pc, address } => (Some(pc), Span::locate(core, address, 1)),
            _ => (None, None),
        };
        for logged in &mut self.logged {
            let pointers = logged.path.as_ref().map(|path| path.pointers(core)).unwrap_or_default();
            has_moved |= pointers != logged.pointers;
            logged.pointers = pointers;
            let span = logged.path.as_ref().and_then(|path| path.span(core, bindings));
            if std::mem::replace(&mut logged.span, span) != span {
                has_moved = true;
                logged.keep(core, bindings);
            }
            let Some(span) = span else { continue };
            let now = span.bytes(core);
            let differs = |at: &usize| now[*at] != logged.bytes[*at];
            let changed = (now != logged.bytes).then(|| (0..now.len()).find(differs)).flatten();
            let stored = stored.map(|it| it.start.wrapping_sub(span.start) as usize);
            let Some(offset) = changed.or(stored.filter(|&at| at < now.len())) else { continue };
            let word = |bytes: &[u8]| {
                let word =
                    bytes[offset & !3..].iter().take(4).rfold(0, |n, &it| n << 8 | u32::from(it));
                Json::from(format!("{word:#010x}"))
            };
            let (old_word, old_value) = (word(&logged.bytes), logged.value.take());
            logged.keep(core, bindings);
            let (old, new) = if span.len <= MOST_SHOWN_BYTES {
                (old_value, logged.value.clone())
            } else {
                (old_word, word(now))
            };
            self.writes.push(LoggedWrite {
                frame,
                cycle: core.cycle,
                path: logged.text.clone(),
                address: span.start + (offset as u32 & !3),
                old,
                new,
                pc,
                writer: describe(core, bindings.image(), writer),
            });
        }
        if has_moved {
            self.arm(ee);
        }
    }
}

fn describe(core: &Core, image: &Image, writer: Writer) -> String {
    let function = |at| image.containing(at, |overlay| image.is_loaded(core, overlay));
    let place = |at| {
        let overlay =
            function(at).and_then(|it| it.overlay).map(|it| image.overlays()[it].header.id);
        let line = image.debug_info().line_at(at, overlay);
        let line = line.map(|line| format!(" ({}:{})", line.file, line.number));
        image.describe(core, at) + &line.unwrap_or_default()
    };
    match writer {
        Writer::Store { pc, .. } => {
            // Until a function makes a call of its own, ra tells its caller.
            let call = abi::address_in(&core.regs, RA).wrapping_sub(8);
            match function(call).zip(function(pc)) {
                Some((caller, own)) if caller != own => {
                    format!("{} from {}", place(pc), place(call))
                }
                _ => place(pc),
            }
        }
        Writer::Twin { at } => format!("the twin of {}", image.describe(core, at)),
        Writer::Other => "a transfer, the kernel, a patch or a tool".into(),
    }
}

impl Dispatcher {
    /// Logs what has been written since the last look.
    #[inline]
    pub(super) fn look_for_writes(&mut self, ee: &mut Ee, writer: Writer) {
        if let (false, Some(bindings)) = (self.writes.logged.is_empty(), &self.bindings) {
            self.writes.look(ee, bindings, self.frame, writer);
        }
    }

    /// The twin that runs at the trap that has just been reached, if any does.
    #[inline]
    pub(super) fn twin_at_trap(&self, core: &Core) -> Writer {
        let here = Frame::here(&core.regs);
        let waiting = if here.pc == TRAMPOLINE { &self.natives.waiting[..] } else { &[] };
        let resumed = waiting.iter().rfind(|call| call.sp == here.sp);
        Writer::Twin { at: resumed.map_or(here.pc, |call| call.hook.address()) }
    }

    /// Logs a watchpoint's hit. Returns whether a debugger wants to hear of it.
    pub(super) fn take_watchpoint(&mut self, ee: &mut Ee, hit: Exit) -> bool {
        let Exit::Watchpoint { address, write: true, pc } = hit else { return true };
        self.look_for_writes(ee, Writer::Store { pc, address });
        let covers = |it: &Watchpoint| address.wrapping_sub(it.address) < it.bytes;
        self.writes.logged.is_empty()
            || self.writes.debuggers.iter().any(|it| it.kind != Watch::Read && covers(it))
    }
}

impl Session {
    /// Logs each write to the variable that a path leads to. The interpreter runs meanwhile.
    pub fn log_writes(&mut self, text: &str) -> Result<()> {
        let path = Some(Path::parse(self.bindings()?, text)?);
        let logged = Logged { text: text.into(), path, ..Logged::default() };
        self.hooks.writes.logged.push(logged);
        Ok(())
    }

    pub fn take_writes(&mut self) -> Vec<LoggedWrite> {
        std::mem::take(&mut self.hooks.writes.writes)
    }

    /// A debugger's watchpoints go through here, since the log of writes has its own.
    pub fn set_watchpoints(&mut self, watchpoints: &[Watchpoint]) {
        self.hooks.writes.debuggers = watchpoints.into();
        self.hooks.writes.arm(&mut self.machine.ee);
    }
}
