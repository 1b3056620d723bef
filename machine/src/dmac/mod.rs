//! The DMA controller: ten channels between memory and the devices.
//!
//! Each channel has a clock and moves one quadword a bus cycle. Memory is read and written when the
//! transfer reaches it, and the registers show how far it has come.

mod destination;
mod registers;
mod source;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use twinstep_ee::Memory;
use twinstep_support::Unknowns;
use twinstep_vu::vif::DMA_SLICE;

use self::registers::{Chcr, Control, Mode, Stat};
pub use self::registers::{is_stat, parameter_at};
pub use self::source::Sink;

const CYCLES_PER_QUADWORD: u64 = 2;

/// Fetching a tag ends one burst and starts another.
const CYCLES_PER_TAG: u64 = 8;

const SCRATCHPAD_BIT: u32 = 1 << 31;

/// A normal transfer moves a quadword before it looks at QWC, so a count of 0 wraps round
/// (PCSX2 and Play!, tested on a console).
const WRAPPED_COUNT: u32 = 0x1_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Id {
    Vif0,
    Vif1,
    Gif,
    FromIpu,
    ToIpu,
    Sif0,
    Sif1,
    Sif2,
    FromSpr,
    ToSpr,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Channel {
    chcr: Chcr,
    madr: u32,
    qwc: u32,
    tadr: u32,
    asr: [u32; 2],
    pub sadr: u32,
    /// The transfer ends when `qwc` runs out.
    last: bool,
    /// Quadwords moved since the last skip in interleave mode, and otherwise in the present slice.
    burst: u32,
    /// The channel waits on the MFIFO or the stall address, and has said so.
    starved: bool,
    clock: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dmac {
    channels: [Channel; 10],
    control: Control,
    stat: Stat,
    pcr: u32,
    sqwc: u32,
    ring_mask: u32,
    ring_base: u32,
    stall_address: u32,
    hold: u32,
    /// A bit for each channel that is started and allowed to run.
    running: u16,
    /// The MFIFO is empty, and D_STAT has been told so.
    ring_empty_raised: bool,
    #[serde(skip)]
    pub unknowns: Unknowns,
}

/// The memory that DMA addresses name. Each slice runs to the end of its memory.
pub trait Store {
    fn quadwords(&mut self, address: u32) -> &[u128];

    /// Stores `data`, which must not run past the end of its memory.
    fn put(&mut self, address: u32, data: &[u128]);
}

fn scratchpad_offset(address: u32) -> Option<usize> {
    // Programs also pass the scratchpad's virtual address.
    (address & SCRATCHPAD_BIT != 0 || address >> 28 == 7).then_some(address as usize & 0x3ff0)
}

/// The places of the set bits.
#[inline]
fn indices(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

const RAM_MASK: usize = 0x1ff_fff0;

impl Store for Memory {
    fn quadwords(&mut self, address: u32) -> &[u128] {
        bytemuck::cast_slice(match scratchpad_offset(address) {
            Some(offset) => &self.scratchpad()[offset..],
            None => &self.ram()[address as usize & RAM_MASK..],
        })
    }

    fn put(&mut self, address: u32, data: &[u128]) {
        let (bytes, start) = (size_of_val(data), address as usize & RAM_MASK);
        let place = match scratchpad_offset(address) {
            Some(offset) => &mut self.scratchpad_mut()[offset..offset + bytes],
            None => self.ram_mut(start..start + bytes),
        };
        place.copy_from_slice(bytemuck::cast_slice(data));
    }
}

impl Dmac {
    pub fn new() -> Self {
        Self {
            channels: Default::default(),
            control: Control::default(),
            stat: Stat::default(),
            pcr: 0,
            sqwc: 0,
            ring_mask: 0,
            ring_base: 0,
            stall_address: 0,
            // What D_ENABLER reads after power-on (ps2tek).
            hold: 0x1201,
            running: 0,
            ring_empty_raised: false,
            unknowns: Unknowns::default(),
        }
    }

    pub fn channel_mut(&mut self, id: Id) -> &mut Channel {
        &mut self.channels[id as usize]
    }

    pub fn running(&self, id: Id) -> bool {
        self.running >> id as u32 & 1 != 0
    }

    pub fn runs_any_but(&self, ids: [Id; 2]) -> bool {
        self.running & !(1 << ids[0] as u32 | 1 << ids[1] as u32) != 0
    }

    /// Whether the channel has data to deliver, rather than waiting for some.
    pub fn has_data(&self, id: Id) -> bool {
        self.running(id) && !self.channels[id as usize].starved
    }

    /// Whether the channel can get no further until its device gives it something.
    pub fn awaits_device(&self, id: Id) -> bool {
        let channel = &self.channels[id as usize];
        channel.qwc != 0 || !channel.last
    }

    pub fn to_memory(&self, id: Id) -> bool {
        !self.channels[id as usize].chcr.from_memory()
    }

    pub fn follows_chain(&self, id: Id) -> bool {
        self.channels[id as usize].chcr.mode() == Mode::Chain
    }

    /// Ends a transfer that was started with a count of 0, and whose device has nothing for it.
    /// Such a count never wraps round.
    pub fn end_if_unused(&mut self, id: Id) {
        if self.running(id) && self.channels[id as usize].qwc == WRAPPED_COUNT {
            self.channels[id as usize].qwc = 0;
            self.complete(id);
        }
    }

    /// Starts a slice: a channel that waited through the last one has no time in hand.
    pub fn begin_slice(&mut self, start: u64) {
        for index in indices(self.running) {
            if let Some(channel) = self.channels.get_mut(index) {
                channel.clock = channel.clock.max(start);
            }
        }
    }

    /// Whether a running channel stopped only for lack of time.
    pub fn ahead_of(&self, time: u64) -> bool {
        indices(self.running)
            .any(|index| self.channels.get(index).is_some_and(|it| it.clock >= time))
    }

    /// The causes in D_STAT that are raised and not masked.
    pub fn requests(&self) -> u32 {
        (self.stat.causes() & self.stat.masks()).into()
    }

    /// MADR, QWC and TADR: how far the channel has come.
    pub fn progress(&self, id: Id) -> [u32; 3] {
        let channel = &self.channels[id as usize];
        [channel.madr, channel.qwc, channel.tadr]
    }

    /// CPCOND0: every channel that D_PCR watches has finished.
    pub fn condition(&self) -> bool {
        (!self.pcr | u32::from(self.stat.causes())) & 0x3ff == 0x3ff
    }

    fn refresh_running(&mut self) {
        let enabled = self.control.enabled() && self.hold & 0x1_0000 == 0;
        let allowed = if self.pcr >> 31 == 0 { u16::MAX } else { (self.pcr >> 16) as u16 };
        let channels = self.channels.iter().enumerate();
        let started: u16 =
            channels.map(|(at, channel)| u16::from(channel.chcr.started()) << at).sum();
        self.running = if enabled { started & allowed } else { 0 };
    }

    fn complete(&mut self, id: Id) {
        self.channels[id as usize].chcr.set_started(false);
        self.stat.0 |= 1 << id as u32;
        self.running &= !(1 << id as u32);
    }

    /// The most quadwords, tags included, that the channel can move before `until`.
    pub fn reach(&self, id: Id, until: u64) -> usize {
        let channel = &self.channels[id as usize];
        let in_time = until.saturating_sub(channel.clock).div_ceil(CYCLES_PER_QUADWORD);
        in_time.min(if channel.last { channel.qwc.into() } else { 1024 }) as usize
    }

    /// One line for each channel that is started.
    pub fn describe(&self) -> Vec<String> {
        const NAMES: [&str; 10] = [
            "VIF0", "VIF1", "GIF", "from IPU", "to IPU", "SIF0", "SIF1", "SIF2", "from SPR",
            "to SPR",
        ];
        let channels = NAMES.iter().zip(&self.channels);
        // SIF0 is always listening.
        let started = channels.filter(|(name, channel)| channel.chcr.started() && **name != "SIF0");
        let line = |(name, Channel { chcr, madr, qwc, tadr, .. }): (_, &Channel)| {
            format!(
                "DMA {name}: CHCR {:#010x}, MADR {madr:#010x}, QWC {qwc}, TADR {tadr:#010x}",
                chcr.0
            )
        };
        started.map(line).collect()
    }

    /// How many quadwords the channel may move in one piece before `until`.
    fn allowance(&self, id: Id, until: u64) -> usize {
        let channel = &self.channels[id as usize];
        let in_time = until.saturating_sub(channel.clock).div_ceil(CYCLES_PER_QUADWORD);
        let mut count = u64::from(channel.qwc).min(in_time) as u32;
        if let Some((run, _)) = self.interleave(id) {
            count = count.min(run.saturating_sub(channel.burst).max(1));
        }
        count as usize
    }

    /// Quadwords to move and to skip, for a scratchpad channel in interleave mode.
    fn interleave(&self, id: Id) -> Option<(u32, u32)> {
        let run = self.sqwc >> 16 & 0xff;
        let on = self.channels[id as usize].chcr.mode() == Mode::Interleave;
        (on && run != 0 && matches!(id, Id::FromSpr | Id::ToSpr)).then_some((run, self.sqwc & 0xff))
    }

    fn moved(&mut self, id: Id, count: usize) {
        let interleave = self.interleave(id);
        let channel = &mut self.channels[id as usize];
        let count = count as u32;
        channel.qwc -= count;
        channel.madr = channel.madr.wrapping_add(count * 16);
        channel.clock += u64::from(count) * CYCLES_PER_QUADWORD;
        if let Some((run, skip)) = interleave {
            channel.burst += count;
            if channel.burst >= run {
                channel.burst = 0;
                channel.madr = channel.madr.wrapping_add(skip * 16);
            }
        } else {
            channel.burst = (channel.burst + count) % DMA_SLICE as u32;
        }
    }

    fn in_ring(&self, address: u32) -> u32 {
        self.ring_base | address & self.ring_mask
    }

    /// Quadwords from `address` to the end of the MFIFO's ring.
    fn to_ring_end(&self, address: u32) -> usize {
        ((self.ring_mask - (address & self.ring_mask)) / 16 + 1) as usize
    }
}
