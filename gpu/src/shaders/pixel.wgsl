// The pixel stages: draw/pixel.rs of the GS, with the tests folded as `Effects` has them.

fn texture_function(mode: u32, uses_alpha: bool, texel: vec4i, colour: vec4i) -> vec4i {
    let modulated = (texel * colour) >> vec4u(7u);
    let rgb = select(modulated.rgb + select(colour.a, 0, mode == 0u), texel.rgb, mode == 1u);
    let alpha = select(texel.a + select(0, colour.a, mode == 2u), modulated.a, mode == 0u);
    return min(vec4i(rgb, select(colour.a, alpha, uses_alpha)), vec4i(255));
}

// `Plain::shade`.
fn shade(primitive: u32, state: u32, at: Sample, coverage: i32) -> vec4i {
    let flags = states[state].flags;
    let walk = attributes[primitive].walk;
    let colour = attributes[primitive].colour;
    var rgba = bytes_of(value_at(colour, walk, at.pixel) + change_to(colour, at));
    if has(flags, TEXTURED | FOGGED) {
        let planes = attributes[primitive].coordinates;
        let at_pixel = value_at(planes, walk, at.pixel);
        let at_sample = at_pixel + change_to(planes, at);
        if has(flags, TEXTURED) {
            let texel = sample_texture(primitive, state, at, at_pixel.xyz, at_sample.xyz);
            let mode = states[state].texture_function;
            rgba = texture_function(mode, has(flags, TEXTURE_ALPHA), texel, rgba);
        }
        let fog = select(256, bytes_of(at_sample).w, has(flags, FOGGED));
        let far = channels(states[state].fog_colour).rgb;
        rgba = vec4i((rgba.rgb * fog + far * (256 - fog)) >> vec3u(8u), rgba.a);
    }
    if has(flags, ANTIALIASED) && (!has(flags, ALPHA_BLENDS) || rgba.a == 128) {
        rgba.a = min(coverage, 128);
    }
    return rgba;
}

fn blend_input(input: u32, fresh: vec3i, old: vec3i) -> vec3i {
    return select(select(vec3i(0), old, (input & 3u) == 1u), fresh, (input & 3u) == 0u);
}

// `Target::colour`.
fn blend(state: u32, pixel: vec2i, fresh: vec4i, old: vec4i) -> u32 {
    let flags = states[state].flags;
    let inputs = states[state].blend_inputs;
    let fix = i32(states[state].blend_factor);
    let c = (inputs >> 4u) & 3u;
    let factor = select(select(fix, old.a, c == 1u), fresh.a, c == 0u);
    let a = blend_input(inputs, fresh.rgb, old.rgb);
    let b = blend_input(inputs >> 2u, fresh.rgb, old.rgb);
    let blended = (((a - b) * factor) >> vec3u(7u)) + blend_input(inputs >> 6u, fresh.rgb, old.rgb);
    let is_exempt = has(flags, BLENDS_ONLY_OPAQUE) && fresh.a < 128;
    var rgb = select(fresh.rgb, blended, has(flags, ALPHA_BLENDS | ANTIALIASED) && !is_exempt);
    let cell = vec2u(pixel) & vec2u(3u);
    let entry = states[state].dither[cell.y >> 1u] >> ((cell.y & 1u) * 16u + cell.x * 4u);
    rgb += i32(entry << 29u) >> 29u;
    rgb = select(rgb, clamp(rgb, vec3i(0), vec3i(255)), has(flags, CLAMPS_COLOUR));
    return join_channels(vec4i(rgb, fresh.a | select(0, 128, has(flags, SETS_ALPHA_BIT))));
}

// For the frame buffer and the Z buffer: a new value, and which of its bits are written.
struct Change {
    value: vec2u,
    mask: vec2u,
}

// `Target::write`. `stored` has the frame buffer's pixel and the Z buffer's in its lowest bits.
fn change_of(primitive: u32, state: u32, at: Sample, coverage: i32, stored: vec2u) -> Change {
    let own = &states[state];
    let flags = (*own).flags;
    let format_bits = (*own).frame_format_bits;
    let z_mask = (*own).z_mask;
    let old = channels(frame_colour(stored.x, format_bits));
    let z = min(depth_at(primitive, at), z_mask);
    let old_z = stored.y & z_mask;
    let failures = select(NEEDS_ALPHA_SET, NEEDS_ALPHA_CLEAR, old.a >= 128)
        | select(0u, FAILS_IF_FARTHER, z < old_z) | select(0u, FAILS_IF_LEVEL, z == old_z);
    if has(flags, failures) {
        return Change();
    }
    let rgba = shade(primitive, state, at, coverage);
    let passing = halves((*own).passing_alphas);
    let passes = (rgba.a >= passing.x && rgba.a <= passing.y) != has(flags, ALPHA_TEST_INVERTED);
    let writes_z = has(flags, select(FAILING_WRITES_Z, WRITES_Z, passes)) && coverage == INSIDE;
    let colour = blend(state, at.pixel, rgba, old);
    return Change(
        vec2u(select(colour, narrow_16(colour), format_bits == 16u), z),
        vec2u(select((*own).failing_frame_bits, (*own).frame_bits, passes), select(0u, z_mask, writes_z)),
    );
}
