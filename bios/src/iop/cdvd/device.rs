//! `cdrom0:`, and `cdrom1:` for a second layer.

use serde::{Deserialize, Serialize};
use twinstep_formats::Entry;
use twinstep_iop::drive::{SECTOR_BYTES, Spindle};

use super::command::{self, Command, Kind, Target};
use super::stream::{self, Owner, Taking};
use super::{disc, drive, library, search, settings};
use crate::iop::error::{self, Code};
use crate::iop::io::device::{self, Control, Device, File, Operation, Stat};
use crate::iop::layout::RAM_SIZE;
use crate::iop::sys::{Flow, OK, Outcome, Sys, done};

pub const DEVICE: Device =
    Device { name: "cdrom", kind: device::FILE_SYSTEM | device::EXTENDED, run };

/// The flag of `open` that makes the file a stream, read in whole sectors.
const STREAM: u32 = 0x4000_0000;
const FROM_END: u32 = 2;
const SECTOR: u32 = SECTOR_BYTES as u32;
/// The driver's own buffer, which small reads are served from.
const BUFFER_SECTORS: u32 = 16;
/// Copying out of that buffer.
const BYTES_PER_CYCLE: u32 = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Open {
    File(Opened),
    Folder { path: String, next: usize },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Opened {
    lba: u32,
    size: u32,
    position: u32,
    streams: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// The drive has passed over the sectors of a read.
    Copy {
        key: u32,
        buffer: u32,
        size: u32,
    },
    Streamed {
        key: u32,
    },
    /// Turns the drive's error into a file error.
    Checked,
    /// Stores the result.
    Store(u32),
}

impl From<Step> for crate::iop::Step {
    fn from(step: Step) -> Self {
        super::Step::Device(step).into()
    }
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::Copy { .. } | Self::Checked if result != 0 => {
                sys.k.cdvd.buffered = 0..0;
                Err(error::EIO)
            }
            Self::Copy { key, buffer, size } => copy(sys, key, buffer, size),
            Self::Checked => OK,
            Self::Streamed { key } => {
                let (file, bytes) = (opened(sys, key)?, result.wrapping_mul(SECTOR));
                file.position = file.position.wrapping_add(bytes);
                done(bytes)
            }
            Self::Store(address) => store(sys, address, result),
        }
    }
}

fn opened<'a>(sys: &'a mut Sys, key: u32) -> Result<&'a mut Opened, Code> {
    match sys.k.cdvd.files.get_mut(&key) {
        Some(Open::File(file)) => Ok(file),
        _ => Err(error::EBADF),
    }
}

fn stat_of(entry: &Entry) -> Stat {
    Stat {
        folder: entry.is_dir,
        size: entry.size.into(),
        time: search::time_of(entry),
        ..Stat::default()
    }
}

fn find(sys: &mut Sys, file: File, path: &str) -> Result<Entry, Code> {
    disc(sys).ok_or(error::ENODEV)?;
    search::find(sys, file.unit, path).ok_or(error::ENOENT)
}

fn run(sys: &mut Sys, file: File, operation: Operation) -> Outcome {
    match operation {
        Operation::Open { path, flags } => open(sys, file, &path, flags),
        Operation::Close => {
            if let Some(Open::File(Opened { streams: true, .. })) =
                sys.k.cdvd.files.remove(&file.key)
            {
                Owner::Iop.restart(sys, None).ok();
            }
            OK
        }
        Operation::Read { buffer, size } => read(sys, file.key, buffer, size.min(RAM_SIZE)),
        Operation::Seek { offset, whence } => {
            let file = opened(sys, file.key)?;
            // This driver counts backwards from the end (ps2sdk's cdvdman).
            let offset = if whence == FROM_END { offset.saturating_neg() } else { offset };
            let to = device::seek(file.position.into(), file.size.into(), offset, whence)?;
            file.position = file.size.min(to as u32);
            let Opened { lba, position, streams, .. } = *file;
            if streams {
                Owner::Iop.skip_to(sys, lba.wrapping_add(position / SECTOR)).ok();
            }
            done(position)
        }
        Operation::OpenFolder { path } => {
            disc(sys).ok_or(error::ENODEV)?.list(&path).map_err(|_| error::ENOENT)?;
            sys.k.cdvd.files.insert(file.key, Open::Folder { path, next: 0 });
            OK
        }
        Operation::ReadFolder { entry: record } => {
            let disc = disc(sys).ok_or(error::ENODEV)?;
            let Some(Open::Folder { path, next }) = sys.k.cdvd.files.get_mut(&file.key) else {
                return Err(error::EBADF);
            };
            let folder = disc.lookup(0, path).ok().flatten().ok_or(error::EIO)?;
            let mut entries =
                [".", ".."].map(|name| Entry { name: name.into(), ..folder.clone() }).to_vec();
            entries.extend(disc.list(path).map_err(|_| error::EIO)?);
            let Some(entry) = entries.get(*next) else { return OK };
            *next += 1;
            sys.put_entry(record, entry.name.as_bytes(), &stat_of(entry));
            done(entry.name.len() as u32)
        }
        Operation::GetStat { path, stat } => {
            let entry = find(sys, file, &path)?;
            sys.put_stat(stat, &stat_of(&entry));
            OK
        }
        Operation::Devctl(control) => devctl(sys, control),
        Operation::Ioctl2(control) if opened(sys, file.key)?.streams => match control.command {
            0x630d => Owner::Iop.pause(sys, true).and(OK),
            0x630e => Owner::Iop.pause(sys, false).and(OK),
            0x630f => done(Owner::Iop.stream(sys).readable()),
            _ => Err(error::EIO),
        },
        _ => Err(error::EIO),
    }
}

/// `sce_cdvd_lsn16_size2048` names sectors instead of a file.
fn raw_extent(path: &str) -> Option<(u32, u32)> {
    let (lba, size) = path.strip_prefix("sce_cdvd_lsn")?.split_once("_size")?;
    Some((lba.parse().ok()?, size.split(';').next()?.parse().ok()?))
}

fn open(sys: &mut Sys, file: File, path: &str, flags: u32) -> Outcome {
    let (lba, size) = match raw_extent(path) {
        Some((lba, size)) if file.unit != 0 => (lba.wrapping_add(settings::layers(sys)[1]), size),
        Some(extent) => extent,
        None => find(sys, file, path).map(|entry| (entry.lba, entry.size))?,
    };
    // Whatever the caller asked for, the file is open for reading and nothing else.
    sys.put_word(file.key, device::O_RDONLY);
    let streams = flags & STREAM != 0;
    sys.k.cdvd.files.insert(file.key, Open::File(Opened { lba, size, position: 0, streams }));
    if streams {
        Owner::Iop.start(sys, lba, Spindle::FASTEST).ok();
    }
    sys.delay(search::SEARCH_CYCLES)
}

fn read(sys: &mut Sys, key: u32, buffer: u32, size: u32) -> Outcome {
    let file = *opened(sys, key)?;
    let first = file.lba.saturating_add(file.position / SECTOR);
    if file.streams {
        Owner::Iop.skip_to(sys, first).ok();
        // The read waits for the whole count, as that of release 2.4.3 does.
        let taking = Taking::all(Owner::Iop, size / SECTOR, Target::Iop(buffer));
        return stream::take(sys.then(Step::Streamed { key }), taking);
    }
    let size = size.min(file.size.saturating_sub(file.position));
    let end = first.saturating_add((file.position % SECTOR + size).div_ceil(SECTOR));
    let buffered = sys.k.cdvd.buffered.clone();
    let from = if buffered.contains(&first) { buffered.end } else { first };
    if size == 0 || from >= end {
        return copy(sys, key, buffer, size);
    }
    sys.k.cdvd.buffered = end.saturating_sub(BUFFER_SECTORS).max(first)..end;
    let command = Command::read(from, end - from, Target::Nowhere);
    command::run(sys.then(Step::Copy { key, buffer, size }), command)
}

fn copy(sys: &mut Sys, key: u32, buffer: u32, size: u32) -> Outcome {
    let (disc, file) = (disc(sys).ok_or(error::ENODEV)?, *opened(sys, key)?);
    let lba = super::drive_sector(sys, file.lba);
    disc.read_bytes(lba, file.position.into(), sys.bytes_mut(buffer, size))
        .inspect_err(|error| tracing::warn!("{error}"))
        .map_err(|_| error::EIO)?;
    sys.charge((size.min(SECTOR) / BYTES_PER_CYCLE).into());
    opened(sys, key)?.position = file.position.wrapping_add(size);
    done(size)
}

fn store(sys: &mut Sys, address: u32, value: u32) -> Outcome {
    sys.put_result(address, value);
    OK
}

/// Turns a library call's 1 or 0 into a file result.
fn taken(outcome: Outcome) -> Outcome {
    if outcome == Ok(Flow::Value(1)) { OK } else { Err(error::EIO) }
}

fn devctl(sys: &mut Sys, Control { command, input, input_size, output, .. }: Control) -> Outcome {
    let [first, second] = sys.words(input);
    let run = |sys: &mut Sys, command| command::run(sys.then(Step::Checked), command);
    let value = match command {
        0x430c => return taken(library::read_clock(sys, output)),
        0x431d => return taken(library::read_guid(sys, output)),
        0x431e => return taken(library::read_disc_id(sys, output)),
        0x431f => drive(sys).disc_type().into(),
        0x4320 => match Owner::Iop.stream(sys).error {
            0 => sys.k.cdvd.error.into(),
            error => error.into(),
        },
        0x4321 => return settings::tray(sys, first).map_or(OK, |moved| store(sys, output, moved)),
        0x4322 => command::status(sys),
        0x4323 => settings::ask(sys, 0x0f, &[], 0).status,
        0x4325 => return library::disk_ready(sys.then(Step::Store(output)), first),
        0x4326 => settings::model_id(sys),
        0x4327 => return taken(Owner::Iop.init(sys, first, second)),
        0x4328 => {
            command::abort(sys);
            return command::await_idle(sys, 0);
        }
        0x4383 => return run(sys, Command::seek(first)),
        0x4384 => return run(sys, Command::new(Kind::Standby)),
        0x4385 => return run(sys, Command::new(Kind::Stop)),
        0x4386 => return run(sys, Command::new(Kind::Pause)),
        0x4387 => return taken(library::get_toc(sys, output)),
        0x4389 => settings::layers(sys)[1],
        0x438a => return taken(library::init(sys, first)),
        0x4391 => library::event_flag(sys),
        0x4392 => {
            let parameters = sys.bytes(input.wrapping_add(4), input_size.clamp(4, 20) - 4).to_vec();
            let result = settings::apply(sys, first as u8, &parameters);
            sys.put_bytes(output, &result);
            return OK;
        }
        // Media mode, spindle speeds, retries, timeouts and the path cache. Files are always read at
        // the fastest speed.
        0x4324 | 0x4380..=0x4382 | 0x4388 | 0x438c..=0x4390 | 0x4395 | 0x4397 => return OK,
        _ => {
            sys.note(format!("cdrom0: devctl {command:#x}"));
            return Err(error::EIO);
        }
    };
    store(sys, output, value)
}
