//! The EE's own loads and stores at the FIFOs of the VIFs, the GIF and the IPU.

use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;

use super::{LONGEST_SLICE, SHORTEST_SLICE};
use crate::board::Board;
use crate::board::ports::{ToGif, ToVu1};

/// A store to a full FIFO holds the EE. It is given up once the device has had this many cycles
/// to make room, and the GS has nothing left to draw.
const PATIENCE: u64 = 1 << 16;

/// No command keeps the GS busy for as long as this.
const LONGEST_DRAWING: u64 = 1 << 26;

const VIF1_FIFO_QUADWORDS: usize = 16;

#[derive(Clone, Copy)]
enum Fifo {
    Vif0,
    Vif1,
    Gif,
    FromIpu,
    ToIpu,
}

impl Fifo {
    /// Each FIFO repeats through its 4 KB.
    fn at(address: u32) -> Self {
        match address & 0x3010 {
            0x0000 | 0x0010 => Self::Vif0,
            0x1000 | 0x1010 => Self::Vif1,
            0x2000 | 0x2010 => Self::Gif,
            0x3000 => Self::FromIpu,
            _ => Self::ToIpu,
        }
    }
}

impl Board {
    /// VIF1_STAT. The GS keeps a reversed FIFO as full as it can.
    pub(in crate::board) fn vif1_status(&self) -> u32 {
        let waiting = if self.vif1.reversed() { self.gs.download_left() } else { 0 };
        self.vif1.register(0).unwrap_or(0) | (waiting.min(VIF1_FIFO_QUADWORDS) as u32) << 24
    }

    pub(in crate::board) fn read_fifo(&mut self, core: &mut Core, address: u32) -> Option<u128> {
        let mut quadword = [0];
        match Fifo::at(address) {
            Fifo::Vif1 => self.gs.download(&mut quadword),
            Fifo::FromIpu => self.ipu.pop_output(&mut quadword),
            Fifo::Vif0 | Fifo::Gif | Fifo::ToIpu => return None,
        };
        self.prod_transfers(core.cycle);
        self.publish(core);
        Some(quadword[0])
    }

    /// Returns whether there is a FIFO at `address` that takes stores.
    pub(in crate::board) fn write_fifo(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
        quadword: u128,
    ) -> bool {
        let (fifo, began) = (Fifo::at(address), core.cycle);
        while let Some(taken) = self.offer(core, fifo, &[quadword]) {
            if taken != 0 {
                return true;
            }
            let waited = core.cycle - began;
            let is_drawing = self.gif.clock + LONGEST_SLICE >= core.cycle;
            if waited >= if is_drawing { LONGEST_DRAWING } else { PATIENCE } {
                self.unknowns.note(format!("EE waiting on the full FIFO at {address:#010x}"));
                return true;
            }
            self.prod_transfers(core.cycle);
            core.cycle += (waited / 2).clamp(SHORTEST_SLICE, LONGEST_SLICE);
            self.move_data(kernel, core);
        }
        false
    }

    /// How many quadwords the FIFO took, if it takes any from the EE.
    fn offer(&mut self, core: &mut Core, fifo: Fifo, data: &[u128]) -> Option<usize> {
        // A program may look at what a VIF has done with its store before the next slice.
        let (now, until) = (core.cycle, core.cycle + LONGEST_SLICE);
        Some(match fifo {
            Fifo::Vif0 => {
                self.vif0.clock = self.vif0.clock.max(now);
                self.vif0.push(data, &mut core.vu0, &mut ToVu1(&mut self.vu1), until)
            }
            Fifo::Vif1 => {
                self.vif1.clock = self.vif1.clock.max(now);
                let activity = &self.probes.activity;
                let outlet = &mut ToGif { gif: &mut self.gif, gs: &mut self.gs, activity, until };
                self.vif1.push(data, &mut self.vu1, outlet, until)
            }
            Fifo::Gif => self.gif.path3(&mut self.gs, data, now, now + SHORTEST_SLICE),
            Fifo::ToIpu => self.ipu.push_input(data),
            Fifo::FromIpu => return None,
        })
    }
}
