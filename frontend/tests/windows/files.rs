//! Cards, locks and names.

use std::fs;

use twinstep_cards::{Flash, Spare, to_image};
use windows_sys::Win32::System::Console::CTRL_C_EVENT;

use crate::console::send;
use crate::rig::{FOREVER, Rig, Running, wait_for};

#[test]
fn a_card_has_one_writer_under_any_spelling_and_keeps_its_save() {
    let rig = Rig::in_town();
    rig.write("save.txt", "0 call ccCardSave\n");
    rig.write("kärtchen.ps2", to_image(&Flash::formatted(8), Spare::Kept));
    fs::create_dir(rig.path("folder")).unwrap();
    let new_card = to_image(&Flash::formatted(8), Spare::Kept);
    rig.write("folder/_pcsx2_superblock", &new_card[..512]);
    for (card, spelling) in [("kärtchen.ps2", ".\\KÄRTCHEN.PS2."), ("folder", "FOLDER\\")] {
        let line =
            format!("demo --headless --load-state town.state --input save.txt --card1 {card}");
        let mut run = rig.start(&line);
        run.hear("card: save: VISITS");
        rig.run(&format!("demo --headless --card2 {spelling}")).refuses(&["another Twinstep"]);
        let earlier = rig.path(&format!("{card}.earlier/1.ps2"));
        wait_for("the card to be replaced", || earlier.exists().then_some(()));
        send(&run, CTRL_C_EVENT);
        run.finish().expect(0);
        rig.start(&format!("demo --headless --card1 {spelling}")).hear("card: load: VISITS");
    }
}

#[test]
fn two_spellings_of_one_name_are_one_file() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    for flags in [
        "--report new.out --wav NEW.OUT",
        "--report new.out --wav new.out.",
        "--card1 new.ps2 --report New.ps2",
        "--report A.ELF",
    ] {
        rig.run(&format!("a.elf --headless --frames 1 {flags}")).refuses(&["would overwrite"]);
    }
}

#[test]
fn a_device_takes_output_and_is_neither_a_game_nor_a_card() {
    let rig = Rig::new();
    rig.write_elf("a.elf", &FOREVER);
    rig.run("a.elf --headless --frames 1 --report NUL --wav nul --save-state NUL").expect(0);
    assert_eq!(fs::read_dir(rig.path("")).unwrap().count(), 1);
    rig.run("info NUL").refuses(&["NUL", "device"]);
    rig.run("a.elf --headless --frames 1 --card1 NUL").refuses(&["NUL", "plain file"]);
}

#[test]
fn a_path_may_be_longer_than_260_characters() {
    let rig = Rig::new();
    let folder = vec!["a-rather-long-name"; 16].join("\\");
    fs::create_dir_all(rig.path(&folder)).unwrap();
    rig.write_elf(&format!("{folder}\\a.elf"), &FOREVER);
    let line = "@a.elf --frames 1 --card1 @card.ps2 --save-state @a.state";
    rig.report(&line.replace('@', &format!("{folder}\\")));
    assert!(["card.ps2", "a.state"].iter().all(|name| rig.path(&folder).join(name).is_file()));
}

#[test]
fn a_bug_report_names_no_folder_with_either_separator() {
    let rig = Rig::new();
    fs::create_dir(rig.path("private")).unwrap();
    rig.write_elf("private/a.elf", &FOREVER);
    for separator in ["/", "\\"] {
        let game = rig.path("private/a.elf").display().to_string().replace(['/', '\\'], separator);
        Running::start(rig.command("doctor --bundle report.txt").arg(game)).finish();
        let report = rig.text("report.txt");
        assert!(report.contains("a.elf") && !report.contains("private"), "{report}");
    }
}
