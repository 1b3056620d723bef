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
    start_dma(iop, 3, 0x1_0000, 12, 43 * count, false);
    for byte in [lba, count].map(u32::to_le_bytes).concat() {
        iop.write8(0x1f40_2005, byte);
    }
    iop.write8(0x1f40_2004, 8);
    assert_eq!(iop.read8(0x1f40_2005) & 0xc0, 0x80);
    wait_for(iop, Irq::Drive) * 1000 / IOP_HZ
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
        assert_eq!([6, 5].map(|offset| iop.read8(0x1f40_2000 + offset)), [error, 0x49]);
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
    assert_eq!([6, 0x0a].map(|offset| iop.read8(0x1f40_2000 + offset)), [error::ABORTED, 0x0a]);
    command(&mut iop, 3, &[]);
    wait_for(&mut iop, Irq::Drive);
    assert_eq!([0x0a, 0x13].map(|offset| iop.read8(0x1f40_2000 + offset)), [0, 0]);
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
