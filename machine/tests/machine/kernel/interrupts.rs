//! The INTC and the kernel's handlers, as a program sees them.

use super::*;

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

/// Moves a quadword to the scratchpad, which raises the DMAC's line 9.
fn raise_dmac(asm: &mut Asm) -> &mut Asm {
    asm.store(0x1000_d410, ZEROS).store(0x1000_d420, 1).store(0x1000_d400, 0x100);
    asm.wait(0x1000_d400, 0x100, false)
}

#[test]
fn a_handler_runs_with_ie_clear_and_its_own_gp_and_cannot_leave_interrupts_off() {
    let mut asm = Asm::default();
    asm.set(GP, 77).call(ADD_INTC_HANDLER, &[VBLANK, place(1), 0, 0]).set(GP, 5);
    asm.call(ENABLE_INTC, &[VBLANK]).call(SLEEP, &[]).call(SLEEP, &[]).must_be(GP, 5);
    asm.words(&[mfc0(V0, STATUS)]).keep_bits(V0, 0x1_0007).must_be(V0, 0x1_0001).exit();
    asm.at(1).words(&[mfc0(S0, STATUS)]).keep_bits(S0, 1).must_be(S0, 0).must_be(GP, 77);
    asm.call(I_WAKE, &[1])
        .set(S0, 0x7000_0c00)
        .words(&[mtc0(S0, STATUS), SYNC_P])
        .say('h')
        .returns(0);
    assert_eq!(asm.output(), "hh");
}

#[test]
fn a_transfer_that_ended_while_masked_interrupts_as_soon_as_it_is_let_through() {
    const TO_SCRATCHPAD: u32 = 0x1000_d400;
    let mut asm = Asm::default();
    asm.call(ADD_DMAC_HANDLER, &[9, place(1), 0, 0]);
    asm.store(TO_SCRATCHPAD + 0x20, 1).store(TO_SCRATCHPAD, 0x100).dawdle(1000);
    asm.words(&[DI, SYNC_P]).call(ENABLE_DMAC, &[9]).dawdle(1000).must_hold(ZEROS, 0);
    asm.words(&[EI, SYNC_P]).must_hold(ZEROS, 1).exit();
    asm.at(1).store(ZEROS, 1).returns(0).passes();
}

#[test]
fn the_dmacs_line_is_apart_from_the_intcs_and_is_served_first() {
    let mut asm = Asm::default();
    asm.call(ADD_INTC_HANDLER, &[VBLANK, place(1), 0, 0])
        .call(ADD_DMAC_HANDLER, &[9, place(2), 0, 0]);
    asm.call(ENABLE_INTC, &[VBLANK]).call(DISABLE_INTC, &[1]).call(ENABLE_DMAC, &[9]).words(&[DI]);
    raise_dmac(asm.await_blank()).words(&[EI]).exit();
    asm.at(1).say('i').returns(0);
    asm.at(2).say('d').returns(0);
    assert_eq!(asm.output(), "di");
}

#[test]
fn opening_a_line_tells_whether_it_changed_and_removing_a_handler_how_many_are_left() {
    let mut asm = Asm::default();
    for call in [ENABLE_INTC, DISABLE_INTC, ENABLE_DMAC] {
        asm.call(call, &[3]).must_be(V0, 1).call(call, &[3]).must_be(V0, 0);
    }
    asm.call(ADD_INTC_HANDLER, &[3, place(1), 0, 0]).call(ADD_INTC_HANDLER, &[3, place(1), 0, 0]);
    for (id, left) in [(2, 1), (1, 0), (1, FAILED)] {
        asm.call(REMOVE_INTC_HANDLER, &[3, id]).must_be(V0, left);
    }
    asm.exit().passes();
}

#[test]
fn a_store_toggles_the_mask_and_clears_only_the_requests_that_it_names() {
    let mut asm = Asm::default();
    asm.words(&[DI]).store(INTC_MASK, 0x1_1008).must_hold(INTC_MASK, 8);
    asm.store(INTC_MASK, 8).must_hold(INTC_MASK, 0).await_blank().wait(INTC_STAT, 8, true);
    asm.store(INTC_STAT, 4).must_hold(INTC_STAT, 8).exit().passes();
}

#[test]
fn the_vsync_flag_is_set_once_even_in_the_scratchpad_and_comes_with_csr() {
    let mut asm = Asm::default();
    asm.call(ENABLE_INTC, &[VBLANK]).call(SET_VSYNC_FLAG, &[SCRATCHPAD, SCRATCHPAD + 8]);
    asm.wait(SCRATCHPAD, 1, true).load(V0, SCRATCHPAD + 8).keep_bits(V0, 0xff00_0000);
    asm.must_be(V0, 0x5500_0000).store(SCRATCHPAD, 0).await_blank().must_hold(SCRATCHPAD, 0);
    asm.exit().passes();
}

#[test]
fn the_iop_raises_sbus_causes_and_that_latches_the_timers() {
    const IOP: u32 = 0xbf80_1450;
    const SMFLAG_FROM_IOP: usize = 5;
    let mut asm = Asm::default();
    asm.call(ADD_SBUS_HANDLER, &[5, place(1)]).must_be(V0, 5);
    asm.call(ADD_SBUS_HANDLER, &[5, place(1)]).must_be(V0, FAILED);
    asm.store(0x1000_0000, 1234).store(IOP, 2).store(IOP, 0).wait(ZEROS, 1, true);
    asm.must_hold(0x1000_0030, 1234).call(SIF_GET_REG, &[4]).keep_bits(V0, 0xffff).must_be(V0, 0);
    asm.call(INTERRUPT_IOP, &[3]).exit();
    asm.at(1).must_be(A0, 5).store(ZEROS, 1).returns(0);
    let mut machine = asm.boot(&Options::default());
    machine.iop_mut().sif.smflag |= 1 << SMFLAG_FROM_IOP;
    assert_eq!(finish(&mut machine), Stop::Exited(0));
    assert_eq!((machine.iop().sif.msflag & 8, machine.iop().intc.stat & 2), (8, 2));
}

#[test]
fn a_request_that_can_interrupt_is_served_although_straight_code_clears_it() {
    const D_STAT: u32 = 0x1000_e010;
    const IPU: u32 = 8;
    let mut asm = Asm::default();
    asm.call(ADD_DMAC_HANDLER, &[9, place(1), 0, 0]).call(ENABLE_DMAC, &[9]);
    asm.store(0x1000_d420, 1).store(0x1000_d400, 0x100).words(&[0; 80]).store(D_STAT, 1 << 9);
    asm.dawdle(100).call(ADD_INTC_HANDLER, &[IPU, place(2), 0, 0]).call(ENABLE_INTC, &[IPU]);
    // A reset of the IPU interrupts.
    asm.store(0x1000_2010, 1 << 30).store(INTC_STAT, 1 << IPU).dawdle(100);
    asm.words(&[DI, SYNC_P]).store(0x1000_2010, 1 << 30).store(INTC_STAT, 1 << IPU).words(&[EI]);
    asm.exit().at(1).say('d').returns(0).at(2).say('i').returns(0);
    assert_eq!(asm.output(), "di");
}
