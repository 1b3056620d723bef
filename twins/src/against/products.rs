//! The order of a product's operands. C leaves it to the compiler, and on the console it can change
//! the last bit.

use rustc_hash::FxHashSet;
use twinstep_ee::Registers;
use twinstep_ee::decode::Instruction;
use twinstep_float::{SIGN, mul};

const MOST_PAIRS: usize = 1 << 16;

#[derive(Default)]
pub struct Products {
    /// The operands, without their signs, of those products in the last study of the original whose
    /// order matters.
    pairs: FxHashSet<(u32, u32)>,
    /// The build's instructions whose operands have been swapped for now, and ever.
    swapped: FxHashSet<u32>,
    pub ever_swapped: FxHashSet<u32>,
}

fn operands(i: Instruction, regs: &Registers) -> Option<(u32, u32)> {
    let (a, b) = (regs.fpr[i.fs()] & !SIGN, regs.fpr[i.ft()] & !SIGN);
    (mul(a, b).value != mul(b, a).value).then_some((a, b))
}

impl Products {
    pub fn forget_original(&mut self) {
        self.pairs.clear();
    }

    /// Takes a MUL.S of the original's.
    pub fn note(&mut self, i: Instruction, regs: &Registers) {
        if self.pairs.len() < MOST_PAIRS {
            self.pairs.extend(operands(i, regs));
        }
    }

    /// The build's MUL.S at pc, with its operands in the order that the original gives them.
    pub fn order_as_original(&mut self, i: Instruction, regs: &Registers) -> Instruction {
        let Some((a, b)) = operands(i, regs) else { return i };
        if self.pairs.contains(&(a, b)) {
            self.swapped.remove(&regs.pc);
        } else if self.pairs.contains(&(b, a)) {
            self.swapped.insert(regs.pc);
            self.ever_swapped.insert(regs.pc);
        }
        if !self.swapped.contains(&regs.pc) {
            return i;
        }
        let word = i.word & !0x001f_f800 | (i.fs() as u32) << 16 | (i.ft() as u32) << 11;
        Instruction { word, ..i }
    }
}
