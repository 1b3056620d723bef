//! Streams: the drive reads ahead into a ring, a bank at a time, whenever no command needs it.
//!
//! The ring is only counted. Sectors come from the disc when they are taken out of it.

use serde::{Deserialize, Serialize};
use twinstep_iop::drive::{COMMAND_CYCLES, SectorFormat, Spindle, error};

use super::command::{self, Kind, Target, is_busy};
use super::{drive, drive_sector};
use crate::iop::sys::{OK, Outcome, Sys, done};
use crate::iop::threads::Signal;

const PROGRESS: Signal = Signal::Drive(1);
/// Half of the IOP's RAM.
const LARGEST_RING: u32 = 512;

/// Until streams moved to a module of their own, each bank was a read like any other, and called the
/// program's callback. These figures are from rickgaiser/neutrino, lab/cdvd/RESULTS.md.
const CDVDSTM_RELEASE: u32 = 2600;
/// The releases that end a stream with a break, of which the callback hears too.
const BREAKING_RELEASES: std::ops::Range<u32> = 2020..2340;

/// The IOP's library and its files share one stream; the EE has the other.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Owner {
    Iop,
    Ee,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    capacity: u32,
    bank: u32,
    spindle: Spindle,
    /// The next sector to hand out, if the stream is started.
    pub position: Option<u32>,
    pub buffered: u32,
    paused: bool,
    /// How many sectors are on their way.
    arriving: u32,
    /// Counts restarts, so that a stale bank's timer can tell.
    serial: u32,
    pub error: u8,
}

impl Default for Stream {
    fn default() -> Self {
        Self {
            capacity: 80,
            bank: 16,
            spindle: Spindle::FASTEST,
            position: None,
            buffered: 0,
            paused: false,
            arriving: 0,
            serial: 0,
            error: error::NONE,
        }
    }
}

impl Stream {
    pub fn is_reading(&self) -> bool {
        self.arriving != 0
    }

    /// The count that a program is told. The console's never includes the bank that is being filled.
    pub fn readable(&self) -> u32 {
        self.buffered.min(self.capacity.saturating_sub(self.bank).max(self.bank))
    }

    /// Whether more sectors will come.
    pub fn flows(&self) -> bool {
        self.position.is_some() && !self.paused && self.error == error::NONE
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Arrived { owner: Owner, serial: u32 },
    Take(Taking),
}

/// A read from a stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taking {
    pub owner: Owner,
    pub wanted: u32,
    pub taken: u32,
    pub target: Target,
    pub waits: bool,
    /// Where the stream's error goes afterwards, or 0.
    pub error_pointer: u32,
}

impl Taking {
    pub fn all(owner: Owner, wanted: u32, target: Target) -> Self {
        Self { owner, wanted, taken: 0, target, waits: true, error_pointer: 0 }
    }
}

impl From<Step> for crate::iop::Step {
    fn from(step: Step) -> Self {
        super::Step::Stream(step).into()
    }
}

impl Step {
    pub fn resume(self, sys: &mut Sys) -> Outcome {
        match self {
            Self::Arrived { owner, serial } => {
                let stream = owner.stream(sys);
                let is_current = stream.serial == serial;
                if is_current {
                    stream.buffered += std::mem::take(&mut stream.arriving);
                }
                sys.notify(PROGRESS, 0);
                read_ahead(sys);
                let calls_back =
                    matches!(owner, Owner::Iop) && sys.k.release < Some(CDVDSTM_RELEASE);
                if is_current && calls_back { command::call_back(sys, Kind::Read) } else { OK }
            }
            Self::Take(taking) => take(sys, taking),
        }
    }
}

impl Owner {
    pub fn stream<'a>(self, sys: &'a mut Sys) -> &'a mut Stream {
        &mut sys.k.cdvd.streams[self as usize]
    }

    /// Sets the ring's size in sectors, and the number of its banks.
    pub fn init(self, sys: &mut Sys, capacity: u32, banks: u32) -> Outcome {
        let capacity = capacity.min(LARGEST_RING);
        let Some(bank @ 1..) = capacity.checked_div(banks) else { return done(0) };
        let stream = self.stream(sys);
        (stream.capacity, stream.bank) = (bank * banks, bank);
        self.restart(sys, None)
    }

    pub fn start(self, sys: &mut Sys, lba: u32, spindle: Spindle) -> Outcome {
        self.stream(sys).spindle = spindle;
        self.restart(sys, Some(lba))
    }

    /// Starts or moves the stream, or (with `None`) stops it. What it had read is dropped.
    pub fn restart(self, sys: &mut Sys, position: Option<u32>) -> Outcome {
        let stream = self.stream(sys);
        let Stream { capacity, bank, spindle, serial, .. } = *stream;
        *stream = Stream {
            capacity,
            bank,
            spindle,
            position,
            serial: serial.wrapping_add(1),
            ..Stream::default()
        };
        sys.notify(PROGRESS, 0);
        read_ahead(sys);
        done(1)
    }

    /// Like [`Self::restart`], but keeps what is already in the ring from `lba` on.
    pub fn skip_to(self, sys: &mut Sys, lba: u32) -> Outcome {
        let stream = self.stream(sys);
        match stream.position.map(|position| lba.wrapping_sub(position)) {
            Some(skipped) if skipped <= stream.buffered => {
                (stream.position, stream.buffered) = (Some(lba), stream.buffered - skipped);
                read_ahead(sys);
                done(1)
            }
            _ => self.restart(sys, Some(lba)),
        }
    }

    pub fn pause(self, sys: &mut Sys, paused: bool) -> Outcome {
        self.stream(sys).paused = paused;
        sys.notify(PROGRESS, 0);
        read_ahead(sys);
        done(1)
    }
}

/// `sceCdStStop`.
pub fn stop_for_library(sys: &mut Sys) -> Outcome {
    let breaks = sys.k.release.is_some_and(|release| BREAKING_RELEASES.contains(&release));
    if breaks && Owner::Iop.stream(sys).position.is_some() {
        sys.after(COMMAND_CYCLES, command::Step::CallBack(Kind::Break));
    }
    Owner::Iop.restart(sys, None)
}

/// Gives the drive a bank to read, if it is free and a ring has room. The emptier ring goes first.
pub fn read_ahead(sys: &mut Sys) {
    if is_busy(sys) || sys.k.cdvd.streams.iter().any(Stream::is_reading) {
        return;
    }
    let mut owners = [Owner::Iop, Owner::Ee];
    owners.sort_by_key(|owner| owner.stream(sys).buffered);
    for owner in owners {
        let Stream { capacity, bank, spindle, position, buffered, paused, serial, .. } =
            *owner.stream(sys);
        let Some(position) = position.filter(|_| !paused && buffered + bank <= capacity) else {
            continue;
        };
        let lba = drive_sector(sys, position.saturating_add(buffered));
        let begin = sys.k.cdvd.free_at.max(sys.now());
        drive(sys).set_spindle(spindle);
        let end = drive(sys).time_read(lba, bank, begin);
        (owner.stream(sys).arriving, sys.k.cdvd.free_at) = (bank, end);
        sys.after(end - sys.now(), Step::Arrived { owner, serial });
        return;
    }
}

/// Gives the number of sectors taken.
pub fn take(sys: &mut Sys, mut taking: Taking) -> Outcome {
    let owner = taking.owner;
    let (mut bytes, mut error) = (Vec::new(), error::NONE);
    while let Stream { position: Some(lba), buffered: 1.., .. } = *owner.stream(sys)
        && taking.taken < taking.wanted
        && error == error::NONE
    {
        let on_disc = drive_sector(sys, lba);
        match drive(sys).sector(on_disc, SectorFormat::Data) {
            Ok(sector) => {
                bytes.extend(sector);
                let stream = owner.stream(sys);
                (stream.position, stream.buffered) = (Some(lba + 1), stream.buffered - 1);
                taking.taken += 1;
            }
            Err(error::END_OF_DISC) => error = error::READ,
            Err(code) => error = code,
        }
    }
    taking.target.write(sys, &bytes);
    read_ahead(sys);
    let stream = owner.stream(sys);
    stream.error = error;
    if taking.waits && stream.flows() && taking.taken < taking.wanted {
        sys.thread_id()?;
        return sys.then(Step::Take(taking)).wait(PROGRESS);
    }
    sys.put_result(taking.error_pointer, error.into());
    done(taking.taken)
}
