//! Twins that recurse or loop without end. Each fails as any wrong twin does, and the process lives.

use std::hint::black_box;

use twinstep_hle::{Global, Guest, Mode, Pack, hook};

use super::{PROGRAMS, play, report, start};

const REQUESTS: Global<u32> = Global::new("requests");

fn descend(depth: i32, step: &mut dyn FnMut()) -> i32 {
    step();
    if black_box(true) { black_box(descend(depth + 1, step)) + 1 } else { depth }
}

#[hook("late")]
fn recurses(_: &mut Guest, _n: i32) -> i32 {
    descend(0, &mut || ())
}

/// The deepest frame is `malloc`'s, so the stack ends while that holds its lock.
#[hook("late")]
fn recurses_and_allocates(_: &mut Guest, _n: i32) -> i32 {
    descend(0, &mut || _ = black_box(Box::leak(Box::new(0_u64))))
}

#[hook("late", uses(REQUESTS))]
fn recurses_and_reads(g: &mut Guest, _n: i32) -> i32 {
    descend(0, &mut || _ = black_box(g[REQUESTS]))
}

#[hook("ask", uses(REQUESTS))]
fn recurses_after_waiting(g: &mut Guest, _n: i32) -> i32 {
    g.syscall(0x42, &[g[REQUESTS]]);
    descend(0, &mut || ())
}

#[test]
fn a_twin_that_overflows_its_stack_is_wrong_and_the_game_goes_on() {
    let new = || Pack::new("deep");
    for program in PROGRAMS.iter().take(1) {
        for pack in [
            new().hook::<recurses>(),
            new().hook::<recurses_and_allocates>(),
            new().hook::<recurses_and_reads>(),
        ] {
            let expected = play(program, &pack, Mode::Off, 2).state_hash();
            let [mut verified, mut native] =
                [Mode::Verify, Mode::Native].map(|mode| play(program, &pack, mode, 2));
            assert_eq!([verified.state_hash(), native.state_hash()], [expected; 2]);
            assert!(verified.mismatches()[0].to_string().contains("overflows its stack"));
            assert!(native.shortcomings()[0].contains("overflows its stack"));
            assert_eq!(report(&native, "late").rolled_back, 1);
            assert!(native.diff("late", 10).unwrap().to_string().contains("overflows its stack"));
        }
        let mut game = start(program, &new().hook::<recurses_after_waiting>(), Some(Mode::Native));
        assert!(game.run(2).unwrap_err().to_string().contains("ask overflows its stack"));
    }
}

#[hook("late")]
fn loops(_: &mut Guest, _n: i32) -> i32 {
    while black_box(true) {}
    0
}

#[test]
fn a_twin_that_loops_is_stopped_and_the_game_goes_on() {
    let pack = Pack::new("endless").hook::<loops>();
    for program in PROGRAMS.iter().take(1) {
        let [mut off, mut native] = [Mode::Off, Mode::Native].map(|it| play(program, &pack, it, 2));
        assert_eq!(native.state_hash(), off.state_hash());
        assert!(native.shortcomings()[0].contains("does not return"));
    }
}
