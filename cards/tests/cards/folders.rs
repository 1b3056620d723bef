//! PCSX2's folder cards.

use std::fs;
use std::path::{Path, PathBuf};

use twinstep_cards::layout::Entry;
use twinstep_cards::{Contents, Fault, Flash, Save, Store, read_card};

use crate::{DATE, contents, directory, file, save};

fn put(card: &Path, name: &str, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(card.join(name).parent().unwrap()).unwrap();
    fs::write(card.join(name), bytes).unwrap();
}

/// As PCSX2 makes one, before it is formatted.
fn new_card() -> (tempfile::TempDir, PathBuf) {
    let outer = tempfile::tempdir().unwrap();
    let card = outer.path().join("Mcd001.ps2");
    put(&card, "_pcsx2_superblock", "");
    (outer, card)
}

#[test]
fn a_folder_card_keeps_the_order_dates_and_names_of_its_files() {
    for own_key in ["$ROOT", "%ROOT"] {
        let (_outer, card) = new_card();
        let dates = "timeCreated: 1073012645,timeModified: 1073012645";
        let index = format!(
            "{{{own_key}: {{{dates}}},b: {{order: 1,{dates}}},007: {{order: 2,{dates}}},a_c: {{order: 3}}}}"
        );
        put(&card, "GAME/_pcsx2_index", index);
        for name in ["GAME/a_c", "GAME/007", "GAME/b", "GAME/.DS_Store", "_pcsx2_deleted_OLD/f"] {
            put(&card, name, "1");
        }
        let renamed = Entry::new(b"a:c", Entry::CLOSED_FILE, DATE);
        put(&card, "GAME/_pcsx2_meta/a_c", bytemuck::bytes_of(&renamed));
        let files = vec![file(b"b", b"1"), file(b"007", b"1"), file(b"a:c", b"1")];
        assert_eq!(contents(&read_card(&card).unwrap()), [directory(b"GAME", files)]);
    }
}

#[test]
fn any_name_is_written_inside_the_folder_and_read_back() {
    let (outer, card) = new_card();
    let names: [&[u8]; 9] = [
        b"../../up",
        b"a",
        b"A",
        b"_pcsx2_index",
        b"$ROOT",
        b"CON",
        b"x: \"#",
        b"\x82\xa0",
        b".DS_Store",
    ];
    let (mut store, mut flash) = (Store::open(&card).unwrap(), Flash::formatted(8));
    // A slash cannot be read back, as no game could open it.
    for name in &names[1..] {
        let files = names[1..].iter().map(|name| file(name, name)).collect();
        Save::new(directory(name, files)).unwrap().put_on(&mut flash, false).unwrap();
    }
    store.write(&flash).unwrap();
    let (mut wanted, mut found) = (contents(&flash), contents(&read_card(&card).unwrap()));
    wanted.sort_by_key(|save| save.entry.name);
    found.sort_by_key(|save| save.entry.name);
    assert_eq!(found, wanted);
    assert_eq!(fs::metadata(card.join("_pcsx2_superblock")).unwrap().len(), 8192);

    Save::new(directory(names[0], vec![file(names[0], b"")]))
        .unwrap()
        .put_on(&mut flash, false)
        .unwrap();
    store.write(&flash).unwrap();
    assert!(card.join("_._.._up/_._.._up").is_file());
    assert_eq!(fs::read_dir(&outer).unwrap().count(), 3, "the card, its lock and its versions");
}

#[test]
fn only_changed_saves_are_rewritten_and_the_layout_lasts() {
    let (_outer, card) = new_card();
    put(&card, "Z/f", "kept");
    put(&card, "Z/_pcsx2_deleted_g", "untouched");
    let mut store = Store::open(&card).unwrap();
    let (before, mut flash) = (store.flash().clone(), store.flash().clone());
    save("A").put_on(&mut flash, false).unwrap();
    store.write(&flash).unwrap();
    drop(store);
    let mut store = Store::open(&card).unwrap();
    assert_eq!(*store.flash(), flash);
    store.write(&before).unwrap();
    assert!(!card.join("A").exists() && card.join("Z/_pcsx2_deleted_g").exists());
    drop(store);
    put(&card, "Z/f", "changed elsewhere");
    let Contents::Directory(files) = &contents(Store::open(&card).unwrap().flash())[0].contents
    else {
        panic!()
    };
    assert_eq!(files[0].contents, Contents::File(b"changed elsewhere".into()));
}

#[test]
fn a_change_that_was_cut_short_is_completed_or_never_began() {
    for (stage, wanted) in [("draft", "old"), ("ready", "new")] {
        let (_outer, card) = new_card();
        put(&card, "A/f", "old");
        for part in ["new/A/f", "gone/B", "old/B/f"] {
            put(&card, &format!("_pcsx2_twinstep_{stage}/{part}"), "new");
        }
        drop(Store::open(&card).unwrap());
        assert_eq!(fs::read_to_string(card.join("A/f")).unwrap(), wanted);
        assert_eq!(fs::read_dir(&card).unwrap().count(), 2);
    }
}

#[test]
fn a_folder_with_more_than_its_card_holds_gets_a_larger_one() {
    let (_outer, card) = new_card();
    (0..3).for_each(|number| put(&card, &format!("GAME{number}/f"), vec![1; 5 << 20]));
    let flash = read_card(&card).unwrap();
    assert_eq!((flash.megabytes(), contents(&flash).len()), (32, 3));
}

#[test]
fn what_a_card_cannot_hold_is_named() {
    let (outer, card) = new_card();
    assert!(matches!(read_card(outer.path()).unwrap_err().fault, Fault::ForeignFolder));
    let long = "a name that is far too long for any card";
    put(&card, long, "");
    assert!(read_card(&card).unwrap_err().to_string().contains(long));
    #[cfg(unix)]
    {
        fs::remove_file(card.join(long)).unwrap();
        std::os::unix::fs::symlink(outer.path(), card.join("OUT")).unwrap();
        assert!(matches!(read_card(&card).unwrap_err().fault, Fault::NotPlain));
    }
}
