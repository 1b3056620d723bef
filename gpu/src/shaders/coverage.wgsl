// Which samples a part of a primitive covers.

// `Part` in draw/parts.rs.
struct Part {
    least: u32,
    past: u32,
    attributes: u32,
    flags: u32,
    data: array<vec4i, 3>,
}

@group(0) @binding(5) var<storage> parts: array<Part>;

// One place at which the scene is sampled. The console's own sample has no offset.
struct Sample {
    pixel: vec2i,
    // Which of the pixel's samples it is.
    index: vec2u,
    // In sixteenths of a pixel.
    offset: vec2i,
}

// `position` counts samples. A pixel's samples are centred on the console's.
fn sample_at(position: vec2u) -> Sample {
    let index = position % ACROSS;
    let offset = vec2i((index * 32u + 16u + ACROSS) / (2u * ACROSS)) - 8;
    return Sample(vec2i(position / ACROSS), index, offset);
}

// Other results of `cover` are those of an AA1 edge: 0 to 128.
const OUTSIDE = -1;
const INSIDE = 256;

fn is_inside(edge: vec4i, at: Sample) -> bool {
    var distance = edge.x * at.pixel.x + edge.y * at.pixel.y + edge.z;
    if UPSCALED {
        distance += (edge.x * at.offset.x + edge.y * at.offset.y + edge.w) >> 4u;
    }
    return distance >= 0;
}

fn cover(index: u32, at: Sample) -> i32 {
    let part = parts[index];
    if any(at.pixel < halves(part.least)) || any(at.pixel >= halves(part.past)) {
        return OUTSIDE;
    }
    if !has(part.flags, OUTLINE) {
        let inside = vec3(
            is_inside(part.data[0], at), is_inside(part.data[1], at), is_inside(part.data[2], at),
        );
        return select(OUTSIDE, INSIDE, all(inside));
    }
    // From here on, x is the major axis.
    let pixel = select(at.pixel, at.pixel.yx, has(part.flags, STEEP));
    let four = select(part.data[0], part.data[1], (pixel.x & 4) != 0);
    let two = select(four.xy, four.zw, (pixel.x & 2) != 0);
    var distance = pixel.y * 256 - select(two.x, two.y, (pixel.x & 1) != 0);
    let band = part.data[2];
    if UPSCALED {
        let offset = select(at.offset, at.offset.yx, has(part.flags, STEEP));
        distance += offset.y * 16 - ((band.z * offset.x) >> 4u);
    }
    let covered = select(INSIDE, 128 - abs((distance + 1) >> 1u), has(part.flags, FADES));
    return select(OUTSIDE, covered, distance >= band.x && distance <= band.y);
}
