// The two read circuits and their merge: display.rs of the GS, a thread for each pixel shown.

// `Circuit` in scan.rs. One that is off has no size.
struct Circuit {
    // In video clocks and lines.
    corner: vec2i,
    size: vec2i,
    magnification: vec2u,
    // In pixels of the buffer.
    source_corner: vec2u,
    @size(16) buffer: u32,
}

// `Job` in scan.rs.
struct Job {
    front: Circuit,
    back: Circuit,
    origin: vec2i,
    steps: vec2i,
    // The part of the picture that this job makes.
    size: vec2u,
    first_row: u32,
    // With 1, the picture is the console's own.
    scale: u32,
    background: u32,
    // Negative if the front circuit's pixels give it.
    alpha: i32,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> memory: array<u32>;
@group(0) @binding(7) var<storage, read_write> picture: array<u32>;

struct Shown {
    is_inside: bool,
    colour: vec4i,
}

fn read_circuit(circuit: Circuit, position: vec2u) -> Shown {
    let from_corner = job.origin + vec2i(position / job.scale) * job.steps - circuit.corner;
    let steps = vec2u(job.steps);
    let magnification = circuit.magnification;
    let pixel = vec2u(from_corner) / magnification;
    if any(from_corner < vec2i(0)) || any(from_corner >= circuit.size) {
        return Shown();
    }
    let place = locate(circuit.buffer, (circuit.source_corner + pixel) % 2048u);
    var word = memory[place.word];
    if SCALE > 1u && job.scale > 1u {
        // A circuit that is magnified more than the other spreads its samples over several steps.
        let whole_steps = vec2u(from_corner) % magnification / steps;
        let half_steps = (whole_steps * job.scale + position % job.scale) * 2u + 1u;
        let index = min(half_steps * steps * SCALE / (magnification * job.scale * 2u), vec2u(SCALE - 1u));
        let fine = textureLoad(samples, sample_place(place.word, index)).x;
        word = merge_bits(word, fine, memory[MASKS + place.word]);
    }
    let stored = (word >> place.shift) & pixel_mask(circuit.buffer);
    return Shown(true, channels(frame_colour(stored, pixel_bits(circuit.buffer))));
}

@compute @workgroup_size(8, 8)
fn scan(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= job.size) {
        return;
    }
    let position = id.xy + vec2u(0u, job.first_row);
    let back = read_circuit(job.back, position);
    let front = read_circuit(job.front, position);
    let behind = select(channels(job.background), back.colour, back.is_inside);
    let alpha = select(job.alpha, min(front.colour.a * 2, 255), job.alpha < 0);
    let weight = select(0, alpha + (alpha >> 7u), front.is_inside);
    let mixed = (front.colour * weight + behind * (256 - weight)) >> vec4u(8u);
    picture[id.y * job.size.x + id.x] = join_channels(mixed) | 0xff000000u;
}
