//! A pad's buttons and sticks, as people name them.

use std::str::FromStr;

pub use twinstep_machine::{Buttons, PadState};

use super::parse::quote;

/// What is in each port.
pub type Pads = [Option<PadState>; 2];

/// One of a pad's buttons. It parses from its name in either case, or from `X` or `O`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    /// One that the guest can read.
    Plain(Buttons),
    /// The button that switches the pad's mode.
    Analog,
}

impl Button {
    /// Each button with its name.
    pub fn all() -> impl Iterator<Item = (&'static str, Self)> {
        let plain = Buttons::all().iter_names().map(|(name, button)| (name, Self::Plain(button)));
        plain.chain([("ANALOG", Self::Analog)])
    }

    pub(super) fn names() -> String {
        Self::all().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
    }

    fn sensor(self) -> Option<usize> {
        PadState::PRESSURE_ORDER.iter().position(|&button| Self::Plain(button) == self)
    }

    /// How hard the button is pressed: 0 is not at all.
    pub fn force(self, pad: &PadState) -> u8 {
        let pressed = match self {
            Self::Plain(button) => pad.buttons.contains(button),
            Self::Analog => pad.analog_button,
        };
        let partial = self.sensor().map(|sensor| pad.pressure[sensor]).filter(|&force| force > 0);
        if pressed { partial.unwrap_or(u8::MAX) } else { 0 }
    }

    /// Presses the button this hard: 0 releases it.
    pub fn set(self, pad: &mut PadState, force: u8) {
        match self {
            Self::Plain(button) => pad.buttons.set(button, force > 0),
            Self::Analog => pad.analog_button = force > 0,
        }
        if let Some(sensor) = self.sensor() {
            pad.pressure[sensor] = if force == u8::MAX { 0 } else { force };
        }
    }
}

impl FromStr for Button {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = match name {
            "x" | "X" => Some(Self::Plain(Buttons::CROSS)),
            "o" | "O" => Some(Self::Plain(Buttons::CIRCLE)),
            _ => Self::all().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|pair| pair.1),
        };
        found.ok_or_else(|| format!("{} is not a button: use {}", quote(name), Self::names()))
    }
}

/// The pad's reading for a stick's deflection, from -1 (left or up) to 1.
pub fn reading(deflection: f32) -> u8 {
    let reach = if deflection < 0.0 { 127.0 } else { 128.0 };
    (f32::from(PadState::CENTRE) + deflection * reach).round() as u8
}

/// The inverse of [`reading`].
pub fn deflection(reading: u8) -> f32 {
    let offset = f32::from(reading) - f32::from(PadState::CENTRE);
    offset / if offset < 0.0 { 127.0 } else { 128.0 }
}
