//! A lost device loses nothing.

use twinstep_gs::registers::DispFb;
use twinstep_gs::renderer::Device;
use twinstep_gs::{Gs, Rasterizer};

use crate::random::Scene;
use crate::support::{CT32, Drive, POINT, canvas};
use crate::{attach, display, open, outcome};

/// Plays a scene, with a checkpoint, a download and a picture before `lose`, and `first` just after.
fn play(mut gs: Gs, lose: &dyn Fn(), first: usize) -> impl PartialEq + use<> {
    let mut scene = Scene::new(first as u64);
    let mut draw = |gs: &mut Gs| (0..6).for_each(|_| gs.send(&scene.packed_step()));
    let download = |gs: &mut Gs| gs.get_bytes((0, 4, CT32), [0, 0, 256, 160]);
    display(&mut gs, DispFb(0).with_fbw(4), [256, 160]);
    draw(&mut gs);
    gs.drain();
    draw(&mut gs);
    let untaken = gs.picture_later();
    let early = download(&mut gs);
    draw(&mut gs);
    gs.submit();
    lose();
    let late = match first {
        0 => download(&mut gs),
        1 => gs.picture().rgba,
        _ => gs.digest().to_le_bytes().to_vec(),
    };
    draw(&mut gs);
    (untaken.wait(), early, late, gs.picture(), outcome(&mut gs))
}

#[test]
fn software_takes_over_with_the_same_results() {
    for (first, scale, workers) in [(0, 1, 0), (1, 1, 1), (2, 3, 2)] {
        let Some(gpu) = open(scale) else { return };
        let mut gs = Gs::new();
        attach(&mut gs, &gpu);
        gs.set_threads(workers);
        let lose = || {
            assert_eq!(gpu.fault(), None);
            gpu.lose();
        };
        assert!(play(gs, &lose, first) == play(Gs::new(), &|| {}, first), "case {first}");
        let fault = gpu.fault().unwrap().0;
        assert!(fault.starts_with("the GPU was lost (") && !fault.contains('\n'), "{fault}");
    }
}

/// The journal fills up, and gives way to a checkpoint, with no request from the guest.
#[test]
fn a_loss_long_after_the_last_snapshot_loses_nothing() {
    let Some(gpu) = open(1) else { return };
    let [software, device] = [false, true].map(|uses_gpu| {
        let mut gs = canvas(Rasterizer::Fast);
        if uses_gpu {
            attach(&mut gs, &gpu);
        }
        for index in 0..2500 {
            gs.draw(POINT, &[(index % 64 * 16, index / 64 * 16, 0, 1 + index as u32)]);
            gs.submit();
        }
        if uses_gpu {
            assert!(gpu.traffic().bytes_read > 0 && gpu.fault().is_none());
            gpu.lose();
        }
        outcome(&mut gs)
    });
    assert_eq!((device, device.2.pixels), (software, 2500));
    assert!(gpu.fault().is_some());
}

#[test]
fn a_device_that_is_too_small_says_so() {
    if open(1).is_some() {
        let fault = twinstep_gpu::Gpu::open(4096).err().unwrap().0;
        assert!(fault.contains(" cannot draw at scale 4096 ("), "{fault}");
    }
}
