//! However a run ends, its card and its recording are written.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use tempfile::TempDir;
use twinstep_hle::debug::{HaltedIop, IopDebugger};
use twinstep_hle::{DEMO, Game, Options, Replay};

use crate::recordings::{recorded_in, replay};

/// The demo has just saved, so the card's file is yet to be written.
fn after_a_save(folder: &Path) -> Game {
    let cards = [Some(folder.join("card.ps2")), None];
    let options = Options { cards, ..recorded_in(&folder.join("rec.txt")) };
    let mut game = Game::start(DEMO, &options).unwrap();
    wait_for_save(&mut game);
    assert!(!has_save(folder));
    game
}

pub fn wait_for_save(game: &mut Game) {
    while !String::from_utf8_lossy(&game.take_console()).contains("card: save: VISITS") {
        assert!(game.frames_run() < 600, "the demo never saved");
        game.run(1).unwrap();
    }
}

fn has_save(folder: &Path) -> bool {
    let card = std::fs::read(folder.join("card.ps2")).unwrap();
    card[..1 << 20].windows(16).any(|bytes| bytes == b"BATWIN-00001DEMO")
}

/// Stands for a bug in a device: it is called from the depths of the EE's run.
struct PanicsAfter(u32);

impl IopDebugger for PanicsAfter {
    fn poll(&mut self, _: &mut HaltedIop<'_>) -> bool {
        self.0 = self.0.checked_sub(1).expect("the device broke");
        false
    }

    fn before_instruction(&mut self, _: &mut HaltedIop<'_>) {}
}

#[test]
fn a_panic_in_a_device_is_an_error_and_loses_nothing() {
    let folder = TempDir::new().unwrap();
    let mut game = after_a_save(folder.path());
    game.attach_to_iop(PanicsAfter(20));
    let error = game.run(10).unwrap_err();
    assert!(error.to_string().contains("the device broke"), "{error}");
    assert_eq!(game.run(1), Err(error));
    assert!(game.save_state(folder.path().join("broken.state")).is_err());
    game.finish().unwrap();
    assert!(has_save(folder.path()));
    assert_eq!(replay(&folder.path().join("rec.txt")).replay(), Some(Replay::Matched));
}

#[test]
fn a_panic_in_the_program_that_drives_the_game_loses_nothing() {
    let folder = TempDir::new().unwrap();
    let game = after_a_save(folder.path());
    let driver = AssertUnwindSafe(move || panic!("at {}", game.frame()));
    assert!(panic::catch_unwind(driver).is_err());
    assert!(has_save(folder.path()));
    assert_eq!(replay(&folder.path().join("rec.txt")).replay(), Some(Replay::Matched));
}
