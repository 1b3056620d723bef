//! Code for DIV, SQRT and RSQRT.
//!
//! A reciprocal is the host's quotient plus a bit from a table too large for the nearest caches.
//! DIV only asks for that bit; it is added when Q is first read, or generated code is left.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use twinstep_float::last_bits::SCRAMBLE;

use super::context::EXPONENT;
use super::emitter::Emitter;
use super::helpers;
use super::ranges::{Q, Size};
use super::vectors::Copies;
use crate::decode::{Fields, Lanes, Lower};

const ESI: u8 = 6;
const EDI: u8 = 7;
const FRACTION: i32 = 0x7f_ffff;

impl Emitter {
    pub fn root(&mut self, lower: &Lower, helper: *const ()) {
        self.lane(EDI, lower.fs(), lower.fsf());
        self.lane(ESI, lower.ft(), lower.ftf());
        self.call_divider(helper);
        self.copies = Copies::default();
    }

    fn call_divider(&mut self, helper: *const ()) {
        self.call(helper);
        emit!(self.ops
            ; mov [rbx + vu!(pipeline.next_q)], eax
            ; mov QWORD [r13 + context!(next_divisor)], 0
            ; shr rax, 32
            ; mov [rbx + vu!(pipeline.next_q_flags)], al
        );
    }

    pub fn divide(&mut self, lower: &Lower) {
        self.lane(EDI, lower.fs(), lower.fsf());
        self.lane(ESI, lower.ft(), lower.ftf());
        self.broadcast(0, lower.fs(), lower.fsf() as u8);
        self.broadcast(1, lower.ft(), lower.ftf() as u8);
        let done = self.ops.new_dynamic_label();
        let general = self.aside(move |emitter| {
            emitter.call_divider(helpers::div as *const ());
            emitter.restore_copies();
            emit!(emitter.ops; jmp =>done);
        });
        emit!(self.ops
            ; test edi, FRACTION
            ; jnz =>general
            ; vdivss xmm0, xmm0, xmm1
            ; vmovd edx, xmm0
            // Any operand with exponent 0 or 255 also gives a quotient outside exponents 2 to 253.
            ; lea eax, [rdx + (2 << 23)]
            ; test eax, (EXPONENT & EXPONENT << 2) as i32
            ; jz =>general
            ; mov [rbx + vu!(pipeline.next_q)], edx
            ; mov BYTE [rbx + vu!(pipeline.next_q_flags)], 0
            ; and esi, FRACTION
            ; mov eax, esi
            ; bts rax, 32
            ; mov [r13 + context!(next_divisor)], rax
            ; shr esi, 6
            ; mov rax, [r13 + context!(reciprocals)]
            ; prefetcht0 [rax + rsi * 8]
            ; =>done
        );
    }

    pub fn land_q(&mut self) {
        self.copy_word(vu!(pipeline.next_q), vu!(regs.q));
        emit!(self.ops
            ; mov rax, [r13 + context!(next_divisor)]
            ; mov [r13 + context!(q_divisor)], rax
        );
        self.q_finished = false;
        self.ranges.set(Fields::new(Q, Lanes::ALL), Size::default());
    }

    /// Gives Q its last bit before a read. Doing so twice changes nothing.
    pub fn finish_q(&mut self) {
        if std::mem::replace(&mut self.q_finished, true) {
            return;
        }
        let found = self.ops.new_dynamic_label();
        let missing = self.aside(move |emitter| {
            emit!(emitter.ops; mov edi, ecx);
            emitter.call(helpers::reciprocal_word as *const ());
            emitter.restore_copies();
            emit!(emitter.ops
                ; mov ecx, [r13 + context!(q_divisor)]
                ; jmp =>found
            );
        });
        emit!(self.ops
            ; mov ecx, [r13 + context!(q_divisor)]
            ; mov rax, [r13 + context!(reciprocals)]
            ; mov edx, ecx
            ; shr edx, 6
            ; mov rax, [rax + rdx * 8]
            ; test rax, rax
            ; jz =>missing
            ; =>found
            ; mov rdx, QWORD SCRAMBLE as i64
            ; xor rax, rdx
            ; shr rax, cl
            ; and eax, [r13 + context!(q_divisor) + 4]
            ; add [rbx + vu!(regs.q)], eax
            ; mov QWORD [r13 + context!(q_divisor)], 0
        );
    }
}
