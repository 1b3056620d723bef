//! The system's gamepads, through gilrs.

use gilrs::ev::state::ButtonData;
use gilrs::ff::{BaseEffect, BaseEffectType, Effect, EffectBuilder};
use gilrs::{Axis, Button, EventType, GamepadId, Gilrs};

use super::{Devices, Motion};

impl Devices for Gilrs {
    type Id = GamepadId;
    type Motor = Effect;

    fn next_motion(&mut self) -> Option<Motion> {
        std::iter::from_fn(|| self.next_event()).find_map(|event| match event.event {
            EventType::ButtonPressed(button, _) => Some(Motion::Press(button)),
            EventType::AxisChanged(axis, value, _) => Some(Motion::Move(axis, value)),
            _ => None,
        })
    }

    fn plugged(&self) -> impl Iterator<Item = (GamepadId, String)> {
        self.gamepads().map(|(id, gamepad)| (id, gamepad.name().to_owned()))
    }

    fn button(&self, id: GamepadId, button: Button) -> f32 {
        let gamepad = self.connected_gamepad(id);
        gamepad.and_then(|it| it.button_data(button).map(ButtonData::value)).unwrap_or(0.0)
    }

    fn axis(&self, id: GamepadId, axis: Axis) -> f32 {
        self.connected_gamepad(id).map_or(0.0, |gamepad| gamepad.value(axis))
    }

    fn motors(&mut self, id: GamepadId) -> Option<[Effect; 2]> {
        let mut motor = |kind| {
            let effect = BaseEffect { kind, ..BaseEffect::default() };
            EffectBuilder::new().add_effect(effect).gamepads(&[id]).finish(self).ok()
        };
        let magnitude = u16::MAX;
        Some([
            motor(BaseEffectType::Weak { magnitude })?,
            motor(BaseEffectType::Strong { magnitude })?,
        ])
    }

    fn turn(&mut self, motor: &Effect, gain: f32) {
        // A pad that has just been pulled out is noticed at the next poll.
        _ = if gain > 0.0 {
            motor.set_gain(gain).and_then(|()| motor.play())
        } else {
            motor.stop()
        };
    }
}
