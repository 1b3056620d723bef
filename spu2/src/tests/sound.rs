use super::*;
use crate::adpcm::Cursor;

fn with_square() -> Spu2 {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &square(LOOP_START | END | REPEAT));
    spu
}

#[test]
fn every_voice_of_both_cores_sounds_at_its_pitch() {
    for core in [0, CORE_1] {
        for voice in 0..24 {
            let mut spu = with_square();
            spu.play(core, voice, SAMPLE, 0x800);
            let sound = spu.render(5590);
            assert_eq!(rising_edges(&sound), 100);
            let peak = sound.iter().map(|sample| sample[1]).max().unwrap();
            assert!((8140..8192).contains(&peak), "{peak}");
        }
    }
}

#[test]
fn pitch_stops_at_four_times() {
    let mut spu = with_square();
    spu.play(0, 0, SAMPLE, 0xffff);
    assert_eq!(rising_edges(&spu.render(700)), 100);
}

#[test]
fn adpcm_filters_predict_from_the_last_two_samples() {
    let mut spu = Spu2::new();
    let mut decode = |header, nibble, history| {
        spu.upload(SAMPLE, &[header, nibble]);
        let mut cursor = Cursor::default();
        cursor.restart(SAMPLE);
        cursor.enter(&spu.memory);
        cursor.decode(&spu.memory, history)
    };
    let history = [6400, 640];
    assert_eq!(decode(0x00, 0x8, history), -32768);
    assert_eq!(decode(0x1c, 0x1, history), 6001);
    assert_eq!(decode(0x28, 0xf, history), 11500 - 520 - 16);
    assert_eq!(decode(0x3c, 0x0, history), 9800 - 550);
    assert_eq!(decode(0x4c, 0x0, history), 12200 - 600);
    assert_eq!(decode(0x40, 0x7, history), 32767);
    assert_eq!(decode(0x0d, 0x1, history), 8);
    assert_eq!([0x5c, 0x9c].map(|header| decode(header, 0x1, history)), [1, 1]);
}

#[test]
fn a_one_shot_ends_sets_endx_and_goes_to_its_loop_address() {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &[square(0), square(LOOP_START), square(END)].concat());
    spu.play(0, 0, SAMPLE, 0x1000);
    // It reads 16 samples ahead.
    spu.run(83 - 16);
    assert_eq!((spu.read(ENDX) & 1, spu.read(ENVX)), (0, 0x7fff));
    assert_eq!((spu.address(LSAX), spu.address(NAX)), (SAMPLE + 8, SAMPLE + 23));
    spu.render(1);
    assert_eq!((spu.read(ENDX) & 1, spu.read(ENVX), spu.address(NAX)), (1, 0, SAMPLE + 9));
    assert!(spu.render(100).iter().all(|&sample| sample == [0, 0]));
}

#[test]
fn a_loop_address_written_after_key_on_beats_the_headers() {
    let mut spu = with_square();
    spu.play(0, 0, SAMPLE, 0x1000);
    spu.run(1);
    spu.upload(SAMPLE + 8, &square(LOOP_START | END | REPEAT));
    spu.set_address(NAX, SAMPLE + 8);
    spu.set_address(LSAX, SILENT_BLOCK);
    spu.run(28);
    assert_eq!(spu.address(NAX), SILENT_BLOCK + 1);
}

#[test]
fn the_envelope_goes_through_its_four_phases() {
    let mut spu = with_square();
    spu.play(0, 0, SAMPLE, 0x1000);
    // Attack by 7 << 3, decay to a half, hold, release by 8 << 1.
    spu.write(6, 8 << 10 | 4 << 4 | 7);
    spu.write(8, 0x7f << 6 | 0xa);
    spu.run(100);
    assert_eq!(spu.read(ENVX), 5600);
    spu.run(486);
    assert_eq!(spu.read(ENVX), 0x7fff);
    spu.run(1);
    assert_eq!(spu.read(ENVX), 0x7fff - 1024);
    spu.run(1000);
    let held = spu.read(ENVX);
    assert!((0x3e00..=0x4000).contains(&held), "{held:#x}");
    spu.write(KOFF, 1);
    spu.run(100);
    assert_eq!(spu.read(ENVX), held - 1600);
    spu.run(1000);
    assert_eq!(spu.read(ENVX), 0);
}

#[test]
fn slow_and_exponential_attacks() {
    let level_after = |adsr1, samples| {
        let mut spu = with_square();
        spu.play(0, 0, SAMPLE, 0x1000);
        spu.write(6, adsr1);
        spu.run(samples);
        spu.read(ENVX)
    };
    assert_eq!(level_after(14 << 10 | 3 << 8, 800), 400);
    // 256 a sample up to 0x6100, then 64.
    assert_eq!(level_after(0x8000 | 5 << 10 | 3 << 8, 107), 0x6100 + 640);
}

#[test]
fn volumes_sweep_from_where_they_are() {
    let mut spu = Spu2::initialised();
    spu.write(0, 0x1000);
    spu.write(0, 0x8000 | 11 << 2);
    spu.write(2, 0x9000 | 11 << 2);
    spu.write(0x788, 0xa000 | 11 << 2);
    spu.run(100);
    assert_eq!([0xc, 0xe, 0x798].map(|at| spu.read(at) as i16), [0x2000 + 700, -800, 0x7ffe - 800]);
    spu.run(5000);
    assert_eq!([0xc, 0xe, 0x798].map(|at| spu.read(at) as i16), [i16::MAX, i16::MIN, 0]);
}

#[test]
fn the_voice_before_modulates_the_pitch() {
    let mut spu = with_square();
    spu.upload(
        SAMPLE + 8,
        &[LOOP_START | END | REPEAT, 0x4444, 0x4444, 0x4444, 0x4444, 0x4444, 0x4444, 0x4444],
    );
    spu.play(0, 0, SAMPLE + 8, 0x1000);
    spu.write(0, 0);
    spu.write(0x180, 2);
    spu.play(0, 1, SAMPLE, 0x1000);
    // A steady half of full scale gives one and a half times the pitch.
    assert_eq!(rising_edges(&spu.render(2800)), 150);
}

#[test]
fn noise_changes_at_its_clock() {
    let changes = |clock: u16| {
        let mut spu = with_square();
        spu.write(ATTR, 0xc000 | clock << 8);
        spu.write(0x184, 1);
        spu.play(0, 0, SAMPLE, 0x1000);
        spu.render(2000);
        spu.render(3200).windows(2).filter(|pair| pair[0] != pair[1]).count()
    };
    assert!((98..=100).contains(&changes(10 << 2)));
    assert!((397..=400).contains(&changes(12 << 2)));
}

#[test]
fn sends_and_gates_choose_the_side() {
    for (register, value, heard) in [(0x188, 0, [false, true]), (0x198, 0x800, [true, false])] {
        let mut spu = with_square();
        spu.write(register, value);
        spu.play(0, 0, SAMPLE, 0x1000);
        let sound = spu.render(100);
        assert_eq!([0, 1].map(|side| sound.iter().any(|sample| sample[side] != 0)), heard);
    }
}

#[test]
fn reverb_as_a_plain_delay_repeats_the_sound_later() {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &[square(0), [END, 0, 0, 0, 0, 0, 0, 0]].concat());
    spu.write(0x33c, 0xe);
    spu.set_address(0x2e0, 0xe_f000);
    // Each side: a reflection, a comb 500 places behind it, and two all-passes of one place.
    let offsets =
        [(0, 1), (1, 1), (2, 1000), (3, 3000), (4, 500), (5, 2500), (10, 1100), (11, 3100)];
    for (at, offset) in offsets.into_iter().chain([(18, 20), (19, 2020), (20, 10), (21, 2010)]) {
        spu.set_address(0x2e4 + at * 4, offset);
    }
    for at in [0x764, 0x766, 0x774, 0x776, 0x784, 0x786] {
        spu.write(at, 0x7fff);
    }
    spu.write(ATTR, 0xc080);
    spu.play(0, 0, SAMPLE, 0x400);
    let sound = spu.render(1400);
    let delay = 2 * 502 + 38;
    assert!(sound[150..delay - 40].iter().all(|sample| sample[0].abs() < 4));
    for at in 20..90 {
        for (dry, wet) in sound[at].into_iter().zip(sound[at + delay]) {
            assert!((dry - wet).abs() < 60, "sample {at}: {dry} and {wet}");
        }
    }
}
