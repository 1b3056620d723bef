//! The EE's physical addresses beyond RAM.

use twinstep_bios::iop::IopKernel;
use twinstep_ee::Core;
use twinstep_vu::Vu;

use super::Board;
use super::ports::{read_unit, write_unit};
use crate::scheduler::{Due, NEVER};
use crate::{dmac, timers};

pub(super) const INTC_MASK: u32 = 0x1000_f010;
const IPU_CTRL: u32 = 0x10;
const TIMER_MODE: u32 = 0x10;
const SERIAL_TRANSMIT: u32 = 0x1000_f180;
/// The DMAC's channels, and its registers from D_CTRL on.
const CHANNELS: std::ops::Range<u32> = 0x1000_8000..0x1000_f000;
const ROM: u32 = 0x1fc0_0000;
pub(super) const VIF1_STAT: u32 = 0x1000_3c00;

/// The two controllers' lines, by their masks in the EE's Status.
const INTC_LINE: u32 = 1 << 10;
const DMAC_LINE: u32 = 1 << 11;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    Timers,
    Ipu,
    Gif,
    Vif0,
    Vif1,
    Fifo,
    Dmac,
    Intc,
    Sif,
    /// The serial port and the memory controller, which are always ready.
    Quiet,
    VuMemory,
    Gs,
    Iop,
    Rom,
    Nothing,
}

#[inline]
pub(super) fn region(address: u32) -> Region {
    match address {
        0x1000_0000..0x1000_2000 => Region::Timers,
        0x1000_2000..0x1000_3000 if address & 0xff < 0x40 => Region::Ipu,
        0x1000_3000..0x1000_3800 => Region::Gif,
        0x1000_3800..0x1000_3c00 => Region::Vif0,
        0x1000_3c00..0x1000_4000 => Region::Vif1,
        0x1000_4000..0x1000_8000 => Region::Fifo,
        0x1000_8000..0x1000_f000 | 0x1000_f520..0x1000_f530 | 0x1000_f590..0x1000_f5a0 => {
            Region::Dmac
        }
        0x1000_f000..0x1000_f020 => Region::Intc,
        0x1000_f200..0x1000_f270 => Region::Sif,
        0x1000_f100..0x1000_f200 | 0x1000_f400..0x1000_f520 => Region::Quiet,
        0x1100_0000..0x1101_0000 => Region::VuMemory,
        0x1200_0000..0x1201_0000 => Region::Gs,
        0x1c00_0000..0x1c20_0000 | 0x1e00_0000..ROM => Region::Iop,
        ROM..0x2000_0000 => Region::Rom,
        _ => Region::Nothing,
    }
}

/// The low `bytes` bytes of a value.
fn low(value: u128, bytes: u32) -> u128 {
    value & u128::MAX >> (128 - 8 * bytes.clamp(1, 16))
}

/// `old` with `bytes` bytes of `value` put in at byte `offset`.
fn merge(old: u128, offset: u32, bytes: u32, value: u128) -> u128 {
    old & !(low(u128::MAX, bytes) << (8 * offset)) | low(value, bytes) << (8 * offset)
}

/// Those of a controller's `requests` that a store cannot clear, since the EE is about to take them.
/// A console takes an interrupt at once, and ours only after the next branch.
fn being_taken(core: &Core, line: u32, requests: u32) -> u32 {
    let status = core.cop0.status;
    if status.interrupts_enabled() && status.0 & line != 0 { requests } else { 0 }
}

/// IOP RAM appears at 0x1c00_0000; its registers keep their addresses.
fn iop_address(address: u32) -> u32 {
    if address < 0x1c20_0000 { address & 0x1f_ffff } else { address }
}

impl Board {
    #[inline]
    pub(super) fn read(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
        bytes: u32,
    ) -> u128 {
        // Programs wait for their transfers by reading these.
        if (bytes, address & 15) == (4, 0)
            && CHANNELS.contains(&address)
            && let Some(word) = self.dmac.read(address)
        {
            return word.into();
        }
        self.read_anything(kernel, core, address, bytes)
    }

    #[inline(never)]
    fn read_anything(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
        bytes: u32,
    ) -> u128 {
        let value = match region(address) {
            Region::Iop => return self.read_iop(kernel, core, iop_address(address), bytes),
            Region::Rom => {
                Some(IopKernel::rom_quadword(address - ROM, self.iop.drive.locale.region))
            }
            Region::Gs => {
                Some(self.gs.read_privileged(address & !15, self.gif.gs_fifo_status()).into())
            }
            Region::Ipu => Some(self.ipu.read(address & 0x30).into()),
            Region::Fifo => self.read_fifo(core, address),
            Region::VuMemory => Some(self.vu_quadword(core, address)),
            _ => self.read_register(kernel, core, address & !15).map(u128::from),
        };
        let value = value.unwrap_or_else(|| {
            self.note(core, "load from", address);
            0
        });
        low(value >> (8 * (address & 15)), bytes)
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
        bytes: u32,
        value: u128,
    ) {
        let region = region(address);
        let moves_data = matches!(
            region,
            Region::Ipu
                | Region::Gif
                | Region::Vif0
                | Region::Vif1
                | Region::Fifo
                | Region::Dmac
                | Region::Gs
        );
        if moves_data || region == Region::VuMemory {
            self.catch_up_transfers(kernel, core);
        }
        let (aligned, offset) = (address & !15, address & 15);
        let known = match region {
            Region::Iop => self.write_iop(kernel, core, iop_address(address), bytes, value),
            Region::Gs => self.write_gs(core, address, bytes, value),
            Region::Fifo => self.write_fifo(kernel, core, aligned, merge(0, offset, bytes, value)),
            Region::VuMemory => self.write_vu(core, address, bytes, value),
            // Only the low word of each quadword is a register.
            _ if offset >= 4 => region != Region::Nothing,
            _ => {
                if region == Region::Dmac {
                    self.await_channel(kernel, core, aligned);
                }
                let old = if bytes < 4 { self.kept_bits(kernel, core, aligned) } else { 0 };
                self.write_register(
                    kernel,
                    core,
                    aligned,
                    merge(old.into(), offset, bytes, value) as u32,
                )
            }
        };
        if !known {
            self.note(core, "store to", address);
        }
        if moves_data {
            self.prod_transfers(core.cycle);
        }
        self.publish(core);
    }

    #[inline]
    pub(super) fn steady(&self, address: u32) -> bool {
        if CHANNELS.contains(&address) {
            return true;
        }
        match region(address) {
            Region::Timers | Region::Fifo | Region::Sif | Region::Iop | Region::VuMemory => false,
            Region::Intc => !self.intc.holding(),
            _ => true,
        }
    }

    #[inline]
    pub(super) fn pass_events(&mut self, kernel: &mut IopKernel, core: &mut Core) {
        if self.scheduler.pop_only(Due::Transfers, core.cycle) {
            self.move_data(kernel, core);
            core.deadline = NEVER;
            self.publish(core);
        }
    }

    #[inline]
    pub(super) fn catch_up_vu1(&mut self, kernel: &mut IopKernel, core: &mut Core) {
        self.catch_up_transfers(kernel, core);
        self.prod_transfers(core.cycle);
        self.publish(core);
    }

    #[inline]
    pub(super) fn start_vu1(&mut self, kernel: &mut IopKernel, core: &mut Core, pair_index: u32) {
        self.catch_up_transfers(kernel, core);
        if !self.vu1.running() {
            self.vu1.start(Some(pair_index), core.cycle);
        }
        self.prod_transfers(core.cycle);
        self.publish(core);
    }

    #[cold]
    fn note(&mut self, core: &Core, access: &str, address: u32) {
        self.unknowns.note(format!("EE {access} physical address {address:#010x}"));
        self.unknown_pc = Some(core.regs.pc);
    }

    /// What a store of a byte or a halfword leaves in the rest of a register: its settings, and
    /// none of the bits that are commands when they are set.
    fn kept_bits(&mut self, kernel: &mut IopKernel, core: &mut Core, address: u32) -> u32 {
        let kept = match region(address) {
            Region::Ipu if address & 0x30 == IPU_CTRL => return self.ipu.read(IPU_CTRL) as u32,
            Region::Timers if address & 0x7ff == TIMER_MODE => !timers::FLAGS,
            Region::Dmac if dmac::is_stat(address) => return 0,
            Region::Timers | Region::Dmac | Region::Vif0 | Region::Vif1 => u32::MAX,
            _ => return 0,
        };
        self.read_register(kernel, core, address).unwrap_or(0) & kept
    }

    fn read_register(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
    ) -> Option<u32> {
        let value = match region(address) {
            Region::Gif => return self.gif.read(&self.gs, address & 0x7ff),
            Region::Vif1 if address == VIF1_STAT => return Some(self.vif1_status()),
            Region::Vif0 => return Some(self.vif0.read(address & 0x3ff)),
            Region::Vif1 => return Some(self.vif1.read(address & 0x3ff)),
            Region::Dmac => return self.dmac.read(address),
            Region::Intc if address == INTC_MASK => return Some(self.intc.mask),
            Region::Intc if !self.intc.holding() => return Some(self.intc.poll()),
            Region::Intc => Some(self.intc.poll()),
            Region::Quiet => return Some(0),
            Region::Timers => {
                self.update_timers(core.cycle, |timers, _| timers.read(address & 0x1fff))
            }
            Region::Sif => {
                self.run_iop(kernel, core.cycle);
                Some(self.iop.sif_read(address & 0xff))
            }
            _ => None,
        };
        self.publish(core);
        value
    }

    fn write_register(
        &mut self,
        kernel: &mut IopKernel,
        core: &Core,
        address: u32,
        value: u32,
    ) -> bool {
        let now = core.cycle;
        match region(address) {
            Region::Timers => {
                let known = self.update_timers(now, |timers, beam| {
                    timers.write(address & 0x1fff, value, now, beam)
                });
                self.watch_line(now);
                return known;
            }
            Region::Ipu => self.ipu.write(address & 0x30, value),
            Region::Gif => return self.gif.write(&mut self.gs, address & 0x7ff, value),
            Region::Vif0 => _ = self.vif0.write(address & 0x3ff, value),
            Region::Vif1 => {
                if self.vif1.write(address & 0x3ff, value) {
                    self.gif.forget_vif1();
                }
            }
            Region::Dmac if dmac::is_stat(address) => {
                let kept = being_taken(core, DMAC_LINE, self.dmac.requests());
                return self.write_dmac(address, value & !kept, now);
            }
            Region::Dmac => return self.write_dmac(address, value, now),
            Region::Intc if address == INTC_MASK => self.intc.toggle_mask(value),
            Region::Intc => {
                let kept = being_taken(core, INTC_LINE, self.intc.stat & self.intc.mask);
                self.intc.acknowledge(value & !kept);
            }
            Region::Sif => {
                self.run_iop(kernel, now);
                self.iop.sif_write(address & 0xff, value);
                self.wake_iop(now);
            }
            Region::Quiet if address == SERIAL_TRANSMIT => self.host.print(&[value as u8]),
            Region::Quiet => {}
            _ => return false,
        }
        true
    }

    fn write_gs(&mut self, core: &Core, address: u32, bytes: u32, value: u128) -> bool {
        match bytes {
            _ if address & 8 != 0 => {}
            8.. => self.gs.write_privileged(address, value as u64),
            _ => self.gs.write_privileged_part(address, bytes, value as u32),
        }
        self.gif.reversed = self.gs.bus_reversed();
        self.watch_line(core.cycle);
        true
    }

    /// The unit whose memory `address` is in. VU0's memories repeat through their windows.
    fn unit<'a>(&'a mut self, core: &'a mut Core, address: u32) -> &'a mut Vu {
        if address & 0x8000 != 0 {
            self.vu1.settle();
            return &mut self.vu1;
        }
        self.run_vu0(core);
        &mut core.vu0
    }

    fn vu_quadword(&mut self, core: &mut Core, address: u32) -> u128 {
        read_unit(self.unit(core, address), address)
    }

    fn write_vu(&mut self, core: &mut Core, address: u32, bytes: u32, value: u128) -> bool {
        let unit = self.unit(core, address);
        let old = read_unit(unit, address);
        write_unit(unit, address, merge(old, address & 15, bytes, value));
        true
    }

    fn read_iop(
        &mut self,
        kernel: &mut IopKernel,
        core: &mut Core,
        address: u32,
        bytes: u32,
    ) -> u128 {
        self.run_iop(kernel, core.cycle);
        self.publish(core);
        match bytes {
            1 => self.iop.read8(address).into(),
            2 => self.iop.read16(address).into(),
            _ => (0..bytes / 4)
                .map(|word| u128::from(self.iop.read32(address + word * 4)) << (32 * word))
                .sum(),
        }
    }

    fn write_iop(
        &mut self,
        kernel: &mut IopKernel,
        core: &Core,
        address: u32,
        bytes: u32,
        value: u128,
    ) -> bool {
        self.run_iop(kernel, core.cycle);
        match bytes {
            1 => self.iop.write8(address, value as u8),
            2 => self.iop.write16(address, value as u16),
            _ => (0..bytes / 4).for_each(|word| {
                self.iop.write32(address + word * 4, (value >> (32 * word)) as u32);
            }),
        }
        self.wake_iop(core.cycle);
        true
    }
}
