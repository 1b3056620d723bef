//! The EE kernel, through its system calls.

use super::*;

#[test]
fn the_best_priority_runs_and_equals_take_turns_only_when_told() {
    let mut asm = Asm::default();
    for (number, priority) in [(1, 9), (2, 9), (3, 5)] {
        spawn(&mut asm, number, priority);
    }
    asm.say('m').call(CHANGE_PRIORITY, &[0, 20]).say('M').exit();
    asm.at(1).say('a').call(ROTATE, &[9]).say('A').returns(0);
    asm.at(2).say('b').returns(0);
    asm.at(3).say_digit(A0).returns(0);
    assert_eq!(asm.output(), "m3abAM");
}

#[test]
fn wakeups_are_counted_and_never_for_the_running_thread() {
    let mut asm = Asm::default();
    spawn(&mut asm, 1, 9)
        .call(WAKE, &[2])
        .call(WAKE, &[1])
        .say_digit(V0)
        .call(SLEEP, &[])
        .say('m')
        .exit();
    asm.at(1).call(SLEEP, &[]).say('a').call(WAKE, &[1]).say('!');
    assert_eq!(asm.output(), "/am");
}

#[test]
fn semaphores_serve_in_arrival_order_and_fail_released_waits() {
    let mut asm = Asm::default();
    asm.call(CHANGE_PRIORITY, &[0, 20]).call(CREATE_SEMA, &[ZEROS]);
    for (number, priority) in [(1, 9), (2, 5), (3, 5), (4, 5)] {
        spawn(&mut asm, number, priority);
    }
    asm.call(SIGNAL_SEMA, &[0])
        .call(RELEASE_WAIT, &[4])
        .call(SIGNAL_SEMA, &[0])
        .call(DELETE_SEMA, &[0])
        .exit();
    for (number, letter) in (1..).zip("abcd".chars()) {
        asm.at(number).call(WAIT_SEMA, &[0]).say(letter).say_digit(V0).returns(0);
    }
    assert_eq!(asm.output(), "a0c/b0d/");
}

#[test]
fn handlers_run_in_order_until_one_cancels_and_keep_the_threads_registers() {
    let mut asm = Asm::default();
    for (number, next) in [(1, u32::MAX), (2, u32::MAX), (3, u32::MAX), (4, 0)] {
        asm.call(ADD_INTC_HANDLER, &[VBLANK, place(number), next, number]);
    }
    asm.call(SET_VSYNC_FLAG, &[ZEROS, 0]).call(ENABLE_INTC, &[VBLANK]).say_digit(V0);
    asm.set(S0, 7).call(SLEEP, &[]).say_digit(S0).load(V0, ZEROS).say_digit(V0).exit();
    asm.at(1).say('a').set(S0, 0).call(I_WAKE, &[1]).returns(0);
    asm.at(2).say('b').returns(u32::MAX);
    asm.at(3).say('!').returns(0);
    asm.at(4).say_digit(A0).say_digit(A0 + 1).returns(0);
    assert_eq!(asm.output(), "124ab71");
}

#[test]
fn alarms_ring_in_time_order_unless_released() {
    let mut asm = Asm::default();
    asm.call(SET_ALARM, &[100, place(1), 2]).call(SET_ALARM, &[10, place(2), 1]);
    asm.call(SET_ALARM, &[50, place(2), 9])
        .call_with(RELEASE_ALARM, &[Register(V0)])
        .call(SLEEP, &[])
        .exit();
    asm.at(1).say_digit(A0 + 2).call(I_WAKE, &[1]).returns(0);
    asm.at(2).say_digit(A0 + 2).returns(0);
    assert_eq!(asm.output(), "12");
    let lines = asm.finish().0.cycles() as f64 / 18_743.0;
    assert!((99.0..101.5).contains(&lines), "{lines} lines");
}

#[test]
fn a_program_installs_calls_and_timer_3s_routine_which_run_in_kernel_mode() {
    let mut asm = Asm::default();
    asm.call(SET_SYSCALL, &[0x5a, place(1)]).call(0x5a, &[3]).say_digit(V0);
    asm.call(SET_SYSCALL, &[0x12c, place(2)]).store(0x1000_1820, 5).store(0x1000_1810, 0x583);
    asm.call(SLEEP, &[]).exit();
    asm.at(1).store(0x8007_6000, 6).say_digit(A0).returns(4);
    asm.at(2).load(V0, 0x8007_6000).say_digit(V0).call(I_WAKE, &[1]).returns(0);
    assert_eq!(asm.output(), "346");
}

#[test]
fn a_null_store_is_a_crash_unless_the_program_handles_exceptions() {
    let mut asm = Asm::default();
    asm.store(0, 1);
    let Stop::Crashed(cause) = asm.finish().1 else { panic!("no crash") };
    assert!(cause.contains("store to unmapped address 0x00000000 at 0x00100010"), "{cause}");

    let mut asm = Asm::default();
    asm.call(SET_COMMON_HANDLER, &[9, place(1)]).words(&[0x0000_000d]).say('m').exit();
    // mfc0 k0, EPC; addiu k0, 4; mtc0 k0, EPC; sync.p; eret
    asm.at(1).say('h').words(&[0x401a_7000, 0x275a_0004, 0x409a_7000, 0x0000_040f, 0x4200_0018]);
    assert_eq!(asm.output(), "hm");
}

#[test]
fn a_run_ends_with_its_last_thread_and_a_hang_says_what_waits() {
    assert_eq!(Asm::default().call(EXIT_DELETE_THREAD, &[]).finish().1, Stop::NoThreads);
    let stop = Asm::default().call(CREATE_SEMA, &[ZEROS]).call(WAIT_SEMA, &[0]).finish().1;
    assert!(
        matches!(&stop, Stop::Hung(text) if text.contains("waits for semaphore 0")),
        "{stop:?}"
    );
}

#[test]
fn an_unknown_call_is_reported_once() {
    let (machine, _) = Asm::default().call(0x3f, &[]).call(0x3f, &[]).exit().finish();
    let [unknown] = machine.unimplemented() else { panic!("{:?}", machine.unimplemented()) };
    assert_eq!(
        (unknown.name.as_str(), unknown.pc),
        ("EE system call 0x3f (with no name)", 0x10_000c)
    );
}

#[test]
fn exec_starts_afresh_and_load_exec_passes_arguments() {
    let mut next = Asm::default();
    next.call(SETUP_THREAD, &[0, u32::MAX, 0x1000, ZEROS]).load(V0, ZEROS).say_digit(V0);
    next.call(CREATE_SEMA, &[0x40_0000]).say_digit(V0).exit();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("next.elf"), next.elf()).unwrap();

    let mut asm = Asm::default();
    asm.call(CREATE_SEMA, &[ZEROS]).call(EXEC, &[place(1), 0, 0, 0]);
    asm.at(1).call(CREATE_SEMA, &[ZEROS]).say_digit(V0).call(LOAD_EXEC, &[place(2), 1, place(3)]);
    asm.at(2).text("host:next.elf").at(3).words(&[place(2)]);
    let mut machine = asm.boot(&Options { host: Some(folder.path().into()), ..Options::default() });
    assert_eq!(finish(&mut machine), Stop::Exited(0));
    assert_eq!(machine.take_console(), b"020");
    assert_eq!(machine.elf().unwrap().name, "host:next.elf");
}

#[test]
fn load_exec_reboots_the_iop_and_closes_the_link() {
    const SIF0_CHCR: u32 = 0x1000_c000;
    const IOP_BUFFER: u32 = 0x8000_0000;
    const IOP_BYTE: usize = 0x10_0000;
    let mut next = Asm::default();
    next.wait(SIF0_CHCR, 0x100, false).call(SIF_GET_REG, &[IOP_BUFFER]).say_digit(V0).exit();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("next.elf"), next.elf()).unwrap();

    let mut asm = Asm::default();
    asm.call(SIF_SET_D_CHAIN, &[]).call(SIF_SET_REG, &[IOP_BUFFER, 7]).say_digit(V0);
    asm.call(LOAD_EXEC, &[place(1), 0, 0]).at(1).text("host:next.elf");
    let mut machine = asm.boot(&Options { host: Some(folder.path().into()), ..Options::default() });
    machine.iop_mut().ram_mut(IOP_BYTE..IOP_BYTE + 1).fill(1);
    assert_eq!(finish(&mut machine), Stop::Exited(0));
    assert_eq!((machine.take_console(), machine.iop().ram()[IOP_BYTE]), (b"70".to_vec(), 0));
}

#[test]
fn an_unused_thread_id_has_status_0_and_an_impossible_one_fails() {
    let mut asm = Asm::default();
    asm.call(REFER_THREAD, &[200, ZEROS]).say_digit(V0);
    asm.call(REFER_THREAD, &[256, ZEROS]).say_digit(V0).exit();
    assert_eq!(asm.output(), "0/");
}

#[test]
fn the_rom_has_a_directory_for_programs_to_search() {
    let mut asm = Asm::default();
    asm.call(SET_SYSCALL, &[0x5a, place(1)]).call(0x5a, &[]).exit();
    // Steps through the ROM by quadwords until one starts with "RESE".
    asm.at(1).set(S0, 0xbfc0_0000).set(A0, u32::from_le_bytes(*b"RESE"));
    asm.words(&[0x8e02_0000, 0x1444_fffe, 0x2610_0010]).say('r').returns(0);
    assert_eq!(asm.output(), "r");
}
