//! KON and KOFF. A write only asks; the core acts on it between two samples.
//!
//! On a console, a voice makes its first sample two samples after KON is written (PCSX2 97ed7810).
//! Until then, a key-off or a second key-on does nothing to the new note, and a write to LSAX does
//! not yet override the sample's own loop start.

use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::voice::Voice;

/// Each mask has a bit for each voice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeyRequests {
    /// The bits written to KON since the last sample.
    pub on: u32,
    /// The bits written to KOFF since the last sample.
    pub off: u32,
    /// The voices that start with the next sample.
    starting: u32,
}

impl KeyRequests {
    pub fn any(&self) -> bool {
        self.on | self.off | self.starting != 0
    }

    pub fn serve(&mut self, voices: &mut [Voice], memory: &mut Memory) {
        for (index, voice) in voices.iter_mut().enumerate() {
            if self.starting >> index & 1 != 0 {
                voice.key_on(memory);
            } else if self.off >> index & 1 != 0 {
                voice.envelope.key_off();
            }
        }
        *self = Self { on: 0, off: 0, starting: self.on & !self.starting };
    }
}
