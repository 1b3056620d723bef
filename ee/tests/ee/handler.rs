//! A trap handler that gives every kind of answer, and remembers all that it sees.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use twinstep_ee::{
    Answer, Core, CpuState, Ee, FastPaths, Journalist, Observer, Place, SandboxExit, Shortcut,
    TrapHandler, Vu0Registers, Vu0State,
};

use crate::random::{START, WORDS};
use crate::rig::DATA;

pub const TRAPS: u32 = 8;
const SPACING: u32 = 0x2c;
const RETURN: u32 = 0xffff_fff0;
const LEAF_CYCLES: u32 = 7;
/// A leaf's call with a multiple of this for its number is passed.
const PERIOD: u32 = 5;

pub const fn trap_address(number: u32) -> u32 {
    START + SPACING * number
}

#[derive(Default)]
pub struct Handler {
    pub log: u64,
    pub leaf_calls: [u32; TRAPS as usize],
    pub shortcuts_taken: u32,
}

fn leaf(core: &mut Core) -> bool {
    let (a0, a3) = (core.regs.get(4), core.regs.get(7));
    if a0 % 8 == 3 {
        return false;
    }
    let word = core.memory.ram_mut(DATA as usize + 8..DATA as usize + 9);
    word[0] = word[0].wrapping_add(a0 as u8);
    core.regs.set(2, core.regs.get(2) ^ a3);
    core.regs.fpr[0] = (core.regs.fpr[12] as f32 / 3.0).to_bits();
    true
}

/// A wild jump may have had the leaf's word compiled.
extern "C" fn direct_leaf(core: &mut Core) -> bool {
    core.memory.plain_data_mut(DATA + 8, 4).is_some() && leaf(core)
}

impl Handler {
    /// Counts the calls that generated code has made by itself.
    pub fn count_shortcuts(&mut self, ee: &mut Ee) {
        for number in 0..TRAPS {
            self.count(number, ee.take_shortcut_calls(trap_address(number)));
        }
    }

    fn count(&mut self, number: u32, calls: u32) {
        self.leaf_calls[number as usize] += calls;
        self.shortcuts_taken += calls;
    }

    fn note(&mut self, core: &Core, more: impl Hash) {
        let mut hasher = FxHasher::with_seed(self.log as usize);
        core.hash_processor(&mut hasher);
        more.hash(&mut hasher);
        self.log = hasher.finish();
    }

    fn call_leaf(&mut self, core: &mut Core, mut fast: FastPaths<'_>, number: u32) -> Answer {
        let address = trap_address(number);
        self.count(number, fast.close_shortcut(core, address));
        let calls = &mut self.leaf_calls[number as usize];
        *calls += 1;
        // The leaf is off while this word is odd. No code is compiled from it otherwise.
        if !fast.is_unchanged(core, address) {
            fast.watch(core, address, &[DATA + 0x10..DATA + 0x14, 0..0]);
        }
        if core.memory.ram()[DATA as usize + 0x10] & 1 != 0 {
            return Answer::Pass;
        }
        let ahead = PERIOD - 1 - *calls % PERIOD;
        let shortcut = Shortcut { function: direct_leaf, cycles: LEAF_CYCLES, calls: ahead };
        fast.open_shortcut(core, address, &shortcut);
        if ahead == PERIOD - 1 || !leaf(core) {
            return Answer::Pass;
        }
        (core.regs.pc, core.cycle) = (core.regs.get(31) as u32, core.cycle + LEAF_CYCLES as u64);
        Answer::Returned
    }

    /// Runs part of the program in the sandbox, and keeps that or takes it back.
    fn call_guest(&mut self, core: &mut Core, mut fast: FastPaths<'_>) -> Answer {
        let (mut cpu, mut journal, mut budget) = (CpuState::default(), Journal::default(), 2200);
        let (trap, caller) = (core.regs.pc, core.regs.get(31) as u32);
        core.save_cpu(&mut cpu);
        core.regs.set_word(31, RETURN);
        core.regs.pc = START + 4 * (core.cycle % WORDS as u64) as u32;
        let was_in_slot = core.in_delay_slot();
        let exit = fast.run_sandboxed(core, &mut budget, &mut journal);
        self.note(core, (format!("{exit:?}"), budget));
        if exit == SandboxExit::Stopped && !was_in_slot && caller != trap {
            core.regs.pc = caller;
            return Answer::Returned;
        }
        journal.undo(core);
        core.restore_cpu(&cpu);
        core.cycle += 60;
        core.regs.pc = trap + 4;
        Answer::Returned
    }
}

impl TrapHandler for Handler {
    fn trap(&mut self, core: &mut Core, fast: FastPaths<'_>) -> Answer {
        match core.regs.pc.wrapping_sub(START) / SPACING {
            number @ (0 | 3 | 6) => self.call_leaf(core, fast, number),
            number => {
                self.note(core, ());
                match number {
                    1 | 5 => self.call_guest(core, fast),
                    2 | 7 => Answer::Pass,
                    _ => Answer::Stop,
                }
            }
        }
    }
}

#[derive(Default)]
struct Journal {
    stores: Vec<(Place, Vec<u8>)>,
    vu0: Option<Box<Vu0State>>,
    vu0_registers: Option<Vu0Registers>,
}

impl Journal {
    fn undo(self, core: &mut Core) {
        for (place, old) in self.stores.into_iter().rev() {
            let range = |at: u32| at as usize..at as usize + old.len();
            match place {
                Place::Ram(at) => core.memory.ram_mut(range(at)),
                Place::Scratchpad(at) => &mut core.memory.scratchpad_mut()[range(at)],
                Place::Io(_) => unreachable!(),
            }
            .copy_from_slice(&old);
        }
        self.vu0.inspect(|vu0| core.restore_vu0(vu0));
        self.vu0_registers.inspect(|registers| core.vu0.regs.clone_from(registers));
    }
}

impl Observer for Journal {
    const TIMED: bool = false;

    fn load(&mut self, _: &Core, _: Place, _: u32) {}

    fn store(&mut self, core: &Core, place: Place, bytes: u32) {
        let from = match place {
            Place::Ram(at) => &core.memory.ram()[at as usize..],
            Place::Scratchpad(at) => &core.memory.scratchpad()[at as usize..],
            Place::Io(_) => unreachable!(),
        };
        self.stores.push((place, from[..bytes as usize].to_vec()));
    }

    fn vu0(&mut self, core: &Core) {
        if self.vu0.is_none() {
            core.save_vu0(self.vu0.insert(Box::default()));
        }
    }

    fn branch(&mut self, _: u32, _: bool) {}

    fn jump(&mut self, _: u32, target: u32) -> bool {
        target == RETURN
    }
}

impl Journalist for Journal {
    fn overwritten(&mut self, place: Place, old: &[u8; 16]) {
        self.stores.push((place, old.to_vec()));
    }

    fn vu0_registers(&mut self, core: &Core) {
        self.vu0_registers = Some(core.vu0.regs.clone());
    }
}
