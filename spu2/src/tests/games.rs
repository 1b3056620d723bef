//! What games depend on, by other emulators' records. docs/behaviours.md names the sources.

use super::*;

const LOOPS: u16 = LOOP_START | END | REPEAT;
const PITCH: u32 = 0x004;
const IRQ_INFO: u32 = 0x7c2;
const SPDIF_OUT: u32 = 0x7c0;

fn with_blocks(flags: &[u16]) -> Spu2 {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &flags.iter().flat_map(|&flags| square(flags)).collect::<Vec<_>>());
    spu
}

fn sounds(samples: &[[i16; 2]]) -> bool {
    samples.iter().any(|&sample| sample != [0, 0])
}

#[test]
fn a_voice_starts_two_samples_after_key_on() {
    let mut spu = with_blocks(&[LOOPS]);
    spu.key_on(0, 0, SAMPLE, 0x1000);
    assert_eq!(spu.read(KON), 1);
    spu.run(1);
    assert_eq!((spu.read(ENVX), spu.read(ENDX) & 1), (0, 1));
    spu.run(1);
    assert_eq!((spu.read(ENVX), spu.read(ENDX) & 1), (7 << 11, 0));
}

#[test]
fn a_key_off_before_the_voice_has_started_is_lost() {
    for (wait, level) in [(0, 0x7fff), (1, 0x7fff), (2, 0)] {
        let mut spu = with_blocks(&[LOOPS]);
        spu.key_on(0, 0, SAMPLE, 0x1000);
        spu.run(wait);
        spu.write(KOFF, 1);
        spu.run(100);
        assert_eq!(spu.read(ENVX), level, "after {wait} samples");
    }
}

#[test]
fn a_second_key_on_before_the_voice_has_started_is_lost() {
    let mut spu = with_blocks(&[LOOPS]);
    spu.play(0, 0, SAMPLE, 0x1000);
    spu.write(KON, 1);
    spu.run(2);
    assert_eq!(spu.read(ENVX), 2 * (7 << 11));
}

#[test]
fn key_ons_within_one_sample_add_up() {
    let mut spu = with_blocks(&[LOOPS]);
    spu.key_on(0, 0, SAMPLE, 0x1000);
    spu.key_on(0, 1, SAMPLE, 0x1000);
    spu.run(10);
    assert_eq!([spu.read(ENVX), spu.read(16 + ENVX)], [0x7fff; 2]);
}

#[test]
fn a_loop_address_written_with_key_on_yields_to_the_samples_own() {
    for (flags, loop_address) in [(LOOP_START, SAMPLE), (0, SILENT_BLOCK)] {
        let mut spu = with_blocks(&[flags, END | REPEAT]);
        spu.key_on(0, 0, SAMPLE, 0x1000);
        spu.set_address(LSAX, SILENT_BLOCK);
        spu.run(10);
        assert_eq!(spu.address(LSAX), loop_address);
    }
}

#[test]
fn only_the_last_block_of_a_loop_needs_the_repeat_flag() {
    let mut spu = with_blocks(&[LOOP_START, 0, END | REPEAT]);
    spu.play(0, 0, SAMPLE, 0x1000);
    spu.render(1000);
    assert!(sounds(&spu.render(28)) && spu.read(ENDX) & 1 == 1);
}

#[test]
fn a_paused_voice_reads_ahead_and_raises_the_interrupt() {
    for (offset, raised) in [(0, true), (4, true), (5, false)] {
        let mut spu = with_blocks(&[LOOPS]);
        spu.watch(0, SAMPLE + offset);
        spu.play(0, 0, SAMPLE, 0);
        spu.run(100);
        assert_eq!((spu.address(NAX), spu.take_interrupt()), (SAMPLE + 5, raised));
    }
}

#[test]
fn a_voice_sees_a_header_that_is_written_while_it_is_in_the_block() {
    let mut spu = with_blocks(&[END]);
    spu.play(0, 0, SAMPLE, 0);
    spu.run(100);
    spu.upload(SAMPLE, &square(LOOPS));
    spu.write(PITCH, 0x1000);
    spu.render(200);
    assert!(sounds(&spu.render(28)));

    // A parked voice runs on once its block no longer ends.
    spu.upload(SILENT_BLOCK, &[0; 8]);
    spu.run(100);
    assert!(spu.address(NAX + 12) > SILENT_BLOCK + 8);
}

#[test]
fn nax_moves_within_a_block_and_never_points_at_a_header() {
    let mut spu = with_blocks(&[LOOP_START, END | REPEAT]);
    spu.play(0, 0, SAMPLE, 0x1000);
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..56 {
        spu.run(1);
        seen.insert(spu.address(NAX) - SAMPLE);
    }
    assert!(seen.into_iter().eq((1..8).chain(9..16)));
}

#[test]
fn writing_nax_moves_a_playing_voice() {
    let mut spu = with_blocks(&[LOOPS, LOOPS]);
    spu.play(0, 0, SAMPLE, 0x1000);
    spu.run(10);
    spu.set_address(NAX, SAMPLE + 8);
    spu.run(100);
    assert_eq!((spu.address(NAX) & !7, spu.read(ENVX)), (SAMPLE + 8, 0x7fff));
}

#[test]
fn addresses_have_twenty_bits_and_those_of_blocks_are_aligned() {
    let mut spu = Spu2::new();
    let esa = 0x2e0;
    let kept = [SSA, LSAX, IRQA, TSA, esa].map(|register| {
        spu.set_address(register, 0xfff1_2347);
        spu.address(register)
    });
    assert_eq!(kept, [0x1_2340, 0x1_2340, 0x1_2347, 0x1_2347, 0x1_2347]);
}

#[test]
fn a_transfer_may_start_at_any_halfword() {
    let mut spu = Spu2::new();
    spu.upload(SAMPLE - 3, &[1, 2, 3, 4]);
    assert_eq!(spu.memory.peek(SAMPLE), 4);
}

#[test]
fn pitch_keeps_all_sixteen_bits() {
    let mut spu = Spu2::new();
    spu.write(PITCH, 0xc123);
    assert_eq!(spu.read(PITCH), 0xc123);
}

#[test]
fn the_fastest_decay_goes_from_the_top_to_just_under_half() {
    let mut spu = with_blocks(&[LOOPS]);
    spu.play(0, 0, SAMPLE, 0x1000);
    spu.write(6, 0x000f);
    spu.write(8, 0x1fc0);
    spu.run(100);
    assert_eq!(spu.read(ENVX), 0x3fff);
}

#[test]
fn envx_can_be_written_and_the_current_volumes_cannot() {
    let mut spu = with_blocks(&[LOOPS]);
    spu.play(0, 0, SAMPLE, 0x1000);
    let (volx, mvolx) = (0x00c, 0x770);
    let read_back = [ENVX, volx, mvolx].map(|register| {
        spu.write(register, 0x1234);
        spu.read(register)
    });
    assert_eq!(read_back, [0x1234, 0x7ffe, 0x7ffe]);
}

#[test]
fn an_exponential_fade_reaches_silence_whatever_its_phase_bit() {
    for phase in [0, 0x1000] {
        let mut spu = Spu2::initialised();
        spu.write(0, 0x3fff);
        spu.write(0, 0xe000 | phase | 5 << 2);
        spu.run(1);
        assert_eq!(spu.read(0xc), 0x7ffe - 512);
        spu.run(2000);
        assert_eq!(spu.read(0xc), 0);
    }
}

#[test]
fn any_write_to_endx_clears_that_half() {
    let mut spu = Spu2::new();
    spu.write(ENDX, 0xffff);
    assert_eq!([spu.read(ENDX), spu.read(ENDX + 2)], [0, 0xff]);
}

#[test]
fn a_program_finds_the_chip_as_the_rom_left_it() {
    let mut spu = Spu2::new();
    let registers = [0x198, CORE_1 + 0x198, ENDX, ENDX + 2, ATTR].map(|at| spu.read(at));
    assert_eq!(registers, [0xf30, 0xf3c, 0xffff, 0xff, 0]);

    spu.key_on(0, 1, 0xe800, 0x3fff);
    spu.run(1000);
    assert_eq!([NAX, NAX + 12].map(|at| spu.address(at) & !7), [SILENT_BLOCK, 0xe870]);
}

#[test]
fn the_interrupt_comes_though_irqa_was_never_written() {
    for core in [0, CORE_1] {
        let mut spu = Spu2::new();
        spu.write(core + ATTR, 0x8040);
        spu.run(512);
        assert!(spu.take_interrupt());
    }
}

#[test]
fn every_ring_raises_the_interrupt_once_a_turn_with_nothing_playing() {
    for ring in (0x400..0x2800).step_by(0x200) {
        let mut spu = Spu2::initialised();
        for _ in 0..2 {
            spu.watch(0, ring + 87);
            spu.run(511);
            assert!(!spu.take_interrupt(), "{ring:#x}");
            spu.run(1);
            assert!(spu.take_interrupt(), "{ring:#x}");
        }
    }
}

#[test]
fn a_transfer_raises_the_interrupt_only_between_its_ends() {
    for (offset, raised) in [(0, false), (1, true), (31, true), (32, false)] {
        let mut spu = Spu2::initialised();
        spu.watch(CORE_1, SAMPLE + offset);
        spu.upload(SAMPLE, &[0; 32]);
        assert_eq!(spu.take_interrupt(), raised, "IRQA at {offset}");
        assert_eq!(spu.read(IRQ_INFO), if raised { 8 } else { 0 });
    }
}

#[test]
fn reverb_that_is_off_or_has_no_area_touches_nothing() {
    // Off, with an area; then on, with its end before its start.
    for (attr, end_page) in [(0xc000, 0xe), (0xc080, 0)] {
        let mut spu = with_blocks(&[LOOPS]);
        spu.upload(0xe_ff00, &[77; 256]);
        spu.write(0x33c, end_page);
        spu.set_address(0x2e0, 0xe_ff00);
        spu.write(0x764, 0x7fff);
        spu.write(ATTR, attr);
        spu.watch(0, 0xe_ff80);
        spu.play(0, 0, SAMPLE, 0x1000);
        spu.run(1000);
        assert!(!spu.take_interrupt());
        assert!((0xe_ff00..0xf_0000).all(|at| spu.memory.peek(at) == 77));
    }
}

#[test]
fn reverb_stays_in_its_area_when_that_moves_and_whatever_its_offsets() {
    let mut spu = Spu2::initialised();
    let before = [77; 0x400];
    spu.upload(0xd_fe00, &before);
    spu.upload(0xe_fe00, &before);
    (0x2e4..0x33c).step_by(4).for_each(|at| spu.set_address(at, 0xf_0000 + at));
    spu.set_address(0x2e0, 0xe_ff00);
    spu.write(ATTR, 0xc080);
    spu.write(0x33c, 0xfffd);
    spu.set_address(0x2e0, 0xd_ff00);
    spu.run(1000);
    let changed = |at: &u32| spu.memory.peek(*at) != 77;
    let near = (0xd_fe00..0xe_0200).chain(0xe_fe00..0xf_0200);
    let changed: Vec<_> = near.filter(changed).collect();
    assert!(!changed.is_empty() && changed.iter().all(|at| (0xd_ff00..0xe_0000).contains(at)));
}

#[test]
fn the_input_ring_is_heard_without_auto_dma() {
    let mut spu = Spu2::initialised();
    spu.write(0x76c, 0x4000);
    spu.upload(0x2000, &[1000; 512]);
    assert!(spu.render(600).iter().all(|&[left, right]| (495..=500).contains(&left) && right == 0));
}

/// Streams `block` over and over. Returns the blocks taken in 2,560 samples, and the last sample.
fn stream(spdif: u16, core: usize, block: &[u16]) -> (usize, [i16; 2]) {
    let mut spu = Spu2::initialised();
    spu.write(SPDIF_OUT, spdif);
    spu.write(0x76c + core as u32 * 0x28, 0x7fff);
    spu.write(core as u32 * CORE_1 + ADMAS, 1 << core);
    spu.dma_write(core, block);
    let (mut taken, mut left) = (0, 2560);
    while left > 0 {
        let samples = spu.samples_until_event().unwrap().min(left);
        spu.run(samples);
        left -= samples;
        taken += spu.dma_write(core, block);
    }
    (taken / block.len(), spu.take_samples().pop().unwrap())
}

#[test]
fn a_bitstream_is_taken_twice_as_fast_and_is_not_heard() {
    let (blocks, [left, _]) = stream(0x20, 0, &[1000; 512]);
    assert!(blocks == 10 && left > 990);
    assert_eq!(stream(0x100, 0, &[1000; 512]), (20, [0, 0]));
}

#[test]
fn samples_of_32_bits_replace_the_output() {
    let block = [[0xffff, 1000].repeat(128), [0xffff, 2000].repeat(128)].concat();
    assert_eq!(stream(0x24, 1, &block), (20, [1000, 2000]));
}
