//! Why a run in the sandbox did not reach its end.
//!
//! A twin is plain Rust with no `Result` in sight, so a stop inside one unwinds to [`catch`].

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use twinstep_ee::{Exception, SandboxExit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Syscall {
        pc: u32,
    },
    Hardware {
        pc: u32,
        address: u32,
    },
    Privileged {
        pc: u32,
    },
    Exception {
        pc: u32,
        cause: Exception,
        address: u32,
    },
    Budget {
        pc: u32,
    },
    /// The twin needs a symbol that the program lacks.
    Missing(&'static str),
    /// The twin calls into this overlay, by its index.
    NotResident(usize),
    BadPointer(u32),
    Endless,
    Panic(String),
}

impl Stop {
    pub fn from_exit(exit: SandboxExit, pc: u32) -> Result<(), Self> {
        Err(match exit {
            SandboxExit::Stopped => return Ok(()),
            SandboxExit::Syscall => Self::Syscall { pc },
            SandboxExit::Io(address) => Self::Hardware { pc, address },
            SandboxExit::Privileged => Self::Privileged { pc },
            SandboxExit::Exception { cause, address } => Self::Exception { pc, cause, address },
            SandboxExit::Budget => Self::Budget { pc },
        })
    }

    /// Whether a twin that stops so is wrong, given that the original ran to its end.
    pub fn is_fault(&self) -> bool {
        matches!(
            self,
            Self::Exception { .. } | Self::BadPointer(_) | Self::Endless | Self::Panic(_)
        )
    }

    /// Whether the two are worth only one line in a report.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exception { pc: a, .. }, Self::Exception { pc: b, .. })
            | (Self::Hardware { pc: a, .. }, Self::Hardware { pc: b, .. }) => a == b,
            (Self::Budget { .. }, Self::Budget { .. }) => true,
            _ => self == other,
        }
    }

    /// A clause: "makes a system call at `FlushCache+0x4`".
    pub fn describe(&self, name: impl Fn(u32) -> String) -> String {
        match self {
            Self::Syscall { pc } => format!("makes a system call at {}", name(*pc)),
            Self::Hardware { pc, address } => {
                format!("reaches the hardware at {address:#010x} from {}", name(*pc))
            }
            Self::Privileged { pc } => {
                format!("uses the system coprocessor or VU1 at {}", name(*pc))
            }
            Self::Exception { pc, cause, address } => {
                format!("faults at {} ({cause:?}, address {address:#010x})", name(*pc))
            }
            Self::Budget { pc } => format!("does not return: it was stopped at {}", name(*pc)),
            Self::Missing(name) => format!("needs `{name}`, which is missing or ambiguous"),
            Self::NotResident(_) => "calls into an overlay that is not loaded".into(),
            Self::BadPointer(address) => format!("uses the bad pointer {address:#010x}"),
            Self::Endless => "does not return".into(),
            Self::Panic(message) => format!("panics: {message}"),
        }
    }

    /// Leaves the running twin.
    #[cold]
    pub fn raise(self) -> ! {
        panic::resume_unwind(Box::new(self))
    }
}

thread_local! {
    static IN_TWIN: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs a twin. Its panic becomes a result and prints nothing: shrinking repeats it many times.
#[inline]
pub fn catch<R>(twin: impl FnOnce() -> R) -> Result<R, Stop> {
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
    let result = quietly(twin);
    result.map_err(|cause| cause.downcast().map_or_else(|_| Stop::Panic(LAST_PANIC.take()), |s| *s))
}

/// The core of [`catch`], once that has been used.
#[inline(always)]
pub fn quietly<R>(twin: impl FnOnce() -> R) -> std::thread::Result<R> {
    let outer = IN_TWIN.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(twin));
    IN_TWIN.set(outer);
    result
}
