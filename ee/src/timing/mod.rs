//! How long instructions take. Both back ends count from this one model.

mod caches;
mod estimate;
mod hits;
mod issue;
mod pipeline;

pub(crate) use caches::Caches;
pub use estimate::issue_cycles;
pub(crate) use hits::Hits;
pub(crate) use issue::Issue;
pub(crate) use pipeline::{Pipeline, Residue};
use serde::{Deserialize, Serialize};

/// Raised by every change to the model that alters a cycle count.
pub const TIMING_REVISION: u32 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Timing {
    /// Issue, latencies, interlocks, branch costs and a fixed cost by memory region.
    #[default]
    Pipeline,
    /// The same, with both caches and branch prediction.
    Full,
}

/// Cycles added to the pipeline's own.
pub(crate) mod cycles {
    pub const TAKEN_BRANCH: u32 = 1;
    pub const REGISTER_JUMP: u32 = 2;
    pub const SKIPPED_SLOT: u32 = 3;
    pub const EXCEPTION: u32 = 9;
    pub const MISPREDICTION: u32 = 3;

    pub const LINE_FILL: u32 = 40;
    pub const WRITE_BACK: u32 = 8;
    pub const UNCACHED_LOAD: u32 = 32;
    pub const UNCACHED_STORE: u32 = 2;
    /// A 128-byte read-ahead, spread over eight quadword loads.
    pub const ACCELERATED_LOAD: u32 = 6;
    pub const IO_LOAD: u32 = 16;
    pub const IO_STORE: u32 = 4;
}
