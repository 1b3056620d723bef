//! What a block at a trap does before its first instruction.

use std::mem::offset_of;

use super::Translator;
use super::control::RA;
use crate::recompiler::host::{PINNED, emit, gpr_offset, in_workspace};
use crate::recompiler::thunks::{NO_EVENT_POINT, PASSED};
use crate::recompiler::workspace::OpenShortcut;

/// The pinned registers that a leaf function uses or does not keep: all but s1 and sp.
const SPILLED: usize = 7;

impl Translator<'_> {
    pub(super) fn ask_handler(&mut self, shortcut: Option<usize>) {
        if let Some(number) = shortcut {
            self.shortcut(number);
        }
        emit!(self; mov rdx, QWORD self.key.0 as i64);
        self.asm.call(self.thunks.trap);
        emit!(self; cmp rax, PASSED as i32; je >passed; ret; passed:);
    }

    /// Falls through if the shortcut is closed, or its function declines.
    fn shortcut(&mut self, number: usize) {
        let at = in_workspace!(shortcuts) + (number * size_of::<OpenShortcut>()) as i32;
        let field = |offset: usize| at + offset as i32;
        let taken = field(offset_of!(OpenShortcut, taken));
        let (pc, closed, late) = (self.key.pc(), self.label(), self.label());
        emit!(self
            ; mov eax, [r14 + taken]
            ; cmp eax, [r14 + field(offset_of!(OpenShortcut, limit))]
            ; jae =>closed
            ; cmp DWORD [rbp + gpr_offset(RA)], pc as i32
            ; je =>closed
        );
        for &(guest, host) in &PINNED[..SPILLED] {
            emit!(self; mov [rbp + gpr_offset(guest)], Rq(host));
        }
        emit!(self
            ; call QWORD [r14 + in_workspace!(to_host_mode)]
            ; mov rbx, rsp
            ; and rsp, -16
            ; mov rdi, rbp
            ; call QWORD [r14 + field(offset_of!(OpenShortcut, function))]
            ; mov rsp, rbx
            ; call QWORD [r14 + in_workspace!(to_guest_mode)]
        );
        for &(guest, host) in &PINNED[..SPILLED] {
            emit!(self; mov Rq(host), [rbp + gpr_offset(guest)]);
        }
        emit!(self
            ; test al, al
            ; jz =>closed
            ; inc DWORD [r14 + taken]
            ; mov DWORD [r14 + in_workspace!(idle_rounds)], -1
            ; mov eax, [rbp + gpr_offset(RA)]
        );
        let state = self.key.with(0, self.key.residue());
        if state.0 != 0 {
            emit!(self; mov rcx, QWORD state.0 as i64; or rax, rcx);
        }
        emit!(self
            ; add r15, [r14 + field(offset_of!(OpenShortcut, addend))]
            ; jns =>late
            ; ret
            ; =>closed
        );
        self.rarely(late, move |this| {
            emit!(this; mov ecx, (pc | NO_EVENT_POINT) as i32);
            this.asm.jump(this.thunks.leave_indirect);
        });
    }
}
