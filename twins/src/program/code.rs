//! Reading R5900 code without running it: where a function ends, and which fields hold addresses.

use std::collections::BTreeMap;

use twinstep_ee::{Flow, flow};

use crate::abi::{GP, RA, SP};

/// No function is taken to be longer than this.
const MOST_WORDS: usize = 0x4000;

const SPECIAL: u32 = 0x00;
const ORI: u32 = 0x0d;
const LUI: u32 = 0x0f;

#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn opcode(self) -> u32 {
        self.0 >> 26
    }

    fn rs(self) -> usize {
        (self.0 >> 21 & 31) as usize
    }

    fn rt(self) -> usize {
        (self.0 >> 16 & 31) as usize
    }

    fn rd(self) -> usize {
        (self.0 >> 11 & 31) as usize
    }

    /// ADDU, DADDU, OR and PADDUB, which compilers use to move and to index.
    fn is_sum(self) -> bool {
        self.opcode() == SPECIAL && matches!(self.0 & 63, 0x21 | 0x25 | 0x2d)
            || self.0 & 0xfc00_07ff == 0x7000_0628
    }

    /// ADDIU, DADDIU, ORI, or a load or store: whatever can hold the low half of an address.
    fn has_offset(self) -> bool {
        matches!(self.opcode(), 0x09 | 0x19 | ORI | 0x1a | 0x1b | 0x1e..)
    }

    fn offset(self) -> u32 {
        if self.opcode() == ORI { self.0 & 0xffff } else { self.0 as i16 as u32 }
    }

    fn written(self) -> Option<usize> {
        match self.opcode() {
            SPECIAL | 0x1c => Some(self.rd()),
            // MFC, QMFC and CFC.
            0x10..=0x12 if self.rs() <= 2 => Some(self.rt()),
            0x08..=0x0f | 0x18..=0x1b | 0x1e | 0x20..=0x27 | 0x37 => Some(self.rt()),
            _ => None,
        }
    }
}

pub fn words(bytes: &[u8]) -> impl ExactSizeIterator<Item = u32> + Clone {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

/// How far a function's first change of sp moves it down.
pub fn frame_bytes(code: &[u32]) -> u32 {
    const ADDIU_SP: u32 = 0x27bd;
    const DADDIU_SP: u32 = 0x67bd;
    let first = code.iter().find(|&word| matches!(word >> 16, ADDIU_SP | DADDIU_SP));
    first.map_or(0, |&word| (-i32::from(word as i16)).max(0) as u32)
}

/// The bits of an instruction that no linker changes.
pub fn fixed_bits(word: u32) -> u32 {
    match Word(word).opcode() {
        2 | 3 => word & 0xfc00_0000,
        opcode if opcode == LUI || Word(word).has_offset() => word & 0xffff_0000,
        _ => word,
    }
}

/// The length of the function that starts `bytes`: up to the first way out that no branch passes.
pub fn length(bytes: &[u8], start: u32) -> usize {
    let mut furthest = start;
    for (index, word) in words(bytes).take(MOST_WORDS).enumerate() {
        let pc = start.wrapping_add(4 * index as u32);
        let leaves = match flow(word, pc) {
            Flow::Branch { target, always, .. } => {
                furthest = furthest.max(target);
                always
            }
            Flow::Jump(_) | Flow::JumpRegister(RA) => true,
            _ => false,
        };
        if leaves && furthest <= pc {
            return (4 * index + 8).min(bytes.len() & !3);
        }
    }
    (4 * MOST_WORDS).min(bytes.len() & !3)
}

/// Whether a function can start after these two words.
pub fn ends_function(bytes: &[u8]) -> bool {
    let mut last = words(bytes);
    let leaves = |word| {
        matches!(
            flow(word, 0),
            Flow::Jump(_) | Flow::JumpRegister(_) | Flow::Branch { always: true, .. }
        )
    };
    last.next().is_none_or(leaves) || last.next() == Some(0)
}

/// The value that start-up code gives to gp.
pub fn find_gp(bytes: &[u8], entry: u32) -> Option<u32> {
    let mut known = [None; 32];
    for word in words(bytes).take(256).map(Word) {
        known[0] = Some(0_u32);
        let value = match word.opcode() {
            LUI => Some(word.0 << 16),
            0x09 | 0x19 | ORI => known[word.rs()].map(|base| base.wrapping_add(word.offset())),
            _ if word.is_sum() => {
                known[word.rs()].zip(known[word.rt()]).map(|(a, b)| a.wrapping_add(b))
            }
            _ => None,
        };
        if let Some(register) = word.written() {
            known[register] = value;
        }
        if matches!(flow(word.0, entry), Flow::Call(_)) && known[GP].is_some_and(|gp| gp != 0) {
            break;
        }
    }
    known[GP].filter(|&gp| gp != 0)
}

/// An instruction that holds an address, or its low half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// The instruction's index in its function.
    pub at: usize,
    /// The index of the LUI with the high half; `None` for a jump and for an offset from gp.
    pub high: Option<usize>,
}

impl Site {
    pub fn is_jump(self, code: &[u32]) -> bool {
        code.get(self.at).is_some_and(|word| matches!(word >> 26, 2 | 3))
    }

    pub fn target(self, code: &[u32], start: u32, gp: Option<u32>) -> Option<u32> {
        let word = Word(*code.get(self.at)?);
        match (flow(word.0, start), self.high) {
            (Flow::Jump(target) | Flow::Call(target), _) => Some(target),
            (_, Some(high)) => Some((code.get(high)? << 16).wrapping_add(word.offset())),
            (_, None) => Some(gp?.wrapping_add(word.offset())),
        }
    }
}

/// For each register, the LUI whose value it holds, perhaps with an index added.
type Highs = [Option<u16>; 32];

/// The same for words of the stack, by offset, wherever in the function they were stored.
type Spills = BTreeMap<u32, u16>;

/// Finds the sites of a function by following each LUI along the function's branches.
pub fn sites(code: &[u32], start: u32) -> Vec<Site> {
    let code = &code[..code.len().min(MOST_WORDS)];
    let (mut sites, mut spills) = (Vec::new(), Spills::new());
    let mut seen: Vec<Option<Highs>> = vec![None; code.len()];
    let mut in_slot = vec![false; code.len() + 1];
    // Code that no branch reaches is a case of a switch, and carries on from its indirect jump.
    let mut at_switch = Highs::default();
    for entry in 0..code.len() {
        let is_new = seen[entry].is_none() && !in_slot[entry];
        let mut work = if is_new { vec![(entry, at_switch)] } else { Vec::new() };
        while let Some((at, arriving)) = work.pop() {
            let Some(before) = seen.get_mut(at) else { continue };
            let mut highs =
                before.map_or(arriving, |old| std::array::from_fn(|r| old[r].or(arriving[r])));
            if before.replace(highs) == Some(highs) {
                continue;
            }
            let way = flow(code[at], start.wrapping_add(4 * at as u32));
            step(code, at, &mut highs, &mut spills, &mut sites);
            let without_slot = highs;
            if way != Flow::Next {
                in_slot[at + 1] = true;
                step(code, at + 1, &mut highs, &mut spills, &mut sites);
            }
            let index = |target: u32| target.wrapping_sub(start) as usize / 4;
            match way {
                Flow::Next => work.push((at + 1, highs)),
                Flow::Branch { target, likely, always } => {
                    work.push((index(target), highs));
                    work.extend(
                        (!always).then_some((at + 2, if likely { without_slot } else { highs })),
                    );
                }
                Flow::Jump(target) => work.push((index(target), highs)),
                Flow::Call(_) | Flow::CallRegister => {
                    highs[2..4].fill(None);
                    work.push((at + 2, highs));
                }
                Flow::JumpRegister(RA) => {}
                Flow::JumpRegister(_) => at_switch = highs,
            }
        }
    }
    sites.sort_unstable();
    sites.dedup();
    sites
}

fn step(code: &[u32], at: usize, highs: &mut Highs, spills: &mut Spills, sites: &mut Vec<Site>) {
    let Some(word) = code.get(at).copied().map(Word) else { return };
    let high = highs[word.rs()].map(usize::from);
    if matches!(word.opcode(), 2 | 3) {
        sites.push(Site { at, high: None });
    } else if word.has_offset() && (high.is_some() || word.rs() == GP) {
        sites.push(Site { at, high });
    }
    // SQ, SW and SD.
    if let (0x1f | 0x2b | 0x3f, SP, Some(high)) = (word.opcode(), word.rs(), highs[word.rt()]) {
        spills.insert(word.offset(), high);
    }
    if let Some(register @ 1..) = word.written() {
        highs[register] = match word.opcode() {
            LUI => Some(at as u16),
            0x1e | 0x23 | 0x37 if word.rs() == SP => spills.get(&word.offset()).copied(),
            _ if word.is_sum() => highs[word.rs()].or(highs[word.rt()]),
            _ => None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JR_RA: u32 = 0x03e0_0008;

    fn bytes(code: &[u32]) -> Vec<u8> {
        code.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn a_function_runs_past_a_return_that_a_branch_skips() {
        // beqz a0, +3; nop; jr ra; nop; jr ra; nop; then the next function
        let code = bytes(&[0x1080_0003, 0, JR_RA, 0, JR_RA, 0, 0x27bd_fff0, JR_RA, 0]);
        assert_eq!(length(&code, 0x10_0000), 24);
    }

    #[test]
    fn a_high_half_is_followed_through_branches_and_sums() {
        let code = [
            0x3c02_0038, // lui v0, 0x38
            0x1080_0004, // beqz a0, 6
            0x0045_1821, // addu v1, v0, a1
            0x8c42_8a80, // lw v0, -0x7580(v0)
            JR_RA,
            0x8c42_0010, // lw v0, 16(v0): a field, not an address
            0x8c62_0100, // lw v0, 0x100(v1)
            0x0804_0000, // j 0x100000
            0xaf82_fff0, // sw v0, -16(gp)
        ];
        let found = sites(&code, 0x20_0000).into_iter();
        let targets: Vec<_> =
            found.map(|s| (s.at, s.target(&code, 0x20_0000, Some(0x37_faf0)))).collect();
        let expected = [(3, 0x37_8a80), (6, 0x38_0100), (7, 0x10_0000), (8, 0x37_fae0)];
        assert_eq!(targets, expected.map(|(at, target)| (at, Some(target))));
    }

    #[test]
    fn a_high_half_is_followed_through_the_stack() {
        // lui v1, 0x40; sw v1, 0xc0(sp); lw v0, 0xc0(sp); jr ra; lwc1 f1, 0x4760(v0)
        let code = [0x3c03_0040, 0xafa3_00c0, 0x8fa2_00c0, JR_RA, 0xc441_4760];
        assert_eq!(sites(&code, 0x40_0000), [Site { at: 4, high: Some(0) }]);
    }

    #[test]
    fn gp_is_found_through_a_move() {
        // lui a0, 0x38; addiu a0, a0, -0x510; move gp, a0; jal
        let code = bytes(&[0x3c04_0038, 0x2484_faf0, 0x0080_e02d, 0x0c04_0000]);
        assert_eq!(find_gp(&code, 0x10_0008), Some(0x37_faf0));
    }
}
