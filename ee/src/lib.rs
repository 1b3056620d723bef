//! The PlayStation 2's R5900: interpreter, timing and recompiler. `docs/ee.md` describes them.
//!
//! Internal to Twinstep: any item here can change in any release.

// Some of the core is there only for the recompiler.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]

mod bus;
mod cop0;
mod debug;
pub mod decode;
mod detached;
mod interpreter;
mod memory;
mod observer;
mod outside;
mod processor;
#[cfg_attr(not(target_arch = "x86_64"), path = "no_recompiler.rs")]
mod recompiler;
mod rewrites;
mod state;
mod timing;

pub use bus::Bus;
pub use cop0::{Cause, Cop0, Exception, Status};
pub use debug::{Follower, Watch, Watchpoint};
pub use decode::{Flow, GPR_NAMES, disassemble, flow, host_call};
pub use detached::{CpuState, DetachedExit, Vu0State};
pub use memory::{BadAddress, Memory, Place, RAM_BYTES, SCRATCHPAD_BYTES, TLB_ENTRIES, TlbEntry};
pub use observer::Observer;
pub use outside::{Access, Port, TlbOperation};
pub use processor::{Backend, Ee, Exit};
pub use rewrites::Rewrite;
pub use state::{Core, Registers, Stats};
pub use timing::{TIMING_REVISION, Timing, issue_cycles};
pub use twinstep_vu::Vu;
