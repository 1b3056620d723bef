use twinstep_iop::drive::{DateTime, SECTOR_BYTES, error};
use twinstep_iop::{IOP_HZ, Iop, Irq, Medium};

use crate::{start_dma, wait_for};

/// Each sector is filled with its number's low byte.
struct Dvd;

impl Medium for Dvd {
    fn sectors(&self) -> u32 {
        2_295_104
    }
    fn is_dvd(&self) -> bool {
        true
    }
    fn layer_break(&self) -> Option<u32> {
        None
    }
    fn read_sector(&self, lba: u32, out: &mut [u8; SECTOR_BYTES]) -> bool {
        out.fill(lba as u8);
        true
    }
}

fn with_disc() -> Iop {
    let mut iop = Iop::new();
    iop.drive.insert(Some(Box::new(Dvd)));
    iop
}

/// Gives the milliseconds taken.
fn read(iop: &mut Iop, lba: u32, count: u32) -> u64 {
    start_read(iop, lba, count, 0);
    wait_for(iop, Irq::Drive) * 1000 / IOP_HZ
}

fn start_read(iop: &mut Iop, lba: u32, count: u32, spindle: u8) {
    start_dma(iop, 3, 0x1_0000, 12, 43 * count, false);
    command(iop, 8, &[lba.to_le_bytes(), count.to_le_bytes(), [0, spindle, 0, 0]].concat()[..11]);
    assert_eq!(iop.read8(0x1f40_2005) & 0xc0, 0x80);
}

fn registers<const N: usize>(iop: &mut Iop, offsets: [u32; N]) -> [u8; N] {
    offsets.map(|offset| iop.read8(0x1f40_2000 + offset))
}

#[test]
fn a_read_delivers_framed_sectors() {
    let mut iop = with_disc();
    read(&mut iop, 0x105, 2);
    let second = &iop.ram()[0x1_0000 + 2064..];
    assert_eq!((&second[..4], second[12], second[2059]), (&[0x20, 3, 1, 6][..], 6, 6));
    assert_eq!((iop.read8(0x1f40_2006), iop.read8(0x1f40_2005)), (error::NONE, 0x48));
}

#[test]
fn the_rim_is_faster_than_the_hub_and_seeks_take_time() {
    let mut iop = with_disc();
    assert_eq!(read(&mut iop, 0, 270), 241);
    assert_eq!(read(&mut iop, 2_294_000, 270), 200);
    assert_eq!(read(&mut iop, 2_294_270, 270), 100);
    assert_eq!(read(&mut iop, 2_290_000, 270), 130);
}

#[test]
fn reads_without_a_sector_fail() {
    for (has_disc, lba, count, error) in [
        (true, 2_295_103, 2, error::END_OF_DISC),
        (true, 2_295_104, 2, error::READ),
        (true, 16, 0, error::SECTOR_COUNT),
        (false, 16, 2, error::NO_DISC),
    ] {
        let mut iop = if has_disc { with_disc() } else { Iop::new() };
        read(&mut iop, lba, count);
        assert_eq!(registers(&mut iop, [6, 5, 6]), [error, 0x49, error::NONE]);
    }
}

#[test]
fn the_clock_runs_in_japan_s_time() {
    let mut iop = Iop::new();
    // 2004-02-28, 14:59:58 UTC.
    iop.drive.set_clock(1_077_980_398);
    iop.idle(3 * IOP_HZ);
    iop.write8(0x1f40_2016, 8);
    let bytes = [(); 8].map(|()| iop.read8(0x1f40_2018));
    assert_eq!((bytes, iop.read8(0x1f40_2017)), ([0, 1, 0, 0, 0, 0x29, 2, 4], 0x40));
    assert_eq!(DateTime::from_bcd(bytes).to_unix(), 1_077_980_401);
}

fn command(iop: &mut Iop, number: u8, parameters: &[u8]) {
    for &byte in parameters {
        iop.write8(0x1f40_2005, byte);
    }
    iop.write8(0x1f40_2004, number);
}

#[test]
fn the_drive_interrupts_again_only_once_acknowledged() {
    let mut iop = with_disc();
    for (acknowledged, raised) in [(0, true), (1, false), (0, true)] {
        command(&mut iop, 0, &[]);
        iop.idle(iop.cycle + IOP_HZ / 100);
        assert_eq!((iop.read8(0x1f40_2008), iop.intc.stat != 0), (1, raised));
        iop.write32(0x1f80_1070, 0);
        iop.write8(0x1f40_2008, acknowledged);
    }
}

#[test]
fn sectors_wait_for_a_channel_that_starts_late() {
    let mut iop = with_disc();
    command(&mut iop, 6, &[7, 0, 0, 0, 1]);
    iop.idle(IOP_HZ);
    assert_eq!(iop.read8(0x1f40_2005) & 0xc0, 0x80);
    start_dma(&mut iop, 3, 0x1_0000, 32, 16, false);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!(iop.ram()[0x1_07ff], 7);
}

#[test]
fn sectors_that_were_read_ahead_need_no_seek() {
    let mut iop = with_disc();
    read(&mut iop, 100, 1);
    iop.idle(iop.cycle + IOP_HZ / 10);
    assert_eq!([read(&mut iop, 108, 1), read(&mut iop, 200, 1)], [0, 31]);
}

#[test]
fn a_break_leaves_the_drive_paused_and_a_stop_stopped() {
    let mut iop = with_disc();
    command(&mut iop, 6, &[0, 0, 1, 0, 200]);
    iop.write8(0x1f40_2007, 1);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!(registers(&mut iop, [6, 5, 0x0a]), [error::ABORTED, 0x49, 0x0a]);
    command(&mut iop, 3, &[]);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!(registers(&mut iop, [0x0a, 0x13]), [0, 0]);
}

#[test]
fn the_speed_register_follows_the_last_read() {
    let mut iop = with_disc();
    for (spindle, register) in [(0x80, 0x12), (0x81, 0x10), (0, 0x10), (0x83, 0x12)] {
        command(&mut iop, 8, &[0, 0, 0, 0, 0, 0, 0, 0, 0, spindle]);
        wait_for(&mut iop, Irq::Drive);
        assert_eq!(iop.read8(0x1f40_2013), register);
    }
}

#[test]
fn the_table_of_contents_tells_of_a_second_layer() {
    struct TwoLayers;
    impl Medium for TwoLayers {
        fn sectors(&self) -> u32 {
            4_000_000
        }
        fn is_dvd(&self) -> bool {
            true
        }
        fn layer_break(&self) -> Option<u32> {
            Some(0x20_0000)
        }
        fn read_sector(&self, _: u32, _: &mut [u8; SECTOR_BYTES]) -> bool {
            true
        }
    }
    let mut iop = Iop::new();
    iop.drive.insert(Some(Box::new(TwoLayers)));
    let toc = iop.drive.table_of_contents().unwrap();
    assert_eq!((toc[14] & 0x60, &toc[20..24]), (0x40, &[0, 0x22, 0xff, 0xff][..]));
    read(&mut iop, 0x20_0001, 1);
    assert_eq!(iop.ram()[0x1_0000..][..4], [0x21, 3, 0, 1]);
}

#[test]
fn a_read_goes_at_the_speed_that_it_asks_for() {
    // A second's worth at 1x, at the rim: steady 1x, 2x and 4x, then turning evenly.
    for (spindle, milliseconds) in [(1, 1000), (2, 625), (3, 625), (0x82, 500), (0x83, 250)] {
        let mut iop = with_disc();
        read(&mut iop, 2_294_000, 1);
        start_read(&mut iop, 2_294_001, 675, spindle);
        let taken = wait_for(&mut iop, Irq::Drive) * 1000 / IOP_HZ;
        assert!(taken.abs_diff(milliseconds) <= 1, "{taken} ms for {spindle:#x}");
    }
}

#[test]
fn a_read_seeks_first_and_the_sticky_status_remembers_both() {
    let mut iop = with_disc();
    start_read(&mut iop, 1_000_000, 100, 0);
    assert_eq!(registers(&mut iop, [0x0a]), [0x12]);
    iop.idle(IOP_HZ / 8);
    assert_eq!(registers(&mut iop, [0x0a]), [0x06]);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!(registers(&mut iop, [0x0a, 0x0b]), [0x0a, 0x1e]);
    iop.write8(0x1f40_2016, 5);
    assert_eq!(registers(&mut iop, [0x0b]), [0x0a]);
}

#[test]
fn a_reads_interrupt_comes_after_that_of_its_dma() {
    let mut iop = with_disc();
    start_read(&mut iop, 16, 3, 0);
    iop.write32(0x1f80_10f4, 0x0088_0000);
    wait_for(&mut iop, Irq::Dma);
    assert_eq!(registers(&mut iop, [8]), [0]);
    assert!((100..200).contains(&wait_for(&mut iop, Irq::Drive)));
}

#[test]
fn a_command_is_refused_while_another_runs() {
    let mut iop = with_disc();
    start_read(&mut iop, 0x1005, 1, 0);
    command(&mut iop, 5, &[0; 4]);
    assert_eq!(registers(&mut iop, [8, 6]), [1, error::NOT_READY]);
    iop.write32(0x1f80_1070, 0);
    iop.write8(0x1f40_2008, 1);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!((registers(&mut iop, [6, 5]), iop.ram()[0x1_0010]), ([error::NONE, 0x48], 5));
}

#[test]
fn a_command_must_suit_what_is_in_the_drive() {
    for (has_disc, number, format, error) in [
        (false, 0, 0, error::NONE),
        (false, 4, 0, error::NO_DISC),
        (true, 7, 0, error::WRONG_KIND_OF_DISC),
        (true, 6, 2, error::PARAMETER),
    ] {
        let mut iop = if has_disc { with_disc() } else { Iop::new() };
        command(&mut iop, number, &[16, 0, 0, 0, 1, 0, 0, 0, 0, 0, format]);
        wait_for(&mut iop, Irq::Drive);
        assert_eq!(registers(&mut iop, [6]), [error], "command {number}");
    }
}
