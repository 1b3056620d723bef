use super::*;

const VIF1_ERR: u32 = 0x1000_3c20;
const VU_FBRST: u32 = 28;

// Bits of VIFn_STAT.
const DECODING: u32 = 2;
const WAITS_FOR_UNIT: u32 = 4;
const WAITS_FOR_GIF: u32 = 8;
const STOPPED: u32 = 0x100;
const BROKEN: u32 = 0x200;
const INTERRUPT_STALL: u32 = 0xc00;
const BAD_CODE: u32 = 0x2000;

// Pairs of instructions, the lower first.
const NOP: [u32; 2] = [0x8000_033c, 0x2ff];
const LAST: [u32; 2] = [NOP[0], NOP[1] | 1 << 30];
const T_BIT: [u32; 2] = [NOP[0], NOP[1] | 1 << 27];
const LOOP: [u32; 2] = [0x4000_07ff, NOP[1]];
const XGKICK: [u32; 2] = [0x8000_06fc, NOP[1]];

/// An MPG with its program.
fn program(at: u32, pairs: &[[u32; 2]]) -> Vec<u32> {
    [&[0, 0x4a00_0000 | (pairs.len() as u32) << 16 | at], pairs.as_flattened()].concat()
}

fn unpacked(probe: &Probe, count: usize) -> &[[u32; 4]] {
    bytemuck::cast_slice(&probe.board.vu1.data()[..count])
}

#[test]
fn the_fifo_is_filled_in_slices_of_eight_as_on_a_console() {
    for (stall_at, stat, left) in [
        (0, 0x0e00_0c02, 14),
        (1, 0x0d00_0c02, 14),
        (3, 0x0d00_0c02, 14),
        (20, 0x0900_0c02, 14),
        (21, 0x1000_0c02, 6),
    ] {
        let (mut probe, mut codes) = (Probe::new(), [0; 120]);
        codes[stall_at] = INTERRUPT;
        probe.send_codes(&codes);
        assert_eq!((probe.read(VIF1_STAT), probe.read(VIF1 + QWC)), (stat, left), "{stall_at}");
    }
}

#[test]
fn a_transfer_ends_into_the_fifo_of_a_stalled_vif_and_cancels_no_stall() {
    let mut probe = Probe::new();
    probe.send_codes(&[INTERRUPT, 0, 0, 0, MARK | 1]);
    assert_eq!(probe.read(VIF1_STAT), INTERRUPT_STALL | DECODING);
    assert_eq!((probe.is_started(VIF1), probe.read(INTC_STAT)), (false, 1 << 5));
    probe.write(INTC_STAT, 1 << 5).send_codes(&[MARK | 2]);
    assert_eq!((probe.read(VIF1_MARK), probe.read(INTC_STAT)), (0, 0));
    assert_eq!(probe.write(VIF1_FBRST, 8).settle().read(VIF1_MARK), 2);
}

#[test]
fn vif0_interrupts_too_and_holds_eight_quadwords() {
    let mut probe = Probe::new();
    probe.send(VIF0, &[&[INTERRUPT.into()], &[0; 19][..]].concat()).settle();
    assert_eq!((probe.read(INTC_STAT), probe.read(VIF0 + QWC)), (1 << 4, 12));
}

#[test]
fn a_mark_interrupts_without_a_stall_and_a_store_clears_its_flag() {
    let mut probe = Probe::new();
    probe.send_codes(&[INTERRUPT | MARK | 1, STCYCL_1]);
    assert_eq!((probe.read(VIF1_STAT), probe.read(0x1000_3c40)), (0x840, 0x101));
    assert_eq!(probe.write(VIF1_MARK, 0).read(VIF1_STAT), 0x800);
}

#[test]
fn a_code_in_a_tag_can_stall_and_the_chain_can_be_paused_there() {
    let mut probe = Probe::new();
    let list = [tag(CNT, 40, 0) | u128::from(INTERRUPT) << 64 | u128::from(STCYCL_1) << 96];
    probe.put(LIST + 40 * 16, &[(MARK | 3).into(), tag(END, 0, 0)]);
    let chcr = probe.start_chain(VIF1, &list, CHAIN | TTE).settle().write(VIF1, 0).read(VIF1);
    assert_eq!(probe.read(0x1000_3c40), 0);
    probe.write(VIF1_FBRST, 8).settle().write(VIF1, chcr | STR).settle();
    assert_eq!([0x1000_3c40, VIF1_MARK, D_STAT].map(|at| probe.read(at)), [0x101, 3, 2]);
}

#[test]
fn an_interrupt_bit_waits_for_the_end_of_its_command_and_survives_a_stop() {
    let mut probe = Probe::new();
    probe.send_codes(&[0, 0, 0, INTERRUPT | 0x2000_0000]).write(VIF1_FBRST, 4);
    assert_eq!((probe.read(VIF1_STAT), probe.read(INTC_STAT)), (1, 0));
    probe.send_codes(&[0x55]);
    assert_eq!(probe.read(VIF1_STAT), STOPPED | INTERRUPT_STALL | DECODING);
    assert_eq!(probe.read(INTC_STAT), 1 << 5);
}

#[test]
fn a_force_break_stalls_unless_it_comes_with_a_reset() {
    for (fbrst, stat, mark) in [(2, BROKEN, 0), (3, 0, 4), (7, 0, 4)] {
        let mut probe = Probe::new();
        assert_eq!(probe.write(VIF1_FBRST, fbrst).read(VIF1_STAT), stat);
        assert_eq!(probe.send_codes(&[MARK | 4]).read(VIF1_MARK), mark);
    }
}

#[test]
fn a_reset_drops_the_command_and_the_path3_mask_and_keeps_the_settings() {
    let mut probe = Probe::new();
    let row = [0x3000_0000, 1, 2, 3, 4];
    let settings = [0x0100_0204, 0x0300_0010, 0x0200_0020, 0x0500_0001, 0x2000_0000, 0x55];
    probe.send_codes(&[&row[..], &settings, &[MASK_PATH3, 0x6c10_0000]].concat());
    probe.write(VIF1_ERR, 7).write(VIF1_FBRST, 1);
    assert_eq!([VIF1_STAT, VIF1_ERR, GIF_STAT].map(|at| probe.read(at)), [0; 3]);
    let kept = [0x40, 0x50, 0x70, 0xa0, 0xb0, 0x130].map(|offset| probe.read(VIF1_STAT + offset));
    assert_eq!(kept, [0x204, 1, 0x55, 0x10, 0x20, 4]);
    assert_eq!(probe.send_codes(&[MARK | 4]).read(VIF1_MARK), 4);
}

#[test]
fn command_12_is_an_error_and_no_flush_and_err_masks_both_kinds_of_stall() {
    let codes = [program(0, &[LOOP, NOP]), vec![MSCAL, 0x1200_0000]].concat();
    assert_eq!(Probe::new().send_codes(&codes).read(VIF1_STAT) & 0xff07, BAD_CODE);
    let mut probe = Probe::new();
    probe.write(VIF1_ERR, 5).send_codes(&[0x1200_0000, INTERRUPT, STCYCL_1]);
    assert_eq!([VIF1_STAT, INTC_STAT, 0x1000_3c40].map(|at| probe.read(at)), [0, 0, 0x101]);
}

#[test]
fn commands_wait_for_a_program_that_a_t_bit_has_stopped() {
    for command in [FLUSHE, MSCAL | 1] {
        for restarts in [false, true] {
            let mut probe = Probe::new();
            probe.board.vu1.write_control(VU_FBRST, 8);
            probe.send_codes(
                &[program(0, &[T_BIT, LAST, NOP]), vec![MSCAL, command, MARK | 1]].concat(),
            );
            assert_eq!((probe.read(INTC_STAT), probe.read(VIF1_MARK)), (1 << 7, 0));
            assert_eq!(probe.read(VIF1_STAT) & WAITS_FOR_UNIT, WAITS_FOR_UNIT);
            if restarts {
                probe.board.start_vu1(&mut probe.kernel, &mut probe.core, 1);
            } else {
                probe.board.vu1.write_control(VU_FBRST, 2);
            }
            assert_eq!(probe.settle().read(VIF1_MARK), 1);
            assert_eq!(probe.read(VIF1_STAT) & WAITS_FOR_UNIT, 0);
        }
    }
}

#[test]
fn programs_and_their_start_wrap_in_micro_memory() {
    let mut probe = Probe::new();
    probe.send_codes(&[program(0x7ff, &[NOP, LAST, NOP]), vec![MSCAL | 0xfff, FLUSHE]].concat());
    assert_eq!(probe.board.vu1.code()[0], bytemuck::cast::<_, u64>(LAST));
    assert_eq!((probe.board.vu1.running(), probe.board.vu1.pc()), (false, 2));
}

#[test]
fn a_running_program_sees_an_unpack_that_follows_its_start() {
    // LQ VF1 from quadword 0, early and late, with an SQ of each.
    let (load, store) = ([0x01e1_0000, NOP[1]], |to: u32| [0x03e0_0800 | to, NOP[1]]);
    let pairs = [&[load, store(1)], &[NOP; 40][..], &[load, store(2), LAST, NOP]].concat();
    // The NOPs move the start across the ends of slices.
    for nops in 0..12 {
        let start = [STCYCL_1, MSCAL, 0, 0, 0, 0x6001_0000, 7];
        let codes = [&program(0, &pairs)[..], &vec![0; 4 * nops], &start].concat();
        assert_eq!(unpacked(Probe::new().send_codes(&codes), 3), [[7; 4], [0; 4], [7; 4]]);
    }
}

#[test]
fn flush_and_mscalf_wait_for_path1_and_flushe_does_not() {
    for (command, passes) in [(FLUSHE, true), (FLUSH, false), (FLUSHA, false), (0x1500_0001, false)]
    {
        let mut probe = Probe::new();
        probe.board.vu1.data_mut()[..2].copy_from_slice(&labelled(5, 2));
        let codes = [program(0, &[XGKICK, LAST, NOP]), vec![MSCAL, command, MARK | 1]].concat();
        probe.write(GIF_CTRL, 8).send_codes(&codes);
        assert_eq!(probe.read(VIF1_MARK) == 1, passes, "{command:#x}");
        assert_eq!(probe.read(VIF1_STAT) & WAITS_FOR_GIF == 0, passes);
        probe.write(GIF_CTRL, 0).settle();
        assert_eq!((probe.read(VIF1_MARK), probe.label()), (1, 5));
    }
}

#[test]
fn the_lanes_that_a_format_lacks_are_a_consoles() {
    let check = |codes: &[u32], expected: &[[u32; 4]]| {
        let mut probe = Probe::new();
        probe.send_codes(&[STCYCL_1]).send_codes(codes);
        assert_eq!(unpacked(&probe, expected.len()), expected, "{codes:x?}");
    };
    check(&[0, 0x6402_0000, 1, 2, 3, 4], &[[1, 2, 1, 2], [3, 4, 3, 4]]);
    check(&[0x6402_0000, 1, 2, 3, 4], &[[1, 2, 1, 0], [3, 4, 3, 0]]);
    check(&[0x6803_0000, 1, 2, 3, 4, 5, 6, 7, 8, 9], &[[1, 2, 3, 0], [4, 5, 6, 7], [7, 8, 9, 0]]);
    check(&[0, 0x6803_0000, 1, 2, 3, 4, 5, 6, 7, 8, 9], &[[1, 2, 3, 4], [4, 5, 6, 0]]);
    let halves = [0x6903_0000, 0x2_0001, 0x4_0003, 0x6_0005, 0x8_0007, 0xa_0009];
    check(&halves, &[[1, 2, 3, 4], [4, 5, 6, 0], [7, 8, 9, 10]]);
}

#[test]
fn unpack_wraps_takes_zero_as_256_and_adds_nothing_to_v4_5() {
    let mut probe = Probe::new();
    probe.send_codes(&[STCYCL_1, 0x6002_03ff, 1, 2]);
    assert_eq!(unpacked(&probe, 1), [[2; 4]]);
    // With WL 0 and CL 1, one vector is read and the other 255 are filled.
    probe.send_codes(&[0x0100_0001, 0x6000_0000, 9, MARK | 1]);
    assert_eq!((unpacked(&probe, 1)[0], probe.read(VIF1_MARK)), ([9; 4], 1));
    probe.send_codes(&[STCYCL_1, 0x3000_0000, 1, 1, 1, 1, 0x0500_0001, 0x6f01_0000, 0x8001]);
    assert_eq!(unpacked(&probe, 1), [[8, 0, 0, 0x80]]);
}

#[test]
fn a_filling_write_ends_without_more_data() {
    let mut probe = Probe::new();
    probe.send_codes(&[0x3000_0000, 1, 2, 3, 4, 0x2000_0000, 0x5555_5500, 0x0100_0401]);
    probe.send_codes(&[0, 0, 0x7004_0000, 9]);
    assert_eq!((unpacked(&probe, 4)[3], probe.read(VIF1_STAT)), ([1, 2, 3, 4], 0));
}

#[test]
fn a_store_to_the_fifo_leaves_the_channel_alone_and_may_be_a_word() {
    let mut probe = Probe::new();
    probe.write(VIF1 + QWC, 5).write(VIF1_FIFO, MARK | 2);
    assert_eq!((probe.read(VIF1_MARK), probe.read(VIF1 + QWC)), (2, 5));
}

#[test]
fn the_data_of_a_direct_follows_its_command_at_any_word() {
    let data = [labelled(1, 2), labelled(2, 3)].concat();
    for padding in 0..4 {
        let mut probe = Probe::new();
        let codes = [&vec![0; padding][..], &[DIRECT | 5], words(&data), &[MARK | 7]].concat();
        // The GIF takes nothing at first, and the stream comes in two transfers.
        probe.write(GIF_CTRL, 8).send_codes(&codes[..12]).write(GIF_CTRL, 0).settle();
        assert_eq!((probe.label(), probe.read(VIF1_MARK)), (1, 0), "{padding}");
        probe.send_codes(&codes[12..]);
        assert_eq!((probe.label(), probe.read(VIF1_MARK)), (2, 7), "{padding}");
    }
}

#[test]
fn the_halves_of_tags_are_data_to_a_direct() {
    let mut probe = Probe::new();
    let [head, write] = labelled(9, 2)[..] else { unreachable!() };
    let list = [
        tag(CNT, 1, 0) | u128::from(DIRECT | 2) << 96,
        head,
        tag(CNT, 0, 0) | write << 64,
        tag(END, 1, 0) | write >> 64 << 64,
        (MARK | 7).into(),
    ];
    probe.start_chain(VIF1, &list, CHAIN | TTE).settle();
    assert_eq!((probe.label(), probe.read(VIF1_MARK)), (9, 7));
}

#[test]
fn a_bad_command_has_no_interrupt_bit() {
    let mut probe = Probe::new();
    probe.write(VIF1_ERR, 4).send_codes(&[INTERRUPT | 0x0800_0000, 0, MARK | 7]);
    assert_eq!(probe.read(VIF1_STAT) & INTERRUPT_STALL, 0);
    assert_eq!((probe.read(VIF1_MARK), probe.read(INTC_STAT)), (7, 0));
}

#[test]
fn every_way_into_vu1_finds_a_loop_as_far_as_the_interpreter_takes_it() {
    const VU1_DATA: u32 = 0x1100_c000;
    // iaddiu vi02, vi00, 900; then iaddiu vi01, vi01, 1; isw.x vi01, 0(vi01); ibne vi01, vi02
    let [bound, step, store, again] =
        [0x1002_0384, 0x1001_0801, 0x0b01_0800, 0x5201_17fc].map(|lower| [lower, NOP[1]]);
    let pairs = [bound, step, store, NOP, again, NOP, LAST, NOP];
    let looks: [fn(&mut Probe, u32) -> u128; 5] = [
        |probe, at| probe.load(at, 16),
        |probe, at| probe.board.peek(&probe.core, at).unwrap(),
        |probe, at| probe.write(TO_SPR + SADR, 0).start(TO_SPR, at, 1, STR).run(40).scratchpad()[0],
        |probe, at| probe.store(at, 16, 7).settle().load(at, 16),
        |probe, at| {
            let unpack = [STCYCL_1, 0x6001_0000 | ((at - VU1_DATA) / 16), 7];
            probe.send_codes(&unpack).load(at, 16)
        },
    ];
    for (look, round) in looks.into_iter().flat_map(|look| [(look, 300), (look, 800)]) {
        let [plain, fast] = [false, true].map(|recompiles| {
            let mut probe = Probe::new();
            probe.board.vu1.set_recompiler(recompiles);
            // The sticky Z and S flags, which a program soon has.
            probe.board.vu1.write_control(16, 0xc0);
            probe.send(VIF1, &quadwords(&[program(0, &pairs), vec![MSCAL]].concat())).run(3000);
            (look(&mut probe, VU1_DATA + 16 * round), probe.board.vu1.cycle)
        });
        assert_eq!(plain, fast, "round {round}");
        assert!(round == 800 || plain.0 != 0);
    }
}
