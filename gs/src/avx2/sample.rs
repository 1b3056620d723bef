//! U and V to filtered texels.
//!
//! They travel together, as the two 16-bit halves of a lane.

use std::arch::x86_64::*;

use super::CHUNK;
use super::detail::Details;
use super::gather::{gather, gather_pairs};
use super::interpolate::Pixels;
use super::project::project;
use super::simd::*;
use crate::draw::texture::{MOST_LEVELS, Texture, Wrap};
use crate::memory::LocalMemory;
use crate::render::{Source, Texels, Undecoded};

/// Where eight pixels find their texels in one level.
#[derive(Clone, Copy)]
struct Lookup {
    /// Indices of the upper and lower left texels, and how much further on the right ones are.
    upper: [i32; 8],
    lower: [i32; 8],
    rightwards: V,
    /// In each lane, the bytes 16 - fu and fu, then the halfword fv.
    weights: V,
}

pub struct Lookups {
    uv: [V; CHUNK],
    places: [Lookup; CHUNK],
    /// Filtered texels with 16 bits a channel, from each of the two levels that may be mixed.
    texels: [[[V; 2]; CHUNK]; 2],
}

impl Lookups {
    pub const EMPTY: Self = {
        let nothing = lanes([0; 8]);
        let lookup = Lookup { upper: [0; 8], lower: [0; 8], rightwards: nothing, weights: nothing };
        Self { uv: [nothing; CHUNK], places: [lookup; CHUNK], texels: [[[nothing; 2]; CHUNK]; 2] }
    };
}

/// One level's [`Wrap`]s as pairs, and its texels. Wrapped coordinates always lie inside them.
#[derive(Clone, Copy)]
pub struct Level {
    min: i32,
    max: i32,
    mask: i32,
    fix: i32,
    /// 1 and the stride.
    pub steps: i32,
    /// Null if the level is not decoded.
    pub texels: *const u32,
    /// Whether a texel's right-hand neighbour, if it is another texel, follows it in memory.
    pub adjacent: bool,
}

pub struct Samplers<'a> {
    levels: [Option<Level>; MOST_LEVELS],
    pub details: Details,
    texture: &'a Texture,
    memory: &'a LocalMemory,
    /// It owns the texels that `levels` point to.
    pub source: &'a Source,
}

impl<'a> Samplers<'a> {
    pub fn new(texture: &'a Texture, memory: &'a LocalMemory, source: &'a Source) -> Self {
        let details = Details::new(texture);
        let mut samplers = Self { levels: [None; MOST_LEVELS], details, texture, memory, source };
        for index in texture.used_levels() {
            let level = &texture.levels[index];
            let size = Texels::size_for(level);
            let (texels, stride) = if let Source::Undecoded(_) = source {
                (std::ptr::null(), Undecoded::STRIDE)
            } else {
                let Source::Decoded(levels) = source else { unreachable!("the plain source") };
                let texels = levels[index].as_ref().expect("every level in use is decoded");
                assert_eq!(texels.size(), size);
                (texels.pointer().cast_const(), texels.stride())
            };
            let [u, v] = level.wrap;
            let pair = |field: fn(Wrap) -> i32| field(u) & 0xffff | field(v) << 16;
            samplers.levels[index] = Some(Level {
                min: pair(|wrap| wrap.min),
                max: pair(|wrap| wrap.max),
                mask: pair(|wrap| wrap.mask),
                fix: pair(|wrap| wrap.fix),
                steps: 1 | (stride as i32) << 16,
                texels,
                adjacent: u.clamps() || u.fix == 0 && u.mask as u32 + 1 == size[0],
            });
        }
        samplers
    }

    #[inline]
    pub fn level(&self, index: u8) -> Level {
        self.levels[index as usize].expect("every level in use is decoded")
    }

    /// The texels of the first `count` vectors of `pixels`, taken in runs of one level and filter.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn sample<'b>(
        &self,
        texture: &Texture,
        pixels: &Pixels,
        count: usize,
        lookups: &'b mut Lookups,
    ) -> &'b [[V; 2]] {
        let Lookups { uv, places, texels: [near, far] } = lookups;
        project(texture, pixels, &mut uv[..count]);
        if let Details::Fixed(lod) = self.details {
            self.filter(lod.level, lod.bilinear, &uv[..count], places, near);
            if lod.blend != 0 {
                self.filter(lod.level + 1, lod.bilinear, &uv[..count], places, far);
                mix_levels(&mut near[..count], far, std::iter::repeat(lod.blend));
            }
            return &near[..count];
        }
        let mut start = 0;
        for details in pixels.details[..count].chunk_by(|a, b| a.filters_like(*b)) {
            let (run, first) = (start..start + details.len(), details[0]);
            let (level, bilinear) = (first.level(), first.is_bilinear());
            start = run.end;
            self.filter(level, bilinear, &uv[run.clone()], places, &mut near[run.clone()]);
            if details.iter().any(|detail| detail.blend() != 0) {
                self.filter(level + 1, bilinear, &uv[run.clone()], places, far);
                mix_levels(&mut near[run], far, details.iter().map(|detail| detail.blend()));
            }
        }
        &near[..count]
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn filter(
        &self,
        index: u8,
        bilinear: bool,
        uv: &[V],
        places: &mut [Lookup],
        out: &mut [[V; 2]],
    ) {
        let level = self.level(index);
        let places = &mut places[..uv.len()];
        if bilinear {
            level.locate::<true>(index, uv, places);
        } else {
            level.locate::<false>(index, uv, places);
        }
        let mut gathered;
        let level = if let Source::Undecoded(source) = self.source {
            gathered = [0; 4 * 8 * CHUNK];
            let texels = list_texels(places, bilinear, &mut gathered);
            source.fetch(self.memory, self.texture, index, texels);
            Level { texels: gathered.as_ptr(), adjacent: true, ..level }
        } else {
            level
        };
        match (bilinear, level.adjacent) {
            (false, _) => level.fetch_nearest(places, out),
            (true, true) => level.fetch_four::<true>(places, out),
            (true, false) => level.fetch_four::<false>(places, out),
        }
    }
}

/// Lists the indices of each pixel's texel, or of its upper and lower pair, and changes `places` to
/// point into that list.
#[target_feature(enable = "avx2")]
fn list_texels<'a>(places: &mut [Lookup], bilinear: bool, list: &'a mut [u32]) -> &'a mut [u32] {
    let each = if bilinear { 4 } else { 1 };
    let list = &mut list[..8 * each * places.len()];
    for (vector, (place, list)) in places.iter_mut().zip(list.chunks_mut(8 * each)).enumerate() {
        let rightwards = to_lanes(dot16(place.rightwards, splat(1)));
        for (lane, list) in list.chunks_mut(each).enumerate() {
            let (upper, lower, step) = (place.upper[lane], place.lower[lane], rightwards[lane]);
            for (listed, index) in list.iter_mut().zip([upper, upper + step, lower, lower + step]) {
                *listed = index as u32;
            }
            let first = (each * (8 * vector + lane)) as i32;
            (place.upper[lane], place.lower[lane]) = (first, first + 2);
        }
    }
    list
}

/// The texels that count along each axis, and the sixteenths of the second, as pairs for U and V.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub struct Taps {
    pub first: V,
    pub second: V,
    pub fraction: V,
}

impl Level {
    /// `uv` is in sixteenths of a texel of level 0, and this is level number `level`.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn taps(&self, level: u8, uv: V, bilinear: bool) -> Taps {
        let wrap = |texel: V| {
            let clamped = min16(max16(texel, splat(self.min)), splat(self.max));
            or(and(clamped, splat(self.mask)), splat(self.fix))
        };
        let uv = _mm256_sra_epi16(uv, _mm_cvtsi32_si128(level.into()));
        if !bilinear {
            let nearest = wrap(signed_right16::<4>(uv));
            return Taps { first: nearest, second: nearest, fraction: zero() };
        }
        let uv = sub16_saturating(uv, splat16(8));
        let texel = signed_right16::<4>(uv);
        let (first, second) = (wrap(texel), wrap(add16(texel, splat16(1))));
        Taps { first, second, fraction: without(and(uv, splat16(15)), equal16(first, second)) }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn locate<const BILINEAR: bool>(self, level: u8, uv: &[V], places: &mut [Lookup]) {
        let steps = splat(self.steps);
        for (&uv, place) in uv.iter().zip(places) {
            let Taps { first, second, fraction } = self.taps(level, uv, BILINEAR);
            place.upper = to_lanes(dot16(first, steps));
            if BILINEAR {
                place.lower = to_lanes(dot16(blend16::<0xaa>(first, second), steps));
                place.rightwards = sub16(second, first);
                place.weights = add16(multiply16(fraction, splat(1 << 16 | 255)), splat(16));
            }
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn fetch_nearest(&self, places: &[Lookup], out: &mut [[V; 2]]) {
        for (place, out) in places.iter().zip(out) {
            // SAFETY: `locate` wrapped the indices for this level.
            let texels = unsafe { gather(self.texels, &place.upper) };
            *out = [zip8_low(texels, zero()), zip8_high(texels, zero())];
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2")]
    fn fetch_four<const ADJACENT: bool>(&self, places: &[Lookup], out: &mut [[V; 2]]) {
        // Spreads halfword `at` of two neighbouring lanes over their pixels' channels.
        let spread = |at: u8| {
            let (a, b) = (at, at + 4);
            pattern([
                a,
                a + 1,
                a,
                a + 1,
                a,
                a + 1,
                a,
                a + 1,
                b,
                b + 1,
                b,
                b + 1,
                b,
                b + 1,
                b,
                b + 1,
            ])
        };
        // Out of the compiler's sight, or it makes two shuffles of each.
        let spreads = std::hint::black_box([[spread(0), spread(2)], [spread(8), spread(10)]]);
        for (place, out) in places.iter().zip(out) {
            // The left and right texels of the pixels of one of the two widened vectors.
            let pairs = |left: &[i32; 8], half: usize| {
                // SAFETY: `locate` wrapped the indices for this level, and rows have a spare texel.
                unsafe {
                    if ADJACENT {
                        let (first, second) = (2 * half, 2 * half + 4);
                        let four = [left[first], left[first + 1], left[second], left[second + 1]];
                        return gather_pairs(self.texels, four);
                    }
                    let right = to_lanes(add32(lanes(*left), dot16(place.rightwards, splat(1))));
                    let (left, right) = (gather(self.texels, left), gather(self.texels, &right));
                    if half == 0 { zip32_low(left, right) } else { zip32_high(left, right) }
                }
            };
            for (half, out) in out.iter_mut().enumerate() {
                let weights = |axis: usize| shuffle8(place.weights, spreads[half][axis]);
                let across = |pairs: V| mix_pairs(pairs, weights(0));
                *out = mix(
                    across(pairs(&place.upper, half)),
                    across(pairs(&place.lower, half)),
                    weights(1),
                );
            }
        }
    }
}

/// Filters four pixels' left and right texels. `weights` has 16 - fu and fu for each channel.
#[inline]
#[target_feature(enable = "avx2")]
pub fn mix_pairs(pairs: V, weights: V) -> V {
    let by_channel = pattern([0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]);
    right16::<4>(dot8(shuffle8(pairs, by_channel), weights))
}

#[inline]
#[target_feature(enable = "avx2")]
fn mix_levels(near: &mut [[V; 2]], far: &[[V; 2]], blends: impl Iterator<Item = u8>) {
    for ((near, far), blend) in near.iter_mut().zip(far).zip(blends) {
        let weight = splat16(blend.into());
        *near = [mix(near[0], far[0], weight), mix(near[1], far[1], weight)];
    }
}

/// Goes `sixteenths` of the way from `a` to `b`, rounding down.
#[inline]
#[target_feature(enable = "avx2")]
pub fn mix(a: V, b: V, sixteenths: V) -> V {
    add16(a, signed_right16::<4>(multiply16(sub16(b, a), sixteenths)))
}
