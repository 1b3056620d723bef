//! Where arguments and results travel.

use twinstep_ee::Registers;
use twinstep_formats::Elf;

use crate::api::declaration::{Arguments, Parameter};
use crate::api::layout::{Layout, Shape};

pub const V0: usize = 2;
pub const A0: usize = 4;
pub const GP: usize = 28;
pub const SP: usize = 29;
pub const RA: usize = 31;
pub const F12: usize = 12;
/// s0-s7, gp, sp and fp.
pub const SAVED_GPRS: [usize; 11] = [16, 17, 18, 19, 20, 21, 22, 23, GP, SP, 30];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Abi {
    /// Retail games: integers from r4 and floats from f12, each counted by themselves.
    #[default]
    Eabi,
    /// Current homebrew: the nth argument is in r(4+n) or f(12+n).
    N32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    Gpr(usize),
    Fpr(usize),
}

impl Abi {
    pub fn of(elf: &Elf) -> Self {
        const FLAGS: usize = 0x24;
        const EF_MIPS_ABI2: u8 = 0x20;
        let is_n32 = elf.bytes().get(FLAGS).is_some_and(|flags| flags & EF_MIPS_ABI2 != 0);
        if is_n32 { Self::N32 } else { Self::Eabi }
    }

    const fn register(self, index: usize, floats_before: usize, is_float: bool) -> Register {
        let (gpr, fpr) = match self {
            Self::Eabi => (index - floats_before, floats_before),
            Self::N32 => (index, index),
        };
        if is_float { Register::Fpr(F12 + fpr) } else { Register::Gpr(A0 + gpr) }
    }

    /// The register of each argument, given which are floats.
    #[inline]
    pub fn assign(self, floats: impl Iterator<Item = bool>) -> impl Iterator<Item = Register> {
        floats.enumerate().scan(0, move |floats_before, (index, is_float)| {
            let register = self.register(index, *floats_before, is_float);
            *floats_before += usize::from(is_float);
            Some(register)
        })
    }

    /// As [`Self::registers`], at compile time.
    pub const fn plan(self, parameters: &[Parameter]) -> [Option<Register>; 8] {
        let (mut plan, mut index, mut floats) = ([None; 8], 0, 0);
        while index < parameters.len() {
            plan[index] = Some(self.register(index, floats, parameters[index].is_float()));
            floats += parameters[index].is_float() as usize;
            index += 1;
        }
        plan
    }

    #[inline]
    pub fn registers(self, parameters: &[Parameter]) -> impl Iterator<Item = Register> {
        self.assign(parameters.iter().map(Parameter::is_float))
    }

    #[inline]
    pub fn arguments(self, regs: &Registers, parameters: &[Parameter]) -> Arguments {
        let (mut arguments, mut floats) = (Arguments::default(), 0);
        for (index, (argument, parameter)) in arguments.iter_mut().zip(parameters).enumerate() {
            *argument = self.register(index, floats, parameter.is_float()).get(regs);
            floats += usize::from(parameter.is_float());
        }
        arguments
    }

    #[inline]
    pub fn pass(self, regs: &mut Registers, parameters: &[Parameter], arguments: &Arguments) {
        for (&argument, register) in arguments.iter().zip(self.registers(parameters)) {
            register.set(regs, argument);
        }
    }

    pub fn saves_fpr(self, number: usize) -> bool {
        number >= 20 && (self == Self::Eabi || number.is_multiple_of(2))
    }
}

impl Register {
    #[inline]
    pub const fn of_result(result: &Layout) -> Option<Self> {
        match result.shape {
            Shape::Nothing => None,
            Shape::Float => Some(Self::Fpr(0)),
            _ => Some(Self::Gpr(V0)),
        }
    }

    #[inline(always)]
    pub fn get(self, regs: &Registers) -> u64 {
        match self {
            Self::Gpr(number) => regs.gpr[number] as u64,
            Self::Fpr(number) => regs.fpr[number] as i32 as u64,
        }
    }

    /// A write leaves the upper half of a general register, as the EE's 64-bit instructions do.
    #[inline]
    pub fn set(self, regs: &mut Registers, value: u64) {
        match self {
            Self::Gpr(number) => regs.gpr[number] = regs.gpr[number] >> 64 << 64 | value as u128,
            Self::Fpr(number) => regs.fpr[number] = value as u32,
        }
    }
}

#[inline]
pub fn address_in(regs: &Registers, gpr: usize) -> u32 {
    regs.gpr[gpr] as u32
}

#[inline]
pub fn set_address(regs: &mut Registers, gpr: usize, address: u32) {
    Register::Gpr(gpr).set(regs, address as i32 as u64);
}

#[inline]
pub fn result(regs: &Registers, layout: &Layout) -> u64 {
    Register::of_result(layout).map_or(0, |register| register.get(regs))
}
