//! The registers, at offsets from 0x1f90_0000. Names are libsd's.

use crate::Spu2;
use crate::adpcm::BLOCK_HALFWORDS;
use crate::memory::ADDRESS_MASK;
use crate::mixer::{Attr, VOICES};

pub(crate) const SIZE: u32 = 0x800;

/// The half of a wider register. Addresses have their high half first, voice masks their low.
#[derive(Clone, Copy)]
enum Half {
    Low,
    High,
}

impl Half {
    fn of(self, value: u32) -> u16 {
        (value >> self.shift()) as u16
    }

    fn replace(self, old: u32, half: u16) -> u32 {
        old & !(0xffff << self.shift()) | u32::from(half) << self.shift()
    }

    fn set_address(self, address: &mut u32, half: u16) {
        *address = self.replace(*address, half) & ADDRESS_MASK;
    }

    fn set_block_address(self, address: &mut u32, half: u16) {
        *address = self.replace(*address, half) & ADDRESS_MASK & !(BLOCK_HALFWORDS - 1);
    }

    fn set_mask(self, mask: &mut u32, half: u16) {
        *mask = self.replace(*mask, half) & ((1 << VOICES) - 1);
    }

    fn shift(self) -> u32 {
        match self {
            Self::Low => 0,
            Self::High => 16,
        }
    }
}

/// A `usize` is a voice, then a side; or else a place in a table.
#[derive(Clone, Copy)]
enum Register {
    Vol(usize, usize),
    Pitch(usize),
    Adsr(usize, Half),
    Envx(usize),
    Volx(usize, usize),
    Pmon(Half),
    Non(Half),
    Vmix { path: usize, side: usize, half: Half },
    Mmix,
    Attr,
    Irqa(Half),
    Kon(Half),
    Koff(Half),
    Tsa(Half),
    Data,
    RingCount,
    Admas,
    Ssa(usize, Half),
    Lsax(usize, Half),
    Nax(usize, Half),
    Esa(Half),
    ReverbOffset(usize, Half),
    Eea(Half),
    Endx(Half),
    Statx,
    Mvol(usize),
    Evol(usize),
    Avol(usize),
    Bvol(usize),
    Mvolx(usize),
    ReverbGain(usize),
    IrqInfo,
    Digital(usize),
}

/// The core and the register at `offset`.
fn decode(offset: u32) -> Option<(usize, Register)> {
    use Register as R;
    let offset = offset as usize & !1;
    let side = offset >> 1 & 1;
    let (mask, address) = if side == 0 { (Half::Low, Half::High) } else { (Half::High, Half::Low) };
    let register = match offset {
        0x760..0x7b0 => {
            let register = match (offset - 0x760) % 0x28 {
                0x00..0x04 => R::Mvol(side),
                0x04..0x08 => R::Evol(side),
                0x08..0x0c => R::Avol(side),
                0x0c..0x10 => R::Bvol(side),
                0x10..0x14 => R::Mvolx(side),
                at => R::ReverbGain((at - 0x14) / 2),
            };
            return Some(((offset - 0x760) / 0x28, register));
        }
        0x7c2 => R::IrqInfo,
        0x7c0..0x7d0 => R::Digital((offset - 0x7c0) / 2),
        0x800.. => return None,
        _ => match offset & 0x3ff {
            at @ 0x000..0x180 => match at & 15 {
                0 | 2 => R::Vol(at / 16, side),
                4 => R::Pitch(at / 16),
                6 => R::Adsr(at / 16, Half::Low),
                8 => R::Adsr(at / 16, Half::High),
                10 => R::Envx(at / 16),
                _ => R::Volx(at / 16, side),
            },
            0x180..0x184 => R::Pmon(mask),
            0x184..0x188 => R::Non(mask),
            at @ 0x188..0x198 => R::Vmix { path: at >> 2 & 1, side: at >> 4 & 1, half: mask },
            0x198 => R::Mmix,
            0x19a => R::Attr,
            0x19c..0x1a0 => R::Irqa(address),
            0x1a0..0x1a4 => R::Kon(mask),
            0x1a4..0x1a8 => R::Koff(mask),
            0x1a8..0x1ac => R::Tsa(address),
            0x1ac => R::Data,
            0x1ae => R::RingCount,
            0x1b0 => R::Admas,
            at @ 0x1c0..0x2e0 => match ((at - 0x1c0) / 12, (at - 0x1c0) % 12 / 4) {
                (voice, 0) => R::Ssa(voice, address),
                (voice, 1) => R::Lsax(voice, address),
                (voice, _) => R::Nax(voice, address),
            },
            0x2e0..0x2e4 => R::Esa(address),
            at @ 0x2e4..0x33c => R::ReverbOffset((at - 0x2e4) / 4, address),
            0x33c..0x340 => R::Eea(address),
            0x340..0x344 => R::Endx(mask),
            0x344 => R::Statx,
            _ => return None,
        },
    };
    Some((offset >> 10, register))
}

impl Spu2 {
    /// `offset` counts from 0x1f90_0000. The caller runs the chip up to now first.
    pub fn read(&mut self, offset: u32) -> u16 {
        if let Some((core, Register::Data)) = decode(offset) {
            return self.memory.read(self.cores[core].transfer.next());
        }
        self.peek(offset).unwrap_or_else(|| {
            self.unknowns.note(format!("SPU2 register {offset:#05x}"));
            0
        })
    }

    /// Reads with no side effect; `None` where there is no register.
    pub fn peek(&self, offset: u32) -> Option<u16> {
        use Register as R;
        let (index, register) = decode(offset)?;
        let core = &self.cores[index];
        let (voices, watches) = (&core.voices, &self.memory.watches);
        Some(match register {
            R::Vol(voice, side) => voices[voice].volume[side].setting.0,
            R::Pitch(voice) => voices[voice].pitch,
            R::Adsr(voice, half) => half.of(voices[voice].envelope.adsr.0),
            R::Envx(voice) => voices[voice].envelope.level.value as u16,
            R::Volx(voice, side) => voices[voice].volume[side].level.value as u16,
            R::Pmon(half) => half.of(core.modulated),
            R::Non(half) => half.of(core.noisy),
            R::Vmix { path, side, half } => half.of(core.sends[path][side]),
            R::Mmix => core.gates,
            R::Attr => core.attr.0,
            R::Irqa(half) => half.of(watches[index].address),
            R::Kon(half) => half.of(core.keys[0]),
            R::Koff(half) => half.of(core.keys[1]),
            R::Tsa(half) => half.of(core.transfer.start),
            R::Data => self.memory.peek(core.transfer.address),
            R::RingCount => core.transfer.ring_count,
            R::Admas => core.transfer.auto,
            R::Ssa(voice, half) => half.of(voices[voice].start),
            R::Lsax(voice, half) => half.of(voices[voice].cursor.loop_address),
            R::Nax(voice, half) => half.of(voices[voice].cursor.next_address()),
            R::Esa(half) => half.of(core.reverb.start),
            R::ReverbOffset(at, half) => half.of(core.reverb.offsets[at]),
            R::Eea(half) => half.of(u32::from(core.reverb.end_page) << 16 | 0xffff),
            R::Endx(half) => half
                .of(voices.iter().rev().fold(0, |mask, voice| mask << 1 | u32::from(voice.ended))),
            R::Statx => {
                let wants_dma = core.attr.asks_for_dma() && !core.transfer.busy;
                core.attr.0 & 0x3f
                    | u16::from(watches[index].hit) << 6
                    | u16::from(wants_dma) << 7
                    | u16::from(core.transfer.busy) << 10
            }
            R::Mvol(side) => core.master_volume[side].setting.0,
            R::Evol(side) => core.reverb_volume[side] as u16,
            R::Avol(side) => core.external_volume[side] as u16,
            R::Bvol(side) => core.input_volume[side] as u16,
            R::Mvolx(side) => core.master_volume[side].level.value as u16,
            R::ReverbGain(at) => core.reverb.gains[at] as u16,
            R::IrqInfo => u16::from(watches[0].hit) << 2 | u16::from(watches[1].hit) << 3,
            R::Digital(at) => self.digital.0[at],
        })
    }

    pub fn write(&mut self, offset: u32, value: u16) {
        use Register as R;
        let Some((index, register)) = decode(offset) else {
            // Drivers clear more than there is.
            if value != 0 {
                self.unknowns.note(format!("SPU2 register {offset:#05x}"));
            }
            return;
        };
        self.written = true;
        let core = &mut self.cores[index];
        let voices = &mut core.voices;
        match register {
            R::Vol(voice, side) => voices[voice].volume[side].set(value),
            R::Pitch(voice) => voices[voice].pitch = value,
            R::Adsr(voice, half) => {
                let adsr = &mut voices[voice].envelope.adsr;
                adsr.0 = half.replace(adsr.0, value);
            }
            R::Envx(voice) => voices[voice].envelope.set_level(value as i16),
            R::Pmon(half) => half.set_mask(&mut core.modulated, value),
            R::Non(half) => half.set_mask(&mut core.noisy, value),
            R::Vmix { path, side, half } => half.set_mask(&mut core.sends[path][side], value),
            R::Mmix => core.gates = value,
            R::Attr => self.set_attr(index, Attr(value)),
            R::Irqa(half) => half.set_address(&mut self.memory.watches[index].address, value),
            R::Kon(half) => {
                half.set_mask(&mut core.keys[0], value);
                core.key_requests.on |= half.replace(0, value);
            }
            R::Koff(half) => {
                half.set_mask(&mut core.keys[1], value);
                core.key_requests.off |= half.replace(0, value);
            }
            R::Tsa(half) => {
                half.set_address(&mut core.transfer.start, value);
                core.transfer.address = core.transfer.start;
            }
            R::Data => self.memory.write(core.transfer.next(), value),
            R::RingCount => core.transfer.ring_count = value,
            R::Admas => self.set_auto_dma(index, value),
            R::Ssa(voice, half) => half.set_block_address(&mut voices[voice].start, value),
            R::Lsax(voice, half) => {
                half.set_block_address(&mut voices[voice].cursor.loop_address, value);
                voices[voice].cursor.loop_pinned = true;
            }
            R::Nax(voice, half) => {
                let cursor = &mut voices[voice].cursor;
                cursor.set_next_address(half.replace(cursor.next_address(), value), &self.memory);
            }
            R::Esa(half) => {
                half.set_address(&mut core.reverb.start, value);
                core.reverb.cursor = 0;
            }
            R::ReverbOffset(at, half) => half.set_address(&mut core.reverb.offsets[at], value),
            R::Eea(Half::High) => core.reverb.end_page = value as u8 & 15,
            // Any value clears that half.
            R::Endx(half) => {
                for (index, voice) in voices.iter_mut().enumerate() {
                    voice.ended &= half.replace(0, !0) >> index & 1 == 0;
                }
            }
            R::Mvol(side) => core.master_volume[side].set(value),
            R::Evol(side) => core.reverb_volume[side] = value as i16,
            R::Avol(side) => core.external_volume[side] = value as i16,
            R::Bvol(side) => core.input_volume[side] = value as i16,
            R::ReverbGain(at) => core.reverb.gains[at] = value as i16,
            R::Digital(at) => {
                self.digital.0[at] = value;
                self.memory.silent_for = 0;
            }
            R::Volx(..) | R::Eea(Half::Low) | R::Statx | R::Mvolx(_) | R::IrqInfo => {}
        }
    }

    fn set_attr(&mut self, index: usize, attr: Attr) {
        let (core, watch) = (&mut self.cores[index], &mut self.memory.watches[index]);
        if core.attr.on() && !attr.on() {
            core.voices.iter_mut().for_each(|voice| voice.envelope.silence());
        }
        core.transfer.busy &= attr.asks_for_dma();
        watch.enabled = attr.interrupt();
        watch.hit &= watch.enabled;
        core.attr = attr;
    }
}
