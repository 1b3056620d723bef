use proptest::prelude::*;
use twinstep_machine::{Buttons, PadState};

use super::pad::Button;
use super::parse::parse;
use super::player::{Due, Player, Step};
use super::recorder::to_text;
use super::script::{Action, Header, Line, Order};
use crate::Mode;

/// The steps of these frames, where each wait takes `waited` frames.
fn play(
    player: &mut Player,
    lines: &[Line],
    frames: impl Iterator<Item = u64>,
    waited: u64,
) -> Vec<Step> {
    let mut steps = Vec::new();
    for frame in frames {
        while let Some(due) = player.due(lines, frame) {
            match due {
                Due::Step(step) => steps.push(step),
                Due::Wait { frames, .. } if frames >= waited => player.end_wait(waited),
                Due::Wait { .. } => break,
            }
        }
    }
    steps
}

fn steps(lines: &[Line]) -> Vec<Step> {
    play(&mut Player::default(), lines, [u64::MAX].into_iter(), 0)
}

/// Each change of a pad, with its frame and port.
fn pads(text: &str) -> Vec<(u64, usize, Option<PadState>)> {
    let pad = |step: Step| match step.action {
        Action::Pad { port, state } => Some((step.frame, port, state)),
        _ => None,
    };
    steps(&parse(text).unwrap().1).into_iter().filter_map(pad).collect()
}

fn buttons(text: &str) -> Vec<(u64, Buttons)> {
    pads(text).into_iter().map(|(frame, _, pad)| (frame, pad.unwrap().buttons)).collect()
}

#[test]
fn lines_add_up_in_order_of_frame() {
    let (up, cross) = (Buttons::UP, Buttons::CROSS);
    let script = "20 release UP\n10 hold UP\n+2 press X";
    assert_eq!(buttons(script), [(10, up), (12, up | cross), (16, up), (20, Buttons::empty())]);
}

#[test]
fn a_press_that_starts_as_another_ends_is_kept() {
    assert_eq!(buttons("4 press L1\n0 press L1")[2], (4, Buttons::L1));
}

/// Pad 1 as the game sees it during a frame.
fn pad_at(text: &str, frame: u64) -> Option<PadState> {
    pads(text).into_iter().rfind(|step| step.0 <= frame).unwrap().2
}

#[test]
fn a_button_is_held_while_any_of_its_holds_is_on() {
    for (script, last_frame) in [
        ("0 hold UP for 20\n10 hold UP for 20", 29),
        ("0 hold UP for 30\n10 press UP", 29),
        ("0 hold UP\n10 press UP\n30 release UP", 29),
        ("0 press UP\n2 hold UP\n30 release all", 29),
        ("0 hold UP for 30\n10 release UP\n20 press X", 9),
    ] {
        let is_up = |&frame: &u64| pad_at(script, frame).unwrap().buttons.contains(Buttons::UP);
        assert!((0..40).filter(is_up).eq(0..=last_frame), "{script}");
    }
}

#[test]
fn a_stick_follows_the_latest_line_that_is_still_on() {
    let script = "0 stick left 1 0 for 20\n5 stick left -1 0 for 5\n15 stick left 0 1";
    let positions = [4, 5, 10, 15, 20].map(|frame| pad_at(script, frame).unwrap().left);
    assert_eq!(positions, [[255, 127], [0, 127], [255, 127], [127, 255], [127, 255]]);
}

#[test]
fn the_end_of_a_hold_does_not_plug_a_pad_in() {
    let script = "0 hold UP for 10\n5 unplug for 10\n12 unplug for 8";
    assert_eq!([10, 15, 20].map(|at| pad_at(script, at)), [None, None, Some(PadState::default())]);
}

#[test]
fn people_spell_one_line_in_many_ways() {
    for line in ["  5:\tPRESS Cross+start for 4 frames // go", "+5 pad1 hold x, START for 4 # go"] {
        assert_eq!(pads(line), pads("5 press CROSS START"), "{line}");
    }
}

#[test]
fn a_stick_comes_back_after_its_time() {
    let pushed = PadState { right: [255, 0], ..PadState::default() };
    let expected = [(1, 1, Some(pushed)), (3, 1, Some(PadState::default()))];
    assert_eq!(pads("1 pad2 stick right 1, -1 for 2"), expected);
}

#[test]
fn a_calls_arguments_keep_their_quotes_and_brackets() {
    let steps = steps(&parse(r#"0 call f(int, int) "a # b", [1, 2] -3 # c"#).unwrap().1);
    let arguments = ["\"a # b\"", "[1, 2]", "-3"].map(String::from).into();
    assert_eq!(steps[0].action, Action::Call { function: "f(int, int)".into(), arguments });
}

#[test]
fn a_wait_puts_off_later_lines_but_not_the_end_of_a_hold() {
    let lines = parse("1 press X\n2 wait until a\n+1 hold UP for 2\n+5 end").unwrap().1;
    let frames = |steps: Vec<Step>| steps.iter().map(|it| (it.frame, it.line)).collect::<Vec<_>>();
    let mut player = Player::default();
    let all = [(1, 1), (5, 1), (13, 3), (15, 3), (18, 4)];
    assert_eq!(frames(play(&mut player, &lines, 0..30, 10)), all);
    assert_eq!((player.delay_after(1), player.is_over(&lines)), (Some(10), true));

    player.seek(&lines, Some(13));
    assert_eq!(frames(play(&mut player, &lines, 14..30, 99)), all[3..]);
    player.seek(&lines, Some(6));
    assert_eq!(player.delay_after(1), None);
    assert_eq!(frames(play(&mut player, &lines, 7..30, 20)), [(23, 3), (25, 3), (28, 4)]);
}

#[test]
fn people_spell_a_wait_in_many_ways() {
    let wait = |line: &str| match parse(line).unwrap().1.remove(0).order {
        Order::Wait(wait) => (wait.place, wait.wanted.len(), wait.value, wait.most_frames),
        other => panic!("{other:?}"),
    };
    for line in ["0 wait until a->b >= -1 within 9", "Wait  UNTIL a->b>=-1 Within 9 frames # c"] {
        assert_eq!(wait(line), ("a->b".into(), 2, "-1".into(), 9));
    }
    assert_eq!(wait("wait until ready"), wait("+0 wait until ready != 0 within 3600"));
}

#[test]
fn doubtful_lines_are_refused() {
    for (line, cause) in [
        ("1,000 press X", "`1,000` is not a frame number"),
        ("1 stick left 0,5 0", "`0,5` is not a number"),
        ("1 stick left 0 255", "from -1 to 1"),
        ("1 press X for 0", "not a number of frames"),
        ("1 press X for 2 to jump", "must end the line"),
        ("1 press", "name a button"),
        ("1 release X for 3", "too much follows"),
        ("1 call f [1", "not closed"),
        ("1 jump", "not an action"),
        ("1 wait 30", "wait until NAME"),
        ("wait until", "wait until NAME"),
        ("wait until a == 1 and b == 2", "wait until NAME"),
        ("wait until a =< 1", "wait until NAME"),
        ("wait until a\n5 hash 1", "recorded hashes"),
        ("screenshot .profile", "ends in .png"),
        ("screenshot ../a.png", "script's folder"),
        ("screenshot /tmp/a.png", "script's folder"),
        ("save C:\\a.state", "script's folder"),
        ("twinstep-input 2", "newer"),
    ] {
        let (number, error) = parse(&format!("\n{line}")).unwrap_err();
        assert!(number == 2 && error.contains(cause), "{line}: {error}");
    }
}

fn any_pad() -> impl Strategy<Value = Option<PadState>> {
    let force = prop_oneof![4 => Just(0), 2 => Just(255), 1 => any::<u8>()];
    let pad = |(forces, left, right): ([u8; 17], _, _)| {
        let mut pad = PadState { left, right, ..PadState::default() };
        Button::all().zip(forces).for_each(|((_, button), force)| button.set(&mut pad, force));
        pad
    };
    prop::option::of(
        (prop::array::uniform(force), any::<[u8; 2]>(), any::<[u8; 2]>()).prop_map(pad),
    )
}

proptest! {
    #[test]
    fn a_recording_reads_back_as_it_was_played(
        states in prop::collection::vec((0..2_usize, any_pad()), 1..8),
        arguments in prop::collection::vec(".{0,8}", 0..3),
    ) {
        let hooks = vec![("CLOUD::Move".into(), Mode::Verify)];
        let (iop_modules, starting_files) = (crate::IopModules::Disc, Some("a b.files".into()));
        let header = Header { iop_modules, starting_files, program: Some(7), clock: Some(1 << 30), arguments, hooks, ..Header::default() };
        let steps = states.iter().map(|&(port, state)| Action::Pad { port, state });
        let text = to_text(&header, &(0..).zip(steps).collect::<Vec<_>>());
        prop_assert_eq!(parse(&text).unwrap().0, header);
        let played = pads(&text);
        for (frame, (port, state)) in (0..).zip(states) {
            let last = played.iter().rfind(|step| step.0 <= frame && step.1 == port);
            prop_assert_eq!(last.unwrap().2, state);
        }
    }

    #[test]
    fn any_text_is_read_or_refused_with_its_line(
        text in "((\\+?[0-9]{1,21}|pad2|press|stick|left|write|call|hook|for|clock|wait until|within|save|a.state|<|x|all|=|\"|\\[|#|-1|.)[ \n]?){0,20}",
    ) {
        match parse(&text) {
            Ok((_, lines)) => prop_assert!(lines.is_sorted_by_key(|line| line.frame)),
            Err((line, _)) => prop_assert!((1..=text.lines().count()).contains(&line)),
        }
    }
}
