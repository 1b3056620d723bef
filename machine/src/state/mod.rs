//! Saving, restoring and hashing a machine.

mod label;
mod limits;
mod origin;
mod snapshot;
mod to_2;

use std::hash::Hasher;
use std::sync::Arc;

use serde::Deserialize;
use twinstep_bios::ee::EeKernel;
use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;
use twinstep_formats::Elf;
use twinstep_schema::Section;
use xxhash_rust::xxh3::Xxh3;

pub use self::label::{PICTURE, Thumbnail};
use self::origin::Origin;
pub use self::snapshot::{Buffers, Snapshot};
use crate::board::Board;
use crate::{Machine, Result};

/// The revision of the list that [`Machine::state_hash`] covers.
pub const STATE_HASH_VERSION: u32 = 1;

/// The section of a snapshot that holds the whole console.
pub static MACHINE: Section = Section::new(
    "machine",
    &[include_str!("../../schema/1.txt"), include_str!("../../schema/2.txt")],
    &[to_2::migrate],
);

/// The contents of [`MACHINE`]. [`Machine::snapshot`] writes the same parts in the same order.
#[derive(Deserialize)]
pub struct Saved {
    program: Origin,
    ee: Core,
    ee_kernel: EeKernel,
    iop_kernel: IopKernel,
    board: Box<Board>,
}

impl Machine {
    pub fn snapshot(&mut self) -> Snapshot {
        self.board.gs.drain();
        self.board.vu1.settle();
        let mut snapshot = Snapshot::default();
        snapshot.spare = std::mem::take(&mut self.spare_buffers);
        snapshot.put(
            &MACHINE,
            &(self.origin(), &self.ee.core, &self.kernel, &self.iop_kernel, &self.board),
        );
        self.put_host_layer(&mut snapshot);
        snapshot
    }

    /// Carries on from `snapshot`. On an error the machine is as it was.
    ///
    /// Cards that the user inserted keep their contents: going back in time never loses a save.
    /// The EE's traps and watchpoints stay set. The timing becomes the snapshot's.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.is_foreign() {
            limits::check(&snapshot.value(&MACHINE)?)?;
        }
        self.take_on(snapshot)
    }

    pub(crate) fn take_on(&mut self, snapshot: &Snapshot) -> Result<()> {
        let Saved { program: origin, mut ee, ee_kernel: kernel, iop_kernel, mut board } =
            snapshot.require(&MACHINE)?;
        let layer = snapshot.get(&crate::HOST_LAYER)?.unwrap_or_default();
        // A save that has only just been finished must outlast the restore.
        self.settle_cards();
        self.accept(&origin, ee.timing())?;

        board.gs.continue_recording_of(&self.board.gs);
        self.carry_storage_to(&mut board, layer);
        board.probes = std::mem::take(&mut self.board.probes);
        self.board = board;
        ee.memory.take_place_of(&mut self.ee.core.memory);
        self.ee.core = ee;
        self.kernel = kernel;
        self.iop_kernel = iop_kernel;
        self.stop = origin.stop;
        self.apply_options();
        if origin.chained_path != self.chained_path {
            let chained = |path: &String| Elf::parse(path, self.read_file(path)?).ok();
            let chained = origin.chained_path.as_ref().and_then(chained);
            self.elf = chained.map(Arc::new).or_else(|| self.program.elf.clone());
            self.chained_path = origin.chained_path;
        }
        self.renew_rewrites();
        Ok(())
    }

    /// A hash of the guest's memories and registers.
    pub fn state_hash(&mut self) -> u64 {
        let mut hasher = Xxh3::new();
        hasher.write_u32(STATE_HASH_VERSION);
        self.ee.core.hash_state(&mut hasher);
        self.board.hash_state(&mut hasher);
        hasher.finish()
    }

    /// A hash of the merged picture, before deinterlacing.
    pub fn frame_hash(&mut self) -> u64 {
        let picture = self.picture();
        let mut hasher = Xxh3::new();
        hasher.update(&picture.width.to_le_bytes());
        hasher.update(&picture.height.to_le_bytes());
        hasher.update(&picture.rgba);
        hasher.finish()
    }
}
