//! Binds native twins to a program, runs them, and compares them with their originals.
//!
//! Internal to Twinstep: any item here can change in any release.

mod abi;
mod against;
mod cases;
mod check;
mod dynamic;
mod error;
mod live;
mod loading;
mod memory;
mod program;
mod stop;
mod stored;
mod twin;
mod types;

pub use abi::Abi;
pub use against::Paired;
pub use cases::bench::{Bench, Plan};
pub use cases::verdict::Verdict;
pub use check::difference::Difference;
pub use check::mismatch::Mismatch;
pub use check::recording::{CaseFile, Recording};
pub use check::system_calls::signature as system_call_signature;
pub use dynamic::callable::{Callable, PreparedCall, Returned, Way};
pub use dynamic::closure::{CaseShaper, ClosureHook, When};
pub use dynamic::directory::{Directory, GuestType, Route, TypeField, TypeForm};
pub use dynamic::heap::{GuestMemory, Heap};
pub use dynamic::value::AnyValue;
pub use error::{Error, Result};
pub use live::call::{Called, Change};
pub use live::dispatch::Probe;
pub use live::injected::Engine;
pub use live::invocation::log::Write;
pub use live::invocation::{CallRegisters, Invocation, Invoked, Step};
pub use live::profile::{Caller, Profile, ProfileLine};
pub use live::session::Session;
pub use live::slot::HookReport;
pub use live::trace::{LateResult, TracedCall, selects};
pub use live::trust::{CALLS_TO_TRUST, Mode};
pub use live::writes::LoggedWrite;
pub use loading::{build_pack, load_pack, new_crate, new_pack, write_if_changed};
pub use program::bind::Binding;
pub use program::image::{Image, Located, Names, Source, Wanted};
pub use program::signature::Signatures;
pub use twin::{DEFAULT_BUDGET, on_thread_stack};
pub use types::views::write as write_views;
