//! Calling a guest function by name, and telling what it did.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::Serialize;
use twinstep_ee::Core;
use twinstep_float::F32;
use twinstep_pack::__private::{ARENA, Declaration, Kind, Passing, Shape};

use super::arguments::Typed;
use super::passing::{Filled, Fitter};
use super::session::Session;
use crate::abi::{self, Slot};
use crate::dynamic::heap;
use crate::memory::{Journal, Mark, Span};
use crate::program::image::{Image, Located};
use crate::stop::Stop;
use crate::twin::{Side, aside};
use crate::types::prototype::Prototype;
use crate::types::show;
use crate::{Error, Result};

/// Zeroes after each buffer.
const MARGIN: u32 = 16;

/// What a guest function did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Called {
    /// The function's name.
    pub function: String,
    /// The integer or pointer result, if the function has one.
    pub v0: i64,
    /// The float result, if the function has one.
    #[serde(serialize_with = "as_number")]
    pub f0: F32,
    /// EE cycles, by the pipeline model, with any that it has waited.
    pub cycles: u64,
    /// The words of memory that it changed, outside its own stack.
    pub writes: Vec<Change>,
    /// The result as text, where a hook or the debug information gives its type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

/// A word that a call changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// A symbol with an offset, or an argument with an index.
    pub place: String,
    /// Its address.
    pub address: u32,
    /// The word before the call.
    pub old: u32,
    /// The word after it.
    pub new: u32,
}

#[allow(clippy::trivially_copy_pass_by_ref)] // serde's signature
fn as_number<S: serde::Serializer>(value: &F32, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(value.to_f64())
}

impl fmt::Display for Called {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.result {
            Some(result) => write!(f, "result  {result}")?,
            None => write!(f, "result  v0 = {} ({:#x}), f0 = {:?}", self.v0, self.v0, self.f0)?,
        }
        write!(f, "\ncycles  {}", self.cycles)?;
        for Change { place, address, old, new } in &self.writes {
            let as_float = F32::from_bits(*new);
            let looks_like_float = (1e-6..1e9).contains(&as_float.abs().to_f64());
            let meaning =
                if looks_like_float { as_float.to_string() } else { (*new as i32).to_string() };
            write!(f, "\nwrote   {address:#010x} {place}: {old:08x} -> {new:08x} ({meaning})")?;
        }
        Ok(())
    }
}

/// A function with its arguments.
pub struct Call {
    function: Located,
    declared: Option<&'static Declaration>,
    prototype: Option<Prototype>,
    arguments: Vec<Filled>,
    /// Each buffer's [argument](Filled::argument), and its place in memory once it has been passed.
    buffers: Vec<(Option<usize>, Span)>,
}

/// What a call has overwritten since a mark, and its own stack, which does not count.
pub type Writes<'a> = (&'a Journal, Mark, Range<u32>);

impl Session {
    /// Runs a guest function's own code to its end, with time held and on a stack of its own. What
    /// it writes to memory stays. Nothing does on an error, or with `None`, which means that the
    /// function needs [`Self::start_call`].
    pub fn call(&mut self, name: &str, arguments: &[impl AsRef<str>]) -> Result<Option<Called>> {
        let (mut call, budget) = (self.prepare_call(name, arguments)?, self.budget());
        if call.arguments.iter().any(|argument| matches!(argument.value, Typed::Buffer(_))) {
            self.check_no_call_runs(name)?;
        }
        let (core, bindings) = self.parts()?;
        let outcome = aside::run(core, &bindings.links, budget, |host| {
            let (core, side) = host.parts()?;
            call.pass(core, side)?;
            let (start, mark) = (core.cycle, side.journal.mark());
            core.regs.pc = call.address();
            host.run_callee()?;
            let (core, side) = host.parts()?;
            let writes = (&side.journal, mark, side.stack.used(core));
            Ok(call.outcome(core, bindings.image(), start, writes))
        });
        match outcome {
            Err(stop) if stop.needs_machine() => Ok(None),
            outcome => outcome.map(Some).map_err(|stop| self.describe_stop(name, &stop)),
        }
    }

    pub(super) fn prepare_call(&self, name: &str, arguments: &[impl AsRef<str>]) -> Result<Call> {
        let (core, bindings) = (&self.machine().ee.core, self.bindings()?);
        let image = bindings.image();
        let function = image.function(core, name)?;
        if let Some(overlay) = function.overlay.filter(|&overlay| !image.is_loaded(core, overlay)) {
            let overlay = &image.overlays()[overlay].header.name;
            return Err(Error::about(name, format!("its overlay, {overlay}, is not in memory")));
        }
        let mut known = bindings
            .hooks
            .iter()
            .filter(|hook| !hook.is_placeholder())
            .flat_map(|hook| hook.function.family())
            .filter(|f| is_whole_and_plain(f));
        let declared = known.find(|f| {
            let link = bindings.links.function(f.symbol);
            link.is_some_and(|link| {
                (link.address, link.overlay) == (function.symbol.address, function.overlay)
            })
        });
        let prototype = declared.is_none().then(|| Prototype::of(image, &function)).flatten();
        let texts: Vec<_> = arguments.iter().map(AsRef::as_ref).collect();
        let fitter = Fitter { image, function: &function, name, texts: &texts };
        let arguments = fitter.fit(declared, prototype.as_ref())?;
        Ok(Call { function, declared, prototype, arguments, buffers: Vec::new() })
    }

    pub(super) fn describe_stop(&self, subject: &str, stop: &Stop) -> Error {
        Error::stopped(subject, &stop.describe(|address| self.describe(address)))
    }
}

/// Whether a declaration has all of the function's signature, and a person can type that.
fn is_whole_and_plain(function: &Declaration) -> bool {
    let by_value = function.parameters.iter().filter(|it| it.passing == Passing::Value);
    let mut layouts = by_value.map(|it| it.layout).chain([function.result]);
    function.twin.is_none_or(|twin| twin.kind == Kind::Instead)
        && layouts.all(|layout| !layout.is_aggregate() && !matches!(layout.shape, Shape::Variable))
}

impl Call {
    pub fn address(&self) -> u32 {
        self.function.symbol.address
    }

    pub fn buffers(&self) -> impl Iterator<Item = Span> {
        self.buffers.iter().map(|&(_, span)| span)
    }

    /// Fills the argument slots, and the buffers that they point to.
    pub fn pass(&mut self, core: &mut Core, side: &mut Side) -> Result<(), Stop> {
        let Self { arguments, buffers, .. } = self;
        let end = |it: &Filled| if let Slot::Stack(offset) = it.slot { offset + 8 } else { 0 };
        let stack_bytes = arguments.iter().map(end).max().unwrap_or(0);
        abi::set_address(&mut core.regs, abi::SP, side.stack.for_call(stack_bytes, 0));
        let mut free = ARENA.start;
        for &Filled { slot, value: ref argument, argument: index } in &*arguments {
            slot.set(core, &mut side.journal, argument.register())?;
            if let Typed::Buffer(bytes) = argument {
                let span = Span::locate(core, free, bytes.len() as u32)
                    .filter(|span| span.range().end <= heap::end_of_free_arena(core));
                let span = span.ok_or(Stop::BadPointer(free))?;
                side.journal.open(core, span).copy_from_slice(bytes);
                slot.set(core, &mut side.journal, free.into())?;
                buffers.push((index, span));
                free = (span.range().end + MARGIN).next_multiple_of(16);
            }
        }
        Ok(())
    }

    /// For the function that began at `first_cycle` and has just returned.
    pub fn outcome(
        &self,
        core: &Core,
        image: &Image,
        first_cycle: u64,
        writes: Writes<'_>,
    ) -> Called {
        let result = self.declared.map(|f| {
            let mut word = [0];
            image.abi.result(core, 0, f.result, &mut word);
            if let Shape::Nothing = f.result.shape { "none".into() } else { f.result.show(word[0]) }
        });
        let result = result.or_else(|| self.described_result(core, image));
        Called {
            function: self.function.symbol.plain_name(),
            v0: core.regs.get(abi::V0) as i64,
            f0: F32::from_bits(core.regs.fpr[0]),
            cycles: core.cycle - first_cycle,
            writes: self.changes(core, image, writes),
            result,
        }
    }

    fn described_result(&self, core: &Core, image: &Image) -> Option<String> {
        let (prototype, info) = (self.prototype.as_ref()?, image.debug_info());
        let (ty, carriage) = (prototype.result?, prototype.result_carriage(info, image.abi)?);
        if !carriage.by_address {
            return Some(show::carried(core, info, ty, &carriage));
        }
        let room = self.buffers.iter().find(|(argument, _)| argument.is_none())?.1;
        Some(show::stored(core, info, ty, room.start))
    }

    /// The words that have changed, in order of address.
    fn changes(
        &self,
        core: &Core,
        image: &Image,
        (journal, mark, dead): Writes<'_>,
    ) -> Vec<Change> {
        let word = |start| Span { start, len: 4 }.number(core) as u32;
        let notes: Vec<_> = journal.iter().collect();
        let mut before = BTreeMap::new();
        for (span, old) in notes.iter().rev().take(journal.since(mark).len()) {
            for (at, &byte) in span.range().zip(*old).filter(|(at, _)| !dead.contains(at)) {
                before.entry(at & !3).or_insert_with(|| word(at & !3).to_le_bytes())
                    [at as usize % 4] = byte;
            }
        }
        let change = |(address, old): (u32, [u8; 4])| {
            let (old, new) = (u32::from_le_bytes(old), word(address));
            let place =
                || match self.buffers.iter().find(|(_, span)| span.range().contains(&address)) {
                    Some((Some(index), span)) => {
                        format!("argument {}[{}]", index + 1, (address - span.start) / 4)
                    }
                    Some((None, span)) => format!("result[{}]", (address - span.start) / 4),
                    None => image.describe(core, address),
                };
            (old != new).then(|| Change { place: place(), address, old, new })
        };
        before.into_iter().filter_map(change).collect()
    }
}
