//! The .hack pack against the demo's originals, and the originals against published values.

use twinstep_hle::{F32, Global, Guest, Ptr, Vec4, guest_fn, packs};
use twinstep_twins::Plan;

use crate::demo::{self, Cloud, SEED};

#[test]
fn every_hook_binds_passes_and_takes_every_branch() {
    let game = demo::game(packs::dothack());
    let unbound: Vec<_> = game.bindings().iter().filter(|hook| !hook.bound).collect();
    assert!(unbound.is_empty(), "{unbound:#?}");
    let mut bench = game.bench().unwrap();
    assert!(bench.hook_names().len() >= 60);
    let plan = Plan { cases: demo::count("TWINSTEP_CASES", 2000), ..Plan::default() };
    for name in bench.hook_names() {
        let verdict = bench.run(&name, &plan, &mut |_| ()).unwrap();
        verdict.assert_passed();
        assert!(verdict.verified == plan.cases && !verdict.needs_originals, "{verdict}");
        // The original traps on a rate of 0.
        assert_eq!(verdict.not_comparable > 0, name == "ccGetDircChg", "{verdict}");
        // No input takes pi/2 + atan2 below -pi, and the other repeats a test that has just failed.
        let unreachable = usize::from(name == "ccGetDirc" || name == "ccTransPosP2W");
        assert!(verdict.missed_ways.len() <= unreachable, "{verdict}");
    }
}

#[test]
fn every_hook_says_what_in_it_is_inferred() {
    for hook in demo::game(packs::dothack()).bindings() {
        assert!(hook.notes.contains("Inferred"), "{}", hook.name);
    }
}

/// The twins equal these originals, so this ties both to what the game's own code gave.
#[test]
fn the_generators_give_the_games_published_values() {
    let mut game = demo::game(packs::dothack());
    game.with(|g| g[SEED] = 13026).unwrap();
    assert_eq!(game.call("fieldrand", &["0"]).unwrap().v0, 1_420_855);

    let draws: Vec<_> = (0..1003).map(|_| game.call("ccRand", &[]).unwrap().v0 as u32).collect();
    assert_eq!(draws[..3], [2_291_955_689, 3_368_091_737, 1_325_483_369]);
    assert_eq!(draws[1000..], [0x3bc0_7e1f, 0xa399_9e24, 0x2620_455c]);

    game.call("srand", &["1"]).unwrap();
    let draws = [(); 3].map(|()| game.call("rand", &[]).unwrap().v0);
    assert_eq!(draws, [1_481_765_933, 1_085_377_743, 1_270_216_262]);

    assert_eq!(game.call("RAD2DEG", &["1.5707964"]).unwrap().v0, 16383);
}

#[guest_fn("CLOUD::SetPos")]
fn set_pos(g: &mut Guest, cloud: &mut Cloud);

#[test]
fn a_cloud_lands_where_the_formulas_put_it() {
    const PLAYER_WORK: Global<[Ptr<[Vec4; 5]>; 9]> = Global::new("plw");
    let (player, eff) = (Ptr::new(0x100_0000), Ptr::new(0x100_1000));
    let mut game = demo::game(packs::dothack());
    let cloud = game.with(|g| {
        g[SEED] = 13;
        g[PLAYER_WORK][8] = player;
        g[player][4] = Vec4::from_f32(0.0, 3500.0, 0.0, 1.0);
        g[eff] = [0; 0x70];
        g[eff][0x30] = 101;
        let mut cloud = Cloud { eff, ..Cloud::default() };
        set_pos(g, &mut cloud);
        cloud
    });
    let cloud = cloud.unwrap();
    assert_eq!(cloud.pos, Vec4::from_f32(-62.0, 2763.0, -12.0, 0.0));
    assert_eq!((cloud.speed, cloud.angle, cloud.pattern), (13, F32::from_f32(298.0), 38));
}
