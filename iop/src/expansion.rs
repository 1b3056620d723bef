//! Bus settings, and the ports with nothing plugged in: DEV9 and USB.
//!
//! The USB controller answers as far as its driver needs to start and find no device, since
//! programs wait for servers that the driver brings. DEV9 reports no adaptor.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const DEV9_REVISION: u32 = 0x1f80_146c;
const OHCI_REVISION: u32 = 0x1f80_1600;
const OHCI_COMMAND_STATUS: u32 = 0x1f80_1608;
const OHCI_INTERRUPT_STATUS: u32 = 0x1f80_160c;
const OHCI_HUB_DESCRIPTOR: u32 = 0x1f80_1648;
const OHCI_PORT_STATUS: [u32; 2] = [0x1f80_1654, 0x1f80_1658];
const OHCI_PORT_POWERED: u32 = 1 << 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Expansion {
    written: BTreeMap<u32, u32>,
}

/// Registers that keep what is written.
fn is_latch(address: u32) -> bool {
    matches!(address,
        0x1f80_1000..0x1f80_1070 // bus timing, the unused serial ports, RAM size
        | 0x1f80_1400..0x1f80_1480 // more bus timing, DEV9 control
        | 0x1f80_14b0..0x1f80_14d0 // timer hold
        | 0x1f80_1580..0x1f80_1700 // i.LINK's DMA, USB
        | 0x1f80_2000..0x1f80_2080 // POST display
        | 0x1ffe_0100..0x1ffe_0180) // cache control
}

/// The expansion bay's own registers, and the ROMs.
fn is_empty(address: u32) -> bool {
    matches!(address,
        0x1000_0000..0x1001_0000
        | 0x1400_0000..0x1401_0000
        | 0x1e00_0000..0x1e40_0000
        | 0x1f80_3100..0x1f80_3400
        | 0x1fc0_0000..0x2000_0000)
}

impl Expansion {
    pub fn read(&self, address: u32) -> Option<u32> {
        let written = self.written.get(&address).copied().unwrap_or(0);
        Some(match address {
            DEV9_REVISION | OHCI_COMMAND_STATUS | OHCI_INTERRUPT_STATUS => 0,
            OHCI_REVISION => 0x10,
            OHCI_HUB_DESCRIPTOR => written & !0xff | OHCI_PORT_STATUS.len() as u32,
            _ if OHCI_PORT_STATUS.contains(&address) => OHCI_PORT_POWERED,
            _ if is_latch(address) || is_empty(address) => written,
            _ => return None,
        })
    }

    /// Returns whether anything is at that address.
    pub fn write(&mut self, address: u32, value: u32, lanes: u32) -> bool {
        if is_latch(address) {
            let word = self.written.entry(address).or_default();
            *word = *word & !lanes | value;
        }
        is_latch(address) || is_empty(address)
    }
}
