//! The choice of back end. The recompiler needs x86-64 with AVX2; any other host interprets.

#[cfg(target_arch = "x86_64")]
mod x64;

use std::ops::Range;

use crate::{Port, Vu};

/// Compiled code is no part of the guest's state: a clone starts without any.
#[derive(Default)]
pub(crate) struct Recompiler {
    off: bool,
    /// Compile each span when it is first reached, and not only once it has proved hot.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    pub eager: bool,
    #[cfg(target_arch = "x86_64")]
    engine: Option<Box<x64::Engine>>,
    #[cfg(target_arch = "x86_64")]
    postponed: Option<x64::Postponed>,
    #[cfg(test)]
    pub grouped_rounds: u64,
}

impl Clone for Recompiler {
    fn clone(&self) -> Self {
        Self {
            off: self.off,
            #[cfg(target_arch = "x86_64")]
            postponed: self.postponed.clone(),
            ..Self::default()
        }
    }
}

impl Recompiler {
    pub fn enable(&mut self, on: bool) {
        self.off = !on;
    }

    #[cfg(target_arch = "x86_64")]
    pub fn code_changed(&mut self, pairs: Range<usize>) {
        if let Some(engine) = &mut self.engine {
            engine.code_changed(pairs);
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[allow(clippy::unused_self)]
    pub fn code_changed(&mut self, _: Range<usize>) {}
}

#[cfg(target_arch = "x86_64")]
impl Vu {
    /// Gets on towards `until`, and to no stopping place beyond the first at or after it.
    #[inline]
    pub(crate) fn run_spans(&mut self, until: u64, port: &mut dyn Port) {
        if self.is_settled() {
            self.run_or_postpone(until, true, port);
        } else {
            self.postpone(until, port);
        }
    }

    /// As [`run`](Self::run), if that takes nothing but postponing more rounds. Otherwise it returns
    /// false, and may have let some of the time pass.
    #[inline]
    pub fn only_postpones(&mut self, until: u64) -> bool {
        if self.is_settled() || self.kicking() {
            return false;
        }
        self.pass_rounds(until);
        self.cycle >= until
    }

    /// Runs to the next stopping place at least.
    fn run_now(&mut self, until: u64, port: &mut dyn Port) {
        self.run_or_postpone(until, false, port);
    }

    #[inline(never)]
    fn run_or_postpone(&mut self, until: u64, may_postpone: bool, port: &mut dyn Port) {
        if self.with_engine(|engine, vu| engine.run(vu, until, may_postpone, port)) != Some(true) {
            self.interpret_span(port);
        }
    }

    #[inline]
    fn with_engine<T>(&mut self, work: impl FnOnce(&mut x64::Engine, &mut Self) -> T) -> Option<T> {
        if self.recompiler.off {
            return None;
        }
        let engine = self.recompiler.engine.take().or_else(x64::Engine::new);
        self.recompiler.off = engine.is_none();
        let mut engine = engine?;
        let result = work(&mut engine, self);
        self.recompiler.engine = Some(engine);
        Some(result)
    }

    /// Whether the registers and data memory have come as far as `cycle`. VU0's always have, while
    /// VU1 postpones the rounds of a counted loop.
    #[inline]
    pub fn is_settled(&self) -> bool {
        self.recompiler.postponed.is_none()
    }

    /// Runs whatever has been postponed.
    #[inline]
    pub fn settle(&mut self) {
        if !self.is_settled() {
            self.run_postponed(1);
        }
    }

    /// Settles as far as a reader of `length` quadwords from `first` needs, or one that `writes` them.
    #[inline]
    pub(crate) fn settle_data(&mut self, first: u32, length: u32, writes: bool) {
        if self.postponed_rounds_use(first, length, writes) {
            self.settle();
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[allow(clippy::unused_self)]
impl Vu {
    pub(crate) fn run_spans(&mut self, _until: u64, port: &mut dyn Port) {
        self.interpret_span(port);
    }

    pub fn only_postpones(&mut self, _until: u64) -> bool {
        false
    }

    pub fn is_settled(&self) -> bool {
        true
    }

    pub fn settle(&mut self) {}

    pub(crate) fn settle_data(&mut self, _first: u32, _length: u32, _writes: bool) {}
}

impl Vu {
    fn interpret_span(&mut self, port: &mut dyn Port) {
        let before = self.instructions;
        self.interpret(port);
        self.interpreted += self.instructions - before;
    }
}
