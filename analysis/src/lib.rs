//! Reads a program without running it: its functions, their control flow, and what they refer to.
//!
//! A [`Program`] is bytes and whatever symbols there are. An [`Analysis`] of it lists every
//! [`Function`], and gives the [`ControlFlow`] of each. `docs/reading.md` describes the method.
//!
//! Internal to Twinstep: any item here can change in any release.

mod address;
mod analysis;
mod code;
mod control_flow;
mod discovery;
mod export;
mod program;
mod values;

pub use address::WrittenAddress;
pub use analysis::{Analysis, Function, Place};
pub use control_flow::{Call, ControlFlow, JumpTable};
pub use export::Export;
pub use program::{Module, Program, Segment};
pub use values::{Access, Reference};
