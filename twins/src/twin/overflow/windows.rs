//! Windows raises an exception when a stack has grown down to its *guarantee*, and the handler runs
//! on what is left. A large frame touches its pages in order, so none can step over that point.

use std::sync::Once;
use std::{io, ptr};

use corosensei::stack::DefaultStack;
use windows_sys::Win32::Foundation::EXCEPTION_STACK_OVERFLOW;
use windows_sys::Win32::System::Diagnostics::Debug::{
    AddVectoredExceptionHandler, CONTEXT, EXCEPTION_CONTINUE_EXECUTION, EXCEPTION_CONTINUE_SEARCH,
    EXCEPTION_POINTERS, RtlLookupFunctionEntry, RtlVirtualUnwind, UNW_FLAG_NHANDLER,
};
use windows_sys::Win32::System::Threading::SetThreadStackGuarantee;

use super::super::watchdog;
use super::super::watchdog::system::{Context, exit_for, is_in_system};
use super::RESERVE_BYTES;

/// Sets half of the reserve of `stack` aside for the handler.
pub fn guard(stack: &mut DefaultStack) -> io::Result<()> {
    static INSTALL: Once = Once::new();
    // SAFETY: the handler has the right type. It goes first, since Rust's own reports a crash.
    INSTALL.call_once(|| _ = unsafe { AddVectoredExceptionHandler(1, Some(take_exception)) });
    // The guarantee belongs to the stack on which it is asked for.
    corosensei::on_stack(stack, || {
        let mut bytes = RESERVE_BYTES as u32 / 2;
        // SAFETY: it reads and writes that number.
        let is_set = unsafe { SetThreadStackGuarantee(&raw mut bytes) } != 0;
        if is_set { Ok(()) } else { Err(io::Error::last_os_error()) }
    })
}

/// A library of the system may hold a lock when the stack ends, as the heap does. It then finishes
/// on the guarantee, and the twin is left as it returns.
unsafe extern "system" fn take_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: these are a handler's, and the return address is on the twin's own stack.
    unsafe {
        let is_overflow = (*(*exception).ExceptionRecord).ExceptionCode == EXCEPTION_STACK_OVERFLOW;
        if !is_overflow || watchdog::running_stack_limit().is_none() {
            return EXCEPTION_CONTINUE_SEARCH;
        }
        let context = &mut *(*exception).ContextRecord;
        if is_in_system(context.Rip) {
            *return_from_system(context) = exit_for::<true>();
        } else {
            context.Rip = exit_for::<true>();
        }
    }
    EXCEPTION_CONTINUE_EXECUTION
}

/// Where the stack holds the address at which the system's libraries return to other code.
///
/// # Safety
/// `context` must be this thread's, interrupted in one of them.
unsafe fn return_from_system(context: &CONTEXT) -> *mut u64 {
    let mut aligned = Context(*context);
    let frame = &mut aligned.0;
    while is_in_system(frame.Rip) {
        let (mut library, mut data, mut base) = (0, ptr::null_mut(), 0);
        // SAFETY: the frame is a live one, and the system's code has unwind tables.
        unsafe {
            let function = RtlLookupFunctionEntry(frame.Rip, &raw mut library, ptr::null_mut());
            if function.is_null() {
                // A function with no table has nothing on the stack but its return address.
                frame.Rip = *(frame.Rsp as *const u64);
                frame.Rsp += 8;
            } else {
                RtlVirtualUnwind(
                    UNW_FLAG_NHANDLER,
                    library,
                    frame.Rip,
                    function,
                    frame,
                    &raw mut data,
                    &raw mut base,
                    ptr::null_mut(),
                );
            }
        }
    }
    (frame.Rsp - 8) as *mut u64
}
