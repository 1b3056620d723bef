//! The fast rasterizer, on any number of threads, against the plain one.

use std::sync::{Arc, Mutex};

use twinstep_gs::registers::{Frame, Scissor, Tex0, address};
use twinstep_gs::renderer::{Batch, Command, Device, Fault, LocalMemory, PageSet, Renderer};
use twinstep_gs::{Gs, Path, Rasterizer, Stats};

use crate::random::{Scene, make_noise};
use crate::support::{CT32, Drive, Rng, SPRITE, T4, T8, cases, xyz};
use crate::workloads;

const STEPS: u64 = 250;

/// A GS with random memory, after the first `steps` of a scene.
fn play(seed: u64, steps: u64, (rasterizer, threads): (Rasterizer, usize)) -> Gs {
    let mut gs = Gs::new();
    gs.put_bytes((0, 16, CT32), [0, 0, 1024, 640], &Rng(seed).bytes(1024 * 640 * 4));
    gs.set_rasterizer(rasterizer);
    gs.set_threads(threads);
    let mut scene = Scene::new(seed);
    for _ in 0..steps {
        gs.send(&scene.step());
    }
    gs
}

fn outcome(mut gs: Gs) -> (u64, u64, Stats) {
    (gs.digest(), gs.take_cycles(), gs.stats())
}

#[test]
fn every_path_draws_what_the_plain_one_does() {
    const PLAIN: (Rasterizer, usize) = (Rasterizer::Plain, 0);
    let first =
        std::env::var("TWINSTEP_FIRST_CASE").map_or(0, |case| case.parse().unwrap()) / STEPS;
    let (scenes, mut busy) = (cases(10_000).div_ceil(STEPS), 0);
    for seed in first..first + scenes {
        let expected = outcome(play(seed, STEPS, PLAIN));
        busy += u64::from(expected.2.pixels > 10_000 && expected.2.triangles > 100);
        let mut paths = vec![(Rasterizer::Fast, 0), (Rasterizer::Fast, 1 + seed as usize % 4)];
        paths.extend((seed % 4 == 0).then_some((Rasterizer::Plain, 3)));
        for path in paths {
            if outcome(play(seed, STEPS, path)) != expected {
                let agree = |&steps: &u64| {
                    outcome(play(seed, steps, path)) == outcome(play(seed, steps, PLAIN))
                };
                let step = (1..=STEPS).collect::<Vec<_>>().partition_point(agree);
                panic!("{path:?} differs on seed {seed}, at step {step}");
            }
        }
    }
    assert!(10 * busy >= 9 * scenes, "only {busy} of {scenes} scenes draw much");
}

/// Plays `steps` of one workload for each 10,000 cases, and names the first step that differs.
fn check_workload(steps: u64, step: fn(&mut Rng) -> Vec<u128>) {
    const RUN: u64 = 50;
    for seed in 0..(cases(10_000) * steps / 10_000).div_ceil(RUN) {
        let after = |steps: u64, path| {
            let (mut gs, mut rng) = (play(seed, 0, path), Rng(seed));
            (0..steps).for_each(|_| gs.send(&step(&mut rng)));
            outcome(gs)
        };
        let plain = |steps| after(steps, (Rasterizer::Plain, 0));
        let expected = plain(RUN);
        assert_ne!(expected.0, plain(0).0, "seed {seed} changes nothing");
        for path in [(Rasterizer::Fast, 0), (Rasterizer::Fast, [2, 3, 4, 5][seed as usize % 4])] {
            if after(RUN, path) != expected {
                let step = (1..=RUN).find(|&steps| after(steps, path) != plain(steps));
                panic!("{path:?} differs on seed {seed}, at step {step:?}");
            }
        }
    }
}

#[test]
fn meshes_of_small_triangles_draw_the_same() {
    check_workload(1500, workloads::mesh);
}

#[test]
fn textured_sprites_draw_the_same() {
    check_workload(1500, workloads::sprites);
}

#[test]
fn primitives_that_sample_their_own_target_draw_the_same() {
    check_workload(1500, workloads::feedback);
}

#[test]
fn uploads_of_any_rectangle_store_the_same() {
    check_workload(1000, workloads::upload);
}

/// The 32-bit textures span all memory, so those sprites sample their own target.
#[test]
fn sprites_that_shrink_large_textures_draw_the_same() {
    let draw = |(rasterizer, threads)| {
        let (mut gs, mut rng) = (play(1, 0, (rasterizer, threads)), Rng(2));
        gs.write_register(address::FRAME_1, Frame(0).with_fbw(8).0);
        gs.write_register(address::SCISSOR_1, Scissor(0).with_scax1(511).with_scay1(447).0);
        gs.write_register(address::PRIM, SPRITE.with_tme(true).with_fst(true).0);
        for index in 0..120 {
            let tex0 = Tex0(0).with_tbp0(rng.below(6000)).with_tbw(16).with_tw(10).with_th(10);
            let tex0 = tex0.with_psm([CT32, 1, 2, T8, T4][index % 5]).with_cbp(9000).with_cld(1);
            gs.write_register(address::TEX0_1, tex0.with_tcc(true).with_tfx(1).0);
            gs.write_register(address::TEX1_1, [0, 0x60][index % 2]);
            gs.write_register(address::CLAMP_1, rng.bits() & 0xfff_ffff_ffff);
            let (x, y) = (rng.below(400 * 16) as i32, rng.below(40 * 16) as i32);
            for (uv, size) in [(0, 0), (16383, 64 * 16)] {
                gs.write_register(address::UV, xyz(uv, uv, 0));
                gs.write_register(address::XYZ2, xyz(x + size, y + size, 0));
            }
        }
        outcome(gs)
    };
    let expected = draw((Rasterizer::Plain, 0));
    assert_eq!(expected.2.pixels, 120 * 64 * 64);
    assert_eq!([0, 3].map(|threads| draw((Rasterizer::Fast, threads))), [expected; 2]);
}

/// Whole vertices have a way of their own through the GIF, which single quadwords never take.
#[test]
fn packed_vertices_draw_the_same_whole_as_in_pieces() {
    let mut triangles = 0;
    for seed in 0..cases(10_000).div_ceil(1000) {
        let mut scene = Scene::new(seed);
        let data: Vec<u128> = (0..60).flat_map(|_| scene.packed_step()).collect();
        let [pieces, whole, cut] = [1, data.len(), 50].map(|quadwords| {
            let mut gs = Gs::new();
            data.chunks(quadwords).for_each(|part| gs.send(part));
            outcome(gs)
        });
        assert_eq!((whole, cut), (pieces, pieces), "seed {seed}");
        triangles += whole.2.triangles;
    }
    assert!(triangles > 1000);
}

/// A primitive's bounds, and its vertices' positions.
type Outline = ([i16; 4], [u64; 3]);

/// An upscaling device that only lists the primitives that it is given.
#[derive(Clone, Default)]
struct Lister(Arc<Mutex<Vec<Outline>>>);

impl Device for Lister {
    fn scale(&self) -> u32 {
        2
    }

    fn start(&self, _: Arc<LocalMemory>) -> Result<Box<dyn Renderer>, Fault> {
        Ok(Box::new(self.clone()))
    }

    fn fault(&self) -> Option<Fault> {
        None
    }
}

impl Renderer for Lister {
    fn run(&mut self, batch: &Arc<Batch>) -> Result<(), Fault> {
        for command in &batch.commands {
            let Command::Draw(draw) = command else { continue };
            let each = batch.primitives(draw).iter();
            let outlines = each.map(|it| (it.bounds, it.vertices.map(|vertex| vertex.xyz)));
            self.0.lock().unwrap().extend(outlines);
        }
        Ok(())
    }

    fn read_back(&mut self, _: &PageSet) -> Result<(), Fault> {
        Ok(())
    }

    fn finish(&mut self) -> Result<Stats, Fault> {
        Ok(Stats::default())
    }
}

#[test]
fn an_upscaling_device_gets_the_same_slivers_from_whole_vertices() {
    let mut scene = Scene::new(5);
    let data: Vec<u128> = (0..200).flat_map(|_| scene.packed_step()).collect();
    let [pieces, whole] = [1, data.len()].map(|quadwords| {
        let (mut gs, lister) = (Gs::new(), Lister::default());
        gs.set_device(Some(Arc::new(lister.clone())));
        data.chunks(quadwords).for_each(|part| gs.send(part));
        gs.drain();
        std::mem::take(&mut *lister.0.lock().unwrap())
    });
    assert!(whole.iter().filter(|([left, _, right, _], _)| left >= right).count() > 100);
    assert!(whole == pieces);
}

#[test]
fn whole_vertices_stop_at_the_quadword_that_passes_a_time_limit() {
    let (mut scene, mut rng, mut stops) = (Scene::new(3), Rng(4), 0);
    let (mut whole, mut pieces) = (Gs::new(), Gs::new());
    for _ in 0..cases(10_000).div_ceil(50) {
        let data = scene.packed_step();
        let mut rest = &data[..];
        while !rest.is_empty() {
            let limit = u64::from(rng.below(3000));
            let (fed, mut spent) = (whole.feed_within(Path::Three, rest, limit), 0);
            for quadword in rest[..fed.taken].chunks(1) {
                assert!(spent <= limit);
                pieces.send(quadword);
                spent += pieces.take_cycles();
            }
            assert_eq!(whole.take_cycles(), spent);
            rest = &rest[fed.taken..];
            assert!(spent > limit || fed.ended || rest.is_empty());
            stops += u32::from(spent > limit);
        }
    }
    assert!(stops > 100);
    assert_eq!(outcome(whole), outcome(pieces));
}

#[test]
fn a_snapshot_taken_anywhere_in_a_packet_carries_on_the_same() {
    let mut scene = Scene::new(7);
    let data: Vec<u128> = (0..300).flat_map(|_| scene.step()).collect();
    let (mut straight, mut restored) = (Gs::new(), Gs::new());
    straight.send(&data);
    for part in data.chunks(data.len() / 23) {
        restored.send(part);
        restored.drain();
        restored = twinstep_schema::decode(&twinstep_schema::to_bytes(&restored)).unwrap();
        restored.set_threads(2);
    }
    assert_eq!(
        (restored.digest(), restored.take_cycles()),
        (straight.digest(), straight.take_cycles())
    );
}

#[test]
fn noise_never_panics_and_draws_the_same() {
    for seed in 0..cases(10_000).div_ceil(1000) {
        let [plain, fast] =
            [(Rasterizer::Plain, 0), (Rasterizer::Fast, 2)].map(|(rasterizer, threads)| {
                let (mut gs, mut rng) = (Gs::new(), Rng(seed));
                gs.set_rasterizer(rasterizer);
                gs.set_threads(threads);
                for _ in 0..1000 {
                    make_noise(&mut gs, &mut rng);
                }
                let picture = gs.picture();
                assert_eq!(picture.rgba.len(), (4 * picture.width * picture.height) as usize);
                (outcome(gs), picture)
            });
        assert!(plain == fast, "seed {seed}");
    }
}
