//! The two DMA controllers, with thirteen channels between them.
//!
//! A channel moves as much as its device has or takes at one go, then stays busy for as long as
//! that takes on the bus, and only then goes on or finishes.

mod moves;

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

use crate::{Iop, Irq, NEVER, RAM_BYTES};

const CHANNELS: usize = 13;
const FIRST_BANK: usize = 7;
const ADDRESS_BITS: u32 = 0x00ff_ffff;

/// The channels that have a device behind them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Drive = 3,
    Core0 = 4,
    OrderingTable = 6,
    Core1 = 7,
    Sif0 = 9,
    Sif1 = 10,
    Sio2In = 11,
    Sio2Out = 12,
}

impl Channel {
    fn from_index(index: usize) -> Option<Self> {
        use Channel::{Core0, Core1, Drive, OrderingTable, Sif0, Sif1, Sio2In, Sio2Out};
        let all = [Drive, Core0, OrderingTable, Core1, Sif0, Sif1, Sio2In, Sio2Out];
        all.into_iter().find(|&channel| channel as usize == index)
    }

    fn cycles_per_word(self) -> u64 {
        match self {
            Self::Core0 | Self::Core1 => crate::sound::DMA_CYCLES_PER_WORD,
            Self::Drive => crate::drive::DMA_CYCLES_PER_WORD,
            _ => 1,
        }
    }
}

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    struct Chcr(u32) {
        from_ram: bool @ 0,
        send_tag: bool @ 8,
        mode: u8 @ 9..=10,
        busy: bool @ 24,
        force: bool @ 28,
    }
}

bitfield! {
    /// A link of a SIF chain.
    #[derive(Clone, Copy)]
    pub(crate) struct Tag(pub u64) {
        pub address: u32 @ 0..=23,
        pub interrupt: bool @ 30,
        pub end: bool @ 31,
        /// The bits above it are a cache mode.
        pub words: u32 @ 32..=51,
    }
}

/// What a channel does when the bus time of its last move has passed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Then {
    #[default]
    Continue,
    InterruptAndContinue,
    Finish,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Registers {
    madr: u32,
    bcr: u32,
    chcr: Chcr,
    tadr: u32,
    words_left: u32,
    moving: Option<(u64, Then)>,
}

impl Registers {
    fn block_words(&self) -> u32 {
        (self.bcr.wrapping_sub(1) & 0xffff) + 1
    }

    fn total_words(&self) -> u32 {
        let blocks = if self.chcr.mode() == 0 { 1 } else { self.bcr >> 16 };
        self.block_words().saturating_mul(blocks).min(RAM_BYTES as u32 / 4)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Dma {
    channels: [Registers; CHANNELS],
    /// DPCR and DPCR2.
    pub priority: [u32; 2],
    /// DICR and DICR2, less the master flag.
    pub interrupts: [u32; 2],
    enable: u32,
    interrupt_control: u32,
    /// The channel row and words of the second bank that hold values and do nothing.
    spare: [u32; 4],
    due: u64,
}

/// As the boot ROM leaves it: the controller on, every channel off.
impl Default for Dma {
    fn default() -> Self {
        Self {
            channels: [Registers::default(); CHANNELS],
            priority: [0x0777_7777; 2],
            interrupts: [0; 2],
            enable: 1,
            interrupt_control: 1,
            spare: [0; 4],
            due: NEVER,
        }
    }
}

#[inline]
fn bank_and_slot(index: usize) -> (usize, usize) {
    (index / FIRST_BANK, index % FIRST_BANK)
}

fn channel_at(address: u32) -> Option<usize> {
    let row = (address >> 4 & 7) as usize;
    if address & 0x400 == 0 { (row < 7).then_some(row) } else { (row < 6).then_some(row + 7) }
}

impl Dma {
    const FLAGS: u32 = 0x7f00_0000;
    const MASTER_ENABLE: u32 = 1 << 23;
    const FORCE_INTERRUPT: u32 = 1 << 15;

    #[inline]
    pub(crate) fn due(&self) -> u64 {
        self.due
    }

    /// Bit N is channel N's interrupt flag.
    pub fn flags(&self) -> u32 {
        self.interrupts[0] >> 24 & 0x7f | (self.interrupts[1] >> 24 & 0x3f) << FIRST_BANK
    }

    /// Clears a channel's interrupt flag.
    pub fn acknowledge(&mut self, index: usize) {
        let (bank, slot) = bank_and_slot(index);
        self.interrupts[bank % 2] &= !(1 << (24 + slot));
    }

    fn master_flag(&self) -> bool {
        let enabled =
            self.interrupts[0] & Self::MASTER_ENABLE != 0 && self.interrupt_control & 1 != 0;
        enabled && self.flags() != 0 || self.interrupts[0] & Self::FORCE_INTERRUPT != 0
    }

    /// Whether the channel is started, enabled and between moves.
    #[inline]
    pub(crate) fn waiting(&self, index: usize) -> bool {
        let ((bank, slot), channel) = (bank_and_slot(index), &self.channels[index]);
        let enabled = self.enable & 1 != 0 && self.priority[bank] >> (4 * slot) & 8 != 0;
        channel.chcr.busy() && channel.moving.is_none() && enabled
    }

    fn schedule(&mut self) {
        let times = self.channels.iter().filter_map(|channel| channel.moving);
        self.due = times.map(|(time, _)| time).min().unwrap_or(NEVER);
    }

    pub(crate) fn read(&self, address: u32) -> u32 {
        if let Some(index) = channel_at(address) {
            let channel = &self.channels[index];
            let row = [channel.madr, channel.bcr, channel.chcr.0, channel.tadr];
            return row[(address >> 2 & 3) as usize];
        }
        match address & 0xfff {
            0x0f0 => self.priority[0],
            0x0f4 => self.interrupts[0] | u32::from(self.master_flag()) << 31,
            0x560..0x570 => self.spare[(address >> 2 & 3) as usize],
            0x570 => self.priority[1],
            0x574 => self.interrupts[1],
            0x578 => self.enable,
            0x57c => self.interrupt_control,
            _ => 0,
        }
    }
}

impl Iop {
    pub(crate) fn write_dma(&mut self, address: u32, value: u32, lanes: u32) {
        let merged = self.dma.read(address) & !lanes | value;
        if let Some(index) = channel_at(address) {
            let channel = &mut self.dma.channels[index];
            match address & 0xc {
                0x0 => channel.madr = merged & ADDRESS_BITS,
                0x4 => channel.bcr = merged,
                0x8 => self.write_chcr(index, Chcr(merged)),
                _ => channel.tadr = merged & ADDRESS_BITS,
            }
            return;
        }
        let (dma, bank) = (&mut self.dma, usize::from(address & 0x400 != 0));
        let was_asserted = dma.master_flag();
        match address & 0xfff {
            0x0f0 | 0x570 => dma.priority[bank] = merged,
            0x0f4 | 0x574 => {
                let flags = dma.interrupts[bank] & Dma::FLAGS & !value;
                dma.interrupts[bank] = flags | merged & 0x00ff_ffff;
            }
            0x560..0x570 => dma.spare[(address >> 2 & 3) as usize] = merged,
            0x578 => dma.enable = merged,
            0x57c => dma.interrupt_control = merged,
            _ => {}
        }
        if !was_asserted && dma.master_flag() {
            self.intc.raise(Irq::Dma);
        }
        (0..CHANNELS).filter_map(Channel::from_index).for_each(|channel| self.request_dma(channel));
    }

    fn write_chcr(&mut self, index: usize, chcr: Chcr) {
        let channel = &mut self.dma.channels[index];
        channel.chcr = chcr;
        channel.moving = None;
        channel.words_left = channel.total_words();
        self.dma.schedule();
        match Channel::from_index(index) {
            Some(Channel::Core0) if !chcr.busy() => self.finish_sound_dma(0),
            Some(Channel::Core1) if !chcr.busy() => self.finish_sound_dma(1),
            Some(channel) => self.request_dma(channel),
            None if chcr.busy() => self.unknowns.note(format!("IOP DMA channel {index}")),
            None => {}
        }
    }

    /// Lets a channel move what it can now; its device calls this when it has room or data.
    pub(crate) fn request_dma(&mut self, channel: Channel) {
        if !self.dma.waiting(channel as usize) {
            return;
        }
        let moved = match channel {
            Channel::Sif0 => self.move_to_ee(),
            Channel::Sif1 => self.move_from_ee(),
            _ => self.move_blocks(channel),
        };
        if let Some((words, then)) = moved {
            let time = self.cycle + 1 + words as u64 * channel.cycles_per_word();
            self.dma.channels[channel as usize].moving = Some((time, then));
            self.dma.schedule();
        }
    }

    pub(crate) fn advance_dma(&mut self) {
        for channel in (0..CHANNELS).filter_map(Channel::from_index) {
            let (now, registers) = (self.cycle, &mut self.dma.channels[channel as usize]);
            let Some((_, then)) = registers.moving.take_if(|(time, _)| *time <= now) else {
                continue;
            };
            let (bank, slot) = bank_and_slot(channel as usize);
            let interrupts = if then == Then::Finish {
                registers.chcr = registers.chcr.with_busy(false).with_force(false);
                // The end of a SIF transfer cannot be masked: it is taken for a tag's interrupt.
                matches!(channel, Channel::Sif0 | Channel::Sif1)
                    || self.dma.interrupts[bank] >> (16 + slot) & 1 != 0
            } else {
                then == Then::InterruptAndContinue
                    && self.dma.interrupts[1] >> channel as usize & 1 != 0
            };
            if interrupts {
                self.dma.interrupts[bank] |= 1 << (24 + slot);
                if self.dma.master_flag() && self.dma.interrupt_control & 2 == 0 {
                    self.intc.raise(Irq::Dma);
                }
            }
            match (then, channel) {
                (Then::Finish, Channel::Core0) => self.finish_sound_dma(0),
                (Then::Finish, Channel::Core1) => self.finish_sound_dma(1),
                _ => self.request_dma(channel),
            }
        }
        self.dma.schedule();
    }
}
