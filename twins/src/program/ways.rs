//! The ways that an original can go, which a twin has to agree on before it is trusted.

use std::ops::Range;

use rustc_hash::FxHashMap;
use twinstep_ee::{Flow, disassemble, flow};

use super::bind::Hook;
use super::code;
use super::links::Links;
use crate::abi::RA;

/// An original that reaches more functions than this is never trusted.
const MOST_FUNCTIONS: usize = 256;
const MOST_STEPS_TO_BREAK: u32 = 12;

/// In a way's key, beside its address: the condition holds, or the code is reached through a table.
pub const HOLDS: u32 = 1;
pub const REACHED: u32 = 2;

#[derive(Clone, Copy)]
pub struct Way {
    key: u32,
    /// The instruction, for a branch in the hooked function itself. A verdict lists only those.
    own_branch: Option<u32>,
}

#[derive(Default)]
pub struct Ways {
    pub all: Vec<Way>,
    by_key: FxHashMap<u32, usize>,
    /// For each jump through a register, by its delay slot: the targets that are cases of a switch.
    pointer_jumps: FxHashMap<u32, Range<u32>>,
    /// False if the code calls some function whose ways could not be found.
    is_whole: bool,
}

impl Ways {
    /// Those of the hook's function, and of each callee that its twin does not leave to the guest.
    pub fn of(hook: &Hook, links: &Links) -> Self {
        let family = hook.function.family();
        let mut seen: Vec<_> =
            family.iter().filter_map(|f| Some(links.function(f.symbol)?.address)).collect();
        let mut ways = Self { is_whole: true, ..Self::default() };
        let mut work = ways.add(&code::words(&hook.code).collect::<Vec<_>>(), hook.address(), true);
        while let Some(callee) = work.pop().filter(|_| !hook.twin.compares_every_call) {
            if seen.contains(&callee) {
                continue;
            }
            seen.push(callee);
            let bytes = links.image.code_from(callee, hook.located.overlay);
            let Some(bytes) = bytes.filter(|_| seen.len() < MOST_FUNCTIONS) else {
                ways.is_whole = false;
                continue;
            };
            let words: Vec<_> = code::words(bytes).collect();
            work.extend(ways.add(&words, callee, false));
        }
        ways
    }

    #[inline]
    pub fn index(&self, key: u32) -> Option<usize> {
        self.by_key.get(&key).copied()
    }

    pub fn has_pointers(&self) -> bool {
        !self.pointer_jumps.is_empty()
    }

    /// Whether a jump from the delay slot `from` is a call, or a tail call, through a pointer.
    pub fn leaves_by_pointer(&self, from: u32, to: u32) -> bool {
        self.pointer_jumps.get(&from).is_some_and(|cases| !cases.contains(&to))
    }

    /// Whether `taken`, which has a flag for each way, has them all.
    pub fn are_all_in(&self, taken: &[bool]) -> bool {
        self.is_whole && taken.len() == self.all.len() && !taken.contains(&false)
    }

    /// How many ways the function's own branches have, and a line for each that `taken` lacks.
    pub fn missed(&self, hook: &Hook, taken: &[bool]) -> (usize, Vec<String>) {
        let own = || {
            self.all
                .iter()
                .zip(taken)
                .filter_map(|(way, taken)| Some((way.key, way.own_branch?, taken)))
        };
        let line = |(key, word, _)| {
            let (pc, what) = (key & !3_u32, if key & HOLDS == 0 { "passed" } else { "taken" });
            format!(
                "never {what}: {}+{:#x}  {}",
                hook.name,
                pc - hook.address(),
                disassemble(word, pc)
            )
        };
        (own().count(), own().filter(|(.., taken)| !**taken).map(line).collect())
    }

    pub fn address(&self, index: usize) -> u32 {
        self.all[index].key & !3
    }

    /// Adds one function's ways. Returns its callees.
    fn add(&mut self, words: &[u32], start: u32, is_own: bool) -> Vec<u32> {
        let index = |address: u32| address.wrapping_sub(start) as usize / 4;
        let breaks = |at: usize| must_break(words, start, at, MOST_STEPS_TO_BREAK);
        let (mut reached, mut callees) = (vec![false; words.len()], Vec::new());
        let (mut work, mut has_table, mut cases) = (vec![0], false, Vec::new());
        loop {
            while let Some(at) = work.pop() {
                if reached.get_mut(at).is_none_or(|reached| std::mem::replace(reached, true)) {
                    continue;
                }
                let pc = start.wrapping_add(4 * at as u32);
                let mut go_to = |target: u32| {
                    if index(target) < words.len() {
                        work.push(index(target));
                    } else {
                        callees.push(target);
                    }
                };
                match flow(words[at], pc) {
                    Flow::Next if is_break(words[at]) => {}
                    Flow::Next => work.push(at + 1),
                    Flow::Branch { target, always: false, .. } => {
                        go_to(target);
                        work.push(at + 2);
                    }
                    Flow::Branch { target, .. } | Flow::Jump(target) => go_to(target),
                    Flow::Call(target) => {
                        callees.push(target);
                        work.push(at + 2);
                    }
                    Flow::CallRegister => {
                        self.pointer_jumps.insert(pc.wrapping_add(4), 0..0);
                        work.push(at + 2);
                    }
                    Flow::JumpRegister(RA) => {}
                    Flow::JumpRegister(_) => {
                        let own = start..start.wrapping_add(4 * words.len() as u32);
                        self.pointer_jumps.insert(pc.wrapping_add(4), own);
                        has_table = true;
                    }
                }
            }
            // What nothing else leads to is a case of a switch.
            let is_slot =
                |at: usize| reached[at - 1] && !matches!(flow(words[at - 1], 0), Flow::Next);
            let unreached =
                (1..words.len()).find(|&at| !reached[at] && words[at] != 0 && !is_slot(at));
            let Some(case) = unreached.filter(|_| has_table) else { break };
            cases.push(case);
            work.push(case);
        }
        // A way that ends in BREAK, as a check for a division by zero has, cannot be compared.
        let mut add = |key, own_branch, can_return: bool| {
            if !can_return {
                return;
            }
            self.by_key.entry(key).or_insert_with(|| {
                self.all.push(Way { key, own_branch });
                self.all.len() - 1
            });
        };
        for (at, &word) in words.iter().enumerate() {
            let pc = start.wrapping_add(4 * at as u32);
            if cases.contains(&at) {
                add(pc | REACHED, None, true);
            }
            match flow(word, pc) {
                Flow::Branch { target, always: false, .. } if reached[at] => {
                    let slot_breaks = words.get(at + 1).is_some_and(|&slot| is_break(slot));
                    add(pc | HOLDS, is_own.then_some(word), !slot_breaks && !breaks(index(target)));
                    add(pc, is_own.then_some(word), !breaks(at + 2));
                }
                Flow::Next
                    if is_conditional_move(word) && (reached[at] || at > 0 && reached[at - 1]) =>
                {
                    add(pc | HOLDS, None, true);
                    add(pc, None, true);
                }
                _ => {}
            }
        }
        callees
    }
}

/// Whether every path from the instruction `at` meets a BREAK within `steps`.
fn must_break(words: &[u32], start: u32, at: usize, steps: u32) -> bool {
    let Some((&word, steps)) = words.get(at).zip(steps.checked_sub(1)) else { return false };
    let breaks = |at: usize| must_break(words, start, at, steps);
    let index = |target: u32| target.wrapping_sub(start) as usize / 4;
    match flow(word, start.wrapping_add(4 * at as u32)) {
        Flow::Next => is_break(word) || breaks(at + 1),
        Flow::Branch { target, always: false, .. } => breaks(at + 2) && breaks(index(target)),
        Flow::Branch { target, .. } | Flow::Jump(target) => breaks(index(target)),
        _ => false,
    }
}

fn is_break(word: u32) -> bool {
    word & 0xfc00_003f == 0x0d
}

/// MOVZ or MOVN, which is how a compiler writes a short `if`.
fn is_conditional_move(word: u32) -> bool {
    word & 0xfc00_003e == 0x0a
}
