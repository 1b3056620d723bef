//! Parsers for PlayStation 2 disc images, executables, symbols and patches.
//!
//! Every parser takes the file's name for its errors, and none panics on any input.
//!
//! Internal to Twinstep: any item here can change in any release.

mod bytes;
mod contain;
pub mod debug_info;
mod demangle;
mod disc;
mod elf;
mod error;
pub mod gs_dump;
mod identify;
mod irx;
pub mod limits;
mod mdebug;
mod overlay;
pub mod pnach;
mod printable;
mod romdir;
mod source;
mod symbol_file;
mod symbols;
mod text;

pub use contain::contain;
pub use debug_info::DebugInfo;
pub use demangle::{demangle, plain_name};
pub use disc::{
    BootConfig, Checked, Date, Disc, DiscIdentity, Entry, ImageFormat, SECTOR_BYTES, VideoMode,
    files_of_cue_sheet,
};
pub use elf::{Elf, Relocation, Section, Segment};
pub use error::{Error, Result};
pub use identify::{Kind, identify, identify_bytes, resembles};
pub use irx::{Export, Import, Irx, Relocated, Stub};
pub use overlay::Overlay;
pub use pnach::Pnach;
pub use printable::{ConsoleFilter, printable, printable_lines};
pub use romdir::{RomFile, Romdir};
pub use source::read_limited;
pub use symbol_file::SymbolFile;
pub use symbols::{Symbol, SymbolKind, Symbols};
pub use text::{decode_marked, read_text};
