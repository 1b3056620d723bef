//! The AVX2 instructions that a group is made of.

use dynasmrt::DynasmApi;

use super::super::Assembler;

/// The number of a vector register.
pub(super) type Ymm = u8;

/// A VEX instruction's opcode map, implied prefix and opcode.
#[derive(Clone, Copy)]
pub(super) struct Opcode(u8, u8, u8);

impl Opcode {
    pub const LOAD: Self = Self(1, 0, 0x28);
    pub const STORE: Self = Self(1, 0, 0x29);
    pub const MOVMSKPS: Self = Self(1, 0, 0x50);
    pub const CVTDQ2PS: Self = Self(1, 0, 0x5b);
    pub const CVTTPS2DQ: Self = Self(1, 2, 0x5b);
    /// With a [`Shift`] in place of the first register, and the result in place of the second.
    pub const SHIFT: Self = Self(1, 1, 0x72);
    pub const TESTPS: Self = Self(2, 1, 0x0e);
    pub const BROADCASTSS: Self = Self(2, 1, 0x18);
    pub const PERMD: Self = Self(2, 1, 0x36);
    pub const GATHERDD: Self = Self(2, 1, 0x90);
    pub const BLENDPS: Self = Self(3, 1, 0x0c);
    pub const INSERTF128: Self = Self(3, 1, 0x18);
    /// The mask's register is in the top half of the immediate.
    pub const BLENDVPS: Self = Self(3, 1, 0x4a);
}

/// An operation on the words of two vectors, which are signed integers unless it says otherwise.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub(super) enum Binary {
    And, Or, Xor, Add, Subtract, Multiply, ShiftLeft, ShiftRight,
    /// All ones or zero.
    Equal, Exceeds,
    Greater, Lesser, GreaterUnsigned, LesserUnsigned,
    /// The first, negated where the second is negative and zero where that is zero.
    WithSignOf,
    AddHalves, SubtractHalves, LesserHalves,
    AddFloats, SubtractFloats, MultiplyFloats, DivideFloats,
    /// In each half of the vectors, one from the first and one from the second in turn.
    ZipLowWords, ZipHighWords, ZipLowPairs, ZipHighPairs,
}

impl Binary {
    /// The opcode, and whether the operands can change places.
    pub fn encoding(self) -> (Opcode, bool) {
        match self {
            Self::And => (Opcode(1, 1, 0xdb), true),
            Self::Or => (Opcode(1, 1, 0xeb), true),
            Self::Xor => (Opcode(1, 1, 0xef), true),
            Self::Add => (Opcode(1, 1, 0xfe), true),
            Self::Subtract => (Opcode(1, 1, 0xfa), false),
            Self::Multiply => (Opcode(2, 1, 0x40), true),
            Self::ShiftLeft => (Opcode(2, 1, 0x47), false),
            Self::ShiftRight => (Opcode(2, 1, 0x45), false),
            Self::Equal => (Opcode(1, 1, 0x76), true),
            Self::Exceeds => (Opcode(1, 1, 0x66), false),
            Self::Greater => (Opcode(2, 1, 0x3d), true),
            Self::Lesser => (Opcode(2, 1, 0x39), true),
            Self::GreaterUnsigned => (Opcode(2, 1, 0x3f), true),
            Self::LesserUnsigned => (Opcode(2, 1, 0x3b), true),
            Self::WithSignOf => (Opcode(2, 1, 0x0a), false),
            Self::AddHalves => (Opcode(1, 1, 0xfd), true),
            Self::SubtractHalves => (Opcode(1, 1, 0xf9), false),
            Self::LesserHalves => (Opcode(2, 1, 0x3a), true),
            Self::AddFloats => (Opcode(1, 0, 0x58), true),
            Self::SubtractFloats => (Opcode(1, 0, 0x5c), false),
            Self::MultiplyFloats => (Opcode(1, 0, 0x59), true),
            Self::DivideFloats => (Opcode(1, 0, 0x5e), false),
            Self::ZipLowWords => (Opcode(1, 1, 0x62), false),
            Self::ZipHighWords => (Opcode(1, 1, 0x6a), false),
            Self::ZipLowPairs => (Opcode(1, 1, 0x6c), false),
            Self::ZipHighPairs => (Opcode(1, 1, 0x6d), false),
        }
    }
}

/// A shift of each word by a constant, as [`Opcode::SHIFT`] numbers them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shift {
    Right = 2,
    RightWithSign = 4,
    Left = 6,
}

/// An instruction's last operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Ymm),
    /// At a displacement from `rbx`.
    Unit(i32),
    /// At a displacement from `r13`.
    Context(i32),
    /// At `r12 + rcx`.
    Data,
    /// At this offset in the code.
    Code(usize),
    /// For a gather: the words from `rax` on, by the indices in this register.
    Words(Ymm),
}

/// An instruction on whole `ymm` registers. `first` is 0 where it has no such operand.
pub(super) fn wide(
    ops: &mut Assembler,
    opcode: Opcode,
    [result, first]: [Ymm; 2],
    last: Operand,
    immediate: Option<u8>,
) {
    encode(ops, opcode, true, [result, first], last, immediate);
}

/// The same on their `xmm` halves.
pub(super) fn narrow(
    ops: &mut Assembler,
    opcode: Opcode,
    [result, first]: [Ymm; 2],
    last: Operand,
    immediate: Option<u8>,
) {
    encode(ops, opcode, false, [result, first], last, immediate);
}

fn encode(
    ops: &mut Assembler,
    Opcode(map, prefix, opcode): Opcode,
    is_wide: bool,
    [result, first]: [Ymm; 2],
    last: Operand,
    immediate: Option<u8>,
) {
    let (base, index) = match last {
        Operand::Register(number) => (number, 0),
        Operand::Unit(_) => (3, 0),
        Operand::Context(_) => (13, 0),
        Operand::Data => (12, 1),
        Operand::Code(_) => (0, 0),
        Operand::Words(indices) => (0, indices),
    };
    let (top, tail) = ((!result & 8) << 4, (!first & 15) << 3 | u8::from(is_wide) << 2 | prefix);
    if map == 1 && base | index < 8 {
        ops.extend([0xc5, top | tail, opcode]);
    } else {
        ops.extend([0xc4, top | (!index & 8) << 3 | (!base & 8) << 2 | map, tail, opcode]);
    }
    let (result, base, index) = ((result & 7) << 3, base & 7, (index & 7) << 3);
    match last {
        Operand::Register(_) => ops.push(0xc0 | result | base),
        Operand::Unit(at) | Operand::Context(at) => {
            ops.push(0x80 | result | base);
            ops.push_i32(at);
        }
        Operand::Data => ops.extend([result | 4, index | base]),
        Operand::Words(_) => ops.extend([result | 4, 0x80 | index | base]),
        Operand::Code(at) => {
            ops.push(result | 5);
            let end = ops.offset().0 + 4 + usize::from(immediate.is_some());
            ops.push_i32(at as i32 - end as i32);
        }
    }
    ops.extend(immediate);
}
