//! Fields whose offsets come from the debug information.

use twinstep_hle::{Case, F32, Guest, Member, Pack, Ptr, guest_struct, hook};
use twinstep_machine::Options;

use crate::demo;
use crate::tiny::{self, NOP, RETURN, j, piece};

#[guest_struct("ccEff")]
struct Sprite {}

const TEST: Member<Sprite, u64> = Member::new("ccEff.TEST");

#[hook("ccEff::SetRenderState", uses(TEST), cases = plain)]
fn set_render_state(g: &mut Guest, sprite: Ptr<Sprite>, _alpha_test: bool, on_top: bool) {
    g[TEST.of(sprite)] = if on_top { 0x3_0000 } else { 0x5_0000 };
}

fn plain(_: &mut Case, _: &mut Ptr<Sprite>, alpha_test: &mut bool, _: &mut bool) {
    *alpha_test = false;
}

#[test]
fn a_twin_writes_the_field_that_the_debug_information_names() {
    let mut game = demo::game(Pack::new("x").hook::<set_render_state>());
    game.diff("ccEff::SetRenderState", 100).unwrap().assert_passed();
}

#[test]
fn a_program_without_debug_information_is_refused() {
    const NAMES: &[(&str, u32)] = &[("ccEff::SetRenderState", piece(1))];
    let program = tiny::program(&[&[j(piece(0)), NOP], &[RETURN, NOP]]);
    let pack = Pack::new("x").hook::<set_render_state>();
    let session = tiny::session(&program, pack, NAMES, &Options::default());
    assert_eq!(
        session.list()[0].reason.as_deref().unwrap(),
        "it needs the offset of `ccEff.TEST` from debug information, and the program has none"
    );
}

macro_rules! refusal {
    ($path:literal, $type:ty) => {{
        const FIELD: Member<Sprite, $type> = Member::new($path);

        #[hook("fieldrand", uses(FIELD))]
        fn twin(_: &mut Guest) {}

        let session = demo::session(&[Pack::new("x").hook::<twin>()], &Options::default());
        let start = concat!("it needs the offset of `", $path, "` from debug information, ");
        let reason = session.list()[0].reason.clone();
        reason.map(|reason| reason.strip_prefix(start).unwrap().to_owned()).unwrap_or_default()
    }};
}

#[test]
fn a_field_that_is_absent_ambiguous_or_of_another_type_is_refused() {
    for (refusal, cause) in [
        (refusal!("ccEff.(ccEffChunk *)", Ptr<()>), ""),
        (refusal!("ccEffect.TEST", u64), "which has no struct `ccEffect`"),
        (refusal!("ccEff.test", u64), "which has no such field"),
        (refusal!("ccEff.(ccEff *)", Ptr<()>), "which has no such field"),
        (refusal!("ccObj.(ccObj *)", Ptr<()>), "where it can be any of parent, next"),
        (refusal!("ccEff.patNum", u32), "where it has 2 bytes, not 4"),
        (refusal!("ccEff.rotate", u32), "where it is a float"),
        (refusal!("ccEff.colour", F32), "where it is no float"),
        (refusal!("TEST", u64), "but that is neither `Struct.field` nor `Struct.(Target *)`"),
    ] {
        assert_eq!(refusal, cause);
    }
}
