//! Where things lie in the GPU's buffers, in words. The shaders get these names too.

use twinstep_gs::renderer::{Buffer, Format, PAGE_WORDS, PAGES};

/// The memory buffer starts with local memory. Each word's mask says which of its bits have samples.
pub const MASKS: u32 = PAGES * PAGE_WORDS;
/// Both again, for the pages that one job both reads and writes.
pub const EARLIER: u32 = 2 * MASKS;
/// A ring of versions of the CLUT buffer.
pub const CLUTS: u32 = 2 * EARLIER;
pub const CLUT_VERSIONS: u32 = 4096;
pub const CLUT_WORDS: u32 = 256;
pub const MEMORY_WORDS: u32 = CLUTS + CLUT_VERSIONS * CLUT_WORDS;

/// The counters start with three for each thread of a group: see draw.wgsl.
pub const COUNTED_TRIANGLES: u32 = 3 * 64;
/// More than a pass can hold.
pub const RECENT_TRIANGLES: u32 = 1 << 15;

/// The list of words starts with `log2_fraction` for each L.
pub const LOG2_TABLE: u32 = 0;

/// Each job's parameters take this much of the uniform buffer, which suits every device.
pub const JOB_BYTES: usize = 256;

/// A buffer as memory.wgsl reads it.
pub fn packed_buffer(buffer: &Buffer) -> u32 {
    let format = buffer.format;
    buffer.base
        | buffer.pages_per_row << 14
        | u32::from(buffer.z_order) << 20
        | (32 / format.stored_bits()).ilog2() << 21
        | u32::from(format == Format::Ct16S) << 23
        | (format.shift() / 4) << 24
        | (format.bits() / 4) << 27
}

/// Two halfwords, as `halves` in memory.wgsl reads them.
pub fn packed_pair([low, high]: [i32; 2]) -> u32 {
    low as u32 & 0xffff | (high as u32) << 16
}
