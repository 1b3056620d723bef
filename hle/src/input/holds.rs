//! How a script's lines add up to the state of a pad.
//!
//! A line with `for` *holds* its controls until its time is up. Holds may overlap: a control follows
//! the latest hold that is still on, and then goes back to where the last line without `for` put it.

use std::collections::BTreeMap;

use twinstep_machine::PadState;

use super::pad::Button;

/// What one line does to a pad.
#[derive(Clone, Debug)]
pub enum Change {
    Buttons(Vec<(Button, u8)>),
    Stick { right: bool, position: [u8; 2] },
    ReleaseAll,
    Unplug,
}

/// Names a hold by its first frame and its line, so that a later one is greater.
pub type HoldId = (u64, usize);

struct Control<T> {
    resting: T,
    holds: BTreeMap<HoldId, T>,
}

impl<T: Copy> Control<T> {
    fn resting_at(resting: T) -> Self {
        Self { resting, holds: BTreeMap::new() }
    }

    fn set(&mut self, value: T, hold: Option<HoldId>) {
        match hold {
            Some(hold) => _ = self.holds.insert(hold, value),
            None => *self = Self::resting_at(value),
        }
    }

    fn value(&self) -> T {
        self.holds.last_key_value().map_or(self.resting, |(_, &value)| value)
    }
}

pub struct ScriptedPad {
    buttons: Vec<(Button, Control<u8>)>,
    /// The left one, then the right.
    sticks: [Control<[u8; 2]>; 2],
    plugged: Control<bool>,
}

impl Default for ScriptedPad {
    fn default() -> Self {
        Self {
            buttons: Button::all().map(|(_, button)| (button, Control::resting_at(0))).collect(),
            sticks: [(); 2].map(|()| Control::resting_at([PadState::CENTRE; 2])),
            plugged: Control::resting_at(true),
        }
    }
}

impl ScriptedPad {
    /// Any change but an unplugging also plugs the pad in.
    pub fn apply(&mut self, change: &Change, hold: Option<HoldId>) {
        match change {
            Change::Buttons(forces) => {
                for (button, control) in &mut self.buttons {
                    if let Some(&(_, force)) = forces.iter().rfind(|(named, _)| named == button) {
                        control.set(force, hold);
                    }
                }
            }
            &Change::Stick { right, position } => {
                self.sticks[usize::from(right)].set(position, hold);
            }
            Change::ReleaseAll => *self = Self::default(),
            Change::Unplug => {
                let Self { buttons, sticks, .. } = Self::default();
                (self.buttons, self.sticks) = (buttons, sticks);
                return self.plugged.set(false, hold);
            }
        }
        self.plugged.set(true, None);
    }

    pub fn end_hold(&mut self, hold: HoldId) {
        for (_, button) in &mut self.buttons {
            button.holds.remove(&hold);
        }
        for stick in &mut self.sticks {
            stick.holds.remove(&hold);
        }
        self.plugged.holds.remove(&hold);
    }

    pub fn state(&self) -> Option<PadState> {
        let [left, right] = self.sticks.each_ref().map(Control::value);
        let mut pad = PadState { left, right, ..PadState::default() };
        for (button, control) in &self.buttons {
            button.set(&mut pad, control.value());
        }
        self.plugged.value().then_some(pad)
    }
}
