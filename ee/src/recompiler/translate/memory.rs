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
use crate::recompiler::host::{Flag, JUMP_BYTES, R14, RAX, RCX, RDX, Scaled, emit};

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

pub const fn plain_load(op: Op) -> Option<Width> {
    match op {
        Op::Lb | Op::Lbu | Op::Lh | Op::Lhu | Op::Lw => Some(Width::Word),
        Op::Lwu | Op::Ld => Some(Width::Wide),
        _ => None,
    }
}

/// The opcode of a plain load, after its REX prefix, and whether that has the W bit.
const fn load_opcode(op: Op) -> (&'static [u8], bool) {
    match op {
        Op::Lb => (&[0x0f, 0xbe], true),
        Op::Lbu => (&[0x0f, 0xb6], false),
        Op::Lh => (&[0x0f, 0xbf], true),
        Op::Lhu => (&[0x0f, 0xb7], false),
        Op::Lw => (&[0x63], true),
        Op::Lwu => (&[0x8b], false),
        _ => (&[0x8b], true),
    }
}

const LEA: (&[u8], bool) = (&[0x8d], true);

/// The parts of an address that are kept, as words without their signs.
#[derive(Clone, Copy)]
pub enum Summands {
    /// `rcx` shifted left by `scale` is the guest's `register`, which an addition is about to read.
    Index { scale: u8, register: usize },
    /// The address is `rax`, plus `rcx` shifted left by `scale`.
    Both { scale: u8 },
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

    fn read_memory(&mut self, op: Op, host: u8, [base, index]: [u8; 2], displacement: i32) {
        self.asm.scaled(load_opcode(op), host, Scaled { base, index, scale: 0, displacement });
    }

    /// Before an instruction that indexes an array for a load soon after it: keeps the operands that
    /// the address comes from. Returns what the next instruction finds.
    pub(super) fn hold_summands(&mut self, i: Instruction, pc: u32) -> Option<Summands> {
        if i.op == Op::Sll {
            return self.hold_index(i, pc);
        }
        if let Some(Summands::Index { scale, register }) = self.summands_held {
            let other = if i.rs() == register { i.rt() } else { i.rs() };
            self.load(false, RAX, self.low(other));
            return Some(Summands::Both { scale });
        }
        let is_constant = [i.rs(), i.rt()].iter().all(|&n| self.path.known.constant(n).is_some());
        if is_constant || !self.indexes_next_load(i, pc) {
            return None;
        }
        let mut summands = [i.rs(), i.rt()];
        summands.sort_by_key(|&n| self.body.iter().rposition(|other| other.gpr_written() == n));
        self.load(false, RAX, self.low(summands[0]));
        self.load(false, RCX, self.low(summands[1]));
        Some(Summands::Both { scale: 0 })
    }

    fn indexes_next_load(&mut self, i: Instruction, pc: u32) -> bool {
        let indexes = |load: Instruction| plain_load(load.op).is_some() && load.rs() == i.rd();
        i.op == Op::Addu
            && i.rd() != 0
            && self.next_instruction(pc.wrapping_add(4)).is_some_and(indexes)
    }

    /// For a shift that the host's addressing can make, straight before the addition.
    fn hold_index(&mut self, i: Instruction, pc: u32) -> Option<Summands> {
        let (register, scale) = (i.rd(), i.sa() as u8);
        if register == 0 || !(1..=3).contains(&scale) || self.path.known.constant(i.rt()).is_some()
        {
            return None;
        }
        let at = pc.wrapping_add(4);
        let sum = self.next_instruction(at)?;
        if (sum.rs() == register) == (sum.rt() == register) || !self.indexes_next_load(sum, at) {
            return None;
        }
        self.load(false, RCX, self.low(i.rt()));
        Some(Summands::Index { scale, register })
    }

    /// The load then need not wait for the sum. One that wraps round takes the detour.
    fn load_by_summands(&mut self, i: Instruction) -> bool {
        let (Some(Summands::Both { scale }), Some(width)) = (self.summands_held, plain_load(i.op))
        else {
            return false;
        };
        let (shift, window) = (shape(i.op).0, self.core.memory.window());
        let (start, offset) = (window.start as i32, i.signed());
        let (outside, slow, host) = (self.label(), self.slow(), Self::target(i.rt()));
        let sum = move |displacement| Scaled { base: RAX, index: RCX, scale, displacement };
        self.path.known.in_rdx = None;
        self.asm.scaled(LEA, RDX, sum(offset - start));
        emit!(self; rorx rdx, rdx, shift as i8);
        self.asm.fit_jump(7 + JUMP_BYTES);
        emit!(self; cmp rdx, window.len() as i32 >> shift; jae =>outside; add rax, r14);
        self.asm.scaled(load_opcode(i.op), host, sum(offset));
        if self.core.timing == Timing::Full {
            self.asm.scaled(LEA, RAX, sum(offset));
            emit!(self; sub eax, r14d);
            self.look_up_data(false, RAX, 0);
        }
        let loaded = self.label_here();
        self.rarely(outside, move |this| {
            this.asm.scaled(LEA, RAX, sum(offset - start));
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
        if matches!(value, Value::Constant(_)) {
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
        if self.core.timing == Timing::Full {
            self.look_up_data(false, RAX, window.start);
        }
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
            self.look_up_data(store, RDX, origin);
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
