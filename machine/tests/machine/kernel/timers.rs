//! The four timers.

use super::*;

const COUNT: u32 = 0x1000_0800;
const MODE: u32 = COUNT + 0x10;
const COMPARE: u32 = COUNT + 0x20;
const LINE: u32 = 10;

#[test]
fn timers_2_and_3_are_running_when_a_program_starts() {
    let mut asm = Asm::default();
    asm.must_hold(0x1000_1010, 0x80).must_hold(0x1000_1810, 0x83);
    asm.store(0x1000_1000, 0).dawdle(1000).load(V0, 0x1000_1000).must_be_within(V0, 1000, 2000);
    asm.await_blank().load(V0, 0x1000_1800).must_be_within(V0, 238, 243).exit().passes();
}

#[test]
fn a_timer_counts_the_bus_clock_over_1_16_or_256_or_the_lines_of_the_video_mode() {
    let mut asm = Asm::default();
    for (clock, ticks) in [(0, 40_000), (1, 2500), (2, 156)] {
        // mfc0 v0, Count; sltu v0, v0, s0; bnez v0, back; nop
        asm.set(S0, 80_000).store(MODE, 0x80 | clock).store(COUNT, 0).words(&[mtc0(0, 9)]);
        asm.words(&[mfc0(V0, 9), 0x0050_102b, 0x1440_fffd, 0]).load(V0, COUNT);
        asm.must_be_within(V0, ticks - 1, ticks + ticks / 1000 + 1);
    }
    for (video, lines) in [(2, 525), (3, 625)] {
        asm.call(SET_GS_CRT, &[1, video, 0]).await_blank().await_blank();
        asm.store(MODE, 0x83).store(COUNT, 0).await_blank().await_blank().must_hold(COUNT, lines);
    }
    asm.exit().passes();
}

#[test]
fn a_timer_interrupts_only_when_a_flag_rises_and_a_one_clears_the_flag() {
    let mut asm = Asm::default();
    asm.call(ADD_INTC_HANDLER, &[LINE, place(1), 0, 0]).call(ENABLE_INTC, &[LINE]);
    asm.store(COMPARE, 500).store(MODE, 0x1c0).dawdle(5000).must_hold(MODE, 0x5c0).say('.');
    asm.store(MODE, 0x1c0).dawdle(5000).say('.').store(MODE, 0x5c0).dawdle(5000).exit();
    asm.at(1).say('t').returns(0);
    assert_eq!(asm.output(), "t..t");
}

#[test]
fn a_compare_value_that_the_count_has_reached_waits_for_the_next_round() {
    for compare in [0, 50, 100] {
        let mut asm = Asm::default();
        asm.store(COUNT, 100).store(COMPARE, compare).store(MODE, 0x381).dawdle(1000);
        asm.must_hold(MODE, 0x381).wait(MODE, 0x400, true).load(V0, COUNT);
        asm.must_be_within(V0, compare, compare + 3).must_hold(MODE, 0xf81).exit().passes();
    }
}

#[test]
fn a_timer_overflows_after_0xffff_and_a_read_that_shows_it_is_followed_by_the_handler() {
    let mut asm = Asm::default();
    asm.store(COUNT, 0xfffe).store(MODE, 0x283).wait(COUNT, 1, true).must_hold(MODE, 0x283);
    asm.wait(COUNT, 1, false).must_hold(MODE, 0xa83).must_hold(COUNT, 0);
    asm.call(ADD_INTC_HANDLER, &[LINE, place(2), 0, 0]).store(INTC_STAT, 1 << LINE);
    asm.call(ENABLE_INTC, &[LINE]).store(MODE, 0xc00).store(COUNT, 0xffe0).store(MODE, 0x280);
    // No branch comes between the overflow and the look at the handler's work.
    asm.words(&[0; 200]).load(S0, COUNT).must_hold(ZEROS, 1).exit();
    asm.at(2).store(ZEROS, 1).returns(0).passes();
}

#[test]
fn a_timers_registers_have_16_bits_and_can_be_read_by_the_byte() {
    let mut asm = Asm::default();
    asm.store(COUNT, 0xabcd_1234).store(COMPARE, 0xabcd_5678).dawdle(100);
    asm.must_hold(COUNT, 0x1234).must_hold(COMPARE, 0x5678).set(S0, COUNT);
    // lbu v0, 1(s0); lbu v0, 0(s0)
    asm.words(&[0x9202_0001]).must_be(V0, 0x12).words(&[0x9202_0000]).must_be(V0, 0x34);
    asm.exit().passes();
}

#[test]
fn the_vertical_gate_holds_the_count_in_the_blank_or_resets_it_at_its_edges() {
    // The count of lines after a blank has started, ended and started again.
    for (gate_mode, counts) in [(0, [1000, 1240]), (1, [1022, 0]), (2, [0, 240]), (3, [0, 0])] {
        let mut asm = Asm::default();
        asm.store(MODE, 0x8f | gate_mode << 4).await_blank().store(COUNT, 1000);
        for (bit, count) in [8, 4].into_iter().zip(counts) {
            asm.store(INTC_STAT, 0xc).wait(INTC_STAT, bit, true).load(V0, COUNT);
            asm.must_be_within(V0, u32::saturating_sub(count, 2), count + 2);
        }
        asm.exit().passes();
    }
}

#[test]
fn the_horizontal_gate_holds_the_count_for_a_sixth_of_a_line_and_stops_a_count_of_lines() {
    let mut asm = Asm::default();
    asm.await_blank().store(MODE, 0x86).store(0x1000_0010, 0x87).await_blank().load(V0, COUNT);
    // Ungated it would be 9,610; on a console the gate is open for 83.7% of a line.
    asm.must_be_within(V0, 7850, 8200).must_hold(0x1000_0000, 0).exit().passes();
}

#[test]
fn an_alarm_passes_its_id_its_due_count_and_its_argument() {
    let mut asm = Asm::default();
    asm.store(0x1000_1800, 0xfffa).call(0xfc, &[10, place(1), 9]).must_be(V0, 0).call(SLEEP, &[]);
    asm.call(0xfe, &[0]).must_be(V0, FAILED).exit();
    asm.at(1).must_be(A0, 0).must_be(A0 + 1, 4).must_be(A0 + 2, 9).call(I_WAKE, &[1]).returns(0);
    asm.passes();
}

#[test]
fn a_narrow_store_keeps_the_rest_of_a_timers_register_and_its_flags() {
    let store_byte = |asm: &mut Asm, address, value| {
        asm.set(S0, address).set(V0, value).words(&[sw(V0, 0, S0) & !0x0c00_0000]);
    };
    let mut asm = Asm::default();
    asm.store(COUNT, 0xfff0).store(MODE, 0x280).wait(MODE, 0x800, true);
    store_byte(&mut asm, MODE, 2);
    asm.must_hold(MODE, 0xa02).store(COUNT, 0x1234);
    store_byte(&mut asm, MODE + 1, 8);
    store_byte(&mut asm, COUNT + 1, 0x56);
    asm.must_hold(MODE, 2).must_hold(COUNT, 0x5634).exit().passes();
}
