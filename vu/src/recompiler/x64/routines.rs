//! Code that all spans share.

use bytemuck::Zeroable;
use dynasmrt::{DynasmApi, DynasmLabelApi};
use twinstep_float::tree;
use twinstep_support::convention;

use super::Assembler;
use super::arena::Arena;
use super::context::Constant;
use super::emitter::slot_at;
use super::encode::lane_signs;
use super::plan::Stream;

/// The routines' addresses.
#[derive(Zeroable)]
#[repr(C)]
pub(super) struct Routines {
    /// Takes the unit, its data memory, the context and a span; gives the key of where it stopped.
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
        ; .bytes convention::PUSH_KEPT
        // This aligns the stack for helpers.
        ; push rax
        ; mov rbx, rdi
        ; mov r12, rsi
        ; mov r13, rdx
        ; mov rbp, [rbx + vu!(cycle)]
        ; mov r14d, [r13 + slot_at(Stream::Clip, 0)]
        ; mov r15d, [r13 + slot_at(Stream::Status, 0)]
        ; call QWORD [r13 + context!(to_guest_mode)]
        ; jmp rcx
    );
}

fn leave(ops: &mut Assembler) {
    emit!(ops
        ; call QWORD [r13 + context!(to_host_mode)]
        ; mov [rbx + vu!(cycle)], rbp
        ; pop rcx
        ; .bytes convention::POP_KEPT_AND_RETURN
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
        // Out of range: exponent 0 or 1 from operands that are not zero, or 254 or 255.
        ; vmovaps xmm6, [r13 + Constant::Exponent.at()]
        ; vpand xmm3, xmm2, xmm6
        ; vpand xmm4, xmm0, xmm6
        ; vpand xmm5, xmm1, xmm6
        ; vpminud xmm4, xmm4, xmm5
        ; vpsubd xmm5, xmm3, [r13 + Constant::Exponent2.at()]
        ; vpsignd xmm5, xmm5, xmm4
        ; vpaddd xmm3, xmm3, [r13 + Constant::Exponent2.at()]
        ; vpor xmm5, xmm5, xmm3
    );
    lane_signs(ops, 5);
    emit!(ops
        ; and ecx, eax
        ; mov rax, QWORD tree::correct_products as *const () as i64
        ; call rax
        ; test ecx, ecx
        ; ret
    );
}
