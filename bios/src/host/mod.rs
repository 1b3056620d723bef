//! What the kernels reach outside the console: the disc, the `host:` folder and the terminal.

mod changes;
mod files;
mod kept;
mod layer;
mod names;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use twinstep_formats::Disc;

pub use files::{Files, Kind, Writes};
pub use kept::KeptLayer;
pub use layer::Layer;

/// The machine drains the console every frame. This bounds it for a guest that floods it.
const CONSOLE_LIMIT: usize = 16 << 20;

/// Only the layer of `files` is part of a snapshot. Open files are saved as a path and a position.
#[derive(Clone, Default)]
pub struct Host {
    pub disc: Option<Arc<Disc>>,
    /// What `host:` names.
    pub files: Files,
    pub iop_modules: crate::iop::IopModules,
    /// What the guest has printed.
    pub console: Vec<u8>,
}

impl Host {
    pub fn print(&mut self, text: &[u8]) {
        if self.console.len() < CONSOLE_LIMIT {
            self.console.extend_from_slice(text);
        }
    }
}
