//! The GIF's three paths: who holds the bus, PATH3's FIFO and masks, and the registers at
//! 0x1000_3000.

use std::hash::Hasher;

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::{Fed, Gs, Path};

const FIFO_QUADWORDS: usize = 16;
const CYCLES_PER_QUADWORD: u64 = 2;
const NOTHING: Fed = Fed { taken: 0, ended: false };

bitfield! {
    struct Stat(u32) {
        masked_by_mode: bool @ 0,
        masked_by_vif: bool @ 1,
        intermittent: bool @ 2,
        paused: bool @ 3,
        path3_interrupted: bool @ 5,
        path3_queued: bool @ 6,
        path2_queued: bool @ 7,
        path1_queued: bool @ 8,
        transferring: bool @ 9,
        active_path: u8 @ 10..=11,
        reversed: bool @ 12,
        queued: u8 @ 24..=28,
    }
}

/// The arbiter in front of the GS. A path holds the bus from a packet's first tag to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gif {
    /// The EE cycle at which the GS will have drawn all that it was given.
    pub clock: u64,
    /// The GIF's DMA channel has data that it could not deliver yet.
    pub dma_waiting: bool,
    /// The GS is sending to the EE (BUSDIR).
    pub reversed: bool,
    /// The number of the path that holds the bus, or 0.
    holder: u8,
    last: u8,
    fifo: Vec<u128>,
    path1_queued: bool,
    path2_queued: bool,
    masked_by_mode: bool,
    masked_by_vif: bool,
    intermittent: bool,
    paused: bool,
}

fn number(path: Path) -> u8 {
    match path {
        Path::One => 1,
        Path::Two => 2,
        Path::Three => 3,
    }
}

impl Gif {
    /// Whether the bus and the GS can take data from `path` before `until`.
    fn open_to(&self, gs: &Gs, path: Path, interrupts_image: bool, until: u64) -> bool {
        let free = self.holder == 0
            || self.holder == number(path)
            || (self.holder == 3
                && interrupts_image
                && self.intermittent
                && gs.in_image(Path::Three));
        free && !self.paused && self.clock < until && !gs.stalled()
    }

    fn send(&mut self, gs: &mut Gs, path: Path, data: &[u128], now: u64) -> Fed {
        let fed = gs.feed(path, data);
        let cycles = gs.take_cycles().max(fed.taken as u64 * CYCLES_PER_QUADWORD);
        self.clock = self.clock.max(now) + cycles;
        self.last = number(path);
        self.holder = if gs.in_packet(path) { number(path) } else { 0 };
        fed
    }

    /// XGKICK data, up to the end of its packet.
    pub fn path1(&mut self, gs: &mut Gs, data: &[u128], now: u64, until: u64) -> Fed {
        self.path1_queued = !self.open_to(gs, Path::One, true, until);
        if self.path1_queued { NOTHING } else { self.send(gs, Path::One, data, now) }
    }

    /// DIRECT data, up to the end of a packet. DIRECTHL never interrupts an image on PATH3.
    pub fn path2(
        &mut self,
        gs: &mut Gs,
        data: &[u128],
        yields: bool,
        now: u64,
        until: u64,
    ) -> usize {
        let behind_image = yields && gs.in_image(Path::Three);
        self.path2_queued = !self.open_to(gs, Path::Two, true, until)
            || (self.holder != 2 && (self.path1_queued || behind_image));
        if self.path2_queued { 0 } else { self.send(gs, Path::Two, data, now).taken }
    }

    /// A mask stops PATH3 between packets, never inside one.
    fn path3_masked(&self, gs: &Gs) -> bool {
        (self.masked_by_mode || self.masked_by_vif) && !gs.in_packet(Path::Three)
    }

    fn send_path3(&mut self, gs: &mut Gs, data: &[u128], now: u64, until: u64) -> usize {
        let outranked = self.holder != 3 && (self.path1_queued || self.path2_queued);
        // A DIRECTHL that waits for this image must not also hold it up.
        let outranked = outranked && !gs.in_image(Path::Three);
        if outranked || self.path3_masked(gs) || !self.open_to(gs, Path::Three, false, until) {
            return 0;
        }
        self.send(gs, Path::Three, data, now).taken
    }

    fn send_queued_packet(&mut self, gs: &mut Gs, now: u64, until: u64) -> bool {
        if self.fifo.is_empty() {
            return false;
        }
        let mut fifo = std::mem::take(&mut self.fifo);
        let taken = self.send_path3(gs, &fifo, now, until);
        fifo.drain(..taken);
        self.fifo = fifo;
        taken != 0
    }

    /// Empties PATH3's FIFO as far as it can, and returns whether anything moved.
    #[inline]
    pub fn drain(&mut self, gs: &mut Gs, now: u64, until: u64) -> bool {
        let mut moved = false;
        while !self.fifo.is_empty() && self.send_queued_packet(gs, now, until) {
            moved = true;
        }
        moved
    }

    /// Data from DMA or from a store. Returns how many quadwords were sent or queued.
    pub fn path3(&mut self, gs: &mut Gs, data: &[u128], now: u64, until: u64) -> usize {
        self.drain(gs, now, until);
        let mut used = 0;
        while self.fifo.is_empty() && used < data.len() {
            match self.send_path3(gs, &data[used..], now, until) {
                0 => break,
                taken => used += taken,
            }
        }
        let queued = FIFO_QUADWORDS.saturating_sub(self.fifo.len()).min(data.len() - used);
        self.fifo.extend_from_slice(&data[used..used + queued]);
        used + queued
    }

    /// MSKPATH3. Games lift the mask for a few cycles to let exactly one packet through.
    pub fn mask_path3(&mut self, gs: &mut Gs, masked: bool, now: u64) {
        self.masked_by_vif = masked;
        if !masked {
            self.send_queued_packet(gs, now, u64::MAX);
        }
    }

    /// Whether PATH3 holds data or has asked for the bus, masked or not.
    #[inline]
    pub fn has_path3_work(&self) -> bool {
        self.dma_waiting || !self.fifo.is_empty()
    }

    /// Whether FLUSHA has PATH3 to wait for.
    pub fn path3_busy(&self, gs: &Gs) -> bool {
        self.has_path3_work() && !self.path3_masked(gs)
    }

    /// Withdraws the requests of paths whose source was reset or stopped.
    pub fn withdraw(&mut self, path: Path) {
        match path {
            Path::One => self.path1_queued = false,
            Path::Two => self.path2_queued = false,
            Path::Three => self.dma_waiting = false,
        }
    }

    fn stat(&self, gs: &Gs) -> u32 {
        Stat(0)
            .with_masked_by_mode(self.masked_by_mode)
            .with_masked_by_vif(self.masked_by_vif)
            .with_intermittent(self.intermittent)
            .with_paused(self.paused)
            .with_path3_interrupted(self.holder != 3 && gs.in_packet(Path::Three))
            .with_path3_queued(self.holder != 3 && !self.fifo.is_empty())
            .with_path2_queued(self.path2_queued && self.holder != 2)
            .with_path1_queued(self.path1_queued && self.holder != 1)
            .with_transferring(self.holder != 0)
            .with_active_path(self.holder)
            .with_reversed(self.reversed)
            .with_queued(self.fifo.len() as u8)
            .0
    }

    /// The register at `offset`, if there is one.
    pub fn read(&self, gs: &Gs, offset: u32) -> Option<u32> {
        let last = match self.last {
            1 => Path::One,
            2 => Path::Two,
            _ => Path::Three,
        };
        let (tag, loops, register) = gs.tag(last);
        let (tag3, loops3, _) = gs.tag(Path::Three);
        Some(match offset {
            0x00 | 0x10 => 0,
            0x20 => self.stat(gs),
            0x40..=0x70 => (tag >> ((offset - 0x40) * 2)) as u32,
            0x80 => loops & 0x7fff | (register & 15) << 16,
            0x90 => loops3 & 0x7fff,
            0xa0 => tag3 as u32 & 0xffff,
            _ => return None,
        })
    }

    /// Returns whether there is a register at `offset`.
    pub fn write(&mut self, gs: &mut Gs, offset: u32, value: u32) -> bool {
        match offset {
            0x00 => {
                if value & 1 != 0 {
                    gs.reset_paths();
                    *self = Self {
                        clock: self.clock,
                        reversed: self.reversed,
                        masked_by_vif: self.masked_by_vif,
                        ..Self::default()
                    };
                }
                self.paused = Stat(value).paused();
            }
            0x10 => {
                self.masked_by_mode = Stat(value).masked_by_mode();
                self.intermittent = Stat(value).intermittent();
            }
            _ => return self.read(gs, offset).is_some(),
        }
        true
    }

    pub fn hash_state(&self, gs: &Gs, hasher: &mut dyn Hasher) {
        hasher.write_u32(self.stat(gs));
        hasher.write(bytemuck::cast_slice(&self.fifo));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOREVER: u64 = u64::MAX / 2;

    /// A packet of `loops` NOP registers.
    fn packet(loops: usize) -> Vec<u128> {
        let mut packet = vec![0; loops + 1];
        packet[0] = 0xf << 64 | 1 << 60 | 1 << 15 | loops as u128;
        packet
    }

    #[test]
    fn a_packet_keeps_the_bus_and_the_higher_path_goes_next() {
        let (mut gif, mut gs) = (Gif::default(), Gs::new());
        let long = [packet(4), packet(1)].concat();
        assert_eq!(gif.path3(&mut gs, &long[..2], 0, FOREVER), 2);
        assert_eq!(gif.path1(&mut gs, &packet(1), 0, FOREVER).taken, 0);
        assert_eq!(gif.read(&gs, 0x20), Some(0xf00));
        assert_eq!(gif.path3(&mut gs, &long[2..], 0, FOREVER), 5);
        assert_eq!(gif.fifo.len(), 2);
        assert!(gif.path1(&mut gs, &packet(1), 0, FOREVER).ended);
        assert!(gif.drain(&mut gs, 0, FOREVER));
        assert_eq!(gif.read(&gs, 0x20), Some(0));
    }

    #[test]
    fn lifting_the_mask_briefly_passes_one_packet() {
        let (mut gif, mut gs) = (Gif::default(), Gs::new());
        gif.mask_path3(&mut gs, true, 0);
        assert_eq!(gif.path3(&mut gs, &[packet(3), packet(20)].concat(), 0, FOREVER), 16);
        assert!(!gif.path3_busy(&gs));
        gif.mask_path3(&mut gs, false, 0);
        gif.mask_path3(&mut gs, true, 0);
        assert!(!gif.drain(&mut gs, 0, FOREVER));
        assert_eq!(gif.fifo.len(), 12);
    }
}
