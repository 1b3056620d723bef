//! Pads, memory, picture, sound, snapshots and frame numbers.

use twinstep_hle::pad::Buttons;
use twinstep_hle::{DEMO, Event, Game, Notice, Options, Rewind, SAMPLE_RATE, Script, Snapshot};

use crate::{IN_TOWN, town};

const R1: u64 = 0x800;

#[test]
fn a_held_button_reaches_the_guest_and_goes_back_with_a_snapshot() {
    let mut game = town(Options::default());
    let start = game.snapshot().unwrap();
    game.hold("r1").unwrap();
    game.hold("X").unwrap();
    game.release("CROSS").unwrap();
    game.run(4).unwrap();
    assert_eq!(game.read("pad.held").unwrap(), R1);
    let held = game.state_hash();

    game.restore(&Snapshot::from_bytes(&start.to_bytes()).unwrap()).unwrap();
    assert_eq!(game.pad(0).unwrap().buttons, Buttons::empty());
    game.hold("R1").unwrap();
    game.run(4).unwrap();
    assert_eq!(game.state_hash(), held);
    assert!(game.hold("JUMP").unwrap_err().to_string().contains("`JUMP` is not a button"));
}

#[test]
fn typed_and_raw_memory_are_the_same_memory() {
    let mut game = Game::start(DEMO, &Options::default()).unwrap();
    let seed = game.program().elf.as_ref().unwrap().symbols.lookup("seed").unwrap().address;
    game.write("seed", "13").unwrap();
    let mut bytes = [0; 4];
    game.read_memory(seed, &mut bytes).unwrap();
    assert_eq!(bytes, [13, 0, 0, 0]);
    game.write_memory(seed, &[1, 1]).unwrap();
    assert_eq!(game.read("seed").unwrap(), 257);
    assert!(game.read_memory(0x1000_f000, &mut bytes).is_err());
    assert!(game.write_memory(0x1ff_fffe, &bytes).is_err());
}

#[test]
fn the_sound_of_a_whole_run_can_be_taken_at_its_end() {
    let mut game = Game::start(DEMO, &Options::default()).unwrap();
    game.run(150).unwrap();
    let seconds = game.take_samples().len() as f64 / f64::from(SAMPLE_RATE);
    assert!((seconds - 2.5).abs() < 0.05, "{seconds}");
    assert!(game.take_samples().is_empty());
}

#[test]
fn a_screenshot_has_three_bytes_for_each_pixel_of_the_whole_screen() {
    let mut game = town(Options::default());
    let (shot, picture) = (game.screenshot(), game.picture());
    assert_eq!((shot.width, shot.height, shot.rgb.len()), (512, 448, 512 * 448 * 3));
    assert_eq!(shot.rgb[3..6], picture.rgba[4..7]);
    assert!(shot.rgb.iter().any(|&level| level > 128));
}

#[test]
fn a_frame_has_both_of_its_numbers_where_they_differ() {
    let script = Script::parse("typed", "2 call RAD2DEG 0.0").ok();
    let mut game = town(Options { script, ..Options::default() });
    game.run(3).unwrap();
    assert_eq!((game.frame().since_power_on, game.frame().in_run), (IN_TOWN + 3, Some(3)));
    let [Notice::Called(text)] = &game.take_notices()[..] else { panic!("no call was told") };
    assert!(text.starts_with("frame 302 (2 of this run): RAD2DEG"), "{text}");

    let mut game = Game::start(DEMO, &Options::default()).unwrap();
    game.run(3).unwrap();
    assert_eq!(game.frame().to_string(), "frame 3");
}

#[test]
fn resume_stops_at_a_breakpoint_and_run_passes_it() {
    let mut game = town(Options::default());
    let flip = game.function("ccFlip").unwrap().symbol.address;
    game.set_breakpoint(flip, true);
    assert!((0..5).any(|_| game.resume().unwrap() == Event::Breakpoint));
    assert_eq!((game.position().pc, game.registers().pc), (flip, flip));
    assert_eq!(game.threads().iter().filter(|thread| thread.is_running).count(), 1);
    game.run(6 - game.frames_run()).unwrap();

    let mut plain = town(Options::default());
    plain.run(6).unwrap();
    assert_eq!(game.state_hash(), plain.state_hash());
}

#[test]
fn rewinding_returns_to_a_moment_that_was() {
    let (mut game, mut rewind) = (town(Options::default()), Rewind::default());
    rewind.note(&mut game, usize::MAX);
    assert!(!rewind.step_back(&mut game).unwrap());
    let before = game.state_hash();
    game.run(2).unwrap();
    assert!(rewind.step_back(&mut game).unwrap());
    assert_eq!((game.state_hash(), game.frames_run()), (before, 2));
}
