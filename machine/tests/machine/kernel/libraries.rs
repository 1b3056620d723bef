//! Library code that looks into the kernel, or patches it.

use super::*;

/// Joins the 16-bit fields of two instructions at `base`, and loads that table's entry into s1.
fn look_up(asm: &mut Asm, [upper, lower]: [i16; 2], index: i16) -> &mut Asm {
    asm.words(&[lw(V0, upper, S1), lw(S1, lower, S1)]).keep_bits(S1, 0xffff);
    // sll v0, v0, 16; or s1, s1, v0
    asm.words(&[0x0002_1400, 0x0222_8825, lw(S1, 4 * index, S1)])
}

fn find_call(asm: &mut Asm, number: i32) -> &mut Asm {
    look_up(asm.set(S1, 0x8000_02f0), [0, 8], number as i16)
}

const JR_S1: u32 = 0x0220_0008;

#[test]
fn the_exception_table_is_found_through_its_setter_and_a_routine_can_pass_on_to_ours() {
    let mut asm = Asm::default();
    look_up(find_call(&mut asm, SET_REFILL_HANDLER), [0x14, 0x20], 8);
    asm.call(SET_COMMON_HANDLER, &[8, place(1)]).call(GET_THREAD_ID, &[]).say_digit(V0);
    asm.call_with(SET_COMMON_HANDLER, &[Value(8), Register(S1)]).call(SET_COMMON_HANDLER, &[13, 4]);
    look_up(find_call(&mut asm, SET_REFILL_HANDLER), [0x14, 0x20], 13).must_be(S1, 4).exit();
    asm.at(1).say('s').words(&[JR_S1, 0]);
    assert_eq!(asm.output(), "s1s");
}

#[test]
fn the_interrupt_table_is_found_through_its_setter_and_a_routine_can_pass_on_to_ours() {
    let mut asm = Asm::default();
    look_up(find_call(&mut asm, SET_INTERRUPT_HANDLER), [0x10, 0x1c], 2);
    asm.call(SET_INTERRUPT_HANDLER, &[2, place(1)]).call(SET_ALARM, &[5, place(2), 0]);
    asm.wait(ZEROS, 1, true).exit();
    asm.at(1).set(K0, 0x1000_f180).set(27, 'i'.into()).words(&[sw(27, 0, K0), JR_S1, 0]);
    asm.at(2).say('a').store(ZEROS, 1).returns(0);
    assert_eq!(asm.output(), "ia");
}

#[test]
fn the_table_has_no_dvr_calls_and_the_first_call_in_reset_is_the_kernels_printf() {
    let mut asm = Asm::default();
    find_call(&mut asm, 0x87).must_be(S1, 0).call(0x86, &[]).must_be(V0, FAILED);
    find_call(&mut asm, RESET_EE).words(&[lw(S0, 12, S1)]).copy(V0, S0).keep_bits(V0, 0x7c00_0000);
    // sll s0, s0, 2; or s0, s0, v0
    asm.must_be(V0, 0x0c00_0000).keep_bits(S0, 0x3ff_ffff).set(V0, 1 << 31);
    asm.words(&[0x0010_8080, 0x0202_8025]).call_with(SET_SYSCALL, &[Value(0x3f), Register(S0)]);
    asm.call(0x3f, &[place(1), 12, 12, 12]).exit().at(1).text("%-3d%%%03X%3u");
    assert_eq!(asm.output(), "12 %00C 12");
}

#[test]
fn a_call_is_patched_in_place_as_well_as_through_the_table() {
    let mut asm = Asm::default();
    // lui k0, 0x10; ori k0, 0x400; jr k0; nop
    find_call(&mut asm, GET_THREAD_ID);
    for (offset, word) in [(0, 0x3c1a_0010), (4, 0x375a_0400), (8, 0x0340_0008), (12, 0)] {
        asm.set(V0, word).words(&[sw(V0, offset, S1)]);
    }
    asm.call(GET_THREAD_ID, &[]).must_be(V0, 9).exit().at(1).returns(9).passes();
}

#[test]
fn a_search_of_kernel_memory_for_two_installed_calls_finds_the_table() {
    let mut asm = Asm::default();
    asm.call(SET_SYSCALL, &[0x5a, place(1)]).call(SET_SYSCALL, &[0x5b, place(2)]);
    asm.call(FIND_ADDRESS, &[0x8000_0000, 0x8008_0000, place(1)]).copy(S0, V0);
    // addiu s0, s0, 4
    asm.call(FIND_ADDRESS, &[0x8000_0000, 0x8008_0000, place(2)]).words(&[0x2610_0004]);
    asm.must_equal(V0, S0).words(&[lw(S0, (GET_THREAD_ID - 0x5b) as i16 * 4, S0)]);
    find_call(&mut asm, GET_THREAD_ID).must_equal(S0, S1).exit().passes();
}

#[test]
fn an_alarm_patch_calls_back_in_user_mode_and_comes_back_through_call_8() {
    let mut asm = Asm::default();
    asm.call(SET_SYSCALL, &[0x12c, place(1)]).call(SET_SYSCALL, &[8, place(3)]);
    asm.store(0x1000_1820, 5).store(0x1000_1810, 0x583).call(SLEEP, &[]).say('m').exit();
    asm.at(1).copy(S0, 31).copy(S1, SP).set(K0, place(2)).words(&[mtc0(K0, EPC), mfc0(K0, STATUS)]);
    // ori k0, k0, 0x12
    asm.words(&[0x375a_0012, mtc0(K0, STATUS), SYNC_P, ERET]);
    asm.at(2).set(SP, 0x8_1fc0).say('u').call(I_WAKE, &[1]).call(-8, &[]);
    asm.at(3).say('k').copy(31, S0).copy(SP, S1).returns(0);
    assert_eq!(asm.output(), "ukm");
}

#[test]
fn a_deci2_send_ends_with_an_error_for_a_null_buffer_and_sockets_run_out() {
    let mut asm = Asm::default();
    asm.store(ZEROS, 0x210).store(ZEROS + 8, place(2)).call(DECI2, &[1, ZEROS]).must_be(V0, 1);
    asm.store(ZEROS + 16, 1).call(DECI2, &[3, ZEROS + 16]).call(DECI2, &[4, ZEROS + 16]);
    for _ in 0..32 {
        asm.call(DECI2, &[1, ZEROS]);
    }
    asm.must_be(V0, FAILED).exit();
    asm.at(2).say_digit(A0).store(ZEROS + 24, 16).call(DECI2, &[-6i32 as u32, ZEROS + 16]);
    asm.say_digit(V0).returns(0);
    assert_eq!(asm.output(), "3/4/");
}

#[test]
fn a_patch_of_the_kernel_keeps_load_exec_from_clearing_the_ram_below_an_address() {
    const KEPT: u32 = 0x9_0000;
    const CLEARED: u32 = 0xa_0000;
    let folder = tempfile::tempdir().unwrap();
    let mut next = Asm::default();
    next.must_hold(KEPT, 1).must_hold(CLEARED, 0).say('n').exit();
    std::fs::write(folder.path().join("next.elf"), next.elf()).unwrap();

    let mut asm = Asm::default();
    // The search is for `lui a0, 8`, a `jal`, and `ori a0, a0, 0x2000`.
    asm.call(FIND_ADDRESS, &[0x8000_1000, 0x8008_0000, 0x3c04_0008]).copy(S0, V0);
    asm.words(&[lw(V0, 4, S0)]).keep_bits(V0, 0x7c00_0000).must_be(V0, 0x0c00_0000);
    asm.words(&[lw(V0, 8, S0)]).must_be(V0, 0x3484_2000);
    asm.set(V0, 0x3c04_0000 | CLEARED >> 16).words(&[sw(V0, 0, S0)]);
    asm.set(V0, 0x3484_0000).words(&[sw(V0, 8, S0)]).store(KEPT, 1).store(CLEARED, 1);
    asm.call(LOAD_EXEC, &[place(1), 0, 0]).at(1).text("next.elf");
    let mut machine = asm.boot(&Options { host: Some(folder.path().into()), ..Options::default() });
    assert_eq!((finish(&mut machine), machine.take_console()), (Stop::Exited(0), b"n".to_vec()));
}
