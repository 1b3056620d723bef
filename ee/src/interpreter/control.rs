//! Branches and the COP0 instructions.

use super::{Detour, Environment, Executed};
use crate::decode::{Branch, Condition, Instruction, Op, Target};
use crate::state::Delay;
use crate::timing::cycles;
use crate::{Core, Registers, Timing};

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
            environment.branch(pc, taken);
        }
        if taken && (branch.link != 0 || matches!(i.op, Op::J | Op::Jr | Op::Jalr)) {
            environment.jump(pc, target);
        }
        if !E::SANDBOX && self.timing == Timing::Full && branch.is_predicted() {
            self.cycle += u64::from(self.caches.predict(pc, taken));
        }
        let slot = pc.wrapping_add(4);
        if branch.likely && !taken {
            self.redirect(slot, cycles::SKIPPED_SLOT);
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
        let bus = environment.bus().ok_or(Detour::Privileged)?;
        Ok(if coprocessor == 0 { self.cpcond0 } else { self.vu1_status(bus) & 1 != 0 })
    }

    #[inline(never)]
    pub(super) fn execute_cop0(&mut self, i: Instruction, sandbox: bool) -> Executed {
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
        match i.op {
            Op::Cache if sandbox || self.timing == Timing::Pipeline => {}
            Op::Cache if i.rt() == LOAD_DATA_TAG => {
                self.cop0.tags[0] = self.caches.data_tag(self.address(i));
            }
            Op::Cache => {
                let vaddr = self.address(i);
                let page = self.memory.page(vaddr);
                let paddr = page.cached().then(|| page.locate(vaddr));
                self.cycle += u64::from(self.caches.maintain(i.rt() as u32, vaddr, paddr));
            }
            Op::Mfc0 if i.rd() == STATUS => {
                // DI acts an instruction late. Jak X and The Incredibles do not boot otherwise.
                let disabled_at = std::mem::take(&mut self.disabled_at);
                let late = disabled_at != 0 && disabled_at.wrapping_add(1) == self.issued;
                self.regs.set_word(i.rt(), status.with_eie(status.eie() || late).0);
            }
            Op::Mfc0 if !sandbox => {
                self.regs.set_word(i.rt(), self.read_cop0_at(i.rd(), i.word));
            }
            _ if sandbox => return Err(Detour::Privileged),
            Op::Mtc0 => {
                self.write_cop0_at(i.rd(), i.word, self.regs.get(i.rt()) as u32);
                if i.rd() == STATUS {
                    return Err(Detour::Event);
                }
            }
            Op::Tlbr => self.tlb_read(),
            Op::Tlbwi => self.tlb_write(false),
            Op::Tlbwr => self.tlb_write(true),
            Op::Tlbp => self.tlb_probe(),
            Op::Eret => return Err(Detour::Return(self.leave_exception())),
            _ => return self.reserved(i, sandbox),
        }
        Ok(())
    }
}
