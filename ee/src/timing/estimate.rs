//! The model's cycles for straight code that is not being run.

use super::{Issue, Pipeline, cycles};
use crate::decode::{Cost, Instruction};

/// For each of `instructions`, the cycle at which it issues, if nothing is under way before them and
/// all memory is cached. One more number follows: their cycles in all, with any jump taken.
pub fn issue_cycles(instructions: &[Instruction]) -> Vec<u32> {
    let (mut pipeline, mut now) = (Pipeline::default(), 0);
    let mut all = Vec::with_capacity(instructions.len() + 1);
    for &instruction in instructions {
        now += pipeline.issue(Issue::of(instruction));
        all.push(now);
    }
    let jumps = instructions.iter().map(|instruction| match instruction.row().cost {
        Cost::JumpRegister => cycles::REGISTER_JUMP,
        Cost::Branch | Cost::FloatBranch => cycles::TAKEN_BRANCH,
        _ => 0,
    });
    all.push(now + jumps.sum::<u32>());
    all
}
