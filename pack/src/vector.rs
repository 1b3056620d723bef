//! Vectors and matrices with the vector units' arithmetic.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable, cast, cast_ref};
use twinstep_float::{F32, lanes};

use crate::interface::{List, Text};
use crate::layout::{Field, Layout, Shape};
use crate::value::Value;

/// Four floats, as in a VU register. The operators work on all four lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Vec4 {
    pub x: F32,
    pub y: F32,
    pub z: F32,
    pub w: F32,
}

// SAFETY: four `F32`s with no padding.
unsafe impl Zeroable for Vec4 {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Vec4 {}

impl Vec4 {
    /// A vector of these lanes.
    pub const fn new(x: F32, y: F32, z: F32, w: F32) -> Self {
        Self { x, y, z, w }
    }

    /// A vector of literals.
    pub const fn from_f32(x: f32, y: f32, z: f32, w: f32) -> Self {
        Self::new(F32::from_f32(x), F32::from_f32(y), F32::from_f32(z), F32::from_f32(w))
    }

    /// `(x x + y y) + z z`.
    #[inline]
    pub fn dot3(self, other: Self) -> F32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }
}

macro_rules! lanewise {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Vec4 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                cast(lanes::$method(cast_ref(&self), cast_ref(&other)))
            }
        }
    )*};
}

lanewise!(Add add, Sub sub, Mul mul);

impl Mul<F32> for Vec4 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: F32) -> Self {
        self * Self::new(scale, scale, scale, scale)
    }
}

impl Value for Vec4 {
    const LAYOUT: &'static Layout = &Layout {
        size: 16,
        shape: Shape::Struct {
            name: Text::new(""),
            align: 0,
            whole: true,
            fields: List::new(&[lane("x", 0), lane("y", 4), lane("z", 8), lane("w", 12)]),
        },
    };
}

const fn lane(name: &'static str, offset: u32) -> Field {
    Field { name: Text::new(name), offset, layout: F32::LAYOUT }
}

/// Four stored vectors: the images of x, y and z, and the translation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Mat4(pub [Vec4; 4]);

// SAFETY: an array of `Vec4`s.
unsafe impl Zeroable for Mat4 {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Mat4 {}

impl Mat4 {
    /// The unit matrix.
    pub const IDENTITY: Self = Self([
        Vec4::from_f32(1.0, 0.0, 0.0, 0.0),
        Vec4::from_f32(0.0, 1.0, 0.0, 0.0),
        Vec4::from_f32(0.0, 0.0, 1.0, 0.0),
        Vec4::from_f32(0.0, 0.0, 0.0, 1.0),
    ]);
}

/// `((m0 x + m1 y) + m2 z) + m3 w`, as VMULA, VMADDA, VMADDA and VMADD give it.
impl Mul<Vec4> for Mat4 {
    type Output = Vec4;

    #[inline(always)]
    fn mul(self, v: Vec4) -> Vec4 {
        cast(lanes::apply(cast_ref(&self), cast_ref(&v)))
    }
}

/// Each stored vector of the right side, through the left side.
impl Mul for Mat4 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        cast(lanes::compose(cast_ref(&self), cast_ref(&other)))
    }
}

impl Value for Mat4 {
    const LAYOUT: &'static Layout = <[Vec4; 4]>::LAYOUT;
}
