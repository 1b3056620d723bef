//! A twin's own stack.

use std::cell::RefCell;
use std::ptr::NonNull;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use twinstep_ee::Core;
use twinstep_pack::__private::{HostRef, ListMut, Twin, left_twin};

use super::host::Serving;
use super::{Side, Wait, watchdog};
use crate::stop::Stop;

/// As much as a program's main thread has. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;
const MOST_SPARE_STACKS: usize = 16;

/// What a twin has for one turn.
#[derive(Clone, Copy)]
pub struct Lent {
    pub core: NonNull<Core>,
    pub side: NonNull<Side>,
    /// What the access that it waited for has read.
    pub answer: u128,
}

pub enum Paused {
    Waits(Wait),
    Stuck,
}

/// With nothing lent, the twin is to unwind.
pub type Yielder = corosensei::Yielder<Option<Lent>, Paused>;

pub enum Turn {
    Waits(Wait),
    Ended(Result<(), Stop>),
}

thread_local! {
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Empty until a twin's first turn, and again after its last.
#[derive(Default)]
pub struct Fiber {
    coroutine: Option<Coroutine<Option<Lent>, Paused, bool>>,
    thread: Option<std::thread::ThreadId>,
}

// SAFETY: a twin's stack may hold things that belong to its thread, so no other ever resumes it.
unsafe impl Send for Fiber {}

impl Fiber {
    /// Runs `twin` until it waits or ends, starting it if it is not waiting.
    #[inline]
    pub fn turn(
        &mut self,
        twin: &'static Twin,
        core: &mut Core,
        side: &mut Side,
        answer: u128,
    ) -> Turn {
        if self.has_moved() {
            self.cancel();
            return Turn::Ended(Err(Stop::OtherThread));
        }
        let mut coroutine = match self.coroutine.take().map_or_else(|| start(twin), Ok) {
            Ok(coroutine) => coroutine,
            Err(error) => {
                return Turn::Ended(Err(Stop::Panic(format!("it has no stack: {error}"))));
            }
        };
        match coroutine.resume(Some(Lent { core: core.into(), side: side.into(), answer })) {
            CoroutineResult::Yield(Paused::Waits(wait)) => {
                self.thread.get_or_insert_with(|| std::thread::current().id());
                self.coroutine = Some(coroutine);
                Turn::Waits(wait)
            }
            ended => {
                self.thread = None;
                let is_well = matches!(ended, CoroutineResult::Return(true));
                let stop = put_away(coroutine).or(side.stop.take());
                Turn::Ended(stop.or((!is_well).then_some(Stop::Interrupted)).map_or(Ok(()), Err))
            }
        }
    }

    #[inline]
    fn has_moved(&self) -> bool {
        self.thread.is_some_and(|thread| thread != std::thread::current().id())
    }

    /// Unwinds a twin that is waiting.
    #[inline]
    pub fn cancel(&mut self) {
        if let Some(mut coroutine) = self.coroutine.take() {
            if !self.has_moved() {
                coroutine.resume(None);
            }
            put_away(coroutine);
            self.thread = None;
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        self.cancel();
    }
}

#[inline]
fn start(twin: &'static Twin) -> std::io::Result<Coroutine<Option<Lent>, Paused, bool>> {
    let stack = SPARE_STACKS
        .with_borrow_mut(Vec::pop)
        .map_or_else(|| DefaultStack::new(STACK_BYTES), Ok)?;
    Ok(Coroutine::with_stack(stack, move |yielder: &Yielder, lent| {
        let mut host = Serving::on_fiber(lent, yielder);
        let Ok((_, side)) = host.parts() else { return false };
        let mut words = std::mem::take(&mut side.words);
        watchdog::watch(yielder);
        let is_well = (twin.enter)(HostRef::new(&mut host), ListMut::new(&mut words));
        watchdog::rest();
        if let Ok((_, side)) = host.parts() {
            side.words = words;
        }
        is_well
    }))
}

/// A twin that has not ended may have lent out parts of its stack, so that is never freed.
#[inline]
fn put_away(coroutine: Coroutine<Option<Lent>, Paused, bool>) -> Option<Stop> {
    if !coroutine.done() {
        std::mem::forget(coroutine);
        left_twin();
        return Some(Stop::Stuck);
    }
    _ = SPARE_STACKS.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if spare.len() < MOST_SPARE_STACKS {
            spare.push(coroutine.into_stack());
        }
    });
    None
}
