//! The EE's devices as a debugger sees them: what a load would give, with no effect on anything.

use twinstep_ee::Core;

use super::Board;
use super::bus::{INTC_MASK, Region, VIF1_STAT, region};
use super::ports::{read_unit, write_unit};

const GS_CSR: u32 = 0x1200_1000;
const GS_SIGLBLID: u32 = 0x1200_1080;
/// Set in the addresses of VU1's memories.
const VU1: u32 = 0x8000;

impl Board {
    /// The quadword at an aligned physical address. `None` for a FIFO, which reading would empty,
    /// and for what cannot be read at all.
    pub fn peek(&self, core: &Core, address: u32) -> Option<u128> {
        let word = match region(address) {
            Region::VuMemory => {
                let unit = if address & VU1 == 0 { &core.vu0 } else { &self.vu1 };
                return Some(read_unit(&unit.settled(), address));
            }
            Region::Gs if matches!(address, GS_CSR | GS_SIGLBLID) => {
                return Some(self.gs.read_privileged(address, self.gif.gs_fifo_status()).into());
            }
            Region::Ipu => return Some(self.ipu.read(address & 0x30).into()),
            Region::Gif => self.gif.read(&self.gs, address & 0x7ff),
            Region::Vif1 if address == VIF1_STAT => Some(self.vif1_status()),
            Region::Vif0 => self.vif0.register(address & 0x3ff),
            Region::Vif1 => self.vif1.register(address & 0x3ff),
            Region::Dmac => self.dmac.read(address),
            Region::Intc => {
                Some(if address == INTC_MASK { self.intc.mask } else { self.intc.stat })
            }
            Region::Sif => Some(self.iop.sif_read(address & 0xff)),
            Region::Timers => {
                let mut timers = self.timers.clone();
                timers.advance(core.cycle, &self.beam);
                timers.read(address & 0x1fff)
            }
            _ => None,
        };
        word.map(u128::from)
    }

    pub fn is_vu_memory(address: u32) -> bool {
        region(address) == Region::VuMemory
    }

    /// Writes a byte of a vector unit's code or data.
    pub fn poke_vu(&mut self, core: &mut Core, address: u32, byte: u8) {
        let unit = if address & VU1 == 0 { &mut core.vu0 } else { &mut self.vu1 };
        unit.settle();
        let mut bytes = read_unit(unit, address).to_le_bytes();
        bytes[address as usize % 16] = byte;
        write_unit(unit, address, u128::from_le_bytes(bytes));
    }
}
