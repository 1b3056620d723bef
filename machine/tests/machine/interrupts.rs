//! The INTC, the timers and the kernel's handlers, as a program sees them.

use twinstep_machine::Stop;

use crate::asm::{Asm, S0, V0, place};

const ADD_INTC_HANDLER: i32 = 0x10;
const ENABLE_INTC: i32 = 0x14;
const GET_THREAD_ID: i32 = 0x2f;
const SET_VSYNC_FLAG: i32 = 0x73;

const INTC_STAT: u32 = 0x1000_f000;
const VBLANK: u32 = 2;
const ZEROS: u32 = 0x20_0000;

/// Waits thirty times with `poll`, beside a handler that prints `h`. Each wait prints `w`.
fn thirty_waits(poll: impl Fn(&mut Asm) -> &mut Asm) {
    let mut asm = Asm::default();
    asm.call(ADD_INTC_HANDLER, &[VBLANK, place(20), 0, 0]).call(ENABLE_INTC, &[VBLANK]);
    for _ in 0..30 {
        poll(asm.store(INTC_STAT, 4)).store(INTC_STAT, 4).say('w');
    }
    asm.exit().at(20).say('h').returns(0);
    asm.at(21).load(V0, INTC_STAT).words(&[0x03e0_0008, 0]);
    let (mut machine, stop) = asm.finish();
    assert_eq!((stop, machine.frames()), (Stop::Exited(0), 30));
    assert_eq!(machine.take_console(), "hw".repeat(30).as_bytes());
}

#[test]
fn a_thread_that_polls_for_the_blank_sees_each_one_and_so_does_the_handler() {
    // A loop that the recompiler skips.
    thirty_waits(|asm| asm.wait(INTC_STAT, 4, true));
    // The load in the delay slot. andi v1, v0, 4; beqz v1, back; lw v0, (s0)
    thirty_waits(|asm| {
        asm.set(S0, INTC_STAT).set(V0, 0).words(&[0x3043_0004, 0x1060_fffe, 0x8e02_0000])
    });
    // A system call and a function call in each round. jal; nop; andi v0, 4; beqz v0, back; nop
    let jal = 0x0c00_0000 | place(21) >> 2;
    thirty_waits(|asm| asm.call(GET_THREAD_ID, &[]).words(&[jal, 0, 0x3042_0004, 0x1040_fff9, 0]));
}

#[test]
fn a_wait_on_the_vsync_flag_or_the_blank_ends_with_the_flag_set() {
    thirty_waits(|asm| {
        asm.store(ZEROS, 0).call(SET_VSYNC_FLAG, &[ZEROS, ZEROS + 8]).wait(ZEROS, 1, true)
    });
    thirty_waits(|asm| {
        asm.store(ZEROS, 0).call(SET_VSYNC_FLAG, &[ZEROS, ZEROS + 8]).wait(INTC_STAT, 4, true);
        // teq v0, zero
        asm.load(V0, ZEROS).words(&[0x0040_0034])
    });
}

#[test]
fn an_interrupt_still_comes_when_the_thread_has_stopped_polling() {
    let mut asm = Asm::default();
    asm.call(ADD_INTC_HANDLER, &[VBLANK, place(1), 0, 0]).call(ENABLE_INTC, &[VBLANK]);
    asm.load(V0, INTC_STAT).wait(ZEROS, 1, true).exit();
    asm.at(1).store(ZEROS, 1).returns(0);
    let (machine, stop) = asm.finish();
    assert_eq!((stop, machine.frames()), (Stop::Exited(0), 1));
}
