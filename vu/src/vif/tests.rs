use proptest::prelude::*;

use super::*;
use crate::Unit;

const FOREVER: u64 = u64::MAX / 2;

fn quadwords(words: &[u32]) -> Vec<u128> {
    let join =
        |four: &[u32]| four.iter().rev().fold(0, |quad, &word| quad << 32 | u128::from(word));
    words.chunks(4).map(join).collect()
}

fn run(words: &[u32], piece: usize) -> (Vif, Vu) {
    let (mut vif, mut vu) = (Vif::vif1(), Vu::new(Unit::Vu1));
    for part in quadwords(words).chunks(piece) {
        assert_eq!(vif.push(part, &mut vu, &mut NoPort, FOREVER), part.len());
    }
    (vif, vu)
}

fn lanes(vu: &Vu, index: usize) -> [u32; 4] {
    bytemuck::cast(vu.data()[index])
}

#[test]
fn two_lanes_repeat_and_extend() {
    let (_, vu) = run(&[0x0100_0101, 0x6501_0003, 0x0002_8001, 0x6501_4004, 0x0002_8001], 8);
    assert_eq!(lanes(&vu, 3), [0xffff_8001, 2, 0xffff_8001, 2]);
    assert_eq!(lanes(&vu, 4), [0x8001, 2, 0x8001, 2]);
}

#[test]
fn a_skipping_write_leaves_gaps_and_a_filling_one_uses_the_mask() {
    let (_, vu) = run(&[0x0100_0103, 0x6002_0000, 7, 8], 8);
    assert_eq!([0, 1, 3].map(|index| lanes(&vu, index)[0]), [7, 0, 8]);
    let fill = [0x0100_0201, 0x2000_0000, 0x5500, 0x3000_0000, 1, 2, 3, 4, 0x7004_0000, 7, 8];
    let (vif, vu) = run(&fill, 1);
    let rows = [0, 1, 2, 3].map(|index| lanes(&vu, index));
    assert_eq!(rows, [[7; 4], [1, 2, 3, 4], [8; 4], [1, 2, 3, 4]]);
    assert!(matches!(vif.phase, Phase::Idle));
}

#[test]
fn difference_mode_accumulates_in_the_row() {
    let (mut vif, vu) =
        run(&[0x0100_0101, 0x0500_0002, 0x3000_0000, 10, 20, 30, 40, 0x6202_0000, 0xff05], 1);
    assert_eq!(lanes(&vu, 1), [14, 24, 34, 44]);
    assert_eq!(vif.read(0x110), 24);
}

#[test]
fn the_interrupt_bit_stalls_until_cancelled() {
    let (mut vif, mut vu) = run(&[0x8000_0000, 0x0700_0009, 0x0400_0005, 0], 1);
    assert!(vif.take_interrupt());
    assert_eq!((vif.read(0x00), vif.read(0x30), vif.read(0x90)), (0xc42, 9, 0));
    vif.write(0x10, 8);
    assert!(vif.drain(&mut vu, &mut NoPort, FOREVER));
    assert_eq!((vif.read(0x00), vif.read(0x90)), (0x40, 5));
}

#[test]
fn only_the_upper_half_of_a_tag_is_read() {
    let (mut vif, mut vu) = run(&[0x0100_0101, 0, 0, 0x6c01_0000], 1);
    for tag in quadwords(&[9, 9, 1, 2, 9, 9, 3, 4]) {
        assert!(vif.push_tag(tag));
    }
    vif.drain(&mut vu, &mut NoPort, FOREVER);
    assert_eq!(lanes(&vu, 0), [1, 2, 3, 4]);
}

proptest! {
    #[test]
    fn unpacking_does_not_depend_on_how_the_data_is_cut(
        cycle in (0u32..6, 0u32..6),
        mode in 0u32..4,
        mask: u32,
        format in prop::sample::select(vec![0u32, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 15]),
        flags in 0u32..0x1_0000,
        masked in 0u32..2,
        count in 1u32..40,
        data in prop::collection::vec(any::<u32>(), 160),
    ) {
        let code = (0x60 | masked << 4 | format) << 24 | count << 16 | flags;
        let mut words =
            vec![0x0100_0000 | cycle.1 << 8 | cycle.0, 0x0500_0000 | mode, 0x2000_0000, mask, code];
        let mut probe = run(&words[..4], 1).0;
        probe.code = Code(code);
        let needed = (0..=160).find(|&n| {
            let mut vif = probe.clone();
            let padded = [&data[..n], &[0; 4][..(4 - n % 4) % 4]].concat();
            vif.unpack(probe.begin_unpack(), &padded, 0, &mut Vu::new(Unit::Vu1)) <= n
                && matches!(vif.phase, Phase::Idle)
        });
        words.extend(&data[..needed.unwrap()]);
        let (whole, cut) = (run(&words, 64), run(&words, 1));
        prop_assert!(matches!(cut.0.phase, Phase::Idle));
        prop_assert_eq!(whole.1.data(), cut.1.data());
        prop_assert_eq!(whole.0.row, cut.0.row);
    }
}
