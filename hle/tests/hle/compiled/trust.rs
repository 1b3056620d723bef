//! What `auto` makes of an original that calls through a pointer.

use twinstep_hle::{Guest, Mode, Pack, guest_fn, hook};

use super::{PROGRAMS, number, play, report};

#[guest_fn]
fn callback(g: &mut Guest, n: i32) -> i32;

#[hook("apply")]
fn apply(g: &mut Guest, function: u32, n: i32) -> i32 {
    callback::at(g, function, n) + 1
}

#[hook("hand_on")]
fn hand_on(g: &mut Guest, function: u32, n: i32) -> i32 {
    callback::at(g, function, n)
}

/// These two are right for as long as the pointer is to `twice`.
#[hook("apply")]
fn apply_assumes(_: &mut Guest, _function: u32, n: i32) -> i32 {
    2 * n + 1
}

#[hook("hand_on")]
fn hand_on_assumes(_: &mut Guest, _function: u32, n: i32) -> i32 {
    2 * n
}

#[test]
fn a_twin_is_trusted_only_if_it_calls_through_the_pointer_too() {
    let follows = Pack::new("follows").hook::<apply>().hook::<hand_on>();
    let assumes = Pack::new("assumes").hook::<apply_assumes>().hook::<hand_on_assumes>();
    for program in &*PROGRAMS {
        let expected = number(&play(program, &follows, Mode::Off, 1), "pointer_sum");
        for (pack, is_right) in [(&follows, true), (&assumes, false)] {
            let game = play(program, pack, Mode::Auto, 1);
            for hook in ["apply", "hand_on"].map(|name| report(&game, name)) {
                assert_eq!((hook.trusted, hook.native > 0), (is_right, is_right), "{hook:?}");
                assert_eq!(hook.mismatches, u64::from(!is_right), "{hook:?}");
            }
            assert_eq!(number(&game, "pointer_sum"), expected);
        }
    }
}
