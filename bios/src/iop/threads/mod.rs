//! Threads and what they wait for.
//!
//! There are no queues. A thread takes a ticket whenever it becomes ready or starts to wait, and a
//! queue is the threads in that state, by priority and then ticket. A thread that is preempted keeps
//! its ticket, and so stays at the front as it does on the console.

pub mod clock;
mod flags;
mod mailboxes;
mod pools;
mod semaphores;
mod status;
mod thbase;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::builtin::Module;
use super::error::{self, Code};
use super::hardware::Context;
use super::sif::server::Serving;
use super::sys::{Flow, Frame, OK, Outcome, RA, SP, Sys, V0};
use super::{Step, layout};

/// The console's kernel runs out of memory for its records before this many.
const MOST_OBJECTS: usize = 4096;

/// Assumed cost of saving one thread's registers and loading another's.
const SWITCH_CYCLES: u64 = 160;

/// A thread starts with this much of the top of its stack zeroed, where the console keeps its first
/// registers (ps2sdk's threadman). Its first frame lies there, and games rely on the zeros.
const ZEROED_BYTES: u32 = 0xb8;
/// The part of that above the first `sp`, for the entry function's arguments.
const ARGUMENT_BYTES: u32 = 0x20;
const FRAME_POINTER: usize = 30;

pub static MODULE: Module = Module {
    file: "THREADMAN",
    name: "Multi_Thread_Manager",
    libraries: &[
        thbase::LIBRARY,
        flags::LIBRARY,
        semaphores::LIBRARY,
        mailboxes::LIBRARY,
        pools::FIXED,
        pools::VARIABLE,
    ],
    start: |sys| {
        flags::start(sys);
        clock::start(sys);
    },
    ..Module::EMPTY
};

/// Something inside the kernel that threads can wait for. See [`Sys::wait`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    VblankStart,
    VblankEnd,
    /// The EE's answer to the RPC client at this address.
    RpcReply(u32),
    /// The entry function that this thread runs has returned.
    ModuleEntry(u32),
    FileRequest,
    /// The number is the waiting module's own.
    Drive(u32),
    Pad(u32),
    Card(u32),
    Sound(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wait {
    Sleep,
    Delay,
    Semaphore(u32),
    Flag { id: u32, bits: u32, mode: u32, result: u32 },
    Mailbox { id: u32, result: u32 },
    VariablePool { id: u32, size: u32 },
    FixedPool(u32),
    Signal(Signal),
}

impl Wait {
    /// The id of the object waited for.
    pub fn object(self) -> Option<u32> {
        match self {
            Self::Semaphore(id)
            | Self::Flag { id, .. }
            | Self::Mailbox { id, .. }
            | Self::VariablePool { id, .. }
            | Self::FixedPool(id) => Some(id),
            Self::Sleep | Self::Delay | Self::Signal(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Dormant,
    /// The running thread is ready too.
    Ready,
    Waiting(Wait),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Thread {
    /// Only the kernel's own threads have one.
    pub name: Option<String>,
    pub state: State,
    pub priority: u32,
    pub context: Context,
    pub frames: Vec<Frame>,
    pub entry: u32,
    /// The built-in RPC server that this thread runs.
    pub serving: Option<Serving>,
    /// The last file that [`Sys::read_whole_file`] read on this thread.
    #[serde(with = "serde_bytes")]
    pub file: Vec<u8>,
    ticket: u64,
    attr: u32,
    option: u32,
    gp: u32,
    stack: u32,
    stack_size: u32,
    initial_priority: u32,
    wakeups: u32,
    counts: status::Counts,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Threads {
    pub all: BTreeMap<u32, Thread>,
    /// The thread whose registers are in the CPU, or that an interrupt has stopped.
    pub current: Option<u32>,
    pub clock: clock::Clock,
    /// The event flag that `GetSystemStatusFlag` gives.
    pub system_flag: u32,
    /// Some thread's state or priority has changed since the last choice of a thread.
    changed: bool,
    tickets: u64,
    ids: u32,
    semaphores: BTreeMap<u32, semaphores::Semaphore>,
    flags: BTreeMap<u32, flags::Flag>,
    mailboxes: BTreeMap<u32, mailboxes::Mailbox>,
    fixed_pools: BTreeMap<u32, pools::FixedPool>,
    variable_pools: BTreeMap<u32, pools::VariablePool>,
    counts: status::SystemCounts,
}

/// Adds an object under a new id. Like the console's, ids are large, positive and odd.
fn add<T>(ids: &mut u32, table: &mut BTreeMap<u32, T>, object: T) -> Result<u32, Code> {
    if table.len() >= MOST_OBJECTS {
        return Err(error::NO_MEMORY);
    }
    loop {
        *ids = ids.wrapping_add(1) % 0x3000_0000;
        let id = 0x0020_0001 + 2 * *ids;
        if let std::collections::btree_map::Entry::Vacant(slot) = table.entry(id) {
            slot.insert(object);
            return Ok(id);
        }
    }
}

impl Threads {
    pub fn current_mut(&mut self) -> Option<&mut Thread> {
        self.all.get_mut(&self.current?)
    }

    pub fn current_thread(&self) -> Option<&Thread> {
        self.all.get(&self.current?)
    }

    /// Puts a thread at the back of the queue for `state`.
    fn enqueue(&mut self, id: u32, state: State) {
        if let Some(thread) = self.all.get_mut(&id) {
            if thread.state == State::Waiting(Wait::Delay) {
                self.clock.cancel_wake(id);
            }
            self.tickets += 1;
            thread.ticket = self.tickets;
            thread.state = state;
            self.changed = true;
        }
    }

    /// Ends a thread's wait, with this result.
    fn wake(&mut self, id: u32, result: u32) {
        if let Some(thread) = self.all.get_mut(&id) {
            thread.context.gpr[V0] = result;
            self.enqueue(id, State::Ready);
        }
    }

    /// `WakeupThread`: ends a sleep, or cancels the next one.
    pub fn wake_up(&mut self, id: u32) -> Result<(), Code> {
        let thread = self.all.get_mut(&id).ok_or(error::UNKNOWN_THID)?;
        match thread.state {
            State::Dormant => return Err(error::DORMANT),
            State::Waiting(Wait::Sleep) => self.wake(id, 0),
            _ => thread.wakeups = thread.wakeups.saturating_add(1),
        }
        Ok(())
    }

    /// The threads whose wait passes `test`, first in line first.
    fn queue(&self, by_priority: bool, test: impl Fn(Wait) -> bool) -> Vec<(u32, Wait)> {
        let mut queue: Vec<_> = (self.all.iter())
            .filter_map(|(&id, thread)| match thread.state {
                State::Waiting(wait) if test(wait) => Some((id, wait)),
                _ => None,
            })
            .collect();
        queue.sort_by_key(|(id, _)| {
            let thread = &self.all[id];
            (by_priority.then_some(thread.priority), thread.ticket)
        });
        queue
    }

    /// The threads that wait for an object. Bit 0 of its attributes orders them by priority.
    fn waiters(&self, object: u32, attr: u32) -> Vec<(u32, Wait)> {
        self.queue(attr & 1 != 0, |wait| wait.object() == Some(object))
    }

    fn release_waiters(&mut self, deleted_object: u32, attr: u32) {
        for (id, _) in self.waiters(deleted_object, attr) {
            self.wake(id, error::WAIT_DELETE.word());
        }
    }

    fn first_ready(&self, priority: Option<u32>) -> Option<u32> {
        let ready = self.all.iter().filter(|(_, thread)| {
            thread.state == State::Ready && priority.is_none_or(|only| only == thread.priority)
        });
        ready.min_by_key(|(_, thread)| (thread.priority, thread.ticket)).map(|(&id, _)| id)
    }
}

impl Sys<'_> {
    /// Makes a dormant thread ready, with fresh registers, and `reserved` bytes left above its stack.
    fn launch(&mut self, id: u32, reserved: u32) -> Option<&mut Thread> {
        self.k.threads.enqueue(id, State::Ready);
        let &Thread { stack, stack_size, .. } = self.k.threads.all.get(&id)?;
        let top = stack.wrapping_add(stack_size).wrapping_sub(reserved);
        self.bytes_mut(top.wrapping_sub(ZEROED_BYTES), ZEROED_BYTES).fill(0);
        let sp = top.wrapping_sub(ARGUMENT_BYTES) & !7;
        let thread = self.k.threads.all.get_mut(&id)?;
        thread.context = Context::new(thread.entry, sp, thread.gp);
        thread.context.gpr[FRAME_POINTER] = sp;
        thread.context.gpr[RA] = layout::THREAD_EXIT;
        thread.priority = thread.initial_priority;
        thread.wakeups = 0;
        thread.frames.clear();
        Some(thread)
    }

    /// The calling thread. An interrupt handler has none.
    pub fn thread_id(&self) -> Result<u32, Code> {
        self.k.threads.current.filter(|_| !self.k.interrupts.active).ok_or(error::ILLEGAL_CONTEXT)
    }

    pub fn thread(&mut self) -> Result<&mut Thread, Code> {
        let id = self.thread_id()?;
        self.k.threads.all.get_mut(&id).ok_or(error::ILLEGAL_CONTEXT)
    }

    /// The console's functions whose names start with `i` refuse threads, and the others handlers.
    pub fn require_context(&self, interrupt: bool) -> Result<(), Code> {
        if self.k.interrupts.active == interrupt { Ok(()) } else { Err(error::ILLEGAL_CONTEXT) }
    }

    /// Makes the calling thread wait. What ends the wait supplies the function's result.
    fn block(&mut self, wait: Wait) -> Outcome {
        let id = self.thread_id()?;
        self.jump(self.reg(RA));
        self.k.threads.enqueue(id, State::Waiting(wait));
        Ok(Flow::Left)
    }

    /// Waits for the next [`Self::notify`] of `signal`, and gives its value. Signals are not
    /// remembered: test the condition and wait within one step.
    pub fn wait(&mut self, signal: Signal) -> Outcome {
        self.block(Wait::Signal(signal))
    }

    /// Wakes every thread that waits for `signal`.
    pub fn notify(&mut self, signal: Signal, value: u32) {
        for (id, _) in self.k.threads.queue(false, |wait| wait == Wait::Signal(signal)) {
            self.k.threads.wake(id, value);
        }
    }

    /// `SleepThread`.
    pub fn sleep(&mut self) -> Outcome {
        let thread = self.thread()?;
        if thread.wakeups > 0 {
            thread.wakeups -= 1;
            return OK;
        }
        self.block(Wait::Sleep)
    }

    /// Starts a kernel thread at `step`. It is deleted when its last step gives a value.
    pub fn spawn(&mut self, name: &str, priority: u32, stack: u32, step: impl Into<Step>) -> u32 {
        let thread = Thread {
            name: Some(name.to_owned()),
            attr: thbase::TH_C,
            entry: layout::RESUME,
            stack: self.kernel_memory(stack),
            stack_size: stack,
            initial_priority: priority,
            ..Thread::default()
        };
        let threads = &mut self.k.threads;
        let Ok(id) = add(&mut threads.ids, &mut threads.all, thread) else {
            self.halt("no room is left for a kernel thread");
            return 0;
        };
        if let Some(thread) = self.launch(id, 0) {
            thread.frames.push(Frame::first(step.into(), thread.context.gpr[SP]));
        }
        id
    }

    /// The running thread's entry function has returned.
    pub(super) fn thread_returned(&mut self) -> Outcome {
        let own = self.thread()?.name.is_some();
        thbase::exit(self, own)
    }

    /// Gives the CPU to the first ready thread. `saved` says that no thread's registers are in it.
    pub(super) fn schedule(&mut self, saved: bool) {
        let threads = &mut self.k.threads;
        let changed = std::mem::take(&mut threads.changed);
        let next = if changed { threads.first_ready(None) } else { threads.current };
        if next == threads.current && !saved {
            return;
        }
        if !saved {
            self.save_thread();
        }
        if next != self.k.threads.current {
            self.k.threads.count_switch(self.iop.cycle, saved);
            self.k.threads.current = next;
            self.charge(SWITCH_CYCLES);
        }
        let context = self.k.threads.current_thread().map(|thread| thread.context.clone());
        self.load_context(&context.unwrap_or_else(|| Context::new(0, 0, 0)));
    }

    /// Keeps the CPU's registers for the current thread.
    pub(super) fn save_thread(&mut self) {
        let context = self.context();
        if let Some(thread) = self.k.threads.current_mut() {
            thread.context = context;
        }
    }
}
