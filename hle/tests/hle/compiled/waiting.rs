//! Twins that go through system calls, transfers, interrupts and thread switches.

use twinstep_hle::analysis::{CaseFile, Plan};
use twinstep_hle::{
    Game, Global, Guest, Mismatch, Mode, Options, Pack, Program, Ptr, Snapshot, guest_fn, hook,
};

use super::{PROGRAMS, assert_twins_are_right, number, play, report, start, sums};

const PACKET: Global<[u32; 8]> = Global::new("packet");
const SCRATCH: Global<[u32; 4]> = Global::new("scratch");
const BLANKS: Global<i32> = Global::new("blanks");
const REQUESTS: Global<u32> = Global::new("requests");
const REPLIES: Global<u32> = Global::new("replies");
const SERVED: Global<i32> = Global::new("served");
const ARRIVED: Ptr<u32> = Ptr::new(0x7000_0014);
const CHCR: u32 = 0x1000_d400;
const INTC_STAT: u32 = 0x1000_f000;

fn transfer(g: &mut Guest, quadwords: u32) {
    let packet = g.pointer_to(PACKET).address();
    for (offset, value) in [(0x10, packet), (0x20, quadwords), (0x80, 0), (0, 0x100)] {
        g.write_device(CHCR + offset, value);
    }
    while g.read_device::<u32>(CHCR) & 0x100 != 0 {}
}

#[hook("send", uses(PACKET))]
fn send(g: &mut Guest, n: u32) -> u32 {
    g[PACKET][5] = n;
    if n & 1 != 0 {
        transfer(g, 2);
    }
    g[ARRIVED]
}

#[hook("create_semaphore")]
fn create_semaphore(g: &mut Guest) -> i32 {
    let parameters = g.local([0, 9, 0, 0, 0, 0]);
    g.syscall(0x40, &[parameters.address()])
}

#[hook("ask", uses(SERVED, REQUESTS, REPLIES))]
fn ask(g: &mut Guest, n: i32) -> i32 {
    g[SERVED] = g[SERVED].wrapping_add(n);
    g.syscall(0x42, &[g[REQUESTS]]);
    g.syscall(0x44, &[g[REPLIES]]);
    let status = g.local([0_i32; 6]);
    g.syscall(0x47, &[g[REPLIES], status.address()]);
    g[SERVED].wrapping_add(g[status][1])
}

#[guest_fn("ask")]
fn guest_ask(g: &mut Guest, n: i32) -> i32;

#[hook("ask_twice", uses(guest_ask))]
fn ask_twice(g: &mut Guest, n: i32) -> i32 {
    guest_ask(g, n).wrapping_add(guest_ask(g, 1))
}

#[hook("ask_twice", calls(guest_ask))]
fn ask_twice_declared(g: &mut Guest, n: i32) -> i32 {
    guest_ask(g, n).wrapping_add(guest_ask(g, 1))
}

#[hook("poll_blank", uses(BLANKS))]
fn poll_blank(g: &mut Guest) -> i32 {
    g.write_device(INTC_STAT, 8_u32);
    while g.read_device::<u32>(INTC_STAT) & 8 == 0 {}
    g[BLANKS]
}

#[hook("await_handler", uses(BLANKS))]
fn await_handler(g: &mut Guest) -> i32 {
    let before = g[BLANKS];
    while g[BLANKS] == before {
        g.pause();
    }
    g[BLANKS]
}

#[hook("await_handler")]
fn await_in_guest(g: &mut Guest) -> i32 {
    await_in_guest::original(g)
}

#[hook("square", dead(SCRATCH))]
fn square(_: &mut Guest, n: i32) -> i32 {
    n.wrapping_mul(n)
}

pub fn all() -> Pack {
    let pack = Pack::new("waiting").hook::<send>().hook::<create_semaphore>().hook::<ask>();
    pack.hook::<ask_twice>().hook::<poll_blank>().hook::<await_handler>().hook::<square>()
}

#[test]
fn twins_that_wait_are_verified_on_every_call_and_run_natively() {
    assert_twins_are_right(&all());
}

#[hook("coprocessors")]
fn coprocessors(g: &mut Guest, n: u32) -> u32 {
    const COMPARE: usize = 11;
    let were_enabled = g.enable_interrupts(false);
    g.set_cop0(COMPARE, !n);
    let sum = g.cop0(COMPARE).wrapping_add(g.vu1_status().into());
    g.enable_interrupts(were_enabled);
    sum
}

#[test]
fn a_twin_reaches_the_coprocessors_and_holds_interrupts_off() {
    let pack = Pack::new("coprocessors").hook::<coprocessors>();
    assert_twins_are_right(&pack);
    for program in &*PROGRAMS {
        at_main(program, &pack).diff("coprocessors", 200).unwrap().assert_passed();
    }
}

#[test]
fn a_callee_may_wait_whether_or_not_it_is_declared() {
    assert_twins_are_right(&Pack::new("plain").hook::<ask_twice>().hook::<await_in_guest>());
    assert_twins_are_right(&Pack::new("declared").hook::<ask_twice_declared>());
    assert_twins_are_right(&Pack::new("both").hook::<ask_twice_declared>().hook::<ask>());
}

#[test]
fn a_verified_call_can_have_a_native_one_inside_it() {
    for program in &*PROGRAMS {
        let mut game = start(program, &all(), Some(Mode::Native));
        game.set_mode("ask_twice", Mode::Verify).unwrap();
        game.run(5).unwrap();
        let (outer, inner) = (report(&game, "ask_twice"), report(&game, "ask"));
        assert!(
            outer.verified > 3 && outer.verified == outer.calls,
            "{outer:?} {:?}",
            game.mismatches()
        );
        assert_eq!(inner.native, 2 * outer.calls);
    }
}

#[test]
fn a_state_saved_while_a_twin_waits_equals_never_having_stopped() {
    for (program, mode) in
        PROGRAMS.iter().flat_map(|it| [Mode::Native, Mode::Verify].map(|mode| (it, mode)))
    {
        for pack in [all(), Pack::new("guest").hook::<await_in_guest>()] {
            let expected = play(program, &pack, mode, 6).state_hash();
            for frames in [1, 2, 3] {
                let bytes = play(program, &pack, mode, frames).snapshot().unwrap().to_bytes();
                let mut game = start(program, &pack, Some(mode));
                game.restore(&Snapshot::from_bytes(&bytes).unwrap()).unwrap();
                game.run(6 - frames).unwrap();
                assert_eq!(game.state_hash(), expected, "{mode} from frame {frames}");
            }
        }
    }
}

#[test]
fn such_a_state_is_refused_whole_without_the_twin() {
    for program in &*PROGRAMS {
        let state = play(program, &all(), Mode::Native, 1).snapshot().unwrap();
        let other = Pack::new("other").hook::<await_in_guest>();
        for (pack, why) in [(Pack::new("none"), "needs that twin's pack"), (other, "has changed")] {
            let mut game = play(program, &pack, Mode::Native, 3);
            let refusal = game.restore(&state).unwrap_err().to_string();
            assert!(refusal.contains("await_handler") && refusal.contains(why), "{refusal}");
            game.run(2).unwrap();
            assert_eq!(game.state_hash(), play(program, &pack, Mode::Native, 5).state_hash());
        }
    }
}

#[hook("await_handler")]
fn never_returns(g: &mut Guest) -> i32 {
    loop {
        g.slice(Ptr::<u8>::new(0x100_0000), 1 << 20);
        g.pause();
    }
}

#[hook("ask", uses(REQUESTS))]
fn panics_after_waiting(g: &mut Guest, _n: i32) -> i32 {
    g.syscall(0x42, &[g[REQUESTS]]);
    panic!("too late");
}

#[test]
fn a_twin_that_cannot_be_saved_or_taken_back_says_so() {
    for program in PROGRAMS.iter().take(1) {
        let mut game =
            play(program, &Pack::new("endless").hook::<never_returns>(), Mode::Native, 1);
        assert!(game.snapshot().err().unwrap().to_string().contains("without returning"));
        let mut game =
            start(program, &Pack::new("panics").hook::<panics_after_waiting>(), Some(Mode::Native));
        assert!(game.run(2).unwrap_err().to_string().contains("too late"));
    }
}

#[hook("send", uses(PACKET))]
fn never_sends(g: &mut Guest, n: u32) -> u32 {
    g[PACKET][5] = n;
    if n & 1 == 0 { g[ARRIVED] } else { n }
}

#[hook("send", uses(PACKET))]
fn sends_too_little(g: &mut Guest, n: u32) -> u32 {
    g[PACKET][5] = n;
    if n & 1 != 0 {
        transfer(g, 1);
    }
    g[ARRIVED]
}

#[hook("send", uses(PACKET))]
fn fills_the_packet_late(g: &mut Guest, n: u32) -> u32 {
    if n & 1 != 0 {
        transfer(g, 2);
    }
    g[PACKET][5] = n;
    g[ARRIVED]
}

#[hook("ask", uses(SERVED, REQUESTS, REPLIES))]
fn reads_too_early(g: &mut Guest, n: i32) -> i32 {
    let stale = g[SERVED] + n;
    ask(g, n) - g[SERVED] + stale
}

#[hook("create_semaphore")]
fn wrong_limit(g: &mut Guest) -> i32 {
    let parameters = g.local([0, 8, 0, 0, 0, 0]);
    g.syscall(0x40, &[parameters.address()])
}

#[hook("square")]
fn leaves_scratch(_: &mut Guest, n: i32) -> i32 {
    n * n
}

#[hook("square", dead(SCRATCH))]
fn sets_a_register(g: &mut Guest, n: i32) -> i32 {
    g.set_gpr(9, 12345);
    n * n
}

fn at_main(program: &Program, pack: &Pack) -> Game {
    Game::at_main(program, &Options { packs: vec![pack.clone()], ..Options::default() }).unwrap()
}

/// The first mismatch of a run, which its saved case must give again with no game running.
fn first_mismatch(program: &Program, pack: &Pack) -> Mismatch {
    let mut game = play(program, pack, Mode::Verify, 3);
    assert_eq!(game.state_hash(), play(program, pack, Mode::Off, 3).state_hash());
    let live = game.mismatches().first().expect("a mismatch").clone();
    let recorded = CaseFile::parse("case", live.case_file().as_bytes()).unwrap().cases;
    let plan = Plan { cases: 0, recorded, shrink: false, ..Plan::default() };
    let again =
        at_main(program, pack).bench().unwrap().run(&live.hook, &plan, &mut |_| ()).unwrap();
    assert_eq!(again.mismatch.map(|again| again.differences), Some(live.differences.clone()));
    live
}

#[test]
fn each_fault_at_a_crossing_is_named() {
    let wrong = || Pack::new("wrong");
    for program in &*PROGRAMS {
        for (pack, expected) in [
            (
                wrong().hook::<never_sends>(),
                "crossing 1: original write of 4 bytes at 0x1000d410 (DMA: D9_MADR), twin none",
            ),
            (wrong().hook::<sends_too_little>(), "D9_QWC)): original 0x2, twin 0x1"),
            (wrong().hook::<fills_the_packet_late>(), "packet[5], before crossing 1"),
            (wrong().hook::<reads_too_early>(), "result: "),
            (
                wrong().hook::<wrong_limit>(),
                "(CreateSema)): a0[1]: original 0x00000009, twin 0x00000008",
            ),
            (wrong().hook::<leaves_scratch>(), "scratch+0x4"),
            (wrong().hook::<sets_a_register>(), "register t1"),
        ] {
            let found = first_mismatch(program, &pack).to_string();
            assert!(found.contains(expected), "{found}");
        }
    }
}

#[test]
fn made_up_cases_go_through_crossings_too() {
    for program in &*PROGRAMS {
        let mut game = at_main(program, &all());
        for name in ["send", "ask", "ask_twice", "poll_blank", "create_semaphore"] {
            let verdict = game.diff(name, 200).unwrap();
            assert!(verdict.passed() && verdict.missed_ways.is_empty(), "{verdict}");
        }
        let verdict =
            at_main(program, &Pack::new("wrong").hook::<never_sends>()).diff("send", 200).unwrap();
        assert!(verdict.to_string().contains("D9_MADR") && !verdict.passed(), "{verdict}");
    }
}

#[hook("await_transfers")]
fn await_transfers(g: &mut Guest) {
    while !g.dma_condition() {}
}

#[test]
fn a_made_up_dma_condition_means_the_same_to_both_sides() {
    for program in &*PROGRAMS {
        let mut game = at_main(program, &Pack::new("condition").hook::<await_transfers>());
        let verdict = game.diff("await_transfers", 200).unwrap();
        assert!(verdict.passed() && verdict.missed_ways.is_empty(), "{verdict}");
    }
}

#[test]
fn captured_calls_are_replayed_with_what_came_back() {
    for program in &*PROGRAMS {
        let pack = all().hook::<ask_twice_declared>();
        let mut game = start(program, &pack, Some(Mode::Off));
        for name in ["send", "ask", "ask_twice"] {
            game.capture(name, 3).unwrap();
        }
        game.run(4).unwrap();
        let plan = Plan { cases: 0, recorded: game.take_captures(), ..Plan::default() };
        for name in ["send", "ask", "ask_twice"] {
            let verdict =
                at_main(program, &pack).bench().unwrap().run(name, &plan, &mut |_| ()).unwrap();
            assert_eq!((verdict.verified, verdict.passed()), (3, true), "{verdict}");
        }
    }
}

#[hook("late")]
fn misses_the_late_way(_: &mut Guest, n: i32) -> i32 {
    n + 5
}

#[test]
fn a_twin_that_differs_only_late_changes_nothing_unless_it_is_made_native() {
    let pack = Pack::new("late").hook::<misses_the_late_way>();
    for program in &*PROGRAMS {
        let mut off = play(program, &pack, Mode::Off, 2);
        for mode in [None, Some(Mode::Auto)] {
            let mut game = start(program, &pack, mode);
            game.run(2).unwrap();
            let late = report(&game, "late");
            assert!(late.verified > 0 && late.native == 0, "{late:?}");
            assert_eq!(
                (game.state_hash(), late.mismatches),
                (off.state_hash(), mode.is_some().into())
            );
        }
        let native = play(program, &pack, Mode::Native, 2);
        assert_eq!(number(&native, "late_sum"), sums(&off)[3] + 1782);
    }
}

#[test]
fn the_budget_is_the_callers_to_set_and_a_verify_of_nothing_says_so() {
    for program in PROGRAMS.iter().take(1) {
        let mut game = start(program, &Pack::new("slow").hook::<await_handler>(), None);
        game.set_mode("await_handler", Mode::Verify).unwrap();
        assert_eq!(
            game.shortcomings(),
            ["await_handler was not verified: no call of it was compared"]
        );
        game.set_budget(1000);
        game.run(3).unwrap();
        assert!(game.shortcomings()[0].contains("within the budget"), "{:?}", game.shortcomings());
        game.set_budget(10_000_000);
        game.run(3).unwrap();
        assert!(game.shortcomings().is_empty() && report(&game, "await_handler").verified > 0);
    }
}
