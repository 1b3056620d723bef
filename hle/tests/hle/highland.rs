//! The twins of the systems that the demo shows on its highland, and those of the later volumes.

use twinstep_formats::Elf;
use twinstep_hle::{Game, Mode, Options, Program, packs};
use twinstep_testroms::LATER_ELF;

use crate::demo;

const HOOKS: [&str; 19] = [
    "ROOTTOWN02::Draw",
    "ROOTTOWN02::DrawBG",
    "ROOTTOWN02::DrawObj",
    "ROOTTOWN02::DrawObj2",
    "ROOTTOWN02::DrawFloor",
    "ccDog::move",
    "dogAction",
    "ccSetChibiGuso",
    "ccPGuso::move",
    "ccPGuso::paramCalc",
    "ccPGuso::moveCam",
    "dogAction2",
    "ccDrawEnv::SetLightMatrix",
    "sceVu0NormalLightMatrix",
    "ccSetColor",
    "ccSaveData::AddLvErosion",
    "ccChar::LevelDown",
    "ccBoss05Brother::OnThinkNeutral",
    "ccBoss05Brother::OnThinkEpitaph",
];

fn start(mode: Mode) -> Game {
    let modes = [("all", Mode::Off)].into_iter().chain(HOOKS.map(|hook| (hook, mode)));
    let modes = modes.map(|(hook, mode)| (hook.into(), mode)).collect();
    let options = Options { packs: packs::all(), modes, ..Options::default() };
    Game::from_program(&demo::PROGRAM, &options).unwrap()
}

#[test]
fn the_unattended_tour_verifies_every_call_of_each_within_1800_frames() {
    let mut game = start(Mode::Verify);
    game.run(1800).unwrap();
    assert!(game.mismatches().is_empty(), "{}", game.mismatches()[0]);
    let reports = game.hooks();
    for name in HOOKS {
        let hook = reports.iter().find(|hook| hook.name == name).unwrap();
        assert!(hook.calls > 0 && hook.verified == hook.calls, "{hook:?}");
    }
    let console = String::from_utf8(game.take_console()).unwrap();
    assert!(console.ends_with("scene: highland\nscene: title\n"), "{console}");
    assert_eq!(game.unimplemented(), []);
}

#[test]
fn the_twins_alone_play_the_same_highland() {
    let [mut off, mut native] = [Mode::Off, Mode::Native].map(start);
    for game in [&mut off, &mut native] {
        game.write("ccSys->nextScene", "3").unwrap();
    }
    for _ in 0..29 {
        for game in [&mut off, &mut native] {
            game.run(20).unwrap();
        }
        assert_eq!(off.frame_hash(), native.frame_hash(), "{:?}", off.frame());
    }
    for (path, value) in [("saveData->growth[1].level", 4), ("saveData->erosion", 100)] {
        assert_eq!(native.read(path).unwrap(), value, "{path}");
    }
    assert_eq!(native.shortcomings(), [""; 0]);
    for hook in native.hooks().iter().filter(|hook| hook.calls > 0) {
        assert_eq!(hook.native, hook.calls, "{hook:?}");
    }
}

/// Only the boot file's name tells the pack which volume it is in.
#[test]
fn the_later_volumes_get_twins_of_their_own() {
    for (boot_file, is_later) in
        [("SLUS_205.63", true), ("SLUS_205.64", true), ("SLUS_205.62", false)]
    {
        let program = Program::from_elf(Elf::parse(boot_file, LATER_ELF.to_vec()).unwrap());
        let options = Options { packs: packs::all(), ..Options::default() };
        let mut game = Game::at_main(&program, &options).unwrap();
        for hook in ["waterUVModifi2", "CLOUD::Move", "ccDrawEnv::SetLightMatrix"] {
            let verdict = game.diff(hook, demo::count("TWINSTEP_CASES", 2000)).unwrap();
            let outcome = (verdict.passed(), verdict.mismatch.is_some());
            assert_eq!(outcome, (is_later, !is_later), "{boot_file}: {verdict}");
        }
        game.diff("CLOUD::Draw", 2000).unwrap().assert_passed();
    }
}
