//! Ways into the demo disc.

use std::sync::LazyLock;

use twinstep_hle::{F32, Game, Global, Pack, Ptr, Vec4, guest_struct, packs};
use twinstep_machine::{Event, Machine, Options, Program, Snapshot};
use twinstep_testroms::DEMO_DISC;
use twinstep_twins::{Mode, Session};

#[guest_struct("CLOUD", size = 0x40)]
pub struct Cloud {
    pub angle: F32,
    pub step: F32,
    #[name("type")]
    pub kind: i32,
    pub pattern: i32,
    pub speed: i32,
    #[at(0x20)]
    pub pos: Vec4,
    pub eff: Ptr<[u8; 0x70]>,
}

pub const SEED: Global<u32> = Global::new("seed");
pub const DRAWS: Global<u32> = Global::new("randcnt");

pub static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::from_static("demo", DEMO_DISC).unwrap());

/// The moment when the town makes its first cloud.
static AT_THE_GATE: LazyLock<Snapshot> = LazyLock::new(|| {
    let mut session = session(&packs::all(), &Options::default());
    session.set_mode("all", Mode::Off).unwrap();
    let init =
        session.list().iter().find(|hook| hook.name == "CLOUD::Init").unwrap().address.unwrap();
    session.set_breakpoint(init, true);
    while session.run() != Event::Trap || session.describe(init) != "CLOUD::Init" {
        assert!(session.machine().frames() < 300, "the demo never reached the town");
    }
    session.snapshot().unwrap()
});

pub fn game(pack: Pack) -> Game {
    Game::at_main(&PROGRAM, &twinstep_hle::Options { packs: vec![pack], ..Default::default() })
        .unwrap()
}

pub fn session(packs: &[Pack], options: &Options) -> Session {
    Session::new(Machine::boot(&PROGRAM, options).unwrap(), packs)
}

/// A session in which the town is just starting.
pub fn town(pack: Pack, mode: Mode, options: &Options) -> Session {
    let mut session = session(&[pack], options);
    session.restore(&AT_THE_GATE).unwrap();
    session.set_mode("all", mode).unwrap();
    session
}

pub fn play(session: &mut Session, frames: u64) {
    for _ in 0..frames {
        assert_eq!(session.run(), Event::Frame);
    }
}

/// All that must not depend on verifying.
pub fn hashes(session: &mut Session) -> (u64, u64, u64) {
    let machine = session.machine_mut();
    (machine.state_hash(), machine.frame_hash(), machine.cycles())
}

/// `default`, or more for a long run.
pub fn count(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |count| count.parse().unwrap())
}
