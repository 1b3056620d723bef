//! Threads: strict priorities, first come first served within one, and no time slices.
//!
//! Results and state changes are those of ps2autotests' kernel/ee/thread.

mod injected;
mod views;

use serde::{Deserialize, Serialize};
use twinstep_ee::Registers;

pub use self::injected::{INJECTED_EXIT, INJECTED_STACK};
pub use self::views::ThreadView;
use super::calls::{Answer, SWITCH_CYCLES};
use super::context::{self, Context, RESERVED_BYTES, TOP_GAP};
use super::guest::{A0, FP, GP, Guest, RA, SP, THREAD_STATUS, V0, extend};
use super::{EeKernel, layout};

const MOST_THREADS: usize = 256;
const PRIORITIES: u32 = 128;
pub(super) const MAIN: u16 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Wait {
    #[default]
    Nothing,
    Wakeup,
    Semaphore(u32),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    entry: u32,
    pub stack: u32,
    pub stack_bytes: u32,
    pub gp: u32,
    initial_priority: u32,
    priority: u32,
    attributes: u32,
    option: u32,
    heap_end: u32,
    started: bool,
    suspended: bool,
    pub wait: Wait,
    wakeups: u32,
    /// The registers of a started thread that is not the current one.
    context: Option<Context>,
    /// Where its stack has them too. That copy counts, since the program may change it.
    frame: Option<u32>,
    /// The call that it waits in returns -1.
    wait_failed: bool,
}

impl Thread {
    /// The registers that it starts with, but for its argument.
    fn first_registers(&self) -> [(usize, u32); 4] {
        let sp = self.stack.wrapping_add(self.stack_bytes).wrapping_sub(TOP_GAP);
        [(GP, self.gp), (SP, sp), (FP, sp), (RA, layout::THREAD_RETURN)]
    }

    /// Puts those registers at the top of a dormant thread's stack.
    fn prepare_frame(&mut self, guest: &mut Guest) {
        let frame = self.stack.wrapping_add(self.stack_bytes).wrapping_sub(RESERVED_BYTES) & !15;
        for (register, value) in self.first_registers() {
            guest.set_bytes(context::slot(frame, register), &extend(value).to_le_bytes());
        }
        self.frame = Some(frame);
    }

    fn runnable(&self) -> bool {
        self.started && !self.suspended && self.wait == Wait::Nothing
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Threads {
    /// By id. Id 0 is the idle thread, which has no entry.
    slots: Vec<Option<Thread>>,
    /// Runnable threads, the current one included, best first.
    ready: Vec<u16>,
    pub current: u16,
    /// A call has changed who should run.
    pub reschedule: bool,
    /// Ids are given out in turn, so a deleted thread's is not used again soon.
    latest_id: u16,
}

impl Threads {
    /// One thread, running, as a new program finds it.
    pub fn with_main(entry: u32, gp: u32) -> Self {
        let main = Thread { entry, gp, started: true, ..Thread::default() };
        Self {
            slots: vec![None, Some(main)],
            ready: vec![MAIN],
            current: MAIN,
            reschedule: false,
            latest_id: MAIN,
        }
    }

    pub fn get(&mut self, id: u32) -> Option<&mut Thread> {
        self.slots.get_mut(id as usize)?.as_mut()
    }

    /// Where a call allows it, id 0 is the caller.
    fn or_current(&self, id: u32) -> u32 {
        if id == 0 { self.current.into() } else { id }
    }

    fn other(&mut self, id: u32) -> Option<&mut Thread> {
        if id == u32::from(self.current) { None } else { self.get(id) }
    }

    /// Puts a thread last among its equals if it can run, and takes it off the queue if not.
    fn requeue(&mut self, id: u32) {
        self.ready.retain(|&ready| u32::from(ready) != id);
        let priority_of = |id: usize| self.slots.get(id)?.as_ref().map(|thread| thread.priority);
        if self.slots.get(id as usize).and_then(Option::as_ref).is_some_and(Thread::runnable) {
            let priority = priority_of(id as usize);
            let place = self.ready.partition_point(|&other| priority_of(other.into()) <= priority);
            let is_injected = self.slots[id as usize].as_ref().is_some_and(Thread::is_injected);
            let goes_first = is_injected && priority == Some(0);
            self.ready.insert(if goes_first { 0 } else { place }, id as u16);
        }
    }

    fn changed(&mut self, id: u32) -> u32 {
        self.requeue(id);
        self.reschedule = true;
        id
    }

    pub fn create(&mut self, guest: &mut Guest, parameters: u32) -> Answer {
        let [_, entry, stack, stack_bytes, gp, priority, _, attributes, option] =
            guest.words(parameters);
        let next = usize::from(self.latest_id) + 1;
        let id = (next..MOST_THREADS)
            .chain(1..MOST_THREADS)
            .find(|&id| self.slots.get(id).is_none_or(Option::is_none))?;
        if priority >= PRIORITIES {
            return None;
        }
        let heap_end = self.end_of_heap().unwrap_or(0);
        self.slots.resize(self.slots.len().max(id + 1), None);
        self.latest_id = id as u16;
        let thread = self.slots[id].insert(Thread {
            entry,
            stack,
            stack_bytes,
            gp,
            initial_priority: priority,
            priority,
            attributes,
            option,
            heap_end,
            ..Thread::default()
        });
        thread.prepare_frame(guest);
        Some(id as u32)
    }

    pub fn delete(&mut self, id: u32) -> Answer {
        self.other(id).filter(|thread| !thread.started)?;
        self.slots[id as usize] = None;
        Some(id)
    }

    pub fn start(&mut self, guest: &mut Guest, id: u32, argument: u32) -> Answer {
        let thread = self.other(id).filter(|thread| !thread.started)?;
        let mut regs = Registers { pc: thread.entry, ..Registers::default() };
        for (index, value) in thread.first_registers().into_iter().chain([(A0, argument)]) {
            regs.gpr[index] = extend(value);
        }
        if let Some(frame) = thread.frame {
            guest.set_bytes(context::slot(frame, A0), &extend(argument).to_le_bytes());
        }
        thread.context = Some(Context { regs, status: THREAD_STATUS });
        thread.started = true;
        Some(self.changed(id))
    }

    fn stop(&mut self, id: u32) -> Answer {
        let thread = self.get(id).filter(|thread| thread.started)?;
        (thread.started, thread.suspended, thread.wait) = (false, false, Wait::Nothing);
        (thread.priority, thread.wakeups, thread.context) = (thread.initial_priority, 0, None);
        thread.wait_failed = false;
        Some(self.changed(id))
    }

    pub fn exit(&mut self, guest: &mut Guest, delete: bool) -> Answer {
        let id = self.stop(self.current.into())?;
        if delete {
            self.slots[id as usize] = None;
        } else {
            self.get(id)?.prepare_frame(guest);
        }
        Some(id)
    }

    pub fn change_priority(&mut self, id: u32, priority: u32) -> Answer {
        let id = self.or_current(id);
        let thread = self.get(id).filter(|thread| thread.started && priority < PRIORITIES)?;
        let old = std::mem::replace(&mut thread.priority, priority);
        self.changed(id);
        Some(old)
    }

    pub fn rotate(&mut self, priority: u32) -> Answer {
        let has_priority = |&id: &u16| {
            self.slots[usize::from(id)].as_ref().is_some_and(|thread| thread.priority == priority)
        };
        if let Some(first) = self.ready.iter().copied().find(has_priority) {
            self.changed(first.into());
        }
        (priority < PRIORITIES).then_some(priority)
    }

    /// Makes the current thread wait. That also ends a suspension that it put on itself.
    pub fn block(&mut self, wait: Wait) -> Answer {
        let id = self.current.into();
        let thread = self.get(id)?;
        (thread.wait, thread.suspended) = (wait, false);
        Some(self.changed(id))
    }

    /// Ends a thread's wait. With `failed`, the call that it waited in returns -1.
    pub fn release(&mut self, id: u32, failed: bool) -> Answer {
        let thread = self.get(id)?;
        (thread.wait, thread.wait_failed) = (Wait::Nothing, failed);
        Some(self.changed(id))
    }

    pub fn sleep(&mut self) -> Answer {
        let id = self.current.into();
        let thread = self.get(id)?;
        if thread.wakeups == 0 {
            return self.block(Wait::Wakeup);
        }
        thread.wakeups -= 1;
        Some(id)
    }

    /// Fails for the running thread, even from a handler; libraries have a thread to get round it.
    pub fn wake(&mut self, id: u32) -> Answer {
        let thread = self.other(id).filter(|thread| thread.started)?;
        if thread.wait == Wait::Wakeup {
            return self.release(id, false);
        }
        thread.wakeups = thread.wakeups.saturating_add(1);
        self.reschedule = true;
        Some(id)
    }

    pub fn cancel_wakeups(&mut self, id: u32) -> Answer {
        Some(std::mem::take(&mut self.get(self.or_current(id))?.wakeups))
    }

    /// A thread that suspends itself runs on until something else causes a switch.
    pub fn suspend(&mut self, id: u32) -> Answer {
        self.get(id).filter(|thread| thread.started && !thread.suspended)?.suspended = true;
        self.requeue(id);
        Some(id)
    }

    pub fn resume(&mut self, id: u32) -> Answer {
        self.get(id).filter(|thread| thread.suspended)?.suspended = false;
        Some(self.changed(id))
    }

    pub fn refer(&mut self, guest: &mut Guest, id: u32, into: u32) -> Answer {
        let id = self.or_current(id);
        let running = id == u32::from(self.current);
        if id == 0 {
            return Some(1);
        }
        if (id as usize) < MOST_THREADS && self.get(id).is_none() {
            // An unused slot reads as zeros; programs count their threads by it.
            if into != 0 {
                guest.set_words(into, &[0; 12]);
            }
            return Some(0);
        }
        let thread = self.get(id)?;
        let (wait_type, wait_id) = match thread.wait {
            Wait::Nothing => (0, 0),
            Wait::Wakeup => (1, 0),
            Wait::Semaphore(id) => (2, id),
        };
        let status = match (thread.started, thread.runnable()) {
            (false, _) => 0x10,
            (true, true) => 2 - u32::from(running),
            (true, false) => 4 * u32::from(wait_type != 0) + 8 * u32::from(thread.suspended),
        };
        let fields = [
            status,
            thread.entry,
            thread.stack,
            thread.stack_bytes,
            thread.gp,
            thread.initial_priority,
            thread.priority,
            thread.attributes,
            thread.option,
            wait_type,
            wait_id,
            thread.wakeups,
        ];
        if into != 0 {
            guest.set_words(into, &fields);
        }
        Some(status)
    }

    /// A negative size gives the heap everything up to the thread's stack.
    pub fn setup_heap(&mut self, start: u32, bytes: u32) -> Answer {
        let thread = self.get(self.current.into())?;
        thread.heap_end = if (bytes as i32) < 0 { thread.stack } else { start.wrapping_add(bytes) };
        Some(thread.heap_end)
    }

    pub fn end_of_heap(&mut self) -> Answer {
        Some(self.get(self.current.into())?.heap_end)
    }
}

impl EeKernel {
    pub(super) fn terminate_thread(&mut self, guest: &mut Guest, id: u32) -> Answer {
        let wait = self.threads.other(id)?.wait;
        self.semaphores.forget(wait, id);
        self.threads.stop(id)?;
        self.threads.get(id)?.prepare_frame(guest);
        Some(id)
    }

    pub(super) fn release_wait(&mut self, id: u32) -> Answer {
        let wait = Some(self.threads.get(id)?.wait).filter(|&wait| wait != Wait::Nothing)?;
        self.semaphores.forget(wait, id);
        self.threads.release(id, true)
    }

    /// Switches threads if a call has asked for it. Inside a handler that waits for the handler's end.
    pub(super) fn reschedule(&mut self, guest: &mut Guest) {
        if !self.interrupts.active() && std::mem::take(&mut self.threads.reschedule) {
            self.switch_threads(guest);
        }
    }

    pub(super) fn switch_threads(&mut self, guest: &mut Guest) {
        let threads = &mut self.threads;
        let next = threads.ready.first().copied().unwrap_or(0);
        if let Some(thread) = threads.get(threads.current.into()).filter(|thread| thread.started)
            && thread.context.is_none()
        {
            (thread.context, thread.frame) = (Some(guest.save()), guest.push_registers());
        }
        if threads.current != next {
            guest.core.cycle += SWITCH_CYCLES;
        }
        threads.current = next;
        if let Some(thread) = threads.get(next.into())
            && let Some(context) = thread.context.take()
        {
            // The console keeps no Status for a thread, so DI and EI hold across a switch.
            let status = context.status.with_eie(guest.status().eie());
            guest.resume(&Context { status, ..context });
            if let Some(frame) = thread.frame.take() {
                guest.pop_registers(frame);
            }
            if std::mem::take(&mut thread.wait_failed) {
                guest.set_register(V0, u32::MAX);
            }
        } else {
            guest.core.regs.pc = layout::IDLE_ENTRY;
            guest.switch_status(THREAD_STATUS);
        }
    }
}
