//! States, scripts and recordings.

use crate::rig::{Rig, hashes};

const SCRIPT: &str = "
2 hold R1 for 6
4 stick left 0.5 -1
9 write seed = 77
+1 call fieldrand 100
12 hook all=off
";

const FROM_TOWN: &str = "demo --load-state town.state";

#[test]
fn restoring_equals_continuing() {
    let rig = Rig::in_town();
    for start in ["demo", FROM_TOWN] {
        let whole = rig.report(&format!("{start} --frames 10"));
        rig.report(&format!("{start} --frames 3 --save-state half.state"));
        assert_eq!(hashes(&rig.report("demo --load-state half.state --frames 7")), hashes(&whole));
    }
}

#[test]
fn a_script_presses_writes_and_calls_at_its_frames() {
    let rig = Rig::in_town();
    rig.write(
        "in.txt",
        "2 press R1 L1 for 6\n3 write taskCycles = 77\n3 call RAD2DEG 0.0\n14 end\n",
    );
    let flags = "--headless --input in.txt --watch pad.held --watch taskCycles --watch-file w";
    rig.run(&format!("{FROM_TOWN} {flags}")).expect(0).says("frame 203 (3 of this run): RAD2DEG");
    let read = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["values"].clone();
    let text = rig.text("w");
    let values: Vec<_> = text.lines().map(read).collect();
    assert_eq!(values.len(), 14);
    assert!(text.starts_with(r#"{"frame":201,"frame_of_run":1,"#), "{text}");
    assert_eq!(values[2]["taskCycles"], 77);
    let held: Vec<_> = values.iter().map(|it| it["pad.held"].as_u64().unwrap()).collect();
    assert_eq!((held[1], held[13]), (0, 0));
    assert_eq!(held.iter().filter(|&&buttons| buttons == 0xc00).count(), 6, "{held:?}");
}

#[test]
fn a_recording_plays_again_and_names_a_desync() {
    let rig = Rig::in_town();
    rig.write("in.txt", SCRIPT);
    let recorded = rig.report(&format!("{FROM_TOWN} --frames 16 --input in.txt --record rec.txt"));
    // It brings its own starting state, and its own end.
    std::fs::remove_file(rig.path("town.state")).unwrap();
    let again = rig.report("demo --input rec.txt --threads 1");
    assert_eq!((hashes(&again), &again["replay"]), (hashes(&recorded), &"matched".into()));
    assert_eq!(["first_frame", "frames", "last_frame"].map(|it| again[it].clone()), [200, 16, 216]);
    assert_eq!(rig.report("demo --input rec.txt --frames 3")["replay"], "unfinished");
    assert!(recorded["replay"].is_null());

    let recording = rig.text("rec.txt");
    rig.write("edited.txt", recording.replace("2 hold R1", "2 hold L1"));
    let ran = rig.run("demo --headless --input edited.txt --frames 8 --report r.json").expect(1);
    let frame = rig.json("r.json")["desync_frame"].as_u64().unwrap();
    assert!((3..=7).contains(&frame), "{frame}");
    ran.says(&format!("desync at frame {} ({frame} of this run)", 200 + frame));

    let revision = format!("timing-revision {}", twinstep_hle::TIMING_REVISION);
    rig.write("old.txt", rig.text("edited.txt").replace(&revision, "timing-revision 999"));
    rig.run("demo --headless --input old.txt --frames 8 --report r.json")
        .expect(1)
        .says("timing revision 999");
    assert_eq!(rig.json("r.json")["replay"], "unchecked");

    rig.write_elf("other.elf", &crate::rig::FOREVER);
    rig.run("other.elf --headless --input rec.txt").refuses(&["rec.txt", "another program"]);
}

#[test]
fn a_guest_that_ends_sooner_than_it_was_recorded_to_is_a_desync() {
    let rig = Rig::new();
    // A loop, and then Exit(0).
    rig.write_elf("a.elf", &[0x1000_ffff, 0, 0x2403_0004, 0xc]);
    rig.report("a.elf --frames 4 --record rec.txt");
    rig.write("rec.txt", rig.text("rec.txt") + "2 write 0x100000:u32 = 0\n");
    rig.run("a.elf --headless --input rec.txt")
        .expect(1)
        .says("desync at frame 3: the guest has ended");
}
