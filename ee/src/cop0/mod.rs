//! The system control coprocessor: its registers, the timer and the TLB instructions.

mod counters;
mod exception;

use counters::Counters;
pub use exception::Exception;
use serde::{Deserialize, Serialize};

use crate::{Core, TLB_ENTRIES, TlbEntry};

proc_bitfield::bitfield! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Status(pub u32): Debug {
        pub ie: bool @ 0,
        pub exl: bool @ 1,
        pub erl: bool @ 2,
        /// 0 kernel, 1 supervisor, 2 user.
        pub ksu: u8 @ 3..5,
        pub eie: bool @ 16,
        /// EI and DI work outside kernel mode.
        pub edi: bool @ 17,
        pub bev: bool @ 22,
        pub usable: u8 @ 28..32,
    }
}

impl Status {
    #[inline]
    pub fn kernel_mode(self) -> bool {
        self.exl() || self.erl() || self.ksu() == 0
    }

    #[inline]
    pub fn interrupts_enabled(self) -> bool {
        self.0 & 0x1_0007 == 0x1_0001
    }

    /// One bit for each coprocessor that may be used now.
    #[inline]
    pub(crate) fn usable_now(self) -> u8 {
        self.usable() & 7 | u8::from(self.kernel_mode())
    }
}

proc_bitfield::bitfield! {
    #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Cause(pub u32): Debug {
        pub code: u8 @ 2..7,
        pub intc: bool @ 10,
        pub dmac: bool @ 11,
        pub timer: bool @ 15,
        pub coprocessor: u8 @ 28..30,
        pub bd: bool @ 31,
    }
}

/// The three interrupt lines, at the same place in Cause and Status.
const INTERRUPT_LINES: u32 = 0x8c00;
const REVISION: u32 = 0x2e20;

/// Registers that depend on time are read and written through [`Core::read_cop0`] and
/// [`Core::write_cop0`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(C)]
pub struct Cop0 {
    pub status: Status,
    pub cause: Cause,
    pub epc: u32,
    pub error_epc: u32,
    pub badvaddr: u32,
    pub index: u32,
    pub wired: u32,
    pub context: u32,
    pub config: u32,
    /// PageMask, EntryHi and both EntryLo.
    entry: TlbEntry,
    /// Count, less the cycle.
    pub(crate) count_offset: u32,
    compare: u32,
    /// The cycle in which Count next equals Compare.
    compare_due: u64,
    counters: Counters,
    debug: [u32; 8],
    /// TagLo and TagHi.
    pub(crate) tags: [u32; 2],
}

impl Default for Cop0 {
    fn default() -> Self {
        Self {
            status: Status(0x7040_0004),
            cause: Cause(0),
            epc: 0,
            error_epc: 0,
            badvaddr: 0,
            index: 0,
            wired: 0,
            context: 0,
            config: 0x0007_3443,
            entry: TlbEntry::default(),
            count_offset: 0,
            compare: 0,
            compare_due: 1 << 32,
            counters: Counters::default(),
            debug: [0; 8],
            tags: [0; 2],
        }
    }
}

impl Core {
    pub fn read_cop0(&self, register: usize) -> u32 {
        self.read_cop0_at(register, 0)
    }

    pub fn write_cop0(&mut self, register: usize, value: u32) {
        self.write_cop0_at(register, 0, value);
    }

    /// `select` is the instruction's low bits, which pick a debug or performance register.
    pub(crate) fn read_cop0_at(&self, register: usize, select: u32) -> u32 {
        let cop0 = &self.cop0;
        match register {
            0 => cop0.index,
            1 => self.random_index(),
            2 => cop0.entry.entry_lo0,
            3 => cop0.entry.entry_lo1,
            4 => cop0.context,
            5 => cop0.entry.page_mask,
            6 => cop0.wired,
            8 => cop0.badvaddr,
            9 => self.count(),
            10 => cop0.entry.entry_hi,
            11 => cop0.compare,
            12 => cop0.status.0,
            13 => cop0.cause.with_timer(cop0.cause.timer() || self.cycle >= cop0.compare_due).0,
            14 => cop0.epc,
            15 => REVISION,
            16 => cop0.config,
            24 => cop0.debug[select as usize % 8],
            25 => self.read_counter(select),
            28 | 29 => cop0.tags[register - 28],
            30 => cop0.error_epc,
            _ => 0,
        }
    }

    pub(crate) fn write_cop0_at(&mut self, register: usize, select: u32, value: u32) {
        self.update_timer();
        let cop0 = &mut self.cop0;
        match register {
            0 => cop0.index = value & 0x3f,
            2 => cop0.entry.entry_lo0 = value & 0x83ff_ffff,
            3 => cop0.entry.entry_lo1 = value & 0x03ff_ffff,
            4 => cop0.context = value & 0xff80_0000 | cop0.context & 0x007f_ffff,
            5 => cop0.entry.page_mask = value & 0x01ff_e000,
            6 => cop0.wired = value & 0x3f,
            9 => {
                cop0.count_offset = value.wrapping_sub(self.cycle as u32);
                self.schedule_timer();
            }
            10 => {
                cop0.entry.entry_hi = value & 0xffff_e0ff;
                self.cycle += self.memory.set_asid(value as u8);
            }
            11 => {
                cop0.compare = value;
                cop0.cause.set_timer(false);
                self.schedule_timer();
            }
            12 => self.set_status(Status(value & 0xf0c7_9c1f)),
            14 => cop0.epc = value,
            16 => cop0.config = value & 0x0007_3007 | 0x440,
            24 => cop0.debug[select as usize % 8] = value,
            25 => self.write_counter(select, value),
            28 | 29 => cop0.tags[register - 28] = value,
            30 => cop0.error_epc = value,
            _ => {}
        }
    }

    pub(crate) fn set_status(&mut self, status: Status) {
        self.settle_counters();
        self.cop0.status = status;
    }

    fn count(&self) -> u32 {
        self.cop0.count_offset.wrapping_add(self.cycle as u32)
    }

    fn schedule_timer(&mut self) {
        let wait = self.cop0.compare.wrapping_sub(self.count()).wrapping_sub(1);
        self.cop0.compare_due = self.cycle + u64::from(wait) + 1;
    }

    #[inline]
    fn update_timer(&mut self) {
        if self.cycle >= self.cop0.compare_due {
            self.cop0.cause.set_timer(true);
            self.schedule_timer();
        }
    }

    /// The cycle at which the timer next raises its line, for a machine that lets time pass
    /// without running the processor.
    pub fn timer_due(&self) -> u64 {
        self.cop0.compare_due
    }

    #[inline]
    pub fn set_interrupt_lines(&mut self, intc: bool, dmac: bool) {
        self.cop0.cause = self.cop0.cause.with_intc(intc).with_dmac(dmac);
    }

    #[inline]
    pub(crate) fn interrupt_ready(&self) -> bool {
        let Cop0 { status, cause, .. } = self.cop0;
        status.0 & cause.0 & INTERRUPT_LINES != 0 && status.interrupts_enabled()
    }

    /// Event points before this cycle have nothing to do.
    #[inline]
    pub(crate) fn next_event(&self) -> u64 {
        if self.interrupt_ready() { 0 } else { self.deadline.min(self.cop0.compare_due) }
    }

    /// At an event point: enters the interrupt handler if an enabled line is raised.
    #[inline]
    pub(crate) fn poll_interrupts(&mut self) {
        self.update_timer();
        if self.interrupt_ready() && !self.in_delay_slot() {
            self.delay = None;
            self.enter_exception(Exception::Interrupt, 0, false);
        }
    }

    fn random_index(&self) -> u32 {
        let last = TLB_ENTRIES as u32 - 1;
        last - (self.issued % u64::from(last + 1 - self.cop0.wired.min(last))) as u32
    }

    pub(crate) fn tlb_read(&mut self) {
        if let Some(entry) = self.read_tlb(self.cop0.index as usize & 0x3f) {
            let global = u32::from(entry.is_global());
            let (entry_lo0, entry_lo1) =
                (entry.entry_lo0 & !1 | global, entry.entry_lo1 & !1 | global);
            self.cop0.entry = TlbEntry { entry_lo0, entry_lo1, ..entry };
            self.cycle += self.memory.set_asid(entry.entry_hi as u8);
        }
    }

    pub(crate) fn tlb_write(&mut self, random: bool) {
        let index = if random { self.random_index() } else { self.cop0.index & 0x3f };
        self.cycle += self.write_tlb(index as usize, self.cop0.entry);
    }

    pub(crate) fn tlb_probe(&mut self) {
        let wanted = self.cop0.entry.entry_hi;
        let found = self.memory.tlb().iter().position(|entry| entry.matches(wanted, wanted as u8));
        self.cop0.index = found.map_or(1 << 31, |index| index as u32);
    }
}
