//! Hooks in a running game.

pub mod call;
pub mod dispatch;
pub mod engine;
pub mod profile;
pub mod session;
pub mod trace;
pub mod trust;
