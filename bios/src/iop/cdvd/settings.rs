//! Calls that the drive's controller answers at once: clock, tray, identity and settings.

use twinstep_iop::drive::COMMAND_CYCLES;

use super::drive;
use crate::iop::memory::word_in;
use crate::iop::sys::Sys;

/// A settings block, without its checksum.
const BLOCK_BYTES: usize = 15;
const TRAY_CHECK: u32 = 2;

/// The result bytes of an S command, and zeros after them.
pub fn apply(sys: &mut Sys, command: u8, parameters: &[u8]) -> [u8; 16] {
    sys.charge(COMMAND_CYCLES / 8);
    let now = sys.now();
    let result = drive(sys).s_command(command, parameters, now).unwrap_or_else(|| {
        sys.note(format!("drive S command {command:#04x}"));
        vec![0x80]
    });
    std::array::from_fn(|index| result.get(index).copied().unwrap_or(0))
}

/// A command's status byte, and the data after it.
pub struct Answer {
    pub status: u32,
    pub data: Vec<u8>,
}

pub fn ask(sys: &mut Sys, command: u8, parameters: &[u8], length: usize) -> Answer {
    let result = apply(sys, command, parameters);
    Answer { status: result[0].into(), data: result[1..=length].to_vec() }
}

pub fn link_id(sys: &mut Sys) -> Answer {
    ask(sys, 0x12, &[], 8)
}

pub fn console_id(sys: &mut Sys) -> Answer {
    ask(sys, 0x03, &[0x45], 8)
}

pub fn subchannel(sys: &mut Sys) -> Answer {
    ask(sys, 0x02, &[], 10)
}

pub fn version(sys: &mut Sys) -> Answer {
    Answer { status: 0, data: apply(sys, 0x03, &[0])[..4].to_vec() }
}

pub fn model(sys: &mut Sys) -> Answer {
    Answer { status: 0, data: [0, 8].map(|offset| ask(sys, 0x17, &[offset], 8).data).concat() }
}

pub fn model_id(sys: &mut Sys) -> u32 {
    word_in(&link_id(sys).data, 0) >> 8
}

pub fn clock(sys: &mut Sys) -> Vec<u8> {
    apply(sys, 0x08, &[])[..8].to_vec()
}

/// `time` points at a status byte and seven of BCD.
pub fn set_clock(sys: &mut Sys, time: u32) {
    let bytes = sys.bytes(time.wrapping_add(1), 7).to_vec();
    apply(sys, 0x09, &bytes);
}

/// Gives the status and the word.
pub fn read_eeprom(sys: &mut Sys, address: u32) -> (u8, u16) {
    let [status, high, low, ..] = apply(sys, 0x0a, &(address as u16).to_be_bytes());
    (status, u16::from_be_bytes([high, low]))
}

pub fn write_eeprom(sys: &mut Sys, address: u32, value: u32) -> u8 {
    apply(sys, 0x0b, &(address << 16 | value & 0xffff).to_be_bytes())[0]
}

pub fn open_settings(sys: &mut Sys, [mode, area, blocks]: [u8; 3]) -> Answer {
    sys.k.cdvd.settings_blocks = blocks.min(8);
    ask(sys, 0x40, &[mode, area, blocks], 0)
}

pub fn read_settings(sys: &mut Sys) -> Answer {
    let blocks = (0..sys.k.cdvd.settings_blocks).map(|_| apply(sys, 0x41, &[]));
    Answer {
        status: 0,
        data: blocks.flat_map(|block| block.into_iter().take(BLOCK_BYTES)).collect(),
    }
}

pub fn write_settings(sys: &mut Sys, blocks: u32) -> Answer {
    let length = BLOCK_BYTES as u32 * u32::from(sys.k.cdvd.settings_blocks);
    let bytes = sys.bytes(blocks, length).to_vec();
    for block in bytes.chunks(BLOCK_BYTES) {
        let sum = block.iter().fold(0u8, |sum, &byte| sum.wrapping_add(byte));
        apply(sys, 0x42, &[block, &[sum]].concat());
    }
    Answer { status: 0, data: Vec::new() }
}

/// Opens or closes the tray, or gives whether it has moved since the last check.
pub fn tray(sys: &mut Sys, request: u32) -> Option<u32> {
    if request == TRAY_CHECK {
        // A driver that has just started takes the disc for a new one.
        let is_first = !std::mem::replace(&mut sys.k.cdvd.tray_checked, true);
        return Some((drive(sys).take_tray_moved() || is_first).into());
    }
    sys.k.cdvd.buffered = 0..0;
    apply(sys, 0x06, &[request as u8]);
    None
}

/// Whether the disc has two layers, and the sector from which the second one's volume counts.
pub fn layers(sys: &mut Sys) -> [u32; 2] {
    let second = drive(sys).medium().and_then(twinstep_iop::Medium::layer_break);
    let origin = |first| first - super::LAYER_OVERLAP + super::second_layer_offset(sys);
    [second.is_some().into(), second.map_or(0, origin)]
}

/// Five bytes that a disc carries outside its sectors. Images lack them, so the length stands in.
pub fn disc_id(sys: &mut Sys) -> Option<[u8; 5]> {
    let [a, b, c, d] = drive(sys).medium()?.sectors().to_le_bytes();
    Some([a, b, c, d, 0])
}
