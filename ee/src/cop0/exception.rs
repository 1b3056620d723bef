//! Entering and leaving exception handlers.

use crate::Core;
use crate::timing::cycles;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    Interrupt,
    /// A store to a page that is not dirty.
    TlbModified,
    /// A load or fetch that no valid page maps.
    TlbLoad,
    TlbStore,
    /// A misaligned load or fetch.
    AddressLoad,
    AddressStore,
    Syscall,
    Breakpoint,
    ReservedInstruction,
    CoprocessorUnusable(u8),
    Overflow,
    Trap,
}

impl Exception {
    /// As in Cause.
    pub const fn code(self) -> u8 {
        match self {
            Self::Interrupt => 0,
            Self::TlbModified => 1,
            Self::TlbLoad => 2,
            Self::TlbStore => 3,
            Self::AddressLoad => 4,
            Self::AddressStore => 5,
            Self::Syscall => 8,
            Self::Breakpoint => 9,
            Self::ReservedInstruction => 10,
            Self::CoprocessorUnusable(_) => 11,
            Self::Overflow => 12,
            Self::Trap => 13,
        }
    }
}

impl Core {
    /// `address` is the one at fault, for the exceptions that have one.
    #[cold]
    pub(crate) fn enter_exception(&mut self, exception: Exception, address: u32, in_slot: bool) {
        let cop0 = &mut self.cop0;
        let mut vector = 0x180;
        match exception {
            Exception::Interrupt => vector = 0x200,
            Exception::AddressLoad | Exception::AddressStore => cop0.badvaddr = address,
            Exception::TlbModified | Exception::TlbLoad | Exception::TlbStore => {
                cop0.badvaddr = address;
                cop0.context = cop0.context & 0xff80_0000 | address >> 13 << 4;
                cop0.entry.entry_hi = address & 0xffff_e000 | cop0.entry.entry_hi & 0xff;
                if !self.memory.page(address).matched() {
                    vector = 0;
                }
            }
            Exception::CoprocessorUnusable(number) => cop0.cause.set_coprocessor(number),
            _ => {}
        }
        cop0.cause.set_code(exception.code());
        let status = cop0.status;
        if status.exl() {
            // A fault inside a handler keeps the first one's return address.
            vector = 0x180;
        } else {
            cop0.epc = self.regs.pc.wrapping_sub(if in_slot { 4 } else { 0 });
            cop0.cause.set_bd(in_slot);
        }
        self.set_status(status.with_exl(true));
        self.redirect(
            vector + if status.bev() { 0xbfc0_0200 } else { 0x8000_0000 },
            cycles::EXCEPTION,
            false,
        );
    }

    /// ERET: returns the address to resume at.
    pub(crate) fn leave_exception(&mut self) -> u32 {
        let status = self.cop0.status;
        if status.erl() {
            self.set_status(status.with_erl(false));
            self.cop0.error_epc
        } else {
            self.set_status(status.with_exl(false));
            self.cop0.epc
        }
    }
}
