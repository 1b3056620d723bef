//! Moving data between the IOP and sound memory. The IOP's DMA sets the pace.

use serde::{Deserialize, Serialize};

use crate::Spu2;
use crate::memory::{ADDRESS_MASK, Memory, RING, ring};
use crate::stream::{Direction, Stream};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Transfer {
    /// TSA, which keeps what was written while `address` moves on.
    pub start: u32,
    pub address: u32,
    /// A plain DMA is under way.
    pub busy: bool,
    /// Twice the number of rings that auto-DMA reads.
    pub ring_count: u16,
    /// ADMAS.
    pub auto: u16,
}

impl Transfer {
    pub fn next(&mut self) -> u32 {
        let address = self.address;
        self.address = address.wrapping_add(1) & ADDRESS_MASK;
        address
    }

    /// As [`Self::next`], and the interrupt addresses see it unless it is TSA itself. Chaos Legion
    /// refills a buffer from its IRQA on, and must not be interrupted (PCSX2 7dc3b25d).
    fn next_by_dma(&mut self, memory: &mut Memory) -> u32 {
        self.busy = true;
        if self.address != self.start {
            memory.touch(self.address, 1);
        }
        self.next()
    }
}

impl Spu2 {
    /// Returns the halfwords taken. In auto-DMA mode the input ring takes what it has room for.
    /// Otherwise the core takes all if ATTR asks for DMA, and none if it does not.
    pub fn dma_write(&mut self, core: usize, data: &[u16]) -> usize {
        let input = ring::INPUT[core & 1];
        let core = &mut self.cores[core & 1];
        for (taken, &value) in data.iter().enumerate() {
            if core.stream.direction == Direction::In {
                let Some(offset) = core.stream.next(2) else { return taken };
                self.memory.write(input + offset, value);
            } else if core.attr.asks_for_dma() {
                self.written = true;
                let address = core.transfer.next_by_dma(&mut self.memory);
                self.memory.store(address, value);
            } else {
                return taken;
            }
        }
        data.len()
    }

    /// Returns the halfwords given. In auto-DMA mode the rings give the half that has been filled.
    /// Otherwise the core gives all if ATTR asks for DMA, and none if it does not.
    pub fn dma_read(&mut self, core: usize, out: &mut [u16]) -> usize {
        let core = &mut self.cores[core & 1];
        let rings = (core.transfer.ring_count >> 1 & 15).max(1);
        for (given, value) in out.iter_mut().enumerate() {
            if core.stream.direction == Direction::Out {
                let Some(offset) = core.stream.next(rings) else { return given };
                *value = self.memory.read(core.transfer.start.wrapping_add(offset));
            } else if core.attr.asks_for_dma() {
                let address = core.transfer.next_by_dma(&mut self.memory);
                *value = self.memory.peek(address);
            } else {
                return given;
            }
        }
        out.len()
    }

    /// The channel's transfer has ended, or software has stopped it.
    pub fn dma_finished(&mut self, core: usize) {
        self.cores[core & 1].transfer.busy = false;
    }

    /// Where a core is in the rings that a stream in `direction` serves.
    pub(crate) fn stream_position(&self, core: usize, direction: Direction) -> u16 {
        match direction {
            Direction::In => self.digital.input_position(core, self.position),
            _ => self.position,
        }
    }

    /// Whether the core is in auto-DMA mode, in which the sample clock paces its channel.
    pub fn streaming(&self, core: usize) -> bool {
        self.cores[core & 1].stream.direction != Direction::Off
    }

    /// A write to ADMAS: bit 0 or 1, by core, streams in, and bit 2 out.
    pub(crate) fn set_auto_dma(&mut self, index: usize, value: u16) {
        let core = &mut self.cores[index];
        core.transfer.auto = value;
        let direction = if value & 1 << index != 0 {
            Direction::In
        } else if value & 4 != 0 {
            Direction::Out
        } else {
            Direction::Off
        };
        if direction == core.stream.direction {
            return;
        }
        if core.stream.direction == Direction::In {
            // Some drivers stop a stream without muting it, and its last turn would buzz on.
            for offset in 0..2 * u32::from(RING) {
                self.memory.poke(ring::INPUT[index] + offset, 0);
            }
        }
        self.cores[index].stream = Stream::start(direction, self.stream_position(index, direction));
    }
}
