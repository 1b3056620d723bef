//! A stretch of memory read as instructions, and which words a compiler would have written.

use std::ops::Range;

use twinstep_ee::decode::{Cost, Instruction, Op, Operand};

use crate::Module;

pub const V0: usize = 2;
const V1: usize = 3;
pub const T9: usize = 25;
pub const GP: usize = 28;
pub const SP: usize = 29;
pub const FP: usize = 30;
pub const RA: usize = 31;

/// Code stays this far below the end of the address space, so that a step past it cannot wrap.
const LAST_ADDRESS: u32 = u32::MAX - 0xff;

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub start: u32,
    words: &'a [[u8; 4]],
}

impl<'a> Code<'a> {
    /// The whole words of `range`, as far as one segment of the file has them.
    pub fn of(module: &'a Module, range: Range<u32>) -> Self {
        let start = range.start.min(LAST_ADDRESS).next_multiple_of(4);
        let words = module.bytes_from(start).unwrap_or_default().as_chunks().0;
        Self { start, words }.part(start..range.end.min(LAST_ADDRESS))
    }

    /// `range` starts at a word of this code, or at its end.
    pub fn part(self, range: Range<u32>) -> Self {
        let words = &self.words[(range.start - self.start) as usize / 4..];
        Self { start: range.start, words: &words[..words.len().min(range.len() / 4)] }
    }

    pub fn end(self) -> u32 {
        self.start + 4 * self.words.len() as u32
    }

    pub fn contains(self, address: u32) -> bool {
        address.is_multiple_of(4) && (self.start..self.end()).contains(&address)
    }

    pub fn word(self, address: u32) -> Option<u32> {
        let index = address.checked_sub(self.start)? as usize / 4;
        self.words.get(index).copied().map(u32::from_le_bytes)
    }

    pub fn instruction(self, address: u32) -> Option<Instruction> {
        self.word(address).map(Instruction::decode)
    }

    /// The first address from `address` on that holds no NOP, or else the end.
    pub fn skip_padding(self, mut address: u32) -> u32 {
        while self.word(address) == Some(0) {
            address += 4;
        }
        address.min(self.end())
    }
}

/// What an instruction adds to sp, if it adds a constant.
pub fn stack_step(i: Instruction) -> Option<i32> {
    let adds = matches!(i.op, Op::Addiu | Op::Daddiu | Op::Addi | Op::Daddi);
    (adds && i.rs() == SP && i.rt() == SP).then_some(i.signed())
}

/// Whether it always raises an exception, as compilers write for what must not happen.
pub fn is_trap(i: Instruction) -> bool {
    i.op == Op::Break || i.op == Op::Teq && i.rs() == i.rt()
}

/// How many bytes a load or a store moves.
pub fn width(access: Instruction) -> u32 {
    match access.op {
        Op::Lh | Op::Lhu | Op::Sh => 2,
        Op::Lw | Op::Lwu | Op::Sw | Op::Lwc1 | Op::Swc1 => 4,
        Op::Ld | Op::Sd => 8,
        Op::Lq | Op::Sq | Op::Lqc2 | Op::Sqc2 => 16,
        _ => 1,
    }
}

/// If `pc` holds a SYSCALL, the number that the straight code before it puts in v1.
pub fn system_call_number(code: Code, pc: u32) -> Option<i32> {
    const MOST_STEPS_BACK: u32 = 16;
    code.instruction(pc).filter(|i| i.op == Op::Syscall)?;
    let before =
        (1..=MOST_STEPS_BACK).map_while(|step| code.instruction(pc.checked_sub(4 * step)?));
    let set = before.take_while(|i| !i.is_branch()).find(|i| i.gpr_written() == V1)?;
    (matches!(set.op, Op::Addiu | Op::Daddiu | Op::Ori) && set.rs() == 0).then_some(set.signed())
}

/// Whether `pc` holds a system call that never returns: the EE kernel's Exit, LoadExecPS2,
/// ExitThread or ExitDeleteThread.
pub fn is_final_system_call(code: Code, pc: u32) -> bool {
    matches!(system_call_number(code, pc), Some(0x04 | 0x06 | 0x23 | 0x24))
}

/// Whether a compiler or an assembler would write this word. Nearly any word decodes, but few words
/// of data have zeros in every field that their instruction leaves unused.
pub fn is_plausible(i: Instruction) -> bool {
    const RS: u32 = 31 << 21;
    const RT: u32 = 31 << 16;
    const RD: u32 = 31 << 11;
    const SA: u32 = 31 << 6;
    const SPECIAL: u32 = 0;
    const SSNOP: u32 = 0x40;

    let row = i.row();
    let unused = match i.op {
        _ if i.word == 0 || i.word == SSNOP => return true,
        Op::Reserved | Op::HostCall => return false,
        // These keep a code in their free fields.
        Op::Syscall | Op::Break => 0,
        Op::Tge | Op::Tgeu | Op::Tlt | Op::Tltu | Op::Teq | Op::Tne => 0,
        Op::Sync => RS | RT | RD,
        Op::Lui => RS,
        Op::Blez | Op::Bgtz | Op::Blezl | Op::Bgtzl => RT,
        _ if i.word >> 26 == SPECIAL => {
            row.operands.iter().fold(RS | RT | RD | SA, |unused, operand| match operand {
                Operand::Rs => unused & !RS,
                Operand::Rt => unused & !RT,
                Operand::Rd => unused & !RD,
                Operand::Amount => unused & !SA,
                _ => unused,
            })
        }
        _ => 0,
    };
    let has_result = matches!(row.operands.first(), Some(Operand::Rd | Operand::RtOut))
        && !matches!(row.cost, Cost::Multiply0 | Cost::Multiply1 | Cost::MultiplyBoth);
    // An IOP module's import is `addiu zero, zero, ordinal`, and a load to zero is a prefetch.
    let may_discard = i.op == Op::Addiu && i.rs() == 0
        || matches!(row.cost, Cost::Load | Cost::FromCop) && i.rs() != 0;
    i.word & unused == 0 && (!has_result || i.gpr_written() != 0 || may_discard)
}
