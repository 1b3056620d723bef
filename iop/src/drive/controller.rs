//! The S commands: what the drive's microcontroller answers at once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DateTime, Drive};
use crate::IOP_HZ;

/// It follows the region's number.
const VERSION: [u8; 3] = [0x06, 0x02, 0x00];
/// Made up; no console has them.
const LINK_ID: [u8; 8] = *b"twinstep";
const CONSOLE_ID: [u8; 8] = [0x01, 0x01, 0x12, 0xd2, 0x01, 0x00, 0x00, 0x00];
const EEPROM_WORDS: u16 = 512;
const OK: u8 = 0x00;
const REFUSED: u8 = 0x80;
const LANGUAGE_BLOCK: u16 = 0x101;

/// What the guest writes here lasts until power-off.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Controller {
    eeprom: BTreeMap<u16, [u8; 2]>,
    /// By area in the high byte and block in the low one.
    settings: BTreeMap<u16, [u8; 16]>,
    next_block: u16,
    powered_off: bool,
}

impl Controller {
    fn take_block(&mut self) -> u16 {
        let block = self.next_block;
        self.next_block = block & 0xff00 | block.wrapping_add(1) & 7;
        block
    }
}

fn ok(data: &[u8]) -> Vec<u8> {
    [&[OK], data].concat()
}

impl Drive {
    /// Whether the guest has switched the console off.
    pub fn powered_off(&self) -> bool {
        self.controller.powered_off
    }

    /// Runs an S command and returns its result bytes; `None` for one that is not known.
    pub fn s_command(&mut self, command: u8, parameters: &[u8], now: u64) -> Option<Vec<u8>> {
        let p: [u8; 16] = std::array::from_fn(|i| parameters.get(i).copied().unwrap_or(0));
        let word_address = u16::from_be_bytes([p[0], p[1]]);
        let controller = &mut self.controller;
        Some(match (command, p[0]) {
            // The subchannel: track 1, index 1, and the position in the track and on the disc.
            (0x02, _) => {
                let head = self.mechanism.head;
                let in_track = super::cd_position(head.wrapping_sub(super::CD_LEAD_IN));
                ok(&[&[0x41, 1, 1], &in_track[..], &[0], &super::cd_position(head)].concat())
            }
            (0x03, 0x00) => [&[self.locale.region.number()], &VERSION[..]].concat(),
            (0x03, 0x30) => vec![OK, 0],
            (0x03, 0x45) => ok(&CONSOLE_ID),
            (0x05, _) => {
                (self.tray_moved, self.registers.past_status) = (false, 0);
                vec![OK]
            }
            (0x06, _) => {
                self.set_tray_open(p[0] == 0);
                vec![OK]
            }
            (0x08, _) => self.clock(now).to_bcd().to_vec(),
            (0x09, _) => {
                // Drivers set the month's top bit, which a console does not give back.
                let time = DateTime::from_bcd([0, p[0], p[1], p[2], p[3], p[4], p[5] & 0x7f, p[6]]);
                self.set_clock(time.to_unix() - (now / IOP_HZ) as i64);
                vec![OK]
            }
            (0x0a | 0x0b, _) if word_address >= EEPROM_WORDS => vec![0xff],
            (0x0a, _) => ok(controller.eeprom.get(&word_address).unwrap_or(&[0; 2])),
            (0x0b, _) => {
                controller.eeprom.insert(word_address, [p[2], p[3]]);
                vec![OK]
            }
            (0x0f, _) => {
                controller.powered_off = true;
                vec![OK]
            }
            (0x12, _) => ok(&LINK_ID),
            // Forbids DVD video.
            (0x15, _) => vec![5],
            (0x17, offset) => ok(&self.locale.region.model()[offset as usize & 8..][..8]),
            (0x1a, _) => vec![1],
            // HD mode, audio output, auto adjust, forbid reads, power-off timers, the LED, the fan.
            (0x0c | 0x14 | 0x16 | 0x19 | 0x1b | 0x1c | 0x24 | 0x25 | 0x28 | 0x43, _) => vec![OK],
            // No remote control is sending.
            (0x1e, _) => vec![OK, 0x14, 0, 0, 0],
            (0x40, _) => {
                controller.next_block = u16::from(p[1] & 3) << 8;
                vec![OK]
            }
            (0x41, _) => {
                let block = controller.take_block();
                let language = self.locale.language.settings_block();
                let factory = if block == LANGUAGE_BLOCK { language } else { [0; 16] };
                controller.settings.get(&block).unwrap_or(&factory).to_vec()
            }
            (0x42, _) => {
                let block = controller.take_block();
                controller.settings.insert(block, p);
                vec![OK]
            }
            // Writing the identity, later models' commands, and MagicGate, which needs keys.
            (0x03 | 0x13 | 0x18 | 0x1f..=0x3f | 0x80..=0x98, _) => vec![REFUSED],
            _ => return None,
        })
    }
}
