//! The hooks' section of a snapshot: their trust, and the twins that are waiting.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use twinstep_ee::{Core, CpuState, Ee, Registers, Vu0State};
use twinstep_schema::Section;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::dispatch::Dispatcher;
use super::native::Native;
use super::trust::Trust;
use crate::abi::{self, SP, TRAMPOLINE};
use crate::memory::{Journal, Mark};
use crate::program::bind::Hook;
use crate::program::links::Helpers;
use crate::twin::fiber::Turn;
use crate::twin::history::{History, MOST_BYTES};
use crate::{Error, Result};

pub static SECTION: Section =
    Section::new("twins", &[include_str!("../../schema/twins-1.txt")], &[]);

#[derive(Default, Serialize, Deserialize)]
pub struct Saved {
    /// By the hook's name, with the [`identity`] that has earned it.
    trust: BTreeMap<String, (u64, Trust)>,
    waiting: Vec<Waiting>,
}

/// As [`Native`].
#[derive(Serialize, Deserialize)]
struct Waiting {
    hook: String,
    thread: u32,
    caller: u32,
    sp: u32,
    passed: Option<u32>,
    has_started: bool,
    entry: Registers,
    entry_sp: u32,
    first_argument: u32,
    words: Vec<u64>,
    helpers: Helpers,
    answer: u128,
    poll: (u64, u32),
    history: History,
}

impl Saved {
    pub fn has_waiting_twins(&self) -> bool {
        !self.waiting.is_empty()
    }
}

/// Of one build of a twin, and one original's bytes.
fn identity(hook: &Hook) -> u64 {
    /// A program that cannot read itself is taken to be like no other.
    static THIS_PROGRAM: LazyLock<u64> = LazyLock::new(|| {
        let unique = || format!("{:?} {}", std::time::SystemTime::now(), std::process::id()).into();
        xxh3_64(&std::env::current_exe().and_then(std::fs::read).unwrap_or_else(|_| unique()))
    });
    xxh3_64_with_seed(
        &hook.code,
        hook.origin.as_ref().map_or_else(|| *THIS_PROGRAM, |origin| origin.build()),
    )
}

impl Dispatcher {
    pub fn save(&self) -> Result<Saved> {
        let used = self.slots.iter().filter(|slot| slot.trust != Trust::default());
        let trust =
            used.map(|slot| (slot.hook.name.clone(), (identity(&slot.hook), slot.trust.clone())));
        let save = |call: &Native| {
            if call.side.history.is_lost() {
                let (name, most) = (&call.hook.name, MOST_BYTES >> 20);
                let cause = format!(
                    "the native twin of {name} has read more than {most} MB without returning"
                );
                return Err(Error::about("no state can be saved", cause));
            }
            Ok(Waiting {
                hook: call.hook.name.clone(),
                thread: call.thread,
                caller: call.caller,
                sp: call.sp,
                passed: call.passed,
                has_started: call.has_started,
                entry: if call.has_started { call.entry } else { Registers::default() },
                entry_sp: call.side.stack.entry,
                first_argument: call.side.first_argument(),
                words: if call.has_started { &call.first_words } else { &call.side.words }.clone(),
                helpers: call.side.helpers,
                answer: call.answer,
                poll: call.poll,
                history: call.side.history.clone(),
            })
        };
        let waiting = self.natives.waiting.iter().map(|call| save(call)).collect::<Result<_>>()?;
        Ok(Saved { trust: trust.collect(), waiting })
    }

    /// For a machine that has just been restored. On an error nothing has changed.
    pub fn restore(&mut self, ee: &mut Ee, mut saved: Saved) -> Result<(), String> {
        let revived = saved.waiting.into_iter().map(|waiting| self.revive(&mut ee.core, waiting));
        self.natives.waiting = revived.collect::<Result<_, _>>()?;
        if self.natives.is_any_waiting() {
            self.trap_return(ee, TRAMPOLINE);
        }
        self.forget_place();
        for slot in &mut self.slots {
            let earned =
                saved.trust.remove(&slot.hook.name).filter(|(by, _)| *by == identity(&slot.hook));
            slot.trust = earned.map(|(_, trust)| trust).unwrap_or_default();
        }
        self.arm(ee);
        Ok(())
    }

    /// Brings a twin back to where it waited, and leaves `core` as it was.
    fn revive(&self, core: &mut Core, saved: Waiting) -> Result<Box<Native>, String> {
        let name = saved.hook;
        let refusal =
            |why: &str| format!("the state was saved inside the native twin of {name}, {why}");
        let slot = self.slots.iter().find(|slot| slot.hook.name == name);
        let (slot, bindings) = slot
            .zip(self.bindings.as_ref())
            .ok_or_else(|| refusal("so it needs that twin's pack"))?;
        let changed = || refusal("which has changed since");
        let stages = saved
            .history
            .memory
            .list()
            .filter(|_| saved.words.len() == slot.hook.function.words())
            .ok_or_else(changed)?;

        let mut call = Box::new(Native::new(Arc::clone(&slot.hook), Arc::clone(&bindings.links)));
        (call.thread, call.caller, call.sp, call.passed) =
            (saved.thread, saved.caller, saved.sp, saved.passed);
        (call.has_started, call.entry, call.poll) = (saved.has_started, saved.entry, saved.poll);
        let (mut cpu, mut vu0) = (CpuState::default(), Box::<Vu0State>::default());
        core.save_vu0(&mut vu0);
        core.save_cpu(&mut cpu);
        core.regs = saved.entry;
        abi::set_address(&mut core.regs, SP, saved.entry_sp);
        (call.side.budget, call.side.helpers) = (self.budget, saved.helpers);
        call.side.begin(core, &slot.hook);
        call.side.set_first_argument(saved.first_argument);
        call.side.words.clone_from(&saved.words);
        call.first_words = saved.words;
        call.side.history = saved.history;
        core.regs = saved.entry;
        let is_back = replay(core, &mut call, &stages) && saved.has_started != stages.is_empty();
        core.restore_cpu(&cpu);
        core.restore_vu0(&vu0);
        if call.side.has_frame {
            call.side.charged = 0;
        }
        call.answer = saved.answer;
        if is_back { Ok(call) } else { Err(changed()) }
    }
}

/// Returns whether the twin has asked for all that it asked for then.
fn replay(core: &mut Core, call: &mut Native, stages: &[Journal]) -> bool {
    let digest = std::mem::take(&mut call.side.history.digest);
    call.side.history.begin_replay();
    let mut real = Journal::default();
    for (index, memory) in stages.iter().enumerate() {
        if index > 0 {
            call.take_answers(core);
        }
        memory.apply(core, &mut real);
        let turn = call.fiber.turn(call.hook.twin, core, &mut call.side, call.answer);
        call.side.journal.undo(core, Mark::default());
        real.undo(core, Mark::default());
        let Turn::Waits(wait) = turn else { return false };
        call.digest(core, wait);
    }
    call.side.history.end_replay() && call.side.history.digest == digest
}

#[test]
fn the_section_matches_its_schema() {
    twinstep_schema::check::<Saved>(&SECTION, "schema/twins-1.txt");
}
