//! How long the GS draws, and that the host never draws far ahead of that.

use twinstep_gs::registers::address::{
    FINISH, FRAME_1, PRIM, RGBAQ, SCISSOR_1, TEST_1, XYZ2, ZBUF_1,
};
use twinstep_gs::registers::privileged::CSR;

use super::*;

const SPRITE: u64 = 6;

/// Sprites of `size` that tile `area`, a column at a time.
fn tiles(area: [u64; 2], size: [u64; 2]) -> Vec<(u8, u64)> {
    let corner = |x: u64, y: u64| (XYZ2, x << 4 | y << 20);
    let mut writes = Vec::new();
    for x in (0..area[0]).step_by(size[0].max(64) as usize) {
        for y in (0..area[1]).step_by(size[1] as usize) {
            writes.extend([corner(x, y), corner(x + size[0], (y + size[1]).min(area[1]))]);
        }
    }
    writes
}

/// A GS that draws sprites anywhere, with this ZBUF.
fn drawing_to(frame_width: u64, zbuf: u64) -> Probe {
    let mut probe = Probe::new();
    let settings = [
        (FRAME_1, frame_width << 16),
        (ZBUF_1, zbuf),
        (TEST_1, 3 << 16),
        (SCISSOR_1, 2047 << 48 | 2047 << 16),
        (PRIM, SPRITE),
    ];
    probe.send(GIF, &packet(&settings)).settle();
    probe
}

/// The seven ways of F0bes/clearbench to clear 640x448 pixels, with its figures from a console.
#[test]
fn clearing_the_screen_takes_as_long_as_on_a_console() {
    let narrow = |width: u64, z_follows: bool| -> Vec<(u8, u64)> {
        let part = |(page, height): (u64, u64)| {
            let z = z_follows.then_some((ZBUF_1, page));
            let settings = [(RGBAQ, 0), (FRAME_1, 1 << 16 | page)].into_iter().chain(z);
            settings.chain(tiles([64, height], [width, height]))
        };
        [(0, 2048), (64, 2048), (128, 384)].into_iter().flat_map(part).collect()
    };
    for (zbuf, writes, console) in [
        (140, tiles([640, 448], [640, 448]), [68, 79_945]),
        (70, tiles([640, 224], [640, 224]), [68, 39_199]),
        (140, tiles([640, 448], [64, 32]), [34_122, 40_496]),
        (70, tiles([640, 224], [64, 32]), [13_473, 20_466]),
        (0, tiles([640, 448], [32, 32]), [15_448, 18_399]),
        (1 << 32, narrow(64, false), [104, 40_567]),
        (0, narrow(32, true), [110, 18_514]),
    ] {
        let mut probe = drawing_to(10, zbuf);
        let dma = probe.send(GIF, &packet(&writes)).wait(|probe| !probe.is_started(GIF));
        probe.run(100_000).send(GIF, &[packet(&writes), packet(&[(FINISH, 0)])].concat());
        let finish = probe.wait(|probe| probe.read(CSR) & 2 != 0);
        for (ours, console) in [dma, finish].into_iter().zip(console) {
            assert!(
                ours.abs_diff(console) <= (console * 15 / 100).max(100),
                "{ours} for {console}"
            );
        }
    }
}

#[test]
fn csr_shows_the_gs_fifo_fill_and_empty() {
    let status = |probe: &mut Probe| probe.read(CSR) >> 14 & 3;
    let mut probe = drawing_to(10, 140);
    assert_eq!(status(probe.send(GIF, &packet(&tiles([640, 448], [64, 32]))).run(1000)), 2);
    probe.wait(|probe| status(probe) == 0);
    probe.wait(|probe| status(probe) == 1);
    assert!(!probe.is_started(GIF));
}

/// Each sprite takes the GS a quarter of a field.
#[test]
fn no_path_draws_far_ahead_of_the_clock() {
    let sprites = packet(&tiles([2048, 2048], [2048, 2048]).repeat(100));
    let senders: [&dyn Fn(&mut Probe); 4] = [
        &|probe| _ = probe.send(GIF, &sprites),
        &|probe| _ = probe.send_codes(&direct(DIRECT, &sprites)),
        &|probe| {
            probe.board.vu1.data_mut()[..sprites.len()].copy_from_slice(&sprites);
            let xgkick = [0x8000_06fc, 0x4000_02ff, 0x8000_033c, 0x2ff];
            probe.send_codes(&[&[0, 0x4a02_0000], &xgkick[..], &[MSCAL]].concat());
        },
        &|probe| sprites[..23].iter().for_each(|&data| _ = probe.store(GIF_FIFO, 16, data)),
    ];
    for send in senders {
        let mut probe = drawing_to(32, 1 << 32);
        send(&mut probe);
        probe.run(2_000_000);
        let drawn = probe.board.gs.stats().pixels >> 22;
        assert!((2..=probe.core.cycle / 800_000 + 2).contains(&drawn), "{drawn} sprites");
        assert!(!probe.board.unknowns.has_fresh());
    }
}
