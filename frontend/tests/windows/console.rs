//! Ctrl-C, Ctrl-Break and closing the console.

use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr;

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_CLOSE_EVENT};
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Threading::{
    CreateRemoteThread, INFINITE, LPTHREAD_START_ROUTINE, OpenProcess, PROCESS_ALL_ACCESS,
    TerminateProcess, WaitForSingleObject,
};

use crate::rig::{Rig, Running};

/// Does what a console does: runs the process's handlers on a new thread, and after a closing event
/// ends the process once they return. No documented call sends that event.
pub fn send(run: &Running, event: u32) {
    // SAFETY: the routine has a thread's type, and lies at the same address in every process.
    unsafe {
        let own = |handle| OwnedHandle::try_from(HandleOrNull::from_raw_handle(handle)).unwrap();
        let library = GetModuleHandleA(c"kernelbase.dll".as_ptr().cast());
        let routine = GetProcAddress(library, c"CtrlRoutine".as_ptr().cast()).unwrap();
        let routine = std::mem::transmute::<*const (), LPTHREAD_START_ROUTINE>(routine as _);
        let owned = own(OpenProcess(PROCESS_ALL_ACCESS, 0, run.id()));
        let (process, argument) = (owned.as_raw_handle(), event as usize as *const _);
        let thread =
            own(CreateRemoteThread(process, ptr::null(), 0, routine, argument, 0, ptr::null_mut()));
        WaitForSingleObject(thread.as_raw_handle(), INFINITE);
        if event == CTRL_CLOSE_EVENT {
            TerminateProcess(process, 99);
        }
    }
}

#[test]
fn each_of_the_consoles_events_ends_the_run_with_its_files_written() {
    for event in [CTRL_C_EVENT, CTRL_BREAK_EVENT, CTRL_CLOSE_EVENT] {
        let rig = Rig::new();
        let mut run = rig.start("demo --headless --report r.json --save-state end.state");
        run.hear("Twinstep demo");
        send(&run, event);
        let ran = run.finish();
        // A process that ends stops its handlers first, so the console may still set its status.
        assert!(ran.status == Some(0) || event == CTRL_CLOSE_EVENT, "{}", ran.err);
        assert!(rig.json("r.json")["ee_recompiled"].as_u64().unwrap() > 0, "event {event}");
        rig.report("demo --load-state end.state --frames 1");
    }
}
