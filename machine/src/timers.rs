//! The EE's four timers. A count is worked out when it is read or when it is due to interrupt.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::scheduler::NEVER;
use crate::video::Beam;

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    struct Mode(u32): Debug {
        clock: u8 @ 0..=1,
        gated: bool @ 2,
        gated_by_vblank: bool @ 3,
        gate_mode: u8 @ 4..=5,
        zero_on_compare: bool @ 6,
        counting: bool @ 7,
        compare_interrupt: bool @ 8,
        overflow_interrupt: bool @ 9,
        compared: bool @ 10,
        overflowed: bool @ 11,
    }
}

/// The two flags in `Tn_MODE`, which a one clears.
pub const FLAGS: u32 = 0xc00;
const LINE_CLOCK: u8 = 3;
const WRAP: u64 = 0x1_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Hblank,
    Vblank,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Timer {
    /// Tn_COUNT.
    count: u16,
    /// Tn_MODE.
    mode: Mode,
    /// Tn_COMP.
    compare: u16,
    /// Tn_HOLD.
    hold: u16,
    /// The reading of the timer's clock source at which `count` was right.
    ticks: u64,
    gate_high: bool,
}

impl Timer {
    /// The bus clock, over 1, 16 or 256, as a shift of EE cycles.
    fn shift(&self) -> u8 {
        1 + 4 * self.mode.clock()
    }

    fn ticks_at(&self, now: u64, beam: &Beam) -> u64 {
        if self.mode.clock() == LINE_CLOCK { beam.lines(now) } else { now >> self.shift() }
    }

    fn gate(&self) -> Option<Gate> {
        match (self.mode.gated(), self.mode.gated_by_vblank()) {
            (true, true) => Some(Gate::Vblank),
            (true, false) if self.mode.clock() != LINE_CLOCK => Some(Gate::Hblank),
            _ => None,
        }
    }

    fn running(&self) -> bool {
        let held = match self.gate() {
            Some(_) => self.mode.gate_mode() == 0 && self.gate_high,
            // With the horizontal blank as both clock and gate, a console's timer stands still.
            None => self.mode.gated(),
        };
        self.mode.counting() && !held
    }

    fn ticks_to_compare(&self) -> u64 {
        u64::from(self.compare.wrapping_sub(self.count).wrapping_sub(1)) + 1
    }

    fn ticks_to_overflow(&self) -> Option<u64> {
        let ticks = WRAP - u64::from(self.count);
        (!self.mode.zero_on_compare() || ticks <= self.ticks_to_compare()).then_some(ticks)
    }

    /// Brings the count up to `now`. Only a flag that goes from clear to set interrupts.
    fn advance(&mut self, now: u64, beam: &Beam) -> bool {
        let ticks = self.ticks_at(now, beam).max(self.ticks);
        let passed = ticks - std::mem::replace(&mut self.ticks, ticks);
        if !self.running() {
            return false;
        }
        let before = self.mode.0;
        let past_compare = passed.checked_sub(self.ticks_to_compare());
        if past_compare.is_some() && self.mode.compare_interrupt() {
            self.mode.set_compared(true);
        }
        if self.ticks_to_overflow().is_some_and(|to| passed >= to) && self.mode.overflow_interrupt()
        {
            self.mode.set_overflowed(true);
        }
        self.count = match past_compare {
            Some(past) if self.mode.zero_on_compare() && self.compare != 0 => {
                (past % u64::from(self.compare)) as u16
            }
            _ => self.count.wrapping_add(passed as u16),
        };
        self.mode.0 != before
    }

    fn next_interrupt(&self, beam: &Beam) -> u64 {
        let compare = (self.mode.compare_interrupt() && !self.mode.compared())
            .then(|| self.ticks_to_compare());
        let overflow = self
            .ticks_to_overflow()
            .filter(|_| self.mode.overflow_interrupt() && !self.mode.overflowed());
        match compare.into_iter().chain(overflow).min().filter(|_| self.running()) {
            None => NEVER,
            Some(ticks) if self.mode.clock() == LINE_CLOCK => beam.time_of_line(self.ticks + ticks),
            Some(ticks) => (self.ticks + ticks) << self.shift(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timers {
    timers: [Timer; 4],
}

impl Timers {
    /// Brings all timers up to `now`, and returns a bit for each one that interrupts.
    pub fn advance(&mut self, now: u64, beam: &Beam) -> u32 {
        let timers = self.timers.iter_mut().enumerate();
        timers.map(|(index, timer)| u32::from(timer.advance(now, beam)) << index).sum()
    }

    pub fn next_interrupt(&self, beam: &Beam) -> u64 {
        self.timers.iter().map(|timer| timer.next_interrupt(beam)).min().unwrap_or(NEVER)
    }

    pub fn watch_hblank(&self) -> bool {
        self.timers.iter().any(|timer| timer.gate() == Some(Gate::Hblank))
    }

    /// A blank starts (`high`) or ends. Advance first.
    pub fn gate_edge(&mut self, gate: Gate, high: bool) {
        for timer in self.timers.iter_mut().filter(|timer| timer.gate() == Some(gate)) {
            let resets_on = if high { 1 } else { 2 };
            if timer.gate_high != high && timer.mode.gate_mode() & resets_on != 0 {
                timer.count = 0;
            }
            timer.gate_high = high;
        }
    }

    /// An SBUS interrupt copies the counts of timers 0 and 1 to their HOLD registers. Advance first.
    pub fn latch_hold(&mut self) {
        for timer in &mut self.timers[..2] {
            timer.hold = timer.count;
        }
    }

    /// The register at `offset` from 0x1000_0000. Advance first.
    pub fn read(&self, offset: u32) -> Option<u32> {
        let timer = &self.timers[(offset >> 11 & 3) as usize];
        match offset & 0x7ff {
            0x00 => Some(timer.count.into()),
            0x10 => Some(timer.mode.0),
            0x20 => Some(timer.compare.into()),
            0x30 => Some(timer.hold.into()),
            _ => None,
        }
    }

    /// Returns whether there is a register at `offset`. Advance first.
    pub fn write(&mut self, offset: u32, value: u32, now: u64, beam: &Beam) -> bool {
        let timer = &mut self.timers[(offset >> 11 & 3) as usize];
        match offset & 0x7ff {
            0x00 => timer.count = value as u16,
            0x10 => {
                timer.mode = Mode(value & 0x3ff | timer.mode.0 & FLAGS & !value);
                timer.ticks = timer.ticks_at(now, beam);
                timer.gate_high = match timer.gate() {
                    Some(Gate::Vblank) => beam.in_vblank,
                    _ => beam.hblank(now).0,
                };
            }
            0x20 => timer.compare = value as u16,
            0x30 => timer.hold = value as u16,
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(mode: u32, compare: u32) -> (Timers, Beam) {
        let beam = Beam::new(twinstep_gs::Gs::new().video());
        let mut timers = Timers::default();
        timers.write(0x820, compare, 0, &beam);
        timers.write(0x810, mode, 0, &beam);
        (timers, beam)
    }

    #[test]
    fn a_compare_interrupts_once_until_its_flag_is_cleared() {
        let (mut timers, beam) = started(0x1c1, 100);
        assert_eq!(timers.next_interrupt(&beam), 3200);
        assert_eq!(timers.advance(3199, &beam), 0);
        assert_eq!(timers.advance(3264, &beam), 2);
        assert_eq!(timers.read(0x800), Some(2));
        assert_eq!((timers.advance(9000, &beam), timers.next_interrupt(&beam)), (0, NEVER));
        timers.write(0x810, 0x5c1, 9000, &beam);
        assert_eq!(timers.next_interrupt(&beam), 9600);
    }

    #[test]
    fn a_timer_counts_lines_and_overflows() {
        let (mut timers, beam) = started(0x283, 0);
        timers.write(0x800, 0xfffe, 0, &beam);
        let due = timers.next_interrupt(&beam);
        assert!(due.abs_diff(2 * beam.cycles_per_line()) <= 2);
        assert_eq!((timers.advance(due - 1, &beam), timers.advance(due, &beam)), (0, 2));
    }

    #[test]
    fn a_gate_holds_or_resets_the_count() {
        for (mode, count) in [(0x8c, 100), (0x9c, 100), (0xac, 50)] {
            let (mut timers, beam) = started(mode, 0);
            for (time, high) in [(100, true), (200, false)] {
                timers.advance(time, &beam);
                timers.gate_edge(Gate::Vblank, high);
            }
            timers.advance(300, &beam);
            assert_eq!(timers.read(0x800), Some(count), "mode {mode:#x}");
        }
    }
}
