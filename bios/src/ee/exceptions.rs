//! Exceptions other than interrupts: system calls, a program's own handlers, and crashes.

use std::ops::RangeInclusive;

use super::calls::Answer;
use super::guest::{BAD_ADDRESS, CAUSE, EPC, Guest};
use super::{EeKernel, Outcome, layout};

const SYSCALL: u32 = 8;
const IN_DELAY_SLOT: u32 = 1 << 31;

fn code(cause: u32) -> u32 {
    cause >> 2 & 31
}

impl EeKernel {
    pub(super) fn exception(&mut self, guest: &mut Guest) -> Outcome {
        match guest.word(layout::EXCEPTION_TABLE + code(guest.cop0(CAUSE)) * 4) {
            0 | layout::OWN_EXCEPTION_ROUTINE => self.own_exception(guest),
            routine => {
                guest.core.regs.pc = routine;
                Outcome::Continue
            }
        }
    }

    pub(super) fn own_exception(&mut self, guest: &mut Guest) -> Outcome {
        if code(guest.cop0(CAUSE)) == SYSCALL { self.system_call(guest) } else { crash(guest) }
    }
}

/// `SetVCommonHandler` and its kin.
pub(super) fn set_routine(
    guest: &mut Guest,
    table: u32,
    valid: RangeInclusive<u32>,
    index: u32,
    routine: u32,
) -> Answer {
    if !valid.contains(&index) {
        return Some(0);
    }
    guest.set_words(table + index * 4, &[routine]);
    Some(routine)
}

pub(super) fn crash(guest: &mut Guest) -> Outcome {
    let cause = guest.cop0(CAUSE);
    let address = guest.cop0(BAD_ADDRESS);
    let pc = guest.cop0(EPC).wrapping_add(if cause & IN_DELAY_SLOT == 0 { 0 } else { 4 });
    let cause = match code(cause) {
        0 => "a debug or performance-counter exception".into(),
        1 => format!("store to read-only address {address:#010x}"),
        2 => format!("load or fetch from unmapped address {address:#010x}"),
        3 => format!("store to unmapped address {address:#010x}"),
        4 => format!("load or fetch from misaligned or kernel address {address:#010x}"),
        5 => format!("store to misaligned or kernel address {address:#010x}"),
        6 | 7 => "bus error".into(),
        9 => "break instruction".into(),
        10 => "reserved instruction".into(),
        11 => "coprocessor unusable".into(),
        12 => "arithmetic overflow".into(),
        13 => "trap instruction".into(),
        other => format!("exception {other}"),
    };
    Outcome::Crash { cause, pc }
}
