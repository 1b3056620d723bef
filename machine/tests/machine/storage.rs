//! Cards and `host:` through states, recordings and the ways in which a guest ends.

use std::fs;

use twinstep_bios::host::Layer;
use twinstep_cards::layout::Entry;
use twinstep_cards::volume::{Place, Volume};
use twinstep_cards::{Flash, Pages, Stamp};
use twinstep_machine::{Card, Event, Machine, Options, Snapshot};

use crate::asm::Asm;

fn exiting() -> Machine {
    Asm::default().exit().boot(&Options::default())
}

fn card(machine: &mut Machine) -> &mut Card {
    machine.iop_mut().card_mut(0).unwrap()
}

/// Returns the card with the new folder on it.
fn make_folder(machine: &mut Machine) -> Flash {
    let mut volume = Volume::mount(card(machine)).unwrap();
    volume.create(Place::default(), b"GAME", Entry::NEW_DIRECTORY, Stamp::default()).unwrap();
    card(machine).flash().clone()
}

#[test]
fn a_guest_that_saves_and_exits_at_once_keeps_its_save() {
    let mut machine = exiting();
    machine.insert_card(0, Some(Card::formatted()));
    let saved = make_folder(&mut machine);
    while machine.run() == Event::Frame {}
    assert_eq!((machine.finish_saves(), machine.take_saved_card(0)), ([None, None], Some(saved)));
}

#[test]
fn a_guest_that_exits_inside_an_erase_block_leaves_the_card_as_it_was() {
    let mut machine = exiting();
    machine.insert_card(0, Some(Card::formatted()));
    make_folder(&mut machine);
    card(&mut machine).erase_block(5);
    while machine.run() == Event::Frame {}
    assert_eq!((machine.finish_saves(), machine.take_saved_card(0)), ([None, None], None));
    assert!(machine.unfinished_card(0).is_some());
}

#[test]
fn a_guest_that_crashes_between_the_steps_of_a_save_leaves_the_card_as_it_was() {
    let mut machine = exiting();
    machine.insert_card(0, Some(Card::formatted()));
    let begun = make_folder(&mut machine);
    machine.halt("a bad address".into());
    assert_eq!((machine.finish_saves(), machine.take_saved_card(0)), ([None, None], None));
    assert_eq!(machine.unfinished_card(0), Some(begun));
}

#[test]
fn going_back_in_time_keeps_the_users_card() {
    let mut machine = exiting();
    machine.insert_card(0, Some(Card::formatted()));
    let before = machine.snapshot();
    let saved = make_folder(&mut machine);
    machine.restore(&before).unwrap();
    assert_eq!(*card(&mut machine).flash(), saved);
    assert_eq!(machine.take_saved_card(0), Some(saved));
}

#[test]
fn a_recording_s_files_hold_what_was_read_later_as_it_was_at_the_start() {
    let mut flash = Flash::formatted(8);
    (1..=3).for_each(|page| flash.write_page(1000 * page, &[page as u8; 512]));
    let mut machine = exiting();
    machine.note_starting_files();
    assert_eq!(machine.starting_files(), None);
    machine.insert_card(0, Some(Card::new(flash)));
    machine.note_starting_files();
    card(&mut machine).page(1000);
    card(&mut machine).write_page(2000, &[9; 512]);
    let mut replay = exiting();
    replay.replay_files(&machine.starting_files().unwrap()).unwrap();
    assert_eq!([1000, 2000, 3000].map(|page| card(&mut replay).page(page)[0]), [1, 2, 0xff]);
}

/// An IOP module is not needed to change `host:`: the layer is taken from a kept one.
fn layer_with(name: &str) -> Layer {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("files")).unwrap();
    fs::write(folder.path().join("files").join(name), name).unwrap();
    twinstep_bios::host::KeptLayer::open(folder.path()).unwrap().layer().clone()
}

#[test]
fn a_state_brings_its_layer_unless_the_user_s_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { host: Some(folder.path().into()), ..Options::default() };
    let boot = || Asm::default().exit().boot(&options);
    let has = |machine: &Machine| {
        ["a", "b"].map(|name| machine.host_files().read_whole(name, 9).is_some())
    };
    let (mut first, mut second, mut third) = (boot(), boot(), boot());
    first.insert_host_layer(layer_with("a"));
    second.insert_host_layer(layer_with("b"));
    third.replay_files(&[]).unwrap();
    let state = Snapshot::from_bytes(&first.snapshot().to_bytes()).unwrap();
    second.restore(&state).unwrap();
    third.restore(&state).unwrap();
    assert_eq!([has(&second), has(&third)], [[false, true], [true, false]]);
}

#[test]
fn only_a_folder_that_the_user_names_is_written_to() {
    use twinstep_bios::host::Writes::{ToFolder, ToLayer};
    let folder = tempfile::tempdir().unwrap();
    let program = twinstep_machine::Program {
        folder: Some(folder.path().into()),
        ..exiting().program().clone()
    };
    for (host, writes) in [(None, ToLayer), (program.folder.clone(), ToFolder)] {
        let machine = Machine::boot(&program, &Options { host, ..Options::default() }).unwrap();
        assert!(
            machine.host_files().resolve("").is_some() && machine.host_files().writes() == writes
        );
    }
}
