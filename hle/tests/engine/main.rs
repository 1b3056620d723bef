//! `Game`, used as a program that drives a game would use it.

mod changes;
mod endings;
mod recordings;
mod scripting;
mod verbs;

use std::sync::LazyLock;

use tempfile::TempDir;
use twinstep_hle::{DEMO, Game, Options};

/// Left alone, the demo is in its town by this frame.
const IN_TOWN: u64 = 300;

/// The demo, started from a save state of its town.
fn town(options: Options) -> Game {
    static STATE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut game = Game::start(DEMO, &Options::default()).unwrap();
        game.run(IN_TOWN).unwrap();
        assert!(String::from_utf8_lossy(&game.take_console()).contains("scene: town"));
        game.snapshot().unwrap().to_bytes()
    });
    let folder = TempDir::new().unwrap();
    let state = folder.path().join("town.state");
    std::fs::write(&state, &*STATE).unwrap();
    Game::start(DEMO, &Options { state: Some(state), ..options }).unwrap()
}
