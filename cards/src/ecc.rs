//! The Hamming code in a page's spare bytes.

/// The three check bytes of 128 data bytes: parities over bit positions, then over the bytes whose
/// index has each bit clear, then set. All are stored inverted.
pub fn checksum(chunk: &[u8]) -> [u8; 3] {
    /// The bytes of a word whose index has bit 0, 1 or 2 set.
    const BYTES: [u64; 3] = [0xff00_ff00_ff00_ff00, 0xffff_0000_ffff_0000, 0xffff_ffff_0000_0000];
    const COLUMNS: [u8; 7] = [0x55, 0x33, 0x0f, 0x00, 0xaa, 0xcc, 0xf0];
    let odd = |word: u64| (word.count_ones() & 1) as u8;
    let (mut all, mut set) = (0, 0);
    for (index, &bytes) in (0..16u8).zip(chunk.as_chunks().0) {
        let word = u64::from_le_bytes(bytes);
        all ^= word;
        set ^= odd(word) * (index << 3);
    }
    set |= (0..).zip(BYTES).fold(0, |bits, (bit, bytes)| bits | odd(all & bytes) << bit);
    let column = |mask: u8| odd(all & u64::from_le_bytes([mask; 8]));
    let columns = (0..).zip(COLUMNS).fold(0, |bits, (bit, mask)| bits | column(mask) << bit);
    [columns ^ 0x77, set ^ (odd(all) * 0x7f) ^ 0x7f, set ^ 0x7f]
}

/// Whether `chunk` differs from what `stored` was worked out for. The unused bits do not count.
pub(crate) fn disagrees(chunk: &[u8], stored: &[u8]) -> bool {
    let bytes = checksum(chunk).into_iter().zip(stored).zip([0x77, 0x7f, 0x7f]);
    bytes.into_iter().any(|((right, stored), used)| (right ^ stored) & used != 0)
}
