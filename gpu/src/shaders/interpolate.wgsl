// What varies over a primitive: colour, fog, Z and texture coordinates, all in 32-bit integers.

// Four attributes of `Planes`.
struct Planes {
    origin: vec4i,
    dx: vec4i,
    block_dx: vec4i,
    dy: vec4i,
    row_dy: vec4i,
}

// `Attributes` in draw/attributes.rs.
struct Attributes {
    colour: Planes,
    // S, T, Q and fog.
    coordinates: Planes,
    // Block start, block mask and anchor y.
    walk: vec3i,
    exponent: i32,
    q_range: vec2i,
    z_origin: vec2u,
    z_dx: vec2u,
    z_dy: vec2u,
    uv_least: u32,
    uv_most: u32,
    state_and_flags: u32,
    triangle: u32,
}

@group(0) @binding(4) var<storage> attributes: array<Attributes>;

// `Planes::value_at`.
fn value_at(planes: Planes, walk: vec3i, pixel: vec2i) -> vec4i {
    let rows = planes.dy * ((pixel.y & ~1) * 16 - walk.z);
    let whole_rows = (rows + ((rows >> vec4u(31u)) & vec4i(15))) & vec4i(~15);
    let blocks = (pixel.x - walk.x) & walk.y;
    return planes.origin + whole_rows + planes.row_dy * (pixel.y & 1) + planes.dx * pixel.x
        + planes.block_dx * blocks;
}

// How much a sample's values differ from its pixel's.
fn change_to(planes: Planes, at: Sample) -> vec4i {
    return ((planes.dx + planes.block_dx) >> vec4u(4u)) * at.offset.x + planes.dy * at.offset.y;
}

fn bytes_of(values: vec4i) -> vec4i {
    return clamp(values >> vec4u(FRACTION), vec4i(0), vec4i(255));
}

// `sum + step * count` in 64 bits, low word first. `count` is below 2^16.
fn multiply_add(sum: vec2u, step: vec2u, count: u32) -> vec2u {
    let low = (sum.x & 0xffffu) + (step.x & 0xffffu) * count;
    let middle = (sum.x >> 16u) + (step.x >> 16u) * count + (low >> 16u);
    return vec2u((low & 0xffffu) | (middle << 16u), sum.y + step.y * count + (middle >> 16u));
}

// `DepthPlane::at`.
fn depth_at(primitive: u32, at: Sample) -> u32 {
    let own = &attributes[primitive];
    let sixteenths = vec2u(at.pixel * 16 + at.offset + 8);
    let across = multiply_add((*own).z_origin, (*own).z_dx, sixteenths.x);
    let z = multiply_add(across, (*own).z_dy, sixteenths.y);
    let saturated = select(0xffffffffu, 0u, i32(z.y) < 0);
    return select(saturated, (z.y << 16u) | (z.x >> 16u), z.y < 0x10000u);
}

// 1/Q is `mantissa` times 2^(`shift` - 35).
struct Reciprocal {
    mantissa: u32,
    shift: u32,
}

// The 1/Q of `Texture::coordinates`: a float's quotient, by long division, cut to 16 bits.
fn reciprocal_of(q: i32, rounding: u32) -> Reciprocal {
    let quarters = q >> (FRACTION - 2u);
    let positive = u32(select(2, quarters, quarters > 0));
    let shift = 19u - firstLeadingBit(positive);
    let divisor = positive << shift;
    let high = 0x80000000u / divisor;
    let rest = (0x80000000u - high * divisor) << 12u;
    let low = (rest + (divisor >> 1u)) / divisor;
    return Reciprocal(((high << 12u) + low + rounding) >> 8u, shift);
}

// Coordinates count in 256ths of a texel here, and stay within this of zero.
const FARTHEST = 0x80000;

// The size of S/Q and T/Q, times the texture's size.
//
// The product has up to 36 bits, which a float rounds to 24. Far fewer are kept, so it does not
// matter which way a tie goes: only an odd last bit can carry into them, and that rounds up.
fn project(st: vec2i, reciprocal: Reciprocal, log2_size: vec2u) -> vec2i {
    let size = vec2u(abs(st >> vec2u(FRACTION - 2u)));
    let high = size * (reciprocal.mantissa >> 8u);
    var low = size * (reciprocal.mantissa & 255u);
    let leading = firstLeadingBit((high + (low >> vec2u(8u))) | vec2u(1u));
    low += (vec2u(1u) << leading) >> vec2u(16u);
    let top = high + (low >> vec2u(8u));
    // The product, with two more bits at its low end, is to be shifted right by this.
    let right = 29u - reciprocal.shift - log2_size;
    let exact = (min(top, vec2u(1u << 20u)) << vec2u(10u)) | ((low & vec2u(255u)) << vec2u(2u));
    let far = top >> (max(right, vec2u(10u)) - 10u);
    return vec2i(min(select(exact >> right, far, right >= vec2u(10u)), vec2u(u32(FARTHEST))));
}

// U and V in 256ths of a texel of level 0, cut toward zero.
fn coordinates_of(st: vec2i, reciprocal: Reciprocal, log2_size: vec2u, is_affine: bool) -> vec2i {
    let affine = vec2i(min(vec2u(abs(st)) >> vec2u(FRACTION - 3u), vec2u(u32(FARTHEST))));
    let size = select(project(st, reciprocal, log2_size), affine, is_affine);
    return select(min(size, vec2i(FARTHEST - 1)), -size, st < vec2i(0));
}

// Cuts coordinates to the console's sixteenths.
fn coarsen(uv: vec2i) -> vec2i {
    return (uv + ((uv >> vec2u(31u)) & vec2i(15))) & vec2i(~15);
}
