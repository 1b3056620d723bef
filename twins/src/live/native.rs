//! Twins that run in their originals' place. Whatever one waits for, the real machine does, and then
//! comes back through the trampoline.

use std::sync::Arc;

use twinstep_ee::{Access, Bus, Core, Ee, Observer, Port, Registers};
use twinstep_pack::__private::Kind;
use xxhash_rust::xxh3::xxh3_64;

use super::dispatch::Dispatcher;
use super::trust::Mode;
use crate::abi::{self, Frame, RA, SP, TRAMPOLINE};
use crate::memory::Mark;
use crate::program::bind::Hook;
use crate::program::links::{Helpers, Links};
use crate::stop::Stop;
use crate::twin::fiber::{Fiber, Turn};
use crate::twin::{Side, Wait, set_register};

/// More calls than this are waiting only if their stacks have been given up.
const MOST_WAITING: usize = 1024;
/// What a round of a waiting loop takes, at first and at most.
const POLL_CYCLES: u64 = 8;
const LONGEST_POLL: u64 = 4096;

/// One native call.
pub struct Native {
    pub hook: Arc<Hook>,
    pub side: Side,
    pub fiber: Fiber,
    pub thread: u32,
    pub caller: u32,
    /// The stack pointer that it waits with, by which it is known.
    pub sp: u32,
    /// The function that it has called, if hooks there are to be passed.
    pub passed: Option<u32>,
    /// False while an `after` hook waits for its original.
    pub has_started: bool,
    /// The registers and the words that the twin started with.
    pub entry: Registers,
    pub first_words: Vec<u64>,
    /// What the access that it waits after has read.
    pub answer: u128,
    /// A hash of its last wait with the answer, and how many in a row have been the same. For a
    /// twin with a frame: whether its loop has read a clock, and how often that has paused.
    pub poll: (u64, u32),
}

#[derive(Default)]
#[expect(clippy::vec_box, reason = "a call is large, and moves from one list to the other")]
pub struct Natives {
    pub waiting: Vec<Box<Native>>,
    spare: Vec<Box<Native>>,
}

impl Native {
    pub fn new(hook: Arc<Hook>, links: Arc<Links>) -> Self {
        let mut side = Side::new(links);
        side.is_native = true;
        let (fiber, entry, first_words, poll) = Default::default();
        Self {
            hook,
            side,
            fiber,
            thread: 0,
            caller: 0,
            sp: 0,
            passed: None,
            has_started: false,
            entry,
            first_words,
            answer: 0,
            poll,
        }
    }

    pub fn has_waited(&self) -> bool {
        self.side.history.digest != 0 || self.side.history.is_lost()
    }

    /// Gives the twin what the machine has left in the result registers; in a replay, what it left then.
    pub fn take_answers(&mut self, core: &mut Core) {
        let history = &mut self.side.history;
        let results = abi::results(core).map(|value| history.input(value));
        abi::set_results(&mut core.regs, results);
        self.answer = history.wide_input(self.answer);
        self.side.begin_turn();
    }

    /// The cycles that a wait takes of itself. A loop that keeps getting the same answer takes longer
    /// strides.
    fn stride(&mut self, wait: Wait, hash: u64, has_written: bool) -> u64 {
        let is_read = matches!(wait, Wait::Outside(access) if access.written.is_none());
        let goes_on = (is_read || wait == Wait::Pause) && !has_written;
        if self.side.has_frame {
            return self.stride_with_frame(wait, goes_on);
        }
        let (state, (earlier, rounds)) = (hash ^ self.answer as u64, self.poll);
        self.poll = (state, if goes_on && state == earlier { rounds.saturating_add(1) } else { 0 });
        growing_stride(self.poll.1)
    }

    /// A twin with a frame counts its own cycles, and strides only where it pauses. If a whole round has
    /// read nothing that changes between events, it goes on to the next event.
    fn stride_with_frame(&mut self, wait: Wait, goes_on: bool) -> u64 {
        let (clock_reads, rounds) = &mut self.poll;
        match wait {
            _ if !goes_on => (*clock_reads, *rounds) = (0, 0),
            Wait::Outside(access) => *clock_reads |= u64::from(changes_between_events(access.port)),
            _ => *rounds = rounds.saturating_add(1),
        }
        match wait {
            Wait::Pause if *clock_reads == 0 && *rounds > 1 => u64::MAX,
            Wait::Pause => growing_stride(*rounds),
            _ => 0,
        }
    }

    /// Adds a wait to the digest of all that the twin has asked for. Returns its own hash.
    pub fn digest(&mut self, core: &Core, wait: Wait) -> u64 {
        let (regs, mut asked) = (&core.regs, [0_u64; 17]);
        let words = match wait {
            Wait::Outside(Access { port, written }) => {
                let address = if let Port::Device { address, .. } = port { address } else { 0 };
                asked[..3].copy_from_slice(&[
                    address.into(),
                    written.is_some().into(),
                    written.unwrap_or(0) as u64,
                ]);
                3
            }
            Wait::Call { .. } | Wait::SystemCall => {
                asked[0] =
                    if wait == Wait::SystemCall { regs.get(abi::V1) } else { regs.pc.into() };
                for n in 0..8 {
                    (asked[1 + n], asked[9 + n]) = (regs.get(abi::A0 + n), regs.fpr[12 + n].into());
                }
                asked.len()
            }
            _ => 1,
        };
        let (hash, digest) =
            (xxh3_64(bytemuck::cast_slice(&asked[..words])), &mut self.side.history.digest);
        *digest = (digest.rotate_left(5) ^ hash) | 1;
        hash
    }
}

fn growing_stride(rounds: u32) -> u64 {
    LONGEST_POLL.min(POLL_CYCLES << (rounds / 8).min(16))
}

/// The timers, the SIF's registers and the processor's own counters do.
fn changes_between_events(port: Port) -> bool {
    match port {
        Port::Device { address, .. } => {
            matches!(address, 0x1000_0000..0x1000_2000 | 0x1000_f200..0x1000_f300)
        }
        port => matches!(port, Port::Cop0 { .. }),
    }
}

impl Natives {
    /// The waiting hook that has called the function at pc to get past its hooks, if one has.
    #[inline]
    pub fn passing(&self, regs: &Registers) -> Option<&Native> {
        let caller = Frame::of_caller(regs);
        let call =
            self.waiting.iter().rfind(|call| caller == Frame { pc: TRAMPOLINE, sp: call.sp })?;
        (call.passed == Some(regs.pc)).then_some(call)
    }

    pub fn drop_dead(&mut self, is_alive: &dyn Fn(u32) -> bool) {
        self.waiting.retain(|call| is_alive(call.thread));
    }

    pub fn is_any_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    fn push(&mut self, call: Box<Native>) {
        // A stack pointer is shared with a live call only by one that a waiting hook has made, or by one
        // that has no frame: code between the two may have none either.
        let has_no_frame = call.side.has_frame && call.sp == call.side.stack.entry;
        if call.caller != TRAMPOLINE {
            let may_live = |other: &Native| has_no_frame && !Arc::ptr_eq(&other.hook, &call.hook);
            self.waiting.retain(|other| other.sp != call.sp || may_live(other));
        }
        if self.waiting.len() >= MOST_WAITING {
            self.waiting.remove(0);
        }
        self.waiting.push(call);
    }
}

impl Dispatcher {
    /// Runs this hook for the call at pc. Returns false if it has failed and was taken back whole.
    pub(super) fn start_native(&mut self, ee: &mut Ee, bus: &mut dyn Bus, index: usize) -> bool {
        let Some(links) = self.bindings.as_ref().map(|bindings| &bindings.links) else {
            return false;
        };
        let slot = &mut self.slots[index];
        let spare = self.natives.spare.pop().filter(|call| Arc::ptr_eq(&call.side.links, links));
        let mut call = spare
            .unwrap_or_else(|| Box::new(Native::new(Arc::clone(&slot.hook), Arc::clone(links))));
        if !Arc::ptr_eq(&call.hook, &slot.hook) {
            call.hook = Arc::clone(&slot.hook);
        }
        slot.trust.ran_natively();
        call.side.budget = self.budget;
        call.side.helpers = match slot.mode() {
            _ if slot.trust.originals_only => Helpers::None,
            Mode::Auto => Helpers::Standing,
            _ => Helpers::Allowed,
        };
        call.side.begin(&ee.core, &call.hook);
        (call.thread, call.caller) = (self.thread, abi::address_in(&ee.core.regs, RA));
        (call.has_started, call.poll) = (false, (0, 0));
        if call.hook.twin.is_mod && self.flows.active().is_some() {
            self.abandon_active(ee, &Stop::Modified(call.hook.name.clone()));
        }
        if call.hook.twin.kind != Kind::After {
            return self.drive(ee, bus, call);
        }
        (call.sp, call.passed) = (abi::address_in(&ee.core.regs, SP), Some(ee.core.regs.pc));
        abi::set_address(&mut ee.core.regs, RA, TRAMPOLINE);
        self.natives.push(call);
        self.trap_return(ee, TRAMPOLINE);
        self.enter(ee, bus, None);
        true
    }

    /// The guest has reached the trampoline.
    pub(super) fn come_back(&mut self, ee: &mut Ee, bus: &mut dyn Bus) {
        let (core, waiting) = (&mut ee.core, &mut self.natives.waiting);
        let Some(index) =
            waiting.iter().rposition(|call| call.sp == abi::address_in(&core.regs, SP))
        else {
            self.failure =
                Some("a function has returned to a twin that is not waiting for it".into());
            return;
        };
        let mut call = waiting.remove(index);
        if call.has_started {
            call.take_answers(core);
        } else {
            abi::set_address(&mut core.regs, RA, call.caller);
            let (side, result) = (&mut call.side, call.hook.function.result);
            let (abi, first, start) =
                (side.abi(), side.first_argument(), side.words.len() - result.words());
            abi.result(core, first, result, &mut side.words[start..]);
            side.begin_turn();
        }
        self.drive(ee, bus, call);
    }

    /// Gives the twin a turn, and sets the guest off on whatever follows.
    fn drive(&mut self, ee: &mut Ee, bus: &mut dyn Bus, mut call: Box<Native>) -> bool {
        let core = &mut ee.core;
        if !std::mem::replace(&mut call.has_started, true) {
            call.entry = core.regs;
            call.first_words.clone_from(&call.side.words);
        }
        call.side.is_observed = self.flows.active().is_some();
        if let Some(flow) = self.flows.active().filter(|_| !call.hook.twin.vu0.is_empty()) {
            flow.vu0(core);
        }
        let ended = match call.fiber.turn(call.hook.twin, core, &mut call.side, call.answer) {
            Turn::Waits(wait) => {
                self.wait(ee, bus, call, wait);
                return true;
            }
            Turn::Ended(ended) => ended.and_then(|()| call.side.set_result(core, &call.hook)),
        };
        let is_well = ended.is_ok();
        match ended {
            // Time has to pass even for a twin that states no cycles, or a loop around it meets no event.
            Ok(()) => core.cycle += (call.side.charged + u64::from(call.hook.twin.cycles)).max(1),
            Err(stop) => self.fail(ee, &mut call, &stop),
        }
        if let Some(flow) = self.flows.active() {
            flow.absorb(&ee.core, &call.side);
        }
        match call.hook.twin.kind {
            _ if self.failure.is_some() => {}
            Kind::At | Kind::Before if is_well => {
                ee.core.regs.pc = call.entry.pc;
                ee.pass_trap();
                self.enter(ee, bus, Some(&call.hook.name));
            }
            kind if is_well || kind == Kind::After => self.jump(ee, call.caller),
            _ => {}
        }
        self.natives.spare.push(call);
        is_well
    }

    fn jump(&mut self, ee: &mut Ee, pc: u32) {
        ee.jump(pc);
        if self.flows.active().is_some() {
            self.follow(ee);
        }
    }

    fn wait(&mut self, ee: &mut Ee, bus: &mut dyn Bus, mut call: Box<Native>, wait: Wait) {
        let core = &mut ee.core;
        if let Some(flow) = self.flows.active() {
            flow.absorb(core, &call.side);
        }
        let (hash, has_written) = (call.digest(core, wait), call.side.has_written);
        if call.side.has_frame {
            core.cycle += std::mem::take(&mut call.side.charged);
        }
        let Side { history, reads, journal, .. } = &mut call.side;
        history.end_turn(core, reads, journal);
        (call.sp, call.passed, call.answer) = (abi::address_in(&core.regs, SP), None, 0);
        match wait {
            Wait::Call { passes_hook } => call.passed = passes_hook.then_some(core.regs.pc),
            Wait::SystemCall => {
                core.regs.pc = TRAMPOLINE - 4;
                core.raise_system_call();
            }
            Wait::Outside(access) => {
                call.answer = core.reach_outside(bus, access);
                if let Some(flow) = self.flows.active() {
                    flow.outside(access, call.answer);
                }
            }
            Wait::Pause | Wait::Declared(_) | Wait::AnyCall | Wait::Spin => {}
        }
        let stride = call.stride(wait, hash, has_written);
        if !matches!(wait, Wait::Call { .. } | Wait::SystemCall) {
            core.cycle += stride.min(core.deadline.saturating_sub(core.cycle)).max(1);
            core.regs.pc = TRAMPOLINE;
        }
        self.natives.push(call);
        self.trap_return(ee, TRAMPOLINE);
        self.jump(ee, ee.core.regs.pc);
    }

    /// Takes a twin back if the machine has done nothing for it yet, and else ends the run.
    fn fail(&mut self, ee: &mut Ee, call: &mut Native, stop: &Stop) {
        let (core, name) = (&mut ee.core, &call.hook.name);
        let why = stop.describe(|address| call.side.links.image.describe(core, address));
        if call.has_waited() {
            self.failure =
                Some(format!("the native twin of {name} {why}; it had begun to act on the game"));
            return;
        }
        call.side.journal.undo(core, Mark::default());
        call.side.hand_set.iter().rev().for_each(|set| set_register(core, set.register, set.old));
        core.regs = call.entry;
        let (count, _) = self.findings.rolled_back.entry(name.clone()).or_insert_with(|| {
            tracing::warn!("the original of {name} ran, since its twin {why}");
            (0, why.clone())
        });
        *count += 1;
        if let Some(slot) = self.slots.iter_mut().find(|slot| Arc::ptr_eq(&slot.hook, &call.hook)) {
            slot.is_stuck |= stop.is_runaway();
            slot.trust.rolled_back(!slot.hook.twin.is_mod && !slot.is_stuck);
            slot.obstacle = Some(format!("the twin {why}"));
        }
    }
}
