//! The registers on the EE's bus: events and interrupts, and the settings of the display.

use serde::{Deserialize, Serialize};

use crate::Gs;
use crate::registers::{Csr, DispFb, Display, Pmode, Smode1, Smode2, Syncv, privileged as address};
use crate::video::{self, Video};

// Interrupt causes, by their bits in CSR. IMR has them eight bits higher.
const SIGNAL: u8 = 1;
const FINISH: u8 = 2;
const HSINT: u8 = 4;
const VSINT: u8 = 8;

const REVISION: u32 = 0x1b;
const ID: u32 = 0x55;

/// The address lines that choose a register; the rest only make mirrors.
const DECODED: u32 = 0x1200_13f0;

/// CSR.FIFO.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FifoStatus {
    Partial = 0,
    Empty = 1,
    AlmostFull = 2,
}

#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub(crate) struct Privileged {
    pub pmode: Pmode,
    pub smode1: Smode1,
    pub smode2: Smode2,
    pub syncv: Syncv,
    pub dispfb: [DispFb; 2],
    pub display: [Display; 2],
    pub bgcolor: u32,
    /// The video mode, by its number in SetGsCrt.
    pub mode: u32,
    /// CSR.FIELD.
    pub odd_field: bool,
    causes: u8,
    /// The inverse of IMR.
    pub unmasked: u8,
    interrupt: bool,
    busdir: bool,
    sigid: u32,
    lblid: u32,
    /// A SIGNAL that came before the last one was acknowledged. Drawing waits with it.
    second_signal: Option<u64>,
    pub finish_requested: bool,
}

/// SIGNAL and LABEL hold an id and, above it, the mask of the bits to take from it.
fn merge_id(id: &mut u32, value: u64) {
    let mask = (value >> 32) as u32;
    *id = *id & !mask | value as u32 & mask;
}

impl Privileged {
    /// A reset also clears the display's settings (PCSX2, tested on a console). The sync goes on.
    pub fn reset(&mut self) {
        let Self { mode, smode1, syncv, odd_field, interrupt, .. } = *self;
        let smode1 = smode1.with_sint(false);
        *self = Self { smode1, syncv, mode, odd_field, interrupt, ..Self::default() };
    }

    fn raise(&mut self, cause: u8) {
        self.interrupt |= cause & !self.causes & self.unmasked != 0;
        self.causes |= cause;
    }

    pub fn signal(&mut self, value: u64) {
        if self.causes & SIGNAL == 0 {
            merge_id(&mut self.sigid, value);
            self.raise(SIGNAL);
        } else {
            self.second_signal = Some(value);
        }
    }

    pub fn label(&mut self, value: u64) {
        merge_id(&mut self.lblid, value);
    }

    fn acknowledge(&mut self, causes: u8) {
        self.causes &= !causes;
        if let Some(value) = self.second_signal.take() {
            self.signal(value);
        }
    }

    fn siglblid(&self) -> u64 {
        (self.lblid as u64) << 32 | self.sigid as u64
    }
}

impl Gs {
    /// The doubleword that holds `paddr`. All but SIGLBLID read as CSR.
    pub fn read_privileged(&self, paddr: u32, fifo: FifoStatus) -> u64 {
        let state = &self.privileged;
        if paddr & DECODED == address::SIGLBLID {
            return state.siglblid();
        }
        let csr = Csr(0).with_causes(state.causes).with_fifo(fifo as u32);
        csr.with_field(state.odd_field)
            .with_nfield(state.odd_field)
            .with_rev(REVISION)
            .with_id(ID)
            .0
    }

    pub fn write_privileged(&mut self, paddr: u32, value: u64) {
        let state = &mut self.privileged;
        match paddr & DECODED {
            address::PMODE => state.pmode = Pmode(value),
            address::SMODE1 => {
                state.smode1 = Smode1(value);
                if let mode @ (video::NTSC | video::PAL) = state.smode1.cmod() {
                    state.mode = mode;
                }
            }
            address::SYNCV => state.syncv = Syncv(value),
            address::SMODE2 => state.smode2 = Smode2(value),
            address::DISPFB1 => state.dispfb[0] = DispFb(value),
            address::DISPFB2 => state.dispfb[1] = DispFb(value),
            address::DISPLAY1 => state.display[0] = Display(value),
            address::DISPLAY2 => state.display[1] = Display(value),
            address::BGCOLOR => state.bgcolor = value as u32 & 0xff_ffff,
            // The mode's number fixes the length of a line.
            address::SRFSH | address::SYNCH1 | address::SYNCH2 => {}
            address::EXTWRITE if value & 1 != 0 => self.unknowns.note("GS feedback write"),
            address::EXTBUF | address::EXTDATA | address::EXTWRITE => {}
            address::CSR if Csr(value).reset() => self.reset(),
            address::CSR => state.acknowledge(Csr(value).causes()),
            address::IMR => {
                let unmasked = !(value >> 8) as u8 & 0x1f;
                state.interrupt |= state.causes & unmasked & !state.unmasked != 0;
                state.unmasked = unmasked;
            }
            address::BUSDIR => state.busdir = value & 1 != 0,
            address::SIGLBLID => (state.sigid, state.lblid) = (value as u32, (value >> 32) as u32),
            _ => self.unknowns.note(format!("GS privileged register {paddr:#010x}")),
        }
    }

    /// A store of up to four `bytes`, which leaves the rest of the register as it is.
    pub fn write_privileged_part(&mut self, paddr: u32, bytes: u32, value: u32) {
        let (state, upper) = (&self.privileged, paddr & 4 != 0);
        let old = match paddr & DECODED {
            address::PMODE => state.pmode.0,
            address::SMODE1 => state.smode1.0,
            address::SMODE2 => state.smode2.0,
            address::SYNCV => state.syncv.0,
            address::BGCOLOR => state.bgcolor.into(),
            address::IMR => u64::from(!state.unmasked) << 8,
            address::BUSDIR => state.busdir.into(),
            address::DISPFB1 => state.dispfb[0].0,
            address::DISPFB2 => state.dispfb[1].0,
            address::DISPLAY1 => state.display[0].0,
            address::DISPLAY2 => state.display[1].0,
            address::SIGLBLID => state.siglblid(),
            _ if upper => return,
            _ => 0,
        };
        let shift = 8 * (paddr & 7);
        let part = u64::from(u32::MAX >> (32 - 8 * bytes.clamp(1, 4))) << shift;
        self.write_privileged(paddr, old & !part | u64::from(value) << shift & part);
    }

    /// Whether BUSDIR points from the GS to the host.
    pub fn bus_reversed(&self) -> bool {
        self.privileged.busdir
    }

    /// Whether a second SIGNAL waits for the EE to acknowledge the first.
    #[inline]
    pub fn stalled(&self) -> bool {
        self.privileged.second_signal.is_some()
    }

    #[inline]
    pub fn finish_requested(&self) -> bool {
        self.privileged.finish_requested
    }

    /// Answers a FINISH, once the drawing before it has had its time.
    pub fn finish(&mut self) {
        if std::mem::take(&mut self.privileged.finish_requested) {
            self.privileged.raise(FINISH);
        }
    }

    /// Whether an unmasked cause arose since the last call.
    #[inline]
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.privileged.interrupt)
    }

    pub fn hblank(&mut self) {
        self.privileged.raise(HSINT);
    }

    /// Whether [`Gs::hblank`] would change anything. Only a write to CSR makes this true again.
    #[inline]
    pub fn wants_hblank(&self) -> bool {
        self.privileged.causes & HSINT == 0
    }

    /// The vertical sync, a few lines into the blank.
    ///
    /// FIELD alternates only in a television mode whose fields end on half a line, and otherwise
    /// stays set. SMODE2 has no say (PCSX2/HardwareTests, progressive_field).
    pub fn vsync(&mut self) {
        let state = &mut self.privileged;
        let alternates = state.smode1.cmod() != 0 && state.syncv.half_line();
        state.odd_field = !(alternates && state.odd_field);
        state.raise(VSINT);
    }

    /// Whether SMODE1.SINT holds back the sync, and with it both blanks' interrupts.
    #[inline]
    pub fn sync_stopped(&self) -> bool {
        self.privileged.smode1.sint()
    }

    /// What the kernel's SetGsCrt does.
    pub fn set_crt(&mut self, interlaced: bool, mode: u32, frame_mode: bool) {
        if !video::is_known(mode) {
            self.unknowns.note(format!("video mode {mode:#04x}"));
        }
        let state = &mut self.privileged;
        state.odd_field |= mode != state.mode;
        state.mode = mode;
        state.smode1 = Smode1(0).with_cmod(video::colour_system(mode));
        state.smode2 = Smode2(0).with_int(interlaced).with_ffmd(interlaced && frame_mode);
        state.syncv = Syncv(0).with_half_line(Video::new(mode, interlaced).interlaced);
    }

    /// The timing of the sync.
    pub fn video(&self) -> Video {
        Video::new(self.privileged.mode, self.privileged.syncv.half_line())
    }
}
