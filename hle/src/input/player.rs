//! Goes through a script's lines as the frames pass.
//!
//! A `wait until` stops the script's own count of frames, so every later line comes that much later.
//! A hold that has begun still lasts its real number of frames.

use std::collections::BTreeSet;

use super::holds::{HoldId, ScriptedPad};
use super::script::{Action, Line, Order, Wait};

/// What is to be done now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Vertical blanks since the run began.
    pub frame: u64,
    pub line: usize,
    pub action: Action,
}

pub enum Due<'a> {
    Step(Step),
    /// It has lasted this many frames. [`Player::end_wait`] lets the script go on.
    Wait {
        line: usize,
        wait: &'a Wait,
        frames: u64,
    },
}

#[derive(Default)]
pub struct Player {
    /// The index of the next line.
    next: usize,
    pads: [ScriptedPad; 2],
    /// The holds that are on: each one's last frame, its line and its port.
    holds: BTreeSet<(u64, usize, usize, HoldId)>,
    /// For each wait that has ended, the frames that it and all before it have taken.
    delays: Vec<u64>,
}

impl Player {
    fn frame_of(&self, line: &Line) -> u64 {
        line.frame.saturating_add(self.delays.last().copied().unwrap_or(0))
    }

    /// The next thing that is due at `frame` or before.
    pub fn due<'a>(&mut self, lines: &'a [Line], frame: u64) -> Option<Due<'a>> {
        let next = lines.get(self.next).map(|line| (self.frame_of(line), line));
        let next = next.filter(|&(at, _)| at <= frame);
        let acts = next.filter(|(_, line)| !matches!(line.order, Order::Wait(_)));
        if self.holds.first().is_some_and(|&(end, ..)| end <= acts.map_or(frame, |(at, _)| at)) {
            let (frame, line, port, hold) = self.holds.pop_first()?;
            self.pads[port].end_hold(hold);
            return Some(Due::Step(Step { frame, line, action: self.pad(port) }));
        }
        let (at, &Line { number: line, ref order, .. }) = next?;
        let action = match order {
            Order::Wait(wait) => return Some(Due::Wait { line, wait, frames: frame - at }),
            Order::Act(action) => action.clone(),
            &Order::Pad { port, ref change, frames } => {
                let hold = (at, line);
                self.holds.extend(frames.map(|it| (at.saturating_add(it), line, port, hold)));
                self.pads[port].apply(change, frames.map(|_| hold));
                self.pad(port)
            }
        };
        self.next += 1;
        Some(Due::Step(Step { frame: at, line, action }))
    }

    fn pad(&self, port: usize) -> Action {
        Action::Pad { port, state: self.pads[port].state() }
    }

    pub fn end_wait(&mut self, frames: u64) {
        self.delays.push(self.delays.last().unwrap_or(&0) + frames);
        self.next += 1;
    }

    /// Stands as it did after `frame`, with its waits as long as they were. `None` is before the run.
    pub fn seek(&mut self, lines: &[Line], frame: Option<u64>) {
        let mut delays = std::mem::take(self).delays.into_iter();
        while let Some(due) = frame.and_then(|frame| self.due(lines, frame)) {
            if let Due::Wait { frames, .. } = due {
                let before = self.delays.last().copied().unwrap_or(0);
                match delays.next().map(|delay| delay - before) {
                    Some(taken) if taken <= frames => self.end_wait(taken),
                    _ => break,
                }
            }
        }
    }

    pub fn is_over(&self, lines: &[Line]) -> bool {
        self.next == lines.len() && self.holds.is_empty()
    }

    /// The line that it is waiting at in `frame`, if it is.
    pub fn waits_at<'a>(&self, lines: &'a [Line], frame: u64) -> Option<&'a Line> {
        let next = lines.get(self.next)?;
        (matches!(next.order, Order::Wait(_)) && self.frame_of(next) <= frame).then_some(next)
    }

    /// How many frames the first `waits` waits have taken, once they have all ended.
    pub fn delay_after(&self, waits: usize) -> Option<u64> {
        waits.checked_sub(1).map_or(Some(0), |last| self.delays.get(last).copied())
    }
}
