//! The IOP's address space.

use crate::{Iop, RAM_BYTES, SCRATCHPAD_BYTES};

const PHYSICAL: u32 = 0x1fff_ffff;
/// RAM repeats through the first 8 MB.
const RAM_WINDOW: u32 = 8 << 20;
const SCRATCHPAD: u32 = 0x1f80_0000;
/// A guest that prints without end while nobody listens stops being recorded here.
const MOST_CONSOLE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Byte = 1,
    Half = 2,
    Word = 4,
}

impl Width {
    #[inline(always)]
    fn mask(self) -> u32 {
        !0 >> (32 - 8 * self as u32)
    }

    #[inline(always)]
    pub fn get(self, memory: &[u8], offset: usize) -> u32 {
        let (size, mut bytes) = (self as usize, [0; 4]);
        bytes[..size].copy_from_slice(&memory[offset & !(size - 1)..][..size]);
        u32::from_le_bytes(bytes)
    }

    /// Returns whether the memory changed.
    #[inline(always)]
    fn put(self, memory: &mut [u8], offset: usize, value: u32) -> bool {
        let (size, old) = (self as usize, self.get(memory, offset));
        memory[offset & !(size - 1)..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        old != value & self.mask()
    }
}

#[inline(always)]
pub(crate) fn ram_offset(address: u32) -> Option<usize> {
    (address & PHYSICAL < RAM_WINDOW).then_some(address as usize % RAM_BYTES)
}

#[inline(always)]
pub(crate) fn is_scratchpad(address: u32) -> bool {
    address & PHYSICAL & !(SCRATCHPAD_BYTES as u32 - 1) == SCRATCHPAD
}

/// The whole bus, registers included, at no cost in cycles. Addresses are rounded down to the size.
impl Iop {
    pub fn read8(&mut self, address: u32) -> u8 {
        self.read(address, Width::Byte) as u8
    }

    pub fn read16(&mut self, address: u32) -> u16 {
        self.read(address, Width::Half) as u16
    }

    pub fn read32(&mut self, address: u32) -> u32 {
        self.read(address, Width::Word)
    }

    pub fn write8(&mut self, address: u32, value: u8) {
        self.write(address, Width::Byte, value.into());
    }

    pub fn write16(&mut self, address: u32, value: u16) {
        self.write(address, Width::Half, value.into());
    }

    pub fn write32(&mut self, address: u32, value: u32) {
        self.write(address, Width::Word, value);
    }

    /// A byte of RAM or the scratchpad, for a debugger.
    pub fn peek(&self, address: u32) -> Option<u8> {
        match ram_offset(address) {
            Some(offset) => Some(self.ram[offset]),
            None => {
                is_scratchpad(address).then(|| self.scratchpad[address as usize % SCRATCHPAD_BYTES])
            }
        }
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, address: u32, width: Width) -> u32 {
        match ram_offset(address) {
            Some(offset) => width.get(&self.ram, offset),
            None => self.read_device(address & PHYSICAL & !(width as u32 - 1), width),
        }
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, address: u32, width: Width, value: u32) {
        match ram_offset(address) {
            Some(offset) => self.poll.disturbed |= width.put(&mut self.ram, offset, value),
            None => self.write_device(address & PHYSICAL & !(width as u32 - 1), width, value),
        }
    }

    #[inline(never)]
    fn read_device(&mut self, address: u32, width: Width) -> u32 {
        if is_scratchpad(address) {
            return width.get(&self.scratchpad, address as usize % SCRATCHPAD_BYTES);
        }
        let value = match address {
            0x1f40_2000..0x1f40_2040 => self.read_drive(address & 0x3f).into(),
            0x1f80_8264 => (0..width as u32).fold(0, |word, byte| {
                self.poll.forget();
                word | u32::from(self.sio2.read_fifo()) << (8 * byte)
            }),
            0x1f90_0000..0x1f90_1000 => {
                let low = self.read_sound(address & 0x7fe) as u32;
                match width {
                    Width::Word => low | (self.read_sound(address & 0x7fe | 2) as u32) << 16,
                    _ => low >> (address % 2 * 8),
                }
            }
            _ => self.read_register(address & !3) >> (address % 4 * 8),
        };
        value & width.mask()
    }

    fn read_register(&mut self, address: u32) -> u32 {
        match address {
            0x1d00_0000..0x1d00_0080 => self.sif.read_from_iop(address & 0x70),
            0x1f80_1070 => self.intc.stat,
            0x1f80_1074 => self.intc.mask,
            0x1f80_1078 => {
                self.poll.disturbed |= self.intc.enabled;
                std::mem::take(&mut self.intc.enabled).into()
            }
            0x1f80_1080..0x1f80_1100 | 0x1f80_1500..0x1f80_1580 => self.dma.read(address),
            0x1f80_1100..0x1f80_1130 | 0x1f80_1480..0x1f80_14b0 => {
                self.poll.forget();
                self.attention = 0;
                self.timers.read(address, self.cycle, &mut self.intc)
            }
            0x1f80_8200..0x1f80_8284 => self.sio2.read(address & 0xff),
            0x1f80_8400..0x1f80_8580 => {
                self.poll.disturbed |= address & 0x1ff == crate::ilink::RECEIVE;
                self.ilink.read(address & 0x1ff)
            }
            _ => self.expansion.read(address).unwrap_or_else(|| {
                self.unknowns.note(format!("IOP read from {address:#010x}"));
                0
            }),
        }
    }

    #[inline(never)]
    fn write_device(&mut self, address: u32, width: Width, value: u32) {
        if is_scratchpad(address) {
            let offset = address as usize % SCRATCHPAD_BYTES;
            self.poll.disturbed |= width.put(&mut self.scratchpad, offset, value);
            return;
        }
        // Any write may raise an interrupt or move an event.
        self.attention = 0;
        match address {
            0x1f40_2000..0x1f40_2040 => self.write_drive(address & 0x3f, value as u8),
            // The debug UART's transmit register.
            0x1f80_380c => {
                if self.console.len() < MOST_CONSOLE_BYTES {
                    self.console.push(value as u8);
                }
            }
            0x1f80_8260 => self.sio2.write_fifo(&value.to_le_bytes()[..width as usize]),
            0x1f90_0000..0x1f90_1000 => {
                self.write_sound(address & 0x7fe, value as u16);
                if width == Width::Word {
                    self.write_sound(address & 0x7fe | 2, (value >> 16) as u16);
                }
            }
            _ => {
                let shift = address % 4 * 8;
                let lanes = width.mask() << shift;
                self.write_register(address & !3, value << shift & lanes, lanes);
            }
        }
    }

    /// Writes the bits of a 32-bit register that `lanes` selects.
    fn write_register(&mut self, address: u32, value: u32, lanes: u32) {
        match address {
            0x1d00_0000..0x1d00_0080 => self.sif.write_from_iop(address & 0x70, value),
            0x1f80_1070 => self.intc.stat &= value | !lanes,
            0x1f80_1074 => self.intc.mask = self.intc.mask & !lanes | value,
            0x1f80_1078 => self.intc.enabled = value & 1 != 0,
            0x1f80_1080..0x1f80_1100 | 0x1f80_1500..0x1f80_1580 => {
                self.write_dma(address, value, lanes);
            }
            0x1f80_1100..0x1f80_1130 | 0x1f80_1480..0x1f80_14b0 => {
                self.timers.write(address, value, lanes, self.cycle, &mut self.intc);
            }
            0x1f80_8200..0x1f80_8284 => self.write_sio2(address & 0xff, value),
            0x1f80_8400..0x1f80_8580 => {
                self.ilink.write(address & 0x1ff, value, lanes, &mut self.intc);
            }
            _ => {
                // Bit 1 of this register is the line to the EE's SBUS interrupt.
                self.interrupts_ee |= address == 0x1f80_1450 && value & 2 != 0;
                if !self.expansion.write(address, value, lanes) {
                    self.unknowns.note(format!("IOP write to {address:#010x}"));
                }
            }
        }
    }
}
