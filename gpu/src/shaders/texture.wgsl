// From coordinates to a filtered texel, straight from local memory: draw/texture.rs of the GS.

struct Lod {
    level: u32,
    // Sixteenths of the next level to mix in.
    blend: i32,
    bilinear: bool,
}

// `Texture::lod`. It is the same for all the samples of a pixel.
fn lod_at(primitive: u32, state: u32, pixel: vec2i) -> Lod {
    let flags = states[state].flags;
    var lod = states[state].lod_k;
    if has(flags, LOD_VARIES) {
        let own = &attributes[primitive];
        let q = value_at((*own).coordinates, (*own).walk, pixel & vec2i(~3, ~1)).z;
        let range = (*own).q_range * 4;
        let quarters = u32(max(max(min(q >> (FRACTION - 2u), range.y), range.x), 1));
        let leading = firstLeadingBit(quarters);
        let exponent = i32(leading) + 127 + (*own).exponent - i32(EXPONENT_BIAS);
        let l = states[state].lod_l;
        let fraction = words[LOG2_TABLE + l * 128u + (((quarters << 7u) >> leading) & 127u)];
        lod -= exponent * i32(16u << l) + i32(fraction);
    }
    let bilinear = has(flags, select(MAGNIFIES_BILINEARLY, MINIFIES_BILINEARLY, lod > 0));
    lod = clamp(lod, 0, states[state].last_level * 16);
    if has(flags, BLENDS_LEVELS) {
        return Lod(u32(lod >> 4u), lod & 15, bilinear);
    }
    return Lod(u32((lod + 8) >> 4u), 0, bilinear);
}

fn locate_texel(level: Level, texel: vec2i) -> Place {
    let clamped = min(max(texel, halves(level.least)), halves(level.most));
    return locate(level.buffer, vec2u((clamped & halves(level.mask)) | halves(level.fix)));
}

// Where the memory starts that has `word` as it was before this pass.
fn memory_of(word: u32) -> u32 {
    let page = word >> 11u;
    let bits = job.earlier_pages[page >> 7u][(page >> 5u) & 3u];
    return ((bits >> (page & 31u)) & 1u) * EARLIER;
}

// Whether the texel was drawn, so that its samples can differ.
fn has_samples(level: Level, texel: vec2i) -> bool {
    let place = locate_texel(level, texel);
    let mask = memory[memory_of(place.word) + MASKS + place.word];
    return has(mask >> place.shift, pixel_mask(level.buffer));
}

fn stored_texel(level: Level, texel: vec2i, index: vec2u) -> u32 {
    let place = locate_texel(level, texel);
    let start = memory_of(place.word);
    var word = memory[start + place.word];
    if UPSCALED {
        let mask = memory[start + MASKS + place.word];
        if mask != 0u && start == 0u {
            word = merge_bits(word, textureLoad(samples, sample_place(place.word, index)).x, mask);
        } else if mask != 0u {
            let earlier = textureLoad(earlier_samples, sample_place(place.word, index)).x;
            word = merge_bits(word, earlier, mask);
        }
    }
    return (word >> place.shift) & pixel_mask(level.buffer);
}

// What turns stored bits into colours.
struct Colours {
    flags: u32,
    texa: u32,
    clut: u32,
    first_entry: u32,
}

// `Texture::colour`, with the palette read from a version of the CLUT buffer.
fn texel_colour(stored: u32, format_bits: u32, colours: Colours) -> vec4i {
    var value = stored;
    var bits = format_bits;
    if bits <= 8u {
        let slot = colours.first_entry + stored;
        value = memory[colours.clut + (slot & 255u)];
        bits = select(16u, 32u, has(colours.flags, WIDE_CLUT));
        value = select((value >> ((slot >> 4u) & 16u)) & 0xffffu, value, bits == 32u);
    }
    let rgb = select(value, widen_16(value & 0x7fffu), bits == 16u);
    let is_clear = has(colours.flags, BLACK_IS_CLEAR) && rgb == 0u;
    var alpha = select(colours.texa & 255u, 0u, is_clear);
    alpha = select(alpha, colours.texa >> 8u, bits == 16u && value >= 0x8000u);
    return channels(select(rgb | (alpha << 24u), value, bits == 32u));
}

// Where to filter, along U and along V.
struct Lookup {
    // In 256ths of a texel of level 0.
    uv: vec2i,
    // Whether the filter steps from sample to sample, and not from texel to texel.
    is_fine: vec2<bool>,
    // Otherwise, which sample of each texel it reads.
    index: vec2u,
    // The filter reads no texel that the console would not at coordinates in this range.
    least: vec2i,
    most: vec2i,
}

fn filter_level(level: Level, lookup: Lookup, lod: Lod, colours: Colours) -> vec4i {
    let density = select(vec2i(1), vec2i(i32(ACROSS)), lookup.is_fine);
    let half = select(0, 8, lod.bilinear);
    let back = (lookup.uv >> vec2u(lod.level)) * density - half * 16;
    let position = max(back, -FARTHEST * density) >> vec2u(4u);
    let weights = select(vec2i(0), position & vec2i(15), lod.bilinear);
    let first = (((lookup.least >> vec2u(lod.level)) - half) >> vec2u(4u)) * density;
    let last = (((lookup.most >> vec2u(lod.level)) + max(half - 1, 0)) >> vec2u(4u)) * density
        + density - 1;
    var row = vec4i(0);
    var sum = vec4i(0);
    for (var tap = 0; tap < select(1, 4, lod.bilinear); tap++) {
        let corner = vec2i(tap & 1, tap >> 1u);
        var texel = (position >> vec2u(4u)) + corner;
        var index = lookup.index;
        if UPSCALED {
            texel = clamp(texel, first, last);
            let positive = vec2u(texel + 4096 * i32(ACROSS));
            index = select(index, positive % ACROSS, lookup.is_fine);
            texel = select(texel, vec2i(positive / ACROSS) - 4096, lookup.is_fine);
        }
        let stored = stored_texel(level, texel, index);
        let colour = texel_colour(stored, pixel_bits(level.buffer), colours);
        // Each row is rounded down before the two are mixed.
        let weight = select(16 - weights, weights, corner == vec2i(1));
        row = select(vec4i(0), row, corner.x == 1) + colour * weight.x;
        sum += (row >> vec4u(4u)) * weight.y * corner.x;
    }
    return select(row, sum, lod.bilinear) >> vec4u(4u);
}

// Where a sample looks in the texture. `coarse` is where its pixel does, if it is a rectangle's.
fn upscaled_lookup(primitive: u32, level: Level, lod: Lod, at: Sample, uv: vec2i, coarse: vec2i)
    -> Lookup {
    let own = &attributes[primitive];
    let flags = (*own).state_and_flags;
    let is_rectangle = has(flags, RECTANGLE);
    let is_drawn = has_samples(level, select(uv, coarse, is_rectangle) >> vec2u(8u + lod.level));
    let is_indexed = pixel_bits(level.buffer) <= 8u;
    // Where a rectangle would gain nothing, all the samples of a pixel read the console's texels.
    // An index that was drawn is one channel of a colour, whose neighbours are other channels.
    let magnifies = vec2(has(flags, MAGNIFIES_U), has(flags, MAGNIFIES_V));
    let is_blocky = magnifies & vec2(!lod.bilinear);
    let as_pixel = vec2(has(flags, ONE_TO_ONE_U), has(flags, ONE_TO_ONE_V))
        | select(is_blocky, vec2(is_rectangle && is_indexed), is_drawn);
    let flips = vec2(has(flags, FLIPS_U), has(flags, FLIPS_V));
    return Lookup(
        select(uv, coarse, as_pixel),
        !as_pixel & vec2(is_drawn && !is_indexed),
        select(at.index, ACROSS - 1u - at.index, flips),
        select(halves((*own).uv_least), vec2i(-0x8000), as_pixel),
        select(halves((*own).uv_most), vec2i(0x7fff), as_pixel),
    );
}

// `at_pixel` and `at_sample` are S, T and Q there.
fn sample_texture(primitive: u32, state: u32, at: Sample, at_pixel: vec3i, at_sample: vec3i)
    -> vec4i {
    let own = &states[state];
    let colours = Colours((*own).flags, (*own).texa, (*own).clut, (*own).first_entry);
    let is_affine = has(colours.flags, AFFINE);
    let log2_size = vec2u(halves((*own).log2_size));
    let reciprocal = reciprocal_of(at_sample.z, (*own).reciprocal_rounding);
    let coarse = coarsen(coordinates_of(at_pixel.xy, reciprocal, log2_size, is_affine));
    var lod = lod_at(primitive, state, at.pixel);
    var lookup = Lookup(coarse, vec2(false), vec2u(0u), vec2i(0), vec2i(0));
    if UPSCALED {
        let uv = coordinates_of(at_sample.xy, reciprocal, log2_size, is_affine);
        lookup = upscaled_lookup(primitive, (*own).levels[lod.level], lod, at, uv, coarse);
    }
    var sum = vec4i(0);
    for (var next = 0; next <= min(lod.blend, 1); next++) {
        let colour = filter_level((*own).levels[lod.level], lookup, lod, colours);
        sum += colour * select(16 - lod.blend, lod.blend, next == 1);
        lod.level++;
    }
    return sum >> vec4u(4u);
}
