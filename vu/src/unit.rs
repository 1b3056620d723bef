//! A vector unit: its state, its memories, and running it against the clock.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use twinstep_support::{Block, Unknowns};

use crate::control::Control;
use crate::interpreter::{Decoded, Flow};
use crate::kick::Kick;
use crate::pipeline::Pipeline;
use crate::recompiler::Recompiler;
use crate::{Port, Registers};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Unit {
    Vu0,
    Vu1,
}

impl Unit {
    /// The size of each of the unit's two memories.
    pub const fn memory_bytes(self) -> usize {
        match self {
            Self::Vu0 => 4096,
            Self::Vu1 => 16384,
        }
    }

    pub(crate) const fn pc_mask(self) -> u16 {
        (self.memory_bytes() / 8 - 1) as u16
    }

    pub(crate) const fn address_mask(self) -> u16 {
        (self.memory_bytes() / 16 - 1) as u16
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[repr(C)]
pub struct Vu {
    /// Complete whenever no program runs. While one does, see [`Vu::settle`].
    pub regs: Registers,
    pub(crate) pipeline: Pipeline,
    pub(crate) kick: Kick,
    /// The time up to which the unit has run.
    pub cycle: u64,
    /// Pairs executed.
    #[serde(skip)]
    pub instructions: u64,
    /// The part of `instructions` that the interpreter executed.
    #[serde(skip)]
    pub interpreted: u64,
    /// The VIF's TOP and ITOP, latched when it starts a program.
    pub top: u16,
    pub itop: u16,
    /// Only to be read from outside.
    pub running: bool,
    /// The program has passed an M bit. Whoever waits for one clears this.
    pub m_bit_seen: bool,
    pub(crate) flow: Flow,
    pub(crate) control: Control,
    pub(crate) unit: Unit,
    pub(crate) data: Block<16384>,
    pub(crate) code: Block<16384>,
    #[serde(skip)]
    pub unknowns: Unknowns,
    #[serde(skip)]
    pub(crate) decoded: Decoded,
    #[serde(skip)]
    pub(crate) recompiler: Recompiler,
}

impl Vu {
    /// A unit after power-on. The recompiler is on where the host has one.
    pub fn new(unit: Unit) -> Self {
        Self {
            regs: Registers::default(),
            pipeline: Pipeline::default(),
            kick: Kick::default(),
            cycle: 0,
            instructions: 0,
            interpreted: 0,
            top: 0,
            itop: 0,
            running: false,
            m_bit_seen: false,
            flow: Flow::default(),
            control: Control::default(),
            unit,
            data: Block::new(),
            code: Block::new(),
            unknowns: Unknowns::default(),
            decoded: Decoded::default(),
            recompiler: Recompiler::default(),
        }
    }

    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// Chooses the back end. It changes no result, and a snapshot does not record it.
    pub fn set_recompiler(&mut self, on: bool) {
        self.recompiler.enable(on);
    }

    /// The unit with nothing postponed, for a reader that cannot [`settle`](Self::settle) it.
    pub fn settled(&self) -> Cow<'_, Self> {
        let mut unit = Cow::Borrowed(self);
        if !self.is_settled() {
            let copy = unit.to_mut();
            copy.set_recompiler(false);
            copy.settle();
        }
        unit
    }

    /// Of a settled unit.
    #[inline]
    pub fn data(&self) -> &[u128] {
        debug_assert!(self.is_settled());
        &self.data.view()[..self.unit.memory_bytes() / 16]
    }

    #[inline]
    pub fn data_mut(&mut self) -> &mut [u128] {
        self.settle();
        &mut self.data.view_mut()[..self.unit.memory_bytes() / 16]
    }

    /// All of data memory, for a writer of no more than `length` quadwords from `first`.
    #[inline]
    pub(crate) fn data_to_write(&mut self, first: u32, length: u32) -> &mut [u128] {
        self.settle_data(first, length, true);
        &mut self.data.view_mut()[..self.unit.memory_bytes() / 16]
    }

    #[inline]
    pub fn code(&self) -> &[u64] {
        &self.code.view()[..self.unit.memory_bytes() / 8]
    }

    /// Writes to micro memory, wrapping at its end.
    pub fn write_code(&mut self, mut byte_offset: usize, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            byte_offset %= self.unit.memory_bytes();
            let (part, rest) =
                bytes.split_at(bytes.len().min(self.unit.memory_bytes() - byte_offset));
            let end = byte_offset + part.len();
            if self.code[byte_offset..end] != *part {
                self.settle();
                self.code[byte_offset..end].copy_from_slice(part);
                self.decoded.forget(byte_offset / 8..end.div_ceil(8));
                self.recompiler.code_changed(byte_offset / 8..end.div_ceil(8));
            }
            (byte_offset, bytes) = (end, rest);
        }
    }

    /// Starts a program at a pair's index, or with `None` where the last one stopped.
    pub fn start(&mut self, pair_index: Option<u32>, now: u64) {
        if self.running {
            self.settle();
            self.pipeline.drain(&mut self.regs);
        }
        let pc = pair_index.map_or(self.flow.pc, |index| index as u16);
        self.flow = Flow::at(pc & self.unit.pc_mask());
        self.pipeline = Pipeline::filled_with(self.regs.flags);
        self.control.stopped_by = 0;
        self.cycle = self.cycle.max(now);
        self.running = true;
        self.m_bit_seen = false;
    }

    /// Whether a program has yet to end. One that has ended did so at `cycle`, which can lie beyond
    /// the time that `run` was given.
    #[inline]
    pub fn running(&self) -> bool {
        self.running
    }

    /// Whether an XGKICK packet is unfinished. It can outlast its program.
    #[inline]
    pub fn kicking(&self) -> bool {
        self.kick.active || self.kick.queued
    }

    /// The index of the next pair.
    pub fn pc(&self) -> u32 {
        self.flow.pc as u32
    }

    /// Runs until the program and its transfer have ended, or to the first stopping place at or
    /// after `until`. Stopping places follow each delay slot, XGKICK, M bit and 256th pair.
    #[inline]
    pub fn run(&mut self, until: u64, port: &mut dyn Port) {
        self.run_program(until, false, port);
        if !self.running {
            while self.kicking() && self.cycle < until {
                self.wait_for_path(until, port);
            }
        }
        self.catch_up(self.cycle, port);
    }

    /// As [`run`](Self::run), but stops at the end of the program and does not wait for its
    /// transfer, so that the next program can start beside it.
    pub fn run_to_end(&mut self, until: u64, port: &mut dyn Port) {
        self.run_program(until, false, port);
        self.catch_up(self.cycle, port);
    }

    /// As [`run`](Self::run), but stops between any two pairs. It interprets, so it is slow.
    pub fn run_exactly(&mut self, until: u64, port: &mut dyn Port) {
        self.settle();
        let before = self.instructions;
        while self.running && self.cycle < until && !self.kick.queued {
            self.interpret_until(until, port);
        }
        self.interpreted += self.instructions - before;
        self.run(until, port);
    }

    /// As [`run`](Self::run), but also stops once `m_bit_seen` is set.
    pub fn run_to_m_bit(&mut self, until: u64, port: &mut dyn Port) {
        self.run_program(until, true, port);
    }

    #[inline]
    fn run_program(&mut self, until: u64, to_m_bit: bool, port: &mut dyn Port) {
        while self.running && self.cycle < until && !(to_m_bit && self.m_bit_seen) {
            if !self.kick.queued {
                self.run_spans(until, port);
            }
            if self.kick.queued {
                self.wait_for_path(until, port);
            }
        }
    }

    /// Lets time pass until the transfer in progress ends, then starts the queued one.
    fn wait_for_path(&mut self, until: u64, port: &mut dyn Port) {
        self.catch_up(until.max(self.cycle), port);
        let free = if self.kick.active { until } else { self.kick.due };
        if free > self.cycle {
            if self.running {
                self.pipeline.idle(&mut self.regs, free - self.cycle);
            }
            self.cycle = free;
        }
        if self.kick.queued && !self.kick.active {
            self.kick.start(self.cycle);
        }
    }

    #[inline]
    pub(crate) fn catch_up(&mut self, now: u64, port: &mut dyn Port) {
        if self.kick.active && self.kick.due <= now {
            self.settle_data(self.kick.address.into(), self.kick.quadwords_due(now), false);
            self.kick.catch_up(self.data.view(), now, port);
        }
    }

    /// Ends the program, with every pending result in place.
    pub(crate) fn finish(&mut self) {
        self.cycle += self.pipeline.schedule.drain_cycles() as u64;
        self.pipeline.drain(&mut self.regs);
        self.flow = Flow::at(self.flow.pc);
        self.running = false;
    }

    /// Takes on `other`'s guest state, and keeps its own compiled code and statistics.
    pub fn copy_state_from(&mut self, other: &Self) {
        assert_eq!(self.unit, other.unit);
        self.settle();
        let other = other.settled();
        self.regs = other.regs.clone();
        self.pipeline = other.pipeline.clone();
        self.kick = other.kick.clone();
        (self.cycle, self.top, self.itop) = (other.cycle, other.top, other.itop);
        (self.running, self.m_bit_seen) = (other.running, other.m_bit_seen);
        (self.flow, self.control) = (other.flow, other.control);
        self.data_mut().copy_from_slice(other.data());
        self.write_code(0, bytemuck::cast_slice(other.code()));
    }

    /// Hashes the registers and both memories.
    pub fn hash_state(&self, mut hasher: &mut dyn Hasher) {
        let unit = self.settled();
        let regs = &unit.regs;
        hasher.write(bytemuck::cast_slice(&regs.vf));
        hasher.write(bytemuck::cast_slice(&regs.acc));
        hasher.write(bytemuck::cast_slice(&regs.vi));
        (regs.flags, regs.q, regs.p, regs.i, regs.r, self.flow.pc, self.running).hash(&mut hasher);
        hasher.write(bytemuck::cast_slice(unit.data()));
        hasher.write(bytemuck::cast_slice(self.code()));
    }
}
