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
pub mod packs;
mod patches;
mod rewind;
mod state_file;

#[doc(hidden)]
pub use twinstep_pack::__private;
/// Declares a guest function, so that a twin can call it. See [`twinstep_pack::guest_fn`].
pub use twinstep_pack::__private::hle_guest_fn as guest_fn;
/// Declares a view of a guest struct. See [`twinstep_pack::guest_struct`].
pub use twinstep_pack::__private::hle_guest_struct as guest_struct;
/// Makes a function the native twin of a guest function, or a mod. See [`twinstep_pack::hook`].
pub use twinstep_pack::__private::hle_hook as hook;
pub use twinstep_pack::{
    ByValue, Case, F32, Function, Global, Guest, Mat4, Member, MemberOf, Pack, Ptr, Scalar, Value,
    VarArgs, Vec4, export,
};
pub use twinstep_twins::{
    AnyValue, CallRegisters, Callable, CaseShaper, ClosureHook, Directory, GuestMemory, GuestType,
    Heap, Invocation, Invoked, PreparedCall, Returned, Route, Step, TypeField, TypeForm, Way, When,
    Write, on_thread_stack,
};
pub use twinstep_twins::{
    Called, Change, Difference, Error, HookReport, Mismatch, Mode, Result, Verdict,
};

pub use serde_json::Value as Json;
pub use twinstep_machine::gs_dump::{Bitmap, DrawSummary, DrawView, FrameDraws, RegisterText};
pub use twinstep_machine::{
    Activity, Backend, IopModules, Language, Options as MachineOptions, PendingPicture, Picture,
    Program, STATE_HASH_VERSION, Stop, TIMING_REVISION, Timing, Unimplemented, Unit, Want, Work,
};
pub use twinstep_support::EE_HZ;

pub use self::clock::parse_clock;
pub use self::frame::Frame;
pub use self::game::{
    DEMO, Event, Game, Notice, Options, Renderer, SAMPLE_RATE, Screenshot, Snapshot, describe_stop,
    open_program,
};
pub use self::input::{Replay, Script, pad};
pub use self::rewind::Rewind;
pub use self::state_file::StateFile;
