//! The Graphics Synthesizer in compute shaders, with upscaling.
//!
//! The GPU holds the GS's real memory, and draws into it by the software renderer's rules, in 32-bit
//! integers only. So both give the same bits, and no format, blend or feedback is a special case.
//!
//! | Word | Meaning |
//! |-|-|
//! | Sample | One of `scale` x `scale` values that a word of memory has beside its own. Only the picture shows them |
//! | Part | A sprite, the inside of a triangle, or up to eight pixels of a line: it draws a pixel at most once |
//! | Tile | 8x8 pixels, with the list of the parts that can touch them |
//! | Pass | Primitives that are drawn together: they have one frame buffer and one Z buffer, and none samples what another wrote |
//! | Job | One dispatch of a kernel, with its parameters |
//!
//! Internal to Twinstep: any item here can change in any release.

mod clut;
mod context;
mod draw;
mod kernels;
mod layout;
mod pages;
mod recorder;
mod renderer;
mod scan;
mod storage;
mod transfers;

use std::sync::Arc;

use twinstep_gs::renderer::{Device, Fault, LocalMemory, Renderer};

use crate::context::Context;
use crate::renderer::GpuRenderer;

/// A graphics device that is ready to draw at one scale.
pub struct Gpu(Arc<Context>);

impl Gpu {
    /// Opens the host's fastest device, and takes the memory that `scale` needs. That is 1 to 8.
    pub fn open(scale: u32) -> Result<Self, Fault> {
        Context::open(scale).map(|context| Self(Arc::new(context)))
    }

    /// Destroys the device, as a driver's reset would. It is for tests.
    pub fn lose(&self) {
        self.0.device.destroy();
    }

    /// What has been asked of the device so far.
    pub fn traffic(&self) -> Traffic {
        *self.0.traffic()
    }
}

/// Counts of what costs time on a real GPU, whatever is drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub submissions: u64,
    pub jobs: u64,
    pub bytes_sent: u64,
    pub bytes_read: u64,
}

impl Device for Gpu {
    fn scale(&self) -> u32 {
        self.0.scale
    }

    fn start(&self, memory: Arc<LocalMemory>) -> Result<Box<dyn Renderer>, Fault> {
        Ok(Box::new(self.0.guard(|| Ok(GpuRenderer::new(self.0.clone(), memory)))?))
    }

    fn fault(&self) -> Option<Fault> {
        self.0.check().err()
    }
}
