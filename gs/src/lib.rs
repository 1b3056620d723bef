//! The PlayStation 2's GIF and Graphics Synthesizer.
//!
//! The caller's thread parses packets, keeps the registers and works out drawing time. What touches
//! local memory is queued for `render`, which draws it by the rules of `draw`.
//!
//! Internal to Twinstep: any item here can change in any release.

// Some of `draw` and `render` is there only for the AVX2 rasterizer.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_imports))]

#[cfg(target_arch = "x86_64")]
mod avx2;
mod display;
mod draw;
pub mod dump;
mod environment;
mod gif;
mod input_fifo;
mod kick;
mod memory;
pub mod paths;
mod privileged;
pub mod registers;
mod render;
pub mod renderer;
#[cfg(target_arch = "x86_64")]
mod strips;
mod timing;
mod transfer;
mod video;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twinstep_support::Unknowns;

pub use display::{PendingPicture, Picture};
pub use gif::{Fed, Path};
pub use privileged::FifoStatus;
pub use render::{Rasterizer, Stats};
pub use video::Video;

#[allow(clippy::unsafe_derive_deserialize, reason = "its one `unsafe` only names SSE2")]
#[derive(Default, Serialize, Deserialize)]
pub struct Gs {
    paths: [gif::PathState; 3],
    environment: environment::Environment,
    vertices: kick::VertexQueue,
    transfer: transfer::Transfer,
    privileged: privileged::Privileged,
    /// GS cycles of work that the machine has not yet taken.
    cycles: u64,
    /// The page that was drawn to last.
    open_page: timing::Page,
    /// A setting has changed, or a transfer has come, since the last vertex.
    restarts: bool,
    #[serde(rename = "memory")]
    renderer: render::RenderQueue,
    /// What the next primitive joins. `None` once a register changes.
    #[serde(skip)]
    open_draw: Option<kick::OpenDraw>,
    /// Keeps the traffic while a dump is being made.
    #[serde(skip)]
    recorder: Option<Box<dump::Recorder>>,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Gs {
    pub fn new() -> Self {
        Self::default()
    }

    /// Draws on `workers` threads, or with 0 on the caller's. The results are the same.
    pub fn set_threads(&mut self, workers: usize) {
        self.drain();
        self.renderer.set_workers(workers);
    }

    /// Chooses between the specification and its fast twin. The results are the same.
    pub fn set_rasterizer(&mut self, rasterizer: Rasterizer) {
        self.drain();
        self.renderer.set_rasterizer(rasterizer);
    }

    /// Draws on `device`, or with `None` in software. What the guest sees is the same.
    pub fn set_device(&mut self, device: Option<Arc<dyn renderer::Device>>) {
        self.drain();
        self.renderer.set_device(device);
    }

    /// A reset through CSR. Local memory, the video mode and the GIF's paths are untouched.
    pub fn reset(&mut self) {
        self.close_draw();
        self.environment = environment::Environment::default();
        self.vertices = kick::VertexQueue::default();
        self.transfer = transfer::Transfer::default();
        self.privileged.reset();
        self.record_prologue();
    }

    /// EE cycles of drawing that the commands fed since the last call cost.
    #[inline]
    pub fn take_cycles(&mut self) -> u64 {
        std::mem::take(&mut self.cycles).saturating_mul(timing::EE_CYCLES_PER_GS_CYCLE)
    }

    /// Waits until local memory holds the result of every command. Call it before serialising.
    pub fn drain(&mut self) {
        self.close_draw();
        self.renderer.drain();
    }

    /// Hashes local memory, the CLUT buffer and the registers.
    pub fn hash_state(&mut self, mut hasher: &mut dyn Hasher) {
        self.drain();
        self.renderer.memory().hash(&mut hasher);
        (&self.paths, &self.environment, &self.vertices).hash(&mut hasher);
        (&self.transfer, &self.privileged).hash(&mut hasher);
    }

    /// The work done since this `Gs` was made or loaded.
    pub fn stats(&mut self) -> Stats {
        self.drain();
        self.renderer.stats()
    }
}
