//! For tools that study a program: its functions and types, what it needs of the console, and the
//! cases on which its hooks are compared.
//!
//! | To | Use |
//! |-|-|
//! | List functions, symbols and overlays | [`Game::image`](crate::Game::image), an [`Image`] |
//! | Find every function, named or not, and its [`ControlFlow`] | [`Image::analysis`], an [`Analysis`] |
//! | Disassemble, or find cross-references | [`PlaceNames`], [`lister`], [`Microcode`], [`Analysis::xrefs_to`] |
//! | Carry names to a stripped build | [`Signatures`] |
//! | Write Rust views of structs | [`write_views`] |
//! | Compare hooks on made-up and saved calls | [`Game::bench`](crate::Game::bench), a [`Plan`], a [`CaseFile`] |
//! | Find what a disc carries, and what Twinstep lacks for it | [`Inventory`], [`Needs`] |
//! | Time guest functions on the host | [`stopwatch`] |

mod inventory;
mod needs;
mod reading;
pub mod stopwatch;
mod survey;
mod tap;

pub use twinstep_analysis::{
    Access, Analysis, Call, ControlFlow, Export, Function, JumpTable, Lister, Microcode,
    Names as PlaceNames, Place, Reference, Target, Use, WrittenAddress, Xref,
};
#[doc(hidden)]
pub use twinstep_port as port;
pub use twinstep_twins::{
    Bench, Binding, Caller, CaseFile, Image, LateResult, Located, LoggedWrite, Names, Paired, Plan,
    ProfileLine, Recording, Signatures, Source, TracedCall, selects, write_views,
};

pub use self::inventory::{Inventory, RebootImage};
pub use self::needs::Needs;
pub use self::reading::{analyse_module, lister};
pub use self::survey::Survey;
