//! Keeping a card file.

use std::fs;

use twinstep_cards::{Fault, Flash, Spare, Store, read_card, to_image};

use crate::{contents, save};

#[test]
fn five_earlier_versions_are_kept_in_the_card_s_own_form() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut flash) = (folder.path().join("c.mcd"), Flash::formatted(1));
    fs::write(&path, to_image(&flash, Spare::LeftOut)).unwrap();
    let mut store = Store::open(&path).unwrap();
    assert!(matches!(Store::open(&path).map(drop).unwrap_err().fault, Fault::Locked));
    for number in 1..=7 {
        save(&number.to_string()).put_on(&mut flash, false).unwrap();
        (0..2).for_each(|_| store.write(&flash).unwrap());
    }
    let versions = folder.path().join("c.mcd.earlier");
    let saves =
        |number| contents(&read_card(&versions.join(format!("{number}.ps2"))).unwrap()).len();
    assert_eq!(
        ([1, 2, 3, 4, 5].map(saves), fs::read_dir(&versions).unwrap().count()),
        ([6, 5, 4, 3, 2], 5)
    );
    assert!(fs::read(&path).unwrap() == to_image(&flash, Spare::LeftOut));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_dangling_one_makes_no_card() {
    let folder = tempfile::tempdir().unwrap();
    let [link, target] = ["link.ps2", "target.ps2"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink(&target, &link).unwrap();
    assert!(matches!(Store::open(&link).map(drop).unwrap_err().fault, Fault::DanglingLink));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    drop(Store::open(&target).unwrap());
    let flash = crate::card_with(&["A"]);
    Store::open(&link).unwrap().write(&flash).unwrap();
    assert!(link.is_symlink() && read_card(&target).unwrap() == flash);
}
