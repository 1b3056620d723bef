//! The SPU2's place on the bus. It runs only when touched, when it has an event, and once a field.

use std::ops::Range;

use twinstep_spu2::CYCLES_PER_SAMPLE;

use crate::dma::Channel;
use crate::{Iop, Irq, NEVER};

/// A core's FIFO, which DMA fills or empties at one go.
const FIFO_BYTES: usize = 64;
/// How long a core takes over a word of DMA. On a console, 32 KB take 788,694 cycles and 16 KB take
/// 395,469 (PCSX2's pull request 13914).
pub(crate) const DMA_CYCLES_PER_WORD: u64 = 96;

impl Iop {
    /// The 48 kHz stereo sound made since the last call.
    pub fn take_samples(&mut self) -> Vec<[i16; 2]> {
        self.spu2.take_samples()
    }

    /// Passes on the interrupt, and asks when the next event is.
    fn after_sound(&mut self) {
        if self.spu2.take_interrupt() {
            self.intc.raise(Irq::Spu2);
        }
        let due = |samples: u32| self.sound_cycle + samples.max(1) as u64 * CYCLES_PER_SAMPLE;
        self.sound_due = self.spu2.samples_until_event().map_or(NEVER, due);
    }

    fn mix_up_to_now(&mut self) {
        let samples = self.cycle.saturating_sub(self.sound_cycle) / CYCLES_PER_SAMPLE;
        if samples > 0 {
            self.sound_cycle += samples * CYCLES_PER_SAMPLE;
            self.spu2.run(samples as u32);
        }
    }

    fn serve_sound(&mut self) {
        self.request_dma(Channel::Core0);
        self.request_dma(Channel::Core1);
        self.after_sound();
    }

    pub(crate) fn run_sound(&mut self) {
        self.mix_up_to_now();
        self.serve_sound();
    }

    pub(crate) fn read_sound(&mut self, offset: u32) -> u16 {
        self.run_sound();
        // The registers hold still until the next sample, so a loop on them skips that far.
        self.attention = self.attention.min(self.sound_cycle + CYCLES_PER_SAMPLE);
        self.spu2.read(offset)
    }

    pub(crate) fn write_sound(&mut self, offset: u32, value: u16) {
        self.mix_up_to_now();
        self.spu2.write(offset, value);
        self.serve_sound();
    }

    /// Returns how many bytes moved.
    pub(crate) fn move_sound(&mut self, core: usize, span: Range<usize>, from_ram: bool) -> usize {
        // A stream serves the half of a ring that the chip is not in, so the chip need not be up to
        // date, and its next event stays as it was.
        let streaming = self.spu2.streaming(core);
        if !streaming {
            self.mix_up_to_now();
        }
        let end = span.end.min(span.start + FIFO_BYTES);
        let halves = &mut self.ram.view_mut::<u16>()[span.start / 2..end / 2];
        let moved = if from_ram {
            self.spu2.dma_write(core, halves)
        } else {
            self.spu2.dma_read(core, halves)
        };
        if !streaming {
            self.after_sound();
        } else if self.spu2.take_interrupt() {
            self.intc.raise(Irq::Spu2);
        }
        2 * moved
    }

    /// The channel has ended its transfer, or has been stopped.
    pub(crate) fn finish_sound_dma(&mut self, core: usize) {
        self.mix_up_to_now();
        self.spu2.dma_finished(core);
        self.serve_sound();
    }
}
