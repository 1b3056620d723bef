use twinstep_iop::{IOP_HZ, Iop, Irq, NEVER};

use crate::wait_for;

#[test]
fn a_prescaled_timer_repeats_without_drift() {
    let mut iop = Iop::new();
    iop.write32(0x1f80_1498, 600);
    iop.write16(0x1f80_1494, 0x6058);
    for _ in 0..3 {
        assert_eq!(wait_for(&mut iop, Irq::Timer4), 600 * 256);
    }
    assert_eq!([(); 2].map(|()| iop.read16(0x1f80_1494) & 0x1800), [0x800, 0]);
}

#[test]
fn a_short_timer_overflows_once_unless_it_repeats() {
    let mut iop = Iop::new();
    iop.write16(0x1f80_1124, 0x220);
    assert_eq!(wait_for(&mut iop, Irq::Timer2), 8 << 16);
    assert_eq!(iop.next_event(), NEVER);
}

#[test]
fn external_clocks_count_pixels_and_lines() {
    let mut iop = Iop::new();
    iop.set_line_cycles(18_874);
    iop.write16(0x1f80_1104, 0x100);
    iop.write16(0x1f80_1484, 0x100);
    iop.idle(IOP_HZ);
    assert_eq!((iop.read32(0x1f80_1100), iop.read32(0x1f80_1480)), (13_500_000 % 65536, 15_625));
}

#[test]
fn the_gate_pauses_a_timer_in_the_vertical_blank() {
    let mut iop = Iop::new();
    iop.write16(0x1f80_1114, 1);
    for (until, start) in [(100, true), (400, false), (450, true)] {
        iop.idle(until);
        iop.vblank(start);
    }
    assert_eq!(iop.read16(0x1f80_1110), 150);
}

#[test]
fn the_other_gates_clear_and_start_a_timer_at_the_blanks_edges() {
    // Each count is read just before an edge: a start, an end, a start.
    for (mode, counts) in [(3, [100, 400, 50]), (5, [0, 300, 0]), (7, [0, 0, 50])] {
        let mut iop = Iop::new();
        iop.write16(0x1f80_1484, mode);
        let seen = [(100, true), (400, false), (450, true)].map(|(until, start)| {
            iop.idle(until);
            let count = iop.read32(0x1f80_1480);
            iop.vblank(start);
            count
        });
        assert_eq!(seen, counts, "mode {mode}");
    }
}

#[test]
fn a_timer_with_no_gate_signal_stops_in_the_modes_that_need_one() {
    for (mode, count) in [(1, 0), (3, 100), (5, 0), (7, 100)] {
        let mut iop = Iop::new();
        iop.write16(0x1f80_1494, mode);
        iop.idle(100);
        assert_eq!(iop.read32(0x1f80_1490), count, "mode {mode}");
    }
}

#[test]
fn a_single_shot_is_silent_while_its_flag_is_unread() {
    for reads_flag in [false, true] {
        let mut iop = Iop::new();
        iop.write32(0x1f80_1498, 100);
        iop.write16(0x1f80_1494, 0x10);
        wait_for(&mut iop, Irq::Timer4);
        if reads_flag {
            iop.read16(0x1f80_1494);
        }
        iop.write32(0x1f80_1498, 200);
        iop.idle(300);
        assert_eq!(iop.interrupt_pending(), reads_flag);
    }
}

#[test]
fn a_target_behind_the_count_is_reached_after_the_wrap() {
    let mut iop = Iop::new();
    iop.write16(0x1f80_1124, 0x50);
    iop.idle(1000);
    iop.write16(0x1f80_1128, 1000);
    assert_eq!(wait_for(&mut iop, Irq::Timer2), 1 << 16);
}

#[test]
fn timer_0_is_gated_by_the_horizontal_blank() {
    // A line of 2,048 cycles has a blank of 352. The counts are read 100 and 500 into the third.
    for (mode, counts) in [(1, [3392, 3540]), (3, [1796, 148]), (5, [100, 0]), (7, [3844, 4244])] {
        let mut iop = Iop::new();
        iop.set_line_cycles(8 * 2048);
        iop.write16(0x1f80_1104, mode);
        let seen = [100, 500].map(|offset| {
            iop.idle(2 * 2048 + offset);
            iop.read16(0x1f80_1100)
        });
        assert_eq!(seen, counts, "mode {mode}");
    }
}

#[test]
fn reading_the_mode_lets_a_single_shot_interrupt_again() {
    let mut iop = Iop::new();
    iop.write32(0x1f80_1498, 100);
    iop.write16(0x1f80_1494, 0x18);
    for _ in 0..3 {
        assert_eq!(wait_for(&mut iop, Irq::Timer4), 100);
        assert_eq!([(); 2].map(|()| iop.read16(0x1f80_1494) & 0xc00), [0x800, 0x400]);
    }
}

#[test]
fn a_bit_of_the_dma_controller_forces_its_interrupt() {
    let mut iop = Iop::new();
    iop.write32(0x1f80_10f4, 0x8000);
    assert_eq!((iop.read32(0x1f80_10f4), iop.intc.stat), (0x8000_8000, 1 << Irq::Dma as u32));
}
