//! Captures, mutations, sequences, stubs and shrinking.

use proptest::prelude::*;
use twinstep_hle::{Case, F32, Guest, Pack, Verdict, guest_fn, hook, packs};
use twinstep_machine::Options;
use twinstep_twins::{CaseFile, Mode, Plan, Recording};

use crate::demo::{self, Cloud, DRAWS, SEED};

fn diff(pack: Pack, name: &str, plan: &Plan) -> Verdict {
    demo::game(pack).bench().unwrap().run(name, plan, &mut |_| ()).unwrap()
}

fn capture(name: &str, calls: usize) -> Vec<Recording> {
    let mut session = demo::town(packs::dothack(), Mode::Off, &Options::default());
    session.capture(name, calls).unwrap();
    demo::play(&mut session, 12);
    let text = CaseFile { cases: session.take_captures() }.to_json();
    CaseFile::parse("captures", text.as_bytes()).unwrap().cases
}

/// No stub stands in here: the callees run, on memory and VU0 state that the case brings.
#[test]
fn captured_calls_of_every_hook_run_alone() {
    let recorded = capture("all", 3);
    let mut bench = demo::game(packs::dothack()).bench().unwrap();
    for name in ["waterUVModifi2", "CLOUD::Init", "CLOUD::Draw", "LENSFLARE::Draw"] {
        assert!(recorded.iter().any(|case| case.hook == name), "{name}");
    }
    for name in bench.hook_names() {
        let count = recorded.iter().filter(|case| case.hook == name).count() as u64;
        let plan = Plan {
            cases: if count > 0 { 100 } else { 0 },
            recorded: recorded.clone(),
            ..Plan::default()
        };
        let replayed = bench.run(&name, &Plan { cases: 0, ..plan.clone() }, &mut |_| ()).unwrap();
        assert_eq!((replayed.verified, replayed.not_comparable), (count, 0), "{replayed}");
        let mutated = bench.run(&name, &plan, &mut |_| ()).unwrap();
        assert!(mutated.mismatch.is_none(), "{mutated}");
    }
}

/// Wrong for a cloud that is blown backwards, which neither the game nor its own cases make.
#[hook("CLOUD::Move", cases = resting)]
fn wrong_in_a_headwind(g: &mut Guest, cloud: &mut Cloud) {
    let step = cloud.step;
    cloud.step = step.abs();
    wrong_in_a_headwind::original(g, cloud);
    cloud.step = step;
}

fn resting(_: &mut Case, cloud: &mut Cloud) {
    (cloud.kind, cloud.step) = (9, F32::ZERO);
}

#[test]
fn a_mutated_capture_finds_what_the_capture_does_not() {
    let pack = || Pack::new("wind").hook::<wrong_in_a_headwind>();
    let recorded = capture("CLOUD::Move", 20);
    diff(pack(), "CLOUD::Move", &Plan::default()).assert_passed();
    diff(pack(), "CLOUD::Move", &Plan { cases: 0, recorded: recorded.clone(), ..Plan::default() })
        .assert_passed();
    let verdict = diff(pack(), "CLOUD::Move", &Plan { recorded, ..Plan::default() });
    assert_eq!(verdict.mismatch.unwrap().differences[0].place, "CLOUD.angle");
}

/// Forgets that a full turn is no turn.
#[hook("CLOUD::Move", cases = near_a_full_turn)]
fn never_wraps(g: &mut Guest, cloud: &mut Cloud) {
    let angle = cloud.angle + cloud.step;
    never_wraps::original(g, cloud);
    cloud.angle = angle;
}

fn near_a_full_turn(_: &mut Case, cloud: &mut Cloud) {
    (cloud.kind, cloud.angle, cloud.step) = (9, F32::from_f32(325.0), F32::from_f32(5.0));
}

#[test]
fn a_sequence_names_the_step_and_the_field() {
    let run = |steps| {
        diff(
            Pack::new("turn").hook::<never_wraps>(),
            "CLOUD::Move",
            &Plan { cases: 10, steps, ..Plan::default() },
        )
    };
    run(6).assert_passed();
    let mismatch = run(30).mismatch.unwrap();
    assert_eq!((mismatch.step, &*mismatch.differences[0].place), (Some(7), "CLOUD.angle"));
}

#[guest_fn("fieldrand")]
fn fieldrand(g: &mut Guest, n: u32) -> u32;

/// Right in effect, but it draws a number and puts it back.
#[hook("CLOUD::SetPos", uses(SEED, DRAWS, fieldrand), cases = far_below)]
fn peeks(g: &mut Guest, cloud: &mut Cloud) {
    let state = (g[SEED], g[DRAWS]);
    fieldrand(g, 6);
    (g[SEED], g[DRAWS]) = state;
    peeks::original(g, cloud);
}

fn far_below(_: &mut Case, cloud: &mut Cloud) {
    cloud.kind = 1;
}

#[test]
fn callees_can_be_scripted_or_compared_in_order() {
    let run = |plan: Plan| {
        diff(Pack::new("peek").hook::<peeks>(), "CLOUD::SetPos", &Plan { cases: 50, ..plan })
    };
    let script = |values: &[&str]| {
        vec![("fieldrand".into(), values.iter().map(ToString::to_string).collect())]
    };
    run(Plan::default()).assert_passed();
    run(Plan { stubs: script(&["3"]), ..Plan::default() }).assert_passed();

    let first = run(Plan { stubs: script(&["12501", "12502"]), ..Plan::default() })
        .mismatch
        .unwrap()
        .differences
        .remove(0);
    assert_eq!(
        first.to_string().split_once(": ").unwrap().1,
        "original 1 (3f800000), twin 2 (40000000), 8388608 ulps apart"
    );

    let first = run(Plan { compared_calls: vec!["fieldrand".into()], ..Plan::default() })
        .mismatch
        .unwrap()
        .differences
        .remove(0);
    assert_eq!(first.to_string(), "call 1 (fieldrand): n: original 25000, twin 6");
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn wrong_from_a_thousand(g: &mut Guest, n: u32) -> u32 {
    wrong_from_a_thousand::original(g, n) ^ u32::from(n >= 1000)
}

#[test]
fn a_failing_case_shrinks_to_the_edge_and_a_seed_repeats_it() {
    let run = |seed, shrink| {
        let pack = Pack::new("edge").hook::<wrong_from_a_thousand>();
        diff(pack, "fieldrand", &Plan { seed, shrink, ..Plan::default() }).mismatch.unwrap()
    };
    assert_eq!(run(1, true).arguments, ["n = 1000"]);
    assert_eq!(run(1, false).case_file(), run(1, false).case_file());
    assert_ne!(run(1, false).case_file(), run(2, false).case_file());
    assert!(run(1, true).case_file().len() < 2000);
}

#[test]
fn a_bad_case_file_gets_a_clear_error() {
    let error = |text: &str| CaseFile::parse("x.json", text.as_bytes()).unwrap_err().to_string();
    assert_eq!(error(""), "x.json: not a Twinstep case file");
    assert_eq!(
        error(r#"{"format":"twinstep-signatures","version":1}"#),
        "x.json: not a Twinstep case file"
    );
    assert!(
        error(r#"{"format":"twinstep-cases","version":1,"cas"#)
            .starts_with("x.json: the case file is damaged")
    );
    assert!(error(r#"{"format":"twinstep-cases","version":3}"#).ends_with("from a newer Twinstep"));

    let mut recorded = capture("fieldrand", 1);
    recorded[0].crc = "12345678".into();
    let mut bench = demo::game(packs::dothack()).bench().unwrap();
    let error =
        bench.run("fieldrand", &Plan { recorded, ..Plan::default() }, &mut |_| ()).unwrap_err();
    assert!(error.to_string().contains("CRC 12345678"), "{error}");
}

#[test]
fn no_damage_to_a_case_file_panics() {
    let text = CaseFile { cases: capture("CLOUD::Move", 1) }.to_json().into_bytes();
    let bench = std::cell::RefCell::new(demo::game(packs::dothack()).bench().unwrap());
    let ran = std::cell::Cell::new(0);
    proptest!(|(changes in prop::collection::vec((0..text.len(), prop::sample::select(&b"0123456789f"[..])), 1..4))| {
        let mut text = text.clone();
        for (at, digit) in changes {
            text[at] = if text[at].is_ascii_hexdigit() { digit } else { text[at] };
        }
        if let Ok(file) = CaseFile::parse("x.json", &text) {
            let plan = Plan { cases: 0, recorded: file.cases, shrink: false, ..Plan::default() };
            ran.set(ran.get() + u32::from(bench.borrow_mut().run("CLOUD::Move", &plan, &mut |_| ()).is_ok()));
        }
    });
    assert!(ran.get() > 50);
    // Nothing of those cases is left behind.
    bench
        .borrow_mut()
        .run("CLOUD::Move", &Plan { cases: 100, ..Plan::default() }, &mut |_| ())
        .unwrap()
        .assert_passed();
}

#[test]
fn case_files_of_format_1_still_replay() {
    let disc = concat!(env!("CARGO_MANIFEST_DIR"), "/../machine/tests/released/0.1.0/demo.cso");
    let mut bench = twinstep_hle::Game::open(disc, packs::dothack()).unwrap().bench().unwrap();
    for text in [
        include_str!("released/fieldrand-calls-1.json"),
        include_str!("released/sceVu0Normalize-calls-1.json"),
    ] {
        let recorded = CaseFile::parse("released", text.as_bytes()).unwrap().cases;
        let name = recorded[0].hook.clone();
        let verdict =
            bench.run(&name, &Plan { cases: 0, recorded, ..Plan::default() }, &mut |_| ()).unwrap();
        assert!(verdict.passed() && verdict.verified == 2, "{verdict}");
    }
}
