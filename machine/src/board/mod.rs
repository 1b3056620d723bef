//! Everything on the board but the EE's core, and the events that move it.
//!
//! Devices change only at events and at the EE's stores, never at its loads, so a loop that polls
//! one can be skipped to the next event. Timers and the SIF are the exceptions.
//!
//! The board is hardware. Whatever can make the IOP catch up is lent the kernel that runs on it.

mod bus;
mod peek;
mod ports;
mod transfers;
mod wiring;

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use twinstep_bios::host::Host;
use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;
use twinstep_gs::Gs;
use twinstep_gs::paths::Gif;
use twinstep_iop::Iop;
use twinstep_ipu::Ipu;
use twinstep_support::{EE_CYCLES_PER_IOP_CYCLE, Unknowns};
use twinstep_vu::vif::Vif;
use twinstep_vu::{Unit, Vu};

use self::transfers::Transfers;
use crate::debug::Probes;
use crate::dmac::{Dmac, Id};
use crate::intc::{Intc, Interrupt};
use crate::scheduler::{Due, NEVER, Scheduler};
use crate::timers::{Gate, Timers};
use crate::video::{Beam, Edge};

/// A busy IOP catches up with the EE this often, in EE cycles (14 microseconds).
const IOP_GRID: u64 = 4096;

#[derive(Serialize, Deserialize)]
pub struct Board {
    pub scheduler: Scheduler,
    pub beam: Beam,
    intc: Intc,
    timers: Timers,
    pub dmac: Dmac,
    pub vif0: Vif,
    pub vif1: Vif,
    pub vu1: Vu,
    pub gif: Gif,
    pub gs: Gs,
    pub ipu: Ipu,
    pub iop: Iop,
    transfers: Transfers,
    #[serde(skip)]
    pub host: Host,
    #[serde(skip)]
    pub probes: Probes,
    #[serde(skip)]
    pub unknowns: Unknowns,
    /// Where the EE was at its latest access to a register that is not there.
    #[serde(skip)]
    pub unknown_pc: Option<u32>,
}

impl Board {
    pub fn new() -> Self {
        let gs = Gs::new();
        let beam = Beam::new(gs.video());
        let mut scheduler = Scheduler::new();
        scheduler.set(Due::Field, beam.next_edge());
        scheduler.set(Due::Line, 0);
        scheduler.set(Due::Iop, 0);
        Self {
            scheduler,
            beam,
            intc: Intc::default(),
            timers: Timers::default(),
            dmac: Dmac::new(),
            vif0: Vif::vif0(),
            vif1: Vif::vif1(),
            vu1: Vu::new(Unit::Vu1),
            gif: Gif::default(),
            gs,
            ipu: Ipu::new(),
            iop: Iop::new(),
            transfers: Transfers::default(),
            host: Host::default(),
            probes: Probes::default(),
            unknowns: Unknowns::default(),
            unknown_pc: None,
        }
    }

    /// Handles what is due by the EE's clock. Returns early, with true, at a vertical blank.
    pub fn take_events(&mut self, kernel: &mut IopKernel, core: &mut Core) -> bool {
        let mut frame = false;
        while let Some((event, time)) = self.scheduler.pop(core.cycle) {
            match event {
                Due::Field => frame = self.field_edge(kernel, time),
                Due::Line => self.line_edge(time),
                Due::Timers => self.update_timers(time, |_, _| {}),
                Due::Transfers => self.move_data(kernel, core),
                Due::Finish => self.gs.finish(),
                Due::Iop => self.run_iop(kernel, time),
            }
            if frame {
                self.run_vu0(core);
                break;
            }
        }
        self.publish(core);
        frame
    }

    /// Shows the EE what the devices have come to: its interrupt lines and its next deadline.
    #[inline]
    fn publish(&mut self, core: &mut Core) {
        let requests = [
            (self.gs.take_interrupt(), Interrupt::Gs),
            (self.vif0.take_interrupt(), Interrupt::Vif0),
            (self.vif1.take_interrupt(), Interrupt::Vif1),
            (core.vu0.take_interrupt(), Interrupt::Vu0),
            (self.vu1.take_interrupt(), Interrupt::Vu1),
            (self.ipu.take_interrupt(), Interrupt::Ipu),
        ];
        if requests.iter().fold(false, |any, request| any | request.0) {
            std::hint::cold_path();
            for (is_raised, interrupt) in requests {
                self.intc.raise_if(is_raised, interrupt);
            }
        }
        // A system call in a polling loop does not end the wait.
        let intc =
            self.intc.line(core.cycle, core.cop0.status.with_exl(false).interrupts_enabled());
        self.scheduler.no_later_than(Due::Timers, self.intc.end_of_hold());
        core.set_interrupt_lines(intc, self.dmac.requests() != 0);
        core.cpcond0 = self.dmac.condition();
        core.deadline = core.deadline.min(self.scheduler.next());
    }

    fn field_edge(&mut self, kernel: &mut IopKernel, time: u64) -> bool {
        self.run_iop(kernel, time);
        self.update_timers(time, |_, _| {});
        let edge = self.beam.pass_edge(self.gs.video());
        self.scheduler.set(Due::Field, self.beam.next_edge());
        self.iop.set_line_cycles(self.beam.cycles_per_line());
        self.gs.submit();
        match edge {
            _ if self.gs.sync_stopped() => {}
            Edge::Sync => self.gs.vsync(),
            Edge::BlankStart | Edge::BlankEnd => self.signal_vblank(time, self.beam.in_vblank),
        }
        edge == Edge::BlankStart
    }

    fn signal_vblank(&mut self, time: u64, starts: bool) {
        self.update_timers(time, |timers, _| timers.gate_edge(Gate::Vblank, starts));
        self.intc
            .raise_if(true, if starts { Interrupt::VblankStart } else { Interrupt::VblankEnd });
        self.iop.vblank(starts);
        self.wake_iop(time);
    }

    fn line_edge(&mut self, time: u64) {
        let (blank, _) = self.beam.hblank(time);
        if blank && !self.gs.sync_stopped() {
            self.gs.hblank();
        }
        self.update_timers(time, |timers, _| timers.gate_edge(Gate::Hblank, blank));
        self.watch_line(time);
    }

    fn watch_line(&mut self, now: u64) {
        if self.gs.wants_hblank() || self.timers.watch_hblank() {
            self.scheduler.no_later_than(Due::Line, self.beam.hblank(now).1);
        }
    }

    /// Brings the timers up to `now`, lets `change` at them, and works out their next interrupt.
    fn update_timers<T>(&mut self, now: u64, change: impl FnOnce(&mut Timers, &Beam) -> T) -> T {
        self.intc.raise_timers(self.timers.advance(now, &self.beam));
        let result = change(&mut self.timers, &self.beam);
        self.scheduler.set(Due::Timers, self.timers.next_interrupt(&self.beam).max(now + 1));
        result
    }

    /// Lets the IOP catch up with `now`. An idle one then sleeps until it has something to do.
    fn run_iop(&mut self, kernel: &mut IopKernel, now: u64) {
        let until = now / EE_CYCLES_PER_IOP_CYCLE;
        self.probes.run_iop(kernel, &mut self.iop, &mut self.host, until);
        self.host.print(&self.iop.take_console());
        if std::mem::take(&mut self.iop.interrupts_ee) {
            self.intc.raise_if(true, Interrupt::Sbus);
            self.update_timers(now, |timers, _| timers.latch_hold());
        }
        let next = kernel.next_activity(&self.iop).saturating_mul(EE_CYCLES_PER_IOP_CYCLE);
        let next = next.max(now).saturating_add(1).checked_next_multiple_of(IOP_GRID);
        self.scheduler.set(Due::Iop, next.unwrap_or(NEVER));
        if (self.dmac.running(Id::Sif0) && self.iop.sif0_ready()) || self.dmac.running(Id::Sif1) {
            self.wake_transfers(now);
        }
    }

    fn wake_iop(&mut self, now: u64) {
        self.scheduler.no_later_than(Due::Iop, (now + 1).next_multiple_of(IOP_GRID));
    }

    pub fn reboot_iop(&mut self, kernel: &mut IopKernel, now: u64) {
        self.run_iop(kernel, now);
        kernel.reboot(&mut self.iop, &mut self.host);
        self.wake_iop(now);
    }

    pub fn hash_state(&mut self, hasher: &mut dyn Hasher) {
        hasher.write_u32(self.intc.stat);
        hasher.write_u32(self.intc.mask);
        for offset in (0..0x2000).step_by(16) {
            self.timers.read(offset).inspect(|&value| hasher.write_u32(value));
        }
        for address in (0x1000_8000..0x1000_e070).step_by(16) {
            self.dmac.read(address).inspect(|&value| hasher.write_u32(value));
        }
        self.vif0.hash_state(hasher);
        self.vif1.hash_state(hasher);
        self.vu1.hash_state(hasher);
        self.gif.hash_state(&self.gs, hasher);
        self.gs.hash_state(hasher);
        self.ipu.hash_state(hasher);
        self.iop.hash_state(hasher);
    }
}
