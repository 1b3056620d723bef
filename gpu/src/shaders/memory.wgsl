// Where a pixel lies in local memory, and where its samples lie. Every kernel starts with this.

// Word w of local memory has SCALE x SCALE samples. Only the bits that are set in its mask, at
// `memory[MASKS + w]`, hold anything; the rest of each sample is as in the word itself.
@group(0) @binding(8) var samples: texture_storage_2d<r32uint, read_write>;
@group(0) @binding(9) var earlier_samples: texture_storage_2d<r32uint, read_write>;

// Lists and uploaded bytes, at the places that a job names.
@group(0) @binding(2) var<storage> words: array<u32>;

fn sample_place(word: u32, index: vec2u) -> vec2u {
    return vec2u(word & 1023u, word >> 10u) * SCALE + index;
}

// `chosen` where `mask` is set, and `other` elsewhere.
fn merge_bits(other: u32, chosen: u32, mask: u32) -> u32 {
    return (other & ~mask) | (chosen & mask);
}

fn has(flags: u32, flag: u32) -> bool {
    return (flags & flag) != 0u;
}

// Two signed halfwords, the low one first.
fn halves(pair: u32) -> vec2i {
    return vec2i(i32(pair << 16u), i32(pair)) >> vec2u(16u);
}

// A buffer is one word, which `packed_buffer` in layout.rs makes.

fn pages_per_row(buffer: u32) -> u32 {
    return (buffer >> 14u) & 63u;
}

fn pixel_bits(buffer: u32) -> u32 {
    return (buffer >> 27u) * 4u;
}

fn pixel_mask(buffer: u32) -> u32 {
    return 0xffffffffu >> (32u - pixel_bits(buffer));
}

// The log2 of how many pixels share a word.
fn packing(buffer: u32) -> u32 {
    return (buffer >> 21u) & 3u;
}

fn log2_page_size(buffer: u32) -> vec2u {
    return vec2u(6u + (packing(buffer) >> 1u), 5u + ((packing(buffer) + 1u) >> 1u));
}

struct Place {
    word: u32,
    shift: u32,
}

// `Buffer::bit_address`, with arithmetic in place of its tables.
fn locate(buffer: u32, at: vec2u) -> Place {
    let packed = packing(buffer);
    let page_size = log2_page_size(buffer);
    let block_size = vec2u(3u + ((packed + 1u) >> 1u), 3u + (packed >> 1u));
    let page = at >> page_size;
    let cell = (at - (page << page_size)) >> block_size;
    let spread = (cell & vec2u(1u)) + (cell & vec2u(2u)) * 2u + (cell & vec2u(4u)) * 4u;
    var block = select(spread.x + spread.y * 2u, spread.x * 2u + spread.y, has(packed, 1u));
    let block_16s = (cell.x & 1u) * 2u + (cell.x & 2u) * 8u + (cell.y & 5u) + (cell.y & 2u) * 4u;
    block = select(block, block_16s, has(buffer, 1u << 23u));
    block += (buffer & 0x3fffu) + (page.y * pages_per_row(buffer) + page.x) * 32u;
    block = (block ^ (((buffer >> 20u) & 1u) * 24u)) & 0x3fffu;

    // In the 8- and 4-bit formats a column is four rows, and every other pair of rows is turned.
    let is_narrow = packed >= 2u;
    let x = select(at.x, at.x ^ ((((at.y >> 1u) ^ (at.y >> 2u)) & 1u) << 2u), is_narrow);
    let row = select(at.y, (at.y & 1u) | ((at.y >> 2u) << 1u), is_narrow);
    let part = select(at.x >> 3u, ((at.x >> 3u) << 1u) | ((at.y >> 1u) & 1u), is_narrow);
    let word = (x & 1u) + (x & 6u) * 2u + (row & 1u) * 2u + (row & 6u) * 8u;
    let shift = ((part * (32u >> packed)) & 31u) + ((buffer >> 24u) & 7u) * 4u;
    return Place(block * 64u + word, shift);
}

fn widen_16(pixel: u32) -> u32 {
    return ((pixel & 0x1fu) << 3u) | ((pixel & 0x3e0u) << 6u) | ((pixel & 0x7c00u) << 9u)
        | ((pixel & 0x8000u) << 16u);
}

fn narrow_16(rgba: u32) -> u32 {
    return ((rgba >> 3u) & 0x1fu) | ((rgba >> 6u) & 0x3e0u) | ((rgba >> 9u) & 0x7c00u)
        | ((rgba >> 16u) & 0x8000u);
}

// The RGBA of a frame buffer's pixel, which starts at the lowest bit of `stored`.
fn frame_colour(stored: u32, bits: u32) -> u32 {
    let rgba = select(stored, (stored & 0xffffffu) | 0x80000000u, bits == 24u);
    return select(rgba, widen_16(stored), bits == 16u);
}

fn channels(rgba: u32) -> vec4i {
    return vec4i((vec4u(rgba) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(255u));
}

fn join_channels(rgba: vec4i) -> u32 {
    let placed = (vec4u(rgba) & vec4u(255u)) << vec4u(0u, 8u, 16u, 24u);
    return placed.r | placed.g | placed.b | placed.a;
}
