//! The look-ups of `Timing::Full`.
//!
//! Inline code only asks whether a line is among the [`Hits`]. If not, a thunk searches the cache.

use super::Translator;
use crate::Timing;
use crate::decode::Branch;
use crate::recompiler::host::{Flag, JUMP_BYTES, RAX, emit, in_core, in_workspace};
use crate::timing::{Caches, Hits};

impl Translator<'_> {
    /// It keeps every register.
    pub(super) fn look_up_line(&mut self, pc: u32) {
        let (set, paddr) = (Caches::instruction_set(pc), self.core.memory.page(pc).locate(pc));
        let hit = in_core!(caches.hits.fetched) + 4 * Hits::fetched_index(set, paddr) as i32;
        let (unknown, line) = (self.label(), (paddr / 64) as i32);
        emit!(self; cmp DWORD [rbp + hit], line);
        self.jump_if(!Flag::EQUAL, unknown);
        let back = self.label_here();
        self.rarely(unknown, move |this| {
            emit!(this
                ; push rcx
                ; push rdx
                ; mov ecx, set as i32
                ; mov edx, (paddr & !63 | Caches::VALID) as i32
            );
            this.asm.call(this.thunks.look_up_instruction);
            emit!(this; pop rdx; pop rcx; mov DWORD [rbp + hit], line; jmp =>back);
        });
    }

    /// For the physical address `eax + origin`. It uses `rcx`, and `spare`, which is `rax` or `rdx`.
    pub(super) fn look_up_data(&mut self, store: bool, spare: u8, origin: u32) {
        let hits = if store { in_core!(caches.hits.stored) } else { in_core!(caches.hits.loaded) };
        let unknown = self.label();
        if spare != RAX || origin != 0 {
            emit!(self; lea Rd(spare), [rax + origin as i32]);
        }
        emit!(self; shr Rd(spare), 6; mov ecx, Rd(spare); and ecx, Hits::LINES as i32 - 1);
        self.asm.fit_jump(8 + JUMP_BYTES);
        emit!(self; cmp Rd(spare), [rbp + rcx * 4 + hits]; jne =>unknown);
        let back = self.label_here();
        self.rarely(unknown, move |this| {
            let flags = if store { Caches::VALID | Caches::DIRTY } else { Caches::VALID };
            emit!(this
                ; push rdx
                ; mov edx, Rd(spare)
                ; shl edx, 6
                ; or edx, flags as i32
                ; push rcx
                ; and ecx, Caches::DATA_SETS as i32 - 1
            );
            this.asm.call(this.thunks.look_up_data);
            emit!(this; pop rcx; pop rdx; mov [rbp + rcx * 4 + hits], Rd(spare); jmp =>back);
        });
    }

    pub(super) fn predict(&mut self, branch: Branch, pc: u32, taken: bool) {
        if self.core.timing != Timing::Full || !branch.is_predicted() {
            return;
        }
        let counter = in_core!(caches.history) + Caches::counter(pc) as i32;
        let table = in_workspace!(predictions) + 64 * i32::from(taken);
        let mispredictions = in_core!(caches.mispredictions);
        // The host could no more predict a test of the counter than the guest can its branch.
        emit!(self
            ; movzx eax, BYTE [rbp + counter]
            ; and eax, 3
            ; add r15, [r14 + rax * 8 + table]
            ; mov rcx, [rbp + mispredictions]
            ; add rcx, [r14 + rax * 8 + table + 32]
            ; mov [rbp + mispredictions], rcx
        );
        if taken {
            emit!(self; cmp eax, BYTE 3; adc eax, BYTE 0);
        } else {
            emit!(self; cmp eax, BYTE 1; adc eax, BYTE -1);
        }
        emit!(self; mov [rbp + counter], al);
    }
}
