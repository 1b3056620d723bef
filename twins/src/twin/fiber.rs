//! A twin's own stack.

use std::cell::RefCell;
use std::ptr::NonNull;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult};
use twinstep_ee::Core;
use twinstep_pack::__private::{HostRef, Twin, left_twin};

use super::host::Serving;
use super::{Side, Wait, overflow, watchdog};
use crate::dynamic::closure;
use crate::stop::Stop;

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
    /// It cannot go on, or be unwound.
    Abandoned(Stop),
}

/// With nothing lent, the twin is to unwind.
type Yielder = corosensei::Yielder<Option<Lent>, Paused>;

/// What code on a twin's stack needs in order to leave it.
pub struct WayOut<'a> {
    pub yielder: &'a Yielder,
    /// The stack's lowest address.
    pub stack_limit: usize,
}

pub enum Turn {
    Waits(Wait),
    Ended(Result<(), Stop>),
}

thread_local! {
    static THREAD: std::thread::ThreadId = std::thread::current().id();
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
        if let Some(rebuilt) = &side.rebuilt {
            rebuilt.place_data(core, &mut side.journal, &mut side.dead);
        }
        match coroutine.resume(Some(Lent { core: core.into(), side: side.into(), answer })) {
            CoroutineResult::Yield(Paused::Waits(wait)) => {
                self.thread = Some(THREAD.with(|id| *id));
                self.coroutine = Some(coroutine);
                Turn::Waits(wait)
            }
            ended => {
                self.thread = None;
                let is_well = matches!(ended, CoroutineResult::Return(true));
                put_away(coroutine);
                let stop = match ended {
                    CoroutineResult::Yield(Paused::Abandoned(stop)) => Some(stop),
                    _ => side.stop.take(),
                };
                Turn::Ended(stop.or((!is_well).then_some(Stop::Interrupted)).map_or(Ok(()), Err))
            }
        }
    }

    #[inline]
    fn has_moved(&self) -> bool {
        self.thread.is_some_and(|thread| thread != THREAD.with(|id| *id))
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
    let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).map_or_else(overflow::new_stack, Ok)?;
    let stack_limit = stack.limit().get();
    Ok(Coroutine::with_stack(stack, move |yielder: &Yielder, lent| {
        let way_out = WayOut { yielder, stack_limit };
        let mut host = Serving::on_fiber(lent, &way_out);
        let Ok((_, side)) = host.parts() else { return false };
        if let Some(rebuilt) = side.rebuilt.clone() {
            return host.run_rebuilt(&rebuilt);
        }
        let mut words = std::mem::take(&mut side.words);
        watchdog::watch(&way_out);
        let is_well = closure::enter(twin, HostRef::new(&mut host), &mut words);
        watchdog::rest();
        if let Ok((_, side)) = host.parts() {
            side.words = words;
        }
        is_well
    }))
}

/// A twin that has not ended may have lent out parts of its stack, so that is never freed.
#[inline]
fn put_away(coroutine: Coroutine<Option<Lent>, Paused, bool>) {
    if !coroutine.done() {
        std::mem::forget(coroutine);
        return left_twin();
    }
    _ = SPARE_STACKS.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        if spare.len() < MOST_SPARE_STACKS {
            spare.push(coroutine.into_stack());
        }
    });
}
