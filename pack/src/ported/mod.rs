//! What the code that `twinstep port` writes is made of. `use twinstep_pack::ported::*` brings it all.

mod divide;
mod hardware;
pub mod mmi;
mod sum;
mod vector;

pub use self::divide::Divide;
pub use self::hardware::Tlb;
pub use self::sum::Sum;
pub use self::vector::Lanes;
pub use crate::{F32, Guest, Mat4, Pack, Ptr, VarArgs, Vec4, field, guest_fn, guest_struct, hook};

/// What [`never_reached`] panics with.
#[doc(hidden)]
pub const __NEVER_REACHED: &str = "a call that never returns has returned";

/// Stands after a call that never returns. A made-up case in which it does is not compared.
#[track_caller]
pub fn never_reached() -> ! {
    panic!("{__NEVER_REACHED}")
}

/// A float literal.
pub const fn real(value: f32) -> F32 {
    F32::from_f32(value)
}

/// C's `(float)value`, by the steps that compilers take: a word with its top bit set is halved first.
pub fn from_unsigned(value: u32) -> F32 {
    let half = F32::from_i32(((value & 1) | (value >> 1)) as i32);
    if value >> 31 == 0 { F32::from_i32(value as i32) } else { half + half }
}

/// A pointer to a field, as C's `&cloud->pos.x` is.
///
/// ```
/// # use twinstep_pack::ported::*;
/// let cloud: Ptr<[Vec4; 2]> = Ptr::new(0x1000);
/// assert_eq!(field!(cloud, [1].y).address(), 0x1014);
/// ```
#[macro_export]
macro_rules! field {
    ($object:expr, $($path:tt)+) => {{
        let object = $object;
        let shape = object.__shape();
        let whole = shape.as_ptr();
        // SAFETY: only an address is taken, and it is that of a part of `shape`.
        object.__part(whole, unsafe { &raw const (*whole) $($path)+ })
    }};
}
