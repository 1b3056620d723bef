//! Gets the thread out of a twin that loops without touching the guest.
//!
//! Nothing in such a loop can be made to unwind. So another thread notices it and sends a signal,
//! whose handler switches from the twin's stack back to the emulator's, and never returns.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, compiler_fence};

use super::fiber::{Paused, Yielder};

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
    static WAY_OUT: Cell<Option<(*const Yielder, *const Pulse)>> = const { Cell::new(None) };
}

/// Says that a twin's own code runs from now on. `yielder` must last until [`rest`].
#[inline]
pub fn watch(yielder: &Yielder) {
    _ = PULSE.try_with(|watched| {
        watched.0.beats.store((watched.0.beats.load(Relaxed) + 1) | 1, Relaxed);
        WAY_OUT.set(Some((yielder, Arc::as_ptr(&watched.0))));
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

    use super::{Arc, Paused, Pulse, Relaxed, WAY_OUT};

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
        let Some((yielder, pulse)) = WAY_OUT.get() else { return };
        // SAFETY: both last while `WAY_OUT` is set, and then this handler is on the twin's stack.
        // The fiber never resumes a twin that is stuck, and never frees its stack.
        unsafe {
            let patience = if is_in_libc(context) { MOST_MISSED_IN_LIBC } else { MOST_MISSED };
            if (*pulse).missed.load(Relaxed) > patience {
                (*pulse).missed.store(0, Relaxed);
                super::rest();
                (*yielder).suspend(Paused::Stuck);
            }
        }
    }

    /// # Safety
    /// `context` must be a signal handler's.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    unsafe fn is_in_libc(context: *mut c_void) -> bool {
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
    unsafe fn is_in_libc(_: *mut c_void) -> bool {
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
