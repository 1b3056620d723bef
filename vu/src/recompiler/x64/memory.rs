//! Code for loads and stores.

use dynasmrt::{DynasmApi, DynasmLabelApi};

use super::emitter::{Emitter, vi_at};
use super::encode::{blend, fit_jump};
use super::helpers;
use super::ranges::Size;
use super::vectors::host_lanes;
use crate::Unit;
use crate::decode::{Lanes, Lower, LowerOp};
use crate::interpreter::lower::VU1_WINDOW;
use crate::kick::CYCLES_PER_QUADWORD;

impl Emitter {
    pub fn load(&mut self, lower: &Lower) {
        self.address(lower);
        self.pointer();
        if lower.op == LowerOp::Ilw {
            emit!(self.ops; movzx eax, WORD [r12 + rcx + 4 * lower.dest().first() as i32]);
            self.set_vi(lower.writes_vi);
        } else if !lower.writes.is_none() {
            emit!(self.ops; vmovaps xmm0, [r12 + rcx]);
            self.set_vf(lower.writes, 0, Size::default());
        }
    }

    pub fn store(&mut self, lower: &Lower) {
        self.address(lower);
        if self.unit == Unit::Vu1 {
            self.let_transfer_read();
        }
        self.pointer();
        let mut value = 0;
        if lower.op == LowerOp::Isw {
            emit!(self.ops
                ; movzx eax, WORD [rbx + vi_at(lower.reads_vi[1])]
                ; vmovd xmm0, eax
                ; vpshufd xmm0, xmm0, 0
            );
        } else {
            value = self.vf(lower.fs());
        }
        if lower.dest() != Lanes::ALL {
            emit!(self.ops; vmovaps xmm1, [r12 + rcx]);
            blend(&mut self.ops, 0, 1, value, host_lanes(lower.dest()));
            value = 0;
        }
        emit!(self.ops; vmovaps [r12 + rcx], Rx(value));
        if self.unit == Unit::Vu0 {
            self.write_window();
        }
    }

    /// Puts the quadword's address in `ecx`, and steps the base register.
    fn address(&mut self, lower: &Lower) {
        if lower.base == 0 {
            return emit!(self.ops; mov ecx, lower.immediate as i32);
        }
        emit!(self.ops; movzx ecx, WORD [rbx + vi_at(lower.base)]);
        match lower.op {
            LowerOp::Lqi | LowerOp::Sqi => emit!(self.ops
                ; lea eax, [rcx + 1]
                ; mov [rbx + vi_at(lower.base)], ax
            ),
            LowerOp::Lqd | LowerOp::Sqd => emit!(self.ops
                ; dec ecx
                ; mov [rbx + vi_at(lower.base)], cx
            ),
            _ if lower.immediate != 0 => emit!(self.ops; add ecx, lower.immediate as i32),
            _ => {}
        }
    }

    /// Turns the address into a displacement from `r12`. For VU0's window on VU1 it leads to a copy
    /// of the register.
    fn pointer(&mut self) {
        let ready = self.ops.new_dynamic_label();
        if self.unit == Unit::Vu0 {
            let window = self.aside(move |emitter| {
                emit!(emitter.ops; mov [r13 + context!(window_address)], ecx);
                emitter.call_window(helpers::read_vu1 as *const ());
                emit!(emitter.ops
                    ; lea rcx, [r13 + context!(window)]
                    ; sub rcx, r12
                    ; jmp =>ready
                );
            });
            emit!(self.ops
                ; test ecx, VU1_WINDOW as i32
                ; jnz =>window
            );
        }
        emit!(self.ops
            ; and ecx, self.unit.address_mask() as i32
            ; shl ecx, 4
            ; =>ready
        );
    }

    fn write_window(&mut self) {
        let done = self.ops.new_dynamic_label();
        let window = self.aside(move |emitter| {
            emitter.call_window(helpers::write_vu1 as *const ());
            emit!(emitter.ops; jmp =>done);
        });
        // The context lies outside the block that holds data memory.
        emit!(self.ops
            ; cmp rcx, Unit::Vu0.memory_bytes() as i32
            ; jae =>window
            ; =>done
        );
    }

    fn call_window(&mut self, helper: *const ()) {
        emit!(self.ops
            ; lea rdi, [r13 + context!(window)]
            ; mov edx, [r13 + context!(window_address)]
        );
        self.call_with_port(helper);
    }

    /// Calls a helper from an aside, with the port as its second argument.
    fn call_with_port(&mut self, helper: *const ()) {
        emit!(self.ops
            ; mov rsi, [r13 + context!(port)]
            ; call QWORD [r13 + context!(to_host_mode)]
        );
        self.call(helper);
        emit!(self.ops; call QWORD [r13 + context!(to_guest_mode)]);
        self.restore_copies();
    }

    /// Before a store to `ecx`: if XGKICK should already have read that quadword, it does so now.
    fn let_transfer_read(&mut self) {
        const _: () = assert!(CYCLES_PER_QUADWORD == 2);
        let (done, elapsed) = (self.ops.new_dynamic_label(), self.elapsed);
        let kicking = self.aside(move |emitter| {
            emit!(emitter.ops
                ; movzx edx, WORD [rbx + vu!(kick.address)]
                ; mov eax, ecx
                ; sub eax, edx
                ; and eax, 1023
                ; add eax, eax
                ; add rax, [rbx + vu!(kick.due)]
                ; lea rdx, [rbp + elapsed]
                ; cmp rax, rdx
                ; ja =>done
                ; mov [rsp], ecx
                ; mov rdi, rbx
            );
            emitter.call_with_port(helpers::catch_up as *const ());
            emit!(emitter.ops
                ; mov ecx, [rsp]
                ; jmp =>done
            );
        });
        emit!(self.ops; cmp BYTE [rbx + vu!(kick.active)], 0);
        fit_jump(&mut self.ops, 0);
        emit!(self.ops
            ; jne =>kicking
            ; =>done
        );
    }
}
