//! Sets of columns: the 16 words that hold 8x2 pixels of 32 bits.
//!
//! A channel shuffle is thousands of sprites, each of which samples the column that it draws to.
//! Judged by pages, each would wait for the last. Judged by columns, they are one pass.

use twinstep_gs::renderer::{Buffer, PAGE_WORDS, PAGES, Rect};

const COLUMN_BITS: u32 = 16 * 32;
const COLUMNS: u32 = PAGES * PAGE_WORDS / 16;
const MOST_PIXELS: u64 = 128 * 128;

/// Whether going through the columns of `rect` costs less than a pass of its own.
pub fn can_track(rect: Rect) -> bool {
    rect.area() <= MOST_PIXELS
}

#[derive(Default)]
pub struct ColumnSet {
    /// A bit for each column, or nothing while the set is empty.
    bits: Vec<u64>,
}

fn columns_of(buffer: &Buffer, rect: Rect) -> impl Iterator<Item = usize> {
    let layout = buffer.format.layout();
    let (width, height) = (1 << layout.block_width, 1 << (layout.block_height - 2));
    (rect.top & -height..rect.bottom).step_by(height as usize).flat_map(move |y| {
        let column = move |x| (buffer.bit_address(x as u32, y as u32) / COLUMN_BITS) as usize;
        (rect.left & -width..rect.right).step_by(width as usize).map(column)
    })
}

impl ColumnSet {
    pub fn insert(&mut self, buffer: &Buffer, rect: Rect) {
        self.bits.resize(COLUMNS as usize / 64, 0);
        for column in columns_of(buffer, rect) {
            self.bits[column / 64] |= 1 << (column % 64);
        }
    }

    pub fn meets(&self, buffer: &Buffer, rect: Rect) -> bool {
        !self.bits.is_empty()
            && columns_of(buffer, rect)
                .any(|column| self.bits[column / 64] >> (column % 64) & 1 != 0)
    }

    pub fn clear(&mut self) {
        self.bits.clear();
    }
}
