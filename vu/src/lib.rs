//! The PlayStation 2's vector units and their VIFs.
//!
//! Internal to Twinstep: any item here can change in any release.

mod control;
pub mod decode;
mod disassemble;
mod interpreter;
mod kick;
mod pipeline;
mod recompiler;
mod registers;
#[cfg(any(test, fuzzing))]
mod tests;
mod unit;
pub mod vif;

pub use disassemble::{disassemble, disassemble_macro};
pub use kick::{Kicked, NoPort, Port};
pub use registers::{FlagSet, Registers, Vector};
#[cfg(fuzzing)]
pub use tests::equivalence::vu_code;
pub use unit::{Unit, Vu};
