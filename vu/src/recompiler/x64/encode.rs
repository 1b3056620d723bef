//! Padding, and instructions that dynasm 4 rejects or encodes with their operands exchanged.

use dynasmrt::DynasmApi;

use super::Assembler;
use super::vectors::Xmm;

/// Comes before a conditional jump, and the `test_bytes` of a test that the host fuses it with.
pub(super) fn fit_jump(ops: &mut Assembler, test_bytes: usize) {
    ops.extend(twinstep_support::padding_for_jump(ops.offset().0, test_bytes + 6));
}

/// `vmovmskps eax, xmm`.
pub(super) fn lane_signs(ops: &mut Assembler, xmm: Xmm) {
    vex(ops, [1, 0, 0x50], [0, 0, xmm]);
}

/// `vpmovmskb eax, xmm`.
pub(super) fn byte_signs(ops: &mut Assembler, xmm: Xmm) {
    vex(ops, [1, 1, 0xd7], [0, 0, xmm]);
}

/// `vblendps`: `second` in `lanes`, and `first` in the others.
pub(super) fn blend(ops: &mut Assembler, to: Xmm, first: Xmm, second: Xmm, lanes: i8) {
    vex(ops, [3, 1, 0x0c], [to, first, second]);
    ops.extend([lanes as u8]);
}

/// `vpblendw`: the low half of each lane from `low`, and the high half from `high`.
pub(super) fn blend_halves(ops: &mut Assembler, to: Xmm, low: Xmm, high: Xmm) {
    vex(ops, [3, 1, 0x0e], [to, low, high]);
    ops.extend([0xaa]);
}

fn vex(ops: &mut Assembler, [map, prefix, opcode]: [u8; 3], [reg, extra, rm]: [u8; 3]) {
    let high_bits = (reg & 8) << 4 | (rm & 8) << 2;
    let modrm = 0xc0 | (reg & 7) << 3 | rm & 7;
    ops.extend([0xc4, !high_bits & 0xe0 | map, (!extra & 15) << 3 | prefix, opcode, modrm]);
}
