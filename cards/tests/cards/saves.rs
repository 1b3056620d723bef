//! `.psu` and `.max` files.

use std::fs;
use std::process::Command;

use proptest::prelude::*;
use twinstep_cards::{
    Contents, Fault, Flash, Node, Save, SaveFormat, Spare, Survey, file_name, read_card, to_image,
};

use crate::{DATE, card_with, contents, directory, file, pattern, save};

const FORMATS: [SaveFormat; 2] = [SaveFormat::Psu, SaveFormat::Max];

#[test]
fn a_save_is_the_same_after_either_format() {
    for format in FORMATS {
        for save in [save("BASLUS-00000 A:B\\C"), Save::new(directory(b"EMPTY", vec![])).unwrap()] {
            assert_eq!(Save::from_bytes(&save.to_bytes(format), DATE).unwrap(), save);
        }
    }
}

#[test]
fn a_title_is_plain_text() {
    let flash = card_with(&["A"]);
    let survey = Survey::of(&flash).unwrap();
    assert_eq!(survey.title(survey.saves().next().unwrap()).unwrap(), "AB two !");
}

#[test]
fn an_import_that_fails_changes_nothing() {
    let mut flash = card_with(&["A", "B"]);
    let before = flash.clone();
    assert!(matches!(save("A").put_on(&mut flash, false), Err(Fault::Exists(_))));
    let large = Save::new(directory(b"A", vec![file(b"f", &vec![1; 8 << 20])])).unwrap();
    assert!(matches!(large.put_on(&mut flash, true), Err(Fault::Full)));
    assert_eq!(flash, before);
    let small = Save::new(directory(b"A", vec![file(b"f", b"1")])).unwrap();
    small.put_on(&mut flash, true).unwrap();
    assert_eq!(contents(&flash), [small.directory().clone(), save("B").directory().clone()]);
}

#[test]
fn names_that_no_game_could_make_are_refused_as_text() {
    let twice = directory(b"A", vec![file(b"f", b""), file(b"f", b"")]);
    let names: [&[u8]; 5] = [b"../../x", b"/etc/x", b"", b"\x1b[2J", b"a*"];
    let inner = names.map(|name| directory(b"A", vec![file(name, b"")]));
    for node in names.map(|name| directory(name, vec![])).into_iter().chain(inner).chain([twice]) {
        for format in FORMATS {
            let bytes = Save::new(node.clone()).unwrap().to_bytes(format);
            let fault = Save::from_bytes(&bytes, DATE).unwrap_err();
            assert!(matches!(fault, Fault::Name(_) | Fault::Duplicate(_)));
            assert!(!fault.to_string().contains('\x1b'));
        }
    }
}

#[test]
fn a_name_from_a_card_becomes_one_plain_file_name() {
    let names: [&[u8]; 8] =
        [b"BA-1 x.y", b"../a", b"..", b"C:\\a", b"nul.txt", b"a. ", b"\x1b\x82", b"-rf"];
    let plain = ["BA-1 x.y", "_._a", "__", "C__a", "_nul.txt", "a__", "__", "_rf"];
    assert_eq!(names.map(file_name), plain);
}

#[test]
fn a_save_that_is_cut_short_or_altered_is_refused() {
    for format in FORMATS {
        let bytes = save("A").to_bytes(format);
        let cut = Save::from_bytes(&bytes[..bytes.len() / 2], DATE);
        assert!(matches!(cut, Err(Fault::DamagedSave(_))));
    }
    let mut bytes = save("A").to_bytes(SaveFormat::Max);
    bytes[500] ^= 1;
    assert!(matches!(Save::from_bytes(&bytes, DATE), Err(Fault::DamagedSave(_))));
}

proptest! {
    #[test]
    fn any_contents_survive_packing(bytes in prop::collection::vec(prop_oneof![0..3u8, any::<u8>()], 0..3000)) {
        let save = Save::new(directory(b"A", vec![file(b"f", &bytes)])).unwrap();
        prop_assert_eq!(Save::from_bytes(&save.to_bytes(SaveFormat::Max), DATE).unwrap(), save);
    }

    #[test]
    fn a_damaged_save_is_refused_or_fits_on_a_card(
        format in 0..2usize,
        edits in prop::collection::vec((0..2200usize, any::<u8>()), 1..8),
    ) {
        let save = Save::new(directory(b"A", vec![file(b"f", &pattern(900))])).unwrap();
        let mut bytes = save.to_bytes(FORMATS[format]);
        let length = bytes.len();
        for (at, value) in edits {
            bytes[at % length] = value;
        }
        if FORMATS[format] == SaveFormat::Max {
            bytes[12..16].fill(0);
            let crc = crc32fast::hash(&bytes);
            bytes[12..16].copy_from_slice(&crc.to_le_bytes());
        }
        if let Ok(save) = Save::from_bytes(&bytes, DATE) {
            let mut flash = Flash::formatted(1);
            save.put_on(&mut flash, false).unwrap();
            prop_assert_eq!(contents(&flash), [save.directory().clone()]);
        }
    }
}

/// Names and bytes, which is all that a `.max` keeps.
fn files_of(node: &Node) -> Vec<(String, Contents)> {
    let Contents::Directory(children) = &node.contents else { panic!("not a save") };
    children.iter().map(|child| (child.entry.shown_name(), child.contents.clone())).collect()
}

#[test]
fn mymcplus_agrees_on_cards_and_saves() {
    if !twinstep_testing::has_tools(&["mymcplus"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let mymc = |line: &str| {
        let ran =
            Command::new("mymcplus").args(line.split(' ')).current_dir(&folder).output().unwrap();
        assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
    };
    let wanted = files_of(save("A").directory());
    mymc("theirs.ps2 format");
    for (name, format) in ["P", "M"].into_iter().zip(FORMATS) {
        fs::write(at("ours.save"), save(name).to_bytes(format)).unwrap();
        mymc("theirs.ps2 import ours.save");
    }
    let mut theirs = read_card(&at("theirs.ps2")).unwrap();
    assert_eq!(contents(&theirs).iter().map(files_of).collect::<Vec<_>>(), [&wanted[..]; 2]);

    save("A").put_on(&mut theirs, false).unwrap();
    save("P").put_on(&mut theirs, true).unwrap();
    let sized = |megabytes| {
        let mut flash = Flash::formatted(megabytes);
        save("A").put_on(&mut flash, false).unwrap();
        flash
    };
    for flash in [theirs, sized(1), sized(128)] {
        fs::write(at("ours.ps2"), to_image(&flash, Spare::Kept)).unwrap();
        mymc("ours.ps2 check");
        for option in ["-p", "-m"] {
            mymc(&format!("ours.ps2 export -f {option} -o theirs.save A"));
            assert_eq!(files_of(Save::open(&at("theirs.save"), DATE).unwrap().directory()), wanted);
        }
    }
}
