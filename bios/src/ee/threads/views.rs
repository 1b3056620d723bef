//! What the machine, debuggers and hang reports are told about the threads.

use twinstep_ee::Registers;

use super::{MAIN, Thread, Threads, Wait};
use crate::ee::EeKernel;

/// A thread, for debuggers and hang reports.
#[derive(Clone, Debug)]
pub struct ThreadView {
    pub id: u32,
    pub priority: u32,
    pub entry: u32,
    pub state: String,
    /// `None` for the running thread, whose registers are the CPU's, and for a dormant one.
    pub registers: Option<Registers>,
}

impl Threads {
    fn all(&self) -> impl Iterator<Item = (u32, &Thread)> {
        (0..).zip(&self.slots).filter_map(|(id, slot)| Some((id, slot.as_ref()?)))
    }
}

impl EeKernel {
    /// The running thread's id; 0 while none runs.
    pub fn current_thread(&self) -> u32 {
        self.threads.current.into()
    }

    pub fn has_threads(&self) -> bool {
        self.threads.all().any(|(_, thread)| thread.started)
    }

    /// Whether the program's first thread has ended.
    pub fn main_ended(&self) -> bool {
        !self.threads.all().any(|(id, thread)| id == u32::from(MAIN) && thread.started)
    }

    /// Whether the program's first thread waits for a semaphore, as it does in any RPC call.
    pub fn main_blocked(&self) -> bool {
        let mut threads = self.threads.all();
        threads
            .any(|(id, thread)| id == u32::from(MAIN) && matches!(thread.wait, Wait::Semaphore(_)))
    }

    pub fn threads(&self) -> Vec<ThreadView> {
        let view = |(id, thread): (u32, &Thread)| {
            let state = match thread.wait {
                _ if !thread.started => "dormant".into(),
                Wait::Wakeup => "sleeps until woken".into(),
                Wait::Semaphore(semaphore) => format!("waits for semaphore {semaphore}"),
                Wait::Nothing if id == self.current_thread() => "runs".into(),
                Wait::Nothing => "is ready".to_owned(),
            };
            ThreadView {
                id,
                priority: thread.priority,
                entry: thread.entry,
                state: if thread.suspended { state + ", suspended" } else { state },
                registers: thread.context.as_ref().map(|context| context.regs),
            }
        };
        self.threads.all().map(view).collect()
    }
}
