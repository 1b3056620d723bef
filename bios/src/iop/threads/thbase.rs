//! `thbase`: creating, starting, stopping and waking threads.

use super::{State, Thread, add, clock, status};

use crate::iop::builtin::{Library, exports};
use crate::iop::error::{self, Code};
use crate::iop::sys::{A0, Flow, GP, OK, Outcome, Sys, done};
use crate::iop::sysmem::PAGE;

const TH_UMODE: u32 = 8;
const TH_NO_FILLSTACK: u32 = 0x10_0000;
const TH_CLEAR_STACK: u32 = 0x20_0000;
const TH_ASM: u32 = 0x100_0000;
pub const TH_C: u32 = 0x200_0000;

const PRIORITIES: std::ops::RangeInclusive<u32> = 1..=126;
const SMALLEST_STACK: u32 = 0x130;

/// What the console's kernel answers to the calls that it has a name for but does not do.
const REFUSED: Outcome = Err(error::ERROR);

pub const LIBRARY: Library = Library {
    name: "thbase",
    version: 0x102,
    exports: exports![
        4 "CreateThread" => create,
        5 "DeleteThread" => delete,
        6 "StartThread" => start,
        7 "StartThreadArgs" => start_with_block,
        8 "ExitThread" => |sys| exit(sys, false),
        9 "ExitDeleteThread" => |sys| exit(sys, true),
        10 "TerminateThread" => terminate::<false>,
        11 "iTerminateThread" => terminate::<true>,
        12 "DisableDispatchThread" => |_| REFUSED,
        13 "EnableDispatchThread" => |_| REFUSED,
        14 "ChangeThreadPriority" => change_priority::<false>,
        15 "iChangeThreadPriority" => change_priority::<true>,
        16 "RotateThreadReadyQueue" => rotate::<false>,
        17 "iRotateThreadReadyQueue" => rotate::<true>,
        18 "ReleaseWaitThread" => release_wait::<false>,
        19 "iReleaseWaitThread" => release_wait::<true>,
        20 "GetThreadId" => |sys| done(sys.thread_id()?),
        21 "CheckThreadStack" => status::stack_left,
        22 "ReferThreadStatus" => status::refer,
        23 "iReferThreadStatus" => status::refer,
        24 "SleepThread" => |sys| sys.sleep(),
        25 "WakeupThread" => wake_up::<false>,
        26 "iWakeupThread" => wake_up::<true>,
        27 "CancelWakeupThread" => cancel_wakeups::<false>,
        28 "iCancelWakeupThread" => cancel_wakeups::<true>,
        29 "SuspendThread" => |_| REFUSED,
        30 "iSuspendThread" => |_| REFUSED,
        31 "ResumeThread" => |_| REFUSED,
        32 "iResumeThread" => |_| REFUSED,
        33 "DelayThread" => clock::delay_thread,
        34 "GetSystemTime" => clock::system_time,
        35 "SetAlarm" => clock::set_alarm::<false>,
        36 "iSetAlarm" => clock::set_alarm::<true>,
        37 "CancelAlarm" => clock::cancel_alarm::<false>,
        38 "iCancelAlarm" => clock::cancel_alarm::<true>,
        39 "USec2SysClock" => clock::from_microseconds,
        40 "SysClock2USec" => clock::to_microseconds,
        41 "GetSystemStatusFlag" => |sys| done(sys.k.threads.system_flag),
        42 "GetThreadCurrentPriority" => |sys| done(sys.thread()?.priority),
        43 "GetSystemTimeLow" => |sys| done(sys.system_time() as u32),
        44 "ReferSystemStatus" => status::refer_system,
        45 "ReferThreadRunStatus" => status::refer_run,
        46 "GetThreadStackFreeSize" => status::stack_untouched,
        47 "GetThreadmanIdList" => status::list,
    ],
};

/// The thread that the first argument names. 0 is the caller.
pub fn this_or_named<'a>(sys: &'a mut Sys) -> Result<(u32, &'a mut Thread), Code> {
    let id = match sys.arg(0) {
        0 => sys.thread_id().or(Err(error::ILLEGAL_THID))?,
        id => id,
    };
    Ok((id, sys.k.threads.all.get_mut(&id).ok_or(error::UNKNOWN_THID)?))
}

/// The thread that the first argument names, which must not be the caller.
fn other<'a>(sys: &'a mut Sys, interrupt: bool) -> Result<(u32, &'a mut Thread), Code> {
    sys.require_context(interrupt)?;
    if sys.arg(0) == 0 || sys.thread_id() == Ok(sys.arg(0)) {
        return Err(error::ILLEGAL_THID);
    }
    this_or_named(sys)
}

fn dormant(sys: &mut Sys) -> Result<u32, Code> {
    sys.require_context(false)?;
    if sys.arg(0) == 0 {
        return Err(error::ILLEGAL_THID);
    }
    let (id, thread) = this_or_named(sys)?;
    if thread.state == State::Dormant { Ok(id) } else { Err(error::NOT_DORMANT) }
}

fn create(sys: &mut Sys) -> Outcome {
    sys.require_context(false)?;
    let [attr, option, entry, stack_size, priority] = sys.words(sys.arg(0));
    // The ROM's kernel is older than the two stack attributes.
    let newer = if sys.k.release.is_some() { TH_NO_FILLSTACK | TH_CLEAR_STACK } else { 0 };
    if attr & !(TH_ASM | TH_C | TH_UMODE | newer) != 0 {
        return Err(error::ILLEGAL_ATTR);
    }
    if !PRIORITIES.contains(&priority) {
        return Err(error::ILLEGAL_PRIORITY);
    }
    if !entry.is_multiple_of(4) {
        return Err(error::ILLEGAL_ENTRY);
    }
    if stack_size < SMALLEST_STACK {
        return Err(error::ILLEGAL_STACK_SIZE);
    }
    let stack = sys.k.memory.allocate_stack(stack_size).ok_or(error::NO_MEMORY)?;
    let stack_size = stack_size.next_multiple_of(PAGE);
    if attr & TH_NO_FILLSTACK == 0 {
        sys.bytes_mut(stack, stack_size).fill(0xff);
        sys.charge(u64::from(stack_size) / 2);
    }
    let thread = Thread {
        attr,
        option,
        entry,
        stack,
        stack_size,
        gp: sys.reg(GP),
        initial_priority: priority,
        ..Thread::default()
    };
    let threads = &mut sys.k.threads;
    let id = add(&mut threads.ids, &mut threads.all, thread);
    done(id.inspect_err(|_| sys.k.memory.release(stack))?)
}

fn remove(sys: &mut Sys, id: u32) {
    if let Some(thread) = sys.k.threads.all.remove(&id) {
        if thread.attr & TH_CLEAR_STACK != 0 {
            sys.bytes_mut(thread.stack, thread.stack_size).fill(0);
        }
        sys.k.memory.release(thread.stack);
    }
}

impl Sys<'_> {
    /// Terminates and deletes a thread other than the running one.
    pub fn destroy_thread(&mut self, id: u32) {
        self.k.threads.enqueue(id, State::Dormant);
        remove(self, id);
    }
}

fn delete(sys: &mut Sys) -> Outcome {
    let id = dormant(sys)?;
    remove(sys, id);
    OK
}

fn start(sys: &mut Sys) -> Outcome {
    let (id, argument) = (dormant(sys)?, sys.arg(1));
    sys.launch(id, 0).ok_or(error::UNKNOWN_THID)?.context.gpr[A0] = argument;
    OK
}

/// The thread gets the size of a block and the address of its copy, at the top of its stack.
fn start_with_block(sys: &mut Sys) -> Outcome {
    let id = dormant(sys)?;
    let [_, size, block] = sys.args();
    let length = if block == 0 { 0 } else { (size as i32).max(0) as u32 };
    let bytes = sys.bytes(block, length).to_vec();
    let reserved = bytes.len().next_multiple_of(4) as u32;
    let thread = sys.launch(id, reserved).ok_or(error::UNKNOWN_THID)?;
    let copy = (thread.stack + thread.stack_size).wrapping_sub(reserved);
    thread.context.gpr[A0..A0 + 2].copy_from_slice(&[size, copy]);
    sys.put_bytes(copy, &bytes);
    OK
}

pub fn exit(sys: &mut Sys, delete: bool) -> Outcome {
    let id = sys.thread_id()?;
    sys.k.threads.enqueue(id, State::Dormant);
    if delete {
        remove(sys, id);
    }
    Ok(Flow::Left)
}

fn terminate<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    let (id, thread) = other(sys, INTERRUPT)?;
    if thread.state == State::Dormant {
        return Err(error::DORMANT);
    }
    sys.k.threads.enqueue(id, State::Dormant);
    OK
}

/// Priority 0 means that of the running thread.
fn priority_argument(sys: &Sys, index: usize) -> Result<u32, Code> {
    match sys.arg(index) {
        0 => Ok(sys.k.threads.current_thread().map_or(*PRIORITIES.end(), |thread| thread.priority)),
        priority if PRIORITIES.contains(&priority) => Ok(priority),
        _ => Err(error::ILLEGAL_PRIORITY),
    }
}

fn change_priority<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    sys.require_context(INTERRUPT)?;
    let priority = priority_argument(sys, 1);
    let (id, thread) = this_or_named(sys)?;
    if thread.state == State::Dormant {
        return Err(error::DORMANT);
    }
    thread.priority = priority?;
    if thread.state == State::Ready {
        sys.k.threads.enqueue(id, State::Ready);
    }
    OK
}

fn rotate<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    sys.require_context(INTERRUPT)?;
    let priority = Some(priority_argument(sys, 0)?).filter(|_| sys.arg(0) != 0);
    if let Some(id) = sys.k.threads.first_ready(priority) {
        sys.k.threads.enqueue(id, State::Ready);
    }
    OK
}

fn release_wait<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    let (id, thread) = other(sys, INTERRUPT)?;
    if !matches!(thread.state, State::Waiting(_)) {
        return Err(error::NOT_WAIT);
    }
    sys.k.threads.wake(id, error::RELEASE_WAIT.word());
    OK
}

fn wake_up<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    let (id, _) = other(sys, INTERRUPT)?;
    sys.k.threads.wake_up(id)?;
    OK
}

fn cancel_wakeups<const INTERRUPT: bool>(sys: &mut Sys) -> Outcome {
    sys.require_context(INTERRUPT)?;
    done(std::mem::take(&mut this_or_named(sys)?.1.wakeups))
}
