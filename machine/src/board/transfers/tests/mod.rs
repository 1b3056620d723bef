//! Small probes of what consoles and games are reported to do, made at the board's registers.
//! `docs/behaviours.md` gives the source of each.

mod dmac;
mod drawing_time;
mod gif;
mod gs;
mod ipu;
mod mfifo;
mod vif;

use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;
use twinstep_gs::registers::address::LABEL;
use twinstep_gs::registers::privileged::SIGLBLID;

use crate::board::Board;

const VIF0: u32 = 0x1000_8000;
const VIF1: u32 = 0x1000_9000;
const GIF: u32 = 0x1000_a000;
const FROM_IPU: u32 = 0x1000_b000;
const TO_IPU: u32 = 0x1000_b400;
const FROM_SPR: u32 = 0x1000_d000;
const TO_SPR: u32 = 0x1000_d400;
const MADR: u32 = 0x10;
const QWC: u32 = 0x20;
const TADR: u32 = 0x30;
const SADR: u32 = 0x80;

const D_CTRL: u32 = 0x1000_e000;
const D_STAT: u32 = 0x1000_e010;
const D_ENABLEW: u32 = 0x1000_f590;
const INTC_STAT: u32 = 0x1000_f000;
const GIF_CTRL: u32 = 0x1000_3000;
const GIF_MODE: u32 = 0x1000_3010;
const GIF_STAT: u32 = 0x1000_3020;
const VIF1_STAT: u32 = 0x1000_3c00;
const VIF1_FBRST: u32 = 0x1000_3c10;
const VIF1_MARK: u32 = 0x1000_3c30;
const VIF1_FIFO: u32 = 0x1000_5000;
const GIF_FIFO: u32 = 0x1000_6000;

// Values for CHCR.
const STR: u32 = 0x100;
const NORMAL: u32 = 0x101;
const CHAIN: u32 = 0x105;
const TTE: u32 = 0x40;

// DMA tag IDs.
const REFE: u32 = 0;
const CNT: u32 = 1;
const NEXT: u32 = 2;
const REF: u32 = 3;
const REFS: u32 = 4;
const CALL: u32 = 5;
const RET: u32 = 6;
const END: u32 = 7;

// VIF commands.
const INTERRUPT: u32 = 1 << 31;
const STCYCL_1: u32 = 0x0100_0101;
const UNMASK_PATH3: u32 = 0x0600_0000;
const MASK_PATH3: u32 = 0x0600_8000;
const MARK: u32 = 0x0700_0000;
const FLUSHE: u32 = 0x1000_0000;
const FLUSH: u32 = 0x1100_0000;
const FLUSHA: u32 = 0x1300_0000;
const MSCAL: u32 = 0x1400_0000;
const DIRECT: u32 = 0x5000_0000;
const DIRECTHL: u32 = 0x5100_0000;

// Places in RAM.
const LIST: u32 = 0x10_0000;
const DATA: u32 = 0x20_0000;

/// Longer than any probe's transfers take.
const A_WHILE: u64 = 30_000;

/// A board whose EE does nothing but what a test does for it.
struct Probe {
    board: Box<Board>,
    kernel: IopKernel,
    core: Box<Core>,
}

impl Probe {
    fn new() -> Self {
        let mut board = Box::new(Board::new());
        let kernel = IopKernel::new(&mut board.iop);
        let mut probe = Self { board, kernel, core: Box::new(Core::new()) };
        probe.board.gs.set_crt(true, 2, false);
        probe.write(D_CTRL, 1);
        probe
    }

    fn load(&mut self, address: u32, bytes: u32) -> u128 {
        self.board.read(&mut self.kernel, &mut self.core, address, bytes)
    }

    fn store(&mut self, address: u32, bytes: u32, value: u128) -> &mut Self {
        self.board.write(&mut self.kernel, &mut self.core, address, bytes, value);
        self.core.cycle += 4;
        self
    }

    fn read(&mut self, address: u32) -> u32 {
        self.load(address, 4) as u32
    }

    fn write(&mut self, address: u32, value: u32) -> &mut Self {
        self.store(address, 4, value.into())
    }

    fn put(&mut self, address: u32, data: &[u128]) -> &mut Self {
        let start = address as usize;
        let place = self.core.memory.ram_mut(start..start + data.len() * 16);
        place.copy_from_slice(bytemuck::cast_slice(data));
        self
    }

    fn ram(&self, address: u32, count: usize) -> &[u128] {
        bytemuck::cast_slice(&self.core.memory.ram()[address as usize..][..count * 16])
    }

    fn scratchpad(&mut self) -> &mut [u128] {
        bytemuck::cast_slice_mut(self.core.memory.scratchpad_mut())
    }

    fn start(&mut self, channel: u32, address: u32, count: usize, chcr: u32) -> &mut Self {
        self.write(channel + MADR, address).write(channel + QWC, count as u32).write(channel, chcr)
    }

    /// Starts a normal transfer of `data`, from a place that is the channel's own.
    fn send(&mut self, channel: u32, data: &[u128]) -> &mut Self {
        let address = 0x40_0000 + (channel & 0xffff) * 0x100;
        self.put(address, data).start(channel, address, data.len(), NORMAL)
    }

    fn send_codes(&mut self, words: &[u32]) -> &mut Self {
        self.send(VIF1, &quadwords(words)).settle()
    }

    fn start_chain(&mut self, channel: u32, list: &[u128], chcr: u32) -> &mut Self {
        self.put(LIST, list).write(channel + TADR, LIST).start(channel, 0, 0, chcr)
    }

    fn run(&mut self, cycles: u64) -> &mut Self {
        let end = self.core.cycle + cycles;
        while self.core.cycle < end {
            self.core.cycle = self.board.scheduler.next().clamp(self.core.cycle, end);
            self.board.take_events(&mut self.kernel, &mut self.core);
        }
        self
    }

    fn settle(&mut self) -> &mut Self {
        self.run(A_WHILE)
    }

    /// Runs from event to event until `done`, and returns the cycles that took.
    fn wait(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> u64 {
        let start = self.core.cycle;
        while !done(self) {
            assert!(self.core.cycle - start < 50_000_000, "{:?}", self.board.describe_transfers());
            self.run(self.board.scheduler.next().saturating_sub(self.core.cycle).max(1));
        }
        self.core.cycle - start
    }

    fn is_started(&mut self, channel: u32) -> bool {
        self.read(channel) & STR != 0
    }

    /// The GS's LBLID.
    fn label(&mut self) -> u32 {
        self.read(SIGLBLID + 4)
    }
}

/// Words padded with zeros, which are NOPs to a VIF.
fn quadwords(words: &[u32]) -> Vec<u128> {
    bytemuck::pod_collect_to_vec(words)
}

fn words(quadwords: &[u128]) -> &[u32] {
    bytemuck::cast_slice(quadwords)
}

fn tag(id: u32, count: u32, address: u32) -> u128 {
    u128::from(address) << 32 | u128::from(id << 28 | count)
}

/// A GIF packet of register writes.
fn packet(writes: &[(u8, u64)]) -> Vec<u128> {
    let head = 0xe << 64 | 1 << 60 | 1 << 15 | writes.len() as u128;
    let body =
        writes.iter().map(|&(register, value)| u128::from(register) << 64 | u128::from(value));
    std::iter::once(head).chain(body).collect()
}

/// A packet of `length` quadwords that sets the label.
fn labelled(label: u32, length: usize) -> Vec<u128> {
    packet(&vec![(LABEL, 0xffff_ffff << 32 | u64::from(label)); length - 1])
}

/// A DIRECT or DIRECTHL with its data.
fn direct(command: u32, data: &[u128]) -> Vec<u32> {
    [&[0, 0, 0, command | data.len() as u32], words(data)].concat()
}
