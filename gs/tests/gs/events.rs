//! SIGNAL, FINISH, LABEL, the blanks, and their interrupts.

use twinstep_gs::registers::address::{FINISH, LABEL, SIGNAL};
use twinstep_gs::registers::privileged::{CSR, DISPLAY1, IMR, PMODE, SIGLBLID};
use twinstep_gs::{Fed, FifoStatus, Gs, Path};

use crate::support::{Drive, packet};

const ALL_BITS: u64 = 0xffff_ffff << 32;

fn read(gs: &Gs, register: u32) -> u64 {
    gs.read_privileged(register, FifoStatus::Empty)
}

#[test]
fn signal_and_label_change_only_their_masked_bits() {
    let mut gs = Gs::new();
    gs.write_privileged(SIGLBLID, 0x3333_3333_3333_3333);
    gs.set(&[(SIGNAL, 0xf0_0000_00cc), (LABEL, 0xf00_0000_0000)]);
    assert_eq!(read(&gs, SIGLBLID), 0x3333_3033_3333_33c3);
    assert_eq!(read(&gs, CSR), 0x551b_4001);
    assert_eq!(read(&gs, PMODE), 0x551b_4001);
    assert!(!gs.take_interrupt());
}

#[test]
fn a_second_signal_stalls_until_the_first_is_acknowledged() {
    let mut gs = Gs::new();
    gs.write_privileged(IMR, 0);
    let data = packet(&[(SIGNAL, ALL_BITS | 1), (SIGNAL, ALL_BITS | 2), (LABEL, ALL_BITS | 3)]);
    assert_eq!(gs.feed(Path::Three, &data), Fed { taken: 3, ended: false });
    assert_eq!(gs.feed(Path::One, &data).taken, 0);
    gs.write_privileged(CSR, 2);
    assert!(gs.stalled() && gs.take_interrupt());
    assert_eq!(read(&gs, SIGLBLID), 1);
    gs.write_privileged(CSR, 1);
    assert!(!gs.stalled() && gs.take_interrupt());
    assert_eq!(gs.feed(Path::Three, &data[3..]), Fed { taken: 1, ended: true });
    assert_eq!(read(&gs, SIGLBLID), 3 << 32 | 2);
}

#[test]
fn finish_waits_for_the_machine_and_interrupts_when_unmasked() {
    let mut gs = Gs::new();
    gs.set(&[(FINISH, 0)]);
    assert!(gs.finish_requested() && read(&gs, CSR) & 2 == 0);
    gs.finish();
    assert!(!gs.finish_requested() && read(&gs, CSR) & 2 != 0 && !gs.take_interrupt());
    gs.write_privileged(IMR, 0x7d00);
    assert!(gs.take_interrupt() && !gs.take_interrupt());
}

#[test]
fn blanks_interrupt_once_until_acknowledged() {
    let mut gs = Gs::new();
    gs.write_privileged(IMR, 0x7700);
    gs.hblank();
    assert!(!gs.wants_hblank() && !gs.take_interrupt());
    gs.vsync();
    assert!(gs.take_interrupt());
    assert_eq!(read(&gs, CSR) & 0x201f, 0x200c);
    gs.vsync();
    assert!(!gs.take_interrupt());
    gs.write_privileged(CSR, 1 << 9);
    gs.vsync();
    assert!(gs.wants_hblank() && !gs.take_interrupt());
}

#[test]
fn a_narrow_store_keeps_the_rest_of_a_privileged_register() {
    let mut gs = Gs::new();
    gs.write_privileged(PMODE, 1);
    gs.write_privileged_part(DISPLAY1 + 4, 4, 0x904f);
    gs.write_privileged_part(DISPLAY1, 4, 3 << 23);
    gs.write_privileged_part(DISPLAY1 + 7, 1, 0);
    gs.write_privileged_part(PMODE + 1, 1, 0xff);
    let picture = gs.picture();
    assert_eq!((picture.width, picture.height), (20, 10));
}
