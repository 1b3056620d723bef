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
