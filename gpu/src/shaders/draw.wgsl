// The two ways to draw a pass. A thread owns its words, so each sees the parts in their order.
//
// This is compiled twice: for the console's pixels, and with UPSCALED for the samples.

// For each thread of a group, the pixels that it has covered (two words) and the triangles. After
// those, the number of each recent triangle that has been counted.
@group(0) @binding(6) var<storage, read_write> counters: array<atomic<u32>>;

var<private> pixels_covered: u32;
var<private> triangles_found: u32;

fn count(primitive: u32) {
    pixels_covered++;
    let triangle = attributes[primitive].triangle;
    let slot = COUNTED_TRIANGLES + triangle % RECENT_TRIANGLES;
    if triangle != 0u && atomicLoad(&counters[slot]) != triangle {
        triangles_found += u32(atomicExchange(&counters[slot], triangle) != triangle);
    }
}

fn report_counts(thread: u32) {
    if pixels_covered != 0u {
        if atomicAdd(&counters[thread * 3u], pixels_covered) > ~pixels_covered {
            atomicAdd(&counters[thread * 3u + 1u], 1u);
        }
        atomicAdd(&counters[thread * 3u + 2u], triangles_found);
    }
}

// Before a pass, every sample of its targets is given all of its bits.
fn load(word: u32, at: Sample) -> u32 {
    if UPSCALED {
        return textureLoad(samples, sample_place(word, at.index)).x;
    }
    return memory[word];
}

fn store(word: u32, at: Sample, value: u32) {
    if UPSCALED {
        textureStore(samples, sample_place(word, at.index), vec4u(value));
    } else {
        memory[word] = value;
    }
}

// `shifts` say where the pixel lies in the frame buffer's word and the Z buffer's, and the result
// is in those places.
fn draw_sample(part: u32, at: Sample, coverage: i32, stored: vec2u, shifts: vec2u) -> Change {
    let primitive = parts[part].attributes;
    let state = attributes[primitive].state_and_flags & 0xffffu;
    if states[state].skipped_rows == 2u + u32(at.pixel.y & 1) {
        return Change();
    }
    if !UPSCALED {
        count(primitive);
    }
    let change = change_of(primitive, state, at, coverage, stored >> shifts);
    return Change(change.value << shifts, change.mask << shifts);
}

// A group's 8x8 samples, as part of the 8x8 pixels at the top left.
fn position_in_tile(group: u32, thread: u32) -> vec2u {
    return vec2u(group % ACROSS, group / ACROSS) * 8u + vec2u(thread & 7u, thread >> 3u);
}

// A thread keeps one sample in registers, and goes through its tile's list of parts.
@compute @workgroup_size(64)
fn tiled(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = job.first + group.y * 3u;
    let corner = vec2u(words[tile] & 255u, words[tile] >> 8u) * 8u * ACROSS;
    let end = words[tile + 2u];
    let at = sample_at(corner + position_in_tile(group.x, thread));
    let frame = locate(job.frame, vec2u(at.pixel));
    let depth = locate(job.zbuffer, vec2u(at.pixel));
    let before = vec2u(load(frame.word, at), load(depth.word, at));
    var stored = before;
    for (var first = words[tile + 1u]; first < end; first += 32u) {
        // Most triangles cover few of a tile's samples. So the threads first test 32 parts in
        // step, and then each shades its own, which keeps all of them busy.
        var covering = 0u;
        for (var entry = first; entry < min(first + 32u, end); entry++) {
            covering |= u32(cover(words[entry], at) != OUTSIDE) << (entry - first);
        }
        for (; covering != 0u; covering &= covering - 1u) {
            let part = words[first + firstTrailingBit(covering)];
            var coverage = INSIDE;
            if has(parts[part].flags, FADES) {
                coverage = cover(part, at);
            }
            let change = draw_sample(part, at, coverage, stored, vec2u(frame.shift, depth.shift));
            stored = (stored & ~change.mask) | (change.value & change.mask);
        }
    }
    if stored.x != before.x {
        store(frame.word, at, stored.x);
    }
    if stored.y != before.y {
        store(depth.word, at, stored.y);
    }
    report_counts(thread);
}

// For targets in which pixels share words. A pixel's word in its block depends only on x and y
// modulo 8, in every format that can be drawn to. So a thread takes every eighth pixel of every
// eighth row, in drawing order, and meets no other thread.
@compute @workgroup_size(64)
fn ordered(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    var at = sample_at(position_in_tile(group.x, thread));
    let phase = at.pixel;
    for (var part = job.first; part < job.first + job.count; part++) {
        let least = halves(parts[part].least);
        let first = least + ((phase - least) & vec2i(7));
        let steps = vec2u(halves(parts[part].past) - least + 7) / 8u;
        for (var step = 0u; step < steps.x * steps.y; step++) {
            at.pixel = first + vec2i(vec2u(step % steps.x, step / steps.x)) * 8;
            let coverage = cover(part, at);
            if coverage != OUTSIDE {
                let frame = locate(job.frame, vec2u(at.pixel));
                let depth = locate(job.zbuffer, vec2u(at.pixel));
                let stored = vec2u(load(frame.word, at), load(depth.word, at));
                let change = draw_sample(part, at, coverage, stored, vec2u(frame.shift, depth.shift));
                // Z is written first, and may be in the colour's word.
                let with_z = merge_bits(stored.y, change.value.y, change.mask.y);
                if change.mask.y != 0u {
                    store(depth.word, at, with_z);
                }
                if change.mask.x != 0u {
                    let under = select(stored.x, with_z, frame.word == depth.word);
                    store(frame.word, at, merge_bits(under, change.value.x, change.mask.x));
                }
            }
        }
    }
    report_counts(thread);
}
