//! Programs for the whole machine. None may panic, outlast its frame, or tell the back ends apart.

use arbitrary::{Result, Unstructured};
use twinstep_machine::{Backend, Event, Options};

use crate::asm::{Asm, place};

const DATA: u32 = 8;
const DATA_WORDS: usize = 1024;
const MOST_STEPS: usize = 100;

/// A word that means something as an id, a size, an address, a DMA tag, a VIF code or a GIF tag.
fn word(input: &mut Unstructured) -> Result<u32> {
    let (kind, a) = (input.int_in_range(0..=12)?, u32::from(input.arbitrary::<u8>()?));
    Ok(match kind {
        0..3 => a % 6,
        3..5 => place(DATA) + a * 16,
        5..7 => (a >> 4) << 28 | a & 7,
        7..9 => a << 24 | input.int_in_range(0..=3)? << 16 | input.int_in_range(0..=7)?,
        9 => 0x8000 | a & 7,
        10 => {
            let edges = [u32::MAX, 1 << 31, 0x7000_3ff0, 0x01ff_fff0, 0x1100_fff0, 0x1c5, 0x101];
            edges[a as usize % edges.len()]
        }
        _ => input.arbitrary()?,
    })
}

fn words(input: &mut Unstructured, count: usize) -> Result<Vec<u32>> {
    (0..count).map(|_| word(input)).collect()
}

fn register(input: &mut Unstructured) -> Result<u32> {
    let blocks = [
        0x0000, 0x1800, 0x2000, 0x3000, 0x3800, 0x3c00, 0x4000, 0x5000, 0x6000, 0x7000, 0x8000,
        0x9000, 0xa000, 0xb000, 0xb400, 0xc000, 0xc400, 0xd000, 0xd400, 0xe000, 0xf000, 0xf200,
        0x100_c000, 0x200_0000, 0x200_1000,
    ];
    Ok(0x1000_0000 + input.choose(&blocks)? + input.int_in_range(0..=8)? * 16)
}

/// The program then gives its transfers and handlers some 100,000 cycles, and exits.
fn survive(asm: &mut Asm, data: &[u32]) {
    let (count, decrement, again) = (2, 0x2442_ffff, 0x1c40_fffe);
    asm.set(count, 0x8000).words(&[decrement, again, 0]).exit().at(DATA).words(data);
    let [plain, fast] = [Backend::Interpreter, Backend::Recompiler].map(|backend| {
        let mut machine = asm.boot(&Options { backend, ..Options::default() });
        assert!(matches!(machine.run(), Event::Frame | Event::Stopped(_)));
        assert!(machine.diagnosis().starts_with("EE threads"));
        (machine.cycles(), machine.state_hash())
    });
    assert_eq!(plain, fast);
}

pub fn ee_calls(input: &mut Unstructured) -> Result<()> {
    let mut asm = Asm::default();
    for _ in 0..input.int_in_range(1..=MOST_STEPS)? {
        let number = input.int_in_range(8..=0x87)?;
        // Leave out the calls that would end or park the only thread.
        if ![8, 0x23, 0x24, 0x32, 0x7b].contains(&number) {
            asm.call(if input.arbitrary()? { -number } else { number }, &words(input, 5)?);
        }
    }
    survive(&mut asm, &words(input, DATA_WORDS)?);
    Ok(())
}

/// Chains, and writes to every register of the board.
pub fn dma(input: &mut Unstructured) -> Result<()> {
    let mut asm = Asm::default();
    for _ in 0..input.int_in_range(1..=MOST_STEPS)? {
        if input.ratio(1, 8)? {
            let channels = [0x80, 0x90, 0xa0, 0xb0, 0xb4, 0xc0, 0xc4, 0xd0, 0xd4];
            let channel = 0x1000_0000 | input.choose(&channels)? << 8;
            let [start, chcr] = input.arbitrary::<[u8; 2]>()?.map(u32::from);
            asm.store(channel + 0x30, place(DATA) + start * 16).store(channel, 0x104 | chcr);
        } else {
            let address = register(input)?;
            asm.store(address, word(input)?).load(2, address);
        }
    }
    survive(&mut asm, &words(input, DATA_WORDS)?);
    Ok(())
}

/// Any instructions, some of them after a register has been pointed at a device or at data.
pub fn ee_program(input: &mut Unstructured) -> Result<()> {
    let mut asm = Asm::default();
    // Every exception but a system call steps over its instruction.
    let handler = [0x401a_7000, 0x275a_0004, 0x409a_7000, 0x0000_040f, 0x4200_0018];
    for cause in [2, 3] {
        asm.call(0x0d, &[cause, place(DATA)]);
    }
    for cause in (1..14).filter(|&cause| cause != 8) {
        asm.call(0x0e, &[cause, place(DATA)]);
    }
    for _ in 0..input.int_in_range(1..=256)? {
        match input.arbitrary::<u8>()? {
            to @ 1..16 => asm.set(to.into(), register(input)?),
            to @ 16..32 => asm.set(to.into(), word(input)?),
            _ => asm.words(&[input.arbitrary()?]),
        };
    }
    survive(&mut asm, &[&handler[..], &words(input, 64)?].concat());
    Ok(())
}
