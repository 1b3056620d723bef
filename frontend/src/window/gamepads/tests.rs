use twinstep_hle::pad::{Buttons, PadState};

use super::*;
use crate::window::controls::{Bindings, Choices, pad_state};

/// Gamepads named by a letter. Only `a` is ever touched, and `c` has no motors.
#[derive(Default)]
struct Table {
    plugged: Vec<char>,
    buttons: Vec<(Button, f32)>,
    axes: Vec<(Axis, f32)>,
    motions: Vec<Motion>,
    turned: Vec<String>,
}

impl Devices for Table {
    type Id = char;
    type Motor = String;

    fn next_motion(&mut self) -> Option<Motion> {
        self.motions.pop()
    }

    fn plugged(&self) -> impl Iterator<Item = (char, String)> {
        self.plugged.iter().map(|&id| (id, id.into()))
    }

    fn button(&self, id: char, button: Button) -> f32 {
        self.buttons.iter().find(|it| (id, it.0) == ('a', button)).map_or(0.0, |it| it.1)
    }

    fn axis(&self, id: char, axis: Axis) -> f32 {
        self.axes.iter().find(|it| (id, it.0) == ('a', axis)).map_or(0.0, |it| it.1)
    }

    fn motors(&mut self, id: char) -> Option<[String; 2]> {
        (id != 'c').then(|| ["small", "large"].map(|size| format!("{id} {size}")))
    }

    fn turn(&mut self, motor: &String, gain: f32) {
        self.turned.push(format!("{motor} {gain}"));
    }
}

impl Gamepads<Table> {
    fn with(plugged: &str) -> Self {
        let mut pads = Self { devices: Some(Table::default()), players: [None, None] };
        pads.plug(plugged);
        pads
    }

    fn table(&mut self) -> &mut Table {
        self.devices.as_mut().unwrap()
    }

    fn plug(&mut self, plugged: &str) -> Vec<News> {
        self.table().plugged = plugged.chars().collect();
        self.poll()
    }

    fn pad(&self, port: usize) -> PadState {
        let sources = Bindings::new(&Choices::new(), &Choices::new()).unwrap().sources;
        pad_state(|control| sources[control].map_or(0.0, |source| self.level(port, source)))
    }
}

#[test]
fn a_player_keeps_their_gamepad_while_others_come_and_go() {
    let mut pads = Gamepads::with("");
    for (plugged, notices, ports) in [
        ("a", &["Player 1: a"][..], [true, false]),
        ("abc", &["Player 2: b"], [true, true]),
        ("bc", &["Player 1's gamepad is unplugged", "Player 1: c"], [true, true]),
        ("b", &["Player 1's gamepad is unplugged"], [false, true]),
        ("ab", &["Player 1: a"], [true, true]),
        ("ab", &[], [true, true]),
    ] {
        let notices: Vec<_> = notices.iter().map(|&text| News::Notice(text.into())).collect();
        assert_eq!(pads.plug(plugged), notices);
        assert_eq!([0, 1].map(|port| pads.is_plugged(port)), ports);
    }
}

#[test]
fn buttons_triggers_and_sticks_reach_their_own_port_until_unplugged() {
    let mut pads = Gamepads::with("ab");
    pads.table().buttons =
        vec![(Button::South, 1.0), (Button::LeftTrigger2, 0.5), (Button::RightTrigger2, 0.05)];
    // The corner of a round gate, and a stick that does not quite centre.
    pads.table().axes =
        vec![(Axis::LeftStickX, 0.71), (Axis::LeftStickY, 0.71), (Axis::RightStickX, -0.05)];
    let pad = pads.pad(0);
    assert_eq!(pad.buttons, Buttons::CROSS | Buttons::L2);
    assert!(pad.pressure.contains(&127));
    assert!(pad.left[0] > 245 && pad.left[1] < 10, "{:?}", pad.left);
    assert_eq!((pad.right, pads.pad(1)), ([PadState::CENTRE; 2], PadState::default()));
    pads.plug("b");
    assert_eq!(pads.pad(0), PadState::default());
}

#[test]
fn remapping_hears_only_a_clear_push() {
    let mut pads = Gamepads::with("a");
    pads.table().motions = vec![
        Motion::Press(Button::North),
        Motion::Press(Button::Unknown),
        Motion::Move(Axis::LeftStickX, 0.3),
        Motion::Move(Axis::RightStickY, -0.9),
    ];
    let stick = Source::Axis { axis: Axis::RightStickY, negative: true };
    assert_eq!(pads.poll(), [stick, Source::Button(Button::North)].map(News::Pushed));
}

#[test]
fn motors_are_told_of_each_change_and_again_after_plugging_in() {
    let mut pads = Gamepads::with("ac");
    for (port, speeds) in [(0, [0, 0]), (0, [255, 51]), (0, [255, 51]), (1, [1, 255])] {
        pads.rumble(port, speeds);
    }
    pads.plug("c");
    pads.plug("bc");
    pads.rumble(0, [255, 51]);
    pads.rumble(0, [0, 0]);
    let turned = ["a small 1", "a large 0.2", "b small 1", "b large 0.2", "b small 0", "b large 0"];
    assert_eq!(pads.table().turned, turned);
}
