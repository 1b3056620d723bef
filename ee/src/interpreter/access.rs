//! Loads and stores.

use super::{Detour, Environment, Executed};
use crate::decode::Instruction;
use crate::memory::Page;
use crate::{Access, Core, Exception, Place, Port, Timing};

/// Which end of a register an unaligned access moves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Core {
    #[inline(always)]
    pub(crate) fn address(&self, i: Instruction) -> u32 {
        (self.regs.get(i.rs()) as u32).wrapping_add_signed(i.signed())
    }

    #[inline(always)]
    fn reach<E: Environment>(
        &mut self,
        page: Page,
        vaddr: u32,
        bytes: u32,
        stored: Option<u128>,
        environment: &mut E,
    ) {
        let store = stored.is_some();
        if let Some(place) = page.place(vaddr) {
            environment.access(self, vaddr, place, bytes, stored);
        }
        if !page.cached() {
            self.cycle += u64::from(page.cycles(store));
        } else if !E::DETACHED && self.timing == Timing::Full {
            self.cycle += u64::from(self.caches.access(page.locate(vaddr), store));
        }
    }

    #[inline(always)]
    pub(super) fn load<const N: usize>(
        &mut self,
        vaddr: u32,
        environment: &mut impl Environment,
    ) -> Result<u128, Detour> {
        let page = self.memory.page(vaddr);
        if !page.direct() || !(vaddr as usize).is_multiple_of(N) {
            return self.access_outside(vaddr, N as u32, None, environment);
        }
        self.reach(page, vaddr, N as u32, None, environment);
        Ok(self.memory.read::<N>(page.locate(vaddr)))
    }

    #[inline(always)]
    pub(super) fn store<const N: usize>(
        &mut self,
        vaddr: u32,
        value: u128,
        environment: &mut impl Environment,
    ) -> Executed {
        let page = self.memory.page(vaddr);
        if !(page.direct() && page.writable() && (vaddr as usize).is_multiple_of(N)) {
            return self.access_outside(vaddr, N as u32, Some(value), environment).map(drop);
        }
        self.reach(page, vaddr, N as u32, Some(value), environment);
        self.memory.write::<N>(page.locate(vaddr), value);
        Ok(())
    }

    /// An access that faults or goes to the bus.
    #[inline(never)]
    pub(super) fn access_outside(
        &mut self,
        vaddr: u32,
        bytes: u32,
        stored: Option<u128>,
        environment: &mut impl Environment,
    ) -> Result<u128, Detour> {
        let (page, store) = (self.memory.page(vaddr), stored.is_some());
        let fault = if !vaddr.is_multiple_of(bytes) {
            Some(if store { Exception::AddressStore } else { Exception::AddressLoad })
        } else if !page.direct() && !page.io() {
            Some(if store { Exception::TlbStore } else { Exception::TlbLoad })
        } else {
            (store && !page.writable()).then_some(Exception::TlbModified)
        };
        if let Some(exception) = fault {
            return Err(Detour::Exception(exception, vaddr));
        }
        let address = page.locate(vaddr);
        environment.access(self, vaddr, Place::Io(address), bytes, stored);
        let written = stored.map(|value| value & u128::MAX >> (128 - 8 * bytes));
        environment.outside(self, Access { port: Port::Device { address, bytes }, written })
    }

    /// LWL, LWR, LDL and LDR.
    #[inline(always)]
    pub(super) fn load_part<const N: usize>(
        &mut self,
        i: Instruction,
        side: Side,
        environment: &mut impl Environment,
    ) -> Executed {
        let vaddr = self.address(i);
        let (byte, all) = (vaddr % N as u32, u64::MAX >> (64 - 8 * N));
        let unit = self.load::<N>(vaddr - byte, environment)? as u64;
        let (bits, mask) = match side {
            Side::Left => (unit << (8 * (N as u32 - 1 - byte)), all << (8 * (N as u32 - 1 - byte))),
            Side::Right => (unit >> (8 * byte), all >> (8 * byte)),
        };
        let value = self.regs.get(i.rt()) & !mask | bits;
        // A word is sign-extended only if its top byte was loaded.
        if N == 4 && (side == Side::Left || byte == 0) {
            self.regs.set_word(i.rt(), value as u32);
        } else {
            self.regs.set(i.rt(), value);
        }
        Ok(())
    }

    /// SWL, SWR, SDL and SDR.
    #[inline(always)]
    pub(super) fn store_part<const N: usize>(
        &mut self,
        i: Instruction,
        side: Side,
        environment: &mut impl Environment,
    ) -> Executed {
        let (vaddr, value) = (self.address(i), self.regs.get(i.rt()));
        let (byte, all) = (vaddr % N as u32, u64::MAX >> (64 - 8 * N));
        let (bits, mask) = match side {
            Side::Left => {
                (value >> (8 * (N as u32 - 1 - byte)), all >> (8 * (N as u32 - 1 - byte)))
            }
            Side::Right => (value << (8 * byte), all << (8 * byte)),
        };
        let (unit, page) = (vaddr - byte, self.memory.page(vaddr));
        let old = match (page.direct(), page.io()) {
            (true, _) => self.memory.read::<N>(page.locate(unit)),
            (_, true) => self.access_outside(unit, N as u32, None, environment)?,
            _ => 0,
        };
        self.store::<N>(unit, u128::from(old as u64 & !mask | bits & mask), environment)
    }
}
