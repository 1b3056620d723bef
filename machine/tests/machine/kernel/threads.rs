//! Threads and semaphores, where games depend on the details.

use super::*;

/// Where a general register is in the frame of a thread that has not run.
fn first_frame(number: u32, register: u32) -> u32 {
    stack_top(number) - 0x2a0 + 16 * register
}

#[test]
fn a_new_threads_registers_lie_at_the_top_of_its_stack_for_the_program_to_edit() {
    let mut asm = Asm::default();
    create(asm.call(CHANGE_PRIORITY, &[0, 20]), 1, 5);
    for round in 0..2 {
        asm.must_hold(first_frame(1, SP), stack_top(1) - 0x20).store(first_frame(1, A0 + 1), round);
        asm.call(START_THREAD, &[2, 7]);
    }
    asm.exit().at(1).must_be(SP, stack_top(1) - 0x20).must_be(30, stack_top(1) - 0x20);
    asm.say_digit(A0).say_digit(A0 + 1).store(first_frame(1, SP), 0).returns(0);
    assert_eq!(asm.output(), "7071");
}

#[test]
fn a_waiting_threads_registers_lie_below_its_stack_pointer() {
    const SAVED_S0: u32 = 0x40_0000 - 0x280 + 16 * S0;
    let mut asm = Asm::default();
    spawn(asm.call(CHANGE_PRIORITY, &[0, 20]), 1, 5).must_hold(SAVED_S0, 3).store(SAVED_S0, 4);
    asm.call(WAKE, &[2]).exit();
    asm.at(1).set(SP, 0x40_0000).set(S0, 3).call(SLEEP, &[]).say_digit(S0).returns(0);
    assert_eq!(asm.output(), "4");
}

#[test]
fn signalling_a_semaphore_overwrites_the_dead_stack() {
    let mut asm = Asm::default();
    asm.call(CREATE_SEMA, &[ZEROS]).set(SP, 0x40_0000).store(0x3f_ff88, 9).call(SIGNAL_SEMA, &[0]);
    asm.must_hold(0x3f_ff88, 0).exit().passes();
}

#[test]
fn a_switch_keeps_hi_lo_sa_and_the_fpu() {
    // mthi, mtlo, mthi1, mtlo1, mtsa and mtc1 f5, all from s0; then each back to v0.
    let writes = [0x0200_0011, 0x0200_0013, 0x7200_0011, 0x7200_0013, 0x0200_0029, 0x4490_2800];
    let reads = [0x0000_1010, 0x0000_1012, 0x7000_1010, 0x7000_1012, 0x0000_1028, 0x4402_2800];
    let (ctc1_s0, cfc1_v0) = (0x44d0_f800, 0x4442_f800);
    let mut asm = Asm::default();
    spawn(&mut asm, 1, 9).set(S0, 8).words(&writes).words(&[ctc1_s0]).call(SLEEP, &[]);
    for read in reads {
        asm.words(&[read]).must_be(V0, 8);
    }
    asm.words(&[cfc1_v0]).must_be(V0, 0x0100_0009).exit();
    asm.at(1).set(S0, 0x14).words(&writes).words(&[ctc1_s0]).call(WAKE, &[1]).passes();
}

#[test]
fn the_main_thread_is_1_at_priority_0_and_later_ids_only_rise() {
    let mut asm = Asm::default();
    asm.call(GET_THREAD_ID, &[]).must_be(V0, 1).call(DELETE_THREAD, &[0]).must_be(V0, FAILED);
    create(&mut asm, 1, 0).must_be(V0, 2).call(DELETE_THREAD, &[2]).call(REFER_THREAD, &[2, 0]);
    spawn(asm.must_be(V0, 0), 1, 0).must_be(V0, 3).say('m').call(ROTATE, &[0]).say('M').exit();
    asm.at(1).say('t').returns(0);
    assert_eq!(asm.output(), "mtM");
}

#[test]
fn a_handlers_form_of_a_call_does_not_switch_until_an_interrupt_ends() {
    let mut asm = Asm::default();
    asm.call(CHANGE_PRIORITY, &[0, 20]).call(CREATE_SEMA, &[ZEROS]).call(ENABLE_INTC, &[VBLANK]);
    spawn(&mut asm, 1, 5).call(I_SIGNAL_SEMA, &[0]).call(GET_THREAD_ID, &[]).say_digit(V0);
    asm.await_blank().say('m').exit();
    asm.at(1).call(WAIT_SEMA, &[0]).say('t').returns(0);
    assert_eq!(asm.output(), "1tm");
}

#[test]
fn semaphores_start_at_0_keep_their_option_and_forget_a_terminated_waiter() {
    let mut asm = Asm::default();
    asm.call(SIGNAL_SEMA, &[0]).must_be(V0, FAILED).call(CHANGE_PRIORITY, &[0, 20]);
    asm.store(SCRATCHPAD + 20, 77).call(CREATE_SEMA, &[SCRATCHPAD]).must_be(V0, 0);
    spawn(&mut asm, 1, 5).call(REFER_SEMA, &[0, ZEROS]).must_hold(ZEROS + 12, 1);
    asm.must_hold(ZEROS + 20, 77).call(TERMINATE_THREAD, &[2]).call(SIGNAL_SEMA, &[0]);
    asm.call(REFER_SEMA, &[0, ZEROS]).must_hold(ZEROS, 1).must_hold(ZEROS + 12, 0).exit();
    asm.at(1).call(WAIT_SEMA, &[0]).say('!').passes();
}

#[test]
fn di_and_ei_hold_across_a_switch() {
    fn eie_must_be(asm: &mut Asm, enabled: bool) -> &mut Asm {
        asm.words(&[mfc0(V0, STATUS)]).keep_bits(V0, 1 << 16).must_be(V0, u32::from(enabled) << 16)
    }
    let mut asm = Asm::default();
    spawn(asm.call(CHANGE_PRIORITY, &[0, 20]).words(&[DI, SYNC_P]), 1, 5);
    eie_must_be(&mut asm, true).say('m').exit();
    eie_must_be(asm.at(1), false).say('t').words(&[EI]).call(SLEEP, &[]);
    assert_eq!(asm.output(), "tm");
}

#[test]
fn a_threads_function_returns_to_the_routine_that_setup_thread_was_given() {
    let mut asm = Asm::default();
    asm.call(SETUP_THREAD, &[0, u32::MAX, 0x1000, ZEROS, place(2)]).call(CHANGE_PRIORITY, &[0, 20]);
    spawn(&mut asm, 1, 5).call(REFER_THREAD, &[2, 0]).must_be(V0, 0).exit();
    asm.at(1).say('t').returns(0).at(2).say('r').call(EXIT_DELETE_THREAD, &[]);
    assert_eq!(asm.output(), "tr");
}

#[test]
fn counting_a_wakeup_or_deleting_a_semaphore_makes_a_switch_that_was_due() {
    for (call, id) in [(WAKE, 2), (DELETE_SEMA, 0)] {
        let mut asm = Asm::default();
        asm.call(CHANGE_PRIORITY, &[0, 20]).call(CREATE_SEMA, &[ZEROS]);
        spawn(&mut asm, 1, 5).call(I_WAKE, &[2]).say('m').call(call, &[id]).say('M').exit();
        asm.at(1).call(SLEEP, &[]).say('t').returns(0);
        assert_eq!(asm.output(), "mtM");
    }
}
