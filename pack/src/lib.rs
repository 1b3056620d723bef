//! Native twins and mods of PlayStation 2 game functions.
//!
//! A hook is a Rust function over typed views of a game's structs. Twinstep runs it beside the
//! game's own code for that function and compares all that the two do, or runs it in that code's
//! place. This crate does not depend on the emulator, so a pack builds quickly.
//!
//! ```
//! use twinstep_pack::{F32, Global, Guest, Pack, Vec4, guest_fn, guest_struct, hook};
//!
//! #[guest_struct("Leaf", size = 0x20)]
//! struct Leaf {
//!     angle: F32,
//!     step: F32,
//!     #[at(0x10)]
//!     pos: Vec4,
//! }
//!
//! const WIND: Global<F32> = Global::new("wind");
//!
//! #[guest_fn("groundHeight")]
//! fn ground_height(g: &mut Guest, at: &Vec4) -> F32;
//!
//! #[hook("Leaf::Fall", cycles = 40, uses(WIND, ground_height))]
//! fn fall(g: &mut Guest, leaf: &mut Leaf) {
//!     leaf.angle += leaf.step;
//!     leaf.pos.x += g[WIND];
//!     leaf.pos.z = leaf.pos.z.max(ground_height(g, &leaf.pos));
//! }
//!
//! twinstep_pack::export!(Pack::new("autumn").hook::<fall>());
//! ```
//!
//! `twinstep run GAME --pack FOLDER` builds that crate, loads it, and reloads it after each edit.

mod by_value;
mod case;
mod declaration;
mod frame;
mod guest;
mod interface;
mod layout;
mod loans;
mod member;
mod pack;
mod pages;
pub mod ported;
mod random;
mod unwind;
mod value;
mod vector;

pub use by_value::{ByValue, VarArgs};
pub use case::Case;
pub use declaration::Function;
pub use guest::Guest;
pub use member::{Member, MemberOf};
pub use pack::Pack;
pub use twinstep_float::F32;
/// Declares a guest function, so that a twin can call it.
///
/// The argument is its symbol, mangled or not, or its address. Parameters are as for a [`hook`],
/// and may also be `&CStr`. A reference to part of the twin's own argument is passed as that guest
/// address; any other is copied to the guest's stack and back.
///
/// `name::at(g, address, ..)` makes the same call through a pointer. A signature that is only for
/// that needs no argument: `#[guest_fn]`.
///
/// ```
/// # use twinstep_pack::*;
/// # use std::ffi::CStr;
/// #[guest_fn("cameraGetPos__FPfi")]
/// fn camera_eye(g: &mut Guest, out: &mut Vec4, camera: i32);
///
/// #[guest_fn(0x133f60)]
/// fn printf(g: &mut Guest, format: &CStr, values: VarArgs) -> i32;
/// ```
pub use twinstep_pack_macros::guest_fn;
/// Declares a view of a guest struct, which then is a [`Value`], `Copy`, `Default` and `Debug`.
///
/// Every argument may be left out. The name is the program's for the type: reports use it, and the
/// view is held against the program's debug information under it. With no `size`, the view covers
/// the struct's first bytes only. A struct that is passed by value needs `align = 16` if the
/// program aligns it so.
///
/// A field follows the one before it, unless `#[at(offset)]` places it. `#[name("type")]` gives the
/// program's name for it.
///
/// ```
/// # use twinstep_pack::*;
/// #[guest_struct("ccLight", size = 0xa0)]
/// struct Light {
///     #[at(0x90)]
///     next: Ptr<Light>,
///     #[name("type")]
///     kind: i16,
/// }
/// assert_eq!(std::mem::offset_of!(Light, kind), 0x94);
/// ```
pub use twinstep_pack_macros::guest_struct;
/// Makes a function the native twin of a guest function, or a mod.
///
/// Its first parameter is `&mut Guest`. The guest function's follow, `this` first: each is
/// [`ByValue`], or a `&` or `&mut` to a [`Value`] for a pointer that is never null. A reference is
/// to a copy, whose changes are stored when the twin returns. The result is [`ByValue`].
///
/// The first argument of the attribute is the symbol, mangled or not, or the address: `0x19c460`,
/// or `"GCMN.PRG:0x504a10"` in an overlay. The others may be left out:
///
/// | Option | Meaning |
/// |-|-|
/// | `cycles = 60` | What a native call charges the guest; 20 unless stated |
/// | `uses(SEED, height)` | Globals, [`Member`]s, guest functions and hooks that it needs. It binds only where they exist, and made-up cases fill the globals |
/// | `calls(draw)` | Callees that both sides must call, in the same order and with the same arguments. Made-up cases stub them |
/// | `calls(..)` | The same for every call that the original makes, with memory compared at each. It needs `frame` |
/// | `frame = 0x30` | The twin keeps the original's stack frame, of this many bytes; see [`Guest::stack`] |
/// | `dead(SCRATCH)` | Globals that nothing reads after the call, which are not compared; see [`Guest::mark_dead`] |
/// | `vu0(4, 5)` | Vector registers that are part of its result |
/// | `cases = shape` | A `fn(&mut Case, &mut A, &mut B, ..)` that narrows made-up arguments; see [`Case`] |
/// | `aliasing` | Made-up cases now and then pass one object for two references |
/// | `mod` | It differs on purpose: it runs natively unless it is switched off, and is never compared |
/// | `before` | A mod that runs before the original, and returns nothing |
/// | `after` | A mod that runs after the original. If it has a result, its last parameter is the original's |
/// | `at = 0x1c` | A mod with no parameters that runs before the instruction at this offset |
///
/// Another twin calls it as it is written; the original runs instead while this hook is off.
/// `name::original(g, ..)` always runs the original, which is how a hook runs around it.
/// `twinstep hooks --notes` prints its documentation.
///
/// ```
/// # use twinstep_pack::*;
/// #[hook("fieldrand", after)]
/// fn never_zero(_: &mut Guest, _limit: u32, draw: u32) -> u32 {
///     draw.max(1)
/// }
///
/// #[hook("takeDamage", mod)]
/// fn half_damage(g: &mut Guest, who: Ptr<()>, points: i32) {
///     half_damage::original(g, who, points / 2);
/// }
/// ```
pub use twinstep_pack_macros::hook;
pub use value::{Global, Ptr, Scalar, Value};
pub use vector::{Mat4, Vec4};

/// For the attributes' code, and for Twinstep's side of the interface.
#[doc(hidden)]
pub mod __private {
    pub use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};
    pub use twinstep_pack_macros::{hle_guest_fn, hle_guest_struct, hle_hook};

    pub use crate::by_value::{MOST_VARIABLE_ARGUMENTS, Words, load_struct, store_struct};
    pub use crate::case::{ARENA, Maker, make_up, shape};
    pub use crate::declaration::{
        Declaration, Kind, Name, Parameter, Passing, Twin, Variable, declaration,
    };
    pub use crate::frame::Start;
    pub use crate::guest::{Reference, enter};
    pub use crate::interface::{
        Host, HostRef, INTERFACE_VERSION, List, ListMut, Register, Request, Target, Text,
    };
    pub use crate::layout::{Field, Layout, Shape, gaps};
    pub use crate::pack::{Exported, Origin, Parts, export};
    pub use crate::pages::Pages;
    pub use crate::random::Random;
    pub use crate::unwind::left_twin;
}
