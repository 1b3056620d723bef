//! Jumps through registers.
//!
//! Guest calls and returns become host calls and returns, which the host predicts. A return does
//! not look at its address: the code after the call checks that it was meant. Any other jump first
//! compares its address with the few that it has gone to before, and then asks the jump table.

use dynasmrt::DynamicLabel;

use super::Translator;
use super::control::RA;
use super::registers::Value;
use crate::decode::{Branch, Instruction};
use crate::recompiler::blocks::{Exit, Guesses};
use crate::recompiler::host::{JUMP_BYTES, RAX, emit, in_workspace};
use crate::recompiler::workspace::Key;

impl Translator<'_> {
    /// Keeps the target aside if its register changes before the jump is made.
    pub(super) fn hold_target(&mut self, i: Instruction, branch: Branch, slot: Instruction) {
        if branch.link == i.rs() || slot.gpr_written() == i.rs() {
            let target = self.in_register(false, self.low(i.rs()), RAX);
            emit!(self; mov [r14 + in_workspace!(jump_target)], Rd(target));
        } else {
            self.path.target_register = Some(i.rs() as u8);
        }
    }

    /// `state` is the target's key but for its address.
    pub(super) fn register_jump(&mut self, i: Instruction, branch: Branch, state: Key, from: u32) {
        if let Some(register) = self.path.target_register {
            self.load(false, RAX, self.low(register.into()));
        } else {
            emit!(self; mov eax, [r14 + in_workspace!(jump_target)]);
        }
        if state.0 != 0 {
            emit!(self; mov rcx, QWORD state.0 as i64; or rax, rcx);
        }
        let leave = self.leave_by_key(from);
        self.count();
        if self.traps.after_jumps {
            emit!(self; jmp =>leave);
            return;
        }
        self.asm.fit_jump(JUMP_BYTES + if branch.link == RA { 5 } else { 1 });
        emit!(self; jns =>leave);
        if branch.link == RA {
            let guesses = self.label();
            emit!(self; call =>guesses);
            self.taken.push(Box::new(move |this| {
                emit!(this; =>guesses);
                this.guess(state, from, leave);
            }));
        } else if branch.link == 0 && i.rs() == RA {
            emit!(self; ret);
        } else {
            self.guess(state, from, leave);
        }
    }

    /// The comparisons start empty, and each that fails while one is free fills it.
    fn guess(&mut self, state: Key, from: u32, leave: DynamicLabel) {
        let learn = self.label();
        let jumps = [(); Guesses::COUNT].map(|()| {
            self.asm.fit_jump(6 + JUMP_BYTES);
            emit!(self; cmp eax, DWORD -1; je =>learn);
            self.asm.here()
        });
        emit!(self; jmp =>learn);
        let (table, first_exit) = (self.asm.here(), self.records.exits.len() as u32);
        self.jump_by_key(leave);
        emit!(self; =>learn);
        let exit = Exit {
            key: Key::NONE,
            from,
            event_point: true,
            idle: None,
            jump: 0,
            stub: self.asm.here(),
        };
        self.records.exits.extend(jumps.map(|jump| Exit { jump, ..exit }));
        self.records.guesses.push(Guesses { state, first_exit, table });
        let number = self.records.guesses.len() as i32 - 1;
        emit!(self; mov DWORD [r14 + in_workspace!(failed_guesses)], number + 1; jmp =>leave);
    }

    /// With the key that the return made in `rax`.
    pub(super) fn after_return(&mut self, pc: u32) {
        let (key, stub) = (self.key.with(pc, 0), self.label());
        if let Ok(short) = i32::try_from(key.0) {
            self.asm.fit_jump(7 + JUMP_BYTES);
            self.compare(true, Value::Host(RAX), Value::Constant(short));
        } else {
            emit!(self; mov rcx, QWORD key.0 as i64; cmp rax, rcx);
        }
        emit!(self; je =>stub);
        let jump = self.asm.here();
        self.stub(stub, Exit { key, from: pc, event_point: true, idle: None, jump, stub: 0 });
        let leave = self.leave_by_key(pc);
        self.jump_by_key(leave);
    }

    fn jump_by_key(&mut self, missing: DynamicLabel) {
        self.asm.find_jump();
        emit!(self; jne =>missing; jmp QWORD [r14 + rcx + in_workspace!(jumps) + 8]);
    }

    fn leave_by_key(&mut self, from: u32) -> DynamicLabel {
        let label = self.label();
        self.rarely(label, move |this| {
            emit!(this; mov ecx, from as i32);
            this.asm.jump(this.thunks.leave_indirect);
        });
        label
    }
}
