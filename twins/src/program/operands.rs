//! The registers that instructions read and write, as sets.

use twinstep_ee::decode::{Cost, Instruction, Op, Operand};

/// One bit for each general register, and above them one for each of the FPU's.
pub type RegisterSet = u64;

pub const FIRST_FPR: usize = 32;
/// a0-t3 and f12-f19.
pub const ARGUMENTS: RegisterSet = 0xff << 4 | 0xff << (FIRST_FPR + 12);
const LONGEST_SETTING_UP: u32 = 48;

pub fn read(i: Instruction) -> RegisterSet {
    let floats = i.row().operands.iter().fold(0, |set, operand| match operand {
        Operand::Fs => set | 1 << (FIRST_FPR + i.fs()),
        Operand::Ft => set | 1 << (FIRST_FPR + i.ft()),
        _ => set,
    });
    u64::from(i.gprs_read()) | floats
}

pub fn written(i: Instruction) -> RegisterSet {
    let floats = i.row().operands.iter().fold(0, |set, operand| match operand {
        Operand::Fd => set | 1 << (FIRST_FPR + i.fd()),
        Operand::FsOut => set | 1 << (FIRST_FPR + i.fs()),
        Operand::FtOut => set | 1 << (FIRST_FPR + i.ft()),
        _ => set,
    });
    (1 << i.gpr_written() | floats) & !1
}

/// The argument registers that the code before a call, whose delay slot is at `slot`, writes and does
/// not read again. A compiler writes nothing in vain, so these are arguments. Others may be too.
pub fn set_for_call(slot: u32, word_at: impl Fn(u32) -> Option<u32>) -> RegisterSet {
    let at = |back: u32| word_at(slot.wrapping_sub(4 * back)).map(Instruction::decode);
    let (mut set, mut later) = (0, 0);
    for back in 0..LONGEST_SETTING_UP {
        // What stands in an earlier branch's delay slot may be meant for its other way.
        let is_in_block = back < 2 || at(back + 1).is_some_and(|before| !before.is_branch());
        let Some(i) = at(back).filter(|_| is_in_block) else { break };
        if !matches!(i.op, Op::Movz | Op::Movn) {
            set |= written(i) & !later;
        }
        later |= read(i) | written(i);
    }
    set & ARGUMENTS
}

/// A load's or a store's share of memory.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub bytes: u32,
    pub is_store: bool,
    /// It takes the aligned unit around its address, as LWL and LQ do, and so cannot be misaligned.
    pub rounds_down: bool,
}

pub fn transfer(i: Instruction) -> Option<Transfer> {
    let (bytes, rounds_down) = match i.op {
        Op::Lb | Op::Lbu | Op::Sb => (1, false),
        Op::Lh | Op::Lhu | Op::Sh => (2, false),
        Op::Lw | Op::Lwu | Op::Sw | Op::Lwc1 | Op::Swc1 => (4, false),
        Op::Ld | Op::Sd => (8, false),
        Op::Lwl | Op::Lwr | Op::Swl | Op::Swr => (4, true),
        Op::Ldl | Op::Ldr | Op::Sdl | Op::Sdr => (8, true),
        Op::Lq | Op::Sq | Op::Lqc2 | Op::Sqc2 => (16, true),
        _ => return None,
    };
    let is_store = matches!(i.row().cost, Cost::Store | Cost::CopStore);
    Some(Transfer { bytes, is_store, rounds_down })
}
