//! Levels that move by themselves: the ADSR envelope and volume sweeps. One stepper serves both.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::saturate;

bitfield! {
    /// ADSR1 and ADSR2. A rate is five bits of shift and two of step.
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct Adsr(pub u32): Debug {
        sustain_level: u8 @ 0..=3,
        decay_shift: u8 @ 4..=7,
        attack_rate: u8 @ 8..=14,
        attack_exponential: bool @ 15,
        release_shift: u8 @ 16..=20,
        release_exponential: bool @ 21,
        sustain_rate: u8 @ 22..=28,
        sustain_falls: bool @ 30,
        sustain_exponential: bool @ 31,
    }
}

bitfield! {
    /// VOLL, VOLR, MVOLL and MVOLR. Without `sweeps`, the other 15 bits are half the level.
    #[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
    pub(crate) struct VolumeSetting(pub u16): Debug {
        rate: u8 @ 0..=6,
        inverted: bool @ 12,
        falls: bool @ 13,
        exponential: bool @ 14,
        sweeps: bool @ 15,
    }
}

/// With every bit of its rate set, a level never steps.
const NEVER: u8 = 0x7f;

#[derive(Clone, Copy)]
struct Slope {
    rate: u8,
    falls: bool,
    exponential: bool,
    inverted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Level {
    pub value: i16,
    counter: u16,
}

impl Level {
    #[inline]
    fn tick(&mut self, Slope { rate, falls, exponential, inverted }: Slope) {
        if rate == NEVER {
            return;
        }
        let (shift, value) = (rate >> 2, i32::from(self.value));
        let inverted = inverted && !(exponential && falls);
        let step = 7 - i32::from(rate & 3);
        let mut step = (if falls == inverted { step } else { !step }) << 11u8.saturating_sub(shift);
        let mut pace = 0x8000u32 >> shift.saturating_sub(11);
        if exponential && falls {
            step = (step * value) >> 15;
        } else if exponential && value > 0x6000 {
            // An exponential rise is a linear one that slows to a quarter near the top.
            let (step_shift, pace_shift) = match shift {
                ..10 => (2, 0),
                10 => (1, 1),
                _ => (0, 2),
            };
            step >>= step_shift;
            pace >>= pace_shift;
        }
        self.counter = self.counter.wrapping_add(pace.max(1) as u16);
        if self.counter < 0x8000 {
            return;
        }
        self.counter = 0;
        self.value = saturate(match (falls, inverted) {
            (false, _) => value + step,
            (true, false) => (value + step).max(0),
            (true, true) => (value + step).min(0),
        });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Off,
    Attack,
    Decay,
    Sustain,
    Release,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub adsr: Adsr,
    pub level: Level,
    phase: Phase,
}

impl Envelope {
    #[inline]
    pub fn is_off(&self) -> bool {
        self.phase == Phase::Off
    }

    pub fn key_on(&mut self) {
        self.level = Level::default();
        self.phase = Phase::Attack;
    }

    pub fn key_off(&mut self) {
        if !matches!(self.phase, Phase::Off | Phase::Release) {
            self.enter(Phase::Release);
        }
    }

    pub fn silence(&mut self) {
        self.level = Level::default();
        self.phase = Phase::Off;
    }

    /// A write to ENVX. A voice that had ended is in its release again.
    pub fn set_level(&mut self, value: i16) {
        self.level.value = value;
        if self.is_off() && value != 0 {
            self.enter(Phase::Release);
        }
    }

    #[inline]
    pub fn tick(&mut self) {
        let adsr = self.adsr;
        let (rate, falls, exponential) = match self.phase {
            Phase::Off => return,
            Phase::Attack => (adsr.attack_rate(), false, adsr.attack_exponential()),
            Phase::Decay => (adsr.decay_shift() << 2, true, true),
            Phase::Sustain => {
                (adsr.sustain_rate(), adsr.sustain_falls(), adsr.sustain_exponential())
            }
            Phase::Release if adsr.release_shift() == NEVER >> 2 => (NEVER, true, false),
            Phase::Release => (adsr.release_shift() << 2, true, adsr.release_exponential()),
        };
        self.level.tick(Slope { rate, falls, exponential, inverted: false });
        let value = i32::from(self.level.value);
        match self.phase {
            Phase::Attack if value == 0x7fff => self.enter(Phase::Decay),
            Phase::Decay if value <= (i32::from(adsr.sustain_level()) + 1) * 0x800 => {
                self.enter(Phase::Sustain);
            }
            Phase::Release if value == 0 => self.silence(),
            _ => {}
        }
    }

    /// Ticks once for each of `levels`, noting the level before. It stops short of a tick that
    /// would end the voice, and returns how many it has made.
    pub fn run(&mut self, levels: &mut [i16]) -> usize {
        let mut done = 0;
        while done < levels.len() {
            let (before, left) = (*self, levels.len() - done - 1);
            self.tick();
            if self.is_off() {
                *self = before;
                break;
            }
            // A tick that only counts is followed by more of the same, until the counter is full.
            let mut repeats = 0;
            if *self == before {
                repeats = left;
            } else if self.phase == before.phase && self.level.counter > before.level.counter {
                let pace = self.level.counter - before.level.counter;
                repeats = left.min(usize::from((0x7fff - self.level.counter) / pace));
                self.level.counter += pace * repeats as u16;
            }
            levels[done..=done + repeats].fill(before.level.value);
            done += 1 + repeats;
        }
        done
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.level.counter = 0;
    }
}

/// A volume that is either fixed or sweeps from where it was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Volume {
    pub setting: VolumeSetting,
    pub level: Level,
    pub moving: bool,
}

impl Volume {
    pub fn set(&mut self, value: u16) {
        self.setting = VolumeSetting(value);
        self.moving = self.setting.sweeps() && self.setting.rate() != NEVER;
        self.level.counter = 0;
        if !self.setting.sweeps() {
            self.level.value = (value << 1) as i16;
        }
    }

    #[inline]
    pub fn tick(&mut self) {
        if !self.moving {
            return;
        }
        let setting = self.setting;
        let (falls, inverted) = (setting.falls(), setting.inverted());
        let exponential = setting.exponential();
        self.level.tick(Slope { rate: setting.rate(), falls, exponential, inverted });
        let end = match (falls, inverted) {
            (true, _) => 0,
            (false, false) => i16::MAX,
            (false, true) => i16::MIN,
        };
        self.moving = self.level.value != end;
    }
}
