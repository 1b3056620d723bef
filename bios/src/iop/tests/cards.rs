//! MCMAN and MCSERV.

use twinstep_cards::{Flash, Pages, Spare, Survey, from_image, to_image};
use twinstep_iop::Card;

use super::ee::request;
use super::rig::{MILLISECOND, Rig, pattern};
use super::rom::with_modules;
use crate::iop::memory::{bytes_of, until_nul};

const SERVER: u32 = 0x8000_0400;
const RECORD: u32 = 0x3000;
const TABLE: u32 = 0x4000;
const CREATE: u32 = 0x203;

const INFO: u32 = 0x01;
const OPEN: u32 = 0x02;
const CLOSE: u32 = 0x03;
const SEEK: u32 = 0x04;
const READ: u32 = 0x05;
const WRITE: u32 = 0x06;
const CHANGE_DIRECTORY: u32 = 0x0c;
const LIST: u32 = 0x0d;
const CHANGE: u32 = 0x0e;
const DELETE: u32 = 0x0f;
const FORMAT: u32 = 0x10;
const SPARE_ENTRIES: u32 = 0x12;
const INIT: u32 = 0xfe;

fn with_card(card: Card) -> Rig {
    let mut rig = with_modules(&["XSIO2MAN", "XMCMAN", "XMCSERV"]);
    rig.iop.insert_card(0, Some(card));
    rig
}

fn ready() -> Rig {
    let mut rig = with_card(Card::formatted());
    assert_eq!(info(&mut rig), (-1, [2, 8000, 1]));
    rig
}

/// The result, and the card's type, free clusters and whether it is formatted.
fn info(rig: &mut Rig) -> (i32, [u32; 3]) {
    let result = call(rig, INFO, &[0, 0, 0, 1, 1, 1, 0, RECORD]);
    (result, [0, 4, 144].map(|offset| rig.ee.word(RECORD + offset)))
}

fn call(rig: &mut Rig, function: u32, words: &[u32]) -> i32 {
    rig.rpc(SERVER, function, &bytes_of(words))[0]
}

fn named(rig: &mut Rig, function: u32, path: &str, flags: u32) -> i32 {
    rig.rpc(SERVER, function, &request(&[0, 0, flags, 20, TABLE], &[(20, path)]))[0]
}

fn save(rig: &mut Rig, path: &str, bytes: &[u8]) {
    let file = named(rig, OPEN, path, CREATE) as u32;
    let (head, rest) = bytes.split_at(3);
    rig.ee.put(0x1_0000, rest);
    let packet = [&bytes_of(&[file, 0, 0, rest.len() as u32, 0, 3, 0x1_0000, 0]), head].concat();
    assert_eq!(rig.rpc(SERVER, WRITE, &packet)[0], bytes.len() as i32);
    assert_eq!(call(rig, CLOSE, &[file]), 0);
}

fn list(rig: &mut Rig, pattern: &str) -> Vec<(String, u32)> {
    let entry = |rig: &Rig, at: u32| {
        (String::from_utf8_lossy(until_nul(rig.ee.bytes(at + 32, 32))).into(), rig.ee.word(at + 16))
    };
    (0..named(rig, LIST, pattern, 0) as u32).map(|index| entry(rig, TABLE + 64 * index)).collect()
}

#[test]
fn a_save_survives_the_trip_through_a_file() {
    let (mut rig, bytes) = (ready(), pattern(10_000));
    assert_eq!([(); 2].map(|()| named(&mut rig, OPEN, "/GAME", 0x40)), [0, -4]);
    save(&mut rig, "/GAME/data", &bytes);
    // One more cluster for the root, two for the directory, and ten for the file.
    assert_eq!(info(&mut rig), (0, [2, 8000 - 13, 1]));

    let file = to_image(rig.iop.card_mut(0).unwrap().flash(), Spare::Kept);
    let mut rig = with_card(Card::new(from_image(&file).unwrap().0));
    assert_eq!([(); 2].map(|()| named(&mut rig, OPEN, "GAME/data", 1)), [-1, 0]);
    assert_eq!(call(&mut rig, SEEK, &[0, 0, 0, 0, 1000, 0]), 1000);
    assert_eq!(call(&mut rig, READ, &[0, 0, 0, 20_000, 0, 0, 0x2_0000, RECORD]), 9000);
    assert_eq!(rig.ee.words(RECORD), [0, 8, 0, 0x2_0000 + 8992]);
    assert_eq!(
        [rig.ee.bytes(0x2_0000, 8992), rig.ee.bytes(RECORD + 80, 8)].concat(),
        bytes[1000..]
    );
}

#[test]
fn listing_renaming_and_deleting() {
    let mut rig = ready();
    named(&mut rig, OPEN, "/GAME", 0x40);
    assert_eq!(named(&mut rig, CHANGE_DIRECTORY, "/GAME/../GAME/", 0), 0);
    assert_eq!(rig.ee.bytes(TABLE, 6), b"/GAME\0");
    for (name, size) in [("a.ico", 5), ("b.sys", 2000), ("a.ico", 4)] {
        save(&mut rig, name, &pattern(size));
    }
    let entry = |name: &str, size| (name.to_owned(), size);
    assert_eq!(
        list(&mut rig, "*"),
        [entry(".", 0), entry("..", 0), entry("a.ico", 4), entry("b.sys", 2000)]
    );
    assert_eq!(list(&mut rig, "/*"), [entry("GAME", 0)]);
    rig.ee.put(TABLE, &request(&[], &[(32, "c.sys")]));
    assert_eq!(named(&mut rig, CHANGE, "b.sys", 0x10), 0);
    assert_eq!(list(&mut rig, "/GAME/?.s*"), [entry("c.sys", 2000)]);
    let deleted =
        ["/GAME", "a.ico", "a.ico", "c.sys", "/GAME"].map(|path| named(&mut rig, DELETE, path, 0));
    assert_eq!((deleted, info(&mut rig).1[1]), ([-6, 0, -4, 0, 0], 7999));
}

#[test]
fn limits_are_errors_that_lose_nothing() {
    let mut rig = ready();
    let opened = ["a", "a", "b", "c", "d"].map(|name| named(&mut rig, OPEN, name, CREATE));
    assert_eq!(opened, [0, -5, 1, 2, -7]);
    call(&mut rig, SEEK, &[0, 0, 0, 0, 9 << 20, 0]);
    assert_eq!(call(&mut rig, WRITE, &[0, 0, 0, 0, 0, 1, 0, 0, 0]), -3);
    assert_eq!(info(&mut rig).1[1], 7998);
}

#[test]
fn a_blank_card_is_formatted_and_a_missing_one_is_missed() {
    let mut rig = with_card(Card::blank());
    assert_eq!(info(&mut rig), (-2, [2, 0, 0]));
    assert_eq!(call(&mut rig, FORMAT, &[0; 3]), 0);
    assert_eq!(info(&mut rig), (0, [2, 8000, 1]));
    rig.iop.insert_card(0, None);
    assert_eq!(info(&mut rig), (-11, [0; 3]));
}

#[test]
fn libraries_can_tell_the_old_server_from_the_new() {
    for (modules, init) in [(["MCMAN", "MCSERV"], -5), (["XMCMAN", "XMCSERV"], 0)] {
        let mut rig = with_modules(&modules);
        assert_eq!([0x7a, 0xfe].map(|function| call(&mut rig, function, &[!0])), [-5, init]);
    }
}

#[test]
fn the_card_is_also_a_file_device() {
    let mut rig = with_card(Card::formatted());
    let [folder, path, text] = ["mc0:/DIR", "mc0:/DIR/note", "hello"].map(|text| rig.text(text));
    let [made, file] =
        rig.calls([("mkdir", &[folder]), ("open", &[path, CREATE])]).map(|n| n as u32);
    let entry = rig.buffer(300);
    let results =
        rig.calls([("write", &[file, text, 5]), ("close", &[file]), ("getstat", &[path, entry])]);
    assert_eq!((made, results[0], rig.words(entry)), (0, 5, [0x17, 0, 5]));
    let listing = rig.call("dopen", &[folder]) as u32;
    assert_eq!([(); 4].map(|()| rig.call("dread", &[listing, entry])), [1, 1, 1, 0]);
    assert_eq!(rig.string(entry + 40), "note");
}

/// `/GAME` with `icon.sys` and two files of its own.
fn with_save() -> Rig {
    let mut rig = ready();
    named(&mut rig, OPEN, "/GAME", 0x40);
    for name in ["save2.sav", "icon.sys", "save0.sav"] {
        save(&mut rig, &format!("/GAME/{name}"), &pattern(100));
    }
    rig
}

fn names(rig: &mut Rig, pattern: &str) -> Vec<String> {
    list(rig, pattern).into_iter().map(|(name, _)| name).collect()
}

/// The result, and the new directory.
fn change_directory(rig: &mut Rig, path: &str) -> (i32, String) {
    let result = named(rig, CHANGE_DIRECTORY, path, 0);
    (result, String::from_utf8_lossy(until_nul(rig.ee.bytes(TABLE, 64))).into())
}

#[test]
fn a_negative_limit_counts_the_entries_and_sends_none() {
    let mut rig = with_save();
    rig.ee.put(TABLE, &[0; 64]);
    for (pattern, count) in [("/GA??", 1), ("GAME/*", 5), ("/GAME/icon.sys", 1), ("/OTHER", 0)] {
        let packet = request(&[0, 0, 0, !0, TABLE], &[(20, pattern)]);
        assert_eq!(rig.rpc(SERVER, LIST, &packet)[0], count, "{pattern}");
    }
    assert_eq!(rig.ee.bytes(TABLE, 64), [0; 64]);
}

#[test]
fn a_listing_takes_the_paths_that_games_give() {
    let mut rig = with_save();
    let all = [".", "..", "save2.sav", "icon.sys", "save0.sav"];
    assert_eq!(names(&mut rig, "/GAME/*"), all);
    assert_eq!(names(&mut rig, "/*"), ["GAME"]);
    assert_eq!(names(&mut rig, "GAME"), ["GAME"]);
    assert_eq!(names(&mut rig, "/GAME/"), ["GAME"]);
    assert_eq!(names(&mut rig, "GAME/save*.sav"), ["save2.sav", "save0.sav"]);
    assert_eq!(named(&mut rig, LIST, "/OTHER/*", 0), -4);
    change_directory(&mut rig, "GAME");
    assert_eq!(names(&mut rig, "./*"), all);
    assert_eq!(names(&mut rig, "icon.sys"), ["icon.sys"]);
}

#[test]
fn each_card_has_a_current_directory_that_stops_at_the_root() {
    let mut rig = with_save();
    assert_eq!(change_directory(&mut rig, ""), (0, "/".into()));
    assert_eq!(change_directory(&mut rig, ".."), (0, "/".into()));
    assert_eq!(change_directory(&mut rig, "../GAME"), (0, "/GAME".into()));
    assert_eq!(change_directory(&mut rig, "/OTHER").0, -4);
    rig.iop.insert_card(1, Some(Card::formatted()));
    let second = request(&[1, 0, 0, 0, TABLE], &[(20, "/")]);
    assert_eq!([(); 2].map(|()| rig.rpc(SERVER, CHANGE_DIRECTORY, &second)[0]), [-1, 0]);
    assert_eq!(names(&mut rig, "icon.sys"), ["icon.sys"]);
}

#[test]
fn names_may_hold_backslashes_colons_and_spaces() {
    let mut rig = ready();
    assert_eq!(named(&mut rig, OPEN, "/X:Y 01", 0x40), 0);
    save(&mut rig, "/X:Y 01/icons\\a.icn", &pattern(10));
    assert_eq!(names(&mut rig, "/X:Y 01/i*"), ["icons\\a.icn"]);
}

#[test]
fn a_card_is_new_once_after_each_reboot_and_not_after_init() {
    let mut rig = ready();
    assert_eq!((call(&mut rig, INIT, &[0; 12]), info(&mut rig).0), (0, 0));
    rig.reboot("");
    for module in ["rom0:XSIO2MAN", "rom0:XMCMAN", "rom0:XMCSERV"] {
        let path = rig.text(module);
        rig.call("LoadStartModule", &[path, 0, 0, 0]);
    }
    assert_eq!([(); 2].map(|()| info(&mut rig).0), [-1, 0]);
}

#[test]
fn no_card_call_is_answered_at_once() {
    let mut rig = ready();
    for function in [INFO, CLOSE, READ] {
        let start = rig.iop.cycle;
        call(&mut rig, function, &[0, 0, 0, 0, 0, 0, 0, RECORD]);
        assert!(rig.iop.cycle - start >= MILLISECOND, "{function}");
    }
}

#[test]
fn one_descriptor_reads_writes_and_seeks_back() {
    let mut rig = ready();
    // The flag that creates a file is enough to write it.
    assert_eq!([named(&mut rig, OPEN, "a", 0x200), named(&mut rig, OPEN, "b", CREATE)], [0, 1]);
    let write = |rig: &mut Rig, file, text| call(rig, WRITE, &[file, 0, 0, 0, 0, 4, 0, 0, text]);
    let read = |rig: &mut Rig, size| call(rig, READ, &[1, 0, 0, size, 0, 0, 0x2_0000, RECORD]);
    assert_eq!([0, 1, 1, 2].map(|file| write(&mut rig, file, 7)), [4, 4, 4, -5]);
    assert_eq!(call(&mut rig, SEEK, &[1, 0, 0, 0, -8_i32 as u32, 1]), 0);
    assert_eq!([read(&mut rig, 4), write(&mut rig, 1, 9), read(&mut rig, 4)], [4, 4, 0]);
    assert_eq!((write(&mut rig, 1, 1), write(&mut rig, 1, 2)), (4, 4));
    call(&mut rig, SEEK, &[1, 0, 0, 0, 0, 0]);
    assert_eq!((read(&mut rig, 16), rig.ee.words(0x2_0000)), (16, [7, 9, 1, 2]));
    assert_eq!([call(&mut rig, CLOSE, &[0]), named(&mut rig, OPEN, "c", CREATE)], [0, 0]);
}

#[test]
fn the_small_calls_of_later_libraries_are_answered() {
    let mut rig = with_save();
    assert_eq!(named(&mut rig, SPARE_ENTRIES, "/GAME", 0), 1);
    assert_eq!(named(&mut rig, CHANGE, "/GAME/missing", 0x2), -4);
    assert_eq!([0x14, 0x15].map(|function| call(&mut rig, function, &[0; 12])), [0, 1]);
}

#[test]
fn a_write_opens_its_file_s_entry_and_dates_its_directory() {
    let mut rig = with_save();
    let look = |rig: &mut Rig| {
        let survey = Survey::of(rig.iop.card_mut(0).unwrap().flash()).unwrap();
        (survey.items[1].entry.modified, survey.items[2].is_unclosed())
    };
    let (before, _) = look(&mut rig);
    rig.iop.drive.set_clock(1_200_000_000);
    named(&mut rig, OPEN, "/GAME/save2.sav", 3);
    assert_eq!(look(&mut rig), (before, false));
    call(&mut rig, WRITE, &[0, 0, 0, 0, 0, 4, 0, 0, 1]);
    let (after, is_unclosed) = look(&mut rig);
    assert!(is_unclosed && after.timestamp() > before.timestamp());
    call(&mut rig, CLOSE, &[0]);
    assert_eq!(look(&mut rig), (after, false));
}

#[test]
fn cards_of_every_size_offer_a_round_number_of_clusters() {
    for (megabytes, free) in [(1, 994), (4, 4000), (16, 16_000), (32, 32_000), (64, 65_000)] {
        let mut rig = with_card(Card::new(Flash::formatted(megabytes)));
        assert_eq!(info(&mut rig), (-1, [2, free, 1]));
    }
}

#[test]
fn a_block_that_lost_power_is_restored_from_the_backup_blocks() {
    let whole = with_save().iop.card_mut(0).unwrap().flash().clone();
    let mut torn = whole.clone();
    for index in 0..16 {
        torn.set_raw_page(1023 * 16 + index, whole.raw_page(5 * 16 + index));
    }
    let mut note = [0; 512];
    note[..4].copy_from_slice(&0x8000_0005_u32.to_le_bytes());
    (0..2).for_each(|index| torn.write_page(1022 * 16 + index, &note));
    torn.erase_block(5);
    let mut rig = with_card(Card::new(torn));
    assert_eq!((info(&mut rig).0, names(&mut rig, "/GAME/i*")), (-1, vec!["icon.sys".into()]));
    assert_eq!(rig.iop.card_mut(0).unwrap().page(1022 * 16), [0xff; 512]);
}

/// A card with one save is given to `damage`, and each call on it then ends in a result or an error.
pub fn use_damaged(damage: impl FnOnce(&mut Card)) {
    let mut rig = ready();
    named(&mut rig, OPEN, "/D", 0x40);
    save(&mut rig, "/D/f", &pattern(3000));
    damage(rig.iop.card_mut(0).unwrap());
    let calls = [
        (LIST, "/D/*", 0),
        (CHANGE_DIRECTORY, "/D", 0),
        (OPEN, "/D/f", 3),
        (OPEN, "/D/g", CREATE),
        (OPEN, "../E", 0x40),
        (DELETE, "/D", 0),
    ];
    for (function, path, flags) in calls {
        assert!((-8..=20).contains(&named(&mut rig, function, path, flags)));
    }
    for function in [READ, WRITE, CLOSE] {
        let result = call(&mut rig, function, &[0, 0, 0, 4000, 0, 0, 0x2_0000, RECORD]);
        assert!((-8..=4000).contains(&result));
    }
    assert!((-8..=0).contains(&named(&mut rig, DELETE, "/D/f", 0)));
}
