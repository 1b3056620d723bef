//! For callers that learn a program's functions and types only while it runs, as a script does.
//!
//! `#[hook]` and `#[guest_fn]` make their declarations at compile time. Here the same declarations
//! are made from debug information, so calls and twins of either kind take one path from there on.

pub mod callable;
pub mod closure;
pub mod directory;
pub mod heap;
mod layouts;
pub mod value;
