use twinstep_iop::{Iop, Irq};

use crate::{start_dma, wait_for};

fn with_dma_interrupt() -> Iop {
    let mut iop = Iop::new();
    iop.write32(0x1f80_10f4, 1 << 23 | 1 << 20);
    iop
}

fn transfer(iop: &mut Iop, address: u32, from_ram: bool) -> u64 {
    iop.write32(0x1f90_01a8, 0x4000_0000);
    iop.write16(0x1f90_019a, if from_ram { 0x8020 } else { 0x8030 });
    start_dma(iop, 4, address, 16, 16, from_ram);
    let cycles = wait_for(iop, Irq::Dma);
    iop.dma.acknowledge(4);
    cycles
}

#[test]
fn samples_go_to_sound_memory_and_come_back() {
    let mut iop = with_dma_interrupt();
    let samples: Vec<u8> = (0..1024).map(|index| (index / 3) as u8).collect();
    iop.copy_to_ram(0x1000, &samples);
    assert_eq!(transfer(&mut iop, 0x1000, true), 16 + 256 * 96);
    transfer(&mut iop, 0x2000, false);
    assert_eq!(iop.copy_from_ram(0x2000, 1024), samples);
}

#[test]
fn a_stream_is_taken_at_the_rate_that_it_plays() {
    let mut iop = with_dma_interrupt();
    iop.write16(0x1f90_019a, 0x8000);
    iop.write16(0x1f90_01b0, 1);
    let mut lap = || {
        start_dma(&mut iop, 4, 0x1000, 16, 256, true);
        let cycles = wait_for(&mut iop, Irq::Dma);
        iop.dma.acknowledge(4);
        cycles
    };
    lap();
    assert_eq!([lap(), lap()], [4096 * 768; 2]);
}

const MADR: u32 = 0x1f80_10c0;
const CHCR: u32 = 0x1f80_10c8;
const ATTR: u32 = 0x1f90_019a;
const ADMAS: u32 = 0x1f90_01b0;
const STATX: u32 = 0x1f90_0344;
const STARTED: u32 = 1 << 24;

fn pass(iop: &mut Iop, cycles: u64) {
    iop.idle(iop.cycle + cycles);
}

/// The console's figures, from PCSX2's pull request 13914, include about 2,200 cycles of its test.
#[test]
fn a_transfer_takes_as_long_as_on_a_console() {
    for (bytes, console) in [(64, 3558), (1024, 26_835), (8192, 198_864), (32_768, 788_694)] {
        let mut iop = with_dma_interrupt();
        iop.write16(ATTR, 0x8020);
        start_dma(&mut iop, 4, 0x1000, 16, bytes / 64, true);
        let cycles = wait_for(&mut iop, Irq::Dma) + 2200;
        assert!(cycles.abs_diff(console) < 600, "{bytes} bytes in {cycles} cycles");
    }
}

#[test]
fn madr_the_data_and_the_interrupt_address_follow_a_transfer_as_it_goes() {
    let mut iop = with_dma_interrupt();
    iop.write32(0x1f90_01a8, 0x4000_0000);
    iop.write32(0x1f90_019c, 0x4801_0000);
    iop.write16(ATTR, 0x8070);
    iop.copy_to_ram(0x1000, &[7; 8192]);
    start_dma(&mut iop, 4, 0x1000, 16, 128, false);
    let cycles = wait_for(&mut iop, Irq::Spu2);
    assert!(cycles.abs_diff(4096 * 24) < 100, "{cycles}");
    assert_eq!(iop.read32(MADR), 0x2040);
    assert_eq!(iop.copy_from_ram(0x203f, 2), [0, 7]);
}

#[test]
fn a_transfer_waits_while_the_core_is_in_stop_mode() {
    let mut iop = with_dma_interrupt();
    iop.write16(ATTR, 0x8000);
    start_dma(&mut iop, 4, 0x1000, 16, 1, true);
    pass(&mut iop, 100_000);
    assert_eq!((iop.read32(MADR), iop.read32(CHCR) & STARTED), (0x1000, STARTED));
    iop.write16(ATTR, 0x8020);
    assert_eq!(wait_for(&mut iop, Irq::Dma), 1 + 16 * 96);
}

/// ps2sdk's clearspu and libspu2, which follow Sony's, clear 0x1f90_0b60 as they start.
#[test]
fn the_registers_repeat_in_the_second_window() {
    let mut iop = Iop::new();
    iop.write16(0x1f90_0b60, 0);
    iop.write16(0x1f90_0004, 0x1234);
    assert_eq!(iop.read16(0x1f90_0804), 0x1234);
    assert!(iop.unknowns.take_fresh().is_empty() && iop.spu2.unknowns.take_fresh().is_empty());
}

#[test]
fn a_stopped_transfer_leaves_the_core_ready_and_raises_no_interrupt() {
    let mut iop = with_dma_interrupt();
    iop.write16(ATTR, 0x8020);
    start_dma(&mut iop, 4, 0x1000, 16, 16, true);
    pass(&mut iop, 2000);
    assert_eq!(iop.read16(STATX) & 0x480, 0x400);
    iop.write32(CHCR, 0x201);
    pass(&mut iop, 100_000);
    assert_eq!((iop.read16(STATX) & 0x480, iop.read32(MADR), iop.dma.flags()), (0x80, 0x1080, 0));
}

#[test]
fn clearing_admas_halts_a_stream_without_spilling_it_into_sound_memory() {
    let mut iop = with_dma_interrupt();
    iop.copy_to_ram(0x1_0000, &vec![0x55; 0x8000]);
    iop.write16(ATTR, 0x8000);
    iop.write16(ADMAS, 1);
    start_dma(&mut iop, 4, 0x1_0000, 16, 512, true);
    pass(&mut iop, 100_000);
    iop.write16(ADMAS, 0);
    pass(&mut iop, 2_000_000);
    assert_eq!((iop.read32(MADR), iop.dma.flags()), (0x1_0400, 0));
    iop.write32(0x1f90_01a8, 0x2800_0000);
    assert_eq!(iop.read16(0x1f90_01ac), 0x0707);
}

#[test]
fn a_streams_madr_climbs_with_the_sound_and_its_end_is_the_interrupt() {
    let mut iop = with_dma_interrupt();
    iop.write16(ADMAS, 1);
    start_dma(&mut iop, 4, 0x1000, 16, 64, true);
    for block in 1..4 {
        pass(&mut iop, if block == 1 { 128 * 768 } else { 256 * 768 });
        assert_eq!(iop.read32(MADR), 0x1000 + 1024 * block);
    }
    while iop.read32(MADR) != 0x2000 {
        pass(&mut iop, 100);
    }
    assert!(wait_for(&mut iop, Irq::Dma) <= 1 + 16 * 96);
}
