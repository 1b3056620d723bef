//! Registers, each known by its bank and its number there.

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use twinstep_hle::debug::EeRegisters;

use crate::engine::Engine;
use crate::errors::OrRaise;

/// A record of the registers.
#[pyclass(frozen, module = "twinstep._native")]
pub struct CallRegisters(pub twinstep_hle::CallRegisters);

impl From<EeRegisters> for CallRegisters {
    fn from(EeRegisters { gpr, lo, hi, pc, fpr, fcr31, vf, .. }: EeRegisters) -> Self {
        Self(twinstep_hle::CallRegisters { gpr, lo, hi, pc, fpr, fcr31, vf })
    }
}

pub fn out_of_reach(bank: &str, verb: &str) -> PyErr {
    PyAttributeError::new_err(format!("{bank} cannot be {verb} here"))
}

#[pymethods]
impl CallRegisters {
    fn get(&self, bank: &str, number: usize) -> PyResult<u128> {
        let (registers, number) = (&self.0, number % 32);
        Ok(match bank {
            "gpr" => registers.gpr[number],
            "fpr" => registers.fpr[number].into(),
            "vf" => bytemuck::cast(registers.vf[number]),
            "pc" => registers.pc.into(),
            "hi" => registers.hi,
            "lo" => registers.lo,
            "fcr31" => registers.fcr31.into(),
            _ => return Err(out_of_reach(bank, "read")),
        })
    }
}

#[pymethods]
impl Engine {
    fn get_register(&self, bank: &str, number: usize) -> PyResult<u128> {
        let registers = self.state()?.game()?.registers();
        match bank {
            "status" => Ok(registers.cop0.status.into()),
            "cause" => Ok(registers.cop0.cause.into()),
            "badvaddr" => Ok(registers.cop0.badvaddr.into()),
            _ => CallRegisters::from(registers).get(bank, number),
        }
    }

    fn set_register(&self, bank: &str, number: usize, bits: u128) -> PyResult<()> {
        self.briefly(|game| {
            game.check_not_recording(bank, "a change to a register").or_raise()?;
            let mut registers = game.registers();
            match (bank, number % 32) {
                ("gpr", number @ 1..) => registers.gpr[number] = bits,
                ("fpr", number) => registers.fpr[number] = bits as u32,
                ("vf", number @ 1..) => registers.vf[number] = bytemuck::cast(bits),
                ("gpr" | "vf", _) => return Err(out_of_reach("a constant register", "set")),
                ("pc", _) => registers.pc = bits as u32,
                ("hi", _) => registers.hi = bits,
                ("lo", _) => registers.lo = bits,
                ("fcr31", _) => registers.fcr31 = bits as u32,
                _ => return Err(out_of_reach(bank, "set")),
            }
            game.set_registers(&registers);
            Ok(())
        })
    }

    fn saved_registers(&self, thread: u32) -> PyResult<Option<CallRegisters>> {
        self.briefly(|game| Ok(game.saved_registers(thread).map(CallRegisters::from)))
    }
}
