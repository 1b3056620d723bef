//! PlayStation 2 single precision, bit for bit.
//!
//! The FPU and the vector units share one format and one set of results. The layout is IEEE 754's,
//! but exponent 0 is always zero, exponent 255 is an ordinary number, and results are cut short
//! rather than rounded. The adder, multiplier and divider each also differ from plain truncation in
//! the last bit. `docs/vu.md` has the rules and their sources.
//!
//! The functions here work on raw words. [`F32`] wraps them in operators for hook authors; it is
//! the only item meant for use outside Twinstep, and any other can change in any release.

mod add;
mod compare;
mod convert;
mod divide;
pub mod efu;
mod flags;
pub mod lanes;
mod multiply;
mod number;
#[cfg(target_arch = "x86_64")]
pub mod tree;
mod word;

pub use add::{add, sub};
pub use compare::{abs, clip, compare, max, min, neg};
pub use convert::{from_fixed, from_int, to_fixed, to_int};
pub use divide::{div, last_bits, rsqrt, sqrt};
pub use flags::{Flags, Outcome};
pub use multiply::{madd, msub, mul};
pub use number::F32;
pub use word::{MAX, ONE, SIGN};
