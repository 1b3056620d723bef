//! A vector unit's microprogram as text.

use std::fmt::Write;

use twinstep_vu::decode::{LowerOp, Operand, Pair};
use twinstep_vu::{Unit, disassemble};

/// VU1's memory holds this many pairs of instructions.
const MOST_PAIRS: u32 = 0x800;
const E_BIT: u64 = 1 << 62;
const VIF_MPG: u64 = 0x4a;

/// Microcode, in a program's file or in a vector unit's memory.
pub struct Microcode<'a> {
    pub bytes: &'a [u8],
    /// The address of `bytes`, to show.
    pub address: u32,
    /// Where the first pair runs, in pairs from the start of the unit's memory.
    pub index: u32,
}

impl Microcode<'_> {
    /// A line for each of `count` pairs, or else for each pair up to the program's end. A VIF's MPG
    /// command among them shows as such, and sets where the next pair runs.
    pub fn listing(&self, count: Option<usize>) -> String {
        let pairs: Vec<_> = self
            .bytes
            .as_chunks()
            .0
            .iter()
            .take(count.unwrap_or(2 * MOST_PAIRS as usize) + 1)
            .copied()
            .map(u64::from_le_bytes)
            .collect();
        let (mut text, mut index, mut furthest) = (String::new(), self.index, self.index);
        let (mut left_in_packet, mut is_last) = (0, false);
        for (n, &word) in pairs.iter().enumerate().take(count.unwrap_or(2 * MOST_PAIRS as usize)) {
            let address = self.address.wrapping_add(8 * n as u32);
            _ = write!(text, "  {address:08x}  {:08x} {:08x}  ", word >> 32, word as u32);
            let starts_packet = pairs.get(n + 1).copied().and_then(upload).is_some();
            if let Some((pairs, to)) = upload(word) {
                _ = writeln!(text, "      ; VIF MPG: {pairs} pairs to {to:#x}");
                (index, left_in_packet, furthest) = (to, pairs, if n < 2 { to } else { furthest });
                continue;
            } else if n == 0 && starts_packet
                || n > 0 && left_in_packet == 0 && starts_packet && address.is_multiple_of(16)
            {
                _ = writeln!(text, "      ; DMA tag or padding");
                continue;
            }
            _ = writeln!(text, "{index:03x}:  {}", disassemble(word, index));
            if is_last && count.is_none() {
                break;
            }
            let (target, leaves) = branch(word, index);
            furthest = furthest.max(target.unwrap_or(0));
            // A branch or an end takes effect after one more pair.
            is_last = (leaves || word & E_BIT != 0) && furthest <= index + 1;
            (index, left_in_packet) = ((index + 1) % MOST_PAIRS, left_in_packet.saturating_sub(1));
        }
        text
    }
}

/// The count and the destination of an MPG command. As an instruction it would have a bit set that
/// none has.
fn upload(word: u64) -> Option<(u32, u32)> {
    let count = (word >> 48) as u8;
    (word >> 56 & 0x7f == VIF_MPG)
        .then(|| (u32::from(count.wrapping_sub(1)) + 1, (word >> 32) as u32 % MOST_PAIRS))
}

/// A pair's branch target, and whether it never goes on to what follows.
fn branch(word: u64, index: u32) -> (Option<u32>, bool) {
    let lower = Pair::decode(Unit::Vu1, word).lower;
    let has_target = lower.op != LowerOp::Loi
        && lower.is_branch()
        && lower.syntax().1.iter().any(|it| matches!(it, Operand::Target));
    let target = has_target.then(|| (index + 1).wrapping_add(lower.immediate) % MOST_PAIRS);
    (target, lower.is_branch() && matches!(lower.syntax().0, "b" | "jr"))
}
