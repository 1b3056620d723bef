//! Names and text from outside: symbol files, and what must never reach a terminal.

use crate::rig::Rig;

const HOSTILE: &str = "\u{1b}]0;x\u{7}\u{9b}2J";

#[track_caller]
fn assert_plain(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'), "{text:?}");
}

#[test]
fn a_symbols_segment_picks_its_overlay() {
    // Both of the demo's overlays start a function here, and only the other is loaded so early.
    let rig = Rig::new();
    for (file, text) in [
        ("a.txt", "early = 0x400840; // segment:gcmn\n"),
        ("a.xMAP", "# .ovl_gcmn\n  00400840 00000000 .text   early\t(a.o)\n"),
        ("a.csv", "Name,Location\nearly,GCMN.PRG::00400840\n"),
        ("a.sym", "00400840 early\n"),
    ] {
        rig.write(file, text);
        let flags = format!("--symbols {file} --trace early --trace-file trace");
        rig.run(&format!("demo --headless --frames 20 {flags}")).expect(0);
        assert_eq!(rig.text("trace").is_empty(), file != "a.sym", "{file}");
    }
}

#[test]
fn a_guests_colours_pass_and_its_other_sequences_are_text() {
    let rig = Rig::new();
    // lui t0, 0x1001; then li t1, byte and sb t1, -0xe80(t0) for each; then a load that crashes.
    let text = format!("\u{1b}[31mred{HOSTILE}\n");
    let prints = text.bytes().flat_map(|byte| [0x2409_0000 | u32::from(byte), 0xa109_f180]);
    let code: Vec<_> = [0x3c08_1001].into_iter().chain(prints).chain([0x8c09_0001]).collect();
    let name = format!("a{HOSTILE}.elf");
    rig.write_elf(&name, &code);
    let ran = rig.run(&format!("{name} --headless --frames 5 --report r.json")).expect(3);
    assert_eq!(ran.out, "\u{1b}[31mred\\u001b]0;x\\u0007\\u009b2J\n");
    assert_plain(&(ran.err + &rig.text("r.json")));

    for line in ["info", "types", "doctor --frames 2 --bundle bug.txt", "info demo", "info gone"] {
        let ran = rig.run(&format!("{line}{}{name}", if line == "info gone" { "" } else { " " }));
        assert_plain(&(ran.out + &ran.err));
    }
    assert_plain(&rig.text("bug.txt"));
    rig.run(&format!("info {name}")).expect(0).says("host:a\\u001b]0;x");
}

#[test]
fn doctor_finds_damage_in_a_part_of_the_image_that_it_has_no_other_use_for() {
    let rig = Rig::new();
    // A CSO of stored blocks, and one more block that should be deflated.
    let image = [twinstep_testroms::DEMO_DISC, &[0; 2048]].concat();
    let blocks = image.len() as u32 / 2048;
    let start = 24 + 4 * (blocks + 2);
    let header = [u32::from_le_bytes(*b"CISO"), 24, (blocks + 1) * 2048, 0, 2048, 1];
    let stored = (0..blocks).map(|block| 1 << 31 | (start + block * 2048));
    let words = header.into_iter().chain(stored).chain([0, 16].map(|n| start + blocks * 2048 + n));
    let head: Vec<_> = words.flat_map(u32::to_le_bytes).collect();
    rig.write("a.cso", [head, image, vec![0xff; 16]].concat());
    rig.run("doctor a.cso").expect(1).says(&format!("damaged: a.cso: block {blocks} is damaged"));
}
