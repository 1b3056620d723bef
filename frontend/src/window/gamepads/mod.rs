//! Gamepads, which may come and go. The first is player 1, with the keyboard; the next is player 2.

mod system;
#[cfg(test)]
mod tests;

use gilrs::{Axis, Button, Gilrs};

use super::controls::Source;

/// A trigger at rest reads a little above zero.
const LEAST_PRESS: f32 = 0.1;

/// A DualShock's stick reaches its full reading on both axes at once, and a round gate does not.
const STICK_REACH: f32 = 1.33;

/// While remapping, an axis counts once it is pushed this far.
const CLEAR_PUSH: f32 = 0.7;

pub enum Motion {
    Press(Button),
    Move(Axis, f32),
}

/// What is asked of the system's gamepads.
pub trait Devices {
    type Id: Copy + PartialEq;
    type Motor;

    fn next_motion(&mut self) -> Option<Motion>;
    /// Each with its name.
    fn plugged(&self) -> impl Iterator<Item = (Self::Id, String)>;
    /// From 0 to 1.
    fn button(&self, id: Self::Id, button: Button) -> f32;
    /// From -1 (left or down) to 1.
    fn axis(&self, id: Self::Id, axis: Axis) -> f32;
    /// The small motor and the large, if the gamepad has them.
    fn motors(&mut self, id: Self::Id) -> Option<[Self::Motor; 2]>;
    fn turn(&mut self, motor: &Self::Motor, gain: f32);
}

#[derive(Debug, PartialEq)]
pub enum News {
    Notice(String),
    Pushed(Source),
}

struct Player<D: Devices> {
    id: D::Id,
    motors: Option<[D::Motor; 2]>,
    speeds: [u8; 2],
}

pub struct Gamepads<D: Devices = Gilrs> {
    devices: Option<D>,
    players: [Option<Player<D>>; 2],
}

impl Gamepads {
    pub fn new() -> Self {
        let gilrs = Gilrs::new().inspect_err(|error| tracing::warn!("no gamepads: {error}")).ok();
        Self { devices: gilrs, players: [None, None] }
    }
}

impl<D: Devices> Gamepads<D> {
    pub fn poll(&mut self) -> Vec<News> {
        let Some(devices) = &mut self.devices else { return Vec::new() };
        let pushed = |motion| match motion {
            Motion::Press(Button::Unknown) | Motion::Move(Axis::Unknown, _) => None,
            Motion::Press(button) => Some(Source::Button(button)),
            Motion::Move(axis, value) => {
                (value.abs() > CLEAR_PUSH).then_some(Source::Axis { axis, negative: value < 0.0 })
            }
        };
        let motions = std::iter::from_fn(|| devices.next_motion());
        let mut news: Vec<_> = motions.filter_map(pushed).map(News::Pushed).collect();
        for (port, number) in [(0, 1), (1, 2)] {
            if self.players[port]
                .take_if(|it| devices.plugged().all(|(id, _)| id != it.id))
                .is_some()
            {
                news.push(News::Notice(format!("Player {number}'s gamepad is unplugged")));
            }
            let is_free = |id| self.players.iter().flatten().all(|it| it.id != id);
            let free = devices.plugged().find(|(id, _)| is_free(*id));
            if let Some((id, name)) = free.filter(|_| self.players[port].is_none()) {
                news.push(News::Notice(format!("Player {number}: {name}")));
                self.players[port] =
                    Some(Player { id, motors: devices.motors(id), speeds: [0; 2] });
            }
        }
        news
    }

    pub fn is_plugged(&self, port: usize) -> bool {
        self.players[port].is_some()
    }

    /// From 0 to 1.
    pub fn level(&self, port: usize, source: Source) -> f32 {
        let (Some(devices), Some(player)) = (&self.devices, &self.players[port]) else {
            return 0.0;
        };
        let level = match source {
            Source::Button(button) => devices.button(player.id, button),
            Source::Axis { axis, negative } => {
                devices.axis(player.id, axis) * if negative { -STICK_REACH } else { STICK_REACH }
            }
        };
        if level < LEAST_PRESS { 0.0 } else { level.min(1.0) }
    }

    pub fn rumble(&mut self, port: usize, speeds: [u8; 2]) {
        let player = self.players[port].as_mut().filter(|it| it.speeds != speeds);
        let (Some(devices), Some(player)) = (&mut self.devices, player) else { return };
        player.speeds = speeds;
        // The small motor is either on or off.
        let gains = [f32::from(speeds[0].min(1)), f32::from(speeds[1]) / 255.0];
        for (motor, gain) in player.motors.iter().flatten().zip(gains) {
            devices.turn(motor, gain);
        }
    }
}
