//! `host:` through the guest's own calls.

use std::fs;

use super::rig::Rig;
use crate::host::{Files, Writes};

#[test]
fn a_program_changes_nothing_beside_it_and_sees_its_own_changes() {
    let mut rig = Rig::new();
    let folder = rig.host_folder(&[("card.ps2", b"card"), ("notes", b"notes")]);
    rig.host.files = Files::new(folder.path(), Writes::ToLayer);
    let [card, notes] = ["host:card.ps2", "host:notes"].map(|text| rig.text(text));
    let out = rig.buffer(16);
    let results = rig.calls([
        ("open", &[card, 0x602]),
        ("write", &[3, notes, 2]),
        ("remove", &[notes]),
        ("open", &[notes, 1]),
        ("open", &[card, 1]),
        ("read", &[4, out, 16]),
    ]);
    assert_eq!((results, rig.string(out)), ([3, 2, 0, -2, 4, 2], "ho".into()));
    let on_disk = ["card.ps2", "notes"].map(|name| fs::read_to_string(folder.path().join(name)));
    assert_eq!(on_disk.map(Result::unwrap), ["card", "notes"]);
}

#[test]
fn a_listing_misses_nothing_when_its_files_are_removed_on_the_way() {
    for writes in [Writes::ToLayer, Writes::ToFolder] {
        let mut rig = Rig::new();
        let folder = rig.host_folder(&["a", "b", "c", "d"].map(|name| (name, &b""[..])));
        rig.host.files = Files::new(folder.path(), writes);
        let (root, entry) = (rig.text("host:"), rig.buffer(0x200));
        let (listing, mut names) = (rig.call("dopen", &[root]) as u32, String::new());
        while rig.call("dread", &[listing, entry]) == 1 {
            let name = rig.string(entry + 40);
            let path = rig.text(&format!("host:{name}"));
            assert_eq!(rig.call("remove", &[path]), 0);
            names += &name;
        }
        assert_eq!(names, "abcd");
    }
}
