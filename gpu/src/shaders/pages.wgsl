// Work on whole pages, with a thread for each word. The job is the start of a list in `words`.

struct Job {
    first: u32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> memory: array<u32>;

// Gives every sample all of its bits, and marks those that a pass is about to draw to. The list
// has a page and those bits in turn.
@compute @workgroup_size(256)
fn fill_samples(@builtin(global_invocation_id) id: vec3u) {
    let word = words[job.first + id.y * 2u] * PAGE_WORDS + id.x;
    let mask = memory[MASKS + word];
    let pixel = memory[word];
    for (var each = 0u; each < SCALE * SCALE && mask != 0xffffffffu; each++) {
        let place = sample_place(word, vec2u(each % SCALE, each / SCALE));
        textureStore(samples, place, vec4u(merge_bits(pixel, textureLoad(samples, place).x, mask)));
    }
    memory[MASKS + word] = mask | words[job.first + id.y * 2u + 1u];
}

// Copies pages that are about to be both read and written.
@compute @workgroup_size(256)
fn keep_earlier(@builtin(global_invocation_id) id: vec3u) {
    let word = words[job.first + id.y] * PAGE_WORDS + id.x;
    memory[EARLIER + word] = memory[word];
    if SCALE > 1u {
        let mask = memory[MASKS + word];
        memory[EARLIER + MASKS + word] = mask;
        for (var each = 0u; each < SCALE * SCALE && mask != 0u; each++) {
            let place = sample_place(word, vec2u(each % SCALE, each / SCALE));
            textureStore(earlier_samples, place, textureLoad(samples, place));
        }
    }
}
