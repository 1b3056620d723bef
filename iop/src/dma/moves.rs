//! What each channel moves. A move gives the words that crossed the bus and what follows them, or
//! nothing if the device is not ready.

use super::{ADDRESS_BITS, Channel, Registers, Tag, Then};
use crate::{Iop, RAM_BYTES, sif};

impl Iop {
    pub(super) fn move_blocks(&mut self, channel: Channel) -> Option<(u32, Then)> {
        let Registers { madr, chcr, words_left, .. } = self.dma.channels[channel as usize];
        let start = (madr & !3) as usize % RAM_BYTES;
        let span = start..RAM_BYTES.min(start + 4 * words_left as usize);
        let bytes = match channel {
            Channel::Drive => self.drive_to_ram(span),
            Channel::Core0 => self.move_sound(0, span, chcr.from_ram()),
            Channel::Core1 => self.move_sound(1, span, chcr.from_ram()),
            Channel::Sio2In => {
                let block = 4 * self.dma.channels[channel as usize].block_words() as usize;
                self.sio2.write_blocks(&self.ram[span], block)
            }
            Channel::Sio2Out => {
                let block = 4 * self.dma.channels[channel as usize].block_words() as usize;
                self.sio2.read_blocks(&mut self.ram[span], block)
            }
            _ => return Some(self.clear_ordering_table(madr & !3, words_left)),
        };
        let words = (bytes / 4) as u32;
        if words == 0 && words_left != 0 {
            return None;
        }
        let registers = &mut self.dma.channels[channel as usize];
        registers.madr = (madr + 4 * words) & ADDRESS_BITS;
        registers.words_left -= words;
        if chcr.mode() != 0 {
            let blocks = registers.words_left.div_ceil(registers.block_words());
            registers.bcr = registers.bcr & 0xffff | blocks << 16;
        }
        Some((words, if registers.words_left == 0 { Then::Finish } else { Then::Continue }))
    }

    /// Links each word to the one below it, as the first PlayStation's GPU wanted.
    fn clear_ordering_table(&mut self, top: u32, words: u32) -> (u32, Then) {
        for index in 0..words {
            let address = top.wrapping_sub(4 * index);
            let link = if index + 1 == words { !0 } else { address.wrapping_sub(4) };
            self.copy_to_ram(address, &(link & ADDRESS_BITS).to_le_bytes());
        }
        (words, Then::Finish)
    }

    pub(super) fn move_to_ee(&mut self) -> Option<(u32, Then)> {
        if self.sif.queued_for_ee() >= sif::FIFO_DEPTH {
            return None;
        }
        let Registers { tadr, chcr, .. } = self.dma.channels[Channel::Sif0 as usize];
        let link: u128 = bytemuck::pod_read_unaligned(&self.copy_from_ram(tadr, 16));
        let tag = Tag(link as u64);
        let words = tag.words().min(RAM_BYTES as u32 / 4);
        let next_tag = self.copy_from_ram(tadr + 16, 8);
        let data = sif::whole_quadwords(
            self.copy_from_ram(tag.address(), 4 * words as usize),
            [(link >> 64) as u64, bytemuck::pod_read_unaligned(&next_tag)],
        );
        if chcr.send_tag() {
            self.sif_send((link >> 64) as u64, &data);
        } else {
            self.sif_send_data(&data);
        }
        let registers = &mut self.dma.channels[Channel::Sif0 as usize];
        registers.tadr = (tadr + if chcr.send_tag() { 16 } else { 8 }) & ADDRESS_BITS;
        registers.madr = (tag.address() + 4 * words) & ADDRESS_BITS;
        Some((words + 4, after_link(tag.interrupt(), tag.end())))
    }

    pub(super) fn move_from_ee(&mut self) -> Option<(u32, Then)> {
        let packet = self.sif_receive()?;
        self.dma.channels[Channel::Sif1 as usize].madr =
            (packet.address + 4 * packet.words) & ADDRESS_BITS;
        Some((packet.words + 4, after_link(packet.interrupt, packet.end)))
    }

    /// Writes RAM as DMA does: the address wraps round.
    pub fn copy_to_ram(&mut self, address: u32, mut bytes: &[u8]) {
        let mut start = address as usize % RAM_BYTES;
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(RAM_BYTES - start));
            self.ram[start..][..now.len()].copy_from_slice(now);
            (start, bytes) = (0, later);
        }
    }

    /// Reads RAM as DMA does: the address wraps round. At most all of RAM is returned.
    pub fn copy_from_ram(&self, address: u32, length: usize) -> Vec<u8> {
        let (below, above) = self.ram.split_at(address as usize % RAM_BYTES);
        let first = length.min(above.len());
        [&above[..first], &below[..(length - first).min(below.len())]].concat()
    }
}

fn after_link(interrupt: bool, end: bool) -> Then {
    match (interrupt, end) {
        (_, true) => Then::Finish,
        (true, false) => Then::InterruptAndContinue,
        (false, false) => Then::Continue,
    }
}
