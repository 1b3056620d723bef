//! The privileged registers as a dump holds them: the 8 KB at 0x1200_0000.

use crate::registers::{Csr, Display, Smode1, Smode2, privileged as address};
use crate::{FifoStatus, Gs, video};

pub type PrivilegedPage = [u8; 0x2000];

/// The registers cannot tell all video modes apart, so the page's last sixteen bytes, which belong
/// to no register, hold [`MODE_MARK`] and the mode's number in SetGsCrt.
const MODE_OFFSET: u32 = 0x1ff0;
const MODE_MARK: u64 = u64::from_le_bytes(*b"TWINSTEP");

/// Values of SMODE1.LC, by which PCSX2 knows the modes that have no colour system.
const LC_HDTV: u32 = 22;
const LC_SDTV: u32 = 32;

/// Those that decide the picture.
const DISPLAY_REGISTERS: [u32; 9] = [
    address::PMODE,
    address::SMODE1,
    address::SMODE2,
    address::SYNCV,
    address::DISPFB1,
    address::DISPLAY1,
    address::DISPFB2,
    address::DISPLAY2,
    address::BGCOLOR,
];

fn index(register: u32) -> usize {
    (register as usize % size_of::<PrivilegedPage>()) / 8
}

/// The mode that these registers most likely mean.
fn guess_mode(smode1: Smode1, smode2: Smode2, lines: u32) -> u32 {
    match (smode1.cmod(), smode1.lc(), lines) {
        (mode @ (video::NTSC | video::PAL), ..) => mode,
        (_, LC_HDTV, _) if smode2.int() => 0x51,
        (_, LC_HDTV, _) => 0x52,
        _ if smode2.int() => video::NTSC,
        (_, LC_SDTV, ..=480) => 0x50,
        (_, LC_SDTV, ..=576) => 0x53,
        (.., ..=480) => 0x1a,
        (.., ..=600) => 0x2b,
        (.., ..=768) => 0x3b,
        _ => 0x4a,
    }
}

impl Gs {
    pub fn privileged_page(&self) -> Box<PrivilegedPage> {
        let state = &self.privileged;
        let smode1 = state.smode1.with_cmod(video::colour_system(state.mode));
        let smode1 = match state.mode {
            0x50 | 0x53 => smode1.with_lc(LC_SDTV),
            0x51 | 0x52 => smode1.with_lc(LC_HDTV),
            _ => smode1,
        };
        let read = |register| (register, self.read_privileged(register, FifoStatus::Empty));
        let mut page = Box::new([0; _]);
        for (register, value) in [
            (address::PMODE, state.pmode.0),
            (address::SMODE1, smode1.0),
            (address::SMODE2, state.smode2.0),
            (address::SYNCV, state.syncv.0),
            (address::DISPFB1, state.dispfb[0].0),
            (address::DISPLAY1, state.display[0].0),
            (address::DISPFB2, state.dispfb[1].0),
            (address::DISPLAY2, state.display[1].0),
            (address::BGCOLOR, state.bgcolor.into()),
            read(address::CSR),
            (address::IMR, u64::from(!state.unmasked & 0x7f) << 8),
            read(address::SIGLBLID),
            (MODE_OFFSET, MODE_MARK),
            (MODE_OFFSET + 8, state.mode.into()),
        ] {
            page.as_chunks_mut().0[index(register)] = value.to_le_bytes();
        }
        page
    }

    /// Takes what decides the picture, and leaves events and interrupts alone.
    pub fn set_privileged_page(&mut self, page: &PrivilegedPage) {
        let read = |register| u64::from_le_bytes(page.as_chunks().0[index(register)]);
        for register in DISPLAY_REGISTERS {
            self.write_privileged(register, read(register));
        }
        let state = &mut self.privileged;
        let lines = state.display.map(|display: Display| display.dh() + 1);
        let lines = (lines[0] * state.pmode.en1() as u32).max(lines[1] * state.pmode.en2() as u32);
        state.mode = match read(MODE_OFFSET) {
            MODE_MARK => read(MODE_OFFSET + 8) as u32,
            _ => guess_mode(state.smode1, state.smode2, lines),
        };
        state.odd_field = Csr(read(address::CSR)).field();
    }

    /// CSR.FIELD.
    pub fn odd_field(&self) -> bool {
        self.privileged.odd_field
    }

    pub fn set_odd_field(&mut self, odd: bool) {
        self.privileged.odd_field = odd;
    }
}
