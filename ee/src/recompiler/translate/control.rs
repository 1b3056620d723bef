//! Branches, the exits of a block, and the few COP0 instructions with native code.
//!
//! A delay slot is translated once for each way that its branch can go, so that each copy knows
//! what follows it.

use dynasmrt::DynamicLabel;

use super::Translator;
use super::registers::{Value, Width};
use crate::decode::{Branch, Condition, Instruction, Op, Target};
use crate::recompiler::blocks::{Exit, Step};
use crate::recompiler::host::{Counter, Flag, JUMP_BYTES, RAX, RCX, emit, in_core, in_workspace};
use crate::recompiler::workspace::Key;
use crate::state::Delay;
use crate::timing::cycles;
use crate::{Registers, Timing};

pub const RA: usize = 31;

const fn fixed_target(branch: Branch) -> u32 {
    if let Target::Fixed(target) = branch.target { target } else { 0 }
}

impl Translator<'_> {
    /// Returns whether the straight path goes on after the slot.
    pub(super) fn branch(&mut self, i: Instruction, slot: Instruction, pc: u32) -> bool {
        let Some(branch) = i.branch(pc) else { return true };
        self.issue(i, pc);
        self.record(i);
        if branch.target == Target::Register {
            self.hold_target(i, branch, slot);
        }
        let taken = self.condition(i, branch.condition);
        self.set_constant(branch.link, pc.wrapping_add(8) as i32);
        let Some(taken) = taken else {
            self.take(i, branch, slot, pc, self.body.len());
            return false;
        };

        let (label, before, body) = (self.label(), self.path.clone(), self.body.len());
        if matches!(branch.target, Target::Fixed(target) if target <= pc) {
            self.jump_if(!taken, label);
            self.take(i, branch, slot, pc, body);
            self.path = before;
            emit!(self; =>label);
            self.store_unstored();
        } else {
            self.jump_if(taken, label);
            self.taken.push(Box::new(move |this| {
                this.path = before;
                emit!(this; =>label);
                this.take(i, branch, slot, pc, body);
            }));
        }

        self.predict(branch, pc, false);
        if branch.likely {
            self.path.pipeline.redirect(cycles::SKIPPED_SLOT);
            self.path.cycles += cycles::SKIPPED_SLOT;
            self.add_step(Step::SkippedSlot);
        } else {
            let at = pc.wrapping_add(4);
            let target = fixed_target(branch);
            self.instruction(slot, at, Some(Delay { slot: at, target, cycles: 0 }));
            self.record(slot);
        }
        true
    }

    /// Sets the host's flags, and returns the one that means taken; `None` if it always is.
    fn condition(&mut self, i: Instruction, condition: Condition) -> Option<Flag> {
        let (other, flag) = match condition {
            Condition::Always => return None,
            Condition::Equal => (i.rt(), Flag::EQUAL),
            Condition::NotEqual => (i.rt(), !Flag::EQUAL),
            Condition::Negative => (0, Flag::LESS),
            Condition::NotNegative => (0, !Flag::LESS),
            Condition::Positive => (0, Flag::GREATER),
            Condition::NotPositive => (0, !Flag::GREATER),
            Condition::Coprocessor(1, level) if let Some(holds) = self.still_compared(None) => {
                return Some(if level { holds } else { !holds });
            }
            Condition::Coprocessor(number, level) => {
                if number == 0 {
                    emit!(self; test BYTE [rbp + in_core!(cpcond0)], 1);
                } else {
                    emit!(self; test DWORD [rbp + in_core!(regs.fcr31)], Registers::FCR31_CONDITION as i32);
                }
                return Some(if level { !Flag::EQUAL } else { Flag::EQUAL });
            }
        };
        if let Some(less) = self.still_compared(Some(i.rs())).filter(|_| other == 0) {
            match condition {
                Condition::Equal | Condition::NotPositive => return Some(!less),
                Condition::NotEqual | Condition::Positive => return Some(less),
                _ => {}
            }
        }
        let (a, b, wide) = self.pair(i.rs(), other);
        let a = Value::Host(self.in_register(wide, a, RCX));
        let b = self.unless_in_memory(wide, b, RAX);
        let is_short = matches!(b, Value::Host(_) | Value::Constant(0));
        self.asm.fit_jump(if is_short { 3 } else { 7 } + JUMP_BYTES);
        self.compare(wide, a, b);
        Some(flag)
    }

    /// The host flag that a register, or the FPU's condition, has just been set from.
    /// A branch on that is resolved sooner.
    fn still_compared(&self, register: Option<usize>) -> Option<Flag> {
        let last = self.compared?;
        (last.end == self.asm.here() && last.register == register).then_some(last.holds)
    }

    /// The taken way. `body` is the length of the straight path up to the branch.
    fn take(&mut self, i: Instruction, branch: Branch, slot: Instruction, pc: u32, body: usize) {
        let at = pc.wrapping_add(4);
        let target = fixed_target(branch);
        self.predict(branch, pc, true);
        self.instruction(slot, at, Some(Delay { slot: at, target, cycles: branch.cycles() }));
        self.path.pipeline.redirect(branch.cycles());
        self.path.cycles += branch.cycles();
        let key = self.key_at(target);
        let exit = Exit { key, from: at, event_point: true, idle: None, jump: 0, stub: 0 };
        let idle = self.idle_loop(key, body, slot);
        let is_own_loop = branch.link == 0 && target == self.key.pc();
        if self.traps.after_jumps
            && (branch.target == Target::Register
                || branch.link != 0
                || branch.condition == Condition::Always && !is_own_loop)
        {
            return self.leave_after_jump(i, branch, exit);
        }
        if branch.link != 0 || idle.is_some() {
            self.store_unstored();
        }
        if branch.target == Target::Register {
            self.register_jump(i, branch, key, at);
        } else if branch.link == RA {
            let stub = self.label();
            self.count();
            self.asm.fit_jump(JUMP_BYTES + 5);
            emit!(self; jns =>stub; call =>stub);
            self.stub(stub, Exit { jump: self.asm.here(), ..exit });
        } else if let Some(idle) = idle {
            self.idle_exit(exit, idle);
        } else {
            self.link(exit);
        }
        if branch.link == RA {
            self.after_return(at.wrapping_add(4));
        }
    }

    /// Returns to the processor's loop, by an exit that is never linked.
    fn leave_after_jump(&mut self, i: Instruction, branch: Branch, exit: Exit) {
        self.store_unstored();
        if branch.target == Target::Register {
            self.register_jump(i, branch, exit.key, exit.from);
        } else {
            self.count();
            self.leave(exit);
        }
    }

    fn key_at(&mut self, pc: u32) -> Key {
        self.key.with(pc, self.records.number(self.path.pipeline.residue()))
    }

    /// Settles what the block owes. The sign flag then says that there is time to go on.
    pub(super) fn count(&mut self) {
        self.widen(u32::MAX);
        let addend = Counter::new(self.path.cycles.into(), self.path.instructions).0 as i32;
        emit!(self; add r15, addend);
    }

    /// Ends the block where no branch does.
    pub(super) fn run_on(&mut self, pc: u32) {
        let (key, from) = (self.key_at(pc), pc.wrapping_sub(4));
        self.link(Exit { key, from, event_point: false, idle: None, jump: 0, stub: 0 });
    }

    fn link(&mut self, exit: Exit) {
        let (stub, round) = (self.label(), self.next_round(&exit));
        if exit.key == self.key && !self.path.known.unstored.is_empty() {
            self.count_round();
        } else {
            self.count();
        }
        self.store_unstored();
        self.jump_if(Flag::SIGN, round.unwrap_or(stub));
        let jump = self.asm.here();
        if exit.event_point {
            self.pass_events(exit, jump);
        }
        emit!(self; =>stub);
        self.leave(Exit { jump: if round.is_some() { 0 } else { jump }, ..exit });
    }

    /// Leaves by `exit`, unless the events that are due can be taken in passing. Then it goes
    /// back to the test of the counter's sign that ends at `jump`.
    pub(super) fn pass_events(&mut self, exit: Exit, jump: usize) {
        let number = self.records.exits.len() as i32;
        self.records.exits.push(exit);
        emit!(self; mov ecx, number);
        self.asm.call(self.thunks.pass_events);
        emit!(self; test r15, r15);
        self.asm.jump(jump - JUMP_BYTES);
    }

    pub(super) fn leave(&mut self, exit: Exit) {
        self.records.exits.push(Exit { stub: self.asm.here(), ..exit });
        let number = self.records.exits.len() as i32 - 1;
        emit!(self; mov ecx, number);
        self.asm.jump(self.thunks.leave);
    }

    pub(super) fn stub(&mut self, label: DynamicLabel, exit: Exit) {
        self.rarely(label, move |this| this.leave(exit));
    }

    pub(super) fn system(&mut self, i: Instruction) -> bool {
        let status = in_core!(cop0.status);
        match (i.op, i.rd()) {
            (Op::Cache, _) => return self.core.timing == Timing::Pipeline,
            (Op::Mfc0, 12) => {
                emit!(self; cmp QWORD [rbp + in_core!(disabled_at)], 0);
                self.slow_if(!Flag::EQUAL);
                self.set_from_field(i.rt(), status);
            }
            (Op::Mfc0, 14) => self.set_from_field(i.rt(), in_core!(cop0.epc)),
            (Op::Mfc0, 28) => self.set_from_field(i.rt(), in_core!(cop0.tags)),
            (Op::Mfc0, 9) => {
                let cycles = self.path.cycles as i32;
                emit!(self
                    ; rorx rax, r15, Counter::INSTRUCTIONS.count_ones() as i8
                    ; add eax, [r14 + in_workspace!(limit)]
                    ; add eax, [rbp + in_core!(cop0.count_offset)]
                    ; add eax, cycles
                );
                self.set(i.rt(), RAX, Width::Narrow);
            }
            _ => return false,
        }
        true
    }
}
