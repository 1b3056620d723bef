//! The calling convention between Rust and generated code: System V's, on every system.
//!
//! | What | Where |
//! |---|---|
//! | Arguments | `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9` |
//! | Result | `rax` |
//! | Kept across a call | `rbx`, `rbp`, `r12` to `r15`, and no vector register |
//! | Stack | A multiple of 16 before a call, with no room set aside for arguments |
//!
//! Windows's own convention also keeps `rsi`, `rdi` and `xmm6` to `xmm15`. The compiler saves those
//! around [`enter`], so both recompilers emit the same code everywhere.
//!
//! Generated code follows three more rules, for Windows's sake:
//!
//! - It has no unwind tables, so nothing may unwind through it. A [helper](helpers) that can panic
//!   catches that, which also ends Windows's search for a handler, and the recompiler resumes the
//!   panic after `enter`. A backtrace ends at generated code.
//! - It keeps nothing below `rsp`, which Windows may overwrite at any time.
//! - It lowers `rsp` by less than a page between two stores, since a stack there grows one guard
//!   page at a time.

/// `push rbx; push rbp; push r12; push r13; push r14; push r15`, which starts what [`enter`] calls.
pub const PUSH_KEPT: &[u8] = b"\x53\x55\x41\x54\x41\x55\x41\x56\x41\x57";

/// The matching pops, and `ret`.
pub const POP_KEPT_AND_RETURN: &[u8] = b"\x41\x5f\x41\x5e\x41\x5d\x41\x5c\x5d\x5b\xc3";

/// Calls generated code with four arguments.
///
/// # Safety
/// `routine` must be the address of code that follows this convention, and is sound with these arguments.
#[inline(always)]
pub unsafe fn enter(routine: usize, [a, b, c, d]: [usize; 4]) -> u64 {
    type Routine = unsafe extern "sysv64" fn(usize, usize, usize, usize) -> u64;
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute::<usize, Routine>(routine)(a, b, c, d) }
}

/// Defines functions that generated code calls. A panic that leaves one ends the process.
#[doc(hidden)]
#[macro_export]
macro_rules! helpers {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {$(
        $(#[$attribute])* $visibility extern "sysv64" fn $name $parameters $(-> $result)? $body
    )*};
}
pub use helpers;

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;
    use crate::memory::SealedCode;

    helpers! {
        fn digits(a: usize, b: usize, c: usize) -> usize {
            let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(())));
            assert!(caught.is_err());
            100 * a + 10 * b + c
        }
    }

    #[test]
    fn a_routine_may_use_every_register_and_its_helper_may_catch_a_panic() {
        // `push rax; call rcx; pop rcx`
        let call = b"\x50\xff\xd1\x59";
        // `xor` of each with itself: ebx, ebp, esi, edi and r12d to r15d.
        let integers =
            b"\x31\xdb\x31\xed\x31\xf6\x31\xff\x45\x31\xe4\x45\x31\xed\x45\x31\xf6\x45\x31\xff";
        // `xorps` likewise: xmm6, xmm7 and xmm8.
        let vectors = b"\x0f\x57\xf6\x0f\x57\xff\x45\x0f\x57\xc0";
        let code = [PUSH_KEPT, call, integers, vectors, POP_KEPT_AND_RETURN].concat();
        let mut block = SealedCode::new(code.len()).unwrap();
        let routine = block.write(0, &code).unwrap();
        let (mut sum, mut half) = (0, black_box(1024.0));
        for n in 0..black_box(4) {
            // SAFETY: the routine follows the convention, and only calls its fourth argument.
            sum += unsafe { enter(routine, [1, 2, n, (digits as *const ()).expose_provenance()]) };
            half /= 2.0_f64;
        }
        assert_eq!((sum, half as u32), (120 + 121 + 122 + 123, 64));
    }
}
