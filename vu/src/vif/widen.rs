//! The formats of UNPACK, and their vectors as quadwords.

pub(super) type Lanes = [u32; 4];

pub(super) const V4_32: u8 = 0xc;
pub(super) const V4_5: u8 = 0xf;

pub(super) const fn vector_bytes(format: u8) -> usize {
    if format == V4_5 { 2 } else { (format as usize / 4 + 1) * (4 >> (format & 3)) }
}

/// Whether w is zero for the vector at `at`.
///
/// The lanes that a format lacks are as PCSX2's authors found them on a console. V2 repeats itself,
/// but for a V2-32 that lies across two doublewords. V3's w is the next element, if that is in z's
/// doubleword (V3-32) or quadword.
#[inline(always)]
const fn lacks_w(format: u8, at: usize) -> bool {
    let size = 4 >> (format & 3);
    match format >> 2 {
        1 => size == 4 && !at.is_multiple_of(8),
        2 => (at + 3 * size).is_multiple_of(if size == 4 { 8 } else { 16 }),
        _ => false,
    }
}

/// Widens the vector at `at`. `bytes` starts and ends on quadword boundaries of the stream.
#[inline(always)]
pub(super) fn widen<const FORMAT: u8>(bytes: &[u8], at: usize, unsigned: bool) -> Lanes {
    let window = bytes[at..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[at..]));
    let (halves, size): ([i16; 8], usize) = (bytemuck::cast(window), 4 >> (FORMAT & 3));
    if FORMAT == V4_5 {
        let colour = halves[0] as u32;
        return [colour << 3 & 0xf8, colour >> 2 & 0xf8, colour >> 7 & 0xf8, colour >> 8 & 0x80];
    }
    let [x, y, z, w] = match size {
        4 => bytemuck::cast(window),
        2 => lanes(|i| halves[i] as u32 & if unsigned { 0xffff } else { u32::MAX }),
        _ => lanes(|i| window[i] as i8 as u32 & if unsigned { 0xff } else { u32::MAX }),
    };
    match FORMAT >> 2 {
        0 => [x; 4],
        1 => [x, y, x, if lacks_w(FORMAT, at) { 0 } else { y }],
        2 => [x, y, z, if lacks_w(FORMAT, at) { 0 } else { w }],
        _ => [x, y, z, w],
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 16] {
    let mut window = [0; 16];
    window[..rest.len()].copy_from_slice(rest);
    window
}

#[inline(always)]
pub(super) fn lanes(lane: impl Fn(usize) -> u32) -> Lanes {
    [lane(0), lane(1), lane(2), lane(3)]
}

/// Gives `write` the index and the lanes of each of `count` vectors from `at` on.
#[inline(always)]
pub(super) fn widen_each<const FORMAT: u8>(
    bytes: &[u8],
    at: usize,
    count: usize,
    unsigned: bool,
    mut write: impl FnMut(usize, Lanes),
) {
    let (size, four_elements) = (vector_bytes(FORMAT), 16 >> (FORMAT & 3));
    let mut index = 0;
    for elements in bytes[at..].windows(four_elements).step_by(size).take(count) {
        write(index, widen_elements::<FORMAT>(elements, at + index * size, unsigned));
        index += 1;
    }
    for index in index..count {
        write(index, widen::<FORMAT>(bytes, at + index * size, unsigned));
    }
}

/// As [`widen`], from the four elements that start with the vector.
#[inline(always)]
fn widen_elements<const FORMAT: u8>(elements: &[u8], at: usize, unsigned: bool) -> Lanes {
    #[cfg(target_arch = "x86_64")]
    if FORMAT != V4_5 {
        use std::arch::x86_64::{
            _mm_and_si128, _mm_cvtsi32_si128, _mm_cvtsi64_si128, _mm_shuffle_epi32, _mm_srai_epi32,
            _mm_unpacklo_epi8, _mm_unpacklo_epi16,
        };

        use bytemuck::{cast, pod_read_unaligned as read};

        static KEPT: [Lanes; 2] = [[!0; 4], [!0, !0, !0, 0]];
        let bits = if unsigned { u32::MAX >> (32 - (32 >> (FORMAT & 3))) } else { u32::MAX };
        // SAFETY: every x86-64 host has SSE2.
        return unsafe {
            let words = match FORMAT & 3 {
                0 => read(elements),
                1 => {
                    let halves = _mm_cvtsi64_si128(read(elements));
                    _mm_srai_epi32::<16>(_mm_unpacklo_epi16(halves, halves))
                }
                _ => {
                    let bytes = _mm_cvtsi32_si128(read(elements));
                    let halves = _mm_unpacklo_epi8(bytes, bytes);
                    _mm_srai_epi32::<24>(_mm_unpacklo_epi16(halves, halves))
                }
            };
            let words = match FORMAT >> 2 {
                0 => _mm_shuffle_epi32::<0>(words),
                1 => _mm_shuffle_epi32::<0b01_00_01_00>(words),
                _ => words,
            };
            let kept = cast(KEPT[usize::from(lacks_w(FORMAT, at))]);
            cast(_mm_and_si128(_mm_and_si128(words, cast([bits; 4])), kept))
        };
    }
    let mut stream = [0; 32];
    stream[at % 16..][..elements.len()].copy_from_slice(elements);
    widen::<FORMAT>(&stream, at % 16, unsigned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_equal_single_vectors<const FORMAT: u8>() {
        let bytes: Vec<u8> = (0..96_u8).map(|at| at.wrapping_mul(167) ^ 0x5a).collect();
        let size = vector_bytes(FORMAT);
        for (at, unsigned) in (0..64).map(|case| (case / 2, case % 2 == 0)) {
            let (count, mut run) = ((bytes.len() - at) / size, Vec::new());
            widen_each::<FORMAT>(&bytes, at, count, unsigned, |n, lanes| run.push((n, lanes)));
            let single = |index| (index, widen::<FORMAT>(&bytes, at + index * size, unsigned));
            assert_eq!(run, (0..count).map(single).collect::<Vec<_>>(), "format {FORMAT} at {at}");
        }
    }

    #[test]
    fn a_run_gives_what_its_vectors_give_one_by_one() {
        macro_rules! formats {
            ($($format:literal)*) => { $(runs_equal_single_vectors::<$format>();)* };
        }
        formats!(0 1 2 4 5 6 8 9 10 12 13 14 15);
    }
}
