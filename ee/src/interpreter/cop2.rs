//! VU0 as a coprocessor, and the interlocks with its microprograms.
//!
//! A microprogram runs late: it is brought up to the processor's time whenever the two could meet.

use twinstep_vu::{NoPort, Port};

use super::late::Late;
use super::{Detour, Environment, Executed};
use crate::decode::{Instruction, Op};
use crate::{Access, Bus, Core, outside};

/// How long an instruction waits for a microprogram before it lets the machine take its events.
pub const VU0_PATIENCE: u64 = 4096;

const Q: u32 = 22;
const CMSAR0: u32 = 27;
const FBRST: u32 = 28;
const VPU_STAT: u32 = 29;
const CMSAR1: u32 = 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    No,
    ForRelease,
    ForEnd,
}

/// VU0's view of VU1's registers.
struct Window<'a>(&'a mut dyn Bus);

impl Port for Window<'_> {
    fn read_vu1(&mut self, index: u32) -> u128 {
        self.0.vu1().read_mapped(index)
    }

    fn write_vu1(&mut self, index: u32, value: u128) {
        self.0.vu1().write_mapped(index, value);
    }
}

fn with_port(environment: &mut impl Environment, action: impl FnOnce(&mut dyn Port)) {
    match environment.bus() {
        Some(bus) => action(&mut Window(bus)),
        None => action(&mut NoPort),
    }
}

impl Core {
    /// A program that has ended may have done so in the processor's future.
    #[inline]
    pub(crate) fn vu0_busy(&self) -> bool {
        self.vu0.running || self.vu0.cycle > self.cycle
    }

    #[inline(never)]
    fn meet_vu0(&mut self, wait: Wait, environment: &mut impl Environment) -> Executed {
        let (vu0, now) = (&mut self.vu0, self.cycle);
        let limit = now.saturating_add(VU0_PATIENCE);
        with_port(environment, |port| match wait {
            Wait::No if vu0.running => vu0.run_to_end(now, port),
            Wait::No => {}
            Wait::ForRelease => vu0.run_to_m_bit(limit, port),
            Wait::ForEnd => vu0.run_to_end(limit, port),
        });
        if wait == Wait::No {
            return Ok(());
        }
        self.cycle = now.max(vu0.cycle);
        let released = wait == Wait::ForRelease && std::mem::take(&mut vu0.m_bit_seen);
        if vu0.running && !released { Err(Detour::Retry) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn execute_cop2(
        &mut self,
        i: Instruction,
        environment: &mut impl Environment,
    ) -> Executed {
        self.require(2)?;
        environment.vu0(self);
        if self.vu0_busy() {
            let wait = match i.op {
                Op::Lqc2 | Op::Sqc2 | Op::Vnop => Wait::No,
                Op::Qmfc2 | Op::Cfc2 | Op::Qmtc2 | Op::Ctc2 if !i.interlocked() => Wait::No,
                Op::Qmtc2 | Op::Ctc2 => Wait::ForRelease,
                _ => Wait::ForEnd,
            };
            self.meet_vu0(wait, environment)?;
        }
        match i.op {
            Op::Lqc2 => {
                let value = self.load::<16>(self.address(i) & !15, environment)?;
                self.set_vf(i.ft(), value);
            }
            Op::Sqc2 => {
                let value = bytemuck::cast(self.vu0.regs.vf[i.ft()]);
                self.store::<16>(self.address(i) & !15, value, environment)?;
            }
            Op::Qmfc2 => self.regs.set_quad(i.rt(), bytemuck::cast(self.vu0.regs.vf[i.fs()])),
            Op::Qmtc2 => self.set_vf(i.fs(), self.regs.gpr[i.rt()]),
            Op::Cfc2 => {
                let value = self.read_vu_control(i.fs() as u32, environment)?;
                self.regs.set_word(i.rt(), value);
            }
            Op::Ctc2 => {
                self.write_vu_control(i.fs() as u32, self.regs.get(i.rt()) as u32, environment)?;
            }
            Op::Vcallms => self.vu0.start(Some(i.word >> 6 & 0x7fff), self.cycle),
            Op::Vcallmsr => self.vu0.start(Some(self.vu0.read_control(CMSAR0)), self.cycle),
            Op::Vnop | Op::Vwaitq => {}
            _ => self.execute_macro(i, environment),
        }
        Ok(())
    }

    fn execute_macro(&mut self, i: Instruction, environment: &mut impl Environment) {
        self.keep_earlier_result(i);
        let earlier = self.awaited(Late::Q).filter(|_| Late::Q.is_read_by(i.word)).map(|it| it.q);
        let newest = earlier.map(|q| std::mem::replace(&mut self.vu0.regs.q, q));
        with_port(environment, |port| self.vu0.execute_macro_with(i.word, port));
        self.vu0.regs.q = newest.unwrap_or(self.vu0.regs.q);
    }

    fn set_vf(&mut self, register: usize, value: u128) {
        if register != 0 {
            self.vu0.regs.vf[register] = bytemuck::cast(value);
        }
    }

    fn read_vu_control(
        &mut self,
        register: u32,
        environment: &mut impl Environment,
    ) -> Result<u32, Detour> {
        let awaited = Late::in_register(register).and_then(|result| self.awaited(result));
        let flags = awaited.map_or(self.vu0.regs.flags, |it| it.flags);
        let newest = std::mem::replace(&mut self.vu0.regs.flags, flags);
        let own = self.vu0.read_control(register);
        self.vu0.regs.flags = newest;
        let (own, port) = match register {
            FBRST => (own, outside::Port::Vu1Control),
            VPU_STAT => (own | u32::from(self.vu0_busy()), outside::Port::Vu1Status),
            _ => return Ok(own),
        };
        Ok(own | (environment.outside(self, Access::read(port))? as u32) << 8)
    }

    fn write_vu_control(
        &mut self,
        register: u32,
        value: u32,
        environment: &mut impl Environment,
    ) -> Executed {
        let for_vu1 = match register {
            FBRST => Some((outside::Port::Vu1Control, value >> 8 & 0xff)),
            CMSAR1 => Some((outside::Port::Vu1Start, value & 0xffff)),
            _ => None,
        };
        if let Some((port, value)) = for_vu1 {
            environment.outside(self, Access::write(port, value.into()))?;
        }
        if let Some(result) = Late::in_register(register).or((register == Q).then_some(Late::Q)) {
            self.overtake(result);
        }
        self.vu0.write_control(register, value);
        Ok(())
    }
}
