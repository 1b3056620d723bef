//! The link to the EE: four mailboxes, and a FIFO each way.
//!
//! SIF0 (to the EE) carries a quadword with an EE destination-chain tag, then the data. SIF1 (from
//! the EE) carries a quadword with an IOP address, flags and a word count, then the data. Data is
//! padded to quadwords. DMA channels 9 and 10 work the IOP's ends; a native kernel that leaves
//! them stopped uses [`Iop::sif_send`] and [`Iop::sif_receive`].

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::dma::{self, Channel};
use crate::{Iop, RAM_BYTES};

/// In quadwords. Far deeper than the hardware's, so that the two CPUs seldom have to meet.
pub(crate) const FIFO_DEPTH: usize = 4096;

const MSCOM: u32 = 0x00;
const SMCOM: u32 = 0x10;
const MSFLAG: u32 = 0x20;
const SMFLAG: u32 = 0x30;
const CONTROL: u32 = 0x40;
const BD6: u32 = 0x60;

/// Fills up the last quadword of a transfer to the EE as the FIFO does: with the same words of the
/// quadword before it. Before the first come `tags`: the EE's own, and the IOP's next one.
/// PCSX2's Sif.h has the recordings from a console.
pub fn whole_quadwords(mut data: Vec<u8>, tags: [u64; 2]) -> Vec<u8> {
    let tags = tags.map(u64::to_le_bytes);
    while !data.len().is_multiple_of(16) {
        let earlier = data.len().checked_sub(16);
        data.push(earlier.map_or_else(|| tags.as_flattened()[data.len()], |at| data[at]));
    }
    data
}

/// A transfer from the EE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sif1Packet {
    pub address: u32,
    pub words: u32,
    pub interrupt: bool,
    pub end: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sif {
    pub mscom: u32,
    pub smcom: u32,
    pub msflag: u32,
    pub smflag: u32,
    control: u32,
    bd6: u32,
    to_ee: VecDeque<u128>,
    from_ee: VecDeque<u128>,
    /// The packet that is arriving, and how many of its words are in RAM.
    arriving: Option<(Sif1Packet, u32)>,
}

impl Sif {
    /// Quadwords that the EE has yet to take.
    pub fn queued_for_ee(&self) -> usize {
        self.to_ee.len()
    }

    /// Whether something from the EE is waiting in the FIFO.
    pub fn has_input(&self) -> bool {
        !self.from_ee.is_empty()
    }

    /// Empties both FIFOs.
    pub fn flush(&mut self) {
        self.to_ee.clear();
        self.from_ee.clear();
        self.arriving = None;
    }

    fn read(&self, offset: u32) -> u32 {
        match offset {
            MSCOM => self.mscom,
            SMCOM => self.smcom,
            MSFLAG => self.msflag,
            SMFLAG => self.smflag,
            CONTROL => self.control | 0xf000_0002,
            BD6 => self.bd6,
            _ => 0,
        }
    }

    pub(crate) fn read_from_iop(&self, offset: u32) -> u32 {
        self.read(offset) & !if offset == CONTROL { 0x100 } else { 0 }
    }

    pub(crate) fn write_from_iop(&mut self, offset: u32, value: u32) {
        match offset {
            SMCOM => self.smcom = value,
            MSFLAG => self.msflag &= !value,
            SMFLAG => self.smflag |= value,
            CONTROL => self.control ^= value & 0xf0,
            BD6 => self.bd6 = value,
            _ => {}
        }
    }
}

impl Iop {
    /// The EE's view of the registers, by offset from 0x1000_f200.
    pub fn sif_read(&self, offset: u32) -> u32 {
        self.sif.read(offset & 0xf0) | if offset & 0xf0 == CONTROL { 0x100 } else { 0 }
    }

    pub fn sif_write(&mut self, offset: u32, value: u32) {
        match offset & 0xf0 {
            MSCOM => self.sif.mscom = value,
            MSFLAG => self.sif.msflag |= value,
            SMFLAG => self.sif.smflag &= !value,
            CONTROL if value & 0x4_0000 != 0 => self.intc.raise(crate::Irq::Sbus),
            BD6 => self.sif.bd6 = value,
            _ => {}
        }
    }

    /// The EE feeds SIF1. Returns how many quadwords fitted; the IOP has to run to make room.
    pub fn sif1_push(&mut self, data: &[u128]) -> usize {
        let taken = data.len().min(FIFO_DEPTH.saturating_sub(self.sif.from_ee.len()));
        self.sif.from_ee.extend(&data[..taken]);
        self.request_dma(Channel::Sif1);
        taken
    }

    /// The EE drains SIF0. Returns how many quadwords it got.
    pub fn sif0_pop(&mut self, out: &mut [u128]) -> usize {
        let count = out.len().min(self.sif.to_ee.len());
        for (slot, quadword) in out.iter_mut().zip(self.sif.to_ee.drain(..count)) {
            *slot = quadword;
        }
        self.request_dma(Channel::Sif0);
        count
    }

    /// Whether [`Self::sif0_pop`] would neither give nor start anything.
    #[inline]
    pub fn sif0_silent(&self) -> bool {
        !self.sif0_ready() && !self.dma.waiting(Channel::Sif0 as usize)
    }

    #[inline]
    pub fn sif0_ready(&self) -> bool {
        !self.sif.to_ee.is_empty()
    }

    /// Queues an EE tag (QWC, ID and IRQ in the low word, ADDR in the high one) and its data.
    /// The queue has no limit; [`Sif::queued_for_ee`] tells the sender when to hold back.
    pub fn sif_send(&mut self, ee_tag: u64, data: &[u8]) {
        self.sif.to_ee.push_back(ee_tag.into());
        self.sif_send_data(data);
    }

    pub(crate) fn sif_send_data(&mut self, data: &[u8]) {
        self.sif.to_ee.extend(data.chunks(16).map(|chunk| {
            let mut bytes = [0; 16];
            bytes[..chunk.len()].copy_from_slice(chunk);
            u128::from_le_bytes(bytes)
        }));
    }

    /// Moves what the EE has sent into RAM, up to the end of one packet, and returns that packet
    /// once all of it is there.
    pub fn sif_receive(&mut self) -> Option<Sif1Packet> {
        let (packet, mut done) = if let Some(arriving) = self.sif.arriving.take() {
            arriving
        } else {
            let header = self.sif.from_ee.pop_front()?;
            let tag = dma::Tag(header as u64);
            let (address, words) = (tag.address(), tag.words());
            (Sif1Packet { address, words, interrupt: tag.interrupt(), end: tag.end() }, 0)
        };
        while done < packet.words {
            let Some(quadword) = self.sif.from_ee.pop_front() else {
                self.sif.arriving = Some((packet, done));
                return None;
            };
            let bytes = 4 * (packet.words - done).min(4) as usize;
            let address = (packet.address as usize + 4 * done as usize) % RAM_BYTES;
            self.copy_to_ram(address as u32, &quadword.to_le_bytes()[..bytes]);
            done += 4;
        }
        Some(packet)
    }
}
