//! The GIF's three paths: who holds the bus, PATH3's FIFO and masks, and the registers at
//! 0x1000_3000.

use std::hash::Hasher;

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::input_fifo::InputFifo;
use crate::privileged::FifoStatus;
use crate::{Fed, Gs, Path};

const FIFO_QUADWORDS: usize = 16;
const CYCLES_PER_QUADWORD: u64 = 2;
const NOTHING: Fed = Fed { taken: 0, ended: false };

/// Nothing is sent that the GS would start more than this many EE cycles from now. That keeps the
/// host's work in a frame near one frame of drawing, however heavy each command is.
const MOST_CYCLES_AHEAD: u64 = 1 << 18;

/// PATH3 enters the GS's FIFO in pieces of this many quadwords, which is how closely the end of
/// its DMA follows the drawing.
const PATH3_PIECE: usize = 4;

/// The EE cycles that VIF1 is given to put PATH3's mask back, before a second packet may follow.
const MASK_WINDOW: u64 = 64;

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
    gs_fifo: InputFifo,
    /// PATH3 starts no packet before this EE cycle; see [`Gif::mask_path3`].
    window_end: u64,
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
    fn open_to(&mut self, gs: &Gs, path: Path, until: u64) -> bool {
        let free = self.holder == 0
            || self.holder == number(path)
            || (self.holder == 3 && self.intermittent && gs.in_image(Path::Three));
        free && !self.paused && !gs.stalled() && (self.clock < until || self.gs_has_room(until))
    }

    fn gs_has_room(&mut self, until: u64) -> bool {
        self.gs_fifo.draw_until(until);
        !self.gs_fifo.is_full() && self.clock - until < MOST_CYCLES_AHEAD
    }

    /// PATH1 and PATH2 enter the GS's FIFO in whole offers, which keeps their vertices in bulk.
    fn send(&mut self, gs: &mut Gs, path: Path, mut data: &[u128], now: u64, until: u64) -> Fed {
        let start = self.clock.max(now);
        let drawn_at_once = path == Path::Three && start < until;
        if path == Path::Three && !drawn_at_once {
            data = &data[..data.len().min(PATH3_PIECE)];
        }
        let limit = if drawn_at_once { until } else { until.saturating_add(MOST_CYCLES_AHEAD) };
        let fed = gs.feed_within(path, data, limit.saturating_sub(start));
        self.clock = start + gs.take_cycles().max(fed.taken as u64 * CYCLES_PER_QUADWORD);
        if !drawn_at_once && self.clock >= until {
            self.gs_fifo.push(fed.taken, self.clock);
        }
        self.last = number(path);
        self.holder = if gs.in_packet(path) { number(path) } else { 0 };
        fed
    }

    /// Ends a slice: the GS has drawn what it can before `until`.
    #[inline]
    pub fn end_slice(&mut self, until: u64) {
        self.gs_fifo.draw_until(until);
    }

    /// When PATH3 can next go on, if it waits only for time to pass.
    #[inline]
    pub fn path3_resumes(&self, gs: &Gs, until: u64) -> Option<u64> {
        if !self.path3_busy(gs) {
            return None;
        }
        if self.in_mask_window(until) { Some(self.window_end) } else { self.gs_fifo.next_room() }
    }

    /// XGKICK data, up to the end of its packet.
    pub fn path1(&mut self, gs: &mut Gs, data: &[u128], now: u64, until: u64) -> Fed {
        self.path1_queued = !self.open_to(gs, Path::One, until);
        if self.path1_queued { NOTHING } else { self.send(gs, Path::One, data, now, until) }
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
        self.path2_queued = !self.open_to(gs, Path::Two, until)
            || (self.holder != 2 && (self.path1_queued || behind_image));
        if self.path2_queued { 0 } else { self.send(gs, Path::Two, data, now, until).taken }
    }

    /// A mask stops PATH3 between packets, never inside one.
    fn path3_masked(&self, gs: &Gs) -> bool {
        (self.masked_by_mode || self.masked_by_vif) && !gs.in_packet(Path::Three)
    }

    fn send_path3(&mut self, gs: &mut Gs, data: &[u128], now: u64, until: u64) -> usize {
        let outranked = self.holder != 3 && (self.path1_queued || self.path2_queued);
        // A DIRECTHL that waits for this image must not also hold it up.
        let outranked = outranked && !gs.in_image(Path::Three);
        let held =
            self.path3_masked(gs) || self.in_mask_window(until) && !gs.in_packet(Path::Three);
        if outranked || held || !self.open_to(gs, Path::Three, until) {
            return 0;
        }
        self.send(gs, Path::Three, data, now, until).taken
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

    /// MSKPATH3. Returns false, having done nothing, if VIF1 has to try again later.
    ///
    /// Games lift the mask for a few cycles to let exactly one packet through. VIF1 and PATH3 take
    /// turns here, each for a whole slice, so two things keep the count right: the mask is not
    /// lifted until that packet can start, and no other starts until VIF1 has had a moment more.
    pub fn mask_path3(&mut self, gs: &mut Gs, masked: bool, now: u64, until: u64) -> bool {
        let lifts = std::mem::replace(&mut self.masked_by_vif, masked) && !masked;
        self.window_end = 0;
        let is_stuck = self.masked_by_mode || self.paused || self.holder == 2;
        if !lifts || is_stuck || !self.has_path3_work() {
            return true;
        }
        let started = !gs.in_packet(Path::Three) && self.send_queued_packet(gs, now, until);
        if !started || gs.after_padding(Path::Three) {
            self.masked_by_vif = true;
            return false;
        }
        self.window_end = until.saturating_add(MASK_WINDOW);
        true
    }

    /// Whether PATH3 is kept to one packet at `time`, for a mask that may be about to come back.
    #[inline]
    pub fn in_mask_window(&self, time: u64) -> bool {
        time < self.window_end
    }

    /// VIF1 has stopped without putting the mask back.
    pub fn end_mask_window(&mut self) {
        self.window_end = 0;
    }

    /// A reset of VIF1 ends its request for the bus and lifts its mask.
    pub fn forget_vif1(&mut self) {
        (self.path2_queued, self.masked_by_vif, self.window_end) = (false, false, 0);
    }

    /// Whether PATH3 holds data or has asked for the bus, masked or not.
    #[inline]
    pub fn has_path3_work(&self) -> bool {
        self.dma_waiting || !self.fifo.is_empty()
    }

    /// Whether FLUSHA has PATH3 to wait for.
    #[inline]
    pub fn path3_busy(&self, gs: &Gs) -> bool {
        self.has_path3_work() && !self.path3_masked(gs)
    }

    /// VU1 has no XGKICK left to send.
    #[inline]
    pub fn withdraw_path1(&mut self) {
        self.path1_queued = false;
    }

    fn stat(&self, gs: &Gs) -> u32 {
        // Programs look for PATH3 straight after they start its DMA, and between its packets.
        let others_wait = self.path1_queued || self.path2_queued;
        let path3_is_next = self.holder == 0 && !others_wait && !self.paused && self.path3_busy(gs);
        let active = if path3_is_next { 3 } else { self.holder };
        let streams = active == 3 && self.dma_waiting;
        Stat(0)
            .with_masked_by_mode(self.masked_by_mode)
            .with_masked_by_vif(self.masked_by_vif)
            .with_intermittent(self.intermittent)
            .with_paused(self.paused)
            .with_path3_interrupted(active != 3 && gs.in_image(Path::Three))
            .with_path3_queued(active != 3 && !self.fifo.is_empty())
            .with_path2_queued(self.path2_queued && self.holder != 2)
            .with_path1_queued(self.path1_queued && self.holder != 1)
            .with_transferring(active != 0)
            .with_active_path(active)
            .with_reversed(self.reversed)
            .with_queued(if streams { FIFO_QUADWORDS } else { self.fifo.len() } as u8)
            .0
    }

    /// What the GS's CSR says of its FIFO.
    pub fn gs_fifo_status(&self) -> FifoStatus {
        if self.gs_fifo.is_empty() {
            FifoStatus::Empty
        } else if self.gs_fifo.is_full() {
            FifoStatus::AlmostFull
        } else {
            FifoStatus::Partial
        }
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
                        gs_fifo: std::mem::take(&mut self.gs_fifo),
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
