//! Streams for the GS and the IPU alone, which are much quicker to set up than a machine.

use std::hash::Hasher;

use arbitrary::{Result, Unstructured};
use twinstep_gs::registers::{Frame, Scissor, Tag, address, privileged};
use twinstep_gs::{Gs, Path, Rasterizer};
use twinstep_ipu::Ipu;
use xxhash_rust::xxh3::Xxh3;

/// More than a sprite over the largest screen. A machine would by then have let a frame pass.
const MOST_GS_CYCLES: u64 = 1 << 20;

fn quadwords(input: &mut Unstructured, most: usize) -> Result<Vec<u128>> {
    (0..input.int_in_range(0..=most)?).map(|_| input.arbitrary()).collect()
}

fn packet(input: &mut Unstructured) -> Result<Vec<u128>> {
    let one = Tag(0).with_nloop(1).with_eop(true).with_nreg(1);
    let write = |register: u8, value: u64| {
        vec![0xe << 64 | u128::from(one.0), u128::from(register) << 64 | u128::from(value)]
    };
    Ok(match input.int_in_range(0..=15)? {
        0..5 => write(address::XYZ2, input.arbitrary::<u64>()? & !0xf800_f800),
        5 => write(address::PRIM, input.arbitrary::<u16>()?.into()),
        6..14 => {
            let (register, value) = (input.int_in_range(0..=0x63)?, input.arbitrary::<u64>()?);
            let is_size =
                matches!(register, address::TRXREG | address::SCISSOR_1 | address::SCISSOR_2);
            write(register, if is_size { value & 0x7f_007f_007f_007f } else { value })
        }
        14 => [vec![input.arbitrary::<u128>()? & !0x7ffc], quadwords(input, 8)?].concat(),
        _ => quadwords(input, 2)?,
    })
}

/// Both rasterizers take any packets, and draw the same.
pub fn gif(input: &mut Unstructured) -> Result<()> {
    let mut both = [Rasterizer::Plain, Rasterizer::Fast].map(|rasterizer| {
        let mut gs = Gs::new();
        gs.set_rasterizer(rasterizer);
        gs.write_register(address::FRAME_1, Frame(0).with_fbw(2).0);
        gs.write_register(address::SCISSOR_1, Scissor(0).with_scax1(63).with_scay1(63).0);
        gs
    });
    let mut cycles = 0;
    while !input.is_empty() && cycles < MOST_GS_CYCLES {
        let (kind, data) = (input.arbitrary::<u8>()?, packet(input)?);
        let [plain, fast] = both.each_mut().map(|gs| {
            let mut read = [0; 3];
            match kind {
                0..4 => _ = gs.download(&mut read),
                4..8 => gs.write_privileged(privileged::CSR, 0x1f),
                8..16 => gs.reset_paths(),
                _ => {}
            }
            let path = [Path::One, Path::Two, Path::Three][usize::from(kind % 3)];
            (gs.feed(path, &data).taken, gs.take_cycles(), read)
        });
        assert_eq!(plain, fast);
        cycles += plain.1;
    }
    let [plain, fast] = both.map(|mut gs| {
        let mut hasher = Xxh3::new();
        gs.hash_state(&mut hasher);
        hasher.finish()
    });
    assert_eq!(plain, fast);
    Ok(())
}

/// Any commands on any bit stream leave the counts in range.
pub fn ipu(input: &mut Unstructured) -> Result<()> {
    const COMMAND: u32 = 0;
    const CONTROL: u32 = 0x10;
    const POINTER: u32 = 0x20;
    let mut ipu = Ipu::new();
    while !input.is_empty() {
        match input.int_in_range(0..=7)? {
            0 => ipu.write(CONTROL, input.arbitrary()?),
            1..4 => ipu.write(COMMAND, input.arbitrary()?),
            4..7 => _ = ipu.push_input(&quadwords(input, 8)?),
            _ => _ = ipu.pop_output(&mut vec![0; input.arbitrary::<u8>()?.into()]),
        }
        let [_, _, pointer, _] = [COMMAND, CONTROL, POINTER, 0x30].map(|at| ipu.read(at));
        assert!(pointer & 0xff < 128 && pointer >> 8 & 0xff <= 8 && pointer >> 16 <= 2);
    }
    Ok(())
}
