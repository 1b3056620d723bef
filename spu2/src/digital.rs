//! The S/PDIF registers, two of whose modes change how a core reads its input ring.

use serde::{Deserialize, Serialize};

use crate::memory::RING;

/// The registers from SPDIF_OUT on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digital(pub [u16; 8]);

impl Digital {
    /// Whether a core's input is 32-bit samples that go past its mixer. Core 0's are a compressed
    /// stream for a receiver, and core 1's replace the console's output.
    pub fn bypasses(&self, core: usize) -> bool {
        self.0[0] & [0x100, 0x004][core & 1] != 0
    }

    /// The halfwords of a core's input ring that one sample takes.
    pub fn input_stride(&self, core: usize) -> u16 {
        1 + u16::from(self.bypasses(core))
    }

    /// Where a core is in its input ring, when the capture rings are at `position`.
    pub fn input_position(&self, core: usize, position: u16) -> u16 {
        position % RING * self.input_stride(core) % RING
    }
}
