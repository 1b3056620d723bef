//! DMA, the VIF, VU1 and the GS together, as a program drives them.

use twinstep_machine::Stop;

use crate::asm::{Argument, Asm, V0, place};

const VIF1: u32 = 0x1000_9000;
const GIF: u32 = 0x1000_a000;
const FROM_SPR: u32 = 0x1000_d000;
const TO_SPR: u32 = 0x1000_d400;
const CSR: u32 = 0x1200_1000;
const SIGLBLID: u32 = 0x1200_1080;
const BUFFER: u32 = 0x20_0000;

fn start(asm: &mut Asm, channel: u32, address: u32, quadwords: u32, chcr: u32) -> &mut Asm {
    asm.store(channel + 0x10, address).store(channel + 0x20, quadwords).store(channel, chcr)
}

fn transfer(asm: &mut Asm, channel: u32, address: u32, quadwords: u32, chcr: u32) -> &mut Asm {
    start(asm, channel, address, quadwords, chcr).wait(channel, 0x100, false)
}

/// A one-packet list of GS register writes.
fn registers(writes: &[(u32, u64)]) -> Vec<u32> {
    let tag = [0x8000 | writes.len() as u32, 0x1000_0000, 0xe, 0];
    let each = writes
        .iter()
        .flat_map(|&(register, value)| [value as u32, (value >> 32) as u32, register, 0]);
    tag.into_iter().chain(each).collect()
}

#[test]
fn a_microprogram_kicks_what_the_vif_unpacked() {
    const NOP: u32 = 0x0000_02ff;
    let mut asm = Asm::default();
    transfer(&mut asm, VIF1, place(1), 7, 0x101).wait(CSR, 2, true);
    asm.load(V0, SIGLBLID + 4).say_digit(V0).exit();
    // MPG: xgkick vi0; nop[e]; nop.
    asm.at(1).words(&[
        0x0100_0101,
        0x4a03_0000,
        0x8000_06fc,
        NOP,
        0x8000_033c,
        NOP | 1 << 30,
        0x8000_033c,
        NOP,
    ]);
    asm.words(&[0, 0, 0, 0x6c03_0000]).words(&registers(&[(0x62, 0xff_0000_0005), (0x61, 0)]));
    asm.words(&[0x1400_0000, 0, 0, 0]);
    assert_eq!(asm.output(), "5");
}

/// The EE counts down for a while, with no store, and VU1 is given ever longer slices meanwhile.
fn start_vu1_and_wait(asm: &mut Asm, program: &[u32], rounds: u32) {
    const CTC2_ZERO_TO_CMSAR1: u32 = 0x48c0_f800;
    for (address, &word) in (0x1100_8000..).step_by(4).zip(program) {
        asm.store(address, word);
    }
    // addiu v0, v0, -1; bnez v0, back; nop
    asm.words(&[CTC2_ZERO_TO_CMSAR1]).set(V0, rounds).words(&[0x2442_ffff, 0x1440_fffe, 0]);
}

#[test]
fn a_forced_break_stops_vu1_where_it_is_by_the_ees_clock() {
    const NOP: u32 = 0x0000_02ff;
    // iaddiu vi1, vi1, 1; b back; isw.x vi1, 0(vi0)
    let counter = [0x1001_0801, NOP, 0x4000_07fe, NOP, 0x0b01_0000, NOP];
    let counts = [2000, 2060, 2120, 2180].map(|rounds| {
        let mut asm = Asm::default();
        start_vu1_and_wait(&mut asm, &counter, rounds);
        // ctc2 v0, FBRST
        asm.set(V0, 0x100).words(&[0x48c2_e000]).load(V0, 0x1100_c000);
        // Exit, with the count as the status.
        asm.call_with(4, &[Argument::Register(V0)]);
        let (_, Stop::Exited(count)) = asm.finish() else { panic!("no exit") };
        count
    });
    assert!(counts.is_sorted_by(|a, b| a + 20 < *b), "{counts:?}");
}

#[test]
fn an_image_goes_to_the_gs_and_comes_back() {
    let area = |direction| {
        registers(&[
            (0x50, 0x0001_0000_0001_0000),
            (0x51, 0),
            (0x52, 1 << 32 | 8),
            (0x53, direction),
        ])
    };
    let mut asm = Asm::default();
    transfer(&mut asm, GIF, place(1), 13, 0x101).store(0x1000_3c00, 1 << 23).store(0x1200_1040, 1);
    transfer(&mut asm, VIF1, BUFFER, 2, 0x100);
    asm.load(V0, BUFFER).say_digit(V0).load(V0, BUFFER + 28).say_digit(V0).exit();
    asm.at(1)
        .words(&area(0))
        .words(&[0x8002, 0x0800_0000, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8])
        .words(&area(1));
    assert_eq!(asm.output(), "18");
}

#[test]
fn the_scratchpad_wraps_and_interleaves() {
    let mut asm = Asm::default();
    asm.store(0x1000_e030, 0x1_0001).store(TO_SPR + 0x80, 0x3ff0).store(FROM_SPR + 0x80, 0x3ff0);
    transfer(&mut asm, TO_SPR, place(1), 2, 0x108);
    transfer(&mut asm, FROM_SPR, BUFFER, 2, 0x100);
    for address in [0x7000_3ff0, 0x7000_0000, BUFFER + 16] {
        asm.load(V0, address).say_digit(V0);
    }
    asm.exit().at(1).words(&[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]);
    assert_eq!(asm.output(), "133");
}

#[test]
fn a_transfer_takes_a_bus_cycle_for_each_quadword() {
    let cycles = |quadwords| {
        transfer(&mut Asm::default(), GIF, BUFFER, quadwords, 0x101).exit().finish().0.cycles()
    };
    let each = (cycles(60_000) - cycles(10_000)) as f64 / 50_000.0;
    assert!((1.9..2.1).contains(&each), "{each} cycles a quadword");
}

#[test]
fn dma_over_code_that_has_run_takes_effect() {
    let call = [0x0c00_0000 | place(1) >> 2, 0];
    let mut asm = Asm::default();
    asm.words(&call).say_digit(V0);
    transfer(&mut asm, TO_SPR, place(2), 1, 0x100);
    transfer(&mut asm, FROM_SPR, place(1), 1, 0x100).words(&call).say_digit(V0).exit();
    asm.at(1).returns(1).at(2).returns(2);
    assert_eq!(asm.output(), "12");
}
