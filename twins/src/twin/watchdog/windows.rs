//! On Windows a thread is suspended, and goes on in a routine that leaves the twin.
//!
//! One that waits in the kernel gets there when its wait ends.

use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, CONTEXT_CONTROL_AMD64, GetThreadContext, SetThreadContext,
};
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleA;
use windows_sys::Win32::System::Memory::{MEMORY_BASIC_INFORMATION, VirtualQuery};
use windows_sys::Win32::System::Threading::{GetCurrentThread, ResumeThread, SuspendThread};

use super::{Pulse, leave};
use crate::stop::Stop;

/// Where the libraries with the heap's and the C runtime's locks start; 0 for one that is not loaded.
static SYSTEM_LIBRARIES: LazyLock<[usize; 5]> = LazyLock::new(|| {
    [c"ntdll.dll", c"kernelbase.dll", c"kernel32.dll", c"ucrtbase.dll", c"msvcrt.dll"]
        // SAFETY: the name ends with a zero.
        .map(|name| unsafe { GetModuleHandleA(name.as_ptr().cast()) }.addr())
});

/// Windows wants it aligned, which its declaration does not say.
#[derive(Default)]
#[repr(C, align(16))]
pub struct Context(pub CONTEXT);

pub(super) struct Thread(OwnedHandle);

impl Thread {
    pub fn current() -> io::Result<Self> {
        // SAFETY: this handle is always open. It means "the caller", and a copy of it this thread.
        unsafe { BorrowedHandle::borrow_raw(GetCurrentThread()) }.try_clone_to_owned().map(Self)
    }

    /// # Safety
    /// `pulse` must be the thread's, and `beats` odd.
    pub unsafe fn interrupt(&self, pulse: &Pulse, beats: u64) {
        let (thread, mut aligned) = (self.0.as_raw_handle(), Context::default());
        let context = &mut aligned.0;
        context.ContextFlags = CONTEXT_CONTROL_AMD64;
        // SAFETY: the thread may hold any lock, and nothing here takes one. It has stopped once its
        // context can be read. With the same beats, it is still in the twin's own code.
        unsafe {
            if SuspendThread(thread) == u32::MAX {
                return;
            }
            if GetThreadContext(thread, context) != 0
                && pulse.beats.load(Relaxed) == beats
                && pulse.gives_up(is_in_system(context.Rip))
            {
                context.Rip = exit_for::<false>();
                SetThreadContext(thread, context);
            }
            ResumeThread(thread);
        }
    }
}

/// Looking for the libraries takes a lock, so it cannot wait until a thread is interrupted.
pub(super) fn prepare() {
    LazyLock::force(&SYSTEM_LIBRARIES);
}

pub fn is_in_system(code: u64) -> bool {
    let mut found = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: it takes any address, and writes no more than it is told.
    unsafe { VirtualQuery(code as *const _, &raw mut found, size_of_val(&found)) };
    !found.AllocationBase.is_null() && SYSTEM_LIBRARIES.contains(&found.AllocationBase.addr())
}

/// The address of a routine that leaves the running twin, which has overflowed its stack or else is
/// stuck. It can be jumped or returned to from any instruction.
pub fn exit_for<const OVERFLOW: bool>() -> u64 {
    #[unsafe(naked)]
    unsafe extern "C" fn exit<const OVERFLOW: bool>() {
        // A call needs an aligned stack, with room for four arguments.
        std::arch::naked_asm!("and rsp, -16", "sub rsp, 32", "call {}", "ud2", sym stop::<OVERFLOW>);
    }

    extern "C" fn stop<const OVERFLOW: bool>() {
        // SAFETY: only an interrupted thread is sent here.
        unsafe { leave(if OVERFLOW { Stop::Overflow } else { Stop::Stuck }) };
    }

    (exit::<OVERFLOW> as *const ()).expose_provenance() as u64
}
