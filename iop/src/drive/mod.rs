//! The disc drive and its controller, which also keeps the clock and the console's settings.
//!
//! A native cdvdman calls the methods of [`Drive`]; a guest's own driver reaches the same methods
//! through the registers.

mod clock;
mod controller;
mod locale;
mod mechanism;
mod registers;

use serde::{Deserialize, Serialize};

pub use clock::{DEFAULT_CLOCK, DateTime, from_bcd, to_bcd};
pub use locale::{Language, Locale, Region};
pub(crate) use mechanism::DMA_CYCLES_PER_WORD;
pub use mechanism::{COMMAND_CYCLES, Spindle};

use crate::IOP_HZ;
use mechanism::{Geometry, Mechanism};

pub const SECTOR_BYTES: usize = 2048;
/// A CD's first sector is two seconds in.
pub const CD_LEAD_IN: u32 = 150;
/// A DVD's first data sector has this physical number.
const DVD_FIRST_SECTOR: u32 = 0x3_0000;
const DVD_TOC_BYTES: usize = 2064;
const CD_TOC_BYTES: usize = 1024;

/// A disc.
pub trait Medium {
    fn sectors(&self) -> u32;
    fn is_dvd(&self) -> bool;
    /// The first sector of the second layer.
    fn layer_break(&self) -> Option<u32>;
    /// Returns false if the sector cannot be read.
    fn read_sector(&self, lba: u32, out: &mut [u8; SECTOR_BYTES]) -> bool;
}

/// How much of a sector a read delivers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SectorFormat {
    #[default]
    Data,
    /// A CD sector after its subheader.
    Cd2328,
    /// A CD sector after its sync pattern.
    Cd2340,
    Cd2352,
    /// A DVD sector with its header and check bytes.
    Dvd2064,
}

impl SectorFormat {
    pub fn bytes(self) -> usize {
        match self {
            Self::Data => SECTOR_BYTES,
            Self::Cd2328 => 2328,
            Self::Cd2340 => 2340,
            Self::Cd2352 => 2352,
            Self::Dvd2064 => 2064,
        }
    }
}

/// Values of the drive status register.
pub mod status {
    pub const STOPPED: u8 = 0x00;
    pub const TRAY_OPEN: u8 = 0x01;
    pub const READING: u8 = 0x06;
    pub const PAUSED: u8 = 0x0a;
    pub const SEEKING: u8 = 0x12;
}

/// Values of the error register.
pub mod error {
    pub const NONE: u8 = 0x00;
    pub const ABORTED: u8 = 0x01;
    pub const COMMAND: u8 = 0x10;
    pub const TRAY_OPEN: u8 = 0x11;
    pub const NO_DISC: u8 = 0x12;
    pub const NOT_READY: u8 = 0x13;
    pub const WRONG_KIND_OF_DISC: u8 = 0x14;
    pub const POSITION: u8 = 0x20;
    pub const SECTOR_COUNT: u8 = 0x21;
    pub const PARAMETER: u8 = 0x22;
    pub const READ: u8 = 0x30;
    /// A read began on the disc and ran over its end.
    pub const END_OF_DISC: u8 = 0x32;
}

#[derive(Default, Serialize, Deserialize)]
pub struct Drive {
    pub locale: Locale,
    #[serde(skip)]
    medium: Option<Box<dyn Medium + Send>>,
    mechanism: Mechanism,
    tray_open: bool,
    tray_moved: bool,
    /// Seconds from [`DEFAULT_CLOCK`] to the clock at power-on.
    clock_offset: i64,
    controller: controller::Controller,
    registers: registers::Registers,
}

impl Drive {
    /// Puts a disc under the head without the guest noticing: at power-on, and after a restore.
    pub fn insert(&mut self, medium: Option<Box<dyn Medium + Send>>) {
        self.medium = medium;
    }

    /// The disc, unless the tray is open.
    pub fn medium(&self) -> Option<&(dyn Medium + Send)> {
        self.medium.as_deref().filter(|_| !self.tray_open)
    }

    pub fn holds_dvd(&self) -> bool {
        self.medium().is_some_and(Medium::is_dvd)
    }

    pub fn set_tray_open(&mut self, open: bool) {
        if open != self.tray_open {
            (self.tray_open, self.tray_moved, self.mechanism.spinning) = (open, true, false);
        }
    }

    /// Whether the tray has moved since the last call.
    pub fn take_tray_moved(&mut self) -> bool {
        std::mem::take(&mut self.tray_moved)
    }

    /// Sets the clock's reading at power-on, in seconds since 1970 UTC.
    pub fn set_clock(&mut self, unix_seconds: i64) {
        self.clock_offset = unix_seconds.wrapping_sub(DEFAULT_CLOCK);
    }

    pub fn clock(&self, now: u64) -> DateTime {
        DateTime::from_unix((DEFAULT_CLOCK + (now / IOP_HZ) as i64).wrapping_add(self.clock_offset))
    }

    /// The disc type register: none, a PS2 CD or a PS2 DVD.
    pub fn disc_type(&self) -> u8 {
        self.medium().map_or(0, |medium| if medium.is_dvd() { 0x14 } else { 0x12 })
    }

    /// The [`status`] between commands.
    pub fn resting_status(&self) -> u8 {
        match self.medium() {
            _ if self.tray_open => status::TRAY_OPEN,
            Some(_) if self.mechanism.spinning => status::PAUSED,
            _ => status::STOPPED,
        }
    }

    /// The [`error`] that a command on this sector would end with.
    pub fn check(&self, lba: u32) -> u8 {
        match self.medium() {
            None if self.tray_open => error::TRAY_OPEN,
            None => error::NO_DISC,
            Some(medium) if lba >= medium.sectors() => error::END_OF_DISC,
            Some(_) => error::NONE,
        }
    }

    /// The [`error`] with which a read from this sector fails before it has delivered anything.
    pub fn check_read(&self, lba: u32) -> u8 {
        match self.check(lba) {
            error::END_OF_DISC => error::READ,
            other => other,
        }
    }

    fn geometry(&self) -> Geometry {
        Geometry {
            is_dvd: self.medium().is_none_or(Medium::is_dvd),
            layer_break: self.medium().and_then(Medium::layer_break),
            spindle: self.mechanism.spindle,
        }
    }

    /// Sets the speed of the reads that follow.
    pub fn set_spindle(&mut self, spindle: Spindle) {
        if spindle.step() != 0 {
            self.mechanism.spindle = spindle;
        }
    }

    /// Moves the head, and returns when it arrives.
    pub fn time_seek(&mut self, lba: u32, now: u64) -> u64 {
        self.mechanism.seek(self.geometry(), lba, now).max(now)
    }

    /// Moves the head over these sectors, and returns when the last has been delivered.
    pub fn time_read(&mut self, lba: u32, count: u32, now: u64) -> u64 {
        self.mechanism.read(self.geometry(), lba, count, now)
    }

    /// Stops the spindle, and returns when it is still.
    pub fn time_stop(&mut self, now: u64) -> u64 {
        self.mechanism.stop(now)
    }

    /// A sector as the drive delivers it, or an [`error`]. Check bytes read as zero.
    pub fn sector(&self, lba: u32, format: SectorFormat) -> Result<Vec<u8>, u8> {
        let medium = self.medium().filter(|medium| lba < medium.sectors());
        let medium = medium.ok_or_else(|| self.check(lba))?;
        let mut data = [0; SECTOR_BYTES];
        if !medium.read_sector(lba, &mut data) {
            return Err(error::READ);
        }
        let mut sector = Vec::with_capacity(format.bytes());
        if format == SectorFormat::Cd2352 {
            sector.extend([0, !0, !0, !0, !0, !0, !0, !0, !0, !0, !0, 0]);
        }
        match format {
            SectorFormat::Data | SectorFormat::Cd2328 => {}
            SectorFormat::Cd2340 | SectorFormat::Cd2352 => {
                sector.extend(cd_position(lba));
                // Mode 2, and the subheader of a data sector, twice.
                sector.extend([2, 0, 0, 8, 0, 0, 0, 8, 0]);
            }
            SectorFormat::Dvd2064 => {
                let (layer, number) = match medium.layer_break() {
                    Some(split) if lba >= split => (1, lba - split),
                    _ => (0, lba),
                };
                let number = number.wrapping_add(DVD_FIRST_SECTOR) & 0x00ff_ffff;
                sector.extend(((0x20 + layer) << 24 | number).to_be_bytes());
                sector.extend([0; 8]);
            }
        }
        sector.extend(data);
        sector.resize(format.bytes(), 0);
        Ok(sector)
    }

    /// A CD's table of contents, or a DVD's physical format information.
    pub fn table_of_contents(&self) -> Option<Vec<u8>> {
        let medium = self.medium()?;
        let mut toc = Vec::new();
        if medium.is_dvd() {
            let dual = u8::from(medium.layer_break().is_some());
            let first_layer = medium.layer_break().unwrap_or(medium.sectors());
            toc.extend([0x04 | dual << 5, 0x02, 0xf2, 0x00]);
            toc.extend(if dual == 1 { [0x41, 0x95] } else { [0x86, 0x72] });
            toc.resize(12, 0);
            toc.extend([0x01, 0x02, 0x01 | dual << 6, 0x00]);
            toc.extend(DVD_FIRST_SECTOR.to_be_bytes());
            toc.extend(first_layer.wrapping_add(DVD_FIRST_SECTOR - 1).to_be_bytes());
        } else {
            // First track, last track, lead-out, and the one data track.
            let lead_out = cd_position(medium.sectors());
            let points =
                [(0xa0, [1, 0, 0]), (0xa1, [1, 0, 0]), (0xa2, lead_out), (1, cd_position(0))];
            for (point, position) in points {
                toc.extend([0x41, 0, point, 0, 0, 0, 0]);
                toc.extend(position);
            }
        }
        toc.resize(if medium.is_dvd() { DVD_TOC_BYTES } else { CD_TOC_BYTES }, 0);
        Some(toc)
    }
}

/// Minute, second and frame, in BCD.
pub fn cd_position(lba: u32) -> [u8; 3] {
    let frames = lba.wrapping_add(CD_LEAD_IN);
    [frames / 75 / 60 % 100, frames / 75 % 60, frames % 75].map(|part| to_bcd(part as u8))
}
