//! Starting a program: its arguments, its first thread, and the hardware as it finds it.

use twinstep_ee::Registers;

use super::calls::Answer;
use super::context::RESERVED_BYTES;
use super::guest::{A0, GP, Guest, RA, SP, THREAD_STATUS};
use super::interrupts::{DMAC_STAT, INTC_MASK, INTC_STAT, TIMER3};
use super::memory::RAM_BYTES;
use super::threads::Threads;
use super::{EeKernel, Outcome, alarms, layout, sif};

/// The main thread's stack ends this far below the top of RAM.
const STACK_TOP: u32 = RAM_BYTES - 0x1000;

/// A program's argument block: a count, this many pointers, and this much text.
const MOST_ARGUMENTS: usize = 16;
const ARGUMENT_TEXT: usize = 256;

/// What `ExecPS2` takes to reset the kernel and the hardware. Assumed, not measured.
const EXEC_CYCLES: u64 = 100_000;

const VIF0_FIFO: u32 = 0x1000_4000;
const VIF1_FIFO: u32 = 0x1000_5000;
/// STCYCL with CL and WL both 4. Games send an UNPACK before any STCYCL of their own, and with a
/// CYCLE of 0 its data would run as commands.
const PLAIN_WRITE_CYCLE: u64 = 0x0100_0404;

impl EeKernel {
    pub(super) fn power_on(&mut self, guest: &mut Guest) {
        guest.set_status(THREAD_STATUS);
        guest.set_io(0x1000_e000, 1);
        guest.set_io(sif::MAIN_TO_SUB_FLAG, sif::SIF_READY);
        self.system = super::system::System::new(guest.devices.locale().language);
        self.system.reset_gs(guest);
        for fifo in [VIF0_FIFO, VIF1_FIFO] {
            guest.set_io64(fifo, PLAIN_WRITE_CYCLE);
        }
    }

    /// Stops whatever the old program has left running, and clears the scratchpad. The list is that
    /// of the `ExecPS2` which ps2sdk gives to the first consoles, to bring them level with the rest.
    pub(super) fn reset_hardware(&mut self, guest: &mut Guest) {
        self.system.reset_gs(guest);
        reset_units(guest, u32::MAX);
        guest.core.memory.scratchpad_mut().fill(0);
    }

    /// `ExecPS2`.
    pub(super) fn exec_in_memory(&mut self, guest: &mut Guest, [entry, gp, count, list]: [u32; 4]) {
        let arguments = read_arguments(guest, count, list);
        self.reset_hardware(guest);
        self.start_program(guest, entry, gp, arguments);
        guest.core.cycle += EXEC_CYCLES;
    }

    pub(super) fn start_program(
        &mut self,
        guest: &mut Guest,
        entry: u32,
        gp: u32,
        mut arguments: Vec<Vec<u8>>,
    ) {
        self.threads = Threads::with_main(entry, gp);
        self.semaphores = super::semaphores::Semaphores::default();
        self.interrupts = super::interrupts::Interrupts::default();
        self.alarms = alarms::Alarms::default();
        self.deci2 = super::deci2::Deci2::default();
        guest.set_words(layout::THREAD_ROOT, &[0]);

        // Close every line but the alarms', and leave timers 2 and 3 running.
        let open = guest.io(INTC_MASK);
        guest.set_io(INTC_MASK, open ^ 1 << TIMER3);
        guest.set_io(INTC_STAT, 0xffff);
        let dmac = guest.io(DMAC_STAT);
        guest.set_io(DMAC_STAT, dmac);
        for (mode, value) in [(0x1000_0010, 0xc00), (0x1000_0810, 0xc00), (0x1000_1010, 0xc80)] {
            guest.set_io(mode, value);
        }
        guest.set_io(alarms::T3_MODE, alarms::COUNTING);

        let mut text = 0;
        arguments.truncate(MOST_ARGUMENTS - 1);
        arguments.retain(|argument| {
            text += argument.len() + 1;
            text <= ARGUMENT_TEXT
        });
        self.system.arguments = arguments;
        guest.core.regs = Registers::default();
        guest.core.regs.pc = entry;
        // `ExecPS2`'s first argument is still there, which Darkwatch relies on.
        guest.set_register(A0, entry);
        guest.set_register(GP, gp);
        guest.set_register(SP, STACK_TOP - RESERVED_BYTES);
        guest.set_register(RA, layout::THREAD_RETURN);
        guest.set_status(THREAD_STATUS);
    }

    /// `SetupThread`: gives the caller its stack and its arguments, and returns its stack pointer.
    /// From now on, threads' functions return to `root`.
    pub(super) fn setup_thread(
        &mut self,
        guest: &mut Guest,
        [gp, stack, bytes, block, root]: [u32; 5],
    ) -> Answer {
        guest.set_words(layout::THREAD_ROOT, &[root]);
        let thread = self.threads.get(self.threads.current.into())?;
        thread.stack = if stack == u32::MAX { STACK_TOP.wrapping_sub(bytes) } else { stack };
        (thread.stack_bytes, thread.gp) = (bytes, gp);
        let mut words = vec![self.system.arguments.len() as u32];
        let mut text = block.wrapping_add(4 + 4 * MOST_ARGUMENTS as u32);
        for argument in &self.system.arguments {
            words.push(text);
            guest.set_bytes(text, &[argument, &[0][..]].concat());
            text = text.wrapping_add(argument.len() as u32 + 1);
        }
        words.push(0);
        guest.set_words(block, &words);
        Some(thread.stack.wrapping_add(bytes).wrapping_sub(RESERVED_BYTES))
    }
}

fn read_arguments(guest: &mut Guest, count: u32, list: u32) -> Vec<Vec<u8>> {
    let pointers: [u32; MOST_ARGUMENTS] =
        std::array::from_fn(|index| guest.word(list.wrapping_add(index as u32 * 4)));
    pointers.iter().take(count as usize).map(|&pointer| guest.string(pointer)).collect()
}

/// `LoadExecPS2`.
pub(super) fn load_exec(guest: &mut Guest, path: u32, count: u32, list: u32) -> Outcome {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let mut path = text(guest.string(path));
    let mut arguments: Vec<_> = read_arguments(guest, count, list).into_iter().map(text).collect();
    let in_rom = |path: &str, file: &str| {
        ["rom0:", "rom:"].iter().any(|rom| path.eq_ignore_ascii_case(&format!("{rom}{file}")))
    };
    // The ROM's logo goes on to the program that its first argument names.
    if in_rom(&path, "PS2LOGO") {
        path = if arguments.is_empty() { String::new() } else { arguments.remove(0) };
    }
    // The console's own menu is where a program goes when it is done.
    if path.is_empty() || in_rom(&path, "OSDSYS") {
        return Outcome::Exit(0);
    }
    Outcome::LoadExec { path, arguments }
}

/// `ResetEE`: one bit each for the DMAC, VU1, VIF1, the GIF, VU0, VIF0 and the IPU.
pub(super) fn reset_units(guest: &mut Guest, units: u32) -> Answer {
    let chosen = |bit: u32| units >> bit & 1 != 0;
    if chosen(0) {
        // The SIF's channels are left alone.
        for channel in [0x80, 0x90, 0xa0, 0xb0, 0xb4, 0xd0, 0xd4] {
            for register in [0x00, 0x10, 0x20, 0x30, 0x40, 0x50, 0x80] {
                guest.set_io(0x1000_0000 | channel << 8 | register, 0);
            }
        }
        let stat = guest.io(DMAC_STAT);
        guest.set_io(DMAC_STAT, stat & !0x00e0_00e0);
        guest.set_io(0x1000_e000, 1);
        // D_PCR, D_SQWC, D_RBSR, D_RBOR and D_STADR.
        for register in (0x1000_e020..=0x1000_e060).step_by(16) {
            guest.set_io(register, 0);
        }
    }
    if chosen(1) {
        guest.devices.vu1().reset();
    }
    if chosen(4) {
        guest.core.vu0.reset();
    }
    for (bit, register, value) in
        [(2, 0x1000_3c10, 1), (3, 0x1000_3000, 1), (5, 0x1000_3810, 1), (6, 0x1000_2010, 1 << 30)]
    {
        if chosen(bit) {
            guest.set_io(register, value);
        }
    }
    for (bit, fifo) in [(2, VIF1_FIFO), (5, VIF0_FIFO)] {
        if chosen(bit) {
            guest.set_io64(fifo, PLAIN_WRITE_CYCLE);
        }
    }
    guest.set_io(INTC_STAT, 0xdffd);
    Some(0)
}
