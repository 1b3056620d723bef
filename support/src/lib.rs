//! Small pieces that every Twinstep chip shares.
//!
//! Internal to Twinstep: any item here can change in any release.

mod block;
#[cfg(target_arch = "x86_64")]
pub mod convention;
pub mod files;
#[cfg(target_arch = "x86_64")]
mod jumps;
pub mod memory;
#[cfg(target_arch = "x86_64")]
pub mod mxcsr;
pub mod names;
mod unknown;

pub use block::Block;
pub use files::write_atomically;
#[cfg(target_arch = "x86_64")]
pub use jumps::padding_for_jump;
pub use unknown::Unknowns;

/// EE cycles in a second. Every time in the machine is a `u64` count of them, except inside the IOP.
pub const EE_HZ: u64 = 294_912_000;

/// EE cycles in one IOP cycle.
pub const EE_CYCLES_PER_IOP_CYCLE: u64 = 8;
