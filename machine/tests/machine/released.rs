//! Save states from releases. Each must open in every later one, so none is ever made again.

use std::path::{Path, PathBuf};

use twinstep_machine::{Buttons, Event, Machine, Options, PadState, Program, Snapshot, Stop};

use crate::asm::{Asm, S0, V0, finish, place};

fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}

/// Sleeps, with a value in a register, in RAM and in the scratchpad, until an alarm in frame 4.
fn sleeper() -> Asm {
    let mut asm = Asm::default();
    asm.set(S0, 1).store(0x20_0000, 2).store(0x7000_0000, 3).say('!');
    asm.call(0x18, &[1000, place(1), 0]).call(0x32, &[]).say_digit(S0);
    asm.load(V0, 0x20_0000).say_digit(V0).load(V0, 0x7000_0000).say_digit(V0).exit();
    asm.at(1).call(-0x34, &[1]).returns(0);
    asm
}

#[test]
fn released_states_open_and_carry_on() {
    let folder = kept("");
    let this_release = folder.join(format!("{}.state", env!("CARGO_PKG_VERSION")));
    if !this_release.exists() {
        let mut machine = sleeper().boot(&Options::default());
        machine.run();
        std::fs::write(&this_release, machine.snapshot().to_bytes()).unwrap();
        panic!("this version had no state to keep; commit {}", this_release.display());
    }
    for file in folder.read_dir().unwrap() {
        let path = file.unwrap().path();
        if path.is_dir() {
            continue;
        }
        let mut machine = sleeper().boot(&Options::default());
        let snapshot = Snapshot::from_bytes(&std::fs::read(&path).unwrap());
        snapshot.and_then(|snapshot| machine.restore(&snapshot)).unwrap_or_else(|error| {
            panic!("{}: {error}", path.display());
        });
        assert_eq!((machine.frames(), finish(&mut machine)), (1, Stop::Exited(0)));
        assert_eq!(machine.take_console(), b"123", "{}", path.display());
    }
}

/// The first schema is how those states are read, so it never changes.
#[test]
fn the_released_schema_is_unchanged() {
    let text = include_str!("../../schema/1.txt").replace("\r\n", "\n");
    assert_eq!(xxhash_rust::xxh3::xxh3_64(text.as_bytes()), 0x4f8ae5c0c95c7402);
}

fn demo_state(name: &str) -> Snapshot {
    Snapshot::from_bytes(&std::fs::read(kept(&format!("0.1.0/{name}.state"))).unwrap()).unwrap()
}

/// Release 0.1.0's demo, in a state that the release saved: `movie`, `save` or `town`.
pub fn released_demo(name: &str) -> Machine {
    let program = Program::open(kept("0.1.0/demo.cso")).unwrap();
    let mut machine = Machine::boot(&program, &Options::default()).unwrap();
    machine.restore(&demo_state(name)).unwrap();
    machine
}

/// Plays with `buttons` held until the demo prints `line`, and returns all that it has printed.
fn play_until(machine: &mut Machine, buttons: Buttons, line: &str) -> String {
    machine.set_pad(0, Some(PadState { buttons, ..PadState::default() }));
    let (mut printed, start) = (String::new(), machine.frames());
    while !printed.contains(line) {
        assert_eq!(machine.run(), Event::Frame, "{}", machine.diagnosis());
        assert!(
            machine.frames() < start + 400,
            "no `{line}` in:\n{printed}{}",
            machine.diagnosis()
        );
        printed += &String::from_utf8(machine.take_console()).unwrap();
    }
    assert_eq!(machine.unimplemented(), []);
    printed
}

#[test]
fn a_released_state_finishes_its_movie_and_loads_the_town() {
    let mut machine = released_demo("movie");
    assert_eq!((machine.frames(), machine.cycles()), (22, 107_830_177));
    let printed = play_until(&mut machine, Buttons::empty(), "scene: town");
    assert_eq!(printed, "movie: 12 pictures\nscene: town\n");
}

#[test]
fn a_released_state_finishes_its_save_and_saves_again() {
    let mut machine = released_demo("save");
    assert_eq!((machine.frames(), machine.cycles()), (174, 855_687_657));
    let saved = play_until(&mut machine, Buttons::empty(), "card: ");
    let again = play_until(&mut machine, Buttons::START, "card: ");
    assert_eq!(saved, "card: save: VISITS: 1\n");
    assert_eq!(again, "scene: title\nscene: town\ncard: save: VISITS: 2\n");
}

#[test]
fn a_released_state_leaves_the_town_and_comes_back() {
    let mut machine = released_demo("town");
    assert_eq!((machine.frames(), machine.cycles()), (400, 1_967_633_647));
    play_until(&mut machine, Buttons::START, "scene: title");
    play_until(&mut machine, Buttons::empty(), "scene: town");
    let drawn = machine.work().triangles;
    play_until(&mut machine, Buttons::empty(), "card: ");
    assert!(machine.work().triangles > drawn + 1000);
}

#[test]
fn a_state_of_an_older_demo_names_the_image_that_it_needs() {
    let mut machine = sleeper().boot(&Options::default());
    let error = machine.restore(&demo_state("movie")).unwrap_err().to_string();
    let path = "machine/tests/released/0.1.0/demo.cso";
    assert!(error.contains("demo of Twinstep 0.1.0") && error.contains(path), "{error}");
    assert!(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path).is_file());
}
