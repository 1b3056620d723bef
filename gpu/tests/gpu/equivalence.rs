//! At every scale, the guest gets the software renderer's bits.

use std::sync::Arc;

use twinstep_gpu::Gpu;
use twinstep_gs::registers::{
    BitBltBuf, DispFb, Frame, Scissor, Test, Tex0, TrxPos, TrxReg, Zbuf, address,
};
use twinstep_gs::{Gs, Picture, Stats};

use crate::random::{Scene, make_noise};
use crate::support::{CT16, CT16S, CT32, Drive, FORMATS, Rng, SPRITE, T8, TRIANGLE, cases, xyz};
use crate::{assert_working, attach, display, outcome, shared};

const STEPS: u64 = 250;

#[derive(PartialEq)]
struct Seen {
    outcome: (u64, u64, Stats),
    downloads: Vec<Vec<u8>>,
    picture: Picture,
}

/// A GS with random memory.
fn start(seed: u64, gpu: Option<&Arc<Gpu>>) -> Gs {
    let mut gs = Gs::new();
    gs.put_bytes((0, 16, CT32), [0, 0, 1024, 640], &Rng(seed).bytes(1024 * 640 * 4));
    gpu.inspect(|gpu| attach(&mut gs, gpu));
    gs.set_threads(seed as usize % 2);
    gs
}

fn play(seed: u64, steps: u64, gpu: Option<&Arc<Gpu>>) -> Seen {
    let (mut gs, mut scene, mut rng) = (start(seed, gpu), Scene::new(seed), Rng(!seed));
    let mut downloads = Vec::new();
    for _ in 0..steps {
        gs.send(&if rng.one_in(50) { scene.packed_step() } else { scene.step() });
        if rng.one_in(40) {
            let place = (32 * rng.pick(&[0, 48, 96]), 4, rng.pick(&FORMATS));
            downloads.push(gs.get_bytes(place, [0, 0, 256, 160]));
        }
    }
    display(&mut gs, DispFb(0).with_fbw(4), [256, 160]);
    Seen { picture: gs.picture(), outcome: outcome(&mut gs), downloads }
}

fn compare_scenes(scale: u32, steps: u64) {
    let Some(gpu) = shared(scale) else { return };
    let first = std::env::var("TWINSTEP_FIRST_CASE").map_or(0, |case| case.parse().unwrap());
    let mut total = Stats::default();
    for seed in (first / STEPS..).take(steps.div_ceil(STEPS) as usize) {
        let agree = |&steps: &u64| play(seed, steps, Some(&gpu)) == play(seed, steps, None);
        let steps = steps.min(STEPS);
        let (seen, expected) = (play(seed, steps, Some(&gpu)), play(seed, steps, None));
        assert_working(&gpu);
        if seen != expected {
            let step = (1..=steps).collect::<Vec<_>>().partition_point(agree);
            panic!("seed {seed} differs at step {step}: {:?} {:?}", seen.outcome, expected.outcome);
        }
        total += seen.outcome.2;
    }
    println!("{steps} steps at scale {scale}: {total:?}");
    assert!(total.pixels > 20 * steps && total.triangles > steps / 4);
}

#[test]
fn random_draws_leave_the_same_memory() {
    compare_scenes(1, cases(1000));
}

#[test]
fn upscaling_changes_nothing_for_the_guest() {
    compare_scenes(3, cases(1000) / 10);
}

#[test]
fn noise_draws_and_shows_the_same() {
    let Some(gpu) = shared(1) else { return };
    for seed in 0..cases(1500).div_ceil(2000) {
        let [software, device] = [None, Some(&gpu)].map(|gpu| {
            let (mut gs, mut rng) = (start(seed, gpu), Rng(seed));
            let mut pictures = Vec::new();
            for _ in 0..2 {
                (0..250).for_each(|_| make_noise(&mut gs, &mut rng));
                pictures.push(gs.picture());
            }
            (outcome(&mut gs), pictures)
        });
        assert_working(&gpu);
        assert_eq!(software.0, device.0, "seed {seed}");
        assert!(software.1 == device.1, "seed {seed}: the pictures differ");
    }
}

#[track_caller]
fn assert_same(what: &str, commands: impl Fn(&mut Gs)) {
    let Some(gpu) = shared(1) else { return };
    let [software, device] = [None, Some(&gpu)].map(|gpu| {
        let mut gs = start(0, gpu);
        gs.set(&[
            (address::FRAME_1, Frame(0).with_fbw(4).0),
            (address::SCISSOR_1, Scissor(0).with_scax1(2047).with_scay1(2047).0),
        ]);
        commands(&mut gs);
        outcome(&mut gs)
    });
    assert_working(&gpu);
    assert_eq!(software, device, "{what}");
}

/// Each of these is more than one job, pass or submission can hold.
#[test]
fn work_beyond_every_limit_draws_the_same() {
    let adding = [(address::ALPHA_1, 0x80_0000_0068)];
    assert_same("a deep tile", |gs| {
        gs.set(&adding);
        for index in 0..17_000 {
            gs.draw(TRIANGLE.with_abe(true), &[(0, 0, 0, 0), (40, 0, 0, 0), (0, 40, 0, index)]);
        }
    });
    assert_same("a sprite wider than its buffer, over its own Z", |gs| {
        gs.set(&adding);
        gs.set(&[(address::ZBUF_1, Zbuf(0).with_psm(CT16).0)]);
        gs.set(&[(address::TEST_1, Test(0).with_zte(true).with_ztst(2).0)]);
        gs.draw(SPRITE.with_abe(true), &[(0, 0, 0, 0), (600 * 16, 250 * 16, 0xc000, 0x0102_0304)]);
    });
    assert_same("more CLUT loads than versions", |gs| {
        for index in 0..4500 {
            let tex0 = Tex0(0).with_tbp0(4000).with_psm(T8).with_cbp(5000 + index).with_tfx(1);
            gs.set(&[(address::TEX0_1, tex0.with_cld(1).0)]);
            let (x, y) = (index as i32 % 200 * 16, index as i32 / 200 * 16);
            gs.draw(SPRITE.with_tme(true), &[(x, y, 0, 0), (x + 16, y + 16, 0, 0)]);
        }
    });
}

#[test]
fn transfers_that_write_a_place_twice_keep_the_last() {
    assert_same("an upload that wraps", |gs| {
        gs.put_bytes((0, 2, T8), [2000, 2040, 2200, 12], &Rng(1).bytes(2200 * 12));
    });
    assert_same("a copy into a buffer of no width", |gs| {
        gs.set(&[
            (address::BITBLTBUF, BitBltBuf(0).with_sbw(4).with_dbp(9000).0),
            (address::TRXPOS, TrxPos(0).with_upwards(true).0),
            (address::TRXREG, TrxReg(0).with_rrw(2).with_rrh(200).0),
            (address::TRXDIR, 2),
        ]);
    });
}

/// The last row of this copy lies in an earlier page than some of the rows above it.
#[test]
fn every_page_that_a_transfer_writes_is_read_back() {
    assert_same("PSMCT16S that starts inside a page", |gs| {
        let source = BitBltBuf(0).with_sbw(1).with_spsm(CT16S);
        gs.set(&[
            (address::BITBLTBUF, source.with_dbp(9655).with_dbw(4).with_dpsm(CT16S).0),
            (address::TRXPOS, 0),
            (address::TRXREG, TrxReg(0).with_rrw(32).with_rrh(48).0),
            (address::TRXDIR, 2),
        ]);
    });
}

/// The kernels divide in integers where the rules use floats.
#[test]
fn perspective_division_rounds_the_same() {
    assert_same("points with random S, T and Q", |gs| {
        let mut rng = Rng(5);
        gs.set(&[
            (address::FRAME_1, Frame(0).with_fbp(400).with_fbw(4).0),
            (address::TEX1_1, 0x60),
        ]);
        for index in 0..cases(1500).min(2048) as i32 {
            let tex0 = Tex0(0).with_tbw(8).with_tw(rng.below(11)).with_th(rng.below(11));
            gs.set(&[
                (address::TEX0_1, tex0.with_tfx(1).0),
                (address::PRIM, TRIANGLE.with_tme(true).0),
            ]);
            let (x, y) = (index % 32 * 128, index / 32 * 128);
            for (right, down) in [(0, 0), (128, 0), (0, 128)] {
                let mut float = || u64::from(0x3a00_0000 + rng.below(0x600_0000));
                gs.set(&[
                    (address::ST, float() | float() << 32),
                    (address::RGBAQ, float() << 32),
                    (address::XYZ2, xyz(x + right, y + down, 0)),
                ]);
            }
        }
    });
}
