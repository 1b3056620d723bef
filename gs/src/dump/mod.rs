//! The GS's side of a dump in PCSX2's format, which `docs/gs-dumps.md` lays out.
//!
//! A dump is a *frozen* GS (its registers and local memory), and then the *traffic* that it was
//! sent, with the privileged registers at each vertical blank.

mod draws;
mod frozen;
mod privileged_page;
mod prologue;
mod recorder;
mod views;

pub use draws::{DrawSummary, FrameDraws};
pub use frozen::{FROZEN_VERSION, check_frozen};
pub use privileged_page::PrivilegedPage;
pub(crate) use recorder::Recorder;
pub use views::{Bitmap, DrawView, RegisterText};

use crate::registers::{Csr, privileged};
use crate::timing::EE_CYCLES_PER_GS_CYCLE;
use crate::{Gs, Path};

/// Something that passed between the GS and the rest of the console.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// Whole GIF tags with their data, from all three paths as one.
    Gif(Vec<u128>),
    /// This many quadwords of a local-to-host transfer were read.
    Download(u32),
}

impl Gs {
    /// Starts or stops keeping the traffic for [`Gs::take_traffic`].
    pub fn set_recording(&mut self, on: bool) {
        self.recorder = on.then(|| self.recorder.take().unwrap_or_default());
    }

    /// The traffic since the last call.
    pub fn take_traffic(&mut self) -> Vec<Traffic> {
        self.recorder.as_mut().map(|recorder| recorder.take()).unwrap_or_default()
    }

    /// Goes on with the recording of a GS that this one replaces, as when a state is loaded.
    pub fn continue_recording_of(&mut self, replaced: &Self) {
        self.set_recording(replaced.recorder.is_some());
        self.record_whole_state();
    }

    /// Takes all of `data`, with no EE to answer a SIGNAL or a FINISH. Returns false, with some data
    /// left, once the drawing since [`Gs::take_cycles`] has passed `most_ee_cycles`.
    #[must_use]
    pub fn replay(&mut self, path: Path, mut data: &[u128], most_ee_cycles: u64) -> bool {
        while !data.is_empty() {
            let spent = self.cycles.saturating_mul(EE_CYCLES_PER_GS_CYCLE);
            let Some(left) = most_ee_cycles.checked_sub(spent) else { return false };
            data = &data[self.feed_within(path, data, left).taken..];
            self.finish();
            if self.stalled() {
                self.write_privileged(privileged::CSR, Csr(0).with_causes(1).0);
            }
        }
        true
    }

    /// Reads quadwords of a local-to-host transfer, and drops them.
    pub fn replay_download(&mut self, quadwords: u32) {
        let count = self.download_left().min(quadwords as usize);
        self.transfer.bytes_done += 16 * count as u32;
        self.record_download(count);
    }

    /// Makes a path read its next quadword as a tag.
    pub fn abandon_packet(&mut self, path: Path) {
        self.paths[path as usize] = crate::gif::PathState::default();
    }
}
