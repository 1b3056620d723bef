//! Haruhiko Okumura's LZARI: bytes and back references, in an arithmetic code.
//!
//! A *token* is a byte, or from 256 up the length of a copy, which its distance then follows.
//! Tokens are weighted by how often they have come, and distances by a fixed curve. Coding either
//! narrows an interval to that value's *share* of the whole weight. Every constant is part of the
//! format.

use std::ops::Range;

const WINDOW: usize = 4096;
const SHORTEST_COPY: usize = 3;
const LONGEST_COPY: usize = 60;
const TOKENS: usize = 256 + LONGEST_COPY - SHORTEST_COPY + 1;
/// A copy from before the start reads this.
const FILLER: u8 = b' ';

const CODE_BITS: u32 = 17;
const QUARTER: u64 = 1 << (CODE_BITS - 2);

struct Share {
    span: Range<u64>,
    whole: u64,
}

/// Tokens with their weights, the heaviest first. The first takes the top of the interval.
struct TokenWeights {
    ranked: Vec<(usize, u64)>,
    whole: u64,
}

impl TokenWeights {
    fn new() -> Self {
        Self { ranked: (0..TOKENS).map(|token| (token, 1)).collect(), whole: TOKENS as u64 }
    }

    /// The first token that `is_it` accepts, given its value and the bottom of its share. That
    /// token then gains weight.
    fn take(&mut self, is_it: impl Fn(usize, u64) -> bool) -> (usize, Share) {
        let (mut rank, mut top) = (0, self.whole);
        while rank < TOKENS - 1 && !is_it(self.ranked[rank].0, top - self.ranked[rank].1) {
            top -= self.ranked[rank].1;
            rank += 1;
        }
        let (token, weight) = self.ranked[rank];
        let share = Share { span: top - weight..top, whole: self.whole };
        if self.whole >= QUARTER - 1 {
            self.ranked.iter_mut().for_each(|(_, weight)| *weight = weight.div_ceil(2));
            self.whole = self.ranked.iter().map(|(_, weight)| weight).sum();
        }
        let first_equal = self.ranked.partition_point(|other| other.1 > self.ranked[rank].1);
        self.ranked.swap(first_equal, rank);
        self.ranked[first_equal].1 += 1;
        self.whole += 1;
        (token, share)
    }
}

/// Element `n` is the weight of all distances greater than `n`.
struct DistanceWeights(Vec<u64>);

impl DistanceWeights {
    fn new() -> Self {
        let mut beyond = vec![0; WINDOW + 1];
        for distance in (1..=WINDOW).rev() {
            beyond[distance - 1] = beyond[distance] + 10_000 / (distance as u64 + 200);
        }
        Self(beyond)
    }

    fn share(&self, distance: usize) -> Share {
        Share { span: self.0[distance]..self.0[distance - 1], whole: self.0[0] }
    }
}

struct Interval(Range<u64>);

impl Interval {
    fn new() -> Self {
        Self(0..4 * QUARTER)
    }

    fn narrow(&mut self, Share { span, whole }: &Share) {
        let Range { start, end } = self.0;
        let at = |weight| start + (end - start) * weight / whole;
        self.0 = at(span.start)..at(span.end);
    }

    /// If the interval lies within the lower, upper or middle half, doubles that half and gives its
    /// start.
    fn zoom(&mut self) -> Option<u64> {
        let Range { start, end } = self.0;
        let holds = |&half: &u64| half <= start && end <= half + 2 * QUARTER;
        let half = [0, 2 * QUARTER, QUARTER].into_iter().find(holds)?;
        self.0 = 2 * (start - half)..2 * (end - half);
        Some(half)
    }
}

struct Decoder<'a> {
    interval: Interval,
    code: u64,
    bytes: &'a [u8],
    bits_read: usize,
}

impl Decoder<'_> {
    /// Zeros follow the last byte.
    fn shift_in(&mut self) {
        let byte = self.bytes.get(self.bits_read / 8).unwrap_or(&0);
        self.code = 2 * self.code + u64::from(byte >> (7 - self.bits_read % 8) & 1);
        self.bits_read += 1;
    }

    /// Where the code lies, on a scale up to `whole`.
    fn weight(&self, whole: u64) -> u64 {
        let Range { start, end } = self.interval.0;
        ((self.code - start + 1) * whole - 1) / (end - start)
    }

    fn pass(&mut self, share: &Share) {
        self.interval.narrow(share);
        while let Some(half) = self.interval.zoom() {
            self.code -= half;
            self.shift_in();
        }
    }
}

/// `None` if `packed` ends before `length` bytes have come out of it.
pub fn unpack(packed: &[u8], length: usize) -> Option<Vec<u8>> {
    let (mut tokens, distances) = (TokenWeights::new(), DistanceWeights::new());
    let mut decoder = Decoder { interval: Interval::new(), code: 0, bytes: packed, bits_read: 0 };
    (0..CODE_BITS).for_each(|_| decoder.shift_in());
    let mut plain = vec![FILLER; WINDOW];
    while plain.len() < WINDOW + length {
        if decoder.bits_read > 8 * packed.len() + 2 * CODE_BITS as usize {
            return None;
        }
        let weight = decoder.weight(tokens.whole);
        let (token, share) = tokens.take(|_, bottom| bottom <= weight);
        decoder.pass(&share);
        if let Ok(byte) = u8::try_from(token) {
            plain.push(byte);
            continue;
        }
        let weight = decoder.weight(distances.0[0]);
        let distance = distances.0.partition_point(|&beyond| beyond > weight);
        decoder.pass(&distances.share(distance));
        for _ in 0..token - 256 + SHORTEST_COPY {
            plain.push(plain[plain.len() - distance]);
        }
    }
    plain.truncate(WINDOW + length);
    Some(plain.split_off(WINDOW))
}

struct Encoder {
    interval: Interval,
    /// Zooms into the middle half. Each becomes the opposite of the next bit that is decided.
    undecided: usize,
    bytes: Vec<u8>,
    bits_written: usize,
}

impl Encoder {
    fn decide(&mut self, bit: bool) {
        let opposites = std::iter::repeat_n(!bit, std::mem::take(&mut self.undecided));
        for bit in std::iter::once(bit).chain(opposites) {
            self.bytes.resize(self.bits_written / 8 + 1, 0);
            self.bytes[self.bits_written / 8] |= u8::from(bit) << (7 - self.bits_written % 8);
            self.bits_written += 1;
        }
    }

    fn put(&mut self, share: &Share) {
        self.interval.narrow(share);
        while let Some(half) = self.interval.zoom() {
            match half {
                QUARTER => self.undecided += 1,
                _ => self.decide(half != 0),
            }
        }
    }
}

pub fn pack(plain: &[u8]) -> Vec<u8> {
    let (mut tokens, distances) = (TokenWeights::new(), DistanceWeights::new());
    let mut encoder =
        Encoder { interval: Interval::new(), undecided: 0, bytes: Vec::new(), bits_written: 0 };
    // Where each hash of three bytes was last met. One candidate for a copy is enough for a save.
    let mut last_met = vec![0; 1 << 16];
    let hash = |at: usize| {
        let start = plain[at..].iter().take(SHORTEST_COPY);
        start.fold(0, |hash, &byte| (hash * 251 + usize::from(byte)) & 0xffff)
    };
    let mut at = 0;
    while at < plain.len() {
        let earlier = last_met[hash(at)];
        let pairs = plain[earlier..].iter().zip(&plain[at..]).take(LONGEST_COPY);
        let alike = pairs.take_while(|(old, new)| old == new).count();
        let is_copy =
            alike >= SHORTEST_COPY && (1..=WINDOW - LONGEST_COPY).contains(&(at - earlier));
        let (token, length) =
            if is_copy { (256 + alike - SHORTEST_COPY, alike) } else { (plain[at].into(), 1) };
        encoder.put(&tokens.take(|other, _| other == token).1);
        if is_copy {
            encoder.put(&distances.share(at - earlier));
        }
        (at..at + length).for_each(|passed| last_met[hash(passed)] = passed);
        at += length;
    }
    encoder.undecided += 1;
    encoder.decide(encoder.interval.0.start >= QUARTER);
    encoder.bytes
}
