//! The `twinstep` binary, used as a person would use it.
#![cfg(unix)]

mod bad_input;
mod cards;
mod gdb;
mod inspect;
mod names;
mod pine;
mod replay;
mod rig;
mod runs;
#[cfg(all(feature = "window", target_os = "linux"))]
mod window;
mod workbench;
