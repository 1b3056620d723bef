//! The host's float modes, for both recompilers.

/// The exception flags. Nothing reads them, and with all of them set no operation can change the
/// register, which would stall its next use on Intel processors.
const FLAGS: u32 = 0x3f;

/// Round toward zero, with denormal inputs and results taken as zero.
pub const GUEST: u32 = 0xffc0 | FLAGS;
/// The one mode that Rust code can run in.
pub const HOST: u32 = 0x1f80 | FLAGS;
