//! `cdvdman`'s exports. Most give 1 for a call that was taken, and 0 for one that was not.

use twinstep_iop::drive::{CD_LEAD_IN, SectorFormat, cd_position, from_bcd};

use super::command::{self, Command, Kind, Target};
use super::settings::{self, Answer};
use super::stream::{self, Owner, Taking};
use super::{VERSION, drive, search};
use crate::iop::Step;
use crate::iop::builtin::{Library, exports};
use crate::iop::sys::{OK, Outcome, Sys, done};

pub const READY: u32 = 2;
pub const NOT_READY: u32 = 6;
const INIT_EXIT: u32 = 5;
/// The error of a read that the driver has not passed to the drive.
const REFUSED: u8 = 0xfe;
/// How long the driver gives a command and a stream's bank, in milliseconds.
const COMMAND_TIMEOUT: u32 = 15_000;
const STREAM_TIMEOUT: u32 = 5_000;
/// What the server module reads through, on the console.
const SCRATCH_BYTES: u32 = 2 * 2352;

pub const LIBRARY: Library = Library {
    name: "cdvdman",
    version: 0x101,
    exports: exports![
        4 "sceCdInit" => |sys| init(sys, sys.arg(0)),
        5 "sceCdStandby" => |sys| start(sys, Command::new(Kind::Standby)),
        6 "sceCdRead" => read,
        7 "sceCdSeek" => |sys| start(sys, Command::seek(sys.arg(0))),
        8 "sceCdGetError" => |sys| done(sys.k.cdvd.error.into()),
        9 "sceCdGetToc" => |sys| get_toc(sys, sys.arg(0)),
        10 "sceCdSearchFile" => |sys| search_file(sys, 0),
        11 "sceCdSync" => sync,
        12 "sceCdGetDiskType" => |sys| done(drive(sys).disc_type().into()),
        13 "sceCdDiskReady" => |sys| disk_ready(sys, sys.arg(0)),
        14 "sceCdTrayReq" => tray,
        15 "sceCdStop" => |sys| start(sys, Command::new(Kind::Stop)),
        16 "sceCdPosToInt" => position_to_sector,
        17 "sceCdIntToPos" => sector_to_position,
        19 "sceCdGetToc2" => |sys| get_toc(sys, sys.arg(0)),
        20 "sceCdReadDVDV" => |sys| read_as(sys, Kind::Read, SectorFormat::Dvd2064),
        21 "sceCdCheckCmd" => |sys| done((!command::is_busy(sys)).into()),
        22 "sceCdRI" => |sys| fetch(sys, settings::link_id),
        23 "sceCdWI" => |sys| order(sys, 0x13, 0, 1),
        24 "sceCdReadClock" => |sys| read_clock(sys, sys.arg(0)),
        25 "sceCdWriteClock" => write_clock,
        26 "sceCdReadNVM" => read_eeprom,
        27 "sceCdWriteNVM" => write_eeprom,
        28 "sceCdStatus" => |sys| done(command::status(sys)),
        29 "sceCdApplySCmd" => apply_s_command,
        30 "sceCdSetHDMode" => |sys| order(sys, 0x0c, 0, 4),
        31 "sceCdOpenConfig" => open_settings,
        32 "sceCdCloseConfig" => |sys| order(sys, 0x43, 0, 0),
        33 "sceCdReadConfig" => read_settings,
        34 "sceCdWriteConfig" => write_settings,
        35 "sceCdReadKey" => read_key,
        36 "sceCdDecSet" => set_decryption,
        37 "sceCdCallback" => set_callback,
        38 "sceCdPause" => |sys| start(sys, Command::new(Kind::Pause)),
        39 "sceCdBreak" => abort,
        40 "sceCdReadCDDA" => |sys| read_as(sys, Kind::ReadAudio, SectorFormat::Cd2352),
        41 "sceCdReadConsoleID" => |sys| fetch(sys, settings::console_id),
        42 "sceCdWriteConsoleID" => |sys| order(sys, 0x13, 0, 1),
        43 "sceCdMV" => |sys| fetch(sys, settings::version),
        44 "sceCdGetReadPos" => |sys| done(if command::is_busy(sys) { sys.k.cdvd.bytes_read } else { 0 }),
        45 "sceCdCtrlADout" => |sys| order(sys, 0x14, 1, 1),
        46 "sceCdNop" => |sys| start(sys, Command::new(Kind::Nop)),
        47 "sceGetFsvRbuf" => scratch,
        48 "sceCdstm0Cb" => set_stream_callback::<0>,
        49 "sceCdstm1Cb" => set_stream_callback::<1>,
        50 "sceCdSC" => system_control,
        51 "sceCdRC" => |sys| read_clock(sys, sys.arg(0)),
        52 "sceCdForbidDVDP" => |sys| order(sys, 0x15, 0, 0),
        53 "sceCdReadSUBQ" => |sys| fetch(sys, settings::subchannel),
        54 "sceCdApplyNCmd" => |sys| raw_command(sys, sys.arg(0), sys.arg(1)).map_or(OK, |c| start(sys, c)),
        55 "sceCdAutoAdjustCtrl" => |sys| order(sys, 0x16, 1, 1),
        56 "sceCdStInit" => |sys| Owner::Iop.init(sys, sys.arg(0), sys.arg(1)),
        57 "sceCdStRead" => read_stream,
        58 "sceCdStSeek" => |sys| Owner::Iop.restart(sys, Some(sys.arg(0))),
        59 "sceCdStStart" => start_stream,
        60 "sceCdStStat" => |sys| done(Owner::Iop.stream(sys).readable()),
        61 "sceCdStStop" => stream::stop_for_library,
        62 "sceCdRead0" => read,
        63 "sceCdRV" => |sys| read_as(sys, Kind::Read, SectorFormat::Dvd2064),
        64 "sceCdRM" => |sys| fetch(sys, settings::model),
        65 "sceCdWM" => |sys| order(sys, 0x18, 0, 1),
        66 "sceCdReadChain" => read_chain,
        67 "sceCdStPause" => |sys| Owner::Iop.pause(sys, true),
        68 "sceCdStResume" => |sys| Owner::Iop.pause(sys, false),
        69 "sceCdForbidRead" => |sys| order(sys, 0x19, 0, 0),
        70 "sceCdBootCertify" => |sys| done(settings::apply(sys, 0x1a, &[])[0].into()),
        71 "sceCdSpinCtrlIOP" => |_| done(1),
        72 "sceCdBlueLEDCtl" => |sys| order(sys, 0x1c, 1, 1),
        73 "sceCdCancelPOffRdy" => |sys| order(sys, 0x1b, 0, 0),
        74 "sceCdPowerOff" => |sys| order(sys, 0x0f, 0, 0),
        75 "sceCdMmode" => |_| done(1),
        76 "sceCdReadFull" => |sys| read_as(sys, Kind::ReadAudio, SectorFormat::Cd2352),
        77 "sceCdStSeekF" => |sys| Owner::Iop.skip_to(sys, sys.arg(0)),
        78 "sceCdPOffCallback" => set_power_off_callback,
        79 "sceCdReadDiskID" => |sys| read_disc_id(sys, sys.arg(0)),
        80 "sceCdReadGUID" => |sys| read_guid(sys, sys.arg(0)),
        81 "sceCdSetTimeout" => |_| done(1),
        82 "sceCdReadModelID" => read_model_id,
        83 "sceCdReadDvdDualInfo" => read_layers,
        84 "sceCdLayerSearchFile" => |sys| search_file(sys, sys.arg(2)),
        90 "sceCdStatus2" => |sys| done(command::status(sys)),
        112 "sceCdApplySCmd2" => apply_s_command,
        114 "sceCdRE" => read,
        125 "sceCdApplySCmd3" => apply_s_command,
    ],
};

pub fn init(sys: &mut Sys, mode: u32) -> Outcome {
    if mode == INIT_EXIT {
        command::abort(sys);
    }
    sys.k.cdvd.error = 0;
    done(1)
}

fn start(sys: &mut Sys, command: Command) -> Outcome {
    done(command::start(sys, Command { calls_back: true, ..command }).into())
}

fn read(sys: &mut Sys) -> Outcome {
    // With no disc the oldest drivers start the command and let it fail, and later ones refuse it.
    if sys.host.disc.is_none() && sys.k.release >= Some(1650) {
        super::notice_empty_drive(sys);
        sys.k.cdvd.error = if sys.k.release >= Some(2240) { REFUSED } else { 0 };
        return done(0);
    }
    let [lba, count, buffer, mode] = sys.args();
    let command = Command::read(lba, count, Target::Iop(buffer)).in_mode(sys, sys.word(mode));
    start(sys, command)
}

fn read_as(sys: &mut Sys, kind: Kind, format: SectorFormat) -> Outcome {
    let [lba, count, buffer] = sys.args();
    start(sys, Command { kind, format, ..Command::read(lba, count, Target::Iop(buffer)) })
}

fn read_chain(sys: &mut Sys) -> Outcome {
    let [list, mode] = sys.args();
    let command = Command::chain(sys, list, |address| Target::Iop(address & !1));
    let command = command.in_mode(sys, sys.word(mode));
    start(sys, command)
}

/// An N command given by number; those that deliver data need a DMA set-up that only a driver has.
pub fn raw_command(sys: &mut Sys, number: u32, parameters: u32) -> Option<Command> {
    match number as u8 {
        0x00 | 0x01 | 0x04 | 0x0f => Some(Command::new(Kind::Pause)),
        0x02 => Some(Command::new(Kind::Standby)),
        0x03 => Some(Command::new(Kind::Stop)),
        0x05 => Some(Command::seek(sys.word(parameters))),
        other => {
            sys.note(format!("sceCdApplyNCmd {other:#04x}"));
            None
        }
    }
}

fn abort(sys: &mut Sys) -> Outcome {
    command::abort(sys);
    done(1)
}

fn sync(sys: &mut Sys) -> Outcome {
    match sys.arg(0) {
        1 => done(command::is_busy(sys).into()),
        17 => done((command::is_busy(sys) || sys.k.cdvd.guest_stream != 0).into()),
        _ => command::await_idle(sys, 0),
    }
}

/// Mode 0 waits; mode 8 gives the drive's own register. An empty drive is never ready.
pub fn disk_ready(sys: &mut Sys, mode: u32) -> Outcome {
    let busy = command::is_busy(sys);
    match mode {
        8 => done(if busy { 0x88 } else { 0x48 }),
        _ if super::disc(sys).is_none() => done(NOT_READY),
        0 => command::await_idle(sys, READY),
        _ => done(if busy { NOT_READY } else { READY }),
    }
}

pub fn get_toc(sys: &mut Sys, buffer: u32) -> Outcome {
    let Some(toc) = drive(sys).table_of_contents() else { return OK };
    sys.put_bytes(buffer, &toc);
    done(1)
}

fn search_file(sys: &mut Sys, layer: u32) -> Outcome {
    let [file, name] = sys.args();
    let found = search::find(sys, layer, &sys.string(name));
    if let Some(entry) = &found {
        sys.put_bytes(file, &search::record(entry)[..search::RECORD_BYTES]);
    }
    sys.thread_id()
        .map_or(OK, |_| sys.then(Step::Give(found.is_some().into())).delay(search::SEARCH_CYCLES))
}

fn start_stream(sys: &mut Sys) -> Outcome {
    let [lba, mode] = sys.args();
    let spindle = command::spindle_for(sys, sys.word(mode));
    Owner::Iop.start(sys, lba, spindle)
}

fn read_stream(sys: &mut Sys) -> Outcome {
    let [count, buffer, mode, error_pointer] = sys.args();
    let all = Taking::all(Owner::Iop, count, Target::Iop(buffer));
    stream::take(sys, Taking { waits: mode != 0, error_pointer, ..all })
}

fn set_callback(sys: &mut Sys) -> Outcome {
    if command::is_busy(sys) {
        return OK;
    }
    let new = sys.callback(sys.arg(0), 0);
    done(std::mem::replace(&mut sys.k.cdvd.callback, new).function)
}

fn set_stream_callback<const STREAM: usize>(sys: &mut Sys) -> Outcome {
    sys.k.cdvd.stream_callbacks[STREAM] = sys.callback(sys.arg(0), 1);
    OK
}

/// It is kept for whoever asks for it back; this console has no power button.
fn set_power_off_callback(sys: &mut Sys) -> Outcome {
    let new = sys.callback(sys.arg(0), sys.arg(1));
    done(std::mem::replace(&mut sys.k.cdvd.power_off_callback, new).function)
}

fn position_to_sector(sys: &mut Sys) -> Outcome {
    let [minute, second, frame, _] =
        sys.word(sys.arg(0)).to_le_bytes().map(from_bcd).map(u32::from);
    done(((minute * 60 + second) * 75 + frame).wrapping_sub(CD_LEAD_IN))
}

fn sector_to_position(sys: &mut Sys) -> Outcome {
    let [lba, position] = sys.args();
    sys.put_bytes(position, &cd_position(lba));
    done(position)
}

fn tray(sys: &mut Sys) -> Outcome {
    let [request, moved] = sys.args();
    if let Some(answer) = settings::tray(sys, request) {
        sys.put_result(moved, answer);
    }
    done(1)
}

/// A call of the form `(buffer, &status)`.
fn fetch(sys: &mut Sys, ask: fn(&mut Sys) -> Answer) -> Outcome {
    let ([buffer, status], answer) = (sys.args(), ask(sys));
    sys.put_bytes(buffer, &answer.data);
    sys.put_result(status, answer.status);
    done(1)
}

/// An S command with up to one parameter, whose status goes where that argument (if below 4) points.
fn order(sys: &mut Sys, command: u8, parameters: usize, status_argument: usize) -> Outcome {
    let arguments: [u32; 4] = sys.args();
    let [status, ..] = settings::apply(sys, command, &[arguments[0] as u8][..parameters]);
    sys.put_result(arguments.get(status_argument).copied().unwrap_or(0), status.into());
    done(1)
}

fn apply_s_command(sys: &mut Sys) -> Outcome {
    let [command, input, size, output] = sys.args();
    let parameters = sys.bytes(input, size.min(16)).to_vec();
    let result = settings::apply(sys, command as u8, &parameters);
    sys.put_bytes(output, &result);
    done(1)
}

pub fn read_clock(sys: &mut Sys, buffer: u32) -> Outcome {
    let time = settings::clock(sys);
    sys.put_bytes(buffer, &time);
    done(1)
}

fn write_clock(sys: &mut Sys) -> Outcome {
    settings::set_clock(sys, sys.arg(0));
    read_clock(sys, sys.arg(0))
}

fn read_eeprom(sys: &mut Sys) -> Outcome {
    let [address, data, result] = sys.args();
    let (status, word) = settings::read_eeprom(sys, address);
    sys.put_bytes(data, &word.to_le_bytes());
    sys.put_bytes(result, &[status]);
    done(1)
}

fn write_eeprom(sys: &mut Sys) -> Outcome {
    let [address, value, result] = sys.args();
    let status = settings::write_eeprom(sys, address, value);
    sys.put_bytes(result, &[status]);
    done(1)
}

fn open_settings(sys: &mut Sys) -> Outcome {
    let [area, mode, blocks, status] = sys.args();
    let answer = settings::open_settings(sys, [mode, area, blocks].map(|value| value as u8));
    sys.put_result(status, answer.status);
    done(1)
}

fn read_settings(sys: &mut Sys) -> Outcome {
    fetch(sys, settings::read_settings).and(done(sys.k.cdvd.settings_blocks.into()))
}

fn write_settings(sys: &mut Sys) -> Outcome {
    fetch(sys, |sys| settings::write_settings(sys, sys.arg(0)))
        .and(done(sys.k.cdvd.settings_blocks.into()))
}

fn read_key(sys: &mut Sys) -> Outcome {
    let key = sys.arg(3);
    sys.bytes_mut(key, 16).fill(0);
    read_disc_id(sys, key)
}

pub fn read_disc_id(sys: &mut Sys, buffer: u32) -> Outcome {
    let Some(id) = settings::disc_id(sys) else { return OK };
    sys.put_bytes(buffer, &id);
    done(1)
}

/// Decryption needs a disc's key, which images do not hold.
fn set_decryption(sys: &mut Sys) -> Outcome {
    if sys.arg(0) as u8 != 0 || sys.arg(1) as u8 != 0 {
        sys.note("sceCdDecSet: decrypting reads");
    }
    done(1)
}

pub fn read_guid(sys: &mut Sys, buffer: u32) -> Outcome {
    let id = settings::link_id(sys).data;
    sys.put_bytes(buffer, &id);
    done(1)
}

fn read_model_id(sys: &mut Sys) -> Outcome {
    let id = settings::model_id(sys);
    sys.put_word(sys.arg(0), id);
    done(1)
}

fn read_layers(sys: &mut Sys) -> Outcome {
    for (pointer, value) in sys.args::<2>().into_iter().zip(settings::layers(sys)) {
        sys.put_result(pointer, value);
    }
    done(1)
}

fn scratch(sys: &mut Sys) -> Outcome {
    let address = sys.k.cdvd.scratch.unwrap_or_else(|| sys.kernel_memory(SCRATCH_BYTES));
    done(*sys.k.cdvd.scratch.insert(address))
}

pub fn event_flag(sys: &mut Sys) -> u32 {
    let bits = if command::is_busy(sys) { 0 } else { command::IDLE_BITS };
    let flag = sys.k.cdvd.flag.unwrap_or_else(|| sys.create_flag(bits));
    *sys.k.cdvd.flag.insert(flag)
}

/// The driver's private door, for the modules that come with it.
fn system_control(sys: &mut Sys) -> Outcome {
    let [code, pointer] = sys.args();
    match code as i32 {
        // CDVDSTM asks which of its streams has the drive (-1), or says so.
        -1..=2 => {
            sys.put_word(pointer, sys.k.cdvd.error.into());
            if let Ok(stream) = u32::try_from(code as i32) {
                sys.k.cdvd.guest_stream = stream;
            }
            done(sys.k.cdvd.guest_stream)
        }
        -2 => {
            sys.k.cdvd.error = sys.byte(pointer);
            done(sys.k.cdvd.error.into())
        }
        -3 => done(command::is_busy(sys).into()),
        -9 => done(VERSION.into()),
        -10 => done(sys.word(pointer)),
        -11 => done(event_flag(sys)),
        // Spindle speed, and whether the disc is of the kind that the program has named.
        -8 | -12 | -13 => done(1),
        -22 => done(drive(sys).medium().is_some().into()),
        -23 => done(super::drive_sector(sys, sys.word(pointer))),
        -26 => {
            sys.put_word(pointer, sys.k.cdvd.power_off_callback.function);
            done(sys.k.cdvd.power_off_callback.argument)
        }
        -15 => done(COMMAND_TIMEOUT),
        -17 => done(STREAM_TIMEOUT),
        // The decryption key, and word that a read has timed out.
        -4 | -18 => OK,
        _ => {
            sys.note(format!("sceCdSC {code:#x}"));
            OK
        }
    }
}
