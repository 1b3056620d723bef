//! Native twins of PlayStation 2 game functions, checked against the originals.
//!
//! A hook is a Rust function over typed views of a game's structs. Twinstep runs it beside the
//! game's own code for that function, compares all that the two do, and lets it take over once it
//! has earned that.
//!
//! ```
//! use twinstep_hle::{F32, Global, Guest, Pack, Vec4, guest_fn, guest_struct, hook};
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
//! let pack = Pack::new("autumn").hook::<fall>();
//! ```
//!
//! Give the pack to `twinstep_frontend::main_with` for the whole command line, or to [`Game`] in a
//! test. A twin that cannot go on is left by unwinding, so do not build with `panic = "abort"`.
//!
//! [`Game`] is also the engine under the command line and the window, for any program that wants to
//! drive a game.

#[cfg(doctest)]
#[doc = include_str!("../../docs/engine.md")]
mod manual {}

pub mod analysis;
pub mod cards;
mod clock;
pub mod debug;
pub mod files;
mod frame;
mod game;
mod input;
mod patches;
mod rewind;

/// Declares a guest function, so that a twin can call it.
///
/// The argument is its symbol, mangled or not. Parameters are as for a [`hook`], and may also be
/// `&CStr`. A reference to part of the twin's own argument is passed as that guest address; any
/// other is copied to the guest's stack and back.
///
/// ```
/// # use twinstep_hle::*;
/// #[guest_fn("cameraGetPos__FPfi")]
/// fn camera_eye(g: &mut Guest, out: &mut Vec4, camera: i32);
/// ```
pub use twinstep_hle_macros::guest_fn;
/// Declares a view of a guest struct, which then is a [`Value`], `Copy`, `Default` and `Debug`.
///
/// Both arguments may be left out. The name is the program's for the type: reports use it, and the
/// view is held against the program's debug information under it. With no `size`, the view covers
/// the struct's first bytes only.
///
/// A field follows the one before it, unless `#[at(offset)]` places it. `#[name("type")]` gives the
/// program's name for it.
///
/// ```
/// # use twinstep_hle::*;
/// #[guest_struct("ccLight", size = 0xa0)]
/// struct Light {
///     #[at(0x90)]
///     next: Ptr<Light>,
///     #[name("type")]
///     kind: i16,
/// }
/// assert_eq!(std::mem::offset_of!(Light, kind), 0x94);
/// ```
pub use twinstep_hle_macros::guest_struct;
/// Makes a function the native twin of a guest function.
///
/// Its first parameter is `&mut Guest`. Up to eight more follow, `this` first: each is a [`Scalar`],
/// or a `&` or `&mut` to a [`Value`] for a pointer that is never null. A reference is to a copy,
/// whose changes are stored when the twin returns. The result is a [`Scalar`].
///
/// A twin that needs nothing but its arguments should write `_: &mut Guest`. With at most one `&mut`
/// argument, recompiled code then calls it directly, which costs far less.
///
/// The first argument of the attribute is the symbol, mangled or not. The others may be left out:
///
/// | Option | Meaning |
/// |-|-|
/// | `cycles = 60` | What a native call charges the guest; 20 unless stated |
/// | `uses(SEED, height)` | Globals, guest functions and hooks that it needs. It binds only where they exist, and made-up cases fill the globals |
/// | `calls(draw)` | Callees that both sides must call, in the same order and with the same arguments. Made-up cases stub them |
/// | `vu0(4, 5)` | Vector registers that are part of its result |
/// | `cases = shape` | A `fn(&mut Case, &mut A, &mut B, ..)` that narrows made-up arguments; see [`Case`] |
/// | `aliasing` | Made-up cases now and then pass one object for two references |
///
/// Another twin calls it as it is written; the original runs instead while this hook is off.
/// `name::original(g, ..)` always runs the original. `twinstep hooks --notes` prints its
/// documentation.
pub use twinstep_hle_macros::hook;
#[doc(hidden)]
pub use twinstep_twins::__private;
pub use twinstep_twins::{
    Called, Case, Change, Difference, Error, F32, Function, Global, Guest, HookReport, Mat4,
    Mismatch, Mode, Pack, Ptr, Result, Scalar, Value, Vec4, Verdict, packs,
};

pub use serde_json::Value as Json;
pub use twinstep_machine::{
    Activity, Backend, Language, Options as MachineOptions, PendingPicture, Picture, Program,
    STATE_HASH_VERSION, Stop, TIMING_REVISION, Timing, Unimplemented, Unit, Work,
};
pub use twinstep_support::EE_HZ;

pub use self::clock::parse_clock;
pub use self::frame::Frame;
pub use self::game::{
    DEMO, Event, Game, Notice, Options, SAMPLE_RATE, Screenshot, Snapshot, describe_stop,
    open_program,
};
pub use self::input::{Replay, Script, pad};
pub use self::rewind::Rewind;
