//! From libsd's names for registers to their addresses.

use crate::iop::sys::Sys;

const BASE: u32 = 0x1f90_0000;
const CORE_STRIDE: u32 = 0x400;
/// The volumes and reverb gains of both cores lie together, this far apart.
pub const VOLUME_STRIDE: u32 = 0x28;

pub const ATTR: u32 = 0x19a;
pub const DATA: u32 = 0x1ac;
pub const RING_COUNT: u32 = 0x1ae;
pub const AUTO_DMA: u32 = 0x1b0;
pub const IRQ_INFO: u32 = 0x7c2;
const DIGITAL_OUT: u32 = 0x7c0;

pub const ATTR_ON: u16 = 1 << 15;
pub const ATTR_UNMUTED: u16 = 1 << 14;
const ATTR_NOISE_CLOCK: u16 = 0x3f << 8;
pub const ATTR_EFFECT: u16 = 1 << 7;
pub const ATTR_IRQ: u16 = 1 << 6;
pub const ATTR_TRANSFER: u16 = 3 << 4;

/// Kinds of entry.
pub const EFFECT_START: u16 = 0x1c;
pub const EFFECT_END: u16 = 0x1d;
pub const TRANSFER_ADDRESS: u16 = 0x1e;
pub const START_ADDRESS: u16 = 0x20;
pub const LOOP_ADDRESS: u16 = 0x21;
pub const NEXT_ADDRESS: u16 = 0x22;

pub fn read(sys: &mut Sys, core: u32, offset: u32) -> u16 {
    sys.iop.read16(BASE + core * CORE_STRIDE + offset)
}

pub fn write(sys: &mut Sys, core: u32, offset: u32, value: u16) {
    sys.iop.write16(BASE + core * CORE_STRIDE + offset, value);
}

pub fn change_attr(sys: &mut Sys, core: u32, mask: u16, bits: u16) {
    let attr = read(sys, core, ATTR);
    write(sys, core, ATTR, attr & !mask | bits & mask);
}

/// Writes a pair of registers with an address given in bytes.
pub fn write_address(sys: &mut Sys, offset: u32, bytes: u32) {
    write(sys, 0, offset, (bytes >> 17) as u16);
    write(sys, 0, offset + 2, (bytes >> 1) as u16);
}

/// A kind in the high byte, a voice in bits 1 to 5, and the core in bit 0.
#[derive(Clone, Copy)]
pub struct Entry(pub u16);

impl Entry {
    pub fn of(kind: u16, core: u32) -> Self {
        Self(kind << 8 | core as u16)
    }

    fn core(self) -> u32 {
        (self.0 & 1).into()
    }

    fn offset(self) -> u32 {
        let (kind, voice) = (u32::from(self.0 >> 8), u32::from(self.0 >> 1 & 31) % 24);
        let in_core = match kind {
            0x00..=0x07 => 2 * kind + 16 * voice,
            0x08 => 0x198,
            0x09..=0x12 => return 0x760 + 2 * (kind - 9) + VOLUME_STRIDE * self.core(),
            0x13..=0x1f => [
                0x180, 0x184, 0x1a0, 0x1a4, 0x340, 0x188, 0x18c, 0x190, 0x194, 0x2e0, 0x33c, 0x1a8,
                0x19c,
            ][kind as usize - 0x13],
            0x20..=0x22 => 0x1c0 + 4 * (kind - 0x20) + 12 * voice,
            0x23..=0x27 => [ATTR, 0x1a8, DATA, RING_COUNT, AUTO_DMA][kind as usize - 0x23],
            // The status register, which takes no writes.
            _ => 0x344,
        };
        in_core + CORE_STRIDE * self.core()
    }

    pub fn parameter(self, sys: &mut Sys) -> u16 {
        read(sys, 0, self.offset())
    }

    pub fn set_parameter(self, sys: &mut Sys, value: u16) {
        write(sys, 0, self.offset(), value);
    }

    pub fn switch(self, sys: &mut Sys) -> u32 {
        u32::from(self.parameter(sys)) | u32::from(read(sys, 0, self.offset() + 2)) << 16
    }

    pub fn set_switch(self, sys: &mut Sys, voices: u32) {
        self.set_parameter(sys, voices as u16);
        write(sys, 0, self.offset() + 2, (voices >> 16 & 0xff) as u16);
    }

    /// The reverb area's end has no low half.
    pub fn address(self, sys: &mut Sys) -> u32 {
        let low = match self.0 >> 8 {
            EFFECT_END => 0x1_ffff,
            _ => u32::from(read(sys, 0, self.offset() + 2)) << 1,
        };
        u32::from(self.parameter(sys)) << 17 | low
    }

    pub fn set_address(self, sys: &mut Sys, bytes: u32) {
        match self.0 >> 8 {
            EFFECT_END => self.set_parameter(sys, (bytes >> 17) as u16),
            _ => write_address(sys, self.offset(), bytes & !15),
        }
    }

    /// The bits of ATTR that this core attribute names; none for the digital output.
    fn attribute_mask(self) -> Option<u16> {
        [ATTR_EFFECT, ATTR_IRQ, ATTR_UNMUTED, ATTR_NOISE_CLOCK]
            .get((self.0 as usize >> 1).wrapping_sub(1))
            .copied()
    }

    pub fn attribute(self, sys: &mut Sys) -> u16 {
        match self.attribute_mask() {
            Some(mask) => (read(sys, self.core(), ATTR) & mask) >> mask.trailing_zeros(),
            None => sys.k.rom.sound.digital_output,
        }
    }

    pub fn set_attribute(self, sys: &mut Sys, value: u16) {
        if let Some(mask) = self.attribute_mask() {
            return change_attr(sys, self.core(), mask, value << mask.trailing_zeros());
        }
        // The mix, a compressed stream, nothing, or core 0's input untouched.
        let source = match value & 15 {
            0 => 0x20,
            1 => 0x100,
            15 => 0x08,
            _ => 0,
        };
        let others = read(sys, 0, DIGITAL_OUT) & !0x128;
        write(sys, 0, DIGITAL_OUT, others | source);
        sys.k.rom.sound.digital_output = value;
    }
}
