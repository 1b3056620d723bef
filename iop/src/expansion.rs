//! Bus settings, and the ports with nothing plugged in: DEV9, USB and i.LINK.
//!
//! The USB and i.LINK controllers answer as far as their drivers need to start and find no device,
//! since programs wait for servers that those drivers bring. DEV9 reports no adaptor.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const DEV9_REVISION: u32 = 0x1f80_146c;
const OHCI_REVISION: u32 = 0x1f80_1600;
const OHCI_COMMAND_STATUS: u32 = 0x1f80_1608;
const OHCI_INTERRUPT_STATUS: u32 = 0x1f80_160c;
const OHCI_HUB_DESCRIPTOR: u32 = 0x1f80_1648;
const OHCI_PORT_STATUS: [u32; 2] = [0x1f80_1654, 0x1f80_1658];
const OHCI_PORT_POWERED: u32 = 1 << 8;
const LINK_NODE_ID: u32 = 0x1f80_8400;
const LINK_RESETS: u32 = 0x1f80_8408;
const LINK_RESETTING: u32 = 0x0380_0000;
const LINK_CONTROL: u32 = 0x1f80_8410;
const LINK_PHY_ACCESS: u32 = 0x1f80_8414;
const LINK_PHY_READ: u32 = 1 << 31;
/// Writing a one clears a bit of these.
const LINK_INTERRUPTS: [u32; 3] = [0x1f80_8420, 0x1f80_8428, 0x1f80_8430];
const LINK_PHY_DATA_RECEIVED: u32 = 1 << 30;
const LINK_PACKET_HANDLERS: [u32; 2] = [0x1f80_8480, 0x1f80_8500];
const LINK_HANDLER_RESETTING: u32 = 1 << 21;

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
        | 0x1f80_8400..0x1f80_8580 // i.LINK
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
            // Node 0 of the local bus, valid.
            LINK_NODE_ID => 0xffc0_0001,
            // Each part resets at once.
            LINK_RESETS => written & !LINK_RESETTING,
            _ if LINK_PACKET_HANDLERS.contains(&address) => written & !LINK_HANDLER_RESETTING,
            // The PHY's clock is running.
            LINK_CONTROL => written | 8,
            // Requests to the PHY complete at once, and its registers read as zero.
            LINK_PHY_ACCESS => 0,
            _ if is_latch(address) || is_empty(address) => written,
            _ => return None,
        })
    }

    /// Returns whether anything is at that address.
    pub fn write(&mut self, address: u32, value: u32, lanes: u32) -> bool {
        if LINK_INTERRUPTS.contains(&address) {
            *self.written.entry(address).or_default() &= !value;
        } else if address == LINK_PHY_ACCESS && value & LINK_PHY_READ != 0 {
            *self.written.entry(LINK_INTERRUPTS[0]).or_default() |= LINK_PHY_DATA_RECEIVED;
        } else if is_latch(address) {
            let word = self.written.entry(address).or_default();
            *word = *word & !lanes | value;
        }
        is_latch(address) || is_empty(address)
    }
}
