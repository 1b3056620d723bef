//! Every way into a hook, and all that can happen during a call.

use twinstep_hle::{Global, Guest, Pack, guest_fn, hook};
use twinstep_machine::{Backend, Event, Options};
use twinstep_twins::{Bench, Mode, Plan, Session};

use crate::demo;
use crate::tiny::{
    self, A0, A1, A2, NOP, RETURN, S0, SYSCALL, T0, V0, V1, addiu, addu, bnez, j, jal, jalr, lui,
    lw, piece, sw,
};

const TOTAL: Global<u32> = Global::new("total");
const NAMES: &[(&str, u32)] = &[("add", piece(1)), ("helper", piece(2)), ("total", piece(8))];
/// `total += a0`.
const ADD: [u32; 5] =
    [lui(T0, 0x10), lw(V0, T0, 0x800), addu(V0, V0, A0), RETURN, sw(V0, T0, 0x800)];
/// `GetThreadId()`.
const SYSTEM_CALL: [u32; 4] = [addiu(V1, 0, 0x2f), SYSCALL, RETURN, NOP];
const SPIN: [u32; 2] = [j(piece(3)), NOP];

#[guest_fn("helper")]
fn helper(g: &mut Guest);

#[hook("add", uses(TOTAL))]
fn add(g: &mut Guest, n: u32) -> u32 {
    g[TOTAL] = g[TOTAL].wrapping_add(n);
    g[TOTAL]
}

#[hook("add", uses(TOTAL))]
fn add_a_thousand_times(g: &mut Guest, n: u32) -> u32 {
    g[TOTAL] += 1000 * n;
    g[TOTAL]
}

#[hook("add", uses(TOTAL, helper))]
fn add_with_helper(g: &mut Guest, n: u32) -> u32 {
    g[TOTAL] = g[TOTAL].wrapping_add(n);
    helper(g);
    g[TOTAL]
}

/// Runs `main` fifty times over, and returns `total`.
fn run(
    main: &[u32],
    others: [&[u32]; 2],
    pack: Pack,
    mode: Mode,
    backend: Backend,
) -> (u64, Session) {
    let back = -(main.len() as i16) - 2;
    let main =
        [&[addiu(S0, 0, 50)], main, &[addiu(S0, S0, -1), bnez(S0, back), NOP, j(piece(3)), NOP]]
            .concat();
    let program = tiny::program(&[&main, others[0], others[1], &SPIN]);
    let mut session =
        tiny::session(&program, pack, NAMES, &Options { backend, ..Options::default() });
    session.set_mode("add", mode).unwrap();
    assert_eq!(session.run(), Event::Frame);
    (session.read("total").unwrap().as_u64().unwrap(), session)
}

const BY_JAL: [u32; 2] = [jal(piece(1)), addiu(A0, 0, 1)];

#[test]
fn a_hook_is_reached_by_every_route() {
    let by_jalr = [lui(T0, 0x10), addiu(T0, T0, 0x100), jalr(T0), addiu(A0, 0, 1)];
    let through_helper = [jal(piece(2)), addiu(A0, 0, 1)];
    let (tail_jump, tail_branch) = ([j(piece(1)), NOP], [bnez(A0, -65), NOP]);
    let routes: [(&[u32], &[u32]); 4] = [
        (&BY_JAL, &[]),
        (&by_jalr, &[]),
        (&through_helper, &tail_jump),
        (&through_helper, &tail_branch),
    ];
    for backend in [Backend::Recompiler, Backend::Interpreter] {
        for (main, way) in routes {
            let pack = Pack::new("tiny").hook::<add_a_thousand_times>();
            let (total, session) = run(main, [&ADD, way], pack, Mode::Native, backend);
            assert_eq!((total, session.hooks()[0].native), (50_000, 50), "{main:x?} {way:x?}");
        }
    }
}

#[test]
fn a_crossing_that_only_the_twin_makes_is_a_mismatch() {
    let hardware = [lui(T0, 0x1000), lw(V0, T0, 0), RETURN, NOP];
    for (way, crossing) in
        [(&SYSTEM_CALL, "GetThreadId"), (&hardware, "read of 4 bytes at 0x10000000")]
    {
        let pack = Pack::new("tiny").hook::<add_with_helper>();
        let (total, session) =
            run(&BY_JAL, [&ADD, way], pack.clone(), Mode::Verify, Backend::Recompiler);
        assert_eq!((total, session.hooks()[0].mismatches), (50, 50));
        assert!(session.mismatches()[0].differences[0].twin.contains(crossing));
        let (total, session) = run(&BY_JAL, [&ADD, way], pack, Mode::Native, Backend::Recompiler);
        assert_eq!((total, session.hooks()[0].native), (50, 50));
    }
}

#[test]
fn patched_code_is_not_the_original_any_more() {
    // The first round copies a NOP over the sum.
    let main = [jal(piece(1)), addiu(A0, 0, 1), lui(T0, 0x10), sw(0, T0, 0x108)];
    let pack = Pack::new("tiny").hook::<add_a_thousand_times>();
    let (total, session) = run(&main, [&ADD, &[]], pack, Mode::Native, Backend::Recompiler);
    assert_eq!((total, session.hooks()[0].calls), (1000, 1));
}

/// Each call takes longer than the time between two events, so many fall inside one.
#[test]
fn events_inside_a_verified_call_raise_no_alarm() {
    let slow = [&[lui(T0, 2), addiu(T0, T0, -1), bnez(T0, -2), NOP][..], &ADD].concat();
    let [off, verified] = [Mode::Off, Mode::Verify].map(|mode| {
        let (_, mut session) =
            run(&BY_JAL, [&slow, &[]], Pack::new("tiny").hook::<add>(), mode, Backend::Recompiler);
        demo::play(&mut session, 6);
        assert_eq!(session.read("total").unwrap(), 50);
        (demo::hashes(&mut session), session.hooks().remove(0))
    });
    assert_eq!(off.0, verified.0);
    assert_eq!((verified.1.calls, verified.1.verified), (50, 50));
}

/// An alarm wakes a more urgent thread, which makes the same call while the first is in it.
#[test]
fn a_thread_switch_inside_a_verified_call_raises_no_alarm() {
    let kernel = |number| [addiu(V1, 0, number), SYSCALL];
    let (get_thread_id, change_priority, create, start) = (0x2f, 0x29, 0x20, 0x22);
    let (set_alarm, sleep, wake_from_handler) = (0x18, 0x32, -0x34);
    let main = [
        &kernel(get_thread_id)[..],
        &[addu(A0, V0, 0), addiu(A1, 0, 100)],
        &kernel(change_priority),
        &[lui(A0, 0x10), addiu(A0, A0, 0x500)],
        &kernel(create),
        &[addu(A0, V0, 0)],
        &kernel(start),
        &[j(piece(2)), NOP],
    ];
    // The total is read long before it is stored, so a call in between is lost.
    let slow = [&ADD[..2], &[lui(V1, 1), addiu(V1, V1, -1), bnez(V1, -2), NOP], &ADD[2..]];
    let calling = [&BY_JAL[..], &[j(piece(2)), NOP]];
    let urgent = [
        &kernel(get_thread_id)[..],
        &[addu(A2, V0, 0), addiu(A0, 0, 25), lui(A1, 0x10), addiu(A1, A1, 0x400)],
        &kernel(set_alarm),
        &kernel(sleep),
        &BY_JAL,
        &[j(piece(3)), NOP],
    ];
    let alarm = [&[addu(A0, A2, 0)][..], &kernel(wake_from_handler), &[RETURN, NOP]];
    let thread = [&[0, piece(3), 0x20_0000, 0x1000, 0, 10][..]];
    let pieces = [&main[..], &slow, &calling, &urgent, &alarm, &thread].map(<[_]>::concat);
    let program = tiny::program(&pieces.each_ref().map(Vec::as_slice));

    let [off, verified] = [Mode::Off, Mode::Verify].map(|mode| {
        let pack = Pack::new("tiny").hook::<add>();
        let mut session = tiny::session(&program, pack, NAMES, &Options::default());
        session.set_mode("add", mode).unwrap();
        demo::play(&mut session, 2);
        let total = session.read("total").unwrap().as_u64().unwrap();
        (demo::hashes(&mut session), total, session.hooks().remove(0))
    });
    let (hashes, total, report) = verified;
    assert_eq!((hashes, report.verified), (off.0, report.calls), "{report:?}");
    assert!(total > 5 && report.calls > total + 3, "{total} of {report:?}");
}

#[test]
fn an_original_that_does_not_end_well_is_stopped_and_reported() {
    let endless = [bnez(31, -1), NOP, RETURN, NOP];
    let faulting = [lw(V0, 0, 4), RETURN, NOP];
    for (original, reason) in [(&endless[..], "does not return"), (&faulting, "faults at add")] {
        let program = tiny::program(&[&[j(piece(0)), NOP], original]);
        let session =
            tiny::session(&program, Pack::new("tiny").hook::<add>(), NAMES, &Options::default());
        let verdict =
            Bench::new(&session).unwrap().run("add", &Plan::default(), &mut |_| ()).unwrap();
        assert!(!verdict.passed() && verdict.mismatch.is_none() && verdict.verified == 0);
        assert!(verdict.obstacles[0].0.contains(reason), "{verdict}");
    }
}

#[test]
fn a_branch_that_no_case_takes_is_listed() {
    let original = [&[bnez(0, 1), NOP][..], &ADD].concat();
    let program = tiny::program(&[&[j(piece(0)), NOP], &original]);
    let session =
        tiny::session(&program, Pack::new("tiny").hook::<add>(), NAMES, &Options::default());
    let verdict = Bench::new(&session).unwrap().run("add", &Plan::default(), &mut |_| ()).unwrap();
    verdict.assert_passed();
    assert_eq!((verdict.branch_ways, verdict.missed_ways.len()), (2, 1));
    assert!(verdict.missed_ways[0].starts_with("never taken: add+0x0"), "{verdict}");
}

/// The original faults for every odd argument, so nothing is known of that way.
#[test]
fn a_way_that_only_uncompared_cases_go_is_neither_covered_nor_a_pass() {
    const ANDI_V1_A0_1: u32 = 0x3083_0001;
    let original =
        [&[ANDI_V1_A0_1, bnez(V1, 6), NOP][..], &ADD, &[lw(V0, 0, 4), RETURN, NOP]].concat();
    let program = tiny::program(&[&[j(piece(0)), NOP], &original]);
    let session =
        tiny::session(&program, Pack::new("tiny").hook::<add>(), NAMES, &Options::default());
    let plan = Plan { cases: 100, ..Plan::default() };
    let verdict = Bench::new(&session).unwrap().run("add", &plan, &mut |_| ()).unwrap();
    assert_eq!((verdict.verified, verdict.missed_ways.len(), verdict.passed()), (100, 1, false));
    assert!(
        verdict.to_string().starts_with("UNKNOWN") && verdict.gaps[0].contains("add+0x4"),
        "{verdict}"
    );
}
