//! Prints the host time that a second of sound costs, from silence to every voice with reverb.

use std::hint::black_box;
use std::time::Instant;

use twinstep_spu2::{SAMPLE_RATE, Spu2};

/// A sequencer's tick, after which the IOP looks at the chip again.
const BATCH: u32 = 200;

fn chip(voices: u32, reverb: bool) -> Spu2 {
    let mut spu = Spu2::new();
    spu.write(0x1aa, 0x2808);
    spu.write(0x19a, 0xc020);
    for header in [0x424, 0x14, 0x34, 0x344] {
        spu.dma_write(0, &[header, 0x1f2e, 0x3d4c, 0x5b6a, 0x7988, 0xe2f1, 0xc4d3, 0xa6b5]);
    }
    for index in 0..48 {
        let (core, voice) = (index % 2 * 0x400, index / 2);
        let (start, pitch) = if index < voices { (0x2808, 0xeb3) } else { (0x2800, 0x3fff) };
        for (at, value) in [(0, 0x400), (2, 0x400), (4, pitch), (6, 0xff), (8, 0x1fc0)] {
            spu.write(core + voice * 16 + at, value);
        }
        spu.write(core + 0x1c2 + voice * 12, start);
    }
    for (core, page) in [(0, 0xe), (0x400, 0xf)] {
        spu.write(core + 0x19a, if reverb { 0xc080 } else { 0xc000 });
        spu.write(core + 0x2e0, page);
        spu.write(core + 0x33c, page);
        for at in (0x188..0x19a).chain(0x1a0..0x1a4).step_by(2) {
            spu.write(core + at, 0xffff);
        }
    }
    spu.run(2);
    for index in voices..48 {
        let (core, voice) = (index % 2 * 0x400, index / 2);
        spu.write(core + 0x1a4 + voice / 16 * 2, 1 << (voice % 16));
    }
    spu
}

fn main() {
    for (voices, reverb) in [(0, false), (0, true), (16, true), (48, true)] {
        let mut spu = chip(voices, reverb);
        let batch = |_| {
            let start = Instant::now();
            spu.run(BATCH);
            black_box(spu.take_samples());
            start.elapsed()
        };
        let mut times: Vec<_> = (0..2000).map(batch).collect();
        times.sort_unstable();
        let median = times[times.len() / 2] * (SAMPLE_RATE / BATCH);
        println!("{voices:2} voices, reverb {reverb:5}: {median:.2?} for a second of sound");
    }
}
