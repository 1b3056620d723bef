//! Recording what a program does to a game, and playing it again.

use std::path::Path;

use tempfile::TempDir;
use twinstep_hle::files::Output;
use twinstep_hle::{DEMO, Game, Options, Replay, Script};

use crate::town;

pub fn recorded_in(path: &Path) -> Options {
    Options { record: Some(Output::new(path)), ..Options::default() }
}

pub fn replay(path: &Path) -> Game {
    let script = Some(Script::open(path).unwrap());
    let mut game = Game::start(DEMO, &Options { script, ..Options::default() }).unwrap();
    game.run(game.script_end().unwrap()).unwrap();
    game
}

#[test]
fn a_recording_has_what_the_verbs_did_and_not_what_a_restore_undid() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rec.txt");
    let mut game = town(recorded_in(&path));
    game.run(1).unwrap();
    game.write("seed", "5").unwrap();
    let fork = game.snapshot().unwrap();
    game.write("randcnt", "1000").unwrap();
    game.run(2).unwrap();
    let abandoned = game.snapshot().unwrap();
    game.restore(&fork).unwrap();
    assert!(game.restore(&abandoned).is_err());
    game.hold("UP").unwrap();
    game.write_memory(0x01f0_0000, &[1, 0xff, 3]).unwrap();
    game.call("fieldrand", &["100"]).unwrap();
    game.run(4).unwrap();
    game.finish().unwrap();

    let mut again = replay(&path);
    assert_eq!((again.replay(), again.state_hash()), (Some(Replay::Matched), game.state_hash()));
}

#[test]
fn a_desync_names_a_change_that_could_not_be_recorded() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rec.txt");
    let mut game = Game::start(DEMO, &recorded_in(&path)).unwrap();
    game.run(2).unwrap();
    game.step().unwrap();
    game.write_memory(0x01f0_0000, &[1]).unwrap();
    game.run(1).unwrap();
    game.finish().unwrap();
    let told = replay(&path).take_notices()[0].to_string();
    assert!(told.contains("changed the recorded game after frame 2"), "{told}");
}

#[test]
fn a_game_that_never_ran_leaves_an_earlier_recording_alone() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rec.txt");
    std::fs::write(&path, "earlier").unwrap();
    drop(Game::start(DEMO, &recorded_in(&path)).unwrap());
    assert_eq!(std::fs::read(&path).unwrap(), b"earlier");
}

#[test]
fn a_recording_may_not_have_the_name_of_an_input() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("names.sym");
    std::fs::write(&path, "00100000 start\n").unwrap();
    let options = Options { symbols: vec![path.clone()], ..recorded_in(&path) };
    let error = Game::start(DEMO, &options).err().unwrap().to_string();
    assert!(error.contains("the recording would overwrite a file of the symbols"), "{error}");
}

#[test]
fn a_recording_does_not_go_back_over_a_write_to_the_card() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("rec.txt");
    let cards = [Some(folder.path().join("card.ps2")), None];
    let mut game = town(Options { cards, ..recorded_in(&path) });
    let before = game.snapshot().unwrap();
    game.call("ccCardSave", &[]).unwrap();
    crate::endings::wait_for_save(&mut game);
    assert!(game.restore(&before).unwrap_err().to_string().contains("last write to a card"));
    let after = game.snapshot().unwrap();
    game.run(2).unwrap();
    game.restore(&after).unwrap();
    game.run(3).unwrap();
    game.finish().unwrap();
    assert_eq!(replay(&path).replay(), Some(Replay::Matched));
}
