//! The chip as a driver sees it.

mod batching;
mod games;
mod sound;
mod transfers;

use crate::Spu2;

const CORE_1: u32 = 0x400;
const ATTR: u32 = 0x19a;
const IRQA: u32 = 0x19c;
const KON: u32 = 0x1a0;
const KOFF: u32 = 0x1a4;
const TSA: u32 = 0x1a8;
const ADMAS: u32 = 0x1b0;
const SSA: u32 = 0x1c0;
const LSAX: u32 = 0x1c4;
const NAX: u32 = 0x1c8;
const ENDX: u32 = 0x340;
const STATX: u32 = 0x344;
const ENVX: u32 = 0x00a;

const DMA_IN: u16 = 0x20;
const DMA_OUT: u16 = 0x30;

const END: u16 = 0x100;
const REPEAT: u16 = 0x200;
const LOOP_START: u16 = 0x400;

const SILENT_BLOCK: u32 = 0x2800;
const SAMPLE: u32 = 0x4000;

impl Spu2 {
    /// As libsd leaves it, with the master volumes up.
    fn initialised() -> Self {
        let mut spu = Self::new();
        for core in [0, CORE_1] {
            spu.write(core + ATTR, 0xc000);
        }
        spu.write(0x198, 0xff0);
        spu.write(CORE_1 + 0x198, 0xffc);
        for side in [0, 2] {
            spu.write(0x760 + side, 0x3fff);
            spu.write(0x788 + side, 0x3fff);
            spu.write(0x790 + side, 0x7fff);
        }
        spu.render(600);
        spu
    }

    fn set_address(&mut self, register: u32, address: u32) {
        self.write(register, (address >> 16) as u16);
        self.write(register + 2, address as u16);
    }

    fn address(&mut self, register: u32) -> u32 {
        u32::from(self.read(register)) << 16 | u32::from(self.read(register + 2))
    }

    fn upload(&mut self, address: u32, data: &[u16]) {
        let attr = self.read(ATTR);
        self.set_address(TSA, address);
        self.write(ATTR, attr | DMA_IN);
        self.dma_write(0, data);
        self.dma_finished(0);
        self.write(ATTR, attr);
    }

    /// Keys a voice on at full volume, with the fastest attack and a level sustain.
    fn key_on(&mut self, core: u32, voice: u32, address: u32, pitch: u16) {
        for (at, value) in [(0, 0x3fff), (2, 0x3fff), (4, pitch), (6, 0x00ff), (8, 0x0000)] {
            self.write(core + voice * 16 + at, value);
        }
        self.set_address(core + SSA + voice * 12, address);
        self.write(core + KON + voice / 16 * 2, 1 << (voice % 16));
    }

    /// Keys a voice on, and runs until the next sample is its first.
    fn play(&mut self, core: u32, voice: u32, address: u32, pitch: u16) {
        self.key_on(core, voice, address, pitch);
        self.render(1);
    }

    fn watch(&mut self, core: u32, address: u32) {
        let attr = self.read(core + ATTR);
        self.write(core + ATTR, attr & !0x40);
        self.set_address(core + IRQA, address);
        self.write(core + ATTR, attr | 0x40);
    }

    fn render(&mut self, samples: u32) -> Vec<[i16; 2]> {
        self.run(samples);
        self.take_samples()
    }
}

/// One period of a square wave at a quarter of full scale.
fn square(flags: u16) -> [u16; 8] {
    [flags | 1, 0x4444, 0x4444, 0x4444, 0xcc44, 0xcccc, 0xcccc, 0xcccc]
}

fn rising_edges(samples: &[[i16; 2]]) -> usize {
    samples.windows(2).filter(|pair| pair[0][0] <= 0 && pair[1][0] > 0).count()
}
