//! The disc drive's driver, its `cdrom0:` device and its RPC servers.
//!
//! All three give [`command`]s to the one drive, and read [`stream`]s ahead between them.

mod command;
mod device;
pub(super) mod ee_writer;
mod library;
mod search;
mod servers;
mod settings;
mod stream;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twinstep_formats::Disc;
use twinstep_iop::drive::SECTOR_BYTES;
use twinstep_iop::{Drive, Irq, Medium};

use super::Want;
use super::builtin::{Library, Module, exports};
use super::sys::{Callback, OK, Outcome, Sys, done};

/// The version in release 2.4.3, which libraries of other releases also accept.
const VERSION: u16 = 0x21a;

/// A second layer starts with its volume's descriptor, which that volume counts as sector 16.
const LAYER_OVERLAP: u32 = 16;

const CDVDMAN: Module = Module {
    file: "CDVDMAN",
    name: "cdvd_driver",
    version: VERSION,
    libraries: &[library::LIBRARY],
    devices: &[device::DEVICE],
    // This driver needs no handler, but modules chain to it to learn of the power button.
    start: |sys| sys.handle_interrupt(Irq::Drive as u32, super::Step::Give(1)),
    ..Module::EMPTY
};

const CDVDFSV: Module = Module {
    file: "CDVDFSV",
    name: "cdvd_ee_driver",
    version: VERSION,
    libraries: &[Library {
        name: "cdvdfsv",
        version: 0x101,
        exports: exports![4 "cdvdfsv_dummyentry" => |_| done(1), 5 "sceCdChangeThreadPriority" => |_| OK],
    }],
    servers: servers::SERVERS,
    removable: true,
    ..Module::EMPTY
};

/// Resident after every boot.
pub const MODULES: &[&Module] = &[&CDVDMAN, &CDVDFSV];

/// Starts afresh at every boot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    command: Option<command::Command>,
    /// Counts commands, so that a broken one's timer can tell.
    serial: u32,
    /// When the head is done with what it was last told.
    free_at: u64,
    error: u8,
    bytes_read: u32,
    callback: Callback,
    power_off_callback: Callback,
    /// Which stream of a disc's CDVDSTM has the drive: 1 the IOP's, 2 the EE's, or 0.
    guest_stream: u32,
    /// What CDVDSTM wants called at the end of each command, for each of those streams.
    stream_callbacks: [Callback; 2],
    /// The event flag that other drivers wait on, once one has asked for it.
    flag: Option<u32>,
    scratch: Option<u32>,
    streams: [stream::Stream; 2],
    files: BTreeMap<u32, device::Open>,
    /// The sectors that file reads have left in the driver's buffer.
    buffered: std::ops::Range<u32>,
    settings_blocks: u8,
    tray_checked: bool,
    /// In a state of format 1, the program has been told the image's own sector numbers.
    numbers_as_the_image: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Command(command::Step),
    Device(device::Step),
    Server(servers::Step),
    Stream(stream::Step),
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::Command(step) => step.resume(sys),
            Self::Device(step) => step.resume(sys, result),
            Self::Server(step) => step.resume(sys, result),
            Self::Stream(step) => step.resume(sys),
        }
    }
}

/// A disc image in the drive.
pub struct DiscMedium(pub Arc<Disc>);

impl Medium for DiscMedium {
    fn sectors(&self) -> u32 {
        self.0.sectors()
    }

    fn is_dvd(&self) -> bool {
        self.0.is_dvd()
    }

    fn layer_break(&self) -> Option<u32> {
        self.0.layer_break().map(|origin| origin + LAYER_OVERLAP)
    }

    fn read_sector(&self, lba: u32, out: &mut [u8; SECTOR_BYTES]) -> bool {
        self.0.read_sector(lba, out).inspect_err(|error| tracing::error!("{error}")).is_ok()
    }
}

/// The drive, with the host's disc in it.
pub(super) fn drive<'a>(sys: &'a mut Sys) -> &'a mut Drive {
    if sys.iop.drive.medium().is_none()
        && let Some(disc) = &sys.host.disc
    {
        sys.iop.drive.insert(Some(Box::new(DiscMedium(disc.clone()))));
    }
    &mut sys.iop.drive
}

/// How much higher than the drive the driver numbers the second layer's sectors, so that the
/// layer's volume can count from the layer's start.
fn second_layer_offset(sys: &Sys) -> u32 {
    if sys.k.cdvd.numbers_as_the_image { 0 } else { LAYER_OVERLAP }
}

/// The drive's number for a sector that the program names.
fn drive_sector(sys: &mut Sys, lba: u32) -> u32 {
    match drive(sys).medium().and_then(Medium::layer_break) {
        Some(first) if lba >= first => lba - second_layer_offset(sys),
        _ => lba,
    }
}

/// The disc, unless the tray is open.
fn disc(sys: &mut Sys) -> Option<Arc<Disc>> {
    notice_empty_drive(sys);
    drive(sys).medium()?;
    sys.host.disc.clone()
}

fn notice_empty_drive(sys: &mut Sys) {
    if sys.host.disc.is_none() {
        sys.want(Want::Disc);
    }
}
