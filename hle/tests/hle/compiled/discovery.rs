//! Cases for hooks that declare next to nothing, which are made from their originals' code.

use std::sync::LazyLock;

use twinstep_hle::{
    F32, Game, Global, Guest, Options, Pack, Program, Ptr, Verdict, guest_fn, hook,
};

use super::build_for_each_abi;

static PROGRAMS: LazyLock<Vec<Program>> =
    LazyLock::new(|| build_for_each_abi(include_str!("discovery.c"), "-O2"));

const FIRST: Global<u32> = Global::new("first");
const MODE: Global<u32> = Global::new("mode");
const SLOTS: Global<[i32; 6]> = Global::new("slots");

fn word(g: &Guest, address: u32) -> u32 {
    g[Ptr::<u32>::new(address)]
}

fn search(g: &Guest, key: u32, is_heavy: fn(F32) -> bool) -> i32 {
    let (mut node, mut steps) = (g[FIRST], 0);
    while node != 0 {
        if word(g, node + 4) == key {
            let weight = F32::from_bits(word(g, word(g, node + 0x180c) + 8));
            return if is_heavy(weight) { steps } else { -steps };
        }
        (node, steps) = (word(g, node), steps + 1);
    }
    -1000
}

#[hook("find")]
fn find(g: &mut Guest, key: u32) -> i32 {
    search(g, key, |weight| weight > F32::from_f32(2.5))
}

#[hook("find")]
fn find_at_the_edge(g: &mut Guest, key: u32) -> i32 {
    search(g, key, |weight| weight >= F32::from_f32(2.5))
}

fn copy(g: &mut Guest, to: u32, count: u32, mut text: Ptr<u8>, pads: bool) {
    for index in 0..count as i32 {
        let letter = g[text] as i8;
        text = text.offset((letter != 0).into());
        if letter != 0 || pads {
            g[Ptr::<i32>::new(to).offset(index)] = letter.into();
        }
    }
}

#[hook("fill")]
fn fill(g: &mut Guest, to: u32, count: u32, text: Ptr<u8>) {
    copy(g, to, count, text, true);
}

#[hook("fill")]
fn fill_without_zeroes(g: &mut Guest, to: u32, count: u32, text: Ptr<u8>) {
    copy(g, to, count, text, false);
}

/// It panics for an index outside either array, and knows what the table holds.
#[hook("place")]
fn place(g: &mut Guest, slot: u32, square: u32) {
    g[SLOTS][slot as usize] = [0, 1, 4, 9, 16, 25, 36, 49][square as usize];
}

#[hook("place")]
fn place_with_a_typo(g: &mut Guest, slot: u32, square: u32) {
    g[SLOTS][slot as usize] = [0, 1, 4, 9, 16, 25, 36, 48][square as usize];
}

#[guest_fn]
fn area(g: &mut Guest, shape: u32, scale: u32) -> u32;

fn add_area(g: &mut Guest, shape: u32, more: u32) {
    let (method, scale) = (word(g, word(g, shape) + 4), word(g, shape + 4));
    let total = area::at(g, method, shape, scale.wrapping_add(more));
    g[Ptr::<u32>::new(shape + 8)] = word(g, shape + 8).wrapping_add(total);
}

#[hook("measure")]
fn measure(g: &mut Guest, shape: u32) {
    add_area(g, shape, 1);
}

#[hook("measure")]
fn measure_too_small(g: &mut Guest, shape: u32) {
    add_area(g, shape, 0);
}

#[hook("locked")]
fn locked(g: &mut Guest, words: Ptr<u8>, code: u32) -> u32 {
    locked::original(g, words, code)
}

#[hook("locked")]
fn wrong_behind_three_locks(g: &mut Guest, words: Ptr<u8>, code: u32) -> u32 {
    let result = wrong_behind_three_locks::original(g, words, code);
    if result == 77 && g[MODE] == 702 { 78 } else { result }
}

fn diff(pack: &Pack, name: &str) -> Vec<Verdict> {
    let options = Options { packs: vec![pack.clone()], ..Options::default() };
    let diff = |program| Game::at_main(program, &options).unwrap().diff(name, 3000).unwrap();
    PROGRAMS.iter().map(diff).collect()
}

#[test]
fn right_twins_pass_on_every_way() {
    let pack = Pack::new("right").hook::<find>().hook::<fill>().hook::<place>();
    let pack = pack.hook::<measure>().hook::<locked>();
    for name in ["find", "fill", "place", "measure", "locked"] {
        for verdict in diff(&pack, name) {
            verdict.assert_passed();
            assert!(verdict.missed_ways.is_empty() && verdict.not_comparable < 30, "{verdict}");
        }
    }
}

#[test]
fn wrong_twins_fail_and_the_report_shows_why() {
    let pack = Pack::new("wrong").hook::<find_at_the_edge>().hook::<fill_without_zeroes>();
    let pack = pack.hook::<place_with_a_typo>().hook::<measure_too_small>();
    let pack = pack.hook::<wrong_behind_three_locks>();
    for (name, texts) in [
        ("find", &["->0x180c->0x8 = 2.5", "result: original -"][..]),
        ("fill", &["to->0x", "the original stores it at fill+0x", ": sw "]),
        ("place", &["square = 7", "original 0x00000031, twin 0x00000030"]),
        ("measure", &["the calls through made-up function pointers"]),
        ("locked", &["mode = 0x000002be", "words->0x4 = 0x", "original 77, twin 78"]),
    ] {
        for verdict in diff(&pack, name) {
            let report = verdict.to_string();
            assert!(texts.iter().all(|text| report.contains(text)), "{report}");
        }
    }
}
