//! The pads, and the script that may be holding them.

use twinstep_machine::PadState;

use super::{Game, flatten};
use crate::input::Action;
use crate::pad::Button;
use crate::{Error, Replay, Result};

impl Game {
    /// Holds a button of pad 1 until it is released. It is named as in a script: `UP`, `CROSS`, `L1`.
    pub fn hold(&mut self, button: &str) -> Result<()> {
        self.push(button, u8::MAX)
    }

    /// Lets go of a button of pad 1.
    pub fn release(&mut self, button: &str) -> Result<()> {
        self.push(button, 0)
    }

    fn push(&mut self, button: &str, force: u8) -> Result<()> {
        let mut pad = self.pad(0).unwrap_or_default();
        button.parse::<Button>().map_err(Error::of)?.set(&mut pad, force);
        self.set_pad(0, Some(pad));
        Ok(())
    }

    /// The buttons and sticks of the pad in port 0 or 1, if there is one.
    pub fn pad(&self, port: usize) -> Option<PadState> {
        self.session.machine().iop().pad(port)
    }

    /// Sets all the buttons and sticks of the pad in port 0 or 1. `None` unplugs it.
    pub fn set_pad(&mut self, port: usize, pad: Option<PadState>) {
        if self.pad(port) != pad {
            self.input.set_pad(port % 2, pad, &mut self.session);
        }
    }

    /// The speeds of a pad's small and large motors.
    pub fn rumble(&self, port: usize) -> [u8; 2] {
        self.session.machine().rumble(port)
    }

    /// Whether the script has lines still to come. Until it has none, a player only watches.
    pub fn is_scripted(&self) -> bool {
        self.input.is_playing(&self.session)
    }

    /// The number of frames after which the script says `end`, if it does. It is known only once
    /// each `wait until` before that has ended.
    pub fn script_end(&self) -> Option<u64> {
        self.input.end()
    }

    /// The script and line of a `wait until` that is waiting now.
    pub fn open_wait(&self) -> Option<String> {
        self.input.open_wait(&self.session)
    }

    /// How the run compares with the recording that it plays. `None` if there are no hashes to check.
    pub fn replay(&self) -> Option<Replay> {
        self.input.replay()
    }

    /// Does what a script's line can do, so that a recording has it.
    pub(super) fn act(&mut self, action: Action) -> Result<()> {
        self.input.act(action, &mut self.session).map(drop).map_err(flatten)
    }
}
