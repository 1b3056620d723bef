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
fn a_replay_with_other_patches_is_told_so_and_is_no_match() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &crate::rig::FOREVER);
    let patch = |value| format!("[One]\npatch=1,EE,00200000,word,{value}\n");
    rig.write("a.pnach", patch(1) + "[Two]\npatch=1,EE,00200004,word,2");
    rig.write("respelt.pnach", "// the same\r\n[one]\r\nPatch = 1, ee, 200000, word, 0001");
    rig.write("edited.pnach", patch(2));
    rig.report("a.elf --frames 3 --record plain.txt");
    rig.report("a.elf --frames 3 --record one.txt --patch ./a.pnach --patch-group One");
    for flags in ["plain.txt --patch a.pnach", "one.txt --patch respelt.pnach --patch-group one"] {
        assert_eq!(rig.report(&format!("a.elf --input {flags}"))["replay"], "matched");
    }
    for (flags, cause) in [
        ("plain.txt --patch a.pnach --patch-group One", "recorded with no patches"),
        ("one.txt", "recorded with --patch a.pnach --patch-group 'One'"),
        ("one.txt --patch a.pnach --patch-group Two", "recorded with other patches"),
        ("one.txt --patch edited.pnach --patch-group One", "recorded with other patches"),
    ] {
        rig.run(&format!("a.elf --headless --report r.json --input {flags}")).expect(1).says(cause);
        assert_eq!(rig.json("r.json")["replay"], "unchecked");
    }
}

#[test]
fn a_replay_with_another_disc_is_told_so_and_is_no_match() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &crate::rig::FOREVER);
    let mut image = twinstep_testroms::DEMO_DISC.to_vec();
    rig.write("a.iso", &image);
    let word = image.windows(5).position(|bytes| bytes == b"VMODE").unwrap();
    image[word] = b'v';
    rig.write("edited.iso", image);
    rig.report("a.elf --frames 3 --record empty.txt");
    rig.report("a.elf --frames 3 --record disc.txt --disc a.iso");
    assert_eq!(rig.report("a.elf --input disc.txt --disc demo")["replay"], "matched");
    for (flags, cause) in [
        ("empty.txt --disc a.iso", "recorded with no disc"),
        ("disc.txt", "recorded with a disc, which --disc names"),
        ("disc.txt --disc edited.iso", "whose data differs from edited.iso"),
    ] {
        rig.run(&format!("a.elf --headless --report r.json --input {flags}")).expect(1).says(cause);
        assert_eq!(rig.json("r.json")["replay"], "unchecked");
    }
}

#[test]
fn a_desync_names_the_flags_that_went_against_the_recording() {
    let rig = Rig::new();
    rig.report("demo --frames 3 --record rec.txt");
    rig.run("demo --headless --input rec.txt --timing full -- more")
        .expect(1)
        .says("it was not recorded with this run's --timing, arguments");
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

#[test]
fn a_replay_neither_meets_nor_repeats_its_own_writes_to_the_card() {
    let rig = Rig::new();
    let files = || {
        let names = rig.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
        names
            .filter(|path| path.extension().is_some_and(|it| it == "files" || it == "state"))
            .count()
    };
    // Each run counts a visit on the card, so each starts from another card than it leaves.
    rig.report("demo --frames 300 --card1 card.ps2");
    let before = rig.read("card.ps2");
    let recorded = rig.report("demo --frames 300 --card1 card.ps2 --record rec.txt");
    let after = rig.read("card.ps2");
    assert!(after != before && files() == 1);

    let again = rig.report("demo --input rec.txt --card1 card.ps2 --record again.txt");
    assert_eq!((hashes(&again), &again["replay"]), (hashes(&recorded), &"matched".into()));
    assert!(rig.read("card.ps2") == after);
    assert_eq!(rig.report("demo --input again.txt")["replay"], "matched");
}

/// An IOP module that adds four bytes to `host:log`, and keeps the file's new size in its memory.
fn appending_module() -> Vec<u8> {
    const BASE: u32 = 0x10_0000;
    // It comes after the 19 words of code: a header of five words, then two words for each stub.
    const IMPORTS: u32 = BASE + 19 * 4;
    const NAME: u32 = IMPORTS + (5 + 4 * 2 + 2) * 4;
    let call = |stub: u32| 0x0c00_0000 | (IMPORTS + 20 + stub * 8) >> 2;
    let [open, close, write, seek] = [0, 1, 2, 3].map(call);
    let load = |register: u32, value: u32| 0x2400_0000 | register << 16 | value;
    let name_in = |register: u32| 0x2620_0000 | register << 16 | NAME & 0xffff;
    let (keep_descriptor, descriptor_in_a0, store_result) = (0x0040_8021, 0x0200_2021, 0xae22_0000);
    let code = [
        &[0x3c11_0000 | BASE >> 16, name_in(4), open, load(5, 0x302), keep_descriptor][..],
        &[descriptor_in_a0, name_in(5), write, load(6, 4)],
        &[descriptor_in_a0, load(5, 0), seek, load(6, 2), store_result],
        &[descriptor_in_a0, close, 0, 0x1000_ffff, 0],
    ];
    let words = |text: &[u8]| text.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)).collect();
    let (library, name): (Vec<_>, Vec<_>) = (words(b"ioman\0\0\0"), words(b"host:log\0\0\0\0"));
    let stubs = [4, 5, 7, 8].map(|ordinal| [0x03e0_0008, load(0, ordinal)]).concat();
    let image =
        [&code.concat()[..], &[0x41e0_0000, 0, 0x101], &library, &stubs, &[0, 0], &name].concat();

    let bytes = image.len() as u32 * 4;
    let header = [0x464c_457f, 0x01_0101, 0, 0, 0x0008_0002, 1, BASE, 52, 0, 1, 0x0020_0034, 2, 0];
    let segments =
        [[0x7000_0080, 116, 0, 0, 28, 0, 4, 4], [1, 144, BASE, BASE, bytes, bytes, 7, 16]];
    let iopmod = [u32::MAX, BASE, 0, bytes, 0, 0, 0];
    let file = [&header[..], segments.as_flattened(), &iopmod, &image].concat();
    file.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn a_replay_neither_meets_nor_repeats_its_own_writes_to_host() {
    let rig = Rig::new();
    rig.write("a.irx", appending_module());
    rig.write("log", "old ");
    let recorded = rig.report("a.irx --host . --frames 5 --record rec.txt");
    assert_eq!(rig.text("log"), "old host");
    let again = rig.report("a.irx --host . --input rec.txt");
    assert_eq!((hashes(&again), &again["replay"]), (hashes(&recorded), &"matched".into()));
    assert_eq!(rig.text("log"), "old host");
    // A run that does meet the longer file comes to another state.
    assert_ne!(hashes(&rig.report("a.irx --host . --frames 5")), hashes(&recorded));
}
