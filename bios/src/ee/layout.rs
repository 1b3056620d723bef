//! What the kernel keeps in guest memory: vectors, trampolines and the tables that programs patch.
//!
//! Programs copy their own patches to 0x8007_4000..0x8007_7000 and 0x8_2000, and loaders live from
//! 0x8_4000 up, so all of that stays free.

use twinstep_ee::host_call;

use super::guest::Guest;
use super::memory::RAM_BYTES;

/// The system-call table. `SetSyscall` does not check its index, and libraries rely on that.
pub const CALL_TABLE: u32 = 0x8001_4d00;
pub const CALLS: u32 = 0x100;
/// Only the model with a video recorder has these.
const DVR_CALLS: std::ops::RangeInclusive<u32> = 0x85..=0x87;

/// One kernel-mode routine for each INTC line; timer 3's is "system call" 0x12c. Zero is ours.
pub const INTC_TABLE: u32 = CALL_TABLE + 0x120 * 4;

/// Routines by exception code and by interrupt line, from `SetVCommonHandler` and its kin. The refill
/// vector and the common one share a table. Zero stands for our own routine.
pub const EXCEPTION_TABLE: u32 = 0x8001_5400;
pub const INTERRUPT_TABLE: u32 = 0x8001_5500;

/// Holds the routine that a thread's function returns to, from `SetupThread`. Zero ends the thread.
pub const THREAD_ROOT: u32 = INTERRUPT_TABLE + 0x40;

/// What `LoadExecPS2` clears starts here, unless a program has patched the kernel.
const USER_RAM_START: u32 = 0x8_2000;

/// Where the console's kernel looks a system call up in its table.
const CALL_TABLE_LOAD: u32 = 0x8000_02f0;

/// A callable routine for each of our own system calls.
const CALL_STUBS: u32 = 0x8000_1000;
const STUB_BYTES: u32 = 64;

/// What the two tables hold at first. A program's routine may end by jumping to the one it replaced.
pub const OWN_EXCEPTION_ROUTINE: u32 = 0x8000_0310;
pub const OWN_INTERRUPT_ROUTINE: u32 = 0x8000_0320;

pub const KERNEL_STACK: std::ops::Range<u32> = 0x8001_6000..0x8002_0000;
pub const SIF_RING: u32 = 0x8002_1000;

/// Handlers run in user mode, on the console's stack for them.
pub const HANDLER_STACK: u32 = 0x8_1fc0;

const IDLE_LOOP: u32 = 0x8_1fc0;
/// The idle loop's branch, so that a pending interrupt is taken before any time is skipped.
pub const IDLE_ENTRY: u32 = IDLE_LOOP + 4;
pub const HANDLER_RETURN: u32 = 0x8_1fd0;
pub const THREAD_RETURN: u32 = 0x8_1fe0;
pub const CALL_RETURN: u32 = 0x8000_0300;

const JR_RA: u32 = 0x03e0_0008;
const BRANCH_BACK_ONE: u32 = 0x1000_fffe;
const NOP: u32 = 0;

/// The ways into the kernel.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    Exception,
    /// The performance-counter and debug vectors.
    Level2,
    Interrupt,
    Idle,
    HandlerReturn,
    ThreadReturn,
    CallReturn,
    OwnException,
    OwnInterrupt,
    Call(u32),
}

const FIXED: [Entry; 9] = [
    Entry::Exception,
    Entry::Level2,
    Entry::Interrupt,
    Entry::Idle,
    Entry::HandlerReturn,
    Entry::ThreadReturn,
    Entry::CallReturn,
    Entry::OwnException,
    Entry::OwnInterrupt,
];

impl Entry {
    pub fn from_code(code: u32) -> Option<Self> {
        if code < CALLS {
            Some(Self::Call(code))
        } else {
            FIXED.get((code - CALLS) as usize).copied()
        }
    }

    fn instruction(self) -> u32 {
        host_call(match self {
            Self::Call(number) => number,
            Self::Exception => CALLS,
            Self::Level2 => CALLS + 1,
            Self::Interrupt => CALLS + 2,
            Self::Idle => CALLS + 3,
            Self::HandlerReturn => CALLS + 4,
            Self::ThreadReturn => CALLS + 5,
            Self::CallReturn => CALLS + 6,
            Self::OwnException => CALLS + 7,
            Self::OwnInterrupt => CALLS + 8,
        })
    }
}

/// The call of our own that `routine`, the table's entry for `number`, leads straight to. A program
/// can patch the routine as well as the table.
pub fn own_call(guest: &Guest, routine: u32, number: u32) -> Option<u32> {
    let words = guest.words(routine);
    let serves =
        |&number: &u32| routine == 0 || words == [Entry::Call(number).instruction(), JR_RA];
    std::iter::once(number).chain(0..CALLS).find(serves)
}

fn stub(number: u32) -> u32 {
    CALL_STUBS + number * STUB_BYTES
}

/// Libraries find the kernel's tables by reading addresses out of its instructions. So those
/// instructions stand at the offsets where ps2sdk reads them, though they never run.
fn install_signposts(guest: &mut Guest) {
    let (lui_k0, addu_k0_v1, lw_k0, jal) = (0x3c1a_0000, 0x0343_d021, 0x8f5a_0000, 0x0c00_0000);
    for (table, upper, lower) in [
        // `GetSyscallHandler`.
        (CALL_TABLE, CALL_TABLE_LOAD, CALL_TABLE_LOAD + 8),
        // `GetExceptionHandler` looks in `SetVTLBRefillHandler`.
        (EXCEPTION_TABLE, stub(0x0d) + 0x14, stub(0x0d) + 0x20),
        // `GetInterruptHandler` looks in `SetVInterruptHandler`.
        (INTERRUPT_TABLE, stub(0x0f) + 0x10, stub(0x0f) + 0x1c),
    ] {
        guest.set_words(upper, &[lui_k0 | table >> 16, addu_k0_v1]);
        guest.set_words(lower, &[lw_k0 | table & 0xffff]);
    }
    // `InitDebug` takes the first call in `ResetEE` for the kernel's `printf`.
    guest.set_words(stub(0x01) + 12, &[jal | stub(0x75) >> 2 & 0x3ff_ffff]);
}

/// Where `LoadExecPS2`'s routine loads the start of the RAM that it clears.
fn user_ram_load() -> u32 {
    stub(0x06) + 16
}

/// `sbv_patch_user_mem_clear` searches the kernel for these instructions, and puts another address
/// in them. They never run.
pub fn install_user_ram_start(guest: &mut Guest) {
    let (lui_a0, jal, ori_a0) = (0x3c04_0000, 0x0c00_0000, 0x3484_0000);
    let (upper, lower) = (USER_RAM_START >> 16, USER_RAM_START & 0xffff);
    guest.set_words(user_ram_load(), &[lui_a0 | upper, jal, ori_a0 | lower]);
}

pub fn user_ram_start(guest: &Guest) -> u32 {
    let [upper, _, lower] = guest.words(user_ram_load());
    ((upper << 16 | lower & 0xffff) & 0x1fff_ffff).clamp(USER_RAM_START, RAM_BYTES)
}

pub fn install(guest: &mut Guest) {
    guest.set_bytes(CALL_TABLE, &[0; (INTERRUPT_TABLE + 0x80 - CALL_TABLE) as usize]);
    for (address, entry) in [
        (0x8000_0000, Entry::Exception),
        (0x8000_0080, Entry::Level2),
        (0x8000_0100, Entry::Level2),
        (0x8000_0180, Entry::Exception),
        (0x8000_0200, Entry::Interrupt),
        (CALL_RETURN, Entry::CallReturn),
        (OWN_EXCEPTION_ROUTINE, Entry::OwnException),
        (OWN_INTERRUPT_ROUTINE, Entry::OwnInterrupt),
        (HANDLER_RETURN, Entry::HandlerReturn),
        (THREAD_RETURN, Entry::ThreadReturn),
    ] {
        guest.set_words(address, &[entry.instruction()]);
    }
    guest.set_words(IDLE_LOOP, &[Entry::Idle.instruction(), BRANCH_BACK_ONE, NOP]);
    guest.set_words(EXCEPTION_TABLE, &[OWN_EXCEPTION_ROUTINE; 16]);
    guest.set_words(INTERRUPT_TABLE, &[OWN_INTERRUPT_ROUTINE; 8]);
    // ps2sdk knows a DVR model by its having an entry for the last of those calls.
    for number in (0..CALLS).filter(|number| !DVR_CALLS.contains(number)) {
        guest.set_words(stub(number), &[Entry::Call(number).instruction(), JR_RA, NOP]);
        guest.set_words(CALL_TABLE + number * 4, &[stub(number)]);
    }
    install_signposts(guest);
}
