//! What the IOP is doing, in words, for a program that hangs.

use std::collections::{BTreeMap, VecDeque};

use twinstep_iop::{IOP_HZ, Iop};

use super::builtin::Entry;
use super::memory::{offset, word_in};
use super::sif::rpc;
use super::sys::{Frame, RA};
use super::threads::{Signal, State, Thread, Wait};
use super::{IopKernel, Step, layout};

/// The general registers and the pc; `None` for the thread that is on the CPU.
type SavedRegisters = Option<([u32; 32], u32)>;

const REMEMBERED: usize = 16;

/// Programs ask for a server until its module has started. Asking for this long means it never will.
const PATIENCE: u64 = 3 * IOP_HZ;
const LEAST_TRIES: u32 = 20;

/// The latest requests from the EE. They describe the run, and are no part of the guest's state.
#[derive(Default)]
pub struct History {
    /// Each with the number of times that it came in a row.
    recent: VecDeque<(String, u64)>,
    /// By server id: when a bind first failed, and how often since.
    unanswered: BTreeMap<u32, (u64, u32)>,
    /// What the program has looked for in vain, oldest first.
    pub wants: Vec<super::Want>,
}

impl History {
    pub fn record(&mut self, line: String) {
        tracing::trace!(target: "iop_rpc", "{line}");
        match self.recent.back_mut() {
            Some((last, count)) if *last == line => *count += 1,
            _ => self.recent.push_back((line, 1)),
        }
        if self.recent.len() > REMEMBERED {
            self.recent.pop_front();
        }
    }

    /// Counts a bind, and says whether the program is waiting for a server that does not come.
    pub fn is_hopeless(&mut self, server: u32, found: bool, now: u64) -> bool {
        if found || self.unanswered.len() > REMEMBERED {
            self.unanswered.remove(&server);
            return false;
        }
        let (since, tries) = self.unanswered.entry(server).or_insert((now, 0));
        *tries = tries.saturating_add(1);
        *tries >= LEAST_TRIES && now.saturating_sub(*since) >= PATIENCE
    }
}

impl IopKernel {
    /// The last RPC binds and calls, oldest first.
    pub fn recent_rpc(&self) -> Vec<String> {
        let line = |(text, count): &(String, u64)| match count {
            1 => text.clone(),
            _ => format!("{text} ({count} times)"),
        };
        self.history.recent.iter().map(line).collect()
    }

    /// A line for each loaded module: id, name, version and place.
    pub fn describe_modules(&self) -> Vec<String> {
        self.modules.loaded.iter().map(|(id, module)| format!("{id}: {module}")).collect()
    }

    /// A line for each guest thread, and for each kernel thread that is in the middle of something.
    pub fn describe_threads(&self, iop: &Iop) -> Vec<String> {
        let unemployed = |thread: &Thread| {
            let idle = matches!(
                thread.state,
                State::Waiting(Wait::Sleep | Wait::Signal(Signal::FileRequest))
            );
            thread.name.is_some() && idle && thread.frames.len() <= 1
        };
        let threads = self.threads.all.iter().filter(|(_, thread)| !unemployed(thread));
        let mut lines: Vec<_> = threads.map(|(&id, t)| self.describe_thread(iop, id, t)).collect();
        if self.interrupts.active {
            lines.push(format!(
                "an interrupt handler runs at {}",
                self.describe_pc(iop, iop.cpu.pc)
            ));
        }
        lines
    }

    /// Each thread that has started, for a debugger: its id, what it is doing, and its registers.
    pub fn thread_views(&self, iop: &Iop) -> Vec<(u32, String, SavedRegisters)> {
        let started = self.threads.all.iter().filter(|(_, it)| !matches!(it.state, State::Dormant));
        let view = |(&id, thread): (&u32, &Thread)| {
            let running = self.threads.current == Some(id) && !self.interrupts.active;
            let saved = (!running).then_some((thread.context.gpr, thread.context.pc));
            (id, self.describe_thread(iop, id, thread), saved)
        };
        started.map(view).collect()
    }

    fn describe_thread(&self, iop: &Iop, id: u32, thread: &Thread) -> String {
        let running = self.threads.current == Some(id) && !self.interrupts.active;
        let (pc, ra) = if running {
            (iop.cpu.pc, iop.cpu.gpr[RA])
        } else {
            (thread.context.pc, thread.context.gpr[RA])
        };
        let name = thread.name.clone().unwrap_or_else(|| self.place(thread.entry));
        let serves = matches!(
            thread.frames.last(),
            Some(Frame { step: Step::Rpc(rpc::Step::Loop { .. }), .. })
        );
        let doing = match thread.state {
            State::Waiting(Wait::Sleep) if serves => {
                return format!("thread {id:#x} ({name}) waits for an RPC call");
            }
            State::Dormant => return format!("thread {id:#x} ({name}) is dormant"),
            State::Ready if running => "runs".to_owned(),
            State::Ready => "is ready".to_owned(),
            State::Waiting(wait) => self.describe_wait(wait),
        };
        // Inside the kernel, the place of interest is the guest's call.
        let callers = thread.frames.iter().rev().map(|frame| frame.ra);
        let guest =
            [pc, ra].into_iter().chain(callers).find(|&at| self.is_guest_code(offset(at) as u32));
        let place = guest.map_or_else(|| self.describe_pc(iop, pc), |at| self.place(at));
        format!("thread {id:#x} ({name}, priority {}) {doing} at {place}", thread.priority)
    }

    /// A disc's kernel modules lie among the built-in ones.
    fn is_guest_code(&self, address: u32) -> bool {
        let module = self.modules.containing(address);
        address >= layout::KERNEL_END || module.is_some_and(|(_, module)| module.builtin.is_none())
    }

    fn describe_wait(&self, wait: Wait) -> String {
        match wait {
            Wait::Sleep => "sleeps".to_owned(),
            Wait::Delay => "waits for a delay to end".to_owned(),
            Wait::Semaphore(id) => format!("waits for semaphore {id:#x}"),
            Wait::Flag { id, .. } if id == self.threads.system_flag => {
                "waits for the EE to start its RPC library".to_owned()
            }
            Wait::Flag { id, bits, .. } => {
                format!("waits for bits {bits:#x} of event flag {id:#x}")
            }
            Wait::Mailbox { id, .. } => format!("waits for a message in box {id:#x}"),
            Wait::VariablePool { id, size } => format!("waits for {size} bytes of pool {id:#x}"),
            Wait::FixedPool(id) => format!("waits for a block of pool {id:#x}"),
            Wait::Signal(signal) => {
                let what = match signal {
                    Signal::VblankStart => "a vertical blank",
                    Signal::VblankEnd => "the end of a vertical blank",
                    Signal::RpcReply(_) => "the EE to answer an RPC call",
                    Signal::ModuleEntry(_) => "a module's entry function to return",
                    Signal::FileRequest => "a file request",
                    Signal::Drive(_) => "the disc drive",
                    Signal::Pad(_) => "a pad",
                    Signal::Card(_) => "a memory card",
                    Signal::Sound(_) => "the sound processor",
                };
                format!("waits for {what}")
            }
        }
    }

    /// Like [`Self::place`], with the names of built-in functions.
    fn describe_pc(&self, iop: &Iop, pc: u32) -> String {
        let word = word_in(iop.ram(), offset(pc));
        let code = word & 0x03ff_ffff;
        match Entry::decode(code).filter(|_| word == twinstep_iop::host_call(code)) {
            Some((module, Entry::Export { library, ordinal })) => {
                let export = module.libraries.get(library).and_then(|own| own.export(ordinal));
                export.map_or(module.name, |export| export.name).to_owned()
            }
            Some((module, _)) => module.name.to_owned(),
            None => self.place(pc),
        }
    }

    /// An IOP address, as an offset into its module where it has one.
    pub fn place(&self, address: u32) -> String {
        let address = if address & 0x1fff_ffff < 4 * layout::RAM_SIZE {
            offset(address) as u32
        } else {
            address
        };
        match self.modules.containing(address) {
            Some((_, module)) => format!("{}+{:#x}", module.label(), address - module.text),
            None if address < layout::KERNEL_END => format!("{address:#x} in the kernel"),
            None => format!("{address:#x}"),
        }
    }
}
