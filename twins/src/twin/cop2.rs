//! A twin's instructions for VU0, which run on the unit's own registers.

use twinstep_ee::decode::{Instruction, Op};
use twinstep_ee::{Access, Core, Port};

use super::host::Serving;
use crate::stop::Stop;

const CMSAR0: u32 = 27;
const FBRST: u32 = 28;
const VPU_STAT: u32 = 29;
const CMSAR1: u32 = 31;
/// A microprogram that runs for longer is taken to be waiting for the EE, which a twin cannot serve.
const LONGEST_MICROPROGRAM: u64 = 5_000_000;

impl Serving<'_> {
    /// The core, with VU0 as the twin knows it, and at rest.
    fn with_vu0(&mut self) -> Result<&mut Core, Stop> {
        let (core, side) = self.parts()?;
        if !side.is_native {
            side.vu0.swap_in(core);
        }
        if core.finish_microprogram(LONGEST_MICROPROGRAM) { Ok(core) } else { Err(Stop::Endless) }
    }

    pub(super) fn vu0_macro(&mut self, word: u32) -> Result<u128, Stop> {
        let core = self.with_vu0()?;
        match Instruction::decode(word).op {
            Op::Vcallms => core.vu0.start(Some(word >> 6 & 0x7fff), core.cycle),
            Op::Vcallmsr => core.vu0.start(Some(core.vu0.read_control(CMSAR0)), core.cycle),
            _ if word >> 25 == 0x25 => core.vu0.execute_macro(word),
            _ => return Err(Stop::Panic(format!("{word:#010x} is no macro instruction of VU0"))),
        }
        self.with_vu0().map(|_| 0)
    }

    pub(super) fn read_vu0_control(&mut self, register: u32) -> Result<u128, Stop> {
        let own = self.with_vu0()?.vu0.read_control(register);
        let own = u128::from(self.parts()?.1.history.input(own.into()));
        let port = match register {
            FBRST => Port::Vu1Control,
            VPU_STAT => Port::Vu1Status,
            _ => return Ok(own),
        };
        Ok(own | self.reach_outside(Access::read(port))? << 8)
    }

    pub(super) fn write_vu0_control(&mut self, register: u32, value: u32) -> Result<u128, Stop> {
        match register {
            FBRST => {
                self.reach_outside(Access::write(Port::Vu1Control, (value >> 8 & 0xff).into()))
            }
            CMSAR1 => self.reach_outside(Access::write(Port::Vu1Start, (value & 0xffff).into())),
            _ => Ok(0),
        }?;
        let (core, side) = self.parts()?;
        // A reset must not wait for the microprogram that it is meant to stop.
        if !side.is_native {
            side.vu0.swap_in(core);
        }
        core.vu0.write_control(register, value);
        Ok(0)
    }
}
