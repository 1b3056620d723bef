use twinstep_gs::registers::address::{BITBLTBUF, TRXDIR, TRXREG};
use twinstep_gs::registers::privileged::BUSDIR;

use super::*;

// Fields of GIF_STAT.
const PATH3_QUEUED: u32 = 0x40;
const PATH2_QUEUED: u32 = 0x80;
const OUTPUTS_PATH3: u32 = 0xe00;
const FULL: u32 = 16 << 24;

const REVERSED: u32 = 1 << 23;

fn image_tag(count: u128) -> u128 {
    2 << 58 | 1 << 15 | count
}

/// The writes that start a transfer of the first `width` pixels of memory.
fn transfer(width: u64, direction: u64) -> Vec<u128> {
    packet(&[(BITBLTBUF, 1 << 48 | 1 << 16), (TRXREG, 1 << 32 | width), (TRXDIR, direction)])
}

#[test]
fn path3_shows_as_active_from_the_start_of_its_dma_to_the_end() {
    let mut probe = Probe::new();
    probe.send(GIF, &labelled(1, 2).repeat(1000));
    for _ in 0..10 {
        assert_eq!(probe.read(GIF_STAT), FULL | OUTPUTS_PATH3);
        probe.run(101);
    }
    assert_eq!(probe.settle().read(GIF_STAT), 0);
}

#[test]
fn a_packet_keeps_the_bus_and_the_higher_path_goes_next() {
    let (mut probe, long) = (Probe::new(), labelled(1, 6));
    probe.send(GIF, &long[..3]).settle().send_codes(&direct(DIRECT, &labelled(2, 2)));
    assert_eq!((probe.label(), probe.read(GIF_STAT)), (1, OUTPUTS_PATH3 | PATH2_QUEUED));
    probe.send(GIF, &[&long[3..], &labelled(3, 2)].concat()).settle();
    assert_eq!((probe.label(), probe.read(GIF_STAT)), (3, 0));
}

#[test]
fn only_direct_interrupts_only_an_image_and_only_in_intermittent_mode() {
    let packed = labelled(0, 20)[0];
    for (mode, first, command, passes) in [
        (4, image_tag(19), DIRECT, true),
        (4, image_tag(19), DIRECTHL, false),
        (4, packed, DIRECT, false),
        (0, image_tag(19), DIRECT, false),
    ] {
        let mut probe = Probe::new();
        probe.write(GIF_MODE, mode).send(GIF, &[first; 1]).settle();
        assert_eq!(probe.send_codes(&direct(command, &labelled(2, 2))).label() == 2, passes);
        assert_eq!(probe.send(GIF, &[0xf << 64; 19]).settle().label(), 2);
    }
}

#[test]
fn a_masked_path3_fills_its_fifo_so_that_a_short_transfer_ends() {
    for by_vif in [false, true] {
        for (length, ends) in [(16, true), (17, false)] {
            let mut probe = Probe::new();
            let mask = |probe: &mut Probe, on: bool| match (by_vif, on) {
                (true, _) => {
                    probe.send_codes(&[if on { MASK_PATH3 } else { UNMASK_PATH3 }]).label()
                }
                (false, _) => probe.write(GIF_MODE, on.into()).settle().label(),
            };
            mask(&mut probe, true);
            probe.send(GIF, &labelled(1, length)).settle();
            assert_eq!((probe.is_started(GIF), probe.label()), (!ends, 0));
            assert_eq!(probe.read(GIF_STAT), FULL | PATH3_QUEUED | 1 << u32::from(by_vif));
            assert_eq!(mask(&mut probe, false), 1);
        }
    }
}

#[test]
fn a_mask_lets_the_packet_under_way_end() {
    let (mut probe, long) = (Probe::new(), labelled(1, 6));
    probe.send(GIF, &long[..1]).settle().send_codes(&[MASK_PATH3]);
    assert_eq!(probe.send(GIF, &[&long[1..], &labelled(2, 2)].concat()).settle().label(), 1);
}

/// The NOPs move the short unmasking across the ends of slices.
#[test]
fn each_short_unmasking_passes_one_packet_of_any_length() {
    for (length, padding) in [(2, 0), (40, 0), (300, 0), (2, 20)] {
        let mut probe = Probe::new();
        let padded = |label| [labelled(label, length), vec![0; padding]].concat();
        let packets: Vec<u128> = (1..=300).flat_map(padded).collect();
        probe.send_codes(&[MASK_PATH3]).put(DATA, &packets);
        probe.start(GIF, DATA, packets.len().min(0xffff), NORMAL).settle();
        for nops in 0..70 {
            let window = [UNMASK_PATH3, 0, 0, MASK_PATH3];
            probe.send_codes(&[&vec![0; nops][..], &window, &window].concat());
            assert_eq!(probe.label(), 2 * nops as u32 + 2, "packets of {length}");
        }
        probe.send_codes(&[UNMASK_PATH3]).wait(|probe| !probe.is_started(GIF));
    }
}

#[test]
fn zeros_after_the_last_packet_neither_hold_the_bus_nor_defeat_the_mask() {
    let mut probe = Probe::new();
    probe.send(GIF, &[labelled(1, 2), vec![0; 3]].concat()).settle();
    probe.send_codes(&[direct(DIRECT, &labelled(2, 2)), vec![MASK_PATH3]].concat());
    assert_eq!(probe.send(GIF, &labelled(3, 2)).settle().label(), 2);
}

#[test]
fn flusha_waits_for_path3_unless_that_is_masked() {
    let mut probe = Probe::new();
    probe.send(GIF, &labelled(1, 2).repeat(2000));
    probe.send(VIF1, &quadwords(&[INTERRUPT | FLUSHA])).wait(|probe| probe.read(INTC_STAT) != 0);
    assert!(!probe.is_started(GIF));
    probe.write(VIF1_FBRST, 8).send_codes(&[MASK_PATH3]).send(GIF, &labelled(2, 40));
    assert_eq!(probe.send_codes(&[FLUSHA, MARK | 1]).read(VIF1_MARK), 1);
}

#[test]
fn a_gif_reset_frees_the_bus_and_leaves_the_dma_running() {
    let mut probe = Probe::new();
    probe.send(GIF, &labelled(1, 9)[..2]).settle().send_codes(&direct(DIRECT, &labelled(2, 2)));
    assert_eq!(probe.write(GIF_CTRL, 1).settle().label(), 2);
    probe.send_codes(&[MASK_PATH3]).send(GIF, &labelled(3, 2).repeat(20)).settle();
    assert!(probe.is_started(GIF));
    assert_eq!((probe.write(GIF_CTRL, 1).settle().label(), probe.is_started(GIF)), (3, false));
}

#[test]
fn a_paused_gif_takes_nothing_until_it_is_restarted() {
    let mut probe = Probe::new();
    probe.write(GIF_CTRL, 8).send(GIF, &labelled(1, 40)).settle();
    assert_eq!((probe.label(), probe.read(GIF_STAT) & 8, probe.is_started(GIF)), (0, 8, true));
    assert_eq!(probe.write(GIF_CTRL, 0).settle().label(), 1);
}

#[test]
fn stores_to_the_gif_fifo_are_path3_and_need_no_end_of_packet() {
    let (mut probe, data) = (Probe::new(), labelled(1, 2));
    probe.store(GIF_FIFO, 16, data[0] & !(1 << 15)).store(GIF_FIFO + 0x10, 16, data[1]);
    assert_eq!((probe.label(), probe.read(GIF_STAT)), (1, OUTPUTS_PATH3));
}

/// A GS whose first quadwords of memory hold 1, 2, 3 and so on, and is sending `count` of them.
fn downloading(count: u64) -> Probe {
    let mut probe = Probe::new();
    let image = [transfer(64, 0), vec![image_tag(16)], (1..=16).collect()].concat();
    probe.send(GIF, &[image, transfer(4 * count, 1)].concat()).settle();
    probe.write(VIF1_STAT, REVERSED).write(BUSDIR, 1);
    probe
}

#[test]
fn a_download_waits_in_the_fifo_and_can_be_read_by_dma_and_then_by_loads() {
    let mut probe = downloading(10);
    assert_eq!(probe.read(VIF1_STAT), 10 << 24 | REVERSED);
    assert_eq!(probe.read(GIF_STAT), 1 << 12);
    probe.start(VIF1, DATA, 8, STR).settle();
    assert_eq!(probe.ram(DATA, 9), [1, 2, 3, 4, 5, 6, 7, 8, 0]);
    assert_eq!(probe.read(VIF1_STAT) >> 24, 2);
    assert_eq!([probe.load(VIF1_FIFO, 16), probe.load(VIF1_FIFO, 16)], [9, 10]);
    assert_eq!(probe.read(VIF1_STAT) >> 24, 0);
}

#[test]
fn an_abandoned_download_leaves_nothing_behind() {
    let mut probe = downloading(10);
    assert_eq!(probe.settle().load(VIF1_FIFO, 16), 1);
    assert_eq!(probe.write(VIF1_STAT, 0).write(BUSDIR, 0).read(VIF1_STAT), 0);
    probe.send(GIF, &transfer(4, 1)).settle().write(VIF1_STAT, REVERSED).write(BUSDIR, 1);
    assert_eq!(probe.load(VIF1_FIFO, 16), 1);
}

#[test]
fn a_download_ignores_chain_mode_and_a_stall_and_drops_what_the_vif_had_left() {
    let mut probe = downloading(4);
    probe.write(VIF1_STAT, 0).write(BUSDIR, 0).send_codes(&[INTERRUPT, 0, 0, 0, MARK | 1]);
    probe
        .write(VIF1_STAT, REVERSED)
        .write(BUSDIR, 1)
        .start(VIF1, DATA, 4, CNT << 28 | 0x104)
        .settle();
    assert_eq!((probe.ram(DATA, 4).to_vec(), probe.is_started(VIF1)), (vec![1, 2, 3, 4], false));
    assert_eq!(probe.write(VIF1_STAT, 0).write(VIF1_FBRST, 8).settle().read(VIF1_MARK), 0);
}

#[test]
fn a_download_started_before_the_fifo_is_reversed_waits_for_that() {
    let mut probe = downloading(2);
    probe.write(VIF1_STAT, 0).write(BUSDIR, 0).start(VIF1, DATA, 2, STR).settle();
    assert!(probe.is_started(VIF1));
    assert_eq!(probe.write(VIF1_STAT, REVERSED).write(BUSDIR, 1).settle().ram(DATA, 2), [1, 2]);
}
