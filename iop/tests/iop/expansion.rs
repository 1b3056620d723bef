use twinstep_iop::{Iop, Irq};

use crate::wait_for;

#[test]
fn the_ilink_controller_starts_with_no_cable() {
    let mut iop = Iop::new();
    for (register, value) in [(0x10, 2), (0x08, 0x0300_0800), (0x14, 0x8300_0000)] {
        iop.write32(0x1f80_8400 + register, value);
    }
    // The resets and the PHY's read have ended, and its clock runs.
    let registers =
        [0x08, 0x10, 0x14, 0x20, 0x7c].map(|register| iop.read32(0x1f80_8400 + register));
    assert_eq!(registers, [0x800, 0xa, 0x0300_0300, 1 << 30, 0x1000_0001]);
    assert!(iop.unknowns.take_fresh().is_empty());
}

#[test]
fn the_ilink_packet_handlers_reset_at_once_and_an_interrupt_can_be_cleared() {
    let mut iop = Iop::new();
    for handler in [0x1f80_8480, 0x1f80_8500] {
        iop.write32(handler, 0x0020_1000);
        assert_eq!(iop.read32(handler), 0x1000);
    }
    iop.write32(0x1f80_8414, 0x8500_0000);
    iop.write32(0x1f80_8420, !0);
    iop.write32(0x1f80_1588, 0);
    assert_eq!(iop.read32(0x1f80_8420), 0);
    assert!(iop.unknowns.take_fresh().is_empty());
}

#[test]
fn a_read_of_the_ilink_phy_interrupts_and_gives_what_was_written() {
    let mut iop = Iop::new();
    for (register, value) in [(0x24, 1 << 30), (0x14, 0x44c5_0000), (0x14, 0x8400_0000)] {
        iop.write32(0x1f80_8400 + register, value);
    }
    wait_for(&mut iop, Irq::ILink);
    assert_eq!(iop.read32(0x1f80_8414), 0x0400_04c5);
}

#[test]
fn an_ilink_bus_reset_finds_one_node() {
    let mut iop = Iop::new();
    for (register, value) in [(0x08, 1 << 31), (0x24, 1 << 29), (0x14, 0x4540_0000)] {
        iop.write32(0x1f80_8400 + register, value);
    }
    wait_for(&mut iop, Irq::ILink);
    let [level, header, node, end, left] =
        [0x54, 0x50, 0x50, 0x50, 0x54].map(|register| iop.read32(0x1f80_8400 + register));
    assert_eq!([level, header, node >> 24, end, left], [3, 0xe1, 0x80, 1, 0]);
}
