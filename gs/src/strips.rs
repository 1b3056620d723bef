//! Triangles whose vertices come PACKED as ST, a colour and a position, many at a time.
//!
//! This does in SSE2 what `gif` and `kick` do for one quadword after another.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use bytemuck::cast;

use crate::Gs;
use crate::draw::Vertex;
use crate::kick::{Attributes, OpenDraw};
use crate::memory::Rect;
use crate::render::{Batch, Record};
use crate::timing::Page;

type Packed = [u128; 3];

const LIST: u32 = 3;
const STRIP: u32 = 4;

/// The GS's drawing time, and where to stop adding to it.
struct Time<'a> {
    cycles: &'a mut u64,
    most_cycles: u64,
    open_page: &'a mut Page,
}

impl Gs {
    /// Takes as many of `vertices` as the batch has room for and `most_cycles` allows, and at least
    /// one. PRIM must name a kind of triangle.
    pub(crate) fn kick_triangles(
        &mut self,
        vertices: &[Packed],
        fog: bool,
        q: &mut u32,
        most_cycles: u64,
    ) -> usize {
        if self.open_draw.is_none() {
            self.begin_draw();
        }
        let Some(draw) = &mut self.open_draw else { return vertices.len() };
        let (queue, batch) = (&mut self.vertices, &mut self.renderer.batch);
        let vertices = &vertices[..vertices.len().min(batch.room_for_vertices().max(1))];
        let (first, current, kind) =
            (batch.vertices.len(), &mut queue.current, self.environment.prim.kind());
        let time = Time { cycles: &mut self.cycles, most_cycles, open_page: &mut self.open_page };
        // SAFETY: every x86-64 host has SSE2.
        let taken = unsafe {
            if fog {
                batch.vertices.extend(vertices.iter().map(|it| unpack::<true>(it, current)));
            } else {
                batch.vertices.extend(vertices.iter().map(|it| unpack::<false>(it, current)));
            }
            assemble(draw, batch, kind, &mut queue.count, first, vertices, time)
        };
        batch.vertices.truncate(first + taken);
        if let Some(&Vertex { st, rgbaq, fog, .. }) = batch.vertices.last() {
            (current.st, current.rgbaq, current.fog) = (st, rgbaq, fog as u8);
            *q = (rgbaq >> 32) as u32;
        }
        if batch.has_enough_vertices() {
            self.submit();
        }
        taken
    }
}

#[inline]
#[target_feature(enable = "sse2")]
fn unpack<const FOG: bool>(&[st, colour, position]: &Packed, current: &Attributes) -> Vertex {
    let channels = _mm_and_si128(cast(colour), _mm_set1_epi32(0xff));
    let rgba = _mm_cvtsi128_si32(_mm_packus_epi16(_mm_packs_epi32(channels, channels), channels));
    let [x, y, z, f]: [u32; 4] = cast(position);
    let z = if FOG { z >> 4 & 0xff_ffff } else { z };
    Vertex {
        st: st as u64,
        rgbaq: u64::from(rgba as u32) | ((st >> 64) as u64) << 32,
        xyz: u64::from(x & 0xffff | y << 16) | u64::from(z) << 32,
        uv: current.uv,
        fog: if FOG { f >> 4 & 0xff } else { current.fog.into() },
    }
}

/// Records the triangles that the batch's vertices from `first` on complete. Returns how many of
/// the vertices there was time for.
#[inline]
#[target_feature(enable = "sse2")]
fn assemble(
    draw: &mut OpenDraw,
    batch: &mut Batch,
    kind: u32,
    count: &mut u8,
    first: usize,
    packed: &[Packed],
    Time { cycles: total, most_cycles, open_page }: Time<'_>,
) -> usize {
    let Batch { vertices, records, .. } = batch;
    // X and Y as signed halfwords, which SSE2 can compare.
    let corner = |index: usize| {
        _mm_cvtsi32_si128((vertices.get(index).map_or(0, |it| it.xyz) as u32 ^ 0x8000_8000) as i32)
    };
    let Rect { left, top, right, bottom } = draw.reach;
    let reach = _mm_add_epi32(_mm_setr_epi32(left, top, right, bottom), _mm_set1_epi32(0x8000));
    let Rect { left, top, right, bottom } = draw.scissor;
    let least = _mm_setr_epi16(left as i16, top as i16, i16::MIN, i16::MIN, 0, 0, 0, 0);
    let most = _mm_setr_epi16(i16::MAX, i16::MAX, right as i16, bottom as i16, 0, 0, 0, 0);
    let (rate, mut oldest, mut queued, mut cycles) = (draw.rate, draw.oldest, *count, *total);
    let (mut open, mut taken, keeps_slivers) = (*open_page, packed.len(), draw.keeps_slivers);
    let (mut a, mut b) = (corner(oldest), corner(first.wrapping_sub(1)));
    for (new, &[.., position]) in (first..).zip(packed) {
        let c = corner(new);
        if queued < 2 {
            if queued == 0 {
                (oldest, a) = (new, c);
            }
            (queued, b) = (queued + 1, c);
            continue;
        }
        if position >> 111 & 1 == 0 {
            let (low, high) =
                (_mm_min_epi16(_mm_min_epi16(a, b), c), _mm_max_epi16(_mm_max_epi16(a, b), c));
            let sides = _mm_add_epi32(widen(_mm_unpacklo_epi32(low, high)), reach);
            let sides = _mm_packs_epi32(_mm_srai_epi32::<4>(sides), sides);
            let bounds = _mm_min_epi16(_mm_max_epi16(sides, least), most);
            let packed_bounds = _mm_cvtsi128_si64(bounds) as u64;
            let [left, top, right, bottom] = cast::<_, [i16; 4]>(packed_bounds).map(i32::from);
            let bounds = Rect { left, top, right, bottom };
            let [ab_x, ab_y, ac_x, ac_y]: [i32; 4] = cast(_mm_sub_epi32(
                widen(_mm_unpacklo_epi32(b, c)),
                widen(_mm_unpacklo_epi32(a, a)),
            ));
            let area = i64::from(ab_x) * i64::from(ac_y) - i64::from(ac_x) * i64::from(ab_y);
            let (cost, drawn) = rate.triangle(bounds, area.unsigned_abs(), &mut open);
            cycles += cost;
            // Whether a triangle covers anything is too random to branch on.
            let kept = records.len() + usize::from(drawn | keeps_slivers);
            records.push(Record::packed([oldest, new - 1, new], packed_bounds));
            records.truncate(kept);
        }
        match kind {
            LIST => queued = 0,
            STRIP => (oldest, a) = (new - 1, b),
            _ => {}
        }
        b = c;
        if cycles > most_cycles {
            taken = new + 1 - first;
            break;
        }
    }
    (draw.oldest, *count, *total, *open_page) = (oldest, queued, cycles, open);
    taken
}

#[inline]
#[target_feature(enable = "sse2")]
fn widen(halfwords: __m128i) -> __m128i {
    _mm_srai_epi32::<16>(_mm_unpacklo_epi16(halfwords, halfwords))
}
