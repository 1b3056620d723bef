//! What the `twinstep` binary does in its own way on Windows. `scripts/windows` runs these under Wine.
#![cfg(windows)]

mod console;
mod files;
mod packs;
#[path = "../cli/rig.rs"]
#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
mod rig;
mod servers;
