//! The routines that all blocks share: the way in, the ways out, calls to Rust, and page look-ups.

use std::ops::Range;

use twinstep_float::tree;
use twinstep_support::convention;

use super::host::{
    Assembler, Counter, FIRST_COPY, PINNED, emit, gpr_offset, in_core, in_workspace,
};
use super::runtime;
use super::workspace::{JUMPS, Key};
use crate::Timing;
use crate::memory::{Page, layout};
use crate::timing::{Caches, Hits, cycles};

/// What `enter` returns when a site has already put the core in order.
pub const LEFT_AT_SITE: u64 = u64::MAX;
/// Marks a returned value as the address of a jump's slot, and not the number of an exit.
pub const INDIRECT: u64 = 1 << 32;

#[derive(Clone, Default)]
pub struct Thunks {
    /// For [`convention::enter`], with the core, its memory and a block.
    pub enter: usize,
    /// With an exit's number in `ecx`.
    pub leave: usize,
    /// Called with an exit's number in `ecx`. It returns only if that exit has time to go on.
    pub pass_events: usize,
    /// With a key in `rax`, and the address of the jump's slot in `ecx`.
    pub leave_indirect: usize,
    /// Called with a site's number in `edx`. It returns only if the block can go on.
    pub site: usize,
    /// Called with an `Assist` in `edx` and operands in `xmm0` and `xmm1`. It gives the result in
    /// `xmm0`, and clears the zero flag if that is not the whole effect.
    /// The second also gives Rust its own rounding mode.
    pub assist: [usize; 2],
    /// As [`tree::correct_products`], but of its spare registers it uses only `xmm4`, and `rax`.
    pub correct_products: usize,
    /// For loads and stores, by the logarithm of their size. Called with an address less the
    /// window's start in `eax`, they give its offset less the same in `rax`, or set the carry flag.
    pub translate: [[usize; 5]; 2],
    /// Called with a cache set's number in `ecx`, and the tag that it needs in `edx`. They keep `rax`.
    pub look_up_instruction: usize,
    pub look_up_data: usize,
}

/// Assembles the thunks.
pub struct Builder {
    pub asm: Assembler,
}

impl Builder {
    pub fn build(&mut self, window: &Range<u32>, timing: Timing) -> Thunks {
        let (leave_indirect, leave, restore) = self.leave();
        Thunks {
            enter: self.enter(leave_indirect),
            leave,
            leave_indirect,
            pass_events: self.pass_events(restore),
            site: self.site(restore),
            assist: [self.assist(false), self.assist(true)],
            correct_products: self.correct_products(),
            look_up_instruction: self.look_up(
                in_core!(caches.instruction),
                Caches::INSTRUCTION_SETS,
                in_core!(caches.instruction_misses),
                &[in_core!(caches.hits.fetched)],
            ),
            look_up_data: self.look_up(
                in_core!(caches.data),
                Caches::DATA_SETS,
                in_core!(caches.data_misses),
                &[in_core!(caches.hits.loaded), in_core!(caches.hits.stored)],
            ),
            translate: self.translators(window.start, timing),
        }
    }

    fn translators(&mut self, window: u32, timing: Timing) -> [[usize; 5]; 2] {
        [false, true]
            .map(|store| [0, 1, 2, 3, 4].map(|shift| self.translate(window, shift, store, timing)))
    }

    fn load_state(&mut self) {
        for (guest, host) in PINNED {
            emit!(self; mov Rq(host), [rbp + gpr_offset(guest)]);
        }
        emit!(self; mov r15, [r14 + in_workspace!(counter)]; call QWORD [r14 + in_workspace!(to_guest_mode)]);
    }

    fn save_state(&mut self) {
        for (guest, host) in PINNED {
            emit!(self; mov [rbp + gpr_offset(guest)], Rq(host));
        }
        emit!(self; mov [r14 + in_workspace!(counter)], r15; call QWORD [r14 + in_workspace!(to_host_mode)]);
    }

    fn enter(&mut self, leave_indirect: usize) -> usize {
        let start = self.asm.here();
        emit!(self
            ; .bytes convention::PUSH_KEPT
            ; mov rbp, rdi
            ; mov r14, rsi
            ; mov [r14 + in_workspace!(stack)], rsp
        );
        self.load_state();
        // A guest return whose call came before this entry lands here, with its key in `rax`.
        emit!(self; call rdx; again:);
        self.asm.find_jump();
        emit!(self
            ; jne >missing
            ; call QWORD [r14 + rcx + in_workspace!(jumps) + 8]
            ; jmp <again
            ; missing:
            ; mov ecx, eax
        );
        self.asm.jump(leave_indirect);
        start
    }

    fn leave(&mut self) -> (usize, usize, usize) {
        let indirect = self.asm.here();
        emit!(self; mov [r14 + in_workspace!(key)], rax; bts rcx, BYTE INDIRECT.ilog2() as i8);
        let direct = self.asm.here();
        self.save_state();
        emit!(self; mov rax, rcx);
        let restore = self.asm.here();
        emit!(self
            ; mov rsp, [r14 + in_workspace!(stack)]
            ; .bytes convention::POP_KEPT_AND_RETURN
        );
        (indirect, direct, restore)
    }

    /// Saves the state, and calls `function` with the runtime and `rdx`.
    fn call_runtime(&mut self, function: *const ()) {
        self.save_state();
        emit!(self
            ; mov rbx, rsp
            ; and rsp, -16
            ; mov rdi, [r14 + in_workspace!(runtime)]
            ; mov rsi, rdx
            ; mov rax, QWORD function as i64
            ; call rax
            ; mov rsp, rbx
        );
    }

    fn site(&mut self, restore: usize) -> usize {
        let start = self.asm.here();
        self.call_runtime(runtime::run_site as *const ());
        emit!(self; test al, al; jz >left);
        self.load_state();
        self.load_vectors(FIRST_COPY as u8..16);
        emit!(self; ret; left:; mov rax, LEFT_AT_SITE as i32);
        self.asm.jump(restore);
        start
    }

    fn pass_events(&mut self, restore: usize) -> usize {
        let start = self.asm.here();
        self.save_state();
        emit!(self
            ; mov rbx, rsp
            ; and rsp, -16
            ; mov rdi, [r14 + in_workspace!(runtime)]
            ; mov esi, ecx
            ; mov r12d, ecx
            ; mov rax, QWORD runtime::pass_events as *const () as i64
            ; call rax
            ; mov rsp, rbx
            ; test al, al
            ; jz >left
        );
        self.load_state();
        emit!(self; ret; left:; mov eax, r12d);
        self.asm.jump(restore);
        start
    }

    fn load_vectors(&mut self, registers: impl IntoIterator<Item = u8>) {
        for n in registers {
            emit!(self; vmovdqa Rx(n), [r14 + in_workspace!(vectors) + 16 * i32::from(n)]);
        }
    }

    fn correct_products(&mut self) -> usize {
        let start = self.asm.here();
        for n in [3_u8, 5, 6, 7] {
            emit!(self; vmovdqa [r14 + in_workspace!(vectors) + 16 * i32::from(n)], Rx(n));
        }
        emit!(self; mov rax, QWORD tree::correct_products as *const () as i64; call rax);
        self.load_vectors([3, 5, 6, 7]);
        emit!(self; ret);
        start
    }

    fn assist(&mut self, uses_floats: bool) -> usize {
        let start = self.asm.here();
        for n in 0..16_u8 {
            emit!(self; vmovdqa [r14 + in_workspace!(vectors) + 16 * i32::from(n)], Rx(n));
        }
        if uses_floats {
            emit!(self; call QWORD [r14 + in_workspace!(to_host_mode)]);
        }
        emit!(self
            ; push rbx; push rsi; push rdi; push r8; push r9; push r10; push r11
            ; mov rbx, rsp
            ; and rsp, -16
            ; lea rdi, [r14 + layout::WORKSPACE as i32]
            ; mov esi, edx
            ; mov rax, QWORD runtime::assist as *const () as i64
            ; call rax
            ; mov rsp, rbx
            ; pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rbx
        );
        if uses_floats {
            emit!(self; call QWORD [r14 + in_workspace!(to_guest_mode)]);
        }
        self.load_vectors(0..16);
        emit!(self; test al, al; ret);
        start
    }

    /// As [`Caches::access`], for `count` sets at an offset in the core. A line that makes room
    /// leaves each table of `hits`.
    fn look_up(&mut self, sets: i32, count: usize, misses: i32, hits: &[i32]) -> usize {
        let start = self.asm.here();
        let (valid, dirty) = (Caches::VALID as i8, Caches::DIRTY as i8);
        emit!(self
            ; push rax
            ; push rcx
            ; shl ecx, 4
            ; lea rcx, [rbp + rcx + sets]
            ; mov eax, [rcx]
            ; xor eax, edx
            ; test eax, !i32::from(dirty)
            ; jz >hit
            ; add rcx, 4
            ; mov eax, [rcx]
            ; xor eax, edx
            ; test eax, !i32::from(dirty)
            ; jnz >miss
            ; hit:
            ; or [rcx], edx
            ; pop rcx
            ; pop rax
            ; ret
            ; miss:
            ; mov DWORD [r14 + in_workspace!(idle_rounds)], -1
            ; mov eax, [rcx + 4]
            ; xor DWORD [rcx + 4], 1
            ; test BYTE [rcx - 4], valid
            ; jz >first
            ; test BYTE [rcx], valid
            ; jz >fill
            ; and eax, 1
            ; lea rcx, [rcx + rax * 4]
            ; first:
            ; sub rcx, 4
            ; fill:
            ; inc QWORD [rbp + misses]
            ; mov eax, [rcx]
            ; mov [rcx], edx
            ; mov ecx, Counter::stall(cycles::LINE_FILL)
            ; mov edx, Counter::stall(cycles::LINE_FILL + cycles::WRITE_BACK)
            ; test al, dirty
            ; cmovnz ecx, edx
            ; add r15, rcx
            ; pop rcx
            ; shr eax, 6
            ; and eax, (Hits::LINES - count) as i32
            ; or eax, ecx
        );
        for &table in hits {
            emit!(self; mov DWORD [rbp + rax * 4 + table], Hits::NONE as i32);
        }
        emit!(self; pop rax; ret);
        start
    }

    fn translate(&mut self, window: u32, shift: u32, store: bool, timing: Timing) -> usize {
        let start = self.asm.here();
        let wanted = Page(0).with_direct(true).with_writable(store);
        let examined = wanted.with_cached(timing == Timing::Full);
        let region = Page(0).with_uncached(true).with_accelerated(true).0;
        emit!(self
            ; add eax, window as i32
            ; test eax, (1 << shift) - 1
            ; jnz >refuse
            ; mov ecx, eax
            ; shr ecx, 12
            ; mov edx, [r14 + rcx * 4 + layout::PAGES as i32]
            ; mov ecx, edx
            ; and ecx, examined.0 as i32
            ; cmp ecx, wanted.0 as i32
            ; jne >refuse
            ; xor eax, edx
            ; and eax, 0xfff
            ; xor eax, edx
        );
        if store {
            emit!(self; mov ecx, eax; shr ecx, shift.max(2) as i8);
            self.asm.test_code_marks(shift, 0);
            emit!(self; jne >refuse);
        }
        emit!(self
            ; and edx, region as i32
            ; shr edx, region.trailing_zeros() as i8
            ; add r15, [r14 + rdx * 8 + in_workspace!(region_stalls) + 32 * i32::from(store)]
            ; sub rax, window as i32
            ; clc
            ; ret
            ; refuse:
            ; stc
            ; ret
        );
        start
    }
}

/// Sequences that both thunks and blocks use.
impl Assembler {
    /// Puts the offset of `rax`'s entry in `rcx`, and sets the zero flag if it holds that key.
    pub fn find_jump(&mut self) {
        emit!(Borrowed { asm: self }
            ; imul rcx, rax, Key::HASH
            ; shr rcx, 28
            ; and ecx, (JUMPS as i32 - 1) << 4
            ; cmp rax, [r14 + rcx + in_workspace!(jumps)]
        );
    }

    /// Sets the zero flag if a store hits no compiled code. `rcx` is its offset from `origin`, in
    /// units of its size or of a word, whichever is larger.
    pub fn test_code_marks(&mut self, shift: u32, origin: u32) {
        let marks = layout::CODE_MARKS as i32 + origin as i32 / 4;
        let this = Borrowed { asm: self };
        match shift {
            3 => emit!(this; cmp WORD [r14 + rcx * 2 + marks], BYTE 0),
            4 => emit!(this; cmp DWORD [r14 + rcx * 4 + marks], BYTE 0),
            _ => emit!(this; cmp BYTE [r14 + rcx + marks], 0),
        }
    }
}

struct Borrowed<'a> {
    asm: &'a mut Assembler,
}
