//! The Rust types that stand for the guest's.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};
use twinstep_float::F32;

use crate::declaration::{Name, Variable};
use crate::interface::{List, Text};
use crate::layout::{Field, Layout, Shape};

/// A type that can lie in guest memory: an integer, [`F32`], `f64`, a [`Ptr`], a vector or matrix,
/// an array of these, or a [`guest_struct`](crate::guest_struct). Only that attribute implements it.
pub trait Value: Pod {
    #[doc(hidden)]
    const LAYOUT: &'static Layout;
}

/// A type that travels in one register: an integer of up to 64 bits, `bool` (a C `int` that is 0 or
/// 1), [`F32`], `f64` (a software double), a [`Ptr`], or `()`. Not for other crates to implement.
pub trait Scalar: Copy {
    #[doc(hidden)]
    const KIND: &'static Layout;
    #[doc(hidden)]
    fn to_register(self) -> u64;
    #[doc(hidden)]
    fn from_register(raw: u64) -> Self;
}

macro_rules! scalars {
    ($($type:ty, $shape:ident, |$this:ident| $to:expr, |$raw:ident| $from:expr;)*) => {$(
        impl Value for $type {
            const LAYOUT: &'static Layout =
                &Layout { size: size_of::<$type>() as u32, shape: Shape::$shape };
        }

        impl Scalar for $type {
            const KIND: &'static Layout = Self::LAYOUT;

            #[inline]
            fn to_register(self) -> u64 {
                let $this = self;
                $to
            }

            #[inline]
            fn from_register($raw: u64) -> Self {
                $from
            }
        }
    )*};
}

scalars! {
    (), Nothing, |_unit| 0, |_raw| ();
    i8, Signed, |n| n as u64, |raw| raw as i8;
    i16, Signed, |n| n as u64, |raw| raw as i16;
    i32, Signed, |n| n as u64, |raw| raw as i32;
    i64, Signed, |n| n as u64, |raw| raw as i64;
    u8, Unsigned, |n| n as u64, |raw| raw as u8;
    u16, Unsigned, |n| n as u64, |raw| raw as u16;
    u32, Unsigned, |n| n as i32 as u64, |raw| raw as u32;
    u64, Unsigned, |n| n, |raw| raw;
    F32, Float, |x| x.to_bits() as i32 as u64, |raw| F32::from_bits(raw as u32);
    f64, Double, |x| x.to_bits(), |raw| f64::from_bits(raw);
}

impl Scalar for bool {
    const KIND: &'static Layout = &Layout { size: 4, shape: Shape::Bool };

    #[inline]
    fn to_register(self) -> u64 {
        self.into()
    }

    #[inline]
    fn from_register(raw: u64) -> Self {
        raw as u32 != 0
    }
}

impl Value for u128 {
    const LAYOUT: &'static Layout = &Layout {
        size: 16,
        shape: Shape::Struct {
            name: Text::new(""),
            whole: true,
            align: 16,
            fields: List::new(&[
                Field { name: Text::new("low"), offset: 0, layout: u64::LAYOUT },
                Field { name: Text::new("high"), offset: 8, layout: u64::LAYOUT },
            ]),
        },
    };
}

impl<T: Value, const N: usize> Value for [T; N] {
    const LAYOUT: &'static Layout =
        &Layout { size: size_of::<Self>() as u32, shape: Shape::Array(T::LAYOUT) };
}

/// A guest address of a `T`. `guest[pointer]` reads and writes it. `Ptr<()>` is C's `void *`.
#[repr(transparent)]
pub struct Ptr<T>(u32, PhantomData<fn() -> T>);

impl<T> Ptr<T> {
    /// Address 0.
    pub const NULL: Self = Self::new(0);

    /// A pointer to `address`.
    pub const fn new(address: u32) -> Self {
        Self(address, PhantomData)
    }

    /// The guest address.
    pub const fn address(self) -> u32 {
        self.0
    }

    /// Whether this is [`NULL`](Self::NULL).
    pub const fn is_null(self) -> bool {
        self.0 == 0
    }

    /// C's `pointer + count`.
    pub const fn offset(self, count: i32) -> Self {
        Self::new(self.0.wrapping_add((count as u32).wrapping_mul(size_of::<T>() as u32)))
    }

    /// The same address, seen as another type.
    pub const fn cast<U>(self) -> Ptr<U> {
        Ptr::new(self.0)
    }

    /// What lies `bytes` further on, as another type.
    pub const fn at<U>(self, bytes: i32) -> Ptr<U> {
        Ptr::new(self.0.wrapping_add(bytes as u32))
    }

    /// The same memory, past the data cache.
    pub const fn uncached(self) -> Self {
        Self::new(self.0 | 0x2000_0000)
    }

    /// The same memory, past the cache and through the buffer that reads ahead.
    pub const fn accelerated(self) -> Self {
        Self::new(self.0 | 0x3000_0000)
    }

    /// The quadword that the address is in, which is what LQ and SQ reach.
    pub const fn aligned(self) -> Self {
        Self::new(self.0 & !15)
    }

    #[doc(hidden)]
    #[inline(always)]
    pub const fn __shape(self) -> MaybeUninit<T> {
        MaybeUninit::uninit()
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn __part<U>(self, whole: *const T, part: *const U) -> Ptr<U> {
        self.at(part.addr().wrapping_sub(whole.addr()) as i32)
    }
}

impl<T, const N: usize> Ptr<[T; N]> {
    /// C's `&array[index]`. As in C, the index may lie outside the array.
    pub const fn item(self, index: i32) -> Ptr<T> {
        self.cast::<T>().offset(index)
    }
}

impl<T> PartialOrd for Ptr<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.0.cmp(&other.0))
    }
}

impl<T> Clone for Ptr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ptr<T> {}

impl<T> Default for Ptr<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> PartialEq for Ptr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Ptr<T> {}

impl<T> fmt::Debug for Ptr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

// SAFETY: a transparent `u32`.
unsafe impl<T> Zeroable for Ptr<T> {}
// SAFETY: a transparent `u32`.
unsafe impl<T: 'static> Pod for Ptr<T> {}

extern "C" fn layout_of<T: Value>() -> &'static Layout {
    T::LAYOUT
}

impl<T: Value> Value for Ptr<T> {
    const LAYOUT: &'static Layout = &Layout { size: 4, shape: Shape::Pointer(layout_of::<T>) };
}

impl<T: Value> Scalar for Ptr<T> {
    const KIND: &'static Layout = Self::LAYOUT;

    #[inline]
    fn to_register(self) -> u64 {
        self.0.to_register()
    }

    #[inline]
    fn from_register(raw: u64) -> Self {
        Self::new(raw as u32)
    }
}

/// A variable of the guest, known by its symbol. `guest[GLOBAL]` reads and writes it.
#[derive(Clone, Copy, Debug)]
pub struct Global<T> {
    name: Name,
    value: PhantomData<fn() -> T>,
}

impl<T: Value> Global<T> {
    /// The variable called `symbol`, mangled or not, or the one at an address: `"0x377d20"`.
    pub const fn new(symbol: &'static str) -> Self {
        Self { name: Name::new(symbol), value: PhantomData }
    }

    #[doc(hidden)]
    pub const fn __declaration(self) -> Variable {
        Variable { symbol: self.name, layout: T::LAYOUT, is_member: false }
    }
}
