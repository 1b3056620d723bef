// CLUT loads: memory/clut.rs of the GS. Each load makes a new version of the CLUT buffer, so that
// one pass can hold draws from before it and after it.

// `Job` in clut.rs.
struct Job {
    first: u32,
    count: u32,
    // The version that the first load starts from.
    version: u32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> memory: array<u32>;

// `Load` in clut.rs.
struct Load {
    buffer: u32,
    entries: u32,
    first_slot: u32,
    is_row: bool,
    row: vec2u,
}

fn read_entry(load: Load, entry: u32) -> u32 {
    let grid = vec2u((entry & 7u) | ((entry >> 1u) & 8u), ((entry >> 3u) & 1u) | ((entry >> 5u) << 1u));
    let place = locate(load.buffer, select(grid, load.row + vec2u(entry, 0u), load.is_row));
    return memory[place.word] >> place.shift;
}

// A thread keeps one word: halfwords `slot` and `slot + 256` of the buffer.
@compute @workgroup_size(256)
fn load_cluts(@builtin(local_invocation_index) slot: u32) {
    var word = memory[CLUTS + job.version * 256u + slot];
    for (var index = 0u; index < job.count; index++) {
        let at = job.first + index * 6u;
        let row = vec2u(words[at + 4u], words[at + 5u]);
        let load = Load(words[at], words[at + 1u], words[at + 2u], words[at + 3u] != 0u, row);
        let entry = (slot - load.first_slot) & 255u;
        if entry < load.entries {
            let colour = read_entry(load, entry);
            let half = ((load.first_slot + entry) >> 4u) & 16u;
            let narrow = merge_bits(word, colour << half, 0xffffu << half);
            word = select(narrow, colour, pixel_bits(load.buffer) == 32u);
        }
        memory[CLUTS + (job.version + index + 1u) % CLUT_VERSIONS * 256u + slot] = word;
    }
}
