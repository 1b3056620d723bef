//! Moving data: DMA channels, FIFOs, the VIFs, the vector units, the GIF and the IPU.
//!
//! These run behind the EE, in slices. Slices start short after each store to one of their
//! registers and grow, so a small transfer ends on time and a long one costs few events.

mod busy;
mod fifos;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;

use super::Board;
use super::ports::{Plain, ToGif, ToIpu, ToVif, ToVu1, WithUnits};
use crate::debug::Unit;
use crate::dmac::Id;
use crate::scheduler::Due;

const SHORTEST_SLICE: u64 = 16;
const LONGEST_SLICE: u64 = 4096;

/// While PATH3 waits for the GS, slices end when it can go on, but are no shorter than this.
const SHORTEST_WAIT: u64 = 512;

const SCRATCHPAD_MASK: u32 = 0x3ff0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Transfers {
    /// The cycle up to which data has moved.
    done: u64,
    slice: u64,
    active: bool,
    /// The cycle at which the IPU will have decoded what it was given.
    ipu_clock: u64,
}

impl Board {
    /// Something outside has changed: look again soon.
    pub(super) fn wake_transfers(&mut self, now: u64) {
        if !std::mem::replace(&mut self.transfers.active, true) {
            self.transfers.done = self.transfers.done.max(now);
            self.transfers.slice = SHORTEST_SLICE;
        }
        self.scheduler.no_later_than(Due::Transfers, now + SHORTEST_SLICE);
    }

    /// The EE has stored to a device and will want its answer promptly.
    pub(super) fn prod_transfers(&mut self, now: u64) {
        self.wake_transfers(now);
        self.transfers.slice = SHORTEST_SLICE;
    }

    /// Before a store: what the devices would have done by now must not see it.
    pub(super) fn catch_up_transfers(&mut self, kernel: &mut IopKernel, core: &mut Core) {
        if self.transfers.active && self.transfers.done + SHORTEST_SLICE <= core.cycle {
            self.move_data(kernel, core);
        }
    }

    /// Moves everything up to the EE's clock.
    pub(super) fn move_data(&mut self, kernel: &mut IopKernel, core: &mut Core) {
        let until = core.cycle;
        let start = std::mem::replace(&mut self.transfers.done, until).min(until);
        self.dmac.begin_slice(start);
        self.vif0.clock = self.vif0.clock.max(start);
        self.vif1.clock = self.vif1.clock.max(start);
        let moved =
            self.only_vu1_loops(core, start, until) || self.move_all(kernel, core, start, until);
        self.gif.end_slice(until);
        let path3_resumes = self.gif.path3_resumes(&self.gs, until);
        if self.gs.finish_requested() {
            self.scheduler.no_later_than(Due::Finish, self.gif.clock.max(until));
        }
        let clocks = [self.vif0.clock, self.vif1.clock, self.gif.clock, self.transfers.ipu_clock];
        self.transfers.active = moved
            || self.vu1.running()
            || self.vu1.kicking()
            || core.vu0.running()
            || self.dmac.ahead_of(until)
            || path3_resumes.is_some()
            || self.vif0.needs_polling(&core.vu0)
            || self.vif1.needs_polling(&self.vu1)
            || clocks.into_iter().any(|clock| clock >= until);
        let mut slice = self.transfers.slice.clamp(SHORTEST_SLICE, LONGEST_SLICE);
        self.transfers.slice = slice + slice / 2;
        if self.gif.in_mask_window(until) {
            slice = SHORTEST_SLICE;
        } else if let Some(time) = path3_resumes {
            slice = slice.min(time.saturating_sub(until).max(SHORTEST_WAIT));
        }
        if self.transfers.active {
            self.scheduler.no_later_than(Due::Transfers, until + slice);
        }
    }

    /// Ends a slice in which VU1 stays in a postponed loop and nothing else has work, if this is one.
    #[inline]
    fn only_vu1_loops(&mut self, core: &Core, start: u64, until: u64) -> bool {
        let is_alone = !self.vu1.is_settled()
            && !self.vif1.has_work()
            && !self.dmac.running(Id::Vif1)
            && self.vif1.clock < until
            && !self.gif.in_mask_window(until)
            && !self.others_busy(core, start);
        let loops = is_alone && self.vu1.only_postpones(until);
        if loops {
            self.gif.withdraw_path1();
        }
        loops
    }

    /// Gives each device turns until none gets further, and returns whether any did.
    #[inline(never)]
    fn move_all(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        start: u64,
        until: u64,
    ) -> bool {
        let (mut moved, unit) = (false, self.probes.activity.enter(Unit::Vu));
        loop {
            let others =
                self.others_busy(core, start) && self.move_others(kernel, core, start, until);
            let progress = others | self.move_vif1(core, until);
            moved |= progress;
            // A unit that has only run its program would find nothing more to do.
            let vif1_busy = self.vif1.has_work() || self.dmac.running(Id::Vif1);
            if !progress || !(vif1_busy || others || self.others_busy(core, start)) {
                break;
            }
        }
        self.probes.activity.enter(unit);
        moved
    }

    /// Whether anything but VIF1 and its unit may have work.
    #[inline(always)]
    fn others_busy(&mut self, core: &Core, start: u64) -> bool {
        self.charge_ipu(start);
        self.dmac.runs_any_but([Id::Vif1, Id::Sif0])
            || self.sif_busy()
            || self.vif0_busy(core)
            || self.gif.has_path3_work()
    }

    #[inline(never)]
    fn move_others(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        start: u64,
        until: u64,
    ) -> bool {
        (self.scratchpad_busy() && self.move_scratchpad(core, until))
            | (self.ipu_busy() && self.move_ipu(core, until))
            | (self.sif_busy() && self.move_sif(kernel, core, until))
            | (self.vif0_busy(core) && self.move_vif0(core, until))
            | self.move_path3(core, start, until)
    }

    pub(super) fn run_vu0(&mut self, core: &mut Core) {
        if core.vu0.running() && core.vu0.cycle < core.cycle {
            core.vu0.run(core.cycle, &mut ToVu1(&mut self.vu1));
        }
    }

    fn vif0_busy(&self, core: &Core) -> bool {
        self.vif0.has_work()
            || self.dmac.running(Id::Vif0)
            || core.vu0.running()
            || core.vu0.kicking()
    }

    #[inline(never)]
    fn move_vif0(&mut self, core: &mut Core, until: u64) -> bool {
        let outlet = ToVu1(&mut self.vu1);
        let mut sink = ToVif { vif: &mut self.vif0, vu: &mut core.vu0, outlet, until };
        sink.drain()
            | self.dmac.feed(Id::Vif0, &mut core.memory, &mut sink, until)
            | sink.drain()
            | sink.run_unit()
    }

    fn move_vif1(&mut self, core: &mut Core, until: u64) -> bool {
        let reversed = self.vif1.reversed() || self.gif.reversed;
        // A chain of tags can only come from memory, whatever CHCR.DIR says.
        let to_memory =
            self.dmac.to_memory(Id::Vif1) && (reversed || !self.dmac.follows_chain(Id::Vif1));
        let outlet =
            ToGif { gif: &mut self.gif, gs: &mut self.gs, activity: &self.probes.activity, until };
        let mut sink = ToVif { vif: &mut self.vif1, vu: &mut self.vu1, outlet, until };
        let mut moved = sink.drain();
        // Most slices of a frame find the VIF waiting for its unit, with the DMA backed up behind.
        let backed_up =
            sink.vif.is_backed_up(sink.vu, until) && self.dmac.only_offers_data(Id::Vif1);
        if !(backed_up || to_memory) {
            moved |= self.dmac.feed(Id::Vif1, &mut core.memory, &mut sink, until) | sink.drain();
        }
        moved |= sink.run_unit();
        if !self.vu1.kicking() {
            self.gif.withdraw_path1();
        }
        if self.gif.in_mask_window(until) {
            let has_more = self.vif1.has_work() || self.dmac.has_data(Id::Vif1);
            if self.vif1.is_held() || !has_more {
                self.gif.end_mask_window();
                moved = true;
            }
        }
        moved | (to_memory && reversed && self.download(core, until))
    }

    /// From the GS through VIF1's FIFO to memory.
    #[inline(never)]
    fn download(&mut self, core: &mut Core, until: u64) -> bool {
        let mut source = |out: &mut [u128]| self.gs.download(out);
        self.dmac.collect(Id::Vif1, &mut core.memory, &mut source, until)
    }

    /// Returns whether the DMAC has a register at `address`.
    pub(super) fn write_dmac(&mut self, address: u32, value: u32, now: u64) -> bool {
        let known = self.dmac.write(address, value, now);
        self.gif.dma_waiting = self.dmac.has_data(Id::Gif);
        if !self.ipu.has_output() {
            self.dmac.end_if_unused(Id::FromIpu);
        }
        known
    }

    fn move_path3(&mut self, core: &mut Core, start: u64, until: u64) -> bool {
        let (gif, gs, activity) = (&mut self.gif, &mut self.gs, &self.probes.activity);
        let moved = gif.drain(gs, start, until)
            | self.dmac.feed(
                Id::Gif,
                &mut core.memory,
                &mut Plain(|data: &[u128]| {
                    activity.during(Unit::Gs, || gif.path3(gs, data, start, until))
                }),
                until,
            );
        gif.dma_waiting = self.dmac.has_data(Id::Gif);
        moved
    }

    /// For what it has decoded.
    fn charge_ipu(&mut self, start: u64) {
        let cycles = self.ipu.take_cycles();
        if cycles != 0 {
            self.transfers.ipu_clock = start.max(self.transfers.ipu_clock) + cycles;
        }
    }

    fn ipu_busy(&self) -> bool {
        self.dmac.running(Id::ToIpu) || self.dmac.running(Id::FromIpu)
    }

    #[inline(never)]
    fn move_ipu(&mut self, core: &mut Core, until: u64) -> bool {
        let ipu = &mut self.ipu;
        self.transfers.ipu_clock < until
            && self.dmac.feed(
                Id::ToIpu,
                &mut core.memory,
                &mut ToIpu { ipu, activity: &self.probes.activity },
                until,
            ) | self.dmac.collect(
                Id::FromIpu,
                &mut core.memory,
                &mut |out: &mut [u128]| {
                    self.probes.activity.during(Unit::Ipu, || ipu.pop_output(out))
                },
                until,
            )
    }

    /// SIF0 is always listening, and seldom has anything to hear.
    fn sif_busy(&self) -> bool {
        let silent = self.iop.sif0_silent() && self.dmac.awaits_device(Id::Sif0);
        self.dmac.running(Id::Sif1) || (self.dmac.running(Id::Sif0) && !silent)
    }

    #[inline(never)]
    fn move_sif(&mut self, kernel: &mut IopKernel, core: &mut Core, until: u64) -> bool {
        if self.dmac.running(Id::Sif1) {
            self.run_iop(kernel, until);
        }
        let iop = &mut self.iop;
        let moved = self.dmac.feed(
            Id::Sif1,
            &mut core.memory,
            &mut Plain(|data: &[u128]| iop.sif1_push(data)),
            until,
        ) | self.dmac.collect(
            Id::Sif0,
            &mut core.memory,
            &mut |out: &mut [u128]| iop.sif0_pop(out),
            until,
        );
        if moved {
            self.wake_iop(until);
        }
        moved
    }

    fn scratchpad_busy(&self) -> bool {
        self.dmac.running(Id::ToSpr) || self.dmac.running(Id::FromSpr)
    }

    #[inline(never)]
    fn move_scratchpad(&mut self, core: &mut Core, until: u64) -> bool {
        let mut moved = false;
        if self.dmac.running(Id::ToSpr) {
            let mut read = Vec::new();
            let mut store =
                WithUnits { memory: &mut core.memory, units: [&mut core.vu0, &mut self.vu1] };
            moved |= self.dmac.feed(Id::ToSpr, &mut store, &mut read, until);
            let scratchpad: &mut [u128] = bytemuck::cast_slice_mut(core.memory.scratchpad_mut());
            let sadr = &mut self.dmac.channel_mut(Id::ToSpr).sadr;
            for quadword in read {
                scratchpad[(*sadr & SCRATCHPAD_MASK) as usize / 16] = quadword;
                *sadr = sadr.wrapping_add(16) & SCRATCHPAD_MASK;
            }
        }
        if self.dmac.running(Id::FromSpr) {
            // No more than this can move before `until`.
            let reach = self.dmac.reach(Id::FromSpr, until);
            let mut sadr = self.dmac.channel_mut(Id::FromSpr).sadr & SCRATCHPAD_MASK;
            let scratchpad: &[u128] = bytemuck::cast_slice(core.memory.scratchpad());
            let ahead = scratchpad.iter().cycle().skip(sadr as usize / 16).take(reach);
            let mut ahead = ahead.copied().collect::<Vec<_>>().into_iter();
            let mut source = |out: &mut [u128]| {
                let count = out.iter_mut().zip(&mut ahead).map(|(out, read)| *out = read).count();
                sadr = (sadr + count as u32 * 16) & SCRATCHPAD_MASK;
                count
            };
            let mut store =
                WithUnits { memory: &mut core.memory, units: [&mut core.vu0, &mut self.vu1] };
            moved |= self.dmac.collect(Id::FromSpr, &mut store, &mut source, until);
            self.dmac.channel_mut(Id::FromSpr).sadr = sadr;
        }
        moved
    }

    pub fn describe_transfers(&self) -> Vec<String> {
        let mut lines = self.dmac.describe();
        for (name, vif) in [("VIF0", &self.vif0), ("VIF1", &self.vif1)] {
            if vif.has_work() {
                lines.push(format!("{name}: {}", vif.describe()));
            }
        }
        if self.vu1.running() || self.vu1.kicking() {
            lines.push(format!(
                "VU1 {}",
                if self.vu1.running() { "runs" } else { "waits for its XGKICK" }
            ));
        }
        if !lines.is_empty() {
            lines.push(format!("GIF_STAT {:#010x}", self.gif.read(&self.gs, 0x20).unwrap_or(0)));
        }
        lines
    }
}
