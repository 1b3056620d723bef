//! The serial controller behind the two pad ports and the two card slots.
//!
//! A driver queues up to sixteen commands, fills the FIFO (by hand, by DMA or both), and starts the
//! queue. The devices answer when the last byte has crossed the wire.

pub mod card;
pub mod pad;

use std::collections::VecDeque;

use proc_bitfield::bitfield;
use serde::{Deserialize, Serialize};

pub use card::Card;
pub use pad::{Buttons, Pad, PadState};

use crate::dma::Channel;
use crate::{IOP_HZ, Iop, Irq, NEVER};

/// The port clock is this divided by a byte of the port's first control register.
const SERIAL_HZ: u64 = 48_000_000;
const CYCLES_PER_COMMAND: u64 = 400;
/// Sixteen commands of the greatest length.
const FIFO_BYTES: usize = 16 * 512;

const CONTROL_START: u32 = 1;
const CONTROL_RESET_FIFOS: u32 = 0xc;
const STATUS_DONE: u32 = 0x1000;
const STATUS_TIMED_OUT: u32 = 0xc000;
/// No port has a device that shifts its replies by a bit.
const PORT_STATUS: u32 = 0xf;

bitfield! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    struct Command(u32) {
        port: usize @ 0..=1,
        send_by_dma: bool @ 4,
        receive_by_dma: bool @ 5,
        send_bytes: usize @ 8..=16,
        receive_bytes: usize @ 18..=26,
        second_divider: bool @ 30,
    }
}

impl Command {
    fn bytes(self) -> usize {
        self.send_bytes().max(self.receive_bytes())
    }
}

/// Bytes on their way in or out. DMA moves them a block to a command, padded.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Fifo {
    bytes: VecDeque<u8>,
    blocks: VecDeque<Vec<u8>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sio2 {
    pub pads: [Option<Pad>; 2],
    pub cards: [Option<Card>; 2],
    commands: [Command; 16],
    port_control: [u32; 8],
    control: u32,
    status: u32,
    interrupt_status: u32,
    input: Fifo,
    output: Fifo,
    due: u64,
}

impl Default for Sio2 {
    fn default() -> Self {
        Self {
            pads: [Some(Pad::default()), None],
            cards: [None, None],
            commands: Default::default(),
            port_control: [0; 8],
            control: 0,
            status: 0,
            interrupt_status: 0,
            input: Fifo::default(),
            output: Fifo::default(),
            due: NEVER,
        }
    }
}

impl Sio2 {
    pub(crate) fn reset(&mut self) {
        let (pads, cards) = (std::mem::take(&mut self.pads), std::mem::take(&mut self.cards));
        *self = Self { pads, cards, ..Self::default() };
    }

    #[inline]
    pub(crate) fn due(&self) -> u64 {
        self.due
    }

    /// One command on the wire. Ports 0 and 1 are the pads', 2 and 3 the cards'; the first byte
    /// says which of a connector's devices is meant. `None`: nobody acknowledged.
    pub fn exchange(&mut self, port: usize, sent: &[u8]) -> Option<Vec<u8>> {
        let mut reply = match sent.first()? {
            0x01 => self.pads[port % 2].as_mut()?.exchange(sent)?,
            0x81 => self.cards[port % 2].as_mut()?.exchange(sent)?,
            _ => return None,
        };
        reply.resize(sent.len(), 0xff);
        Some(reply)
    }

    pub(crate) fn read(&self, offset: u32) -> u32 {
        match offset {
            0x00..0x40 => self.commands[offset as usize / 4].0,
            0x40..0x60 => self.port_control[offset as usize / 4 % 8],
            0x68 => self.control,
            0x6c => self.status,
            0x70 => PORT_STATUS,
            0x80 => self.interrupt_status,
            _ => 0,
        }
    }

    pub(crate) fn read_fifo(&mut self) -> u8 {
        self.output.bytes.pop_front().unwrap_or(0xff)
    }

    pub fn write_fifo(&mut self, bytes: &[u8]) {
        if self.input.bytes.len() < FIFO_BYTES {
            self.input.bytes.extend(bytes);
        }
    }

    /// Returns how many bytes were taken.
    pub fn write_blocks(&mut self, data: &[u8], block_bytes: usize) -> usize {
        let room = self.commands.len().saturating_sub(self.input.blocks.len());
        let taken = data.len().min(room * block_bytes);
        self.input.blocks.extend(data[..taken].chunks(block_bytes).map(<[u8]>::to_vec));
        taken
    }

    /// Returns how many bytes were filled.
    pub fn read_blocks(&mut self, out: &mut [u8], block_bytes: usize) -> usize {
        let mut filled = 0;
        for block in out.chunks_mut(block_bytes) {
            let Some(reply) = self.output.blocks.front_mut() else { break };
            let count = block.len().min(reply.len());
            block[..count].copy_from_slice(&reply[..count]);
            block[count..].fill(0);
            reply.drain(..count);
            if reply.is_empty() {
                self.output.blocks.pop_front();
            }
            filled += block.len();
        }
        filled
    }

    fn queue(&self) -> impl Iterator<Item = Command> + use<> {
        self.commands.into_iter().take_while(|command| command.bytes() != 0)
    }

    /// How long the queued commands keep the wire busy.
    pub fn queue_cycles(&self) -> u64 {
        let cycles = |command: Command| {
            let dividers = self.port_control[2 * command.port()].to_le_bytes();
            let divider = dividers[2 + usize::from(command.second_divider())].max(2) as u64;
            // Eight bits and the acknowledgement.
            CYCLES_PER_COMMAND + command.bytes() as u64 * 9 * divider * IOP_HZ / SERIAL_HZ
        };
        self.queue().map(cycles).sum()
    }

    fn take_input(&mut self, command: Command) -> Vec<u8> {
        let mut sent = Vec::new();
        while sent.len() < command.send_bytes() {
            if command.send_by_dma() || self.input.bytes.is_empty() {
                let Some(block) = self.input.blocks.pop_front() else { break };
                sent.extend(block);
            } else {
                sent.extend(self.input.bytes.pop_front());
            }
        }
        sent.truncate(command.send_bytes());
        sent.resize(command.bytes(), 0);
        sent
    }

    /// Carries out the queued commands at once, with no interrupt.
    pub fn run_queue(&mut self) {
        self.output = Fifo::default();
        self.status = STATUS_DONE | (self.queue().count() as u32 & 15) << 8;
        for (index, command) in self.queue().enumerate() {
            let sent = self.take_input(command);
            let mut reply = self.exchange(command.port(), &sent).unwrap_or_else(|| {
                self.status |= STATUS_TIMED_OUT | 0x1_0000 << index;
                Vec::new()
            });
            reply.resize(command.receive_bytes(), 0xff);
            if command.receive_by_dma() {
                self.output.blocks.push_back(reply);
            } else {
                self.output.bytes.extend(reply);
            }
        }
        self.input = Fifo::default();
    }
}

impl Iop {
    /// Plugs a pad in, moves its controls, or (with `None`) unplugs it.
    pub fn set_pad(&mut self, port: usize, state: Option<PadState>) {
        let pad = &mut self.sio2.pads[port % 2];
        match state {
            Some(state) => pad.get_or_insert_default().set_state(state),
            None => *pad = None,
        }
    }

    /// What [`Self::set_pad`] was last given.
    pub fn pad(&self, port: usize) -> Option<PadState> {
        self.sio2.pads[port % 2].as_ref().map(Pad::state)
    }

    /// The speeds of the small and the large motor.
    pub fn rumble(&self, port: usize) -> [u8; 2] {
        self.sio2.pads[port % 2].as_ref().map_or([0; 2], Pad::motors)
    }

    /// Drivers see the card as newly inserted.
    pub fn insert_card(&mut self, port: usize, card: Option<Card>) {
        let slot = &mut self.sio2.cards[port % 2];
        let is_swap = slot.as_ref().is_some_and(Card::is_in_use);
        *slot = card.map(|card| card.inserted(is_swap));
    }

    pub fn card_mut(&mut self, port: usize) -> Option<&mut Card> {
        self.sio2.cards[port % 2].as_mut()
    }

    pub(crate) fn write_sio2(&mut self, offset: u32, value: u32) {
        let sio2 = &mut self.sio2;
        match offset {
            0x00..0x40 => sio2.commands[offset as usize / 4] = Command(value),
            0x40..0x60 => sio2.port_control[offset as usize / 4 % 8] = value,
            0x68 => {
                sio2.control = value & !(CONTROL_START | CONTROL_RESET_FIFOS);
                if value & CONTROL_START != 0 {
                    sio2.due = self.cycle + 1 + sio2.queue_cycles();
                } else if value & CONTROL_RESET_FIFOS != 0 {
                    (sio2.input, sio2.output, sio2.due) = (Fifo::default(), Fifo::default(), NEVER);
                }
            }
            0x80 => sio2.interrupt_status &= !value,
            _ => {}
        }
    }

    pub(crate) fn finish_sio2(&mut self) {
        self.sio2.due = NEVER;
        self.sio2.run_queue();
        self.request_dma(Channel::Sio2Out);
        // The line is a level: it gives no new edge until the driver has cleared the status.
        if self.sio2.interrupt_status == 0 {
            self.intc.raise(Irq::Sio2);
        }
        self.sio2.interrupt_status |= 1;
    }
}
