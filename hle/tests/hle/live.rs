//! The modes, on the running demo.

use twinstep_hle::{F32, Guest, Pack, hook, packs};
use twinstep_machine::{Backend, Options};
use twinstep_twins::{CALLS_TO_TRUST, HookReport, Mode, Session};

use crate::demo::{self, DRAWS, SEED};

fn report(session: &Session, name: &str) -> HookReport {
    session.hooks().into_iter().find(|hook| hook.name == name).unwrap()
}

/// From power-on, so that the title's overlay comes and goes at the hooks' addresses.
#[test]
fn verifying_changes_nothing_and_finds_nothing() {
    let frames = demo::count("TWINSTEP_FRAMES", 240);
    let [mut off, mut verified] = [Mode::Off, Mode::Verify].map(|mode| {
        let mut session = demo::session(&packs::all(), &Options::default());
        session.set_mode("all", mode).unwrap();
        demo::play(&mut session, frames);
        session
    });
    assert_eq!(demo::hashes(&mut off), demo::hashes(&mut verified));
    assert!(verified.mismatches().is_empty(), "{}", verified.mismatches()[0]);
    for hook in verified.hooks() {
        assert!(hook.verified * 100 >= hook.calls * 99, "{hook:?}");
    }
    for name in ["fieldrand", "CLOUD::Move", "waterUVModifi2"] {
        assert!(report(&verified, name).verified > 0, "{name}");
    }
}

#[test]
fn both_back_ends_agree_in_every_mode() {
    for mode in [Mode::Native, Mode::Verify, Mode::Auto] {
        let [a, b] = [Backend::Recompiler, Backend::Interpreter].map(|backend| {
            let mut session =
                demo::town(packs::dothack(), mode, &Options { backend, ..Options::default() });
            demo::play(&mut session, 6);
            assert!(report(&session, "CLOUD::Move").calls > 0);
            (demo::hashes(&mut session), session.hooks())
        });
        assert_eq!(a, b, "{mode}");
    }
}

#[test]
fn native_hooks_play_the_same_game_and_can_be_switched_at_any_frame() {
    let mut sides = [Mode::Off, Mode::Native]
        .map(|mode| demo::town(packs::dothack(), mode, &Options::default()));
    for round in 0..5 {
        let [off, switched] = sides.each_mut().map(|session| {
            demo::play(session, 6);
            (
                session.read("seed").unwrap(),
                session.read("randcnt").unwrap(),
                session.machine_mut().frame_hash(),
            )
        });
        assert_eq!(off, switched);
        sides[1].set_mode("CLOUD::Move", Mode::ALL[round % 4]).unwrap();
    }
    let moves = report(&sides[1], "CLOUD::Move");
    assert!(moves.native > 0 && moves.verified > 0 && moves.mismatches == 0, "{moves:?}");
    assert_eq!(report(&sides[0], "CLOUD::Move").calls, 0);
}

#[test]
fn auto_earns_trust_keeps_checking_and_a_snapshot_keeps_that() {
    let mut session = demo::town(packs::dothack(), Mode::Auto, &Options::default());
    while session.hooks().iter().all(|hook| hook.native < 100) {
        assert!(session.machine().frames() < 400);
        demo::play(&mut session, 4);
    }
    let name = &session.hooks().into_iter().max_by_key(|hook| hook.native).unwrap().name;
    let (trusted, snapshot) = (report(&session, name), session.snapshot().unwrap());
    assert!(trusted.verified >= CALLS_TO_TRUST);
    demo::play(&mut session, 12);
    let later = report(&session, name);
    assert!(later.native > trusted.native && later.verified > trusted.verified, "{later:?}");

    let mut restored = demo::session(&packs::all(), &Options::default());
    restored.set_mode("all", Mode::Auto).unwrap();
    restored.restore(&snapshot).unwrap();
    demo::play(&mut restored, 12);
    assert_eq!(demo::hashes(&mut restored), demo::hashes(&mut session));
    assert_eq!(report(&restored, name), later);
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn always_zero(_: &mut Guest, _n: u32) -> u32 {
    0
}

#[hook("RAD2DEG")]
fn wrong_helper(_: &mut Guest, _radians: F32) -> i16 {
    7
}

#[hook("ccSetDirc", uses(wrong_helper))]
fn right_caller(g: &mut Guest, heading: &mut F32, to: F32, rate: i32) {
    let is_sane = wrong_helper(g, F32::ZERO) == 0;
    right_caller::original(g, heading, if is_sane { to } else { to + F32::ONE }, rate);
}

#[test]
fn a_wrong_helper_is_not_blamed_on_its_caller() {
    let pack = Pack::new("two").hook::<wrong_helper>().hook::<right_caller>();
    let verdict = demo::game(pack.clone()).diff("ccSetDirc", 200).unwrap();
    assert!(verdict.passed() && verdict.needs_originals, "{verdict}");

    let mut session = demo::town(pack, Mode::Auto, &Options::default());
    demo::play(&mut session, 12);
    let (helper, caller) = (report(&session, "RAD2DEG"), report(&session, "ccSetDirc"));
    assert_eq!((helper.mismatches, caller.mismatches), (1, 0));
    assert!(caller.verified > 0);
}

#[test]
fn a_later_pack_takes_a_function_over() {
    let packs = [packs::dothack(), Pack::new("mine").hook::<always_zero>()];
    let session = demo::session(&packs, &Options::default());
    let both: Vec<_> = session.list().iter().filter(|hook| hook.name == "fieldrand").collect();
    assert_eq!(
        both.iter().map(|hook| (hook.pack, hook.bound)).collect::<Vec<_>>(),
        [("dothack", false), ("mine", true)]
    );
}
