//! The IOP as a guest sees it: through instructions and registers.

mod cards;
mod cpu;
mod drive;
mod expansion;
mod pads;
mod sif;
mod sound;
mod timers;

use twinstep_iop::Iop;

/// Starts a DMA channel in slice mode.
fn start_dma(iop: &mut Iop, channel: u32, address: u32, block: u32, blocks: u32, from_ram: bool) {
    let (base, control) = match channel {
        0..7 => (0x1f80_1080 + 16 * channel, 0x1f80_10f0),
        _ => (0x1f80_1500 + 16 * (channel - 7), 0x1f80_1570),
    };
    let enabled = iop.read32(control) | 8 << (channel % 7 * 4);
    iop.write32(control, enabled);
    iop.write32(base, address);
    iop.write32(base + 4, blocks << 16 | block);
    iop.write32(base + 8, 0x0100_0200 | u32::from(from_ram));
}

/// Idles until the interrupt comes, acknowledges it, and gives the cycles that took.
fn wait_for(iop: &mut Iop, irq: twinstep_iop::Irq) -> u64 {
    let start = iop.cycle;
    (iop.intc.mask, iop.intc.enabled) = (1 << irq as u32, true);
    iop.idle(start + 10 * twinstep_iop::IOP_HZ);
    assert!(iop.interrupt_pending(), "no {irq:?} interrupt");
    iop.write32(0x1f80_1070, !(1 << irq as u32));
    match irq {
        twinstep_iop::Irq::Drive => iop.write8(0x1f40_2008, 1),
        twinstep_iop::Irq::Sio2 => iop.write32(0x1f80_8280, 1),
        _ => {}
    }
    iop.cycle - start
}
