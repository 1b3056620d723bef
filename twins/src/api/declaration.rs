//! What the attributes record about a function.

use super::case::Case;
use super::guest::Guest;
use super::layout::Layout;
use super::leaf::Entries;
use super::value::Scalar;

/// A function's arguments as registers hold them, in the order of its parameters.
pub type Arguments = [u64; 8];

/// A guest function, as a type. [`hook`](crate::hook) and [`guest_fn`](crate::guest_fn) implement
/// it for a type that has the function's name, so `case.stub::<get_height>()` names the function.
pub trait Function {
    /// What the function returns.
    type Result: Scalar;
    #[doc(hidden)]
    const DECLARATION: &'static Declaration;
}

#[inline]
pub fn declaration<F: Function>() -> &'static Declaration {
    F::DECLARATION
}

/// A symbol with its hash, which is worked out at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    pub key: u64,
    pub text: &'static str,
}

impl Name {
    pub const fn new(text: &'static str) -> Self {
        let (mut key, mut index) = (0xcbf2_9ce4_8422_2325_u64, 0);
        while index < text.len() {
            key = Self::mix(key, text.as_bytes()[index]);
            index += 1;
        }
        Self { key, text }
    }

    /// One step of FNV-1a.
    pub(crate) const fn mix(key: u64, byte: u8) -> u64 {
        (key ^ byte as u64).wrapping_mul(0x100_0000_01b3)
    }
}

#[derive(Debug)]
pub struct Declaration {
    pub symbol: Name,
    pub parameters: &'static [Parameter],
    pub result: &'static Layout,
    pub twin: Option<Twin>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub passing: Passing,
    /// Of the value, or of what the reference points to.
    pub layout: &'static Layout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    In,
    InOut,
    Text,
}

#[derive(Debug)]
pub struct Twin {
    pub enter: fn(&mut Guest<'_>, &Arguments) -> u64,
    pub leaf: Option<Entries>,
    pub shape: Option<fn(&mut Case<'_>, &mut Arguments)>,
    pub cycles: u32,
    pub globals: &'static [Variable],
    pub functions: &'static [fn() -> &'static Declaration],
    pub calls: &'static [fn() -> &'static Declaration],
    pub vu0: &'static [u8],
    pub aliasing: bool,
    pub notes: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub symbol: Name,
    pub layout: &'static Layout,
}

/// One argument of a call from a twin to the guest.
pub enum Argument<'a> {
    Value(u64),
    In(&'a [u8]),
    InOut(&'a mut [u8]),
}

impl Parameter {
    #[inline]
    pub(crate) const fn is_float(&self) -> bool {
        matches!(self.passing, Passing::Value) && self.layout.is_float()
    }
}

impl Declaration {
    /// This function and every one that it declares, directly or through other twins.
    pub(crate) fn family(&'static self) -> Vec<&'static Self> {
        let mut family = vec![self];
        let mut next = 0;
        while let Some(&member) = family.get(next) {
            next += 1;
            for callee in member.twin.iter().flat_map(|t| t.functions.iter().chain(t.calls)) {
                if family.iter().all(|known| known.symbol != callee().symbol) {
                    family.push(callee());
                }
            }
        }
        family
    }

    /// The globals of the whole [`family`](Self::family).
    pub(crate) fn globals(&'static self) -> Vec<Variable> {
        let mut globals = Vec::<Variable>::new();
        for global in self.family().iter().flat_map(|f| &f.twin).flat_map(|twin| twin.globals) {
            if globals.iter().all(|known| known.symbol != global.symbol) {
                globals.push(*global);
            }
        }
        globals
    }
}
