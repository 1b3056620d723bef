//! Starting programs: the first one, `ExecPS2` and `LoadExecPS2`.

use super::*;

#[test]
fn a_program_starts_with_its_entry_in_a0_and_sets_up_its_stack_heap_and_arguments() {
    let mut asm = Asm::default();
    asm.must_be(A0, place(0)).store(ZEROS + 8, 1);
    for _ in 0..2 {
        asm.call(SETUP_THREAD, &[0, u32::MAX, 0x8000, ZEROS]).must_be(V0, 0x1ff_f000 - 0x2a0);
    }
    asm.call(GET_THREAD_ID, &[]).must_be(V0, 1).must_hold(ZEROS, 1).must_hold(ZEROS + 8, 0);
    asm.must_hold(ZEROS + 68, u32::from_le_bytes(*b"host"));
    asm.call(SETUP_HEAP, &[ZEROS, u32::MAX]).call(END_OF_HEAP, &[]).must_be(V0, 0x1ff_7000);
    asm.exit().passes();
}

#[test]
fn exec_ends_handlers_and_transfers_resets_the_gs_and_clears_the_scratchpad() {
    const VIF1_CHCR: u32 = 0x1000_9000;
    let mut asm = Asm::default();
    asm.call(ADD_INTC_HANDLER, &[VBLANK, place(3), 0, 0]).call(ENABLE_INTC, &[VBLANK]);
    spawn(&mut asm, 3, 9).store(SCRATCHPAD, 1).store(VIF1_CHCR, 5).call(GS_PUT_IMR, &[0x7b00]);
    asm.call(EXEC, &[place(1), 44, 2, place(2)]);
    asm.at(1).must_be(GP, 44).must_hold(SCRATCHPAD, 0).must_hold(VIF1_CHCR, 0);
    asm.must_hold(INTC_MASK, 0x1000).call(GS_GET_IMR, &[]).must_be(V0, 0xff00);
    asm.call(SETUP_THREAD, &[0, u32::MAX, 0x1000, ZEROS]).must_hold(ZEROS, 2);
    asm.call(CHANGE_PRIORITY, &[0, 20]).call(ENABLE_INTC, &[VBLANK]).await_blank().exit();
    asm.at(2).words(&[place(2) + 8; 2]).text("word").at(3).say('!').returns(0).passes();
}

#[test]
fn an_unpack_takes_its_data_before_any_stcycl_at_the_start_and_after_a_reset() {
    const UNPACK_ONE_WORD: u32 = 0x6001_0000;
    const STCYCL_0: u32 = 0x0100_0000;
    const CHCR: u32 = 0x00;
    const MADR: u32 = 0x10;
    const QWC: u32 = 0x20;
    for (channel, vu_data) in [(0x1000_8000, 0x1100_4000), (0x1000_9000, 0x1100_c000)] {
        let mut asm = Asm::default();
        asm.store(SCRATCHPAD, UNPACK_ONE_WORD).store(SCRATCHPAD + 8, STCYCL_0);
        for word in [11, 22] {
            asm.store(SCRATCHPAD + 4, word).store(channel + MADR, 1 << 31).store(channel + QWC, 1);
            asm.store(channel + CHCR, 0x101).dawdle(1000).must_hold(vu_data, word);
            asm.call(RESET_EE, &[0x24]);
        }
        asm.exit().passes();
    }
}

#[test]
fn load_exec_of_nothing_or_of_the_browser_ends_the_run() {
    for path in ["", "rom0:OSDSYS", "rom:OSDSYS", "rom0:PS2LOGO"] {
        Asm::default().call(LOAD_EXEC, &[place(1), 0, 0]).say('!').at(1).text(path).passes();
    }
    Asm::default().call(LOAD_EXEC, &[0, 0, 0]).say('!').passes();
}

#[test]
fn load_exec_looks_on_the_disc_for_a_path_with_no_device() {
    let demo =
        twinstep_machine::Program::from_static("demo", twinstep_testroms::DEMO_DISC).unwrap();
    let bare = demo.boot_path.strip_prefix("cdrom0:").unwrap();
    for (path, argument) in [(bare, ""), (&bare[1..], ""), ("rom0:PS2LOGO", &demo.boot_path)] {
        let mut asm = Asm::default();
        asm.call(LOAD_EXEC, &[place(1), 1, place(3)]).at(1).text(path).at(2).text(argument);
        let mut machine = locale::boot_with(asm.at(3).words(&[place(2)]), demo.disc.clone(), None);
        machine.run();
        assert_eq!(machine.elf().unwrap().bytes(), demo.elf.as_ref().unwrap().bytes(), "{path}");
    }
}

#[test]
fn load_exec_drops_the_old_programs_code_patches_and_tlb_entries() {
    let folder = tempfile::tempdir().unwrap();
    let mut next = Asm::default();
    next.call(GET_THREAD_ID, &[]).say_digit(V0).load(V0, 0x4000_0000);
    std::fs::write(folder.path().join("next.elf"), next.elf()).unwrap();

    let mut asm = Asm::default();
    asm.call(SET_SYSCALL, &[0x2f, place(2)]).call(SET_TLB_ENTRY, &[47, 0, 0x4000_0000, 0x801f, 1]);
    asm.load(V0, 0x4000_0000).call(LOAD_EXEC, &[place(1), 0, 0]).at(1).text("next.elf");
    let mut machine = asm.boot(&Options { host: Some(folder.path().into()), ..Options::default() });
    let stop = finish(&mut machine);
    assert!(matches!(&stop, Stop::Crashed(cause) if cause.contains("0x40000000")), "{stop:?}");
    assert_eq!(machine.take_console(), b"1");
}
