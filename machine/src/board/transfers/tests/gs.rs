use twinstep_gs::registers::address::{FINISH, SIGNAL};
use twinstep_gs::registers::privileged::{BGCOLOR, BUSDIR, CSR, IMR, PMODE, SMODE1, SMODE2, SYNCV};

use super::*;

const VSINT: u32 = 8;
const FIELD: u32 = 1 << 13;
const VBLANK_START: u32 = 4;
const VBLANK_END: u32 = 8;

impl Probe {
    fn wait_for_intc(&mut self, cause: u32) -> u64 {
        self.write(INTC_STAT, cause).wait(|probe| probe.read(INTC_STAT) & cause != 0)
    }

    /// FIELD at the ends of the next four vertical blanks.
    fn fields(&mut self) -> [bool; 4] {
        [(); 4].map(|()| {
            self.wait_for_intc(VBLANK_END);
            self.read(CSR) & FIELD != 0
        })
    }

    fn field_alternates(&mut self) -> bool {
        let fields = self.fields();
        assert!(fields == [true; 4] || fields.windows(2).all(|two| two[0] != two[1]), "{fields:?}");
        fields != [true; 4]
    }
}

#[test]
fn field_and_vsint_come_a_few_lines_after_the_intcs_blank() {
    // A console shows 65,622 cycles in NTSC, and three lines of 18,876 in PAL.
    for (mode, delay) in [(2, 65_622), (3, 56_628)] {
        let mut probe = Probe::new();
        probe.board.gs.set_crt(true, mode, false);
        probe.wait_for_intc(VBLANK_END);
        let before = probe.write(CSR, VSINT).read(CSR) & FIELD;
        probe.wait_for_intc(VBLANK_START);
        assert_eq!(probe.read(CSR) & (FIELD | VSINT), before);
        let cycles = probe.wait(|probe| probe.read(CSR) & VSINT != 0);
        assert!(cycles.abs_diff(delay) < 100, "{cycles}");
        assert_eq!(probe.read(CSR) & FIELD, before ^ FIELD);
    }
}

#[test]
fn a_progressive_field_has_a_consoles_lines() {
    for (mode, shown, blank) in [(2, 240, 23), (3, 288, 26)] {
        let mut probe = Probe::new();
        probe.board.gs.set_crt(false, mode, false);
        probe.wait_for_intc(VBLANK_END);
        let line = probe.board.beam.cycles_per_line();
        let lines = [VBLANK_START, VBLANK_END].map(|edge| (probe.wait_for_intc(edge) + 100) / line);
        assert_eq!(lines, [shown, blank]);
    }
}

#[test]
fn field_stays_set_in_progressive_modes() {
    for (interlaced, mode, alternates) in [(true, 2, true), (false, 2, false), (false, 0x50, false)]
    {
        let mut probe = Probe::new();
        probe.board.gs.set_crt(interlaced, mode, true);
        assert_eq!(probe.field_alternates(), alternates);
    }
}

#[test]
fn field_follows_the_front_porch_and_the_colour_system_and_not_smode2() {
    let mut probe = Probe::new();
    assert!(probe.write(SMODE2, 0).field_alternates());
    assert!(!probe.write(SMODE2, 1).store(SYNCV, 8, 0xc7_8000_0300_0002).field_alternates());
    assert!(probe.store(SYNCV, 8, 0xc7_8000_0300_0003).field_alternates());
    assert!(!probe.write(SMODE1, 0).field_alternates());
}

#[test]
fn a_change_of_video_mode_sets_field() {
    let mut probe = Probe::new();
    probe.wait(|probe| probe.read(CSR) & FIELD == 0);
    probe.board.gs.set_crt(true, 2, false);
    assert_eq!(probe.read(CSR) & FIELD, 0);
    probe.board.gs.set_crt(true, 3, false);
    assert_eq!(probe.read(CSR) & FIELD, FIELD);
}

#[test]
fn sint_holds_back_the_blanks() {
    let mut probe = Probe::new();
    probe.write(SMODE1, 2 << 13 | 1 << 17).write(CSR, 0xc).run(6_000_000);
    assert_eq!((probe.read(INTC_STAT), probe.read(CSR) & 0xc), (0, 0));
    probe.write(SMODE1, 2 << 13).run(6_000_000);
    assert_eq!((probe.read(INTC_STAT), probe.read(CSR) & 0xc), (0xc, 0xc));
}

#[test]
fn hsint_comes_back_a_line_after_it_is_cleared() {
    let mut probe = Probe::new();
    probe.settle().write(CSR, 4).wait(|probe| probe.read(CSR) & 4 != 0);
    let cycles = probe.write(CSR, 4).wait(|probe| probe.read(CSR) & 4 != 0);
    assert!(cycles.abs_diff(probe.board.beam.cycles_per_line()) < 10, "{cycles}");
}

#[test]
fn a_reset_clears_the_display_the_causes_and_busdir_and_keeps_the_video_mode() {
    let mut probe = Probe::new();
    probe.board.gs.set_crt(true, 3, false);
    probe.write(PMODE, 1).write(BGCOLOR, 0xff).write(IMR, 0).write(BUSDIR, 1).settle();
    assert_eq!(probe.board.gs.picture().rgba[0], 0xff);
    probe.store(CSR + 1, 1, 2).write(INTC_STAT, 1);
    assert_eq!((probe.read(CSR) & 0x1f, probe.read(GIF_STAT)), (0, 0));
    assert_eq!(probe.board.gs.picture().rgba[0], 0);
    assert_eq!(probe.board.gs.video().half_lines_per_field, 625);
    assert_eq!(probe.settle().read(INTC_STAT), 0);
}

#[test]
fn every_register_but_siglblid_reads_as_csr_with_its_revision() {
    let mut probe = Probe::new();
    for address in [CSR, PMODE, IMR, BUSDIR, 0x1200_0400] {
        assert_eq!(probe.load(address, 8), 0x551b_7000);
    }
    assert_eq!((probe.load(CSR + 2, 1), probe.load(SIGLBLID, 8)), (0x1b, 0));
}

#[test]
fn finish_needs_no_enabling_and_interrupts_once_until_it_is_cleared() {
    let mut probe = Probe::new();
    let interrupts = |probe: &mut Probe| {
        probe.write(INTC_STAT, 1).send(GIF, &packet(&[(FINISH, 0)])).settle().read(INTC_STAT) == 1
    };
    probe.write(IMR, 0x7d00);
    assert!(interrupts(&mut probe) && !interrupts(&mut probe));
    assert_eq!(probe.write(IMR, 0x7d00).read(INTC_STAT), 0);
    assert!(interrupts(probe.store(CSR, 1, 2)));
}

#[test]
fn a_signal_that_came_while_masked_interrupts_when_unmasked_unless_cleared() {
    for (cleared, intc) in [(0, 1), (1, 0)] {
        let mut probe = Probe::new();
        assert_eq!(probe.send(GIF, &packet(&[(SIGNAL, 0)])).settle().read(INTC_STAT), 0);
        assert_eq!(probe.write(CSR, cleared).write(IMR, 0x7e00).read(INTC_STAT), intc);
    }
}

#[test]
fn a_second_signal_holds_every_path_and_loses_none_of_their_data() {
    let mut probe = Probe::new();
    let signals =
        packet(&[(SIGNAL, 0xff << 32 | 1), (SIGNAL, 0xff << 32 | 2), (LABEL, 1 << 32 | 1)]);
    probe
        .send_codes(&direct(DIRECT, &signals))
        .send(GIF, &packet(&[(LABEL, 2 << 32 | 2)]))
        .settle();
    assert_eq!(probe.load(SIGLBLID, 8), 1);
    assert_eq!(probe.write(CSR, 1).settle().load(SIGLBLID, 8), 3 << 32 | 2);
    assert_eq!(probe.read(CSR) & 1, 1);
}

#[test]
fn the_privileged_registers_repeat_through_64_kilobytes() {
    let mut probe = Probe::new();
    assert_eq!(probe.write(SIGLBLID + 0xec04, 5).label(), 5);
    assert_eq!(probe.read(CSR + 0x2000) >> 16, 0x551b);
}
