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
mod iop_module;
mod listing;
mod names;
mod program;
mod values;
mod xrefs;

pub use address::WrittenAddress;
pub use analysis::{Analysis, Function, Place};
pub use control_flow::{Call, ControlFlow, JumpTable};
pub use export::Export;
pub use listing::{Lister, Microcode};
pub use names::{Names, Target};
pub use program::{Module, Processor, Program, Segment};
pub use values::{Access, Reference};
pub use xrefs::{Use, Xref};
