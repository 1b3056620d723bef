//! Choosing what draws.

use serde_json::Value;

use crate::rig::{Rig, Running};

/// The movie draws little, so a software Vulkan driver keeps up.
const RUN: &str = "run demo --frames 24 --screenshot shot.png";

fn guest_results(report: &Value) -> [Value; 4] {
    ["state_hash", "frame_hash", "ee_cycles", "pixels"]
        .map(|name| report.get(name).unwrap().clone())
}

fn shot_size(rig: &Rig) -> (u32, u32) {
    let bytes = std::io::Cursor::new(rig.read("shot.png"));
    png::Decoder::new(bytes).read_info().unwrap().info().size()
}

#[test]
fn without_a_gpu_software_draws_and_one_line_says_so() {
    let rig = Rig::new();
    let (expected, size) = (guest_results(&rig.report(RUN)), shot_size(&rig));
    let mut command = rig.command(&format!("{RUN} --headless --scale 4 --report report.json"));
    let ran = Running::start(command.env("WGPU_BACKEND", "noop")).finish().expect(0);
    assert_eq!(ran.err.matches("drawing in software at scale 1: ").count(), 1, "{}", ran.err);
    assert_eq!((guest_results(&rig.json("report.json")), shot_size(&rig)), (expected, size));
}

#[test]
fn a_scale_that_cannot_be_had_is_refused() {
    let rig = Rig::new();
    rig.run("demo --headless --scale 9").expect(2).says("1..=8");
    rig.run("demo --headless --renderer software --scale 2").expect(2).says("needs --renderer gpu");
}

#[cfg(feature = "gpu")]
#[test]
fn the_renderer_changes_in_a_running_game_and_the_guest_cannot_tell() {
    use twinstep_hle::{Game, Options, Renderer};

    let double = Renderer::Gpu { scale: 2 };
    let [mut plain, mut game] = [Renderer::Software, double]
        .map(|renderer| Game::start("demo", &Options { renderer, ..Options::default() }).unwrap());
    if let [notice] = &game.take_notices()[..] {
        return twinstep_testing::skip(notice);
    }
    let mut agree = |game: &mut Game, frames, scale| {
        let [ours, theirs] = [&mut *game, &mut plain].map(|game| {
            game.run(frames).unwrap();
            (game.state_hash(), game.frame_hash(), game.cycles())
        });
        assert_eq!(ours, theirs);
        assert_eq!(game.screenshot().width, scale * plain.screenshot().width);
        assert_eq!(game.take_notices(), []);
    };
    agree(&mut game, 12, 2);
    assert!(game.work().pixels > 0);
    let snapshot = game.snapshot().unwrap();
    game.run(1).unwrap();
    game.restore(&snapshot).unwrap();
    assert_eq!(game.renderer(), double);
    agree(&mut game, 2, 2);
    for renderer in [Renderer::Software, Renderer::Gpu { scale: 1 }] {
        game.set_renderer(renderer).unwrap();
        assert_eq!(game.renderer(), renderer);
        agree(&mut game, 4, 1);
    }
    assert!(game.set_renderer(Renderer::Gpu { scale: 0 }).is_err());
}
