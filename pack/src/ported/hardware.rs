//! Memory that may be a device, and the instructions that only low-level code has.

use crate::guest::Guest;
use crate::interface::Request;
use crate::value::{Ptr, Value};

/// TLBR, TLBWI, TLBWR and TLBP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub enum Tlb {
    Read,
    WriteIndexed,
    WriteRandom,
    Probe,
}

impl Guest<'_> {
    /// Loads from memory or from a hardware register, as C does through a `volatile` pointer.
    pub fn read<T: Value>(&mut self, from: Ptr<T>) -> T {
        if self.is_device(from) { self.read_device(from.address()) } else { self[from] }
    }

    /// Stores to memory or to a hardware register.
    pub fn write<T: Value>(&mut self, to: Ptr<T>, value: T) {
        if self.is_device(to) {
            self.write_device(to.address(), value);
        } else {
            self[to] = value;
        }
    }

    fn is_device<T>(&self, pointer: Ptr<T>) -> bool {
        self.pages.find(pointer.address(), 1, false).is_none()
            && self.ask(Request::IsDevice(pointer.address())) != 0
    }

    /// Loads from any address, as LWL and LWR do together.
    #[inline]
    pub fn unaligned<T: Value>(&self, from: Ptr<T>) -> T {
        bytemuck::pod_read_unaligned(self.slice(from.cast(), size_of::<T>()))
    }

    /// Stores to any address, as SWL and SWR do together.
    #[inline]
    pub fn set_unaligned<T: Value>(&mut self, to: Ptr<T>, value: T) {
        self.slice_mut(to.cast(), size_of::<T>()).copy_from_slice(bytemuck::bytes_of(&value));
    }

    /// Copies `bytes` bytes, as `memmove` does.
    pub fn copy<T, U>(&mut self, to: Ptr<T>, from: Ptr<U>, bytes: usize) {
        let copy = self.slice(from.cast::<u8>(), bytes).to_vec();
        self.slice_mut(to.cast(), bytes).copy_from_slice(&copy);
    }

    /// Stores `bytes` zeroes.
    pub fn clear<T>(&mut self, to: Ptr<T>, bytes: usize) {
        self.slice_mut(to.cast::<u8>(), bytes).fill(0);
    }

    /// Stores these words in a row.
    pub fn set_words<T>(&mut self, to: Ptr<T>, words: &[u32]) {
        self.slice_mut(to.cast::<u8>(), size_of_val(words))
            .copy_from_slice(bytemuck::cast_slice(words));
    }

    /// MFC0 of a debug register or a performance counter, which `select` chooses.
    pub fn cop0_at(&mut self, number: u8, select: u16) -> u32 {
        self.wait(Request::ReadCop0 { number: number % 32, select }) as u32
    }

    /// MTC0 of the same.
    pub fn set_cop0_at(&mut self, number: u8, select: u16, value: u32) {
        self.wait(Request::WriteCop0 { number: number % 32, select, value });
    }

    pub fn tlb(&mut self, operation: Tlb) {
        self.wait(Request::Tlb(operation));
    }

    /// Runs one macro instruction on VU0's own registers. A microprogram runs to its end.
    pub fn vu0_macro(&mut self, instruction: u32) {
        self.wait(Request::Vu0Macro(instruction));
    }

    /// CFC2.
    pub fn vu0_control(&mut self, number: u8) -> u32 {
        self.wait(Request::ReadVu0Control(number % 32)) as u32
    }

    /// CTC2.
    pub fn set_vu0_control(&mut self, number: u8, value: u32) {
        self.wait(Request::WriteVu0Control(number % 32, value));
    }
}
