//! Sets of pages, by which the renderer tells whether two pieces of work can touch the same words.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use super::{Area, Buffer, Format, Rect};

pub const PAGES: u32 = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PageSet([u64; PAGES as usize / 64]);

impl PageSet {
    /// The pages that hold `rect`, whose coordinates are not negative.
    pub fn of(buffer: &Buffer, rect: Rect) -> Self {
        let mut set = Self::default();
        if rect.is_empty() {
            return set;
        }
        let layout = buffer.format.layout();
        let (left, right) = (rect.left as u32, rect.right as u32 - 1);
        // Block numbers rise with x and with y, so two corners bound each row of pages. In PSMCT16S
        // they do not rise with y inside a page, so its pages count from top to bottom.
        let slack = if buffer.format == Format::Ct16S { (1 << layout.page_height) - 1 } else { 0 };
        let (mut top, bottom) = (rect.top as u32 & !slack, (rect.bottom as u32 - 1) | slack);
        let page = |x: u32, y: u32| buffer.unwrapped_block(x, y) / 32;
        let pages_across = (right >> layout.page_width) - (left >> layout.page_width) + 1;
        if pages_across == buffer.pages_per_row && buffer.base.is_multiple_of(32) {
            set.insert(page(left, top), page(right, bottom));
            return set;
        }
        while top <= bottom {
            let last_row = top | ((1 << layout.page_height) - 1);
            set.insert(page(left, top), page(right, last_row.min(bottom)));
            top = last_row + 1;
        }
        set
    }

    /// The pages of a transfer's area.
    pub fn of_area(area: &Area) -> Self {
        let span = |start: u32, length: u32| match start + length {
            end @ ..=2048 => (start as i32, end as i32),
            _ => (0, 2048),
        };
        let ((left, right), (top, bottom)) = (span(area.x, area.width), span(area.y, area.height));
        Self::of(&area.buffer, Rect { left, top, right, bottom })
    }

    /// Adds `first` to `last`, which wrap at the end of memory.
    #[inline]
    fn insert(&mut self, mut first: u32, last: u32) {
        let last = last.min(first + PAGES - 1);
        while first <= last {
            let end = (first | 63).min(last);
            self.0[(first % PAGES / 64) as usize] |=
                u64::MAX >> (63 - (end - first)) << (first % 64);
            first = end + 1;
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        (0..).step_by(64).zip(self.0).flat_map(|(first, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros())
        })
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    #[inline]
    pub fn contains(&self, page: u32) -> bool {
        self.0[(page % PAGES / 64) as usize] >> (page % 64) & 1 != 0
    }

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        !(*self & *other).is_empty()
    }
}

impl BitAnd for PageSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl BitOr for PageSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitOrAssign for PageSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Not for PageSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, failure_persistence: None, ..ProptestConfig::default() })]

        /// A buffer that starts inside a page has each of its own pages in two of memory's.
        #[test]
        fn every_pixel_of_a_rectangle_is_in_its_pages(
            base in 0..16384u32,
            width in 0..5u32,
            psm in prop::sample::select(&[0, 1, 2, 0xa, 0x13, 0x14, 0x1b, 0x24, 0x2c, 0x30, 0x31, 0x32, 0x3a][..]),
            (left, top, across, down) in (0..200, 0..200, 1..80, 1..80),
        ) {
            let buffer = Buffer::new(base, width, psm);
            let rect = Rect { left, top, right: left + across, bottom: top + down };
            let pages = PageSet::of(&buffer, rect);
            let mut pixels = (top..rect.bottom).flat_map(|y| (left..rect.right).map(move |x| (x, y)));
            let missed = pixels.find(|&(x, y)| !pages.contains(buffer.block(x as u32, y as u32) / 32));
            prop_assert_eq!(missed, None);
        }
    }
}
