//! What is asked of the device, which decides the speed of a real one.

use twinstep_gs::registers::{DispFb, Frame, Scissor, Tex0, address};
use twinstep_gs::{Gs, Rasterizer};

use crate::support::{CT32, Drive, Rng, SPRITE, T8, canvas, xyz};
use crate::{assert_working, attach, display, open, outcome};

/// 2,048 sprites that each read, as indices, the column that they draw to.
fn shuffle(gs: &mut Gs) {
    gs.put_bytes((0, 4, CT32), [0, 0, 256, 128], &Rng(1).bytes(256 * 128 * 4));
    let tex0 = Tex0(0).with_tbw(8).with_psm(T8).with_tw(10).with_th(10).with_tfx(1);
    gs.set(&[
        (address::FRAME_1, Frame(0).with_fbw(4).0),
        (address::SCISSOR_1, Scissor(0).with_scax1(255).with_scay1(127).0),
        (address::TEX0_1, tex0.with_cld(1).0),
        (address::PRIM, SPRITE.with_tme(true).with_fst(true).0),
    ]);
    for (x, y) in (0..2048).map(|index| (index % 32 * 128, index / 32 * 32)) {
        for (right, down) in [(0, 0), (128, 32)] {
            let uv = xyz(2 * x + right + 8, 2 * y + down + 8, 0);
            gs.set(&[(address::UV, uv), (address::XYZ2, xyz(x + right, y + down, 0))]);
        }
    }
}

#[test]
fn a_channel_shuffle_is_one_pass_and_only_what_is_asked_for_is_read() {
    let Some(gpu) = open(1) else { return };
    let (mut gs, mut software) = (canvas(Rasterizer::Fast), canvas(Rasterizer::Fast));
    attach(&mut gs, &gpu);
    for gs in [&mut gs, &mut software] {
        shuffle(gs);
        display(gs, DispFb(0).with_fbw(4), [256, 128]);
    }
    assert!(gs.picture() == software.picture());
    // The upload, the CLUT load, the copy of the pages, the pass and the scan.
    let traffic = gpu.traffic();
    assert_eq!((traffic.submissions, traffic.jobs, traffic.bytes_read), (1, 5, 256 * 128 * 4));

    for _ in 0..2 {
        let corner = |gs: &mut Gs| gs.get((0, 4, CT32), [64, 32, 16, 16]);
        assert_eq!(corner(&mut gs), corner(&mut software));
    }
    assert_eq!(gpu.traffic().bytes_read - traffic.bytes_read, 8192);
    assert_eq!(outcome(&mut gs), outcome(&mut software));
    assert_working(&gpu);
}
