//! Where things are in the IOP's RAM.
//!
//! The kernel's own state is on the host. What guests look at (module headers, export tables, the
//! device list, RPC buffers) and the stacks of kernel threads lie below every guest allocation, so
//! a module that overruns a buffer cannot reach them.

pub const RAM_SIZE: u32 = 2 << 20;

/// A call through a null pointer runs into this. Word 0 stays 0, for guests that read through one.
pub const NULL_CALL: u32 = 0x7c;
/// Where the CPU takes exceptions.
pub const EXCEPTION_VECTOR: u32 = 0x80;
/// The address that kernel steps are returned to.
pub const RESUME: u32 = 0x100;
/// The address that a thread's entry function returns to.
pub const THREAD_EXIT: u32 = 0x110;
/// Where a chain of guest exception handlers ends.
pub const UNHANDLED_EXCEPTION: u32 = 0x120;
/// Stands for the kernel's own handlers in [`INTERRUPT_TABLE`].
pub const KERNEL_HANDLER: u32 = 0x130;
/// Each holds a host call with its own address as the code.
pub const TRAMPOLINES: [u32; 6] =
    [NULL_CALL, EXCEPTION_VECTOR, RESUME, THREAD_EXIT, UNHANDLED_EXCEPTION, KERNEL_HANDLER];

/// The heads of the library and module lists, which `GetLoadcoreInternalData` gives.
pub const LOADCORE_DATA: u32 = 0x200;
/// Room for 16 words of boot modes and a terminator.
pub const BOOT_MODES: u32 = 0x280;
/// Pointers to the first boot mode and past the last.
pub const BOOT_MODE_POINTERS: u32 = 0x3f0;
/// Where the console's vector saves `at`, EPC, Status and Cause for guest exception handlers.
pub const EXCEPTION_SAVE: u32 = 0x400;
/// A function and an argument for each interrupt line.
pub const INTERRUPT_TABLE: u32 = 0x480;

/// The first module's header. Programs walk the module list from here.
pub const KERNEL_START: u32 = 0x800;
/// The first guest allocation. It leaves 1,808 KiB free, and Sony's kernels leave 1,713 to 1,790
/// (rickgaiser/neutrino's measurements), so whatever fits on a console fits here.
pub const KERNEL_END: u32 = 0x3_8000;
/// The console has the stacks of its resident threads from here up. Here it is left empty.
pub const USER_END: u32 = RAM_SIZE - 0x4000;
