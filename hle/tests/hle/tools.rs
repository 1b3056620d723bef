//! Calling, watching, tracing, profiling and writing views.

use proptest::prelude::*;
use serde_json::json;
use twinstep_hle::{Pack, packs};
use twinstep_machine::Options;
use twinstep_twins::{Mode, Plan, Profile, write_views};

use crate::demo::{self, SEED};

#[test]
fn a_call_reports_its_result_its_writes_and_its_cycles() {
    let mut game = demo::game(packs::dothack());
    game.with(|g| g[SEED] = 13).unwrap();
    let called = game.call("fieldrand__FUi", &["1000"]).unwrap();
    assert_eq!(called.v0, 438);
    assert!(called.cycles > 37, "a division alone takes 37 cycles");
    let mut writes: Vec<_> =
        called.writes.iter().map(|change| (&*change.place, change.old, change.new)).collect();
    writes.sort_unstable();
    assert_eq!(writes, [("randcnt", 0, 1), ("seed", 13, 2438)]);
    assert_eq!(game.with(|g| g[SEED]).unwrap(), 2438);

    let called = game.call("sceVu0ScaleVector", &["[0]", "[1.0,-2.0,0.5,0]", "4"]).unwrap();
    let written: Vec<_> =
        called.writes.iter().map(|change| (&*change.place, f32::from_bits(change.new))).collect();
    assert_eq!(written, [("argument 1[0]", 4.0), ("argument 1[1]", -8.0), ("argument 1[2]", 2.0)]);
}

#[test]
fn a_bad_call_is_an_error_and_changes_nothing() {
    let mut game = demo::game(packs::dothack());
    let mut error = |name, arguments| game.call(name, arguments).unwrap_err();
    assert_eq!(error("nothing", &[]).to_string(), "no symbol `nothing`");
    assert_eq!(
        error("fieldrand", &[]).to_string(),
        "fieldrand takes (n), and 0 arguments were given"
    );
    assert_eq!(
        error("fieldrand", &["1.5"]).to_string(),
        "fieldrand: its parameter `n` is not a float"
    );
    assert_eq!(error("fieldrand", &["x"]).to_string(), "`x` is neither a number nor a symbol");
    assert!(error("CLOUD::Move", &["0"]).is_guest_failure());

    let before = game.state_hash();
    // It draws its numbers, and then finds that the cloud has no sprite.
    assert!(
        game.call("CLOUD::SetPos", &["[0,0,1]"])
            .unwrap_err()
            .to_string()
            .contains("faults at CLOUD::SetPos+")
    );
    assert_eq!(game.state_hash(), before);
}

#[test]
fn paths_follow_the_debug_information_or_bare_offsets() {
    let session = demo::session(&packs::all(), &Options::default());
    assert_eq!(session.read("plw.player").unwrap(), json!(null), "its overlay is not in memory");

    let mut session = demo::town(packs::dothack(), Mode::Off, &Options::default());
    demo::play(&mut session, 6);
    session.write("plw.player->pos[1]", "-2.5").unwrap();
    assert_eq!(session.read("plw.player->pos").unwrap()[1], json!(-2.5));
    assert_eq!(session.read("plw+0x20->0x40:vec4").unwrap()["y"], json!(-2.5));
    let player = session.read("plw.player").unwrap();
    let by_address = format!("{}:ccPlayer.pos[1]", player.as_str().unwrap());
    assert_eq!(session.read(&by_address).unwrap(), json!(-2.5));
    session.write("camID", "-3").unwrap();
    assert_eq!(
        (session.read("camID").unwrap(), session.read("camID:u16").unwrap()),
        (json!(-3), json!(65533))
    );

    let error = |path| session.read(path).unwrap_err().to_string();
    assert_eq!(error("plw.hero"), "plw.hero: there is no field `hero`, only unused, player");
    assert_eq!(error("cameras[2]"), "cameras[2]: `2` is not an index below 2");
    proptest!(|(path in prop::collection::vec(prop::sample::select(&["plw", "seed", "cameras", "->", ".", "[", "]", "+", "-", ":", "player", "1", "0xffffffff", "ccObj", "é"][..]), 0..7))| {
        let path = path.concat();
        prop_assert!(session.read(&path).err().is_none_or(|error| error.to_string().starts_with(&path)));
    });
}

#[test]
fn a_trace_and_a_profile_name_functions_and_change_nothing() {
    let [mut plain, mut observed] =
        [(); 2].map(|()| demo::town(packs::dothack(), Mode::Off, &Options::default()));
    observed.trace("CLOUD::*").unwrap();
    observed.trace("fieldrand").unwrap();
    assert!(observed.trace("CLOUD").is_err());
    let (mut profile, start) = (Profile::start(&mut observed), observed.machine().cycles());
    for _ in 0..10 {
        demo::play(&mut plain, 1);
        demo::play(&mut observed, 1);
        profile.gather(&mut observed);
    }
    assert_eq!(demo::hashes(&mut plain), demo::hashes(&mut observed));

    let calls = observed.take_trace();
    let init = calls.iter().position(|call| call.function == "CLOUD::Init").unwrap();
    let draw = calls[init..].iter().find(|call| call.function == "fieldrand").unwrap();
    assert!(
        draw.caller.starts_with("CLOUD::SetPos+") && draw.arguments[0].starts_with("n = "),
        "{draw}"
    );

    let lines = profile.lines(&observed);
    assert!(
        lines.iter().any(|line| line.function == "waterUVModifi2" && line.hooked),
        "{lines:#?}"
    );
    let (total, elapsed) =
        (lines.iter().map(|line| line.cycles).sum::<u64>(), observed.machine().cycles() - start);
    assert!(elapsed / 1000 < total && total <= elapsed, "{total} of {elapsed}");
}

mod written {
    include!("views.txt");
}

/// The file is also compiled above, which checks the offsets and the size once more.
#[test]
fn views_are_written_from_the_debug_information() {
    let session = demo::session(&[Pack::new("none")], &Options::default());
    let info = session.image().unwrap().debug_info();
    let names = ["CLOUD", "ccEff", "ccObj", "ccLight"].map(String::from);
    assert_eq!(write_views(info, &names).unwrap(), include_str!("views.txt"));
    assert_eq!(std::mem::offset_of!(written::CcEff, pat_num), 0x30);
    assert_eq!(
        write_views(info, &["Cloud".into()]).unwrap_err().to_string(),
        "the debug information has no struct `Cloud`"
    );
}

#[test]
fn calls_that_were_captured_with_no_hook_check_one_that_is_written_later() {
    let start = || demo::town(Pack::new("none"), Mode::Verify, &Options::default());
    let (mut plain, mut session) = (start(), start());
    session.capture("CLOUD::Mov*", 20).unwrap();
    for session in [&mut plain, &mut session] {
        demo::play(session, 8);
    }
    assert_eq!(demo::hashes(&mut plain), demo::hashes(&mut session));
    assert_eq!((session.hooks(), session.mismatches().len()), (vec![], 0));
    assert_eq!(session.shortcomings(), plain.shortcomings());
    assert!(session.capture("nothing", 1).is_err());

    let recorded = session.take_captures();
    assert_eq!((recorded.len(), &*recorded[0].hook), (20, "CLOUD::Move"));
    let plan = Plan { cases: 0, recorded, ..Plan::default() };
    let mut bench = demo::game(packs::dothack()).bench().unwrap();
    let verdict = bench.run("CLOUD::Move", &plan, &mut |_| ()).unwrap();
    verdict.assert_passed();
    assert_eq!(verdict.verified, 20);
}

#[test]
fn a_function_in_assembly_has_no_prototype_and_a_twins_writes_are_logged() {
    let mut game = demo::game(Pack::new("none"));
    let called = game.call("sceVu0ScaleVector", &["[0;4]", "[1.0;4]", "2.0"]).unwrap();
    assert_eq!((called.writes.len(), called.result), (4, None));

    let mut session = demo::town(packs::dothack(), Mode::Native, &Options::default());
    session.log_writes("seed").unwrap();
    demo::play(&mut session, 6);
    let writes = session.take_writes();
    assert!(writes.iter().any(|it| it.writer.starts_with("the twin of ")), "{writes:#?}");
    assert!(writes.windows(2).all(|pair| pair[0].new == pair[1].old));
    assert_eq!(writes.last().unwrap().new, session.read("seed").unwrap());
}
