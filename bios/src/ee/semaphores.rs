//! Counting semaphores. Waiters are served in the order that they came, whatever their priority.

use serde::{Deserialize, Serialize};

use super::calls::Answer;
use super::guest::Guest;
use super::threads::{Threads, Wait};

const MOST_SEMAPHORES: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Semaphore {
    count: u32,
    /// Reported, never enforced.
    maximum: u32,
    initial: u32,
    attributes: u32,
    option: u32,
    waiters: Vec<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Semaphores {
    slots: Vec<Option<Semaphore>>,
    /// Deleted ids; the latest is the next to be given out.
    free: Vec<u32>,
}

impl Semaphores {
    fn get(&mut self, id: u32) -> Option<&mut Semaphore> {
        self.slots.get_mut(id as usize)?.as_mut()
    }

    pub fn create(&mut self, parameters: [u32; 6]) -> Answer {
        let [_, maximum, initial, _, attributes, option] = parameters;
        if (initial as i32) < 0 || (self.free.is_empty() && self.slots.len() >= MOST_SEMAPHORES) {
            return None;
        }
        let id = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        *self.slots.get_mut(id as usize)? = Some(Semaphore {
            count: initial,
            maximum,
            initial,
            attributes,
            option,
            waiters: vec![],
        });
        Some(id)
    }

    pub fn delete(&mut self, id: u32, threads: &mut Threads) -> Answer {
        for waiter in self.slots.get_mut(id as usize)?.take()?.waiters {
            threads.release(waiter, true);
        }
        self.free.push(id);
        threads.reschedule = true;
        Some(id)
    }

    pub fn signal(&mut self, id: u32, threads: &mut Threads) -> Answer {
        let semaphore = self.get(id)?;
        if semaphore.waiters.is_empty() {
            semaphore.count = semaphore.count.wrapping_add(1);
        } else {
            threads.release(semaphore.waiters.remove(0), false);
        }
        Some(id)
    }

    pub fn wait(&mut self, id: u32, threads: &mut Threads) -> Answer {
        if self.poll(id).is_none() {
            let semaphore = self.get(id)?;
            let waiter = threads.block(Wait::Semaphore(id))?;
            if !semaphore.waiters.contains(&waiter) {
                semaphore.waiters.push(waiter);
            }
        }
        Some(id)
    }

    pub fn poll(&mut self, id: u32) -> Answer {
        let semaphore = self.get(id)?;
        semaphore.count = semaphore.count.checked_sub(1)?;
        Some(id)
    }

    pub fn refer(&mut self, guest: &mut Guest, id: u32, into: u32) -> Answer {
        let Semaphore { count, maximum, initial, attributes, option, ref waiters } =
            *self.get(id)?;
        guest.set_words(into, &[count, maximum, initial, waiters.len() as u32, attributes, option]);
        Some(id)
    }

    /// Takes `thread` off the list of whatever it waited for.
    pub fn forget(&mut self, wait: Wait, thread: u32) {
        if let Wait::Semaphore(id) = wait
            && let Some(semaphore) = self.get(id)
        {
            semaphore.waiters.retain(|&waiter| waiter != thread);
        }
    }
}
