//! `--gs-dump`, and a dump as the file to run.

use crate::rig::Rig;

#[test]
fn a_dump_of_the_town_replays_to_the_same_picture_at_each_frame() {
    let rig = Rig::in_town();
    let town = |frames: u32, more: &str| {
        rig.report(&format!("demo --load-state town.state --frames {frames} {more}"))
    };
    let (second, fifth) = (town(2, ""), town(5, "--gs-dump town.gs"));
    assert_eq!(fifth["state_hash"], town(5, "")["state_hash"]);
    assert_ne!(second["frame_hash"], fifth["frame_hash"]);

    let replay = rig.report("town.gs --gs-dump again.gs.zst");
    assert_eq!((&replay["stop"], &replay["frames"]), (&"frames".into(), &5.into()));
    assert_eq!(replay["frame_hash"], fifth["frame_hash"]);
    assert_eq!(replay["unimplemented"], serde_json::json!([]));
    assert!(rig.read("again.gs.zst").len() < rig.read("town.gs").len() / 2);

    let gpu = rig.run("town.gs --headless --renderer gpu --report gpu.json").expect(0);
    if gpu.err.contains("drawing in software") {
        twinstep_testing::skip(gpu.err.trim());
    }
    assert_eq!(rig.json("gpu.json")["frame_hash"], fifth["frame_hash"]);

    // It starts again after its last frame, and a state holds its place.
    let looped = rig.report("again.gs.zst --frames 7 --save-state dump.state");
    assert_eq!(looped["frame_hash"], second["frame_hash"]);
    let rest = rig.report("again.gs.zst --load-state dump.state");
    assert_eq!((&rest["frames"], &rest["frame_hash"]), (&3.into(), &fifth["frame_hash"]));
}

#[test]
fn a_dump_of_no_frames_shows_the_picture_and_a_damaged_one_is_named() {
    let rig = Rig::in_town();
    let still = rig.report("demo --load-state town.state --frames 0 --gs-dump still.gs");
    assert_eq!(rig.report("still.gs")["frame_hash"], still["frame_hash"]);

    let mut bytes = rig.read("still.gs");
    rig.write("longer.gs", [&bytes[..], &[3, 0]].concat());
    rig.run("longer.gs --headless").expect(0).says("cut short after 1 whole frames");
    rig.write("cut.gs", &bytes[..2 << 20]);
    rig.run("cut.gs --headless").refuses(&["cut.gs", "ends before its first frame"]);
    let state = 8 + u32::from_le_bytes(bytes[4..8].try_into().unwrap()) as usize;
    bytes[state] = 10;
    rig.write("new.gs", bytes);
    rig.run("new.gs --headless").refuses(&["new.gs", "version 10"]);
    rig.run("still.gs --headless --gs-dump still.gs").refuses(&["still.gs"]);
    rig.run("town.state --headless").refuses(&["a save state", "--load-state"]);
    rig.run("info still.gs").expect(0).says("GS dump");
}
