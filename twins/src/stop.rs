//! Why a twin or an original did not reach its end, or could not be followed there.

use twinstep_ee::{Access, Exception};

use crate::check::crossing::describe_access;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// These three end only a call that is made aside, with no machine to wait for.
    Syscall {
        pc: u32,
    },
    Outside {
        pc: u32,
        access: Access,
    },
    Waits {
        pc: u32,
    },
    Privileged {
        pc: u32,
    },
    Exception {
        pc: u32,
        cause: Exception,
        address: u32,
    },
    /// The running game has taken the exception with this code.
    Fault {
        pc: u32,
        code: u8,
    },
    Budget {
        pc: u32,
    },
    /// It has gone up the stack without returning, as `longjmp` does.
    Left,
    /// Memory changed between two of its reads, so no twin can be given what it saw.
    Disturbed,
    /// It ran this mod, which differs on purpose.
    Modified(String),
    /// No inputs could be made up that keep it inside its objects and arrays.
    Unsuited,
    /// A callee counts on a made-up function to fill one of its locals.
    UnsetLocal,
    TooDeep,
    /// A debugger has stepped it, or its hook or its thread has gone.
    Interrupted,
    /// The twin needs a symbol that the program lacks.
    Missing(&'static str),
    /// The twin calls into this overlay, by its index.
    NotResident(usize),
    BadPointer(u32),
    Endless,
    /// The twin ran for seconds without a word to the guest.
    Stuck,
    /// The twin has used up its stack on the host.
    Overflow,
    OtherThread,
    Panic(String),
    /// A made-up case has let a callee return that never does.
    Halts,
    /// What a function of another build has done, as a clause.
    Rebuilt(String),
}

impl Stop {
    /// Whether a twin that stops so is wrong, given that the original did not.
    pub fn is_fault(&self) -> bool {
        matches!(
            self,
            Self::Exception { .. }
                | Self::BadPointer(_)
                | Self::Endless
                | Self::Stuck
                | Self::Overflow
                | Self::Panic(_)
                | Self::Rebuilt(_)
        )
    }

    /// Whether a call that stops so with time held may end well on the running machine.
    pub fn needs_machine(&self) -> bool {
        matches!(
            self,
            Self::Syscall { .. }
                | Self::Outside { .. }
                | Self::Waits { .. }
                | Self::Privileged { .. }
        )
    }

    /// Whether each call of a twin that stops so would take seconds, or megabytes that are never freed.
    pub fn is_runaway(&self) -> bool {
        matches!(self, Self::Stuck | Self::Overflow)
    }

    /// Whether the program has stopped itself, as a failed assertion does.
    pub fn is_deliberate(&self) -> bool {
        matches!(
            self,
            Self::Halts | Self::Exception { cause: Exception::Breakpoint | Exception::Trap, .. }
        )
    }

    /// Whether the two are worth only one line in a report.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Exception { pc: a, .. }, Self::Exception { pc: b, .. }) => a == b,
            (Self::Budget { .. }, Self::Budget { .. }) => true,
            _ => self == other,
        }
    }

    /// A clause: "makes a system call at `FlushCache+0x4`".
    pub fn describe(&self, name: impl Fn(u32) -> String) -> String {
        match self {
            Self::Syscall { pc } => format!("makes a system call at {}", name(*pc)),
            Self::Outside { pc, access } => {
                format!("reaches the hardware ({}) from {}", describe_access(*access), name(*pc))
            }
            Self::Waits { pc } => format!("waits for memory to change at {}", name(*pc)),
            Self::Privileged { pc } => format!("runs the kernel's own code at {}", name(*pc)),
            Self::Exception { pc, cause, address } => {
                format!("faults at {} ({cause:?}, address {address:#010x})", name(*pc))
            }
            Self::Fault { pc, code } => format!("faults at {} (exception {code})", name(*pc)),
            Self::Budget { pc } => {
                format!("does not return within the budget: it was stopped at {}", name(*pc))
            }
            Self::Left => "leaves without returning".into(),
            Self::Disturbed => {
                "reads memory that an interrupt or a transfer changes meanwhile".into()
            }
            Self::Modified(name) => format!("runs the mod {name}"),
            Self::UnsetLocal => {
                "calls a function that gives a local to a made-up one, which does not fill it"
                    .into()
            }
            Self::Unsuited => "could not be given inputs that keep it inside its arrays".into(),
            Self::TooDeep => "is inside too many other calls that are being compared".into(),
            Self::Interrupted => "was not followed to its end".into(),
            Self::Missing(name) => format!("needs `{name}`, which is missing or ambiguous"),
            Self::NotResident(_) => "calls into an overlay that is not loaded".into(),
            Self::BadPointer(address) => format!("uses the bad pointer {address:#010x}"),
            Self::Endless => "does not return".into(),
            Self::Halts => "calls a function that never returns".into(),
            Self::Stuck => "does not return: it ran for seconds without touching the guest".into(),
            Self::Overflow => "overflows its stack of 8 MB, as an endless recursion does".into(),
            Self::OtherThread => {
                "was waiting when the game moved to another thread of the host".into()
            }
            Self::Rebuilt(clause) => clause.clone(),
            Self::Panic(message) => format!("panics: {message}"),
        }
    }
}
