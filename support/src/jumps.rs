//! Placing jumps in generated code.
//!
//! Skylake and its successors up to Comet Lake do not cache the decoded form of a 32-byte line in
//! which a jump, or a test fused with it, reaches the line's end (Intel's "jump conditional code"
//! erratum). Such a line runs at half speed.

use std::sync::LazyLock;

const LINE: usize = 32;

/// One instruction that does nothing, by its length.
const NOPS: [&[u8]; 16] = [
    b"",
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\0",
    b"\x0f\x1f\x40\0",
    b"\x0f\x1f\x44\0\0",
    b"\x66\x0f\x1f\x44\0\0",
    b"\x0f\x1f\x80\0\0\0\0",
    b"\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    b"\x66\x66\x66\x66\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
];

static HOST_IS_AFFECTED: LazyLock<bool> = LazyLock::new(|| {
    let (maker, version) = (std::arch::x86_64::__cpuid(0), std::arch::x86_64::__cpuid(1).eax);
    let (family, model) = (version >> 8 & 15, version >> 12 & 0xf0 | version >> 4 & 15);
    maker.ebx.to_le_bytes() == *b"Genu"
        && family == 6
        && matches!(model, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6)
});

/// The code to put at `address`, before a jump that takes `bytes` (at most 15) with its test. It
/// changes no register or flag.
pub fn padding_for_jump(address: usize, bytes: usize) -> &'static [u8] {
    if *HOST_IS_AFFECTED { padding(address, bytes) } else { &[] }
}

fn padding(address: usize, bytes: usize) -> &'static [u8] {
    let room = LINE - address % LINE;
    NOPS[if room <= bytes { room } else { 0 }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_padded_jump_ends_before_its_line_does() {
        for (address, bytes) in (0..64).flat_map(|address| (1..16).map(move |it| (address, it))) {
            let start = address + padding(address, bytes).len();
            assert_eq!(start / LINE, (start + bytes) / LINE);
            assert!(start == address || address % LINE + bytes >= LINE);
        }
    }
}
