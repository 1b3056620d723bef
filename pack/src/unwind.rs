//! Leaving a twin that cannot go on. A twin is plain Rust with no `Result` in sight, so it unwinds.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// What a twin unwinds with when Twinstep has refused it something. Twinstep knows why.
struct Refused;

thread_local! {
    static IN_TWIN: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

#[cold]
pub fn refused() -> ! {
    panic::resume_unwind(Box::new(Refused))
}

/// Runs a twin. The error holds a panic's message, which is not printed: shrinking a case repeats
/// the panic many times.
#[inline]
pub fn catch(twin: impl FnOnce()) -> Result<(), Option<String>> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let others = panic::take_hook();
        panic::set_hook(Box::new(move |info| match (IN_TWIN.get(), info.location()) {
            (true, Some(at)) => {
                LAST_PANIC.set(format!("{} ({at})", info.payload_as_str().unwrap_or("no message")));
            }
            _ => others(info),
        }));
    });
    let outer = IN_TWIN.replace(true);
    let ended = panic::catch_unwind(AssertUnwindSafe(twin));
    IN_TWIN.set(outer);
    ended.map_err(|cause| (!cause.is::<Refused>()).then(|| LAST_PANIC.take()))
}

/// Runs Twinstep's code from inside a twin, so that its panics are printed.
#[inline]
pub fn outside<R>(serve: impl FnOnce() -> R) -> R {
    let outer = IN_TWIN.replace(false);
    let answer = serve();
    IN_TWIN.set(outer);
    answer
}

/// Says that this thread has given a twin up without unwinding it.
pub fn left_twin() {
    IN_TWIN.set(false);
}
