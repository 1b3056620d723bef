//! The largest input that each parser takes. All are far above anything real.

/// Sectors in a disc image. A dual-layer DVD has 4,173,824.
pub const DISC_SECTORS: u64 = 1 << 23;
/// Bytes in one directory of a disc.
pub const DIRECTORY_BYTES: u64 = 4 << 20;
/// Directories inside one another. ISO 9660 allows 8.
pub const DIRECTORY_DEPTH: usize = 32;
/// Entries in a walk of a whole disc.
pub const DISC_ENTRIES: usize = 1 << 18;
/// Bytes in an executable, or in any file of a disc that is read whole.
pub const FILE_BYTES: u64 = 512 << 20;
/// Bytes of memory that one ELF segment asks for. Development consoles have 128 MiB.
pub const SEGMENT_BYTES: u64 = 128 << 20;
/// Bytes of memory that an IOP module asks for. Development consoles have 8 MiB.
pub const MODULE_BYTES: u64 = 8 << 20;
/// Symbols in one file.
pub const SYMBOLS: usize = 1 << 21;
/// Bytes in a name. A longer one is cut.
pub const NAME_BYTES: usize = 1024;
/// Bytes in SYSTEM.CNF or a cue sheet.
pub const CONFIG_BYTES: u64 = 64 << 10;
/// Bytes in a patch or symbol file.
pub const TEXT_BYTES: u64 = 64 << 20;
/// Bytes in one block of a compressed image.
pub const BLOCK_BYTES: u64 = 16 << 20;
/// Bytes that one patch copies: all of the EE's memory.
pub const PATCH_BYTES: u64 = 32 << 20;
/// Types, fields, functions, parameters and globals in a program's debug information.
pub const DEBUG_ITEMS: usize = 1 << 23;
/// Types inside one another.
pub const TYPE_DEPTH: usize = 100;
/// Bytes in a GS dump, once it is unpacked.
pub const GS_DUMP_BYTES: u64 = 2 << 30;
/// Packets in a GS dump.
pub const GS_DUMP_PACKETS: u64 = 1 << 24;
/// Frames in a GS dump: over an hour's.
pub const GS_DUMP_FRAMES: u64 = 1 << 18;
/// Bytes in one transfer of a GS dump: all of the EE's memory.
pub const GS_TRANSFER_BYTES: u64 = 32 << 20;
