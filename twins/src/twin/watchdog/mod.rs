//! Gets the thread out of a twin that loops without touching the guest.
//!
//! Nothing in such a loop can be made to unwind. So another thread notices it and interrupts it. The
//! interrupted thread switches from the twin's stack back to the emulator's, and never returns.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod system;

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use super::fiber::{Paused, WayOut};
use crate::stop::Stop;

/// Looks are counted, and not seconds, so a process that was suspended has lost none.
const LOOK_EVERY: Duration = Duration::from_millis(50);
const MOST_MISSED: u32 = 60;
/// A twin is not left inside the system's libraries, which may hold a lock, unless it stays there.
const MOST_MISSED_IN_SYSTEM: u32 = 200;

/// What a thread that runs twins shows the watchdog.
#[derive(Default)]
struct Pulse {
    /// Goes up whenever a twin starts or stops running its own code. It is odd only while one runs,
    /// and has its way out.
    beats: AtomicU64,
    /// How many of the watchdog's looks in a row have found it odd and the same.
    missed: AtomicU32,
}

impl Pulse {
    /// Whether a twin that has just been interrupted is to be left. The count then starts again.
    fn gives_up(&self, is_in_system: bool) -> bool {
        let patience = if is_in_system { MOST_MISSED_IN_SYSTEM } else { MOST_MISSED };
        let is_over = self.missed.load(Relaxed) > patience;
        if is_over {
            self.missed.store(0, Relaxed);
        }
        is_over
    }
}

/// Each thread that runs twins, its pulse, and the beats that the last look found.
type Threads = Vec<(system::Thread, Arc<Pulse>, u64)>;

fn threads() -> MutexGuard<'static, Threads> {
    static THREADS: Mutex<Threads> = Mutex::new(Vec::new());
    THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a thread among the [`threads`].
struct Watched(Arc<Pulse>);

impl Watched {
    fn new() -> Self {
        static START: Once = Once::new();
        START.call_once(start);
        let pulse = Arc::default();
        match system::Thread::current() {
            Ok(thread) => threads().push((thread, Arc::clone(&pulse), 0)),
            Err(error) => tracing::warn!("a twin that loops cannot be stopped: {error}"),
        }
        Self(pulse)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        threads().retain(|(_, pulse, _)| !Arc::ptr_eq(pulse, &self.0));
    }
}

thread_local! {
    static PULSE: Watched = Watched::new();
    /// The running twin's way out, while its own code runs.
    static WAY_OUT: Cell<Option<(*const WayOut<'static>, *const Pulse)>> = const { Cell::new(None) };
}

/// Says that a twin's own code runs from now on. `way_out` must last until [`rest`].
#[inline]
pub fn watch(way_out: &WayOut<'_>) {
    _ = PULSE.try_with(|Watched(pulse)| {
        WAY_OUT.set(Some((std::ptr::from_ref(way_out).cast(), Arc::as_ptr(pulse))));
        compiler_fence(SeqCst);
        pulse.beats.store((pulse.beats.load(Relaxed) + 1) | 1, Relaxed);
    });
    compiler_fence(SeqCst);
}

/// Runs `work` on the thread's own stack, even from inside a twin, and lets it take any time.
///
/// A twin's stack can be left for good at any instruction. An interpreter that the twin enters cannot.
pub fn on_thread_stack<R>(work: impl FnOnce() -> R + Send) -> R {
    let Some((way_out, _)) = WAY_OUT.get() else { return work() };
    // SAFETY: it belongs to the twin that is running, on whose stack this is.
    let way_out = unsafe { &*way_out };
    rest();
    let result = way_out.yielder.on_parent_stack(work);
    watch(way_out);
    result
}

/// Says that the emulator's code runs, which must not be left half done.
#[inline]
pub fn rest() {
    if let Some((_, pulse)) = WAY_OUT.get() {
        // SAFETY: `PULSE` holds it for as long as this thread runs twins.
        let beats = unsafe { &(*pulse).beats };
        beats.store((beats.load(Relaxed) + 1) & !1, Relaxed);
        compiler_fence(SeqCst);
        WAY_OUT.set(None);
    }
    compiler_fence(SeqCst);
}

/// `None` unless a twin's own code is running on this thread.
pub fn running_stack_limit() -> Option<usize> {
    // SAFETY: it lasts while `WAY_OUT` is set.
    WAY_OUT.get().map(|(way_out, _)| unsafe { (*way_out).stack_limit })
}

/// If a twin's own code is running, switches to the emulator's stack for good.
///
/// # Safety
/// Only for code that has interrupted this thread.
pub unsafe fn leave(why: Stop) {
    if let Some((way_out, _)) = WAY_OUT.get() {
        rest();
        // SAFETY: it is on the twin's stack, which the fiber never resumes and never frees.
        unsafe { (*way_out).yielder.suspend(Paused::Abandoned(why)) };
    }
}

fn start() {
    system::prepare();
    let spawned = std::thread::Builder::new().name("watchdog".into()).spawn(|| {
        loop {
            std::thread::sleep(LOOK_EVERY);
            look();
        }
    });
    if let Err(error) = spawned {
        tracing::warn!("a twin that loops cannot be stopped: {error}");
    }
}

fn look() {
    for (thread, pulse, seen) in &mut *threads() {
        let beats = pulse.beats.load(Relaxed);
        let is_stuck = std::mem::replace(seen, beats) == beats && beats % 2 == 1;
        let missed = if is_stuck { pulse.missed.load(Relaxed) + 1 } else { 0 };
        pulse.missed.store(missed, Relaxed);
        if missed > MOST_MISSED {
            // SAFETY: a thread takes itself off the list, which is locked, before it ends.
            unsafe { thread.interrupt(pulse, beats) };
        }
    }
}
