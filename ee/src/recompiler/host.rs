//! The conventions that all generated code follows.
//!
//! | Host register | Holds |
//! |---|---|
//! | `rbp` | the [`Core`](crate::Core) |
//! | `r14` | guest memory, with the page table, the code marks and the workspace behind it |
//! | `r15` | the [`Counter`] |
//! | `rax`, `rcx`, `xmm0`-`xmm6` | nothing between instructions |
//! | `rdx` | often a copy of the last result that went to memory, within one block |
//! | the other nine | the low halves of the guest registers in [`PINNED`], in every block |
//! | `xmm7`-`xmm15` | copies of float and 128-bit registers, within one block |

use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RBP: u8 = 5;
pub const R14: u8 = 14;

/// Guest and host register: v0, v1, a0-a3, s0, s1 and sp.
pub const PINNED: [(usize, u8); 9] =
    [(2, 3), (3, 6), (4, 7), (5, 8), (6, 9), (7, 10), (16, 11), (17, 12), (29, 13)];

/// The length of a conditional jump.
pub const JUMP_BYTES: usize = 6;

pub const FIRST_COPY: usize = 7;
pub const COPIES: usize = 16 - FIRST_COPY;

pub fn pinned(guest: usize) -> Option<u8> {
    PINNED.iter().find(|pair| pair.0 == guest).map(|pair| pair.1)
}

/// Cycles past the limit in the high bits, and instructions run in the low. So one addition at a
/// block's exit counts both, and its sign says whether to go on.
#[derive(Clone, Copy)]
pub struct Counter(pub i64);

impl Counter {
    const SHIFT: u32 = 18;
    pub const INSTRUCTIONS: i32 = (1 << Self::SHIFT) - 1;
    /// The longest stay in generated code. It bounds the count, and the depth of the host's stack.
    pub const MOST_CYCLES: u64 = 1 << 15;

    pub const fn new(cycles: i64, instructions: u32) -> Self {
        Self(cycles << Self::SHIFT | instructions as i64)
    }

    /// An addend for a stall.
    pub const fn stall(cycles: u32) -> i32 {
        (cycles << Self::SHIFT) as i32
    }

    pub const fn cycles(self) -> i64 {
        self.0 >> Self::SHIFT
    }

    pub const fn instructions(self) -> u32 {
        self.0 as u32 & Self::INSTRUCTIONS as u32
    }
}

/// An assembler that knows where its code will lie.
pub struct Assembler {
    pub ops: VecAssembler<X64Relocation>,
    origin: usize,
}

/// A condition, as in the low bits of a conditional jump's opcode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flag(pub u8);

impl Flag {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const SIGN: Self = Self(8);
    pub const LESS: Self = Self(12);
    pub const GREATER: Self = Self(15);
}

impl std::ops::Not for Flag {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A word for the instructions that are encoded here.
#[derive(Clone, Copy)]
pub enum Operand {
    /// A vector register, and a lane of it.
    Lane(u8, u8),
    /// A base register, an index register and a displacement.
    Memory(u8, Option<u8>, i32),
}

/// An address with an index that is shifted left by `scale`.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub base: u8,
    pub index: u8,
    pub scale: u8,
    pub displacement: i32,
}

impl Assembler {
    pub fn new(origin: usize) -> Self {
        Self { ops: VecAssembler::new(origin), origin }
    }

    pub fn here(&self) -> usize {
        self.origin + self.ops.offset().0
    }

    /// Comes before a jump that takes `bytes`, with any test that the host fuses it with.
    pub fn fit_jump(&mut self, bytes: usize) {
        self.ops.extend(twinstep_support::padding_for_jump(self.here(), bytes));
    }

    fn relative(&mut self, opcode: &[u8], target: usize) {
        self.ops.extend(opcode);
        self.ops.push_i32(target.wrapping_sub(self.here() + 4) as i32);
    }

    pub fn call(&mut self, target: usize) {
        self.relative(&[0xe8], target);
    }

    pub fn jump(&mut self, target: usize) {
        self.relative(&[0xe9], target);
    }

    /// An instruction on a general register and an address, by its opcode and whether it has 64 bits.
    pub fn scaled(&mut self, (opcode, wide): (&[u8], bool), register: u8, address: Scaled) {
        let Scaled { base, index, scale, displacement } = address;
        self.ops
            .push(0x40 | u8::from(wide) << 3 | register >> 3 << 2 | index >> 3 << 1 | base >> 3);
        self.ops.extend(opcode);
        let (operands, parts) = ((register & 7) << 3 | 4, scale << 6 | (index & 7) << 3 | base & 7);
        if let Ok(short) = i8::try_from(displacement) {
            self.ops.extend([0x40 | operands, parts, short as u8]);
        } else {
            self.ops.extend([0x80 | operands, parts]);
            self.ops.push_i32(displacement);
        }
    }

    /// VPBLENDD: `d` gets the words of `b` that `mask` names, and the rest from `a`.
    pub fn blend(&mut self, d: u8, a: u8, b: u8, mask: u8) {
        self.vex(3, 0x02, d, a, Operand::Lane(b, 0));
        self.ops.push(mask);
    }

    /// VINSERTPS: `d` gets `a`, with `word` in one lane.
    pub fn insert(&mut self, d: u8, a: u8, lane: u8, word: Operand) {
        self.vex(3, 0x21, d, a, word);
        let from = if let Operand::Lane(_, from) = word { from } else { 0 };
        self.ops.push(from << 6 | lane << 4);
    }

    /// VBROADCASTSS, from memory or a first lane.
    pub fn broadcast(&mut self, d: u8, word: Operand) {
        self.vex(2, 0x18, d, 0, word);
    }

    /// A 128-bit instruction with the prefix 66, up to its immediate.
    fn vex(&mut self, map: u8, opcode: u8, d: u8, a: u8, operand: Operand) {
        const NO_INDEX: u8 = 4;
        let (base, index) = match operand {
            Operand::Lane(register, _) => (register, 0),
            Operand::Memory(base, index, _) => (base, index.unwrap_or(NO_INDEX)),
        };
        let high_bits = (!d & 8) << 4 | (!index & 8) << 3 | (!base & 8) << 2;
        self.ops.extend([0xc4, high_bits | map, (!a & 15) << 3 | 1, opcode]);
        if let Operand::Memory(.., displacement) = operand {
            self.ops.extend([0x84 | (d & 7) << 3, (index & 7) << 3 | base & 7]);
            self.ops.push_i32(displacement);
        } else {
            self.ops.push(0xc0 | (d & 7) << 3 | base & 7);
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.ops.finalize().expect("every label is defined and in reach")
    }
}

/// Assembles into the [`Assembler`] in `$owner.asm`.
///
/// dynasm 4 misencodes the VEX blends, shuffles and compares that take three registers and an
/// immediate, and rejects `vmovmskps` and `vpmovmskb`.
macro_rules! emit {
    ($owner:expr; $($code:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        let ops = &mut $owner.asm.ops;
        dynasmrt::dynasm!(ops; .arch x64; $($code)*);
    }};
}

/// A field's offset from `rbp`.
macro_rules! in_core {
    ($($field:tt)*) => { std::mem::offset_of!($crate::Core, $($field)*) as i32 };
}

/// A field's offset from `r14`.
macro_rules! in_workspace {
    ($($field:tt)*) => {
        ($crate::memory::layout::WORKSPACE
            + std::mem::offset_of!($crate::recompiler::workspace::Workspace, $($field)*)) as i32
    };
}

pub(super) use {emit, in_core, in_workspace};

pub const fn gpr_offset(register: usize) -> i32 {
    in_core!(regs.gpr) + 16 * register as i32
}
