// The settings of a draw, and of the pass that it is part of.

// `Level` in draw/state.rs. Each field but the buffer is a pair of U and V.
struct Level {
    buffer: u32,
    least: u32,
    most: u32,
    mask: u32,
    fix: u32,
}

// `State` in draw/state.rs.
struct State {
    flags: u32,
    skipped_rows: u32,
    frame_format_bits: u32,
    frame_bits: u32,
    failing_frame_bits: u32,
    passing_alphas: u32,
    z_mask: u32,
    blend_inputs: u32,
    blend_factor: u32,
    fog_colour: u32,
    dither: array<u32, 2>,
    texture_function: u32,
    texa: u32,
    log2_size: u32,
    reciprocal_rounding: u32,
    lod_k: i32,
    lod_l: u32,
    last_level: i32,
    clut: u32,
    first_entry: u32,
    levels: array<Level, 7>,
}

// `Job` in draw/pass.rs.
struct Job {
    frame: u32,
    zbuffer: u32,
    first: u32,
    count: u32,
    // A bit for each page whose texels come from the copy that was made before the pass.
    earlier_pages: array<vec4u, 4>,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read_write> memory: array<u32>;
@group(0) @binding(3) var<storage> states: array<State>;
