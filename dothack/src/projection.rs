//! The whole pixels on which a model's vertices land.
//!
//! The console's arithmetic is slow on the host, and its last bits seldom move a vertex to another
//! pixel. So each place is first estimated in doubles, with a bound on how far the console's can be
//! from it. Only a vertex that close to a pixel's edge is worked out bit for bit.

use std::array::from_fn;

use twinstep_pack::{F32, Mat4, Vec4};

pub type Vertex = [i16; 3];
/// The GS's x and y, cut short towards zero.
pub type Pixel = [i32; 2];

const IN_DOUBT: i32 = i32::MIN;
/// A sum or product is out by at most 2^-23 of its terms' magnitudes. Nine of those lie on the way
/// to x, y and w, and two more in the division. The twelfth covers the errors' own products.
const ERROR: f64 = 12.0 / (1 << 23) as f64;
/// No factor counts as smaller than this in a bound, which so covers results that flush to zero.
const LEAST_FACTOR: f64 = 1e-9;
/// With such factors, nothing saturates on the way to a magnitude below this.
const MOST_MAGNITUDE: f64 = 1e18;
/// The share of w by which it may be out.
const MOST_ERROR_IN_W: f64 = 1.0 / 16.0;

/// A vertex is scaled by `unit`, goes through `world` and `screen`, and is divided by its w.
#[derive(Clone, Copy, Debug)]
pub struct Projection {
    pub unit: F32,
    pub world: Mat4,
    pub screen: Mat4,
}

impl Projection {
    pub fn pixels(&self, vertices: &[Vertex]) -> Vec<Pixel> {
        let estimate = self.estimate(vertices);
        let mut pixels: Vec<_> = vertices.iter().map(|&vertex| estimate.pixel(vertex)).collect();
        let doubtful: Vec<_> =
            (0..pixels.len()).filter(|&n| pixels[n].contains(&IN_DOUBT)).collect();
        for four in doubtful.chunks(4) {
            let exact = self.exact(from_fn(|n| vertices[four[n.min(four.len() - 1)]]));
            for (&index, pixel) in four.iter().zip(exact) {
                pixels[index] = pixel;
            }
        }
        pixels
    }

    /// Before the division. A matrix product takes four vertices at once.
    fn places(&self, vertices: [Vertex; 4]) -> [Vec4; 4] {
        let points = Mat4(vertices.map(|[x, y, z]| Vec4 {
            w: F32::ONE,
            ..Vec4::from_f32(x.into(), y.into(), z.into(), 0.0) * self.unit
        }));
        (self.screen * (self.world * points)).0
    }

    fn exact(&self, vertices: [Vertex; 4]) -> [Pixel; 4] {
        let places = self.places(vertices);
        // Each reciprocal waits for a large table. Side by side, the waits overlap.
        let scales = places.map(|place| F32::ONE / place.w);
        from_fn(|n| [places[n].x, places[n].y].map(|it| (it * scales[n]).to_fixed::<4>() / 16))
    }

    fn estimate(&self, vertices: &[Vertex]) -> Estimate {
        let reach = vertices.as_flattened().iter().map(|it| it.unsigned_abs()).max().unwrap_or(0);
        let magnitudes = self.combined(|factor| factor.abs().max(LEAST_FACTOR));
        let error = |lane| match apply(&magnitudes, [reach.into(); 3])[lane] {
            magnitude @ ..MOST_MAGNITUDE => ERROR * magnitude,
            _ => f64::INFINITY,
        };
        Estimate { matrix: self.combined(|factor| factor), errors: from_fn(error) }
    }

    /// All but the division as one matrix, with each factor passed through `view`.
    fn combined(&self, view: impl Fn(f64) -> f64) -> Matrix {
        let cells = |matrix: Mat4| {
            matrix.0.map(|Vec4 { x, y, z, w }| [x, y, z, w].map(|cell| view(cell.to_f64())))
        };
        let (world, screen, unit) =
            (cells(self.world), cells(self.screen), view(self.unit.to_f64()));
        from_fn(|axis| {
            let cell = |lane: usize| (0..4).map(|n| screen[n][lane] * world[axis][n]).sum::<f64>();
            [0, 1, 3].map(|lane| cell(lane) * if axis < 3 { unit } else { 1.0 })
        })
    }
}

/// The x, y and w of the images of x, y and z, and of the translation.
type Matrix = [[f64; 3]; 4];

#[inline]
fn apply([a, b, c, translation]: &Matrix, [x, y, z]: [f64; 3]) -> [f64; 3] {
    from_fn(|lane| (a[lane] * x + b[lane] * y) + (c[lane] * z + translation[lane]))
}

struct Estimate {
    matrix: Matrix,
    /// The most by which the console's x, y and w can differ.
    errors: [f64; 3],
}

impl Estimate {
    #[inline]
    fn pixel(&self, vertex: Vertex) -> Pixel {
        let [x, y, w] = apply(&self.matrix, vertex.map(f64::from));
        let scale = 1.0 / w;
        let [in_x, in_y, in_w] = self.errors.map(|error| error * scale.abs());
        let in_w = if in_w < MOST_ERROR_IN_W { in_w } else { f64::INFINITY };
        let (x, y) = (x * scale, y * scale);
        [whole_part(x, in_x + x.abs() * in_w), whole_part(y, in_y + y.abs() * in_w)]
    }
}

/// That of every number within `error` of `value`, or [`IN_DOUBT`].
#[inline]
fn whole_part(value: f64, error: f64) -> i32 {
    // Adding this rounds to a whole number and leaves it in the low bits, sooner than a cast does.
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    let middle = value.abs() - 0.5;
    let rounded = middle + ROUNDER;
    let (whole, sign) = (rounded.to_bits() as i32, if value < 0.0 { -1 } else { 1 });
    let is_sure = (middle - (rounded - ROUNDER)).abs() + error < 0.5;
    if is_sure { whole.wrapping_mul(sign) } else { IN_DOUBT }
}

#[cfg(test)]
mod tests {
    use proptest::array::{uniform3, uniform4};
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn matrix(cell: impl Strategy<Value = u32> + Clone) -> impl Strategy<Value = Mat4> {
        uniform4(uniform4(cell)).prop_map(bytemuck::cast)
    }

    /// The errors in x and y all add up, and w has none to offset them.
    fn tight() -> impl Strategy<Value = Projection> {
        let cell = (1.0_f32..1.1).prop_map(f32::to_bits);
        let affine = |cells: Mat4, x: f32, y: f32| {
            let mut matrix = Mat4(cells.0.map(|it| it * Vec4::from_f32(x, y, 1.0, 0.0)));
            matrix.0[3].w = F32::ONE;
            matrix
        };
        (cell.clone(), matrix(cell.clone()), matrix(cell), 0.01_f32..0.3).prop_map(
            move |(unit, world, screen, zoom)| Projection {
                unit: F32::from_bits(unit),
                world: affine(world, 1.0, 1.0),
                screen: affine(screen, zoom, -zoom),
            },
        )
    }

    /// Zeros, both signs, and exponents from about one to both ends of the range.
    fn wild() -> impl Strategy<Value = Projection> {
        let middles = uniform3(prop_oneof![0_u32..=255, 0_u32..4, 110_u32..130]);
        (middles, prop_oneof![0_u32..8, 0_u32..128]).prop_flat_map(|(middles, spread)| {
            let [unit, world, screen] = middles.map(|middle| {
                let exponents = middle.saturating_sub(spread)..=(middle + spread).min(255);
                (any::<u32>(), prop_oneof![1 => Just(0), 7 => exponents])
                    .prop_map(|(bits, exponent)| bits & 0x807f_ffff | exponent << 23)
            });
            (unit, matrix(world), matrix(screen)).prop_map(|(unit, world, screen)| Projection {
                unit: F32::from_bits(unit),
                world,
                screen,
            })
        })
    }

    fn one_by_one(projection: &Projection, vertices: &[Vertex]) -> Vec<Pixel> {
        vertices.iter().map(|&vertex| projection.exact([vertex; 4])[0]).collect()
    }

    #[test]
    fn the_estimate_settles_nearly_all_of_an_ordinary_model() {
        let eye = Vec4::from_f32(2048.0, 2048.0, 1.0, 1.0);
        let screen = Mat4([
            Vec4::from_f32(450.0, 0.0, 0.0, 0.0),
            Vec4::from_f32(0.0, 450.0, 0.0, 0.0),
            eye,
            eye * F32::from_f32(9000.0),
        ]);
        let projection = Projection { unit: F32::from_f32(0.37), world: Mat4::IDENTITY, screen };
        let vertices: Vec<_> = (0..1000).map(|n| [7 * n, -5 * n, 3 * n]).collect();
        let estimate = projection.estimate(&vertices);
        let doubtful = vertices.iter().filter(|&&it| estimate.pixel(it).contains(&IN_DOUBT));
        assert!(doubtful.count() < 100);
    }

    proptest! {
        /// Nine twelfths of the bound are for the way to x, y and w.
        #[test]
        fn the_consoles_place_is_within_the_bound(projection in prop_oneof![tight(), wild()], length in 1..=i16::MAX) {
            let (vertex, estimate) = ([length; 3], projection.estimate(&[[length; 3]]));
            let [Vec4 { x, y, w, .. }, ..] = projection.places([vertex; 4]);
            let guess = apply(&estimate.matrix, vertex.map(f64::from));
            for (lane, exact) in [x, y, w].into_iter().enumerate() {
                prop_assert!((exact.to_f64() - guess[lane]).abs() <= 0.75 * estimate.errors[lane]);
            }
        }

        #[test]
        fn errors_that_add_up_move_no_pixel(
            projection in tight(),
            vertices in vec(uniform3(16_000..=i16::MAX), 200),
        ) {
            prop_assert_eq!(projection.pixels(&vertices), one_by_one(&projection, &vertices));
        }

        #[test]
        fn any_numbers_give_the_consoles_pixels(projection in wild(), vertices in vec(any::<Vertex>(), 0..50)) {
            prop_assert_eq!(projection.pixels(&vertices), one_by_one(&projection, &vertices));
        }
    }
}
