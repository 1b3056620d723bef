//! Hooks that differ on purpose, and run before, after, around or inside their functions.

use twinstep_hle::{Global, Guest, Mode, Pack, guest_fn, hook};

use super::{PROGRAMS, number, play, report, start};

const PACKET: Global<[i32; 8]> = Global::new("packet");
/// Of `late(n)` from 1 to 2000.
const LATE_SUM: i64 = 2000 * 2001 / 2 + 5 * 2000 - 1782;

#[guest_fn("twice")]
fn twice(g: &mut Guest, n: i32) -> i32;

#[hook("late", before, uses(PACKET, twice))]
fn counts(g: &mut Guest, _n: i32) {
    g[PACKET][0] += twice(g, 1);
}

#[hook("late", after)]
fn adds_one(_: &mut Guest, _n: i32, result: i32) -> i32 {
    result + 1
}

#[hook("late", after, uses(PACKET))]
fn only_looks(g: &mut Guest, n: i32) {
    g[PACKET][1] = twice(g, n);
}

#[hook("late", mod)]
fn doubles(g: &mut Guest, n: i32) -> i32 {
    2 * doubles::original(g, n)
}

#[hook("late", at = 0)]
fn always_seven(g: &mut Guest) {
    g.pause();
    g.set_gpr(4, 7);
}

#[hook("late")]
fn late(_: &mut Guest, n: i32) -> i32 {
    if n == 1777 { 0 } else { n + 5 }
}

#[hook("await_handler", after, uses(PACKET))]
fn notes_the_blank(g: &mut Guest, blanks: i32) -> i32 {
    g[PACKET][2] = blanks;
    blanks
}

#[test]
fn mods_run_unasked_in_their_order_and_are_never_a_mismatch() {
    let mods = || Pack::new("mods");
    for program in &*PROGRAMS {
        for (pack, sum, packet) in [
            (mods().hook::<counts>(), LATE_SUM, [4000, 0]),
            (mods().hook::<adds_one>(), LATE_SUM + 2000, [0, 0]),
            (mods().hook::<only_looks>(), LATE_SUM, [0, 4000]),
            (mods().hook::<doubles>(), 2 * LATE_SUM, [0, 0]),
            (mods().hook::<always_seven>(), 12 * 2000, [0, 0]),
            (mods().hook::<late>().hook::<adds_one>().hook::<counts>(), LATE_SUM + 2000, [4000, 0]),
            (
                mods()
                    .hook::<doubles>()
                    .hook::<adds_one>()
                    .hook::<only_looks>()
                    .hook::<always_seven>(),
                25 * 2000,
                [0, 14],
            ),
        ] {
            let mut game = start(program, &pack, None);
            game.run(2).unwrap();
            assert_eq!(
                ["late_sum", "packet", "packet+4"].map(|it| number(&game, it)),
                [sum, packet[0], packet[1]]
            );
            assert!(game.mismatches().is_empty() && game.shortcomings().is_empty());
            let [mut off, mut verified] =
                [Mode::Off, Mode::Verify].map(|mode| play(program, &pack, mode, 1));
            assert_eq!(
                (number(&off, "late_sum"), verified.state_hash()),
                (LATE_SUM, off.state_hash())
            );
        }
    }
}

#[test]
fn a_state_holds_a_hook_that_waits_for_its_original() {
    let pack = Pack::new("after").hook::<notes_the_blank>();
    for program in &*PROGRAMS {
        let mut game = play(program, &pack, Mode::Native, 1);
        let mut restored = start(program, &pack, None);
        restored.restore(&game.snapshot().unwrap()).unwrap();
        for game in [&mut game, &mut restored] {
            game.run(1).unwrap();
            assert_eq!(number(game, "packet+8"), 1);
        }
        assert_eq!(restored.state_hash(), game.state_hash());
    }
}

#[hook("main", at = 0x7_0000)]
fn outside(_: &mut Guest) {}

#[test]
fn hooks_can_be_added_and_taken_away_while_the_game_runs() {
    for program in PROGRAMS.iter().take(1) {
        let mut game = play(program, &Pack::new("none"), Mode::Off, 2);
        game.hook(Pack::new("after").hook::<notes_the_blank>(), Mode::Native).unwrap();
        game.run(3).unwrap();
        assert!(report(&game, "await_handler (after)").native > 0);
        game.unhook("await_handler").unwrap();
        game.run(3).unwrap();
        assert!(game.hooks().is_empty() && number(&game, "rounds") >= 7);
        let refusal = game.hook(Pack::new("bad").hook::<outside>(), Mode::Native).unwrap_err();
        assert!(refusal.to_string().contains("no instruction at +0x70000"), "{refusal}");
    }
}
