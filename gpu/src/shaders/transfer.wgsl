// Uploads and local copies: memory/transfers.rs of the GS. Pixels share words, so writes are atomic.

// `Job` in transfers.rs.
struct Job {
    source_corner: vec2u,
    corner: vec2u,
    size: vec2u,
    source: u32,
    destination: u32,
    // The pixels of this job, in the transfer's order.
    start: u32,
    end: u32,
    // An upload's bytes in `words`, and the pixel that they start at.
    data: u32,
    data_start: u32,
    flags: u32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> memory: array<atomic<u32>>;

// The column and row of the transfer's pixel number `index`.
fn position_of(index: u32) -> vec2u {
    let forwards = vec2u(index % job.size.x, index / job.size.x);
    let is_backwards = vec2(has(job.flags, LEFTWARDS), has(job.flags, UPWARDS));
    return select(forwards, job.size - 1u - forwards, is_backwards);
}

fn source_of(index: u32) -> Place {
    return locate(job.source, (job.source_corner + position_of(index)) % 2048u);
}

fn destination_of(index: u32) -> Place {
    return locate(job.destination, (job.corner + position_of(index)) % 2048u);
}

fn read(start: u32, place: Place) -> u32 {
    return atomicLoad(&memory[start + place.word]) >> place.shift;
}

// The bits that both formats have.
fn moved_bits() -> u32 {
    return pixel_mask(job.source) & pixel_mask(job.destination);
}

// Every sample takes on the bits that are written.
fn write(place: Place, value: u32) {
    let mask = moved_bits() << place.shift;
    if mask == 0xffffffffu {
        atomicStore(&memory[place.word], value);
    } else {
        atomicAnd(&memory[place.word], ~mask);
        atomicOr(&memory[place.word], (value << place.shift) & mask);
    }
    if SCALE > 1u {
        atomicAnd(&memory[MASKS + place.word], ~mask);
    }
}

// No two pixels of the job share a place, unless they are 2048 apart in a row.
@compute @workgroup_size(256)
fn upload(@builtin(global_invocation_id) id: vec3u) {
    let index = job.start + id.x;
    let is_overwritten = index % job.size.x + 2048u < job.size.x && index + 2048u < job.end;
    if index < job.end && !is_overwritten {
        let bit = (index - job.data_start) * pixel_bits(job.destination);
        let word = job.data + bit / 32u;
        let next = (words[word + 1u] << 1u) << (31u - bit % 32u);
        write(destination_of(index), (words[word] >> (bit % 32u)) | next);
    }
}

// For a copy whose order does not matter.
@compute @workgroup_size(256)
fn copy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < job.end {
        write(destination_of(id.x), read(0u, source_of(id.x)));
    }
}

// For any copy: one group reads each burst and then writes it.
@compute @workgroup_size(COPY_BURST)
fn copy_in_bursts(@builtin(local_invocation_index) thread: u32) {
    // A burst can write one place twice only in a buffer whose rows of pages all coincide.
    let page_row = job.size.x << log2_page_size(job.destination).y;
    for (var first = job.start; first < job.end; first += COPY_BURST) {
        let index = first + thread;
        let end = min(first + COPY_BURST, job.end);
        let value = read(0u, source_of(index));
        storageBarrier();
        let is_overwritten = pages_per_row(job.destination) == 0u && index + page_row < end;
        if index < end && !is_overwritten {
            write(destination_of(index), value);
        }
        storageBarrier();
    }
}

// After a copy, brings the samples along. Two pixels of 16 bits share a sample's word, so each
// half of the words has a job of its own.
@compute @workgroup_size(256)
fn copy_samples(@builtin(global_invocation_id) id: vec3u) {
    let source = source_of(id.x);
    let destination = destination_of(id.x);
    let start = select(0u, EARLIER, has(job.flags, FROM_EARLIER));
    let bits = read(start + MASKS, source) & moved_bits();
    // A copy that ran over its own source has not left every pixel that it started with.
    let has_arrived = !has(read(start, source) ^ read(0u, destination), moved_bits());
    let is_turn = (destination.shift == 16u) == has(job.flags, HIGH_HALVES);
    if id.x >= job.end || bits == 0u || !has_arrived || !is_turn {
        return;
    }
    for (var each = 0u; each < SCALE * SCALE; each++) {
        let index = vec2u(each % SCALE, each / SCALE);
        var value: u32;
        if start == 0u {
            value = textureLoad(samples, sample_place(source.word, index)).x;
        } else {
            value = textureLoad(earlier_samples, sample_place(source.word, index)).x;
        }
        let place = sample_place(destination.word, index);
        let moved = (value >> source.shift) << destination.shift;
        let merged = merge_bits(textureLoad(samples, place).x, moved, bits << destination.shift);
        textureStore(samples, place, vec4u(merged));
    }
    atomicOr(&memory[MASKS + destination.word], bits << destination.shift);
}
