//! Making up one call of a hook.

use std::ops::{Deref, DerefMut, RangeInclusive};

use twinstep_float::F32;

use crate::by_value::MOST_VARIABLE_ARGUMENTS;
use crate::declaration::{Declaration, Function, Parameter, Passing, Twin, Variable};
use crate::guest::Guest;
use crate::interface::{HostRef, List, Request};
use crate::layout::{Layout, Shape};
use crate::random::Random;
use crate::unwind;
use crate::value::{Ptr, Scalar, Value};

/// Made-up objects lie below the lowest address that a program loads at, clear of the ranges that
/// the kernel and its patches use.
pub const ARENA: std::ops::Range<u32> = 0x9_0000..0xe_0000;
/// Zeroes after each object, since a view may be shorter than the guest's struct.
const MARGIN: u32 = 0x100;
/// Pointers further than this from an argument or a global are null.
const DEEPEST: u32 = 4;

/// A call that `twinstep diff` is making up, for the function that a hook names with `cases = ..`.
///
/// Before that function runs, each argument, each global in `uses(..)` and whatever they point to
/// holds a random value of its type, with edge values among them. The function narrows these to what
/// the original expects. A `Case` dereferences to a [`Guest`], so `case[SEED] = 13` works.
pub struct Case<'a> {
    guest: Guest<'a>,
    maker: &'a mut Maker,
}

/// How far the making of one case has come.
#[repr(C)]
pub struct Maker {
    random: Random,
    free: u32,
}

/// Fills the globals, memory and `words` for a call of a hook. If that ends well, returns what the
/// hook's own function needs to narrow the case.
pub fn make_up(
    host: HostRef<'_>,
    random: Random,
    (function, twin): (&Declaration, &Twin),
    globals: &[(Variable, u32)],
    stubbed: impl Iterator<Item = &'static Declaration>,
    words: &mut [u64],
) -> Option<Maker> {
    let mut maker = Maker { random, free: ARENA.start };
    let filled = shape(host, &mut maker, |case| {
        for &(global, address) in globals {
            case.fill_at(address, global.layout, 0);
        }
        case.fill_arguments(&function.parameters, twin.aliasing, words);
        stubbed.for_each(|callee| case.make_stub(callee));
    });
    filled.then_some(maker)
}

/// Runs `body` on a case. Returns whether it reached its end.
pub fn shape<'a>(
    host: HostRef<'a>,
    maker: &'a mut Maker,
    body: impl FnOnce(&mut Case<'a>),
) -> bool {
    let mut case = Case { guest: Guest::new(host), maker };
    let ended = unwind::catch(|| body(&mut case));
    case.guest.finish(&ended)
}

impl Case<'_> {
    /// True about once in `n` times.
    pub fn one_in(&mut self, n: u32) -> bool {
        self.maker.random.below(n.into()) == 0
    }

    /// One of `choices`.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.maker.random.pick(choices)
    }

    /// A number in `range`, often one of its ends.
    pub fn int(&mut self, range: RangeInclusive<i32>) -> i32 {
        let (low, high) = range.into_inner();
        match self.maker.random.below(16) {
            0 => low,
            1 => high,
            _ => {
                low.wrapping_add(self.maker.random.below(u64::from(high.abs_diff(low)) + 1) as i32)
            }
        }
    }

    /// A number in `range`, often one of its ends, zero or a whole number.
    pub fn float(&mut self, range: RangeInclusive<f32>) -> F32 {
        let (low, high) = range.into_inner();
        let fraction = self.maker.random.below(1 << 53) as f64 / (1_u64 << 53) as f64;
        let between = (f64::from(low) + (f64::from(high) - f64::from(low)) * fraction) as f32;
        let chosen = match self.maker.random.below(32) {
            0 => low,
            1 => high,
            2 => 0.0,
            3..8 => between as i32 as f32,
            _ => between,
        };
        F32::from_f32(chosen.max(low).min(high))
    }

    /// Any value of a type. Its pointers point to new objects.
    pub fn any<T: Value>(&mut self) -> T {
        let mut value = T::zeroed();
        self.fill(bytemuck::bytes_of_mut(&mut value), T::LAYOUT, 0);
        value
    }

    /// Puts `values` in guest memory, on a quadword boundary, and points to the first. A case has
    /// room for 320 KB.
    pub fn alloc<T: Value>(&mut self, values: &[T]) -> Ptr<T> {
        let first = Ptr::new(self.reserve(size_of_val(values) as u32));
        self.slice_mut(first, values.len()).copy_from_slice(values);
        first
    }

    /// Replaces a callee, on both sides, by one that gives the same made-up result and `&mut`
    /// outputs at every call. Functions in the hook's `calls(..)` are stubbed so already.
    pub fn stub<F: Function>(&mut self) {
        self.make_stub(F::DECLARATION);
    }

    /// Replaces a callee, on both sides, by one that returns `results` in turn, over and over.
    pub fn script<F: Function<Result: Scalar>>(&mut self, results: &[F::Result]) {
        let results: Vec<_> = results.iter().map(|result| result.to_register()).collect();
        self.add_stub(F::DECLARATION, &results, &[]);
    }

    fn fill_arguments(&mut self, parameters: &[Parameter], aliasing: bool, mut words: &mut [u64]) {
        let mut objects = Vec::<(u32, u32)>::new();
        for parameter @ Parameter { passing, layout, .. } in parameters {
            let own = words.split_off_mut(..parameter.words()).unwrap_or_default();
            if *passing != Passing::Value {
                let mut alike = objects.iter().filter(|(size, _)| aliasing && *size == layout.size);
                let address = alike.find(|_| self.one_in(8)).map(|&(_, address)| address);
                let address = address.unwrap_or_else(|| self.object(layout, 0));
                objects.extend(aliasing.then_some((layout.size, address)));
                own[0] = address.into();
            } else if layout.is_aggregate() {
                self.fill(bytemuck::cast_slice_mut(own), layout, 0);
            } else if let Shape::Variable = layout.shape {
                own.fill_with(|| self.leaf(i32::LAYOUT, 0));
                own[0] = MOST_VARIABLE_ARGUMENTS as u64;
            } else {
                own[0] = self.leaf(layout, 0);
            }
        }
    }

    fn make_stub(&mut self, function: &'static Declaration) {
        let (result, mut outputs) = (self.leaf(function.result, 0), Vec::new());
        for output in function.parameters.iter().filter(|it| it.passing == Passing::InOut) {
            let start = outputs.len();
            outputs.resize(start + output.layout.size as usize, 0);
            self.fill(&mut outputs[start..], output.layout, 0);
        }
        self.add_stub(function, &[result], &outputs);
    }

    fn add_stub(&mut self, function: &'static Declaration, results: &[u64], outputs: &[u8]) {
        let (results, outputs) = (List::new(results), List::new(outputs));
        self.guest.ask(Request::Stub { function, results, outputs });
    }

    fn reserve(&mut self, len: u32) -> u32 {
        let start = self.maker.free;
        assert!(len < (ARENA.end - MARGIN).saturating_sub(start), "the case is out of memory");
        self.maker.free = (start + len + MARGIN).next_multiple_of(16);
        start
    }

    fn object(&mut self, layout: &'static Layout, depth: u32) -> u32 {
        let address = self.reserve(layout.size);
        self.fill_at(address, layout, depth);
        address
    }

    /// Bytes that no field covers stay as they are.
    fn fill_at(&mut self, address: u32, layout: &'static Layout, depth: u32) {
        let mut bytes = self.slice::<u8>(Ptr::new(address), layout.size as usize).to_vec();
        self.fill(&mut bytes, layout, depth);
        self.slice_mut(Ptr::new(address), bytes.len()).copy_from_slice(&bytes);
    }

    fn fill(&mut self, bytes: &mut [u8], layout: &'static Layout, depth: u32) {
        layout.leaves(0, &mut |offset, leaf| {
            let value = self.leaf(leaf, depth).to_le_bytes();
            match &mut bytes[offset as usize..][..leaf.size as usize] {
                word if word.len() == 4 => word[..4].copy_from_slice(&value[..4]),
                other => other.copy_from_slice(&value[..other.len()]),
            }
        });
    }

    fn leaf(&mut self, layout: &'static Layout, depth: u32) -> u64 {
        match layout.shape {
            Shape::Pointer(_)
                if depth >= DEEPEST || self.maker.free > ARENA.start.midpoint(ARENA.end) =>
            {
                0
            }
            Shape::Pointer(target) if target().size < MARGIN * 64 => {
                self.object(target(), depth + 1).into()
            }
            Shape::Pointer(_) => 0,
            _ => self.maker.random.number(layout),
        }
    }
}

impl<'a> Deref for Case<'a> {
    type Target = Guest<'a>;

    fn deref(&self) -> &Guest<'a> {
        &self.guest
    }
}

impl DerefMut for Case<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.guest
    }
}
