//! Twins with a planted fault. Each must be caught and located, and must not harm the game.

use std::sync::LazyLock;

use twinstep_hle::{Case, F32, Global, Guest, Mat4, Mismatch, Pack, Ptr, Vec4, guest_fn, hook};
use twinstep_machine::Options;
use twinstep_twins::{CaseFile, Mode, Plan};

use crate::demo::{self, Cloud, DRAWS, SEED};

const FRAMES: u64 = 12;
const CAMERA_ID: Global<i16> = Global::new("camID");

#[guest_fn("fieldrand")]
fn fieldrand(g: &mut Guest, n: u32) -> u32;

#[guest_fn("Draw__5ccEffFPfUs")]
fn draw_sprite(g: &mut Guest, sprite: Ptr<[u8; 0x70]>, pos: &Vec4, pattern: u16);

#[guest_fn("ccCheckCameraDeg")]
fn is_in_view(g: &mut Guest, pos: &Vec4, half_angle: i16) -> bool;

fn next_seed(g: &mut Guest, n: u32) -> u32 {
    g[SEED] = g[SEED].wrapping_mul(109).wrapping_add(1021) % 0xffff_fffe;
    g[SEED].checked_rem(n).unwrap_or(g[SEED])
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn one_bit_wrong(g: &mut Guest, n: u32) -> u32 {
    one_bit_wrong::original(g, n) ^ 4
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn missed_write(g: &mut Guest, n: u32) -> u32 {
    next_seed(g, n)
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn stray_write(g: &mut Guest, n: u32) -> u32 {
    g[CAMERA_ID] += 1;
    stray_write::original(g, n)
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn clobbered_register(g: &mut Guest, n: u32) -> u32 {
    g.set_gpr(19, !g.gpr(19));
    clobbered_register::original(g, n)
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn clobbered_float(g: &mut Guest, n: u32) -> u32 {
    g.set_fpr(21, -g.fpr(21));
    clobbered_float::original(g, n)
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn panics(g: &mut Guest, n: u32) -> u32 {
    let draw = panics::original(g, n);
    [0, 1, 2, 3][draw as usize]
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn bad_pointer(g: &mut Guest, n: u32) -> u32 {
    bad_pointer::original(g, n) + g[Ptr::<u32>::new(0x0400_0000)]
}

#[hook("fieldrand", uses(SEED, DRAWS))]
fn endless(g: &mut Guest, n: u32) -> u32 {
    let draws = g[DRAWS];
    while g[DRAWS] == draws {
        g.charge(1);
    }
    n
}

/// The host's floats round to nearest, and the console's do not.
#[hook("DEG2RAD")]
fn host_rounding(_: &mut Guest, degrees: i16) -> F32 {
    F32::from_f32(std::f32::consts::PI * f32::from(degrees) / 32768.0)
}

#[hook("sceVu0UnitMatrix", vu0(20))]
fn wrong_vector_register(g: &mut Guest, out: &mut Mat4) {
    wrong_vector_register::original(g, out);
    g.set_vf(20, Vec4 { z: -g.vf(20).z, ..g.vf(20) });
}

#[hook("CLOUD::SetPos", uses(SEED, DRAWS), cases = far_below)]
fn swapped_draws(g: &mut Guest, cloud: &mut Cloud) {
    let (seed, draws) = (g[SEED], g[DRAWS]);
    let [y, x] = [(); 2].map(|()| F32::from_i32(fieldrand(g, 25000) as i32 - 12500));
    (g[SEED], g[DRAWS]) = (seed, draws);
    swapped_draws::original(g, cloud);
    if cloud.kind == 1 {
        (cloud.pos.x, cloud.pos.y) = (x, y);
    }
}

fn far_below(_: &mut Case, cloud: &mut Cloud) {
    cloud.kind = 1;
}

#[hook("CLOUD::Move", cases = far_below)]
fn wrong_field(g: &mut Guest, cloud: &mut Cloud) {
    let speed = cloud.speed;
    wrong_field::original(g, cloud);
    cloud.speed = speed.wrapping_add(1);
}

#[hook("CLOUD::Draw", calls(draw_sprite), cases = at_the_player)]
fn missed_call(_: &mut Guest, _cloud: &Cloud) {}

#[hook("CLOUD::Draw", calls(draw_sprite), cases = at_the_player)]
fn wrong_argument(g: &mut Guest, cloud: &Cloud) {
    wrong_argument::original(g, &Cloud { pattern: cloud.pattern ^ 1, ..*cloud });
}

fn at_the_player(case: &mut Case, cloud: &mut Cloud) {
    const PLAYER_WORK: Global<[Ptr<Mat4>; 9]> = Global::new("plw");
    const WORLD: Global<Ptr<u8>> = Global::new("worldman");
    case[PLAYER_WORK][8] = case.alloc(&[Mat4::default(); 2]);
    case[WORLD] = case.alloc(&[0_u8; 0x430]);
    case.script::<is_in_view>(&[true]);
    cloud.pos = Vec4::default();
}

/// What the run comes to with no hook at all.
static UNHOOKED: LazyLock<(u64, u64, u64)> = LazyLock::new(|| {
    let mut session = demo::town(Pack::new("none"), Mode::Off, &Options::default());
    demo::play(&mut session, FRAMES);
    demo::hashes(&mut session)
});

/// Checks that `diff` and `auto` both put the fault at `place`, and returns what `diff` found.
fn catch(pack: &Pack, place: &str) -> Mismatch {
    let game = demo::game(pack.clone());
    let mut bench = game.bench().unwrap();
    let name = bench.hook_names().remove(0);
    let verdict = bench.run(&name, &Plan { cases: 1000, ..Plan::default() }, &mut |_| ()).unwrap();
    assert!(!verdict.passed());
    let found = verdict.mismatch.clone().unwrap_or_else(|| panic!("{verdict}"));
    assert_eq!(found.differences[0].place, place, "{found}");

    let mut session = demo::town(pack.clone(), Mode::Auto, &Options::default());
    demo::play(&mut session, FRAMES);
    let [live] = session.mismatches() else { panic!("{:?}", session.hooks()) };
    let live = live.clone();
    assert_eq!(live.differences[0].place, place, "{live}");
    assert!(live.frame.is_some() && !live.arguments.is_empty());
    let report = session.hooks().remove(0);
    assert_eq!((report.mode, report.mismatches, report.native), (Mode::Off, 1, 0));
    assert_eq!(demo::hashes(&mut session), *UNHOOKED);

    // The saved case fails in the same way with no game running.
    let recorded = CaseFile::parse("case", live.case_file().as_bytes()).unwrap().cases;
    let replay = Plan { cases: 0, recorded, shrink: false, ..Plan::default() };
    let again = bench.run(&name, &replay, &mut |_| ()).unwrap();
    assert_eq!(again.mismatch.map(|again| again.differences), Some(live.differences));
    found
}

macro_rules! planted {
    ($($twin:ident at $place:literal $(, |$found:ident| $check:expr)?;)*) => {
        mod catches {
            $(#[test]
            fn $twin() {
                let found = super::catch(&twinstep_hle::Pack::new("faulty").hook::<super::$twin>(), $place);
                assert!(!found.arguments.is_empty());
                $(let $found = found; assert!($check, "{}", $found);)?
            })*
        }
    };
}

planted! {
    one_bit_wrong at "result", |found| found.arguments == ["n = 0"];
    missed_write at "randcnt", |found| (&*found.differences[0].original, &*found.differences[0].twin) == ("1", "0");
    stray_write at "camID";
    clobbered_register at "register s3";
    clobbered_float at "register f21";
    panics at "outcome", |found| found.differences[0].twin.contains("index out of bounds") && found.differences[0].twin.contains("faults.rs");
    bad_pointer at "outcome", |found| found.differences[0].twin.contains("0x04000000");
    endless at "outcome", |found| found.differences[0].twin == "does not return";
    host_rounding at "result", |found| found.differences[0].ulps == Some(1);
    wrong_vector_register at "register vf20.z";
    swapped_draws at "CLOUD.pos.x", |found| found.differences[1].place == "CLOUD.pos.y";
    wrong_field at "CLOUD.speed";
    missed_call at "call 1", |found| found.differences[0].twin == "no call";
    wrong_argument at "call 1 (ccEff::Draw): pattern";
}
