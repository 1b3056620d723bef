//! What the kernel remembers of the console: its owner's settings, the video mode and GS_IMR.

use serde::{Deserialize, Serialize};
use twinstep_iop::{Language, Region};

use super::calls::Answer;
use super::guest::Guest;

const GS_CSR: u32 = 0x1200_1000;
const GS_RESET: u64 = 0x200;
const GS_IMR: u32 = 0x1200_1010;
const NTSC: u32 = 2;
const PAL: u32 = 3;

const SETTINGS2_BYTES: u32 = 128;

proc_bitfield::bitfield! {
    /// ps2sdk's `ConfigParam`. Its other fields start at zero, which is 4:3 and UTC.
    struct ConfigParam(u32) {
        not_japanese: bool @ 4,
        version: u8 @ 13..16,
        language: u8 @ 16..21,
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct System {
    pub arguments: Vec<Vec<u8>>,
    settings: u32,
    /// ps2sdk's `Config2Param`, and whatever a program has stored after it.
    settings2: Vec<u8>,
    /// GS_IMR, which cannot be read back.
    gs_mask: u64,
    pub horizontal: [u32; 3],
    pub vertical: u32,
}

impl System {
    pub fn new(language: Language) -> Self {
        const VERSION: u8 = 2;
        // The first block says English for the languages that came later.
        let first =
            if language as u8 > Language::Portuguese as u8 { Language::English } else { language };
        let settings = ConfigParam(0)
            .with_not_japanese(language != Language::Japanese)
            .with_version(VERSION)
            .with_language(first as u8);
        Self {
            settings: settings.0,
            settings2: vec![0, 0, VERSION, language as u8],
            ..Self::default()
        }
    }

    /// Resets the GS, masks its interrupts, and shows the region's own video mode.
    pub fn reset_gs(&mut self, guest: &mut Guest) {
        guest.set_io64(GS_CSR, GS_RESET);
        self.gs_mask(guest, Some(0xff00));
        let mode = if guest.devices.locale().region == Region::Europe { PAL } else { NTSC };
        self.set_crt(guest, 1, mode, 0);
    }

    pub fn set_crt(&mut self, guest: &mut Guest, interlaced: u32, mode: u32, frame: u32) -> Answer {
        self.vertical = mode & 0xff;
        guest.devices.set_crt(interlaced & 1 != 0, mode & 0xff, frame & 1 != 0);
        Some(0)
    }

    pub fn get_settings(&self, guest: &mut Guest, into: u32) -> Answer {
        guest.set_each(&[into], [self.settings]);
        Some(0)
    }

    pub fn set_settings(&mut self, guest: &mut Guest, from: u32) -> Answer {
        self.settings = guest.word(from);
        Some(0)
    }

    fn settings2(&mut self, size: u32, offset: u32) -> &mut [u8] {
        self.settings2.resize(SETTINGS2_BYTES as usize, 0);
        let end = offset.saturating_add(size).min(SETTINGS2_BYTES) as usize;
        self.settings2.get_mut(offset as usize..end).unwrap_or_default()
    }

    pub fn get_settings2(
        &mut self,
        guest: &mut Guest,
        into: u32,
        size: u32,
        offset: u32,
    ) -> Answer {
        guest.set_bytes(into, self.settings2(size, offset));
        Some(0)
    }

    pub fn set_settings2(
        &mut self,
        guest: &mut Guest,
        from: u32,
        size: u32,
        offset: u32,
    ) -> Answer {
        let part = self.settings2(size, offset);
        part.copy_from_slice(&guest.bytes(from, part.len()));
        Some(0)
    }

    pub fn set_horizontal(&mut self, parameters: [u32; 3]) -> Answer {
        self.horizontal = parameters;
        Some(0)
    }

    /// Returns the mask as it was.
    pub fn gs_mask(&mut self, guest: &mut Guest, new: Option<u64>) -> u64 {
        let old = self.gs_mask;
        if let Some(new) = new {
            self.gs_mask = new;
            guest.set_io64(GS_IMR, new);
        }
        old
    }
}
