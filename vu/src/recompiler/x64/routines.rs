//! Code that all spans share.

use bytemuck::Zeroable;
use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::Assembler;
use super::arena::Arena;
use super::context::{Constant, Context, MXCSR_FLAGS};
use super::emitter::slot_at;
use super::encode::{blend_halves, lane_signs};
use super::plan::Stream;
use super::vectors::Xmm;
use crate::Vu;

/// Takes the unit, its data memory, the context and a span; gives the key of where it stopped.
pub(super) type Enter = unsafe extern "sysv64" fn(*mut Vu, *mut u128, *mut Context, usize) -> u32;

/// The routines' addresses.
#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Routines {
    pub enter: usize,
    pub leave: usize,
    pub correct_product: usize,
}

pub(super) fn install(arena: &mut Arena) -> Option<Routines> {
    let mut add = |routine: fn(&mut Assembler)| {
        let mut ops = Assembler::new(0);
        routine(&mut ops);
        arena.push(&ops.finalize().ok()?)
    };
    Some(Routines {
        enter: add(enter)?,
        leave: add(leave)?,
        correct_product: add(correct_product)?,
    })
}

fn enter(ops: &mut Assembler) {
    emit!(ops
        ; push rbx
        ; push rbp
        ; push r12
        ; push r13
        ; push r14
        ; push r15
        // This aligns the stack for helpers.
        ; push rax
        ; mov rbx, rdi
        ; mov r12, rsi
        ; mov r13, rdx
        ; mov rbp, [rbx + vu!(cycle)]
        ; mov r14d, [r13 + slot_at(Stream::Clip, 0)]
        ; mov r15d, [r13 + slot_at(Stream::Status, 0)]
        ; vstmxcsr [r13 + context!(host_mxcsr)]
        ; or DWORD [r13 + context!(host_mxcsr)], MXCSR_FLAGS as i32
        ; vldmxcsr [r13 + context!(guest_mxcsr)]
        ; jmp rcx
    );
}

fn leave(ops: &mut Assembler) {
    emit!(ops
        ; vldmxcsr [r13 + context!(host_mxcsr)]
        ; mov [rbx + vu!(cycle)], rbp
        ; pop rcx
        ; pop r15
        ; pop r14
        ; pop r13
        ; pop r12
        ; pop rbp
        ; pop rbx
        ; ret
    );
}

/// Takes fs in `xmm0`, ft in `xmm1` and the host's product in `xmm2`, which it corrects. The lanes
/// in doubt are negative in `xmm4`, and those that count are in `ecx`. Clears the zero flag if one
/// of them is out of range. Uses `xmm3` to `xmm7`.
fn correct_product(ops: &mut Assembler) {
    // A power of two in fs is always in doubt, and common: a texture coordinate's 1.0 times Q. It
    // is short if one of ft's first five Booth digits is negative, as 31 in 32 are.
    emit!(ops
        ; vpslld xmm5, xmm0, 9
        ; vpcmpeqd xmm5, xmm5, [r13 + Constant::Zero.at()]
        ; vpand xmm6, xmm1, [r13 + Constant::EarlyDigitSigns.at()]
        ; vpsignd xmm5, xmm5, xmm6
        ; vpand xmm6, xmm2, [r13 + Constant::Exponent.at()]
        ; vpsignd xmm5, xmm5, xmm6
        ; vpaddd xmm6, xmm6, [r13 + Constant::Exponent2.at()]
        ; vpandn xmm6, xmm6, xmm5
        ; vpandn xmm4, xmm6, xmm4
    );
    lane_signs(ops, 4);
    emit!(ops
        ; test eax, ecx
        ; jnz >tree
        ; vpaddd xmm2, xmm2, xmm5
        ; ret
        ; tree:
    );
    adder_tree(ops);
}

/// The multiplier's tree, as `twinstep_float` describes it. Only 16 columns matter, so each word
/// holds two rows.
fn adder_tree(ops: &mut Assembler) {
    const A: i8 = 0;
    const B: i8 = 16;
    const P: i8 = 32;
    const N7: i8 = 48;
    emit!(ops
        ; sub rsp, 72
        ; vmovaps [BYTE rsp + A], xmm0
        ; vmovaps [BYTE rsp + B], xmm1
        ; vmovaps [BYTE rsp + P], xmm2
        ; vpslld xmm3, xmm0, 16
        ; vpslld xmm4, xmm1, 16
    );
    blend_halves(ops, 0, 0, 3);
    blend_halves(ops, 1, 1, 4);
    booth_rows(ops, 3, Constant::Digits25, Constant::Weights25);
    emit!(ops
        // What rows 5 and 6 send straight to the second adders: xmm6 beside row 7, xmm5 beside c1.
        ; vpand xmm7, xmm7, [r13 + Constant::HighBit10.at()]
        ; vpand xmm6, xmm3, [r13 + Constant::HighBit10.at()]
        ; vpaddd xmm6, xmm6, xmm7
        ; vpand xmm5, xmm3, [r13 + Constant::HighBit11.at()]
        ; vpand xmm3, xmm3, [r13 + Constant::Columns25.at()]
    );
    booth_rows(ops, 4, Constant::Digits36, Constant::Weights36);
    emit!(ops
        ; vpand xmm7, xmm7, [r13 + Constant::HighBit12.at()]
        ; vpor xmm5, xmm5, xmm7
    );
    booth_rows(ops, 2, Constant::Digits14, Constant::Weights14);
    emit!(ops; vpand xmm2, xmm2, [r13 + Constant::Columns14.at()]);
    // (s0, s1) and (c0, c1).
    carry_save(ops, 2, 3, 4);
    emit!(ops; vpor xmm3, xmm3, xmm5);
    booth_rows(ops, 4, Constant::Digits07, Constant::Weights07);
    emit!(ops
        ; vpand xmm7, xmm7, [r13 + Constant::HighBit14.at()]
        ; vmovaps [BYTE rsp + N7], xmm7
        ; vpor xmm4, xmm4, xmm6
    );
    // (s2, s3) and (c2, c3). From here on only the high halves count.
    carry_save(ops, 4, 2, 3);
    emit!(ops
        ; vpslld xmm5, xmm4, 16
        ; vpslld xmm6, xmm2, 16
    );
    carry_save(ops, 4, 2, 6);
    carry_save(ops, 5, 4, 2);
    emit!(ops
        ; vpaddw xmm4, xmm4, [BYTE rsp + N7]
        ; vpmullw xmm3, xmm0, xmm1
        ; vpxor xmm5, xmm5, xmm3
        ; vpxor xmm5, xmm5, xmm4
        // 1 where the tree falls short.
        ; vpsrld xmm5, xmm5, 31
        ; vmovaps xmm0, [BYTE rsp + A]
        ; vmovaps xmm1, [BYTE rsp + B]
        ; vmovaps xmm2, [BYTE rsp + P]
        ; add rsp, 72
        // The borrow must pass bits 15-22, and bit 23 too if the product carried, as the parity of
        // the three exponents tells.
        ; vmovaps xmm7, [r13 + Constant::HiddenBit.at()]
        ; vpor xmm3, xmm0, xmm7
        ; vpor xmm4, xmm1, xmm7
        ; vpmulld xmm3, xmm3, xmm4
        ; vpxor xmm4, xmm0, xmm1
        ; vpxor xmm4, xmm4, xmm2
        ; vpandn xmm4, xmm4, xmm7
        ; vpor xmm4, xmm4, [r13 + Constant::BorrowPath.at()]
        ; vpand xmm3, xmm3, xmm4
        ; vpxor xmm4, xmm4, xmm4
        ; vpcmpeqd xmm3, xmm3, xmm4
        ; vpand xmm5, xmm5, xmm3
        ; vmovaps xmm6, [r13 + Constant::Exponent.at()]
        ; vpand xmm3, xmm2, xmm6
        ; vpsignd xmm5, xmm5, xmm3
        ; vpsubd xmm2, xmm2, xmm5
        // Out of range: exponent 0 or 1 from operands that are not zero, or 254 or 255.
        ; vpand xmm4, xmm0, xmm6
        ; vpand xmm5, xmm1, xmm6
        ; vpminud xmm4, xmm4, xmm5
        ; vpsubd xmm5, xmm3, [r13 + Constant::Exponent2.at()]
        ; vpsignd xmm5, xmm5, xmm4
        ; vpaddd xmm3, xmm3, [r13 + Constant::Exponent2.at()]
        ; vpor xmm5, xmm5, xmm3
    );
    lane_signs(ops, 5);
    emit!(ops; test eax, ecx; ret);
}

/// Two rows, from the low halves of the operands doubled up in `xmm0` and `xmm1`. `xmm7` gets ones
/// where the digit is negative.
fn booth_rows(ops: &mut Assembler, rows: Xmm, digits: Constant, weights: Constant) {
    emit!(ops
        ; vpmullw Rx(rows), xmm1, [r13 + digits.at()]
        // Rounding the top three bits to two is Booth's recoding.
        ; vpmulhrsw Rx(rows), Rx(rows), [r13 + Constant::HalvesOf2.at()]
        ; vpsraw xmm7, Rx(rows), 15
        ; vpmullw Rx(rows), Rx(rows), xmm0
        ; vpaddw Rx(rows), Rx(rows), xmm7
        ; vpmullw Rx(rows), Rx(rows), [r13 + weights.at()]
    );
}

/// Leaves the sum in `x` and the carries in `y`. Uses `xmm7`.
fn carry_save(ops: &mut Assembler, x: Xmm, y: Xmm, z: Xmm) {
    emit!(ops
        ; vpxor xmm7, Rx(x), Rx(y)
        ; vpand Rx(y), Rx(x), Rx(y)
        ; vpxor Rx(x), xmm7, Rx(z)
        ; vpand xmm7, xmm7, Rx(z)
        ; vpor Rx(y), Rx(y), xmm7
        ; vpaddw Rx(y), Rx(y), Rx(y)
    );
}
