//! The whole PlayStation 2: bus, scheduler, DMA and snapshots.
//!
//! Internal to Twinstep: any item here can change in any release.

mod board;
mod debug;
mod diagnosis;
mod dmac;
mod error;
pub mod gs_dump;
mod injected;
mod intc;
mod machine;
mod patches;
mod program;
mod reset;
mod scheduler;
mod state;
mod storage;
mod timers;
mod video;

pub use debug::{Activity, IopDebugger, Processor, Unit, peek_iop, poke_iop};
pub use diagnosis::Unimplemented;
pub use error::{Error, Result};
pub use machine::{Event, Machine, Options, Stop, Work};
pub use program::{Program, released_demo};
pub use state::{Buffers, MACHINE, PICTURE, STATE_HASH_VERSION, Saved, Snapshot, Thumbnail};
pub use storage::{Driven, Escort, HOST_LAYER, STARTING_FILES, StartingFiles};
pub use twinstep_bios::iop::{IopModules, Want};
pub use twinstep_ee::{Backend, Timing};
pub use twinstep_gs::renderer::Device as DrawingDevice;
pub use twinstep_gs::{PendingPicture, Picture};
pub use twinstep_iop::{Buttons, Card, Language, PadState};

/// Changes whenever the same program and input can take a different number of cycles.
pub const TIMING_REVISION: u32 = twinstep_ee::TIMING_REVISION + BOARD_TIMING_REVISION;

/// Counts changes to the timing of everything but the EE's core.
const BOARD_TIMING_REVISION: u32 = 2;
