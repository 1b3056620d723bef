//! From a word to an instruction. The interpreter, the recompiler, the timing model and the
//! disassembler all read the one table in [`table`].

mod branch;
mod cache;
mod disassemble;
mod encoding;
mod table;

pub use branch::{Branch, Condition, Flow, Target, flow};
pub(crate) use cache::DecodeCache;
pub use disassemble::{GPR_NAMES, disassemble};
pub use table::{Op, ROWS, Row};

/// An encoding that the R5900 does not use. It makes [`crate::Ee::run`] return the 26-bit `code`.
pub const fn host_call(code: u32) -> u32 {
    0xec00_0000 | code & 0x03ff_ffff
}

/// What an instruction names, in the order that the assembler writes it. Registers are read unless
/// they are a `d` field or end in `Out`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Rd,
    Rs,
    Rt,
    RtOut,
    Amount,
    Signed,
    Unsigned,
    Address,
    BranchTarget,
    JumpTarget,
    Code,
    Hint,
    Control,
    Fd,
    Fs,
    FsOut,
    Ft,
    FtOut,
    /// The xyzw write mask.
    Fields,
    Vfd,
    Vfs,
    VfsOut,
    VfsField,
    Vft,
    VftOut,
    VftField,
    VftBroadcast,
    Vid,
    Vis,
    VisOut,
    Vit,
    VitOut,
    Acc,
    I,
    Q,
    SmallSigned,
    MicroAddress,
}

/// Instructions that the pipeline treats alike; `timing::issue` has the figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    Alu,
    Shift,
    ConditionalMove,
    Load,
    Store,
    CopLoad,
    CopStore,
    Branch,
    FloatBranch,
    JumpRegister,
    Multiply0,
    Multiply1,
    MultiplyBoth,
    Divide0,
    Divide1,
    DivideBoth,
    FromHiLo0,
    FromHiLo1,
    FromHiLo,
    ToHiLo0,
    ToHiLo1,
    ToHiLo,
    FromSa,
    ToSa,
    Mmi,
    Funnel,
    Float,
    FloatCompare,
    FloatDivide,
    FloatRsqrt,
    VectorDivide,
    VectorRsqrt,
    WaitQ,
    FromCop,
    ToCop,
    FromCop0,
    Sync,
    Alone,
    Alone2,
    Alone3,
    Alone4,
    Alone6,
}

/// A word and what it does. The FPU's and VU0's `ft`, `fs` and `fd` lie where `rt`, `rd` and `sa` do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub word: u32,
    pub op: Op,
}

impl Instruction {
    pub fn decode(word: u32) -> Self {
        Self { word, op: encoding::op_of(word) }
    }

    #[inline(always)]
    pub fn row(self) -> &'static Row {
        &ROWS[self.op as usize]
    }

    #[inline(always)]
    pub const fn rs(self) -> usize {
        (self.word >> 21 & 31) as usize
    }

    #[inline(always)]
    pub const fn rt(self) -> usize {
        (self.word >> 16 & 31) as usize
    }

    #[inline(always)]
    pub const fn rd(self) -> usize {
        (self.word >> 11 & 31) as usize
    }

    #[inline(always)]
    pub const fn sa(self) -> u32 {
        self.word >> 6 & 31
    }

    #[inline(always)]
    pub const fn ft(self) -> usize {
        self.rt()
    }

    #[inline(always)]
    pub const fn fs(self) -> usize {
        self.rd()
    }

    #[inline(always)]
    pub const fn fd(self) -> usize {
        self.sa() as usize
    }

    #[inline(always)]
    pub const fn signed(self) -> i32 {
        self.word as i16 as i32
    }

    #[inline(always)]
    pub const fn unsigned(self) -> u32 {
        self.word & 0xffff
    }

    /// The vector write mask, with x in bit 3.
    pub const fn fields(self) -> u8 {
        (self.word >> 21 & 15) as u8
    }

    /// Whether a COP2 transfer waits for VU0's microprogram.
    pub const fn interlocked(self) -> bool {
        self.word & 1 != 0
    }

    /// The coprocessor that must be usable for this instruction to run.
    #[inline]
    pub const fn coprocessor(self) -> Option<u8> {
        match self.word >> 26 {
            0x10 | 0x2f => Some(0),
            0x11 | 0x31 | 0x39 => Some(1),
            0x12 | 0x36 | 0x3e => Some(2),
            _ => None,
        }
    }

    /// The general register that this instruction may write; 0 for none.
    pub fn gpr_written(self) -> usize {
        match self.row().operands.first() {
            Some(Operand::Rd) => self.rd(),
            Some(Operand::RtOut) => self.rt(),
            _ => self.branch(0).map_or(0, |branch| branch.link),
        }
    }

    /// The general registers that the operands name as sources, one bit each.
    pub fn gprs_read(self) -> u32 {
        self.row().operands.iter().fold(0, |set, operand| match operand {
            Operand::Rs | Operand::Address => set | 1 << self.rs(),
            Operand::Rt => set | 1 << self.rt(),
            _ => set,
        })
    }
}
