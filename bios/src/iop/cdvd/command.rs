//! The command that the drive is working on. There is one at a time, and it runs on timers, so its
//! caller is free to wait, to poll or to take a callback.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use twinstep_iop::drive::{COMMAND_CYCLES, SectorFormat, Spindle, error, status};

use super::drive;
use super::ee_writer::EeWriter;
use crate::iop::sys::{Callback, OK, Outcome, Sys};
use crate::iop::threads::Signal;

/// Data arrives in memory this many sectors at a time.
const BATCH: u32 = 16;
/// Given to waiters with the command's error.
const FINISHED: Signal = Signal::Drive(0);
/// The bits of the driver's event flag that say that it is idle.
pub const IDLE_BITS: u32 = 0x29;

/// What a command does, by the number that a callback is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// No callback of a program hears of it, only those of CDVDSTM.
    Nop = 0,
    Read = 1,
    ReadAudio = 2,
    Seek = 4,
    Standby = 5,
    Stop = 6,
    Pause = 7,
    Break = 8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Target {
    Iop(u32),
    Ee(EeWriter),
    /// Only the time counts; the caller takes the bytes that it wants afterwards.
    Nowhere,
}

impl Target {
    pub fn write(&mut self, sys: &mut Sys, bytes: &[u8]) {
        match self {
            Self::Iop(address) => {
                sys.iop.copy_to_ram(*address, bytes);
                *address = address.wrapping_add(bytes.len() as u32);
            }
            Self::Ee(writer) => writer.write(sys, bytes),
            Self::Nowhere => {}
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub lba: u32,
    pub count: u32,
    pub target: Target,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Command {
    pub kind: Kind,
    pub extents: VecDeque<Extent>,
    pub format: SectorFormat,
    pub spindle: Spindle,
    /// It came through the library, whose user may have set a callback.
    pub calls_back: bool,
    /// Where the EE keeps its count of bytes read, and its record of ragged ends; or 0.
    pub ee_progress: u32,
    pub ee_record: u32,
}

impl Command {
    pub fn new(kind: Kind) -> Self {
        let (extents, format, spindle) = (VecDeque::new(), SectorFormat::Data, Spindle::FASTEST);
        Self { kind, extents, format, spindle, calls_back: false, ee_progress: 0, ee_record: 0 }
    }

    pub fn seek(lba: u32) -> Self {
        Self { kind: Kind::Seek, ..Self::read(lba, 0, Target::Nowhere) }
    }

    pub fn read(lba: u32, count: u32, target: Target) -> Self {
        Self { extents: [Extent { lba, count, target }].into(), ..Self::new(Kind::Read) }
    }

    /// A list of sector, count and address that ends with ones. `target` interprets the address.
    pub fn chain(sys: &Sys, list: u32, target: impl Fn(u32) -> Target) -> Self {
        let links = (0..64).map(|index| sys.words::<3>(list.wrapping_add(12 * index)));
        let extents = links
            .take_while(|link| !link.contains(&!0))
            .map(|[lba, count, address]| Extent { lba, count, target: target(address) });
        Self { extents: extents.collect(), ..Self::new(Kind::Read) }
    }

    /// Takes the speed and the sector size from a read mode. DVDs have only one size.
    pub fn in_mode(self, sys: &mut Sys, mode: u32) -> Self {
        let is_cd = drive(sys).medium().is_some_and(|medium| !medium.is_dvd());
        let format = match mode >> 16 & 0xff {
            1 if is_cd => SectorFormat::Cd2328,
            2 if is_cd => SectorFormat::Cd2340,
            _ => SectorFormat::Data,
        };
        Self { format, spindle: spindle_for(sys, mode), ..self }
    }
}

/// What the driver asks of the drive for a read mode's second byte (ps2sdk's cdvdman).
pub fn spindle_for(sys: &mut Sys, mode: u32) -> Spindle {
    let [dvd, cd] = match mode >> 8 & 0xff {
        // For streams: the fastest rate that holds over the whole disc.
        0 => [2, 4],
        2 | 14 => [1, 1],
        3 => [2, 2],
        4 => [2, 0x83],
        5 => [3, 4],
        12 => [4, 2],
        15 => [0x82, 0x82],
        16 => [0x82, 0x83],
        17 => [0x82, 0x84],
        18 => [1, 0x83],
        20 => [3, 5],
        _ => return Spindle::FASTEST,
    };
    Spindle(if drive(sys).holds_dvd() { dvd } else { cd })
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The timer of the command with this serial number.
    Advance(u32),
    Run(Box<Command>),
    CallBack(Kind),
    AwaitIdle {
        give: u32,
    },
}

impl From<Step> for crate::iop::Step {
    fn from(step: Step) -> Self {
        super::Step::Command(step).into()
    }
}

impl Step {
    pub fn resume(self, sys: &mut Sys) -> Outcome {
        match self {
            Self::Advance(serial) if serial == sys.k.cdvd.serial => advance(sys),
            Self::Advance(_) => OK,
            Self::Run(command) => run(sys, *command),
            Self::CallBack(kind) => call_back(sys, kind),
            Self::AwaitIdle { give } => await_idle(sys, give),
        }
    }
}

pub fn is_busy(sys: &Sys) -> bool {
    sys.k.cdvd.command.is_some()
}

pub fn status(sys: &mut Sys) -> u32 {
    let streaming = sys.k.cdvd.streams.iter().any(super::stream::Stream::is_reading);
    u32::from(match sys.k.cdvd.command.as_ref().map(|command| command.kind) {
        Some(Kind::Read | Kind::ReadAudio) => status::READING,
        Some(Kind::Seek | Kind::Standby) => status::SEEKING,
        _ if streaming => status::READING,
        _ => drive(sys).resting_status(),
    })
}

/// Waits until the drive has no command, then gives `give`.
pub fn await_idle(sys: &mut Sys, give: u32) -> Outcome {
    if is_busy(sys) {
        sys.thread_id()?;
        return sys.then(Step::AwaitIdle { give }).wait(FINISHED);
    }
    crate::iop::sys::done(give)
}

/// Waits for the drive, runs the command to its end, and gives the drive's error.
pub fn run(sys: &mut Sys, command: Command) -> Outcome {
    sys.thread_id()?;
    if is_busy(sys) {
        sys.then(Step::Run(Box::new(command)));
    } else {
        start(sys, command);
    }
    sys.wait(FINISHED)
}

/// Returns false if the drive is busy.
pub fn start(sys: &mut Sys, mut command: Command) -> bool {
    if is_busy(sys) {
        return false;
    }
    for extent in &mut command.extents {
        extent.lba = super::drive_sector(sys, extent.lba);
    }
    drive(sys).set_spindle(command.spindle);
    let (kind, lba) = (command.kind, command.extents.front().map_or(0, |extent| extent.lba));
    tracing::debug!(target: "cdvd", "{kind:?} at sector {lba}");
    let state = &mut sys.k.cdvd;
    (state.command, state.error, state.bytes_read) = (Some(command), error::NONE, 0);
    let begin = state.free_at.max(sys.iop.cycle) + COMMAND_CYCLES;
    if let Some(flag) = state.flag {
        sys.clear_flag(flag, !IDLE_BITS).ok();
    }
    let end = match kind {
        Kind::Read | Kind::ReadAudio => {
            super::notice_empty_drive(sys);
            sys.k.cdvd.error = drive(sys).check_read(lba);
            time_batch(sys, begin)
        }
        Kind::Seek | Kind::Standby => {
            sys.k.cdvd.error = drive(sys).check(lba);
            drive(sys).time_seek(lba, begin)
        }
        Kind::Stop => drive(sys).time_stop(begin),
        Kind::Nop | Kind::Pause | Kind::Break => begin,
    };
    set_timer(sys, end);
    true
}

/// Ends the command early, with an error.
pub fn abort(sys: &mut Sys) {
    let now = sys.now();
    if let Some(command) = &mut sys.k.cdvd.command {
        command.kind = Kind::Break;
        sys.k.cdvd.error = error::ABORTED;
        drive(sys).abort(now);
        set_timer(sys, now + COMMAND_CYCLES);
    }
}

fn set_timer(sys: &mut Sys, time: u64) {
    let state = &mut sys.k.cdvd;
    (state.serial, state.free_at) = (state.serial.wrapping_add(1), time);
    sys.after(time.saturating_sub(sys.now()), Step::Advance(sys.k.cdvd.serial));
}

/// When the next batch will have been read.
fn time_batch(sys: &mut Sys, begin: u64) -> u64 {
    match sys.k.cdvd.command.as_ref().and_then(|command| command.extents.front()) {
        Some(&Extent { lba, count: count @ 1.., .. }) => {
            drive(sys).time_read(lba, count.min(BATCH), begin)
        }
        _ => begin,
    }
}

/// Delivers a batch. Returns whether more follow.
fn deliver(sys: &mut Sys, command: &mut Command) -> bool {
    let Some(extent) = command.extents.front_mut() else { return false };
    let (mut bytes, mut failed) = (Vec::new(), false);
    for _ in 0..extent.count.min(BATCH) {
        match drive(sys).sector(extent.lba, command.format) {
            Ok(sector) => bytes.extend(sector),
            Err(error) => {
                // The driver takes a read that runs over the end of the disc for a success.
                if error != error::END_OF_DISC {
                    sys.k.cdvd.error = error;
                }
                failed = true;
                break;
            }
        }
        (extent.lba, extent.count) = (extent.lba + 1, extent.count - 1);
    }
    extent.target.write(sys, &bytes);
    sys.k.cdvd.bytes_read = sys.k.cdvd.bytes_read.wrapping_add(bytes.len() as u32);
    if command.ee_progress != 0 {
        sys.send_to_ee(command.ee_progress, sys.k.cdvd.bytes_read.to_le_bytes());
    }
    if extent.count == 0 && command.ee_record == 0 {
        if let Target::Ee(writer) = &extent.target {
            writer.flush(sys);
        }
        command.extents.pop_front();
    }
    !failed && command.extents.iter().any(|extent| extent.count != 0)
}

fn advance(sys: &mut Sys) -> Outcome {
    let Some(mut command) = sys.k.cdvd.command.take() else { return OK };
    if matches!(command.kind, Kind::Read | Kind::ReadAudio) && deliver(sys, &mut command) {
        sys.k.cdvd.command = Some(command);
        let end = time_batch(sys, sys.now());
        set_timer(sys, end);
        return OK;
    }
    if let Some(Extent { target: Target::Ee(writer), .. }) = command.extents.front() {
        writer.finish(sys, command.ee_record, true);
    }
    sys.notify(FINISHED, sys.k.cdvd.error.into());
    if let Some(flag) = sys.k.cdvd.flag {
        sys.set_flag(flag, IDLE_BITS).ok();
    }
    super::stream::read_ahead(sys);
    if !command.calls_back {
        return OK;
    }
    let state = &sys.k.cdvd;
    let stream = state.stream_callbacks.get(state.guest_stream.wrapping_sub(1) as usize).copied();
    if command.kind != Kind::Nop {
        sys.then(Step::CallBack(command.kind));
    }
    stream.filter(|stream| stream.function != 0).map_or(OK, |stream| sys.call_back(stream))
}

/// Tells the program's callback, if it has one, that a command of this kind has ended.
pub fn call_back(sys: &mut Sys, kind: Kind) -> Outcome {
    match sys.k.cdvd.callback {
        Callback { function: 0, .. } => OK,
        callback => sys.call_back(Callback { argument: kind as u32, ..callback }),
    }
}
