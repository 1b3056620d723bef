//! Keeps the process alive until the game's files are written, when something else tries to end it.
//!
//! Xlib calls `exit` when the X server goes away, and a panic on the window's thread comes to the
//! same. Neither stops the game's thread, so a handler that `exit` runs can ask that thread to end
//! the run, and wait for it.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::interrupt;
use crate::status::Status;

/// A run that has not ended by now is stuck.
const PATIENCE: Duration = Duration::from_mins(1);

static UNFINISHED_RUNS: AtomicUsize = AtomicUsize::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_GAME_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// A game's thread holds one for as long as it has files to write.
pub struct Unfinished(());

impl Unfinished {
    pub fn new() -> Self {
        static HANDLER: Once = Once::new();
        // SAFETY: the handler is a plain function that lives as long as the process.
        HANDLER.call_once(|| _ = unsafe { libc::atexit(wait_for_runs) });
        IS_GAME_THREAD.set(true);
        UNFINISHED_RUNS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        UNFINISHED_RUNS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Whether the window is gone, and the process waits only for the run to end.
pub fn is_under_way() -> bool {
    EXITING.load(Ordering::SeqCst)
}

extern "C" fn wait_for_runs() {
    let is_unfinished = || UNFINISHED_RUNS.load(Ordering::SeqCst) > 0;
    if !is_unfinished() || IS_GAME_THREAD.get() || interrupt::is_insistent() {
        return;
    }
    EXITING.store(true, Ordering::SeqCst);
    // This also ends a wait for a debugger.
    interrupt::request();
    let start = Instant::now();
    while is_unfinished() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    crate::logging::finish();
    // Xlib's own status, 1, would mean a mismatch.
    // SAFETY: `_exit` has no conditions. Unlike `exit`, it may be called while `exit` is under way.
    unsafe { libc::_exit(Status::BadInput as i32) }
}
