//! The VIF: a stream of commands that fills a vector unit's memories and starts its programs.
//!
//! The VIF keeps its own clock. It runs its unit up to that clock before it touches the unit's
//! memory, so a program sees each upload at the time that it arrives.

mod command;
mod registers;
#[cfg(test)]
mod tests;
mod unpack;
mod widen;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use twinstep_support::Unknowns;

use self::registers::{Code, Errors, Stat};
use self::unpack::Unpack;
use crate::{NoPort, Port, Vu};

/// The VIF runs on the bus clock, at half the EE's.
const BUS_CYCLE: u64 = 2;

/// Quadwords that the VIF holds beyond those that `STAT.FQC` counts (ps2autotests, vif/intstall).
const PREFETCH: usize = 2;

/// The DMA sends this many quadwords at a time, and only when the FIFO has room for all of them
/// (DobieStation's report of a console test, "Unusual VIF FIFO behaviour").
pub const DMA_SLICE: usize = 8;

/// The most cycles of a program that are interpreted to bring it exactly up to an UNPACK.
const CLOSE_RACE: u64 = 64;

/// Where VIF1 sends what is not for its vector unit. The defaults are VIF0's: there is no GIF.
pub trait Outlet: Port {
    /// Offers PATH2 data and returns how many quadwords the GIF took.
    fn direct(&mut self, data: &[u128], _yields_to_image: bool, _now: u64) -> usize {
        data.len()
    }

    /// Returns false if the GIF is not ready for the change yet.
    fn mask_path3(&mut self, _masked: bool, _now: u64) -> bool {
        true
    }

    /// When PATH3 ran out of work, or `None` while it has some.
    fn path3_idle_since(&self) -> Option<u64> {
        Some(0)
    }
}

impl Outlet for NoPort {}

/// How far the command in `CODE` has come.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
enum Phase {
    /// The next word is a command.
    #[default]
    Idle,
    /// Decoded, and waiting for the vector unit or the GIF.
    Waiting,
    Mask,
    Row(u8),
    Column(u8),
    Microprogram {
        byte: u32,
        words: u32,
    },
    Direct {
        quadwords: u32,
    },
    Unpack(Unpack),
    /// A DIRECT whose next quadword lies across two of the stream's, and the `count` words of it
    /// that have come.
    DirectWords {
        quadwords: u32,
        words: [u32; 3],
        count: u8,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vif {
    is_vif1: bool,
    /// The EE cycle up to which this VIF has worked.
    pub clock: u64,
    fifo: Vec<u128>,
    /// One bit for each FIFO entry that is a DMA tag, whose low half is not for the VIF.
    tags: u32,
    /// The next word of the oldest unfinished quadword.
    word: u8,
    phase: Phase,
    stat: Stat,
    errors: Errors,
    code: Code,
    mark: u16,
    cycle_length: u8,
    write_length: u8,
    mode: u8,
    mask: u32,
    row: [u32; 4],
    column: [u32; 4],
    base: u16,
    offset: u16,
    tops: u16,
    top: u16,
    itops: u16,
    itop: u16,
    stop_requested: bool,
    interrupt: bool,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

impl Vif {
    pub fn vif0() -> Self {
        Self::default()
    }

    pub fn vif1() -> Self {
        Self { is_vif1: true, ..Self::default() }
    }

    fn depth(&self) -> usize {
        if self.is_vif1 { 16 } else { 8 }
    }

    fn room(&self) -> usize {
        (self.depth() + PREFETCH).saturating_sub(self.fifo.len())
    }

    /// `STAT.FQC`. A command that has stalled the VIF still counts as a word in the FIFO.
    #[inline]
    fn queued(&self) -> usize {
        let words = self.fifo.len() * 4 + usize::from(self.stat.interrupt_stall());
        (words.saturating_sub(self.word.into()) / 4).saturating_sub(PREFETCH).min(self.depth())
    }

    #[inline]
    fn wants_slice(&self) -> bool {
        self.queued() + DMA_SLICE <= self.depth()
    }

    /// Whether a command waits for the vector unit or the GIF, or the VIF is stalled.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.stat.waiting_for_unit()
            || self.stat.waiting_for_gif()
            || self.stat.interrupt_stall()
            || self.stat.halted()
    }

    /// Whether the VIF is working, and only a few cycles ahead of a running program.
    #[inline]
    pub fn is_close_ahead_of(&self, vu: &Vu) -> bool {
        vu.running()
            && (1..=CLOSE_RACE).contains(&self.clock.wrapping_sub(vu.cycle))
            && !self.is_held()
    }

    /// Whether a wait can end with no sign of it: the EE restarts or resets a unit that a T bit has
    /// stopped without a store to any device, and MSKPATH3 has to be tried again.
    #[inline]
    pub fn needs_polling(&self, vu: &Vu) -> bool {
        matches!(self.phase, Phase::Waiting)
            && (vu.stopped_at_t_bit() || self.code.command() == command::MSKPATH3)
    }

    /// Whether [`Self::drain`] has anything to do.
    #[inline]
    pub fn has_work(&self) -> bool {
        !self.fifo.is_empty() || matches!(self.phase, Phase::Waiting)
    }

    /// Whether it is full and waits for a program that has run to `until` with no transfer going,
    /// so that nothing more can happen before then.
    #[inline]
    pub fn is_backed_up(&self, vu: &Vu, until: u64) -> bool {
        matches!(self.phase, Phase::Waiting)
            && !self.wants_slice()
            && vu.running()
            && !vu.kicking()
            && vu.cycle >= until
    }

    #[inline]
    pub fn take_interrupt(&mut self) -> bool {
        std::mem::take(&mut self.interrupt)
    }

    /// Works on the FIFO until it is empty, the VIF stalls or its clock reaches `until`.
    /// Returns whether it got anywhere.
    #[inline(always)]
    pub fn drain(&mut self, vu: &mut Vu, out: &mut impl Outlet, until: u64) -> bool {
        self.has_work() && self.work(vu, out, until)
    }

    fn work(&mut self, vu: &mut Vu, out: &mut impl Outlet, until: u64) -> bool {
        let before = (self.fifo.len(), self.word, self.clock);
        if self.tags & 1 != 0 {
            self.word = self.word.max(2);
        }
        if self.keeps_waiting(vu, out, until) {
            return before.1 != self.word;
        }
        let mut fifo = std::mem::take(&mut self.fifo);
        let mut done = 0;
        loop {
            if self.tags & 1 != 0 {
                self.word = self.word.max(2);
            }
            let run = (1 + (self.tags >> 1).trailing_zeros() as usize).min(fifo.len() - done);
            let used = self.process(&fifo[done..done + run], vu, out, until);
            done += used;
            self.tags = self.tags.unbounded_shr(used as u32);
            if used < run || done == fifo.len() {
                break;
            }
        }
        fifo.drain(..done);
        self.fifo = fifo;
        before != (self.fifo.len(), self.word, self.clock)
    }

    /// Takes data from DMA, of which `rest_of_slice` quadwords belong to a slice that has begun.
    /// Returns how many quadwords it took.
    pub fn push_slices(
        &mut self,
        data: &[u128],
        rest_of_slice: usize,
        vu: &mut Vu,
        out: &mut impl Outlet,
        until: u64,
    ) -> usize {
        self.drain(vu, out, until);
        let mut taken = if self.fifo.is_empty() { self.process(data, vu, out, until) } else { 0 };
        let mut end =
            rest_of_slice + taken.saturating_sub(rest_of_slice).next_multiple_of(DMA_SLICE);
        loop {
            let part = &data[taken..end.min(data.len())];
            self.fifo.extend_from_slice(part);
            taken += part.len();
            if taken == data.len() || !self.wants_slice() {
                return taken;
            }
            end += DMA_SLICE;
        }
    }

    /// Takes data from a store, and returns how many quadwords fitted.
    pub fn push(&mut self, data: &[u128], vu: &mut Vu, out: &mut impl Outlet, until: u64) -> usize {
        self.drain(vu, out, until);
        let used = if self.fifo.is_empty() { self.process(data, vu, out, until) } else { 0 };
        let queued = self.room().min(data.len() - used);
        if queued != 0 {
            self.fifo.extend_from_slice(&data[used..used + queued]);
        }
        used + queued
    }

    /// Queues the upper half of a DMA tag, if there is room.
    pub fn push_tag(&mut self, tag: u128) -> bool {
        if self.room() == 0 {
            return false;
        }
        self.tags |= 1 << self.fifo.len();
        self.fifo.push(tag);
        true
    }

    pub fn describe(&self) -> String {
        format!("STAT {:#010x}, CODE {:#010x}", self.register(0).unwrap_or(0), self.code.0)
    }

    pub fn hash_state(&self, hasher: &mut dyn Hasher) {
        for offset in (0..0x180).step_by(0x10) {
            hasher.write_u32(self.register(offset).unwrap_or(0));
        }
    }
}
