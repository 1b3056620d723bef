//! Quotients and roots, for the FPU and VU0.
//!
//! The host gives the truncated result. For a root, or a quotient with a power of two above the line
//! as in a perspective divide, a shared table has the last bit. Other quotients are remembered.

use std::sync::atomic::AtomicU64;

use dynasmrt::DynamicLabel;
use twinstep_float::last_bits;

use super::Translator;
use crate::recompiler::host::{Flag, JUMP_BYTES, emit, in_workspace};
use crate::recompiler::runtime::Assist;
use crate::recompiler::workspace::{QUOTIENT_BITS, Quotient};

impl Translator<'_> {
    /// Puts in the first lane of `d` the divider's result for those of `a` and `b`. Operands that fill
    /// all lanes give a quotient that does. It uses `xmm0` to `xmm2`, which cannot be operands.
    pub(super) fn quotient(&mut self, operation: Assist, d: u8, a: u8, b: u8) {
        let (general, slow) = (self.label(), self.slow());
        match operation {
            Assist::Root => self.root(d, b, general),
            Assist::DivideByRoot => {
                self.root(2, b, general);
                self.over_power_of_two(d, a, 2, general);
            }
            _ => self.over_power_of_two(d, a, b, general),
        }
        let done = self.label_here();
        self.rarely(general, move |this| {
            this.remembered(operation, a, b, slow);
            emit!(this; vmovd Rx(d), eax; vpshufd Rx(d), Rx(d), 0; jmp =>done);
        });
    }

    /// Exponents of 96 to 159 over 64 to 191 keep the quotient in range.
    fn over_power_of_two(&mut self, d: u8, a: u8, b: u8, general: DynamicLabel) {
        emit!(self; vmovd eax, Rx(a); lea eax, [rax + rax - (96 << 24)]);
        self.asm.fit_jump(6 + JUMP_BYTES);
        emit!(self
            ; test eax, !(63 << 24)
            ; jnz =>general
            ; vmovd ecx, Rx(b)
            ; vdivps Rx(d), Rx(a), Rx(b)
        );
        self.add_last_bit(last_bits::reciprocal_table(), d, b, general);
        emit!(self; add ecx, ecx; sub ecx, 64 << 24);
        self.jump_if(Flag::SIGN, general);
    }

    /// Of a positive number that the host has too.
    fn root(&mut self, d: u8, b: u8, general: DynamicLabel) {
        emit!(self; vmovd ecx, Rx(b); lea eax, [rcx - (1 << 23)]);
        self.asm.fit_jump(6 + JUMP_BYTES);
        emit!(self
            ; cmp eax, 254 << 23
            ; jae =>general
            ; vsqrtss Rx(d), Rx(b), Rx(b)
        );
        self.add_last_bit(last_bits::root_table(), d, b, general);
    }

    /// Adds to `d` the table's bit for `b`, which `ecx` has too. The load is slow, so as little as
    /// possible waits for it.
    fn add_last_bit(&mut self, table: &'static [AtomicU64], d: u8, b: u8, missing: DynamicLabel) {
        let (place, one) = (self.splat(31), self.splat(1));
        let scramble = self.splat(last_bits::SCRAMBLE as u32);
        let index_bits = (2 * table.len()).ilog2() as i32;
        emit!(self
            ; mov eax, index_bits << 8 | 5
            ; bextr eax, ecx, eax
            ; mov rdx, QWORD table.as_ptr() as i64
            ; vbroadcastss xmm0, DWORD [rdx + rax * 4]
            ; cmp DWORD [rdx + rax * 4], BYTE 0
        );
        self.jump_if(Flag::EQUAL, missing);
        emit!(self
            ; vpand xmm1, Rx(b), [r14 + place]
            ; vpxor xmm0, xmm0, [r14 + scramble]
            ; vpsrlvd xmm0, xmm0, xmm1
            ; vpand xmm0, xmm0, [r14 + one]
            ; vpaddd Rx(d), Rx(d), xmm0
        );
    }

    /// Gives the result in `eax`.
    fn remembered(&mut self, operation: Assist, a: u8, b: u8, slow: DynamicLabel) {
        const WAYS: i32 = in_workspace!(quotients);
        let other_way = self.label();
        emit!(self
            ; vmovd eax, Rx(a)
            ; vmovd edx, Rx(b)
            ; shl rdx, 32
            ; or rdx, rax
            ; mov rcx, QWORD Quotient::HASH as i64
            ; imul rcx, rdx
            ; shr rcx, 64 - QUOTIENT_BITS as i8
            ; shl ecx, 5
            ; cmp rdx, [r14 + rcx + WAYS]
            ; jne =>other_way
            ; cmp DWORD [r14 + rcx + WAYS + 8], operation as i32
            ; jne =>other_way
            ; mov eax, [r14 + rcx + WAYS + 12]
        );
        let found = self.label_here();
        self.rarely(other_way, move |this| {
            emit!(this
                ; mov eax, [r14 + rcx + WAYS + 28]
                ; cmp rdx, [r14 + rcx + WAYS + 16]
                ; jne >missing
                ; cmp DWORD [r14 + rcx + WAYS + 24], operation as i32
                ; je =>found
                ; missing:
            );
            this.assist(operation, [0, a, b], slow);
            emit!(this; vmovd eax, xmm0; jmp =>found);
        });
    }
}
