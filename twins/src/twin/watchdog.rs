//! Gets the thread out of a twin that loops without touching the guest.
//!
//! Nothing in such a loop can be made to unwind. So another thread notices it and sends a signal,
//! whose handler switches from the twin's stack back to the emulator's, and never returns.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence};

#[cfg(unix)]
pub use self::system::{is_in_libc, leave, running_stack_limit};
use super::fiber::WayOut;

/// What a thread that runs twins shows the watchdog.
#[derive(Default)]
struct Pulse {
    /// Goes up whenever a twin starts or stops running its own code, so it is odd while one runs.
    beats: AtomicU64,
    /// How many of the watchdog's looks in a row have found it odd and the same.
    #[cfg_attr(not(unix), expect(dead_code))]
    missed: AtomicU32,
}

thread_local! {
    static PULSE: system::Watched = system::Watched::new(Arc::default());
    /// The running twin's way out, while its own code runs.
    static WAY_OUT: Cell<Option<(*const WayOut<'static>, *const Pulse)>> = const { Cell::new(None) };
}

/// Says that a twin's own code runs from now on. `way_out` must last until [`rest`].
#[inline]
pub fn watch(way_out: &WayOut<'_>) {
    _ = PULSE.try_with(|watched| {
        watched.0.beats.store((watched.0.beats.load(Relaxed) + 1) | 1, Relaxed);
        WAY_OUT.set(Some((std::ptr::from_ref(way_out).cast(), Arc::as_ptr(&watched.0))));
    });
    compiler_fence(SeqCst);
}

/// Says that the emulator's code runs, which must not be left half done.
#[inline]
pub fn rest() {
    if let Some((_, pulse)) = WAY_OUT.take() {
        // SAFETY: `PULSE` holds it for as long as this thread runs twins.
        let beats = unsafe { &(*pulse).beats };
        beats.store(beats.load(Relaxed) + 1, Relaxed);
    }
    compiler_fence(SeqCst);
}

#[cfg(unix)]
mod system {
    use std::ffi::{c_int, c_void};
    use std::sync::{Mutex, Once, PoisonError};
    use std::time::Duration;

    use super::{Arc, Pulse, Relaxed, WAY_OUT};
    use crate::stop::Stop;
    use crate::twin::fiber::Paused;

    /// Looks are counted, and not seconds, so a process that was suspended has lost none.
    const LOOK_EVERY: Duration = Duration::from_millis(50);
    const MOST_MISSED: u32 = 60;
    /// A twin is not left inside the C library, which may hold a lock, unless it stays there.
    const MOST_MISSED_IN_LIBC: u32 = 200;
    /// A process ignores this signal unless it has a use for it.
    const SIGNAL: c_int = libc::SIGURG;

    /// Each thread, its pulse, and the beats that the last look found.
    static THREADS: Mutex<Vec<(usize, Arc<Pulse>, u64)>> = Mutex::new(Vec::new());

    pub struct Watched(pub(super) Arc<Pulse>);

    impl Watched {
        pub(super) fn new(pulse: Arc<Pulse>) -> Self {
            static START: Once = Once::new();
            START.call_once(start);
            // SAFETY: it has no conditions.
            let thread = unsafe { libc::pthread_self() } as usize;
            THREADS.lock().unwrap_or_else(PoisonError::into_inner).push((
                thread,
                Arc::clone(&pulse),
                0,
            ));
            Self(pulse)
        }
    }

    impl Drop for Watched {
        fn drop(&mut self) {
            let mut threads = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
            threads.retain(|(_, pulse, _)| !Arc::ptr_eq(pulse, &self.0));
        }
    }

    fn start() {
        // SAFETY: all zeroes is an empty `sigaction`, and the handler has the type that `SA_SIGINFO`
        // asks for. `SA_NODEFER` keeps the signal open after a handler that does not return.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = leave_twin as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
            libc::sigaction(SIGNAL, &raw const action, std::ptr::null_mut());
        }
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
        for (thread, pulse, seen) in &mut *THREADS.lock().unwrap_or_else(PoisonError::into_inner) {
            let beats = pulse.beats.load(Relaxed);
            let is_stuck = std::mem::replace(seen, beats) == beats && beats % 2 == 1;
            let missed = if is_stuck { pulse.missed.load(Relaxed) + 1 } else { 0 };
            pulse.missed.store(missed, Relaxed);
            if missed > MOST_MISSED {
                // SAFETY: a thread takes itself off the list, which is locked, before it ends.
                unsafe { libc::pthread_kill(*thread as libc::pthread_t, SIGNAL) };
            }
        }
    }

    extern "C" fn leave_twin(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
        let Some((_, pulse)) = WAY_OUT.get() else { return };
        // SAFETY: the pulse lasts while `WAY_OUT` is set, and this is a handler.
        unsafe {
            let patience = if is_in_libc(context) { MOST_MISSED_IN_LIBC } else { MOST_MISSED };
            if (*pulse).missed.load(Relaxed) > patience {
                (*pulse).missed.store(0, Relaxed);
                leave(Stop::Stuck);
            }
        }
    }

    /// `None` unless a twin's own code is running on this thread.
    pub fn running_stack_limit() -> Option<usize> {
        // SAFETY: it lasts while `WAY_OUT` is set.
        WAY_OUT.get().map(|(way_out, _)| unsafe { (*way_out).stack_limit })
    }

    /// If a twin's own code is running, switches to the emulator's stack for good.
    ///
    /// # Safety
    /// For a signal handler only.
    pub unsafe fn leave(why: Stop) {
        if let Some((way_out, _)) = WAY_OUT.get() {
            super::rest();
            // SAFETY: it is on the twin's stack, which the fiber never resumes and never frees.
            unsafe { (*way_out).yielder.suspend(Paused::Abandoned(why)) };
        }
    }

    /// # Safety
    /// `context` must be a signal handler's.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub unsafe fn is_in_libc(context: *mut c_void) -> bool {
        // SAFETY: all zeroes is an empty `Dl_info`, and `dladdr` takes any address.
        let library_of = |address: *const c_void| unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address, &raw mut info);
            info.dli_fbase
        };
        // SAFETY: as the caller promises.
        let registers = unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        library_of(registers[libc::REG_RIP as usize] as _) == library_of(libc::malloc as _)
    }

    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    pub unsafe fn is_in_libc(_: *mut c_void) -> bool {
        false
    }
}

#[cfg(not(unix))]
mod system {
    use super::{Arc, Pulse};

    pub struct Watched(pub(super) Arc<Pulse>);

    impl Watched {
        pub(super) fn new(pulse: Arc<Pulse>) -> Self {
            Self(pulse)
        }
    }
}
