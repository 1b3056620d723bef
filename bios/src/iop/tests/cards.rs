//! MCMAN and MCSERV.

use twinstep_iop::Card;

use super::ee::request;
use super::rig::{Rig, pattern};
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

    let mut rig =
        with_card(Card::from_file_bytes(&rig.iop.card_mut(0).unwrap().to_file_bytes()).unwrap());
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
