//! Line and field timing of the video modes, from the BT.601, CEA-861 and VESA DMT standards.

use serde::{Deserialize, Serialize};
use twinstep_support::EE_HZ;

pub const NTSC: u32 = 2;
pub const PAL: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Video {
    pub cycles_per_field: u64,
    pub half_lines_per_field: u32,
    pub blank_half_lines: u32,
    pub interlaced: bool,
}

/// Pixel clock in kHz, clocks a line, lines a frame, and how many of those are visible.
struct Standard(u64, u64, u32, u32);

fn standard(mode: u32) -> Option<Standard> {
    Some(match mode {
        0 | NTSC | 0x72 | 0x82 => Standard(13_500, 858, 525, 480),
        1 | PAL | 0x73 | 0x83 => Standard(13_500, 864, 625, 576),
        0x1a => Standard(25_175, 800, 525, 480),
        0x1b => Standard(31_500, 832, 520, 480),
        0x1c => Standard(31_500, 840, 500, 480),
        0x1d => Standard(36_000, 832, 509, 480),
        0x2a => Standard(36_000, 1024, 625, 600),
        0x2b => Standard(40_000, 1056, 628, 600),
        0x2c => Standard(50_000, 1040, 666, 600),
        0x2d => Standard(49_500, 1056, 625, 600),
        0x2e => Standard(56_250, 1048, 631, 600),
        0x3b => Standard(65_000, 1344, 806, 768),
        0x3c => Standard(75_000, 1328, 806, 768),
        0x3d => Standard(78_750, 1312, 800, 768),
        0x3e => Standard(94_500, 1376, 808, 768),
        0x4a => Standard(108_000, 1688, 1066, 1024),
        0x4b => Standard(135_000, 1688, 1066, 1024),
        0x50 => Standard(27_000, 858, 525, 480),
        0x51 => Standard(74_250, 2200, 1125, 1080),
        0x52 => Standard(74_250, 1650, 750, 720),
        0x53 => Standard(27_000, 864, 625, 576),
        _ => return None,
    })
}

pub fn is_known(mode: u32) -> bool {
    standard(mode).is_some()
}

/// SMODE1.CMOD for a mode. An unknown mode runs as NTSC.
pub fn colour_system(mode: u32) -> u32 {
    match standard(mode) {
        Some(Standard(13_500, _, 625, _)) => PAL,
        Some(Standard(13_500, ..)) | None => NTSC,
        Some(_) => 0,
    }
}

/// The shape of the screen that the mode is meant for.
pub fn aspect(mode: u32) -> f32 {
    match mode {
        0x51 | 0x52 => 16.0 / 9.0,
        0x4a | 0x4b => 5.0 / 4.0,
        _ => 4.0 / 3.0,
    }
}

impl Video {
    /// Half lines from the start of the vertical blank to the GS's own sync: 3.5 lines in NTSC and
    /// 3 in PAL, as PCSX2's authors timed them on consoles.
    pub fn half_lines_to_sync(&self) -> u32 {
        if matches!(self.half_lines_per_field, 625 | 628) { 6 } else { 7 }
    }

    /// An unknown mode runs as NTSC.
    pub(crate) fn new(mode: u32, interlace_wanted: bool) -> Self {
        let Some(Standard(kilohertz, clocks, lines, visible)) = standard(mode) else {
            return Self::new(NTSC, interlace_wanted);
        };
        let two_fields = kilohertz == 13_500 || mode == 0x51;
        let interlaced = two_fields && interlace_wanted;
        let (half_lines, visible_half_lines) = match lines {
            _ if !two_fields => (2 * lines, 2 * visible),
            _ if interlaced => (lines, visible),
            // Without interlace a field has whole lines: 263 for NTSC, 314 for PAL.
            625 => (628, visible),
            _ => (lines + 1, visible),
        };
        Self {
            cycles_per_field: EE_HZ * clocks * half_lines as u64 / (2000 * kilohertz),
            half_lines_per_field: half_lines,
            blank_half_lines: half_lines - visible_half_lines,
            interlaced,
        }
    }
}
