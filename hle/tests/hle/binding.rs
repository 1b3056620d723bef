//! Finding functions: by symbol, symbol file, address and signature; and refusing wrong views.

use std::fmt::Write;

use twinstep_hle::{F32, Game, Global, Guest, Pack, Ptr, guest_struct, hook, packs};
use twinstep_machine::{Machine, Options, Program};
use twinstep_testroms::RELINKED_DISC;
use twinstep_twins::{Binding, Mode, Names, Session, Signatures, Source};

use crate::demo;
use crate::tiny::{self, A0, NOP, RETURN, V0, addiu, j, jal, piece};

fn relinked() -> Program {
    Program::from_static("relinked", RELINKED_DISC).unwrap()
}

fn signatures_of(session: &Session) -> Names {
    let text = Signatures::of(session.image().unwrap(), |_| true).to_json();
    Names {
        signatures: vec![Signatures::parse("x.json", text.as_bytes()).unwrap()],
        ..Names::default()
    }
}

fn list(program: &Program, pack: Pack, names: Names) -> Vec<Binding> {
    Session::with_names(Machine::boot(program, &Options::default()).unwrap(), &[pack], names)
        .list()
        .to_vec()
}

#[test]
fn the_pack_binds_by_signature_on_a_stripped_and_relinked_build() {
    assert!(list(&relinked(), packs::dothack(), Names::default()).iter().all(|hook| !hook.bound));

    let original = demo::session(&packs::all(), &Options::default());
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Signatures::of(original.image().unwrap(), |_| true).to_json()).unwrap();
    let signatures = vec![file.path().into()];
    let options = twinstep_hle::Options { packs: packs::all(), signatures, ..Default::default() };
    let mut game = Game::at_main(&relinked(), &options).unwrap();
    for (carried, first) in game.bindings().to_vec().iter().zip(original.list()) {
        assert_eq!(carried.by, Some(Source::Signature), "{carried:?}");
        assert_ne!(carried.address, first.address);
        assert_eq!(carried.overlay, first.overlay);
        // Only debug information tells where the lights' links are.
        if ["ccLightGrp::AddGrp", "ccDrawEnv::SetLightMatrix"].contains(&carried.name.as_str()) {
            assert!(carried.reason.as_ref().unwrap().ends_with("and the program has none"));
        } else {
            game.diff(&carried.name, 100).unwrap().assert_passed();
        }
    }
    assert!(game.play(240).unwrap().is_empty());
    assert!(game.hooks().iter().any(|hook| hook.name == "CLOUD::Move" && hook.verified > 0));
}

#[hook("twice")]
fn twice(_: &mut Guest, n: i32) -> i32 {
    n
}

#[test]
fn look_alikes_are_refused_unless_a_caller_tells_them_apart() {
    const NAMES: &[(&str, u32)] = &[("caller", piece(1)), ("twice", piece(2))];
    let body = [addiu(V0, A0, 1), addiu(V0, V0, 2), addiu(V0, V0, 3), RETURN, NOP];
    let caller = |to| [addiu(A0, A0, 7), addiu(A0, A0, 8), jal(piece(to)), NOP, RETURN, NOP];
    let start = [j(piece(0)), NOP];
    let named = tiny::program(&[&start, &caller(2), &body]);
    let names =
        signatures_of(&tiny::session(&named, Pack::new("none"), NAMES, &Options::default()));
    let address = |pieces: &[&[u32]]| {
        list(&tiny::program(pieces), Pack::new("one").hook::<twice>(), names.clone())[0].address
    };

    assert_eq!(address(&[&start, &[], &[], &body]), Some(piece(3)));
    assert_eq!(address(&[&start, &[], &[], &body, &body]), None);
    assert_eq!(address(&[&start, &[], &caller(4), &body, &body]), Some(piece(4)));
}

#[test]
fn a_symbol_file_names_a_stripped_program() {
    let carried = signatures_of(&demo::session(&[], &Options::default()));
    let session =
        Session::with_names(Machine::boot(&relinked(), &Options::default()).unwrap(), &[], carried);
    let mut text = String::new();
    for function in session.image().unwrap().functions() {
        if function.symbol.name.starts_with("ccSetDist") || function.symbol.name.contains("sceVu0")
        {
            writeln!(
                text,
                "{} = {:#x}; // type:func",
                function.symbol.name, function.symbol.address
            )
            .unwrap();
        }
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let symbols = vec![file.path().into()];
    let options = twinstep_hle::Options { packs: packs::all(), symbols, ..Default::default() };
    let mut game = Game::at_main(&relinked(), &options).unwrap();
    let hook = game.bindings().iter().find(|hook| hook.name == "ccSetDist").unwrap();
    assert_eq!(hook.by, Some(Source::SymbolFile));
    game.diff("ccSetDist", 100).unwrap().assert_passed();
    game.diff("sceVu0MulMatrix", 100).unwrap().assert_passed();
}

const ABSENT: Global<u32> = Global::new("absent");

#[hook("fieldrand", uses(ABSENT))]
fn lacks_a_global(g: &mut Guest) -> u32 {
    g[ABSENT]
}

fn refusal(pack: Pack) -> String {
    list(&demo::PROGRAM, pack, Names::default()).remove(0).reason.unwrap()
}

#[test]
fn a_missing_symbol_is_named() {
    assert_eq!(refusal(Pack::new("x").hook::<lacks_a_global>()), "no symbol `absent`");
    let mut session = demo::session(&packs::all(), &Options::default());
    assert!(
        session
            .set_mode("CLOUD::Mvoe", Mode::Off)
            .unwrap_err()
            .to_string()
            .contains("no hook called `CLOUD::Mvoe`")
    );
}

macro_rules! refused {
    ($($test:ident: ($($options:tt)*) { $($fields:tt)* } => $reason:literal;)*) => {$(
        #[test]
        fn $test() {
            #[guest_struct($($options)*)]
            struct View { $($fields)* }

            #[hook("CLOUD::Move")]
            fn twin(_: &mut Guest, _cloud: Ptr<Ptr<View>>) {}

            assert_eq!(refusal(Pack::new("x").hook::<twin>()), concat!("the debug information contradicts ", $reason));
        }
    )*};
}

refused! {
    a_field_of_the_wrong_type_is_refused: ("CLOUD") { #[at(0x10)] pace: F32 }
        => "CLOUD.pace: at 0x10 the view has a 4-byte float, and the program a 4-byte integer (speed)";
    a_field_of_the_wrong_width_is_refused: ("ccEff") { #[at(0x30)] count: u32 }
        => "ccEff.count: at 0x30 the view has a 4-byte integer, and the program a 2-byte integer (patNum)";
    swapped_fields_are_refused: ("CLOUD") { step: F32, angle: F32 } => "CLOUD.step: it is at 0x4, not 0x0";
    a_field_past_the_end_is_refused: ("CLOUD") { #[at(0x40)] more: u32 } => "CLOUD.more: it ends at 0x44, and the struct at 0x40";
    a_wrong_size_is_refused: ("CLOUD", size = 0x30) { angle: F32 } => "CLOUD: its size is 0x40, not 0x30";
}
