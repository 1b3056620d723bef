//! CDVDFSV: the servers behind the EE's libcdvd.
//!
//! ps2sdk's library and the retail ones differ only in the sizes of some packets.

use serde::{Deserialize, Serialize};
use twinstep_iop::drive::SectorFormat;

use super::command::{self, Command, Kind, Target};
use super::ee_writer::EeWriter;
use super::library::{self, NOT_READY, READY};
use super::settings::{self, Answer};
use super::stream::{self, Owner, Taking};
use super::{VERSION, drive, search};
use crate::iop::memory::bytes_of;
use crate::iop::sif::server::{Request, Server};
use crate::iop::sys::{Outcome, Sys, done};
use crate::iop::threads::Signal;

const SMALL: Server =
    Server { request_bytes: 0x40, reply_bytes: 0x40, stack_bytes: 0x200, ..Server::DEFAULT };

pub const SERVERS: &[Server] = &[
    Server { id: 0x8000_0592, name: "cdvd init", serve: init, ..SMALL },
    Server {
        id: 0x8000_0593,
        name: "cdvd S command",
        serve: s_command,
        request_bytes: 0x410,
        reply_bytes: 0x410,
        ..SMALL
    },
    Server {
        id: 0x8000_0595,
        name: "cdvd N command",
        serve: n_command,
        request_bytes: 0x400,
        ..SMALL
    },
    Server { id: 0x8000_0596, name: "cdvd power-off", serve: await_power_off, ..SMALL },
    Server {
        id: 0x8000_0597,
        name: "cdvd search",
        serve: search_file,
        request_bytes: 0x140,
        ..SMALL
    },
    Server { id: 0x8000_059a, name: "cdvd ready", serve: disk_ready, ..SMALL },
    Server { id: 0x8000_059c, name: "cdvd ready 2", serve: disk_ready, ..SMALL },
];

/// Where a chain's read mode and the address of the EE's byte count are, in words.
const CHAIN_MODE: u32 = 65 * 3;

/// The error that ends the library's loop when a stream is empty and will stay so.
const NOT_STREAMING: u32 = 0x111;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    /// Replies with the result.
    Reply,
    /// Replies with 1 if the drive had no error.
    Finished,
    /// Replies with the stream's error above the count of sectors.
    Streamed,
}

impl From<Step> for crate::iop::Step {
    fn from(step: Step) -> Self {
        super::Step::Server(step).into()
    }
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        let word = match self {
            Self::Reply => result,
            Self::Finished => (result == 0).into(),
            Self::Streamed => {
                let stream = Owner::Ee.stream(sys);
                let stopped = result == 0 && stream.error == 0 && !stream.flows();
                (if stopped { NOT_STREAMING } else { stream.error.into() }) << 16 | result & 0xffff
            }
        };
        sys.reply_words(&[word])
    }
}

fn init(sys: &mut Sys, request: Request) -> Outcome {
    library::init(sys, sys.word(request.buffer)).ok();
    // The last word would ask the EE's library to print what it does.
    sys.reply_words(&[1, VERSION.into(), VERSION.into(), 0])
}

/// The reply is the event: it comes when the power button is pressed, and this console has none.
fn await_power_off(sys: &mut Sys, _: Request) -> Outcome {
    sys.then(Step::Reply).wait(Signal::Drive(2))
}

fn disk_ready(sys: &mut Sys, request: Request) -> Outcome {
    let mode = sys.word(request.buffer);
    library::disk_ready(sys.then(Step::Reply), mode)
}

/// The packet is a file record, a path and the record's address on the EE. Later releases add flags
/// to the record, and then a layer.
fn search_file(sys: &mut Sys, Request { buffer, size, .. }: Request) -> Outcome {
    let record_bytes = search::RECORD_BYTES as u32 + if size >= 0x128 { 4 } else { 0 };
    let path = buffer.wrapping_add(record_bytes);
    let [destination, layer] = sys.words(path.wrapping_add(256));
    let found = search::find(sys, if size >= 0x12c { layer } else { 0 }, &sys.string(path));
    if let Some(entry) = &found {
        sys.put_bytes(buffer, &search::record(entry)[..record_bytes as usize]);
        let packet = sys.bytes(buffer, record_bytes.next_multiple_of(16)).to_vec();
        sys.send_to_ee(destination, &packet);
    }
    sys.then(Step::Reply)
        .then(crate::iop::Step::Give(found.is_some().into()))
        .delay(search::SEARCH_CYCLES)
}

fn n_command(sys: &mut Sys, Request { function, buffer, size, .. }: Request) -> Outcome {
    let [lba, count, address, mode, ee_record, ee_progress] = sys.words(buffer);
    let to_ee =
        Command { ee_record, ..Command::read(lba, count, Target::Ee(EeWriter::new(address))) };
    let ee_progress = if size >= 24 { ee_progress } else { 0 };
    let command = match function {
        1 | 19 => Command { ee_progress, ..to_ee.in_mode(sys, mode) },
        2 | 16 => Command { kind: Kind::ReadAudio, format: SectorFormat::Cd2352, ..to_ee },
        3 => Command { format: SectorFormat::Dvd2064, ..to_ee },
        4 => {
            let Some(toc) = drive(sys).table_of_contents() else { return sys.reply(&[]) };
            sys.send_to_ee(sys.word(buffer), &toc);
            let is_dvd = drive(sys).holds_dvd();
            return sys.reply_words(&[1, is_dvd.into()]);
        }
        5 => Command::seek(lba),
        6 => Command::new(Kind::Standby),
        7 => Command::new(Kind::Stop),
        8 => Command::new(Kind::Pause),
        9 => return stream_command(sys, sys.words(buffer)),
        11 | 17 => {
            let Some(id) = settings::disc_id(sys) else { return sys.reply(&[]) };
            return sys.reply(&[&bytes_of(&[1])[..], &id].concat());
        }
        12 => match library::raw_command(sys, sys.word(buffer), buffer.wrapping_add(4)) {
            Some(command) => command,
            None => return sys.reply(&[]),
        },
        13 => Command {
            ee_progress,
            ..Command::read(lba, count, Target::Iop(address)).in_mode(sys, mode)
        },
        // Libraries give a read up if this says no, so a command of the IOP's own is waited out.
        14 if super::disc(sys).is_some() => {
            return command::await_idle(sys.then(Step::Reply), READY);
        }
        14 => return sys.reply_words(&[NOT_READY]),
        15 => {
            let [mode, ee_progress] = sys.words(buffer.wrapping_add(4 * CHAIN_MODE));
            let target = |address| match address & 1 {
                0 => Target::Ee(EeWriter::new(address)),
                _ => Target::Iop(address & !1),
            };
            Command { ee_progress, ..Command::chain(sys, buffer, target).in_mode(sys, mode) }
        }
        _ => return sys.unknown_call(),
    };
    command::run(sys.then(Step::Finished), command)
}

fn stream_command(sys: &mut Sys, [lba, count, address, command, mode]: [u32; 5]) -> Outcome {
    if command == 2 {
        // It gives what the ring holds. For a blocking read, the EE's library calls again.
        let all = Taking::all(Owner::Ee, count & 0xffff, Target::Ee(EeWriter::new(address)));
        return stream::take(sys.then(Step::Streamed), Taking { waits: false, ..all });
    }
    sys.then(Step::Reply);
    match command {
        1 => {
            let spindle = command::spindle_for(sys, mode);
            Owner::Ee.start(sys, lba, spindle)
        }
        3 => Owner::Ee.restart(sys, None),
        4 => Owner::Ee.restart(sys, Some(lba)),
        // The first two words are the ring's sectors and banks.
        5 => Owner::Ee.init(sys, lba, count),
        6 => done(Owner::Ee.stream(sys).readable()),
        7 => Owner::Ee.pause(sys, true),
        8 => Owner::Ee.pause(sys, false),
        9 => Owner::Ee.skip_to(sys, lba),
        _ => {
            sys.note(format!("RPC cdvd stream command {command}"));
            done(0)
        }
    }
}

fn s_command(sys: &mut Sys, Request { function, buffer, .. }: Request) -> Outcome {
    let [first, second] = sys.words(buffer);
    let [a, b, c, _] = first.to_le_bytes();
    let taken = |bytes: &[u8]| [&bytes_of(&[1]), bytes].concat();
    let answer = |answer: Answer| [bytes_of(&[1, answer.status]), answer.data].concat();
    let order = |sys: &mut Sys, command| answer(settings::ask(sys, command, &[a], 0));
    let reply = match function {
        1 => taken(&settings::clock(sys)),
        2 => {
            settings::set_clock(sys, buffer);
            taken(&settings::clock(sys))
        }
        3 => bytes_of(&[drive(sys).disc_type().into()]),
        4 => bytes_of(&[sys.k.cdvd.error.into()]),
        5 => bytes_of(&[1, settings::tray(sys, first).unwrap_or(0)]),
        6 => answer(settings::link_id(sys)),
        7 | 19 | 27 => order(sys, 0x13),
        8 => {
            let (status, word) = settings::read_eeprom(sys, first);
            bytes_of(&[1, first, u32::from(status) << 16 | u32::from(word)])
        }
        9 => {
            let status = settings::write_eeprom(sys, first, second);
            bytes_of(&[1, first, u32::from(status) << 16 | second & 0xffff])
        }
        11 => {
            let parameters = sys.bytes(buffer.wrapping_add(4), (first >> 16).min(16)).to_vec();
            settings::apply(sys, a, &parameters).to_vec()
        }
        12 => bytes_of(&[command::status(sys)]),
        13 => order(sys, 0x0c),
        14 => answer(settings::open_settings(sys, [a, b, c])),
        15 => order(sys, 0x43),
        16 => answer(settings::read_settings(sys)),
        17 => answer(settings::write_settings(sys, buffer)),
        18 => answer(settings::console_id(sys)),
        20 => answer(settings::version(sys)),
        21 => order(sys, 0x14),
        22 => {
            command::abort(sys);
            taken(&[])
        }
        23 => answer(settings::subchannel(sys)),
        24 => order(sys, 0x15),
        25 => order(sys, 0x16),
        26 => answer(settings::model(sys)),
        28 => order(sys, 0x19),
        31 => order(sys, 0x1b),
        32 => order(sys, 0x1c),
        33 => order(sys, 0x0f),
        36 => answer(settings::link_id(sys)),
        38 => bytes_of(&[1, settings::model_id(sys)]),
        39 => taken(&bytes_of(&settings::layers(sys))),
        // Decryption off, spindle speed, boot check, media mode, thread priority and timeouts.
        10 | 29 | 30 | 34 | 35 | 37 => taken(&[]),
        // Later models' fan, lamps, remote control and wake-up timer.
        40..=68 => order(sys, 0x1f),
        _ => return sys.unknown_call(),
    };
    sys.reply(&reply)
}
