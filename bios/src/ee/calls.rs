//! The system calls, one line each. `bios-notes/ee-calls.md` gives the evidence for them.

use twinstep_ee::Status;

use super::guest::{A0, CONFIG, GP, Guest, RA, SP, V0, V1};
use super::interrupts::Controller::{Dmac, Intc};
use super::{EeKernel, Outcome, exceptions, layout, memory, print, programs};

pub(super) const EXIT_THREAD: u32 = 0x23;

/// What a call costs beyond its exception, and what a thread switch adds. Assumed, not measured.
const CALL_CYCLES: u64 = 120;
pub(super) const SWITCH_CYCLES: u64 = 300;

/// A call's result; `None` is the kernel's -1.
pub(super) type Answer = Option<u32>;

#[rustfmt::skip]
const NAMES: [&str; 0x88] = [
    "", "ResetEE", "SetGsCrt", "", "Exit", "ResumeIntrDispatch", "LoadExecPS2", "ExecPS2",
    "ResumeT3IntrDispatch", "RFU009", "AddSbusIntcHandler", "RemoveSbusIntcHandler",
    "Interrupt2Iop", "SetVTLBRefillHandler", "SetVCommonHandler", "SetVInterruptHandler",
    "AddIntcHandler", "RemoveIntcHandler", "AddDmacHandler", "RemoveDmacHandler", "EnableIntc",
    "DisableIntc", "EnableDmac", "DisableDmac", "SetAlarm", "ReleaseAlarm", "iEnableIntc",
    "iDisableIntc", "iEnableDmac", "iDisableDmac", "iSetAlarm", "iReleaseAlarm",
    "CreateThread", "DeleteThread", "StartThread", "ExitThread", "ExitDeleteThread",
    "TerminateThread", "iTerminateThread", "DisableDispatchThread", "EnableDispatchThread",
    "ChangeThreadPriority", "iChangeThreadPriority", "RotateThreadReadyQueue",
    "iRotateThreadReadyQueue", "ReleaseWaitThread", "iReleaseWaitThread", "GetThreadId",
    "ReferThreadStatus", "iReferThreadStatus", "SleepThread", "WakeupThread", "iWakeupThread",
    "CancelWakeupThread", "iCancelWakeupThread", "SuspendThread", "iSuspendThread", "ResumeThread",
    "iResumeThread", "JoinThread", "SetupThread", "SetupHeap", "EndOfHeap", "",
    "CreateSema", "DeleteSema", "SignalSema", "iSignalSema", "WaitSema", "PollSema", "iPollSema",
    "ReferSemaStatus", "iReferSemaStatus", "iDeleteSema", "SetOsdConfigParam", "GetOsdConfigParam",
    "GetGsHParam", "GetGsVParam", "SetGsHParam", "SetGsVParam",
    "CreateEventFlag", "DeleteEventFlag", "SetEventFlag", "iSetEventFlag", "xlaunch", "PutTLBEntry",
    "SetTLBEntry", "GetTLBEntry", "ProbeTLBEntry", "ExpandScratchPad", "Copy", "GetEntryAddress",
    "EnableIntcHandler", "DisableIntcHandler", "EnableDmacHandler", "DisableDmacHandler",
    "KSeg0", "EnableCache", "DisableCache", "GetCop0", "FlushCache", "", "CpuConfig", "iGetCop0",
    "iFlushCache", "RFU105", "iCpuConfig", "SifStopDma", "SetCPUTimerHandler", "SetCPUTimer",
    "SetOsdConfigParam2", "GetOsdConfigParam2",
    "GsGetIMR", "GsPutIMR", "SetPgifHandler", "SetVSyncFlag", "SetSyscall", "print", "SifDmaStat",
    "SifSetDma", "SifSetDChain", "SifSetReg", "SifGetReg", "ExecOSD", "Deci2Call", "PSMode",
    "MachineType", "GetMemorySize",
    "GetGsDxDyOffset", "", "InitTLB", "FindAddress", "", "SetMemoryMode", "GetMemoryMode", "ExecPSX",
];

/// The name of a call, by the magnitude of its number.
pub fn call_name(number: u32) -> Option<&'static str> {
    match number {
        0xfc..=0xff => {
            Some(["SetAlarm", "iSetAlarm", "ReleaseAlarm", "iReleaseAlarm"][number as usize & 3])
        }
        _ => NAMES.get(number as usize).copied().filter(|name| !name.is_empty()),
    }
}

/// Whether a program that makes this call gets what a console gives it.
pub fn provides(number: u32) -> bool {
    // All but PlayStation mode.
    call_name(number).is_some() && number != 0x7d
}

/// The calls that can end in another thread. Their `i` forms leave that to the next interrupt's end,
/// even when a thread makes them.
fn may_switch(number: u32) -> bool {
    matches!(number, 0x22..=0x25 | 0x29 | 0x2b | 0x2d | 0x32 | 0x33 | 0x39 | 0x41 | 0x42 | 0x44)
}

impl EeKernel {
    /// A `syscall` instruction. Negative numbers are the forms for use in a handler.
    pub(super) fn system_call(&mut self, guest: &mut Guest) -> Outcome {
        let number = (guest.register(V1) as i32).unsigned_abs();
        guest.leave_exception(4);
        if number >= layout::CALLS {
            return self.serve(guest, number);
        }
        let routine = guest.word(layout::CALL_TABLE + number * 4);
        if let Some(number) = layout::own_call(guest, routine, number) {
            return self.serve(guest, number);
        }
        call_guest(guest, routine);
        Outcome::Continue
    }

    pub(super) fn serve(&mut self, guest: &mut Guest, number: u32) -> Outcome {
        guest.core.cycle += CALL_CYCLES;
        let [a, b, c, d] = guest.arguments();
        match number {
            0x04 => return Outcome::Exit(a as i32),
            0x05 | 0x08 => self.handler_returned(guest),
            0x06 => return programs::load_exec(guest, a, b, c),
            0x07 => self.exec_in_memory(guest, [a, b, c, d]),
            0x70 | 0x71 => {
                let new = (number == 0x71).then(|| guest.core.regs.gpr[A0] as u64);
                guest.core.regs.gpr[V0] = self.system.gs_mask(guest, new).into();
            }
            0x7b => return Outcome::Exit(0),
            _ => {
                let switch_was_due = std::mem::take(&mut self.threads.reschedule);
                let answer = self.answer(guest, number);
                guest.set_register(V0, answer.unwrap_or(u32::MAX));
                if !may_switch(number) || self.interrupts.active() {
                    self.threads.reschedule |= switch_was_due;
                    self.run_deci2_callbacks(guest);
                } else if self.threads.reschedule {
                    self.reschedule(guest);
                } else {
                    // The console has pushed the registers before it finds that it need not switch.
                    guest.push_registers();
                    self.threads.reschedule = switch_was_due;
                }
            }
        }
        Outcome::Continue
    }

    /// The calls that return a word to their caller.
    fn answer(&mut self, guest: &mut Guest, number: u32) -> Answer {
        let [a, b, c, d, e] = guest.arguments();
        let gp = guest.register(GP);
        match number {
            0x01 => programs::reset_units(guest, a),
            0x02 => self.system.set_crt(guest, a, b, c),
            0x0a => self.interrupts.add_sbus_handler(guest, a, b),
            0x0b => self.interrupts.remove_sbus_handler(a),
            0x0c => super::sif::interrupt_iop(guest, a),
            0x0d => exceptions::set_routine(guest, layout::EXCEPTION_TABLE, 1..=3, a, b),
            0x0e => exceptions::set_routine(guest, layout::EXCEPTION_TABLE, 1..=13, a, b),
            0x0f => exceptions::set_routine(guest, layout::INTERRUPT_TABLE, 0..=7, a, b),
            0x10 => self.interrupts.add(Intc, a, b, c, d, gp),
            0x11 => self.interrupts.remove(Intc, a, b),
            0x12 => self.interrupts.add(Dmac, a, b, c, d, gp),
            0x13 => self.interrupts.remove(Dmac, a, b),
            0x14 | 0x1a => Intc.set_enabled(guest, a, true),
            0x15 | 0x1b => Intc.set_enabled(guest, a, false),
            0x16 | 0x1c => Dmac.set_enabled(guest, a, true),
            0x17 | 0x1d => Dmac.set_enabled(guest, a, false),
            0x18 | 0x1e | 0xfc | 0xfd => self.alarms.set(guest, a as u16, b, c, gp),
            0x19 | 0x1f | 0xfe | 0xff => self.alarms.release(guest, a),
            0x20 => self.threads.create(guest, a),
            0x21 => self.threads.delete(a),
            0x22 => self.threads.start(guest, a, b),
            EXIT_THREAD => self.threads.exit(guest, false),
            0x24 => self.threads.exit(guest, true),
            0x25 | 0x26 => self.terminate_thread(guest, a),
            0x29 | 0x2a => self.threads.change_priority(a, b),
            0x2b | 0x2c => self.threads.rotate(a),
            0x2d | 0x2e => self.release_wait(a),
            0x2f => Some(self.threads.current.into()),
            0x30 | 0x31 => self.threads.refer(guest, a, b),
            0x32 => self.threads.sleep(),
            0x33 | 0x34 => self.threads.wake(a),
            0x35 | 0x36 => self.threads.cancel_wakeups(a),
            0x37 | 0x38 => self.threads.suspend(a),
            0x39 | 0x3a => self.threads.resume(a),
            0x3c => self.setup_thread(guest, [a, b, c, d, e]),
            0x3d => self.threads.setup_heap(a, b),
            0x3e => self.threads.end_of_heap(),
            0x40 => self.semaphores.create(guest.words(a)),
            0x41 | 0x49 => self.semaphores.delete(a, &mut self.threads),
            0x42 | 0x43 => self.semaphores.signal(a, &mut self.threads),
            0x44 => self.semaphores.wait(a, &mut self.threads),
            0x45 | 0x46 => self.semaphores.poll(a),
            0x47 | 0x48 => self.semaphores.refer(guest, a, b),
            0x4a => self.system.set_settings(guest, a),
            0x4b => self.system.get_settings(guest, a),
            0x4c => {
                guest.set_each(&[a, b, c], self.system.horizontal);
                Some(0)
            }
            0x4d => Some(self.system.vertical),
            0x4e => self.system.set_horizontal([a, b, c]),
            0x4f => Some(std::mem::replace(&mut self.system.vertical, a)),
            0x55 => memory::put_tlb_entry(guest, [a, b, c, d]),
            0x56 => memory::set_tlb_entry(guest, a, [b, c, d, e]),
            0x57 => memory::get_tlb_entry(guest, a, [b, c, d, e]),
            0x58 => memory::probe_tlb_entry(guest, a, [b, c, d]),
            0x59 => memory::expand_scratchpad(guest, a),
            0x5a => memory::copy(guest, a, b, c),
            0x5c => self.interrupts.set_handler_enabled(Intc, a, true),
            0x5d => self.interrupts.set_handler_enabled(Intc, a, false),
            0x5e => self.interrupts.set_handler_enabled(Dmac, a, true),
            0x5f => self.interrupts.set_handler_enabled(Dmac, a, false),
            0x60 => memory::change_config(guest, 7, a),
            0x61 => memory::change_config(guest, memory::cache_bits(a), u32::MAX),
            0x62 => memory::change_config(guest, memory::cache_bits(a), 0),
            0x63 | 0x67 => Some(guest.cop0(a as usize & 31)),
            0x64 | 0x68 => memory::flush_cache(guest, a),
            0x66 | 0x6a if a < 6 => {
                let bit = [1 << 18, 1 << 17, 1 << 16][a as usize % 3];
                let was = guest.cop0(CONFIG) & bit != 0;
                memory::change_config(guest, bit, if a < 3 { bit } else { 0 });
                Some(was.into())
            }
            0x66 | 0x6a => None,
            0x6b => super::sif::stop_receiving(guest),
            0x6c => self.interrupts.set_cpu_timer_handler(a, gp),
            0x6d => super::interrupts::set_cpu_timer(guest, a),
            0x6e => self.system.set_settings2(guest, a, b, c),
            0x6f => self.system.get_settings2(guest, a, b, c),
            0x73 => self.interrupts.set_vsync_flag(a, b),
            0x74 => {
                guest.set_words(layout::CALL_TABLE.wrapping_add(a.wrapping_mul(4)), &[b]);
                Some(0)
            }
            0x75 => print::print(guest),
            0x76 => self.sif.status(guest, a),
            0x77 => self.sif.send(guest, a, b),
            0x78 => super::sif::start_receiving(guest),
            0x79 => self.sif.set_register(guest, a, b),
            0x7a => self.sif.register(guest, a),
            0x7c => self.deci2_call(guest, a as i32, b),
            0x7e => Some(0),
            0x7f => Some(memory::RAM_BYTES),
            0x80 => {
                guest.set_each(&[b, c, d, e], [0; 4]);
                Some(0)
            }
            0x82 => memory::reset_tlb(guest),
            0x83 => Some(memory::find_word(guest, a, b, c)),
            // Calls that do nothing on a retail console, or only for hardware that is not fitted.
            0x09 | 0x3b | 0x50..=0x54 | 0x5b | 0x69 | 0x72 => Some(0),
            // Calls that it refuses, and those of the DVR model.
            0x27 | 0x28 | 0x85..=0x87 => None,
            _ => {
                let name = call_name(number).unwrap_or("with no name");
                self.unknowns.note(format!("EE system call {number:#04x} ({name})"));
                None
            }
        }
    }
}

/// Runs a call that the program installed, in kernel mode. The way back is kept on the stack, since
/// such a routine need not return.
fn call_guest(guest: &mut Guest, routine: u32) {
    let sp = guest.register(SP);
    let nested = layout::KERNEL_STACK.contains(&sp);
    let frame = if nested { sp } else { layout::KERNEL_STACK.start + 0x6000 } - 16;
    let status = guest.status();
    guest.set_words(frame, &[guest.core.regs.pc, guest.register(RA), sp, status.0]);
    guest.set_register(SP, frame);
    guest.set_register(RA, layout::CALL_RETURN);
    guest.set_status(status.with_ksu(0).with_ie(false));
    guest.core.regs.pc = routine;
    guest.core.cycle += CALL_CYCLES;
}

pub(super) fn return_from_guest_call(guest: &mut Guest) {
    let [pc, ra, sp, status] = guest.words(guest.register(SP));
    guest.set_register(RA, ra);
    guest.set_register(SP, sp);
    guest.set_status(Status(status));
    guest.core.regs.pc = pc;
}
