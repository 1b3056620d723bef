//! `intrman`: interrupt lines and their handlers.
//!
//! Lines 0 to 31 are the controller's. Lines 32 to 45 are DMA channels, behind line 3. A handler
//! runs with its line masked, and the line stays masked if the handler returns 0.
//!
//! The table of handlers is in RAM, where the console has it, because modules chain to its entries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use twinstep_iop::{Cop0, Irq};

use super::builtin::{Library, Module, exports};
use super::error::{self, Code};
use super::hardware::INTERRUPTS_ON;
use super::layout;
use super::sys::{Callback, Flow, Frame, Handler, OK, Outcome, SP, Sys, done};

const FIRST_DMA_LINE: u32 = 32;
/// Line 39 is the DMA bus error, so the second controller's channels are one line up.
const SECOND_DMA_LINE: u32 = 40;
const LINES: u32 = 46;
const SOFTWARE_LINES: std::ops::Range<u32> = 62..64;

const DICR: [u32; 2] = [0x1f80_10f4, 0x1f80_1574];
const DICR_MASTER: u32 = 1 << 23;
/// Writing these back would acknowledge them.
const DICR_FLAGS: u32 = 0xff00_0000;

/// The low bits of a function in the table say how many registers to save for it. Here all are.
const MODE_BITS: u32 = 3;
const MODE_C: u32 = 1;

const STACK_BYTES: u32 = 0x1000;

/// Assumed cost of saving a thread's registers and finding the handler.
const ENTRY_CYCLES: u64 = 120;

pub static MODULE: Module = Module {
    file: "INTRMANI",
    name: "Interrupt_Manager",
    libraries: &[Library {
        name: "intrman",
        version: 0x102,
        exports: exports![
            4 "RegisterIntrHandler" => register,
            5 "ReleaseIntrHandler" => release,
            6 "EnableIntr" => |sys| sys.enable_interrupt(sys.arg(0)),
            7 "DisableIntr" => disable,
            8 "CpuDisableIntr" => |sys| if suspend(sys) { OK } else { Err(error::CPUDI) },
            9 "CpuEnableIntr" => enable_cpu,
            10 "CpuDisableIntrSyscall" => |sys| done(suspend(sys).into()),
            11 "CpuEnableIntrSyscall" => enable_cpu,
            12 "CpuGetICTRL" => |sys| done(suspend(sys).into()),
            13 "CpuEnableICTRL" => enable_cpu,
            14 "CpuInvokeInKmode" => |sys| sys.call(sys.arg(0), &sys.args::<4>()[1..]),
            15 "DisableDispatchIntr" => |sys| hold(sys, true),
            16 "EnableDispatchIntr" => |sys| hold(sys, false),
            17 "CpuSuspendIntr" => suspend_and_save,
            18 "CpuResumeIntr" => resume,
            19 "CpuSuspendIntr" => suspend_and_save,
            20 "CpuResumeIntr" => resume,
            21 "CpuSuspendIntrSyscall" => |sys| done(suspend(sys).into()),
            22 "CpuResumeIntrSyscall" => resume,
            23 "QueryIntrContext" => |sys| done(sys.k.interrupts.active.into()),
            24 "QueryIntrStack" => |sys| done((sys.arg(0).wrapping_sub(sys.k.interrupts.stack) < STACK_BYTES).into()),
            // Lines that are pending are served as soon as this handler returns.
            25 "iCatchMultiIntr" => |_| OK,
        ],
    }],
    start: |sys| {
        sys.k.interrupts.stack = sys.kernel_memory(STACK_BYTES);
        sys.handle_interrupt(Irq::Dma as u32, Step::NextChannel);
    },
    ..Module::EMPTY
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Interrupts {
    /// A handler is running, and the current thread's registers are saved.
    pub active: bool,
    pub frames: Vec<Frame>,
    /// As registered: the kernel's steps, and each guest's `gp`.
    handlers: BTreeMap<u32, Handler>,
    /// Lines whose requests are acknowledged and dropped, by `DisableDispatchIntr`.
    held: u64,
    stack: u32,
}

/// Where a line's function and argument are. The software lines follow the last DMA line.
fn table_entry(line: u32) -> u32 {
    layout::INTERRUPT_TABLE + 8 * if line < LINES { line } else { LINES + line % 2 }
}

/// What the table has for a line, unless the line is held.
fn handler(sys: &Sys, line: u32) -> Option<Callback> {
    let [function, argument] = sys.words(table_entry(line));
    let gp = match sys.k.interrupts.handlers.get(&line) {
        Some(Handler::Guest(registered)) => registered.gp,
        _ => 0,
    };
    let served = function & !MODE_BITS != 0 && sys.k.interrupts.held >> line & 1 == 0;
    served.then_some(Callback { function: function & !MODE_BITS, argument, gp })
}

/// The one function that the table has for all of the kernel's handlers. Its argument is the line.
pub fn kernel_handler(sys: &mut Sys) -> Outcome {
    match sys.k.interrupts.handlers.get(&sys.arg(0)) {
        Some(Handler::Kernel(step)) => step.clone().resume(sys, 0),
        _ => done(1),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Served(u32),
    NextChannel,
    ServedChannel(u32),
}

impl Step {
    pub fn resume(self, sys: &mut Sys, result: u32) -> Outcome {
        match self {
            Self::Served(line) => {
                sys.iop.intc.mask |= u32::from(result != 0) << (line % 32);
                next_line(sys)
            }
            Self::ServedChannel(line) => {
                if result == 0 {
                    _ = sys.disable_interrupt(line);
                }
                next_channel(sys)
            }
            Self::NextChannel => next_channel(sys),
        }
    }
}

/// Serves the pending lines. The CPU holds the registers that the current thread goes on with.
pub fn enter(sys: &mut Sys) -> Outcome {
    if sys.k.interrupts.active {
        // A handler has turned interrupts on. They wait for its end all the same.
        sys.iop.cpu.cop0.status &= !Cop0::INTERRUPT_ENABLE;
        return Ok(Flow::Left);
    }
    sys.save_thread();
    sys.charge(ENTRY_CYCLES);
    sys.k.interrupts.active = true;
    sys.k.interrupts.frames.clear();
    sys.iop.cpu.cop0.status = Cop0::INTC_LINE;
    sys.set_reg(SP, sys.k.interrupts.stack.wrapping_add(STACK_BYTES));
    next_line(sys)
}

fn next_line(sys: &mut Sys) -> Outcome {
    loop {
        let intc = &mut sys.iop.intc;
        let line = (intc.stat & intc.mask).trailing_zeros();
        if line == 32 {
            sys.k.interrupts.active = false;
            sys.schedule(true);
            return Ok(Flow::Left);
        }
        intc.stat &= !(1 << line);
        if let Some(handler) = handler(sys, line) {
            sys.iop.intc.mask &= !(1 << line);
            return sys.then(Step::Served(line)).call_back(handler);
        }
    }
}

fn next_channel(sys: &mut Sys) -> Outcome {
    loop {
        let channel = sys.iop.dma.flags().trailing_zeros();
        if channel == 32 {
            return done(1);
        }
        sys.iop.dma.acknowledge(channel as usize);
        let line = dma_line(channel);
        if let Some(handler) = handler(sys, line) {
            return sys.then(Step::ServedChannel(line)).call_back(handler);
        }
    }
}

pub const fn dma_line(channel: u32) -> u32 {
    if channel < 7 { FIRST_DMA_LINE + channel } else { SECOND_DMA_LINE + channel - 7 }
}

/// A DMA line's controller, its place there, and its channel.
fn dma_slot(line: u32) -> Result<(usize, u32, u32), Code> {
    match line {
        FIRST_DMA_LINE..=38 => Ok((0, line - FIRST_DMA_LINE, line - FIRST_DMA_LINE)),
        SECOND_DMA_LINE..LINES => Ok((1, line - SECOND_DMA_LINE, line - SECOND_DMA_LINE + 7)),
        _ => Err(error::ILLEGAL_INTRCODE),
    }
}

impl Sys<'_> {
    /// Makes `step` the handler of a line, and enables the line. The step gives 1 to keep it so.
    pub fn handle_interrupt(&mut self, line: u32, step: impl Into<super::Step>) {
        _ = self.release_interrupt(line & 0xff);
        _ = self.register_interrupt(line & 0xff, Handler::Kernel(step.into()));
        _ = self.enable_interrupt(line);
    }

    pub fn register_interrupt(&mut self, line: u32, handler: Handler) -> Outcome {
        if self.word(table_entry(line)) != 0 {
            return Err(error::FOUND_HANDLER);
        }
        let entry = match handler {
            Handler::Guest(callback) => [callback.function, callback.argument],
            Handler::Kernel(_) => [layout::KERNEL_HANDLER | MODE_C, line],
        };
        self.put_words(table_entry(line), &entry);
        self.k.interrupts.handlers.insert(line, handler);
        OK
    }

    pub fn release_interrupt(&mut self, line: u32) -> Outcome {
        if self.word(table_entry(line)) == 0 {
            return Err(error::NOTFOUND_HANDLER);
        }
        self.put_word(table_entry(line), 0);
        self.k.interrupts.handlers.remove(&line);
        OK
    }

    /// For a DMA line, bit 8 also asks for an interrupt at each slice and bit 9 at tags that want one.
    pub fn enable_interrupt(&mut self, request: u32) -> Outcome {
        let line = request & 0xff;
        if line < FIRST_DMA_LINE {
            self.iop.intc.mask |= 1 << line;
            return OK;
        }
        let (bank, slot, channel) = dma_slot(line)?;
        if bank == 0 {
            self.modify(DICR[0], DICR_FLAGS | 1 << slot, (request >> 8 & 1) << slot);
        }
        self.modify(DICR[1], DICR_FLAGS | 1 << channel, (request >> 9 & 1) << channel);
        self.modify(DICR[bank], DICR_FLAGS | 1 << (16 + slot), 1 << (16 + slot));
        self.modify(DICR[0], DICR_FLAGS | DICR_MASTER, DICR_MASTER);
        self.iop.intc.mask |= 1 << Irq::Dma as u32;
        OK
    }

    /// Gives the request that would enable the line again.
    pub fn disable_interrupt(&mut self, request: u32) -> Result<u32, Code> {
        let line = request & 0xff;
        if line < FIRST_DMA_LINE {
            let enabled = self.iop.intc.mask >> line & 1 != 0;
            self.iop.intc.mask &= !(1 << line);
            return if enabled { Ok(line) } else { Err(error::INTRDISABLE) };
        }
        let (bank, slot, channel) = dma_slot(line)?;
        let dicr = self.iop.dma.interrupts;
        if dicr[bank] >> (16 + slot) & 1 == 0 {
            return Err(error::INTRDISABLE);
        }
        self.modify(DICR[bank], DICR_FLAGS | 1 << (16 + slot), 0);
        let slices = if bank == 0 { dicr[0] >> slot & 1 } else { 0 };
        Ok(line | slices << 8 | (dicr[1] >> channel & 1) << 9)
    }
}

fn line_argument(sys: &Sys) -> Result<u32, Code> {
    sys.require_context(false)?;
    let line = sys.arg(0);
    if line < LINES || SOFTWARE_LINES.contains(&line) {
        Ok(line)
    } else {
        Err(error::ILLEGAL_INTRCODE)
    }
}

fn register(sys: &mut Sys) -> Outcome {
    let line = line_argument(sys)?;
    let [_, mode, function, argument] = sys.args();
    if SOFTWARE_LINES.contains(&line) {
        sys.note("IOP software interrupt handlers");
    }
    let mode = if line < FIRST_DMA_LINE && function != 0 { mode & MODE_BITS } else { 0 };
    sys.register_interrupt(line, Handler::Guest(sys.callback(function | mode, argument)))
}

fn release(sys: &mut Sys) -> Outcome {
    sys.release_interrupt(line_argument(sys)?)
}

fn disable(sys: &mut Sys) -> Outcome {
    let [line, old] = sys.args();
    let request = sys.disable_interrupt(line);
    sys.put_result(old, request.unwrap_or(error::INTRDISABLE.word()));
    request.and(OK)
}

fn hold(sys: &mut Sys, held: bool) -> Outcome {
    let bit = 1_u64.checked_shl(sys.arg(0) & 0xff).unwrap_or(0);
    sys.k.interrupts.held = sys.k.interrupts.held & !bit | if held { bit } else { 0 };
    OK
}

/// Clears I_CTRL, and says whether it was set.
fn suspend(sys: &mut Sys) -> bool {
    std::mem::take(&mut sys.iop.intc.enabled)
}

fn suspend_and_save(sys: &mut Sys) -> Outcome {
    let enabled = suspend(sys);
    sys.put_result(sys.arg(0), enabled.into());
    if enabled { OK } else { Err(error::CPUDI) }
}

fn resume(sys: &mut Sys) -> Outcome {
    sys.iop.intc.enabled = sys.arg(0) != 0;
    OK
}

fn enable_cpu(sys: &mut Sys) -> Outcome {
    sys.iop.intc.enabled = true;
    if !sys.k.interrupts.active {
        sys.iop.cpu.cop0.status |= INTERRUPTS_ON;
    }
    OK
}
