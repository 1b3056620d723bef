//! The interrupt controller.

use serde::{Deserialize, Serialize};

/// The lines that something here drives, by their bit in I_STAT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Irq {
    VblankStart = 0,
    Sbus = 1,
    Drive = 2,
    Dma = 3,
    Timer0 = 4,
    Timer1 = 5,
    Timer2 = 6,
    Spu2 = 9,
    VblankEnd = 11,
    Timer3 = 14,
    Timer4 = 15,
    Timer5 = 16,
    Sio2 = 17,
    ILink = 24,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Intc {
    /// I_STAT.
    pub stat: u32,
    /// I_MASK.
    pub mask: u32,
    /// I_CTRL, which a read from the bus clears.
    pub enabled: bool,
}

impl Intc {
    pub fn raise(&mut self, irq: Irq) {
        self.stat |= 1 << irq as u32;
    }

    #[inline]
    pub fn pending(&self) -> bool {
        self.enabled && self.stat & self.mask != 0
    }
}
