//! Interpolated coordinates to U and V, which come as a pair in each lane.

use std::arch::x86_64::*;

use super::interpolate::Pixels;
use super::simd::*;
use crate::draw::planes::FRACTION;
use crate::draw::texture::Texture;

#[inline(never)]
#[target_feature(enable = "avx2")]
pub fn project(texture: &Texture, pixels: &Pixels, uv: &mut [V]) {
    let [s, t, q] = &pixels.stq;
    let (s, t, q) = (s.vectors().iter(), t.vectors(), q.vectors());
    let (inputs, projection) = (uv.iter_mut().zip(s.zip(t).zip(q)), Projection::new(texture));
    for (uv, ((&s, &t), &q)) in inputs {
        *uv = if texture.affine { affine_uv(s, t) } else { projection.uv(s, t, q) };
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn pairs(u: V, v: V) -> V {
    shuffle8(pack32(u, v), pattern([0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15]))
}

/// As [`Texture::coordinates`], where U and V are in the place of S and T.
#[inline]
#[target_feature(enable = "avx2")]
pub fn affine_uv(s: V, t: V) -> V {
    let sixteenths =
        |value: V| with_sign32(right32::<{ FRACTION as i32 + 1 }>(abs32(value)), value);
    pairs(sixteenths(s), sixteenths(t))
}

/// As [`Texture::coordinates`], for S, T and Q.
pub struct Projection {
    scales: [__m256; 2],
    rounding: V,
}

impl Projection {
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn new(texture: &Texture) -> Self {
        let scale = |axis: usize| _mm256_set1_ps((16 << texture.log2_size[axis]) as f32);
        Self { scales: [scale(0), scale(1)], rounding: splat(texture.reciprocal_rounding as i32) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn uv(&self, s: V, t: V, q: V) -> V {
        let quarters = |value: V| signed_right32::<{ FRACTION as i32 - 2 }>(value);
        let q = select(greater32(quarters(q), zero()), quarters(q), splat(2));
        let exact = _mm256_castps_si256(_mm256_div_ps(_mm256_set1_ps(1.0), _mm256_cvtepi32_ps(q)));
        let reciprocal = _mm256_castsi256_ps(and(add32(exact, self.rounding), splat(!0xff)));
        let divide = |value: V, axis: usize| {
            let scaled = _mm256_mul_ps(_mm256_cvtepi32_ps(quarters(value)), self.scales[axis]);
            _mm256_cvttps_epi32(_mm256_min_ps(
                _mm256_mul_ps(scaled, reciprocal),
                _mm256_set1_ps(32767.0),
            ))
        };
        pairs(divide(s, 0), divide(t, 1))
    }
}
