//! The primitives that are being drawn, each in a *slot*.

use super::SLOTS;
use super::simd::*;
use crate::draw::{Primitive, Vertex};
use crate::memory::prefetch;
use crate::render::{Band, Primitives, Record};

/// A value for each slot.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct PerSlot<T>(pub [T; SLOTS]);

impl<T: bytemuck::Pod> PerSlot<T> {
    /// Vector number `index`.
    #[inline(always)]
    pub fn get(&self, index: usize) -> V {
        let vectors: &[V] = bytemuck::cast_slice(&self.0);
        vectors[index % vectors.len()]
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, values: V) {
        let vectors: &mut [V] = bytemuck::cast_slice_mut(&mut self.0);
        vectors[index % vectors.len()] = values;
    }
}

/// The slots whose bits are set.
#[inline(always)]
pub fn each_slot(mut slots: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (slots != 0).then(|| slots.trailing_zeros() as usize % SLOTS);
        slots &= slots.wrapping_sub(1);
        slot
    })
}

#[repr(C, align(32))]
pub struct Chosen<'a> {
    /// Each names three of `vertices`, even beyond `count`.
    records: [Record; SLOTS],
    vertices: &'a [Vertex],
    pub count: usize,
    /// Each one's number in its draw. A thread that has every row sets only the first.
    pub indices: [u16; SLOTS],
    /// The top of the first of the thread's strips that each one meets.
    pub strips: PerSlot<i32>,
    /// The primitives of the draw, and the first that has not been looked at.
    all: &'a [Record],
    next: usize,
}

impl<'a> Chosen<'a> {
    pub fn new(primitives: Primitives<'a>) -> Self {
        assert!(!primitives.vertices.is_empty());
        Self {
            records: bytemuck::Zeroable::zeroed(),
            vertices: primitives.vertices,
            count: 0,
            indices: [0; SLOTS],
            strips: PerSlot([0; SLOTS]),
            all: primitives.records,
            next: 0,
        }
    }

    /// Takes the next primitives that meet `band`. Returns false if there are none.
    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    pub fn advance(&mut self, band: &Band) -> bool {
        if band.is_whole() {
            let rest = &self.all[self.next..];
            (self.indices[0], self.count) = (self.next as u16, rest.len().min(SLOTS));
            match rest.first_chunk() {
                Some::<&[Record; SLOTS]>(records) => {
                    for (to, from) in
                        self.records.as_chunks_mut::<8>().0.iter_mut().zip(records.as_chunks().0)
                    {
                        *to = *from;
                    }
                }
                None => self.records[..rest.len()].copy_from_slice(rest),
            }
            self.next += self.count;
        } else {
            self.choose_within(band);
        }
        // Another thread wrote the vertices, so they are far away. Strips have about one a primitive.
        if let Some(record) = self.all.get(self.next).filter(|_| band.is_whole()) {
            let next = self.vertices.as_ptr().wrapping_add(record.vertex(2));
            (0..SLOTS / 2 + 2).for_each(|line| prefetch(next.wrapping_byte_add(64 * line)));
        }
        let pairs: &[V; SLOTS / 2] = bytemuck::cast_ref(&self.records);
        let mut most = zero();
        for &pair in pairs {
            most = max16_unsigned(most, pair);
        }
        let last = splat16((self.vertices.len() - 1).min(0xffff) as i16);
        let known = equal32(max16_unsigned(most, last), last);
        assert!(signs(known) & 0xcc == 0xcc, "a primitive names a vertex that its batch lacks");
        self.count > 0
    }

    #[inline]
    #[target_feature(enable = "avx2,bmi2,lzcnt,popcnt")]
    fn choose_within(&mut self, band: &Band) {
        let (mut count, mut next) = (0, self.next);
        while count < SLOTS
            && let Some(record) = self.all.get(next)
        {
            self.indices[count] = next as u16;
            count += usize::from(band.next_strip(record.rows().start) < record.rows().end);
            next += 1;
        }
        for slot in 0..count.min(SLOTS) {
            self.records[slot] = self.all[usize::from(self.indices[slot])];
            prefetch(self.vertices.as_ptr().wrapping_add(self.records[slot].vertex(2)));
            self.strips.0[slot] = band.next_strip(self.records[slot].rows().start);
        }
        (self.count, self.next) = (count, next);
    }

    /// A bit for each slot that is in use.
    #[inline]
    pub fn slots(&self) -> u32 {
        (!(!0u64 << self.count)) as u32
    }

    /// The groups of eight slots that are in use.
    #[inline]
    pub fn groups(&self) -> std::ops::Range<usize> {
        0..self.count.min(SLOTS).div_ceil(8)
    }

    #[inline(always)]
    pub fn vertex(&self, slot: usize, corner: usize) -> &'a Vertex {
        // SAFETY: `advance` has checked every record.
        unsafe { self.vertices.get_unchecked(self.records[slot % SLOTS].vertex(corner)) }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Primitive<'a> {
        let vertices = [self.vertex(slot, 0), self.vertex(slot, 1), self.vertex(slot, 2)];
        Primitive { vertices, bounds: self.records[slot % SLOTS].bounds }
    }

    /// For the eight slots of `group`: left and top as a pair, and right and bottom.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn bounds(&self, group: usize) -> (V, V) {
        let eight = &self.records.as_chunks::<8>().0[group % (SLOTS / 8)];
        let two = |lane: usize| load_halves(&eight[lane], &eight[lane + 4]);
        let [near, far, ..] = transpose4([two(0), two(1), two(2), two(3)]);
        (near, far)
    }

    /// For one corner of the eight slots of `group`: X and Y as a pair, and Z.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn positions(&self, group: usize, corner: usize) -> (V, V) {
        let words = |lane: usize| {
            &bytemuck::cast_ref::<_, [[u32; 4]; 2]>(self.vertex(group % 4 * 8 + lane, corner))[1]
        };
        let two = |lane: usize| load_halves(words(lane), words(lane + 4));
        let [xy, z, ..] = transpose4([two(0), two(1), two(2), two(3)]);
        (xy, z)
    }
}
