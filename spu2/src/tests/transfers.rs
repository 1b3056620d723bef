use super::*;

#[test]
fn dma_goes_both_ways_and_wraps_with_the_status_that_libsd_waits_for() {
    let mut spu = Spu2::new();
    spu.write(CORE_1 + ATTR, 0x8000);
    assert_eq!(spu.read(CORE_1 + STATX) & 0x7ff, 0);
    spu.set_address(CORE_1 + TSA, 0xf_fffe);
    spu.write(CORE_1 + ATTR, 0x8020);
    spu.dma_write(1, &[1, 2, 3]);
    assert_eq!(spu.read(CORE_1 + STATX) & 0x480, 0x400);
    spu.dma_finished(1);
    assert_eq!(spu.read(CORE_1 + STATX) & 0x480, 0x80);
    spu.write(CORE_1 + ATTR, 0x8000);
    assert_eq!(spu.read(CORE_1 + STATX), 0);
    spu.write(CORE_1 + 0x1ac, 4);

    let mut back = [0; 4];
    spu.set_address(TSA, 0xf_fffe);
    spu.write(ATTR, 0x8000 | DMA_OUT);
    assert_eq!((spu.dma_read(0, &mut back), back), (4, [1, 2, 3, 4]));
}

#[test]
fn a_stream_plays_every_sample_in_order_in_any_size_of_piece() {
    for (core, piece) in [(0, 32), (1, 200), (0, 4096)] {
        let mut spu = Spu2::initialised();
        let sample = |n: usize| 1000 + 10 * n as i16;
        let data: Vec<u16> = (0..8 * 512)
            .map(|i| sample(i / 512 * 256 + i % 256) * if i % 512 < 256 { 1 } else { -1 })
            .map(|sample| sample as u16)
            .collect();
        spu.write(0x76c + core as u32 * 0x28, 0x7fff);
        spu.write(0x76e + core as u32 * 0x28, 0x7fff);
        spu.write(core as u32 * CORE_1 + ADMAS, 1 << core);
        assert!(spu.streaming(core));
        let mut sent = 0;
        while sent < data.len() {
            match spu.dma_write(core, &data[sent..data.len().min(sent + piece)]) {
                0 => spu.run(spu.samples_until_event().unwrap()),
                taken => sent += taken,
            }
        }
        let sound = spu.render(512);
        let sound = &sound[sound.iter().position(|sample| sample[0] != 0).unwrap()..];
        for (n, [left, right]) in sound[..2048].iter().enumerate() {
            assert!((left - sample(n)).abs() < 7 && (right + sample(n)).abs() < 7, "sample {n}");
        }
        spu.write(core as u32 * CORE_1 + ADMAS, 0);
        assert!(spu.render(600).iter().all(|&sample| sample == [0, 0]));
    }
}

#[test]
fn a_stream_out_gives_the_half_just_captured() {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &square(LOOP_START | END | REPEAT));
    spu.play(0, 5, SAMPLE, 0x1000);
    spu.render(512 - 89);
    spu.set_address(TSA, 0x1000);
    spu.write(0x1ae, 2 << 1);
    spu.write(ADMAS, 4);
    let mut captured = [0; 600];
    assert_eq!(spu.dma_read(0, &mut captured), 0);
    let sound = spu.render(256);
    assert_eq!(spu.dma_read(0, &mut captured), 512);
    for (i, &sample) in captured[..512].iter().enumerate() {
        assert!((sample as i16 - sound[i % 256][i / 256]).abs() < 5);
    }
}

#[test]
fn a_silent_voice_of_the_other_core_raises_the_interrupt_once() {
    let mut spu = Spu2::initialised();
    spu.upload(SAMPLE, &[square(LOOP_START), square(0), square(END | REPEAT)].concat());
    spu.play(CORE_1, 7, SAMPLE, 0x1000);
    spu.run(1);
    spu.write(CORE_1 + KOFF, 1 << 7);
    assert_eq!(spu.samples_until_event(), None);
    spu.set_address(IRQA, SAMPLE + 16);
    spu.write(ATTR, 0xc040);
    spu.run(1);
    assert_eq!(spu.samples_until_event(), Some(39));
    spu.run(38);
    assert!(!spu.take_interrupt());
    spu.run(1);
    assert!(spu.take_interrupt());
    assert_eq!(spu.read(0x7c2), 4);
    spu.run(84);
    assert!(!spu.take_interrupt());
    spu.write(ATTR, 0xc000);
    assert_eq!(spu.read(0x7c2), 0);
    spu.write(ATTR, 0xc040);
    spu.run(84);
    assert!(spu.take_interrupt());
}

#[test]
fn transfers_captures_and_reverb_raise_the_interrupt() {
    let armed = |address| {
        let mut spu = Spu2::initialised();
        spu.set_address(CORE_1 + IRQA, address);
        spu.write(CORE_1 + ATTR, 0xc040);
        spu
    };
    let mut spu = armed(SAMPLE + 8);
    spu.upload(SAMPLE, &[0; 8]);
    assert!(!spu.take_interrupt());
    spu.write(ATTR, 0xc000 | DMA_IN);
    spu.dma_write(0, &[0]);
    assert!(spu.take_interrupt());

    let mut spu = armed(0x600 + 100);
    spu.run(1);
    assert_eq!(spu.samples_until_event(), Some(12));
    spu.run(12);
    assert!(spu.take_interrupt());

    let mut spu = armed(0xe_ff80);
    spu.write(0x33c, 0xe);
    spu.set_address(0x2e0, 0xe_ff00);
    spu.write(ATTR, 0xc080);
    spu.run(250);
    assert!(!spu.take_interrupt());
    spu.run(10);
    assert!(spu.take_interrupt());
}

#[test]
fn unknown_registers_are_noted() {
    let mut spu = Spu2::new();
    spu.write(0x346, 1);
    assert_eq!(spu.unknowns.take_fresh(), ["SPU2 register 0x346"]);
}
