use twinstep_iop::Iop;

#[test]
fn the_ilink_controller_starts_with_no_cable() {
    let mut iop = Iop::new();
    for (register, value) in [(0x10, 2), (0x08, 0x0300_0800), (0x14, 0x8300_0000)] {
        iop.write32(0x1f80_8400 + register, value);
    }
    // The resets and the PHY's read have ended, and its clock runs.
    let registers = [0x08, 0x10, 0x14, 0x20].map(|register| iop.read32(0x1f80_8400 + register));
    assert_eq!(registers, [0x800, 0xa, 0, 1 << 30]);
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
