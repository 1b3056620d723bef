//! Scripts that wait and write files.

use crate::rig::{Rig, hashes};

#[test]
fn a_script_waits_and_then_takes_a_picture_and_a_state() {
    let rig = Rig::in_town();
    let town = "demo --load-state town.state";
    rig.run(&format!("{town} --headless --frames 1 --watch ccSys->frameCount --watch-file n"))
        .expect(0);
    let count = rig.json("n")["values"]["ccSys->frameCount"].as_u64().unwrap();
    let wait = format!("wait until ccSys->frameCount >= {}", count + 3);
    std::fs::create_dir(rig.path("walk")).unwrap();
    rig.write("walk/s.txt", format!("{wait}\nscreenshot a b.png\n+1 save a.state\n+1 end\n"));
    let report = rig.report(&format!("{town} --input walk/s.txt"));
    let frames = report["frames"].as_u64().unwrap();
    assert!((8..=9).contains(&frames), "three of the game's frames take six: {frames}");

    rig.report(&format!("{town} --frames {} --screenshot b.png", frames - 2));
    assert!(rig.read("walk/a b.png") == rig.read("b.png"));
    assert_eq!(hashes(&rig.report("demo --load-state walk/a.state --frames 1")), hashes(&report));
    rig.run(&format!("{town} --headless --input walk/s.txt --frames 2"))
        .says("line 1: the run has ended during this wait");
}

#[test]
fn a_wait_that_does_not_end_and_a_file_that_is_precious_are_errors() {
    let rig = Rig::in_town();
    let run = |script: &str, flags: &str| {
        rig.write("s.txt", script);
        rig.run(&format!("demo --headless --load-state town.state --input s.txt{flags}"))
    };
    run("1 wait until camID == 77 within 2", "").expect(2).says("line 1: camID is still");
    run("9 wait until nothing", "").refuses(&["line 1", "no symbol `nothing`"]);
    run("9 wait until plw.player->pos > 1", "").refuses(&["not a single number"]);
    run("9 save town.state", "").refuses(&["the script would overwrite a file of --load-state"]);
    run("9 screenshot a.png", " --screenshot a.png").refuses(&["would overwrite"]);
    run("9 screenshot none/a.png", "").refuses(&["its folder does not exist"]);
}
