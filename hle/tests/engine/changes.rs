//! Resets, and changes of patches, cards and recordings in mid-run; GS dumps across them.

use tempfile::TempDir;
use twinstep_hle::cards::MemoryCard;
use twinstep_hle::files::Output;
use twinstep_hle::{DEMO, Game, Options, Replay, Script, StateFile};

use crate::town;

/// RAM that the demo leaves alone.
const SPARE: u32 = 0x1e0_0000;

fn spare_word(game: &Game) -> u32 {
    let mut bytes = [0; 4];
    game.read_memory(SPARE, &mut bytes).unwrap();
    u32::from_le_bytes(bytes)
}

#[test]
fn a_reset_is_a_power_on_with_the_patches_that_were_chosen_meanwhile() {
    let (folder, mut game) = (TempDir::new().unwrap(), town(Options::default()));
    let files = [folder.path().join("a.pnach")];
    let text = "[Always]\npatch=1,EE,01e00000,word,1\n[Start]\npatch=0,EE,01e00000,word,2\n";
    std::fs::write(&files[0], text).unwrap();
    game.set_patches(&files, &["Always".into()]).unwrap();
    game.run(1).unwrap();
    assert_eq!(spare_word(&game), 1);
    assert!(game.set_patches(&files, &["Never".into()]).is_err());

    game.set_patches(&files, &["Start".into()]).unwrap();
    assert!(game.take_notices()[0].to_string().contains("after a reset"));
    game.reset().unwrap();
    assert_eq!((spare_word(&game), game.frame().since_power_on), (2, 0));
    game.set_patches(&[], &[]).unwrap();
    game.reset().unwrap();
    assert_eq!(spare_word(&game), 0);

    let mut fresh = Game::start(DEMO, &Options::default()).unwrap();
    let [after_reset, after_start] = [&mut game, &mut fresh].map(|game| {
        game.run(40).unwrap();
        (game.frame_hash(), game.cycles())
    });
    assert_eq!(after_reset, after_start);
}

#[test]
fn a_recording_that_begins_in_mid_run_replays_and_bars_other_changes() {
    let (folder, mut game) = (TempDir::new().unwrap(), town(Options::default()));
    let path = folder.path().join("rec.txt");
    game.hold("UP").unwrap();
    game.run(3).unwrap();
    game.start_recording(&Output::new(&path)).unwrap();
    game.run(3).unwrap();
    game.hold("R1").unwrap();
    for refused in [game.reset(), game.set_patches(&[], &[]), game.set_card(0, None)] {
        assert!(refused.unwrap_err().to_string().contains("while input is being recorded"));
    }
    game.run(4).unwrap();
    game.finish_recording().unwrap();
    assert!(!game.is_recording());

    let options = Options { script: Some(Script::open(&path).unwrap()), ..Options::default() };
    let mut replay = Game::start(DEMO, &options).unwrap();
    replay.run(7).unwrap();
    assert_eq!((replay.replay(), replay.state_hash()), (Some(Replay::Matched), game.state_hash()));
}

#[test]
fn a_card_is_swapped_only_between_saves_and_keeps_what_was_saved() {
    let folder = TempDir::new().unwrap();
    let [first, second, psu] = ["1.ps2", "2.ps2", "a.psu"].map(|name| folder.path().join(name));
    let save = folder.path().join("save.txt");
    std::fs::write(&save, "0 call ccCardSave\n").unwrap();
    let (cards, script) = ([Some(first.clone()), None], Some(Script::open(&save).unwrap()));
    let mut game = town(Options { cards, script, ..Options::default() });
    let (mut console, mut refusals) = (Vec::new(), 0);
    while !String::from_utf8_lossy(&console).contains("card: save: VISITS") {
        assert!(game.frames_run() < 600);
        game.run(1).unwrap();
        console.extend(game.take_console());
        if refusals == 0 {
            let refusal = game.set_card(1, None).err();
            refusals += refusal.iter().filter(|it| it.to_string().contains("is saving")).count();
        }
    }
    assert_eq!(refusals, 1);
    assert!(game.set_card(0, Some(&save)).is_err());
    assert_eq!(game.card(0), Some(&*first));
    game.set_card(0, Some(&second)).unwrap();

    let card = MemoryCard::read(&first).unwrap();
    let names = [card.list().unwrap().saves[0].name.clone()];
    let format = twinstep_hle::cards::SaveFormat::Psu;
    std::fs::write(&psu, &card.export(&names, format).unwrap()[0]).unwrap();
    assert_eq!(game.import_saves(0, &[psu], false).unwrap(), names);
    assert_eq!(game.card(0), Some(&*second));
    game.finish().unwrap();
    assert_eq!(MemoryCard::read(&second).unwrap().list().unwrap().saves.len(), 1);
}

#[test]
fn a_state_has_its_picture_and_names_its_program() {
    let (folder, mut game) = (TempDir::new().unwrap(), town(Options::default()));
    let path = folder.path().join("a.state");
    game.save_state(&path).unwrap();
    let state = StateFile::read(&path).unwrap();
    assert_eq!(state.program().unwrap().0, game.program().fingerprint());
    let (small, large) = (state.picture().unwrap(), game.screenshot());
    assert_eq!((small.width, small.height), (160, 120));
    let mean = |rgb: &[u8]| rgb.iter().map(|&byte| usize::from(byte)).sum::<usize>() / rgb.len();
    assert!(mean(&small.rgb).abs_diff(mean(&large.rgb)) <= 2 && mean(&large.rgb) > 30);
}

#[test]
fn a_gs_dump_follows_a_restore_and_its_draws_can_be_stepped_through_meanwhile() {
    let (folder, mut game) = (TempDir::new().unwrap(), town(Options::default()));
    let (path, start) = (folder.path().join("a.gs"), game.snapshot().unwrap());
    game.start_gs_dump(&Output::new(&path)).unwrap();
    let mut hashes = Vec::new();
    for frame in 0..6 {
        match frame {
            3 => game.restore(&start).unwrap(),
            4 => game.watch_draws().unwrap(),
            _ => {}
        }
        game.run(1).unwrap();
        hashes.push(game.frame_hash());
    }
    let mut draws = game.take_draws().unwrap();
    game.finish_gs_dump().unwrap();

    let mut replay = Game::start(&path, &Options::default()).unwrap();
    assert_eq!(replay.gs_dump_frames(), Some(6));
    for hash in hashes {
        replay.run(1).unwrap();
        assert_eq!(replay.frame_hash(), hash);
    }
    let textured = draws.summaries().iter().position(|draw| draw.texture.is_some()).unwrap();
    assert!(!draws.view(textured).unwrap().texture.is_empty());
}
