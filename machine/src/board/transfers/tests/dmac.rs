use super::*;

const D_PCR: u32 = 0x1000_e020;
const D_SQWC: u32 = 0x1000_e030;
const D_STADR: u32 = 0x1000_e060;
const STALL_STATUS: u32 = 1 << 13;

#[test]
fn a_normal_transfer_with_a_count_of_zero_moves_a_megabyte() {
    let mut probe = Probe::new();
    probe.put(DATA + 0xf_fff0, &quadwords(&[MARK | 7, 0, 0, 0, MARK | 8]));
    probe.start(VIF1, DATA, 0, NORMAL);
    assert_eq!(probe.read(VIF1 + QWC), 0);
    assert!(probe.run(100).read(VIF1 + QWC) > 0xff00);
    probe.wait(|probe| !probe.is_started(VIF1));
    assert_eq!((probe.read(VIF1 + MADR), probe.read(VIF1 + QWC)), (DATA + 0x10_0000, 0));
    assert_eq!(probe.settle().read(VIF1_MARK), 7);
}

#[test]
fn tadr_moves_with_madr_through_the_data_of_a_cnt_tag() {
    let mut probe = Probe::new();
    probe.put(LIST + 1001 * 16, &[tag(END, 0, 0)]).start_chain(VIF1, &[tag(CNT, 1000, 0)], CHAIN);
    let tadr = probe.run(1000).read(VIF1 + TADR);
    assert!((LIST + 32..LIST + 500 * 16).contains(&tadr), "{tadr:#x}");
    assert_eq!(probe.read(VIF1 + MADR), tadr);
    assert_eq!(probe.settle().read(VIF1 + TADR), LIST + 1001 * 16);
}

#[test]
fn tadr_passes_a_refe_tag_and_stays_at_end_and_a_last_ret() {
    for (id, tadr) in [(REFE, LIST + 16), (END, LIST), (RET, LIST)] {
        let mut probe = Probe::new();
        probe.start_chain(VIF1, &[tag(id, 1, DATA)], CHAIN).settle();
        assert_eq!((probe.read(VIF1), probe.read(VIF1 + TADR)), (id << 28 | 5, tadr));
    }
}

#[test]
fn call_and_ret_end_the_chain_of_a_channel_that_has_no_stack() {
    for id in [CALL, RET] {
        let mut probe = Probe::new();
        probe.start_chain(TO_IPU, &[tag(id, 0, DATA)], CHAIN | 0x10).settle();
        assert_eq!((probe.read(TO_IPU), probe.read(TO_IPU + TADR)), (id << 28 | 0x15, LIST));
    }
}

#[test]
fn the_fourth_mode_is_a_chain() {
    let mut probe = Probe::new();
    probe.start_chain(VIF1, &[tag(CNT, 0, 0), tag(END, 1, 0), (MARK | 3).into()], 0x10d).settle();
    assert_eq!((probe.is_started(VIF1), probe.read(VIF1_MARK)), (false, 3));
}

#[test]
fn a_chain_started_with_a_count_resumes_the_tag_in_chcr() {
    for (tag_bits, mark) in [(REF << 28, 2), (END << 28, 1), (REFE << 28, 1), (0xb000_0080, 1)] {
        let mut probe = Probe::new();
        probe.put(DATA, &[(MARK | 1).into()]).put(LIST, &[tag(END, 1, 0), (MARK | 2).into()]);
        probe.write(VIF1 + TADR, LIST).start(VIF1, DATA, 1, tag_bits | CHAIN).settle();
        assert_eq!((probe.is_started(VIF1), probe.read(VIF1_MARK)), (false, mark));
    }
}

#[test]
fn a_destination_chain_started_with_a_count_goes_on_unless_its_tag_is_end() {
    for (id, second) in [(END, 0), (REFE, 9)] {
        let mut probe = Probe::new();
        probe.scratchpad()[..3].copy_from_slice(&[8, tag(END, 1, DATA + 16), 9]);
        probe.start(FROM_SPR, DATA, 1, id << 28 | 0x104).settle();
        assert_eq!(probe.ram(DATA, 2), [8, second]);
        assert!(!probe.is_started(FROM_SPR));
    }
}

#[test]
fn a_store_to_a_started_channel_changes_only_str() {
    let mut probe = Probe::new();
    probe.start_chain(VIF1, &[tag(NEXT, 0, LIST)], CHAIN | TTE).settle();
    assert_eq!(probe.write(VIF1, NORMAL).read(VIF1), NEXT << 28 | CHAIN | TTE);
    assert_eq!(probe.write(VIF1, 0).settle().read(VIF1), NEXT << 28 | 0x45);
    assert_eq!(probe.read(D_STAT), 0);
}

#[test]
fn a_channel_started_while_the_controller_is_held_runs_once_it_is_let_go() {
    for (register, off, on) in [(D_CTRL, 0, 1), (D_ENABLEW, 0x1_0000, 0), (D_PCR, 1 << 31, 0)] {
        let mut probe = Probe::new();
        probe.write(register, off).send_codes(&[MARK | 5]);
        assert_eq!((probe.is_started(VIF1), probe.read(VIF1_MARK)), (true, 0));
        probe.write(register, on).settle();
        assert_eq!((probe.is_started(VIF1), probe.read(VIF1_MARK)), (false, 5));
    }
}

#[test]
fn narrow_stores_start_a_channel_and_clear_only_their_own_status_bits() {
    let mut probe = Probe::new();
    probe.put(DATA, &[(MARK | 5).into()]).start(VIF1, DATA, 1, 1).store(VIF1 + 1, 1, 1).settle();
    assert_eq!((probe.read(VIF1_MARK), probe.load(VIF1, 2)), (5, 1));
    probe.start(FROM_SPR, DATA, 1, 0).store(FROM_SPR, 2, STR.into()).settle();
    assert_eq!(probe.read(D_STAT), 0x102);
    assert_eq!(probe.store(D_STAT + 1, 1, 1).read(D_STAT), 2);
}

#[test]
fn counts_and_addresses_lose_the_bits_that_they_lack() {
    let mut probe = Probe::new();
    for (register, kept) in [
        (GIF + QWC, 0xffff),
        (GIF + 0x40, 0xffff_fff0),
        (TO_SPR + MADR, 0x7fff_fff0),
        (FROM_SPR + SADR, 0x3ff0),
    ] {
        assert_eq!(probe.write(register, u32::MAX).read(register), kept);
    }
    probe.put(DATA, &[(MARK | 5).into()]);
    assert_eq!(
        probe.start_chain(VIF1, &[tag(REFE, 1, DATA + 7)], CHAIN).settle().read(VIF1_MARK),
        5
    );
}

#[test]
fn d_stat_is_also_at_e100() {
    let mut probe = Probe::new();
    probe.write(D_PCR, 2).send_codes(&[0]);
    assert!(probe.core.cpcond0);
    assert_eq!(probe.store(0x1000_e101, 1, 1).read(0x1000_e100), 2);
    assert_eq!(probe.write(0x1000_e100, 2).read(D_STAT), 0);
    assert!(!probe.core.cpcond0);
}

#[test]
fn addresses_wrap_at_the_end_of_ram_and_of_the_scratchpad() {
    let mut probe = Probe::new();
    probe.put(0x1ff_fff0, &[1]).put(0, &[2]);
    probe.write(TO_SPR + SADR, 0x3ff0).start(TO_SPR, 0x1ff_fff0, 2, STR).settle();
    assert_eq!([probe.scratchpad()[1023], probe.scratchpad()[0]], [1, 2]);
    probe.scratchpad()[0] = (MARK | 4).into();
    assert_eq!(probe.start(VIF1, 0x8000_3ff0, 2, NORMAL).settle().read(VIF1_MARK), 4);
}

#[test]
fn the_scratchpads_channels_reach_the_scratchpad_and_the_vector_units() {
    let mut probe = Probe::new();
    probe.scratchpad()[0] = 7;
    for address in [0x7000_0100, 0x1100_4010, 0x1100_c020] {
        probe.write(FROM_SPR + SADR, 0).start(FROM_SPR, address, 1, STR).settle();
    }
    assert_eq!(
        [probe.scratchpad()[16], probe.core.vu0.data()[1], probe.board.vu1.data()[2]],
        [7; 3]
    );
    probe.write(TO_SPR + SADR, 16).start(TO_SPR, 0x1100_c020, 1, STR).settle();
    probe.start(TO_SPR, 0x1100_4010, 1, STR).settle();
    assert_eq!(probe.scratchpad()[1..3], [7, 7]);
}

#[test]
fn the_scratchpad_is_sent_whole_tags_and_the_gif_none() {
    let mut probe = Probe::new();
    let list = [&[tag(END, 2, 0) | u128::MAX << 64], &labelled(3, 2)[..]].concat();
    probe.start_chain(TO_SPR, &list, CHAIN | TTE).start_chain(GIF, &list, CHAIN | TTE).settle();
    assert_eq!(probe.scratchpad()[..3], list);
    assert_eq!(probe.label(), 3);
}

#[test]
fn interleave_with_no_run_length_is_a_plain_transfer() {
    let mut probe = Probe::new();
    probe.put(DATA, &[1, 2, 3]).write(D_SQWC, 5).start(TO_SPR, DATA, 3, 0x108).settle();
    assert_eq!(probe.scratchpad()[..4], [1, 2, 3, 0]);
}

#[test]
fn the_channel_from_the_scratchpad_stays_behind_one_to_it_that_started_first() {
    let (mut probe, data) = (Probe::new(), (1..=1000).collect::<Vec<u128>>());
    probe.send(TO_SPR, &data).start(FROM_SPR, DATA, 1000, STR).settle();
    assert_eq!(probe.ram(DATA, 1000), data);
}

#[test]
fn a_drain_follows_its_stall_source_and_says_once_that_it_waits() {
    let mut probe = Probe::new();
    probe.scratchpad()[..16].copy_from_slice(&[labelled(1, 8), labelled(2, 8)].concat());
    probe.write(D_CTRL, 0xa1).write(D_STADR, DATA);
    probe.start_chain(GIF, &[tag(REFS, 16, DATA), tag(END, 0, 0)], CHAIN).settle();
    assert_eq!(probe.read(D_STAT), STALL_STATUS);
    assert_eq!(probe.write(D_STAT, STALL_STATUS).settle().read(D_STAT), 0);
    probe.start(FROM_SPR, DATA, 8, STR).settle();
    assert_eq!((probe.label(), probe.read(D_STADR), probe.is_started(GIF)), (1, DATA + 128, true));
    probe.start(FROM_SPR, DATA + 128, 8, STR).settle();
    assert_eq!((probe.label(), probe.is_started(GIF)), (2, false));
}

#[test]
fn a_stall_source_sets_the_stall_address_as_it_starts() {
    let mut probe = Probe::new();
    probe.put(DATA, &labelled(1, 8)).write(D_CTRL, 0xb1).write(D_STADR, DATA + 0x1000);
    probe.start(FROM_IPU, DATA, 8, STR).start(GIF, DATA, 8, NORMAL).settle();
    assert_eq!((probe.read(D_STADR), probe.label()), (DATA, 0));
}

#[test]
fn only_cnts_tags_move_the_stall_address() {
    let mut probe = Probe::new();
    probe.scratchpad()[..4].copy_from_slice(&[tag(0, 1, DATA), 1, tag(END, 1, LIST), 2]);
    probe.write(D_CTRL, 0x21).start(FROM_SPR, 0, 0, 0x104).settle();
    assert_eq!((probe.read(D_STADR), probe.ram(LIST, 1)[0]), (DATA + 16, 2));
}

#[test]
fn the_scratchpads_channels_reach_micro_memory() {
    let mut probe = Probe::new();
    probe.scratchpad()[..2].copy_from_slice(&[7 << 64 | 6, 8]);
    probe.start(FROM_SPR, 0x1100_8010, 1, STR).settle().start(FROM_SPR, 0x1100_1000, 1, STR);
    probe.settle().start(TO_SPR, 0x1100_0000, 1, STR).settle();
    assert_eq!(probe.board.vu1.code()[2..4], [6, 7]);
    assert_eq!((probe.scratchpad()[0], probe.ram(0x100_8010, 1)[0]), (8, 0));
}

#[test]
fn setting_up_a_channel_that_still_moves_data_waits_for_its_end() {
    let (mut probe, data) = (Probe::new(), (1..=800).collect::<Vec<u128>>());
    probe.put(DATA, &data).put(LIST, &[9]).start(TO_SPR, DATA, 800, STR);
    probe.start(TO_SPR, LIST, 1, STR).settle();
    assert_eq!(probe.scratchpad()[..801], [&data[..], &[9]].concat());

    probe.put(DATA, &[tag(END, 1, 0), labelled(3, 2)[1]]);
    let list = [&[tag(END, 501, 0)], &labelled(2, 500)[..], &labelled(3, 2)[..1]].concat();
    probe.start_chain(GIF, &list, CHAIN).write(GIF + TADR, DATA);
    assert_eq!((probe.is_started(GIF), probe.label()), (false, 2));
    assert_eq!(probe.write(GIF, CHAIN).settle().label(), 3);
}

#[test]
fn setting_up_a_channel_that_waits_or_loops_does_not_hang_the_ee() {
    let mut probe = Probe::new();
    probe.write(GIF_MODE, 1).send(GIF, &labelled(1, 100)).settle();
    let start = probe.core.cycle;
    assert!(probe.write(GIF + QWC, 5).core.cycle - start < 100);
    assert_eq!(probe.read(GIF + QWC), 5);

    let list = [tag(NEXT, 0, LIST + 16), tag(NEXT, 0, LIST + 32), tag(NEXT, 0, LIST)];
    probe.start_chain(VIF1, &list, CHAIN).write(VIF1 + MADR, DATA);
    assert!(probe.is_started(VIF1) && probe.core.cycle - start < 300_000);
}
