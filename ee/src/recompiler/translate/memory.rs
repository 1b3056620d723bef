//! Loads and stores.
//!
//! Most go to the window, the run of RAM that is mapped at its own physical address. One rotation
//! and one comparison, off the path of the data, check both range and alignment. Other mirrors and
//! the scratchpad take a short detour through the page table, and the rest go to the interpreter.
//! No host page is protected and no signal is caught.

use dynasmrt::DynamicLabel;

use super::Translator;
use super::registers::{Value, Width, operate};
use crate::Timing;
use crate::decode::{Cost, Instruction, Op};
use crate::recompiler::blocks::Vector;
use crate::recompiler::host::{Flag, JUMP_BYTES, R14, RAX, RCX, RDX, emit};

/// The logarithm of an access's size, and whether it ignores the address's low bits.
pub const fn shape(op: Op) -> (u32, bool) {
    match op {
        Op::Lb | Op::Lbu | Op::Sb => (0, false),
        Op::Lh | Op::Lhu | Op::Sh => (1, false),
        Op::Lwl | Op::Lwr | Op::Swl | Op::Swr => (2, true),
        Op::Ld | Op::Sd => (3, false),
        Op::Ldl | Op::Ldr | Op::Sdl | Op::Sdr => (3, true),
        Op::Lq | Op::Sq | Op::Lqc2 | Op::Sqc2 => (4, true),
        _ => (2, false),
    }
}

const fn plain_load(op: Op) -> Option<Width> {
    match op {
        Op::Lb | Op::Lbu | Op::Lh | Op::Lhu | Op::Lw => Some(Width::Word),
        Op::Lwu | Op::Ld => Some(Width::Wide),
        _ => None,
    }
}

impl Translator<'_> {
    pub(super) fn access(&mut self, i: Instruction) -> bool {
        let store = matches!(i.row().cost, Cost::Store | Cost::CopStore);
        if self.load_by_summands(i) || self.load_by_base(i) {
            return true;
        }
        let Some(at) = self.locate(i, store) else { return false };
        let rt = i.rt();
        match i.op {
            op if let Some(width) = plain_load(op) => {
                self.read_memory(op, Self::target(rt), [R14, RAX], at);
                self.set(rt, Self::target(rt), width);
            }
            Op::Lq | Op::Lqc2 => {
                let host = self.fresh();
                emit!(self; vmovdqa Rx(host), [r14 + rax + at]);
                self.set_vector(quad(i), host);
            }
            Op::Sq | Op::Sqc2 => {
                let host = self.copy_of(quad(i));
                emit!(self; vmovdqa [r14 + rax + at], Rx(host));
            }
            Op::Lwc1 => {
                let (register, host) = (Vector::Fpr(rt as u8), self.fresh());
                emit!(self; vmovd Rx(host), [r14 + rax + at]; mov eax, [r14 + rax + at]);
                self.set_float(register, RAX);
                self.note_copy(register, host);
            }
            Op::Swc1 => {
                emit!(self; mov ecx, [rbp + Vector::Fpr(rt as u8).offset()]; mov [r14 + rax + at], ecx);
            }
            Op::Sb | Op::Sh | Op::Sw | Op::Sd => {
                let value = if i.op == Op::Sd { self.wide(rt) } else { self.low(rt) };
                let host = self.in_register(i.op == Op::Sd, value, RCX);
                match i.op {
                    Op::Sb => emit!(self; mov [r14 + rax + at], Rb(host)),
                    Op::Sh => emit!(self; mov [r14 + rax + at], Rw(host)),
                    Op::Sw => emit!(self; mov [r14 + rax + at], Rd(host)),
                    _ => emit!(self; mov [r14 + rax + at], Rq(host)),
                }
            }
            _ => self.access_part(i, store, at),
        }
        true
    }

    fn translator(&self, store: bool, shift: u32) -> usize {
        self.thunks.translate[usize::from(store)][shift as usize]
    }

    fn read_memory(&mut self, op: Op, host: u8, [base, index]: [u8; 2], at: i32) {
        match op {
            Op::Lb => emit!(self; movsx Rq(host), BYTE [Rq(base) + Rq(index) + at]),
            Op::Lbu => emit!(self; movzx Rd(host), BYTE [Rq(base) + Rq(index) + at]),
            Op::Lh => emit!(self; movsx Rq(host), WORD [Rq(base) + Rq(index) + at]),
            Op::Lhu => emit!(self; movzx Rd(host), WORD [Rq(base) + Rq(index) + at]),
            Op::Lw => emit!(self; movsxd Rq(host), DWORD [Rq(base) + Rq(index) + at]),
            Op::Lwu => emit!(self; mov Rd(host), [Rq(base) + Rq(index) + at]),
            _ => emit!(self; mov Rq(host), [Rq(base) + Rq(index) + at]),
        }
    }

    /// Before an addition that indexes an array for the next instruction: keeps both operands, the
    /// more recent in `rcx`. Returns whether it did.
    pub(super) fn hold_summands(&mut self, i: Instruction, pc: u32) -> bool {
        let indexes = |load: Instruction| plain_load(load.op).is_some() && load.rs() == i.rd();
        if i.op != Op::Addu
            || i.rd() == 0
            || self.core.timing == Timing::Full
            || [i.rs(), i.rt()].iter().all(|&n| self.path.known.constant(n).is_some())
            || !self.next_instruction(pc.wrapping_add(4)).is_some_and(indexes)
        {
            return false;
        }
        let mut summands = [i.rs(), i.rt()];
        summands.sort_by_key(|&n| self.body.iter().rposition(|other| other.gpr_written() == n));
        self.load(false, RAX, self.low(summands[0]));
        self.load(false, RCX, self.low(summands[1]));
        true
    }

    /// The load then need not wait for the sum. One that wraps round takes the detour.
    fn load_by_summands(&mut self, i: Instruction) -> bool {
        let (true, Some(width)) = (self.summands_held, plain_load(i.op)) else { return false };
        let (shift, window) = (shape(i.op).0, self.core.memory.window());
        let (start, offset) = (window.start as i32, i.signed());
        let (outside, slow, host) = (self.label(), self.slow(), Self::target(i.rt()));
        self.path.known.in_rdx = None;
        emit!(self
            ; lea rdx, [rax + rcx + offset - start]
            ; rorx rdx, rdx, shift as i8
        );
        self.asm.fit_jump(7 + JUMP_BYTES);
        emit!(self
            ; cmp rdx, window.len() as i32 >> shift
            ; jae =>outside
            ; add rax, r14
        );
        self.read_memory(i.op, host, [RAX, RCX], offset);
        let loaded = self.label_here();
        self.rarely(outside, move |this| {
            emit!(this; lea eax, [rax + rcx + offset - start]);
            this.load_by_detour(i.op, host, slow, loaded);
        });
        self.set(i.rt(), host, width);
        true
    }

    /// Loads through the page table, from the offset in the window that `eax` has.
    fn load_by_detour(&mut self, op: Op, host: u8, slow: DynamicLabel, loaded: DynamicLabel) {
        self.asm.call(self.translator(false, shape(op).0));
        emit!(self; jc =>slow);
        self.read_memory(op, host, [R14, RAX], self.core.memory.window().start as i32);
        emit!(self; jmp =>loaded);
    }

    /// A load is likely to be waited for, so it uses its base register itself. The test is of all 64
    /// bits, and a base with anything in its upper half takes the detour.
    fn load_by_base(&mut self, i: Instruction) -> bool {
        let (Some(width), value) = (plain_load(i.op), self.low(i.rs())) else { return false };
        if matches!(value, Value::Constant(_)) || self.core.timing == Timing::Full {
            return false;
        }
        let (shift, window) = (shape(i.op).0, self.core.memory.window());
        let (outside, slow, host) = (self.label(), self.slow(), Self::target(i.rt()));
        let base = self.in_register(true, value, RDX);
        self.path.known.in_rdx = None;
        emit!(self; lea rax, [Rq(base) + i.signed() - window.start as i32]);
        if shift != 0 {
            emit!(self; rorx rcx, rax, shift as i8);
        }
        self.asm.fit_jump(7 + JUMP_BYTES);
        emit!(self
            ; cmp Rq(if shift == 0 { RAX } else { RCX }), window.len() as i32 >> shift
            ; jae =>outside
        );
        self.read_memory(i.op, host, [R14, base], i.signed());
        let loaded = self.label_here();
        self.rarely(outside, move |this| this.load_by_detour(i.op, host, slow, loaded));
        self.set(i.rt(), host, width);
        true
    }

    /// Puts the offset in the window in `eax`, and the same in units of the access in `ecx`.
    /// Goes to the label returned if the address is outside or misaligned.
    fn check_window(&mut self, i: Instruction, base: u8) -> DynamicLabel {
        let ((shift, rounds), window) = (shape(i.op), self.core.memory.window());
        let (units, outside) = (window.len() as i32 >> shift, self.label());
        emit!(self; lea eax, [Rq(base) + i.signed() - window.start as i32]);
        if rounds {
            emit!(self; and eax, -1 << shift);
        }
        if shift != 0 {
            emit!(self; rorx ecx, eax, shift as i8);
        }
        self.asm.fit_jump(7 + JUMP_BYTES);
        emit!(self; cmp Rd(if shift == 0 { RAX } else { RCX }), units; jae =>outside);
        self.path.known.in_rdx = None;
        outside
    }

    /// Makes `r14 + rax` plus the value returned the place to access. `None` if it is known to
    /// be the interpreter's.
    fn locate(&mut self, i: Instruction, store: bool) -> Option<i32> {
        let (shift, rounds) = shape(i.op);
        let mask = if rounds { -1 << shift } else { -1 };
        let fixed = self
            .path
            .known
            .constant(i.rs())
            .map(|base| (base.wrapping_add(i.signed()) & mask) as u32);
        let fixed = fixed.map(|vaddr| (vaddr, self.core.memory.rely_on_page(vaddr)));
        if fixed.is_some_and(|(_, page)| !page.direct()) {
            return None;
        }
        if i.coprocessor() == Some(2) {
            self.require_vu0_idle();
        }
        if let Some((vaddr, page)) = fixed
            && vaddr.trailing_zeros() >= shift
            && page.writable()
            && page.cycles(store) == 0
        {
            let offset = page.locate(vaddr) as i32;
            emit!(self; mov eax, offset);
            if store {
                emit!(self; mov ecx, offset >> shift.max(2));
            }
            self.check_access(shift, store, page.cached(), 0);
            return Some(0);
        }

        let window = self.core.memory.window();
        let base = self.in_register(false, self.low(i.rs()), RAX);
        let (outside, slow) = (self.check_window(i, base), self.slow());
        if store && shift < 2 {
            emit!(self; mov ecx, eax; shr ecx, 2);
        }
        self.check_access(shift, store, true, window.start);
        let (located, translate) = (self.label_here(), self.translator(store, shift));
        self.rarely(outside, move |this| {
            this.asm.call(translate);
            emit!(this; jnc =>located; jmp =>slow);
        });
        Some(window.start as i32)
    }

    /// Leaves a store to compiled code to the interpreter.
    fn check_access(&mut self, shift: u32, store: bool, cached: bool, origin: u32) {
        if store {
            self.asm.test_code_marks(shift, origin);
            self.slow_if(!Flag::EQUAL);
        }
        if cached && self.core.timing == Timing::Full {
            self.path.known.in_rdx = None;
            self.look_up_data(store, origin);
        }
    }

    /// LWL, SDR and their kin. The destination is XORed with its difference from the source, which
    /// is shifted out and back to cut it to the bytes that move.
    fn access_part(&mut self, i: Instruction, store: bool, at: i32) {
        let wide = shape(i.op).0 == 3;
        let left = matches!(i.op, Op::Lwl | Op::Ldl | Op::Swl | Op::Sdl);
        self.path.known.in_rdx = None;
        let register = self.wide(i.rt());
        self.load(false, RCX, self.low(i.rs()));
        emit!(self; lea ecx, [rcx * 8 + i.signed() * 8]);
        if left {
            emit!(self; not ecx);
        }
        emit!(self; and ecx, if wide { 56 } else { 24 });
        match (store, wide) {
            (false, _) => self.load(wide, RDX, register),
            (true, false) => emit!(self; mov edx, [r14 + rax + at]),
            (true, true) => emit!(self; mov rdx, [r14 + rax + at]),
        }
        self.shift_by_cl(left == store, wide);
        match (store, wide) {
            (true, _) => operate!(self, xor, wide, RDX, register),
            (false, false) => emit!(self; xor edx, [r14 + rax + at]),
            (false, true) => emit!(self; xor rdx, [r14 + rax + at]),
        }
        self.shift_by_cl(left != store, wide);
        match (store, wide) {
            (true, false) => emit!(self; xor [r14 + rax + at], edx),
            (true, true) => emit!(self; xor [r14 + rax + at], rdx),
            (false, _) => {
                operate!(self, xor, true, RDX, register);
                if i.op == Op::Lwr {
                    emit!(self; movsxd rax, edx; test ecx, ecx; cmovz rdx, rax);
                }
                self.set(i.rt(), RDX, if i.op == Op::Lwl { Width::Narrow } else { Width::Wide });
            }
        }
    }

    fn shift_by_cl(&mut self, left: bool, wide: bool) {
        match (left, wide) {
            (true, false) => emit!(self; shlx edx, edx, ecx),
            (true, true) => emit!(self; shlx rdx, rdx, rcx),
            (false, false) => emit!(self; shrx edx, edx, ecx),
            (false, true) => emit!(self; shrx rdx, rdx, rcx),
        }
    }
}

fn quad(i: Instruction) -> Vector {
    let n = i.rt() as u8;
    if i.coprocessor().is_some() { Vector::Vf(n) } else { Vector::Gpr(n) }
}
