//! Following an original as it runs, and playing its twin against what it does.
//!
//! The original runs from one *crossing* to the next: a declared call, a system call, an access to a
//! device, or its end. Memory is then taken back to what it saw, and the twin runs the same stretch,
//! away from the machine. The two must reach the same crossing, and the twin is given what the
//! original gets there. All that the twin does is undone, so the game never notices it.

pub mod crossing;
pub mod difference;
mod log;
pub mod mismatch;
mod naming;
pub mod places;
pub mod recording;
pub mod system_calls;
mod turn;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use twinstep_ee::{Access, Core, CpuState, Flow, Observer, Place, Registers, flow};

use self::crossing::{Crossing, Shown};
use self::difference::Difference;
use self::log::Log;
use crate::abi::{self, Frame, Results};
use crate::memory::{Journal, Span, Stages, read_number};
use crate::program::bind::Hook;
use crate::program::image::Image;
use crate::program::links::Links;
use crate::program::ways::{HOLDS, REACHED};
use crate::stop::Stop;
use crate::twin::fiber::Fiber;
use crate::twin::{Side, stack};

const NOTED_WAYS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Same,
    /// One side has not ended well, and that is not the twin's fault.
    NotComparable {
        twin: bool,
        stop: Stop,
    },
    Different(Vec<Difference>),
}

impl Outcome {
    pub fn original(stop: Stop) -> Self {
        Self::NotComparable { twin: false, stop }
    }
}

/// Why a call could not be compared, as a sentence.
pub fn obstacle(core: &Core, image: &Image, twin: bool, stop: &Stop) -> String {
    let side = if twin { "twin" } else { "original" };
    format!("the {side} {}", stop.describe(|address| image.describe(core, address)))
}

/// What came back from a crossing, for the case file.
#[derive(Clone, Copy)]
struct Passed {
    crossing: Crossing,
    read: u128,
    /// After a system call, or a call that ran once for both sides.
    results: Option<Results>,
}

/// One call under comparison. Its buffers last from call to call.
pub struct Check {
    pub hook: Arc<Hook>,
    pub side: Side,
    /// For each of the hook's ways, whether the original has gone it. Empty if nobody asks.
    pub ways: Vec<bool>,
    /// Whether to keep the call as a case even if the two agree.
    pub keeps_case: bool,
    /// If the original runs more instructions than this in all, it is let go.
    pub longest: Option<u64>,
    /// The frame in which the call began.
    pub first_frame: u64,
    /// In a running game, the place of its hook among the bound ones as the call began.
    pub slot: usize,
    /// By the original, up to its last crossing or pause.
    pub instructions: u64,
    pub crossings: u32,
    /// The twin has no more turns, and the original only runs on to its end.
    pub is_decided: bool,
    /// The twin has not come back, so it should not be run again.
    pub is_stuck: bool,
    /// The twin agreed only once it called the originals of other hooks.
    pub needed_originals: bool,
    /// Whether a mismatch is to list the memory that the call has read.
    pub lists_inputs: bool,

    /// Where the original has gone through pointers, unless it is a sample or has no such jump.
    pointer_targets: Option<FxHashSet<u32>>,
    /// Keys that `ways` has had in this call, by their low bits, so that a loop looks each up once.
    noted_ways: [u32; NOTED_WAYS],
    entry: Registers,
    returns_to: Frame,
    /// Where the original comes back from a crossing that is not followed, and since when it is away.
    away: Option<(Frame, u64)>,
    /// The end of the declared call that both sides are inside.
    inside: Option<Frame>,
    /// The core's count of instructions when `instructions` was last brought up to date, and the
    /// count at which the budget is spent.
    counted: u64,
    limit: u64,
    log: Log,
    /// The last crossing, if it was a read, with the registers and what it read.
    last_read: Option<(Access, Box<Registers>, u128)>,
    declared_calls: u32,

    twin: Fiber,
    /// The processor as the call began, and as each side last left it.
    first_cpu: CpuState,
    twin_cpu: CpuState,
    real_cpu: CpuState,
    answer: u128,
    /// The bits of Status that the last crossing has changed, and Status after it.
    status_change: (u32, u32),
    /// Bytes that the twin knows otherwise than they really are, where nobody could see that yet.
    carried: BTreeMap<u32, u8>,
    /// The stack of each side at the last crossing.
    twin_stack: Journal,
    real_stack: Journal,
    /// What the twin has left in all that either side wrote.
    twin_writes: Journal,
    shown: [Shown; 2],

    arguments: Vec<String>,
    inputs: Vec<String>,
    /// For the case: the memory of each stretch between crossings, at its start and at its end.
    stages: Stages,
    stage_ends: Stages,
    passed: Vec<Passed>,
}

impl Check {
    pub fn new(hook: Arc<Hook>, links: Arc<Links>) -> Self {
        let mut side = Side::new(links);
        side.watched = Arc::clone(&hook.watched);
        Self {
            hook,
            side,
            ways: Vec::new(),
            keeps_case: false,
            longest: None,
            first_frame: 0,
            slot: 0,
            noted_ways: [0; NOTED_WAYS],
            instructions: 0,
            crossings: 0,
            is_decided: false,
            is_stuck: false,
            needed_originals: false,
            lists_inputs: true,
            pointer_targets: None,
            entry: Registers::default(),
            returns_to: Frame::default(),
            away: None,
            inside: None,
            counted: 0,
            limit: 0,
            log: Log::default(),
            last_read: None,
            declared_calls: 0,
            twin: Fiber::default(),
            first_cpu: CpuState::default(),
            twin_cpu: CpuState::default(),
            real_cpu: CpuState::default(),
            answer: 0,
            status_change: (0, 0),
            carried: BTreeMap::new(),
            twin_stack: Journal::default(),
            real_stack: Journal::default(),
            twin_writes: Journal::default(),
            shown: Default::default(),
            arguments: Vec::new(),
            inputs: Vec::new(),
            stages: Stages::default(),
            stage_ends: Stages::default(),
            passed: Vec::new(),
        }
    }

    /// Starts to follow the call that is about to enter the hook's function.
    pub fn begin(&mut self, core: &Core, tracks_ways: bool) {
        self.twin.cancel();
        self.ways.clear();
        if tracks_ways {
            self.noted_ways.fill(0);
            self.ways.resize(self.hook.ways(&self.side.links).all.len(), false);
        }
        let has_pointers =
            self.longest.is_none() && self.hook.ways(&self.side.links).has_pointers();
        self.pointer_targets = has_pointers.then(FxHashSet::default);
        (self.instructions, self.crossings, self.declared_calls) = (0, 0, 0);
        (self.is_decided, self.is_stuck, self.needed_originals) = (false, false, false);
        (self.entry, self.returns_to) = (core.regs, Frame::of_caller(&core.regs));
        (self.away, self.inside, self.last_read, self.status_change) = (None, None, None, (0, 0));
        (self.counted, self.limit) =
            (core.issued(), core.issued().saturating_add(self.longest.unwrap_or(self.side.budget)));
        self.log.clear();
        core.save_cpu(&mut self.first_cpu);
        self.side.begin_bare(core);
        self.side.vu0.clear();
        self.carried.clear();
        self.stages.clear();
        self.stage_ends.clear();
        self.passed.clear();
    }

    /// Whether the twin has left to the guest each function that the original reached through a
    /// pointer. The ways of such a function are not known, so a twin that does its work is unproven.
    pub fn has_followed_pointers(&self) -> bool {
        self.pointer_targets.as_ref().is_none_or(|it| it.is_subset(&self.side.pointer_targets))
    }

    pub fn first_cpu(&self) -> &CpuState {
        &self.first_cpu
    }

    pub fn entry(&self) -> &Registers {
        &self.entry
    }

    pub fn returns_to(&self) -> Frame {
        self.returns_to
    }

    /// Where the original is to be followed again from, and since when it has not been.
    #[inline]
    pub fn away(&self) -> Option<(Frame, u64)> {
        self.away
    }

    /// The processor is about to run something else than the original.
    pub fn pause(&mut self, core: &Core) {
        self.instructions +=
            core.issued().wrapping_sub(std::mem::replace(&mut self.counted, core.issued()));
    }

    /// What it has run since [`pause`](Self::pause) does not count.
    pub fn resume(&mut self, core: &Core) {
        let others =
            core.issued().wrapping_sub(std::mem::replace(&mut self.counted, core.issued()));
        self.limit = self.limit.saturating_add(others);
    }

    /// Takes the original's arrival at pc: by a jump, or else by coming back from the kernel. With
    /// `may_share`, a declared call that looks the same from both sides runs once, and is not followed.
    pub fn arrive(
        &mut self,
        core: &mut Core,
        mut has_jumped: bool,
        may_share: bool,
    ) -> Option<Outcome> {
        let here = Frame::here(&core.regs);
        if let Some((back, _)) = self.away {
            if back != here {
                return None;
            }
            self.come_back(core);
            has_jumped = false;
        }
        self.inside = self.inside.filter(|&inside| inside != here);
        if here == self.returns_to {
            return self.meet(core, Crossing::End, false);
        }
        if self.has_left(here.sp) {
            return Some(Outcome::original(Stop::Left));
        }
        if core.issued() > self.limit {
            return Some(Outcome::original(Stop::Budget { pc: here.pc }));
        }
        if has_jumped && self.is_calling(core) {
            return self.meet(core, Crossing::Call(here.pc), true);
        }
        let watched = self.side.watched.iter().position(|watched| watched.address == here.pc);
        let index = watched.filter(|_| has_jumped && self.inside.is_none())?;
        self.meet(core, Crossing::Declared(index), may_share)
    }

    /// Whether every call is compared, and the jump that has just been made is one: it has linked,
    /// or it has left the function with the frame given up.
    #[inline]
    pub fn is_calling(&self, core: &Core) -> bool {
        if !self.hook.twin.compares_every_call || self.inside.is_some() {
            return false;
        }
        let (here, after) = (Frame::here(&core.regs), core.came_from().wrapping_add(4));
        let has_linked = abi::address_in(&core.regs, abi::RA) == after && here.pc != after;
        let is_outside = here.pc.wrapping_sub(self.hook.address()) as usize >= self.hook.code.len();
        here != self.returns_to
            && (has_linked && Self::is_link_before(core, after)
                || is_outside && here.sp == self.returns_to.sp)
    }

    fn is_link_before(core: &Core, address: u32) -> bool {
        let word = read_number(core, address.wrapping_sub(8), 4).unwrap_or(0) as u32;
        matches!(flow(word, 0), Flow::Call(_) | Flow::CallRegister)
    }

    /// Takes a system call, which comes back to `back`.
    pub fn system_call(&mut self, core: &mut Core, back: Frame) -> Option<Outcome> {
        let outcome = self.meet(core, Crossing::system_call(core), false);
        self.away = Some((back, core.issued()));
        outcome
    }

    /// Takes an access to a device, which has read `read`.
    pub fn outside(&mut self, core: &mut Core, access: Access, read: u128) -> Option<Outcome> {
        // A loop that polls has come round to the same state, so the twin need not go round too.
        if let Some((last, regs, value)) = &self.last_read
            && (*last, *value) == (access, read)
            && !self.log.has_stores()
            && **regs == core.regs
        {
            self.log.clear();
            self.renew_budget(core);
            return None;
        }
        let spare = self.last_read.take().map(|(_, regs, _)| regs);
        let outcome = self.meet(core, Crossing::Outside(access), false);
        self.answer = read;
        self.note_answer(read, None);
        if access.written.is_none() {
            let mut regs = spare.unwrap_or_default();
            *regs = core.regs;
            self.last_read = Some((access, regs, read));
        }
        outcome
    }

    fn renew_budget(&mut self, core: &Core) {
        if self.longest.is_none() {
            self.limit = core.issued().saturating_add(self.side.budget);
        }
    }

    /// Ends the comparison, wherever it has got to.
    pub fn end(&mut self, core: &Core) {
        if self.away.is_none() {
            self.instructions += core.issued().wrapping_sub(self.counted).min(self.side.budget);
        }
        self.twin.cancel();
    }

    fn come_back(&mut self, core: &Core) {
        let (results, twin) = (abi::results(core), self.twin_cpu.registers());
        abi::set_results(twin, results);
        if self.side.has_frame {
            *twin = Registers { pc: twin.pc, ..core.regs };
        }
        if self.inside == self.away.take().map(|(back, _)| back) {
            twin.pc = abi::address_in(twin, abi::RA);
            self.side.vu0.rejoin();
        }
        self.status_change = (self.real_cpu.status().0 ^ core.cop0.status.0, core.cop0.status.0);
        self.note_answer(0, Some(results));
        self.resume(core);
    }

    fn note_answer(&mut self, read: u128, results: Option<Results>) {
        let is_kept = self.passed.len() == self.crossings as usize;
        if let Some(last) = self.passed.last_mut().filter(|_| is_kept) {
            (last.read, last.results) = (read, results);
        }
    }

    #[inline]
    fn has_left(&self, sp: u32) -> bool {
        (1..stack::DEEPEST).contains(&sp.wrapping_sub(self.returns_to.sp))
    }

    /// Takes memory that something other than the processor has written on the original's behalf.
    pub fn wrote(&mut self, span: Span, old: &[u8], new: &[u8]) {
        for ((start, old), new) in span.range().step_by(16).zip(old.chunks(16)).zip(new.chunks(16))
        {
            self.log.store(0, Span { start, len: old.len() as u32 }, old, log::number(new));
        }
    }

    /// The same, for memory that it has read.
    pub fn read(&mut self, core: &Core, span: Span) {
        for start in span.range().step_by(16) {
            self.log.load(core, Span { start, len: 16.min(span.range().end - start) });
        }
    }

    #[inline(always)]
    fn note_way(&mut self, key: u32) {
        if !self.ways.is_empty()
            && std::mem::replace(&mut self.noted_ways[key as usize % NOTED_WAYS], key) != key
        {
            self.note_new_way(key);
        }
    }

    #[inline(never)]
    fn note_new_way(&mut self, key: u32) {
        if let Some(index) = self.hook.ways(&self.side.links).index(key) {
            self.ways[index] = true;
        }
    }
}

/// Only while it is not [away](Check::away).
impl Observer for Check {
    #[inline(always)]
    fn load(&mut self, core: &Core, place: Place, bytes: u32) {
        if let Some(span) = Span::at(place, bytes) {
            self.log.load(core, span);
        }
    }

    #[inline]
    fn store(&mut self, core: &Core, place: Place, bytes: u32, value: u128) {
        self.side.stack.note(abi::address_in(&core.regs, abi::SP));
        if let Some(span) = Span::at(place, bytes) {
            self.log.store(core.regs.pc, span, span.bytes(core), value);
        }
    }

    #[inline]
    fn vu0(&mut self, core: &mut Core) {
        self.side.vu0.part(core);
    }

    #[inline]
    fn condition(&mut self, pc: u32, holds: bool) {
        self.note_way(pc | if holds { HOLDS } else { 0 });
    }

    /// Whether [`Check::arrive`] has anything to do here.
    #[inline]
    fn stops(&mut self, core: &Core) -> bool {
        let Frame { pc, sp } = Frame::here(&core.regs);
        self.note_way(pc | REACHED);
        if let Some(targets) = &mut self.pointer_targets
            && !core.cop0.status.exl()
            && self.hook.ways(&self.side.links).leaves_by_pointer(core.came_from(), pc)
        {
            targets.insert(pc);
        }
        pc == self.returns_to.pc
            || core.issued() > self.limit
            || self.has_left(sp)
            || self.is_calling(core)
            || match self.inside {
                Some(inside) => inside.pc == pc,
                None => self.side.watched.iter().any(|watched| watched.address == pc),
            }
    }
}
