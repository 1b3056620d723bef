//! Packs as DLLs, and twins in them that run away.

use std::fs;
use std::path::Path;

use crate::rig::{Rig, Running};

/// One of the two programs in `fixtures/`, which Cargo builds as examples.
fn fixture(name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_BIN_EXE_twinstep")).with_file_name("examples").join(name);
    fs::read(path).expect("`cargo build --examples` makes the fixtures")
}

fn start(rig: &Rig, line: &str, behaviour: &str) -> Running {
    let mut command = rig.command(&format!("demo --headless --load-state town.state {line}"));
    Running::start(command.env("PATH", rig.path("")).env("TWIN_DOES", behaviour))
}

#[test]
fn a_pack_is_built_again_and_reloaded_while_it_is_in_use() {
    let rig = Rig::in_town();
    let mut library = fixture("fixture_pack.dll");
    rig.write("cargo.exe", fixture("fixture_cargo.exe"));
    fs::create_dir_all(rig.path("mine/src")).unwrap();
    rig.write("mine/Cargo.toml", "");
    rig.write("mine/src/library", &library);
    let mut run = start(&rig, "--pack mine", "speak");
    run.hear("twin says one");
    let at = library.windows(8).position(|bytes| bytes == b"says one").unwrap();
    library[at..][..8].copy_from_slice(b"says two");
    twinstep_support::write_atomically(&rig.path("mine/src/library"), &library).unwrap();
    run.hear("twin says two");

    rig.write("text.dll", "no library");
    rig.run("hooks demo --pack text.dll").refuses(&["text.dll", "neither a crate nor a pack"]);
}

#[test]
fn a_twin_that_runs_away_fails_and_the_game_goes_on() {
    let rig = Rig::in_town();
    rig.write("mine.dll", fixture("fixture_pack.dll"));
    let expected = rig.report("demo --load-state town.state --frames 3");
    let cases = [
        ("panic", "panics: on purpose"),
        ("recurse", "overflows its stack"),
        ("recurse in large frames", "overflows its stack"),
        ("recurse and allocate", "overflows its stack"),
        ("recurse and read", "overflows its stack"),
        ("loop", "does not return"),
        ("loop and sleep", "does not return"),
    ];
    let runs = cases.iter().enumerate().map(|(n, (behaviour, _))| {
        let line = format!("--frames 3 --pack mine.dll --report {n}.json");
        start(&rig, &line, behaviour)
    });
    for (n, run) in runs.collect::<Vec<_>>().into_iter().enumerate() {
        run.finish().expect(1).says(cases[n].1);
        assert_eq!(rig.json(&format!("{n}.json"))["state_hash"], expected["state_hash"]);
    }
}
