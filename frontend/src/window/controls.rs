//! What the player can do, and the keys and gamepad inputs that do it.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result};
use serde::Deserializer;
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use twinstep_hle::pad::{Button, Buttons, PadState, reading};
use winit::keyboard::KeyCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hotkey {
    Pause,
    Step,
    FastForward,
    Rewind,
    SaveState,
    LoadState,
    NextSlot,
    Screenshot,
    FullScreen,
    Hooks,
    Speed,
    Controls,
    States,
    Memory,
    Draws,
    Video,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Button(Button),
    /// Axes 0 to 3 are the left stick's x and y, then the right's.
    Stick {
        axis: usize,
        sign: f32,
    },
    Hotkey(Hotkey),
}

pub struct Control {
    pub name: &'static str,
    pub effect: Effect,
    key: &'static str,
    gamepad: &'static str,
}

const fn button(
    name: &'static str,
    button: Buttons,
    key: &'static str,
    gamepad: &'static str,
) -> Control {
    Control { name, effect: Effect::Button(Button::Plain(button)), key, gamepad }
}

const fn stick(
    name: &'static str,
    axis: usize,
    sign: f32,
    key: &'static str,
    gamepad: &'static str,
) -> Control {
    Control { name, effect: Effect::Stick { axis, sign }, key, gamepad }
}

const fn hotkey(name: &'static str, hotkey: Hotkey, key: &'static str) -> Control {
    Control { name, effect: Effect::Hotkey(hotkey), key, gamepad: NONE }
}

pub const NONE: &str = "none";

pub const CONTROLS: &[Control] = &[
    button("up", Buttons::UP, "ArrowUp", "DPadUp"),
    button("down", Buttons::DOWN, "ArrowDown", "DPadDown"),
    button("left", Buttons::LEFT, "ArrowLeft", "DPadLeft"),
    button("right", Buttons::RIGHT, "ArrowRight", "DPadRight"),
    button("cross", Buttons::CROSS, "KeyK", "South"),
    button("circle", Buttons::CIRCLE, "KeyL", "East"),
    button("square", Buttons::SQUARE, "KeyJ", "West"),
    button("triangle", Buttons::TRIANGLE, "KeyI", "North"),
    button("start", Buttons::START, "Enter", "Start"),
    button("select", Buttons::SELECT, "ShiftRight", "Select"),
    button("l1", Buttons::L1, "KeyQ", "LeftTrigger"),
    button("r1", Buttons::R1, "KeyE", "RightTrigger"),
    button("l2", Buttons::L2, "Digit1", "LeftTrigger2"),
    button("r2", Buttons::R2, "Digit3", "RightTrigger2"),
    button("l3", Buttons::L3, "Digit2", "LeftThumb"),
    button("r3", Buttons::R3, "Digit4", "RightThumb"),
    Control {
        name: "analog",
        effect: Effect::Button(Button::Analog),
        key: "KeyM",
        gamepad: "Mode",
    },
    stick("left_stick_up", 1, -1.0, "KeyW", "LeftStickY+"),
    stick("left_stick_down", 1, 1.0, "KeyS", "LeftStickY-"),
    stick("left_stick_left", 0, -1.0, "KeyA", "LeftStickX-"),
    stick("left_stick_right", 0, 1.0, "KeyD", "LeftStickX+"),
    stick("right_stick_up", 3, -1.0, "KeyT", "RightStickY+"),
    stick("right_stick_down", 3, 1.0, "KeyG", "RightStickY-"),
    stick("right_stick_left", 2, -1.0, "KeyF", "RightStickX-"),
    stick("right_stick_right", 2, 1.0, "KeyH", "RightStickX+"),
    hotkey("pause", Hotkey::Pause, "Space"),
    hotkey("step", Hotkey::Step, "KeyN"),
    hotkey("fast_forward", Hotkey::FastForward, "Tab"),
    hotkey("rewind", Hotkey::Rewind, "Backspace"),
    hotkey("save_state", Hotkey::SaveState, "F5"),
    hotkey("next_slot", Hotkey::NextSlot, "F6"),
    hotkey("load_state", Hotkey::LoadState, "F8"),
    hotkey("screenshot", Hotkey::Screenshot, "F12"),
    hotkey("full_screen", Hotkey::FullScreen, "F11"),
    hotkey("hook_panel", Hotkey::Hooks, "F1"),
    hotkey("speed_panel", Hotkey::Speed, "F2"),
    hotkey("controls_panel", Hotkey::Controls, "F3"),
    hotkey("state_panel", Hotkey::States, "F4"),
    hotkey("memory_panel", Hotkey::Memory, "F7"),
    hotkey("draw_panel", Hotkey::Draws, "F9"),
    hotkey("video", Hotkey::Video, "F10"),
];

/// A part of a gamepad that goes from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Button(gilrs::Button),
    Axis { axis: gilrs::Axis, negative: bool },
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Button(button) => write!(f, "{button:?}"),
            Self::Axis { axis, negative } => {
                write!(f, "{axis:?}{}", if negative { '-' } else { '+' })
            }
        }
    }
}

/// The variant of an enum that has this name, in any case.
fn variant<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(AnyCase(name)).ok()
}

/// Only a deserializer is told the names of another crate's variants.
struct AnyCase<'a>(&'a str);

impl<'de> Deserializer<'de> for AnyCase<'_> {
    type Error = serde::de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_str(self.0)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let found = variants.iter().find(|variant| variant.eq_ignore_ascii_case(self.0));
        visitor.visit_enum(found.copied().unwrap_or(self.0).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// A key by its place on a US keyboard: `ArrowUp`, `KeyK` or just `K`.
fn parse_key(name: &str) -> Option<KeyCode> {
    let short = |prefix| variant(&format!("{prefix}{name}"));
    variant(name).or_else(|| short("Key")).or_else(|| short("Digit"))
}

fn parse_source(name: &str) -> Option<Source> {
    match name.strip_suffix(['+', '-']) {
        Some(axis) => Some(Source::Axis { axis: variant(axis)?, negative: name.ends_with('-') }),
        None => variant(name).map(Source::Button),
    }
}

/// What differs from the defaults, by the control's name.
pub type Choices = BTreeMap<String, String>;

/// One entry for each of [`CONTROLS`].
#[derive(Clone)]
pub struct Bindings {
    pub keys: Vec<Option<KeyCode>>,
    pub sources: Vec<Option<Source>>,
}

impl Bindings {
    pub fn new(keyboard: &Choices, gamepad: &Choices) -> Result<Self> {
        let keys =
            resolve(keyboard, |control| control.key, parse_key, "a key such as K or ArrowUp");
        let example = "a gamepad's input such as South or LeftStickX+";
        let sources = resolve(gamepad, |control| control.gamepad, parse_source, example);
        Ok(Self { keys: keys.context("[keyboard]")?, sources: sources.context("[gamepad]")? })
    }

    pub fn key_of(&self, hotkey: Hotkey) -> Option<KeyCode> {
        self.keys[CONTROLS.iter().position(|control| control.effect == Effect::Hotkey(hotkey))?]
    }
}

/// An input that the user has given to one control leaves the one that has it by default.
fn resolve<T: PartialEq + Copy>(
    choices: &Choices,
    default: fn(&Control) -> &'static str,
    parse: fn(&str) -> Option<T>,
    wanted: &str,
) -> Result<Vec<Option<T>>> {
    let mut chosen = BTreeMap::new();
    for (name, value) in choices {
        let index = CONTROLS.iter().position(|control| control.name.eq_ignore_ascii_case(name));
        let is_none = value.is_empty() || value.eq_ignore_ascii_case(NONE);
        let input = || parse(value).with_context(|| format!("{name}: `{value}` is not {wanted}"));
        let input = (!is_none).then(input).transpose()?;
        if let Some(index) = index {
            chosen.insert(index, input);
        } else {
            tracing::warn!("the settings name a control `{name}`, and there is none");
        }
    }
    let binding = |(index, control)| {
        let is_free = |input: &T| !chosen.values().any(|taken| *taken == Some(*input));
        chosen.get(&index).copied().unwrap_or_else(|| parse(default(control)).filter(is_free))
    };
    Ok(CONTROLS.iter().enumerate().map(binding).collect())
}

/// The pad, given how far each of [`CONTROLS`] is pushed, from 0 to 1.
pub fn pad_state(level: impl Fn(usize) -> f32) -> PadState {
    let (mut pad, mut axes) = (PadState::default(), [0.0_f32; 4]);
    for (index, control) in CONTROLS.iter().enumerate() {
        match control.effect {
            Effect::Button(button) => button.set(&mut pad, (level(index) * 255.0) as u8),
            Effect::Stick { axis, sign } => axes[axis] += sign * level(index),
            Effect::Hotkey(_) => {}
        }
    }
    let [left_x, left_y, right_x, right_y] = axes.map(reading);
    PadState { left: [left_x, left_y], right: [right_x, right_y], ..pad }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(name: &str) -> usize {
        CONTROLS.iter().position(|control| control.name == name).unwrap()
    }

    #[test]
    fn every_default_is_a_real_input_of_its_own() {
        let Bindings { keys, sources } = Bindings::new(&Choices::new(), &Choices::new()).unwrap();
        for (at, control) in CONTROLS.iter().enumerate() {
            assert!(keys[at].is_some() && !keys[..at].contains(&keys[at]), "{}", control.name);
            let shown = sources[at].map_or(NONE.into(), |source| source.to_string());
            assert_eq!(shown, control.gamepad);
        }
    }

    #[test]
    fn a_chosen_key_leaves_its_default_control() {
        let choices = Choices::from([("Cross".into(), "w".into())]);
        let keys = Bindings::new(&choices, &Choices::new()).unwrap().keys;
        assert_eq!(
            (keys[index("cross")], keys[index("left_stick_up")]),
            (Some(KeyCode::KeyW), None)
        );
    }

    #[test]
    fn levels_become_pressure_and_deflection() {
        let pushed =
            [("l2", 0.5), ("cross", 1.0), ("left_stick_up", 1.0), ("right_stick_right", 0.5)];
        let pad = pad_state(|at| pushed.iter().find(|p| index(p.0) == at).map_or(0.0, |p| p.1));
        assert_eq!(pad.buttons, Buttons::L2 | Buttons::CROSS);
        assert_eq!((pad.left, pad.right), ([127, 0], [191, 127]));
        assert_eq!(Button::Plain(Buttons::L2).force(&pad), 127);
    }
}
