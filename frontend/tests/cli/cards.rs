//! Memory cards on disk.

use twinstep_machine::Card;

use crate::rig::{FOREVER, Rig, Running};

const SAVE: &str = "demo --headless --load-state town.state --card1 card.ps2 --input save.txt";

/// The demo counts a visit and saves, on a card that is there already.
fn about_to_save() -> Rig {
    let rig = Rig::in_town();
    rig.write("save.txt", "0 call ccCardSave\n");
    rig.write("card.ps2", Card::formatted().to_file_bytes());
    rig
}

pub fn has_save(card: &[u8]) -> bool {
    Card::from_file_bytes(card).unwrap();
    card[..1 << 20].windows(16).any(|bytes| bytes == b"BATWIN-00001DEMO")
}

#[test]
fn a_missing_card_is_made_and_a_foreign_file_is_left_alone() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    rig.report("a.elf --frames 1 --card2 new.ps2");
    assert!(rig.read("new.ps2") == Card::formatted().to_file_bytes());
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
