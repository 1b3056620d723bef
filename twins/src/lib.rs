//! Binds native twins to a program, runs them, and compares them with their originals.
//!
//! Internal to Twinstep: any item here can change in any release.

// The attributes' code names this crate, also when it is used inside it.
extern crate self as twinstep_hle;

mod api;
mod cases;
mod check;
mod error;
mod live;
pub mod packs;
mod program;
mod sandbox;
mod stored;
mod types;

pub use api::case::Case;
pub use api::declaration::Function;
pub use api::guest::Guest;
pub use api::pack::Pack;
pub use api::value::{Global, Ptr, Scalar, Value};
pub use api::vector::{Mat4, Vec4};
pub use cases::bench::{Bench, Plan};
pub use cases::verdict::Verdict;
pub use check::difference::Difference;
pub use check::mismatch::Mismatch;
pub use check::recording::{CaseFile, Recording};
pub use error::{Error, Result};
pub use live::call::{Called, Change};
pub use live::dispatch::Probe;
pub use live::engine::HookReport;
pub use live::profile::{Profile, ProfileLine};
pub use live::session::Session;
pub use live::trace::{TracedCall, selects};
pub use live::trust::{CALLS_TO_TRUST, Mode};
pub use program::bind::Binding;
pub use program::image::{Image, Located, Names, Source};
pub use program::signature::Signatures;
pub use twinstep_float::F32;
pub use twinstep_hle_macros::{guest_fn, guest_struct, hook};
pub use types::views::write as write_views;

/// For the attributes' code.
#[doc(hidden)]
pub mod __private {
    pub use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};

    pub use crate::api::declaration::{
        Argument, Declaration, Name, Parameter, Passing, Twin, declaration,
    };
    pub use crate::api::layout::{Field, Layout, Shape, gaps};
    pub use crate::api::leaf::{Entries, Leaf, LeafMemory};
}
