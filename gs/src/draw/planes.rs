//! How colour, fog and texture coordinates vary over a primitive.
//!
//! The GS does not evaluate a true plane. It takes gradients from a coarse reciprocal of the area,
//! starts at an anchor vertex, and steps exactly only from one block of pixels (4x2 or 8x2) to the
//! next; inside a block, colours use gradients cut to sixteenths. [`Planes`] is that walk in closed
//! form, in wrapping 32-bit arithmetic.

use super::{DrawState, Point, Primitive, Shape, Vertex, twice_area};

// The attributes, by their place in every array here. R, G, B and A come first.
pub const S: usize = 4;
pub const T: usize = 5;
pub const Q: usize = 6;
pub const FOG: usize = 7;

/// Fraction bits of a value. Gradients have four fewer.
pub const FRACTION: u32 = 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(32))]
pub struct Planes {
    pub origin: [i32; 8],
    /// The step from one pixel to the next inside a block.
    pub dx: [i32; 8],
    /// What each pixel of whole blocks adds to `dx`.
    pub block_dx: [i32; 8],
    /// The step for each sixteenth of a row, between pairs of rows.
    pub dy: [i32; 8],
    /// The step from an even row to the odd one below.
    pub row_dy: [i32; 8],
    /// A column at which a block starts, and the mask that rounds down to whole blocks.
    pub block_start: i32,
    pub block_mask: i32,
    /// Where `dy` counts from, in sixteenths.
    pub anchor_y: i32,
    /// The biased exponent that S, T and Q share; they count in 2^-14 of its power of two.
    pub exponent: i32,
    /// The least and greatest Q of the vertices.
    pub q_range: [i32; 2],
}

/// The vertex from which a triangle is walked.
#[derive(Clone, Copy)]
pub struct Anchor {
    pub vertex: usize,
    /// The column at which the walk is seeded.
    pub column: i32,
    pub block_start: i32,
    pub at_bottom: bool,
}

impl Anchor {
    /// The long edge joins the top and bottom vertices. The walk starts at that edge's end which is
    /// further from the rest of the triangle, and runs across it.
    #[inline]
    pub fn new(corners: &[Point; 3], block_width: i32) -> Self {
        // Of two vertices at one height, the one on the left counts.
        let key = |vertex: usize, down: i32| {
            let Point { x, y } = corners[vertex];
            (((y * down) as i64) << 24) + (x * 4) as i64 + vertex as i64
        };
        let first = |down: i32| (key(0, down).min(key(1, down)).min(key(2, down)) & 3) as usize;
        let (top, bottom) = (first(1).min(2), first(-1).min(2));
        let follows = bottom == [1, 2, 0][top];
        let rightwards = (twice_area(*corners) < 0) == follows;
        let lean = corners[bottom].x - corners[top].x;
        let at_bottom = if rightwards { lean < 0 } else { lean > 0 };
        let vertex = if at_bottom { bottom } else { top };
        let ceiling = (corners[vertex].x + 15) >> 4;
        let start = if rightwards { ceiling & !1 } else { (ceiling - 1) | 1 };
        Self {
            vertex,
            column: if rightwards { start + 2 } else { start - 2 },
            block_start: if rightwards { start } else { start + 1 - block_width },
            at_bottom,
        }
    }
}

/// Two approximations of 1/area. A gradient is a cross product times one of them, shifted right.
#[derive(Clone, Copy)]
struct Reciprocals {
    /// For colour and fog: eight significant bits.
    coarse: u32,
    /// For S, T and Q: one Newton step from the middle of one of 256 bins.
    fine: u32,
    shift: u32,
}

/// The bits of an area, after its leading one, that choose the seed of the Newton step.
pub const BIN_BITS: u32 = 8;

impl Reciprocals {
    fn new(area: u32) -> Self {
        let exponent = area.ilog2();
        let scaled = area as f64 / (1u64 << exponent) as f64;
        let bins = (1 << BIN_BITS) as f64;
        let seed = 1.0 / (((scaled * bins) as u32 as f64 + 0.5) / bins);
        let fine = if area.is_power_of_two() { 1.0 } else { seed * (2.0 - scaled * seed) };
        Self {
            coarse: ((256.0 / scaled) as u32) << 17,
            fine: (fine * (1 << 25) as f64) as u32,
            shift: 11 + exponent,
        }
    }
}

pub fn block_width(state: &DrawState) -> i32 {
    if state.mode.tme() || state.mode.fge() || state.antialiased() { 4 } else { 8 }
}

/// The triangle that a line or triangle is interpolated over, and its corners' vertices. A line
/// gains a corner beside its start, so that nothing varies along its minor axis.
pub fn interpolated_triangle(state: &DrawState, primitive: &Primitive) -> ([Point; 3], [usize; 3]) {
    let corners @ [from, to, _] = state.corners(primitive);
    if state.shape == Shape::Triangle {
        return (corners, [0, 1, 2]);
    }
    let steep = (to.y - from.y).abs() > (to.x - from.x).abs();
    let beside = Point { x: from.x + 16 * steep as i32, y: from.y + 16 * !steep as i32 };
    ([from, to, beside], [0, 1, 0])
}

/// S, T and Q of each vertex as multiples of one step, and the exponent that fixes the step.
#[inline]
fn shared_exponent(stq: [[u32; 3]; 3]) -> ([[i32; 3]; 3], i32) {
    let exponent_of = |bits: u32| (bits >> 23 & 0xff) as i32;
    let exponent = stq.as_flattened().iter().fold(0, |most, &bits| most.max(exponent_of(bits)));
    let mut fixed = [[0; 3]; 3];
    for (fixed, vertex) in fixed.iter_mut().zip(stq) {
        for (fixed, bits) in fixed.iter_mut().zip(vertex) {
            let size =
                if exponent_of(bits) == 0 { 0 } else { (bits >> 8 & 0x7fff | 0x8000) as i32 };
            // A negative Q negates all three.
            let signed = if (bits ^ vertex[2]) >> 31 == 0 { size } else { -size };
            *fixed = signed >> (exponent - exponent_of(bits) + 1).min(31);
        }
    }
    (fixed, exponent)
}

/// S, T and Q at each vertex, and their shared exponent. U and V count in 32nds of a texel.
#[inline]
pub fn vertex_coordinates(state: &DrawState, primitive: &Primitive) -> ([[i32; 3]; 3], i32) {
    let [a, b, c] = primitive.vertices;
    if !state.mode.tme() {
        return Default::default();
    }
    if state.mode.fst() {
        let uv = |vertex: &Vertex| [vertex.uv()[0] * 2, vertex.uv()[1] * 2, 0];
        return ([uv(a), uv(b), uv(c)], 0);
    }
    let mut stq = [a.stq(), b.stq(), c.stq()];
    if state.shape == Shape::Sprite {
        stq[0][2] = stq[2][2];
    }
    shared_exponent(stq)
}

impl Planes {
    pub fn new(state: &DrawState, primitive: &Primitive) -> Self {
        let (coordinates, exponent) = vertex_coordinates(state, primitive);
        let values = |index: usize| {
            let [r, g, b, a] = primitive.vertices[if state.mode.iip() { index } else { 2 }].rgba();
            let ([s, t, q], fog) = (coordinates[index], primitive.vertices[index].fog as u8);
            [r as i32, g as i32, b as i32, a as i32, s, t, q, fog as i32]
        };
        let [[.., a], [.., b], [.., c]] = coordinates;
        let mut planes = Self {
            origin: values(2).map(|value| value << FRACTION),
            block_mask: -block_width(state),
            exponent,
            q_range: [a.min(b).min(c), a.max(b).max(c)],
            ..Self::default()
        };
        match state.shape {
            Shape::Point => {}
            Shape::Sprite if !state.mode.tme() => {}
            Shape::Sprite => {
                planes.stretch(state.corners(primitive), &coordinates, state.mode.fst());
            }
            Shape::Line | Shape::Triangle => {
                let (corners, [a, b, c]) = interpolated_triangle(state, primitive);
                let affine = state.mode.tme() && state.mode.fst();
                planes.slope(corners, &[values(a), values(b), values(c)], affine);
            }
        }
        planes
    }

    /// As [`Planes::new`] for a textured sprite, but with only S, T and Q.
    #[inline(always)]
    pub fn of_sprite(state: &DrawState, primitive: &Primitive) -> Self {
        let (coordinates, exponent) = vertex_coordinates(state, primitive);
        let q = coordinates[2][2];
        let mut planes = Self { exponent, q_range: [q; 2], ..Self::default() };
        planes.origin[Q] = q << FRACTION;
        planes.stretch(state.corners(primitive), &coordinates, state.mode.fst());
        planes
    }

    /// A sprite varies S along x and T along y, and takes all else from its second vertex.
    #[inline(always)]
    fn stretch(&mut self, [a, b, _]: [Point; 3], values: &[[i32; 3]; 3], affine: bool) {
        let axis = |from: i32, to: i32, attribute: usize| {
            let (start, end) = (from.min(to), from.max(to));
            let (first, last) = if from < to { (0, 1) } else { (1, 0) };
            let (value, extent) = (values[first][attribute], (end - start).max(1));
            let rise = (values[last][attribute] - value) << FRACTION;
            let step = if affine { rise.div_euclid(extent) } else { rise / extent };
            let pixel = (start + 15) >> 4;
            let at_pixel = (value << 10) + (step as i64 * (pixel * 16 - start) as i64 / 16) as i32;
            // A rise by whole sixteenths of a texel falls just short, after the first pixel.
            let whole = affine && rise > 0 && rise % extent == 0 && step % 2048 == 0;
            let step = step - (whole && !(extent as u32).is_power_of_two()) as i32;
            (at_pixel.wrapping_sub(step.wrapping_mul(pixel)) << 4, step)
        };
        let (s, t) = (axis(a.x, b.x, 0), axis(a.y, b.y, 1));
        (self.origin[S], self.dx[S]) = (s.0, s.1 << 4);
        (self.origin[T], self.dy[T], self.row_dy[T]) = (t.0, t.1, t.1 << 4);
    }

    #[inline(always)]
    fn slope(&mut self, corners: [Point; 3], values: &[[i32; 8]; 3], affine: bool) {
        let area = twice_area(corners);
        if area == 0 {
            return;
        }
        let anchor = Anchor::new(&corners, -self.block_mask);
        let reciprocals = Reciprocals::new(area.unsigned_abs() as u32);
        let start = corners[anchor.vertex];
        self.block_start = anchor.block_start;
        self.anchor_y = start.y - 16 * anchor.at_bottom as i32;
        for (attribute, at_anchor) in values[anchor.vertex].into_iter().enumerate() {
            let is_coordinate = (S..=Q).contains(&attribute);
            let value = |vertex: usize| values[vertex][attribute] as i64;
            let [across, down] = cross_products(corners, [value(0), value(1), value(2)]);
            let gradient = |cross: i64| {
                let cross = cross * area.signum();
                if is_coordinate && affine {
                    return (cross << FRACTION).div_euclid(area.abs()) as i32;
                }
                let reciprocal = if is_coordinate { reciprocals.fine } else { reciprocals.coarse };
                (((cross.abs() * reciprocal as i64) >> reciprocals.shift) * cross.signum()) as i32
            };
            let (dx, dy) = (gradient(across), gradient(down));
            let in_block = |step: i32| if is_coordinate { step } else { step / 64 * 64 };
            // A rising U or V falls just short, unless the area divides exactly.
            let rising = dx > 0 || dx == 0 && dy > 0;
            let lags = is_coordinate && affine && rising && !area.unsigned_abs().is_power_of_two();
            let seed = ((at_anchor << 10) - lags as i32)
                .wrapping_add(dx.wrapping_mul(anchor.column * 16 - start.x) / 16)
                .wrapping_sub(in_block(dx).wrapping_mul(anchor.column))
                .wrapping_sub(if anchor.at_bottom { in_block(dy) } else { 0 });
            self.origin[attribute] = seed << 4;
            self.dx[attribute] = in_block(dx) << 4;
            self.block_dx[attribute] = (dx - in_block(dx)) << 4;
            self.dy[attribute] = dy;
            self.row_dy[attribute] = in_block(dy) << 4;
        }
    }

    #[inline]
    pub fn value_at(&self, attribute: usize, x: i32, y: i32) -> i32 {
        let rows = self.dy[attribute].wrapping_mul((y & !1) * 16 - self.anchor_y) / 16 * 16;
        let blocks = (x - self.block_start) & self.block_mask;
        self.origin[attribute]
            .wrapping_add(rows)
            .wrapping_add(self.row_dy[attribute] * (y & 1))
            .wrapping_add(self.dx[attribute].wrapping_mul(x))
            .wrapping_add(self.block_dx[attribute].wrapping_mul(blocks))
    }

    /// A channel of the colour, or the fog.
    #[inline]
    pub fn byte_at(&self, attribute: usize, x: i32, y: i32) -> u8 {
        (self.value_at(attribute, x, y) >> FRACTION).clamp(0, 255) as u8
    }
}

/// A value's gradients along x and y, each times [`twice_area`].
#[inline]
pub fn cross_products([a, b, c]: [Point; 3], value: [i64; 3]) -> [i64; 2] {
    let (to_b, to_c) = (value[1] - value[0], value[2] - value[0]);
    [
        to_b * (c.y - a.y) as i64 - to_c * (b.y - a.y) as i64,
        to_c * (b.x - a.x) as i64 - to_b * (c.x - a.x) as i64,
    ]
}
