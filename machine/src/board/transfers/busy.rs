//! A store to the addresses or the count of a channel that is still moving data.
//!
//! The DMAC keeps the bus while its data flows, so such a store lands only when the transfer has
//! ended or waits for its device. Pilot Down: Behind Enemy Lines sets up each transfer straight
//! after it has started the last (PCSX2).

use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;

use crate::board::Board;
use crate::dmac::{self, Id};

/// A channel that gets no further in this many cycles has given up the bus.
const PAUSE: u64 = 64;

/// Twice what the longest normal transfer takes. A chain that loops would never end.
const LONGEST_WAIT: u64 = 1 << 18;

impl Board {
    /// Holds the EE before its store to `address`, if that would disturb a transfer.
    pub(in crate::board) fn await_channel(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
    ) {
        // The IPU and the SIF are slower than the bus, so their channels keep giving it up.
        let Some(id @ (Id::Vif0 | Id::Vif1 | Id::Gif | Id::FromSpr | Id::ToSpr)) =
            dmac::parameter_at(address)
        else {
            return;
        };
        let (end, mut progress) = (core.cycle + LONGEST_WAIT, None);
        while self.dmac.running(id) && core.cycle < end {
            if progress.replace(self.dmac.progress(id)) == Some(self.dmac.progress(id)) {
                break;
            }
            core.cycle += PAUSE;
            self.move_data(kernel, core);
        }
    }
}
