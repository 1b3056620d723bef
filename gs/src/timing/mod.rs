//! How long the GS works on a command, in its own cycles (147.456 MHz).
//!
//! The GS walks a primitive two rows at a time, from left to right, and draws 8x2 pixels a cycle
//! (4x2 with a texture). It can only draw into the page of memory that is open, and each move to
//! another page, a *page break*, holds it up. A primitive that is wider than a page therefore
//! breaks on every pair of rows. `docs/gs.md` compares the result with a console's figures.

#[cfg(target_arch = "x86_64")]
mod eights;

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use crate::draw::{DrawState, Shape};
use crate::memory::Rect;
#[cfg(target_arch = "x86_64")]
pub use eights::Triangles;

pub const EE_CYCLES_PER_GS_CYCLE: u64 = 2;

/// The time to open one page, fitted to the console figures of F0bes/clearbench.
const CYCLES_PER_PAGE: u32 = 5;

/// Every frame and Z format has pages of 64 pixels across, so a row has at most 32 of them.
const LOG2_PAGE_WIDTH: u32 = 6;
const COLUMN_BITS: u32 = 5;
const ROW_BITS: u32 = 6;

/// A page of a frame buffer: FBP, then the page's row, then its column.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Page(u32);

/// What primitives cost under one set of drawing registers.
#[derive(Clone, Copy)]
pub struct DrawRate {
    /// Set-up overlaps the filling of the primitive before, so the slower of the two counts.
    setup: u32,
    log2_pixels_per_cycle: u32,
    /// AA1 walks a triangle's sides as well.
    outlines: bool,
    cycles_per_break: u32,
    log2_page_height: u32,
    first_page: Page,
}

impl DrawRate {
    pub fn new(state: &DrawState) -> Self {
        let (mode, context) = (state.mode, &state.context);
        let narrow = mode.tme() || mode.fge() || state.antialiased();
        let trilinear = mode.tme() && context.is_trilinear();
        let uses_z = state.writes_z() || context.test.zte() && context.test.ztst() >= 2;
        let z_has_own_page = uses_z && context.zbuf.zbp() != context.frame.fbp();
        Self {
            setup: match state.shape {
                Shape::Point => 1,
                _ => 2 + mode.iip() as u32 + mode.tme() as u32 + mode.fge() as u32,
            },
            log2_pixels_per_cycle: 4 - narrow as u32 - trilinear as u32,
            outlines: state.antialiased(),
            cycles_per_break: CYCLES_PER_PAGE << z_has_own_page as u32,
            log2_page_height: state.frame().format.layout().page_height,
            first_page: Page(context.frame.fbp() << (ROW_BITS + COLUMN_BITS)),
        }
    }

    /// A primitive that has no pixel.
    pub fn nothing(self) -> u64 {
        self.setup.into()
    }

    /// The cost, and whether the triangle can have a pixel, which is too random to branch on.
    #[inline(always)]
    pub fn triangle(self, bounds: Rect, twice_area: u64, open: &mut Page) -> (u64, bool) {
        let (width, height) = (bounds.width().max(0) as u32, bounds.height().max(0) as u32);
        let around = u64::from(width * height);
        let pixels = (twice_area / 512).min(around) as u32;
        let mut steps = (pixels >> self.log2_pixels_per_cycle).max(height / 2);
        if self.outlines {
            steps += width + height;
        }
        let drawn = around.min(twice_area) != 0;
        (self.walk(bounds, drawn, pixels, steps, open), drawn)
    }

    /// A sprite or a point.
    pub fn rectangle(self, bounds: Rect, open: &mut Page) -> u64 {
        let across = (bounds.width() as u32).div_ceil(1 << (self.log2_pixels_per_cycle - 1));
        let steps = across * (bounds.height() as u32).div_ceil(2);
        self.walk(bounds, true, bounds.area() as u32, steps, open)
    }

    /// A line touches few pixels of each group that the pipelines take.
    pub fn line(self, bounds: Rect, open: &mut Page) -> u64 {
        let length = bounds.width().max(bounds.height()) as u32;
        self.walk(bounds, true, length, length / 2, open)
    }

    #[inline(always)]
    fn page(self, x: i32, y: i32) -> Page {
        let place = (y >> self.log2_page_height << COLUMN_BITS) | x >> LOG2_PAGE_WIDTH;
        Page(self.first_page.0 | place as u32)
    }

    /// Adds the page breaks to `steps` cycles of drawing, and leaves the last page `open`.
    #[inline(always)]
    fn walk(self, bounds: Rect, drawn: bool, pixels: u32, steps: u32, open: &mut Page) -> u64 {
        let first = self.page(bounds.left, bounds.top);
        let last = self.page(bounds.right - 1, bounds.bottom - 1);
        let apart = select_unpredictable(drawn, last.0.wrapping_sub(first.0), 0);
        let mut breaks = u32::from(first != *open) + (apart >> COLUMN_BITS);
        let sides = apart % (1 << COLUMN_BITS);
        if sides != 0 {
            breaks = (breaks + sides).max(sideways_breaks(bounds, pixels, sides));
        }
        *open = select_unpredictable(drawn, last, *open);
        let filling = select_unpredictable(drawn, steps + breaks * self.cycles_per_break, 0);
        self.setup.max(filling).into()
    }
}

/// The breaks of a primitive whose bounds hold `sides` sides of pages. A pair of rows crosses
/// the share of them that the primitive covers of its bounds, and then has to go back.
fn sideways_breaks(bounds: Rect, pixels: u32, sides: u32) -> u32 {
    let row_pairs = (bounds.height() as u32).div_ceil(2);
    let crossings = (u64::from(row_pairs * sides) * u64::from(pixels) / bounds.area()) as u32;
    crossings + crossings.min(row_pairs)
}

/// What the first primitive after a change of settings or a transfer waits for: the pipelines
/// empty, and a texture's first page is read. Both times are assumed.
pub fn restart(state: &DrawState) -> u64 {
    if state.mode.tme() { 32 } else { 8 }
}

pub fn clut_load(entries: u32) -> u64 {
    entries as u64 / 4
}

/// A local copy reads and writes 256 bits a cycle, in turn.
pub fn local_copy(pixels: u32, stored_bits: u32) -> u64 {
    pixels as u64 * stored_bits as u64 / 128
}
