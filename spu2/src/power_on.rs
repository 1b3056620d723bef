//! The chip as the console's ROM leaves it for a program. Drivers that set up only what they use
//! depend on the rest.

use crate::Spu2;
use crate::memory::ring;
use crate::mixer::VOICES;

/// A block that ends, repeats and starts its own loop, so that a voice never leaves it.
const ENDLESS_BLOCK: [u16; 8] = [0x0707; 8];
/// Where the ROM parks every voice. Fatal Frame needs them to stay there (PCSX2 2e81d036).
const PARKING_BLOCK: u32 = ring::END;
/// What is left of the ROM's own sounds. Mega Man X7 lets voices run into it (PCSX2 06d6001b).
const LEFTOVER_BLOCK: u32 = 0xe870;
/// MMIX of each core, as read on a console (PCSX2 2a95dadb).
const GATES: [u16; 2] = [0xf30, 0xf3c];

impl Spu2 {
    pub fn new() -> Self {
        let mut spu = Self::default();
        for block in [PARKING_BLOCK, LEFTOVER_BLOCK] {
            (block..).zip(ENDLESS_BLOCK).for_each(|(at, value)| spu.memory.poke(at, value));
        }
        for (index, core) in spu.cores.iter_mut().enumerate() {
            core.gates = GATES[index];
            core.sends = [[(1 << VOICES) - 1; 2]; 2];
            core.reverb.end_page = 0xe + index as u8;
            core.reverb.start = u32::from(core.reverb.end_page) << 16 | 0xfff8;
            // F1 2005 enables the interrupt without writing IRQA, and waits for it (PCSX2 b16629ac).
            spu.memory.watches[index].address = ring::CORE_0_OUTPUT;
            for voice in &mut core.voices {
                (voice.start, voice.pitch, voice.ended) = (PARKING_BLOCK, 0x3fff, true);
                voice.cursor.restart(PARKING_BLOCK);
                voice.cursor.enter(&spu.memory);
            }
        }
        spu
    }
}
