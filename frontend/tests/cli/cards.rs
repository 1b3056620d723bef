//! Memory cards on disk.

use twinstep_cards::{Flash, Spare, from_image, to_image};

use crate::rig::{FOREVER, Rig, Running};

const SAVE: &str = "demo --headless --load-state town.state --card1 card.ps2 --input save.txt";

fn new_card() -> Vec<u8> {
    to_image(&Flash::formatted(8), Spare::Kept)
}

/// The demo counts a visit and saves, on a card that is there already.
fn about_to_save() -> Rig {
    let rig = Rig::in_town();
    rig.write("save.txt", "0 call ccCardSave\n");
    rig.write("card.ps2", new_card());
    rig
}

pub fn has_save(card: &[u8]) -> bool {
    from_image(card).unwrap();
    card[..1 << 20].windows(16).any(|bytes| bytes == b"BATWIN-00001DEMO")
}

#[test]
fn a_missing_card_is_made_and_a_foreign_file_is_left_alone() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    rig.report("a.elf --frames 1 --card2 new.ps2");
    assert!(rig.read("new.ps2") == new_card());
    rig.write("notes.txt", "mine");
    rig.run("a.elf --headless --card1 notes.txt").refuses(&["notes.txt", "not a PS2 memory card"]);
    assert_eq!(rig.text("notes.txt"), "mine");
}

#[test]
fn a_card_is_written_during_the_run_whole_and_by_one_process() {
    let rig = about_to_save();
    let mut first = rig.start(SAVE);
    first.hear("card: save: VISITS");
    rig.run("demo --headless --card2 ./card.ps2").refuses(&["card.ps2", "another Twinstep"]);
    // Each look at the file finds a whole card.
    crate::rig::wait_for("the save", || has_save(&rig.read("card.ps2")).then_some(()));
    first.signal("KILL");
    first.finish();
    rig.start("demo --headless --card1 card.ps2").hear("card: load: VISITS");
}

#[test]
fn ctrl_c_writes_the_card() {
    let rig = about_to_save();
    let mut run = rig.start(SAVE);
    run.hear("card: save: VISITS");
    run.signal("INT");
    run.finish().expect(0);
    assert!(has_save(&rig.read("card.ps2")));
}

#[test]
fn a_disk_with_no_room_is_an_error_and_the_card_stays_whole() {
    let rig = about_to_save();
    let before = rig.read("card.ps2");
    let limited = format!("trap '' XFSZ; ulimit -f 1000; exec \"$0\" {SAVE}");
    let mut shell = rig.program("sh");
    let mut run = Running::start(shell.args(["-c", &limited, env!("CARGO_BIN_EXE_twinstep")]));
    run.hear("card.ps2: the card is not saved yet");
    run.signal("INT");
    run.finish().expect(2).says("it holds the card as last saved");
    assert!(rig.read("card.ps2") == before);
}

/// A `.psu` of one file of four bytes.
fn psu(name: &str) -> Vec<u8> {
    let entry = |mode: u16, length: u8, name: &str| {
        let mut entry = vec![0; 512];
        entry[..2].copy_from_slice(&mode.to_le_bytes());
        entry[4] = length;
        entry[64..][..name.len()].copy_from_slice(name.as_bytes());
        entry
    };
    let dots = [entry(0x8427, 0, "."), entry(0x8427, 0, "..")].concat();
    [entry(0x8427, 3, name), dots, entry(0x8497, 4, "data"), vec![7; 4], vec![0; 1020]].concat()
}

#[test]
fn saves_go_on_and_off_a_card_and_a_folder_card() {
    let rig = Rig::new();
    std::fs::create_dir(rig.path("folder")).unwrap();
    rig.write("folder/_pcsx2_superblock", "");
    rig.write("a.psu", psu("GAME:1"));
    rig.run("card import c.ps2 a.psu").expect(0).says("imported GAME:1");
    rig.run("card export c.ps2 GAME:1 -o a.max").expect(0);
    assert!(rig.read("a.max").starts_with(b"Ps2PowerSave"));
    rig.run("card import folder a.max").expect(0);
    assert_eq!(rig.read("folder/GAME_1/data"), [7; 4]);
    for card in ["c.ps2", "folder"] {
        rig.run(&format!("card list {card}")).expect(0).says("GAME:1").says("7996 KB free of 8 MB");
        rig.run(&format!("card check {card}")).expect(0);
        rig.run(&format!("card import {card} a.psu")).refuses(&["already has `GAME:1`"]);
        rig.run(&format!("card import {card} a.psu --replace")).expect(0);
    }
    rig.run("card export c.ps2").expect(0).says("GAME_1.psu");
    assert_eq!(rig.read("GAME_1.psu"), psu("GAME:1"));
    rig.run("card export c.ps2").refuses(&["GAME_1.psu", "exists already"]);
    rig.run("card export c.ps2 -o c.ps2").refuses(&["c.ps2", "would overwrite"]);
    rig.run("card export folder -o folder/GAME_1/data").refuses(&["would overwrite"]);
    rig.run("card list missing.ps2").refuses(&["missing.ps2"]);
    rig.run("demo --headless --card1 a.psu").refuses(&["a.psu", "twinstep card import"]);
}

#[test]
fn a_card_s_names_stay_text_and_its_damage_is_told() {
    let rig = Rig::new();
    rig.write("a.psu", psu("0123456789"));
    rig.run("card import c.ps2 a.psu").expect(0);
    let mut card = rig.read("c.ps2");
    let name = card.windows(10).position(|bytes| bytes == b"0123456789").unwrap();
    card[name..][..10].copy_from_slice(b"../\x1b[2J/up");
    rig.write("c.ps2", &card);
    rig.run("card check c.ps2").expect(1).says("does not match its check bytes");
    rig.write("c.ps2", card.chunks(528).flat_map(|page| &page[..512]).copied().collect::<Vec<_>>());
    rig.run("card list c.ps2").expect(0).says("../\\x1b[2J/up");
    rig.run("card export c.ps2").expect(0);
    assert!(rig.path("_.__[2J_up.psu").is_file());
}
