//! COP0 and the TLB, with the kernel's vectors.

use super::*;

const TLBR: u32 = 0x4200_0001;
const TLBWI: u32 = 0x4200_0002;
const MAPPED: u32 = 0x4000_0000;

#[test]
fn status_shows_di_an_instruction_late() {
    let mut asm = Asm::default();
    asm.words(&[DI, mfc0(S0, STATUS), mfc0(S1, STATUS), DI, mfc0(A0, STATUS), EI]);
    asm.words(&[DI, SYNC_P, mfc0(V0, STATUS)]);
    for (register, eie) in [(S0, 0x1_0000), (S1, 0), (A0, 0), (V0, 0)] {
        asm.keep_bits(register, 0x1_0000).must_be(register, eie);
    }
    asm.exit().passes();
}

#[test]
fn a_write_to_status_sets_eie_and_one_to_config_keeps_the_cache_sizes() {
    let mut asm = Asm::default();
    asm.words(&[DI]).set(V0, 0x7003_0c11).words(&[mtc0(V0, STATUS), SYNC_P, mfc0(S0, STATUS)]);
    asm.must_equal(S0, V0).words(&[mtc0(0, 16), SYNC_P, mfc0(V0, 16)]).must_be(V0, 0x440);
    asm.exit().passes();
}

#[test]
fn two_reads_of_count_or_of_a_cycle_counter_in_a_row_differ() {
    let mut asm = Asm::default();
    // Counter 0 counts cycles in every mode; select 1 reads it.
    asm.set(V0, 0x8000_003e).words(&[mtc0(V0, 25), SYNC_P]);
    for read in [|to| mfc0(to, 9), |to| mfc0(to, 25) | 1] {
        // subu v0, s1, s0
        asm.words(&[read(S0), read(S1), 0x0230_1023]).must_be_within(V0, 1, 4);
    }
    asm.exit().passes();
}

#[test]
fn a_refill_handler_gets_misses_and_invalid_pages_even_for_a_load_into_zero() {
    let mut asm = Asm::default();
    asm.call(SET_REFILL_HANDLER, &[2, place(1)]).call(SET_REFILL_HANDLER, &[3, place(1)]);
    asm.set(S0, MAPPED).words(&[lw(0, 0, S0)]).call(SET_TLB_ENTRY, &[47, 0, MAPPED, 1, 1]);
    asm.words(&[lw(V0, 0, S0), sw(V0, 0, S0)]).exit();
    // srl k0, k0, 2
    asm.at(1).words(&[mfc0(K0, 8)]).must_be(K0, MAPPED).words(&[mfc0(K0, CAUSE), 0x001a_d082]);
    asm.keep_bits(K0, 31).say_digit(K0).skip_fault();
    assert_eq!(asm.output(), "223");
}

#[test]
fn a_program_handles_traps_and_overflows_even_into_register_zero() {
    let mut asm = Asm::default();
    asm.call(SET_COMMON_HANDLER, &[12, place(1)]).call(SET_COMMON_HANDLER, &[13, place(2)]);
    // add zero, s0, s0; teq zero, zero
    asm.set(S0, 0x7fff_ffff).words(&[0x0210_0020, 0x0000_0034]).exit();
    asm.at(1).say('o').skip_fault().at(2).say('t').skip_fault();
    assert_eq!(asm.output(), "ot");
}

#[test]
fn the_tlb_has_48_entries_maps_the_scratchpad_anywhere_and_needs_both_global_bits() {
    let mut asm = Asm::default();
    asm.words(&[mfc0(V0, 6)]).must_be(V0, 31).store(SCRATCHPAD + 0x3ffc, 5);
    for (register, value) in [(0, 47), (5, 0), (10, MAPPED), (2, 0x8000_0007), (3, 6)] {
        asm.set(V0, value).words(&[mtc0(V0, register)]);
    }
    asm.words(&[SYNC_P, TLBWI, SYNC_P]).must_hold(MAPPED + 0x3ffc, 5);
    asm.words(&[TLBR, SYNC_P, mfc0(V0, 2)]).must_be(V0, 0x8000_0006);
    asm.call(INIT_TLB, &[]).must_be(V0, 39).exit().passes();
}

#[test]
fn a_page_with_a_reserved_cache_mode_is_uncached() {
    let cycles = [2, 3, 4].map(|mode| {
        let mut asm = Asm::default();
        asm.call(SET_TLB_ENTRY, &[47, 0, MAPPED, 0x8007 | mode << 3, 1]).load(V0, MAPPED);
        asm.exit().finish().0.cycles()
    });
    assert!(cycles[2] == cycles[0] && cycles[1] < cycles[0], "{cycles:?}");
}

#[test]
fn quadword_accesses_ignore_the_low_bits_and_sa_can_be_saved_and_restored() {
    let mut asm = Asm::default();
    // lq v0, 13(s0)
    asm.store(ZEROS, 6).set(S0, ZEROS).words(&[0x7a02_000d]).must_be(V0, 6);
    // mtsab zero, 4; mfsa s1; mtsab zero, 0; mtsa s1; nop; nop; qfsrv v0, zero, s0
    asm.words(&[0x0418_0004, 0x0000_8828, 0x0418_0000, 0x0220_0029, 0, 0]).set(S0, FAILED - 9);
    asm.words(&[0x7010_16e8]).keep_bits(V0, 0xff).must_be(V0, 0xff).exit().passes();
}
