//! The `twinstep` binary, used as a person would use it.
#![cfg(unix)]

mod against;
mod bad_input;
mod cards;
mod disc;
mod gdb;
mod gs_dumps;
mod inspect;
mod layers;
mod names;
mod outputs;
mod packs;
mod patches;
mod pine;
mod port;
mod reading;
mod renderers;
mod replay;
mod rig;
mod runs;
mod scripts;
#[cfg(all(feature = "window", target_os = "linux"))]
mod window;
mod workbench;
