use super::*;

const RING: u32 = 0x30_0000;
const RING_EMPTY: u32 = 1 << 14;

/// A ring of 16 quadwords that `drain` reads, with both ends at quadword `at`.
fn ring(drain: u32, at: u32) -> Probe {
    let mut probe = Probe::new();
    probe.write(D_CTRL, if drain == VIF1 { 9 } else { 0xd });
    probe.write(0x1000_e040, 0xf0).write(0x1000_e050, RING);
    probe.write(FROM_SPR + MADR, RING + at * 16).write(drain + TADR, RING + at * 16);
    probe.write(drain, CHAIN).settle();
    probe
}

impl Probe {
    fn fill_ring(&mut self, data: &[u128]) -> &mut Self {
        self.scratchpad()[..data.len()].copy_from_slice(data);
        self.write(FROM_SPR + SADR, 0).write(FROM_SPR + QWC, data.len() as u32);
        self.write(FROM_SPR, STR).settle()
    }

    fn take_ring_empty(&mut self) -> bool {
        let raised = self.read(D_STAT) & RING_EMPTY != 0;
        self.write(D_STAT, RING_EMPTY);
        raised
    }
}

#[test]
fn an_empty_ring_is_reported_once_each_time_it_runs_dry() {
    let mut probe = ring(VIF1, 0);
    assert!(probe.take_ring_empty() && !probe.settle().take_ring_empty());
    probe.fill_ring(&[tag(CNT, 0, 0)]);
    assert!(probe.take_ring_empty() && !probe.settle().take_ring_empty());
    assert!(probe.is_started(VIF1));
}

#[test]
fn the_data_of_an_end_tag_leaves_the_ring_empty() {
    let mut probe = ring(VIF1, 0);
    probe.take_ring_empty();
    probe.fill_ring(&[tag(END, 1, 0), (MARK | 6).into()]);
    assert_eq!((probe.read(VIF1_MARK), probe.is_started(VIF1)), (6, false));
    assert!(probe.take_ring_empty());
}

#[test]
fn data_wraps_after_a_tag_in_the_rings_last_quadword() {
    for (id, at) in [(CNT, 15), (END, 15), (CNT, 13)] {
        let mut probe = ring(GIF, at);
        probe.fill_ring(&[&[tag(id, 4, 0)], &labelled(9, 4)[..]].concat());
        let end = RING + (at + 5) % 16 * 16;
        assert_eq!(
            [probe.label(), probe.read(GIF + MADR), probe.read(FROM_SPR + MADR)],
            [9, end, end]
        );
        assert_eq!(probe.read(GIF + TADR), if id == END { RING + at * 16 } else { end });
    }
}

#[test]
fn referred_data_lies_outside_the_ring_and_goes_on_while_that_is_empty() {
    let mut probe = ring(GIF, 0);
    probe.take_ring_empty();
    probe.write(GIF_MODE, 1).put(DATA, &labelled(4, 40)).fill_ring(&[tag(REF, 40, DATA)]);
    assert!(probe.take_ring_empty());
    probe.write(GIF_MODE, 0).settle();
    assert_eq!((probe.label(), probe.read(GIF + MADR)), (4, DATA + 640));
    assert!(!probe.take_ring_empty());
}

#[test]
fn addresses_outside_the_ring_are_brought_into_it() {
    let mut probe = ring(GIF, 0);
    probe.write(FROM_SPR + MADR, RING + 0x100);
    probe.fill_ring(&[tag(NEXT, 0, RING + 0x110)]);
    assert_eq!([probe.read(GIF + TADR), probe.read(FROM_SPR + MADR)], [RING + 16; 2]);
}

#[test]
fn a_drain_waits_for_the_rest_of_a_half_written_packet() {
    let (mut probe, data) = (ring(GIF, 0), [labelled(1, 2), labelled(2, 2)].concat());
    probe.fill_ring(&[tag(CNT, 4, 0), data[0], data[1]]);
    assert_eq!((probe.label(), probe.read(GIF + QWC)), (1, 2));
    assert_eq!(probe.fill_ring(&data[2..]).label(), 2);
}

#[test]
fn a_vif_reset_leaves_its_channel_waiting_on_the_ring() {
    let mut probe = ring(VIF1, 0);
    probe.write(VIF1_FBRST, 1).settle().fill_ring(&[tag(CNT, 1, 0), (MARK | 6).into()]);
    assert_eq!((probe.read(VIF1_MARK), probe.is_started(VIF1)), (6, true));
}

#[test]
fn the_ring_can_be_switched_on_under_a_running_chain() {
    let mut probe = Probe::new();
    probe.put(RING, &[tag(NEXT, 0, RING)]).write(VIF1 + TADR, RING).write(VIF1, CHAIN).settle();
    probe.write(0x1000_e040, 0xf0).write(0x1000_e050, RING).write(FROM_SPR + MADR, RING);
    probe.write(D_CTRL, 9).settle().fill_ring(&[tag(END, 1, 0), (MARK | 6).into()]);
    assert_eq!((probe.read(VIF1_MARK), probe.is_started(VIF1)), (6, false));
}

#[test]
fn a_ring_without_a_size_still_lets_the_scratchpads_transfer_end() {
    let mut probe = Probe::new();
    probe.write(D_CTRL, 9).write(0x1000_e050, RING).write(FROM_SPR + MADR, RING).fill_ring(&[1; 9]);
    assert_eq!((probe.is_started(FROM_SPR), probe.ram(RING + 16, 1)[0]), (false, 0));
}

#[test]
fn a_transfer_into_the_ring_wraps_before_a_drain_is_named() {
    let mut probe = Probe::new();
    probe.write(0x1000_e040, 0xf0).write(0x1000_e050, RING);
    probe.write(FROM_SPR + MADR, RING + 0xf0).fill_ring(&[1, 2]);
    assert_eq!((probe.ram(RING, 1)[0], probe.ram(RING + 0x100, 1)[0]), (2, 0));
    probe.write(FROM_SPR + MADR, DATA + 0xf0).fill_ring(&[3, 4]);
    assert_eq!(probe.ram(DATA + 0xf0, 2), [3, 4]);
}
