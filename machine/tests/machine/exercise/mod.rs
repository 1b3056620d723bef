//! Hostile guests made from any bytes, with what must hold for each. The property tests and the
//! fuzzers share them.

mod board;
mod chips;
mod states;

pub use board::{dma, ee_calls, ee_program};
pub use chips::{gif, ipu};
pub use states::{Forger, state};
