//! Ctrl-C and requests to terminate end a run at the next frame, so that its files are written.

use std::sync::atomic::{AtomicU32, Ordering};

/// What a shell reports for a process that Ctrl-C killed.
const KILLED: i32 = 130;

/// `timeout` and terminals signal both a process and its group, so two can be one request.
const PATIENCE: u32 = 2;

static REQUESTS: AtomicU32 = AtomicU32::new(0);

/// A user who insists gets out at once. Files are replaced whole, so none is left damaged.
pub fn catch() {
    // This fails only if the process has a handler already, which then decides.
    _ = ctrlc::set_handler(|| {
        if REQUESTS.fetch_add(1, Ordering::Relaxed) >= PATIENCE {
            std::process::exit(KILLED);
        }
    });
    #[cfg(windows)]
    catch_closing();
}

/// When its console is closed, Windows ends a process as soon as a handler returns, as the one above
/// does at once. This one goes before it and holds on, which gives the run five seconds to end.
#[cfg(windows)]
fn catch_closing() {
    use windows_sys::Win32::System::Console::{
        CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler,
    };

    extern "system" fn hold_on(event: u32) -> windows_sys::core::BOOL {
        if matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
            return 0;
        }
        REQUESTS.fetch_max(1, Ordering::Relaxed);
        loop {
            std::thread::park();
        }
    }

    // SAFETY: the handler is a plain function that lives as long as the process.
    unsafe { SetConsoleCtrlHandler(Some(hold_on), 1) };
}

/// Ends the run as a first Ctrl-C does.
#[cfg(feature = "window")]
pub fn request() {
    REQUESTS.fetch_max(1, Ordering::Relaxed);
}

/// Whether the user has asked so often that nothing is to be waited for.
#[cfg(feature = "window")]
pub fn is_insistent() -> bool {
    REQUESTS.load(Ordering::Relaxed) > PATIENCE
}

pub fn requested() -> bool {
    REQUESTS.load(Ordering::Relaxed) > 0
}
