//! Branches and the COP0 instructions.

use super::{Detour, Environment, Executed};
use crate::decode::{Branch, Condition, Instruction, Op, Target};
use crate::state::Delay;
use crate::timing::cycles;
use crate::{Access, Core, Port, Registers, Timing, TlbOperation};

const STATUS: usize = 12;
const LOAD_DATA_TAG: usize = 0x10;

impl Branch {
    /// What taking it adds.
    pub(crate) fn cycles(self) -> u32 {
        match self.target {
            Target::Fixed(_) => cycles::TAKEN_BRANCH,
            Target::Register => cycles::REGISTER_JUMP,
        }
    }

    /// Likely branches are always expected to be taken.
    pub(crate) fn is_predicted(self) -> bool {
        self.condition != Condition::Always && !self.likely
    }
}

impl Core {
    #[inline(always)]
    pub(super) fn branch<E: Environment>(
        &mut self,
        i: Instruction,
        environment: &mut E,
    ) -> Executed {
        let pc = self.regs.pc;
        let Some(branch) = i.branch(pc) else { return Ok(()) };
        let (s, t) = (self.regs.get(i.rs()) as i64, self.regs.get(i.rt()) as i64);
        let taken = match branch.condition {
            Condition::Always => true,
            Condition::Equal => s == t,
            Condition::NotEqual => s != t,
            Condition::Negative => s < 0,
            Condition::NotNegative => s >= 0,
            Condition::Positive => s > 0,
            Condition::NotPositive => s <= 0,
            Condition::Coprocessor(number, level) => self.condition(number, environment)? == level,
        };
        let target = match branch.target {
            Target::Fixed(target) => target,
            Target::Register => s as u32,
        };
        self.regs.set_word(branch.link, pc.wrapping_add(8));
        if branch.condition != Condition::Always {
            environment.condition(pc, taken);
        }
        if !E::DETACHED && self.timing == Timing::Full && branch.is_predicted() {
            self.cycle += u64::from(self.caches.predict(pc, taken));
        }
        let slot = pc.wrapping_add(4);
        if branch.likely && !taken {
            self.redirect(slot, cycles::SKIPPED_SLOT, E::DETACHED);
        } else {
            let cycles = if taken { branch.cycles() } else { 0 };
            self.delay = Some(Delay { slot, target, cycles });
        }
        Ok(())
    }

    #[inline]
    fn condition<E: Environment>(
        &mut self,
        coprocessor: u8,
        environment: &mut E,
    ) -> Result<bool, Detour> {
        self.require(coprocessor)?;
        if coprocessor == 1 {
            return Ok(self.regs.fcr31 & Registers::FCR31_CONDITION != 0);
        }
        let port = if coprocessor == 0 { Port::DmaCondition } else { Port::Vu1Status };
        Ok(environment.outside(self, Access::read(port))? & 1 != 0)
    }

    #[inline(never)]
    pub(super) fn execute_cop0<E: Environment>(
        &mut self,
        i: Instruction,
        environment: &mut E,
    ) -> Executed {
        let status = self.cop0.status;
        if let Op::Ei | Op::Di = i.op {
            if status.edi() || status.kernel_mode() {
                self.cop0.status.set_eie(i.op == Op::Ei);
                if i.op == Op::Di && status.eie() {
                    self.disabled_at = self.issued;
                }
            }
            return if i.op == Op::Ei { Err(Detour::Event) } else { Ok(()) };
        }
        self.require(0)?;
        let register = Port::Cop0 { register: i.rd() as u8, select: i.word as u16 & 0x7ff };
        let tlb = |operation| Access::write(Port::Tlb(operation), 0);
        match i.op {
            Op::Cache if E::DETACHED || self.timing == Timing::Pipeline => {}
            Op::Cache if i.rt() == LOAD_DATA_TAG => {
                self.cop0.tags[0] = self.caches.data_tag(self.address(i));
            }
            Op::Cache => {
                let vaddr = self.address(i);
                let page = self.memory.page(vaddr);
                let paddr = page.cached().then(|| page.locate(vaddr));
                self.cycle += u64::from(self.caches.maintain(i.rt() as u32, vaddr, paddr));
            }
            // Status is the processor's own, so a detached run has it too.
            Op::Mfc0 if i.rd() == STATUS => {
                // DI acts an instruction late. Jak X and The Incredibles do not boot otherwise.
                let disabled_at = std::mem::take(&mut self.disabled_at);
                let late = disabled_at != 0 && disabled_at.wrapping_add(1) == self.issued;
                self.regs.set_word(i.rt(), status.with_eie(status.eie() || late).0);
            }
            Op::Mfc0 => {
                let value = environment.outside(self, Access::read(register))?;
                self.regs.set_word(i.rt(), value as u32);
            }
            Op::Mtc0 => {
                let value = self.regs.get(i.rt()) as u32;
                environment.outside(self, Access::write(register, value.into()))?;
                if i.rd() == STATUS {
                    if E::DETACHED {
                        self.write_cop0(STATUS, value);
                    }
                    return Err(Detour::Event);
                }
            }
            Op::Tlbr => _ = environment.outside(self, tlb(TlbOperation::Read))?,
            Op::Tlbwi => _ = environment.outside(self, tlb(TlbOperation::WriteIndexed))?,
            Op::Tlbwr => _ = environment.outside(self, tlb(TlbOperation::WriteRandom))?,
            Op::Tlbp => _ = environment.outside(self, tlb(TlbOperation::Probe))?,
            Op::Eret if E::DETACHED => return Err(Detour::Refused),
            Op::Eret => return Err(Detour::Return(self.leave_exception())),
            _ => return self.reserved(i, E::DETACHED),
        }
        Ok(())
    }
}
