//! The demo's save on a card that also has another program's, however the run ends.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use twinstep_cards::layout::Entry;
use twinstep_cards::{Contents, Flash, Node, Save, Spare, Stamp, Survey, read_card, to_image};
use twinstep_hle::cards::MemoryCard;
use twinstep_hle::{DEMO, Game, Guest, Mode, Options, Pack, Snapshot, hook};
use twinstep_machine::{Card, Machine, Program};

/// No page of the other program's file is like any other.
fn secret() -> Vec<u8> {
    (0..40_000_u32).flat_map(|n| n.wrapping_mul(0x9e37_79b9).to_le_bytes()).collect()
}

fn shared_card() -> Flash {
    let entry = |name, mode| Entry::new(name, mode, Stamp::default());
    // As mymc imports it, without the closed bit.
    let file = Node::new(&entry(b"diary", Entry::NEW_FILE), Contents::File(secret()));
    let folder = Node::new(&entry(b"OTHER", Entry::NEW_DIRECTORY), Contents::Directory(vec![file]));
    let mut flash = Flash::formatted(8);
    Save::new(folder).unwrap().put_on(&mut flash, false).unwrap();
    flash
}

/// The demo's first save, found by watching the card.
struct Saving {
    /// At each frame from the last before its first write to the first after its last.
    states: Vec<Snapshot>,
    after: Flash,
    /// A frame well after the save, and the state's hash there.
    end: (u64, u64),
}

static SAVING: LazyLock<Saving> = LazyLock::new(|| {
    let program = Program::from_static(DEMO, twinstep_testroms::DEMO_DISC).unwrap();
    let mut machine = Machine::boot(&program, &twinstep_machine::Options::default()).unwrap();
    let mut card = shared_card();
    machine.insert_card(0, Some(Card::new(card.clone())));
    let mut written = Vec::new();
    let after = loop {
        machine.run();
        assert!(machine.frames() < 3000, "the demo does not save");
        if let Some(after) = machine.take_saved_card(0) {
            break after;
        }
        let now = machine.unfinished_card(0).filter(|now| *now != card);
        written.extend(now.map(|now| (card = now, machine.frames()).1));
    };
    let (first, last) = (written[0], written[written.len() - 1]);
    assert!(last - first > 3, "{written:?}");

    let rig = Rig::new();
    let mut game = rig.start();
    game.run(first - 2).unwrap();
    let mut next = |_| game.run(1).and_then(|()| game.snapshot()).unwrap();
    let states = (first - 1..=last + 1).map(&mut next).collect();
    game.run(10).unwrap();
    Saving { states, after, end: (game.frame().since_power_on, game.state_hash()) }
});

struct Rig {
    folder: tempfile::TempDir,
    card: PathBuf,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let card = folder.path().join("card.ps2");
        fs::write(&card, to_image(&shared_card(), Spare::Kept)).unwrap();
        Self { folder, card }
    }

    fn start(&self) -> Game {
        Game::start(DEMO, &Options { cards: [Some(self.card.clone()), None], ..Options::default() })
            .unwrap()
    }

    fn start_at(&self, state: &Snapshot) -> Game {
        let mut game = self.start();
        game.restore(state).unwrap();
        game
    }

    fn card(&self) -> Flash {
        assert_eq!(MemoryCard::read(&self.card).unwrap().check().unwrap(), [""; 0]);
        read_card(&self.card).unwrap()
    }
}

fn run_to_end(game: &mut Game) -> (u64, u64) {
    game.run(SAVING.end.0 - game.frame().since_power_on).unwrap();
    (SAVING.end.0, game.state_hash())
}

#[test]
fn stopping_at_any_frame_of_a_save_leaves_every_save_whole() {
    let survey = Survey::thorough(&SAVING.after).unwrap();
    let saves: Vec<_> =
        survey.saves().map(|items| survey.read(&items[1..]).unwrap().contents).collect();
    assert_eq!((saves.len(), &saves[0]), (2, &Contents::File(secret())));
    for (index, state) in SAVING.states.iter().enumerate() {
        let rig = Rig::new();
        let mut game = rig.start_at(state);
        // As in a pause, and as a killed process would leave it.
        game.idle();
        assert!([&shared_card(), &SAVING.after].contains(&&rig.card()), "frame {index}");
        game.finish().unwrap();
        assert_eq!(
            rig.card(),
            if index == 0 { shared_card() } else { SAVING.after.clone() },
            "frame {index}"
        );
    }
}

#[test]
fn a_state_from_within_a_save_goes_on_as_if_it_had_never_stopped() {
    for (index, state) in SAVING.states.iter().enumerate().rev().step_by(3) {
        let rig = Rig::new();
        let (mut game, file) = (rig.start_at(state), rig.folder.path().join("state"));
        game.save_state(&file).unwrap();
        game.finish().unwrap();
        assert!([&shared_card(), &SAVING.after].contains(&&rig.card()), "frame {index}");
        let mut game = rig.start();
        game.load_state(&file).unwrap();
        assert_eq!(run_to_end(&mut game), SAVING.end, "frame {index}");
        drop(game);
        assert_eq!(rig.card(), SAVING.after, "frame {index}");
    }
}

#[test]
fn going_back_never_loses_a_finished_save_or_keeps_half_of_one() {
    let (first, middle) = (&SAVING.states[0], &SAVING.states[SAVING.states.len() / 2]);
    let rig = Rig::new();
    let mut game = rig.start_at(middle);
    game.restore(first).unwrap();
    assert_eq!(run_to_end(&mut game), SAVING.end);
    // The save is a few frames old. The driver then wakes in the middle of it, on a changed card.
    game.restore(middle).unwrap();
    game.run(20).unwrap();
    drop(game);
    assert_eq!(rig.card(), SAVING.after);
}

#[test]
fn a_state_does_not_hold_another_program_s_save() {
    let state =
        twinstep_machine::Snapshot::from_bytes(&SAVING.states[SAVING.states.len() - 1].to_bytes());
    let section = &twinstep_machine::MACHINE;
    let plain = section.to_bytes(&state.unwrap().value(section).unwrap()).unwrap();
    let holds = |bytes: &[u8]| memchr::memmem::find(&plain, bytes).is_some();
    // The demo's driver reads the rest of the two erase blocks that it shares with that save.
    assert!(holds(b"BATWIN") && !secret()[8192..150_000].chunks_exact(512).any(holds));
}

#[hook("sceGsSyncV", mod)]
fn waits_for_the_blank(g: &mut Guest) {
    waits_for_the_blank::original(g);
}

#[test]
fn a_save_is_finished_while_a_native_twin_waits() {
    let rig = Rig::new();
    let mut game = rig.start_at(&SAVING.states[0]);
    game.hook(Pack::new("waits").hook::<waits_for_the_blank>(), Mode::Native).unwrap();
    game.run(SAVING.states.len() as u64 / 2).unwrap();
    assert!(game.hooks()[0].native > 0 && rig.card() == shared_card());
    game.finish().unwrap();
    assert_eq!(rig.card(), SAVING.after);
}
