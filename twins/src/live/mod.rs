//! Hooks in a running game.

pub mod arguments;
pub mod call;
mod capturing;
mod closures;
pub mod dispatch;
pub mod injected;
pub mod invocation;
mod native;
mod passing;
pub mod profile;
mod sampling;
mod saved;
pub mod session;
pub mod slot;
pub mod trace;
pub mod trust;
mod verifying;
pub mod writes;
