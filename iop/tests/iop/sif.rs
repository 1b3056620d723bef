use twinstep_iop::{Iop, Irq};

use crate::wait_for;

fn with_sif_interrupts() -> Iop {
    let mut iop = Iop::new();
    iop.write32(0x1f80_1570, 0x8800);
    iop.write32(0x1f80_10f4, 1 << 23);
    iop.write32(0x1f80_1574, 0xc_0000);
    iop
}

#[test]
fn each_side_sets_its_flags_and_clears_the_other_s() {
    let mut iop = Iop::new();
    iop.sif_write(0x20, 0x3_0000);
    iop.write32(0x1d00_0020, 0x1_0000);
    iop.write32(0x1d00_0030, 0x6_0000);
    iop.sif_write(0x30, 0x4_0000);
    assert_eq!((iop.read32(0x1d00_0020), iop.sif_read(0x30)), (0x2_0000, 0x2_0000));
}

#[test]
fn a_packet_from_the_ee_may_come_in_pieces_and_is_not_padded() {
    let mut iop = with_sif_interrupts();
    iop.write32(0x1f80_1538, 0x4100_0300);
    assert_eq!(iop.sif1_push(&[5 << 32 | 0xc000_2000, u128::MAX]), 2);
    iop.idle(1000);
    assert_eq!(iop.dma.flags(), 0);
    iop.sif1_push(&[u128::MAX]);
    wait_for(&mut iop, Irq::Dma);
    assert_eq!(iop.dma.flags(), 1 << 10);
    assert_eq!((iop.read32(0x2010), iop.read32(0x2014)), (!0, 0));
}

#[test]
fn a_chain_to_the_ee_sends_each_tag_before_its_data() {
    let mut iop = with_sif_interrupts();
    let links: [u32; 8] =
        [0x3000, 4, 0x1000_0001, 0x10_0000, 0x8000_3010, 2, 0x9000_0001, 0x20_0000];
    iop.copy_to_ram(0x2000, bytemuck::cast_slice(&links));
    iop.copy_to_ram(0x3000, bytemuck::cast_slice(&[7u128, 9]));
    iop.write32(0x1f80_152c, 0x2000);
    iop.write32(0x1f80_1528, 0x0100_0701);
    wait_for(&mut iop, Irq::Dma);
    let mut out = [0; 5];
    assert_eq!(iop.sif0_pop(&mut out), 4);
    assert_eq!(out, [0x10_0000_1000_0001, 7, 0x20_0000_9000_0001, 9, 0]);
}

#[test]
fn a_partial_quadword_is_filled_as_on_a_console() {
    let mut iop = with_sif_interrupts();
    let links: [u32; 8] =
        [0x3000, 1, 0x1000_0001, 0x15_00a0, 0x8000_3000, 5, 0x9000_0002, 0x15_0080];
    iop.copy_to_ram(0x2000, bytemuck::cast_slice(&links));
    iop.copy_to_ram(0x3000, bytemuck::cast_slice(&[0x21_u32, 0x22, 0x23, 0x24, 0x25]));
    iop.write32(0x1f80_152c, 0x2000);
    iop.write32(0x1f80_1528, 0x0100_0701);
    wait_for(&mut iop, Irq::Dma);
    let mut out = [0; 5];
    iop.sif0_pop(&mut out);
    let words: [[u32; 4]; 5] = bytemuck::cast(out);
    assert_eq!([words[1], words[4]], [[0x21, 0x15_00a0, 0x8000_3000, 5], [0x25, 0x22, 0x23, 0x24]]);
}

#[test]
fn the_end_of_a_sif_transfer_cannot_be_masked() {
    let mut iop = with_sif_interrupts();
    iop.write32(0x1f80_1574, 0);
    iop.write32(0x1f80_1538, 0x4100_0300);
    iop.sif1_push(&[4 << 32 | 0x8000_2000, 0]);
    wait_for(&mut iop, Irq::Dma);
    assert_eq!(iop.dma.flags(), 1 << 10);
}

#[test]
fn a_cancelled_transfer_does_not_interrupt() {
    let mut iop = with_sif_interrupts();
    iop.write32(0x1f80_10f4, 1 << 23 | 1 << 20);
    iop.write16(0x1f90_019a, 0x20);
    crate::start_dma(&mut iop, 4, 0x2000, 16, 64, true);
    iop.idle(100);
    iop.write32(0x1f80_10c8, 0);
    iop.idle(100_000);
    assert_eq!(iop.dma.flags(), 0);
    crate::start_dma(&mut iop, 4, 0x2000, 16, 64, true);
    wait_for(&mut iop, Irq::Dma);
}

#[test]
fn a_tags_word_count_has_twenty_bits() {
    let mut iop = with_sif_interrupts();
    iop.write32(0x1f80_1538, 0x4100_0300);
    iop.sif1_push(&[0xf0_0004 << 32 | 0x8000_2000, 7]);
    wait_for(&mut iop, Irq::Dma);
    assert_eq!(iop.read32(0x2000), 7);
}

#[test]
fn a_packet_with_no_data_still_interrupts() {
    let mut iop = with_sif_interrupts();
    iop.write32(0x1f80_1538, 0x4100_0300);
    iop.sif1_push(&[0xc000_2000]);
    wait_for(&mut iop, Irq::Dma);
    assert_eq!(iop.dma.flags(), 1 << 10);
}
