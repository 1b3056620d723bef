//! What is known about a program before it runs: its code, its names and its types.

pub mod bind;
pub mod code;
mod found;
pub mod image;
pub mod links;
pub mod matching;
pub mod operands;
pub mod overlay;
pub mod remedy;
pub mod signature;
pub mod ways;
