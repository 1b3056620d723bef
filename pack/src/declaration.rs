//! What the attributes record about a function.

use crate::by_value::ByValue;
use crate::case::Maker;
use crate::interface::{HostRef, List, ListMut, Text};
use crate::layout::Layout;

/// A guest function, as a type. [`hook`](crate::hook) and [`guest_fn`](crate::guest_fn) implement
/// it for a type that has the function's name, so `case.stub::<get_height>()` names the function.
pub trait Function {
    /// What the function returns.
    type Result: ByValue;
    #[doc(hidden)]
    const DECLARATION: &'static Declaration;
}

/// Declarations name each other through this, since two twins may call each other.
pub extern "C" fn declaration<F: Function>() -> &'static Declaration {
    F::DECLARATION
}

/// A symbol with its hash, which is worked out at compile time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Name {
    pub key: u64,
    text: Text<'static>,
}

impl Name {
    pub const fn new(text: &'static str) -> Self {
        let (mut key, mut index) = (0xcbf2_9ce4_8422_2325_u64, 0);
        while index < text.len() {
            key = Self::mix(key, text.as_bytes()[index]);
            index += 1;
        }
        Self { key, text: Text::new(text) }
    }

    /// One step of FNV-1a.
    pub const fn mix(key: u64, byte: u8) -> u64 {
        (key ^ byte as u64).wrapping_mul(0x100_0000_01b3)
    }

    pub const fn text(self) -> &'static str {
        self.text.get()
    }
}

#[derive(Debug)]
#[repr(C)]
pub struct Declaration {
    pub symbol: Name,
    pub parameters: List<'static, Parameter>,
    pub result: &'static Layout,
    pub twin: Option<&'static Twin>,
}

#[derive(Debug)]
#[repr(C)]
pub struct Parameter {
    pub name: Text<'static>,
    pub passing: Passing,
    /// Of the value, or of what the reference points to.
    pub layout: &'static Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Passing {
    Value,
    In,
    InOut,
    Text,
}

/// When a hook runs. Several at one address run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub enum Kind {
    /// Before the instruction at the twin's `offset`.
    At,
    Before,
    After,
    Instead,
}

#[derive(Debug)]
#[repr(C)]
pub struct Twin {
    /// Takes the words of the arguments, and then those of the result. Returns whether it ended well.
    pub enter: extern "C" fn(HostRef<'_>, ListMut<'_, u64>) -> bool,
    /// The same, for the function that narrows a made-up case.
    pub shape: Option<extern "C" fn(HostRef<'_>, &mut Maker, ListMut<'_, u64>) -> bool>,
    pub kind: Kind,
    pub offset: u32,
    pub is_mod: bool,
    pub aliasing: bool,
    /// It keeps its original's stack frame, and charges its own cycles.
    pub has_frame: bool,
    pub compares_every_call: bool,
    pub cycles: u32,
    pub globals: List<'static, Variable>,
    pub functions: List<'static, extern "C" fn() -> &'static Declaration>,
    pub calls: List<'static, extern "C" fn() -> &'static Declaration>,
    pub vu0: List<'static, u8>,
    pub notes: Text<'static>,
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Variable {
    pub symbol: Name,
    pub layout: &'static Layout,
    /// Whether this is a [`Member`](crate::Member) and no global. Its address is its offset.
    pub is_member: bool,
}

impl Parameter {
    #[inline]
    pub const fn is_float(&self) -> bool {
        matches!(self.passing, Passing::Value) && self.layout.is_float()
    }

    #[inline]
    pub const fn words(&self) -> usize {
        if matches!(self.passing, Passing::Value) { self.layout.words() } else { 1 }
    }
}

impl Declaration {
    /// How many words the arguments and the result take.
    pub const fn words(&self) -> usize {
        let (mut words, mut index) = (self.result.words(), 0);
        while index < self.parameters.get().len() {
            words += self.parameters.get()[index].words();
            index += 1;
        }
        words
    }

    /// This function and every one that it declares, directly or through other twins.
    pub fn family(&'static self) -> Vec<&'static Self> {
        let mut family = vec![self];
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            next += 1;
            for callee in member.twin.iter().flat_map(|t| t.functions.into_iter().chain(t.calls)) {
                if family.iter().all(|known| known.symbol.key != callee().symbol.key) {
                    family.push(callee());
                }
            }
        }
        family
    }

    /// The globals of the whole [`family`](Self::family).
    pub fn globals(&'static self) -> Vec<Variable> {
        let mut globals = Vec::<Variable>::new();
        for global in self.family().iter().filter_map(|f| f.twin).flat_map(|twin| twin.globals) {
            if !global.is_member
                && globals.iter().all(|known| known.symbol.key != global.symbol.key)
            {
                globals.push(*global);
            }
        }
        globals
    }
}
