//! The x86-64 recompiler.
//!
//! The unit of compilation is the *span*: the pairs from one stopping place to the next. A span is
//! compiled for the pipeline schedule that it starts with, so every stall, and the cycle in which
//! each flag, Q and P arrives, is a constant. Spans jump to each other through a table.
//!
//! A span that is a counted loop has a second form, which runs eight rounds at a time: see [`loops`].
//!
//! Generated code keeps these host registers:
//!
//! | Register | Holds |
//! |---|---|
//! | `rbx` | the [`Vu`] |
//! | `r12` | its data memory |
//! | `r13` | the [`Context`] |
//! | `rbp` | the cycle at which the span began |
//! | `r14d`, `r15d` | the newest clip and status flags |
//! | `xmm8` to `xmm15` | copies of VF registers and ACC, which are always in memory too |

#![allow(
    clippy::useless_conversion,
    clippy::used_underscore_binding,
    reason = "dynasm's expansions"
)]

/// Assembles into `$ops`.
macro_rules! emit {
    ($ops:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($ops; .arch x64; $($code)*)
    };
}

/// The displacement of a field from `rbx`.
macro_rules! vu {
    ($($field:tt)+) => {
        std::mem::offset_of!(crate::Vu, $($field)+) as i32
    };
}

/// The displacement of a field from `r13`.
macro_rules! context {
    ($($field:tt)+) => {
        std::mem::offset_of!(crate::recompiler::x64::context::Context, $($field)+) as i32
    };
}

mod arena;
mod arithmetic;
mod cache;
mod contained;
mod context;
mod divider;
mod emitter;
mod encode;
mod helpers;
mod loops;
mod lower;
mod memory;
mod plan;
mod ranges;
mod routines;
mod span;
mod upper;
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use twinstep_support::convention;

use self::arena::Arena;
use self::cache::{Cache, Code, Found, Key, Shape};
use self::contained::Contained;
use self::context::Context;
pub(super) use self::loops::Postponed;
use self::plan::Plan;
use self::span::{Exit, Span};
use crate::interpreter::Flow;
use crate::{FlagSet, Port, Unit, Vu};

type Assembler = dynasmrt::VecAssembler<dynasmrt::x64::X64Relocation>;

/// A span is interpreted this often first, so that code which runs once is never compiled.
const WARM_UP_VISITS: u8 = 6;

pub(super) struct Engine {
    context: Box<Context>,
    arena: Arena,
    cache: Cache,
    /// The pairs written since compiled code last ran.
    dirty: Option<Range<usize>>,
}

impl Engine {
    /// `None` if the host lacks the instructions, or gives no executable memory.
    pub fn new() -> Option<Box<Self>> {
        if !is_x86_feature_detected!("avx2") {
            return None;
        }
        let mut context = Context::new();
        let mut arena = Arena::default();
        context.routines = routines::install(&mut arena)?;
        Some(Box::new(Self { context, arena, cache: Cache::default(), dirty: None }))
    }

    pub fn code_changed(&mut self, pairs: Range<usize>) {
        let dirty = self.dirty.get_or_insert(pairs.clone());
        *dirty = dirty.start.min(pairs.start)..dirty.end.max(pairs.end);
    }

    /// Runs whatever is compiled, or if it `may_postpone` begins to postpone a counted loop. Returns
    /// false if the interpreter must take the program on to its next stopping place.
    #[inline]
    pub fn run(
        &mut self,
        vu: &mut Vu,
        until: u64,
        may_postpone: bool,
        port: &mut dyn Port,
    ) -> bool {
        let Some(code) = self.code_for(vu) else { return false };
        if let (true, Some((counted, _))) = (may_postpone, &code.counted) {
            vu.recompiler.postponed = Postponed::new(counted, vu);
            if vu.recompiler.postponed.is_some() {
                return true;
            }
        }
        let start = code.start;
        self.context.take_pipeline(vu);
        (self.context.until, self.context.factors) = (until, 0);
        let mut contained = Contained::new(port);
        let mut port: &mut dyn Port = &mut contained;
        self.context.port = (&raw mut port).expose_provenance();
        let exit = Key(self.enter(vu, start));
        contained.resume_panic();
        vu.flow = Flow::at(exit.pc());
        vu.pipeline.schedule = self.cache.shape(exit).schedule;
        self.context.give_pipeline(vu);
        if exit.is_marked(Exit::End) {
            vu.finish();
        }
        !exit.is_marked(Exit::Interpret)
    }

    /// Runs up to `rounds`, which are at least one, of the counted loop that the unit is at. Returns
    /// how many it ran. It leaves the clock alone.
    pub fn run_groups(&mut self, vu: &mut Vu, rounds: u32) -> u32 {
        let Some(&Code { counted: Some((_, groups)), .. }) = self.code_for(vu) else { return 0 };
        self.context.rounds = rounds;
        self.enter(vu, groups);
        for flags in vu.pipeline.flags.iter_mut().chain([&mut vu.regs.flags]) {
            flags.status = flags.status & !15 | FlagSet::summary(flags.mac);
        }
        #[cfg(test)]
        {
            vu.recompiler.grouped_rounds += u64::from(rounds - self.context.rounds);
        }
        rounds - self.context.rounds
    }

    /// `code` is an address that [`Self::code_for`] has just given.
    #[inline]
    fn enter(&mut self, vu: &mut Vu, code: usize) -> u32 {
        let (enter, data) = (self.context.routines.enter, vu.data.as_mut_ptr());
        let arguments = [
            (&raw mut *vu).expose_provenance(),
            data.expose_provenance(),
            (&raw mut *self.context).expose_provenance(),
            code,
        ];
        // SAFETY: `enter` is the routine of that name, and `code` a span, both in the arena, which
        // is executable. Spans touch only `vu`, its data memory at masked indices, and the context.
        unsafe { convention::enter(enter, arguments) as u32 }
    }

    #[inline]
    fn code_for(&mut self, vu: &Vu) -> Option<&Code> {
        if let Some(dirty) = self.dirty.take() {
            self.cache.unlink(&dirty, &mut self.context);
        }
        // A span never starts in a delay slot, nor with a stop that has yet to interrupt.
        let pc = vu.flow.pc & vu.unit.pc_mask();
        if vu.flow != Flow::at(pc) || vu.control.stopped_by != 0 {
            return None;
        }
        if self.cache.is_full() || self.arena.is_full() {
            self.flush()?;
        }
        let shape = Shape::new(vu.pipeline.schedule, vu.pipeline.flags[0].status);
        let (key, number) = self.cache.locate(pc, shape, &mut self.context);
        match self.cache.find(number, vu.code(), &mut self.context) {
            Found::Span => {}
            Found::Nothing { visits } if visits <= WARM_UP_VISITS && !vu.recompiler.eager => {
                return None;
            }
            Found::Nothing { .. } => self.add_span(vu, key, shape)?,
        }
        self.cache.code(number)
    }

    #[inline(never)]
    fn add_span(&mut self, vu: &Vu, key: Key, shape: Shape) -> Option<()> {
        let span = Span::find(vu.unit, vu.code(), key.pc());
        let code = if span.pairs.is_empty() {
            None
        } else {
            Some(self.compile(&Plan::new(vu.unit, &span, key.pc(), shape), key, shape)?)
        };
        self.cache.insert(key, span.words, code, &mut self.context);
        Some(())
    }

    /// `None` if the arena is lost.
    fn compile(&mut self, plan: &Plan, key: Key, shape: Shape) -> Option<Code> {
        let repeats = plan.exit == Exit::Onward
            && plan.target() == Some(key.pc())
            && plan.schedule == shape.schedule;
        let may_count = repeats && shape.settled && plan.unit == Unit::Vu1;
        let counted = match may_count.then(|| loops::compile(plan)).flatten() {
            Some((counted, code, entry)) => {
                Some((Arc::new(counted), self.arena.push(&code)? + entry))
            }
            None => None,
        };
        let count = counted.as_ref().map(|(counted, _)| &counted.count);
        let (code, start) = emitter::compile(plan, key, count, &mut self.cache, &mut self.context);
        let link = self.arena.push(&code)?;
        Some(Code { link, start: link + start, counted })
    }

    /// Drops all compiled code.
    fn flush(&mut self) -> Option<()> {
        let mut arena = Arena::default();
        self.context.routines = routines::install(&mut arena)?;
        self.context.jumps.fill([u32::MAX; 2]);
        (self.arena, self.cache) = (arena, Cache::default());
        Some(())
    }
}
