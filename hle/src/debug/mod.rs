//! What a debugger needs of a [`Game`](crate::Game). None of it changes a cycle of the run, and
//! nothing is written into guest code.
//!
//! The EE stops by returning from [`Game::resume`](crate::Game::resume). The IOP runs in the middle
//! of the EE's instructions and cannot return, so it calls an [`IopDebugger`] instead.

mod devices;
mod ee;
mod history;
mod iop;
mod replayer;

pub use twinstep_ee::{GPR_NAMES, Watch, Watchpoint};

pub use self::devices::VuRegisters;
pub use self::ee::{EePosition, EeRegisters};
pub use self::history::History;
pub use self::iop::{HaltedIop, IopDebugger, IopRegisters};
pub use self::replayer::{Goal, Reached};

/// A thread that has been started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// The kernel's id for it, which is never 0.
    pub id: u32,
    /// Its entry point, its priority and what it is doing.
    pub description: String,
    /// Whether it has the processor. None does in the idle loop.
    pub is_running: bool,
}

/// The registers of coprocessor 0 that tell of an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cop0 {
    /// Status.
    pub status: u32,
    /// Cause.
    pub cause: u32,
    /// BadVAddr.
    pub badvaddr: u32,
}
