//! A log of calls, by symbol.

use std::collections::BTreeMap;
use std::fmt;

use twinstep_ee::Core;
use twinstep_pack::__private::Kind;

use crate::Result;
use crate::abi;
use crate::check::places::show_arguments;
use crate::program::bind::Bindings;
use crate::program::image::{Image, Located};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedCall {
    pub frame: u64,
    pub cycle: u64,
    pub function: String,
    /// Typed for a hooked function; else the first four argument registers.
    pub arguments: Vec<String>,
    pub caller: String,
    pub return_address: u32,
}

impl fmt::Display for TracedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { frame, cycle, function, arguments, caller, .. } = self;
        write!(f, "frame {frame} cycle {cycle} {function}({}) from {caller}", arguments.join(", "))
    }
}

#[derive(Default)]
pub struct Tracer {
    patterns: Vec<String>,
    /// By address: the overlay and the name of each function there.
    functions: BTreeMap<u32, Vec<(Option<usize>, String)>>,
    calls: Vec<TracedCall>,
}

impl Tracer {
    pub fn add(&mut self, image: &Image, pattern: &str) -> Result<()> {
        self.patterns.push(pattern.into());
        self.bind(image);
        image.select(pattern).map(drop)
    }

    pub fn bind(&mut self, image: &Image) {
        self.functions.clear();
        for function in self.patterns.iter().flat_map(|it| image.select(it).unwrap_or_default()) {
            let here = self.functions.entry(function.symbol.address).or_default();
            here.push((function.overlay, function.symbol.plain_name()));
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        self.functions.keys().copied()
    }

    pub fn note(&mut self, core: &Core, bindings: &Bindings, frame: u64) {
        let (image, pc) = (bindings.image(), core.regs.pc);
        let mut here = self.functions.get(&pc).into_iter().flatten();
        let Some((overlay, name)) =
            here.find(|(overlay, _)| overlay.is_none_or(|at| image.is_loaded(core, at)))
        else {
            return;
        };
        let hook = bindings.hooks.iter().find(|hook| {
            (hook.address(), hook.located.overlay) == (pc, *overlay) && hook.twin.kind != Kind::At
        });
        let raw =
            || (0..4).map(|n| format!("{:#x}", abi::address_in(&core.regs, abi::A0 + n))).collect();
        self.calls.push(TracedCall {
            frame,
            cycle: core.cycle,
            return_address: abi::address_in(&core.regs, abi::RA),
            function: name.clone(),
            arguments: hook.map_or_else(raw, |hook| show_arguments(core, image.abi, hook)),
            caller: image.describe(core, abi::address_in(&core.regs, abi::RA).wrapping_sub(8)),
        });
    }

    pub fn take(&mut self) -> Vec<TracedCall> {
        std::mem::take(&mut self.calls)
    }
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
