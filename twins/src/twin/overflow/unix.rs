//! On Unix the reserve cannot be written, and the signal's handler has a stack of its own.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use corosensei::stack::{DefaultStack, Stack};

use super::super::watchdog;
use super::RESERVE_BYTES;
use crate::stop::Stop;

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGTRAP];
const HANDLER_STACK_BYTES: usize = 64 << 10;

/// The handlers that ours has replaced.
static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();

/// Closes the reserve of `stack`, which this thread is going to run on.
pub fn guard(stack: &mut DefaultStack) -> io::Result<()> {
    let limit = stack.limit().get();
    EARLIER.get_or_init(|| SIGNALS.map(install));
    // SAFETY: all zeroes is an empty `stack_t`, the handler's stack is never freed, and the
    // reserve is part of a mapping that nothing uses yet.
    let status = unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &raw mut stack);
        // Only the threads that Rust has started have one already.
        if stack.ss_flags & libc::SS_DISABLE != 0 {
            stack.ss_sp = vec![0_u8; HANDLER_STACK_BYTES].leak().as_mut_ptr().cast();
            (stack.ss_size, stack.ss_flags) = (HANDLER_STACK_BYTES, 0);
            libc::sigaltstack(&raw const stack, ptr::null_mut());
        }
        libc::mprotect(limit as *mut c_void, RESERVE_BYTES, libc::PROT_NONE)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn install(signal: c_int) -> libc::sigaction {
    // SAFETY: all zeroes is an empty `sigaction`, and the handler has the type that `SA_SIGINFO`
    // asks for. `SA_NODEFER` keeps the signal open after a handler that does not return.
    unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
        action.sa_sigaction = take_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_ONSTACK;
        libc::sigaction(signal, &raw const action, &raw mut earlier);
        earlier
    }
}

/// The C library may hold a lock when it reaches the reserve, as `malloc` does. It is then given
/// half of the reserve, and stepped until it has returned.
extern "C" fn take_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: `info` and `context` are a handler's. The half that is opened is the twin's own.
    unsafe {
        let Some(limit) = watchdog::running_stack_limit() else {
            return pass_on(signal, info, context);
        };
        let is_stepping = stepping::is_on(context);
        let is_in_reserve = ((*info).si_addr().addr()).wrapping_sub(limit) < RESERVE_BYTES;
        if !is_stepping && !is_in_reserve {
            return pass_on(signal, info, context);
        }
        let is_out_of_room = is_stepping && signal != libc::SIGTRAP;
        if is_out_of_room || !watchdog::system::is_in_libc(context) {
            watchdog::leave(Stop::Overflow);
        } else if !is_stepping {
            let (half, writable) = (RESERVE_BYTES / 2, libc::PROT_READ | libc::PROT_WRITE);
            libc::mprotect((limit + half) as *mut c_void, half, writable);
            stepping::start(context);
        }
    }
}

/// # Safety
/// The arguments must be a signal handler's.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    let index = SIGNALS.iter().position(|&known| known == signal);
    let Some(earlier) = EARLIER.get().zip(index).map(|(all, index)| &all[index]) else {
        return;
    };
    // SAFETY: with `SA_SIGINFO`, a handler has this type.
    unsafe {
        let is_function = ![libc::SIG_DFL, libc::SIG_IGN].contains(&earlier.sa_sigaction);
        if is_function && earlier.sa_flags & libc::SA_SIGINFO != 0 {
            mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context);
        } else {
            libc::sigaction(signal, earlier, ptr::null_mut());
            libc::raise(signal);
        }
    }
}

/// A SIGTRAP after each instruction of the interrupted code. Each `context` must be a handler's.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod stepping {
    use std::ffi::c_void;

    const TRAP_FLAG: libc::greg_t = 0x100;

    unsafe fn flags<'a>(context: *mut c_void) -> &'a mut libc::greg_t {
        // SAFETY: as the caller promises.
        let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
        &mut registers[libc::REG_EFL as usize]
    }

    pub unsafe fn is_on(context: *mut c_void) -> bool {
        // SAFETY: as the caller promises.
        unsafe { *flags(context) & TRAP_FLAG != 0 }
    }

    pub unsafe fn start(context: *mut c_void) {
        // SAFETY: as the caller promises.
        unsafe { *flags(context) |= TRAP_FLAG }
    }
}

/// No code is known to be the C library's here.
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod stepping {
    pub unsafe fn is_on(_: *mut std::ffi::c_void) -> bool {
        false
    }

    pub unsafe fn start(_: *mut std::ffi::c_void) {}
}
