//! What an instruction can reach beyond the registers, RAM, the scratchpad and VU0.

use serde::{Deserialize, Serialize};

use crate::timing::cycles;
use crate::{Bus, Core, Exception};

const FBRST: u32 = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Port {
    /// A physical address on the bus.
    Device { address: u32, bytes: u32 },
    /// `select` chooses among the debug registers and the performance counters.
    Cop0 { register: u8, select: u16 },
    /// A TLB instruction. It counts as a write of 0.
    Tlb(TlbOperation),
    /// The line that BC0 tests: the chosen DMA channels have ended.
    DmaCondition,
    /// Whether VU1 runs, and why it has stopped.
    Vu1Status,
    /// VU1's byte of FBRST.
    Vu1Control,
    /// CMSAR1.
    Vu1Start,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TlbOperation {
    Read,
    WriteIndexed,
    WriteRandom,
    Probe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub port: Port,
    /// `None` for a read.
    pub written: Option<u128>,
}

impl Access {
    pub const fn read(port: Port) -> Self {
        Self { port, written: None }
    }

    pub const fn write(port: Port, value: u128) -> Self {
        Self { port, written: Some(value) }
    }
}

impl Core {
    /// Makes the access as an instruction would, and returns what it reads, or 0.
    #[inline(always)]
    pub fn reach_outside(&mut self, bus: &mut dyn Bus, access: Access) -> u128 {
        match (access.port, access.written) {
            (Port::Device { address, bytes }, None) => {
                let value = bus.read(self, address, bytes);
                self.cycle += u64::from(cycles::IO_LOAD);
                return value & u128::MAX >> (128 - 8 * bytes);
            }
            (Port::Cop0 { register, select }, None) => {
                return self.read_cop0_at(register.into(), select.into()).into();
            }
            (Port::DmaCondition, _) => return self.cpcond0.into(),
            (Port::Vu1Status, _) => return bus.vu1().status().into(),
            (Port::Vu1Control, None) => return bus.vu1().read_control(FBRST).into(),
            (Port::Vu1Start, None) => {}
            (Port::Device { address, bytes }, Some(value)) => {
                bus.write(self, address, bytes, value);
                self.cycle += u64::from(cycles::IO_STORE);
            }
            (Port::Cop0 { register, select }, Some(value)) => {
                self.write_cop0_at(register.into(), select.into(), value as u32);
            }
            (Port::Vu1Control, Some(value)) => {
                bus.catch_up_vu1(self);
                bus.vu1().write_control(FBRST, value as u32);
            }
            (Port::Vu1Start, Some(pair_index)) => bus.start_vu1(self, pair_index as u32),
            (Port::Tlb(TlbOperation::Read), _) => self.tlb_read(),
            (Port::Tlb(TlbOperation::WriteIndexed), _) => self.tlb_write(false),
            (Port::Tlb(TlbOperation::WriteRandom), _) => self.tlb_write(true),
            (Port::Tlb(TlbOperation::Probe), _) => self.tlb_probe(),
        }
        0
    }

    /// Enters the kernel as if the instruction at `regs.pc` were SYSCALL.
    pub fn raise_system_call(&mut self) {
        self.enter_exception(Exception::Syscall, 0, false);
    }
}
