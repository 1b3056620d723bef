//! Programs of a few instructions, with no symbols.

use twinstep_hle::Pack;
use twinstep_machine::{Machine, Options, Program};
use twinstep_twins::Session;

pub const BASE: u32 = 0x10_0000;
pub const NOP: u32 = 0;
pub const RETURN: u32 = 0x03e0_0008;
pub const SYSCALL: u32 = 0x0c;
pub const V0: u32 = 2;
pub const V1: u32 = 3;
pub const A0: u32 = 4;
pub const A1: u32 = 5;
pub const A2: u32 = 6;
pub const T0: u32 = 8;
pub const S0: u32 = 16;

pub const fn addiu(to: u32, from: u32, number: i16) -> u32 {
    0x2400_0000 | from << 21 | to << 16 | number as u16 as u32
}

pub const fn addu(to: u32, a: u32, b: u32) -> u32 {
    a << 21 | b << 16 | to << 11 | 0x21
}

pub const fn lui(to: u32, high: u32) -> u32 {
    0x3c00_0000 | to << 16 | high
}

pub const fn lw(to: u32, base: u32, offset: u32) -> u32 {
    0x8c00_0000 | base << 21 | to << 16 | offset
}

pub const fn sw(from: u32, base: u32, offset: u32) -> u32 {
    0xac00_0000 | base << 21 | from << 16 | offset
}

pub const fn bnez(register: u32, words: i16) -> u32 {
    0x1400_0000 | register << 21 | words as u16 as u32
}

pub const fn j(target: u32) -> u32 {
    0x0800_0000 | target >> 2
}

pub const fn jal(target: u32) -> u32 {
    0x0c00_0000 | target >> 2
}

pub const fn jalr(register: u32) -> u32 {
    register << 21 | 0xf809
}

/// The address of the nth piece of a [`program`].
pub const fn piece(number: u32) -> u32 {
    BASE + 0x100 * number
}

/// An ELF that starts at the first piece.
pub fn program(pieces: &[&[u32]]) -> Program {
    parse(image(pieces))
}

/// The same, with a `.debug` section.
pub fn program_with_debug(pieces: &[&[u32]], debug: &[u8]) -> Program {
    const NAMES: &[u8] = b"\0.shstrtab\0.debug\0";
    let mut bytes = image(pieces);
    let (table, names) = (bytes.len() as u32, bytes.len() as u32 + 3 * 40);
    let section = |name, kind, at, len| [name, kind, 0, 0, at, len as u32, 0, 0, 1, 0];
    let after = names + NAMES.len() as u32;
    let sections = [[0; 10], section(1, 3, names, NAMES.len()), section(11, 1, after, debug.len())];
    bytes.extend(sections.into_iter().flatten().flat_map(u32::to_le_bytes));
    bytes.extend([NAMES, debug].concat());
    bytes[0x20..0x24].copy_from_slice(&table.to_le_bytes());
    bytes[0x2e..0x34].copy_from_slice(&[40, 0, 3, 0, 1, 0]);
    parse(bytes)
}

fn image(pieces: &[&[u32]]) -> Vec<u8> {
    let size = 0x100 * pieces.len() as u32;
    let header =
        [0x464c_457f, 0x0001_0101, 0, 0, 0x0008_0002, 1, BASE, 52, 0, 0, 0x0020_0034, 1, 0];
    let load = [1, 84, BASE, BASE, size, size + 0x1000, 7, 4];
    let code = pieces.iter().flat_map(|piece| piece.iter().copied().chain([NOP; 64]).take(64));
    header.into_iter().chain(load).chain(code).flat_map(u32::to_le_bytes).collect()
}

fn parse(bytes: Vec<u8>) -> Program {
    Program::from_elf(twinstep_formats::Elf::parse("tiny", bytes).unwrap())
}

/// The pack finds `names` by the program's CRC.
pub fn session(
    program: &Program,
    pack: Pack,
    names: &'static [(&'static str, u32)],
    options: &Options,
) -> Session {
    let pack = pack.addresses(program.elf.as_ref().unwrap().crc(), names);
    Session::new(Machine::boot(program, options).unwrap(), &[pack])
}
