//! The x86-64 recompiler.
//!
//! The unit of compilation is the *span*: the pairs from one stopping place to the next. A span is
//! compiled for the pipeline schedule that it starts with, so every stall, and the cycle in which
//! each flag, Q and P arrives, is a constant. Spans jump to each other through a table.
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
        std::mem::offset_of!(super::context::Context, $($field)+) as i32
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
mod lower;
mod memory;
mod plan;
mod ranges;
mod routines;
mod span;
mod upper;
mod vectors;

use std::ops::Range;

use twinstep_support::convention;

use self::arena::Arena;
use self::cache::{Cache, Found, Key, Shape};
use self::contained::Contained;
use self::context::Context;
use self::plan::Plan;
use self::span::{Exit, Span};
use crate::interpreter::Flow;
use crate::{Port, Vu};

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

    /// Runs whatever is compiled. Returns false if the interpreter must take the program on to its
    /// next stopping place.
    pub fn run(&mut self, vu: &mut Vu, until: u64, port: &mut dyn Port) -> bool {
        let Some(code) = self.code_for(vu) else { return false };
        self.context.take_pipeline(vu);
        (self.context.until, self.context.factors) = (until, 0);
        let mut contained = Contained::new(port);
        let mut port: &mut dyn Port = &mut contained;
        self.context.port = (&raw mut port).expose_provenance();
        let (enter, data) = (self.context.routines.enter, vu.data_mut().as_mut_ptr());
        let arguments = [
            (&raw mut *vu).expose_provenance(),
            data.expose_provenance(),
            (&raw mut *self.context).expose_provenance(),
            code,
        ];
        // SAFETY: `enter` is the routine of that name, and `code` a span, both in the arena, which
        // is executable. Spans touch only `vu`, its data memory at masked indices, and the context.
        let exit = Key(unsafe { convention::enter(enter, arguments) } as u32);
        contained.resume_panic();
        vu.flow = Flow::at(exit.pc());
        vu.pipeline.schedule = self.cache.shape(exit).schedule;
        self.context.give_pipeline(vu);
        if exit.is_marked(Exit::End) {
            vu.finish();
        }
        !exit.is_marked(Exit::Interpret)
    }

    fn code_for(&mut self, vu: &Vu) -> Option<usize> {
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
            Found::Span(code) => code,
            Found::Nothing { visits } if visits <= WARM_UP_VISITS && !vu.recompiler.eager => None,
            Found::Nothing { .. } => {
                let span = Span::find(vu.unit, vu.code(), pc);
                let code = if span.pairs.is_empty() {
                    None
                } else {
                    let plan = Plan::new(vu.unit, &span, pc, shape);
                    self.arena.push(&emitter::compile(&plan, &mut self.cache, &mut self.context))
                };
                if self.arena.is_lost() {
                    return None;
                }
                self.cache.insert(key, span.words, code, &mut self.context);
                code
            }
        }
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
