//! Making up one call of a hook.

use std::ops::{Deref, DerefMut, RangeInclusive};

use twinstep_float::F32;

use super::declaration::{Arguments, Declaration, Function, Passing};
use super::guest::Guest;
use super::layout::{Layout, Shape};
use super::value::{Ptr, Scalar, Value};
use crate::cases::random::Random;
use crate::program::bind::Hook;
use crate::sandbox::abi::Register;
use crate::sandbox::callee::Stub;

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
    random: Random,
    free: u32,
}

impl<'a> Case<'a> {
    pub(crate) fn new(guest: Guest<'a>, random: Random) -> Self {
        Self { guest, random, free: ARENA.start }
    }

    /// True about once in `n` times.
    pub fn one_in(&mut self, n: u32) -> bool {
        self.random.below(n.into()) == 0
    }

    /// One of `choices`.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.random.pick(choices)
    }

    /// A number in `range`, often one of its ends.
    pub fn int(&mut self, range: RangeInclusive<i32>) -> i32 {
        let (low, high) = range.into_inner();
        match self.random.below(16) {
            0 => low,
            1 => high,
            _ => low.wrapping_add(self.random.below(u64::from(high.abs_diff(low)) + 1) as i32),
        }
    }

    /// A number in `range`, often one of its ends, zero or a whole number.
    pub fn float(&mut self, range: RangeInclusive<f32>) -> F32 {
        let (low, high) = range.into_inner();
        let fraction = self.random.below(1 << 53) as f64 / (1_u64 << 53) as f64;
        let between = (f64::from(low) + (f64::from(high) - f64::from(low)) * fraction) as f32;
        let chosen = match self.random.below(32) {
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
    pub fn script<F: Function>(&mut self, results: &[F::Result]) {
        let results = results.iter().map(|result| result.to_register()).collect();
        self.add_stub(F::DECLARATION, Stub { results, ..Stub::default() });
    }

    /// Fills the globals, memory and argument registers for a call of `hook`.
    pub(crate) fn make_up(&mut self, hook: &Hook) {
        for &(global, address) in &hook.globals {
            self.fill_at(address, global.layout, 0);
        }
        let parameters = hook.function.parameters;
        let mut arguments = Arguments::default();
        for (index, parameter) in parameters.iter().enumerate() {
            let is_alike = |other: &usize| {
                let other = &parameters[*other];
                other.passing != Passing::Value && other.layout.size == parameter.layout.size
            };
            arguments[index] = if parameter.passing == Passing::Value {
                self.leaf(parameter.layout, 0)
            } else if let Some(alike) =
                (0..index).filter(is_alike).find(|_| hook.twin.aliasing && self.one_in(8))
            {
                arguments[alike]
            } else {
                self.object(parameter.layout, 0).into()
            };
        }
        for call in hook.twin.calls {
            self.make_stub(call());
        }
        if let Some(shape) = hook.twin.shape {
            shape(self, &mut arguments);
        }
        self.guest.sandbox.abi.pass(&mut self.guest.core.regs, parameters, &arguments);
    }

    fn make_stub(&mut self, function: &Declaration) {
        let mut stub = Stub { results: vec![self.leaf(function.result, 0)], ..Stub::default() };
        let registers = self.guest.sandbox.abi.registers(function.parameters);
        for (parameter, register) in function.parameters.iter().zip(registers) {
            if let (Passing::InOut, Register::Gpr(gpr)) = (parameter.passing, register) {
                let mut bytes = vec![0; parameter.layout.size as usize];
                self.fill(&mut bytes, parameter.layout, 0);
                stub.outputs.push((gpr as u8, bytes));
            }
        }
        self.add_stub(function, stub);
    }

    fn add_stub(&mut self, function: &Declaration, stub: Stub) {
        if let Some(link) = self.guest.links.function(function.symbol) {
            self.guest.sandbox.set_stub(Stub { address: link.address, ..stub });
        }
    }

    fn reserve(&mut self, len: u32) -> u32 {
        let start = self.free;
        assert!(len < (ARENA.end - MARGIN).saturating_sub(start), "the case is out of memory");
        self.free = (start + len + MARGIN).next_multiple_of(16);
        start
    }

    fn object(&mut self, layout: &'static Layout, depth: u32) -> u32 {
        let address = self.reserve(layout.size);
        self.fill_at(address, layout, depth);
        address
    }

    /// Bytes that no field covers stay as they are.
    fn fill_at(&mut self, address: u32, layout: &'static Layout, depth: u32) {
        let mut bytes = self.guest.sandbox.buffers.pop().unwrap_or_default();
        bytes.clear();
        bytes.extend_from_slice(self.slice::<u8>(Ptr::new(address), layout.size as usize));
        self.fill(&mut bytes, layout, depth);
        self.slice_mut(Ptr::new(address), bytes.len()).copy_from_slice(&bytes);
        self.guest.sandbox.buffers.push(bytes);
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
                if depth >= DEEPEST || self.free > ARENA.start.midpoint(ARENA.end) =>
            {
                0
            }
            Shape::Pointer(target) if target().size < MARGIN * 64 => {
                self.object(target(), depth + 1).into()
            }
            Shape::Pointer(_) => 0,
            _ => self.random.number(layout),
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
