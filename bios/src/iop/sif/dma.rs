//! `sifman`: transfers to the EE, and the SIF's mailboxes.
//!
//! A transfer enters the FIFO whole, when it is asked for, so transfers keep their order. It counts
//! as running for as long as it would take on the bus.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use twinstep_iop::sif::whole_quadwords;

use crate::iop::builtin::{Library, Module, exports};
use crate::iop::buses::{BCR, CHCR, CHCR_BUSY, MADR, channel_registers};
use crate::iop::sys::{Callback, OK, Outcome, Sys, done};

/// A transfer's attribute that interrupts the EE when it has arrived.
const INTERRUPT_EE: u32 = 4;

/// The console queues this many transfers, and refuses more.
const QUEUE: usize = 32;

/// With this many quadwords that the EE has not taken, senders are told to wait.
const CONGESTED: usize = 0x1_0000;
/// With this many the EE is not listening, and what cannot wait is dropped.
const ABANDONED: usize = 0x40_0000;

/// The most that one EE tag carries, rounded down.
const TAG_BYTES: usize = 0x8_0000;
const TAG_CNT: u64 = 1 << 28;
const TAG_IRQ: u64 = 1 << 31;

/// Assumed: the tag, and starting the channel.
const SETUP_CYCLES: u64 = 32;

const SIF1: u32 = 10;
const SIF2: u32 = 2;
/// Channel 10 taking tagged packets.
const RECEIVE: u32 = 0x4100_0300;
/// Bit 1 is the line to the EE's SBUS interrupt.
const SBUS_CONTROL: u32 = 0x1f80_1450;

pub static MODULE: Module = Module {
    file: "SIFMAN",
    name: "IOP_SIF_manager",
    libraries: &[Library {
        name: "sifman",
        version: 0x101,
        exports: exports![
            4 "sceSifDma2Init" => |sys| sys.set_dma_control(SIF2, 8, 8),
            5 "sceSifInit" => |_| OK,
            6 "sceSifSetDChain" => |sys| receive(sys),
            7 "sceSifSetDma" => |sys| send_list(sys, None),
            8 "sceSifDmaStat" => |sys| done(status(sys, sys.arg(0)) as u32),
            9 "sceSifSetOneDma" => |sys| done(sys.send_transfers(&[sys.args()], None)),
            10 "sceSifSendSync" => finish_sending,
            11 "sceSifIsSending" => is_sending,
            12 "sceSifDma0Transfer" => start_plain::<9>,
            13 "sceSifDma0Sync" => finish_plain::<9>,
            14 "sceSifDma0Sending" => is_busy::<9>,
            15 "sceSifDma1Transfer" => start_plain::<SIF1>,
            16 "sceSifDma1Sync" => finish_plain::<SIF1>,
            17 "sceSifDma1Sending" => is_busy::<SIF1>,
            18 "sceSifDma2Transfer" => start_plain::<SIF2>,
            19 "sceSifDma2Sync" => finish_plain::<SIF2>,
            20 "sceSifDma2Sending" => is_busy::<SIF2>,
            21 "sceSifGetMSFlag" => |sys| done(sys.iop.sif.msflag),
            22 "sceSifSetMSFlag" => set_register::<0x1d00_0020>,
            23 "sceSifGetSMFlag" => |sys| done(sys.iop.sif.smflag),
            24 "sceSifSetSMFlag" => set_register::<0x1d00_0030>,
            25 "sceSifGetMainAddr" => |sys| done(sys.iop.sif.mscom),
            26 "sceSifGetSubAddr" => |sys| done(sys.iop.sif.smcom),
            27 "sceSifSetSubAddr" => set_register::<0x1d00_0010>,
            28 "sceSifIntrMain" => interrupt_ee,
            29 "sceSifCheckInit" => |_| done(1),
            30 "sceSifSetDmaIntrHandler" => |sys| set_handler(sys, optional_callback(sys, 0)),
            31 "sceSifResetDmaIntrHandler" => |sys| set_handler(sys, None),
            32 "sceSifSetDmaIntr" => |sys| send_list(sys, optional_callback(sys, 2)),
        ],
    }],
    start: |sys| {
        _ = sys.set_dma_control(9, 8, 8);
        _ = sys.set_dma_control(SIF1, 8, 8);
        _ = receive(sys);
    },
    ..Module::EMPTY
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct State {
    /// When the last transfer ends.
    busy_until: u64,
    /// The id and the end of each of the guest's transfers that may still be running.
    running: VecDeque<(u32, u64)>,
    last_id: u32,
    /// Called after every transfer.
    handler: Option<Callback>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Sent(Callback),
    /// Spins, as the console does, until this channel has stopped.
    Spin(u32),
}

impl Step {
    pub fn resume(self, sys: &mut Sys, _: u32) -> Outcome {
        match self {
            Self::Sent(callback) => sys.call_back(callback),
            Self::Spin(channel) => {
                if sys.iop.read32(channel_registers(channel % 13) + CHCR) & CHCR_BUSY != 0 {
                    sys.then(self);
                }
                OK
            }
        }
    }
}

/// A link of the chain that the console's module gives to DMA channel 9.
fn iop_tag(source: u32, bytes: u32, last: bool) -> u64 {
    u64::from(bytes.div_ceil(4)) << 32 | u64::from(last) << 31 | u64::from(source & 0xff_ffff)
}

/// The function and argument at arguments `first` and the next, unless the function is null.
pub fn optional_callback(sys: &Sys, first: usize) -> Option<Callback> {
    (sys.arg(first) != 0).then(|| sys.callback(sys.arg(first), sys.arg(first + 1)))
}

impl Sys<'_> {
    /// Writes `bytes` to the EE's memory, after everything sent before. The EE's DMA moves whole,
    /// aligned quadwords, so zeros fill the last.
    pub fn send_to_ee(&mut self, address: u32, bytes: impl AsRef<[u8]>) {
        self.send(address, bytes.as_ref(), false);
    }

    pub(super) fn send(&mut self, mut address: u32, bytes: &[u8], interrupt: bool) {
        if self.iop.sif.queued_for_ee() >= ABANDONED {
            return;
        }
        let mut pieces = bytes.chunks(TAG_BYTES).peekable();
        while let Some(piece) = pieces.next() {
            let irq = if interrupt && pieces.peek().is_none() { TAG_IRQ } else { 0 };
            let target = u64::from(address & 0x1fff_ffff) << 32;
            self.iop.sif_send(target | irq | TAG_CNT | piece.len().div_ceil(16) as u64, piece);
            address = address.wrapping_add(TAG_BYTES as u32);
        }
        let start = self.k.sif.dma.busy_until.max(self.now());
        self.k.sif.dma.busy_until = start + SETUP_CYCLES + bytes.len() as u64 / 4;
    }

    /// Sends whole words from RAM. `next` is the DMA tag of the transfer that follows, which can
    /// show in the rest of the last quadword.
    pub(super) fn send_ram(&mut self, [source, target, size, attr]: [u32; 4], next: u64) {
        let data =
            self.iop.copy_from_ram(source, ((size as i32).max(0) as usize).next_multiple_of(4));
        let data = whole_quadwords(data, [u64::from(target) << 32 | TAG_CNT | 1, next]);
        self.send(target, &data, attr & INTERRUPT_EE != 0);
    }

    /// Sends the data that goes ahead of an RPC packet.
    pub(super) fn send_before_packet(&mut self, [source, target, size]: [u32; 3]) {
        if size as i32 > 0 {
            self.send_ram([source, target, size, 0], iop_tag(self.iop.sif.smcom, 64, true));
        }
    }

    /// Whether a sender of much data should let the EE catch up first.
    pub fn sif_is_congested(&self) -> bool {
        self.iop.sif.queued_for_ee() >= CONGESTED
    }

    /// Sends a guest's transfers (source, target, size, attributes). Gives their id, or 0 if the
    /// queue is full.
    pub(super) fn send_transfers(&mut self, list: &[[u32; 4]], callback: Option<Callback>) -> u32 {
        let now = self.now();
        self.k.sif.dma.running.retain(|&(_, end)| end > now);
        if self.k.sif.dma.running.len() + list.len() > 2 * QUEUE || self.sif_is_congested() {
            return 0;
        }
        for (index, &transfer) in list.iter().enumerate() {
            let tag =
                |&[source, _, size, _]: &[u32; 4]| iop_tag(source, size, index + 2 == list.len());
            self.send_ram(transfer, list.get(index + 1).map_or(0, tag));
        }
        let state = &mut self.k.sif.dma;
        state.last_id = state.last_id % 0x7fff + 1;
        let (id, end) = (state.last_id << 16 | list.len() as u32, state.busy_until);
        state.running.push_back((id, end));
        for callback in state.handler.into_iter().chain(callback) {
            self.after(end.saturating_sub(now), Step::Sent(callback));
        }
        id
    }
}

fn send_list(sys: &mut Sys, callback: Option<Callback>) -> Outcome {
    let [list, count] = sys.args();
    if count as usize > QUEUE {
        return done(0);
    }
    let list: Vec<_> = (0..count).map(|index| sys.words(list.wrapping_add(16 * index))).collect();
    done(sys.send_transfers(&list, callback))
}

/// 1 while queued, 0 while running, and -1 when it has ended.
fn status(sys: &Sys, id: u32) -> i32 {
    let mut running = sys.k.sif.dma.running.iter().filter(|&&(_, end)| end > sys.now());
    running.position(|&(own, _)| own == id).map_or(-1, |place| place.min(1) as i32)
}

fn is_sending(sys: &mut Sys) -> Outcome {
    done(if sys.k.sif.dma.busy_until > sys.now() { CHCR_BUSY } else { 0 })
}

fn finish_sending(sys: &mut Sys) -> Outcome {
    sys.charge(sys.k.sif.dma.busy_until.saturating_sub(sys.now()));
    OK
}

fn set_handler(sys: &mut Sys, handler: Option<Callback>) -> Outcome {
    sys.k.sif.dma.handler = handler;
    OK
}

/// Lets the next packets from the EE in.
pub fn receive(sys: &mut Sys) -> Outcome {
    let registers = channel_registers(SIF1);
    // A running channel may be in the middle of a packet.
    if sys.iop.read32(registers + CHCR) != RECEIVE {
        sys.iop.write32(registers + BCR, 32);
        sys.iop.write32(registers + CHCR, RECEIVE);
    }
    OK
}

/// Starts a channel on data that has no tags.
fn start_plain<const CHANNEL: u32>(sys: &mut Sys) -> Outcome {
    let [address, size, mode] = sys.args();
    sys.note(format!("SIF transfers without tags, on DMA channel {CHANNEL}"));
    let from_ram = CHANNEL == 9 || (CHANNEL == SIF2 && mode & 1 != 0);
    let registers = channel_registers(CHANNEL);
    sys.iop.write32(registers + MADR, address & 0xff_ffff);
    sys.iop.write32(registers + BCR, size.div_ceil(128) << 16 | 32);
    sys.iop.write32(registers + CHCR, CHCR_BUSY | 0x200 | u32::from(from_ram));
    OK
}

fn finish_plain<const CHANNEL: u32>(sys: &mut Sys) -> Outcome {
    Step::Spin(CHANNEL).resume(sys, 0)
}

fn is_busy<const CHANNEL: u32>(sys: &mut Sys) -> Outcome {
    done(sys.iop.read32(channel_registers(CHANNEL) + CHCR) & CHCR_BUSY)
}

fn set_register<const ADDRESS: u32>(sys: &mut Sys) -> Outcome {
    sys.iop.write32(ADDRESS, sys.arg(0));
    done(sys.iop.read32(ADDRESS))
}

fn interrupt_ee(sys: &mut Sys) -> Outcome {
    sys.modify(SBUS_CONTROL, 2, 2);
    sys.modify(SBUS_CONTROL, 2, 0);
    OK
}
