//! Triangles whose vertices come PACKED as ST, a colour and a position, eight vertices at a time.
//!
//! This does in AVX2 what `gif`, `kick` and `timing` do for one quadword after another. A lane is a
//! vertex, and the triangle that it would complete.

#![allow(clippy::wildcard_imports, reason = "`simd` is a vocabulary")]

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::Gs;
use crate::avx2::simd::*;
use crate::draw::Vertex;
use crate::kick::{Attributes, OpenDraw};
use crate::render::Record;
use crate::timing::Triangles;

type Packed = [u128; 3];

const LIST: u32 = 3;
const FAN: u32 = 5;

/// Corners this many sixteenths apart, or more, can have an area that overflows a lane.
const TOO_FAR: i32 = 1 << 15;

/// Vertices are unpacked before it is known whether there is time for them, so only this many.
const MOST_AT_ONCE: usize = 128;

/// How many cache lines of vertices are asked for before they are written.
const LINES_AHEAD: usize = 64;

impl Gs {
    /// Takes some of `vertices`, and says how many. It leaves those that need care to the caller:
    /// huge triangles, and those near `most_cycles`. PRIM must name a kind of triangle.
    #[inline]
    pub(crate) fn kick_triangles(
        &mut self,
        vertices: &[Packed],
        fog: bool,
        q: &mut u32,
        most_cycles: u64,
    ) -> usize {
        if !crate::avx2::is_supported() {
            return 0;
        }
        if self.open_draw.is_none() {
            self.begin_draw();
        }
        let room = self.renderer.batch.room_for_vertices().min(MOST_AT_ONCE);
        let vertices = &vertices[..vertices.len().min(room)];
        // SAFETY: the host has the instructions.
        let taken = unsafe { self.kick_eights(vertices, fog, most_cycles) };
        let (batch, current) = (&self.renderer.batch, &mut self.vertices.current);
        if let Some(&Vertex { st, rgbaq, fog, .. }) = batch.vertices.last().filter(|_| taken > 0) {
            (current.st, current.rgbaq, current.fog) = (st, rgbaq, fog as u8);
            *q = (rgbaq >> 32) as u32;
        }
        if batch.has_enough_vertices() {
            self.submit();
        }
        taken
    }

    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn kick_eights(&mut self, vertices: &[Packed], fog: bool, most_cycles: u64) -> usize {
        let Some(draw) = &mut self.open_draw else { return 0 };
        let (queue, batch) = (&mut self.vertices, &mut self.renderer.batch);
        let (first, kind) = (batch.vertices.len(), self.environment.prim.kind());
        let earlier = |index: usize| batch.vertices.get(index).map_or(0, |it| it.xyz as i32);
        let oldest = if queue.count == 0 { first } else { draw.oldest };
        let newest = earlier(first.wrapping_sub(1));
        let (mut before, mut hub) = (lanes([0, 0, 0, 0, 0, 0, earlier(oldest), newest]), None);
        let (mut queued, mut taken) = (usize::from(queue.count).min(2), 0);
        if kind == FAN {
            let xy = vertices.first().filter(|_| queued == 0).map(|it| positions(|_| it).0);
            hub = Some((xy.unwrap_or(splat(earlier(oldest))), splat(oldest as i32)));
        }
        batch.vertices.reserve(vertices.len());
        batch.records.reserve(vertices.len() + 8);
        let unpacker = Unpacker::new(fog, &queue.current);
        let (mut records, mut cycles, mut open) =
            (batch.records.len(), self.cycles, self.open_page);
        let unpacked = &mut batch.vertices.spare_capacity_mut()[..vertices.len()];
        for (vertex, packed) in unpacked.iter_mut().zip(vertices) {
            // The renderer's thread read this memory last, so it is far away.
            prefetch_to_write(vertex.as_ptr().wrapping_byte_add(64 * LINES_AHEAD));
            vertex.write(cast(unpacker.unpack(packed)));
        }
        for group in vertices.chunks(8) {
            for line in LINES_AHEAD / 2..LINES_AHEAD / 2 + 2 {
                prefetch_to_write(batch.records.as_ptr().wrapping_add(records + 4 * line));
            }
            let (c, skipped) = match group.first_chunk::<8>() {
                Some(eight) => positions(|lane| &eight[lane]),
                None => positions(|lane| &group[lane.min(group.len() - 1)]),
            };
            let completing = match kind {
                LIST => 0b1001_0010_0100u32 >> queued,
                _ => !0 << (2 - queued),
            };
            let drawing = _bzhi_u32(completing & !u32::from(skipped), group.len() as u32) as u8;

            let across_halves = pick_halves::<0x21>(before, c);
            let b = _mm256_alignr_epi8::<12>(c, across_halves);
            let index = add32(splat((first + taken) as i32), lanes([0, 1, 2, 3, 4, 5, 6, 7]));
            let (a, oldest) =
                hub.unwrap_or((_mm256_alignr_epi8::<8>(c, across_halves), sub32(index, splat(2))));
            let Some(triangles) = measure(draw, [a, b, c], drawing) else { break };
            let mut then_open = open;
            let (cost, drawn) = draw.rate.triangles(&triangles, drawing, &mut then_open);
            if cycles + cost > most_cycles {
                break;
            }
            let kept = if draw.keeps_slivers { drawing } else { drawn };
            let first_two = blend16::<0xaa>(oldest, left32::<16>(sub32(index, splat(1))));
            let fields = [triangles.near, triangles.far, first_two, index];
            let eight = interleave(fields, kept);
            // SAFETY: there is room for eight more records than `vertices`.
            unsafe { batch.records.as_mut_ptr().add(records).cast::<[Record; 8]>().write(eight) };
            records += kept.count_ones() as usize;
            (cycles, open, before, taken) = (cycles + cost, then_open, c, taken + group.len());
            queued += group.len();
            queued = if kind == LIST { queued % 3 } else { queued.min(2) };
        }
        // SAFETY: the loops wrote that many.
        unsafe {
            batch.vertices.set_len(first + taken);
            batch.records.set_len(records);
        }
        if taken > 0 {
            draw.oldest = if kind == FAN { oldest } else { first + taken - queued };
            (queue.count, self.cycles, self.open_page) = (queued as u8, cycles, open);
        }
        taken
    }
}

/// Makes a [`Vertex`] of three quadwords, and of the registers that they do not set.
struct Unpacker {
    /// For ST in the lower half and the position in the upper.
    shifts: V,
    places: V,
    unchanged: V,
}

impl Unpacker {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn new(fog: bool, current: &Attributes) -> Self {
        const N: u8 = NONE;
        let (z_top, f) = if fog { (N, 12) } else { (11, N) };
        let (shift, old_fog) = if fog { (4, 0) } else { (0, current.fog.into()) };
        Self {
            shifts: lanes([0, 0, 0, 0, 0, 0, shift, shift]),
            places: cast([
                [0, 1, 2, 3, 4, 5, 6, 7, N, N, N, N, 8, 9, 10, 11],
                [0, 1, 4, 5, 8, 9, 10, z_top, N, N, N, N, f, N, N, N],
            ]),
            unchanged: lanes([0, 0, 0, 0, 0, 0, current.uv as i32, old_fog]),
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn unpack(&self, [st, colour, position]: &Packed) -> V {
        const N: u8 = NONE;
        let rgba = cast([N, N, N, N, N, N, N, N, 0, 4, 8, 12, N, N, N, N]);
        let rgba = _mm256_zextsi128_si256(_mm_shuffle_epi8(load128(colour), rgba));
        let rest = right32_by(load_halves(st, position), self.shifts);
        or(or(shuffle8(rest, self.places), self.unchanged), rgba)
    }
}

/// Each vertex's X and Y as a pair, and a bit for each that has ADC set and so draws nothing.
#[inline]
#[target_feature(enable = "avx2")]
fn positions<'a>(vertex: impl Fn(usize) -> &'a Packed) -> (V, u8) {
    let two = |lane: usize| load_halves(&vertex(lane)[2], &vertex(lane + 4)[2]);
    let [x, y, _, flags] = transpose4([two(0), two(1), two(2), two(3)]);
    (blend16::<0xaa>(x, left32::<16>(y)), signs(left32::<16>(flags)))
}

/// The triangles' bounds and areas, unless one of those in `drawing` is huge.
#[inline]
#[target_feature(enable = "avx2")]
fn measure(draw: &OpenDraw, [a, b, c]: [V; 3], drawing: u8) -> Option<Triangles> {
    let low = _mm256_min_epu16(_mm256_min_epu16(a, b), c);
    let high = _mm256_max_epu16(_mm256_max_epu16(a, b), c);
    let too_far = and(sub16(high, low), splat16(TOO_FAR as i16));
    if !signs(equal32(too_far, zero())) & drawing != 0 {
        return None;
    }
    let pair = |x: i32, y: i32| splat(x & 0xffff | y << 16);
    // Whole pixels and sixteenths are added apart, since their sum has 17 bits.
    let pixel = |corner: V, x: i32, y: i32| {
        let carry = right16::<4>(add16(and(corner, splat16(15)), pair(x & 15, y & 15)));
        add16(add16(right16::<4>(corner), pair(x >> 4, y >> 4)), carry)
    };
    let (reach, scissor) = (draw.reach, draw.scissor);
    let (to_b, to_c) = (sub16(b, a), sub16(c, a));
    let swapped = _mm256_sign_epi16(or(right32::<16>(to_c), left32::<16>(to_c)), pair(1, -1));
    Some(Triangles {
        near: max16(pixel(low, reach.left, reach.top), pair(scissor.left, scissor.top)),
        far: min16(pixel(high, reach.right, reach.bottom), pair(scissor.right, scissor.bottom)),
        twice_area: abs32(dot16(to_b, swapped)),
    })
}

/// The lanes of `kept` first, each as the record that its four words make.
#[inline]
#[target_feature(enable = "avx2")]
fn interleave(fields: [V; 4], kept: u8) -> [Record; 8] {
    // After the transposition, a vector's halves are four lanes apart.
    let order = pick(kept_lanes(kept), lanes([0, 2, 4, 6, 1, 3, 5, 7]));
    let field = |index: usize| pick(fields[index], order);
    cast(transpose4([field(0), field(1), field(2), field(3)]))
}
