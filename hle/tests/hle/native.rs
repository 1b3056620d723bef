//! Native calls, on both back ends.

use twinstep_hle::{Global, Guest, Pack, hook};
use twinstep_machine::{Backend, Event, Options};
use twinstep_twins::{CALLS_TO_TRUST, HookReport, Mode, Session};

use crate::demo;
use crate::tiny::{
    self, A0, NOP, RETURN, S0, T0, V0, V1, addiu, addu, bnez, j, jal, lui, lw, piece, sw,
};

const TOTAL: Global<u32> = Global::new("total");
const NAMES: &[(&str, u32)] = &[("bump", piece(1)), ("helper", piece(2)), ("total", piece(8))];
const CALLS: u64 = 1000;
/// `*a0 += 1`.
const BUMP: [u32; 4] = [lw(V0, A0, 0), addiu(V0, V0, 1), RETURN, sw(V0, A0, 0)];

#[hook("bump")]
fn bump(_: &mut Guest, number: &mut u32) {
    *number = number.wrapping_add(1);
}

#[hook("bump")]
fn bump_twice(_: &mut Guest, number: &mut u32) {
    *number += 2;
}

#[hook("bump")]
fn panics_at_300(_: &mut Guest, number: &mut u32) {
    *number += 1;
    assert_ne!(*number, 300);
}

#[hook("bump", uses(TOTAL))]
fn bump_total_twice(g: &mut Guest, _number: u32) {
    g[TOTAL] += 2;
}

/// Runs `body` a thousand times on both back ends, and returns `total`.
fn run(body: &[u32], helper: &[u32], pack: &Pack, mode: Mode) -> (u64, HookReport) {
    let back = -(body.len() as i16) - 2;
    let end = [addiu(S0, S0, -1), bnez(S0, back), NOP, j(piece(3)), NOP];
    let main = [&[addiu(S0, 0, CALLS as i16)], body, &end].concat();
    let program = tiny::program(&[&main, &BUMP, helper, &[j(piece(3)), NOP]]);
    let [fast, plain] = [Backend::Recompiler, Backend::Interpreter].map(|backend| {
        let options = Options { backend, ..Options::default() };
        let mut session = tiny::session(&program, pack.clone(), NAMES, &options);
        session.set_mode("bump", mode).unwrap();
        assert_eq!(session.run(), Event::Frame);
        let total = session.read("total").unwrap().as_u64().unwrap();
        ((total, session.hooks().remove(0)), demo::hashes(&mut session))
    });
    assert_eq!(fast, plain);
    fast.0
}

/// `bump(high << 16 | low)`.
const fn call(high: u32, low: i16) -> [u32; 3] {
    [lui(A0, high), jal(piece(1)), addiu(A0, A0, low)]
}

const ON_TOTAL: [u32; 3] = call(0x10, 0x800);

#[test]
fn every_call_of_a_twin_is_counted_and_auto_still_checks() {
    let pack = Pack::new("tiny").hook::<bump>();
    let (total, report) = run(&ON_TOTAL, &[], &pack, Mode::Native);
    assert_eq!((total, report.calls, report.native), (CALLS, CALLS, CALLS));
    let (total, report) = run(&ON_TOTAL, &[], &pack, Mode::Auto);
    let verified = CALLS_TO_TRUST + (CALLS - CALLS_TO_TRUST) / 61;
    assert_eq!((total, report.verified, report.native), (CALLS, verified, CALLS - verified));
}

#[test]
fn a_twin_reaches_memory_through_a_mirror() {
    let pack = Pack::new("tiny").hook::<bump_twice>();
    assert_eq!(run(&call(0x2010, 0x800), &[], &pack, Mode::Native).0, 2 * CALLS);
}

#[test]
fn a_twin_that_stores_into_code_changes_what_runs() {
    // Each call raises the helper's constant, and `total` adds those up.
    let sum = [addiu(V0, 0, 0), lui(T0, 0x10), lw(V1, T0, 0x800), addu(V1, V1, V0)];
    let helper = [&sum[..], &[RETURN, sw(V1, T0, 0x800)]].concat();
    let body = [&call(0x10, 0x200)[..], &[jal(piece(2)), NOP]].concat();
    let (total, report) = run(&body, &helper, &Pack::new("tiny").hook::<bump>(), Mode::Native);
    assert_eq!((total, report.native), (CALLS * (CALLS + 1) / 2, CALLS));
}

#[test]
fn a_twin_ends_when_its_original_is_patched() {
    // Halfway, a NOP goes over the original's store, which no compiled block need have reached.
    let patch = [addiu(V0, S0, -500), bnez(V0, 2), lui(T0, 0x10), sw(0, T0, 0x10c)];
    let tiny = || Pack::new("tiny");
    for pack in [tiny().hook::<bump_twice>(), tiny().hook::<bump_total_twice>()] {
        let (total, report) = run(&[&patch[..], &ON_TOTAL].concat(), &[], &pack, Mode::Native);
        assert_eq!((total, report.calls), (2 * 500, 500));
    }
}

#[test]
fn between_runs_the_counts_are_whole_and_anything_may_change() {
    let pause = [addiu(V1, 0, 1000), addiu(V1, V1, -1), bnez(V1, -2), NOP];
    let main = [&ON_TOTAL[..], &pause, &[j(piece(0)), NOP]].concat();
    let program = tiny::program(&[&main, &BUMP]);
    let [fast, plain] = [Backend::Recompiler, Backend::Interpreter].map(|backend| {
        let (options, pack) = (Options { backend, ..Options::default() }, Pack::new("tiny"));
        let mut session = tiny::session(&program, pack.hook::<bump>(), NAMES, &options);
        let (start, mut seen) = (session.snapshot().unwrap(), Vec::new());
        let changes: [&dyn Fn(&mut Session); 6] = [
            &|_| (),
            &|session| session.restore(&start).unwrap(),
            &|session| session.set_mode("bump", Mode::Verify).unwrap(),
            &|session| session.set_mode("bump", Mode::Native).unwrap(),
            &|session| session.capture("bump", 3).unwrap(),
            &|session| session.machine_mut().ee.core.write_bytes(piece(1) + 12, &[0; 4]).unwrap(),
        ];
        for change in changes {
            change(&mut session);
            for _ in 0..2 {
                assert_eq!(session.run(), Event::Frame);
                seen.push((
                    session.hooks(),
                    session.take_captures().len(),
                    demo::hashes(&mut session),
                ));
            }
        }
        assert!(session.hooks()[0].native > CALLS);
        seen
    });
    assert_eq!(fast, plain);
}

#[test]
fn a_twin_that_panics_leaves_the_call_to_the_original() {
    let pack = Pack::new("tiny").hook::<panics_at_300>();
    let (total, report) = run(&ON_TOTAL, &[], &pack, Mode::Native);
    assert_eq!((total, report.calls, report.native), (CALLS, CALLS, CALLS - 1));
    assert_eq!((report.mismatches, report.rolled_back), (1, 1));
}

#[hook("bump")]
fn spins(_: &mut Guest, number: &mut u32) {
    while std::hint::black_box(*number) == 300 {}
    *number += 1;
}

#[test]
fn a_twin_that_loops_without_touching_the_guest_is_given_up() {
    let (total, report) = run(&ON_TOTAL, &[], &Pack::new("tiny").hook::<spins>(), Mode::Native);
    assert_eq!((total, report.native, report.rolled_back, report.mode), (CALLS, 300, 1, Mode::Off));
}

#[hook(0x10_0100)]
fn by_address(g: &mut Guest, _number: u32) {
    g[Global::<u32>::new("0x100800")] += 3;
}

#[hook("bump", at = 12)]
fn in_a_delay_slot(_: &mut Guest) {}

#[test]
fn a_hook_can_be_bound_by_address_but_not_in_a_delay_slot() {
    let program = tiny::program(&[
        &[&ON_TOTAL[..], &[j(piece(2)), NOP]].concat(),
        &BUMP,
        &[j(piece(2)), NOP],
    ]);
    let pack = Pack::new("tiny").hook::<by_address>().hook::<in_a_delay_slot>();
    let mut session = tiny::session(&program, pack, NAMES, &Options::default());
    session.set_mode("0x00100100", Mode::Native).unwrap();
    assert_eq!(session.run(), Event::Frame);
    assert_eq!(session.read("total").unwrap(), 3);
    assert!(session.list()[1].reason.as_ref().unwrap().contains("delay slot"));
}
