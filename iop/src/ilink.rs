//! The i.LINK controller, with no cable plugged in.
//!
//! It answers as far as drivers need to start and to find themselves alone on the bus. The names of
//! its registers are ps2sdk's, and the values that consoles give are from PCSX2's FW.cpp.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{Intc, Irq};

const NODE_ID: u32 = 0x00;
const CONTROL_0: u32 = 0x08;
const CONTROL_2: u32 = 0x10;
const PHY_ACCESS: u32 = 0x14;
/// Writing a one clears a bit of these. Each is followed by its mask.
const INTERRUPTS: [u32; 3] = [0x20, 0x28, 0x30];
const RECEIVE_CLEAR: u32 = 0x4c;
pub(crate) const RECEIVE: u32 = 0x50;
const RECEIVE_LEVEL: u32 = 0x54;
const POWER: u32 = 0x7c;
const PACKET_HANDLERS: [u32; 2] = [0x80, 0x100];

/// Bits of control register 0.
const RECEIVES_SELF_IDS: u32 = 1 << 31;
const RESETTING: u32 = 0x0380_0000;
const SELF_IDS_TO_HANDLER: u32 = 1 << 5;
const CLOCK_RUNS: u32 = 1 << 3;
const HANDLER_RESETTING: u32 = 1 << 21;
const PHY_READ: u32 = 1 << 31;
const PHY_WRITE: u32 = 1 << 30;
/// In the PHY's registers 1 and 5.
const RESET_BUS: u8 = 0x40;

/// Bits of interrupt register 0.
const PHY_DATA_RECEIVED: u32 = 1 << 30;
const BUS_WAS_RESET: u32 = 1 << 29;
const PACKET_RECEIVED: u32 = 1 << 22;

/// A header, the one node's own description (node 0, link on, 400 Mbit/s, no port connected), an end.
const SELF_IDS: [u32; 3] = [0xe1, 0x807f_8042, 1];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ILink {
    registers: BTreeMap<u32, u32>,
    phy: [u8; 16],
    received: VecDeque<u32>,
}

impl ILink {
    fn register(&self, offset: u32) -> u32 {
        self.registers.get(&offset).copied().unwrap_or(0)
    }

    pub fn read(&mut self, offset: u32) -> u32 {
        let written = self.register(offset);
        match offset {
            // Node 0 of the local bus, valid.
            NODE_ID => 0xffc0_0001,
            // Each part resets at once.
            CONTROL_0 => written & !RESETTING,
            _ if PACKET_HANDLERS.contains(&offset) => written & !HANDLER_RESETTING,
            CONTROL_2 => written | CLOCK_RUNS,
            RECEIVE => self.received.pop_front().unwrap_or(0),
            RECEIVE_LEVEL => self.received.len() as u32,
            POWER => 0x1000_0001,
            _ => written,
        }
    }

    pub fn write(&mut self, offset: u32, value: u32, lanes: u32, intc: &mut Intc) {
        let (old, was_asserted) = (self.register(offset), self.is_asserted());
        let new = match offset {
            PHY_ACCESS => self.access_phy(value),
            _ if INTERRUPTS.contains(&offset) => old & !value,
            _ => old & !lanes | value,
        };
        self.registers.insert(offset, new);
        if offset == RECEIVE_CLEAR {
            self.received.clear();
        }
        if self.is_asserted() && !was_asserted {
            intc.raise(Irq::ILink);
        }
    }

    fn is_asserted(&self) -> bool {
        INTERRUPTS.iter().any(|&flags| self.register(flags) & self.register(flags + 4) != 0)
    }

    fn flag(&mut self, interrupts: u32) {
        *self.registers.entry(INTERRUPTS[0]).or_default() |= interrupts;
    }

    /// A request ends at once. Returns what the access register then holds.
    fn access_phy(&mut self, request: u32) -> u32 {
        let (index, data) = (request >> 24 & 15, (request >> 16) as u8);
        let ended = request & !(PHY_READ | PHY_WRITE | 0xffff);
        if request & PHY_WRITE != 0 {
            let resets = matches!(index, 1 | 5) && data & RESET_BUS != 0;
            self.phy[index as usize] = if resets { data & !RESET_BUS } else { data };
            if resets {
                self.reset_bus();
            }
        } else if request & PHY_READ != 0 {
            self.flag(PHY_DATA_RECEIVED);
            return ended | index << 8 | u32::from(self.phy[index as usize]);
        }
        ended
    }

    /// The packet handlers are not modelled. A driver that takes the nodes' descriptions through one
    /// hears nothing of the reset, as in PCSX2, rather than wait for them.
    fn reset_bus(&mut self) {
        if self.register(CONTROL_0) & (RECEIVES_SELF_IDS | SELF_IDS_TO_HANDLER) == RECEIVES_SELF_IDS
        {
            self.received = SELF_IDS.into();
            self.flag(BUS_WAS_RESET | PACKET_RECEIVED);
        }
    }
}
