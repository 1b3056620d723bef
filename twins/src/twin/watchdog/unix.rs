//! On Unix a thread is interrupted by a signal, whose handler leaves the twin.

use std::ffi::{c_int, c_void};
use std::io;

use super::{Pulse, WAY_OUT, leave};
use crate::stop::Stop;

/// A process ignores this signal unless it has a use for it.
const SIGNAL: c_int = libc::SIGURG;

pub(super) struct Thread(usize);

impl Thread {
    #[expect(clippy::unnecessary_wraps, reason = "as on Windows")]
    pub fn current() -> io::Result<Self> {
        // SAFETY: it has no conditions.
        Ok(Self(unsafe { libc::pthread_self() } as usize))
    }

    /// # Safety
    /// The thread must not have ended.
    pub unsafe fn interrupt(&self, _: &Pulse, _beats: u64) {
        // SAFETY: as the caller promises.
        unsafe { libc::pthread_kill(self.0 as libc::pthread_t, SIGNAL) };
    }
}

pub(super) fn prepare() {
    // SAFETY: all zeroes is an empty `sigaction`, and the handler has the type that `SA_SIGINFO`
    // asks for. `SA_NODEFER` keeps the signal open after a handler that does not return.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = leave_twin as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(SIGNAL, &raw const action, std::ptr::null_mut());
    }
}

extern "C" fn leave_twin(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let Some((_, pulse)) = WAY_OUT.get() else { return };
    // SAFETY: the pulse lasts while `WAY_OUT` is set, and this is a handler.
    unsafe {
        if (*pulse).gives_up(is_in_libc(context)) {
            leave(Stop::Stuck);
        }
    }
}

/// # Safety
/// `context` must be a signal handler's.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub unsafe fn is_in_libc(context: *mut c_void) -> bool {
    // SAFETY: all zeroes is an empty `Dl_info`, and `dladdr` takes any address.
    let library_of = |address: *const c_void| unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &raw mut info);
        info.dli_fbase
    };
    // SAFETY: as the caller promises.
    let registers = unsafe { (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    library_of(registers[libc::REG_RIP as usize] as _) == library_of(libc::malloc as _)
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
pub unsafe fn is_in_libc(_: *mut c_void) -> bool {
    false
}
