//! Arguments and results. Between a pack and Twinstep they travel as 64-bit words, and Twinstep
//! knows where the program's calling convention puts those.

use crate::layout::{Layout, Shape};
use crate::value::{Scalar, Value};
use crate::vector::{Mat4, Vec4};

pub const MOST_VARIABLE_ARGUMENTS: usize = 32;

/// A type that a guest function can take or return: a [`Scalar`], a vector, a matrix, a
/// [`guest_struct`](crate::guest_struct) or, as the last parameter, [`VarArgs`].
pub trait ByValue: Copy {
    #[doc(hidden)]
    const PASSED: &'static Layout;
    #[doc(hidden)]
    fn load(words: &[u64]) -> Self;
    #[doc(hidden)]
    fn store(self, words: &mut [u64]);
}

impl<T: Scalar> ByValue for T {
    const PASSED: &'static Layout = T::KIND;

    #[inline]
    fn load(words: &[u64]) -> Self {
        Self::from_register(words[0])
    }

    #[inline]
    fn store(self, words: &mut [u64]) {
        words[0] = self.to_register();
    }
}

#[inline]
pub fn load_struct<T: Value>(words: &[u64]) -> T {
    bytemuck::pod_read_unaligned(&bytemuck::cast_slice(words)[..size_of::<T>()])
}

#[inline]
pub fn store_struct<T: Value>(value: &T, words: &mut [u64]) {
    bytemuck::cast_slice_mut(words)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(value));
}

macro_rules! structs {
    ($($type:ty),*) => {$(
        impl ByValue for $type {
            const PASSED: &'static Layout = Self::LAYOUT;

            fn load(words: &[u64]) -> Self {
                load_struct(words)
            }

            fn store(self, words: &mut [u64]) {
                store_struct(&self, words);
            }
        }
    )*};
}

structs!(Vec4, Mat4);

/// C's `...`: up to 32 integers, pointers and doubles. C passes a `float` there as an `f64`.
///
/// A hook reads them with [`take`](Self::take), or hands them on as they are.
///
/// ```
/// let mut values = twinstep_pack::VarArgs::new().with(7).with(0.5);
/// assert_eq!((values.take::<i32>(), values.take::<f64>()), (7, 0.5));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct VarArgs {
    count: usize,
    slots: [u64; MOST_VARIABLE_ARGUMENTS],
}

impl VarArgs {
    /// No arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an argument at the end.
    #[track_caller]
    pub fn with<T: Scalar>(mut self, value: T) -> Self {
        const { assert!(!T::KIND.is_float(), "C passes a variable argument as an `f64`") };
        assert!(self.count < MOST_VARIABLE_ARGUMENTS, "there are at most 32 variable arguments");
        self.slots[self.count] = value.to_register();
        self.count += 1;
        self
    }

    /// The argument at `index`, or 0 past the last.
    pub fn nth<T: Scalar>(&self, index: usize) -> T {
        T::from_register(self.slots.get(index).copied().unwrap_or(0))
    }

    /// Removes the first argument, as `va_arg` does. Only the function knows how many it was given.
    #[track_caller]
    pub fn take<T: Scalar>(&mut self) -> T {
        const { assert!(!T::KIND.is_float(), "C passes a variable argument as an `f64`") };
        assert!(self.count > 0, "there are at most 32 variable arguments, and none is left");
        let first = self.slots[0];
        self.slots.rotate_left(1);
        self.count -= 1;
        T::from_register(first)
    }
}

/// The count, and then the slots.
impl ByValue for VarArgs {
    const PASSED: &'static Layout =
        &Layout { size: 8 * (1 + MOST_VARIABLE_ARGUMENTS as u32), shape: Shape::Variable };

    fn load(words: &[u64]) -> Self {
        Self { count: words[0] as usize, slots: std::array::from_fn(|slot| words[1 + slot]) }
    }

    fn store(self, words: &mut [u64]) {
        words[0] = self.count as u64;
        words[1..].copy_from_slice(&self.slots);
    }
}

/// A cursor in the words of one call: its arguments in order, and then its result.
pub struct Words<'a>(pub &'a mut [u64]);

impl<'a> Words<'a> {
    #[inline]
    pub fn next_of<T: ByValue>(&mut self) -> &'a mut [u64] {
        let (words, rest) = std::mem::take(&mut self.0).split_at_mut(T::PASSED.words());
        self.0 = rest;
        words
    }

    #[inline]
    pub fn take<T: ByValue>(&mut self) -> T {
        T::load(self.next_of::<T>())
    }

    #[inline]
    pub fn put<T: ByValue>(&mut self, value: T) {
        value.store(self.next_of::<T>());
    }
}
