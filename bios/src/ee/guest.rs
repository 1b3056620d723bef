//! The guest as the kernel handles it: arguments, memory, registers and devices.
//!
//! Work whose size the guest chooses takes guest time, so no loop of calls can stall the host.

use twinstep_ee::{Core, Status};

use super::Devices;

pub const V0: usize = 2;
pub const V1: usize = 3;
pub const A0: usize = 4;
pub const GP: usize = 28;
pub const SP: usize = 29;
pub const FP: usize = 30;
pub const RA: usize = 31;

pub const BAD_ADDRESS: usize = 8;
pub const COUNT: usize = 9;
pub const COMPARE: usize = 11;
pub const STATUS: usize = 12;
pub const CAUSE: usize = 13;
pub const EPC: usize = 14;
pub const CONFIG: usize = 16;

/// The longest string that the kernel reads from a guest.
const LONGEST_STRING: usize = 4096;

/// A store to a device, with the code around it; a byte of output. Assumed.
const DEVICE_CYCLES: u64 = 16;
const PRINT_CYCLES: u64 = 16;

/// Threads run in user mode with COP0 to COP2 usable, EI and DI allowed, and both lines open.
pub const THREAD_STATUS: Status = Status(0x7003_0c11);

/// Status's mask for the CPU timer. It belongs to the machine, not to a thread.
pub const TIMER_LINE: u32 = 1 << 15;

pub struct Guest<'a> {
    pub core: &'a mut Core,
    pub devices: &'a mut dyn Devices,
}

pub fn extend(value: u32) -> u128 {
    u128::from(value as i32 as u64)
}

impl Guest<'_> {
    pub fn register(&self, index: usize) -> u32 {
        self.core.regs.gpr[index] as u32
    }

    pub fn set_register(&mut self, index: usize, value: u32) {
        self.core.regs.gpr[index] = extend(value);
    }

    pub fn arguments<const N: usize>(&self) -> [u32; N] {
        std::array::from_fn(|index| self.register(A0 + index))
    }

    pub fn cop0(&self, index: usize) -> u32 {
        self.core.read_cop0(index)
    }

    pub fn set_cop0(&mut self, index: usize, value: u32) {
        self.core.write_cop0(index, value);
    }

    pub fn status(&self) -> Status {
        Status(self.cop0(STATUS))
    }

    pub fn set_status(&mut self, status: Status) {
        self.set_cop0(STATUS, status.0);
    }

    /// Takes on another routine's Status.
    pub fn switch_status(&mut self, status: Status) {
        self.set_status(Status(status.0 & !TIMER_LINE | self.status().0 & TIMER_LINE));
    }

    /// Leaves the exception level and points the CPU `skip` bytes past where it was taken.
    pub fn leave_exception(&mut self, skip: u32) {
        self.core.regs.pc = self.cop0(EPC).wrapping_add(skip);
        let status = self.status().with_exl(false);
        self.set_status(status);
    }

    /// Memory that is not there reads as zero and ignores writes. This takes a cycle a byte.
    pub fn bytes(&mut self, address: u32, length: usize) -> Vec<u8> {
        self.core.cycle += length as u64;
        let mut bytes = vec![0; length];
        _ = self.core.read_bytes(address, &mut bytes);
        bytes
    }

    pub fn words<const N: usize>(&self, address: u32) -> [u32; N] {
        let mut words = [0; N];
        _ = self.core.read_bytes(address, bytemuck::cast_slice_mut(&mut words));
        words
    }

    pub fn word(&self, address: u32) -> u32 {
        self.words::<1>(address)[0]
    }

    pub fn set_bytes(&mut self, address: u32, bytes: &[u8]) {
        _ = self.core.write_bytes(address, bytes);
    }

    pub fn set_words(&mut self, address: u32, words: &[u32]) {
        self.set_bytes(address, bytemuck::cast_slice(words));
    }

    /// Stores each value through its pointer.
    pub fn set_each<const N: usize>(&mut self, pointers: &[u32; N], values: [u32; N]) {
        for (&pointer, value) in pointers.iter().zip(values) {
            self.set_words(pointer, &[value]);
        }
    }

    pub fn string(&mut self, address: u32) -> Vec<u8> {
        let mut bytes = vec![0; LONGEST_STRING];
        _ = self.core.read_bytes(address, &mut bytes);
        bytes.truncate(memchr::memchr(0, &bytes).unwrap_or(LONGEST_STRING));
        self.core.cycle += 4 * bytes.len() as u64;
        bytes
    }

    pub fn print(&mut self, text: &[u8]) {
        self.core.cycle += PRINT_CYCLES * text.len() as u64;
        self.devices.print(text);
    }

    pub fn io(&mut self, address: u32) -> u32 {
        self.devices.read(self.core, address, 4) as u32
    }

    /// The store is made at exception level, where it can clear a request that is not served yet.
    pub fn set_io(&mut self, address: u32, value: u32) {
        let status = self.core.cop0.status;
        self.core.cop0.status = status.with_exl(true);
        self.devices.write(self.core, address, 4, value.into());
        self.core.cop0.status = status;
        self.core.cycle += DEVICE_CYCLES;
    }

    pub fn io64(&mut self, address: u32) -> u64 {
        self.devices.read(self.core, address, 8) as u64
    }

    pub fn set_io64(&mut self, address: u32, value: u64) {
        self.devices.write(self.core, address, 8, value.into());
    }
}
