//! The EE's kernel, interrupts and timers, probed by small guest programs.

mod calls;
mod costs;
mod cpu;
mod interrupts;
mod libraries;
mod locale;
mod programs;
mod sif;
mod threads;
mod timers;

use twinstep_machine::{Options, Stop};

use crate::asm::Argument::{Register, Value};
use crate::asm::{A0, Asm, S0, V0, finish, place};

const RESET_EE: i32 = 0x01;
const SET_GS_CRT: i32 = 0x02;
const LOAD_EXEC: i32 = 0x06;
const EXEC: i32 = 0x07;
const ADD_SBUS_HANDLER: i32 = 0x0a;
const INTERRUPT_IOP: i32 = 0x0c;
const SET_REFILL_HANDLER: i32 = 0x0d;
const SET_COMMON_HANDLER: i32 = 0x0e;
const SET_INTERRUPT_HANDLER: i32 = 0x0f;
const ADD_INTC_HANDLER: i32 = 0x10;
const REMOVE_INTC_HANDLER: i32 = 0x11;
const ADD_DMAC_HANDLER: i32 = 0x12;
const ENABLE_INTC: i32 = 0x14;
const DISABLE_INTC: i32 = 0x15;
const ENABLE_DMAC: i32 = 0x16;
const SET_ALARM: i32 = 0x18;
const RELEASE_ALARM: i32 = 0x19;
const CREATE_THREAD: i32 = 0x20;
const DELETE_THREAD: i32 = 0x21;
const START_THREAD: i32 = 0x22;
const EXIT_DELETE_THREAD: i32 = 0x24;
const TERMINATE_THREAD: i32 = 0x25;
const CHANGE_PRIORITY: i32 = 0x29;
const ROTATE: i32 = 0x2b;
const RELEASE_WAIT: i32 = 0x2d;
const GET_THREAD_ID: i32 = 0x2f;
const REFER_THREAD: i32 = 0x30;
const SLEEP: i32 = 0x32;
const WAKE: i32 = 0x33;
const I_WAKE: i32 = -0x34;
const SETUP_THREAD: i32 = 0x3c;
const SETUP_HEAP: i32 = 0x3d;
const END_OF_HEAP: i32 = 0x3e;
const CREATE_SEMA: i32 = 0x40;
const DELETE_SEMA: i32 = 0x41;
const SIGNAL_SEMA: i32 = 0x42;
const I_SIGNAL_SEMA: i32 = -0x43;
const WAIT_SEMA: i32 = 0x44;
const REFER_SEMA: i32 = 0x47;
const SET_OSD_CONFIG: i32 = 0x4a;
const GET_OSD_CONFIG: i32 = 0x4b;
const SET_TLB_ENTRY: i32 = 0x56;
const SET_OSD_CONFIG2: i32 = 0x6e;
const GET_OSD_CONFIG2: i32 = 0x6f;
const GS_GET_IMR: i32 = 0x70;
const GS_PUT_IMR: i32 = 0x71;
const SET_VSYNC_FLAG: i32 = 0x73;
const SET_SYSCALL: i32 = 0x74;
const PRINT: i32 = 0x75;
const SIF_DMA_STAT: i32 = 0x76;
const SIF_SET_DMA: i32 = 0x77;
const SIF_SET_D_CHAIN: i32 = 0x78;
const SIF_SET_REG: i32 = 0x79;
const SIF_GET_REG: i32 = 0x7a;
const DECI2: i32 = 0x7c;
const INIT_TLB: i32 = 0x82;
const FIND_ADDRESS: i32 = 0x83;

const INTC_STAT: u32 = 0x1000_f000;
const INTC_MASK: u32 = 0x1000_f010;
const VBLANK: u32 = 2;
const ZEROS: u32 = 0x20_0000;
const SCRATCHPAD: u32 = 0x7000_0000;
const FAILED: u32 = u32::MAX;

const S1: u32 = 17;
const T7: u32 = 15;
const K0: u32 = 26;
const GP: u32 = 28;
const SP: u32 = 29;

const STATUS: u32 = 12;
const CAUSE: u32 = 13;
const EPC: u32 = 14;
const ERET: u32 = 0x4200_0018;
const EI: u32 = 0x4200_0038;
const DI: u32 = 0x4200_0039;
const SYNC_P: u32 = 0x0000_040f;

const fn mfc0(to: u32, register: u32) -> u32 {
    0x4000_0000 | to << 16 | register << 11
}

const fn mtc0(from: u32, register: u32) -> u32 {
    0x4080_0000 | from << 16 | register << 11
}

const fn lw(to: u32, offset: i16, base: u32) -> u32 {
    0x8c00_0000 | base << 21 | to << 16 | offset as u16 as u32
}

const fn sw(from: u32, offset: i16, base: u32) -> u32 {
    lw(from, offset, base) | 0x2000_0000
}

/// A check that fails ends the run with a trap, whose address says which it was.
impl Asm {
    fn must_be(&mut self, register: u32, value: u32) -> &mut Self {
        self.set(T7, value).must_equal(register, T7)
    }

    fn must_equal(&mut self, one: u32, other: u32) -> &mut Self {
        self.words(&[one << 21 | other << 16 | 0x36])
    }

    fn must_hold(&mut self, address: u32, value: u32) -> &mut Self {
        self.load(V0, address).must_be(V0, value)
    }

    /// The unsigned value is in `low..=high`.
    fn must_be_within(&mut self, register: u32, low: u32, high: u32) -> &mut Self {
        self.set(T7, low).words(&[register << 21 | T7 << 16 | 0x33]);
        self.set(T7, high).words(&[T7 << 21 | register << 16 | 0x33])
    }

    fn keep_bits(&mut self, register: u32, bits: u32) -> &mut Self {
        self.set(T7, bits).words(&[register << 21 | T7 << 16 | register << 11 | 0x24])
    }

    /// Takes two or three cycles a round.
    fn dawdle(&mut self, rounds: u32) -> &mut Self {
        self.set(T7, rounds).words(&[0x15e0_ffff, 0x25ef_ffff])
    }

    fn await_blank(&mut self) -> &mut Self {
        self.store(INTC_STAT, 4).wait(INTC_STAT, 4, true)
    }

    /// Ends an exception's routine, after the instruction that caused it.
    fn skip_fault(&mut self) -> &mut Self {
        self.words(&[mfc0(K0, EPC), 0x275a_0004, mtc0(K0, EPC), SYNC_P, ERET])
    }

    fn passes(&self) {
        assert_eq!(self.output(), "");
    }
}

/// Makes a thread of the routine at place `number`, and leaves its id in v0.
fn create(asm: &mut Asm, number: u32, priority: u32) -> &mut Asm {
    let block = stack_top(number) - 0x1000;
    asm.store(block + 4, place(number)).store(block + 8, block).store(block + 12, 0x1000);
    asm.store(block + 20, priority).call(CREATE_THREAD, &[block])
}

fn stack_top(number: u32) -> u32 {
    0x30_1000 + number * 0x1000
}

/// Starts the routine at place `number` as the next thread.
fn spawn(asm: &mut Asm, number: u32, priority: u32) -> &mut Asm {
    create(asm, number, priority).call_with(START_THREAD, &[Register(V0), Value(number)])
}
