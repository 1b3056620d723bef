//! Which ways the original's branches went.

use twinstep_ee::{Flow, disassemble, flow};

use crate::program::bind::Hook;
use crate::program::code;
use crate::sandbox::Branches;
use crate::sandbox::abi::RA;

/// How many ways there are, and a line for each that `ways` lacks.
pub fn missed(hook: &Hook, ways: &[u8]) -> (usize, Vec<String>) {
    let (mut total, mut missed) = (0, Vec::new());
    let words: Vec<_> = code::words(&hook.code).collect();
    let reachable = reachable(&words, hook.address());
    for (at, (&word, &seen)) in words.iter().zip(ways).enumerate() {
        let (offset, pc) = (4 * at, hook.address().wrapping_add(4 * at as u32));
        if !reachable[at] || !matches!(flow(word, pc), Flow::Branch { always: false, .. }) {
            continue;
        }
        total += 2;
        for (taken, what) in [(true, "never taken"), (false, "never passed")] {
            if seen & Branches::way(taken) == 0 {
                missed.push(format!(
                    "{what}: {}+{offset:#x}  {}",
                    hook.name,
                    disassemble(word, pc)
                ));
            }
        }
    }
    (total, missed)
}

/// The instructions that some path from the entry leads to. Nothing follows a BREAK, and a switch
/// may lead anywhere.
fn reachable(words: &[u32], start: u32) -> Vec<bool> {
    let (mut reached, mut work) = (vec![false; words.len()], vec![0]);
    let index = |target: u32| target.wrapping_sub(start) as usize / 4;
    while let Some(at) = work.pop() {
        if reached.get_mut(at).is_none_or(|reached| std::mem::replace(reached, true)) {
            continue;
        }
        match flow(words[at], start.wrapping_add(4 * at as u32)) {
            Flow::Next if words[at] & 0xfc00_003f == 0x0d => {}
            Flow::Next => work.push(at + 1),
            Flow::Branch { target, always: false, .. } => work.extend([index(target), at + 2]),
            Flow::Branch { target, .. } | Flow::Jump(target) => work.push(index(target)),
            Flow::Call(_) | Flow::CallRegister => work.push(at + 2),
            Flow::JumpRegister(RA) => {}
            Flow::JumpRegister(_) => return vec![true; words.len()],
        }
    }
    reached
}
