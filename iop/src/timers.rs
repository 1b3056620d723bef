//! The six counters: 0 to 2 have 16 bits, 3 to 5 have 32.

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};
use twinstep_support::EE_CYCLES_PER_IOP_CYCLE;

use crate::{IOP_HZ, Intc, Irq, NEVER};

const IRQS: [Irq; 6] =
    [Irq::Timer0, Irq::Timer1, Irq::Timer2, Irq::Timer3, Irq::Timer4, Irq::Timer5];
/// The timers whose gate is the vertical blank and whose external clock is the scan line.
const VIDEO_TIMERS: [usize; 2] = [1, 3];
/// 13.5 MHz against 36.864 MHz.
const PIXEL_CLOCK: Rate = Rate { ticks: 375, cycles: 1024 };
const NTSC_LINE_EE_CYCLES: u64 = 18_743;
/// The horizontal blank, which is timer 0's gate, is the first 11 of a line's 64 parts.
const BLANK_PARTS: u64 = 11;
const LINE_PARTS: u64 = 64;

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    struct Mode(u16) {
        gated: bool @ 0,
        gate_mode: u8 @ 1..=2,
        zero_on_target: bool @ 3,
        interrupt_on_target: bool @ 4,
        interrupt_on_overflow: bool @ 5,
        repeat: bool @ 6,
        toggle: bool @ 7,
        external_clock: bool @ 8,
        eighth: bool @ 9,
        armed: bool @ 10,
        reached_target: bool @ 11,
        overflowed: bool @ 12,
        prescale: u8 @ 13..=14,
    }
}

/// What the blank does to a gated timer (PCSX2's IopCounters.cpp).
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gate {
    PauseInBlank,
    ClearAtEnd,
    /// The count is also cleared at both edges.
    OnlyInBlank,
    StartAtEnd,
}

impl Mode {
    fn gate(self) -> Gate {
        [Gate::PauseInBlank, Gate::ClearAtEnd, Gate::OnlyInBlank, Gate::StartAtEnd]
            [self.gate_mode() as usize]
    }
}

/// So many ticks in so many IOP cycles. Dividers run freely from power-on.
#[derive(Clone, Copy)]
struct Rate {
    ticks: u64,
    cycles: u64,
}

impl Rate {
    fn ticks_at(self, cycle: u64) -> u64 {
        cycle * self.ticks / self.cycles
    }

    fn cycle_of(self, tick: u64) -> u64 {
        (tick * self.cycles).div_ceil(self.ticks)
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Timer {
    count: u32,
    target: u32,
    mode: Mode,
    /// The cycle at which `count` was right.
    cycle: u64,
    paused: bool,
}

impl Timer {
    /// Ticks until the count next equals the target, and until it next wraps.
    fn distances(&self, range: u64) -> (u64, u64) {
        let (count, target) = (self.count as u64, self.target as u64);
        let to_target = if target > count { target - count } else { range - count + target };
        (to_target, range - count)
    }

    /// Returns whether the timer interrupts.
    fn advance(&mut self, ticks: u64, range: u64) -> bool {
        let (to_target, to_wrap) = self.distances(range);
        let reached = ticks >= to_target;
        let zeroes = self.mode.zero_on_target() && self.target != 0;
        let wrapped = ticks >= to_wrap && !(zeroes && to_target < to_wrap);
        self.count = if reached && zeroes {
            ((ticks - to_target) % self.target as u64) as u32
        } else {
            ((self.count as u64 + ticks) % range) as u32
        };
        let mode = &mut self.mode;
        // Without `repeat`, an event whose flag has not been read since the last one is silent.
        let fresh = |flag: bool| mode.repeat() || !flag;
        let interrupts = reached && mode.interrupt_on_target() && fresh(mode.reached_target())
            || wrapped && mode.interrupt_on_overflow() && fresh(mode.overflowed());
        mode.set_reached_target(mode.reached_target() || reached);
        mode.set_overflowed(mode.overflowed() || wrapped);
        if !interrupts {
            return false;
        }
        let armed = mode.armed();
        if !mode.repeat() {
            mode.set_armed(false);
        } else if mode.toggle() {
            mode.set_armed(!armed);
        }
        armed
    }

    /// Applies the gate at the start or the end of its blank.
    fn pass_edge(&mut self, start: bool) {
        let gate = self.mode.gate();
        if gate == Gate::OnlyInBlank || gate == Gate::ClearAtEnd && !start {
            self.count = 0;
        }
        self.paused = match gate {
            Gate::PauseInBlank => start,
            Gate::OnlyInBlank => !start,
            Gate::ClearAtEnd | Gate::StartAtEnd => self.paused && start,
        };
    }

    fn ticks_to_interrupt(&self, range: u64) -> Option<u64> {
        let (to_target, to_wrap) = self.distances(range);
        let causes = [
            self.mode.interrupt_on_target().then_some(to_target),
            self.mode.interrupt_on_overflow().then_some(to_wrap),
        ];
        let live = !self.paused && (self.mode.armed() || self.mode.repeat());
        causes.into_iter().flatten().min().filter(|_| live)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Timers {
    units: [Timer; 6],
    line_ee_cycles: u64,
    in_vblank: bool,
    due: u64,
}

impl Default for Timers {
    fn default() -> Self {
        let units = [Timer::default(); 6];
        Self { units, line_ee_cycles: NTSC_LINE_EE_CYCLES, in_vblank: false, due: NEVER }
    }
}

fn range_of(index: usize) -> u64 {
    if index < 3 { 1 << 16 } else { 1 << 32 }
}

fn index_of(address: u32) -> usize {
    let row = (address >> 4 & 3) as usize;
    if address & 0x400 == 0 { row } else { row + 3 }
}

impl Timers {
    pub(crate) fn reset(&mut self) {
        *self = Self { line_ee_cycles: self.line_ee_cycles, ..Self::default() };
    }

    #[inline]
    pub(crate) fn due(&self) -> u64 {
        self.due
    }

    fn rate(&self, index: usize) -> Rate {
        let mode = self.units[index].mode;
        let divided = |cycles| Rate { ticks: 1, cycles };
        match index {
            0 if mode.external_clock() => PIXEL_CLOCK,
            1 | 3 if mode.external_clock() => {
                Rate { ticks: EE_CYCLES_PER_IOP_CYCLE, cycles: self.line_ee_cycles.max(1) }
            }
            2 if mode.eighth() => divided(8),
            4 | 5 => divided([1, 8, 16, 256][mode.prescale() as usize]),
            _ => divided(1),
        }
    }

    /// The first edge of the horizontal blank after `cycle`, and whether it is the blank's start.
    fn next_hblank_edge(&self, cycle: u64) -> (u64, bool) {
        let ticks = EE_CYCLES_PER_IOP_CYCLE * LINE_PARTS;
        let parts = Rate { ticks, cycles: self.line_ee_cycles.max(1) };
        let part = parts.ticks_at(cycle);
        let starts = part % LINE_PARTS >= BLANK_PARTS;
        let edge = part - part % LINE_PARTS + if starts { LINE_PARTS } else { BLANK_PARTS };
        (parts.cycle_of(edge), starts)
    }

    fn advance(&mut self, index: usize, now: u64, intc: &mut Intc) {
        if index == 0 && self.units[0].mode.gated() {
            // Each edge is an event, so only a damaged state is more than a moment behind.
            let mut from = self.units[0].cycle.max(now.saturating_sub(IOP_HZ));
            while let (edge, start) = self.next_hblank_edge(from)
                && edge <= now
            {
                self.count_until(0, edge, intc);
                self.units[0].pass_edge(start);
                from = edge;
            }
        }
        self.count_until(index, now, intc);
    }

    fn count_until(&mut self, index: usize, now: u64, intc: &mut Intc) {
        let rate = self.rate(index);
        let timer = &mut self.units[index];
        let ticks = rate.ticks_at(now).saturating_sub(rate.ticks_at(timer.cycle));
        timer.cycle = now;
        if !timer.paused && timer.advance(ticks, range_of(index)) {
            intc.raise(IRQS[index]);
        }
    }

    fn schedule(&mut self) {
        let times = self.units.iter().enumerate().filter_map(|(index, timer)| {
            let ticks = timer.ticks_to_interrupt(range_of(index))?;
            let rate = self.rate(index);
            Some(rate.cycle_of(rate.ticks_at(timer.cycle) + ticks))
        });
        let first = &self.units[0];
        let edge = first.mode.gated().then(|| self.next_hblank_edge(first.cycle).0);
        self.due = times.chain(edge).min().unwrap_or(NEVER);
    }

    pub(crate) fn catch_up(&mut self, now: u64, intc: &mut Intc) {
        for index in 0..self.units.len() {
            self.advance(index, now, intc);
        }
        self.schedule();
    }

    pub(crate) fn set_line_cycles(&mut self, ee_cycles: u64, now: u64, intc: &mut Intc) {
        if ee_cycles != self.line_ee_cycles {
            self.catch_up(now, intc);
            self.line_ee_cycles = ee_cycles;
            self.schedule();
        }
    }

    pub(crate) fn vblank(&mut self, start: bool, now: u64, intc: &mut Intc) {
        self.in_vblank = start;
        for index in VIDEO_TIMERS {
            if !self.units[index].mode.gated() {
                continue;
            }
            self.advance(index, now, intc);
            self.units[index].pass_edge(start);
            self.schedule();
        }
    }

    pub(crate) fn read(&mut self, address: u32, now: u64, intc: &mut Intc) -> u32 {
        let index = index_of(address);
        self.advance(index, now, intc);
        let timer = &mut self.units[index];
        match address & 0xc {
            0 => timer.count,
            4 => {
                let cleared = timer.mode.with_reached_target(false).with_overflowed(false);
                let mode = std::mem::replace(&mut timer.mode, cleared.with_armed(true));
                if !mode.armed() {
                    self.schedule();
                }
                mode.0.into()
            }
            8 => timer.target,
            _ => 0,
        }
    }

    pub(crate) fn write(
        &mut self,
        address: u32,
        value: u32,
        lanes: u32,
        now: u64,
        intc: &mut Intc,
    ) {
        let index = index_of(address);
        self.advance(index, now, intc);
        let in_blank = if index == 0 { !self.next_hblank_edge(now).1 } else { self.in_vblank };
        let timer = &mut self.units[index];
        let merge = |old: u32| (old & !lanes | value) & (range_of(index) - 1) as u32;
        match address & 0xc {
            0 => timer.count = merge(timer.count),
            4 if lanes & 1 != 0 => {
                let mode = Mode(value as u16 & 0x63ff).with_armed(true);
                let has_signal = index == 0 || VIDEO_TIMERS.contains(&index);
                timer.paused = mode.gated()
                    && match mode.gate() {
                        Gate::PauseInBlank => in_blank || !has_signal,
                        Gate::ClearAtEnd => false,
                        Gate::OnlyInBlank => true,
                        Gate::StartAtEnd => has_signal,
                    };
                (timer.mode, timer.count) = (mode, 0);
            }
            8 => {
                timer.target = merge(timer.target);
                timer.mode.set_armed(timer.mode.armed() || !timer.mode.toggle());
            }
            _ => {}
        }
        self.schedule();
    }
}
