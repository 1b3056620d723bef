//! The way round an idle loop, which watches for iterations that are alike.

use super::Translator;
use crate::Timing;
use crate::decode::Instruction;
use crate::recompiler::blocks::Exit;
use crate::recompiler::host::{Counter, emit, in_workspace};
use crate::recompiler::idle::IdleLoop;
use crate::recompiler::workspace::Key;

/// A two-bit counter stops moving after this many like outcomes.
const TRAINING: i32 = 3;

impl Translator<'_> {
    /// The idle loop that going to `key` closes, if any.
    pub(super) fn idle_loop(&self, key: Key, body: usize, slot: Instruction) -> Option<IdleLoop> {
        (key == self.key).then(|| IdleLoop::find(&[&self.body[..body], &[slot]].concat()))?
    }

    pub(super) fn idle_exit(&mut self, exit: Exit, idle: IdleLoop) {
        let training = if self.core.timing == Timing::Full { TRAINING } else { 0 };
        let (rounds, number) = (idle.settling + 1 + training, self.records.idle_loops.len() as u32);
        self.records.idle_loops.push(idle);
        let (stub, instructions) = (self.label(), self.path.instructions as i32);
        let late = self.label();
        self.count();
        emit!(self
            ; jns =>late
            ; mov rax, r15
            ; sub rax, [r14 + in_workspace!(idle_mark)]
            ; mov [r14 + in_workspace!(idle_mark)], r15
            ; mov [r14 + in_workspace!(idle_period)], rax
            // Any other way back here runs more instructions.
            ; and eax, Counter::INSTRUCTIONS
            ; mov ecx, [r14 + in_workspace!(idle_rounds)]
            ; xor edx, edx
            ; inc ecx
            ; cmp eax, instructions
            ; cmovne ecx, edx
            ; cmp DWORD [r14 + in_workspace!(idle_loop)], number as i32
            ; cmovne ecx, edx
            ; mov DWORD [r14 + in_workspace!(idle_loop)], number as i32
            ; mov [r14 + in_workspace!(idle_rounds)], ecx
            ; cmp ecx, rounds
            ; jge >idle
            ; test r15, r15
            ; =>late
            ; js =>stub
        );
        let jump = self.asm.here();
        self.pass_events(exit, jump);
        emit!(self; idle:);
        self.pass_events(Exit { idle: Some(number), ..exit }, jump);
        self.stub(stub, Exit { jump, ..exit });
    }
}
