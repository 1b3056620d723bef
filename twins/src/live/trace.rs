//! A log of calls and their results, by symbol.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use twinstep_ee::Core;
use twinstep_pack::__private::{Kind, Layout, Shape};

use crate::Result;
use crate::abi::{self, Frame};
use crate::check::places::show_arguments;
use crate::program::bind::Bindings;
use crate::program::image::{Image, Located};
use crate::types::prototype::{Certainty, Class, Prototype};
use crate::types::show;

/// More calls than this that have yet to return were left by `longjmp` or by threads that ended.
const MOST_OPEN: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TracedCall {
    pub frame: u64,
    pub cycle: u64,
    pub function: String,
    /// Typed by a hook or a prototype; else the first four argument registers.
    pub arguments: Vec<String>,
    pub caller: String,
    pub return_address: u32,
    /// Typed likewise; else v0 and f0. `None` if it has no result, or has not yet returned.
    pub result: Option<String>,
}

impl fmt::Display for TracedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, cycle, function, arguments, caller, result, .. } = self;
        write!(
            f,
            "frame {frame} cycle {cycle} {function}({}) from {caller}",
            arguments.join(", ")
        )?;
        result.iter().try_for_each(|result| write!(f, " = {result}"))
    }
}

/// The result of a call that was taken from the log before it had returned.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LateResult {
    pub frame: u64,
    pub cycle: u64,
    pub function: String,
    /// The call's [`TracedCall::cycle`].
    pub called_at: u64,
    pub result: String,
}

impl fmt::Display for LateResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, cycle, function, called_at, result } = self;
        write!(f, "frame {frame} cycle {cycle} {function} of cycle {called_at} returns {result}")
    }
}

struct Traced {
    located: Located,
    name: String,
    /// Looked up at its first call.
    prototype: OnceLock<Option<Prototype>>,
}

/// A call whose result is awaited.
struct Open {
    function: Arc<Traced>,
    /// Its number among all the calls that have been logged.
    number: usize,
    cycle: u64,
    /// A hook's type for the result.
    declared: Option<&'static Layout>,
    /// a0, which is where a large result goes.
    first_argument: u32,
}

#[derive(Default)]
pub struct Tracer {
    patterns: Vec<String>,
    /// By address. Several overlays may each have one there.
    functions: BTreeMap<u32, Vec<Arc<Traced>>>,
    calls: Vec<TracedCall>,
    /// How many calls have been taken.
    taken: usize,
    /// By the address and the sp that they return with. Tail calls share those.
    open: BTreeMap<(u32, u32), Vec<Open>>,
    late: Vec<LateResult>,
}

impl Tracer {
    pub fn add(&mut self, image: &Image, pattern: &str) -> Result<()> {
        image.select(pattern)?;
        self.patterns.push(pattern.into());
        self.bind(image);
        Ok(())
    }

    pub fn bind(&mut self, image: &Image) {
        self.functions.clear();
        for located in self.patterns.iter().flat_map(|it| image.select(it).unwrap_or_default()) {
            let (here, name) = (
                self.functions.entry(located.symbol.address).or_default(),
                located.symbol.plain_name(),
            );
            here.push(Arc::new(Traced { located, name, prototype: OnceLock::new() }));
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        self.functions.keys().copied()
    }

    /// Logs the call that is at pc. Returns the address at which its result is awaited, if any is.
    pub fn note(&mut self, core: &Core, bindings: &Bindings, frame: u64) -> Option<u32> {
        let (image, pc) = (bindings.image(), core.regs.pc);
        let is_loaded =
            |it: &&Arc<Traced>| it.located.overlay.is_none_or(|at| image.is_loaded(core, at));
        let function = Arc::clone(self.functions.get(&pc)?.iter().find(is_loaded)?);
        let hook = bindings.hooks.iter().find(|hook| {
            (hook.address(), hook.located.overlay) == (pc, function.located.overlay)
                && hook.twin.kind != Kind::At
                && !hook.is_placeholder()
        });
        let prototype = function.prototype.get_or_init(|| Prototype::of(image, &function.located));
        let arguments = match (hook, prototype) {
            (Some(hook), _) => show_arguments(core, image.abi, hook),
            (_, Some(prototype)) if prototype.certainty == Certainty::Whole => {
                described_arguments(core, image, prototype)
            }
            _ => {
                (0..4).map(|n| format!("{:#x}", abi::address_in(&core.regs, abi::A0 + n))).collect()
            }
        };
        let back = Frame::of_caller(&core.regs);
        self.calls.push(TracedCall {
            frame,
            cycle: core.cycle,
            return_address: back.pc,
            function: function.name.clone(),
            arguments,
            caller: image.describe(core, back.pc.wrapping_sub(8)),
            result: None,
        });

        let declared =
            hook.filter(|hook| hook.twin.kind == Kind::Instead).map(|it| it.function.result);
        let is_void = match prototype.as_ref().and_then(|it| it.result) {
            Some(result) => result.class == Class::Void,
            None => declared.is_some_and(|layout| matches!(layout.shape, Shape::Nothing)),
        };
        if is_void {
            return None;
        }
        if self.open.len() >= MOST_OPEN {
            self.forget_open_calls();
        }
        let sharing = self.open.entry((back.pc, back.sp)).or_default();
        // Its earlier call from this place has been left, and what that had tail-called too.
        let earlier = sharing.iter().position(|open| Arc::ptr_eq(&open.function, &function));
        sharing.truncate(earlier.unwrap_or(usize::MAX));
        let (number, first_argument) =
            (self.taken + self.calls.len() - 1, abi::address_in(&core.regs, abi::A0));
        sharing.push(Open { function, number, cycle: core.cycle, declared, first_argument });
        Some(back.pc)
    }

    /// Gives their results to the calls that return here.
    #[inline]
    pub fn note_return(&mut self, core: &Core, image: &Image, frame: u64) {
        if self.open.is_empty() {
            return;
        }
        let here = Frame::here(&core.regs);
        for open in self.open.remove(&(here.pc, here.sp)).into_iter().flatten() {
            let result = open.result(core, image);
            match open.number.checked_sub(self.taken) {
                Some(index) => self.calls[index].result = Some(result),
                None => self.late.push(LateResult {
                    frame,
                    cycle: core.cycle,
                    function: open.function.name.clone(),
                    called_at: open.cycle,
                    result,
                }),
            }
        }
    }

    pub fn waits_at(&self, address: u32) -> bool {
        self.open.range((address, 0)..=(address, u32::MAX)).next().is_some()
    }

    pub fn forget_open_calls(&mut self) {
        self.open.clear();
    }

    pub fn take(&mut self) -> Vec<TracedCall> {
        self.taken += self.calls.len();
        std::mem::take(&mut self.calls)
    }

    pub fn take_late_results(&mut self) -> Vec<LateResult> {
        std::mem::take(&mut self.late)
    }
}

impl Open {
    fn result(&self, core: &Core, image: &Image) -> String {
        let (info, prototype) = (image.debug_info(), self.function.prototype.get());
        let described = prototype.and_then(Option::as_ref).and_then(|prototype| {
            Some((prototype.result?, prototype.result_carriage(info, image.abi)?))
        });
        match (described, self.declared.filter(|layout| !layout.is_aggregate())) {
            (Some((ty, carriage)), _) if carriage.by_address => {
                show::stored(core, info, ty, self.first_argument)
            }
            (Some((ty, carriage)), _) => show::carried(core, info, ty, &carriage),
            (None, Some(layout)) => {
                let mut word = [0];
                image.abi.result(core, 0, layout, &mut word);
                layout.show_briefly(word[0])
            }
            (None, None) => {
                let f0 = twinstep_float::F32::from_bits(core.regs.fpr[0]);
                format!("v0 {:#x}, f0 {f0}", abi::address_in(&core.regs, abi::V0))
            }
        }
    }
}

fn described_arguments(core: &Core, image: &Image, prototype: &Prototype) -> Vec<String> {
    let info = image.debug_info();
    let named = prototype.parameters.iter().zip(prototype.carriages(info, image.abi, 0));
    named
        .map(|(it, carriage)| {
            format!("{} = {}", it.name, show::carried(core, info, it.ty, &carriage))
        })
        .chain(prototype.is_variadic.then(|| "...".into()))
        .collect()
}

/// Whether a function's name, mangled or not, fits a pattern in which `*` is any text.
pub fn selects(pattern: &str, function: &Located) -> bool {
    fits(pattern, &function.symbol.name) || fits(pattern, &function.symbol.plain_name())
}

fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail));
    let after = |name: &'_ str, part| name.find(part).map(|at| at + str::len(part));
    inside
        .and_then(|name| {
            middle.split('*').try_fold(name, |name, part| Some(&name[after(name, part)?..]))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_is_any_text() {
        for pattern in ["CLOUD::Move", "CLOUD::*", "*::Move", "*", "C*D*M*e", "*OUD*"] {
            assert!(fits(pattern, "CLOUD::Move"), "{pattern}");
        }
        for pattern in ["CLOUD", "*::Draw", "CLOUD::Move*e", "*Move*CLOUD*"] {
            assert!(!fits(pattern, "CLOUD::Move"), "{pattern}");
        }
    }
}
